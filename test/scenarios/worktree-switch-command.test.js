import { describe, expect, test } from 'vitest';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const COMMAND_PATH = '.claude/commands/profile.md';
const WORKTREE_PATH = '.claude/worktrees/task';

describe('/profile in a worktree, after enable in the main checkout', () => {
  test.each([
    ['has no copy', false],
    ['has a copy', true],
  ])('switches a second time if the worktree %s of the command', (_, hasCopy) => {
    const sandbox = createSandbox({ [SOURCE_PATH]: '[work]\nWork.\n[debug]\nDebug.\n' });
    sandbox.runCliChecked('deploy', 'work');
    sandbox.runCliChecked('enable');
    sandbox.runGit('worktree', 'add', '-q', WORKTREE_PATH);
    const worktree = sandbox.inDirectory(WORKTREE_PATH);
    if (hasCopy) worktree.write({ [COMMAND_PATH]: sandbox.read(COMMAND_PATH) });
    const switchProfile = (name) =>
      worktree.exec('hatrack', ['hook', '--event', 'UserPromptExpansion'], {
        input: JSON.stringify({ command_name: 'profile', command_args: name }),
      }).stdout;
    expect(switchProfile('debug')).toContain('debug');
    expect(switchProfile('work')).toContain('Switched from debug to work');
  });

  test('does not make a worktree without a copy stale, which would start it with run', () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: '[work]\nWork.\n' });
    sandbox.runCliChecked('deploy', 'work');
    sandbox.runCliChecked('enable');
    sandbox.runGit('worktree', 'add', '-q', WORKTREE_PATH);
    const { output } = sandbox.inDirectory(WORKTREE_PATH).runCliChecked('launch', '--dry-run');
    expect(output).toContain('with nothing to deploy');
  });
});
