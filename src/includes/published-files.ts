import { dirname, join, posix, sep } from 'node:path';
import type { LoadContext, SourceLocation } from '../reader/read-source.ts';
import { UNSAFE_NAME_HINT } from '../reader/stored-items.ts';
import { createStoredFile, isSkippedName, toListingPrefix, walkFiles } from '../reader/walk.ts';
import type { StoredFile } from '../source/model.ts';
import { findPathError, normalizeUnicode } from '../source/names.ts';
import { createErrorAt } from '../source/problems.ts';
import { memoizeByPath } from '../util/memoize.ts';

/** Configuration for developing a plugin or a skill, which the client would load inside a project. */
const DEVELOPMENT_NAMES = ['CLAUDE.md', 'CLAUDE.local.md', '.claude'];
export const DEVELOPMENT_REASON = "configures the publisher's own sessions";

/** Returns why the entry `name` at the top of a plugin or a skill is omitted, or undefined if it is content. */
export function findOmissionReason(name: string): string | undefined {
  if (name === 'node_modules') return 'contains installed packages';
  return DEVELOPMENT_NAMES.includes(name) ? DEVELOPMENT_REASON : undefined;
}

/** The files of a directory. A large plugin has thousands, so each is described only on request. */
export interface FileIndex {
  has: (path: string) => boolean;
  /** Lists the item paths that pass `filter`, in the order of a walk. */
  listPaths: (filter: (path: string) => boolean) => string[];
  getRealPath: (path: string) => string;
  /** Returns the same object for each call with one `path`. */
  find: (path: string) => StoredFile | undefined;
}

/** Lists the files under `subdirectory` of the included directory, with `pathPrefix` prepended to each item path. */
export function listStoredFiles(
  loadContext: LoadContext,
  location: SourceLocation,
  subdirectory: string,
  isIncluded: (name: string) => boolean,
  pathPrefix = '',
): StoredFile[] {
  return listIndexedFiles(indexFiles(loadContext, location, subdirectory, isIncluded, pathPrefix));
}

export function listIndexedFiles({ listPaths, find }: FileIndex): StoredFile[] {
  return listPaths(() => true).map((path) => find(path) as StoredFile);
}

/** Like `listStoredFiles`, and reports the same errors at once. */
function indexFiles(
  loadContext: LoadContext,
  location: SourceLocation,
  subdirectory: string,
  isIncluded: (name: string) => boolean,
  pathPrefix = '',
): FileIndex {
  const labelPrefix = posix.dirname(location.label) + posix.join('/', subdirectory, '/');
  const createFile = (relativePath: string, path = ''): SourceLocation & { text: string } => ({
    ...location,
    label: labelPrefix + relativePath,
    path,
    text: '',
  });
  const reportError = (relativePath: string, message: string, hint: string): void => {
    loadContext.problems.push(createErrorAt({ file: createFile(relativePath), line: 1 }, message, hint));
  };
  const walkedPaths = walkFiles(
    loadContext,
    location,
    join(dirname(location.path), subdirectory),
    reportError,
    isIncluded,
  );
  const realPaths = new Map<string, string>();
  const unnormalizedPaths = new Map<string, string>();
  walkedPaths.forEach((realPath, relativePath) => {
    const itemPath = pathPrefix + relativePath;
    const pathError = findPathError(itemPath);
    const path = normalizeUnicode(itemPath);
    if (pathError) reportError(relativePath, `This name ${pathError}.`, UNSAFE_NAME_HINT);
    else realPaths.set(path, realPath);
    if (path !== itemPath) unnormalizedPaths.set(path, relativePath);
  });
  const describeFile = memoizeByPath((path) => {
    const relativePath = unnormalizedPaths.get(path) ?? path.slice(pathPrefix.length);
    return createStoredFile(loadContext, path, createFile(relativePath, realPaths.get(path)));
  });
  return {
    has: (path) => realPaths.has(path),
    listPaths: (filter) => [...realPaths.keys()].filter(filter),
    getRealPath: (path) => realPaths.get(path) as string,
    find: (path) => (realPaths.has(path) ? describeFile(path) : undefined),
  };
}

/**
 * Like `indexFiles` for the whole included directory. An unpatched git include needs no walk, because the fetch has
 * normalized its names and omitted the unsafe ones.
 */
export function indexIncludedDirectory(
  loadContext: LoadContext,
  location: SourceLocation,
  isIncluded: (name: string) => boolean,
): FileIndex {
  const { cachedInclude } = location;
  if (!cachedInclude || cachedInclude.patchHash) return indexFiles(loadContext, location, '.', isIncluded);
  const directory = dirname(location.path);
  const prefix = toListingPrefix(cachedInclude, directory);
  const isWalked = (path: string): boolean =>
    path.split('/').every((name, depth) => !isSkippedName(name) && (depth > 0 || isIncluded(name)));
  const has = (path: string): boolean => cachedInclude.files.has(prefix + path) && isWalked(path);
  const getRealPath = (path: string): string => directory + sep + path.replaceAll('/', sep);
  const labelPrefix = `${posix.dirname(location.label)}/`;
  const describeFile = memoizeByPath((path) =>
    createStoredFile(loadContext, path, { ...location, label: labelPrefix + path, path: getRealPath(path), text: '' }),
  );
  return {
    has,
    listPaths: (filter) =>
      cachedInclude.files
        .listPaths(prefix)
        .filter((path) => filter(path) && isWalked(path))
        // A walk sorts by segment.
        .map((path) => path.replaceAll('/', '\0'))
        .sort()
        .map((path) => path.replaceAll('\0', '/')),
    getRealPath,
    find: (path) => (has(path) ? describeFile(path) : undefined),
  };
}
