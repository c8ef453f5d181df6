import { describe, expect, test } from 'vitest';
import { parse as parseYaml } from 'yaml';
import {
  addFrontmatterFields,
  buildMissingFields,
  getItemDescription,
  quoteYamlScalar,
  readFrontmatterField,
  removeFrontmatterFields,
} from '../../src/documents/frontmatter.ts';

const NAME_LINE = 'name: x\n';

describe('readFrontmatterField', () => {
  test.each([
    ['a quoted key and value', '"name" : \'a b\'\n', 'a b'],
    ['a value that is invalid YAML', 'name: [a] | b\n', '[a] | b'],
    ['continuation lines', 'name: a\n  b\nmodel: c\n', 'a\n  b'],
    ['uniformly indented fields', '  model: c\n  name: a\n', 'a'],
  ])('reads %s', (_, fields, expected) => {
    expect(readFrontmatterField(fields, 'name')).toBe(expected);
  });

  test('ignores nested keys and longer keys', () => {
    expect(readFrontmatterField('server:\n  name: a\nfilename: b\n', 'name')).toBeUndefined();
  });
});

describe('getItemDescription', () => {
  test('prefers the description field', () => {
    expect(getItemDescription('---\ndescription: Field\n---\nBody\n')).toBe('Field');
  });

  test('falls back to the first line without its heading marker', () => {
    expect(getItemDescription('\n## Title\nBody\n')).toBe('Title');
  });

  test('truncates the first line to 1024 code points', () => {
    expect(getItemDescription('🎩'.repeat(1025))).toBe('🎩'.repeat(1024));
  });
});

describe('buildMissingFields', () => {
  test('returns only the fields that are absent or blank', () => {
    expect(buildMissingFields('---\nname: ""\ndescription: Field\n---\n', 'x')).toEqual([NAME_LINE]);
  });
});

describe('addFrontmatterFields', () => {
  test('replaces a blank field with the same key', () => {
    expect(addFrontmatterFields('---\nmodel: a\nname:\n---\nBody', [NAME_LINE])).toBe(
      '---\nname: x\nmodel: a\n---\nBody',
    );
  });

  test('uses the indentation of the existing fields', () => {
    expect(addFrontmatterFields('---\n  model: a\n---\n', [NAME_LINE])).toBe('---\n  name: x\n  model: a\n---\n');
  });
});

describe('removeFrontmatterFields', () => {
  test.each(['Body\n', '---\nmodel: a\n---\nBody\n'])('reverts addFrontmatterFields for %j', (text) => {
    expect(removeFrontmatterFields(addFrontmatterFields(text, [NAME_LINE]), [NAME_LINE])).toBe(text);
  });
});

describe('quoteYamlScalar', () => {
  test.each(['a: b', 'a #b', 'true', '007', 'a ', 'it\'s "quoted"', 'a\nb', ''])('round-trips %j', (text) => {
    expect(parseYaml(`key: ${quoteYamlScalar(text)}`)).toEqual({ key: text });
  });

  test('leaves plain text unquoted', () => {
    expect(quoteYamlScalar('Read a file (fast).')).toBe('Read a file (fast).');
  });

  test('escapes "---", at which the client would end the frontmatter', () => {
    const scalar = quoteYamlScalar('a ---- b');
    expect(scalar).not.toContain('---');
    expect(parseYaml(scalar)).toBe('a ---- b');
  });
});
