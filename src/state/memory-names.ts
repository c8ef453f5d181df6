import { isAbsolute, sep } from 'node:path';

export const ACTIVE_DIRECTORY = 'memory';
export const STASH_PREFIX = 'memory--';
export const SET_ASIDE_PREFIX = 'memory.set-aside-';
/** The file that names the owner of a memory directory. Base's directory has none. */
export const OWNER_FILE_NAME = '.hatrack-profile';
export const BASE_OWNER = 'base';
/** The directory of the run records, beside the memory directories. */
export const RUNS_DIRECTORY = '.hatrack-runs';

/**
 * Returns the suffix of an absolute `path` that starts at any project's memory directory, such as `memory--docs/a.md`.
 */
export function extractNotePath(path: string): string | undefined {
  const pattern = /^.*?\/projects\/[\w-]+\/(memory(?:--[^/]+|\.set-aside-[^/]+)?\/.+)$/s;
  return isAbsolute(path) ? pattern.exec(path.replaceAll(sep, '/'))?.[1] : undefined;
}
