import { existsSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { installFakeClient } from '../support/fake-client.js';
import { USER_DIRECTORY } from '../support/includes.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const WORKTREE_PATH = '.claude/worktrees/task';
const SELECTION = '[options]\ndefault = work\n[profile:writing]\nwhen = branch:docs/*\n';

describe("the claude function, in a worktree that has a copy of the main checkout's output", () => {
  test.for([
    ['.claude/rules/style.md', '[rule:work:style]\nWork.\n[writing]\nWriting.\n'],
    ['CLAUDE.local.md', '[work]\nWork.\n[writing]\nWriting.\n'],
  ])('uses run once a switch outdates %s', ([path, sections]) => {
    const sandbox = installFakeClient(createSandbox({ 'README.md': '' }));
    sandbox.write({ [`${USER_DIRECTORY}/${SOURCE_PATH}`]: SELECTION + sections });
    sandbox.runCliChecked('launch');
    sandbox.runGit('worktree', 'add', '-q', WORKTREE_PATH);
    const worktree = sandbox.inDirectory(WORKTREE_PATH);
    worktree.write({ [path]: sandbox.read(path) });
    const launchArguments = ['launch', '--', '-w', 'task'];
    expect(sandbox.runCliChecked(...launchArguments).stdout).toBe('-w\ntask\n');

    sandbox.runGit('checkout', '-qb', 'docs/intro');
    expect(worktree.runCliChecked('launch', '--dry-run').stdout).toContain('writing as hatrack run does');
    expect(sandbox.runCliChecked(...launchArguments).stdout).toContain('--settings');
    expect(worktree.runCliChecked('launch').stdout).toContain('--settings');
    expect(sandbox.runCliChecked('launch').stdout).not.toContain('--settings');
  });
});

describe("a worktree outside .claude/worktrees that has a copy of the main checkout's output", () => {
  test('selects its own profile, and selects again on another branch', () => {
    const sandbox = installFakeClient(createSandbox({ 'README.md': '' }));
    const path = '.claude/rules/style.md';
    sandbox.write({ [`${USER_DIRECTORY}/${SOURCE_PATH}`]: `${SELECTION}[rule:work:style]\nWork.\n` });
    sandbox.runCliChecked('launch');
    sandbox.runGit('worktree', 'add', '-q', '-b', 'docs/intro', '../linked');
    const worktree = sandbox.inDirectory('../linked');
    worktree.write({ [path]: sandbox.read(path) });
    expect(worktree.runCliChecked('launch').stderr).toContain('deployed writing');
    expect(existsSync(worktree.path(path))).toBe(false);

    worktree.runGit('checkout', '-qb', 'fix');
    expect(worktree.runCliChecked('launch').stderr).toContain('deployed work');
  });
});
