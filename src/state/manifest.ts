import type { AppliedRecord } from '../ownership/entries.ts';
import { findProfileNameError } from '../source/names.ts';
import { isObject } from '../util/json.ts';
import { isStringArray, parseStored, sortByKey } from './formats.ts';
import { migrateManifest } from './migrations.ts';
import { fromStoredRecord, isStoredRecord, toStoredRecord } from './records.ts';
import type { StoredManifest } from './stored-types.ts';

export const MANIFEST_FILE_NAME = 'manifest.json';
const VERSION = 2;

/** The personal state of one project root in one worktree. */
export interface Manifest {
  /** The deployed profile. Undefined after `clean`. */
  profile?: string;
  /** `when` or `default` selected `profile`, so each deploy selects again. */
  isAutomatic?: boolean;
  entries: AppliedRecord[];
  /** Groups of records whose files disappeared together while git had a stash, which may restore them. */
  stashed: AppliedRecord[][];
  /**
   * By repository path: the original properties of a file or directory, which are restored when hatrack releases it.
   */
  originalState: Record<string, string[]>;
  /** The paths under which the client has known this project, with the current one last. */
  knownPaths: string[];
  /** The ids of the one-time notices that have been shown. */
  shownNotices: string[];
  /** Whether this root owns the repository's memory and local-scope servers among its sibling roots. */
  ownsMemory?: boolean;
  /**
   * In a linked worktree: the profile whose memory it uses. That directory is renamed when the main checkout switches.
   */
  memoryOwner?: string;
  /**
   * The ids of the unmanaged items and entries at the last switch, by the profile that was deployed when they appeared.
   */
  unmanagedByProfile?: Record<string, string[]>;
  /** During a change: the repository paths of the directories that may contain a temporary file. */
  pendingDirectories?: string[];
  /** The file has an earlier format, and is not rewritten until the next change. This flag is not stored. */
  isMigrated?: boolean;
}

export const EMPTY_MANIFEST: Manifest = {
  entries: [],
  stashed: [],
  originalState: {},
  knownPaths: [],
  shownNotices: [],
};

/** Returns `undefined` if `text` is damaged. */
export function parseManifest(path: string, text: string): Manifest | undefined {
  const parsed = parseStored(path, text, VERSION);
  const migrated = parsed && migrateManifest(parsed);
  const stored = (migrated ?? parsed ?? {}) as Partial<StoredManifest>;
  const { units: entries, stashed = [], byHand: unmanagedByProfile, memoryOwner } = stored;
  const isRecordList = (value: unknown): boolean => Array.isArray(value) && value.every(isStoredRecord);
  if (!entries || !Array.isArray(stashed) || ![entries, ...stashed].every(isRecordList)) return undefined;
  return {
    profile: stored.profile,
    isAutomatic: stored.automatic === true,
    entries: entries.map(fromStoredRecord),
    stashed: stashed.map((records) => records.map(fromStoredRecord)),
    originalState: stored.found ?? {},
    knownPaths: stored.homes ?? [],
    shownNotices: stored.told ?? [],
    ownsMemory: stored.holdsMemory,
    memoryOwner: typeof memoryOwner === 'string' && !findProfileNameError(memoryOwner) ? memoryOwner : undefined,
    unmanagedByProfile:
      isObject(unmanagedByProfile) && Object.values(unmanagedByProfile).every(isStringArray)
        ? unmanagedByProfile
        : undefined,
    pendingDirectories: stored.pending,
    isMigrated: migrated !== undefined,
  };
}

/** Serializes `manifest`. The result does not depend on the order of its keys. */
export function formatManifest(manifest: Manifest): string {
  const stored: StoredManifest = {
    version: VERSION,
    // The session check hook finds this key with grep, as the first "profile" in the file.
    profile: manifest.profile,
    automatic: manifest.isAutomatic || undefined,
    units: manifest.entries.map(toStoredRecord),
    stashed: manifest.stashed.map((records) => records.map(toStoredRecord)),
    found: sortByKey(manifest.originalState),
    homes: manifest.knownPaths,
    told: manifest.shownNotices,
    holdsMemory: manifest.ownsMemory || undefined,
    memoryOwner: manifest.memoryOwner,
    byHand: manifest.unmanagedByProfile && sortByKey(manifest.unmanagedByProfile),
    pending: manifest.pendingDirectories,
  };
  return JSON.stringify(stored);
}
