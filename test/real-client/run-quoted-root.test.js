import { describe, expect, test } from 'vitest';
import { runClient } from '../support/client.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const FILES = {
  [SOURCE_PATH]: `[hook:ops:PreToolUse]
hooks: [{ type: command, command: bash .claude/hooks/guard.sh }]
`,
  '.hatrack/ops/hooks/guard.sh': 'grep -q forbidden || exit 0\necho Blocked by the guard >&2\nexit 2\n',
  'src/index.js': '',
};

describe('run in a subdirectory of a root whose path has a space', () => {
  test('keeps a guard hook with a relative script path, also after a change of directory', async () => {
    const sandbox = createSandbox(FILES, { name: 'my repo' });
    const commands = ['echo forbidden', 'cd ..', 'echo forbidden'];
    const { requests } = await runClient(sandbox.inDirectory('src'), {
      through: ['hatrack', 'run', 'ops', '--'],
      args: ['--allowedTools=Bash', `--add-dir=${sandbox.root}`],
      turns: commands.map((command) => [{ tool: 'Bash', input: { command } }]),
    });
    const results = requests
      .at(-1)
      .messages.flatMap(({ content }) => content)
      .filter(({ type }) => type === 'tool_result');
    const blockedCommands = commands.filter((_, index) => /Blocked by the guard/.test(results[index].content));
    expect(blockedCommands).toEqual(['echo forbidden', 'echo forbidden']);
  });
});
