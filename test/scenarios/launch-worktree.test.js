import { describe, expect, test } from 'vitest';
import { installFakeClient } from '../support/fake-client.js';
import { USER_DIRECTORY } from '../support/includes.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const USER_SOURCE = '[options]\ndefault = work\n[hook:work:PreToolUse]\nhooks: [{type: command, command: guard}]\n';
const WORKTREE_PATH = '.claude/worktrees/task';

function createProject(files = {}, options = {}) {
  const sandbox = installFakeClient(createSandbox({ 'README.md': '' }, options), 'pwd -P; printf "%s\\n" "$@"');
  sandbox.write({ [`${USER_DIRECTORY}/${SOURCE_PATH}`]: USER_SOURCE, ...files });
  return sandbox;
}

function launchInWorktree(sandbox) {
  const { stdout, stderr } = sandbox.runCliChecked('launch', '--', '-w', 'task');
  const [cwd, ...args] = stdout.split('\n');
  return { cwd, args, stderr: stderr.replace(/\s+/g, ' ') };
}

describe('--worktree under run', () => {
  test("starts in a submodule's worktree, without the flag that would select the superproject", () => {
    const sandbox = createProject();
    sandbox.runGit('clone', '-q', '.', '../library');
    sandbox.runGit('-c', 'protocol.file.allow=always', 'submodule', 'add', '-q', sandbox.path('../library'), 'lib');
    const { cwd, args } = launchInWorktree(sandbox.inDirectory('lib'));
    expect(cwd).toBe(sandbox.path(`lib/${WORKTREE_PATH}`));
    expect(args).not.toContain('--worktree=task');
  });

  test('omits the flag that would run a WorktreeCreate hook, and names the settings that have no effect', () => {
    const hooks = { WorktreeCreate: [{ hooks: [{ type: 'command', command: 'create' }] }] };
    const sandbox = createProject({ '../home/.claude/settings.json': { hooks, worktree: { sparsePaths: ['src'] } } });
    const { cwd, args, stderr } = launchInWorktree(sandbox);
    expect(cwd).toBe(sandbox.path(WORKTREE_PATH));
    expect(args).not.toContain('--worktree=task');
    expect(stderr).toContain('without the WorktreeCreate hook and worktree.sparsePaths');
    expect(launchInWorktree(sandbox).stderr).not.toContain('WorktreeCreate hook and');
  });

  test('creates a locked worktree again after its directory was deleted', () => {
    const sandbox = createProject();
    launchInWorktree(sandbox);
    sandbox.runGit('worktree', 'lock', WORKTREE_PATH);
    sandbox.remove(WORKTREE_PATH);
    expect(launchInWorktree(sandbox).args).toContain('--worktree=task');
    expect(sandbox.inDirectory(WORKTREE_PATH).runGit('branch', '--show-current').trim()).toBe('worktree-task');
  });

  test('lists the commands of a profile once if the claude function also deploys', () => {
    expect(launchInWorktree(createProject()).stderr.match(/PreToolUse hook: guard/g)).toHaveLength(1);
  });

  test('says that it needs a git repository', () => {
    const { stderr } = createProject({}, { git: false }).runCli('launch', '--', '-w', 'task');
    expect(stderr.replace(/\s+/g, ' ')).toContain('--worktree needs a git repository');
  });
});
