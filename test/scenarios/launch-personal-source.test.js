import { readlinkSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { installFakeClient } from '../support/fake-client.js';
import { USER_DIRECTORY } from '../support/includes.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const PERSONAL_SOURCE_PATH = '.context.local.aictx';
const DENY_SECTION = '[settings]\npermissions: {deny: [WebFetch]}\n';
const USER_SOURCE_PATH = `${USER_DIRECTORY}/${SOURCE_PATH}`;
const DEFAULT_SOURCE = '[options]\ndefault = work\n[work]\nWork.\n';
const HOOK_SECTION =
  '[settings]\nhooks: {PreToolUse: [{hooks: [{type: command, command: sh .claude/hooks/guard.sh}]}]}\n';

function createProject(files = {}) {
  const sandbox = installFakeClient(createSandbox({ 'README.md': '' }));
  sandbox.write({ [USER_SOURCE_PATH]: DEFAULT_SOURCE, ...files });
  return sandbox;
}

describe('the claude function, in a worktree that follows the main checkout', () => {
  test("refuses if an error in the worktree's own personal source may hide a guard", () => {
    const sandbox = createProject();
    sandbox.runCliChecked('launch');
    sandbox.runGit('worktree', 'add', '-q', '.claude/worktrees/task');
    const worktree = sandbox.inDirectory('.claude/worktrees/task');
    for (const text of [`${DENY_SECTION}  invalid: [\n`, '[include]\n./missing.aictx\n']) {
      worktree.write({ [PERSONAL_SOURCE_PATH]: text });
      expect(worktree.runCli('launch').stderr, text).toContain('your guards could not be read');
      expect(sandbox.runCli('launch', '--', '-w', 'task').stderr, text).toContain('your guards could not be read');
    }
  });
});

describe('the claude function, after an error in the worktree that --worktree reopens', () => {
  test('names that worktree, because the hints apply there', () => {
    const sandbox = createProject();
    sandbox.runGit('worktree', 'add', '-q', '.claude/worktrees/task');
    const worktree = sandbox.inDirectory('.claude/worktrees/task');
    worktree.runCliChecked('deploy', 'work');
    sandbox.write({ [USER_SOURCE_PATH]: '[base]\nBase.\n' });
    expect(sandbox.runCliChecked('launch', '--', '-w', 'task').stderr).toMatch(/In \S+task:\s+hatrack deploy base/);
    expect(worktree.runCliChecked('launch').stderr).not.toMatch(/In \S+task:/);
  });
});

describe('a personal source that is a symlink, after git stash --all', () => {
  test.for([
    [PERSONAL_SOURCE_PATH, '../dotfiles/source', { '../dotfiles/source': DENY_SECTION }],
    [
      '.hatrack.local',
      '../dotfiles/items',
      { [USER_SOURCE_PATH]: DEFAULT_SOURCE + HOOK_SECTION, '../dotfiles/items/base/hooks/guard.sh': 'exit 0\n' },
    ],
  ])('blocks the claude function until recover restores the link %s', ([name, target, files]) => {
    const sandbox = createProject(files);
    const linkPath = join(sandbox.root, name);
    symlinkSync(target, linkPath);
    sandbox.runCliChecked('launch');
    expect(sandbox.runGit('status', '--porcelain')).toBe('');
    sandbox.runGit('stash', '--all');
    expect(sandbox.runCli('launch').stderr).toMatch(/not started.*missing\s+part/s);
    sandbox.runCliChecked('recover', name);
    expect(readlinkSync(linkPath)).toBe(join(target));
  });
});

describe('the claude function, if git has stashed the deployed files', () => {
  test('uses run, so that git stash pop succeeds', () => {
    const sandbox = createProject();
    sandbox.runCliChecked('launch');
    sandbox.runGit('stash', '--all');
    expect(sandbox.runCliChecked('launch').stderr).toMatch(/using hatrack run.*git stash pop would fail/);
    sandbox.runGit('stash', 'pop');
    expect(sandbox.runCliChecked('launch').stderr).toBe('');
  });

  test('deploys if the stash does not have the missing files', () => {
    const sandbox = createProject({ 'README.md': 'Edited.\n' });
    sandbox.runGit('stash');
    sandbox.runCliChecked('launch');
    sandbox.runGit('clean', '-xfdq');
    expect(sandbox.runCliChecked('launch').stderr).toContain('deployed work');
  });
});

describe('the parent directory of a bare repository', () => {
  test('is refused with a hint to use a worktree', () => {
    const sandbox = createProject({ '../container/.git': 'gitdir: ./.bare\n' });
    sandbox.runGit('clone', '-q', '--bare', '.', '../container/.bare');
    expect(sandbox.inDirectory('../container').runCli('deploy').stderr).toMatch(/not a checkout.*git worktree list/s);
  });
});
