import { describe, expect, test } from 'vitest';
import { openBlockDocument } from '../../src/documents/block-document.ts';

const FRONTMATTER_SELECTOR = { type: 'head' };
const selectBlock = (id) => ({ type: 'block', id });
const formatBlock = (id, body) => `<!-- hatrack:begin ${id} -->\n\n${body}\n\n<!-- hatrack:end ${id} -->\n`;
const [BLOCK_A, BLOCK_B, BLOCK_C] = ['a', 'b', 'c'].map((id) => formatBlock(id, id.toUpperCase()));

/** Writes `bodiesById` to `content`. An undefined body deletes the block. */
function editBlocks(content, bodiesById, order, { side = 'bottom', formatFlags = new Set() } = {}) {
  const edits = Object.entries(bodiesById).map(([id, body]) => ({ selector: selectBlock(id), body }));
  return openBlockDocument(content, side).edit(edits, order.map(selectBlock), formatFlags);
}

describe('reading', () => {
  test('returns a body with LF line endings and without surrounding blank lines', () => {
    const content = formatBlock('a', '\n  One\nTwo\n').replaceAll('\n', '\r\n');
    expect(openBlockDocument(content, 'top').read(selectBlock('a'))).toBe('  One\nTwo');
  });

  test('does not parse a thematic break before a block as frontmatter', () => {
    const content = `---\n${formatBlock('a', '---')}`;
    expect(openBlockDocument(content, 'top').read(selectBlock('a'))).toBe('---');
  });

  test.each([
    ['Text\n<!-- hatrack:end a -->\n', 'line 2: a has an end marker but no begin marker'],
    ['---\nx: 1\n---\n<!-- hatrack:begin a -->\n', 'line 4: a has a begin marker but no end marker'],
    [BLOCK_A + BLOCK_A, 'line 6: a appears twice'],
  ])('rejects the markers in %j', (content, expectedMessage) => {
    expect(() => openBlockDocument(content, 'top')).toThrow(expectedMessage);
  });
});

describe('adding a block', () => {
  test('appends it to the unmanaged text for side bottom', () => {
    expect(editBlocks('Text\n', { a: 'A' }, ['a'])).toBe(`Text\n\n${BLOCK_A}`);
  });

  test('inserts it between the frontmatter and the unmanaged text for side top', () => {
    const result = editBlocks('---\nx: 1\n---\nText\n', { a: 'A' }, ['a'], { side: 'top' });
    expect(result).toBe(`---\nx: 1\n---\n\n${BLOCK_A}Text\n`);
  });

  test('inserts it before its successor, without moving unmanaged text', () => {
    const result = editBlocks(`${BLOCK_A}Text\n\n${BLOCK_C}`, { b: 'B' }, ['a', 'b', 'c']);
    expect(result).toBe(`${BLOCK_A}Text\n\n${BLOCK_B}\n${BLOCK_C}`);
  });

  test('preserves the byte order mark and uses the line ending of the file', () => {
    const expected = `\uFEFFText\n\n${BLOCK_A}`.replaceAll('\n', '\r\n');
    expect(editBlocks('\uFEFFText\r\n', { a: 'A' }, ['a'])).toBe(expected);
  });
});

describe('reordering blocks', () => {
  test('swaps their positions around the unmanaged text', () => {
    expect(editBlocks(`${BLOCK_A}Text\n${BLOCK_B}`, {}, ['b', 'a'])).toBe(`${BLOCK_B}Text\n${BLOCK_A}`);
  });
});

describe('removing the last block', () => {
  test('deletes a file without unmanaged text', () => {
    expect(editBlocks(BLOCK_A, { a: undefined }, [])).toBeUndefined();
  });

  test.each(['', 'No final newline', 'Text\n'])('restores the original content %j', (content) => {
    const formatFlags = new Set();
    const editedContent = editBlocks(content, { a: 'A' }, ['a'], { formatFlags });
    expect(editBlocks(editedContent, { a: undefined }, [], { formatFlags })).toBe(content);
  });

  test('retains the frontmatter that applies to unmanaged text', () => {
    const edits = [FRONTMATTER_SELECTOR, selectBlock('a')].map((selector) => ({ selector, body: undefined }));
    const document = openBlockDocument(`---\nx: 1\n---\n\n${BLOCK_A}Text\n`, 'bottom');
    expect(document.edit(edits, [], new Set())).toBe('---\nx: 1\n---\nText\n');
  });
});
