import { lstatSync, mkdirSync, readlinkSync } from 'node:fs';
import { basename, dirname, isAbsolute, join, resolve, sep } from 'node:path';
import { foldCase, isInside, MAX_LINK_DEPTH, toRelativePath } from '../util/paths.ts';
import { ignoreReadErrors } from './files.ts';
import { checkOutEntries, type StagedEntry } from './git-index.ts';
import type { GlobQuery } from './glob.ts';
import { interceptReads } from './observed-reads.ts';

/** What a read depends on: its path, also the path's children, or also all of its descendants. */
type ReadExtent = 'path' | 'children' | 'tree';

interface RepositoryDirectory {
  path: string;
  entries: StagedEntry[];
  subdirectories: RepositoryDirectory[];
}

/**
 * Makes `copyRoot` appear to be a complete checkout of `entries` until the result is disposed: each read through
 * `system/` first checks out what it can see. The entries that match `isEager` are checked out at once, in one process.
 */
export function checkOutLazily(
  worktreeRoot: string,
  copyRoot: string,
  entries: StagedEntry[],
  isEager: (entry: StagedEntry) => boolean,
): Disposable {
  const directories = indexDirectories(entries);
  const pendingEntries = new Set(entries);
  const checkOut = (candidates: StagedEntry[]): void => {
    const batch = candidates.filter((entry) => pendingEntries.delete(entry));
    if (batch.length > 0) checkOutEntries(worktreeRoot, copyRoot, batch);
  };
  const createdDirectories = new Set<RepositoryDirectory>();
  const createDirectory = (directory: RepositoryDirectory): void => {
    if (!createdDirectories.has(directory)) mkdirSync(join(copyRoot, directory.path), { recursive: true });
    createdDirectories.add(directory);
  };
  // Paths are compared without case, so that the file system decides whether a case variant exists.
  const toKey = (path: string): string => foldCase(toRelativePath(copyRoot, path));
  const entriesByKey = Map.groupBy(entries, ({ path }) => foldCase(path));
  const directoriesByKey = Map.groupBy(directories.values(), ({ path }) => foldCase(path));

  const realPaths = new Map([[copyRoot, copyRoot]]);
  /** Checks out each segment of `path`, following symlinks, and returns its real path. */
  const checkOutPath = (path: string, depth = 0): string =>
    realPaths.getOrInsertComputed(path, () => {
      if (dirname(path) === path) return path;
      const entryPath = join(checkOutPath(dirname(path), depth), basename(path));
      checkOut(entriesByKey.get(toKey(entryPath)) ?? []);
      directoriesByKey.get(toKey(entryPath))?.forEach(createDirectory);
      const stats = ignoreReadErrors(() => lstatSync(entryPath, { throwIfNoEntry: false }));
      if (!stats?.isSymbolicLink() || depth >= MAX_LINK_DEPTH) return entryPath;
      const target = readlinkSync(entryPath);
      return checkOutPath(isAbsolute(target) ? target : dirname(entryPath) + sep + target, depth + 1);
    });
  const listDescendants = ({ entries: files, subdirectories }: RepositoryDirectory): StagedEntry[] => [
    ...files,
    ...subdirectories.flatMap(listDescendants),
  ];
  const prepareRead = (path: string, extent: ReadExtent): void => {
    if (!isInside(copyRoot, path)) return;
    const realPath = checkOutPath(path);
    for (const directory of extent === 'path' ? [] : (directoriesByKey.get(toKey(realPath)) ?? [])) {
      checkOut(extent === 'tree' ? listDescendants(directory) : directory.entries);
      directory.subdirectories.forEach(createDirectory);
    }
  };

  checkOut(entries.filter(isEager));
  return interceptReads((name, argument) => {
    if (name === 'glob') prepareRead(getGlobBase(argument as GlobQuery), 'tree');
    else if (typeof argument === 'string') prepareRead(argument, name === 'directory' ? 'children' : 'path');
  });
}

/** Returns the directories of `entries` by repository path. The path of the top level is empty. */
function indexDirectories(entries: StagedEntry[]): Map<string, RepositoryDirectory> {
  const directories = new Map<string, RepositoryDirectory>([['', { path: '', entries: [], subdirectories: [] }]]);
  const getParent = (childPath: string): RepositoryDirectory =>
    directories.getOrInsertComputed(childPath.slice(0, Math.max(childPath.lastIndexOf('/'), 0)), (path) => {
      const directory = { path, entries: [], subdirectories: [] };
      getParent(path).subdirectories.push(directory);
      return directory;
    });
  for (const entry of entries) getParent(entry.path).entries.push(entry);
  return directories;
}

/** Returns the path that contains every match: `cwd` and the segments of `pattern` before its first special character. */
function getGlobBase({ cwd, pattern }: GlobQuery): string {
  return resolve(cwd, pattern.replace(/[^/]*[*?[{(!\\].*/s, ''));
}
