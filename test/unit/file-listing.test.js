import { describe, expect, test } from 'vitest';
import { FileListing, formatListing } from '../../src/reader/file-listing.ts';

const HASH = 'a'.repeat(64);
const PATHS = ['a0', 'a/z', 'a.md', 'a-b/c', 'a/b/c', 'a/b/d', 'é/x y'];
const listing = new FileListing(formatListing(PATHS.map((path) => ({ path, executable: path === 'a/z', hash: HASH }))));

describe('a file listing', () => {
  test('finds each file, and no directory', () => {
    expect(PATHS.filter((path) => !listing.has(path))).toEqual([]);
    expect(['', 'a', 'a/b', 'ü'].filter((path) => listing.has(path))).toEqual([]);
    expect(listing.get('a/z')).toEqual({ path: 'a/z', executable: true, hash: HASH });
  });

  test('lists a directory without the names that only start like it', () => {
    expect(listing.listPaths('a/')).toEqual(['b/c', 'b/d', 'z']);
    expect(Object.fromEntries(listing.listEntries('a/'))).toEqual({ b: false, z: true });
    expect([...listing.listEntries('').keys()]).toEqual(['a-b', 'a.md', 'a', 'a0', 'é']);
  });
});
