import { mkdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { CachedInclude, OmittedFile } from '../../reader/cached-include.ts';
import { FileListing, formatListing, type ListedFile } from '../../reader/file-listing.ts';
import type { GitAddress } from '../../source/syntax/git-address.ts';
import type { GitPin } from '../../state/pins.ts';
import type { StoredIncludeListing } from '../../state/stored-types.ts';
import {
  getModifiedTime,
  ignoreMissing,
  ignoreReadErrors,
  listDirectory,
  listTree,
  lstatIfExists,
  readBytes,
  readFile,
  readJsonObject,
  resolveRealPath,
} from '../../system/files.ts';
import { getUserCacheDirectory } from '../../system/locations.ts';
import { createTemporaryDirectory } from '../../system/temporary-directory.ts';
import { createDirectory } from '../../system/write.ts';
import { hashContent } from '../../util/content.ts';
import { Refusal } from '../../util/errors.ts';
import { isObject } from '../../util/json.ts';
import { createLazyArray } from '../../util/lazy-array.ts';
import { hashFileBytes, hashListing, hashListingText } from '../content-hash.ts';
import { MIN_CACHED_FILE_COUNT, queueDerivedFile } from '../derived-files.ts';
import type { Tree, TreeFile } from './tree.ts';

interface Listing {
  files: ListedFile[];
  omitted: OmittedFile[];
}

export interface SavedInclude {
  pin: GitPin;
  /** Keyed by path relative to the included directory. */
  contents: Map<string, Buffer>;
}

const FILES_DIRECTORY_NAME = 'files';
const LISTING_FILE_NAME = 'listing.json';
/** The text that the pin hashes. It is faster to verify and to query than the listing from which it is derived. */
const ROWS_FILE_NAME = 'listing.rows';
const MAX_SCRATCH_AGE_MS = 24 * 60 * 60 * 1000;

export function getCommitsDirectory(): string {
  return join(getUserCacheDirectory(), 'git-1');
}

function getCommitDirectory(commit: string): string {
  return join(getCommitsDirectory(), commit);
}

function getIncludeDirectory({ path, plugin }: GitAddress, { commit, sourceCommit }: GitPin): string {
  const selection = plugin ? [path, plugin, sourceCommit].join('\0') : path;
  return join(getCommitDirectory(commit), hashContent(selection).slice(0, 16));
}

/** Returns the bare repository for `commit`, from which other directories can be included without another download. */
export function getCachedGitDirectory(commit: string): string {
  return join(getCommitDirectory(commit), 'objects.git');
}

/** Returns undefined if the include is not cached, and throws if it does not match `pin`. Spawns and writes nothing. */
export function openCachedInclude(address: GitAddress, pin: GitPin): CachedInclude | undefined {
  const includeDirectory = getIncludeDirectory(address, pin);
  if (!lstatIfExists(includeDirectory)) return undefined;
  const createModifiedError = (subject: string): Refusal =>
    new Refusal(`${address.canonical} does not match its pin: ${subject} in the cache was changed.`, [
      `Delete ${getCommitDirectory(pin.commit)}, then run hatrack deploy to fetch it again.`,
    ]);
  const requireListing = (): Listing => {
    const listing = readListing(includeDirectory);
    if (!listing) throw createModifiedError('its list of files');
    return listing;
  };
  const rowsPath = join(includeDirectory, ROWS_FILE_NAME);
  const cachedRows = ignoreReadErrors(() => readBytes(rowsPath));
  const hasValidRows = !!cachedRows && hashListingText(cachedRows) === pin.hash;
  const rows = hasValidRows ? cachedRows.toString() : formatListing(requireListing().files);
  if (!hasValidRows && hashListingText(rows) !== pin.hash) {
    throw new Refusal(`${address.canonical} does not match its pin: commit ${pin.commit} has different content.`, [
      'If the pin was edited or merged manually, restore it from git, or run hatrack update.',
      `Otherwise, delete ${getCommitDirectory(pin.commit)}, then run hatrack deploy to fetch it again.`,
    ]);
  }
  const directory = join(resolveRealPath(includeDirectory), FILES_DIRECTORY_NAME);
  const files = new FileListing(rows);
  if (!hasValidRows && files.size >= MIN_CACHED_FILE_COUNT)
    queueDerivedFile(rowsPath, { text: rows, createsDirectory: false });
  const readVerifiedFile = (path: string): Buffer => {
    const bytes = files.has(path) && ignoreMissing(() => readFile(`${directory}/${path}`));
    if (!bytes || hashFileBytes(bytes) !== files.get(path)?.hash) throw createModifiedError(path);
    return bytes;
  };
  return { pin, directory, files, omitted: createLazyArray(() => requireListing().omitted), read: readVerifiedFile };
}

/** Writes `tree` to the cache by way of `scratchDirectory`. An existing copy is replaced only if it was modified. */
export function saveInclude(scratchDirectory: string, address: GitAddress, commit: string, tree: Tree): SavedInclude {
  const files = tree.files.map(({ path, executable, bytes }) => ({ path, executable, hash: hashFileBytes(bytes) }));
  const pin = { commit, ...(tree.sourceCommit && { sourceCommit: tree.sourceCommit }), hash: hashListing(files) };
  const savedInclude = { pin, contents: new Map(tree.files.map(({ path, bytes }) => [path, bytes])) };
  const includeDirectory = getIncludeDirectory(address, pin);
  if (lstatIfExists(includeDirectory)) {
    if (isIntact(includeDirectory, pin, tree.files)) return savedInclude;
    moveIfAbsent(includeDirectory, join(scratchDirectory, 'changed'));
  }
  const stagingDirectory = join(scratchDirectory, 'include');
  const filesDirectory = join(stagingDirectory, FILES_DIRECTORY_NAME);
  for (const directory of new Set(['.', ...files.map(({ path }) => dirname(path))]))
    mkdirSync(join(filesDirectory, directory), { recursive: true });
  // "wx" fails if the file system maps two names to one file in a way that `readTree` does not detect.
  for (const { path, executable, bytes } of tree.files)
    writeFileSync(join(filesDirectory, path), bytes, { flag: 'wx', mode: executable ? 0o755 : 0o644 });
  const listing = toStoredListing({ files, omitted: tree.omitted });
  writeFileSync(join(stagingDirectory, LISTING_FILE_NAME), `${JSON.stringify(listing)}\n`);
  moveIfAbsent(stagingDirectory, includeDirectory);
  return savedInclude;
}

/**
 * Calls `callback` with a temporary directory in the cache, after deleting abandoned ones. Content is staged there and
 * enters the cache by one rename, so a killed process leaves no partial include.
 */
export async function withScratchDirectory<T>(callback: (scratchDirectory: string) => Promise<T>): Promise<T> {
  const scratchRoot = join(getUserCacheDirectory(), 'tmp');
  createDirectory(dirname(getUserCacheDirectory()), false);
  createDirectory(scratchRoot, true);
  for (const { name } of listDirectory(scratchRoot)) {
    if (Date.now() - getModifiedTime(join(scratchRoot, name)) > MAX_SCRATCH_AGE_MS)
      rmSync(join(scratchRoot, name), { recursive: true, force: true, maxRetries: 5 });
  }
  using scratchDirectory = createTemporaryDirectory(join(scratchRoot, 'fetch-'));
  return await callback(scratchDirectory.path);
}

/** Renames `sourcePath` to `targetPath`. It is not an error if another process has already made the same move. */
export function moveIfAbsent(sourcePath: string, targetPath: string): void {
  createDirectory(dirname(targetPath), true);
  try {
    renameSync(sourcePath, targetPath);
  } catch (error) {
    if (lstatIfExists(sourcePath) && !lstatIfExists(targetPath)) throw error;
  }
}

/** Returns the total size in bytes of the files under `directory`. */
export function measureDirectory(directory: string): number {
  return listTree(directory).reduce((sum, path) => sum + (lstatIfExists(join(directory, path))?.size ?? 0), 0);
}

function toStoredListing(listing: Listing): StoredIncludeListing {
  return {
    files: listing.files.map((file) => ({ path: file.path, executable: file.executable, hash: file.hash })),
    leftOut: listing.omitted.map((file) => ({ path: file.path, reason: file.reason })),
  };
}

/** Returns undefined if the listing in `includeDirectory` is missing or malformed. */
function readListing(includeDirectory: string): Listing | undefined {
  const stored = (readJsonObject(join(includeDirectory, LISTING_FILE_NAME)) ?? {}) as Partial<StoredIncludeListing>;
  const isObjectArray = <T>(value: T[] | undefined): value is T[] => Array.isArray(value) && value.every(isObject);
  if (!isObjectArray(stored.files) || !isObjectArray(stored.leftOut)) return undefined;
  return {
    files: stored.files.map((file): ListedFile => ({ path: file.path, executable: file.executable, hash: file.hash })),
    omitted: stored.leftOut.map((file): OmittedFile => ({ path: file.path, reason: file.reason })),
  };
}

function isIntact(includeDirectory: string, pin: GitPin, expectedFiles: TreeFile[]): boolean {
  const listing = readListing(includeDirectory);
  const filesDirectory = join(includeDirectory, FILES_DIRECTORY_NAME);
  const cachedPaths = new Set(listTree(filesDirectory));
  return (
    !!listing &&
    hashListing(listing.files) === pin.hash &&
    cachedPaths.size === expectedFiles.length &&
    expectedFiles.every(
      ({ path, bytes }) => cachedPaths.has(path) && readBytes(join(filesDirectory, path))?.equals(bytes),
    )
  );
}
