import { chmodSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { runClient } from '../support/client.js';
import { buildHookSection, createProfilesSandbox } from '../support/fixtures.js';

const GUARD_SCRIPT_PATH = '.hatrack/debug/hooks/lib/guard.sh';
const BASH_TURNS = [[{ tool: 'Bash', input: { command: 'echo RAN-$((1+1))' } }]];

describe('output styles', () => {
  test.each([
    ['inline', '[output-style:debug:terse]\nSTYLE-TEXT\n', {}],
    ['stored', '', { '.hatrack/debug/output-styles/terse.md': 'STYLE-TEXT\n' }],
  ])('the %s style applies only in its profile', async (_, section, files) => {
    const sandbox = createProfilesSandbox(`${section}[settings:debug,docs]\noutputStyle: terse\n`, files);
    sandbox.runCliChecked('deploy', 'debug');
    expect((await runClient(sandbox)).text).toContain('STYLE-TEXT');
    sandbox.runCliChecked('deploy', 'docs');
    expect((await runClient(sandbox)).text).not.toContain('STYLE-TEXT');
  });
});

describe('hook scripts', () => {
  test("a hook runs its profile's script, which a switch removes", async () => {
    const hook = buildHookSection('debug', '"$CLAUDE_PROJECT_DIR"/.claude/hooks/lib/guard.sh');
    const sandbox = createProfilesSandbox(hook, { [GUARD_SCRIPT_PATH]: '#!/bin/sh\necho GUARDED >&2\nexit 2\n' });
    chmodSync(sandbox.path(GUARD_SCRIPT_PATH), 0o755);
    sandbox.runCliChecked('deploy', 'debug');
    const { text } = await runClient(sandbox, { turns: BASH_TURNS, args: ['--allowedTools', 'Bash'] });
    expect(text).toContain('GUARDED');
    expect(text).not.toContain('RAN-2');
    sandbox.runCliChecked('deploy', 'docs');
    expect(sandbox.has('.claude/hooks')).toBe(false);
  });
});
