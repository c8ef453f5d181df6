import { hash, randomBytes } from 'node:crypto';
import { chmodSync, readdirSync, utimesSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { buildSync } from 'esbuild';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { openCachedInclude } from '../../src/includes/git/cache.ts';
import { fetchLatest, fetchPinned } from '../../src/includes/git/fetch.ts';
import { parseGitAddress } from '../../src/source/syntax/git-address.ts';
import { createRemote, startGitServer, writeRawTree } from '../support/remote.js';
import { createSandbox, PROJECT_ROOT } from '../support/sandbox.js';

const PERSONAL_OPTIONS = { isFromTeam: false };
const TEAM_OPTIONS = { isFromTeam: true };
const CACHE_DIRECTORY = '../home/.cache/hatrack';

afterEach(() => vi.unstubAllEnvs());

function createSandboxWithRemote(files = { 'a.md': 'one', 'skills/pdf/SKILL.md': 'pdf' }, options) {
  const sandbox = createSandbox({}, { git: false });
  for (const name of ['HOME', 'USERPROFILE']) vi.stubEnv(name, sandbox.home);
  return { sandbox, remote: createRemote(sandbox, files, options) };
}

const readIncludeFiles = (include) =>
  Object.fromEntries([...include.files.keys()].map((path) => [path, `${include.read(path)}`]));

async function captureRefusal(action) {
  try {
    await action();
  } catch (error) {
    expect(error.name, error.stack).toBe('Refusal');
    return [error.message, ...error.ways].join('\n');
  }
  throw new Error('Expected the action to throw a Refusal.');
}

function commitAndMoveTag(remote) {
  remote.write({ 'a.md': 'two' });
  remote.commit();
  remote.runGit('tag', '-f', 'v1');
}

describe('resolving a revision', () => {
  test('a pin gives the same bytes after its tag has moved, and from the cache after the remote is deleted', async () => {
    const { sandbox, remote } = createSandboxWithRemote();
    const address = parseGitAddress(`${remote.address}#v1`);
    const { pin } = await fetchLatest(address, PERSONAL_OPTIONS);
    const rows = `644 ${hash('sha256', 'one')} a.md\x00644 ${hash('sha256', 'pdf')} skills/pdf/SKILL.md\0`;
    expect(pin).toEqual({ commit: remote.head(), hash: `sha256:${hash('sha256', rows)}` });
    const subdirectoryAddress = parseGitAddress(`${remote.address}#v1&path:/skills/pdf`);
    const subdirectoryPin = (await fetchLatest(subdirectoryAddress, PERSONAL_OPTIONS)).pin;
    commitAndMoveTag(remote);
    expect(readIncludeFiles(await fetchLatest(address, PERSONAL_OPTIONS))['a.md']).toBe('two');

    vi.stubEnv('XDG_CACHE_HOME', sandbox.path('cache'));
    expect(openCachedInclude(address, pin)).toBeUndefined();
    const onFetchStart = vi.fn();
    expect(
      readIncludeFiles(await fetchPinned(address, pin, { ...PERSONAL_OPTIONS, onFetchStart: onFetchStart }))['a.md'],
    ).toBe('one');
    remote.remove('.');
    expect((await fetchPinned(address, pin, { ...PERSONAL_OPTIONS, onFetchStart: onFetchStart })).directory).toContain(
      sandbox.path('cache/hatrack'),
    );
    expect(
      readIncludeFiles(
        await fetchPinned(subdirectoryAddress, subdirectoryPin, { ...PERSONAL_OPTIONS, onFetchStart: onFetchStart }),
      ),
    ).toEqual({ 'SKILL.md': 'pdf' });
    expect(onFetchStart.mock.calls).toEqual([[address]]);
    sandbox.remove('cache');
    expect(await captureRefusal(() => fetchPinned(address, pin, PERSONAL_OPTIONS))).toContain(
      `Cannot fetch ${address.canonical}`,
    );
    expect(sandbox.readTree('cache')).toEqual({});
  });

  test('an abbreviated commit id is resolved, and a missing ref, directory or commit is named', async () => {
    const { remote } = createSandboxWithRemote();
    const firstCommit = remote.head();
    commitAndMoveTag(remote);
    const { pin } = await fetchLatest(
      parseGitAddress(`${remote.address}#${firstCommit.slice(0, 8)}`),
      PERSONAL_OPTIONS,
    );
    expect(pin.commit).toBe(firstCommit);
    expect(
      await captureRefusal(() => fetchLatest(parseGitAddress(`${remote.address}#v9`), PERSONAL_OPTIONS)),
    ).toContain('no branch, tag or commit "v9"');
    expect(
      await captureRefusal(() => fetchLatest(parseGitAddress(`${remote.address}#path:/a.md`), PERSONAL_OPTIONS)),
    ).toContain('does not name a directory');
    const missingPin = { ...pin, commit: '1'.repeat(40) };
    expect(
      await captureRefusal(() => fetchPinned(parseGitAddress(remote.address), missingPin, PERSONAL_OPTIONS)),
    ).toContain('does not have the pinned commit');
  });

  test('a repository with SHA-256 object ids is fetched', async () => {
    const { remote } = createSandboxWithRemote(undefined, { init: ['--object-format=sha256'] });
    expect((await fetchLatest(parseGitAddress(remote.address), PERSONAL_OPTIONS)).pin.commit).toBe(remote.head());
  });

  test.each([
    ['rejects a fetch by commit id', 'git', 'git://HOST/policy#v1'],
    ['rejects a shallow fetch', 'files', 'git+http://HOST/policy/.git#v1'],
  ])('a server that %s still provides a pinned commit', async (_, serverKind, addressTemplate) => {
    const { sandbox, remote } = createSandboxWithRemote();
    sandbox.write({ '../home/.gitconfig': '[protocol]\nversion = 0\n' });
    const address = parseGitAddress(addressTemplate.replace('HOST', (await startGitServer(sandbox, serverKind)).host));
    remote.runGit('update-server-info');
    const { pin } = await fetchLatest(address, TEAM_OPTIONS);
    commitAndMoveTag(remote);
    remote.runGit('update-server-info');
    sandbox.remove(CACHE_DIRECTORY);
    expect(readIncludeFiles(await fetchPinned(address, pin, TEAM_OPTIONS))['a.md']).toBe('one');
  });
});

describe('reading the tree', () => {
  test('no hook, filter or conversion runs, and inherited git variables are ignored', async () => {
    const files = { '.gitattributes': '* eol=crlf filter=spy ident\nrun export-ignore', run: 'a\n$Id$\n' };
    const { sandbox, remote } = createSandboxWithRemote();
    writeRawTree(remote, 'odd', { ...files, run: ['100755', files.run] });
    const spyCommand = `touch ${sandbox.path('ran')}`;
    sandbox.write({
      '../home/hooks/reference-transaction': `#!/bin/sh\n${spyCommand}\n`,
      '../home/.gitconfig': `[core]\nautocrlf = true\nhooksPath = ~/hooks\n[filter "spy"]\nsmudge = ${spyCommand}\n`,
    });
    chmodSync(sandbox.path('../home/hooks/reference-transaction'), 0o755);
    for (const name of ['GIT_DIR', 'GIT_OBJECT_DIRECTORY', 'GIT_COMMON_DIR']) vi.stubEnv(name, sandbox.root);
    const include = await fetchLatest(parseGitAddress(`${remote.address}#odd`), PERSONAL_OPTIONS);
    expect(readIncludeFiles(include)).toEqual(files);
    expect(include.files.get('.gitattributes').executable).toBe(false);
    expect(include.files.get('run').executable).toBe(true);
    expect(sandbox.list('.')).toEqual([]);
  });

  test('valid symlinks become copies, and other symlinks, submodules and unsafe names are omitted', async () => {
    const { sandbox, remote } = createSandboxWithRemote();
    const createSymlink = (target) => ['120000', target];
    const includedEntries = { A: 'first', copy: createSymlink('A'), common: createSymlink('../common') };
    const invalidLinks = {
      absolute: createSymlink(remote.path('a.md')),
      out: createSymlink('../../A'),
      loop: createSymlink('loop'),
      self: createSymlink('.'),
    };
    const unsafeNames = {
      '..': { x: '' },
      '.GIT': { config: '' },
      'GIT~1': '',
      '.g\u200cit': '',
      'a\\b': '',
      a: 'case collision',
    };
    const omittedEntries = { ...invalidLinks, ...unsafeNames, module: ['160000', remote.head()] };
    writeRawTree(remote, 'odd', {
      plugin: { ...includedEntries, '../up': '', ...omittedEntries },
      common: { note: 'common' },
    });
    const include = await fetchLatest(parseGitAddress(`${remote.address}#odd&path:/plugin`), PERSONAL_OPTIONS);
    expect(readIncludeFiles(include)).toEqual({ A: 'first', copy: 'first', 'common/note': 'common' });
    expect(sandbox.readTree(include.directory)).toEqual(readIncludeFiles(include));
    expect(readdirSync(dirname(include.directory)).sort()).toEqual(['files', 'listing.json']);
    expect(include.omitted.map(({ path }) => path)).toEqual(Object.keys(omittedEntries));
  });

  test.each([
    [{ maxTreeEntries: 3 }, '3 files and directories'],
    [{ maxIncludeBytes: 5 }, 'MiB for an include'],
    [{ maxDownloadBytes: 100 }, 'download is larger'],
  ])('an include that exceeds %j is rejected and not cached', async (limits, expectedMessage) => {
    const { sandbox, remote } = createSandboxWithRemote();
    expect(
      await captureRefusal(() => fetchLatest(parseGitAddress(remote.address), { ...PERSONAL_OPTIONS, limits })),
    ).toContain(expectedMessage);
    expect(sandbox.readTree(CACHE_DIRECTORY)).toEqual({});
  });
});

describe('the cache', () => {
  test('rejects content that differs from its pin, and a modified copy is never pinned', async () => {
    const { sandbox, remote } = createSandboxWithRemote();
    const address = parseGitAddress(remote.address);
    const { pin, directory } = await fetchLatest(address, PERSONAL_OPTIONS);
    sandbox.remove(CACHE_DIRECTORY);
    const wrongPin = { ...pin, hash: `sha256:${'0'.repeat(64)}` };
    expect(await captureRefusal(() => fetchPinned(address, wrongPin, PERSONAL_OPTIONS))).toContain(
      'does not match its pin',
    );

    const cache = sandbox.inDirectory(directory);
    cache.write({ 'a.md': 'ONE', planted: '' });
    cache.remove('skills');
    for (const path of ['a.md', 'planted', 'skills/pdf/SKILL.md'])
      expect(await captureRefusal(() => openCachedInclude(address, pin).read(path))).toContain(
        `${path} in the cache was changed`,
      );
    cache.replace('../listing.json', hash('sha256', 'one'), hash('sha256', 'ONE'));
    expect(await captureRefusal(() => openCachedInclude(address, pin))).toContain('does not match its pin');
    expect((await fetchLatest(address, PERSONAL_OPTIONS)).pin).toEqual(pin);
    expect(cache.readTree()).toEqual({ 'a.md': 'one', 'skills/pdf/SKILL.md': 'pdf' });
  });

  test('supports concurrent fetches, and a killed fetch leaves no partial include', async () => {
    const { sandbox, remote } = createSandboxWithRemote();
    const address = parseGitAddress(remote.address);
    const contents = `
    import { fetchLatest } from './src/includes/git/fetch.ts';
    const fs = require('node:fs');
    const rename = fs.renameSync;
    let remainingRenames = Number(process.argv[2]);
    fs.renameSync = (...paths) => (remainingRenames-- === 0 ? process.kill(process.pid, 'SIGKILL') : rename(...paths));
    fetchLatest(${JSON.stringify(address)}, {}).then(({ pin }) => console.log(JSON.stringify(pin)));`;
    const outfile = sandbox.path('fetch.cjs');
    buildSync({
      stdin: { contents, resolveDir: PROJECT_ROOT },
      define: { 'import.meta.dirname': '__dirname' },
      bundle: true,
      platform: 'node',
      outfile,
    });
    const results = await Promise.all([1, 2, 3].map(() => sandbox.start(process.execPath, [outfile])));
    expect(results.map(({ output }) => output)).toEqual(Array(3).fill(results[0].stdout));
    const pin = JSON.parse(results[0].stdout);
    for (const renameCount of ['0', '1']) {
      sandbox.remove(CACHE_DIRECTORY);
      expect(sandbox.exec(process.execPath, [outfile, renameCount]).code).toBe('SIGKILL');
      expect(readIncludeFiles(await fetchPinned(address, pin, PERSONAL_OPTIONS))).toEqual({
        'a.md': 'one',
        'skills/pdf/SKILL.md': 'pdf',
      });
    }
    utimesSync(sandbox.path(join(CACHE_DIRECTORY, 'tmp', sandbox.list(`${CACHE_DIRECTORY}/tmp`)[0])), 0, 0);
    await fetchLatest(address, PERSONAL_OPTIONS);
    expect(sandbox.list(`${CACHE_DIRECTORY}/tmp`)).toEqual([]);
  });
});

describe('the transport', () => {
  test("may be a local path in a team source only if the user's git configuration allows it", async () => {
    const { sandbox, remote } = createSandboxWithRemote();
    const message = await captureRefusal(() => fetchLatest(parseGitAddress(remote.address), TEAM_OPTIONS));
    sandbox.runGit(.../^git (config.*?) {4}/m.exec(message)[1].split(' '));
    sandbox.runGit('config', '--global', `url.${remote.root}.insteadOf`, 'git://127.0.0.1:1/policy');
    expect((await fetchLatest(parseGitAddress('git://127.0.0.1:1/policy'), TEAM_OPTIONS)).pin.commit).toBe(
      remote.head(),
    );
  });

  test.each(['git', 'git+http'])('times out on a silent %s remote, and git is killed', async (scheme) => {
    const { sandbox } = createSandboxWithRemote();
    const { host, seen } = await startGitServer(sandbox, 'silent');
    const message = await captureRefusal(() =>
      fetchLatest(parseGitAddress(`${scheme}://${host}/p`), { ...TEAM_OPTIONS, limits: { idleTimeoutMs: 700 } }),
    );
    expect(message).toContain(`${host} sent nothing`);
    await setTimeout(50);
    await vi.waitUntil(() => !seen.stdout.endsWith('opened\n'), { timeout: 30_000 });
  });

  test('does not time out while data arrives, and a terminal receives the host and then progress', async () => {
    const { sandbox, remote } = createSandboxWithRemote({ large: randomBytes(800_000) });
    const address = parseGitAddress(`git://${(await startGitServer(sandbox, 'slow')).host}/policy`);
    const terminalOutput = [];
    const terminalOptions = {
      onFetchStart: ({ host }) => terminalOutput.push(host),
      terminal: { write: (text) => terminalOutput.push(text) },
    };
    expect(
      (await fetchLatest(address, { ...TEAM_OPTIONS, ...terminalOptions, limits: { idleTimeoutMs: 450 } })).pin.commit,
    ).toBe(remote.head());
    expect(terminalOutput[0]).toBe(address.host);
    expect(terminalOutput.join('')).toContain('Receiving objects');
  });

  test('never prompts without a terminal, and redacts a token from insteadOf', async () => {
    const { sandbox } = createSandboxWithRemote();
    const { host } = await startGitServer(sandbox, 'login');
    const message = await captureRefusal(() => fetchLatest(parseGitAddress(`git+http://${host}/p`), TEAM_OPTIONS));
    expect(message).toMatch(/prompts disabled.*credential helper/s);
    sandbox.runGit('config', '--global', `url.http://hush@${host}/.insteadOf`, `http://${host}/`);
    expect(
      await captureRefusal(() => fetchLatest(parseGitAddress(`git+http://${host}/p`), TEAM_OPTIONS)),
    ).not.toContain('hush');
  });
});
