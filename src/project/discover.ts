import { basename, dirname, join } from 'node:path';
import { INSTRUCTIONS_PATH, SERVERS_PATH, WORKTREE_INCLUDE_PATH } from '../claude/project-paths.ts';
import { GIT_ATTRIBUTES_PATH } from '../documents/markers.ts';
import { statIfExists } from '../system/files.ts';
import { createGitView, findUntrackedFiles, type GitView, listIgnoredPaths } from '../system/git.ts';
import { listMatchingPaths } from '../system/glob.ts';
import {
  AGENTS_FILE_NAME,
  AICTL_SOURCE_FILE_NAME,
  HATRACK_DIRECTORY,
  PERSONAL_DIRECTORY,
  PERSONAL_SOURCE_FILE_NAME,
  SOURCE_FILE_NAME,
} from '../util/file-names.ts';
import { isTracked, type RootLocation } from '../util/git-types.ts';
import { listAncestorDirectories } from '../util/paths.ts';
import { hasPersonalSource } from './source-locations.ts';

export interface Discovery {
  git: GitView | undefined;
  /** Returns the root-relative paths of the files called `name`, which must be one of the discovered names. */
  findFilesNamed: (name: string) => string[];
  /** Returns the root-relative paths of the subdirectories that have their own `.claude/` or `.mcp.json`. */
  findConfiguredDirectories: () => string[];
}

const DEFAULT_FILE_NAMES = [SOURCE_FILE_NAME, AGENTS_FILE_NAME];
/** The file names that any command searches for. */
export const DISCOVERED_FILE_NAMES = [...DEFAULT_FILE_NAMES, AICTL_SOURCE_FILE_NAME, 'CLAUDE.md'];
/** The end of a path in a subdirectory's own configuration, as a git pathspec. */
const NESTED_CONFIGURATION_SUFFIXES = [`/${SERVERS_PATH}`, '/.claude/*'];
const CONFIGURATION_PATHS = [
  '.claude',
  'CLAUDE.md',
  'CLAUDE.local.md',
  '.mcp.json',
  AGENTS_FILE_NAME,
  HATRACK_DIRECTORY,
  PERSONAL_DIRECTORY,
  PERSONAL_SOURCE_FILE_NAME,
  WORKTREE_INCLUDE_PATH,
  GIT_ATTRIBUTES_PATH,
];

/** Searches the project once for files called one of `names`, applying git's ignore rules. */
export function discoverFiles(location: RootLocation, names: string[] = DEFAULT_FILE_NAMES): Discovery {
  const git = location.isInGit
    ? createGitView(
        location.worktreeRoot,
        location.prefix,
        CONFIGURATION_PATHS,
        [...names, ...NESTED_CONFIGURATION_SUFFIXES],
        location.untracked,
      )
    : undefined;
  const paths = git
    ? git.paths.map((path) => path.slice(location.prefix.length))
    : findFilesOutsideGit(location.root, [...names, SERVERS_PATH, '.claude']);
  const findFilesNamed = (name: string): string[] =>
    paths
      .filter((path) => path === name || path.endsWith(`/${name}`))
      // The client reads .claude/AGENTS.md like the AGENTS.md of the parent directory.
      .filter((path) => !isInToolDirectory(path.replace(/(?<=^|\/)\.claude\/AGENTS\.md$/, '')))
      .sort();
  const findConfiguredDirectories = (): string[] => {
    const directories = paths.flatMap((path) => /^(.+?)\/(?:\.claude(?:\/|$)|\.mcp\.json$)/s.exec(path)?.[1] ?? []);
    return [...new Set(directories)].filter((directory) => !isInToolDirectory(`${directory}/`)).sort();
  };
  return { git, findFilesNamed, findConfiguredDirectories };
}

/** A discovery that searches for nothing, and has only the git status of the personal source. */
export function discoverPersonalFiles({ isInGit, worktreeRoot, prefix, root }: RootLocation): Discovery {
  const git =
    isInGit && hasPersonalSource(root)
      ? createGitView(worktreeRoot, prefix, [PERSONAL_SOURCE_FILE_NAME, PERSONAL_DIRECTORY], [])
      : undefined;
  return { git, findFilesNamed: () => [], findConfiguredDirectories: () => [] };
}

function isInToolDirectory(path: string): boolean {
  return /(^|\/)\.(claude|hatrack|hatrack\.local)\//.test(path);
}

export function findUntrackedSources({ worktreeRoot, prefix }: RootLocation): Promise<string[] | undefined> {
  return findUntrackedFiles(worktreeRoot, prefix, CONFIGURATION_PATHS, [
    ...DISCOVERED_FILE_NAMES,
    ...NESTED_CONFIGURATION_SUFFIXES,
  ]);
}

export function hasAgentsFile(
  { root, prefix }: RootLocation,
  { git, findFilesNamed }: Discovery,
  isTrackedOnly = false,
  excludedPath?: string,
): boolean {
  const isPresent = (path: string): boolean =>
    join(root, path) !== excludedPath && (!!statIfExists(join(root, path)) || !!git?.skippedBlobs.has(prefix + path));
  return findFilesNamed(AGENTS_FILE_NAME).some(
    (path) => isPresent(path) && (!isTrackedOnly || isTracked({ gitStatus: git?.getStatus(prefix + path) })),
  );
}

/** Whether the root or one of its ancestors has an AGENTS.md, tracked or not, that no ancestor's CLAUDE.md hides. */
export function hasNearbyAgentsFile({ root }: RootLocation, excludedPath: string | undefined): boolean {
  const directories = listAncestorDirectories(root);
  const hasContent = (...segments: string[]): boolean =>
    join(...segments) !== excludedPath && !!statIfExists(join(...segments))?.size;
  return (
    directories.some(
      (directory) => hasContent(directory, AGENTS_FILE_NAME) || hasContent(directory, '.claude', AGENTS_FILE_NAME),
    ) && !directories.slice(1).some((directory) => hasContent(directory, INSTRUCTIONS_PATH))
  );
}

const ignoredAgentsFileCache = new WeakMap<Discovery, boolean>();

/** Whether git ignores an AGENTS.md under the root, in a directory that it does not ignore. */
export function hasIgnoredAgentsFile({ root, isInGit }: RootLocation, discovery: Discovery): boolean {
  return ignoredAgentsFileCache.getOrInsertComputed(
    discovery,
    () => isInGit && listIgnoredPaths(root).some((path) => basename(path) === AGENTS_FILE_NAME),
  );
}

function findFilesOutsideGit(root: string, names: string[]): string[] {
  const paths = listMatchingPaths({
    pattern: `**/{${[...names, '.git'].join(',')}}`,
    cwd: root,
    suppressErrors: true,
    ignore: ['**/node_modules', '**/.git/*/**'],
  });
  const nestedRepositories = paths.filter((path) => path.endsWith('/.git')).map((path) => `${dirname(path)}/`);
  return paths.filter((path) => !nestedRepositories.some((directory) => path.startsWith(directory)));
}
