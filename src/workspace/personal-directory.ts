import { join } from 'node:path';
import { isTrackedDirectory, listPersonalDirectories } from '../reader/personal-directory.ts';
import { isJunkFile } from '../reader/walk.ts';
import type { FileRewrites } from '../state/change-request.ts';
import type { Project } from '../state/project.ts';
import type { Step } from '../state/steps.ts';
import { listTree, lstatIfExists, readBytes, readLink, resolveRealPath } from '../system/files.ts';
import { PERSONAL_DIRECTORY } from '../util/file-names.ts';
import { isInside, toRelativePath } from '../util/paths.ts';

const IGNORE_FILE = '.gitignore';
const IGNORE_ALL = '*\n';

/** Plans the .gitignore that makes `directory` ignore itself, unless its last pattern is already `*`. */
export function planIgnoreFile({ isInGit }: Project, directory: string): Step[] {
  const path = join(resolveRealPath(directory), IGNORE_FILE);
  // Git does not follow a .gitignore that is a link.
  const wasLink = lstatIfExists(path)?.isSymbolicLink();
  const before = wasLink ? readLink(path) : readBytes(path);
  const patterns = wasLink ? '' : (before?.toString() ?? '');
  if (/(^|\n)\*[\r\n]*$/.test(patterns)) return [];
  if (isInGit && lstatIfExists(directory) && isTrackedDirectory(directory)) return [];
  const after = patterns.replace(/[^\n]$/, '$&\n') + IGNORE_ALL;
  return [{ type: 'write', path, before, after, wasLink, durable: true }];
}

/**
 * Plans the steps before `rewrites`, which make each personal directory ignore itself, and after them, which remove an
 * emptied one.
 */
export function planPersonalDirectories(project: Project, rewrites?: FileRewrites): Record<'first' | 'last', Step[]> {
  const first: Step[] = [];
  const last: Step[] = [];
  for (const directory of listPersonalDirectories(project)) {
    // A rewrite of `directory` itself restores or removes a symlink.
    const directoryRewrites = [...(rewrites ?? [])].filter(([path]) => path !== directory && isInside(directory, path));
    const isWritten = directoryRewrites.some(([, { content }]) => content !== undefined);
    if (isWritten || lstatIfExists(directory)) first.push(...planIgnoreFile(project, directory));
    if (isWritten || directoryRewrites.length === 0) continue;
    const remainingPaths = listTree(directory).filter((path) => !rewrites?.has(join(directory, path)));
    if (remainingPaths.every((path) => path === IGNORE_FILE))
      last.push({ type: 'discard', path: join(directory, IGNORE_FILE) }, { type: 'prune', path: directory });
  }
  return { first, last };
}

/** Returns the repository paths of the files in the root's personal directory, including those that `rewrites` adds. */
export function listPersonalFiles({ root, worktreeRoot }: Project, rewrites?: FileRewrites): string[] {
  const directory = join(root, PERSONAL_DIRECTORY);
  const existingPaths = lstatIfExists(directory)?.isDirectory() ? listTree(directory) : [];
  const isItemFile = (path: string): boolean =>
    path !== IGNORE_FILE && !path.split('/').some((name) => name === '.git' || isJunkFile(name));
  return [
    ...existingPaths.filter(isItemFile).map((path) => join(directory, path)),
    ...(rewrites?.keys().filter((path) => isInside(directory, path)) ?? []),
  ].map((path) => toRelativePath(worktreeRoot, path));
}
