import { describe, expect, test } from 'vitest';
import { comparePin } from '../../src/commands/outdated/compare-pin.ts';
import { findNewerTag } from '../../src/includes/version-tags.ts';

describe('findNewerTag', () => {
  test.each([
    ['v1.9.0', ['v1.10.0', 'v1.9.1'], 'v1.10.0'],
    ['v1', ['v2.0.0', 'v2'], 'v2'],
    ['v1.0.0', ['v2', 'v2.0.0'], 'v2.0.0'],
    ['v1.0.0-rc.1', ['v1.0.0'], 'v1.0.0'],
    ['go-v1', ['go-v2', 'web-v3', 'v4'], 'go-v2'],
    ['v1', ['v2.0.0-beta.1', 'v1.0', 'v0.9', '2027'], undefined],
    ['main', ['v2'], undefined],
  ])('for %s among %j returns %s', (currentName, tagNames, expected) => {
    expect(findNewerTag(currentName, tagNames)).toBe(expected);
  });
});

describe('comparePin', () => {
  const remoteRefs = new Map(
    Object.entries({ HEAD: 'b', 'refs/heads/v1': 'c', 'refs/tags/v1': 'a', 'refs/tags/v1.3.0': 'a' }),
  );

  test.each([
    ['a floating tag at its latest release, beside a branch of that name', 'v1', 'a', 'current'],
    ['a tag at another commit', 'v1', 'b', 'mismatch'],
    ['a default branch at another commit', 'HEAD', 'a', 'moved'],
    ['a deleted branch', 'stable', 'a', 'missing'],
    ['a line without a pin', 'v1', undefined, 'unpinned'],
    ['an abbreviated commit id', 'ABCDEF1', 'abcdef123', 'current'],
    ['another commit id', 'abcdef1', '123456789', 'mismatch'],
  ])('classifies %s', (_, ref, pinnedCommit, expectedStatus) => {
    const { status, newerTag } = comparePin(ref, pinnedCommit, remoteRefs);
    expect(status).toBe(expectedStatus);
    expect(newerTag).toBeUndefined();
  });
});
