import { mkdirSync, renameSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { createProfilesSandbox, LOCAL_SETTINGS_PATH, listAllNotes, writeNote } from '../support/fixtures.js';

function createSandboxWithNotes(extraSource, options) {
  const sandbox = createProfilesSandbox(extraSource, {}, options);
  writeNote(sandbox, 'base.md');
  sandbox.runCliChecked('deploy', 'debug');
  writeNote(sandbox, 'debug.md');
  return sandbox;
}

describe('the memory of a profile', () => {
  test("starts as a copy of base's, and is separate afterwards", () => {
    const sandbox = createSandboxWithNotes();
    expect(sandbox.runCliJson('deploy', 'docs').memory).toMatchObject({ stashed: 'debug', created: { copied: true } });
    sandbox.runCliChecked('deploy', 'base');
    expect(listAllNotes(sandbox)).toEqual([
      'memory--debug/base.md',
      'memory--debug/debug.md',
      'memory--docs/base.md',
      'memory/base.md',
    ]);
  });

  test.each([
    ['[options]\nmemory = empty', 'docs', ['memory--base/base.md', 'memory--debug/debug.md']],
    ['[options]\nmemory = shared', 'docs', ['memory/base.md', 'memory/debug.md']],
    ['[profile:docs]\nmemory = debug', 'docs', ['memory--base/base.md', 'memory/base.md', 'memory/debug.md']],
    ['', 'debug,docs', ['memory--base/base.md', 'memory/base.md', 'memory/debug.md']],
  ])('with the source %j, deploying %s activates the expected notes', (extraSource, profile, expectedNotes) => {
    const sandbox = createSandboxWithNotes(extraSource);
    sandbox.runCliChecked('deploy', profile);
    expect(listAllNotes(sandbox)).toEqual(expectedNotes);
  });

  test('stays separate after the manifest is deleted', () => {
    const sandbox = createSandboxWithNotes('[options]\nmemory = empty');
    sandbox.remove('.git/hatrack');
    sandbox.runGit('clean', '-fdxq');
    sandbox.runCliChecked('deploy', 'base');
    expect(listAllNotes(sandbox)).toEqual(['memory--debug/debug.md', 'memory/base.md']);
  });

  test('is separate for two repositories with the same directory name', () => {
    const sandbox = createSandboxWithNotes();
    const before = sandbox.readTree(sandbox.getClientProjectPath());
    sandbox.runGit('clone', '-q', '.', '../elsewhere/repo');
    const other = sandbox.inDirectory('../elsewhere/repo');
    writeNote(other, 'other.md');
    other.runCliChecked('deploy', 'docs');
    expect(sandbox.readTree(sandbox.getClientProjectPath())).toEqual(before);
    expect(listAllNotes(other)).toEqual(['memory--base/other.md', 'memory/other.md']);
  });

  test('has its own target for a note that is a symbolic link', () => {
    const sandbox = createProfilesSandbox();
    writeNote(sandbox, 'base.md');
    sandbox.link(sandbox.getClientProjectPath('memory/latest.md'), 'base.md');
    sandbox.runCliChecked('deploy', 'debug');
    sandbox.append(sandbox.getClientProjectPath('memory/latest.md'), 'More.\n');
    expect(sandbox.read(sandbox.getClientProjectPath('memory/base.md'))).toContain('More.');
    expect(sandbox.read(sandbox.getClientProjectPath('memory--base/base.md'))).toBe('base.md\n');
  });
});

describe('a switch', () => {
  test('renames and reports a conflicting memory directory, and removes an empty one', () => {
    const sandbox = createSandboxWithNotes('[options]\nmemory = empty');
    renameSync(sandbox.getClientProjectPath('memory'), sandbox.getClientProjectPath('memory--debug'));
    writeNote(sandbox, 'unowned.md');
    expect(sandbox.runCliChecked('deploy').stdout).toContain('memory.set-aside-1');
    mkdirSync(sandbox.getClientProjectPath('memory--debug'));
    sandbox.runCliChecked('deploy', 'base');
    expect(sandbox.list(sandbox.getClientProjectPath())).toEqual([
      '.hatrack-records',
      'memory',
      'memory--debug',
      'memory.set-aside-1',
    ]);
    expect(listAllNotes(sandbox)).toEqual([
      'memory--debug/debug.md',
      'memory.set-aside-1/unowned.md',
      'memory/base.md',
    ]);
  });

  test.each(['../home/.claude/settings.json', '.claude/settings.json', LOCAL_SETTINGS_PATH])(
    'does not move memory if %s sets autoMemoryDirectory',
    (path) => {
      const sandbox = createProfilesSandbox();
      sandbox.write({ [path]: { autoMemoryDirectory: '~/notes' } });
      writeNote(sandbox, 'base.md');
      expect(sandbox.runCliChecked('deploy', 'debug').stdout).toContain('autoMemoryDirectory');
      expect(listAllNotes(sandbox)).toEqual(['memory/base.md']);
    },
  );
});
