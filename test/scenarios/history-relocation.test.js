import { cpSync, renameSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { hashContent } from '../../src/util/content.ts';
import {
  createProfilesSandbox,
  LOCAL_SETTINGS_PATH,
  listAllNotes,
  listLocalServers,
  writeNote,
} from '../support/fixtures.js';

function copyRepository(sandbox) {
  cpSync(sandbox.root, sandbox.path('../copy'), { recursive: true });
  return sandbox.inDirectory('../copy');
}

function createSandboxWithNote() {
  const sandbox = createProfilesSandbox('[options]\nmemory = empty');
  sandbox.runCliChecked('deploy', 'debug');
  writeNote(sandbox, 'debug.md');
  return sandbox;
}

/** Appends a history entry for `memory copy debug.md --to docs` in the format of `version`, with an absolute path. */
function writeLegacyHistoryEntry(sandbox, version) {
  const path = sandbox.getClientProjectPath('memory--docs/debug.md');
  const file = { path, owner: version === 1 ? undefined : 'docs', body: null, after: hashContent('debug.md\n') };
  const lists = { order: [], units: [], files: [file], renames: [], hid: [], revealed: [] };
  const entry = { label: 'memory copy debug.md', profile: 'debug', ...lists };
  const stored = hashContent(JSON.stringify(entry));
  sandbox.write({
    [path]: 'debug.md\n',
    [`.git/hatrack/store/${stored}`]: JSON.stringify(entry),
    '.git/hatrack/state/history/2.json': version === 1 ? { version, ...entry } : { version, stored },
  });
}

describe.each([
  ['this version', (sandbox) => sandbox.runCliChecked('memory', 'copy', 'debug.md', '--to', 'docs')],
  ['0.2.0', (sandbox) => writeLegacyHistoryEntry(sandbox, 2)],
  ['0.1.0', (sandbox) => writeLegacyHistoryEntry(sandbox, 1)],
])('undo of a memory copy that %s recorded', (_, copyNote) => {
  test("leaves the original's note when run in a copy of the repository", () => {
    const sandbox = createSandboxWithNote();
    copyNote(sandbox);
    copyRepository(sandbox).runCliChecked('undo');
    expect(listAllNotes(sandbox)).toEqual(['memory--docs/debug.md', 'memory/debug.md']);
  });

  test('removes the note after the repository and its memory moved', () => {
    const sandbox = createSandboxWithNote();
    copyNote(sandbox);
    const moved = sandbox.inDirectory('../moved');
    renameSync(sandbox.root, moved.root);
    renameSync(sandbox.getClientProjectPath(), moved.getClientProjectPath());
    moved.runCliChecked('undo');
    expect(listAllNotes(moved)).toEqual(['memory/debug.md']);
  });
});

describe('in a copy of the repository', () => {
  test("recover restores a forgotten note to the copy's memory", () => {
    const sandbox = createSandboxWithNote();
    sandbox.runCliChecked('memory', 'forget', 'debug');
    const copy = copyRepository(sandbox);
    copy.runCliChecked('recover', copy.runCliJson('recover').kept[0].path);
    expect(listAllNotes(sandbox)).toEqual([]);
    expect(listAllNotes(copy)).toEqual(['memory/debug.md']);
  });

  test("undo restores a local-scope server under the copy's path", () => {
    const sandbox = createProfilesSandbox('', { '.mcp.json': { mcpServers: {} } });
    sandbox.runCliChecked('deploy', 'debug');
    sandbox.runCliChecked('deploy', 'docs');
    const copy = copyRepository(sandbox);
    copy.runCliChecked('undo');
    expect(listLocalServers(copy)).toContain('monitor');
    expect(listLocalServers(sandbox)).not.toContain('monitor');
  });
});

describe('after the repository moved', () => {
  test("undo in a worktree points at the repository's current memory directory", () => {
    const sandbox = createSandboxWithNote();
    sandbox.runGit('worktree', 'add', '-q', '../second');
    const worktree = sandbox.inDirectory('../second');
    worktree.runCliChecked('deploy', 'debug');
    worktree.runCliChecked('deploy', 'docs');
    const moved = sandbox.inDirectory('../moved');
    renameSync(sandbox.root, moved.root);
    moved.runGit('worktree', 'repair');
    worktree.runCliChecked('undo');
    expect(worktree.readJson(LOCAL_SETTINGS_PATH).autoMemoryDirectory).toBe(moved.getClientProjectPath('memory'));
  });
});
