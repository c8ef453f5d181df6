import { join, resolve } from 'node:path';
import { readClientProjects } from '../claude/probe/mirror.ts';
import { getConfigDirectory } from '../claude/user-paths.ts';
import type { Manifest } from '../state/manifest.ts';
import { type Project, STATE_DIRECTORY_OUTSIDE_GIT } from '../state/project.ts';
import { planStateWrite, type Step } from '../state/steps.ts';
import { ignoreReadErrors, listDirectory, lstatIfExists, readText, realPathIfExists } from '../system/files.ts';
import { getUserStateDirectory } from '../system/locations.ts';
import { findRepository, listWorktreeRecords } from '../system/repository.ts';
import { hashContent } from '../util/content.ts';
import { MIRROR_DIRECTORY, readManifestFile } from './manifest.ts';
import { listStateDirectories } from './open-project.ts';

const getRegistryDirectory = (): string => join(getUserStateDirectory(), 'checkouts');

/** Each root has its own file, so that deploys in different repositories need no common mutex. */
function getCheckoutRecordPath(root: string): string {
  return join(getRegistryDirectory(), hashContent(root));
}

/** Plans the record by which `--all` and a profile rename find `project`, unless it exists. */
export function planCheckoutRecord({ root }: Project): Step[] {
  const path = getCheckoutRecordPath(root);
  if (ignoreReadErrors(() => lstatIfExists(path))) return [];
  return planStateWrite(path, undefined, root, false).map((step) => ({ ...step, isOptional: true }));
}

/** Lists the roots that have had a deploy or a run and still exist. A root may have been cleaned since. */
export function listCheckoutRoots(): string[] {
  const recordedRoots = listDirectory(getRegistryDirectory()).flatMap(({ name }) => {
    const root = readText(join(getRegistryDirectory(), name)) ?? '';
    return hashContent(root) === name ? root : [];
  });
  // Earlier releases wrote no record, but the manifest mirror of a main checkout names its root.
  const mirroredRoots = listMirroredManifests().flatMap(({ knownPaths }) => knownPaths.slice(-1));
  const isGone = (root: string) => ignoreReadErrors(() => realPathIfExists(root) !== root);
  const knownRoots = [...recordedRoots, ...mirroredRoots].filter((root) => !isGone(root));
  // A moved checkout has no record until its next deploy.
  const directories = new Set([...knownRoots, '.', ...Object.keys(readClientProjects())]);
  const foundRoots = [...directories].flatMap(
    (directory) => ignoreReadErrors(() => findRootsWithState(directory)) ?? [],
  );
  return [...new Set([...knownRoots, ...foundRoots.filter((root) => !isGone(root))])].sort();
}

/** Returns the roots that have state in any checkout of the repository around `directory`, or else in `directory`. */
function findRootsWithState(directory: string): string[] {
  const realPath = realPathIfExists(directory);
  if (!realPath) return [];
  const repository = findRepository(realPath);
  if (!repository) return lstatIfExists(join(realPath, STATE_DIRECTORY_OUTSIDE_GIT)) ? [realPath] : [];
  const mainCheckout = { worktreeRoot: repository.mainRoot, gitDirectory: repository.commonDirectory };
  return (
    [repository, mainCheckout, ...listWorktreeRecords(repository)]
      // The records of a copied repository name the worktrees of the original.
      .filter(({ worktreeRoot, gitDirectory }) => findRepository(worktreeRoot)?.gitDirectory === gitDirectory)
      .flatMap(({ worktreeRoot, gitDirectory }) =>
        listStateDirectories(gitDirectory).map(([prefix]) => resolve(worktreeRoot, prefix)),
      )
  );
}

export function listMirroredManifests(): Manifest[] {
  const projectsDirectory = join(getConfigDirectory(), 'projects');
  return listDirectory(projectsDirectory).flatMap((project) => {
    const directory = join(projectsDirectory, project.name, MIRROR_DIRECTORY);
    return listDirectory(directory)
      .filter(({ name }) => name.endsWith('.json'))
      .flatMap(({ name }) => readManifestFile(join(directory, name)).value ?? []);
  });
}
