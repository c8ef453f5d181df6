import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import {
  applyUnifiedPatch,
  createUnifiedPatch,
  extractPatchBase,
  isPatchBase,
  parseUnifiedPatch,
} from '../../src/documents/unified-patch.ts';

const toVersion = (text) => (text === undefined ? undefined : Buffer.from(text));
const createPatch = (before, after, options) =>
  createUnifiedPatch('a.md', toVersion(before), toVersion(after), options);
const applyPatch = (text, patchText) => applyUnifiedPatch(toVersion(text), parseUnifiedPatch(patchText));

const PATCH_TEXT = createPatch('one\ntwo\n', 'one\n2\n');
const anyLine = fc.constantFrom(
  ...['', ' ', 'a', 'b', '-- a/x', '++ b/x', '-- /dev/null', '---', '@@ -1 +1 @@', '\\ No', '<<<<<<< x'],
);
const anyText = fc.array(anyLine, { maxLength: 12 }).map((lines) => lines.join('\n'));

describe('a unified patch', () => {
  test('reproduces any edit, addition or deletion, also after conversion to CRLF', async () => {
    const anyVersion = fc.option(anyText, { nil: undefined });
    await fc.assert(
      fc.property(anyVersion, anyVersion, (before, after) => {
        fc.pre(before !== after);
        expect(applyPatch(before, createPatch(before, after).replaceAll('\n', '\r\n'))?.toString()).toBe(after);
      }),
      { numRuns: 1000, seed: 1 },
    );
  });

  test('contains the original text, apart from trailing whitespace, if it has full context', async () => {
    await fc.assert(
      fc.property(anyText, anyText, (before, after) => {
        fc.pre(before !== after);
        const patch = parseUnifiedPatch(createPatch(before, after, { hasFullContext: true }));
        expect(extractPatchBase(patch).replace(/ +$/gm, '')).toBe(before.replace(/ +$/gm, ''));
      }),
      { numRuns: 500, seed: 1 },
    );
  });

  test('preserves the line endings and byte order mark of its target', () => {
    expect(String(applyPatch('\uFEFFone\r\ntwo\r\n', `\uFEFF${PATCH_TEXT}`))).toBe('\uFEFFone\r\n2\r\n');
  });

  test.each([
    ['without its final newline', (text) => text.slice(0, -1)],
    ['without trailing whitespace', (text) => text.replace(/ +$/gm, '')],
    ['without trailing whitespace and final blank lines', (text) => text.replace(/ +$/gm, '').trimEnd()],
    ['with whitespace on its empty context lines', (text) => text.replace(/^ $/gm, '  \t')],
    ['with a tab as each empty context line', (text) => text.replace(/^ $/gm, '\t')],
    ['with final lines of whitespace', (text) => `${text}  \n\n \n`],
  ])('applies if an editor saved it %s', (_, saveText) => {
    const [before, after] = ['one  \n\ntwo \nthree\n\n', 'one  \n\n2\nthree\n\n'];
    const patchText = saveText(createPatch(before, after, { hasFullContext: true }));
    expect(String(applyPatch(before, patchText))).toBe(after);
    expect(isPatchBase(toVersion(before), parseUnifiedPatch(patchText))).toBe(true);
    expect(String(applyPatch(undefined, saveText(createPatch(undefined, ''))))).toBe('');
  });

  test('keeps the mode of an added file if its header has trailing whitespace', () => {
    const patchText = createPatch(undefined, 'one\n', { isExecutable: true }).replace('100755', '100755 ');
    expect(parseUnifiedPatch(patchText).isExecutable).toBe(true);
  });

  test.each([
    ['adds a file that exists', '', createPatch(undefined, 'one\n')],
    ['deletes a file that has more lines', 'one\ntwo\n', createPatch('one\n', undefined)],
    ['deletes a binary file that has become text', 'one\n', createPatch('\0', undefined)],
    ['deletes a binary file that has changed', '\0b', createPatch('\0a', undefined)],
    ['changes a missing file', undefined, createPatch('', 'one\n')],
  ])('does not apply if it %s', (_, text, patchText) => {
    expect(applyPatch(text, patchText)).toBe(false);
  });

  test.each([
    ['is empty', '', 'has no hunk'],
    ['is truncated after a line', PATCH_TEXT.replace('+2\n', ''), 'does not match its @@ header'],
    ['lacks a line', PATCH_TEXT.replace('-two\n', ''), 'does not match its @@ header'],
    ['has a line after its last hunk', `${PATCH_TEXT}\ntext\n`, /outside the hunks|does not match/],
    ['has two files', PATCH_TEXT + PATCH_TEXT, 'outside the hunks'],
    ['has conflict markers', `<<<<<<< HEAD\n${PATCH_TEXT}`, 'merge conflict'],
  ])('is rejected if it %s', (_, text, expectedMessage) => {
    expect(() => parseUnifiedPatch(text)).toThrow(expectedMessage);
  });
});
