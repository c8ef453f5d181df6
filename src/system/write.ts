import { createHash } from 'node:crypto';
import {
  closeSync,
  fchmodSync,
  fstatSync,
  fsyncSync,
  ftruncateSync,
  lchownSync,
  mkdirSync,
  openSync,
  renameSync,
  rmdirSync,
  unlinkSync,
  writeFileSync,
} from 'node:fs';
import { dirname } from 'node:path';
import { type Content, isLargeContent, LARGE_TEXT_LENGTH } from '../util/content.ts';
import { createConcurrentChangeError, getErrorCode } from '../util/errors.ts';
import { TEMPORARY_FILE_NAME } from '../util/file-names.ts';
import { ignoreMissing, ignoreReadErrors, lstatIfExists, statIfExists } from './files.ts';
import { encodeChunks, loadContent, readChunks } from './large-files.ts';
import { sleepSync } from './processes.ts';

export interface WriteOptions {
  mode?: number;
  durable?: boolean;
  /** Called immediately before the file is replaced. Throws to abort the write. */
  beforeReplace?: () => void;
}

/** On Windows, a virus scanner or an indexer briefly locks a file after it is written. */
const TRANSIENT_ERROR_CODES = process.platform === 'win32' ? ['EPERM', 'EBUSY', 'EACCES'] : ['EPERM'];
const CHMOD_UNSUPPORTED_CODES = ['EPERM', 'ENOTSUP', 'ENOSYS'];
const MAX_RETRY_DELAY_MS = 640;
const IS_ROOT = process.geteuid?.() === 0;

/** Replaces the file at `path` atomically. The caller must hold a mutex that covers its directory. */
export function writeAtomically(
  path: string,
  content: Content,
  { mode, durable, beforeReplace }: WriteOptions = {},
): void {
  // Fast path: creating an empty file is already atomic, and a lock has one empty file for each output.
  if (content === '' && mode === undefined && !durable && !lstatIfExists(path)) {
    beforeReplace?.();
    writeFileSync(path, '', { flag: 'wx' });
    copyOwnership(dirname(path), path);
    return;
  }
  const temporaryPath = `${dirname(path)}/${TEMPORARY_FILE_NAME}`;
  const descriptor = openExclusively(temporaryPath, mode);
  try {
    try {
      copyOwnership(path, temporaryPath);
      if (mode !== undefined) setMode(descriptor, mode);
      writeContent(descriptor, content);
      if (durable) fsyncSync(descriptor);
    } finally {
      closeSync(descriptor);
    }
    retryWithBackoff(() => {
      beforeReplace?.();
      renameSync(temporaryPath, path);
    });
  } catch (error) {
    try {
      if (getErrorCode(error) !== 'EBUSY' || process.platform === 'win32')
        throw Object.assign(error as Error, { path });
      overwriteInPlace(path, content);
    } finally {
      removeFile(temporaryPath);
    }
  }
}

/**
 * Undoes the umask on a file that was created with `mode`. FAT and some network file systems refuse chmod, which is an
 * error only if it leaves a script without its executable bit.
 */
function setMode(descriptor: number, mode: number): void {
  try {
    fchmodSync(descriptor, mode);
  } catch (error) {
    const lacksExecutableBit = (mode & ~fstatSync(descriptor).mode & 0o100) !== 0;
    if (lacksExecutableBit || !CHMOD_UNSUPPORTED_CODES.includes(getErrorCode(error) ?? '')) throw error;
  }
}

/** Writes `content` in place. A bind-mounted file, as in a container, cannot be replaced by a rename. */
function overwriteInPlace(path: string, content: Content): void {
  const descriptor = openSync(path, 'r+');
  try {
    const bytes = loadContent(content);
    writeFileSync(descriptor, bytes);
    ftruncateSync(descriptor, bytes.length);
    fsyncSync(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

function writeContent(descriptor: number, content: Content): void {
  if (!isLargeContent(content)) {
    // For a string, Node.js allocates three bytes for each character.
    const isLargeText = typeof content === 'string' && content.length >= LARGE_TEXT_LENGTH;
    for (const chunk of isLargeText ? encodeChunks(content) : [content]) writeFileSync(descriptor, chunk);
    return;
  }
  const hash = createHash('sha256');
  for (const chunk of readChunks(content)) {
    hash.update(chunk);
    writeFileSync(descriptor, chunk);
  }
  if (!hash.digest('hex').startsWith(content.hash)) throw createConcurrentChangeError(content.file);
}

/**
 * Writes a file that only saves time, and ignores a failure. No mutex covers a cache, so the write is in place, and the
 * file's reader must detect partial content.
 */
export function writeCacheFile(path: string, text: string, createsDirectory = true): void {
  ignoreReadErrors(() => {
    if (createsDirectory) createDirectory(dirname(path), true);
    writeFileSync(path, text, { mode: 0o600 });
    copyOwnership(dirname(path), path);
  });
}

export function flushFile(path: string): void {
  const descriptor = openSync(path, 'r+');
  try {
    fsyncSync(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

export function renamePath(oldPath: string, newPath: string): void {
  retryWithBackoff(() => renameSync(oldPath, newPath));
}

function retryWithBackoff(operation: () => void): void {
  for (let delayMs = 10; ; delayMs *= 2) {
    try {
      operation();
      return;
    } catch (error) {
      if (delayMs > MAX_RETRY_DELAY_MS || !TRANSIENT_ERROR_CODES.includes(getErrorCode(error) ?? '')) throw error;
      sleepSync(delayMs);
    }
  }
}

/** When running as root (sudo), gives `createdPath` the owner of `referencePath`, or of its parent if it is missing. */
export function copyOwnership(referencePath: string, createdPath: string): void {
  if (!IS_ROOT) return;
  const { uid = 0, gid = 0 } = lstatIfExists(referencePath) ?? statIfExists(dirname(referencePath)) ?? {};
  try {
    if (uid !== 0 || gid !== 0) lchownSync(createdPath, uid, gid);
  } catch (error) {
    // In a container or on a network file system, root may lack permission to change the owner.
    if (getErrorCode(error) !== 'EPERM' && getErrorCode(error) !== 'EINVAL') throw error;
  }
}

export function createDirectory(path: string, isPrivate: boolean): void {
  const firstCreated = mkdirSync(path, { recursive: true, mode: isPrivate ? 0o700 : undefined });
  if (firstCreated === undefined || !IS_ROOT) return;
  for (let directory = path; directory.length >= firstCreated.length; directory = dirname(directory))
    copyOwnership(dirname(firstCreated), directory);
}

export function removeFile(path: string): void {
  retryWithBackoff(() => ignoreMissing(() => unlinkSync(path)));
}

export function removeDirectoryIfEmpty(path: string): void {
  try {
    ignoreMissing(() => rmdirSync(path));
  } catch (error) {
    if (!['ENOTEMPTY', 'EEXIST', 'EBUSY'].includes(getErrorCode(error) ?? '')) throw error;
  }
}

// The "wx" flag never follows a symlink that an untrusted repository contains at `path`.
function openExclusively(path: string, mode: number | undefined): number {
  try {
    return openSync(path, 'wx', mode);
  } catch (error) {
    if (getErrorCode(error) !== 'EEXIST') throw error;
    unlinkSync(path);
    return openSync(path, 'wx', mode);
  }
}
