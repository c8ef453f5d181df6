// Changes to a source or its pins that overlap with another command or with an editor.
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { acquireMutex } from '../../src/system/mutex.ts';
import { INTERRUPTIBLE } from '../crash/stage.js';
import { createRemote } from '../support/remote.js';
import { CLI_PATH, createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const USER_DIRECTORY = '../home/.config/hatrack';
const USER_SOURCE_PATH = `${USER_DIRECTORY}/${SOURCE_PATH}`;
const USER_MUTEX_PATH = `${USER_DIRECTORY}/.hatrack.lock`;
const CONCURRENT_EDITOR_ARGS = ['--require', join(import.meta.dirname, '../support/edit-after-read.cjs'), CLI_PATH];

function createRepository(sandbox, name) {
  const repository = sandbox.inDirectory(`../${name}`);
  repository.write({ 'README.md': 'Text.\n' });
  repository.runGit('init', '-q');
  return repository;
}

/** Starts hatrack while the test holds the user source's mutex, and returns once hatrack has tried to acquire it. */
async function startBlockedCommand(sandbox, ...args) {
  const releaseMutex = acquireMutex(sandbox.path(USER_MUTEX_PATH));
  const getMutexModifiedTime = () => statSync(sandbox.path(USER_MUTEX_PATH)).mtimeMs;
  const acquiredTime = getMutexModifiedTime();
  const pendingResult = sandbox.start(process.execPath, [CLI_PATH, ...args]);
  await vi.waitUntil(() => getMutexModifiedTime() > acquiredTime || pendingResult.child.exitCode !== null, {
    timeout: 60_000,
  });
  return { pendingResult, releaseMutex };
}

describe('the mutex of the user source', () => {
  test('add --user in six repositories concurrently preserves every line and every pin', async () => {
    const sandbox = createSandbox({ [USER_SOURCE_PATH]: '[mine]\nMine.\n' });
    const names = ['a', 'b', 'c', 'd', 'e', 'f'];
    const addresses = names.map(
      (name) => createRemote(sandbox, { [SOURCE_PATH]: `[command:${name}]\nRun.\n` }, { name }).address,
    );
    const repositories = names.map((name) => createRepository(sandbox, name));

    const results = await Promise.all(
      repositories.map((repository, index) =>
        repository.start(process.execPath, [CLI_PATH, 'add', addresses[index], '--user']),
      ),
    );

    expect(results.filter(({ code }) => code !== 0)).toEqual([]);
    sandbox.runCliChecked('deploy', 'mine');
    expect(sandbox.list('.claude/commands')).toEqual(names.map((name) => `${name}.md`));
    expect(sandbox.has(USER_MUTEX_PATH)).toBe(false);
  });

  test.each([
    ['add', 'builtin:review', '--user'],
    ['import', '.claude/settings.local.json', '-p', 'mine', '--user'],
    ['absorb'],
  ])('%s waits for the mutex, and preserves the change made by its owner', async (...args) => {
    const sandbox = createSandbox({ [USER_SOURCE_PATH]: '[command:mine:a]\nA.\n' });
    sandbox.runCliChecked('deploy', 'mine');
    if (args[0] === 'absorb') sandbox.append('.claude/commands/a.md', 'Edited.\n');
    if (args[0] === 'import') sandbox.write({ '.claude/settings.local.json': { model: 'opus' } });
    const { pendingResult, releaseMutex } = await startBlockedCommand(sandbox, ...args);
    const ownerText = `[other]\nOther.\n${sandbox.read(USER_SOURCE_PATH)}`;
    sandbox.write({ [USER_SOURCE_PATH]: ownerText });
    releaseMutex();

    expect(await pendingResult).toMatchObject({ code: 0 });
    expect(sandbox.read(USER_SOURCE_PATH)).toContain('[other]\nOther.\n');
    expect(sandbox.read(USER_SOURCE_PATH)).not.toBe(ownerText);
  });

  test('init --user waits for the mutex, and preserves a source created by its owner', async () => {
    const sandbox = createSandbox();
    const { pendingResult, releaseMutex } = await startBlockedCommand(sandbox, 'init', '--user');
    expect(sandbox.has(USER_SOURCE_PATH)).toBe(false);
    sandbox.write({ [USER_SOURCE_PATH]: '[other]\n' });
    releaseMutex();

    expect((await pendingResult).stderr).toContain('already');
    expect(sandbox.read(USER_SOURCE_PATH)).toBe('[other]\n');
  });

  test('a dotfiles repository ignores the mutex left by a killed command', () => {
    const sandbox = createSandbox({ [USER_SOURCE_PATH]: '[mine]\nMine.\n' });
    const dotfiles = sandbox.inDirectory(USER_DIRECTORY);
    dotfiles.runGit('init', '-q');
    dotfiles.commit();
    const env = { INTERRUPT_AT: '1', INTERRUPT_WITH: 'SIGKILL', INTERRUPT_PATH: 'manifest.json' };

    sandbox.exec(process.execPath, [...INTERRUPTIBLE, 'add', 'builtin:review', '--user'], { env });

    expect(sandbox.has(USER_MUTEX_PATH)).toBe(true);
    expect(dotfiles.getGitStatus()).toBe('');
  });
});

describe('the personal source that worktrees share', () => {
  test('add --local in three checkouts concurrently preserves every line', async () => {
    const sandbox = createSandbox();
    sandbox.runCliChecked('init', '--local');
    const names = ['a', 'b', 'c'];
    for (const name of names) sandbox.write({ [`../${name}.aictx`]: `[command:${name}]\nRun.\n` });
    for (const name of ['one', 'two']) sandbox.runGit('worktree', 'add', '-q', `../${name}`);

    const results = await Promise.all(
      [sandbox, sandbox.inDirectory('../one'), sandbox.inDirectory('../two')].map((checkout, index) =>
        checkout.start(process.execPath, [CLI_PATH, 'add', sandbox.path(`../${names[index]}.aictx`), '--local']),
      ),
    );

    expect(results.filter(({ code }) => code !== 0)).toEqual([]);
    sandbox.runCliChecked('deploy');
    expect(sandbox.list('.claude/commands')).toEqual(expect.arrayContaining(['a.md', 'b.md', 'c.md']));
  });
});

describe('an editor that saves the source while a command runs', () => {
  test.each([['add', 'builtin:review'], ['import', '.claude/settings.local.json', '-p', 'mine', '--team'], ['absorb']])(
    '%s preserves the saved text, whichever read the save follows',
    (...args) => {
      for (let readNumber = 1; ; readNumber++) {
        const sandbox = createSandbox({ [SOURCE_PATH]: '[command:mine:a]\nA.\n' });
        sandbox.runCliChecked('deploy', 'mine');
        if (args[0] === 'absorb') sandbox.append('.claude/commands/a.md', 'Edited.\n');
        if (args[0] === 'import') sandbox.write({ '.claude/settings.local.json': { model: 'opus' } });
        const savedText = '[saved]\nSaved.\n';
        const env = { EDIT_PATH: sandbox.path(SOURCE_PATH), EDIT_TEXT: savedText, EDIT_AFTER_READ: String(readNumber) };

        const { stderr } = sandbox.exec(process.execPath, [...CONCURRENT_EDITOR_ARGS, ...args], { env });

        if (!stderr.includes('edited\n')) {
          expect(readNumber).toBeGreaterThan(1);
          expect(sandbox.read(SOURCE_PATH)).not.toBe('[command:mine:a]\nA.\n');
          return;
        }
        expect(sandbox.read(SOURCE_PATH), `read ${readNumber}`).toContain(`${savedText}[command:mine:a]\nA.\n`);
      }
    },
  );
});

describe('the hint for an include without a pin', () => {
  function createProject() {
    const sandbox = createSandbox({ [SOURCE_PATH]: '[a]\nA.\n' });
    sandbox.runGit('config', '--global', 'protocol.file.allow', 'always');
    const [policy, first, second] = ['policy', 'first', 'second'].map((name) =>
      createRemote(sandbox, { [SOURCE_PATH]: `[command:${name}]\nRun.\n` }, { name }),
    );
    sandbox.runCliChecked('add', policy.address);
    sandbox.commit();
    policy.commit();
    return { sandbox, policy, first, second };
  }

  test.each([
    ['one line', ['first']],
    ['two lines', ['first', 'second']],
    ['a line that the team source also has', ['policy']],
  ])('updates the user pins and leaves the team pins unchanged, with %s', (_, names) => {
    const { sandbox, ...remotes } = createProject();
    sandbox.write({ [USER_SOURCE_PATH]: `[include]\n${names.map((name) => remotes[name].address).join('\n')}\n` });
    const [, hintArgument] = /hatrack\s+update\s+'?([^\s',]+)/.exec(sandbox.runCli('deploy').stderr) ?? [];
    expect(hintArgument).toBe(remotes[names[0]].address);

    sandbox.runCliChecked('update', hintArgument);

    expect(sandbox.getGitStatus()).toBe('');
    sandbox.runCliChecked('deploy');
  });
});
