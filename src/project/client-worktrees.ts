import { join, resolve } from 'node:path';
import { CLIENT_WORKTREES_DIRECTORY } from '../claude/project-paths.ts';
import type { Project } from '../state/project.ts';
import { findRepository } from '../system/repository.ts';
import { isInside } from '../util/paths.ts';
import { readManifest } from './manifest.ts';
import { createProject } from './open-project.ts';

/** Returns the profile that `project` inherits from the main checkout, if any. */
export function getInheritedProfile(project: Project): string | undefined {
  const mainProject = findFollowedProject(project);
  return mainProject && readManifest(mainProject).profile;
}

/** Returns the main checkout's root if `project` is in a client-created worktree and only that root has a profile. */
export function findFollowedProject(project: Project): Project | undefined {
  const { clientProjectPath, prefix, worktreeRoot } = project;
  if (
    !isInside(join(clientProjectPath, CLIENT_WORKTREES_DIRECTORY), worktreeRoot) ||
    readManifest(project).profile !== undefined
  )
    return undefined;
  const mainProject = createProject(resolve(clientProjectPath, prefix), findRepository(clientProjectPath));
  return readManifest(mainProject).profile === undefined ? undefined : mainProject;
}
