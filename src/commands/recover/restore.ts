import { basename, isAbsolute, resolve } from 'node:path';
import { getClientProjectDirectory, getClientStatePath } from '../../claude/user-paths.ts';
import { refuseMalformedDocument } from '../../documents/document.ts';
import { openDocument } from '../../documents/open.ts';
import { getPatchDirectory, isSamePatchTarget } from '../../includes/patch-files.ts';
import { loadSource } from '../../load/load-source.ts';
import { isTeamInstructions } from '../../ownership/audience.ts';
import { type Address, type DesiredState, retainEntry } from '../../ownership/entries.ts';
import { isProjectLayer } from '../../ownership/layers.ts';
import { listMissingCopies } from '../../project/hidden-file-copies.ts';
import { findUnusedName } from '../../project/path-arguments.ts';
import { observeFiles } from '../../reconcile/observe.ts';
import { planFiles } from '../../reconcile/plan/plan-files.ts';
import { createRetainingRequest, type Plan } from '../../reconcile/plan/request.ts';
import { planChange } from '../../reconcile/plan-change.ts';
import type { FileRewrite, FileRewrites } from '../../state/change-request.ts';
import { getWorktreeName, type Project, toRootRelativePath } from '../../state/project.ts';
import { lstatIfExists, resolveRealPath, statIfExists } from '../../system/files.ts';
import { type Content, isSameContent } from '../../util/content.ts';
import { ignoreRefusal, Refusal } from '../../util/errors.ts';
import { isInPersonalDirectory } from '../../util/file-names.ts';
import { isTracked } from '../../util/git-types.ts';
import { isInside, isInWorktree, listAncestorDirectories, toRelativePath } from '../../util/paths.ts';
import { createEntryReader, getDestination } from '../../workspace/snapshot.ts';
import { openWorkspace, type Workspace } from '../../workspace/workspace.ts';
import { type Backup, createNoBackupError, findBackups, formatPathArgument, LIST_BACKUPS_HINT } from './backups.ts';

export interface RestorePlan extends Plan {
  restored: Backup[];
}

interface RestoreOptions {
  /** `--to`. Defaults to the original path. */
  outputPath: string | undefined;
  /** `--copy`. Defaults to the newest backup that differs from the file. */
  copyNumber: number | undefined;
}

interface Restoration {
  backup: Backup;
  content: Content | undefined;
}

/** Plans to restore each file at or below `pathArgument`, except where that would overwrite unmanaged content. */
export function planRestore(
  project: Project,
  pathArgument: string,
  { outputPath, copyNumber }: RestoreOptions,
): RestorePlan {
  const workspace = openWorkspace(project);
  const { matchedPath, backupsByPath } = selectBackups(workspace, pathArgument, copyNumber);
  const request = createRetainingRequest(workspace.state, `recover ${pathArgument}`);
  const { files } = planFiles(request, observeFiles(workspace, request));
  const managedFiles = new Map(files.filter(isProjectLayer).map((file) => [file.path, file]));
  const rewrites = new Map<string, FileRewrite>();
  const restored: Backup[] = [];
  const skipped: { reason: string; command: string }[] = [];

  for (const [path, backups] of backupsByPath) {
    const absolutePath = resolve(project.root, path);
    const realPath = isInside(project.worktreeRoot, absolutePath) ? resolveRealPath(absolutePath) : absolutePath;
    const managedFile = managedFiles.get(path);
    const currentContent = workspace.snapshot.readFile(realPath)?.content;
    const unmanagedContent = managedFile ? managedFile.unmanagedContent : currentContent;
    const differing = findDifferingBackup(workspace, backups, [unmanagedContent, currentContent]);
    if (outputPath !== undefined) {
      const restoration = differing ?? { backup: backups[0] as Backup, content: unmanagedContent ?? currentContent };
      const targetPath = resolveTargetPath(outputPath, resolve(project.root, matchedPath), absolutePath);
      rewrites.set(targetPath, createRewrite(project, targetPath, restoration));
      restored.push(restoration.backup);
      continue;
    }
    if (!differing) continue;
    const isOccupied = unmanagedContent !== undefined || (!!managedFile && isTracked(managedFile.destination));
    const reason = findSkipReason(project, path, realPath, isOccupied);
    if (reason) {
      skipped.push({ reason, command: formatRestoreBesideCommand(project, path, copyNumber) });
      continue;
    }
    rewrites.set(realPath, createRewrite(project, realPath, differing));
    restored.push(differing.backup);
  }
  const [firstSkipped] = skipped;
  if (firstSkipped && restored.length === 0)
    throw new Refusal(firstSkipped.reason, [`${firstSkipped.command}    writes the copy beside it`]);
  const notices = skipped.map(({ reason, command }) => `${reason} To write the copy beside it:\n${command}`);
  const desired = reinsertManagedEntries(workspace, rewrites);
  return { ...planChange(workspace, { ...request, desired, rewrites }), restored, notices };
}

/** Throws `Refusal` if no backup matches `pathArgument` and `copyNumber`. */
function selectBackups(
  workspace: Workspace,
  pathArgument: string,
  copyNumber: number | undefined,
): { matchedPath: string; backupsByPath: Map<string, Backup[]> } {
  const { project } = workspace;
  const match = findBackups(project, pathArgument);
  if (!match) throw createNoBackupError(project, pathArgument);
  const backups = match.backups.filter((backup) => copyNumber === undefined || backup.copyNumber === copyNumber);
  if (backups.length === 0) throw new Refusal(`${pathArgument} has no copy ${copyNumber}.`, [LIST_BACKUPS_HINT]);
  const selected = omitObsoleteBackups(workspace, backups);
  return { matchedPath: match.matchedPath, backupsByPath: Map.groupBy(selected, ({ path }) => path) };
}

/**
 * Omits the personal items and patches that were removed before the other files of `backups` were lost, and the patches
 * for a previous ref of an include. Returns all `backups` if none would remain.
 */
function omitObsoleteBackups({ project, discovery }: Workspace, backups: Backup[]): Backup[] {
  const isRemoved = ({ path }: Backup): boolean =>
    isInPersonalDirectory(path) && !lstatIfExists(resolve(project.root, path));
  if (!backups.some(isRemoved)) return backups;
  const missingPaths = new Set(listMissingCopies(project).map(([path]) => toRootRelativePath(project, path)));
  if (backups.some(({ path }) => missingPaths.has(path)))
    return backups.filter((backup) => !isRemoved(backup) || missingPaths.has(backup.path));
  let usedDirectories: string[] = [];
  try {
    const options = { skipsGitIncludes: true, skipsPinChecks: true };
    usedDirectories = loadSource(project, discovery, options).pinnableIncludes.map(getPatchDirectory);
  } catch (error) {
    // A source that cannot be loaded must not prevent a recovery.
    ignoreRefusal(error);
  }
  const isStale = (directory: string): boolean =>
    !usedDirectories.includes(directory) && usedDirectories.some((used) => isSamePatchTarget(used, directory));
  const current = backups.filter(({ path }) => !listAncestorDirectories(resolve(project.root, path)).some(isStale));
  return current.length > 0 ? current : backups;
}

/** Returns the first of `backups` that equals none of `currentContents`. Uses only this worktree's backups if it has any. */
function findDifferingBackup(
  { project, snapshot }: Workspace,
  backups: Backup[],
  currentContents: (Content | undefined)[],
): Restoration | undefined {
  const worktreeBackups = backups.filter(({ worktree }) => worktree === getWorktreeName(project));
  return (worktreeBackups.length > 0 ? worktreeBackups : backups)
    .map((backup) => ({ backup, content: snapshot.readFile(backup.contentPath)?.content }))
    .find(({ content }) => !currentContents.some((current) => isSameContent(content, current)));
}

function createRewrite(project: Project, targetPath: string, { backup, content }: Restoration): FileRewrite {
  // A file that was hidden from git may contain a secret or a profile's text. Team instructions are never hidden.
  const relativePath = toRelativePath(project.root, targetPath);
  const isGitExcluded =
    !backup.wasVisibleToGit && !isTeamInstructions(relativePath) && !isInPersonalDirectory(relativePath);
  // Outside git the store is untrusted, so it must not create a symlink.
  const isLink = backup.isLink && project.isInGit;
  return { content, mode: backup.mode, isLink, owner: backup.owner, isGitExcluded };
}

/** Retains every managed entry, and reinserts the blocks and JSON values that a restored file would lack. */
function reinsertManagedEntries({ snapshot, state }: Workspace, rewrites: FileRewrites): DesiredState[] {
  const readEntry = createEntryReader(snapshot);
  return state.records.map((record) => {
    const isInRestoredFile = record.selector.type !== 'file' && rewrites.has(getDestination(snapshot, record).realPath);
    const body = isInRestoredFile ? readEntry(record) : undefined;
    const isMissing =
      body !== undefined && !hasEntry(rewrites.get(snapshot.getProjectFile(record.path).realPath), record);
    return isMissing ? { ...record, body, recordAs: record } : retainEntry(record);
  });
}

function hasEntry(rewrite: FileRewrite | undefined, address: Address): boolean {
  return refuseMalformedDocument(
    `The copy of ${address.path}`,
    () => openDocument(address, rewrite?.content).read(address.selector) !== undefined,
  );
}

/**
 * Maps `filePath`, which is at or below `matchedPath`, to the same position below `outputPath`. A single file retains
 * its name if `outputPath` ends in a slash. Throws `Refusal` if the result exists or is below a file.
 */
function resolveTargetPath(outputPath: string, matchedPath: string, filePath: string): string {
  const relativePath = toRelativePath(matchedPath, filePath) || (/[\\/]$/.test(outputPath) ? basename(filePath) : '');
  const targetPath = resolveRealPath(resolve(outputPath, relativePath));
  const existingPath = listAncestorDirectories(targetPath).find(lstatIfExists) as string;
  if (existingPath !== targetPath && statIfExists(existingPath)?.isDirectory()) return targetPath;
  throw new Refusal(`${existingPath} already exists, and was not changed.`, ['Pass an unused path to --to.']);
}

/** Returns why a backup cannot be restored to its original `path`, or undefined if it can. */
function findSkipReason(project: Project, path: string, realPath: string, isOccupied: boolean): string | undefined {
  if (realPath === resolveRealPath(getClientStatePath()))
    return `The backup has only some entries of ${path}, not the whole file.`;
  // Outside git the store is inside the project, so it is untrusted: it may be part of a download.
  const isAllowedPath =
    isInWorktree(project.worktreeRoot, realPath) ||
    isInside(getClientProjectDirectory(project.clientProjectPath), realPath) ||
    project.isInGit;
  const canWrite = isAllowedPath && !isOccupied && !lstatIfExists(realPath)?.isDirectory();
  return canWrite ? undefined : `Restoring ${path} would overwrite its current content.`;
}

function formatRestoreBesideCommand(project: Project, path: string, copyNumber: number | undefined): string {
  const unusedPath = findUnusedName(project.root, isAbsolute(path) ? basename(path) : path, 'kept');
  const copyOption = copyNumber ? ` --copy ${copyNumber}` : '';
  return `hatrack recover ${formatPathArgument(project, path)}${copyOption} --to ${formatPathArgument(project, unusedPath)}`;
}
