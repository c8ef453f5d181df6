import { join } from 'node:path';
import { INSTRUCTIONS_PATH, SERVERS_PATH } from '../../claude/project-paths.ts';
import type { Draft } from '../../reader/read-source.ts';
import type { Source } from '../../source/model.ts';
import { listSectionPatches } from '../../source/patches.ts';
import { readBlobs, runGit } from '../../system/git.ts';
import { HATRACK_DIRECTORY } from '../../util/file-names.ts';
import { isTracked, type RootLocation } from '../../util/git-types.ts';
import { isInside, toRelativePath } from '../../util/paths.ts';
import type { Workspace } from '../../workspace/workspace.ts';

/** The differences between one git revision and the worktree. */
export interface RevisionView {
  /** Returns whether the file at `realPath` may differ from the revision, or is missing from it. */
  isChanged(realPath: string): boolean;
  /** Returns the revision's content of each of `realPaths`, or undefined if the file is unchanged or not in the revision. */
  readChangedFiles(realPaths: string[]): (Buffer | undefined)[];
  /** Returns the revision's version of each source file that differs from the worktree, keyed by real path. */
  readChangedSources(source: Source): Map<string, Draft>;
}

/** The revision name for git's index. */
export const INDEX_REVISION = ':';

const REGULAR_FILE_MODE = /^100/;

/** Compares `revision` with the worktree. Returns undefined outside git, or if `revision` does not exist. */
export function readRevision(
  { project, discovery: { git } }: Workspace,
  source: Source,
  revision: string,
): RevisionView | undefined {
  const { worktreeRoot } = project;
  if (!git || (revision !== INDEX_REVISION && !resolveObjectId(worktreeRoot, `${revision}^{commit}`))) return undefined;
  const changedBlobs = diffRevision(project, source, revision);
  const isChanged = (realPath: string): boolean =>
    changedBlobs.has(realPath) || !isTracked({ gitStatus: git.getStatus(toRelativePath(worktreeRoot, realPath)) });
  const readChangedFiles = (realPaths: string[]): (Buffer | undefined)[] => {
    const regularFiles = realPaths.filter((realPath) => REGULAR_FILE_MODE.test(changedBlobs.get(realPath)?.mode ?? ''));
    const blobIds = regularFiles.map((realPath) => changedBlobs.get(realPath)?.id as string);
    const blobs = blobIds.length > 0 ? readBlobs(worktreeRoot, blobIds) : [];
    const blobsByPath = new Map(regularFiles.map((realPath, index) => [realPath, blobs[index]]));
    return realPaths.map((realPath) => blobsByPath.get(realPath));
  };
  const readChangedSources = ({ sections, files }: Source): Map<string, Draft> => {
    const teamSections = sections.filter(({ file }) => !file.isPackaged && !file.personal);
    const sectionPaths = teamSections.flatMap(({ file, stored }) => stored?.map((part) => part.file.path) ?? file.path);
    const patchPaths = sections
      .filter(({ file }) => !file.personal)
      .flatMap((section) => [...listSectionPatches(section).values()].map(({ path }) => path));
    const isStoredFile = (realPath: string): boolean =>
      /(^|\/)\.hatrack\/([^./][^/]*|\.patches)\//.test(toRelativePath(worktreeRoot, realPath));
    const isSourceFile = (realPath: string): boolean =>
      realPath.endsWith('.aictx') || isStoredFile(realPath) || files.includes(realPath);
    const realPaths = [
      ...new Set([...changedBlobs.keys().filter(isSourceFile), ...[...sectionPaths, ...patchPaths].filter(isChanged)]),
    ];
    const contents = readChangedFiles(realPaths);
    // If the revision lacks the file, a stored item or a patch counts as deleted and any other source file as empty.
    return new Map(
      realPaths.map((realPath, index) => [
        realPath,
        { content: contents[index] ?? (isStoredFile(realPath) ? undefined : '') },
      ]),
    );
  };
  return { isChanged, readChangedFiles, readChangedSources };
}

/** Returns the mode and blob ID in `revision` of each source or output that differs from the worktree, keyed by real path. */
function diffRevision(
  { root, worktreeRoot }: RootLocation,
  source: Source,
  revision: string,
): Map<string, { mode: string; id: string }> {
  const managedPaths = [HATRACK_DIRECTORY, '.claude', INSTRUCTIONS_PATH, SERVERS_PATH].map((path) => join(root, path));
  const literalPathspecs = [...managedPaths, ...source.files.filter((path) => !path.endsWith('.aictx'))]
    .filter((path) => isInside(worktreeRoot, path))
    .map((path) => `:(literal)${toRelativePath(worktreeRoot, path)}`);
  const pathspecs = ['*.aictx', `*/${HATRACK_DIRECTORY}/*`, '*.md', ...literalPathspecs];
  const command = revision === INDEX_REVISION ? ['diff-files'] : ['diff-index', revision];
  const fields = runGit(worktreeRoot, [...command, '-z', '--no-renames', '--', ...pathspecs])
    .toString()
    .split('\0');
  const changedBlobs = new Map<string, { mode: string; id: string }>();
  for (let index = 0; index + 1 < fields.length; index += 2) {
    const [mode = '', , id = ''] = (fields[index] as string).slice(1).split(' ');
    changedBlobs.set(join(worktreeRoot, fields[index + 1] as string), { mode, id });
  }
  return changedBlobs;
}

/** Returns up to `maxCount` commits that changed `repositoryPath`, newest first. */
export function listFileCommits({ worktreeRoot }: RootLocation, repositoryPath: string, maxCount: number): string[] {
  const args = ['rev-list', '--ignore-missing', `--max-count=${maxCount}`, 'HEAD', '--', `:(literal)${repositoryPath}`];
  return runGit(worktreeRoot, args).toString().split('\n').filter(Boolean);
}

/** Returns the commits of `HEAD` that added or replaced the merge base's version of the unmerged `repositoryPath`. */
export function listMergeBaseCommits({ worktreeRoot }: RootLocation, repositoryPath: string): string[] {
  const blobId = resolveObjectId(worktreeRoot, `:1:${repositoryPath}`);
  if (!blobId) return [];
  const command = ['log', '-m', '--no-patch', '--no-show-signature', '--format=%H', `--find-object=${blobId}`];
  const output = runGit(worktreeRoot, [...command, 'HEAD', '--', `:(literal)${repositoryPath}`]);
  return output.toString().split('\n').filter(Boolean);
}

/** Returns whether `commit` added any file under `directory`. */
export function hasAddedFiles({ worktreeRoot }: RootLocation, commit: string, directory: string): boolean {
  const command = ['diff-tree', '-r', '--name-only', '--diff-filter=A'];
  return runGit(worktreeRoot, [...command, `${commit}^`, commit, '--', `:(literal)${directory}`]).length > 0;
}

/** Returns the content of `repositoryPath` in `commit`, or undefined if either does not exist. */
export function readFileAtCommit(
  { worktreeRoot }: RootLocation,
  commit: string,
  repositoryPath: string,
): Buffer | undefined {
  const blobId = resolveObjectId(worktreeRoot, `${commit}:${repositoryPath}`);
  return blobId ? readBlobs(worktreeRoot, [blobId])[0] : undefined;
}

/** Returns the paths, relative to `directory`, of its files in `commit`. Empty if either does not exist. */
export function listFilesAtCommit({ worktreeRoot }: RootLocation, commit: string, directory: string): string[] {
  const treeId = resolveObjectId(worktreeRoot, `${commit}:${directory}`);
  return treeId
    ? runGit(worktreeRoot, ['ls-tree', '-r', '-z', '--name-only', treeId]).toString().split('\0').filter(Boolean)
    : [];
}

/** Returns the ID of the git object `name`, or '' if it does not exist. */
function resolveObjectId(worktreeRoot: string, name: string): string {
  return runGit(worktreeRoot, ['rev-parse', '--quiet', '--verify', name]).toString().trim();
}
