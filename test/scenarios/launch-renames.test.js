import { describe, expect, test } from 'vitest';
import { installFakeClient } from '../support/fake-client.js';
import { USER_DIRECTORY } from '../support/includes.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const USER_SOURCE = `[options]
default = work
[work]
Work.
[profile:debug]
args = --permission-mode plan
[settings:debug]
permissions: {deny: [WebFetch]}
`;

function createProject() {
  const sandbox = installFakeClient(createSandbox({ 'src/index.js': '' }));
  sandbox.write({ [`${USER_DIRECTORY}/${SOURCE_PATH}`]: USER_SOURCE });
  return sandbox;
}

function recordLiveSession(sandbox, cwd) {
  sandbox.write({ [`../home/.claude/sessions/${process.pid}.json`]: { cwd } });
}

const changeProfile = (sandbox, ...args) => sandbox.inDirectory('../home').runCliChecked('profile', ...args);

describe('a profile that was deployed by name, and renamed in another directory', () => {
  test('is previewed by launch --dry-run under its new name, also during a session', () => {
    const sandbox = createProject();
    sandbox.runCliChecked('deploy', 'debug');
    changeProfile(sandbox, 'rename', 'debug', 'triage');
    recordLiveSession(sandbox, sandbox.root);
    expect(sandbox.runCliJson('launch', '--dry-run')).toMatchObject({
      profile: 'triage',
      action: 'deploy',
      arguments: ['--permission-mode', 'plan'],
    });
    expect(sandbox.runCliChecked('launch').stderr).toMatch(/was renamed to triage.*deployed triage/s);
  });

  test('is reported as renamed by diff and deploy --dry-run', () => {
    const sandbox = createProject();
    sandbox.runCliChecked('deploy', 'debug');
    changeProfile(sandbox, 'rename', 'debug', 'triage');
    expect(sandbox.runCli('diff').stderr).toContain('was renamed to triage');
    expect(sandbox.runCli('deploy', '--dry-run').stderr).toContain('was renamed to triage');
  });

  test('keeps its args and guards while a session in a worktree blocks the rename', () => {
    const sandbox = createProject();
    sandbox.runGit('worktree', 'add', '-q', '../task');
    const worktree = sandbox.inDirectory('../task');
    worktree.runCliChecked('deploy', 'debug');
    recordLiveSession(sandbox, sandbox.path('../task'));
    changeProfile(sandbox, 'rename', 'debug', 'triage');
    expect(sandbox.inDirectory('../task/src').runCli('launch').stderr).toMatch(/not started.*deny rule WebFetch/s);
    expect(worktree.runCliChecked('launch').stdout).toBe('--permission-mode\nplan\n');
    expect(worktree.runCliJson('launch', '--dry-run').cause).toContain('cannot be moved');
  });
});

describe('a profile that was deployed by name, and deleted in another directory', () => {
  test('gets hints from the claude function and from its dry run', () => {
    const sandbox = createProject();
    sandbox.runCliChecked('deploy', 'debug');
    changeProfile(sandbox, 'delete', 'debug');
    expect(sandbox.runCliChecked('launch').stderr).toMatch(/hatrack deploy --auto.*hatrack deploy base/s);
    expect(sandbox.runCliChecked('launch', '--dry-run').stdout).toContain('hatrack deploy --auto');
  });
});
