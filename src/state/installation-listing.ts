import { type Content, hashContent } from '../util/content.ts';
import { asObject, tryParseJson } from '../util/json.ts';

export const LISTING_FILE_NAME = 'hatrack.json';
/** Lists only the guard files. The names from here on start with a dot, as no plugin's name does. */
export const GUARD_LISTING_FILE_NAME = '.guards.json';
export const USER_RECORD_PREFIX = '.user-';
/** Has the edits that a deploy has reset and that no project has claimed, as `<hash>/<path in the installation>`. */
export const QUARANTINE_DIRECTORY = '.quarantine';
/** Starts the name of a directory of the store in which an installation is being written or deleted. */
export const STAGING_PREFIX = '.staging-';

/**
 * The modification time of every installed file. Any write changes it, so one `stat` shows that a file is unedited. It
 * is later than 1980, as FAT and zip require.
 */
export const INSTALLED_TIME_MS = Date.UTC(2000, 0, 1);

/** The hash of each file as hatrack installed it, and whether it is executable, by path in the installation. */
export type StoredInstallationListing = [path: string, hash: string, isExecutable: boolean][];

export function createListing(files: { path: string; content: Content; mode: number }[]): StoredInstallationListing {
  return files.map(({ path, content, mode }) => [path, hashContent(content), (mode & 0o100) !== 0]);
}

/** Returns undefined if `text` is missing or malformed. */
export function parseListing(text: string | undefined): StoredInstallationListing | undefined {
  const rows = tryParseJson(text);
  return Array.isArray(rows) && rows.every((row) => typeof row?.[0] === 'string') ? rows : undefined;
}

/** A checkout that has deployed or run an installation. The modification time of its file is that of the last use. */
export interface StoredUserRecord {
  root: string;
  /** Differs if the checkout has moved, and another directory has taken its path. */
  rootInode: number;
  stateDirectory: string;
  /** Identifies the repository. */
  storeDirectory: string;
}

export function formatUserRecord({ root, rootInode, stateDirectory, storeDirectory }: StoredUserRecord): string {
  return JSON.stringify({ root, rootInode, stateDirectory, storeDirectory });
}

/** Returns undefined if `text` is missing or malformed. */
export function parseUserRecord(text: string | undefined): StoredUserRecord | undefined {
  const { root, rootInode, stateDirectory, storeDirectory } = asObject(tryParseJson(text));
  const isValid = typeof root === 'string' && typeof stateDirectory === 'string' && typeof storeDirectory === 'string';
  return isValid ? { root, rootInode: Number(rootInode), stateDirectory, storeDirectory } : undefined;
}
