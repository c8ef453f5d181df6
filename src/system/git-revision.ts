import { rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Refusal, UsageError } from '../util/errors.ts';
import { CONFIGURATION_PATH } from '../util/file-names.ts';
import { createCopyRoot } from './copy-root.ts';
import { lstatIfExists } from './files.ts';
import { runGit } from './git.ts';
import { initRepository, linkPackageDirectories, type StagedEntry, SUBMODULE_MODE } from './git-index.ts';
import { checkOutLazily } from './lazy-checkout.ts';
import { createTemporaryDirectory } from './temporary-directory.ts';

/** Returns the ID of the commit that the user's `revision` names. */
export function resolveCommit(worktreeRoot: string, revision: string): string {
  const commit = findCommit(worktreeRoot, revision);
  if (commit) return commit;
  throw new UsageError(`"${revision}" is not a commit in this repository.`, [
    'Name a branch, tag or commit. In a shallow clone, fetch it first.',
  ]);
}

/** Returns the ID of the commit that `revision` names, or an empty string. */
export function findCommit(worktreeRoot: string, revision: string): string {
  if (/^[-^]/.test(revision)) return '';
  return runGit(worktreeRoot, ['rev-parse', '--quiet', '--verify', `${revision}^{commit}`])
    .toString()
    .trim();
}

/**
 * Runs `callback` in a temporary checkout of `commit`. An include or an import may name any path, so each file is
 * checked out when it is first read. `prefix` is the repository path of the project.
 */
export function withCommitCopy<T>(
  worktreeRoot: string,
  commit: string,
  prefix: string,
  callback: (worktreeRoot: string) => T,
): T {
  const rows = runGit(worktreeRoot, ['ls-tree', '-r', '-z', commit]).toString().split('\0').slice(0, -1);
  const entries = rows.map((row): StagedEntry => {
    const [mode = '', , id = ''] = row.slice(0, row.indexOf('\t')).split(' ');
    return { mode, id, path: row.slice(row.indexOf('\t') + 1), isUnmerged: false };
  });
  using temporaryDirectory = createTemporaryDirectory(join(tmpdir(), 'hatrack-revision-'));
  const copyRoot = createCopyRoot(worktreeRoot, temporaryDirectory.path);
  initRepository(copyRoot, entries);
  using _checkout = checkOutLazily(worktreeRoot, copyRoot, entries, isAlwaysRead);
  linkPackageDirectories(worktreeRoot, copyRoot, entries, prefix);
  for (const entry of entries) if (entry.mode === SUBMODULE_MODE) checkOutSubmodule(worktreeRoot, copyRoot, entry);
  return callback(copyRoot);
}

/** Git's own reads, of ignore files and submodules, cannot be intercepted. */
function isAlwaysRead({ mode, path }: StagedEntry): boolean {
  return mode === SUBMODULE_MODE || CONFIGURATION_PATH.test(path) || path.endsWith('.gitignore');
}

/** Replaces the copy of an initialized submodule with the commit `id`, if the submodule is at another commit. */
function checkOutSubmodule(worktreeRoot: string, copyRoot: string, { id, path }: StagedEntry): void {
  const submoduleRoot = join(worktreeRoot, path);
  if (!lstatIfExists(join(submoduleRoot, '.git')) || findCommit(submoduleRoot, 'HEAD') === id) return;
  if (!findCommit(submoduleRoot, id))
    throw new Refusal(`The submodule ${path} lacks the commit ${id}.`, ['Fetch that commit in the submodule.']);
  const destination = join(copyRoot, path);
  rmSync(destination, { recursive: true, force: true });
  runGit(copyRoot, ['clone', '--quiet', '--shared', '--no-checkout', '--template=', '--', submoduleRoot, destination]);
  runGit(destination, ['checkout', '--quiet', '--detach', id]);
}
