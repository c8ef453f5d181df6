import { join, sep } from 'node:path';
import type { PatchSet, SourceFile, StoredFile } from '../source/model.ts';
import { findPatchedFile, getPatchTargetPath } from '../source/patches.ts';
import { listDirectory, lstatIfExists, statIfExists } from '../system/files.ts';
import { TEMPORARY_FILE_NAME } from '../util/file-names.ts';
import { hasExecutableBit, isInside, toRelativePath } from '../util/paths.ts';
import { type CachedInclude, toIncludePath } from './cached-include.ts';
import { checkReadPolicy, isGitIgnored, tryRealPath } from './read-policy.ts';
import type { LoadContext, SourceLocation } from './read-source.ts';

// A git include is listed from its pinned file list, never from the disk, so that a modified cache cannot add or hide files.

const JUNK_FILE_PATTERN =
  /^(\.DS_Store|Thumbs\.db|desktop\.ini|4913|\.(#|_|~lock\.).*|#.*#|\..*\.(sw[a-px]|kate-swp|un~)|.*(~|___jb_\w+___))$/s;

/** Maps each name in a directory to whether it is a regular file. */
type DirectoryEntries = Map<string, boolean>;

export type ReportFileError = (relativePath: string, message: string, hint: string) => void;

/** Returns whether `name` is a metadata, swap or temporary file of an operating system, an editor or hatrack. */
export function isJunkFile(name: string): boolean {
  return JUNK_FILE_PATTERN.test(name) || name === TEMPORARY_FILE_NAME;
}

/** Returns the names in `directory`, or an empty array if it is not a directory. */
export function listNames(location: SourceLocation, directory: string): string[] {
  return [...readEntries(location, directory).keys()].sort();
}

function readEntries({ cachedInclude, patchSet }: SourceLocation, directory: string): DirectoryEntries {
  if (cachedInclude) return cachedInclude.files.listEntries(toListingPrefix(cachedInclude, directory));
  const realPath = tryRealPath(directory);
  const entries = realPath && statIfExists(realPath)?.isDirectory() ? listDirectory(realPath) : [];
  const directoryEntries = new Map(entries.map((entry) => [entry.name, entry.isFile()]));
  if (patchSet?.patchedFiles.size) overlayPatchedEntries(directoryEntries, patchSet, realPath ?? directory);
  return directoryEntries;
}

/** Applies the additions and deletions of `patchSet` to the `entries` of `directory`, which is in a package. */
function overlayPatchedEntries(entries: DirectoryEntries, patchSet: PatchSet, directory: string): void {
  const directoryPath = getPatchTargetPath({ patchSet, path: directory });
  if (directoryPath === undefined) return;
  const prefix = directoryPath && `${directoryPath}/`;
  for (const [path, file] of patchSet.patchedFiles) {
    if (!path.startsWith(prefix)) continue;
    const [name = '', childName] = path.slice(prefix.length).split('/', 2);
    if (file) entries.set(name, childName === undefined);
    else if (childName === undefined) entries.delete(name);
  }
}

/** Returns the prefix of the paths in `include.files` that are under the absolute path `directory`. */
export function toListingPrefix(include: CachedInclude, directory: string): string {
  const path = toIncludePath(include, directory);
  return path && `${path}/`;
}

/** Whether a walk omits every file and directory that has `name`. */
export function isSkippedName(name: string): boolean {
  return isJunkFile(name) || name === '.git';
}

/**
 * Returns the real path of each file under `startDirectory`, keyed by relative path, with the drafts applied. `isIncluded` filters the direct
 * children of `startDirectory`. Symlinks are followed within the boundary of `location`.
 */
export function walkFiles(
  loadContext: LoadContext,
  location: SourceLocation,
  startDirectory: string,
  reportError: ReportFileError,
  isIncluded: (name: string) => boolean,
): Map<string, string> {
  const { cachedInclude, patchSet } = location;
  const realPaths = new Map<string, string>();
  const isFile = (path: string): boolean => {
    if (cachedInclude) return cachedInclude.files.has(toIncludePath(cachedInclude, path));
    const patchedFile = findPatchedFile({ patchSet, path });
    return patchedFile === undefined ? !!statIfExists(path)?.isFile() : patchedFile !== null;
  };
  const canFollowLink = (target: string, ancestors: string[]): boolean =>
    !checkReadPolicy(loadContext, location, target) && !ancestors.some((ancestor) => isInside(target, ancestor));
  const visitPath = (path: string, relativePath: string, ancestors: string[]): void => {
    const realPath = !cachedInclude && lstatIfExists(path)?.isSymbolicLink() ? tryRealPath(path) : path;
    if (!realPath || (realPath !== path && !canFollowLink(realPath, ancestors))) {
      const message = 'This symlink is broken, loops, or points outside the repository.';
      reportError(relativePath, message, 'Replace it with the file itself.');
    } else if (isFile(realPath)) {
      realPaths.set(relativePath, realPath);
    } else {
      const childAncestors = [...ancestors, realPath];
      const entries = readEntries(location, realPath);
      for (const name of [...entries.keys()].sort()) {
        if (isSkippedName(name) || (!relativePath && !isIncluded(name))) continue;
        // `realPath` is normalized already, and `join` would take most of the time of a large include.
        const childPath = realPath + sep + name;
        const childRelativePath = relativePath ? `${relativePath}/${name}` : name;
        // A name with a backslash or invalid UTF-8 may not lead back to its file, so it takes the full check.
        if (entries.get(name) && !/[\\\uFFFD]/.test(name)) realPaths.set(childRelativePath, childPath);
        else visitPath(childPath, childRelativePath, childAncestors);
      }
    }
  };
  visitPath(startDirectory, '', []);
  for (const [path, { content }] of loadContext.drafts) {
    if (!path.startsWith(join(startDirectory, '/'))) continue;
    const relativePath = toRelativePath(startDirectory, path);
    const names = relativePath.split('/');
    if (names.some(isSkippedName) || !isIncluded(names[0] as string)) continue;
    if (content === undefined) realPaths.delete(relativePath);
    else if (!lstatIfExists(path)) realPaths.set(relativePath, path);
  }
  return realPaths;
}

/** Describes `file`, whose path within its item is `path`. Sets `file.personal` if git ignores the file. */
export function createStoredFile(
  loadContext: LoadContext,
  path: string,
  file: SourceFile & SourceLocation,
): StoredFile {
  const { cachedInclude } = file;
  const listedFile = cachedInclude?.files.get(toIncludePath(cachedInclude, file.path));
  const hasFileModes = process.platform !== 'win32';
  if (cachedInclude && listedFile) {
    const pinned = { hash: listedFile.hash, read: (): Buffer => cachedInclude.read(listedFile.path) };
    return { path, file, executable: hasFileModes ? listedFile.executable : undefined, size: 0, pinned };
  }
  const patchedFile = findPatchedFile(file);
  const draft = patchedFile
    ? { content: patchedFile.bytes, executable: patchedFile.executable }
    : loadContext.drafts.get(file.path);
  const stats = statIfExists(file.path);
  const isInProject = stats && !file.isPackaged && !file.personal;
  if (isInProject && isGitIgnored(loadContext, file.path)) file.personal = true;
  const executable = hasFileModes ? (draft?.executable ?? hasExecutableBit(stats?.mode)) : undefined;
  return { path, file, executable, size: stats?.size ?? 0, draft: draft?.content };
}
