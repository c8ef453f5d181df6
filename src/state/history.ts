import { join } from 'node:path';
import type { Address, AppliedRecord } from '../ownership/entries.ts';
import type { Content } from '../util/content.ts';
import { isObject, tryParseJson } from '../util/json.ts';
import { parseStored } from './formats.ts';
import { migrateHistoryBody, migrateHistoryEntry, migrateNotePaths } from './migrations.ts';
import type { Project } from './project.ts';
import { fromStoredRecord, fromStoredSelector, toStoredRecord, toStoredSelector } from './records.ts';
import { planStateWrite, type Step } from './steps.ts';
import { createStoreStep, isHash } from './store.ts';
import type {
  StoredContentReference,
  StoredEntryChange,
  StoredHistoryEntry,
  StoredHistoryFile,
  StoredHistoryRewrite,
} from './stored-types.ts';

const VERSION = 2;
/** An entry with `isNote` has this version, since 0.2.0 would resolve a note's path against the worktree. */
const VERSION_WITH_NOTES = 3;
export const EJECT_LABEL = 'clean --eject';
export const HISTORY_DIRECTORY = 'history';
export const MAX_HISTORY_ENTRIES = 25;

/** The data that `undo` needs to revert one change. `Body` is `BodyReference` until the content is loaded. */
export interface HistoryEntry<Body = Content> {
  label: string;
  /** The deployed profile, the memory owner and the address keys in order, all before the change. */
  profile?: string;
  memory?: string;
  order: string[];
  /** `profile` was selected automatically. */
  isAutomatic?: boolean;
  entries: (Address & {
    record: AppliedRecord | null;
    /** The previous content, if the change wrote this entry. */
    body?: Body | null;
    /** The unchanged content, if the change updated only the record. */
    unchangedBody?: Body;
    /** The previous content was unmanaged or manually edited. */
    isUserContent?: boolean;
    executable?: boolean;
    mode?: number;
    /** The hash of content that the change wrote and left unmanaged. */
    unmanagedHash?: string;
    /** The hash that the change recorded. */
    after: string | null;
  })[];
  /** Rewritten files. A path in the worktree is relative to the project root. */
  files: {
    path: string;
    /** `path` is relative to the client's directory for this project, such as `memory--docs/a.md`. */
    isNote?: boolean;
    /** The profile that owns the note. Its directory may have been renamed since. */
    owner?: string;
    body: Body | null;
    isLink?: boolean;
    mode?: number;
    after: string | null;
  }[];
  /** Memory directories that were reassigned, by profile name. */
  renames: { from: string; to: string }[];
  /** Repository paths that the change added to the exclude list, and that it removed from the list. */
  hiddenPaths: string[];
  revealedPaths: string[];
}

/** Inline text, or the file that has the content and its expected hash. */
export type BodyReference = string | { hash: string; path: string };

/** Plans adding `entry`. It is saved in the store like its bodies, because switching back and forth repeats it. */
export function planHistoryPush(project: Project, sequenceNumber: number, entry: HistoryEntry): Step[] {
  const steps = new Map<string, Step>();
  const storeContent = (body: Content): StoredContentReference => {
    const { hash, step } = createStoreStep(project, body, false);
    steps.set(hash, step);
    return { stored: hash };
  };
  const reference = storeContent(JSON.stringify(toStoredEntry(mapBodies(entry, storeContent))));
  const version = entry.files.some(({ isNote }) => isNote) ? VERSION_WITH_NOTES : VERSION;
  const file: StoredHistoryFile = { version, stored: reference.stored };
  const path = join(project.stateDirectory, HISTORY_DIRECTORY, `${sequenceNumber}.json`);
  return [...steps.values(), ...planStateWrite(path, undefined, JSON.stringify(file), false)];
}

/** Reads the entry of the history file at `path`, without its bodies. Returns `undefined` if it is damaged. */
export function parseHistoryEntry(
  project: Project,
  path: string,
  readText: (path: string) => string | undefined,
  listFiles: (directory: string) => string[],
): HistoryEntry<BodyReference> | undefined {
  const file = parseStored(path, readText(path) ?? '', VERSION_WITH_NOTES);
  if (file?.version !== VERSION && file?.version !== VERSION_WITH_NOTES) {
    const migrated = migrateHistoryEntry(file, isStoredEntry);
    if (!migrated) return undefined;
    return mapBodies(
      fromStoredEntry(migrateNotePaths(migrated)),
      (body): BodyReference => migrateHistoryBody(body, project.stateDirectory, listFiles),
    );
  }
  const stored = isHash(file.stored) ? tryParseJson(readText(join(project.storeDirectory, file.stored))) : undefined;
  if (!isStoredEntry(stored)) return undefined;
  return mapBodies(
    fromStoredEntry(file.version === VERSION ? migrateNotePaths(stored) : stored),
    (body): BodyReference => ({ hash: body.stored, path: join(project.storeDirectory, String(body.stored)) }),
  );
}

function isStoredEntry(value: unknown): value is StoredHistoryEntry {
  if (!isObject(value)) return false;
  const { order, units: entries, files, renames, hid, revealed } = value;
  const hasSelector = (element: unknown): boolean => isObject(element) && isObject(element.at);
  return (
    [order, hid, revealed].every(Array.isArray) &&
    [files, renames].every((list) => Array.isArray(list) && list.every(isObject)) &&
    Array.isArray(entries) &&
    entries.every((element) => hasSelector(element) && (!element.record || hasSelector(element.record)))
  );
}

function toStoredEntry(entry: HistoryEntry<StoredContentReference>): StoredHistoryEntry {
  return {
    label: entry.label,
    profile: entry.profile,
    automatic: entry.isAutomatic || undefined,
    memory: entry.memory,
    order: entry.order,
    units: entry.entries.map(
      (change): StoredEntryChange => ({
        layer: change.layer,
        path: change.path,
        at: toStoredSelector(change.selector),
        left: change.unmanagedHash,
        record: change.record && toStoredRecord(change.record),
        after: change.after,
        body: change.body,
        stood: change.unchangedBody,
        isYours: change.isUserContent,
        executable: change.executable,
        mode: change.mode,
      }),
    ),
    files: entry.files.map(
      (file): StoredHistoryRewrite => ({
        path: file.path,
        isNote: file.isNote,
        owner: file.owner,
        body: file.body,
        isLink: file.isLink,
        mode: file.mode,
        after: file.after,
      }),
    ),
    renames: entry.renames.map((rename) => ({ from: rename.from, to: rename.to })),
    hid: entry.hiddenPaths,
    revealed: entry.revealedPaths,
  };
}

function fromStoredEntry<Body>(stored: StoredHistoryEntry<Body>): HistoryEntry<Body> {
  return {
    label: stored.label,
    profile: stored.profile,
    isAutomatic: stored.automatic,
    memory: stored.memory,
    order: stored.order,
    entries: stored.units.map((change): HistoryEntry<Body>['entries'][number] => ({
      layer: change.layer,
      path: change.path,
      selector: fromStoredSelector(change.at),
      unmanagedHash: change.left,
      record: change.record ? fromStoredRecord(change.record) : null,
      after: change.after,
      body: change.body,
      unchangedBody: change.stood,
      isUserContent: change.isYours,
      executable: change.executable,
      mode: change.mode,
    })),
    files: stored.files.map((file): HistoryEntry<Body>['files'][number] => ({
      path: file.path,
      isNote: file.isNote,
      owner: file.owner,
      body: file.body,
      isLink: file.isLink,
      mode: file.mode,
      after: file.after,
    })),
    renames: stored.renames.map((rename): HistoryEntry['renames'][number] => ({ from: rename.from, to: rename.to })),
    hiddenPaths: stored.hid,
    revealedPaths: stored.revealed,
  };
}

export function mapBodies<From, To>(
  entry: HistoryEntry<From>,
  convert: (body: From, path: string) => To,
): HistoryEntry<To> {
  const convertOptional = <None>(body: From | None, path: string): To | None =>
    body == null ? (body as None) : convert(body as From, path);
  return {
    ...entry,
    entries: entry.entries.map((change) => ({
      ...change,
      body: convertOptional<null | undefined>(change.body, change.path),
      unchangedBody: convertOptional<undefined>(change.unchangedBody, change.path),
    })),
    files: entry.files.map((file) => ({ ...file, body: convertOptional<null>(file.body, file.path) })),
  };
}
