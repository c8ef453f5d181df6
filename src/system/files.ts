import {
  type Dirent,
  lstatSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  type Stats,
  statSync,
} from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { getErrorCode, Refusal } from '../util/errors.ts';
import { isObject, JsonDepthError, parseJson } from '../util/json.ts';
import { defineRead } from './observed-reads.ts';

/** A string is limited to 512 MiB, and parsing needs several times the size of its input. */
const MAX_TEXT_BYTES = 256 * 1024 * 1024;

/** Returns the result of `read`, or undefined on ENOENT or ENOTDIR. Rethrows other errors. */
export function ignoreMissing<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (getErrorCode(error) === 'ENOENT' || getErrorCode(error) === 'ENOTDIR') return undefined;
    throw error;
  }
}

/** Returns lstat(`path`), or undefined on ENOENT or ENOTDIR. */
export const lstatIfExists = defineRead('lstat', (path: string): Stats | undefined =>
  ignoreMissing(() => lstatSync(path, { throwIfNoEntry: false })),
);

/** Returns stat(`path`), or undefined on ENOENT or ENOTDIR. */
export const statIfExists = defineRead('stat', (path: string): Stats | undefined =>
  ignoreMissing(() => statSync(path, { throwIfNoEntry: false })),
);

export const realPathIfExists = defineRead('realPath', (path: string): string | undefined =>
  ignoreMissing(() => realpathSync.native(path)),
);

export function isDanglingLink(path: string): boolean {
  return !!lstatIfExists(path)?.isSymbolicLink() && !statIfExists(path);
}

/** Returns the broken symlink at `path` or at one of its ancestors. */
export function findDanglingLink(path: string): string | undefined {
  if (statIfExists(path) || dirname(path) === path) return undefined;
  return isDanglingLink(path) ? path : findDanglingLink(dirname(path));
}

// These three throw if `path` is missing.
export const readFile = defineRead('file', (path: string): Buffer => {
  try {
    return readFileSync(path);
  } catch (error) {
    // An error of the read call, such as EISDIR, has no path.
    (error as NodeJS.ErrnoException).path ??= path;
    throw error;
  }
});
export const readLink = defineRead('link', (path: string): string => readlinkSync(path));
export const readDirectory = defineRead('directory', (path: string): Dirent[] =>
  readdirSync(path, { withFileTypes: true }),
);

/** Returns the mtime of `path` in milliseconds, or 0 if it does not exist. Does not follow symlinks. */
export function getModifiedTime(path: string): number {
  return lstatIfExists(path)?.mtimeMs ?? 0;
}

/** Returns the fields of `stats` that change with the content or mode of the file. A missing file has zeros. */
export function getFingerprintFields(stats: Stats | undefined): number[] {
  // No program can set `ctimeMs`, unlike `mtimeMs`, which package managers make equal in every version of a file.
  const { ino = 0, size = 0, mode = 0, mtimeMs = 0, ctimeMs = 0 } = stats ?? {};
  return [ino, size, mode, mtimeMs, ctimeMs];
}

export function readBytes(path: string): Buffer | undefined {
  // A stat call is several times cheaper than a thrown ENOENT.
  return statIfExists(path) && ignoreMissing(() => readFile(path));
}

export function readText(path: string): string | undefined {
  const stats = statIfExists(path);
  return stats && ignoreMissing(() => readTextBytes(path, stats).toString());
}

/** Reads a file that will be decoded as text. Throws if `size` exceeds `MAX_TEXT_BYTES`. */
export function readTextBytes(path: string, { size }: Stats): Buffer {
  if (size > MAX_TEXT_BYTES)
    throw new Refusal(`${path} is larger than the limit of 256 MiB for a text file.`, ['Shorten it, then try again.']);
  return readFile(path);
}

/**
 * Reads a JSON object that another program owns. Returns undefined if the file is missing, unreadable or not an object.
 * Throws if it exceeds the size or depth limit, since the client may still apply it.
 */
export function readJsonObject(path: string): Record<string, unknown> | undefined {
  return parseJsonObject(path, () => readText(path));
}

/** Like `readJsonObject`, with `read` supplying the text of `path`. */
export function parseJsonObject(path: string, read: () => string | undefined): Record<string, unknown> | undefined {
  try {
    const value = parseJson(read() ?? 'null');
    return isObject(value) ? value : undefined;
  } catch (error) {
    if (error instanceof JsonDepthError)
      throw new Refusal(`${path} ${error.message}.`, ['Flatten it, then try again.']);
    if (error instanceof Refusal) throw error;
    return undefined;
  }
}

/** Returns the entries of `path`, sorted by code unit so that the order is independent of the locale. */
export function listDirectory(path: string): Dirent[] {
  const entries = statIfExists(path) && ignoreMissing(() => readDirectory(path));
  return (entries ?? []).sort((a, b) => (a.name < b.name ? -1 : 1));
}

/** Lists the files and symlinks under `directory` as relative POSIX paths. Does not follow symlinks. */
export function listTree(directory: string): string[] {
  return listDirectory(directory).flatMap((entry) =>
    entry.isDirectory() ? listTree(`${directory}/${entry.name}`).map((path) => `${entry.name}/${path}`) : entry.name,
  );
}

/** Returns the real path of `path`. Trailing segments that do not exist are appended unresolved. */
export function resolveRealPath(path: string): string {
  return (
    realPathIfExists(path) ?? (dirname(path) === path ? path : join(resolveRealPath(dirname(path)), basename(path)))
  );
}

/**
 * Returns the result of `read`, or undefined on any system error, so that an unreadable file does not block a switch.
 */
export function ignoreReadErrors<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (getErrorCode(error)) return undefined;
    throw error;
  }
}
