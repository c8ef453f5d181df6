import { readFileSync } from 'node:fs';
import { getErrorCode } from '../util/errors.ts';
import { defineRead } from './observed-reads.ts';

interface ProcessQuery {
  pid: number;
  startTime: string | undefined;
  procDirectory: string;
}

interface ProcessStat {
  isZombie: boolean;
  parentPid: number;
  startTime: string;
}

/** Returns the start time of process `pid`, which detects PID reuse. Returns undefined on systems without procfs. */
export function getProcessStartTime(pid: number, procDirectory = '/proc'): string | undefined {
  return readProcessStat(pid, procDirectory)?.startTime;
}

export function isProcessRunning(pid: number, startTime: string | undefined, procDirectory = '/proc'): boolean {
  return queryProcess({ pid, startTime, procDirectory });
}

const queryProcess = defineRead('process', ({ pid, startTime, procDirectory }: ProcessQuery): boolean => {
  if (!Number.isInteger(pid) || pid <= 0) return false;
  const processStat = readProcessStat(pid, procDirectory);
  if (processStat) return !processStat.isZombie && (!startTime || startTime === processStat.startTime);
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return getErrorCode(error) === 'EPERM';
  }
});

export function getParentPid(pid: number): number | undefined {
  return readProcessStat(pid, '/proc')?.parentPid;
}

export function sleepSync(milliseconds: number): void {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, milliseconds);
}

function readProcessStat(pid: number, procDirectory: string): ProcessStat | undefined {
  try {
    const stat = readFileSync(`${procDirectory}/${pid}/stat`, 'utf8');
    // The command name in parentheses may itself contain spaces and parentheses.
    const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
    return { isZombie: fields[0] === 'Z', parentPid: Number(fields[1]), startTime: fields[19] ?? '' };
  } catch {
    return undefined;
  }
}
