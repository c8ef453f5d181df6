import { dirname, join } from 'node:path';
import { getClientProjectDirectory } from '../claude/user-paths.ts';
import { getUserSourceDirectory } from '../project/source-locations.ts';
import { MUTEX_DIRECTORY_NAME, type Project } from '../state/project.ts';
import { lstatIfExists, resolveRealPath } from '../system/files.ts';
import { withMutex } from '../system/mutex.ts';
import { SOURCE_FILE_NAME } from '../util/file-names.ts';
import { isInside } from '../util/paths.ts';

/** Runs `callback` under the mutex of the user source, for a command that has no project. */
export function withUserSourceMutex<T>(callback: () => T): T {
  return withMutex(join(resolveRealPath(getUserSourceDirectory()), MUTEX_DIRECTORY_NAME), callback);
}

/**
 * Returns the mutexes, in locking order, for the `paths` that another repository can also write: the user source, and
 * files included from outside the worktree. `project.mutexPath` covers all other paths, for all worktrees.
 */
export function findSourceMutexes(project: Project, paths: string[]): string[] {
  if (paths.length === 0) return [];
  const userDirectory = resolveRealPath(getUserSourceDirectory());
  // The file itself may be a symbolic link into a dotfiles repository.
  const userSource = resolveRealPath(join(userDirectory, SOURCE_FILE_NAME));
  const clientProjectsDirectory = dirname(getClientProjectDirectory(project.clientProjectPath));
  const directories = paths.flatMap((path) => {
    if (path === userSource || isInside(userDirectory, path)) return userDirectory;
    const isCoveredByProjectMutex = isInside(project.worktreeRoot, path) || isInside(clientProjectsDirectory, path);
    return isCoveredByProjectMutex || !lstatIfExists(dirname(path)) ? [] : dirname(path);
  });
  const mutexes = new Set(directories.map((directory) => join(directory, MUTEX_DIRECTORY_NAME)));
  return [...mutexes].filter((mutex) => mutex !== project.mutexPath).sort();
}
