import { join } from 'node:path';
import { isWholeFileOnly } from '../claude/project-paths.ts';
import { type AppliedRecord, getAddressKey } from '../ownership/entries.ts';
import {
  type BodyReference,
  EJECT_LABEL,
  HISTORY_DIRECTORY,
  type HistoryEntry,
  mapBodies,
  parseHistoryEntry,
} from '../state/history.ts';
import type { Project } from '../state/project.ts';
import { isHash } from '../state/store.ts';
import { getModifiedTime, listDirectory, listTree, lstatIfExists, readFile, readText } from '../system/files.ts';
import { createContentReader } from '../system/large-files.ts';
import { type Content, hashContent } from '../util/content.ts';
import { Refusal } from '../util/errors.ts';
import { HATRACK_DIRECTORY, isInPersonalDirectory } from '../util/file-names.ts';

/** Returns the sequence numbers of the history entries in `stateDirectory`, in ascending order. */
export function listHistoryNumbers(stateDirectory: string): number[] {
  return listDirectory(join(stateDirectory, HISTORY_DIRECTORY))
    .filter(({ name }) => /^\d+\.json$/.test(name))
    .map(({ name }) => Number.parseInt(name, 10))
    .sort((a, b) => a - b);
}

export function listHistoryFiles(stateDirectory: string): string[] {
  return listHistoryNumbers(stateDirectory).map((sequenceNumber) =>
    join(stateDirectory, HISTORY_DIRECTORY, `${sequenceNumber}.json`),
  );
}

/** Reads the history entry at `path` without loading its bodies. Returns undefined if it is damaged. */
export function readHistoryEntry(project: Project, path: string): HistoryEntry<BodyReference> | undefined {
  return parseHistoryEntry(project, path, readText, listTree);
}

/** Returns each record that a change in the history of `project` has replaced or removed. */
export function listFormerRecords(project: Project): AppliedRecord[] {
  return listHistoryFiles(project.stateDirectory)
    .flatMap((path) => readHistoryEntry(project, path)?.entries ?? [])
    .flatMap(({ layer, path, selector, record }) => (record ? { layer, path, selector, hashes: record.hashes } : []));
}

/** Returns the records that `project` had at `time`, by reverting the later changes in its history on `currentRecords`. */
export function listRecordsAtTime(project: Project, currentRecords: AppliedRecord[], time: number): AppliedRecord[] {
  const records = new Map(currentRecords.map((record) => [getAddressKey(record), record]));
  const laterFiles = listHistoryFiles(project.stateDirectory).filter((path) => getModifiedTime(path) > time);
  for (const change of laterFiles.reverse().flatMap((path) => readHistoryEntry(project, path)?.entries ?? [])) {
    if (change.record) records.set(getAddressKey(change), change.record);
    else records.delete(getAddressKey(change));
  }
  return [...records.values()];
}

/** Whether the history of `project` has a `clean --eject`, which left outputs as unmanaged files. */
export function wasEjected(project: Project): boolean {
  return listHistoryFiles(project.stateDirectory).some(
    (path) => readHistoryEntry(project, path)?.label === EJECT_LABEL,
  );
}

export function readLastHistoryEntry(project: Project): { path: string; entry: HistoryEntry } | undefined {
  const path = listHistoryFiles(project.stateDirectory).at(-1);
  if (!path) return undefined;
  const throwDamaged = (): never => {
    throw new Refusal(`${path} is damaged, so this change cannot be undone.`, [
      'Delete it to undo the change before it.',
    ]);
  };
  const readContent = createContentReader();
  const loadBody = (body: BodyReference, name: string): Content => {
    if (typeof body === 'string') return body;
    const { hash, path: file } = body;
    const stats = isHash(hash) ? lstatIfExists(file) : undefined;
    if (!stats) return throwDamaged();
    const canBeLarge = isWholeFileOnly(name) || name.includes(`${HATRACK_DIRECTORY}/`) || isInPersonalDirectory(name);
    const content = canBeLarge ? readContent(file, stats.size, name) : readFile(file);
    return hashContent(content) === hash ? content : throwDamaged();
  };
  return { path, entry: mapBodies(readHistoryEntry(project, path) ?? throwDamaged(), loadBody) };
}
