import { describe, expect, test } from 'vitest';
import { buildReadTurn, runClient } from '../support/client.js';
import { buildHook } from '../support/fixtures.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const SCRIPT = '#!/bin/sh\necho "$1" >> "$HOME/ran"\n';
const formatCommand = (name) => `"$CLAUDE_PROJECT_DIR"/.claude/hooks/g.sh ${name}`;
const buildItem = (name, fields = '') =>
  `---\n${fields}hooks:\n  PreToolUse:\n    - ${JSON.stringify({ ...buildHook(formatCommand(name)), matcher: 'Read' })}\n---\nText.\n`;

describe('a guard hook in a subdirectory', () => {
  test('runs for a command or skill from its first use', async () => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: '',
      '.hatrack/base/hooks/g.sh': SCRIPT,
      '.hatrack/base/commands/db/migrate.md': buildItem('command'),
      '.hatrack/base/skills/audit/SKILL.md': buildItem('skill', 'name: review-all\n'),
      'api/a.txt': 'A',
      'api/b.txt': 'B',
    });
    sandbox.runCliChecked('deploy');
    await runClient(sandbox.inDirectory('api'), {
      prompt: '/db:migrate',
      args: ['--allowedTools', 'Skill'],
      turns: [
        buildReadTurn(sandbox.path('api/a.txt')),
        [{ tool: 'Skill', input: { skill: 'review-all' } }],
        buildReadTurn(sandbox.path('api/b.txt')),
      ],
    });
    expect(sandbox.read('../home/ran').trim().split('\n').sort()).toEqual(['command', 'command', 'skill']);
  });

  test('runs under run in a worktree if its `if` has a path', async () => {
    const handler = { type: 'command', if: 'Read(/db/**)', command: formatCommand('guard') };
    const sandbox = createSandbox({
      [SOURCE_PATH]: `[hook:PreToolUse]\n${JSON.stringify({ hooks: [handler] })}\n`,
      '.hatrack/base/hooks/g.sh': SCRIPT,
      'api/index.js': '',
      'db/schema.sql': '',
    });
    sandbox.runGit('worktree', 'add', '-q', '../tree');
    await runClient(sandbox.inDirectory('../tree/api'), {
      through: ['hatrack', 'run', 'base', '--'],
      turns: [buildReadTurn(sandbox.path('../tree/db/schema.sql'))],
    });
    expect(sandbox.read('../home/ran')).toBe('guard\n');
  });
});
