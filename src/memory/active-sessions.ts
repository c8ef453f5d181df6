import { basename, dirname, join } from 'node:path';
import { listBackgroundJobs } from '../claude/background-jobs.ts';
import { RUN_VARIABLES } from '../claude/caller.ts';
import { listLiveSessions } from '../claude/live-sessions.ts';
import { getClientProjectDirectory } from '../claude/user-paths.ts';
import { ACTIVE_DIRECTORY, RUNS_DIRECTORY } from '../state/memory-names.ts';
import { fromStoredRunRecord, isCurrentRunRecord, type RunRecord, serializeRunRecord } from '../state/run-record.ts';
import { planStateWrite, type Step } from '../state/steps.ts';
import { listDirectory, readJsonObject, readText } from '../system/files.ts';
import { getProcessStartTime, isProcessRunning } from '../system/processes.ts';
import { getValueAt } from '../util/json.ts';
import type { ActiveSession } from './model.ts';
import { findPointerTarget } from './read-pointers.ts';

/** Returns the directory of the project's run records and of the files that are passed to the client as flags. */
export function getRunsDirectory(clientProjectPath: string): string {
  return join(getClientProjectDirectory(clientProjectPath), RUNS_DIRECTORY);
}

/** Lists the project's running clients: those started directly, by `hatrack run`, and as background jobs of a run. */
export function listActiveSessions(clientProjectPath: string): ActiveSession[] {
  const records = listLiveRuns(clientProjectPath);
  const runs = records.filter(({ profile }) => profile !== undefined);
  const runPids = new Set(runs.flatMap(({ processes }) => processes.map(({ pid }) => pid)));
  const liveSessions = listLiveSessions(clientProjectPath);
  const jobs = listRunJobs(clientProjectPath);
  const jobSessions = jobs.flatMap(({ id, cwd, settings: settingsPath, isStarting }) => {
    const pid = liveSessions.find(({ job }) => job === id)?.pid;
    if (pid === undefined && !isStarting) return [];
    const settings = readJsonObject(settingsPath);
    const directory = basename(String(settings?.autoMemoryDirectory ?? ACTIVE_DIRECTORY));
    const run = getValueAt(settings, ['env', RUN_VARIABLES.profile]) as string;
    return { pid: pid ?? 0, cwd, directory, runProfile: run, isCaller: false };
  });
  // If `claude` is a wrapper, the client is a child of the recorded process.
  const directSessions = liveSessions
    .filter(
      ({ pid, parent, job }) => !runPids.has(pid) && !runPids.has(parent ?? 0) && !jobs.some(({ id }) => id === job),
    )
    .map(({ pid, startTime, cwd, isCaller, isCwdInProject }) => {
      const record = records.find(({ processes }) => processes[0]?.pid === pid);
      const target = record?.directory ?? findPointerTarget(clientProjectPath, cwd);
      const mayUseAnyDirectory = !record && !isCwdInProject;
      const hasPointer = target !== undefined || mayUseAnyDirectory;
      return { pid, startTime, cwd, directory: target ?? ACTIVE_DIRECTORY, isCaller, hasPointer, mayUseAnyDirectory };
    });
  const runSessions = runs.map(({ processes, cwd, directory, profile }) => ({
    pid: processes.at(-1)?.pid ?? 0,
    cwd,
    directory,
    runProfile: profile,
    isCaller: false,
  }));
  return [...directSessions, ...runSessions, ...jobSessions];
}

/** Returns the settings paths of the active runs, and of the background sessions that can be restarted. */
export function listActiveRunSettings(clientProjectPath: string): string[] {
  return [
    ...new Set(
      [...listLiveRuns(clientProjectPath), ...listRunJobs(clientProjectPath)].flatMap(({ settings }) => settings ?? []),
    ),
  ];
}

/**
 * Plans the record that this process, and `clientPid` if given, use a memory directory. Deletes the records of finished
 * runs.
 */
export function planRunRecord(
  clientProjectPath: string,
  run: Omit<RunRecord, 'processes'>,
  clientPid?: number,
): Step[] {
  const finishedRuns = readRunRecords(clientProjectPath).filter(
    ({ record, isCurrent }) => isCurrent && !hasRunningProcess(record),
  );
  const processes = [process.pid, ...(clientPid ? [clientPid] : [])].map((pid) => ({
    pid,
    start: getProcessStartTime(pid),
  }));
  const record: RunRecord = { ...run, processes };
  const path = getRunRecordPath(clientProjectPath);
  const before = finishedRuns.some((finishedRun) => finishedRun.path === path) ? undefined : readText(path);
  return [
    ...finishedRuns.map(({ path }): Step => ({ type: 'discard', path })),
    ...planStateWrite(path, before, serializeRunRecord(record), false),
  ];
}

export function getRunRecordPath(clientProjectPath: string): string {
  return join(getRunsDirectory(clientProjectPath), `${process.pid}.json`);
}

function listRunJobs(clientProjectPath: string): ReturnType<typeof listBackgroundJobs> {
  return listBackgroundJobs().filter(({ settings }) => dirname(settings) === getRunsDirectory(clientProjectPath));
}

function listLiveRuns(clientProjectPath: string): RunRecord[] {
  return readRunRecords(clientProjectPath).flatMap(({ record }) => (record && hasRunningProcess(record) ? record : []));
}

function readRunRecords(
  clientProjectPath: string,
): { path: string; record: RunRecord | undefined; isCurrent: boolean }[] {
  const directory = getRunsDirectory(clientProjectPath);
  const paths = listDirectory(directory)
    .filter(({ name }) => /^\d+\.json$/.test(name))
    .map(({ name }) => join(directory, name));
  return paths.map((path) => {
    const stored = readJsonObject(path);
    return { path, record: fromStoredRunRecord(stored), isCurrent: isCurrentRunRecord(stored) };
  });
}

function hasRunningProcess(record: RunRecord | undefined): boolean {
  return !!record?.processes.some(({ pid, start }) => isProcessRunning(pid, start));
}
