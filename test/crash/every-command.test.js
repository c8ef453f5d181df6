import { describe, expect, test } from 'vitest';
import { createTeamSandbox, LOCAL_SETTINGS_PATH, TRACE_COMMAND_PATH, writeNote } from '../support/fixtures.js';
import { runInProcess } from '../support/in-process.js';
import { filterByPath, listNotes, readBackups, readCheckout } from '../support/model/snapshot.js';
import { findTokens, USER_TOKEN } from '../support/model/tokens.js';
import { captureSandbox, INTERRUPTIBLE } from './stage.js';

// HATRACK_TEST_THOROUGH=1 tries every step.
const STRIDE = process.env.HATRACK_TEST_THOROUGH ? 1 : 17;
const HISTORY_DIRECTORY = '.git/hatrack/state/history';
const UNMANAGED_COMMAND_PATH = '.claude/commands/mine.md';

/** Creates a repository with `debug` deployed, a note in each memory directory, and unmanaged text in several file types. */
async function createSandboxWithUserText() {
  const sandbox = createTeamSandbox('[options]\nmemory = empty\n');
  for (const profile of ['base', 'docs', 'debug']) {
    await runInProcess(sandbox, 'deploy', profile);
    writeNote(sandbox, `of-${profile}.md`);
  }
  sandbox.write({
    [UNMANAGED_COMMAND_PATH]: 'USER1_\n',
    '.claude/skills/mine/SKILL.md': 'USER2_\n',
    '.claude/skills/mine/a.md': 'USER3_\n',
  });
  sandbox.append('CLAUDE.local.md', 'USER4_\n');
  sandbox.write({ [LOCAL_SETTINGS_PATH]: { permissions: { allow: ['Bash(USER5_)'] } } });
  await runInProcess(sandbox, 'status');
  return sandbox;
}

const readState = async (sandbox) => ({ ...readCheckout(sandbox), notes: await listNotes(sandbox) });
/** The lock may be stale if a file equals its source. */
const omitLockFiles = ({ files }) => filterByPath(files, (path) => !path.startsWith('.hatrack/.lock/'));
const editOutputs = (sandbox) => {
  sandbox.append(TRACE_COMMAND_PATH, 'USER6_\n');
  sandbox.replace('CLAUDE.md', 'Build with make.', 'Build with USER7_');
};
const deleteIgnoredFiles = (sandbox) => sandbox.runGit('clean', '-fdXq');
const createFormerProjectMemory = (sandbox) => {
  const formerProject = sandbox.inDirectory('../old');
  formerProject.write({
    [formerProject.getClientProjectPath('memory/brought.md')]: 'brought.md\n',
    [formerProject.getClientProjectPath('memory--docs/too.md')]: 'too.md\n',
  });
};

/** The setup actions, and the command that is killed. */
const CASES = [
  [[], 'import'],
  [[], `import ${UNMANAGED_COMMAND_PATH} --profile docs`],
  [[editOutputs], 'absorb'],
  [[editOutputs], 'deploy docs --force'],
  [['import'], 'undo'],
  [[`import ${UNMANAGED_COMMAND_PATH} --profile docs`], 'undo'],
  [[editOutputs, 'absorb'], 'undo'],
  [[editOutputs, 'deploy docs --force'], 'undo'],
  [['memory forget docs'], 'undo'],
  [['memory rename docs prose'], 'undo'],
  [[deleteIgnoredFiles, 'deploy'], 'recover CLAUDE.local.md'],
  [['memory forget docs'], 'recover ../home/.claude'],
  [[], 'memory copy of-debug.md --to docs'],
  [[], 'memory rename docs prose'],
  [[], 'memory forget docs'],
  [[], 'memory forget debug'],
  [[createFormerProjectMemory], 'memory relink ../old'],
];

const NAMED_CASES = CASES.map(([setupActions, command]) => ({
  setupActions,
  command,
  setupName: setupActions.map((action) => action.name ?? action).join(', ') || 'a deploy',
}));

describe('a command that is killed at any write', () => {
  test.each(NAMED_CASES)('$command after $setupName loses no data and can be rerun', async (testCase) => {
    const sandbox = await createSandboxWithUserText();
    for (const action of testCase.setupActions) {
      if (typeof action === 'string') sandbox.runCliChecked(...action.split(' '));
      else action(sandbox);
    }
    const args = testCase.command.split(' ');
    const canMoveTextToStore = /^undo|--force/.test(testCase.command);
    const reset = captureSandbox(sandbox);
    const historyLength = sandbox.list(HISTORY_DIRECTORY).length;
    const initialState = await readState(sandbox);
    sandbox.runCliChecked(...args);
    const completedState = await readState(sandbox);
    sandbox.runCliChecked('deploy');
    const redeployedState = await readState(sandbox);

    let killCount = 0;
    for (let step = 1 + (NAMED_CASES.indexOf(testCase) % Math.min(STRIDE, 6)); ; step += STRIDE, killCount++) {
      reset();
      const { code, output } = await sandbox.start(process.execPath, [...INTERRUPTIBLE, ...args], {
        env: { INTERRUPT_AT: `${step}` },
      });
      if (code === 0) break;
      const label = `step ${step}`;
      expect(code, output).toBe('SIGKILL');
      expect(Object.keys({ ...initialState.visible, ...completedState.visible }), label).toEqual(
        expect.arrayContaining(Object.keys(readCheckout(sandbox).visible)),
      );
      // The client's mutex does not record its holder, so the next command would wait for it to expire.
      sandbox.remove(`${sandbox.home}/.claude.json.lock`);
      const hasUndoCompleted = sandbox.list(HISTORY_DIRECTORY).length < historyLength;

      const restoreCrashState = captureSandbox(sandbox);

      const { refusal } = await runInProcess(sandbox, 'deploy');
      // A manual edit that was restored, or not yet overwritten, may cause an ordinary conflict.
      if (!canMoveTextToStore) expect(refusal?.conflicts ?? refusal, label).toBeUndefined();
      const { files, notes } = await readState(sandbox);
      const backups = readBackups(sandbox);
      const preservedTexts = [...Object.values(files), ...(canMoveTextToStore ? backups : [])];
      expect([...findTokens(preservedTexts, USER_TOKEN)], label).toEqual(
        expect.arrayContaining([...findTokens(initialState.files, USER_TOKEN)]),
      );
      expect([...initialState.notes, ...completedState.notes], label).toEqual(expect.arrayContaining(notes));
      const notesAndBackups = [...Object.values(sandbox.readTree(sandbox.config)), ...backups];
      for (const note of initialState.notes) expect(notesAndBackups, label).toContain(`${note.split('/')[1]}\n`);

      restoreCrashState();
      // A second import would treat the partial output of the first as a preexisting source.
      if (args[0] === 'import' && sandbox.list(HISTORY_DIRECTORY).includes(`${historyLength + 1}.json`))
        sandbox.runCliChecked('undo');
      const rerunOutput = hasUndoCompleted ? '' : sandbox.runCli(...args).output;
      expect((await runInProcess(sandbox, 'deploy')).refusal, `${label}: ${rerunOutput}`).toBeUndefined();
      const repairedState = await readState(sandbox);
      expect(omitLockFiles(repairedState), `${label}: ${rerunOutput}`).toEqual(omitLockFiles(redeployedState));
      expect(repairedState.notes, `${label}: ${rerunOutput}`).toEqual(redeployedState.notes);
    }
    expect(killCount).toBeGreaterThan(0);
  });
});
