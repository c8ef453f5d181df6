import { computeDigest } from '../documents/digest.ts';
import { isJsonSelector } from '../documents/selector.ts';
import type { Content } from '../util/content.ts';
import type { Address, AppliedRecord, DesiredEntry, EntryOrigin } from './entries.ts';
import { isTeamLayer, type LayerName } from './layers.ts';
import { isTeamSettingsPath } from './managed-addresses.ts';

export type ConflictCause =
  /** Edited manually, and also changed in the source. */
  | 'edited-and-changed'
  /** Edited manually, and no longer desired. */
  | 'edited-and-dropped'
  /** Unmanaged content occupies the address. */
  | 'in-the-way'
  /** Personal content would be written to a team file. */
  | 'teams-file'
  /** A personal file, or unmanaged content in one, would become visible to git. */
  | 'exposed'
  /** Excluding a personal file from git would also exclude an untracked file in another worktree. */
  | 'hidden-elsewhere'
  /** Git left conflict markers in generated text. */
  | 'merge-conflict'
  /** The file cannot be edited, for example because of malformed markers or a link out of the repository. */
  | 'unusable'
  /** A worktree that hatrack cannot update points at a memory directory that would move. */
  | 'unreachable-worktree'
  /** Another project has the same client key, and thus the same memory. */
  | 'key-collision'
  /** A running client uses a memory directory that would move. */
  | 'live-session';

/** Why a file is a team file. `generated` is a tracked output of hatrack; `deleted` is tracked but missing. */
export type TeamOwnershipReason = 'base' | 'untracked' | 'tracked' | 'generated' | 'deleted';

export interface Conflict extends Omit<Address, 'layer'> {
  cause: ConflictCause;
  /** Set if the conflict concerns a single entry. */
  layer?: LayerName;
  origin?: EntryOrigin;
  reason?: TeamOwnershipReason;
  /** `absorb` cannot write the edit to any section. */
  isUnabsorbable?: boolean;
  /** `--force` resolves this merge conflict. */
  isRegenerable?: boolean;
  /** Text to include in the message. */
  detail?: string;
  /** Root-relative path of the link or file that must be moved to resolve the conflict. */
  obstacle?: string;
}

/** A record with a baseline inferred from git or the source. The baseline overrides `hashes` and is never stored. */
export interface BaselineRecord extends AppliedRecord {
  /** Hash of the content last deployed, or `null` if it is unknown whether the source or the output changed. */
  baselineHash?: string | null;
}

export type EntryStatus = 'absent' | 'create' | 'update' | 'remove' | 'same' | 'unclaimed' | 'edited' | ConflictCause;

/** The three-way comparison of `desiredHash`, the last applied `record` and `actualContent`. */
export function classifyEntry(
  address: Address,
  desiredHash: string | undefined,
  record: BaselineRecord | undefined,
  actualContent: Content | undefined,
): EntryStatus {
  if (actualContent === undefined) return desiredHash ? 'create' : 'absent';
  const actualHash = computeDigest(address, actualContent);
  if (actualHash === desiredHash) return record ? 'same' : 'unclaimed';
  if (!record) return 'in-the-way';
  if (record.baselineHash === null) return 'edited';
  const hashes = record.baselineHash ? [record.baselineHash] : record.hashes;
  if (hashes.includes(actualHash)) return desiredHash ? 'update' : 'remove';
  if (!desiredHash) return 'edited-and-dropped';
  // Assume that the oldest hash was edited, since a crash may have prevented the write of a later one.
  return hashes[0] === desiredHash ? 'edited' : 'edited-and-changed';
}

/** Whether hatrack takes ownership of an unrecorded entry that already has the desired content. */
export function canAdoptEntry(entry: DesiredEntry): boolean {
  const { selector } = entry;
  // A manually written team setting must survive the removal of a section that duplicates it.
  return (
    (isTeamLayer(entry) && !isTeamSettingsPath(entry.path)) ||
    !isJsonSelector(selector) ||
    (selector.type === 'element' && selector.id === '')
  );
}
