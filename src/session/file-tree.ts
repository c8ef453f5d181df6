import type { Stats } from 'node:fs';
import { basename, dirname, join, resolve, sep } from 'node:path';
import type { PluginInstallation } from '../ownership/plugin-installation.ts';
import type { Step } from '../state/steps.ts';
import {
  ignoreReadErrors,
  lstatIfExists,
  readDirectory,
  readLink,
  readTextBytes,
  statIfExists,
} from '../system/files.ts';
import { type Content, isLargeContent, toText } from '../util/content.ts';
import { memoizeByPath } from '../util/memoize.ts';
import { hasExecutableBit, MAX_LINK_DEPTH } from '../util/paths.ts';

export interface FileStatus {
  type: 'file' | 'directory';
  isExecutable: boolean;
}

export interface DirectoryEntry {
  name: string;
  type: 'file' | 'directory' | 'link';
}

/**
 * An immutable view of files, by absolute path. As in the client, `read`, `list` and `stat` follow symlinks, and an
 * unreadable path counts as missing.
 */
export interface FileTree {
  read(path: string): string | undefined;
  /** Returns the entries sorted by name. */
  list(path: string): DirectoryEntry[];
  stat(path: string): FileStatus | undefined;
  /** Returns the target of `path`, or undefined if it is not a symlink. */
  readLink(path: string): string | undefined;
}

export interface OverlayFile {
  /** The target, if `isLink` is set. */
  content: Content;
  isLink?: boolean;
  /** Defaults to the mode of the file that is replaced. */
  mode?: number;
}

const DIRECTORY_STATUS: FileStatus = { type: 'directory', isExecutable: false };

/** Equals `join` for a normalized `directory`, which it does not normalize again. */
function appendName(directory: string, name: string): string {
  return name === '.' || name === '..' || /(^|[\\/.:])$/.test(directory)
    ? join(directory, name)
    : directory + sep + name;
}

function sortByName(entries: DirectoryEntry[]): DirectoryEntry[] {
  return entries.sort((a, b) => (a.name < b.name ? -1 : 1));
}

/** Returns a view of the disk that reads each path at most once. After a write, create a new one. */
export function createDiskTree(): FileTree {
  // Both sets save system calls: a path below a missing one is missing, and a listing shows which entries are symlinks.
  const missingPaths = new Set<string>();
  const listedNonLinks = new Set<string>();
  const getLinkStats = memoizeByPath((path) =>
    ignoreReadErrors(() => {
      const stats = missingPaths.has(dirname(path)) ? undefined : lstatIfExists(path);
      if (!stats) missingPaths.add(path);
      return stats;
    }),
  );
  const getStats = memoizeByPath((path): Stats | undefined => {
    const linkStats = getLinkStats(path);
    return linkStats?.isSymbolicLink() ? ignoreReadErrors(() => statIfExists(path)) : linkStats;
  });
  return {
    read: memoizeByPath((path) => {
      const stats = getStats(path);
      return stats?.isFile() ? ignoreReadErrors(() => readTextBytes(path, stats).toString()) : undefined;
    }),
    list: memoizeByPath((path) => {
      const entries = getStats(path) && ignoreReadErrors(() => readDirectory(path));
      for (const entry of entries ?? []) if (!entry.isSymbolicLink()) listedNonLinks.add(path + sep + entry.name);
      return sortByName(
        (entries ?? []).map((entry) => ({
          name: entry.name,
          type: entry.isSymbolicLink() ? 'link' : entry.isFile() ? 'file' : 'directory',
        })),
      );
    }),
    stat: (path) => {
      const stats = getStats(path);
      if (stats?.isFile()) return { type: 'file', isExecutable: hasExecutableBit(stats.mode) };
      return stats?.isDirectory() ? DIRECTORY_STATUS : undefined;
    },
    readLink: memoizeByPath((path) =>
      !listedNonLinks.has(path) && getLinkStats(path)?.isSymbolicLink()
        ? ignoreReadErrors(() => readLink(path))
        : undefined,
    ),
  };
}

/** Resolves every symlink in `path`. Segments that do not exist are kept. */
export function resolveLinks(files: Pick<FileTree, 'readLink'>, path: string): string {
  let remainingLinks = MAX_LINK_DEPTH;
  const resolvePath = (unresolvedPath: string): string => {
    const parent = dirname(unresolvedPath);
    if (parent === unresolvedPath) return unresolvedPath;
    const directory = resolvePath(parent);
    const entryPath = join(directory, basename(unresolvedPath));
    const target = files.readLink(entryPath);
    return target === undefined || remainingLinks-- <= 0 ? entryPath : resolvePath(resolve(directory, target));
  };
  return resolvePath(path);
}

/**
 * Returns `base` with `changes` applied. The keys are real paths, and undefined removes a file or directory tree.
 * Each of `prunedDirectories` is removed if it is empty.
 */
export function overlayFiles(
  base: FileTree,
  changes: ReadonlyMap<string, OverlayFile | undefined>,
  prunedDirectories: ReadonlySet<string> = new Set(),
): FileTree {
  if (changes.size + prunedDirectories.size === 0) return base;
  const addedEntries = new Map<string, Map<string, DirectoryEntry>>();
  for (const [path, file] of changes) {
    if (!file) continue;
    for (let entryPath = path; dirname(entryPath) !== entryPath; entryPath = dirname(entryPath)) {
      const entries = addedEntries.getOrInsertComputed(dirname(entryPath), () => new Map());
      const name = basename(entryPath);
      if (entries.has(name)) break;
      entries.set(name, { name, type: entryPath !== path ? 'directory' : file.isLink ? 'link' : 'file' });
    }
  }
  const isReplaced = (path: string): boolean =>
    changes.has(path) || (dirname(path) !== path && isDirectoryReplaced(dirname(path)));
  const isDirectoryReplaced = memoizeByPath(isReplaced);

  const readLink = (path: string): string | undefined => {
    const file = changes.get(path);
    if (file) return file.isLink ? toText(file.content) : undefined;
    return isReplaced(path) ? undefined : base.readLink(path);
  };
  const getRealPath = memoizeByPath((path): string => {
    const parent = dirname(path);
    if (parent === path) return path;
    const entryPath = appendName(getRealPath(parent), basename(path));
    return readLink(entryPath) === undefined ? entryPath : resolveLinks({ readLink }, entryPath);
  });
  const changedParents = new Set([...changes.keys(), ...prunedDirectories].map((path) => dirname(path)));
  const isPruned = (path: string): boolean => prunedDirectories.has(path) && listEntries(path).length === 0;
  const listEntries = memoizeByPath((path): DirectoryEntry[] => {
    const added = addedEntries.get(path);
    if (!added && !isReplaced(path) && !changedParents.has(path)) return base.list(path);
    const retained = (isReplaced(path) ? [] : base.list(path)).filter(({ name }) => {
      const entryPath = appendName(path, name);
      return !added?.has(name) && !changes.has(entryPath) && !isPruned(entryPath);
    });
    return sortByName([...retained, ...(added?.values() ?? [])]);
  });
  return {
    readLink,
    list: (path) => listEntries(getRealPath(path)),
    read: (unresolvedPath) => {
      const path = getRealPath(unresolvedPath);
      const content = changes.get(path)?.content;
      if (content === undefined) return isReplaced(path) ? undefined : base.read(path);
      return isLargeContent(content) ? base.read(content.file)?.slice(content.start) : toText(content);
    },
    stat: (unresolvedPath) => {
      const path = getRealPath(unresolvedPath);
      const file = changes.get(path);
      if (file) {
        // A real path is a symlink only in a cycle.
        if (file.isLink) return undefined;
        const isExecutable = file.mode === undefined ? !!base.stat(path)?.isExecutable : hasExecutableBit(file.mode);
        return { type: 'file', isExecutable };
      }
      if (addedEntries.has(path)) return DIRECTORY_STATUS;
      return isReplaced(path) || isPruned(path) ? undefined : base.stat(path);
    },
  };
}

/** Returns `base` with the files of `installations` that it lacks. A file is loaded only if it is used. */
export function overlayInstallations(base: FileTree, installations: PluginInstallation[]): FileTree {
  const changes = new Map<string, OverlayFile>();
  for (const { directory, files } of installations) {
    for (const { path, load } of files.filter(({ path }) => !base.stat(join(directory, path))))
      changes.set(join(directory, path), {
        get content() {
          return load().content;
        },
        get mode() {
          return load().mode;
        },
      });
  }
  return overlayFiles(base, changes);
}

/** Returns `base` as `steps` would leave it. Renames and copies are skipped: they move only notes, sources and state. */
export function overlaySteps(base: FileTree, steps: readonly Step[]): FileTree {
  const changes = new Map<string, OverlayFile | undefined>();
  const prunedDirectories = new Set<string>();
  for (const step of steps) {
    if (step.type === 'prune') prunedDirectories.add(step.path);
    else if (step.type === 'discard') changes.set(step.path, undefined);
    else if (step.type === 'install') for (const file of step.files) changes.set(join(step.path, file.path), file);
    else if (step.type === 'write') {
      const { path, after, isLink, mode } = step;
      changes.set(path, after === undefined ? undefined : { content: after, isLink, mode });
    }
  }
  return overlayFiles(base, changes, prunedDirectories);
}
