import { randomUUID } from 'node:crypto';
import { utimesSync } from 'node:fs';
import { join } from 'node:path';
import { applySteps } from '../reconcile/apply.ts';
import { planStateWrite, type Step } from '../state/steps.ts';
import { lstatIfExists } from '../system/files.ts';
import { HEARTBEAT_TIMEOUT_MS } from '../system/mutex.ts';
import {
  hasBackgroundSession,
  isRecordLive,
  LIVENESS_DIRECTORY,
  listLivenessRecords,
  serializeLivenessRecord,
} from './liveness-records.ts';

/**
 * Records in each of `sessionDirectories` that this process and `clientPid` use it, and removes stale records. The caller
 * holds the project's mutex. Returns the function to call once the client has exited.
 */
export function recordLiveness(
  sessionDirectories: string[],
  clientPid: number | undefined,
  settingsPath: string,
): () => void {
  const directories = sessionDirectories.filter(lstatIfExists);
  const stalePaths = directories.flatMap(listLivenessRecords).filter((path) => !isRecordLive(path));
  // Not named by pid, since the record of a background session outlives its pid.
  const paths = directories.map((directory) => join(directory, LIVENESS_DIRECTORY, `${randomUUID()}.json`));
  const text = serializeLivenessRecord(clientPid ? [process.pid, clientPid] : [process.pid], settingsPath);
  applySteps([
    ...stalePaths.map(createDiscardStep),
    ...paths.flatMap((path) => planStateWrite(path, undefined, text, false)),
  ]);
  const heartbeat = setInterval(() => paths.forEach(sendHeartbeat), HEARTBEAT_TIMEOUT_MS / 4).unref();
  return () => {
    clearInterval(heartbeat);
    applySteps(paths.filter((path) => !hasBackgroundSession(path)).map(createDiscardStep));
  };
}

function createDiscardStep(path: string): Step {
  return { type: 'discard', path };
}

function sendHeartbeat(path: string): void {
  try {
    utimesSync(path, new Date(), new Date());
  } catch {
    // A moved or unmounted repository must not end the session.
  }
}
