import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { getConfigDirectory } from '../claude/user-paths.ts';
import { MANIFEST_FILE_NAME } from '../state/manifest.ts';
import {
  getSharedStoreDirectory,
  getStateDirectory,
  MUTEX_DIRECTORY_NAME,
  type Project,
  STATE_DIRECTORY_OUTSIDE_GIT,
} from '../state/project.ts';
import { listDirectory, lstatIfExists, realPathIfExists, statIfExists } from '../system/files.ts';
import { createGitView } from '../system/git.ts';
import { assertRepositoryUsable, findRepository } from '../system/repository.ts';
import { Refusal, UsageError } from '../util/errors.ts';
import { HATRACK_DIRECTORY, PERSONAL_SOURCE_FILE_NAME, SOURCE_FILE_NAME } from '../util/file-names.ts';
import type { Repository, RootLocation } from '../util/git-types.ts';
import { isInside, listAncestorDirectories, toRelativePath } from '../util/paths.ts';
import { readManifest, readManifestFile } from './manifest.ts';
import { findMainCheckoutPersonalSource, hasUserSource, isUserSourceDirectory } from './source-locations.ts';

/** Opens the project at `root`, or the one that contains the working directory. It need not have a source. */
export function openProject(root?: string): Project {
  const startDirectory = realPathIfExists(resolve(root ?? '.'));
  if (!startDirectory || !statIfExists(startDirectory)?.isDirectory())
    throw new UsageError(`There is no directory ${root}.`);
  const repository = findRepository(startDirectory);
  assertRepositoryUsable(startDirectory, repository);
  if (root === undefined) return createProject(findRoot(startDirectory, repository), repository);
  return { ...createProject(startDirectory, repository), rootArgument: root };
}

export function createProject(root: string, repository: Repository | undefined): Project {
  const worktreeRoot = repository?.worktreeRoot ?? root;
  const prefix = root === worktreeRoot ? '' : `${toRelativePath(worktreeRoot, root)}/`;
  const mutexPath = repository ? join(repository.commonDirectory, 'hatrack.lock') : join(root, MUTEX_DIRECTORY_NAME);
  const location = { root, worktreeRoot, prefix, isInGit: !!repository };
  const stateDirectory = findStateDirectory(location, repository);
  const storeDirectory =
    repository && stateDirectory === getStateDirectory(location, repository)
      ? getSharedStoreDirectory(repository)
      : join(stateDirectory, 'store');
  return {
    ...location,
    repository,
    clientProjectPath: repository?.mainRoot ?? root,
    stateDirectory,
    storeDirectory,
    mutexPath,
  };
}

export function hasSource(directory: string): boolean {
  return !!(
    lstatIfExists(join(directory, SOURCE_FILE_NAME)) ?? lstatIfExists(join(directory, PERSONAL_SOURCE_FILE_NAME))
  );
}

/** Whether `project` has a source, inherits the main checkout's personal source, or can use the user source. */
export function hasAnySource(project: Project): boolean {
  return hasProjectSource(project) || hasUserSource();
}

/** The user source counts only while a profile is deployed, so that it does not affect every repository. */
export function isProjectInUse(project: Project): boolean {
  return hasProjectSource(project) || (hasUserSource() && readManifest(project).profile !== undefined);
}

export function hasProjectSource(project: Project): boolean {
  return hasSource(project.root) || !!findMainCheckoutPersonalSource(project);
}

/** Throws if `root` is the home directory, is in the client's configuration directory, or has that as its `.claude/`. */
export function assertValidRoot(project: Project): void {
  const directory = findClientConfiguration(project);
  if (directory)
    throw new Refusal(`No profile applies here, because ${directory} is Claude Code's own configuration.`, [
      'Run hatrack in a project directory.',
    ]);
}

/** Returns the client's configuration directory that makes `root` invalid as a project root, if there is one. */
export function findClientConfiguration({ root, worktreeRoot, isInGit }: Project): string | undefined {
  const configDirectories = [getConfigDirectory(), join(homedir(), '.claude')].map(
    (directory) => realPathIfExists(directory) ?? directory,
  );
  const isNestedRepository = (config: string): boolean =>
    isInGit && worktreeRoot !== config && isInside(config, worktreeRoot);
  const enclosingConfig = configDirectories.find((config) => isInside(config, root) && !isNestedRepository(config));
  const directory = enclosingConfig ?? join(root, '.claude');
  const isInvalid =
    enclosingConfig ||
    root === realPathIfExists(homedir()) ||
    configDirectories.some((config) => config === directory || config === realPathIfExists(directory));
  return isInvalid ? directory : undefined;
}

/** Returns the project roots above `root` whose deployed files the client also loads, outermost last. */
export function listOuterRoots({ root, repository }: Project): string[] {
  const ancestors = listAncestorDirectories(root).slice(1);
  const isInRepository = (directory: string): boolean =>
    !repository || isInside(repository.worktreeRoot, directory) || isInside(repository.mainRoot, directory);
  const isProjectRoot = (directory: string): boolean =>
    directory === repository?.mainRoot || directory === repository?.worktreeRoot
      ? isProjectInUse(createProject(directory, findRepository(directory)))
      : hasSource(directory);
  return (repository ? ancestors : limitToPrivateDirectories(ancestors)).filter(
    (directory) => isInRepository(directory) && isProjectRoot(directory),
  );
}

/** Opens the innermost directory at or above `directory`, which is outside git, that has state. It need not be a root. */
export function findProjectWithState(directory: string): Project | undefined {
  return limitToPrivateDirectories(listAncestorDirectories(directory))
    .map((root) => createProject(root, undefined))
    .find(({ stateDirectory }) => lstatIfExists(join(stateDirectory, MANIFEST_FILE_NAME)));
}

function findRoot(startDirectory: string, repository: Repository | undefined): string {
  const ancestors = listAncestorDirectories(startDirectory);
  const directories = repository
    ? ancestors.filter((directory) => isInside(repository.worktreeRoot, directory))
    : limitToPrivateDirectories(ancestors);
  const isRoot = (root: string): boolean =>
    hasProjectSource(createProject(root, repository)) && !isUserSourceDirectory(root, repository);
  // A dotfiles repository in the home directory is not the project root of its subdirectories.
  const worktreeRoot = repository?.worktreeRoot === realPathIfExists(homedir()) ? undefined : repository?.worktreeRoot;
  return (
    directories.findLast(isRoot) ??
    directories.findLast((root) => isRootByState(createProject(root, repository))) ??
    worktreeRoot ??
    startDirectory
  );
}

/**
 * Whether the state of `project` makes it a root without a source. Outside git, a root determines the memory of its
 * subdirectories, so only a deploy counts, and not other state such as the history of a memory change.
 */
function isRootByState({ isInGit, stateDirectory }: Project): boolean {
  const path = join(stateDirectory, MANIFEST_FILE_NAME);
  if (!lstatIfExists(path)) return false;
  if (isInGit) return true;
  const manifest = readManifestFile(path).value;
  // A damaged manifest may be that of a deploy, and an interrupted `clean` leaves entries without a profile.
  return !manifest || manifest.profile !== undefined || manifest.entries.length > 0;
}

/** Returns the `ancestors` below the home directory, the file system root and any shared (sticky) directory. */
function limitToPrivateDirectories(ancestors: string[]): string[] {
  const home = realPathIfExists(homedir());
  const isShared = (directory: string): boolean =>
    process.platform !== 'win32' && ((statIfExists(directory)?.mode ?? 0) & 0o1000) !== 0;
  const endIndex = ancestors.findIndex(
    (directory) => directory === home || directory === dirname(directory) || isShared(directory),
  );
  return ancestors.slice(0, endIndex);
}

/** Returns the state directory. State from before `git init` is used until the next change moves it, unless it was cloned. */
function findStateDirectory(location: RootLocation, repository: Repository | undefined): string {
  const defaultDirectory = getStateDirectory(location, repository);
  const nonGitDirectory = getStateDirectory(location, undefined);
  if (
    repository &&
    (lstatIfExists(defaultDirectory) ||
      // `run` makes backups without a manifest.
      ![MANIFEST_FILE_NAME, 'store/kept'].some((name) => lstatIfExists(join(nonGitDirectory, name))) ||
      isStateVisibleToGit(location))
  )
    return defaultDirectory;
  const link = ['..', '.', 'history', 'history/blobs', 'backups', 'copies', 'store', 'store/kept']
    .map((name) => join(nonGitDirectory, name))
    .find((path) => lstatIfExists(path)?.isSymbolicLink());
  if (link)
    throw new Refusal(`${link} is a symbolic link, but hatrack stores its state there.`, [
      'Replace it with a directory.',
    ]);
  return nonGitDirectory;
}

function isStateVisibleToGit({ worktreeRoot, prefix }: RootLocation): boolean {
  return createGitView(worktreeRoot, prefix, [HATRACK_DIRECTORY], []).paths.some(
    (path) => path === prefix + HATRACK_DIRECTORY || path.toLowerCase().includes(STATE_DIRECTORY_OUTSIDE_GIT),
  );
}

/** Returns the prefix and state directory of each project root that has state in `gitDirectory`. */
export function listStateDirectories(gitDirectory: string): [prefix: string, stateDirectory: string][] {
  const visitDirectory = (directory: string, prefix: string): [string, string][] =>
    listDirectory(directory).flatMap(({ name }): [string, string][] => {
      if (name.startsWith('+')) return visitDirectory(join(directory, name), `${prefix}${name.slice(1)}/`);
      return name === 'state' ? [[prefix, join(directory, name)]] : [];
    });
  return visitDirectory(join(gitDirectory, 'hatrack'), '');
}
