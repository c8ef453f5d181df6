import { truncateSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const DEEP_ARRAY = '['.repeat(10_000) + ']'.repeat(10_000);
const DEEP_JSON = `{"permissions": {"deny": [${DEEP_ARRAY}]}, "mcpServers": {"a": {"args": ${DEEP_ARRAY}}}}`;
const PROFILE_SOURCE = `[base]\nText.\n\n[mcp:base:a]\n{"command": "a"}\n\n[mcp:debug:b]\n{"command": "b"}\n\n[settings:debug]\n{"permissions": {"deny": ["Write"]}}\n`;

describe.each([
  ['.claude/settings.local.json', 'deploy'],
  ['.mcp.json', 'deploy'],
  ['../home/.claude.json', 'list'],
  ['../home/.claude/settings.json', 'list'],
])('%s', (path, command) => {
  const runCommand = (sandbox) => sandbox.runCli(...(command === 'deploy' ? ['deploy', 'debug'] : [command]));

  test(`with 10,000 levels is refused by ${command}`, () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: PROFILE_SOURCE });
    sandbox.write({ [path]: DEEP_JSON });
    const { code, stderr } = runCommand(sandbox);
    expect(stderr.replace(/\s+/g, ' ')).toContain(`${path.replace('..', '')} is nested deeper than the limit of 256`);
    expect(code).toBe(1);
  });

  test(`of 600 MiB is refused by ${command}`, () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: PROFILE_SOURCE });
    sandbox.write({ [path]: '{}' });
    truncateSync(sandbox.path(path), 600 * 1024 * 1024);
    const { code, stderr } = runCommand(sandbox);
    expect(stderr.replace(/\s+/g, ' ')).toContain(`${path.replace('..', '')} is larger than the limit of 256 MiB`);
    expect(code).toBe(1);
  });
});

describe("an included plugin's manifest", () => {
  test('with 10,000 levels is a source error', () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: '[include]\n./kit\n', 'kit/.claude-plugin/plugin.json': DEEP_JSON });
    expect(sandbox.runCli('deploy').stderr).toContain(
      'plugin.json:1:1: error: This file is nested deeper than the limit',
    );
  });
});
