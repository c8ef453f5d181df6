import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { hasFileContent } from '../../src/system/large-files.ts';
import { writeAtomically } from '../../src/system/write.ts';
import { createSandbox } from '../support/sandbox.js';

/** Has characters of one to four bytes, so that some straddle a chunk boundary. */
const LARGE_TEXT = 'aé甲😀!'.repeat(100_000);
const LARGE_BYTES = Buffer.from(LARGE_TEXT);

describe('writeAtomically', () => {
  test('encodes a text of several chunks as UTF-8', () => {
    const path = createSandbox().path('large.json');
    writeAtomically(path, LARGE_TEXT);
    expect(readFileSync(path).equals(LARGE_BYTES)).toBe(true);
  });
});

describe('hasFileContent, for a file of several chunks', () => {
  const compareWithFile = (bytes) => {
    const sandbox = createSandbox();
    sandbox.write({ 'large.json': bytes });
    return hasFileContent(sandbox.path('large.json'), LARGE_BYTES.length, LARGE_TEXT);
  };

  test('accepts equal content', () => {
    expect(compareWithFile(LARGE_BYTES)).toBe(true);
  });

  test.each([
    ['differs in its last byte', Buffer.concat([LARGE_BYTES.subarray(0, -1), Buffer.from('?')])],
    ['has shrunk since its size was read', LARGE_BYTES.subarray(0, -1)],
    ['has grown since its size was read', Buffer.concat([LARGE_BYTES, Buffer.from('!')])],
  ])('rejects a file that %s', (_, bytes) => {
    expect(compareWithFile(bytes)).toBe(false);
  });
});
