import { basename, dirname, join } from 'node:path';
import { computeDigest } from '../documents/digest.ts';
import type { AppliedRecord } from '../ownership/entries.ts';
import { getStampNames, type Lock, parseLock, STAMPS_DIRECTORY } from '../state/lock.ts';
import { LOCK_PATH, parseLockFile } from '../state/lock-file.ts';
import { listTree, lstatIfExists } from '../system/files.ts';
import { Refusal } from '../util/errors.ts';
import { createEntryReader, type Snapshot } from './snapshot.ts';

export function readLock(snapshot: Snapshot): Lock {
  const { content, error, realPath } = snapshot.getProjectFile(LOCK_PATH);
  if (error) throw new Refusal(`${error}.`, ['Replace it with a regular file or directory.']);
  const directory = join(dirname(realPath), basename(STAMPS_DIRECTORY));
  if (lstatIfExists(directory)?.isDirectory() === false)
    throw new Refusal(`${STAMPS_DIRECTORY} is not a directory.`, ['Delete it.']);
  const lock = parseLock(parseLockFile(content), directory, listTree(directory));
  const untracked = new Set([...lock.stamps].filter((name) => snapshot.isUntracked(`${directory}/${name}`)));
  const readEntry = createEntryReader(snapshot);
  // Git leaves untracked stamps behind, so among several hashes an untracked one counts only if it matches the entry.
  const dropStaleHashes = (record: AppliedRecord): AppliedRecord => {
    if (record.hashes.length === 1 || untracked.size === 0) return record;
    const body = readEntry(record);
    const isValidHash = (hash: string): boolean =>
      !untracked.has(getStampNames({ ...record, hashes: [hash] })[0] as string) ||
      (body !== undefined && computeDigest(record, body) === hash);
    return record.hashes.some(isValidHash) ? { ...record, hashes: record.hashes.filter(isValidHash) } : record;
  };
  return { ...lock, records: lock.records.map(dropStaleHashes), untracked };
}
