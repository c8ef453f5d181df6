import { basename, join } from 'node:path';
import { PERSONAL_SETTINGS_PATH } from '../../claude/project-paths.ts';
import { isSessionCheckHook } from '../../documents/json/json-document.ts';
import type { Conflict } from '../../ownership/classify.ts';
import type { Destination } from '../../ownership/destination.ts';
import type { ChangeRequest, PlanOverrides } from '../../state/change-request.ts';
import { OWNER_FILE_NAME } from '../../state/memory-names.ts';
import { getWorktreeName } from '../../state/project.ts';
import { toStoredSelector } from '../../state/records.ts';
import { planStateWrite, type Step, type WriteStep } from '../../state/steps.ts';
import {
  BACKUP_LIST_DIRECTORY,
  type BackupFile,
  createStoreStep,
  formatBackupList,
  formatCopyNotice,
  type HiddenFileCopies,
} from '../../state/store.ts';
import { type Content, hashContent } from '../../util/content.ts';
import { asObject, getValueAt, tryParseJson } from '../../util/json.ts';
import { isInside, toRelativePath } from '../../util/paths.ts';
import { toDisplayPath } from './file-steps.ts';
import type { ObservedState } from './inputs.ts';
import type { PlannedFile } from './plan-files.ts';
import { planStateGitignore } from './state-steps.ts';

type BackupEntry = Omit<BackupFile, 'hash'> & { content: Content };

export interface CopyPlan {
  backups: BackupEntry[];
  copies: HiddenFileCopies;
  /** The unmanaged content of each hidden file, keyed by repository path. */
  unmanagedContents: Map<string, Content>;
  notices: string[];
}

/** Returns the content that `writes` replace or remove, except for hatrack's own output and for content that only moves. */
export function collectBackups(
  request: ChangeRequest,
  observed: ObservedState,
  files: PlannedFile[],
  writes: WriteStep[],
  rewriteConflicts: Conflict[],
): BackupEntry[] {
  const { location, git } = observed;
  // A personal file has no exclude line if `.git` was lost, so the records identify it.
  const personalPaths = new Set(
    observed.state.records.filter(({ layer }) => layer === 'personal').map(({ path }) => location.prefix + path),
  );
  const rewriteSteps = writes.filter(({ path }) => request.rewrites?.has(path));
  const writtenHashes = new Set(rewriteSteps.flatMap(({ after }) => (after === undefined ? [] : hashContent(after))));
  const hiddenPaths = new Set([
    ...(git?.excludedPaths ?? []),
    ...(git?.indirectlyExcludedPaths ?? []),
    ...personalPaths,
  ]);
  const editedPaths = new Set(rewriteConflicts.map(({ path }) => path));
  const rewriteBackups = rewriteSteps.flatMap(({ path: realPath, before: content, wasLink, mode }): BackupEntry[] => {
    if (
      content === undefined ||
      wasLink ||
      basename(realPath) === OWNER_FILE_NAME ||
      writtenHashes.has(hashContent(content))
    )
      return [];
    const { backUp, owner } = request.rewrites?.get(realPath) ?? {};
    const reason = backUp || editedPaths.has(toDisplayPath(location, realPath)) ? 'backup' : 'replaced';
    const isInWorktree = isInside(location.worktreeRoot, realPath);
    const path = isInWorktree ? toRelativePath(location.worktreeRoot, realPath) : realPath;
    return [
      { path, content, mode, reason, owner, wasVisibleToGit: (isInWorktree && !hiddenPaths.has(path)) || undefined },
    ];
  });
  return [...files.flatMap((file) => collectForcedBackups(file, personalPaths)), ...rewriteBackups];
}

function collectForcedBackups(
  { destination, changes }: PlannedFile,
  personalPaths: ReadonlySet<string>,
): BackupEntry[] {
  const { realPath, repositoryPath, content, mode, gitStatus } = destination;
  const forcedChanges = changes.filter((change) => change.isForced);
  if (forcedChanges.length === 0) return [];
  if (repositoryPath !== undefined) {
    const wasSeen = (!!gitStatus && !personalPaths.has(repositoryPath)) || undefined;
    return [{ path: repositoryPath, content: content ?? '', mode, reason: 'backup', wasVisibleToGit: wasSeen }];
  }
  // The client's state file contains credentials, so only the overwritten entries are backed up.
  const entries = forcedChanges.map(
    ({ selector, before }) => `{"at": ${JSON.stringify(toStoredSelector(selector))}, "value": ${before}}`,
  );
  return [{ path: realPath, content: `[\n${entries.join(',\n')}\n]\n`, reason: 'backup' }];
}

/** Plans a copy of the unmanaged content of each hidden file, which git may delete or overwrite without warning. */
export function planCopies(
  { rewrites }: PlanOverrides,
  observed: ObservedState,
  files: PlannedFile[],
  excludedPaths: string[],
): CopyPlan {
  const { project, git } = observed;
  const previousCopies = observed.state.copies.latest;
  const filesByPath = new Map(files.map((file) => [file.destination.repositoryPath, file]));
  const destinations = new Map<string | undefined, Destination>(
    observed.files.values().map((destination) => [destination.repositoryPath, destination]),
  );
  const plan: CopyPlan = { backups: [], copies: { latest: {}, lost: {} }, unmanagedContents: new Map(), notices: [] };
  const hiddenPaths = new Set([...excludedPaths, ...(git?.indirectlyExcludedPaths ?? [])]);
  for (const path of new Set([...hiddenPaths, ...Object.keys(previousCopies)])) {
    const file = filesByPath.get(path);
    const previousCopy = previousCopies[path];
    if (file && file.unmanagedContent === undefined && !previousCopy) continue;
    const realPath = join(project.worktreeRoot, path);
    // A file with malformed markers or JSON has no plan, so all of it counts as unmanaged.
    const wholeFile = observed.wholeFiles.get(realPath) ?? destinations.get(path);
    const unmanagedContent = file ? file.unmanagedContent : (rewrites?.get(realPath) ?? wholeFile)?.content;
    const content =
      path.endsWith(PERSONAL_SETTINGS_PATH) && hasOnlySessionCheck(unmanagedContent) ? undefined : unmanagedContent;
    const hash = content === undefined ? undefined : hashContent(content);
    const isOverwritten = git?.overwrittenPaths.includes(path);
    // A file that is only missing needs no notice from here: every command reports it.
    const isRecreated = file?.hasLostAllEntries && file.destination.content !== undefined;
    if (previousCopy && previousCopy.hash !== hash && (isOverwritten || isRecreated)) {
      plan.copies.lost[path] = previousCopy;
      plan.notices.push(formatCopyNotice(project, path, previousCopy, 'was replaced'));
    }
    if (content === undefined || hash === undefined || isOverwritten || !hiddenPaths.has(path)) continue;
    plan.unmanagedContents.set(path, content);
    const isLink = (!file && (rewrites?.get(realPath) ?? observed.wholeFiles.get(realPath))?.isLink) || undefined;
    const isUnchanged = previousCopy?.hash === hash && previousCopy.isLink === isLink;
    plan.copies.latest[path] = isUnchanged ? previousCopy : { hash, isLink };
    const mode = file ? file.destination.mode : wholeFile?.mode;
    if (!isUnchanged) plan.backups.push({ path, content, mode, isLink, reason: 'copy' });
  }
  return plan;
}

/** Returns whether `content` has only the hooks of `enable`, which hatrack writes without a record. */
function hasOnlySessionCheck(content: Content | undefined): boolean {
  const settings = tryParseJson(content);
  const hooks = asObject(getValueAt(settings, ['hooks']));
  const hookGroups = Object.values(hooks).flat();
  return (
    hookGroups.length > 0 &&
    JSON.stringify(settings) === JSON.stringify({ hooks }) &&
    hookGroups.flatMap((group) => getValueAt(group, ['hooks']) ?? {}).every(isSessionCheckHook)
  );
}

/** Returns the steps that write `backups` and their list to the store. All are flushed before any file is replaced. */
export function planBackupSteps(
  { project, now }: Pick<ObservedState, 'project' | 'now'>,
  backups: BackupEntry[],
): Step[] {
  if (backups.length === 0) return [];
  const storeSteps: Step[] = [];
  const files = backups.map(({ content, ...file }): BackupFile => {
    const { hash, step } = createStoreStep(project, content, true);
    storeSteps.push(step);
    return { ...file, hash: hash };
  });
  const listText = formatBackupList({ createdAt: now, worktree: getWorktreeName(project), files });
  const listPath = join(project.storeDirectory, BACKUP_LIST_DIRECTORY, `${hashContent(listText)}.json`);
  // `run` makes backups without a manifest, whose write would otherwise add the ignore file.
  return [...planStateGitignore(project), ...storeSteps, ...planStateWrite(listPath, undefined, listText)];
}
