import type { Stats } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { watch } from 'chokidar';
import { loadSource } from '../../load/load-source.ts';
import { discoverFiles } from '../../project/discover.ts';
import { getUserSourceDirectory } from '../../project/source-locations.ts';
import { listPersonalDirectories } from '../../reader/personal-directory.ts';
import type { Project } from '../../state/project.ts';
import { resolveRealPath } from '../../system/files.ts';
import { listIgnoredDirectories } from '../../system/git.ts';
import { TEMPORARY_FILE_NAME } from '../../util/file-names.ts';
import { isInside, toRelativePath } from '../../util/paths.ts';

/** One save in an editor emits several events. */
const DEBOUNCE_MS = 80;
const NON_SOURCE_PATH =
  /(^|\/)(\.git|node_modules|\.claude|\.hatrack\.lock|\.hatrack\/\.state|\.hatrack\/lock\.json|\.hatrack-tmp)(\/|$)/;
const SOURCE_PATH = /\.aictx$|(^|\/)(\.hatrack(\.local)?\/|AGENTS\.md$)/;

interface WatchSet {
  /** Directories that are watched recursively. */
  roots: string[];
  /** Every file that the source has read. None is removed, because a deleted file may be recreated. */
  sourceFiles: Set<string>;
  gitIgnoredDirectories: Set<string>;
  personalDirectories: string[];
}

/** Calls `onChange` after a source is added, changed or removed. Resolves to a close function once it is watching. */
export async function watchSources(project: Project, onChange: () => Promise<void>): Promise<() => Promise<void>> {
  const watchSet = createWatchSet(project);
  const watcher = watch([...watchSet.roots, ...toWatchPaths(watchSet, [...watchSet.sourceFiles])], {
    ignoreInitial: true,
    followSymlinks: false,
    ignored: (path, stats) => isIgnoredPath(watchSet, resolve(path), stats),
  });

  let debounceTimer: NodeJS.Timeout | undefined;
  let hasChanged = false;
  const addedDirectories: string[] = [];
  const flushEvents = async (): Promise<void> => {
    // A file that is created together with its directory may emit no event, and is unwatched until a rescan.
    watcher.add(addedDirectories.splice(0));
    const newFiles = findNewSourceFiles(project, watchSet);
    for (const path of newFiles) watchSet.sourceFiles.add(path);
    watcher.add(toWatchPaths(watchSet, newFiles));
    if (newFiles.length === 0 && !hasChanged) return;
    hasChanged = false;
    await onChange();
  };
  watcher
    .on('error', () => {})
    .on('all', (event, path) => {
      if (event === 'unlinkDir') return;
      if (event === 'addDir') addedDirectories.push(path);
      hasChanged ||= event !== 'addDir' || SOURCE_PATH.test(`${path.replaceAll('\\', '/')}/`);
      clearTimeout(debounceTimer);
      debounceTimer = setTimeout(flushEvents, DEBOUNCE_MS);
    });
  await new Promise<void>((onReady) => watcher.once('ready', onReady));
  return () => {
    clearTimeout(debounceTimer);
    return watcher.close();
  };
}

function createWatchSet(project: Project): WatchSet {
  const sourceFiles = new Set(listSourceFiles(project));
  const gitIgnoredDirectories = project.isInGit ? listIgnoredDirectories(project.root) : [];
  return {
    roots: [project.root, resolveRealPath(getUserSourceDirectory())],
    sourceFiles,
    gitIgnoredDirectories: new Set(gitIgnoredDirectories.map((directory) => join(project.root, directory))),
    personalDirectories: listPersonalDirectories(project),
  };
}

function listSourceFiles(project: Project): string[] {
  return loadSource(project, discoverFiles(project)).files;
}

function findNewSourceFiles(project: Project, { sourceFiles }: WatchSet): string[] {
  try {
    return listSourceFiles(project).filter((path) => !sourceFiles.has(path));
  } catch {
    // The next deploy reports the same error.
    return [];
  }
}

function findContainingRoot({ roots }: WatchSet, path: string): string | undefined {
  return roots.find((root) => isInside(root, path));
}

/** A file outside every root is watched through its directory: a watch on the file would miss its re-creation. */
function toWatchPaths(watchSet: WatchSet, files: string[]): string[] {
  return files.map((file) => (findContainingRoot(watchSet, file) ? file : dirname(file)));
}

function isIgnoredPath(watchSet: WatchSet, path: string, stats: Stats | undefined): boolean {
  const { roots, sourceFiles, gitIgnoredDirectories, personalDirectories } = watchSet;
  if ([...roots, ...sourceFiles].some((file) => file.startsWith(path) && isInside(path, file))) return false;
  const root = findContainingRoot(watchSet, path);
  if (root === undefined) {
    // A linked worktree may use the main checkout's personal directory, which is watched through the personal source.
    const isPersonal = personalDirectories.some((directory) => isInside(directory, path));
    return !isPersonal || basename(path) === TEMPORARY_FILE_NAME;
  }
  const relativePath = toRelativePath(root, path);
  if (NON_SOURCE_PATH.test(relativePath)) return true;
  if (SOURCE_PATH.test(stats?.isDirectory() ? `${relativePath}/` : relativePath)) return false;
  return gitIgnoredDirectories.has(path) || !!stats?.isFile();
}
