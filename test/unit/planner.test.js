import { describe, expect, test } from 'vitest';
import { classifyEntry } from '../../src/ownership/classify.ts';
import { createRecord, retainEntry } from '../../src/ownership/entries.ts';
import { planFiles } from '../../src/reconcile/plan/plan-files.ts';

const COMMAND_PATH = '.claude/commands/trace.md';
const SETTINGS_PATH = '.claude/settings.local.json';

const buildFileEntry = (body) => ({ layer: 'personal', path: COMMAND_PATH, selector: { type: 'file' }, body });
const buildSettingEntry = (key, value) => ({
  layer: 'personal',
  path: SETTINGS_PATH,
  selector: { type: 'entry', keys: [key] },
  body: JSON.stringify(value),
});

/** Plans one file without a file system. `applied` are the entries that hatrack last wrote. */
function planOneFile({ path = COMMAND_PATH, desired = [], applied = [], content, force, ...destination }) {
  const observed = {
    location: { root: '/project', worktreeRoot: '/project', prefix: '' },
    files: new Map([
      [
        path,
        { realPath: `/project/${path}`, repositoryPath: path, content, isLink: false, blockers: [], ...destination },
      ],
    ]),
    teamFiles: new Set(destination.gitStatus === 'tracked' ? [path] : []),
    records: applied.map((entry) => createRecord(entry)),
    originalMarks: {},
    linkedDirectories: [],
    caseAliases: new Map(),
  };
  const { files, conflicts } = planFiles({ desired, choices: { force } }, observed);
  return { ...files[0], causes: conflicts.map(({ cause }) => cause) };
}

describe('classifyEntry', () => {
  test.each([
    { applied: undefined, actual: undefined, desired: 'new', expected: 'create' },
    { applied: 'old', actual: undefined, desired: undefined, expected: 'absent' },
    { applied: 'old', actual: 'old', desired: 'new', expected: 'update' },
    { applied: 'old', actual: 'old', desired: undefined, expected: 'remove' },
    { applied: 'old', actual: 'new', desired: 'new', expected: 'same' },
    { applied: 'old', actual: 'edit', desired: 'old', expected: 'edited' },
    { applied: 'old', actual: 'edit', desired: 'new', expected: 'edited-and-changed' },
    { applied: 'old', actual: 'edit', desired: undefined, expected: 'edited-and-dropped' },
    { applied: undefined, actual: 'new', desired: 'new', expected: 'unclaimed' },
    { applied: undefined, actual: 'other', desired: 'new', expected: 'in-the-way' },
  ])('applied $applied, actual $actual, desired $desired: $expected', ({ applied, actual, desired, expected }) => {
    const getRecord = (body) => body && createRecord(buildFileEntry(body));
    expect(classifyEntry(buildFileEntry(''), getRecord(desired)?.hashes[0], getRecord(applied), actual)).toBe(expected);
  });
});

describe('planFiles', () => {
  const oldEntry = buildFileEntry('old\n');
  const newEntry = buildFileEntry('new\n');

  test('replaces an unedited output and records the new hash', () => {
    const plan = planOneFile({ applied: [oldEntry], desired: [newEntry], content: 'old\n' });
    expect(plan.after).toBe('new\n');
    expect(plan.records).toEqual([createRecord(newEntry)]);
  });

  test('ignores a difference in line endings', () => {
    const plan = planOneFile({ applied: [oldEntry], desired: [oldEntry], content: 'old\r\n' });
    expect(plan.changes).toEqual([]);
    expect(plan.edits).toEqual([]);
  });

  test('keeps a manual edit while the source is unchanged', () => {
    const plan = planOneFile({ applied: [oldEntry], desired: [oldEntry], content: 'edit\n' });
    expect(plan.after).toBe('edit\n');
    expect(plan.causes).toEqual([]);
  });

  test('reports a conflict if both the output and the source changed', () => {
    const plan = planOneFile({ applied: [oldEntry], desired: [newEntry], content: 'edit\n' });
    expect(plan.causes).toEqual(['edited-and-changed']);
  });

  test('marks a forced reset, so that the edit is backed up', () => {
    const plan = planOneFile({ applied: [oldEntry], desired: [newEntry], content: 'edit\n', force: true });
    expect(plan.changes).toMatchObject([{ action: 'update', before: 'edit\n', isForced: true }]);
  });

  test('leaves a retained entry unchanged, even when forced', () => {
    const desired = [retainEntry(createRecord(oldEntry))];
    expect(planOneFile({ applied: [oldEntry], desired, content: 'edit\n', force: true }).after).toBe('edit\n');
  });

  test('never writes personal content to a tracked file, even when forced', () => {
    const plan = planOneFile({ desired: [newEntry], content: 'team\n', gitStatus: 'tracked', force: true });
    expect(plan.causes).toEqual(['teams-file']);
  });

  test('removes a stale setting and keeps an unmanaged one', () => {
    const content = '{\n  "model": "opus",\n  "theme": "dark"\n}\n';
    const plan = planOneFile({ path: SETTINGS_PATH, applied: [buildSettingEntry('model', 'opus')], content });
    expect(plan.after).toBe('{\n  "theme": "dark"\n}\n');
  });

  test('reports malformed JSON as a conflict', () => {
    const plan = planOneFile({ path: SETTINGS_PATH, desired: [buildSettingEntry('model', 'opus')], content: '{' });
    expect(plan.causes).toEqual(['unusable']);
  });
});
