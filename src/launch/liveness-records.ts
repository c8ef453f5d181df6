import { hostname } from 'node:os';
import { join } from 'node:path';
import { listBackgroundJobs } from '../claude/background-jobs.ts';
import { getConfigDirectory } from '../claude/user-paths.ts';
import { listDirectory, readJsonObject } from '../system/files.ts';
import { hasRecentHeartbeat } from '../system/mutex.ts';
import { getProcessStartTime, isProcessRunning } from '../system/processes.ts';

/** In each session directory, this holds one record for each run that uses the directory. */
export const LIVENESS_DIRECTORY = '.hatrack-live';

interface LivenessRecord {
  version: 1;
  host: string;
  /** hatrack's process and the client's. `start` distinguishes a process from a later one with the same `pid`. */
  processes: { pid: number; start?: string }[];
  /** The client's configuration directory, which lists its background sessions. */
  configDirectory: string;
  /** The file that the client was given as `--settings`, which identifies its background sessions. */
  settingsPath: string;
}

export function serializeLivenessRecord(pids: number[], settingsPath: string): string {
  const record: LivenessRecord = {
    version: 1,
    host: hostname(),
    processes: pids.map((pid) => ({ pid, start: getProcessStartTime(pid) })),
    configDirectory: getConfigDirectory(),
    settingsPath,
  };
  return JSON.stringify(record);
}

export function listLivenessRecords(sessionDirectory: string): string[] {
  const directory = join(sessionDirectory, LIVENESS_DIRECTORY);
  return listDirectory(directory).flatMap(({ name }) => (name.endsWith('.json') ? join(directory, name) : []));
}

/** Whether the run that wrote the record at `path` still has a process, or a background session that can restart. */
export function isRecordLive(path: string): boolean {
  const { host, processes } = (readJsonObject(path) ?? {}) as Partial<LivenessRecord>;
  if (!Array.isArray(processes)) return false;
  const hasProcess =
    host === hostname()
      ? processes.some((entry) => isProcessRunning(entry?.pid, entry?.start))
      : hasRecentHeartbeat(path);
  return hasProcess || hasBackgroundSession(path);
}

export function hasBackgroundSession(recordPath: string): boolean {
  const { configDirectory, settingsPath } = readJsonObject(recordPath) ?? {};
  return (
    typeof configDirectory === 'string' &&
    listBackgroundJobs(configDirectory).some(({ settings }) => settings === settingsPath)
  );
}
