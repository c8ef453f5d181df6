import { basename } from 'node:path';
import { isPersonalByName } from '../claude/project-paths.ts';
import { realPathIfExists } from '../system/files.ts';
import type { GitView } from '../system/git.ts';
import { getErrorCode } from '../util/errors.ts';
import { isInPersonalDirectory } from '../util/file-names.ts';
import { isTracked, type RootLocation } from '../util/git-types.ts';
import { isInside, isInWorktree, toRelativePath } from '../util/paths.ts';

/** Restricts the files that a source, or an import in its text, may read. */
export interface ReadPolicy {
  /** The directory that reads must stay inside: the repository or the package. Undefined for the user's own files. */
  boundary: string | undefined;
  /** The content is shared with other people, so only files that a clone contains may be read. */
  isShared?: boolean;
}

export type ReadDenial = 'outside' | 'personal';

export interface ReadContext extends Pick<RootLocation, 'worktreeRoot'> {
  git: GitView | undefined;
}

/** Returns realpath(`path`), or undefined if the path is missing, is too long or contains a symlink loop. */
export function tryRealPath(path: string): string | undefined {
  try {
    return realPathIfExists(path);
  } catch (error) {
    if (getErrorCode(error) === 'ELOOP' || getErrorCode(error) === 'ENAMETOOLONG') return undefined;
    throw error;
  }
}

/** Returns why reading `realPath` is denied, or undefined if it is allowed. Every read that a source requests uses it. */
export function checkReadPolicy(
  context: ReadContext,
  { boundary, isShared }: ReadPolicy,
  realPath: string,
): ReadDenial | undefined {
  if (boundary !== undefined && !isInWorktree(boundary, realPath)) return 'outside';
  const isPackageBoundary = boundary !== undefined && boundary !== context.worktreeRoot;
  if (!isShared || isPackageBoundary) return undefined;
  return isPersonalByName(basename(realPath)) || isGitIgnored(context, realPath) ? 'personal' : undefined;
}

/**
 * Returns the policy for reads that the file at `path` requests. A tracked file came with the clone, so it is confined
 * to the worktree regardless of its name and of which file imported it.
 */
export function getFileReadPolicy({ git, worktreeRoot }: ReadContext, path: string): ReadPolicy {
  const isTrackedFile =
    isInside(worktreeRoot, path) && isTracked({ gitStatus: git?.getStatus(toRelativePath(worktreeRoot, path)) });
  return { boundary: isTrackedFile ? worktreeRoot : undefined };
}

/** Returns whether git ignores the existing file at `path`. A file in a submodule does not count as ignored. */
export function isGitIgnored({ git, worktreeRoot }: ReadContext, path: string): boolean {
  const repositoryPath = toRelativePath(worktreeRoot, path);
  // The personal directory's .gitignore may be missing until the next change restores it.
  if (isInPersonalDirectory(repositoryPath)) return true;
  if (!git || git.getStatus(repositoryPath)) return false;
  const segments = repositoryPath.split('/');
  return !segments.some((_, depth) => depth > 0 && git.getStatus(segments.slice(0, depth).join('/')) === 'repository');
}
