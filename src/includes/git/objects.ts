import { spawnSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { MAX_SOURCE_BYTES } from '../../source/limits.ts';
import { getGitSpawnOptions, parseBatchOutput } from '../../system/git.ts';
import { getErrorCode, Refusal } from '../../util/errors.ts';

/** Writes a bare repository without spawning `git init`. It is never checked out, so no filter or attribute applies. */
export function createBareRepository(gitDirectory: string, isSha256: boolean): void {
  for (const directory of ['objects', 'refs']) mkdirSync(join(gitDirectory, directory), { recursive: true });
  writeFileSync(join(gitDirectory, 'HEAD'), 'ref: refs/heads/none\n');
  const formatConfig = isSha256 ? 'repositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n' : '';
  writeFileSync(join(gitDirectory, 'config'), `[core]\nbare = true\n${formatConfig}`);
}

export function getFetchSpawnOptions(): { cwd: string; env: NodeJS.ProcessEnv } {
  const { cwd, env } = getGitSpawnOptions();
  // Git's error messages are parsed, so they must be in English.
  return { cwd, env: { ...env, LC_ALL: 'C' } };
}

export function createMissingGitError(): Refusal {
  return new Refusal('An include comes from git, but git is not on the PATH.', ['Install git, or add it to the PATH.']);
}

/** Runs git with `inputLines` on stdin. Returns stdout, or undefined if it exceeds `maxBuffer` bytes. */
export function queryGit(
  gitDirectory: string,
  args: string[],
  inputLines: string[],
  maxBuffer = Infinity,
): Buffer | undefined {
  const input = inputLines.map((line) => `${line}\n`).join('');
  const options = { ...getFetchSpawnOptions(), input, maxBuffer };
  const { status, stdout, stderr, error } = spawnSync('git', [`--git-dir=${gitDirectory}`, ...args], options);
  if (getErrorCode(error) === 'ENOENT') throw createMissingGitError();
  if (getErrorCode(error) === 'ENOBUFS') return undefined;
  if (status === 0) return stdout;
  throw createUnreadableRepositoryError(gitDirectory, stderr?.toString().trim() || error?.message);
}

/** Returns the commit id of `revision`, or undefined if it has not been fetched. */
export function resolveCommit(gitDirectory: string, revision: string): string | undefined {
  const output = queryGit(gitDirectory, ['cat-file', '--batch-check'], [`${revision}^{commit}`]);
  return /^(\w+) commit /.exec(String(output))?.[1];
}

/** Returns the content of the file at `path` in `commit`, or undefined if there is none. */
export function readObjectAtPath(gitDirectory: string, commit: string, path: string): Buffer | undefined {
  const output = queryGit(
    gitDirectory,
    ['cat-file', '--batch', '--follow-symlinks'],
    [`${commit}:${path}`],
    MAX_SOURCE_BYTES,
  );
  const contentIndex = (output?.indexOf('\n') ?? 0) + 1;
  return /^\w+ blob /.test(String(output?.subarray(0, contentIndex))) ? output?.subarray(contentIndex, -1) : undefined;
}

/** Returns the content of each of `objects`, keyed by object id. */
export function readObjects(gitDirectory: string, objects: { id: string }[]): Map<string, Buffer> {
  const ids = [...new Set(objects.map(({ id }) => id))];
  const output = queryGit(gitDirectory, ['cat-file', '--batch', '--buffer'], ids) as Buffer;
  const blobs = parseBatchOutput(output, ids, (id) =>
    createUnreadableRepositoryError(gitDirectory, `the object ${id} is missing`),
  );
  return new Map(ids.map((id, index) => [id, blobs[index] as Buffer]));
}

function createUnreadableRepositoryError(gitDirectory: string, cause: string | undefined): Refusal {
  return new Refusal(`Git cannot read the fetched repository: ${cause}`, [
    `Delete ${gitDirectory} if it exists, and try again.`,
  ]);
}
