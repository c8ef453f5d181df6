import { isObject } from '../util/json.ts';
import type { StoredRunRecord } from './stored-types.ts';

const VERSION = 1;

/** A session that `hatrack run` started, or one whose worktree has pointed at another memory since it started. */
export interface RunRecord {
  /** Set only if `hatrack run` started the session. */
  profile?: string;
  /** The name of its memory directory. */
  directory: string;
  cwd: string;
  /** The path that was passed to the client as `--settings`. */
  settings?: string;
  /** The process of `hatrack run`, if any, then the client's. */
  processes: { pid: number; start?: string }[];
}

export function serializeRunRecord(record: RunRecord): string {
  const stored: StoredRunRecord = {
    version: VERSION,
    profile: record.profile,
    folder: record.directory,
    cwd: record.cwd,
    settings: record.settings,
    processes: record.processes.map((entry) => ({ pid: entry.pid, start: entry.start })),
  };
  return JSON.stringify(stored);
}

/** Accepts any version, since the session of a newer hatrack also uses its memory directory. */
export function fromStoredRunRecord(value: unknown): RunRecord | undefined {
  if (!isObject(value) || !Array.isArray(value.processes) || !value.processes.every(isObject)) return undefined;
  const stored = value as unknown as StoredRunRecord;
  return {
    profile: stored.profile,
    directory: stored.folder,
    cwd: stored.cwd,
    settings: stored.settings,
    processes: stored.processes.map((entry) => ({ pid: entry.pid, start: entry.start })),
  };
}

/** Only a record of this version may be deleted when its processes have exited. */
export function isCurrentRunRecord(value: unknown): boolean {
  return isObject(value) && value.version === VERSION;
}
