import { cpSync, readlinkSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, posix, resolve } from 'node:path';
import fsExtra from 'fs-extra';
import { listPathPrefixes } from '../util/paths.ts';
import { createCopyRoot } from './copy-root.ts';
import { lstatIfExists, statIfExists } from './files.ts';
import { runGit } from './git.ts';
import { findRepository } from './repository.ts';
import { createTemporaryDirectory } from './temporary-directory.ts';

export interface StagedEntry {
  mode: string;
  id: string;
  path: string;
  isUnmerged: boolean;
}

const SYMLINK_MODE = '120000';
export const SUBMODULE_MODE = '160000';

/** Forwards `GIT_INDEX_FILE`: git passes a temporary index to hooks during `commit -a` and partial commits. */
function getIndexEnvironment(worktreeRoot: string): NodeJS.ProcessEnv {
  const indexFile = process.env.GIT_INDEX_FILE;
  return indexFile ? { GIT_INDEX_FILE: resolve(worktreeRoot, indexFile) } : {};
}

/** Lists the index entries that the next commit would contain. */
export function listStagedEntries(worktreeRoot: string): StagedEntry[] {
  const listRows = (...args: string[]): string[] =>
    runGit(worktreeRoot, args, undefined, getIndexEnvironment(worktreeRoot)).toString().split('\0').slice(0, -1);
  // `git add --intent-to-add` creates an index entry that is not committed.
  const intentToAddPaths = new Set(
    listRows('diff-files', '-z', '--name-only', '--diff-filter=A', '--ita-invisible-in-index'),
  );
  return listRows('ls-files', '-z', '--stage')
    .map((row) => {
      const [mode = '', id = '', stage] = row.slice(0, row.indexOf('\t')).split(' ');
      return { mode, id, path: row.slice(row.indexOf('\t') + 1), isUnmerged: stage !== '0' };
    })
    .filter(({ path }) => !intentToAddPaths.has(path));
}

/** Lists the repository paths that the next commit would add. */
export function listAddedPaths(worktreeRoot: string): string[] {
  const args = ['diff', '--cached', '-z', '--name-only', '--no-renames', '--diff-filter=A'];
  return runGit(worktreeRoot, args, undefined, getIndexEnvironment(worktreeRoot)).toString().split('\0').slice(0, -1);
}

/** Lists the repository paths that differ between the worktree and the index, including untracked, unignored files. */
export function listUnstagedPaths(worktreeRoot: string): string[] {
  const args = ['ls-files', '-z', '--modified', '--others', '--exclude-standard'];
  return runGit(worktreeRoot, args, undefined, getIndexEnvironment(worktreeRoot)).toString().split('\0').slice(0, -1);
}

/** Lists the repository paths that a commit of the whole worktree would contain. */
export function listCommittablePaths(worktreeRoot: string): string[] {
  const args = ['ls-files', '-z', '--cached', '--others', '--exclude-standard'];
  return runGit(worktreeRoot, args).toString().split('\0').slice(0, -1);
}

/** Lists the `node_modules` directories of the project at the repository path `prefix`, and of each package in `entries`. */
function listPackageDirectories(prefix: string, entries: StagedEntry[]): string[] {
  const packageRoots = entries.flatMap(({ path }) =>
    posix.basename(path) === 'package.json' ? posix.dirname(path) : [],
  );
  const directories = ['', ...listPathPrefixes(prefix), ...packageRoots];
  return [...new Set(directories.map((directory) => posix.join(directory, 'node_modules')))];
}

/**
 * Runs `callback` in a temporary repository whose index contains `entries`. It is a sparse checkout of the entries that
 * match `isNeeded`, plus their symlink targets. `prefix` is the repository path of the project.
 */
export function withStagedCopy<T>(
  worktreeRoot: string,
  entries: StagedEntry[],
  isNeeded: (path: string) => boolean,
  prefix: string,
  callback: (worktreeRoot: string) => T,
): T {
  using temporaryDirectory = createTemporaryDirectory(join(tmpdir(), 'hatrack-staged-'));
  const copyRoot = createCopyRoot(worktreeRoot, temporaryDirectory.path);
  initRepository(copyRoot, entries);

  const remaining = new Set(entries);
  let batch = entries.filter(({ path }) => isNeeded(path));
  while (batch.length > 0) {
    checkOutEntries(worktreeRoot, copyRoot, batch);
    for (const entry of batch) remaining.delete(entry);
    const targets = listSymlinkTargets(copyRoot, batch);
    batch = [...remaining].filter(({ path }) =>
      targets.some((target) => `${path}/`.startsWith(target) || target.startsWith(`${path}/`)),
    );
  }
  const skippedPaths = [...remaining].map(({ path }) => path);
  runGit(copyRoot, ['update-index', '-z', '--skip-worktree', '--stdin'], joinWithNul(skippedPaths));
  linkPackageDirectories(worktreeRoot, copyRoot, entries, prefix);
  return callback(copyRoot);
}

/** Makes `copyRoot` a repository whose index contains `entries`, and checks out nothing. */
export function initRepository(copyRoot: string, entries: StagedEntry[]): void {
  const objectFormat = entries[0]?.id.length === 64 ? 'sha256' : 'sha1';
  runGit(copyRoot, ['init', '--quiet', '--template=', `--object-format=${objectFormat}`]);
  const indexInfo = joinWithNul(entries.map(({ mode, id, path }) => `${mode} ${id}\t${path}`));
  runGit(copyRoot, ['update-index', '--no-split-index', '-z', '--index-info'], indexInfo);
}

/** Symlinks the `node_modules` directories that the project at `prefix` can use from `copyRoot` to the real worktree. */
export function linkPackageDirectories(
  worktreeRoot: string,
  copyRoot: string,
  entries: StagedEntry[],
  prefix: string,
): void {
  const missingDirectories = listPackageDirectories(prefix, entries).filter(
    (path) => statIfExists(join(worktreeRoot, path)) && !lstatIfExists(join(copyRoot, path)),
  );
  for (const directory of missingDirectories) {
    fsExtra.ensureDirSync(dirname(join(copyRoot, directory)));
    symlinkSync(join(worktreeRoot, directory), join(copyRoot, directory), 'junction');
  }
}

export function checkOutEntries(worktreeRoot: string, copyRoot: string, entries: StagedEntry[]): void {
  // The copy's index has no skip-worktree bits. The option that ignores them requires git 2.36.
  const env = { GIT_INDEX_FILE: join(copyRoot, '.git', 'index') };
  const input = joinWithNul(entries.map(({ path }) => path));
  runGit(worktreeRoot, ['checkout-index', '-z', '--stdin', `--prefix=${copyRoot}/`], input, env);
  // The index stores only the commit ID of a submodule, so its files come from the worktree.
  for (const { mode, path } of entries) {
    if (mode === SUBMODULE_MODE && lstatIfExists(join(worktreeRoot, path)))
      copySubmodule(join(worktreeRoot, path), join(copyRoot, path));
  }
}

/** Returns the targets of the symlinks among `entries`, as repository paths with a trailing slash. */
function listSymlinkTargets(copyRoot: string, entries: StagedEntry[]): string[] {
  return entries
    .filter(({ mode, path }) => mode === SYMLINK_MODE && lstatIfExists(join(copyRoot, path))?.isSymbolicLink())
    .map(({ path }) => posix.join(posix.dirname(path), readlinkSync(join(copyRoot, path)), '/'));
}

function joinWithNul(rows: string[]): string {
  return rows.map((row) => `${row}\0`).join('');
}

/** Copies a submodule and makes its relative `gitdir` pointer absolute, so that it resolves from `destination`. */
function copySubmodule(source: string, destination: string): void {
  cpSync(source, destination, { recursive: true, verbatimSymlinks: true });
  const gitDirectory = lstatIfExists(join(source, '.git'))?.isFile() && findRepository(source)?.gitDirectory;
  if (gitDirectory) writeFileSync(join(destination, '.git'), `gitdir: ${gitDirectory}\n`);
}
