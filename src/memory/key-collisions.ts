import { join } from 'node:path';
import { readClientProjects } from '../claude/probe/mirror.ts';
import { getClientProjectPath, getProjectKey } from '../claude/user-paths.ts';
import { getMirrorPath, MIRROR_DIRECTORY, readManifestFile } from '../project/manifest.ts';
import { ACTIVE_DIRECTORY } from '../state/memory-names.ts';
import type { Project } from '../state/project.ts';
import { listDirectory, lstatIfExists, realPathIfExists } from '../system/files.ts';
import { Refusal } from '../util/errors.ts';
import { describeKeyCollision, KEY_COLLISION_HINT, type MemoryLayout } from './model.ts';

/** Throws `Refusal` if another project uses the memory directories in `layout`. */
export function assertNoKeyCollision(project: Project, layout: MemoryLayout): void {
  const collidingProject = findCollidingProject(project, layout);
  if (collidingProject) throw new Refusal(`${describeKeyCollision(collidingProject)}.`, [KEY_COLLISION_HINT]);
}

/** Returns the path of another existing project that has the same client key, and thus the same memory directories. */
export function findCollidingProject(project: Project, { path, directories }: MemoryLayout): string | undefined {
  const ownMirror = getMirrorPath(project);
  const deployedPaths = listDirectory(join(path, MIRROR_DIRECTORY))
    .map(({ name }) => join(path, MIRROR_DIRECTORY, name))
    .filter((mirror) => mirror !== ownMirror)
    .flatMap((mirror) => readManifestFile(mirror).value?.knownPaths.at(-1) ?? []);
  // `.claude.json` can be megabytes long, so it is read only until this root has switched under the key.
  const isFirstSwitch =
    !lstatIfExists(ownMirror) ||
    [...directories].every(([name, { record }]) => name === ACTIVE_DIRECTORY && record === undefined);
  const key = getProjectKey(project.clientProjectPath);
  return [...deployedPaths, ...(isFirstSwitch ? Object.keys(readClientProjects()) : [])].find((candidate) => {
    const realPath =
      candidate !== project.clientProjectPath && getProjectKey(candidate) === key && realPathIfExists(candidate);
    return (
      realPath &&
      realPath !== project.clientProjectPath &&
      getProjectKey(realPath) === key &&
      getClientProjectPath(realPath) === realPath
    );
  });
}
