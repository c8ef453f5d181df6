import { readdirSync, readlinkSync, symlinkSync, utimesSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import fsExtra from 'fs-extra';
import { withClientMutex } from '../claude/mutex.ts';
import { computeDigest } from '../documents/digest.ts';
import { openDocument } from '../documents/open.ts';
import { writeDerivedFiles } from '../includes/derived-files.ts';
import { moveIfAbsent } from '../includes/git/cache.ts';
import { findUnreferencedStoreFiles } from '../project/store.ts';
import { INSTALLED_TIME_MS, STAGING_PREFIX } from '../state/installation-listing.ts';
import { OWNER_ONLY_MODE, type Step, type WriteStep } from '../state/steps.ts';
import { isListedInParent } from '../system/case-sensitivity.ts';
import { ignoreReadErrors, lstatIfExists, readBytes, realPathIfExists } from '../system/files.ts';
import { hasFileContent } from '../system/large-files.ts';
import { createTemporaryDirectory } from '../system/temporary-directory.ts';
import {
  copyOwnership,
  createDirectory,
  flushFile,
  removeDirectoryIfEmpty,
  removeFile,
  renamePath,
  writeAtomically,
} from '../system/write.ts';
import { type Content, toText } from '../util/content.ts';
import { createConcurrentChangeError, getErrorCode } from '../util/errors.ts';
import { getLastUseTime } from './installation-users.ts';

export type ProgressCallback = (completedCount: number, totalCount: number) => void;

/** The errors that an optional write ignores. */
const UNWRITABLE_ERROR_CODES = ['EACCES', 'EPERM', 'EROFS', 'ENOENT', 'ENOTDIR'];

/**
 * Applies `steps` in order. The caller must hold the mutex. Each file is read again just before it is replaced or
 * removed.
 */
export function applySteps(steps: Step[], progress?: ProgressCallback): void {
  const clientFileWrites = steps.filter((step): step is WriteStep => step.type === 'write' && !!step.redo);
  // Acquire the client's mutex once up front, so that a timeout precedes every write and an edit during the wait is detected.
  if (clientFileWrites.length > 0) {
    for (const { path } of clientFileWrites) createDirectory(dirname(path), true);
    withClientMutex(() => clientFileWrites.map(rebaseWrite));
    assertFilesUnchanged(steps);
  }
  const createdDirectories = new Set<string>();
  steps.forEach((step, index) => {
    applyStep(step, createdDirectories);
    progress?.(index + 1, steps.length);
  });
  writeDerivedFiles();
}

/** Throws if any file that `steps` write has changed since they were planned. */
export function assertFilesUnchanged(steps: Step[]): void {
  const modifiedPaths = new Set<string>();
  for (const step of steps) {
    if (step.type === 'discard') modifiedPaths.add(step.path);
    if (step.type === 'rename') modifiedPaths.add(step.to).add(step.from.toLowerCase());
    if (step.type !== 'write' || step.redo || step.isOptional) continue;
    const key = step.path.toLowerCase();
    // An earlier step may have to free the path of a new file, so that path is checked only when it is written.
    const isDeferred = step.before === undefined && !lstatIfExists(step.path)?.isFile();
    if (!modifiedPaths.has(key) && !modifiedPaths.has(dirname(step.path)) && !isDeferred) assertFileUnchanged(step);
    modifiedPaths.add(key);
  }
}

function applyStep(step: Step, createdDirectories: Set<string>): void {
  if (step.type === 'write') {
    if (step.redo) withClientMutex(() => applyWrite({ ...step, ...rebaseWrite(step) }, createdDirectories));
    else if (step.isOptional) applyOptionalWrite(step, createdDirectories);
    else applyWrite(step, createdDirectories);
  } else if (step.type === 'store') {
    const stats = lstatIfExists(step.path);
    // A power failure may have truncated a file that was not flushed.
    const isIntact = step.durable ? stats && hasFileContent(step.path, stats.size, step.content) : stats?.size;
    if (!isIntact) writeFile({ ...step, after: step.content, mode: OWNER_ONLY_MODE }, createdDirectories);
    else if (step.durable) flushFile(step.path);
  } else {
    createdDirectories.clear();
    applyDirectoryStep(step);
  }
}

function applyDirectoryStep(step: Exclude<Step, { type: 'write' | 'store' }>): void {
  if (step.type === 'prune') removeDirectoryIfEmpty(step.path);
  else if (step.type === 'sweep')
    for (const path of findUnreferencedStoreFiles(step.project)) applyDirectoryStep({ type: 'discard', path });
  else if (step.type === 'discard') {
    if (lstatIfExists(step.path)?.isDirectory()) fsExtra.removeSync(step.path);
    else if (step.needsClientMutex) withClientMutex(() => removeFile(step.path));
    else removeFile(step.path);
  } else if (step.type === 'copy') copyDirectory(step.from, step.to);
  else if (step.type === 'install') installDirectory(step);
  else if (step.type === 'evict') ignoreReadErrors(() => evictDirectory(step));
  else if (step.type === 'touch') touchFile(step);
  else if (step.type === 'link') linkDirectory(step);
  else {
    createDirectory(dirname(step.to), true);
    // A plain rename never replaces a non-empty directory.
    renamePath(step.from, step.to);
  }
}

/** No mutex covers the plugin store, which all projects share, so the directory appears by one rename. */
function installDirectory({ path, files }: Step & { type: 'install' }): void {
  createDirectory(dirname(path), true);
  using scratchDirectory = createTemporaryDirectory(join(dirname(path), STAGING_PREFIX));
  copyOwnership(dirname(path), scratchDirectory.path);
  const stagingDirectory = join(scratchDirectory.path, 'files');
  const createdDirectories = new Set<string>();
  for (const file of files) {
    const filePath = join(stagingDirectory, file.path);
    writeFile({ path: filePath, after: file.content, mode: file.mode }, createdDirectories);
    utimesSync(filePath, new Date(), new Date(INSTALLED_TIME_MS));
  }
  moveIfAbsent(stagingDirectory, path);
}

/** A concurrent deploy touches its user record either before the rename, which is then reverted, or after it, and fails. */
function evictDirectory({ path, lastUseTimeMs }: Step & { type: 'evict' }): void {
  using scratchDirectory = createTemporaryDirectory(join(dirname(path), STAGING_PREFIX));
  const evictedPath = join(scratchDirectory.path, 'files');
  renamePath(path, evictedPath);
  if (getLastUseTime(evictedPath) !== lastUseTimeMs) moveIfAbsent(evictedPath, path);
}

function touchFile({ path, content }: Step & { type: 'touch' }): void {
  try {
    if (lstatIfExists(path)) utimesSync(path, new Date(), new Date());
    else {
      writeFileSync(path, content, { mode: OWNER_ONLY_MODE });
      copyOwnership(dirname(path), path);
    }
  } catch (error) {
    if (getErrorCode(error) === 'ENOENT') throw createConcurrentChangeError(dirname(path));
    // A read-only store still serves its plugins.
    if (!UNWRITABLE_ERROR_CODES.includes(getErrorCode(error) ?? '')) throw error;
  }
}

function linkDirectory({ path, target }: Step & { type: 'link' }): void {
  createDirectory(target, false);
  try {
    // On Windows, a junction needs no privilege. Other platforms ignore the type.
    symlinkSync(target, path, 'junction');
  } catch (error) {
    if (getErrorCode(error) !== 'EEXIST') throw error;
  }
}

function copyDirectory(from: string, to: string): void {
  const realPath = realPathIfExists(from);
  if (!realPath) return;
  fsExtra.copySync(realPath, to, { preserveTimestamps: true });
  for (const path of ['', ...readdirSync(to, { recursive: true, encoding: 'utf8' })])
    copyOwnership(dirname(to), join(to, path));
}

function applyWrite(step: WriteStep, createdDirectories: Set<string>): void {
  const { path, after, isLink } = step;
  if (after !== undefined && !isLink) {
    writeFile({ ...step, after }, createdDirectories, () => assertFileUnchanged(step));
    return;
  }
  assertFileUnchanged(step);
  removeFile(path);
  if (after === undefined) return;
  createDirectory(dirname(path), false);
  symlinkSync(toText(after), path);
}

function applyOptionalWrite({ after, ...step }: WriteStep, createdDirectories: Set<string>): void {
  try {
    if (after !== undefined) writeFile({ ...step, after }, createdDirectories);
  } catch (error) {
    if (!UNWRITABLE_ERROR_CODES.includes(getErrorCode(error) ?? '')) throw error;
  }
}

function writeFile(
  { path, after, mode, durable }: Pick<WriteStep, 'path' | 'mode' | 'durable'> & { after: Content },
  createdDirectories: Set<string>,
  check?: () => void,
): void {
  if (!createdDirectories.has(dirname(path))) createDirectory(dirname(path), mode === OWNER_ONLY_MODE);
  createdDirectories.add(dirname(path));
  writeAtomically(path, after, { mode, durable, beforeReplace: check });
}

function assertFileUnchanged(step: WriteStep): void {
  if (!isFileUnchanged(step)) throw createConcurrentChangeError(step.path);
}

function isFileUnchanged({ path, before, wasLink }: WriteStep): boolean {
  const stats = lstatIfExists(path);
  if (before === undefined) return !stats || !isListedInParent(path);
  if (wasLink) return !!stats?.isSymbolicLink() && readlinkSync(path) === before;
  return !!stats?.isFile() && hasFileContent(path, stats.size, before);
}

/**
 * Reapplies the edits in `redo` to the current content of `path`, because the client rewrites its state file constantly.
 * Throws if one of the edited entries has changed.
 */
function rebaseWrite(step: WriteStep): Pick<WriteStep, 'before' | 'after'> {
  const { path, before, after, redo } = step;
  const [firstEdit] = redo?.edits ?? [];
  if (!redo || !firstEdit || isFileUnchanged(step)) return { before, after };
  const current = readBytes(path);
  const document = openDocument({ path, selector: firstEdit.selector }, current);
  for (const { selector, before: expected } of redo.edits) {
    const hashBody = (body: Content | undefined): string | undefined => body && computeDigest({ path, selector }, body);
    if (hashBody(document.read(selector)) !== hashBody(expected)) throw createConcurrentChangeError(path);
  }
  return { before: current, after: document.edit(redo.edits, [], new Set(redo.originalState)) };
}
