import { execFile, spawnSync } from 'node:child_process';
import { dirname, join } from 'node:path';
import { getErrorCode, Refusal } from '../util/errors.ts';
import type { GitStatus, IgnoreRule } from '../util/git-types.ts';
import { foldCase } from '../util/paths.ts';
import { isCaseInsensitive } from './case-sensitivity.ts';
import { statIfExists } from './files.ts';
import { defineRead, reportRead } from './observed-reads.ts';

export interface GitView {
  /** The repository paths that matched the initial query. */
  paths: string[];
  getStatus: (repositoryPath: string) => GitStatus | undefined;
  /** Blob IDs by path, for the listed files that have the skip-worktree bit (sparse checkout). */
  skippedBlobs: Map<string, string>;
}

export interface GitCommand {
  directory: string;
  args: string[];
  input?: string;
  env?: NodeJS.ProcessEnv;
}

/** Git exports these variables to hooks. They would redirect git away from the repository that hatrack found. */
const REPOSITORY_VARIABLE_PATTERN =
  /^GIT_(DIR|(IMPLICIT_)?WORK_TREE|(INDEX|GRAFT|SHALLOW)_FILE|COMMON_DIR|PREFIX|NAMESPACE|CONFIG|OBJECT_DIRECTORY|ALTERNATE_OBJECT_DIRECTORIES|QUARANTINE_PATH|REPLACE_REF_BASE|\w+_PATHSPECS)$/i;
const LIST_UNTRACKED_ARGS = ['ls-files', '-z', '--others', '--exclude-standard'];
const STATUS_BY_MODE: Record<string, GitStatus> = { '120000': 'tracked link', '160000': 'repository' };

/**
 * Runs `git ls-files` once for the paths under `prefix` that are in `basePaths` or end in one of `suffixes`. A later
 * `getStatus` call for another path runs it once more, for that path's top-level directory. If `untrackedPaths` (the
 * result of `findUntrackedFiles`) is given, git traverses little more than `basePaths`.
 */
export function createGitView(
  worktreeRoot: string,
  prefix: string,
  basePaths: string[],
  suffixes: string[],
  untrackedPaths?: string[],
): GitView {
  const entriesByFoldedPath = new Map<string, Map<string, GitStatus>>();
  const skippedBlobs = new Map<string, string>();
  const recordEntry = (path: string, status: GitStatus): void =>
    void entriesByFoldedPath.getOrInsert(foldCase(path), new Map()).set(path, status);
  const findEntry = (path: string): GitStatus | undefined => {
    const variants = entriesByFoldedPath.get(foldCase(path));
    if (!variants || (variants.size === 1 && variants.has(path))) return variants?.get(path);
    const matches = [...variants]
      .filter(([variant]) => variant === path || isCaseInsensitive(join(worktreeRoot, path)))
      .map(([, status]) => status);
    // Without core.ignoreCase, git lists a tracked file again as untracked if its case on disk differs.
    return matches.find((status) => status !== 'untracked') ?? matches[0];
  };
  const queryPaths = (pathspecs: string[], flags: string[] = []): string[] =>
    readGitOutput(worktreeRoot, [...LIST_UNTRACKED_ARGS, '--cached', '--stage', '-t', ...flags, '--', ...pathspecs])
      .split('\0')
      .slice(0, -1)
      .map((row) => {
        const isTracked = row[0] !== '?';
        const path = isTracked ? row.slice(row.indexOf('\t') + 1) : row.slice(2).replace(/\/$/, '');
        const trackedStatus = STATUS_BY_MODE[row.slice(2, 8)] ?? 'tracked';
        const untrackedStatus = row.endsWith('/') ? 'repository' : 'untracked';
        recordEntry(path, isTracked ? trackedStatus : untrackedStatus);
        if (row[0] === 'S') skippedBlobs.set(path, row.split(' ')[2] as string);
        return path;
      });

  const queriedPaths = basePaths.map((basePath) => prefix + basePath);
  const excludeFlags = untrackedPaths ? [`--exclude=/${escapeGlob(prefix)}[!${getInitialCharacters(basePaths)}]*`] : [];
  const listedPaths = [
    ...queryPaths(
      [...queriedPaths.map(toCaseInsensitivePathspec), ...toSuffixPathspecs(prefix, suffixes)],
      excludeFlags,
    ),
    ...(untrackedPaths ?? []),
  ];
  for (const path of untrackedPaths ?? []) recordEntry(path, 'untracked');
  const getStatus = (path: string): GitStatus | undefined => {
    if (!findEntry(path) && !queriedPaths.some((basePath) => path === basePath || path.startsWith(`${basePath}/`))) {
      queriedPaths.push(path.split('/')[0] as string);
      queryPaths(queriedPaths.slice(-1).map(toCaseInsensitivePathspec));
    }
    return findEntry(path);
  };
  return {
    paths: [...new Set(listedPaths)].filter((path) => path.startsWith(prefix)),
    getStatus,
    skippedBlobs,
  };
}

/**
 * Asynchronously lists the untracked files that end in one of `suffixes` and that a traversal of `basePaths` alone
 * would miss. Resolves to undefined if git fails.
 */
export function findUntrackedFiles(
  worktreeRoot: string,
  prefix: string,
  basePaths: string[],
  suffixes: string[],
): Promise<string[] | undefined> {
  const isOutsideBasePaths = (path: string): boolean =>
    !getInitialCharacters(basePaths).includes(path.charAt(prefix.length));
  const args = [...LIST_UNTRACKED_ARGS, '--', ...toSuffixPathspecs(prefix, suffixes)];
  return new Promise((resolve) => {
    execFile('git', ['-C', worktreeRoot, ...args], getGitSpawnOptions(), (error, stdout) => {
      reportRead('git', { directory: worktreeRoot, args } satisfies GitCommand, error ?? stdout);
      resolve(error ? undefined : stdout.split('\0').filter(isOutsideBasePaths));
    });
  });
}

/** Returns the effective ignore rule for each of `paths` that matches any rule. */
export function findIgnoreRules(worktreeRoot: string, paths: string[]): IgnoreRule[] {
  const input = paths.map((path) => `./${path}\0`).join('');
  const fields = readGitOutput(worktreeRoot, ['check-ignore', '-z', '--verbose', '--no-index', '--stdin'], input).split(
    '\0',
  );
  const rules: IgnoreRule[] = [];
  for (let start = 0; start + 3 < fields.length; start += 4) {
    const [file = '', line = '', pattern = '', path = ''] = fields.slice(start, start + 4);
    rules.push({ file, line, pattern, path: path.slice(2) });
  }
  return rules;
}

/** Lists the paths under `directory` that git ignores. An ignored directory ends in "/", and is not traversed. */
export function listIgnoredPaths(directory: string): string[] {
  return readGitOutput(directory, [...LIST_UNTRACKED_ARGS, '--ignored', '--directory']).split('\0');
}

/** Lists the subdirectories of `directory` that git ignores entirely. */
export function listIgnoredDirectories(directory: string): string[] {
  const paths = listIgnoredPaths(directory);
  const isParent = (path: string, index: number): boolean => !!paths[index + 1]?.startsWith(path);
  return paths.filter((path, index) => path.endsWith('/') && !isParent(path, index)).map((path) => path.slice(0, -1));
}

export function readBlobs(worktreeRoot: string, ids: string[]): Buffer[] {
  const output = runGit(worktreeRoot, ['cat-file', '--batch'], ids.map((id) => `${id}\n`).join(''));
  return parseBatchOutput(
    output,
    ids,
    (id) => new Refusal(`Git does not have the object ${id}.`, ['git fetch    downloads missing objects']),
  );
}

/** Whether `submodule` is not checked out, or its files differ from the commit recorded in the index. */
export function isSubmoduleOutOfSync(worktreeRoot: string, submodule: string): boolean {
  if (!statIfExists(join(worktreeRoot, submodule, '.git'))) return true;
  return (
    readGitOutput(worktreeRoot, [
      'diff-files',
      '--raw',
      '--ignore-submodules=untracked',
      '--',
      toLiteralPathspec(submodule),
    ]) !== ''
  );
}

/** Splits the `output` of `git cat-file --batch` into one buffer for each of `ids`. */
export function parseBatchOutput(output: Buffer, ids: string[], createMissingError: (id: string) => Error): Buffer[] {
  let end = -1;
  return ids.map((id) => {
    const start = output.indexOf('\n', end + 1) + 1;
    const size = /^\w+ blob (\d+)/.exec(output.toString('latin1', end + 1, start))?.[1];
    if (size === undefined) throw createMissingError(id);
    end = start + Number(size);
    return output.subarray(start, end);
  });
}

function toLiteralPathspec(path: string): string {
  return `:(literal)${path}`;
}

/** Git matches a pathspec case-sensitively, even with core.ignoreCase. */
function toCaseInsensitivePathspec(path: string): string {
  return `:(literal,icase)${path}`;
}

function toSuffixPathspecs(prefix: string, suffixes: string[]): string[] {
  return suffixes.map((suffix) => `./${escapeGlob(prefix)}*${suffix}`);
}

function escapeGlob(path: string): string {
  return path.replace(/[\\*?[]/g, '\\$&');
}

/**
 * Returns the first characters of `basePaths`, for a negated bracket expression in `--exclude`. A negated pattern
 * cannot be used instead, because it would override the user's ignore rules.
 */
function getInitialCharacters(basePaths: string[]): string {
  const initials = basePaths.map((basePath) => basePath[0]).join('');
  // With core.ignoreCase, git lowercases the file name but not the members of a bracket expression.
  return initials + initials.toLowerCase();
}

export function getGitSpawnOptions(): { cwd: string; env: NodeJS.ProcessEnv; maxBuffer: number } {
  const env = Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !REPOSITORY_VARIABLE_PATTERN.test(name)),
  );
  // Windows searches the working directory for executables first, and a cloned repository is untrusted.
  return { cwd: dirname(process.execPath), env, maxBuffer: Number.POSITIVE_INFINITY };
}

function readGitOutput(worktreeRoot: string, args: string[], input?: string): string {
  return runGit(worktreeRoot, args, input).toString();
}

export function runGit(directory: string, args: string[], input?: string, env?: NodeJS.ProcessEnv): Buffer {
  return spawnGit({ directory, args, input, env });
}

const spawnGit = defineRead('git', ({ directory, args, input, env }: GitCommand): Buffer => {
  const options = getGitSpawnOptions();
  const { status, stdout, stderr, error } = spawnSync('git', ['-C', directory, ...args], {
    ...options,
    env: { ...options.env, ...env },
    input,
  });
  if (getErrorCode(error) === 'ENOENT') {
    throw new Refusal('This is a git repository, but git is not on the PATH.', ['Install git, or add it to the PATH.']);
  }
  // check-ignore exits with 1 when nothing matches.
  if (status === 0 || status === 1) return stdout;
  const [cause, ...hints] = (stderr?.toString().trim() || `${error?.message}`).split(/\s*\n\s*/);
  if (cause?.endsWith('must be run in a work tree'))
    throw new Refusal(`${directory} is not a checkout of its git repository.`, [
      'Change to a worktree of that repository.',
      'git worktree list    lists them',
    ]);
  throw new Refusal(`git ${args[0]} failed: ${cause}`, hints);
});
