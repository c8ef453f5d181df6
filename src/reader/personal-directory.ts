import { dirname, join, posix } from 'node:path';
import { findMainCheckoutPersonalSource } from '../project/source-locations.ts';
import { createErrorAt } from '../source/problems.ts';
import type { ParsedSource } from '../source/syntax/parse.ts';
import type { Project } from '../state/project.ts';
import { listDirectory, lstatIfExists } from '../system/files.ts';
import { createGitView, type GitView } from '../system/git.ts';
import { PERSONAL_DIRECTORY } from '../util/file-names.ts';
import { isTracked, type RootLocation } from '../util/git-types.ts';
import { isInside } from '../util/paths.ts';
import type { LoadContext, SourceLocation } from './read-source.ts';
import { readStoredItems } from './stored-items.ts';

/** Returns the personal directories that apply to `location`, the main checkout's first. They may not exist. */
export function listPersonalDirectories(location: RootLocation & Partial<Project>): string[] {
  const mainCheckoutSource = findMainCheckoutPersonalSource(location);
  const roots = mainCheckoutSource ? [dirname(mainCheckoutSource), location.root] : [location.root];
  return roots.map((root) => join(root, PERSONAL_DIRECTORY));
}

/**
 * Returns whether git tracks the personal directory `directory` or a file in it. `git` is an optional view that
 * already covers it, and `prefix` is the project root's repository path in that view.
 */
export function isTrackedDirectory(directory: string, git?: GitView, prefix = ''): boolean {
  const root = dirname(directory);
  // On a case-insensitive file system, the index may list the directory in a different letter case.
  const names = listDirectory(root)
    .map(({ name }) => name)
    .filter((name) => name.toLowerCase() === PERSONAL_DIRECTORY);
  const canReuseView = git && names.every((name) => name === PERSONAL_DIRECTORY);
  const view = canReuseView ? git : createGitView(root, '', [PERSONAL_DIRECTORY, ...names], []);
  const viewPrefix = canReuseView ? prefix : '';
  const isInDirectory = (path: string): boolean => names.some((name) => `${path}/`.startsWith(`${viewPrefix}${name}/`));
  return view.paths.some((path) => isInDirectory(path) && isTracked({ gitStatus: view.getStatus(path) }));
}

/** Reads the personal directory next to `source`. A tracked one came with the clone, so it is reported as an error. */
export function readPersonalItems(loadContext: LoadContext, source: SourceLocation): ParsedSource[] {
  const root = dirname(source.path);
  const directory = join(root, PERSONAL_DIRECTORY);
  const isOnDisk = !!lstatIfExists(directory);
  if (!isOnDisk && !loadContext.drafts.keys().some((path) => isInside(directory, path))) return [];
  const git = root === loadContext.root ? loadContext.git : undefined;
  if (!isOnDisk || !loadContext.isInGit || !isTrackedDirectory(directory, git, loadContext.prefix))
    return [readStoredItems(loadContext, source, PERSONAL_DIRECTORY)];
  const file = { label: posix.join(source.directory, PERSONAL_DIRECTORY), text: '' };
  const hint = `Its symlinks may point to any file on this machine, so it must be untracked. If you created it, run git rm -r --cached ${PERSONAL_DIRECTORY}.`;
  loadContext.problems.push(createErrorAt({ file, line: 1 }, 'Git tracks this personal directory.', hint));
  return [];
}
