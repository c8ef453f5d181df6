import { join } from 'node:path';
import { listDirectory, readJsonObject } from '../system/files.ts';
import { getConfigDirectory } from './user-paths.ts';

/** A background session. The client restarts it with the same flags, regardless of how long it was stopped. */
export interface BackgroundJob {
  id: string;
  cwd: string;
  /** The path that the job passes to `--settings`. */
  settings: string;
  /** Whether the job was created within `STARTUP_TIMEOUT_MS`, so its process may not exist yet. */
  isStarting: boolean;
}

const STARTUP_TIMEOUT_MS = 10_000;

export function listBackgroundJobs(configDirectory = getConfigDirectory()): BackgroundJob[] {
  const directory = join(configDirectory, 'jobs');
  return listDirectory(directory).flatMap(({ name }) => {
    const { respawnFlags, cwd, state, createdAt } = readJsonObject(join(directory, name, 'state.json')) ?? {};
    const settings =
      Array.isArray(respawnFlags) && respawnFlags.find((_, index) => respawnFlags[index - 1] === '--settings');
    if (typeof settings !== 'string') return [];
    const isStarting = state === 'working' && Date.now() - Date.parse(String(createdAt)) < STARTUP_TIMEOUT_MS;
    return { id: name, cwd: String(cwd), settings, isStarting };
  });
}
