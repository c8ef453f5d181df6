import { isPersonalByName } from '../claude/project-paths.ts';
import type { Address, AppliedRecord } from '../ownership/entries.ts';
import { isManagedAddress, isTeamSettingsPath } from '../ownership/managed-addresses.ts';
import { type Content, toText } from '../util/content.ts';
import { Refusal } from '../util/errors.ts';
import { HATRACK_DIRECTORY } from '../util/file-names.ts';
import { migrateLockRecords } from './migrations.ts';
import { fromStoredRecord, isStoredRecord } from './records.ts';

export const LOCK_PATH = `${HATRACK_DIRECTORY}/lock.json`;
const VERSION = 2;
/**
 * Constant, so that it never causes a merge conflict. The version makes an older hatrack, which cannot read stamps,
 * refuse the lock.
 */
export const LOCK_TEXT = `{\n  "version": ${VERSION}\n}\n`;

export interface LockFile {
  /** The records of a version 1 lock. The current format stores records as stamps. */
  records: AppliedRecord[];
  hasConflictMarkers: boolean;
  isCurrent: boolean;
}

/** Parses the lock file. With conflict markers, it returns the records of both sides. */
export function parseLockFile(content: Content | undefined): LockFile {
  if (content === undefined) return { records: [], hasConflictMarkers: false, isCurrent: false };
  const text = toText(content);
  const hasConflictMarkers = /^<{7}/m.test(text);
  const sides = hasConflictMarkers ? [extractConflictSide(text, '<'), extractConflictSide(text, '=')] : [text];
  const records = sides
    .flatMap(
      (side) => migrateLockRecords(LOCK_PATH, side, VERSION, hasConflictMarkers) ?? throwInvalidLock('is damaged'),
    )
    .map(parseLockRecord);
  return { records, hasConflictMarkers, isCurrent: !hasConflictMarkers && records.length === 0 };
}

function extractConflictSide(text: string, side: '<' | '='): string {
  let lastMarker = '>';
  const isOnSide = (line: string): boolean => {
    const marker = /^([<|=>])\1{6}/.exec(line)?.[1];
    lastMarker = marker ?? lastMarker;
    return !marker && (lastMarker === '>' || lastMarker === side);
  };
  return text.split('\n').filter(isOnSide).join('\n');
}

function parseLockRecord(stored: Record<string, unknown>): AppliedRecord {
  const record = isStoredRecord(stored) ? fromStoredRecord(stored) : undefined;
  if (record && isTeamAddress(record) && !isTeamSettingsPath(record.path)) return record;
  return throwInvalidLock(`lists ${JSON.stringify(stored.path)}, which is not a team file that hatrack manages`);
}

/**
 * Whether a lock may list `address`. A lock is untrusted input from a clone, so only managed team addresses are
 * accepted.
 */
export function isTeamAddress(address: Address): boolean {
  return isManagedAddress(address) && !isPersonalByName(address.path);
}

function throwInvalidLock(reason: string): never {
  throw new Refusal(`${LOCK_PATH} ${reason}.`, [
    `git checkout HEAD -- ${LOCK_PATH}    restores it (run in the project root)`,
    'Or delete it and deploy again.',
  ]);
}
