import { join } from 'node:path';
import type { Discovery } from '../project/discover.ts';
import type { Draft } from '../reader/read-source.ts';
import { lstatIfExists } from '../system/files.ts';
import { type GitView, readBlobs } from '../system/git.ts';
import { Refusal } from '../util/errors.ts';
import { HATRACK_DIRECTORY, SOURCE_FILE_NAME } from '../util/file-names.ts';
import type { RootLocation } from '../util/git-types.ts';
import { quoteShellWord } from '../util/text.ts';

/**
 * Reads the scopes that a sparse checkout omits from git's index, as drafts keyed by path. Treating them as deleted
 * would change the team files.
 */
export function readSparseScopes(
  { root, worktreeRoot, prefix }: RootLocation,
  { git, findFilesNamed }: Discovery,
): [string, Draft][] {
  if (!git?.skippedBlobs.size) return [];
  const omittedLabels = findFilesNamed(SOURCE_FILE_NAME).filter(
    (label) => git.skippedBlobs.has(prefix + label) && !lstatIfExists(join(root, label)),
  );
  if (omittedLabels.length === 0) return [];
  const blobIds = omittedLabels.map((label) => git.skippedBlobs.get(prefix + label) as string);
  const blobs = readBlobs(worktreeRoot, blobIds);
  return omittedLabels.map((label, index) => [join(root, label), { content: blobs[index] }]);
}

/** Throws if a sparse checkout omits part of `.hatrack/`: team files cannot be compiled without the lock and stored items. */
export function assertHatrackDirectoryCheckedOut({ worktreeRoot, prefix }: RootLocation, { git }: Discovery): void {
  const isOmittedHatrackFile = (path: string): boolean =>
    path.startsWith(`${prefix}${HATRACK_DIRECTORY}/`) && !lstatIfExists(join(worktreeRoot, path));
  if (!git?.skippedBlobs.keys().some(isOmittedHatrackFile)) return;
  const directories = [HATRACK_DIRECTORY, '.claude'].map((directory) => quoteShellWord(prefix + directory)).join(' ');
  const gitCommand = process.cwd() === worktreeRoot ? 'git' : `git -C ${quoteShellWord(worktreeRoot)}`;
  throw new Refusal(`This sparse checkout omits ${HATRACK_DIRECTORY}/, which hatrack needs.`, [
    `${gitCommand} sparse-checkout add ${directories}`,
  ]);
}

export function isSkipWorktree(git: GitView | undefined, repositoryPath: string): boolean {
  if (!git?.skippedBlobs.size) return false;
  // `getStatus` lists the file's directory on demand, which adds it to `skippedBlobs`.
  return !!git.getStatus(repositoryPath) && git.skippedBlobs.has(repositoryPath);
}
