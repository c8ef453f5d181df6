import { rmSync } from 'node:fs';
import { hostname } from 'node:os';
import { Refusal } from '../util/errors.ts';
import { getModifiedTime, ignoreMissing, listDirectory, lstatIfExists } from './files.ts';
import { runUnobserved } from './observed-reads.ts';
import { getProcessStartTime, isProcessRunning, sleepSync } from './processes.ts';
import { createDirectory, removeDirectoryIfEmpty } from './write.ts';

const DEFAULT_TIMEOUT_MS = 5000;
/** A process on another host cannot be queried, so it counts as running for this long after its last heartbeat. */
export const HEARTBEAT_TIMEOUT_MS = 60_000;

export function hasRecentHeartbeat(path: string): boolean {
  return Date.now() - getModifiedTime(path) < HEARTBEAT_TIMEOUT_MS;
}

/** Runs `callback` while holding the mutex at `directory`. */
export function withMutex<T>(directory: string, callback: () => T, timeoutMs?: number): T {
  const release = acquireMutex(directory, timeoutMs);
  try {
    return callback();
  } finally {
    release();
  }
}

/**
 * Acquires the mutex at `directory` and returns its release function. Each contender creates a ticket, and owns the
 * mutex if it then finds no other live ticket. Live tickets are never removed by other processes, so recovery from a
 * dead owner is race-free. A ticket is an empty directory, which git never lists. `timeoutMs` applies to each owner
 * separately, so a long queue does not time out.
 */
export function acquireMutex(directory: string, timeoutMs = DEFAULT_TIMEOUT_MS): () => void {
  // The tickets differ in each run, and decide only when it proceeds.
  return runUnobserved(() => waitForOwnership(directory, timeoutMs));
}

function waitForOwnership(directory: string, timeoutMs: number): () => void {
  const host = encodeURIComponent(hostname());
  const ticket = `${process.pid}+${getProcessStartTime(process.pid) ?? ''}+${host}`;
  const release = (): void => {
    removeTicket(`${directory}/${ticket}`);
    removeDirectoryIfEmpty(directory);
  };
  if (lstatIfExists(directory)?.isDirectory() === false)
    throw new Refusal(`${directory} is not a directory.`, ['Remove it.']);
  let deadlines = new Map<string, number>();
  for (;;) {
    // Another contender's release may remove `directory` during this call.
    const hasTicket = ignoreMissing(() => {
      createDirectory(`${directory}/${ticket}`, false);
      return true;
    });
    const otherTickets = listDirectory(directory)
      .map(({ name }) => name)
      .filter((name) => name !== ticket && isTicketLive(directory, name, host));
    if (hasTicket && otherTickets.length === 0) return release;
    release();
    const now = Date.now();
    const blockers = otherTickets.length > 0 ? otherTickets : [ticket];
    deadlines = new Map(blockers.map((name) => [name, deadlines.get(name) ?? now + timeoutMs]));
    const [expiredTicket] = [...deadlines].find(([, deadline]) => now >= deadline) ?? [];
    if (expiredTicket === ticket)
      throw new Refusal(`The lock ${directory} cannot be created.`, ['Check its parent directories.']);
    if (expiredTicket) {
      const [pid, , ownerHost = ''] = expiredTicket.split('+');
      const owner = `process ${pid}${ownerHost === host ? '' : ` on ${decodeURIComponent(ownerHost)}`}`;
      throw new Refusal(`Another hatrack (${owner}) holds the lock ${directory}.`, [
        'Wait for it to exit, then try again.',
      ]);
    }
    sleepSync(5 + Math.random() * 30);
  }
}

/** Whether the process that created `ticket` is running. Removes the ticket if it is not. */
function isTicketLive(directory: string, ticket: string, localHost: string): boolean {
  const [, pid, startTime, host] = /^(\d+)\+(\d*)\+(.*)$/.exec(ticket) ?? [];
  if (!pid) return false;
  const path = `${directory}/${ticket}`;
  if (host === localHost ? isProcessRunning(Number(pid), startTime) : hasRecentHeartbeat(path)) return true;
  removeTicket(path);
  return false;
}

/** Also removes a regular file, which is the ticket format of 0.2.0. */
function removeTicket(path: string): void {
  ignoreMissing(() => rmSync(path, { recursive: true, force: true, maxRetries: 5 }));
}
