import { describe, expect, test } from 'vitest';
import { installFakeClient } from '../support/fake-client.js';
import { USER_DIRECTORY } from '../support/includes.js';
import { expectRefusal } from '../support/refusal.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const USER_SOURCE_PATH = `${USER_DIRECTORY}/${SOURCE_PATH}`;
const PERSONAL_SOURCE_PATH = '.context.local.aictx';
const DEFAULT_SOURCE = '[options]\ndefault = work\n[work]\nWork.\n';
const PLAN_SOURCE = `${DEFAULT_SOURCE}[profile:work]\nargs = --permission-mode plan\n`;
const DENY_SECTION = '[settings]\npermissions: {deny: [WebFetch]}\n';
const GUARD_SETTINGS = { hooks: { PreToolUse: [{ hooks: [{ type: 'command', command: 'guard' }] }] } };
const INVALID_SOURCE = { [SOURCE_PATH]: '[unknown:x:y]\n' };

function createProject(files, options) {
  const sandbox = installFakeClient(createSandbox({ 'README.md': '' }, options));
  sandbox.write(files);
  return sandbox;
}

const launch = (sandbox, ...args) => sandbox.runCliChecked('launch', '--', ...args);

describe('the claude function, if it starts with the current files', () => {
  test("passes the selected profile's args, as the dry run says", () => {
    const sandbox = createProject({ [USER_SOURCE_PATH]: PLAN_SOURCE, ...INVALID_SOURCE });
    expect(launch(sandbox, '-c').stdout).toBe('--permission-mode\nplan\n-c\n');
    expect(sandbox.runCliJson('launch', '--dry-run').arguments).toEqual(['--permission-mode', 'plan']);
    expect(sandbox.runCliChecked('launch', '--dry-run').stdout).toContain('--permission-mode plan');
  });

  test("passes the deployed profile's args if an error in the user source changes the selection", () => {
    const source = `${DEFAULT_SOURCE}[profile:work]\nargs = --model large\n[profile:plan]\nargs = --model small\n`;
    const sandbox = createProject({ [USER_SOURCE_PATH]: `${source}when = branch:main\n` });
    launch(sandbox);
    sandbox.replace(USER_SOURCE_PATH, 'when', 'wen');
    expect(launch(sandbox).stdout).toBe('--model\nsmall\n');
  });

  test("withholds the personal source's args in an untrusted project", () => {
    const sandbox = createProject({ [PERSONAL_SOURCE_PATH]: PLAN_SOURCE, ...INVALID_SOURCE }, { trusted: false });
    const { stdout, stderr } = launch(sandbox);
    expect(stdout).toBe('\n');
    expect(stderr).toContain('are withheld');
  });

  test('passes no args in the home directory, where no profile applies', () => {
    const sandbox = createProject({ [USER_SOURCE_PATH]: PLAN_SOURCE });
    expect(launch(sandbox.inDirectory('../home')).stdout).toBe('\n');
  });
});

describe('the claude function, after an error', () => {
  test('refuses if the args have --worktree and a commit could weaken a guard', () => {
    const sandbox = createProject({
      [USER_SOURCE_PATH]: `${DEFAULT_SOURCE}[profile:work]\nargs = --worktree\n`,
      '../home/.claude/settings.json': GUARD_SETTINGS,
      ...INVALID_SOURCE,
    });
    expect(expectRefusal(sandbox, 'launch').text).toContain('your PreToolUse hook could not be applied');
  });

  test('refuses until Claude Code trusts the project if a guard is in an included plugin', () => {
    const sandbox = createProject({
      [USER_SOURCE_PATH]: `${DEFAULT_SOURCE}[include]\nkit\n`,
      [`${USER_DIRECTORY}/kit/.claude-plugin/plugin.json`]: { name: 'kit' },
      [`${USER_DIRECTORY}/kit/hooks/hooks.json`]: GUARD_SETTINGS,
    });
    sandbox.runCliChecked('deploy');
    sandbox.write(INVALID_SOURCE);
    expect(expectRefusal(sandbox, 'launch').text).toMatch(/your PreToolUse hook.* could not be applied/);
    sandbox.write({ '../home/.claude.json': { projects: { [sandbox.root]: { hasTrustDialogAccepted: true } } } });
    expect(launch(sandbox).stderr).toContain('with the files as they are');
  });

  test('refuses if a committed value disables a guard hook in ~/.claude', () => {
    const sandbox = createProject({
      [USER_SOURCE_PATH]: DEFAULT_SOURCE,
      '../home/.claude/settings.json': GUARD_SETTINGS,
      ...INVALID_SOURCE,
    });
    expect(launch(sandbox).stderr).toContain('with the files as they are');
    sandbox.write({ '.claude/settings.json': { disableAllHooks: true } });
    sandbox.runGit('add', '.claude');
    sandbox.runGit('commit', '-qm', 'Disable hooks');
    expect(expectRefusal(sandbox, 'launch').text).toContain('your PreToolUse hook could not be applied');
  });

  test("refuses with the error's own hint", () => {
    const sandbox = createProject({ [USER_SOURCE_PATH]: DEFAULT_SOURCE + DENY_SECTION });
    expect(sandbox.inDirectory('../home').runCli('launch').stderr).toContain('Run hatrack in a project directory.');
  });
});

describe('the claude function, with a guard in the personal source', () => {
  test('still refuses after git stash --all and a change that is not a deploy', () => {
    const sandbox = createProject({ [USER_SOURCE_PATH]: DEFAULT_SOURCE, [PERSONAL_SOURCE_PATH]: DENY_SECTION });
    launch(sandbox);
    sandbox.runGit('stash', '--all');
    for (const command of ['profile new extra --user', 'enable', 'profile rename work job', 'undo']) {
      sandbox.runCliChecked(...command.split(' '));
      expect(sandbox.runCli('launch').stderr, command).toMatch(/not started.*deny rule WebFetch/s);
    }
    sandbox.runCliChecked('deploy');
    expect(launch(sandbox).stderr).toBe('');
  });

  test('uses run in a worktree that follows the main checkout but has its own personal source', () => {
    const sandbox = createProject({ [USER_SOURCE_PATH]: DEFAULT_SOURCE });
    launch(sandbox);
    sandbox.runGit('worktree', 'add', '-q', '.claude/worktrees/task');
    sandbox.write({ [`.claude/worktrees/task/${PERSONAL_SOURCE_PATH}`]: DENY_SECTION });
    expect(sandbox.inDirectory('.claude/worktrees/task').runCliJson('launch', '--dry-run').action).toBe('run');
  });

  test("passes the guards of a reopened worktree's own personal source", () => {
    const sandbox = createProject({ [USER_SOURCE_PATH]: DEFAULT_SOURCE });
    launch(sandbox);
    sandbox.runGit('worktree', 'add', '-q', '.claude/worktrees/task');
    sandbox.write({ [`.claude/worktrees/task/${PERSONAL_SOURCE_PATH}`]: DENY_SECTION });
    installFakeClient(sandbox, 'while [ $# -gt 0 ]; do if [ "$1" = --settings ]; then cat "$2"; fi; shift; done');
    expect(launch(sandbox, '--worktree', 'task').stdout).toContain('WebFetch');
  });

  test("refuses after git stash --all has removed a following worktree's own personal source", () => {
    const sandbox = createProject({ [USER_SOURCE_PATH]: DEFAULT_SOURCE });
    launch(sandbox);
    sandbox.runGit('worktree', 'add', '-q', '.claude/worktrees/task');
    const worktree = sandbox.inDirectory('.claude/worktrees/task');
    worktree.write({ [PERSONAL_SOURCE_PATH]: DENY_SECTION });
    launch(worktree);
    worktree.runGit('stash', '--all');
    expect(worktree.runCli('launch').stderr).toMatch(/not started.*deny rule WebFetch/s);
    expect(sandbox.runCli('launch', '--', '-w', 'task').stderr).toMatch(/not started.*git -C \S+task stash pop/s);
    worktree.runCliChecked('deploy');
    expect(worktree.runCli('launch').stderr).not.toContain('not started');
  });
});
