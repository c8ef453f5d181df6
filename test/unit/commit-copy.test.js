import { existsSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { listTree, readText, statIfExists } from '../../src/system/files.ts';
import { withCommitCopy } from '../../src/system/git-revision.ts';
import { listMatchingPaths } from '../../src/system/glob.ts';
import { createSandbox } from '../support/sandbox.js';

/** Runs `callback` with a function that resolves a path in a copy of a commit, and returns its result. */
function readCommitCopy(callback, links = {}) {
  const sandbox = createSandbox({ 'docs/guide.md': 'Guide.\n', 'docs/api/index.md': 'API.\n', 'src/main.c': '' });
  for (const [path, target] of Object.entries(links)) symlinkSync(target, sandbox.path(path));
  if (Object.keys(links).length > 0) sandbox.commit();
  return withCommitCopy(sandbox.root, 'HEAD', '', (copyRoot) => callback((path) => join(copyRoot, path)));
}

describe('withCommitCopy', () => {
  test('checks out a file when it is read, and no other file', () => {
    readCommitCopy((getPath) => {
      expect(readText(getPath('docs/guide.md'))).toBe('Guide.\n');
      expect(existsSync(getPath('docs/api'))).toBe(false);
      expect(existsSync(getPath('src'))).toBe(false);
    });
  });

  test('lists every file of a directory', () => {
    expect(readCommitCopy((getPath) => listTree(getPath('docs')))).toEqual(['api/index.md', 'guide.md']);
  });

  test('finds every match of a glob', () => {
    const paths = readCommitCopy((getPath) =>
      listMatchingPaths({ pattern: 'docs/**/*.md', cwd: getPath('.'), ignore: [] }),
    );
    expect(paths.sort()).toEqual(['docs/api/index.md', 'docs/guide.md']);
  });

  test('follows symlinks through other symlinks and parent directories', () => {
    const links = { 'src/top': '..', api: 'docs/api', guide: 'src/top/api/../guide.md' };
    expect(readCommitCopy((getPath) => readText(getPath('guide')), links)).toBe('Guide.\n');
  });

  test('reports a symlink cycle as the file system does', () => {
    expect(() => readCommitCopy((getPath) => statIfExists(getPath('loop')), { loop: 'loop/loop' })).toThrow('ELOOP');
  });
});
