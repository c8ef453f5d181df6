import { basename, dirname, join, sep } from 'node:path';
import { isIncludedMarketplaceEntry } from '../claude/project-paths.ts';
import type { Selector } from '../documents/selector.ts';
import { getPluginStoreDirectory, getRegisteredDirectory, hasServers } from '../includes/plugin-installation.ts';
import type { PluginInstallation } from '../ownership/plugin-installation.ts';
import { isJunkFile } from '../reader/walk.ts';
import {
  GUARD_LISTING_FILE_NAME,
  INSTALLED_TIME_MS,
  LISTING_FILE_NAME,
  parseListing,
  QUARANTINE_DIRECTORY,
  type StoredInstallationListing,
} from '../state/installation-listing.ts';
import { listDirectory, listTree, lstatIfExists, readText } from '../system/files.ts';
import { createContentReader } from '../system/large-files.ts';
import { type Content, hashContent, toText } from '../util/content.ts';
import { tryParseJson } from '../util/json.ts';
import { hasExecutableBit, isInside, toRelativePath } from '../util/paths.ts';

/** The directories that a plugin's programs generate beside their code. */
export const GENERATED_DIRECTORY_NAMES = ['node_modules', '__pycache__', '.venv'];

/** An installed file that differs from what hatrack wrote. */
export interface ChangedFile {
  /** Relative to the installation's directory. */
  path: string;
  /** Undefined if `path` is not a regular file. */
  content: Content | undefined;
  /** If false, the file is missing or has only lost its executable bit. */
  isEdited: boolean;
}

/** Content in an installation that hatrack did not write. */
export interface UnmanagedFile {
  /** Absolute. */
  path: string;
  /** The path in the installation that the file has, or had before its quarantine. */
  installedPath: string;
  status: 'edited' | 'added' | 'quarantined';
}

/** Returns the installation directory that the entry with `selector` and `body` registers, if it registers one. */
export function findRegisteredDirectory(selector: Selector, body: Content | undefined): string | undefined {
  if (body === undefined || !('keys' in selector) || !isIncludedMarketplaceEntry(selector)) return undefined;
  const source = { source: 'directory', path: tryParseJson(toText(body)) };
  return selector.keys.at(-1) === 'path' ? getRegisteredDirectory(selector.keys, { source }) : undefined;
}

/** Returns the directory of the installation that contains the real path `path`, if there is one. */
export function findInstallationDirectory(path: string): string | undefined {
  const storeDirectory = getPluginStoreDirectory();
  if (!path.startsWith(storeDirectory + sep)) return undefined;
  return join(storeDirectory, toRelativePath(storeDirectory, path).replace(/\/.*/s, ''));
}

export function getInstalledPluginName(directory: string): string {
  return basename(directory).replace(/-\w+$/, '');
}

export function readListing(directory: string): StoredInstallationListing | undefined {
  return parseListing(readText(join(directory, LISTING_FILE_NAME)));
}

/** Returns the rows of the guard files. An installation of 0.3.0 has no such listing, so every file may be one. */
export function readGuardListing(directory: string): StoredInstallationListing | undefined {
  return parseListing(readText(join(directory, GUARD_LISTING_FILE_NAME))) ?? readListing(directory);
}

/** Returns undefined if any file may serve a guard: every guard can call a server, whatever the listing says. */
export function findGuardListing({ directory, section }: PluginInstallation): StoredInstallationListing | undefined {
  return hasServers(section) ? undefined : readGuardListing(directory);
}

/** Whether `installation` exists, and has everything that a guard may need. */
export function hasIntactGuards(installation: PluginInstallation): boolean {
  const listing = findGuardListing(installation);
  return !!listing && findChangedFiles(installation.directory, listing).length === 0;
}

/** Compares the files in `directory` with `listing`. Reads only those whose modification time has changed. */
export function findChangedFiles(directory: string, listing: StoredInstallationListing): ChangedFile[] {
  const readContent = createContentReader();
  const changedFiles: ChangedFile[] = [];
  for (const [path, hash, isExecutable] of listing) {
    const stats = lstatIfExists(`${directory}/${path}`);
    const hasLostMode = isExecutable && process.platform !== 'win32' && !hasExecutableBit(stats?.mode);
    if (stats?.mtimeMs === INSTALLED_TIME_MS && !hasLostMode) continue;
    const content = stats?.isFile() ? readContent(join(directory, path), stats.size) : undefined;
    const isEdited = content !== undefined && hashContent(content) !== hash;
    if (isEdited || content === undefined || hasLostMode) changedFiles.push({ path, content, isEdited });
  }
  return changedFiles;
}

/** Returns where the installed file `path` is kept after it is reset. Equal `content` has the same path. */
export function getQuarantinePath(directory: string, path: string, content: Content): string {
  return join(directory, QUARANTINE_DIRECTORY, hashContent(content).slice(0, 8), path);
}

/** Returns the quarantine path for `content` if the real path `path` is an installed guard file, and otherwise `path`. */
export function redirectGuardWrite(path: string, content: Content | undefined): string {
  const directory = findInstallationDirectory(path);
  if (!directory || content === undefined) return path;
  const installedPath = toRelativePath(directory, path);
  const isGuardFile = readGuardListing(directory)?.some(([guardPath]) => guardPath === installedPath);
  return isGuardFile ? getQuarantinePath(directory, installedPath, content) : path;
}

export function listQuarantinedFiles(directory: string): UnmanagedFile[] {
  return listTree(join(directory, QUARANTINE_DIRECTORY)).map((path) => ({
    path: join(directory, QUARANTINE_DIRECTORY, path),
    installedPath: path.slice(path.indexOf('/') + 1),
    status: 'quarantined',
  }));
}

/** Lists everything in `directory` that would be lost with it. */
export function listUnmanagedFiles(directory: string, listing = readListing(directory) ?? []): UnmanagedFile[] {
  const listedPaths = new Set(listing.map(([path]) => path));
  const listAddedPaths = (prefix: string): string[] =>
    listDirectory(join(directory, prefix)).flatMap((entry) => {
      const path = prefix + entry.name;
      if (listedPaths.has(path) || isJunkFile(entry.name) || GENERATED_DIRECTORY_NAMES.includes(entry.name)) return [];
      // The files at the top, and the quarantine, are hatrack's.
      if (entry.isDirectory()) return path === QUARANTINE_DIRECTORY ? [] : listAddedPaths(`${path}/`);
      return prefix ? path : [];
    });
  const createFile = (installedPath: string, status: UnmanagedFile['status']): UnmanagedFile => ({
    path: join(directory, installedPath),
    installedPath,
    status,
  });
  return [
    ...findChangedFiles(directory, listing).flatMap(({ path, isEdited }) =>
      isEdited ? createFile(path, 'edited') : [],
    ),
    ...listAddedPaths('').map((path) => createFile(path, 'added')),
    ...listQuarantinedFiles(directory),
  ];
}

/** Returns the absolute path of whatever keeps a file from being written at `path`, such as a directory or a symlink. */
export function findObstruction(directory: string, path: string): string | undefined {
  const filePath = join(directory, path);
  if (lstatIfExists(filePath)) return lstatIfExists(filePath)?.isFile() ? undefined : filePath;
  for (let parent = dirname(filePath); parent !== directory && isInside(directory, parent); parent = dirname(parent))
    if (lstatIfExists(parent)?.isDirectory() === false) return parent;
  return undefined;
}
