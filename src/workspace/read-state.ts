import { join } from 'node:path';
import { isServerEntry } from '../claude/project-paths.ts';
import { getClientStatePath, listProjectEntryNames } from '../claude/user-paths.ts';
import { computeDigest } from '../documents/digest.ts';
import { isMemoryPointer, MEMORY_POINTER, readMemoryPointer } from '../memory/pointer-setting.ts';
import { isManagedMemoryPath } from '../memory/read-pointers.ts';
import { type Address, type AppliedRecord, createRecord, getAddressKey, mergeRecords } from '../ownership/entries.ts';
import { isProjectLayer } from '../ownership/layers.ts';
import { isManagedAddress } from '../ownership/managed-addresses.ts';
import { readCopies } from '../project/hidden-file-copies.ts';
import { getMirrorPath, type ManifestFile, readManifestFile } from '../project/manifest.ts';
import { EMPTY_MANIFEST, MANIFEST_FILE_NAME, type Manifest, parseManifest } from '../state/manifest.ts';
import type { Project } from '../state/project.ts';
import type { ProjectState } from '../state/project-state.ts';
import { readText } from '../system/files.ts';
import { Refusal } from '../util/errors.ts';
import { readLock } from './read-lock.ts';
import { createEntryReader, type Snapshot } from './snapshot.ts';

/** Reads the stored state of `project`. With `isTeamOnly` it reads only the lock, as in a fresh clone. */
export function readState(project: Project, snapshot: Snapshot, isTeamOnly: boolean): ProjectState {
  const lock = readLock(snapshot);
  const readUnlessTeamOnly = (path: string): ManifestFile =>
    isTeamOnly ? { path, text: undefined, value: undefined } : readManifestFile(path);
  const manifestFile = readUnlessTeamOnly(join(project.stateDirectory, MANIFEST_FILE_NAME));
  const mirrorPath = getMirrorPath(project);
  const mirror = { path: mirrorPath, text: isTeamOnly ? undefined : readMirror(mirrorPath) };
  const mirrorManifest =
    mirror.text === undefined || mirror.text === manifestFile.text ? undefined : parseManifest(mirrorPath, mirror.text);
  const manifest = manifestFile.value ?? recoverFromMirror(mirrorManifest ?? EMPTY_MANIFEST, snapshot);

  const isWritable = (record: AppliedRecord): boolean => isWritableAddress(project, record);
  const invalidRecord = [manifest.entries, manifest.stashed]
    .flat(2)
    .find((record) => isProjectLayer(record) && !isWritable(record));
  if (invalidRecord)
    throw new Refusal(`${manifestFile.path} lists ${invalidRecord.path}, which is not a file that hatrack manages.`, [
      'Delete that manifest.',
    ]);
  // The client's state file is in the home directory like the mirror, so its servers outlive the repository.
  const servers = (mirrorManifest?.entries ?? []).filter((record) => !isProjectLayer(record));
  const knownRecords = mergeRecords([...servers, ...manifest.entries].filter(isWritable), lock.records);
  const { copies, ...copiesFile } = readCopies(project, isTeamOnly ? undefined : manifest);
  const records = manifest.stashed.reduce(
    (merged, stashed) => mergeRestoredRecords(merged, stashed, snapshot),
    knownRecords,
  );
  return {
    manifest,
    stored: { manifest: manifestFile, mirror, copies: copiesFile },
    lock,
    copies,
    records: manifest.memoryOwner === undefined ? records : refreshPointerRecord(project, manifest, records, snapshot),
    foreignRecords: manifest.entries.filter((record) => !isWritable(record)),
  };
}

export function isWritableAddress({ clientProjectPath }: Project, address: Address): boolean {
  const { layer, path, selector } = address;
  if (isProjectLayer(address)) return isManagedAddress(address);
  const isProjectServer =
    isServerEntry(selector) &&
    selector.keys.length === 4 &&
    listProjectEntryNames(clientProjectPath).includes(selector.keys[1] as string);
  return layer === 'local' && path === getClientStatePath() && isProjectServer;
}

/**
 * Replaces the pointer's record with its current value, because a switch in another worktree rewrites the pointer and
 * is not a manual edit. A pointer to a custom directory is unmanaged.
 */
function refreshPointerRecord(
  project: Project,
  { knownPaths }: Manifest,
  records: AppliedRecord[],
  snapshot: Snapshot,
): AppliedRecord[] {
  const path = readMemoryPointer(snapshot.getProjectFile(MEMORY_POINTER.path).content);
  if (path === undefined) return records;
  const otherRecords = records.filter((record) => !isMemoryPointer(record));
  return isManagedMemoryPath(project, knownPaths, path)
    ? [...otherRecords, createRecord({ ...MEMORY_POINTER, body: JSON.stringify(path) })]
    : otherRecords;
}

function readMirror(path: string): string | undefined {
  try {
    return readText(path);
  } catch {
    // An unreadable home directory is equivalent to a missing mirror.
    return undefined;
  }
}

/** Returns `mirror` if it describes this worktree. In a new clone at the same path, only its server records apply. */
function recoverFromMirror(mirror: Manifest, snapshot: Snapshot): Manifest {
  const personalRecords = mirror.entries.filter((record) => isProjectLayer(record) && isManagedAddress(record));
  const readEntry = createEntryReader(snapshot);
  // Only hatrack writes block markers, so they identify the worktree even after manual edits.
  const hasBlock = personalRecords.some(
    (record) => record.selector.type === 'block' && readEntry(record) !== undefined,
  );
  if (personalRecords.length === 0 || hasBlock || isOutputPresent(personalRecords, snapshot)) return mirror;
  const entries = mirror.entries.filter((record) => !isProjectLayer(record));
  return { ...EMPTY_MANIFEST, entries, ownsMemory: mirror.ownsMemory };
}

/** Adds the `stashed` records whose files `git stash` has restored. */
function mergeRestoredRecords(records: AppliedRecord[], stashed: AppliedRecord[], snapshot: Snapshot): AppliedRecord[] {
  const hashes = new Map(records.map((record) => [getAddressKey(record), record.hashes.join()]));
  const otherRecords = stashed.filter((record) => hashes.get(getAddressKey(record)) !== record.hashes.join());
  return otherRecords.length > 0 && isOutputPresent(otherRecords, snapshot)
    ? mergeRecords(otherRecords, records)
    : records;
}

/**
 * Whether the files of `records` exist as hatrack's output, rather than as equal unmanaged content. One unmodified
 * block is sufficient. Otherwise every whole file must be unmodified or, if there is none, every entry.
 */
function isOutputPresent(records: AppliedRecord[], snapshot: Snapshot): boolean {
  const isUnmodified = createUnmodifiedPredicate(snapshot);
  const files = records.filter(({ selector }) => selector.type === 'file');
  return (
    records.some((record) => record.selector.type === 'block' && isUnmodified(record)) ||
    (files.length > 0 ? files : records).every(isUnmodified)
  );
}

export function createUnmodifiedPredicate(snapshot: Snapshot): (record: AppliedRecord) => boolean {
  const readEntry = createEntryReader(snapshot);
  return (record) => {
    const body = readEntry(record);
    return body !== undefined && record.hashes.includes(computeDigest(record, body));
  };
}
