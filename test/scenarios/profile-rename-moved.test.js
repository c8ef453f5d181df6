import { renameSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { USER_DIRECTORY } from '../support/includes.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const USER_SOURCE_PATH = `${USER_DIRECTORY}/${SOURCE_PATH}`;

function createMovedRepository(files = {}) {
  const sandbox = createSandbox(files);
  sandbox.write({ [USER_SOURCE_PATH]: '[work]\nWork.\n[other]\nOther.\n' });
  sandbox.runCliChecked('deploy', 'work');
  sandbox.write({ [sandbox.getClientProjectPath('memory/old.md')]: 'Old.\n' });
  const [home, moved] = [sandbox.inDirectory('../home'), sandbox.inDirectory('../moved')];
  renameSync(sandbox.root, sandbox.path('../moved'));
  return { sandbox, home, moved };
}

function reuseName(sandbox) {
  sandbox.runCliChecked('profile', 'rename', 'work', 'job');
  sandbox.runCliChecked('profile', 'new', 'work');
}

function listNotesByProfile(sandbox) {
  const memories = sandbox.runCliJson('memory', 'list').memories.filter(({ notes }) => notes.length > 0);
  return Object.fromEntries(memories.map(({ profile, notes }) => [profile, notes]));
}

describe('a profile name that is reused after a repository has moved', () => {
  test('gets neither the deploy nor the relinked notes of the renamed profile', () => {
    const { home, moved } = createMovedRepository();
    reuseName(home);
    moved.runCliChecked('memory', 'relink');
    expect(listNotesByProfile(moved)).toEqual({ job: ['old.md'] });
    expect(moved.runCliJson('deploy').profile).toBe('job');
    moved.runCliChecked('deploy', 'work');
    expect(moved.runCliJson('deploy').profile).toBe('work');
  });

  test('does not get the notes after a deploy at the new path and a second rename', () => {
    const { home, moved } = createMovedRepository();
    moved.runCliChecked('deploy', 'other');
    reuseName(home);
    home.runCliChecked('profile', 'rename', 'job', 'office');
    moved.runCliChecked('memory', 'relink');
    expect(listNotesByProfile(moved)).toEqual({ office: ['old.md'] });
  });

  test('does not get the notes if the repository returns to its path', () => {
    const { sandbox, home } = createMovedRepository();
    reuseName(home);
    renameSync(sandbox.path('../moved'), sandbox.root);
    expect(listNotesByProfile(sandbox)).toEqual({ job: ['old.md'] });
    sandbox.runCliChecked('deploy', 'work');
    expect(sandbox.runCliJson('deploy').profile).toBe('work');
  });

  test('is accepted while a worktree is disconnected, which follows after its repair', () => {
    const { sandbox, home, moved } = createMovedRepository();
    renameSync(sandbox.path('../moved'), sandbox.root);
    sandbox.runGit('worktree', 'add', '-q', '../second');
    const worktree = sandbox.inDirectory('../second');
    worktree.runCliChecked('deploy', 'work');
    renameSync(sandbox.root, sandbox.path('../moved'));
    reuseName(home);
    moved.runGit('worktree', 'repair');
    moved.runCliChecked('memory', 'relink');
    expect(worktree.runCliJson('deploy').profile).toBe('job');
    expect(listNotesByProfile(moved)).toEqual({ job: ['old.md'] });
  });

  test("retains the notes if the project's source defines it", () => {
    const { home, moved } = createMovedRepository({ [SOURCE_PATH]: '[work]\nTeam.\n' });
    reuseName(home);
    moved.runCliChecked('memory', 'relink');
    expect(listNotesByProfile(moved)).toEqual({ work: ['old.md'] });
  });
});

describe("a project's profile with notes at the repository's former path", () => {
  test('can be renamed only after memory relink', () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: '[work]\nTeam.\n' });
    sandbox.runCliChecked('deploy', 'work');
    sandbox.write({ [sandbox.getClientProjectPath('memory/old.md')]: 'Old.\n' });
    renameSync(sandbox.root, sandbox.path('../moved'));
    const moved = sandbox.inDirectory('../moved');
    expect(moved.runCli('profile', 'rename', 'work', 'job').stderr).toContain('hatrack memory relink');
    moved.runCliChecked('memory', 'relink');
    reuseName(moved);
    expect(listNotesByProfile(moved)).toEqual({ job: ['old.md'] });
  });
});

describe('a former name that is added to the user source manually', () => {
  test('does not get the notes of a repository that has not followed the rename, and keeps its own', () => {
    const sandbox = createSandbox();
    sandbox.write({ [USER_SOURCE_PATH]: '[work]\nWork.\n' });
    sandbox.runCliChecked('deploy', 'work');
    sandbox.write({ [sandbox.getClientProjectPath('memory/old.md')]: 'Old.\n' });
    sandbox.inDirectory('../home').runCliChecked('profile', 'rename', 'work', 'job');
    sandbox.append(USER_SOURCE_PATH, '[work]\nNew.\n');
    expect(listNotesByProfile(sandbox)).toEqual({ job: ['old.md'] });
    sandbox.runCliChecked('deploy', 'work');
    sandbox.write({ [sandbox.getClientProjectPath('memory/new.md')]: 'New.\n' });
    expect(sandbox.runCliJson('deploy').profile).toBe('work');
    expect(listNotesByProfile(sandbox)).toEqual({ job: ['old.md'], work: ['new.md'] });
  });
});
