import { basename, dirname, join, resolve } from 'node:path';
import { Refusal } from '../util/errors.ts';
import type { Repository } from '../util/git-types.ts';
import { listAncestorDirectories } from '../util/paths.ts';
import { listDirectory, lstatIfExists, readText, realPathIfExists, statIfExists } from './files.ts';

/**
 * Finds the repository that contains `startDirectory`. Reads git's pointer files directly, because spawning git is too
 * slow for a shell prompt.
 */
export function findRepository(startDirectory: string): Repository | undefined {
  for (const worktreeRoot of listAncestorDirectories(startDirectory)) {
    const gitDirectory = resolveGitDirectory(worktreeRoot);
    if (!gitDirectory) continue;
    const commonPointer = readText(join(gitDirectory, 'commondir'))?.trim();
    if (!commonPointer) return { worktreeRoot, gitDirectory, commonDirectory: gitDirectory, mainRoot: worktreeRoot };
    const commonDirectory = realPathIfExists(resolve(gitDirectory, commonPointer)) ?? gitDirectory;
    const mainRoot = basename(commonDirectory) === '.git' ? dirname(commonDirectory) : commonDirectory;
    return { worktreeRoot, gitDirectory, commonDirectory, mainRoot };
  }
  return undefined;
}

/**
 * Throws if `startDirectory` is under version control that hatrack cannot query (a broken `.git`, or jj without git),
 * because personal files could be committed there.
 */
export function assertRepositoryUsable(startDirectory: string, repository: Repository | undefined): void {
  for (const directory of listAncestorDirectories(startDirectory)) {
    const dotGitPath = join(directory, '.git');
    if (directory === repository?.worktreeRoot && statIfExists(join(repository.commonDirectory, 'objects'))) return;
    const stats = lstatIfExists(dotGitPath);
    if (stats && (!stats.isDirectory() || listDirectory(dotGitPath).length > 0))
      throw new Refusal(
        `${dotGitPath} does not point to a git repository, so hatrack cannot determine which files git tracks.`,
        [
          'Make the main checkout accessible, for example by mounting it at the same path. If it has moved:',
          'git worktree repair    fixes the link, when run in the main checkout',
        ],
      );
    if (lstatIfExists(join(directory, '.jj')))
      throw new Refusal(`${directory} is a jj repository with no .git, where jj would track personal files.`, [
        'jj git colocation enable    creates .git, whose exclude file jj respects',
      ]);
  }
}

export function hasStash({ commonDirectory }: Repository): boolean {
  return (
    !!lstatIfExists(join(commonDirectory, 'logs/refs/stash')) || !!lstatIfExists(join(commonDirectory, 'reftable'))
  );
}

/** Lists the linked worktrees registered in `commonDirectory`. A `worktreeRoot` may no longer exist. */
export function listWorktreeRecords({
  commonDirectory,
}: Repository): Pick<Repository, 'worktreeRoot' | 'gitDirectory'>[] {
  return listDirectory(join(commonDirectory, 'worktrees')).flatMap(({ name }) => {
    const gitDirectory = join(commonDirectory, 'worktrees', name);
    const pointer = readText(join(gitDirectory, 'gitdir'))?.trim();
    return pointer ? { worktreeRoot: dirname(resolve(gitDirectory, pointer)), gitDirectory } : [];
  });
}

/** Returns the real root path of each registered linked worktree. A root may no longer exist. */
export function listLinkedWorktrees(repository: Repository): string[] {
  return listWorktreeRecords(repository).map(({ worktreeRoot }) => realPathIfExists(worktreeRoot) ?? worktreeRoot);
}

function resolveGitDirectory(worktreeRoot: string): string | undefined {
  const dotGitPath = join(worktreeRoot, '.git');
  const stats = statIfExists(dotGitPath);
  if (!stats) return undefined;
  const pointer = stats.isFile() ? /^gitdir: (.+)/.exec(readText(dotGitPath) ?? '')?.[1] : '.git';
  const directory = pointer && realPathIfExists(resolve(worktreeRoot, pointer));
  return directory && statIfExists(join(directory, 'HEAD')) ? directory : undefined;
}
