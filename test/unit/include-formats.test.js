import { chmodSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { hashDirectory } from '../../src/includes/content-hash.ts';
import { parseGitAddress, redactCredentials } from '../../src/source/syntax/git-address.ts';
import { formatPins, parsePins } from '../../src/state/pins.ts';
import { createSandbox } from '../support/sandbox.js';

describe('git addresses', () => {
  test.each([
    ['github:acme/policy#v2', 'https://github.com/acme/policy.git', 'github.com', 'v2', ''],
    ['gitlab:acme/team/policy', 'https://gitlab.com/acme/team/policy.git', 'gitlab.com', undefined, ''],
    ['bitbucket:acme/policy#path:/x', 'https://bitbucket.org/acme/policy.git', 'bitbucket.org', undefined, 'x'],
    ['git+https://a.test/p.git#v2&path:/skills/pdf', 'https://a.test/p.git', 'a.test', 'v2', 'skills/pdf'],
    ['git+http://a.test:8080/p#pkg@1.0', 'http://a.test:8080/p', 'a.test:8080', 'pkg@1.0', ''],
    ['git+ssh://git@a.test:acme/p.git#rel/1', 'git@a.test:acme/p.git', 'a.test', 'rel/1', ''],
    ['git+ssh://git@a.test/acme/p.git', 'ssh://git@a.test/acme/p.git', 'a.test', undefined, ''],
    ['git+ssh://git@a.test:/srv/p.git', 'ssh://git@a.test/srv/p.git', 'a.test', undefined, ''],
    ['git+ssh://git@a.test:2222/p.git', 'ssh://git@a.test:2222/p.git', 'a.test:2222', undefined, ''],
    ['git://[::1]:9418/p', 'git://[::1]:9418/p', '[::1]:9418', undefined, ''],
    ['git+file:///srv/our policy', 'file:///srv/our policy', 'this machine', undefined, ''],
  ])('%s is parsed', (canonical, url, host, ref, path) =>
    expect(parseGitAddress(canonical)).toEqual({ canonical, url, host, ref, path }),
  );

  test.each([
    [' GitHub: acme/policy.git # path:skills\\pdf/ & v2 ', 'github:acme/policy#v2&path:/skills/pdf'],
    ['github:acme/policy#v2::path:./x', 'github:acme/policy#v2&path:/x'],
    ['git+https://A.test/p/#path:/', 'git+https://a.test/p'],
    ['git+file://C:\\policy', 'git+file:///C:/policy'],
  ])('%j is normalized to its canonical form', (input, canonical) =>
    expect(parseGitAddress(input).canonical).toBe(canonical),
  );

  test('other include specifiers are not git addresses', () => {
    for (const line of ['npm:policy', 'github/rules', 'git', 'C:/x']) expect(parseGitAddress(line)).toBeUndefined();
  });

  test.each([
    ['github:acme/policy#path:/a/../..', '".."'],
    ['github:acme/policy#--upload-pack=x', 'start with "-"'],
    ['git+ssh://-oProxyCommand=x/p', 'starts with "-"'],
    ['git+ssh://git@a.test:-p', 'starts with "-"'],
    ['github:acme/policy#semver:^2', 'semver:'],
    ['github:acme/policy#v1:refs/x', 'not a valid branch, tag or commit'],
    ['github:acme/policy#v1&v2', 'more than one'],
    ['github:acme/policy/skills', '#path:/directory'],
    ['git+ssh://ext::sh', 'not the address'],
    ['git+ext://x/y', 'not the address'],
    ['git+file://../policy', 'absolute path'],
    ['https://a.test/acme/policy', 'git+https://'],
    ['git@a.test:acme/policy.git', 'git+ssh://'],
  ])('%s is rejected', (input, expectedMessage) =>
    expect(Object.values(parseGitAddress(input)).join(' ')).toContain(expectedMessage),
  );

  test.each([
    'git+https://me:hush@a.test/p',
    'git+https://hush@a.test/p',
    'git+https://me:hu/sh#hush@a.test/p',
    'git+https://a.test/p?private_token=hush',
    'git+ssh://me:hush@a.test/p',
    'github:hush@acme/policy',
  ])('the secret in %s is rejected and not printed', (input) => {
    expect(parseGitAddress(input).message).toContain('password');
    expect(JSON.stringify(parseGitAddress(input)) + redactCredentials(input)).not.toContain('hush');
  });
});

describe('the pins file', () => {
  const hash = `sha256:${'0'.repeat(64)}`;
  const buildPin = (digit) => ({ hash: `sha256:${digit.repeat(64)}`, commit: digit.repeat(40) });
  const formatGitPins = (git) => formatPins({ git: new Map(Object.entries(git)), npm: new Map() });

  test('is sorted by name', () => {
    expect(formatGitPins({ b: buildPin('b'), a: buildPin('a') })).toBe(
      formatGitPins({ a: buildPin('a'), b: buildPin('b') }),
    );
  });

  test('is parsed with a byte order mark and CRLF line endings', () => {
    const pins = {
      git: new Map([['github:a/b', buildPin('a')]]),
      npm: new Map([['@a/b', { version: '1.0.0', hash }]]),
    };
    expect(parsePins('pins.json', `\uFEFF${formatPins(pins).replaceAll('\n', '\r\n')}`)).toEqual(pins);
  });

  test('merges updates of two adjacent pins without a conflict', () => {
    const [base, ours, theirs] = ['11', '21', '13'].map(([a, b]) => formatGitPins({ a: buildPin(a), b: buildPin(b) }));
    const sandbox = createSandbox({ base, ours, theirs }, { git: false });
    expect(sandbox.runGit('merge-file', '-p', 'ours', 'base', 'theirs')).toBe(
      formatGitPins({ a: buildPin('2'), b: buildPin('3') }),
    );
  });

  test.each([
    ['', 'pins.json is damaged: it is not JSON'],
    ['{\n<<<<<<< HEAD\n', 'merge conflict'],
    ['[]', 'no format version'],
    ['{"version":2,"git":[]}', 'newer hatrack'],
    [`{"version":1,"git":{"a":{"commit":"../x","hash":"${hash}"}}}`, 'a has no valid commit'],
    ['{"version":1,"npm":{"a":{"version":"1"}}}', 'a has no valid hash'],
  ])('is rejected if it contains %j', (content, expectedMessage) =>
    expect(() => parsePins('pins.json', content)).toThrow(expectedMessage),
  );
});

describe('the hash of a package', () => {
  const hashPackage = (files, mode = 0o644) => {
    const sandbox = createSandbox({ 'a/run.sh': 'x\ny\n', ...files }, { git: false });
    chmodSync(sandbox.path('a/run.sh'), mode);
    return hashDirectory(sandbox.root);
  };

  test('ignores line endings, file modes, node_modules and system files', () => {
    expect(hashPackage({ 'a/run.sh': 'x\r\ny\r\n', 'node_modules/b/c': '', '.DS_Store': '' }, 0o755)).toBe(
      hashPackage({}),
    );
  });

  test('changes with file names and content', () => {
    const variants = [{}, { 'a/run.sh': 'x\n' }, { b: '' }, { c: '' }, { b: '\0\n' }, { b: '\0\r\n' }];
    expect(new Set(variants.map((files) => hashPackage(files))).size).toBe(variants.length);
  });
});
