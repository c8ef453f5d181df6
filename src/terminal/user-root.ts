import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import {
  createProject,
  findClientConfiguration,
  findProjectWithState,
  hasProjectSource,
  openProject,
} from '../project/open-project.ts';
import { getUserSourceDirectory, hasUserSource, isUserSourceDirectory } from '../project/source-locations.ts';
import { applySteps } from '../reconcile/apply.ts';
import { withUserSourceMutex } from '../reconcile/source-mutexes.ts';
import type { Project } from '../state/project.ts';
import { lstatIfExists, realPathIfExists, resolveRealPath } from '../system/files.ts';
import { findRepository } from '../system/repository.ts';
import { HATRACK_DIRECTORY, SOURCE_FILE_NAME } from '../util/file-names.ts';
import type { Invocation } from './invocation.ts';

/**
 * The home directory is not a project. When run there without `--root`, returns `invocation` with the user source's
 * directory as its root, and creates the user source if it is missing.
 */
export function resolveUserRoot(invocation: Invocation): Invocation {
  if (invocation.root !== undefined || realPathIfExists('.') !== realPathIfExists(homedir())) return invocation;
  if (!hasUserSource() && !invocation.hasFlag('dryRun')) {
    const path = resolveRealPath(join(getUserSourceDirectory(), SOURCE_FILE_NAME));
    withUserSourceMutex(() => {
      if (!hasUserSource())
        applySteps([{ type: 'write', path, before: undefined, after: '', mode: undefined, durable: true }]);
    });
  }
  return { ...invocation, root: findUserRoot() };
}

/** Opens the directory of the user source as a project. The directory need not exist. */
export function openUserRoot(): Project {
  const root = findUserRoot();
  return createProject(root, findRepository(root));
}

export function isUserRoot({ root }: Project): boolean {
  return root === findUserRoot();
}

/** Returns the real directory of the user source, also if a dotfiles manager links the source and `.hatrack` separately. */
function findUserRoot(): string {
  const directory = dirname(resolveRealPath(join(getUserSourceDirectory(), HATRACK_DIRECTORY)));
  return isUserSourceDirectory(directory, undefined) ? directory : resolveRealPath(getUserSourceDirectory());
}

/**
 * Opens the project at `root` or around the working directory. Opens the directory of the user source instead if the
 * working directory cannot be a project, or has no repository, source or state.
 */
export function openProjectOrUserRoot(root: string | undefined): Project {
  const project = openProject(root);
  if (root !== undefined) return project;
  const isProject = project.isInGit || hasProjectSource(project) || !!lstatIfExists(project.stateDirectory);
  // After `clean` in a subdirectory, the directory that has the history is no longer the root.
  const candidate = isProject ? project : findProjectWithState(project.root);
  return candidate && !findClientConfiguration(candidate) ? candidate : openUserRoot();
}

/** Like `openProjectOrUserRoot`, for a command that needs an existing source. */
export function openProjectOrUserSource(root: string | undefined): Project {
  return hasUserSource() ? openProjectOrUserRoot(root) : openProject(root);
}
