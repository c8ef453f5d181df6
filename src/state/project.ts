import { basename, join, posix } from 'node:path';
import { HATRACK_DIRECTORY } from '../util/file-names.ts';
import type { Repository, RootLocation } from '../util/git-types.ts';

export interface Project extends RootLocation {
  repository: Repository | undefined;
  /** The value of `--root`, which a suggested command must repeat. */
  rootArgument?: string;
  /** The path under which the client stores this project's memory and local-scope servers. */
  clientProjectPath: string;
  /** The directory that currently contains the personal state. */
  stateDirectory: string;
  /** The content store, which all worktrees and project roots share. */
  storeDirectory: string;
  mutexPath: string;
}

export function toRootRelativePath({ prefix }: Pick<RootLocation, 'prefix'>, path: string): string {
  return posix.relative(`/${prefix}`, `/${path}`);
}

/** Returns git's name for the linked worktree, or undefined in the main checkout and outside git. */
export function getWorktreeName({ repository }: Project): string | undefined {
  return repository && repository.gitDirectory !== repository.commonDirectory
    ? basename(repository.gitDirectory)
    : undefined;
}

export function isMainCheckout({ repository }: Project): boolean {
  return !repository || repository.gitDirectory === repository.commonDirectory;
}

/** The name of the mutex of a directory outside git. */
export const MUTEX_DIRECTORY_NAME = '.hatrack.lock';
export const STATE_DIRECTORY_OUTSIDE_GIT = `${HATRACK_DIRECTORY}/.state`;

/**
 * The state is in the git directory, which survives `git clean`, moves with the repository, and is separate per
 * worktree.
 */
export function getStateDirectory(
  { root, prefix }: Pick<RootLocation, 'root' | 'prefix'>,
  repository: Repository | undefined,
): string {
  if (!repository) return join(root, STATE_DIRECTORY_OUTSIDE_GIT);
  const segments = prefix.split('/').filter(Boolean);
  return join(repository.gitDirectory, 'hatrack', ...segments.map((segment) => `+${segment}`), 'state');
}

export function getSharedStoreDirectory({ commonDirectory }: Repository): string {
  return join(commonDirectory, 'hatrack', 'store');
}
