// The rename record drops a name when it is reused. For a repository that could not follow the rename by then, such as
// one that has moved, the rename is stored in the client's directory that has its notes.
import { join } from 'node:path';
import { getConfigDirectory } from '../claude/user-paths.ts';
import { RUNS_DIRECTORY } from '../state/memory-names.ts';
import { planStateWrite, type Step } from '../state/steps.ts';
import { listDirectory, lstatIfExists, readText } from '../system/files.ts';
import { tryParseJson } from '../util/json.ts';
import { MIRROR_DIRECTORY } from './manifest.ts';
import { type ProfileRename, parseRenames } from './profile-renames.ts';

/** A JSON array of objects in the format of the rename record, oldest first. */
const FILE_NAME = '.hatrack-renames.json';

export function readDeferredRenames(clientDirectory: string): ProfileRename[] {
  const records = tryParseJson(readText(join(clientDirectory, FILE_NAME)) ?? '');
  return Array.isArray(records) ? records.flatMap(parseRenames) : [];
}

/** Plans to defer `rename` in each client directory that hatrack has used, except for `followedDirectories`. */
export function planRenameDeferral(rename: ProfileRename, followedDirectories: ReadonlySet<string>): Step[] {
  const projectsDirectory = join(getConfigDirectory(), 'projects');
  const isUsed = (directory: string): boolean =>
    [MIRROR_DIRECTORY, RUNS_DIRECTORY].some((name) => lstatIfExists(join(directory, name)));
  return listDirectory(projectsDirectory)
    .map(({ name }) => join(projectsDirectory, name))
    .filter((directory) => !followedDirectories.has(directory) && isUsed(directory))
    .flatMap((directory) => {
      const path = join(directory, FILE_NAME);
      const records = [...readDeferredRenames(directory), rename].map(({ from, to }) => ({ [from]: to }));
      return planStateWrite(path, readText(path), `${JSON.stringify(records)}\n`);
    });
}

export function planDeferredRenameRemoval(clientDirectory: string): Step[] {
  return [{ type: 'discard', path: join(clientDirectory, FILE_NAME) }];
}
