import { basename } from 'node:path';
import { describe, expect, test } from 'vitest';
import { captureSandbox, INTERRUPTIBLE } from '../crash/stage.js';
import { createProfilesSandbox, LOCAL_SETTINGS_PATH, TRACE_COMMAND_PATH, writeNote } from '../support/fixtures.js';
import { expectRefusal } from '../support/refusal.js';

/** Deploys `debug` in the main checkout and `docs` in a linked worktree. */
function createTwoWorktrees() {
  const sandbox = createProfilesSandbox('[options]\nmemory = empty');
  sandbox.runGit('worktree', 'add', '-q', '../second');
  const worktree = sandbox.inDirectory('../second');
  sandbox.runCliChecked('deploy', 'debug');
  worktree.runCliChecked('deploy', 'docs');
  return {
    sandbox,
    worktree,
    getPointerName: () => basename(worktree.readJson(LOCAL_SETTINGS_PATH).autoMemoryDirectory),
  };
}

function writeSessionRecord(sandbox) {
  sandbox.write({
    [`${sandbox.config}/sessions/${process.pid}.json`]: { pid: process.pid, sessionId: 'a', cwd: sandbox.root },
  });
}

describe("a worktree's memory pointer", () => {
  test("follows its profile's directory without counting as a manual edit, and is removed by clean", () => {
    const { sandbox, worktree, getPointerName } = createTwoWorktrees();
    expect(worktree.readJson(LOCAL_SETTINGS_PATH).autoMemoryDirectory).toBe(
      sandbox.getClientProjectPath('memory--docs'),
    );
    sandbox.runCliChecked('deploy', 'docs');
    expect(getPointerName()).toBe('memory');
    expect(worktree.runCliJson('deploy')).toMatchObject({ updated: [], edited: [] });
    sandbox.runCliChecked('undo');
    expect(getPointerName()).toBe('memory--docs');
    worktree.runCliChecked('memory', 'rename', 'docs', 'prose');
    expect(getPointerName()).toBe('memory--prose');
    sandbox.runCliChecked('memory', 'rename', 'prose', 'docs');
    expect(getPointerName()).toBe('memory--docs');
    expect(worktree.runCliJson('recover').kept).toEqual([]);
    worktree.runCliChecked('clean');
    expect(worktree.has(LOCAL_SETTINGS_PATH)).toBe(false);
  });

  test("is restored by undo with the directory's current name", () => {
    const { sandbox, worktree, getPointerName } = createTwoWorktrees();
    worktree.runCliChecked('deploy', 'debug');
    sandbox.runCliChecked('deploy', 'docs');
    worktree.runCliChecked('undo');
    expect(getPointerName()).toBe('memory');
    worktree.runCliChecked('undo');
    expect(worktree.has(LOCAL_SETTINGS_PATH)).toBe(false);
  });

  test('is preserved if it names a custom directory', () => {
    const { sandbox, worktree } = createTwoWorktrees();
    worktree.write({ [LOCAL_SETTINGS_PATH]: { autoMemoryDirectory: '/custom' } });
    sandbox.runCliChecked('deploy', 'docs');
    expect(worktree.runCliChecked('deploy', 'debug').output).toContain('Memory is not switched');
    worktree.runCliChecked('clean');
    expect(worktree.readJson(LOCAL_SETTINGS_PATH)).toEqual({ autoMemoryDirectory: '/custom' });
  });

  test('does not change while a session is active in the worktree', () => {
    const { worktree, getPointerName } = createTwoWorktrees();
    writeSessionRecord(worktree);
    expectRefusal(worktree, 'deploy', 'base').follow('--keep-memory');
    expect(getPointerName()).toBe('memory--docs');
  });

  test.each([['docs'], ['debug']])(
    "for %s never names another profile's notes after a switch is killed",
    async (profile) => {
      const { sandbox, worktree, getPointerName } = createTwoWorktrees();
      writeNote(sandbox, 'debug.md');
      sandbox.write({ [sandbox.getClientProjectPath('memory--docs/docs.md')]: '' });
      worktree.runCliChecked('deploy', profile);
      const restoreSnapshot = captureSandbox(sandbox);
      const settings = worktree.read(LOCAL_SETTINGS_PATH);
      const listNotes = () =>
        sandbox.list(sandbox.getClientProjectPath(getPointerName())).filter((name) => name.endsWith('.md'));
      for (const step of [1, 2]) {
        restoreSnapshot();
        worktree.write({ [LOCAL_SETTINGS_PATH]: settings });
        const env = { INTERRUPT_AT: String(step), INTERRUPT_PATH: sandbox.getClientProjectPath('memory--') };
        expect((await sandbox.start(process.execPath, [...INTERRUPTIBLE, 'deploy', 'docs'], { env })).code).toBe(
          'SIGKILL',
        );
        expect([[], [`${profile}.md`]]).toContainEqual(listNotes());
        sandbox.runCliChecked('deploy', 'base');
        expect(listNotes()).toEqual([`${profile}.md`]);
      }
    },
  );
});

describe('a switch in the main checkout', () => {
  test('leaves a copied personal file git-excluded in a worktree without a profile', () => {
    const sandbox = createProfilesSandbox();
    sandbox.runCliChecked('deploy', 'debug');
    sandbox.runGit('worktree', 'add', '-q', '../second');
    const worktree = sandbox.inDirectory('../second');
    worktree.write({ [TRACE_COMMAND_PATH]: sandbox.read(TRACE_COMMAND_PATH) });
    sandbox.runCliChecked('deploy', 'docs');
    expect(worktree.getGitStatus()).toBe('');
    worktree.remove(TRACE_COMMAND_PATH);
    sandbox.runCliChecked('deploy');
    expect(sandbox.read('.git/info/exclude')).not.toContain('trace');
  });

  test("is blocked by a worktree's session only if it moves that session's memory directory", () => {
    const { sandbox, worktree } = createTwoWorktrees();
    writeSessionRecord(worktree);
    sandbox.runCliChecked('deploy', 'base');
    expect(expectRefusal(sandbox, 'deploy', 'docs').text).toContain(worktree.root);
  });

  test('updates the memory directory in the settings of a run', () => {
    const { sandbox } = createTwoWorktrees();
    const settings = sandbox.getClientProjectPath('.hatrack-runs/a.settings.json');
    const record = { version: 1, profile: 'debug', folder: 'memory', settings, processes: [{ pid: process.pid }] };
    sandbox.write({
      [settings]: { autoMemoryDirectory: sandbox.getClientProjectPath('memory') },
      [sandbox.getClientProjectPath('.hatrack-runs/1.json')]: record,
    });
    sandbox.runCliChecked('deploy', 'base', '--force');
    expect(sandbox.readJson(settings)).toEqual({ autoMemoryDirectory: sandbox.getClientProjectPath('memory--debug') });
  });
});
