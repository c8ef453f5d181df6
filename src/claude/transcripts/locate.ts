import type { Dirent } from 'node:fs';
import { isAbsolute, join, relative } from 'node:path';
import { listDirectory } from '../../system/files.ts';
import { findRepository, listLinkedWorktrees } from '../../system/repository.ts';
import type { Repository } from '../../util/git-types.ts';
import { asString } from '../../util/json.ts';
import { isInside } from '../../util/paths.ts';
import { getConfigDirectory, getProjectKey, MAX_PROJECT_KEY_LENGTH } from '../user-paths.ts';
import { readLines } from './lines.ts';
import { parseRecord } from './records.ts';

/** Returns `root` and the corresponding directory in every other worktree of `repository`. */
export function listProjectDirectories(root: string, repository: Repository | undefined): string[] {
  if (!repository) return [root];
  const worktreeRoots = [repository.mainRoot, ...listLinkedWorktrees(repository)];
  return [
    ...new Set([
      root,
      ...worktreeRoots.map((worktreeRoot) => join(worktreeRoot, relative(repository.worktreeRoot, root))),
    ]),
  ];
}

/** Whether a session started in `startDirectory` belongs to the project. Submodules and nested clones do not. */
export function isProjectDirectory(
  startDirectory: string,
  directories: string[],
  repository: Repository | undefined,
): boolean {
  const enclosingDirectories = isAbsolute(startDirectory)
    ? directories.filter((directory) => isInside(directory, startDirectory))
    : [];
  if (enclosingDirectories.length === 0) return false;
  try {
    const startRepository = findRepository(startDirectory);
    if (!startRepository || startRepository.commonDirectory === repository?.commonDirectory) return true;
    // An outer repository is found only if the session's worktree has been removed.
    return enclosingDirectories.some((directory) => !isInside(directory, startRepository.worktreeRoot));
  } catch {
    return false;
  }
}

export interface Transcript {
  id: string;
  path: string;
}

const EXTENSION = '.jsonl';

/**
 * Lists the transcripts that may have started in or under `directories`. Project keys can collide, so the caller must
 * check the recorded `cwd`.
 */
export function findTranscripts(directories: string[]): Transcript[] {
  const projectsDirectory = join(getConfigDirectory(), 'projects');
  // A Windows drive letter can have either case.
  const keys = directories.map((directory) => getProjectKey(directory).slice(0, MAX_PROJECT_KEY_LENGTH).toLowerCase());
  return listReadableEntries(projectsDirectory)
    .filter(({ name }) => keys.some((key) => name.toLowerCase().startsWith(key)))
    .flatMap(({ name }) => listTranscripts(join(projectsDirectory, name)));
}

function listTranscripts(directory: string): Transcript[] {
  return listReadableEntries(directory)
    .filter((entry) => entry.isFile() && entry.name.endsWith(EXTENSION))
    .map(({ name }) => ({ id: name.slice(0, -EXTENSION.length), path: join(directory, name) }));
}

function listReadableEntries(directory: string): Dirent[] {
  try {
    return listDirectory(directory);
  } catch {
    return [];
  }
}

const CUSTOM_TITLE_MARKER = Buffer.from('"custom-title"');

/**
 * Whether the session's latest name, set by `--name` or `/rename`, equals `name`. Case-insensitive, as in the client.
 */
export function hasSessionName({ path }: Transcript, name: string): boolean {
  let latestName = '';
  for (const line of readLines(path)) {
    const record = line.includes(CUSTOM_TITLE_MARKER) ? parseRecord(line) : undefined;
    if (record?.type === 'custom-title') latestName = asString(record.customTitle);
  }
  return latestName.trim().toLowerCase() === name.trim().toLowerCase();
}
