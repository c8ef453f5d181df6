import { describe, expect, test } from 'vitest';
import { openJsonDocument } from '../../src/documents/json/json-document.ts';
import { hashJson } from '../../src/util/json.ts';

const setProperty = (keys, value) => ({ selector: { type: 'entry', keys }, body: JSON.stringify(value) });
const addElement = (keys, value) => ({
  selector: { type: 'element', keys, id: hashJson(value) },
  body: JSON.stringify(value),
});
const toRemoval = ({ selector }) => ({ selector, body: undefined });

function applyEdits(content, edits, { listLayout, formatFlags = new Set(), order = edits } = {}) {
  const selectors = order.filter(({ body }) => body !== undefined).map(({ selector }) => selector);
  return openJsonDocument(content, listLayout).edit(edits, selectors, formatFlags);
}

describe('reading', () => {
  test('finds an array element regardless of its key order', () => {
    const { selector } = addElement(['list'], { a: 1, b: 2 });
    expect(openJsonDocument('{"list": [0, {"b": 2, "a": 1}]}').read(selector)).toBe('{"b":2,"a":1}');
  });

  test('ignores inherited properties', () => {
    expect(openJsonDocument('{}').read({ type: 'entry', keys: ['__proto__'] })).toBeUndefined();
  });

  test('reports the line of a syntax error without quoting the file', () => {
    expect(() => openJsonDocument('{\n"token": secret\n}')).toThrow(/^is not valid JSON on line 2$/);
  });

  test('rejects a root that is not an object', () => {
    expect(() => openJsonDocument('[]')).toThrow('is not a JSON object');
  });
});

describe('writing', () => {
  test('preserves the text of unchanged values', () => {
    const result = applyEdits('{ "a" : 1.0 , "b": 1, "c": "\\u00e9" }', [setProperty(['b'], 2)]);
    expect(result).toBe('{ "a" : 1.0 , "b": 2, "c": "\\u00e9" }');
  });

  test('uses the indentation and line ending of the file', () => {
    const result = applyEdits('{\r\n\t"a": 1\r\n}\r\n', [setProperty(['b', 'c'], 2)]);
    expect(result).toBe('{\r\n\t"a": 1,\r\n\t"b": {\r\n\t\t"c": 2\r\n\t}\r\n}\r\n');
  });

  test('changes only the last occurrence of a duplicate key', () => {
    expect(applyEdits('{"a": 1, "a": 2}', [setProperty(['a'], 3)])).toBe('{"a": 1, "a": 3}');
  });

  test('inserts an element before its successor in the desired order', () => {
    const order = [addElement(['list'], 'a'), addElement(['list'], 'b')];
    expect(applyEdits('{"list": ["x", "b"]}', [order[0]], { order })).toBe('{"list": ["x", "a", "b"]}');
  });

  test('refuses to overwrite a scalar with a container', () => {
    expect(() => applyEdits('{"a": 1}', [setProperty(['a', 'b'], 2)])).toThrow('wrong type at "a"');
  });
});

describe('removing', () => {
  const edit = addElement(['a', 'list'], 'x');

  test('deletes only one of two equal elements', () => {
    expect(applyEdits('{"a": {"list": ["x", "x"]}}', [toRemoval(edit)])).toBe('{"a": {"list": ["x"]}}');
  });

  test('deletes the file with its last entry', () => {
    expect(applyEdits('{"a": {"list": ["x"]}}', [toRemoval(edit)])).toBeUndefined();
  });

  test.each(['', '{ }', '{"a": {"list": [ ]}}'])('restores the originally empty container in %j', (content) => {
    const formatFlags = new Set();
    const editedContent = applyEdits(content, [edit], { formatFlags });
    expect(applyEdits(editedContent, [toRemoval(edit)], { formatFlags })).toBe(content);
  });
});

describe('array formatting', () => {
  const listLayout = 'format if currently formatted';
  const content = '{\n  "list": ["a"]\n}\n';

  test('leaves an array on one line if it fits in 80 columns', () => {
    const element = 'x'.repeat(61);
    const result = applyEdits(content, [addElement(['list'], element)], { listLayout });
    expect(result).toBe(`{\n  "list": ["a", "${element}"]\n}\n`);
  });

  test('breaks an array that exceeds 80 columns', () => {
    const element = 'x'.repeat(62);
    const result = applyEdits(content, [addElement(['list'], element)], { listLayout });
    expect(result).toBe(`{\n  "list": [\n    "a",\n    "${element}"\n  ]\n}\n`);
  });

  test('preserves a custom layout', () => {
    const result = applyEdits('{\n  "list": [ "a" ]\n}\n', [addElement(['list'], 'b')], { listLayout });
    expect(result).toBe('{\n  "list": [ "a", "b" ]\n}\n');
  });
});
