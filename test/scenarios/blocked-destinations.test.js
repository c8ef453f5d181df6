// Unusual files and file system behavior must neither fail a command nor corrupt its output.
import { chownSync, lstatSync, renameSync, statSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import {
  createProfilesSandbox,
  createTeamSandbox,
  listLocalServers,
  TRACE_COMMAND_PATH,
  writeNote,
} from '../support/fixtures.js';
import { runWithPreload } from '../support/instrumentation.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const CLIENT_STATE_PATH = '../home/.claude.json';

function createSandboxWithLinkedNote() {
  const sandbox = createProfilesSandbox('', { '../home/shared.md': 'SHARED-NOTE\n' });
  sandbox.runCliChecked('deploy', 'debug');
  sandbox.link(sandbox.getClientProjectPath('memory/linked.md'), sandbox.path('../home/shared.md'));
  return sandbox;
}

describe('replacing a file', () => {
  test.each([TRACE_COMMAND_PATH, '/memory'])('retries a rename onto %s after a transient error', (renamePath) => {
    const sandbox = createTeamSandbox();
    writeNote(sandbox, 'base.md');
    const env = { RENAME_PATH: renamePath, RENAME_CODE: 'EPERM', RENAME_TIMES: '2' };
    const { code, output } = runWithPreload(sandbox, 'failing-rename', env, 'deploy', 'debug');
    expect(code, output).toBe(0);
    expect(sandbox.has(TRACE_COMMAND_PATH)).toBe(true);
    expect(sandbox.has(sandbox.getClientProjectPath('memory/base.md'))).toBe(true);
    expect(sandbox.getGitStatus()).toBe('');
  });

  test("falls back to an in-place write if the client's state file is a mount point", () => {
    const sandbox = createTeamSandbox('', { [CLIENT_STATE_PATH]: { starts: 1 } });
    const env = { RENAME_PATH: '/.claude.json', RENAME_CODE: 'EBUSY' };
    for (const [profile, servers] of Object.entries({ debug: ['monitor'], docs: [] })) {
      const { code, output } = runWithPreload(sandbox, 'failing-rename', env, 'deploy', profile);
      expect(code, output).toBe(0);
      expect(listLocalServers(sandbox)).toEqual(servers);
      expect(sandbox.readJson(CLIENT_STATE_PATH).starts).toBe(1);
    }
    expect(sandbox.list(sandbox.home)).toEqual(['.claude', '.claude.json']);
  });

  test.runIf(process.getuid?.() === 0)('preserves its owner when running as root', () => {
    const sandbox = createTeamSandbox('', { [CLIENT_STATE_PATH]: {} });
    sandbox.write({ 'CLAUDE.local.md': 'Call me Sam.\n' });
    const paths = [CLIENT_STATE_PATH, 'CLAUDE.local.md'].map((path) => sandbox.path(path));
    for (const path of paths) chownSync(path, 1234, 5678);
    sandbox.runCliChecked('deploy', 'debug');
    expect(listLocalServers(sandbox)).toEqual(['monitor']);
    for (const path of paths) expect(statSync(path), path).toMatchObject({ uid: 1234, gid: 5678 });
  });
});

describe('a note that is a symlink', () => {
  test('is removed by memory forget and restored by undo, without changing its target', () => {
    const sandbox = createSandboxWithLinkedNote();
    sandbox.runCliChecked('memory', 'forget', 'debug');
    expect(sandbox.list(sandbox.getClientProjectPath('memory'))).not.toContain('linked.md');
    expect(sandbox.read('../home/shared.md')).toBe('SHARED-NOTE\n');
    sandbox.runCliChecked('undo');
    expect(sandbox.read(sandbox.getClientProjectPath('memory/linked.md'))).toBe('SHARED-NOTE\n');
  });

  test('is moved by memory relink into a non-empty memory directory', () => {
    const sandbox = createSandboxWithLinkedNote();
    const moved = sandbox.inDirectory('../renamed');
    renameSync(sandbox.root, moved.root);
    moved.runCliChecked('deploy', 'debug');
    writeNote(moved, 'since.md');
    moved.runCliChecked('memory', 'relink');
    expect(moved.read(moved.getClientProjectPath('memory/linked.md'))).toBe('SHARED-NOTE\n');
    expect(lstatSync(sandbox.path('../home/shared.md')).isFile()).toBe(true);
  });
});

describe('unusual files and repositories', () => {
  test.each([
    ['lock', (sandbox, directory) => sandbox.link(`${directory}/.#x.md`, 'sam@laptop.4242:1700000000')],
    ['swap file', (sandbox, directory) => sandbox.write({ [`${directory}/.x.md.swp`]: 'b0VIM 9.0\0\0' })],
  ])("an editor's %s among stored items is ignored", (_, createEditorFile) => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: '[debug]\nD.\n',
      '.hatrack/debug/commands/x.md': 'X.\n',
      '.hatrack/debug/skills/s/SKILL.md': 'S.\n',
      '.hatrack/debug/skills/s/.env.example': 'A=\n',
    });
    for (const directory of ['commands', 'skills/s']) createEditorFile(sandbox, `.hatrack/debug/${directory}`);
    expect(sandbox.runCliJson('deploy', 'debug')).toMatchObject({ ok: true, problems: [] });
    expect(sandbox.list('.claude/commands')).toEqual(['x.md']);
    expect(sandbox.list('.claude/skills/s')).toEqual(['.env.example', 'SKILL.md']);
  });

  test("git's error for a repository with another owner is printed with unescaped line breaks", () => {
    const sandbox = createProfilesSandbox();
    const { code, stderr } = sandbox.exec('hatrack', ['deploy'], { env: { GIT_TEST_ASSUME_DIFFERENT_OWNER: '1' } });
    expect(code).toBe(1);
    expect(stderr).toContain('safe.directory');
    expect(stderr).not.toMatch(/\\[nt]/);
  });

  test('import lists a skill with a file name that is reserved on Windows as either adopted or left', () => {
    const sandbox = createSandbox({
      [TRACE_COMMAND_PATH]: 'T.\n',
      '.claude/skills/s/SKILL.md': 'S.\n',
      '.claude/skills/s/aux.py': 'pass\n',
    });
    const { adopted, left } = sandbox.runCliJson('import', '.claude');
    const listsWithSkill = [adopted, left].filter((list) =>
      list.some(({ path }) => path.startsWith('.claude/skills/s')),
    );
    expect(listsWithSkill).toHaveLength(1);
    expect(sandbox.readTree('.claude/skills/s')).toEqual({ 'SKILL.md': 'S.\n', 'aux.py': 'pass\n' });
  });
});
