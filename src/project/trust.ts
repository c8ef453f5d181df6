import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { getClientStatePath, getProjectEntryName, listProjectEntryNames } from '../claude/user-paths.ts';
import { isMainCheckout, type Project } from '../state/project.ts';
import { planStateWrite, type Step, type WriteStep } from '../state/steps.ts';
import {
  ignoreReadErrors,
  listDirectory,
  lstatIfExists,
  readBytes,
  readJsonObject,
  readText,
  realPathIfExists,
} from '../system/files.ts';
import { abbreviateHome, getUserStateDirectory } from '../system/locations.ts';
import { findRepository, listWorktreeRecords } from '../system/repository.ts';
import { hashContent } from '../util/content.ts';
import { asObject, getValueAt } from '../util/json.ts';
import { isInside, listAncestorDirectories } from '../util/paths.ts';

const dialogAnswerCache = new WeakMap<Project, boolean>();

/** Whether the user has trusted `project`, through hatrack or in Claude Code's dialog. */
export function isProjectTrusted(project: Project): boolean {
  return (
    hasTrustRecord(project) ||
    dialogAnswerCache.getOrInsertComputed(project, () =>
      isTrustDialogAccepted(getTrustIdentity(project).repositoryRoot),
    ) ||
    hasTrustedMainCheckout(project)
  );
}

/** Plans the record that makes `project` trusted, in each of its worktrees. */
export function planTrustRecord(project: Project): WriteStep[] {
  const { root } = getTrustIdentity(project);
  return hasTrustRecord(project) ? [] : planStateWrite(getTrustRecordPath(root), undefined, `${root}\n`);
}

/** Plans a trust record if `isProjectTrusted` had to read `.claude.json`, which may be too large to parse on each switch. */
export function planDialogAnswerCache(project: Project): Step[] {
  return dialogAnswerCache.get(project) ? planTrustRecord(project).map((step) => ({ ...step, isOptional: true })) : [];
}

/** The record is outside the project, because a downloaded directory can contain anything, including a `.git`. */
export function getTrustRecordPath(root: string, env: NodeJS.ProcessEnv = process.env): string {
  return join(getUserStateDirectory(env), 'trusted', hashContent(root));
}

/** Returns the paths of the project root and its repository in the main checkout. Outside git, both are the root. */
function getTrustIdentity(project: Project): { root: string; repositoryRoot: string } {
  const { repository, root, worktreeRoot, prefix } = project;
  // A dotfiles repository in the home directory contains unrelated projects.
  if (!repository || repository.mainRoot === realPathIfExists(homedir())) return { root, repositoryRoot: root };
  // A `.git` file can point to any repository, so that repository must also point back to the worktree.
  const isRegisteredWorktree =
    !isMainCheckout(project) &&
    listWorktreeRecords(repository).some((record) => realPathIfExists(record.worktreeRoot) === worktreeRoot);
  const repositoryRoot = isRegisteredWorktree ? repository.mainRoot : worktreeRoot;
  return { root: resolve(repositoryRoot, prefix), repositoryRoot };
}

/** The record of an outer root in the same repository also applies. */
function hasTrustRecord(project: Project): boolean {
  const { root, repositoryRoot } = getTrustIdentity(project);
  return listAncestorDirectories(root)
    .filter((directory) => isInside(repositoryRoot, directory))
    .some((directory) => ignoreReadErrors(() => lstatIfExists(getTrustRecordPath(directory))));
}

/** Whether the client's own dialog was accepted for exactly `directory`. */
export function isTrustDialogAccepted(directory: string): boolean {
  const path = getClientStatePath();
  const names = listProjectEntryNames(directory);
  const bytes = ignoreReadErrors(() => readBytes(path));
  // The search is much faster than parsing, and fails for a project in which the client has never started.
  const state = names.some((name) => bytes?.includes(JSON.stringify(name))) ? readJsonObject(path) : undefined;
  return names.some((name) => getValueAt(state, ['projects', name, 'hasTrustDialogAccepted']) === true);
}

/** Outside git, the client shows no dialog below a trusted directory, but does not run an agent's hooks there either. */
export function isDialogSuppressed({ isInGit, root }: Project): boolean {
  return !isInGit && listAncestorDirectories(root).some(isTrustDialogAccepted);
}

/** Lists the ways to make the client trust `project`. */
export function listTrustDialogHints(project: Project): string[] {
  return [
    ...(isDialogSuppressed(project)
      ? []
      : [`Start an interactive claude in ${abbreviateHome(project.root)} once, and accept the dialog.`]),
    `To trust it without the dialog, set projects[${JSON.stringify(getProjectEntryName(project.clientProjectPath))}].hasTrustDialogAccepted to true in ${abbreviateHome(getClientStatePath())}.`,
  ];
}

/**
 * A git directory that is not named `.git`, such as a submodule's, need not record where its main checkout is. For a
 * linked worktree, this therefore searches the trusted paths for a checkout that points to that git directory.
 */
function hasTrustedMainCheckout(project: Project): boolean {
  const { repository } = project;
  if (isMainCheckout(project) || getTrustIdentity(project).repositoryRoot !== repository?.commonDirectory) return false;
  const recordDirectory = dirname(getTrustRecordPath(project.root));
  const isTrustedMainCheckout = (path: string | undefined): boolean => {
    const main = path && ignoreReadErrors(() => findRepository(path));
    if (!main || main.gitDirectory !== repository.commonDirectory) return false;
    return isProjectTrusted({ ...project, repository: main, worktreeRoot: main.worktreeRoot });
  };
  return (
    listDirectory(recordDirectory).some(({ name }) =>
      isTrustedMainCheckout(ignoreReadErrors(() => readText(join(recordDirectory, name)))?.trimEnd()),
    ) || Object.keys(asObject(readJsonObject(getClientStatePath())?.projects)).some(isTrustedMainCheckout)
  );
}
