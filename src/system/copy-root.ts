import { mkdirSync, symlinkSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { listAncestorDirectories } from '../util/paths.ts';
import { statIfExists } from './files.ts';

/**
 * Creates the root for a copy of `worktreeRoot` inside `parentDirectory`, and returns it. Each `node_modules` above
 * `worktreeRoot` is linked at the same distance above the copy, because a worktree under `.claude/worktrees/` resolves
 * packages in the main checkout.
 */
export function createCopyRoot(worktreeRoot: string, parentDirectory: string): string {
  const packageDirectories = listAncestorDirectories(dirname(worktreeRoot))
    .map((directory) => join(directory, 'node_modules'))
    .map((path) => (statIfExists(path)?.isDirectory() ? path : undefined));
  const depth = packageDirectories.findLastIndex((path) => path !== undefined) + 1;
  const copyRoot = join(parentDirectory, 'outer/'.repeat(depth), basename(worktreeRoot));
  mkdirSync(copyRoot, { recursive: true });
  for (const [index, path] of packageDirectories.entries())
    if (path) symlinkSync(path, join(copyRoot, '../'.repeat(index + 1), 'node_modules'), 'junction');
  return copyRoot;
}
