import { describe, expect, test } from 'vitest';
import { describeInvisibleCharacters, listInlineCommands } from '../../src/deploy/hidden-content.ts';
import { selectMarketplaceEntry } from '../../src/includes/marketplace.ts';
import { definePlugin } from '../../src/includes/plugin-definition.ts';
import { parseGitAddress } from '../../src/source/syntax/git-address.ts';
import { convertPastedAddress } from '../../src/source/syntax/pasted-address.ts';

describe('convertPastedAddress', () => {
  const listCanonicalAddresses = (input) => convertPastedAddress(input).map((text) => parseGitAddress(text).canonical);

  test.each([
    ['https://github.com/o/r', 'github:o/r'],
    ['https://www.GitHub.com/o/r.git/', 'github:o/r'],
    ['github.com/o/r#v2', 'github:o/r#v2'],
    ['https://github.com/o/r#readme', 'github:o/r'],
    ['https://github.com/o/r?tab=readme-ov-file#install', 'github:o/r'],
    ['https://github.com/o/r/tree/main', 'github:o/r#main'],
    ['https://github.com/o/r/tree/main/my%20skills/pdf/', 'github:o/r#main&path:/my skills/pdf'],
    ['https://github.com/o/r/blob/v1/pdf/SKILL.md?plain=1#L3', 'github:o/r#v1&path:/pdf'],
    ['https://github.com/o/r/blob/v1/kit/.claude-plugin/plugin.json', 'github:o/r#v1&path:/kit'],
    ['https://gitlab.com/g/sub/r/-/tree/main/pdf?ref_type=heads', 'gitlab:g/sub/r#main&path:/pdf'],
    ['https://gitlab.com/g/sub/tree/r', 'gitlab:g/sub/tree/r'],
    ['https://git.test/g/r/-/blob/main/SKILL.md', 'git+https://git.test/g/r#main'],
    ['git@github.com:o/r.git', 'git+ssh://git@github.com:o/r.git'],
    ['ssh://git@git.test:2222/r.git#plugin:kit', 'git+ssh://git@git.test:2222/r.git#plugin:kit'],
  ])('converts %s', (input, expected) => {
    expect(listCanonicalAddresses(input)[0]).toBe(expected);
  });

  test.each(['https://me:secret@github.com/o/r', 'https://git.test/r?private_token=secret'])(
    'retains the credentials in %s, which makes it an invalid address',
    (input) => {
      expect(parseGitAddress(convertPastedAddress(input)[0]).message).toContain('contains a password');
    },
  );
});

describe('selectMarketplaceEntry', () => {
  const selectSource = (source, catalog) =>
    selectMarketplaceEntry({ plugins: [{ name: 'kit', source }], ...catalog }, 'kit');

  test.each([
    [{ source: 'github', repo: 'o/r', ref: 'v3' }, 'github:o/r#v3'],
    [{ source: 'git-subdir', url: 'o/r', path: './kit', ref: 'v3', sha: 'abcdef1' }, 'github:o/r#abcdef1&path:/kit'],
    [{ source: 'url', url: 'https://git.test/r.git' }, 'git+https://git.test/r.git'],
  ])('resolves the source %j', (source, expected) => {
    expect(selectSource(source).source.canonical).toBe(expected);
  });

  test('resolves a bare name against pluginRoot', () => {
    expect(selectSource('kit', { metadata: { pluginRoot: './plugins' } }).source).toBe('plugins/kit');
  });

  test.each([
    ['./../kit', 'outside the marketplace'],
    [{ source: 'command', command: 'echo' }, 'of type "command"'],
    [{ source: 'npm', package: 'kit' }, 'npm package'],
  ])('rejects the source %j', (source, expected) => {
    expect(selectSource(source).message).toContain(expected);
  });

  test('follows a rename', () => {
    const catalog = { renames: { old: 'kit' }, plugins: [{ name: 'kit', source: './kit' }] };
    expect(selectMarketplaceEntry(catalog, 'old').source).toBe('kit');
  });
});

describe('definePlugin', () => {
  const manifestBytes = Buffer.from('{"name":"kit","commands":"./a.md"}');

  test('retains a manifest to which the entry adds only metadata', () => {
    const entry = { source: 'kit', fields: { name: 'other', version: '2', category: 'tools' } };
    expect(definePlugin(entry, manifestBytes).manifestText).toBeUndefined();
  });

  test.each([
    [true, ['./a.md', './b.md']],
    [false, ['./b.md']],
  ])('with strict set to %s, has the commands %j', (strict, commands) => {
    const entry = { source: 'kit', fields: { name: 'kit', strict, commands: ['./b.md'] } };
    expect(JSON.parse(definePlugin(entry, manifestBytes).manifestText)).toEqual({ name: 'kit', commands });
  });
});

describe('hidden content', () => {
  test.each(['\uFEFFTitle', 'Careful \u26A0\uFE0F', '\u{1F469}\u{1F3FD}\u200D\u{1F4BB}', 'می\u200Cخواهم'])(
    'is not reported for %j',
    (text) => {
      expect(describeInvisibleCharacters(Buffer.from(text), true)).toBeUndefined();
    },
  );

  test('is reported for a Markdown file that is not valid UTF-8', () => {
    const bytes = Buffer.concat([Buffer.from('a\u200Db'), Buffer.of(0xff)]);
    expect(describeInvisibleCharacters(bytes, true)).toBe('U+200D, from line 1');
  });

  test('includes inline and fenced commands, and no exclamation mark that ends a word', () => {
    expect(listInlineCommands('Done!`no`\nBranch: !`git branch`\n```!\nls\n```\n')).toEqual(['git branch', 'ls']);
  });
});
