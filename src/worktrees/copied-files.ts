import { join, resolve } from 'node:path';
import {
  CLIENT_WORKTREES_DIRECTORY,
  isScopeRule,
  isWholeFileOnly,
  PERSONAL_INSTRUCTIONS_PATH,
  PERSONAL_SETTINGS_PATH,
  WORKTREE_INCLUDE_PATH,
} from '../claude/project-paths.ts';
import { SWITCH_COMMAND } from '../claude/switch-command.ts';
import { computeDigest } from '../documents/digest.ts';
import { type Selector, WHOLE_FILE } from '../documents/selector.ts';
import { isMemoryPointer, MEMORY_POINTER, readMemoryPointer } from '../memory/pointer-setting.ts';
import { isManagedMemoryPath } from '../memory/read-pointers.ts';
import { isCopiedToWorktrees } from '../ownership/audience.ts';
import { type AppliedRecord, createRecord, getAddressKey } from '../ownership/entries.ts';
import { readExcludedPaths } from '../project/git-excludes.ts';
import { listFormerRecords, listRecordsAtTime, wasEjected } from '../project/history.ts';
import { readManifest } from '../project/manifest.ts';
import { createProject } from '../project/open-project.ts';
import { type Project, toRootRelativePath } from '../state/project.ts';
import { isCaseInsensitive } from '../system/case-sensitivity.ts';
import { getModifiedTime, lstatIfExists, readText, realPathIfExists, statIfExists } from '../system/files.ts';
import { openLargeContent } from '../system/large-files.ts';
import { findRepository, listLinkedWorktrees } from '../system/repository.ts';
import { type Content, toText } from '../util/content.ts';
import { isBareRepository } from '../util/git-types.ts';
import { compileIgnoreList } from '../util/glob.ts';
import { isInside } from '../util/paths.ts';
import { createEntryReader, createSnapshot, type Snapshot } from '../workspace/snapshot.ts';
import type { Workspace } from '../workspace/workspace.ts';

/** A hash that matches no content, so that a copy that is not verifiably hatrack's output counts as a manual edit. */
const UNVERIFIED_HASH = 'unproved';

/** Returns the main checkout's project if the workspace is a linked worktree without a deployed profile. */
export function findInheritedProject({ project, primaryRoot, state }: Workspace): Project | undefined {
  const { repository, prefix } = project;
  if (
    primaryRoot?.relation !== 'main checkout' ||
    !repository ||
    isBareRepository(repository) ||
    state.manifest.profile !== undefined
  )
    return undefined;
  return createProject(resolve(repository.mainRoot, prefix), findRepository(repository.mainRoot));
}

/** Infers records for hatrack's entries in the personal files that the client copied into this worktree. */
export function inferCopiedRecords(workspace: Workspace): AppliedRecord[] {
  const main = findInheritedProject(workspace);
  // An ejected file can equal the main checkout's output, but is the user's.
  if (!main || wasEjected(workspace.project)) return [];
  const { project, snapshot } = workspace;
  return createRecordInferrer(main)(project, snapshot, [
    ...listCopiedPaths(main),
    ...listCopiedLocalPaths(main, project),
  ]);
}

/** The manifest of `main` verifies the copies of its current profile, and its history those of earlier profiles. */
function createRecordInferrer(
  main: Project,
): (project: Project, snapshot: Snapshot, paths: string[]) => AppliedRecord[] {
  const { entries } = readManifest(main);
  const hashesByAddress = new Map(entries.map((record) => [getAddressKey(record), record.hashes]));
  let knownRecords: Map<string, AppliedRecord[]> | undefined;
  const getKnownRecords = (): Map<string, AppliedRecord[]> =>
    (knownRecords ??= Map.groupBy([...entries, ...listFormerRecords(main)], getAddressKey));
  return (project, snapshot, paths) => {
    const readEntry = createEntryReader(snapshot);
    return paths.flatMap((path) => {
      const { content, gitStatus, error } = snapshot.getProjectFile(path);
      if (content === undefined || gitStatus || error) return [];
      if (path === PERSONAL_SETTINGS_PATH) return inferSettingRecords(main, project, snapshot);
      return inferSelectors(path, content).flatMap((selector): AppliedRecord | [] => {
        const address = { layer: 'personal', path, selector } as const;
        const body = readEntry(address);
        if (body === undefined || (body === '' && selector.type === 'head')) return [];
        const hash = computeDigest(address, body);
        const key = getAddressKey(address);
        const recordedHashes = hashesByAddress.get(key);
        if (
          recordedHashes?.includes(hash) ||
          getKnownRecords()
            .get(key)
            ?.some(({ hashes }) => hashes.includes(hash))
        )
          return { ...address, hashes: [hash] };
        return { ...address, hashes: recordedHashes ?? [UNVERIFIED_HASH] };
      });
    });
  };
}

/**
 * A tool may also copy the settings of another linked worktree, which have a memory pointer. A switch changes the pointer
 * without its record, so the value alone identifies it.
 */
function inferSettingRecords(main: Project, project: Project, snapshot: Snapshot): AppliedRecord[] {
  const selectCopies = (origin: Project): AppliedRecord[] =>
    selectCopiedSettings(listRecordsAtTime(origin, readManifest(origin).entries, getCreationTime(project)), snapshot);
  const pointer = readMemoryPointer(snapshot.getProjectFile(PERSONAL_SETTINGS_PATH).content);
  if (!isManagedMemoryPath(main, [], pointer)) return selectCopies(main);
  const copies = [main, ...listWorktreeProjects(main)]
    .map(selectCopies)
    .reduce((longest, records) => (records.length > longest.length ? records : longest));
  const pointerRecord = createRecord({ ...MEMORY_POINTER, body: JSON.stringify(pointer) });
  return [...copies.filter((record) => !isMemoryPointer(record)), pointerRecord];
}

/**
 * Returns the settings among `originalRecords` that are unchanged in a worktree's `snapshot`. A setting has no marker,
 * and the user may write an equal one, so the file counts as a copy only if it has all of their addresses.
 */
function selectCopiedSettings(originalRecords: AppliedRecord[], snapshot: Snapshot): AppliedRecord[] {
  const readEntry = createEntryReader(snapshot);
  const records: AppliedRecord[] = [];
  for (const { layer, path, selector, hashes } of originalRecords) {
    if (path !== PERSONAL_SETTINGS_PATH) continue;
    const address = { layer, path, selector };
    const body = readEntry(address);
    if (body === undefined) return [];
    const hash = computeDigest(address, body);
    if (hashes.includes(hash)) records.push({ ...address, hashes: [hash] });
  }
  return records;
}

/** git writes `commondir` only when it creates a linked worktree, which is when the client copies files into it. */
function getCreationTime({ repository }: Project): number {
  return repository ? getModifiedTime(join(repository.gitDirectory, 'commondir')) : 0;
}

/** Returns the selectors of the entries that a copied file can contain, judging by its block markers. */
function inferSelectors(path: string, content: Content): Selector[] {
  if (isWholeFileOnly(path)) return [WHOLE_FILE];
  const markers = [...toText(content).matchAll(/^<!-- hatrack:begin (.+) -->/gm)];
  const blocks = markers.map(([, id]): Selector => ({ type: 'block', id: id as string }));
  if (path === PERSONAL_INSTRUCTIONS_PATH) return blocks;
  if (blocks.length === 0) return [WHOLE_FILE];
  return isScopeRule(path) ? blocks : [{ type: 'head' }, ...blocks];
}

/** Returns the project of each linked worktree of `main`, or none if `main` is a nested root. */
function listWorktreeProjects(main: Project, candidateRoots?: string[]): Project[] {
  const worktreeRoots = main.repository && !main.prefix ? (candidateRoots ?? listLinkedWorktrees(main.repository)) : [];
  return worktreeRoots.flatMap((worktreeRoot) => {
    const repository = findRepository(worktreeRoot);
    return repository?.worktreeRoot === worktreeRoot ? createProject(worktreeRoot, repository) : [];
  });
}

/** Returns the roots of the worktrees without a deployed profile whose copied files differ from those in `main`. */
export function findStaleWorktrees(main: Project, candidateRoots?: string[]): string[] {
  const projects = listWorktreeProjects(main, candidateRoots).filter(canHaveCopies);
  if (projects.length === 0) return [];
  const paths = listCopiedPaths(main);
  const hashes = new Map<string, string | undefined>();
  const getFileHash = (path: string): string | undefined => hashes.getOrInsertComputed(path, hashFile);
  const hasDifferentFile = ({ root }: Project): boolean => {
    const isClientWorktree = isInside(join(main.worktreeRoot, CLIENT_WORKTREES_DIRECTORY), root);
    if (!isClientWorktree && !paths.some((path) => lstatIfExists(join(root, path)))) return false;
    return paths.some((path) => getFileHash(join(root, path)) !== getFileHash(join(main.root, path)));
  };
  const hasOutdatedEntry = createOutdatedEntryTest(main, readManifest(main).entries);
  return projects.filter((project) => hasDifferentFile(project) || hasOutdatedEntry(project)).map(({ root }) => root);
}

/**
 * Returns a test for whether a worktree's local files have a copied entry that `currentRecords` lack. These files also
 * have unmanaged content, and the client loads the originals too, so no other difference matters.
 */
export function createOutdatedEntryTest(main: Project, currentRecords: AppliedRecord[]): (project: Project) => boolean {
  const inferRecords = createLocalRecordInferrer(main);
  const hashesByAddress = new Map(currentRecords.map((record) => [getAddressKey(record), record.hashes]));
  return (project) =>
    inferRecords(project).some(
      (record) => !record.hashes.some((hash) => hashesByAddress.get(getAddressKey(record))?.includes(hash)),
    );
}

/** Returns a function that infers the records of the entries that a worktree's local files have copied from `main`. */
export function createLocalRecordInferrer(main: Project): (project: Project) => AppliedRecord[] {
  const inferRecords = createRecordInferrer(main);
  return (project) =>
    canHaveCopies(project)
      ? inferRecords(project, createSnapshot(project, undefined), listCopiedLocalPaths(main, project))
      : [];
}

function canHaveCopies(project: Project): boolean {
  return readManifest(project).profile === undefined && !wasEjected(project);
}

/**
 * Returns the paths of the local files in `project` that the user may have had copied from `main`. Markers identify the
 * copied blocks, but a setting may equal the original by chance. A symlink may lead to the original.
 */
function listCopiedLocalPaths(main: Project, { root, prefix }: Project): string[] {
  return [PERSONAL_INSTRUCTIONS_PATH, PERSONAL_SETTINGS_PATH].filter(
    (path) =>
      realPathIfExists(join(root, path)) === join(root, path) &&
      (path === PERSONAL_INSTRUCTIONS_PATH || readWorktreeInclude(main)?.(prefix + path)),
  );
}

/** Returns a test for whether the `.worktreeinclude` of `project` selects a repository path, if that file exists. */
export function readWorktreeInclude({ worktreeRoot }: Project): ((path: string) => boolean) | undefined {
  const path = join(worktreeRoot, WORKTREE_INCLUDE_PATH);
  const content = readText(path);
  return content === undefined ? undefined : compileIgnoreList(content, isCaseInsensitive(path));
}

/** The `/profile` command counts as missing, because it is not part of a profile and needs no copy. */
function hashFile(path: string): string | undefined {
  if (!statIfExists(path)?.isFile()) return undefined;
  const isSwitchCommand = path.endsWith(join(SWITCH_COMMAND.path)) && readText(path) === SWITCH_COMMAND.text;
  return isSwitchCommand ? undefined : openLargeContent(path, 0, '').hash;
}

/**
 * Returns the root-relative paths of the files that the client copies into worktrees. A path stays in the exclude list
 * while a worktree without a profile has that file.
 */
function listCopiedPaths(main: Project): string[] {
  return readExcludedPaths(main)
    .map((path) => toRootRelativePath(main, path))
    .filter((path) => isCopiedToWorktrees({ layer: 'personal', path }));
}
