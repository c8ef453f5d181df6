import { basename, dirname, isAbsolute, join, resolve } from 'node:path';
import { getClientProjectDirectory } from '../../claude/user-paths.ts';
import { findEntryGrant, type GrantName } from '../../compile/grants.ts';
import { hasArgumentChange } from '../../deploy/profile-arguments.ts';
import { assertNoGrantRestored } from '../../deploy/trust-notices.ts';
import { computeDigest } from '../../documents/digest.ts';
import { resolveNotePath } from '../../memory/model.ts';
import { isGeneratedPointer } from '../../memory/plan-pointers.ts';
import { readMemoryLayout } from '../../memory/read-layout.ts';
import {
  type DesiredEntry,
  type DesiredState,
  getAddressKey,
  isDesiredEntry,
  retainEntry,
} from '../../ownership/entries.ts';
import { isTeamLayer } from '../../ownership/layers.ts';
import { readLastHistoryEntry } from '../../project/history.ts';
import { reverseRenameRecord } from '../../project/profile-renames.ts';
import { getUserSourceDirectory } from '../../project/source-locations.ts';
import { isProjectTrusted } from '../../project/trust.ts';
import { redirectGuardWrite } from '../../reconcile/installed-files.ts';
import type { Plan } from '../../reconcile/plan/request.ts';
import { planChange } from '../../reconcile/plan-change.ts';
import { compileSourceProfile } from '../../reconcile/source-profile.ts';
import { findProfileNameError } from '../../source/names.ts';
import type { ConflictChoices, FileRewrite, FileRewrites } from '../../state/change-request.ts';
import type { HistoryEntry } from '../../state/history.ts';
import type { Project } from '../../state/project.ts';
import { lstatIfExists, resolveRealPath } from '../../system/files.ts';
import { Refusal } from '../../util/errors.ts';
import { isInside, isInWorktree } from '../../util/paths.ts';
import { isWritableAddress } from '../../workspace/read-state.ts';
import { createEntryReader, getDestination } from '../../workspace/snapshot.ts';
import { openWorkspace, type Workspace } from '../../workspace/workspace.ts';
import { relocateHistoryEntry } from './relocate.ts';

export interface UndoPlan extends Plan {
  /** The label of the change that is reverted. */
  undoneLabel: string;
}

/** Plans the state before the last change as a desired state, so that every rule of a deploy also applies to undo. */
export function planUndo(project: Project, choices: ConflictChoices): UndoPlan {
  const last = readLastHistoryEntry(project);
  if (!last) throw new Refusal('There is nothing to undo.');
  const workspace = openWorkspace(project);
  const change = relocateHistoryEntry(project, workspace.state.manifest.knownPaths, last.entry);
  const rewrites = reverseRenameRecord(buildPreviousFiles(project, change, last.path), change.renames);
  const { desired, pathsChangedByGit } = buildPreviousEntries(workspace, change, rewrites);
  assertNoGrantRestored(workspace.project, listUntrustedGrants(workspace, change, desired, rewrites), change.profile);
  const plan = planChange(workspace, {
    label: 'undo',
    profile: change.profile,
    isAutomatic: change.isAutomatic === true,
    desired,
    rewrites,
    adoptedRecords: change.entries.flatMap(({ layer, path, selector, unmanagedHash }) =>
      unmanagedHash && isWritableAddress(project, { layer, path, selector })
        ? { layer, path, selector, hashes: [unmanagedHash] }
        : [],
    ),
    hiddenPaths: change.revealedPaths,
    revealedPaths: change.hiddenPaths,
    memory: isValidProfileName(change.memory) ? { owner: change.memory, initialContent: 'empty' } : undefined,
    renames: change.renames
      .filter(({ from, to }) => isValidProfileName(from) && isValidProfileName(to))
      .map(({ from, to }) => ({ from: to, to: from })),
    choices,
    undoneEntryPath: last.path,
    notices: [...pathsChangedByGit].map((path) => `${path} has changed through git since, and is not reverted.`),
  });
  return { ...plan, changesArguments: hasArgumentChange(project, plan, rewrites), undoneLabel: change.label };
}

/** Lists the grants in `desired` that a deploy would not write. The history does not record whose source a grant came from. */
function listUntrustedGrants(
  workspace: Workspace,
  change: HistoryEntry,
  desired: DesiredState[],
  rewrites: FileRewrites,
): GrantName[] {
  const userKeys = new Set(change.entries.filter(({ isUserContent }) => isUserContent).map(getAddressKey));
  const grantEntries = desired
    .filter(isDesiredEntry)
    .filter((entry) => !userKeys.has(getAddressKey(entry)) && !isGeneratedPointer(entry) && findEntryGrant(entry));
  if (grantEntries.length === 0 || isProjectTrusted(workspace.project)) return [];
  const getContentKey = (entry: DesiredEntry): string => `${getAddressKey(entry)} ${computeDigest(entry, entry.body)}`;
  const permittedKeys = new Set(compileSourceProfile(workspace, change.profile, rewrites)?.entries.map(getContentKey));
  return grantEntries
    .filter((entry) => !permittedKeys.has(getContentKey(entry)))
    .flatMap((entry) => findEntryGrant(entry) ?? []);
}

function isValidProfileName(name: string | undefined): name is string {
  return name !== undefined && !findProfileNameError(name);
}

/** Returns the state of every entry before `change`. Team entries that git has changed since are retained. */
function buildPreviousEntries(
  { project, snapshot, state }: Workspace,
  change: HistoryEntry,
  rewrites: FileRewrites,
): { desired: DesiredState[]; pathsChangedByGit: Set<string> } {
  const currentRecords = new Map(state.records.map((record) => [getAddressKey(record), record]));
  const desired = new Map<string, DesiredState>([...currentRecords].map(([key, record]) => [key, retainEntry(record)]));
  const pathsChangedByGit = new Set<string>();
  const readEntry = createEntryReader(snapshot);
  for (const entry of change.entries) {
    if (!isWritableAddress(project, entry)) continue;
    const { layer, path, selector, record, after, executable, mode } = entry;
    const address = { layer, path, selector };
    const key = getAddressKey(entry);
    const currentRecord = currentRecords.get(key);
    const isTeamEntry = isTeamLayer(entry) || (currentRecord && isTeamLayer(currentRecord));
    const isUnchanged = after === null ? currentRecord === undefined : currentRecord?.hashes.includes(after);
    const isAlreadyReverted = currentRecord?.hashes.join() === record?.hashes.join();
    const isFileRewritten = rewrites.has(getDestination(snapshot, entry).realPath);
    const body = entry.unchangedBody !== undefined && readEntry(entry) === undefined ? entry.unchangedBody : entry.body;
    const previousRecord = record && { ...record, ...address };
    if (isTeamEntry && !isUnchanged && !isAlreadyReverted) pathsChangedByGit.add(path);
    else if (body === null && !isFileRewritten) desired.delete(key);
    else if (body == null || isFileRewritten) desired.set(key, { ...address, record: previousRecord ?? undefined });
    else desired.set(key, { ...address, body, executable, mode, recordAs: previousRecord });
  }
  const indexByKey = new Map(change.order.map((key, index) => [key, index]));
  const getIndex = (key: string): number => indexByKey.get(key) ?? indexByKey.size;
  const sorted = [...desired].sort(([a], [b]) => getIndex(a) - getIndex(b));
  return { desired: sorted.map(([, desiredState]) => desiredState), pathsChangedByGit };
}

/** Returns the previous content of each file that the change at `historyPath` rewrote as a whole. */
function buildPreviousFiles(project: Project, { files }: HistoryEntry, historyPath: string): FileRewrites {
  const layout = readMemoryLayout(project);
  return new Map(
    files.map(({ path, isNote, owner, body, isLink, mode, after }): [string, FileRewrite] => {
      const absolutePath = isNote ? resolveNotePath(layout, path, owner) : resolve(project.root, path);
      assertRestorablePath(project, absolutePath);
      // The file may still exist in a directory that has moved, where undo cannot revert it.
      if (isAbsolute(path) && after !== null && !lstatIfExists(dirname(absolutePath)))
        throw new Refusal(`${path} no longer exists, so this change cannot be undone.`, [
          `Restore its directory, or delete ${historyPath} to undo the change before it.`,
        ]);
      const content = body ?? undefined;
      return [redirectGuardWrite(absolutePath, content), { content, isLink, mode, expectedHash: after, owner }];
    }),
  );
}

/** Outside git the history is inside the project, so it is untrusted: it may be part of a download. */
function assertRestorablePath(project: Project, path: string): void {
  const realPath = join(resolveRealPath(dirname(path)), basename(path));
  const clientDirectory = getClientProjectDirectory(project.clientProjectPath);
  const isMemory = isInside(project.isInGit ? dirname(clientDirectory) : clientDirectory, path);
  const isExternalInclude = project.isInGit && isAbsolute(path) && !isInside(project.worktreeRoot, path);
  const isUserSource = isInside(resolveRealPath(getUserSourceDirectory()), realPath);
  if (isMemory || isExternalInclude || isUserSource || isInWorktree(project.worktreeRoot, realPath)) return;
  throw new Refusal(`The history names ${path}, which is outside this project.`);
}
