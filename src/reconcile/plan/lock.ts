import { join } from 'node:path';
import type { Destination } from '../../ownership/destination.ts';
import { type Address, type AppliedRecord, getAddressKey, isDesiredEntry } from '../../ownership/entries.ts';
import { isTeamLayer } from '../../ownership/layers.ts';
import type { ChangeRequest } from '../../state/change-request.ts';
import { getStampNames, type Lock, STAMP_ATTRIBUTES } from '../../state/lock.ts';
import { LOCK_PATH, LOCK_TEXT } from '../../state/lock-file.ts';
import type { WriteStep } from '../../state/steps.ts';
import { isSameContent } from '../../util/content.ts';
import { isTracked } from '../../util/git-types.ts';
import { listFileChanges } from './file-steps.ts';
import type { ObservedState } from './inputs.ts';
import type { PlannedFile } from './plan-files.ts';
import type { FileChange } from './request.ts';

export interface LockPlan {
  /** The input files, with the team records that the lock will contain. */
  files: PlannedFile[];
  writes: WriteStep[];
  /** The change to the lock file itself. Stamps are too numerous to list. */
  changes: FileChange[];
}

/**
 * Updates the lock along with a change to team files. A lock that is only stale, as after a merge, is left unchanged, so
 * that a switch never changes `git status`.
 */
export function planLock(request: ChangeRequest, observed: ObservedState, files: PlannedFile[]): LockPlan {
  const { lock, manifest } = observed.state;
  const wasInterrupted = manifest.entries.some(isTeamLayer);
  const isUpdated = lock.hasConflictMarkers || wasInterrupted || isLockUpdateRequired(request, lock, files);
  // An untracked stamp is obsolete once its change is reverted, unless a stash may restore that change.
  const canPruneUntracked = lock.untracked.size > 0 && !observed.git?.hasStash;
  if (!isUpdated && !canPruneUntracked) return { files: restoreLockRecords(observed, files), writes: [], changes: [] };

  const desiredStamps = new Set(files.flatMap(({ records }) => records.filter(isTeamLayer).flatMap(getStampNames)));
  // An untracked attributes file is pruned with the last untracked stamp.
  if (desiredStamps.values().some((name) => isUpdated || lock.untracked.has(name)))
    desiredStamps.add(STAMP_ATTRIBUTES.name);
  if (!isUpdated) {
    const stamps = new Set([...lock.stamps].filter((name) => desiredStamps.has(name) || !lock.untracked.has(name)));
    return { files: restoreLockRecords(observed, files), writes: planStampWrites(lock, stamps), changes: [] };
  }
  const lockFileWrites = planLockFileWrite(request, observed, desiredStamps.size > 0);
  return {
    files,
    writes: [...planStampWrites(lock, desiredStamps), ...lockFileWrites],
    changes: listFileChanges(observed, [], lockFileWrites),
  };
}

/** Returns the writes that leave exactly `stamps` in the lock directory. */
function planStampWrites(lock: Lock, stamps: ReadonlySet<string>): WriteStep[] {
  const createWrite = (name: string, before: string | undefined, after: string | undefined): WriteStep => {
    return { type: 'write', path: join(lock.directory, name), before, after };
  };
  return [
    ...[...lock.stamps].filter((name) => !stamps.has(name)).map((name) => createWrite(name, '', undefined)),
    ...[...stamps]
      .filter((name) => !lock.stamps.has(name))
      .map((name) => createWrite(name, undefined, name === STAMP_ATTRIBUTES.name ? STAMP_ATTRIBUTES.content : '')),
  ];
}

function planLockFileWrite(
  { commitsTeamFiles }: ChangeRequest,
  { files, state: { lock } }: ObservedState,
  hasStamps: boolean,
): WriteStep[] {
  const destination = files.get(LOCK_PATH) as Destination;
  const { realPath, content, mode } = destination;
  // Deleting a committed version 1 lock would conflict with a branch that upgrades it.
  const isRetained = hasStamps || (!lock.isCurrent && isTracked(destination) && commitsTeamFiles !== undefined);
  const upgradedContent = lock.isCurrent ? content : LOCK_TEXT;
  const after = isRetained ? upgradedContent : undefined;
  return isSameContent(content, after) ? [] : [{ type: 'write', path: realPath, before: content, after, mode }];
}

/** Returns `files` with the lock's current team records, so that the history lists no change that was not applied. */
function restoreLockRecords({ state: { lock, manifest } }: ObservedState, files: PlannedFile[]): PlannedFile[] {
  const lockRecordsByPath = Map.groupBy(lock.records, ({ path }) => path);
  const manifestKeys = new Set(manifest.entries.map(getAddressKey));
  return files.map((file) => {
    const manifestRecords = file.records.filter(
      (record) => !isTeamLayer(record) || manifestKeys.has(getAddressKey(record)),
    );
    return { ...file, records: [...manifestRecords, ...(lockRecordsByPath.get(file.path) ?? [])] };
  });
}

/** Returns whether any team record changes for a reason other than a stale lock. */
function isLockUpdateRequired({ desired, rewrites }: ChangeRequest, lock: Lock, files: PlannedFile[]): boolean {
  const oldHashes = indexTeamHashes(lock.records);
  const newHashes = indexTeamHashes(files.flatMap(({ records }) => records));
  if (oldHashes.size === newHashes.size && oldHashes.entries().every(([key, hashes]) => newHashes.get(key) === hashes))
    return false;
  const hasChanged = (address: Address): boolean =>
    oldHashes.get(getAddressKey(address)) !== newHashes.get(getAddressKey(address));
  const isUncommitted = (file: PlannedFile): boolean => file.after !== undefined && !isTracked(file.destination);
  return (
    !!rewrites?.size ||
    desired.some((entry) => (!isDesiredEntry(entry) || entry.recordAs !== undefined) && hasChanged(entry)) ||
    files.some((file) => file.changes.some(hasChanged) || (isUncommitted(file) && file.records.some(hasChanged)))
  );
}

function indexTeamHashes(records: AppliedRecord[]): Map<string, string> {
  return new Map(records.filter(isTeamLayer).map((record) => [getAddressKey(record), record.hashes.join()]));
}
