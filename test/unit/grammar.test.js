import { describe, expect, test } from 'vitest';
import { HEADER_KINDS, KINDS } from '../../src/source/kinds.ts';
import { parseHeader } from '../../src/source/syntax/header.ts';
import grammar from '../../templates/editor/aictx.tmLanguage.json' with { type: 'json' };

const SECTION_RULES = Object.values(grammar.repository).filter((rule) => rule.contentName);
const findRule = (line) => SECTION_RULES.find(({ begin }) => new RegExp(begin, 'u').test(line));
const endsSection = (line) => SECTION_RULES.every(({ end }) => new RegExp(end, 'u').test(line));

describe('the TextMate grammar', () => {
  test.each(HEADER_KINDS)('highlights the body of a %s section in its format', (kind) => {
    expect(findRule(`[${kind}:debug]`).contentName).toBe(`meta.${KINDS[kind].body}.aictx`);
  });

  test.each(['base', 'débug, docs', 'Options', 'profile:x', 'include:x', 'expect:x', 'hook:x:Stop', 'settings'])(
    'starts a new section at [%s], as the parser does',
    (content) => {
      expect(parseHeader(content)).toBeDefined();
      expect(findRule(`[${content}]`)).toBeDefined();
      expect(endsSection(`[${content}]`)).toBe(true);
    },
  );

  test.each(['two words', '1, 2', 'see: https://example.com'])('leaves [%s] as text, as the parser does', (content) => {
    expect(parseHeader(content)).toBeUndefined();
    expect(findRule(`[${content}]`)).toBeUndefined();
    expect(endsSection(`[${content}]`)).toBe(false);
  });
});
