/**
 * The JSON that hatrack writes to disk. Each property name and literal here is part of a released format: to change one,
 * raise the format's version and add a migration. No in-memory type is derived from these types, and none appears in them.
 */

export type StoredLayer = 'project' | 'personal' | 'local' | 'user' | 'session' | 'plugin';

/** A position within a file. */
export type StoredSelector =
  | { type: 'file' }
  | { type: 'head' }
  | { type: 'block'; id: string }
  | { type: 'entry'; keys: string[] }
  | { type: 'element'; keys: string[]; id: string; matcher?: string };

export interface StoredRecord {
  layer: StoredLayer;
  path: string;
  at: StoredSelector;
  hashes: string[];
  executable?: boolean;
  others?: string[];
  personalOrigin?: boolean;
}

/** `manifest.json`, and its mirror in the client's project directory. */
export interface StoredManifest {
  version: number;
  profile?: string;
  automatic?: boolean;
  units: StoredRecord[];
  stashed: StoredRecord[][];
  found: Record<string, string[]>;
  homes: string[];
  told: string[];
  holdsMemory?: boolean;
  memoryOwner?: string;
  byHand?: Record<string, string[]>;
  pending?: string[];
}

/** The hash under which the content store has a file. */
export interface StoredContentReference {
  stored: string;
}

/** `history/<number>.json`. It refers to a `StoredHistoryEntry` in the content store. */
export interface StoredHistoryFile {
  version: number;
  stored: string;
}

export interface StoredHistoryEntry<Body = StoredContentReference> {
  label: string;
  profile?: string;
  automatic?: boolean;
  memory?: string;
  order: string[];
  units: StoredEntryChange<Body>[];
  files: StoredHistoryRewrite<Body>[];
  renames: { from: string; to: string }[];
  hid: string[];
  revealed: string[];
}

export interface StoredEntryChange<Body = StoredContentReference> {
  layer: StoredLayer;
  path: string;
  at: StoredSelector;
  left?: string;
  record: StoredRecord | null;
  after: string | null;
  body?: Body | null;
  stood?: Body;
  isYours?: boolean;
  executable?: boolean;
  mode?: number;
}

export interface StoredHistoryRewrite<Body = StoredContentReference> {
  path: string;
  /** Since version 3: `path` is relative to the client's directory for the project. */
  isNote?: boolean;
  owner?: string;
  body: Body | null;
  isLink?: boolean;
  mode?: number;
  after: string | null;
}

/** `kept/<hash>.json` in the content store. */
export interface StoredBackupList {
  version: number;
  keptAt: string;
  worktree?: string;
  files: StoredBackup[];
}

export interface StoredBackup {
  path: string;
  mode?: number;
  reason: 'backup' | 'replaced' | 'copy';
  owner?: string;
  wasSeen?: boolean;
  isLink?: boolean;
  stored: string;
}

/** `copies.json`. */
export interface StoredCopies {
  version: number;
  latest: Record<string, StoredCopy>;
  lost: Record<string, StoredCopy>;
}

export interface StoredCopy {
  hash: string;
  file?: string;
  isLink?: boolean;
}

/** The record in a session or plugin directory. `files` is keyed by relative path. */
export interface StoredDirectoryRecord {
  version: number;
  files: Record<string, StoredDirectoryFile>;
}

export interface StoredDirectoryFile {
  hashes: string[];
  executable?: boolean;
}

export interface StoredPins {
  version: number;
  git: Record<string, { commit: string; sourceCommit?: string; hash: string }>;
  npm: Record<string, { version: string; hash: string }>;
}

/** The repository's `memory-owner.json`. */
export interface StoredOwnerRecord {
  version: number;
  /** Oldest first. */
  assignments: MemoryAssignment[];
}

/** `owner` received `memory/` in `clientDirectory` at `assignedAt`, in milliseconds since the epoch. */
export interface MemoryAssignment {
  owner: string;
  clientDirectory: string;
  assignedAt: number;
}

/** `.hatrack-profile` in a memory directory. */
export interface StoredMemoryRecord {
  version: number;
  profile: string;
}

/** `.hatrack-runs/<pid>.json`. */
export interface StoredRunRecord {
  version: number;
  profile?: string;
  folder: string;
  cwd: string;
  settings?: string;
  processes: { pid: number; start?: string }[];
}

/** `listing.json` of a cached git include. */
export interface StoredIncludeListing {
  files: { path: string; executable: boolean; hash: string }[];
  leftOut: { path: string; reason: string }[];
}
