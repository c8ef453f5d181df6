import { describe, expect, test } from 'vitest';
import { installFakeClient } from '../support/fake-client.js';
import { USER_DIRECTORY } from '../support/includes.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const USER_SOURCE = '[options]\ndefault = work\n[profile:work]\nargs = -w task\n[work]\nWork.\n[review]\nReview.\n';

function createProject() {
  const sandbox = installFakeClient(createSandbox({ 'README.md': '' }));
  sandbox.write({ [`${USER_DIRECTORY}/${SOURCE_PATH}`]: USER_SOURCE });
  sandbox.runCliChecked('launch');
  sandbox.runGit('worktree', 'add', '-q', '.claude/worktrees/task');
  return { sandbox, worktree: sandbox.inDirectory('.claude/worktrees/task') };
}

describe("the claude function, if the profile's args name a worktree", () => {
  test("applies a guard of that worktree's personal source", () => {
    const { sandbox, worktree } = createProject();
    sandbox.runCliChecked('launch');
    worktree.write({ '.context.local.aictx': '[settings]\npermissions: {deny: [WebFetch]}\n' });
    const argv = sandbox.runCliChecked('launch').stdout.split('\n');
    expect(argv).toContain('--settings');
    expect(sandbox.readJson(argv[argv.indexOf('--settings') + 1]).permissions.deny).toContain('WebFetch');
  });

  test("starts in that worktree with the worktree's own profile, which has no args", () => {
    const { sandbox, worktree } = createProject();
    worktree.runCliChecked('deploy', 'review');
    expect(sandbox.runCliChecked('launch', '--dry-run').stdout).toContain('in review');
    expect(sandbox.runCliChecked('launch').stdout).toBe('--worktree=task\n');
    // Only a real process reads the launch cache.
    for (const attempt of ['first', 'cached'])
      expect(sandbox.exec('hatrack', ['launch', '--']).stdout, attempt).toBe('--worktree=task\n');
    expect(sandbox.runCliChecked('launch', '--', '-w', 'other').stdout).toBe('-w\ntask\n-w\nother\n');
  });
});
