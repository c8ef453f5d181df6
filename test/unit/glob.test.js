import { describe, expect, test } from 'vitest';
import { compileGlob, compileIgnoreList } from '../../src/util/glob.ts';

describe('compileGlob', () => {
  test.each([
    ['*.md', '.a.md', 'a/b.md'],
    ['a?c', 'abc', 'a/c'],
    ['**/b', '/x/y/b', '/x/yb'],
    ['a/**/b', 'a/b', 'ab'],
    ['a/**', 'a/b/c', 'a'],
    ['a**', 'abc', 'a/b'],
    ['[a-c]x', 'bx', 'dx'],
    ['[!a-c]', '.', 'b'],
    ['[^a]', 'b', 'a'],
    ['[z-ab]', 'b', 'z'],
    ['[[:digit:]]', '7', 'd'],
    ['[[]a[]][*]', '[a]*', '[a]b'],
    ['{a,b*}.md', 'bc.md', 'ac.md'],
    ['{a}(b+)', '{a}(b+)', 'abb'],
    ['a\\*', 'a*', 'ab'],
  ])('%s matches %s and not %s', (pattern, matchingPath, otherPath) => {
    const matches = compileGlob(pattern, { hasBraces: true, hasEscapes: true });
    expect(matches(matchingPath)).toBe(true);
    expect(matches(otherPath)).toBe(false);
  });

  test('matches 100 alternations without expanding them', () => {
    expect(compileGlob(`${'{a,*a}'.repeat(100)}b`, { hasBraces: true })('a'.repeat(200))).toBe(false);
  });
});

describe('compileIgnoreList', () => {
  test.each([
    ['.env  \r\n', 'api/.env', '.envrc'],
    ['/.env', '.env', 'api/.env'],
    ['build/', 'api/build/a', 'api/build'],
    ['*.key\n!public.key', 'a.key', 'public.key'],
    ['keys\n!keys/a', 'keys/a', 'a'],
    ['#a\n\\#b', '#b', '#a'],
  ])('%j lists %s and not %s', (content, listedPath, otherPath) => {
    const isListed = compileIgnoreList(content, false);
    expect(isListed(listedPath)).toBe(true);
    expect(isListed(otherPath)).toBe(false);
  });
});
