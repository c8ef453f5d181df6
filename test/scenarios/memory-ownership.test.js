import { cpSync, renameSync, utimesSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { createProfilesSandbox, LOCAL_SETTINGS_PATH, listAllNotes, writeNote } from '../support/fixtures.js';
import { expectRefusal } from '../support/refusal.js';
import { CLI_PATH, SOURCE_PATH } from '../support/sandbox.js';

const OWNER_RECORD = '.git/hatrack/memory-owner.json';

function moveDirectory(sandbox, path = '../moved') {
  renameSync(sandbox.root, sandbox.path(path));
  return sandbox.inDirectory(path);
}

function replaceHome(sandbox) {
  sandbox.remove(sandbox.config);
  return sandbox;
}

function copyRepository(sandbox, path = '../copy') {
  cpSync(sandbox.root, sandbox.path(path), { recursive: true });
  return sandbox.inDirectory(path);
}

function deployDebug(extraSource, options) {
  const sandbox = createProfilesSandbox(extraSource, {}, options);
  sandbox.runCliChecked('deploy', 'debug');
  return sandbox;
}

/** Lists each note as `profile/name`. */
function listNotes(sandbox) {
  const { memories } = sandbox.runCliJson('memory', 'list');
  return memories.flatMap(({ profile, notes }) => notes.map((name) => `${profile}/${name}`)).sort();
}

function runStubClient(sandbox, profile) {
  sandbox.remove('../bin/claude');
  sandbox.write({ '../bin/claude': '#!/bin/sh\n' });
  sandbox.exec('chmod', ['+x', sandbox.path('../bin/claude')]);
  sandbox.runCliChecked('run', profile);
}

describe.each([
  ['the repository moved', moveDirectory],
  ['the repository was copied', copyRepository],
  ['the home directory was replaced', replaceHome],
])('a memory directory without an owner file after %s', (_, relocate) => {
  test('stays with the deployed profile through a run and a switch', () => {
    const sandbox = relocate(deployDebug());
    writeNote(sandbox, 'new.md');
    runStubClient(sandbox, 'docs');
    expect(listNotes(sandbox)).toEqual(['debug/new.md']);
    sandbox.runCliChecked('deploy', 'base');
    expect(listNotes(sandbox)).toEqual(['debug/new.md']);
  });

  test('stays with the deployed profile outside git', () => {
    const sandbox = relocate(deployDebug('', { git: false }));
    writeNote(sandbox, 'new.md');
    sandbox.runCliChecked('clean');
    expect(listAllNotes(sandbox)).toEqual(['memory--debug/new.md']);
  });
});

describe('a memory directory without an owner file', () => {
  test('belongs to the profile that last received it, also under --keep-memory', () => {
    const sandbox = deployDebug();
    sandbox.runCliChecked('deploy', 'docs', '--keep-memory');
    writeNote(replaceHome(sandbox), 'new.md');
    expect(listNotes(sandbox)).toEqual(['debug/new.md']);
  });

  test('stays with its profile when only that directory was deleted', () => {
    const sandbox = createProfilesSandbox('[options]\nmemory = empty');
    writeNote(sandbox, 'base.md');
    sandbox.runCliChecked('deploy', 'debug');
    sandbox.remove(sandbox.getClientProjectPath('memory'));
    writeNote(sandbox, 'new.md');
    sandbox.runCliChecked('deploy', 'base');
    expect(listAllNotes(sandbox)).toEqual(['memory--debug/new.md', 'memory/base.md']);
  });

  test('has the same owner for a worktree', () => {
    const sandbox = replaceHome(deployDebug());
    sandbox.runGit('worktree', 'add', '-q', '../second');
    sandbox.inDirectory('../second').runCliChecked('deploy', 'debug');
    expect(sandbox.inDirectory('../second').readJson(LOCAL_SETTINGS_PATH).autoMemoryDirectory).toBe(
      sandbox.getClientProjectPath('memory'),
    );
    writeNote(sandbox, 'new.md');
    expect(listNotes(sandbox)).toEqual(['debug/new.md']);
  });

  test('has the same owner for a sibling root', () => {
    const sandbox = createProfilesSandbox('', {
      [`a/${SOURCE_PATH}`]: '[debug]\nA.\n',
      [`b/${SOURCE_PATH}`]: '[docs]\nB.\n',
    });
    sandbox.remove(SOURCE_PATH);
    sandbox.inDirectory('a').runCliChecked('deploy', 'debug');
    writeNote(replaceHome(sandbox), 'new.md');
    expect(listNotes(sandbox.inDirectory('b'))).toEqual(['debug/new.md']);
  });

  test('is reassigned by memory rename', () => {
    const sandbox = replaceHome(deployDebug());
    writeNote(sandbox, 'new.md');
    sandbox.runCliChecked('memory', 'rename', 'debug', 'triage');
    expect(listNotes(sandbox)).toEqual(['triage/new.md']);
  });

  test('belongs to base if its notes predate the switch, as in a second home directory', () => {
    const sandbox = replaceHome(deployDebug());
    writeNote(sandbox, 'old.md');
    utimesSync(sandbox.getClientProjectPath('memory/old.md'), 1, 1);
    expect(listNotes(sandbox)).toEqual(['base/old.md']);
  });

  test.each([
    ['', 'debug'],
    ['[options]\nmemory = shared', 'base'],
    ['[profile:debug]\nmemory = docs', 'docs'],
  ])('gets its owner from the source %j in state from 0.2.0, which has no owner record', (extraSource, owner) => {
    const sandbox = replaceHome(deployDebug(extraSource));
    sandbox.remove(OWNER_RECORD);
    writeNote(sandbox, 'new.md');
    expect(listNotes(sandbox)).toEqual([`${owner}/new.md`]);
  });
});

describe('a memory directory without an owner file that hatrack first sees after a later switch', () => {
  test('keeps its owner at a path where hatrack never ran', () => {
    const middle = moveDirectory(deployDebug(), '../middle');
    writeNote(middle, 'new.md');
    const last = moveDirectory(middle, '../last');
    last.runCliChecked('deploy', 'base');
    last.runCliChecked('memory', 'relink', middle.root);
    expect(listNotes(last)).toEqual(['debug/new.md']);
  });

  test.each(['base', 'docs'])('keeps its owner in a second home directory after deploy %s in the first', (profile) => {
    const sandbox = deployDebug();
    const secondConfig = sandbox.path('../second-config');
    sandbox.write({ [sandbox.getClientProjectPath('memory/new.md').replace(sandbox.config, secondConfig)]: 'New.\n' });
    sandbox.runCliChecked('deploy', profile);
    const { stdout } = sandbox.exec(process.execPath, [CLI_PATH, 'memory', 'list', '--json'], {
      env: { CLAUDE_CONFIG_DIR: secondConfig },
    });
    expect(JSON.parse(stdout).memories).toMatchObject([{ profile: 'debug', notes: ['new.md'] }]);
  });

  test('stays with base if base received notes that were written under another profile', () => {
    const sandbox = deployDebug();
    writeNote(sandbox, 'new.md');
    sandbox.runCliChecked('memory', 'rename', 'debug', 'base');
    const moved = moveDirectory(sandbox);
    moved.runCliChecked('deploy', 'docs');
    moved.runCliChecked('memory', 'relink', sandbox.root);
    expect(listNotes(moved)).toEqual(['base/new.md']);
  });
});

describe('a memory pointer that git stash restores after a switch in the main checkout', () => {
  test.each(['hook', 'status'])('is corrected by %s', (command) => {
    const sandbox = deployDebug();
    sandbox.runGit('worktree', 'add', '-q', '../second');
    const worktree = sandbox.inDirectory('../second');
    worktree.runCliChecked('deploy', 'debug');
    worktree.runGit('stash', '-aq');
    sandbox.runCliChecked('deploy', 'docs');
    worktree.runGit('stash', 'pop', '-q');
    expect(worktree.runCliChecked(command).stdout).toContain('corrected');
    expect(worktree.readJson(LOCAL_SETTINGS_PATH).autoMemoryDirectory).toBe(
      sandbox.getClientProjectPath('memory--debug'),
    );
  });
});

describe('a worktree that hatrack cannot update', () => {
  function addWorktree(profile) {
    const sandbox = deployDebug();
    sandbox.runGit('worktree', 'add', '-q', '../second');
    const worktree = sandbox.inDirectory('../second');
    worktree.runCliChecked('deploy', profile);
    return { sandbox, worktree };
  }

  test('keeps its memory after a move, until git worktree repair', () => {
    const { sandbox, worktree } = addWorktree('debug');
    const moved = moveDirectory(worktree);
    expect(expectRefusal(sandbox, 'deploy', 'docs', '--force').text).toContain('git worktree repair');
    sandbox.runGit('worktree', 'repair', moved.root);
    sandbox.runCliChecked('deploy', 'docs');
    expect(moved.readJson(LOCAL_SETTINGS_PATH).autoMemoryDirectory).toBe(sandbox.getClientProjectPath('memory--debug'));
  });

  test('no longer blocks a switch after git worktree prune', () => {
    const { sandbox, worktree } = addWorktree('debug');
    worktree.remove('.');
    expectRefusal(sandbox, 'clean').follow('git worktree prune');
    expect(sandbox.runCliJson('deploy', 'docs').memory.stashed).toBe('debug');
  });

  test('is reported as moved or deleted if its directory is missing', () => {
    const { sandbox, worktree } = addWorktree('debug');
    worktree.remove('.');
    expect(expectRefusal(sandbox, 'deploy', 'docs').text).toContain('moved or deleted without git');
  });

  test('does not block a switch if the client created it and it was deleted without a deploy', () => {
    const sandbox = deployDebug();
    sandbox.runGit('worktree', 'add', '-q', '.claude/worktrees/task');
    const worktree = sandbox.inDirectory('.claude/worktrees/task');
    for (const command of ['hook', 'status']) worktree.runCliChecked(command);
    worktree.remove('.');
    expect(sandbox.runCliJson('deploy', 'docs').memory.stashed).toBe('debug');
  });

  test('keeps its memory while its settings are invalid JSON', () => {
    const { sandbox, worktree } = addWorktree('debug');
    worktree.append(LOCAL_SETTINGS_PATH, '{');
    expect(expectRefusal(sandbox, 'deploy', 'docs').text).toContain(worktree.root);
  });

  test('blocks memory rename of its profile', () => {
    const { sandbox, worktree } = addWorktree('docs');
    moveDirectory(worktree);
    expect(expectRefusal(sandbox, 'memory', 'rename', 'docs', 'prose').text).toContain(worktree.root);
  });

  test('does not block a switch between other profiles', () => {
    const { sandbox, worktree } = addWorktree('docs');
    moveDirectory(worktree);
    expect(sandbox.runCliJson('deploy', 'base').memory.stashed).toBe('debug');
  });

  test('does not block a copy of the repository', () => {
    const { sandbox, worktree } = addWorktree('debug');
    copyRepository(sandbox).runCliChecked('deploy', 'docs');
    expect(worktree.readJson(LOCAL_SETTINGS_PATH).autoMemoryDirectory).toBe(sandbox.getClientProjectPath('memory'));
  });
});

describe('two repositories with one client key', () => {
  function createSiblings() {
    const first = createProfilesSandbox('', {}, { name: '甲' });
    first.runGit('clone', '-q', '.', '../乙');
    writeNote(first, 'first.md');
    return { first, second: first.inDirectory('../乙') };
  }

  test.each([
    [['deploy', 'docs', '--force']],
    [['deploy', 'base']],
    [['memory', 'forget', 'debug']],
    [['memory', 'copy', 'first.md', '--to', 'docs']],
  ])('%j in the second is refused', (args) => {
    const { first, second } = createSiblings();
    first.runCliChecked('deploy', 'debug');
    expect(expectRefusal(second, ...args).text).toContain(first.root);
  });

  test('run in the second is refused', () => {
    const { first, second } = createSiblings();
    first.runCliChecked('deploy', 'debug');
    expect(() => runStubClient(second, 'docs')).toThrow('same memory directory');
  });

  test('a deploy in a worktree of the second is refused', () => {
    const { first, second } = createSiblings();
    first.runCliChecked('deploy', 'debug');
    second.runGit('worktree', 'add', '-q', '../worktree');
    expectRefusal(second.inDirectory('../worktree'), 'deploy', 'docs').follow('--keep-memory');
  });

  test('the first is protected although it has only used run', () => {
    const { first, second } = createSiblings();
    first.write({ '../home/.claude.json': { projects: { [first.root]: {} } } });
    runStubClient(first, 'debug');
    expect(expectRefusal(second, 'deploy', 'debug').text).toContain(first.root);
  });

  test('the first is protected although only the client has run there', () => {
    const { first, second } = createSiblings();
    first.write({ '../home/.claude.json': { projects: { [first.root]: {} } } });
    expectRefusal(second, 'deploy', 'docs').follow('--keep-memory');
    expect(listAllNotes(first)).toEqual(['memory/first.md']);
  });

  test('a repository that moved to a path with the same key keeps its memory', () => {
    const first = createProfilesSandbox('', {}, { name: '甲' });
    first.runCliChecked('deploy', 'debug');
    expect(moveDirectory(first, '../乙').runCliJson('deploy', 'docs').memory.stashed).toBe('debug');
  });
});

describe("the client's empty marker files", () => {
  function writeMarkers(sandbox) {
    for (const name of ['.ask-before-move', '.other-provider', '.provider-account'])
      sandbox.write({ [sandbox.getClientProjectPath(`memory/${name}`)]: '' });
  }

  test('are not notes', () => {
    const sandbox = createProfilesSandbox();
    writeMarkers(sandbox);
    expect(listNotes(sandbox)).toEqual([]);
  });

  test('do not block memory rename', () => {
    const sandbox = deployDebug();
    writeNote(sandbox, 'debug.md');
    sandbox.runCliChecked('deploy', 'docs');
    writeMarkers(sandbox);
    sandbox.runCliChecked('memory', 'rename', 'debug', 'docs');
    expect(listNotes(sandbox)).toEqual(['docs/debug.md']);
  });

  test('are deleted by memory forget', () => {
    const sandbox = deployDebug();
    writeNote(sandbox, 'debug.md');
    writeMarkers(sandbox);
    sandbox.runCliChecked('deploy', 'docs');
    sandbox.runCliChecked('memory', 'forget', 'debug');
    expect(sandbox.has(sandbox.getClientProjectPath('memory--debug'))).toBe(false);
  });
});
