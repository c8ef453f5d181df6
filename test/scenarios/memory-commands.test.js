import { cpSync, renameSync, utimesSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { runClient } from '../support/client.js';
import { expectRefusal } from '../support/refusal.js';
import { createSandbox, readExampleFiles } from '../support/sandbox.js';

/** Creates a project in which base, docs and debug each have notes, and debug is deployed. */
function createSandboxWithNotes() {
  const sandbox = createSandbox(readExampleFiles());
  for (const profile of ['base', 'docs', 'debug']) {
    sandbox.runCliChecked('deploy', profile);
    sandbox.remove(sandbox.getClientProjectPath('memory/base.md'));
    sandbox.write({
      [sandbox.getClientProjectPath('memory/MEMORY.md')]: `- [${profile}](${profile}.md)\n`,
      [sandbox.getClientProjectPath(`memory/${profile}.md`)]: `NOTE-${profile}`,
    });
  }
  return sandbox;
}

const listNotesByProfile = (sandbox) =>
  Object.fromEntries(sandbox.runCliJson('memory', 'list').memories.map(({ profile, notes }) => [profile, notes]));
const ALL_NOTES = { base: ['MEMORY.md', 'base.md'], docs: ['MEMORY.md', 'docs.md'], debug: ['MEMORY.md', 'debug.md'] };

describe('memory list and show', () => {
  test("report each profile's notes, with control sequences escaped", () => {
    const sandbox = createSandboxWithNotes();
    sandbox.append(sandbox.getClientProjectPath('memory--docs/docs.md'), '\u001b[2J');
    expect(listNotesByProfile(sandbox)).toEqual(ALL_NOTES);
    expect(sandbox.runCliChecked('memory', 'show', 'Docs').stdout).toContain('NOTE-docs\\u001b[2J');
  });

  test('show suggests a profile for a misspelled name', () => {
    const sandbox = createSandboxWithNotes();
    expect(sandbox.runCli('memory', 'show', 'dosc')).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('"docs"'),
    });
  });

  test("default to the memory of the run's profile inside a run session", () => {
    const sandbox = createSandboxWithNotes();
    const env = { HATRACK_RUN_PROFILE: 'docs', HATRACK_RUN_ROOT: sandbox.root };

    expect(sandbox.exec('hatrack', ['memory', 'show'], { env }).stdout).toContain('NOTE-docs');
    sandbox.exec('hatrack', ['memory', 'copy', 'docs.md', '--to', 'base'], { env });

    expect(listNotesByProfile(sandbox).base).toContain('docs.md');
  });
});

describe('memory copy', () => {
  test('copies a note and its index line, and never overwrites a note', () => {
    const sandbox = createSandboxWithNotes();
    sandbox.runCliChecked('memory', 'copy', 'debug', '--to', 'docs');
    expect(sandbox.read(sandbox.getClientProjectPath('memory--docs/debug.md'))).toBe('NOTE-debug');
    expect(sandbox.read(sandbox.getClientProjectPath('memory--docs/MEMORY.md'))).toBe(
      '- [docs](docs.md)\n- [debug](debug.md)\n',
    );

    sandbox.write({ [sandbox.getClientProjectPath('memory--docs/debug.md')]: 'changed' });
    expect(sandbox.runCli('memory', 'copy', 'debug.md', '--to', 'docs').code).toBe(1);
    expect(sandbox.runCli('memory', 'copy', '../memory--base/base.md', '--to', 'docs').code).toBe(2);
    expect(sandbox.read(sandbox.getClientProjectPath('memory--docs/debug.md'))).toBe('changed');
  });
});

describe('memory rename and forget', () => {
  test.each([
    [['forget', 'docs'], { base: ALL_NOTES.base, debug: ALL_NOTES.debug }],
    [['forget', 'debug'], { ...ALL_NOTES, debug: [] }],
    [['rename', 'docs', 'writing'], { base: ALL_NOTES.base, debug: ALL_NOTES.debug, writing: ALL_NOTES.docs }],
    [['rename', 'debug', 'triage'], { base: ALL_NOTES.base, docs: ALL_NOTES.docs, triage: ALL_NOTES.debug }],
  ])('memory %j can be undone', (args, expectedNotes) => {
    const sandbox = createSandboxWithNotes();
    const before = sandbox.readTree(sandbox.getClientProjectPath());
    sandbox.runCliChecked('memory', ...args);
    expect(listNotesByProfile(sandbox)).toEqual(expectedNotes);
    sandbox.runCliChecked('undo');
    expect(sandbox.readTree(sandbox.getClientProjectPath())).toEqual(before);
  });

  test('rename refuses a target name that has notes or is invalid', () => {
    const sandbox = createSandboxWithNotes();
    expect(sandbox.runCli('memory', 'rename', 'docs', 'debug').code).toBe(1);
    expect(sandbox.runCli('memory', 'rename', 'docs', '../x').code).toBe(2);
    expect(listNotesByProfile(sandbox)).toEqual(ALL_NOTES);
  });

  test.each([
    ['active', 'docs', 'debug'],
    ['stashed', 'debug', 'docs'],
  ])('rename succeeds after the hint to forget the %s target memory', (_, from, to) => {
    const sandbox = createSandboxWithNotes();

    expectRefusal(sandbox, 'memory', 'rename', from, to).follow('forget');
    sandbox.runCliChecked('memory', 'rename', from, to);

    expect(listNotesByProfile(sandbox)).toEqual({ base: ALL_NOTES.base, [to]: ALL_NOTES[from] });
    sandbox.runCliChecked('undo');
    sandbox.runCliChecked('undo');
    expect(listNotesByProfile(sandbox)).toEqual(ALL_NOTES);
  });
});

describe('memory relink', () => {
  test.each([
    ['nothing has run at the new path', () => {}],
    ['the client has created a new memory directory', (moved) => runClient(moved)],
    ['a deploy has run at the new path', (moved) => moved.runCliChecked('deploy', 'docs')],
  ])("moves every profile's memory to a renamed repository when %s", async (_, runBeforeRelink) => {
    const sandbox = createSandboxWithNotes();
    const moved = sandbox.inDirectory('../renamed');
    renameSync(sandbox.root, moved.root);
    await runBeforeRelink(moved);
    expect(moved.runCliChecked('status').stdout).toContain(sandbox.getClientProjectPath());

    moved.runCliChecked('memory', 'relink');

    expect(listNotesByProfile(moved)).toEqual(ALL_NOTES);
    expect(moved.runCliChecked('status').stdout).not.toContain('relink');
    moved.runCliChecked('deploy', 'debug');
    expect((await runClient(moved)).text).toContain('debug.md');
  });

  test("preserves both notes on a name collision, and leaves the memory of a copied repository's original intact", () => {
    const sandbox = createSandboxWithNotes();
    const copy = sandbox.inDirectory('../copy');
    cpSync(sandbox.root, copy.root, { recursive: true });
    copy.write({
      [copy.getClientProjectPath('memory/debug.md')]: 'written since',
      [copy.getClientProjectPath('memory/MEMORY.md')]: '- new',
    });

    copy.runCliChecked('memory', 'relink', sandbox.root);

    expect(copy.readTree(copy.getClientProjectPath('memory'))).toMatchObject({
      'debug.md': 'written since',
      'debug-relinked.md': 'NOTE-debug',
      'MEMORY.md': '- new\n- [debug](debug.md)\n',
    });
    expect(listNotesByProfile(sandbox)).toEqual(ALL_NOTES);
  });

  test("is suggested after a move, and merges new notes into the deployed profile's memory", () => {
    const sandbox = createSandboxWithNotes();
    const moved = sandbox.inDirectory('../renamed');
    renameSync(sandbox.root, moved.root);
    moved.write({ [moved.getClientProjectPath('memory/new.md')]: 'since the move' });

    expect(moved.runCliChecked('hook').stdout).toContain('hatrack memory relink');
    expect(moved.runCliChecked('deploy', 'docs').stdout).toMatch(/hatrack memory relink/);
    moved.runCliChecked('memory', 'relink');

    expect(listNotesByProfile(moved)).toEqual({ ...ALL_NOTES, debug: [...ALL_NOTES.debug, 'new.md'] });
  });
});

describe('a repository that moves to a path with older notes', () => {
  test('assigns those notes to base', () => {
    const sandbox = createSandboxWithNotes();
    const moved = sandbox.inDirectory('../renamed');
    moved.write({ [moved.getClientProjectPath('memory/old.md')]: 'of an earlier clone' });
    utimesSync(moved.getClientProjectPath('memory/old.md'), 1, 1);
    renameSync(sandbox.root, moved.root);

    moved.runCliChecked('deploy');

    expect(listNotesByProfile(moved).base).toEqual(['old.md']);
  });
});
