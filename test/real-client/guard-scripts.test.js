import { describe, expect, test } from 'vitest';
import { buildReadTurn, runClient } from '../support/client.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const buildScript = (name) => `#!/bin/sh\necho ${name} >> "$HOME/ran"\nexit 2\n`;
const buildHookGroup = (...commands) => ({ hooks: commands.map((command) => ({ type: 'command', command })) });

/** Reads a file in a session, and returns the names of the guards that ran. */
async function listExecutedGuards(sandbox) {
  sandbox.write({ 'key.txt': 'THE-KEY', [`${sandbox.home}/ran`]: '' });
  const { text } = await runClient(sandbox, { turns: [buildReadTurn(sandbox.path('key.txt'))] });
  expect(text).not.toContain('THE-KEY');
  return sandbox.read(`${sandbox.home}/ran`).trim().split('\n').sort();
}

describe("a guard's script", () => {
  test('runs in a plain clone with core.autocrlf, although it is stored without an executable bit', async () => {
    const group = buildHookGroup('.claude/hooks/g.sh', '.claude/skills/s/g.sh', 'sh "my scripts/g.sh"');
    const author = createSandbox({
      [SOURCE_PATH]: `[options]\ncommit = all\n[hook:PreToolUse]\n${JSON.stringify(group)}\n[skill:s]\nS.\n`,
      '.hatrack/base/hooks/g.sh': buildScript('hook'),
      '.hatrack/base/skills/s/g.sh': buildScript('skill'),
      'my scripts/g.sh': buildScript('unmanaged'),
    });
    author.runCliChecked('deploy');
    author.commit();
    const clone = author.clone('plain', '-c', 'core.autocrlf=true');
    expect(await listExecutedGuards(clone)).toEqual(['hook', 'skill', 'unmanaged']);
  });

  test('runs from an included plugin that has CRLF and no executable bit', async () => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: '[include]\nkit\n',
      'kit/.claude-plugin/plugin.json': { name: 'kit' },
      'kit/hooks/hooks.json': { hooks: { PreToolUse: [buildHookGroup('"${CLAUDE_PLUGIN_ROOT}"/hooks/g.sh')] } },
      'kit/hooks/g.sh': buildScript('plugin').replaceAll('\n', '\r\n'),
    });
    sandbox.write({ '../home/.claude.json': { projects: { [sandbox.root]: { hasTrustDialogAccepted: true } } } });
    sandbox.runCliChecked('deploy');
    expect(await listExecutedGuards(sandbox)).toEqual(['plugin']);
  });

  test('runs once from the root and from a subdirectory if its path is computed', async () => {
    const group = buildHookGroup('cd "$CLAUDE_PROJECT_DIR/.claude" && hooks/g.sh');
    const sandbox = createSandbox({
      [SOURCE_PATH]: `[hook:PreToolUse]\n${JSON.stringify(group)}\n`,
      '.hatrack/base/hooks/g.sh': buildScript('hook'),
    });
    sandbox.runCliChecked('deploy');
    expect(await listExecutedGuards(sandbox)).toEqual(['hook']);
    expect(await listExecutedGuards(sandbox.inDirectory('api'))).toEqual(['hook']);
  });
});
