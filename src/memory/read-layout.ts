import { join } from 'node:path';
import { PERSONAL_SETTINGS_PATH } from '../claude/project-paths.ts';
import {
  getClientProjectDirectory,
  getManagedSettingsPath,
  getProjectSettingsPath,
  getUserSettingsPath,
} from '../claude/user-paths.ts';
import { createProject } from '../project/open-project.ts';
import { ACTIVE_DIRECTORY, OWNER_FILE_NAME } from '../state/memory-names.ts';
import { parseMemoryRecord } from '../state/memory-record.ts';
import { isMainCheckout, type Project } from '../state/project.ts';
import {
  findDanglingLink,
  listDirectory,
  listTree,
  lstatIfExists,
  readBytes,
  readText,
  statIfExists,
} from '../system/files.ts';
import { findRepository } from '../system/repository.ts';
import { Refusal } from '../util/errors.ts';
import { TEMPORARY_FILE_NAME } from '../util/file-names.ts';
import { type MemoryDirectory, type MemoryLayout, setsMemoryDirectory } from './model.ts';
import { resolveActiveOwner } from './read-owner.ts';
import { readManagedPointer } from './read-pointers.ts';

/** Reads the memory directories of `project`, or those at its earlier path `clientProjectPath`. */
export function readMemoryLayout(project: Project, clientProjectPath = project.clientProjectPath): MemoryLayout {
  const path = getClientProjectDirectory(clientProjectPath);
  const entries = listDirectory(path);
  // The notes may exist behind the link, and no directory can be created through it.
  const danglingLink = entries.length === 0 && findDanglingLink(path);
  if (danglingLink)
    throw new Refusal(`${danglingLink} is a broken symlink, so the project's memory cannot be read.`, [
      'Restore its target, or remove it.',
    ]);
  const names = entries
    .filter((entry) => !entry.isFile() && entry.name.includes(ACTIVE_DIRECTORY))
    .map(({ name }) => name)
    .filter((name) => statIfExists(join(path, name)));
  const directories = new Map(names.map((name) => [name, readMemoryDirectory(join(path, name))]));
  // A project that is still at the earlier path has its own owner record.
  const isOtherProject =
    clientProjectPath !== project.clientProjectPath && statIfExists(clientProjectPath)?.isDirectory();
  const owningProject = isOtherProject ? createProject(clientProjectPath, findRepository(clientProjectPath)) : project;
  const listActiveNotes = (): string[] =>
    listNotePaths(join(path, ACTIVE_DIRECTORY)).map((note) => join(path, ACTIVE_DIRECTORY, note));
  return { path, directories, activeOwner: resolveActiveOwner(owningProject, { path, directories }, listActiveNotes) };
}

/** Returns the paths of the notes in `directory`, relative to it. */
export function listNotePaths(directory: string): string[] {
  return listTree(directory).filter((name) => isNote(directory, name));
}

function readMemoryDirectory(path: string): MemoryDirectory {
  const recordPath = join(path, OWNER_FILE_NAME);
  const record = readBytes(recordPath);
  const owner = record && parseMemoryRecord(recordPath, record);
  const names = listDirectory(path).map(({ name }) => name);
  const clientMarkers = names.filter((name) => isClientMarker(path, name));
  return { record, owner, hasNotes: names.some((name) => isNote(path, name)), clientMarkers };
}

function isNote(directory: string, name: string): boolean {
  return name !== OWNER_FILE_NAME && name !== TEMPORARY_FILE_NAME && !isClientMarker(directory, name);
}

/** The client stores flags, such as `.ask-before-move`, as empty dotfiles. */
function isClientMarker(directory: string, name: string): boolean {
  const stats = /^\.[^/]+$/.test(name) && name !== OWNER_FILE_NAME ? lstatIfExists(join(directory, name)) : undefined;
  return !!stats?.isFile() && stats.size === 0;
}

/** Returns the path of the settings file that sets a custom memory directory, if any does. */
export function findUserMemorySetting(project: Project): string | undefined {
  return setsMemoryDirectory(readText(join(project.root, PERSONAL_SETTINGS_PATH))) && !readManagedPointer(project)
    ? PERSONAL_SETTINGS_PATH
    : findExternalMemorySetting(project);
}

/** Like `findUserMemorySetting`, but skips the personal settings of `project`. */
export function findExternalMemorySetting(project: Project): string | undefined {
  // The main checkout's setting takes precedence over a worktree's.
  const mainCheckoutPaths = isMainCheckout(project) ? [] : [join(project.clientProjectPath, PERSONAL_SETTINGS_PATH)];
  return [
    ...mainCheckoutPaths,
    getProjectSettingsPath(project.root),
    getUserSettingsPath(),
    getManagedSettingsPath(),
  ].find((path) => setsMemoryDirectory(readText(path)));
}
