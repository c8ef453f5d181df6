import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { computeDigest } from '../../src/documents/digest.ts';
import { splitFrontmatter } from '../../src/documents/frontmatter.ts';
import { addSourceComment, encodeSourceName, stripSourceComment } from '../../src/documents/source-comment.ts';

const ADDRESS = { path: '.claude/agents/a.md', selector: { type: 'file' } };
const AGENT = '---\nname: a\ntools: Read\n---\n\nBody\n';
const getDigest = (body) => computeDigest(ADDRESS, body);

describe('addSourceComment', () => {
  test.each([AGENT, AGENT.replaceAll('\n', '\r\n'), '---\n  name: a\n---\n', 'Body é\n', '\n\nBody', ''])(
    'is reversible, and does not change the digest of %j',
    (text) => {
      const commented = addSourceComment(text, 'é.aictx');
      expect(commented).toContain('from é.aictx');
      expect(stripSourceComment(commented)).toBe(text);
      expect(getDigest(commented.replace(/\r?\n/g, '\r\n'))).toBe(getDigest(text));
    },
  );

  test('is reversible after an edit adds trailing whitespace to the comment', () => {
    expect(stripSourceComment(addSourceComment(AGENT, 'a').replace(/^#.*/gm, '$& \t'))).toBe(AGENT);
  });

  test('preserves bytes that are not UTF-8', () => {
    const bytes = Buffer.from([0x41, 0xff, 0x0a]);
    expect(stripSourceComment(addSourceComment(bytes, 'a'))).toEqual(bytes);
  });

  test.each(['    code\n', '---\ntools: Read\n--- x\n', '---\n---\nBody'])('leaves %j unchanged', (text) => {
    expect(addSourceComment(text, 'a')).toBe(text);
  });

  test.each(['a\ntools: Bash', 'a\rtools: Bash', 'a-----b', 'a\u2028b\u0085c: d'])(
    'keeps the name %j text',
    (label) => {
      const { fields } = splitFrontmatter(addSourceComment(AGENT, encodeSourceName(label)));
      expect(parse(fields)).toEqual({ name: 'a', tools: 'Read' });
      expect(decodeURIComponent(/from (.*)/.exec(fields)[1])).toBe(label);
      expect(fields).not.toContain('---');
    },
  );
});

describe('computeDigest', () => {
  test.each([
    ['ends the frontmatter', addSourceComment(AGENT, 'NAME').replace('NAME', 'a --- b')],
    ['adds a field', addSourceComment(AGENT, 'NAME').replace('NAME', 'a\rmodel: x')],
    ['turns the frontmatter into text', addSourceComment('', 'a') + AGENT],
  ])('does not ignore a comment that %s', (_, text) => {
    expect(getDigest(text)).not.toBe(getDigest(AGENT));
  });
});
