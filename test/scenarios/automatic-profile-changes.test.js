import { describe, expect, test, vi } from 'vitest';
import { installFakeClient } from '../support/fake-client.js';
import { writeNote } from '../support/fixtures.js';
import { USER_DIRECTORY } from '../support/includes.js';
import { CLI_PATH, createSandbox, SOURCE_PATH } from '../support/sandbox.js';

function createProject(userSource, options) {
  const sandbox = installFakeClient(createSandbox({}, options));
  sandbox.write({ [`${USER_DIRECTORY}/${SOURCE_PATH}`]: userSource });
  return sandbox;
}

function runHook(sandbox, event, input) {
  const { stdout } = sandbox.exec(process.execPath, [CLI_PATH, 'hook', '--event', event], {
    input: JSON.stringify(input),
  });
  return JSON.parse(stdout);
}

describe('a rename in the user source', () => {
  function createDeployedProject() {
    const sandbox = createProject('[options]\ndefault = work\n[work]\nWork.\n');
    sandbox.runCliChecked('deploy', 'work');
    writeNote(sandbox, 'note.md');
    const renameProfile = () => sandbox.inDirectory('../home').runCliChecked('profile', 'rename', 'work', 'job');
    return { sandbox, renameProfile };
  }

  test('is reported by the session check, and followed by /profile', () => {
    const { sandbox, renameProfile } = createDeployedProject();
    sandbox.runCliChecked('enable', '--user');
    renameProfile();
    expect.soft(runHook(sandbox, 'SessionStart', {}).systemMessage).toContain('work was renamed to job');
    runHook(sandbox, 'UserPromptExpansion', { command_name: 'profile', command_args: 'job' });
    expect(sandbox.runCliJson('memory', 'list').memories).toMatchObject([{ profile: 'job', notes: ['note.md'] }]);
  });

  test('is followed by deploy --watch', async () => {
    const { sandbox, renameProfile } = createDeployedProject();
    const watcher = sandbox.start(process.execPath, [CLI_PATH, 'deploy', '--auto', '--watch']);
    const waitUntil = (assertion) => vi.waitFor(assertion, { timeout: 30_000, interval: 50 });
    await waitUntil(() => expect(watcher.seen.stderr).toContain('Watching'));
    renameProfile();
    await waitUntil(() => expect(sandbox.read('CLAUDE.local.md')).toContain('job'));
    watcher.child.kill('SIGINT');
    await watcher;
    expect(sandbox.list(sandbox.getClientProjectPath('memory'))).toContain('note.md');
  });

  test('is followed in the main checkout by the claude function in a worktree that follows it', () => {
    const { sandbox, renameProfile } = createDeployedProject();
    sandbox.runGit('worktree', 'add', '-q', '.claude/worktrees/task');
    renameProfile();
    expect(sandbox.inDirectory('.claude/worktrees/task').runCliChecked('launch').stderr).toContain('deployed job');
  });

  test('leaves no state in a directory that has had only run, so that undo there reverts the rename', () => {
    const sandbox = createProject('[work]\nWork.\n', { git: false });
    sandbox.runCliChecked('run', 'work');
    sandbox.runCliChecked('profile', 'rename', 'work', 'job');
    expect(sandbox.runCliChecked('run', 'job').stderr).toContain('was renamed to job');
    expect(sandbox.list('.')).toEqual([]);
    sandbox.runCliChecked('undo');
    expect(sandbox.read(`${USER_DIRECTORY}/${SOURCE_PATH}`)).toContain('[work]');
  });
});

describe("a profile's args", () => {
  test('need a restart after a deploy that changes them', () => {
    const sandbox = createProject('[work]\nWork.\n[profile:plan]\nargs = --permission-mode plan\n');
    expect(sandbox.runCliJson('deploy', 'work').next).toBe('clear');
    expect(sandbox.runCliJson('deploy', 'plan').next).toBe('restart');
    expect(sandbox.runCliJson('deploy', 'plan').next).toBeNull();
    expect(sandbox.runCliJson('deploy', 'work').next).toBe('restart');
  });

  test('need a restart after an undo, a delete or a clean that changes them, but not after a rename', () => {
    const sandbox = createProject('[work]\nWork.\n[plan]\nPlan.\n[profile:plan]\nargs = --permission-mode plan\n');
    sandbox.runCliChecked('deploy', 'plan');
    sandbox.runCliChecked('deploy', 'work');
    expect(sandbox.runCliJson('undo').next).toBe('restart');
    expect(sandbox.runCliJson('profile', 'rename', 'plan', 'design').next).toBe('clear');
    expect(sandbox.runCliJson('undo').next).toBe('clear');
    expect(sandbox.runCliJson('profile', 'delete', 'plan').next).toBe('restart');
    expect(sandbox.runCliJson('undo').next).toBe('restart');
    expect(sandbox.runCliJson('clean').next).toBe('restart');
  });

  test('retain their --settings if the user passes --settings to the claude function', () => {
    const sandbox = createProject(`[profile:safe]\nargs = --settings '{"permissions":{"deny":["WebFetch"]}}'\n`);
    sandbox.runCliChecked('deploy', 'safe');
    sandbox.runCliChecked('launch', '--');
    const argv = sandbox.runCliChecked('launch', '--', '--settings', '{"model":"opus"}').stdout.split('\n');
    expect(argv.filter((argument) => argument === '--settings')).toHaveLength(1);
    expect(sandbox.readJson(argv[argv.indexOf('--settings') + 1])).toMatchObject({
      model: 'opus',
      permissions: { deny: ['WebFetch'] },
    });
  });
});

describe('launch --dry-run, where the launch uses run', () => {
  test('says that the client would start with the files as they are if run refuses', () => {
    const sandbox = createProject('[options]\ndefault = work\n[settings:work]\nenv: {A: "${B}"}\n');
    expect(sandbox.runCli('launch', '--', '--settings', 'missing.json').stderr).toContain('with the files as they are');
    const { stdout } = sandbox.runCliChecked('launch', '--dry-run', '--', '--settings', 'missing.json');
    expect(stdout).toMatch(/^Would start Claude Code with the files as they are.*--settings requires/s);
  });

  test("fails like the launch if run refuses and the files lack a guard of the user's", () => {
    const source = '[options]\ndefault = work\n[settings:work]\npermissions: {deny: [WebFetch]}\n';
    const sandbox = createProject(source, { git: false });
    const { code, stderr } = sandbox.runCli('launch', '--', '--settings', 'missing.json');
    expect(code).toBe(1);
    expect(sandbox.runCli('launch', '--dry-run', '--', '--settings', 'missing.json')).toMatchObject({ code, stderr });
  });

  test('does not create the worktree of --worktree', () => {
    const sandbox = createProject('[options]\ndefault = work\n[settings:work]\nenv: {A: "${B}"}\n');
    const before = sandbox.readAllFiles();
    const { stdout } = sandbox.runCliChecked('launch', '--dry-run', '--', '--worktree', 'fix');
    expect(stdout).toContain('Would start work as hatrack run does');
    expect(sandbox.readAllFiles()).toEqual(before);
  });
});
