import { accessSync, constants } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { PERSONAL_SETTINGS_PATH } from '../claude/project-paths.ts';
import { getClientProjectDirectory, getProjectKey } from '../claude/user-paths.ts';
import { readManifest, readManifestFile } from '../project/manifest.ts';
import { listStateDirectories } from '../project/open-project.ts';
import { EMPTY_MANIFEST, MANIFEST_FILE_NAME } from '../state/manifest.ts';
import { ACTIVE_DIRECTORY, STASH_PREFIX } from '../state/memory-names.ts';
import { isMainCheckout, type Project } from '../state/project.ts';
import { lstatIfExists, readText, realPathIfExists, resolveRealPath } from '../system/files.ts';
import { findRepository, listWorktreeRecords } from '../system/repository.ts';
import { getErrorCode } from '../util/errors.ts';
import type { Repository } from '../util/git-types.ts';
import { tryParseJson } from '../util/json.ts';
import { isInside, isInWorktree, listAncestorDirectories } from '../util/paths.ts';
import type { MemoryLayout, ObservedMemory, PointerReference } from './model.ts';
import { getManagedDirectoryName, isManagedDirectory, readMemoryPointer } from './pointer-setting.ts';

/** Returns the directory that the managed pointer of `project` names, or undefined if there is none or it is custom. */
export function readManagedPointer(project: Project): string | undefined {
  if (isMainCheckout(project)) return undefined;
  const path = readMemoryPointer(readText(join(project.root, PERSONAL_SETTINGS_PATH)));
  const { memoryOwner, knownPaths } = path === undefined ? EMPTY_MANIFEST : readManifest(project);
  return memoryOwner !== undefined && isManagedMemoryPath(project, knownPaths, path) ? path : undefined;
}

/** After a move, or with another home directory, a worktree still points at the previous memory directory. */
export function isManagedMemoryPath(
  { clientProjectPath }: Project,
  knownPaths: string[],
  path: string | undefined,
): boolean {
  return (
    isManagedDirectory(path) &&
    [clientProjectPath, ...knownPaths].some((knownPath) => getProjectKey(knownPath) === basename(dirname(path)))
  );
}

/** Returns the name of the memory directory of a session that started in `cwd` without `hatrack run`. */
export function getMemoryDirectoryForCwd(clientProjectPath: string, cwd: string): string {
  return findPointerTarget(clientProjectPath, cwd) ?? ACTIVE_DIRECTORY;
}

/** Returns the name of the managed memory directory that the personal settings in effect in `cwd` point at, if any. */
export function findPointerTarget(clientProjectPath: string, cwd: string): string | undefined {
  const { worktreeRoot = cwd } = findRepository(cwd) ?? {};
  const paths = listAncestorDirectories(cwd)
    .filter((directory) => isInside(worktreeRoot, directory))
    .map((directory) => readMemoryPointer(readText(join(directory, PERSONAL_SETTINGS_PATH))));
  return getManagedDirectoryName(getClientProjectDirectory(clientProjectPath), paths.find(Boolean));
}

/** Reads the pointers of the project roots in other worktrees. */
export function readWorktreePointers(project: Project): Pick<ObservedMemory, 'pointerReferences' | 'unreachable'> {
  const pointers: Pick<ObservedMemory, 'pointerReferences' | 'unreachable'> = {
    pointerReferences: [],
    unreachable: [],
  };
  for (const worktree of project.repository ? listWorktreeRecords(project.repository) : []) {
    for (const [prefix, stateDirectory] of listStateDirectories(worktree.gitDirectory)) {
      if (stateDirectory === project.stateDirectory) continue;
      const { value, ...manifest } = readManifestFile(join(stateDirectory, MANIFEST_FILE_NAME));
      const owner = value?.memoryOwner;
      if (!value || !owner) continue;
      const settings = readWorktreeSettings(worktree, prefix);
      if (settings && isManagedMemoryPath(project, value.knownPaths, readMemoryPointer(settings.text)))
        pointers.pointerReferences.push({ owner, settings, manifest: { ...manifest, value } });
      // After a move or copy of the repository, the worktree points at the memory of the earlier path.
      else if (
        !settings &&
        getProjectKey(value.knownPaths.at(-1) ?? project.clientProjectPath) === getProjectKey(project.clientProjectPath)
      )
        pointers.unreachable.push({
          owner,
          root: resolve(worktree.worktreeRoot, prefix),
          isMissing: !lstatIfExists(worktree.worktreeRoot),
        });
    }
  }
  return pointers;
}

/** Returns the personal settings of the root at `prefix`, or undefined if hatrack cannot read or rewrite them. */
export function readWorktreeSettings(
  { worktreeRoot, gitDirectory }: Pick<Repository, 'worktreeRoot' | 'gitDirectory'>,
  prefix: string,
): PointerReference['settings'] | undefined {
  try {
    const realRoot = realPathIfExists(worktreeRoot);
    if (!realRoot || findRepository(realRoot)?.gitDirectory !== gitDirectory) return undefined;
    const settings = readSettingsFile(resolveRealPath(join(realRoot, prefix, PERSONAL_SETTINGS_PATH)));
    if (!settings.text.trim()) return settings;
    if (!isInWorktree(realRoot, settings.path) || !tryParseJson(settings.text)) return undefined;
    accessSync(dirname(settings.path), constants.W_OK);
    return settings;
  } catch (error) {
    if (getErrorCode(error)) return undefined;
    throw error;
  }
}

/**
 * Returns the settings files in `paths` that point at a profile's memory. They have no manifest, so `owner` is the
 * directory's current owner.
 */
export function readPointerReferences(paths: string[], layout: MemoryLayout): PointerReference[] {
  return paths.map(readSettingsFile).flatMap((settings) => {
    const directory = getManagedDirectoryName(layout.path, readMemoryPointer(settings.text));
    const owner = directory === ACTIVE_DIRECTORY ? layout.activeOwner : directory?.slice(STASH_PREFIX.length);
    return owner ? { owner, settings } : [];
  });
}

function readSettingsFile(path: string): PointerReference['settings'] {
  return { path, text: readText(path) ?? '', mode: (lstatIfExists(path)?.mode ?? 0) & 0o7777 };
}
