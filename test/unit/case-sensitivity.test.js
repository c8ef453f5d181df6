import { describe, expect, test } from 'vitest';
import { createGitView } from '../../src/system/git.ts';
import { foldCase } from '../../src/util/paths.ts';
import { createSandbox } from '../support/sandbox.js';

describe('foldCase', () => {
  test.each([
    ['Ship.md', 'ship.md'],
    ['CAF\u00c9', 'cafe\u0301'],
    ['\u039f\u0394\u039f\u03a3', '\u03bf\u03b4\u03bf\u03c3'],
  ])('maps %s and %s to the same key', (path, variant) => {
    expect(foldCase(path)).toBe(foldCase(variant));
  });

  test('preserves accents', () => {
    expect(foldCase('caf\u00e9')).not.toBe(foldCase('cafe'));
  });
});

describe('createGitView', () => {
  test('finds an untracked CLAUDE.md with core.ignoreCase and the restricted traversal for large repositories', () => {
    const sandbox = createSandbox();
    sandbox.runGit('config', 'core.ignoreCase', 'true');
    sandbox.write({ 'CLAUDE.md': 'Untracked.\n' });
    expect(createGitView(sandbox.root, '', ['.claude', 'CLAUDE.md'], [], []).getStatus('CLAUDE.md')).toBe('untracked');
  });
});
