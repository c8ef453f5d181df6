import { mkdirSync } from 'node:fs';
import { lstatIfExists } from '../system/files.ts';
import { sleepSync } from '../system/processes.ts';
import { removeDirectoryIfEmpty } from '../system/write.ts';
import { getErrorCode, Refusal } from '../util/errors.ts';
import { getClientStatePath } from './user-paths.ts';

/** The client refreshes the mtime of a mutex that it holds, and treats an older one as stale. */
const STALE_AFTER_MS = 10_000;

/** Runs `callback` while holding the mutex that the client acquires to write `.claude.json`. */
export function withClientMutex<T>(callback: () => T): T {
  using _mutex = acquireClientMutex();
  return callback();
}

function acquireClientMutex(): Disposable {
  const mutexPath = `${getClientStatePath()}.lock`;
  const deadline = Date.now() + STALE_AFTER_MS + 1000;
  while (!tryCreateDirectory(mutexPath)) {
    const stats = lstatIfExists(mutexPath);
    if (Date.now() > deadline)
      throw new Refusal(`Claude Code holds the lock ${mutexPath}.`, ['Try again in a moment.']);
    if (stats && Date.now() - stats.mtimeMs > STALE_AFTER_MS) removeDirectoryIfEmpty(mutexPath);
    else sleepSync(20);
  }
  return { [Symbol.dispose]: () => removeDirectoryIfEmpty(mutexPath) };
}

function tryCreateDirectory(directory: string): boolean {
  try {
    mkdirSync(directory);
    return true;
  } catch (error) {
    if (getErrorCode(error) === 'EEXIST') return false;
    throw error;
  }
}
