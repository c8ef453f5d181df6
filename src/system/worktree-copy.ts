import { constants, copyFileSync, mkdirSync, readlinkSync, symlinkSync, writeFileSync } from 'node:fs';
import { copyFile } from 'node:fs/promises';
import { dirname, join, posix } from 'node:path';
import { INCOMING_REVISIONS, type Repository } from '../util/git-types.ts';
import { isInside } from '../util/paths.ts';
import { listDirectory, lstatIfExists } from './files.ts';
import { runGit } from './git.ts';
import { findRepository } from './repository.ts';

/** The number of file copies in progress at a time. */
const COPY_CONCURRENCY = 16;

/** Returns the members of `paths`, which are relative to the outermost work tree, that are to be copied. */
export type FileSelector = (paths: string[]) => string[];

/**
 * Makes `destination` a repository with the `HEAD`, index and merge of `repository`, and the selected tracked and unignored
 * files as they are on disk. Objects are borrowed, and each `node_modules` beside a `package.json` is a symlink. Returns
 * the number of omitted files, which have the skip-worktree bit, as in a sparse checkout.
 */
export async function copyWorktree(
  repository: Repository,
  destination: string,
  selectFiles: FileSelector,
): Promise<number> {
  // The listing comes first, because `destination` may be inside the work tree.
  const listArguments = ['ls-files', '-z', '-t', '--cached', '--others', '--exclude-standard'];
  const rows = runGit(repository.worktreeRoot, listArguments).toString().split('\0').slice(0, -1);
  mkdirSync(destination, { recursive: true });
  copyGitState(repository, destination);
  const tagsByPath = new Map(rows.map((row) => [row.slice(2).replace(/\/$/, ''), row[0]]));
  const paths = new Set(selectFiles([...tagsByPath.keys()]));
  const skippedRows = [...tagsByPath].flatMap(([path, tag]) => (tag === 'H' && !paths.has(path) ? `${path}\0` : []));
  runGit(destination, ['update-index', '-z', '--skip-worktree', '--stdin'], skippedRows.join(''));
  await copyFiles(repository.worktreeRoot, destination, paths, selectFiles);
  return tagsByPath.size - paths.size;
}

function copyGitState({ worktreeRoot, gitDirectory, commonDirectory }: Repository, destination: string): void {
  const queryGit = (...args: string[]): string => runGit(worktreeRoot, args).toString().trim();
  const objectFormat = queryGit('rev-parse', '--show-object-format');
  runGit(destination, ['init', '--quiet', '--template=', `--object-format=${objectFormat}`]);
  writeFileSync(join(destination, '.git/objects/info/alternates'), `${join(commonDirectory, 'objects')}\n`);
  const copyMatchingFiles = (directory: string, pattern: RegExp): void => {
    for (const { name } of listDirectory(directory))
      if (pattern.test(name)) copyFileSync(join(directory, name), join(destination, '.git', name));
  };
  copyMatchingFiles(gitDirectory, /^(index|sharedindex\.\w+)$/);
  copyMatchingFiles(gitDirectory, new RegExp(`^(${INCOMING_REVISIONS.join('|')})$`));
  copyMatchingFiles(commonDirectory, /^shallow$/);
  const branch = queryGit('symbolic-ref', '--quiet', 'HEAD');
  const commit = queryGit('rev-parse', '--quiet', '--verify', 'HEAD');
  if (branch) runGit(destination, ['symbolic-ref', 'HEAD', branch]);
  if (commit) runGit(destination, ['update-ref', '--no-deref', branch || 'HEAD', commit]);
}

async function copyFiles(
  worktreeRoot: string,
  destination: string,
  paths: Set<string>,
  selectFiles: FileSelector,
): Promise<void> {
  // Links are created last, so that no file is written through one.
  const links = new Map<string, string>();
  const directories = new Set(paths.values().map((path) => posix.dirname(path)));
  for (const directory of directories) mkdirSync(join(destination, directory), { recursive: true });
  const pendingPaths = paths.values();
  const copyPendingFiles = async (): Promise<void> => {
    for (const path of pendingPaths) {
      const [from, to] = [join(worktreeRoot, path), join(destination, path)];
      const stats = lstatIfExists(from);
      if (stats?.isFile()) await copyFile(from, to, constants.COPYFILE_FICLONE);
      else if (stats?.isSymbolicLink())
        links.set(to, relocateLinkTarget(readlinkSync(from), worktreeRoot, destination));
      else if (stats?.isDirectory())
        await copyNestedRepository(from, to, (nestedPaths) =>
          selectFiles(nestedPaths.map((nestedPath) => `${path}/${nestedPath}`)).map((selectedPath) =>
            selectedPath.slice(path.length + 1),
          ),
        );
      const packages = posix.basename(path) === 'package.json' && join(dirname(from), 'node_modules');
      if (packages && lstatIfExists(packages)) links.getOrInsert(join(dirname(to), 'node_modules'), packages);
    }
  };
  const results = await Promise.allSettled(Array.from({ length: COPY_CONCURRENCY }, copyPendingFiles));
  for (const result of results) if (result.status === 'rejected') throw result.reason;
  for (const [path, target] of links) if (!lstatIfExists(path)) symlinkSync(target, path);
}

/** An absolute `target` inside `worktreeRoot` would let a write in the copy change the original. */
function relocateLinkTarget(target: string, worktreeRoot: string, destination: string): string {
  return target.startsWith(worktreeRoot) && isInside(worktreeRoot, target)
    ? destination + target.slice(worktreeRoot.length)
    : target;
}

async function copyNestedRepository(directory: string, destination: string, selectFiles: FileSelector): Promise<void> {
  const repository = lstatIfExists(join(directory, '.git')) && findRepository(directory);
  if (repository) await copyWorktree(repository, destination, selectFiles);
}
