import { findConflictHunks, selectSide } from '../../documents/conflict-hunks.ts';
import { readBodyAt } from '../../documents/open.ts';
import { type AppliedRecord, getAddressKey } from '../../ownership/entries.ts';
import { parseLock, STAMPS_DIRECTORY } from '../../state/lock.ts';
import { parseLockFile } from '../../state/lock-file.ts';
import { toText } from '../../util/content.ts';
import { INCOMING_REVISIONS } from '../../util/git-types.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import type { Plan } from '../plan/request.ts';
import { listFilesAtCommit, listMergeBaseCommits } from './revisions.ts';

/**
 * Returns the records of the entries that one side of a merge conflict removed. Git has already deleted their stamps,
 * so the other side's copy would count as unmanaged.
 */
export function findRecordsRemovedByMerge({ project, snapshot, state }: Workspace, plan: Plan): AppliedRecord[] {
  const paths = plan.conflicts.filter(({ cause }) => cause === 'merge-conflict').map(({ path }) => path);
  if (paths.length === 0 || !project.isInGit) return [];
  // A squash merge and a stash have no incoming revision, but their merge base has the removed entry.
  const mergeBases = paths.flatMap((path) => listMergeBaseCommits(project, project.prefix + path));
  const stampNames = ['HEAD', ...INCOMING_REVISIONS, ...mergeBases].flatMap((revision) =>
    listFilesAtCommit(project, revision, project.prefix + STAMPS_DIRECTORY),
  );
  const { records } = parseLock(parseLockFile(undefined), state.lock.directory, [...new Set(stampNames)]);
  const recordedKeys = new Set(state.records.map(getAddressKey));
  return records.filter(
    (record) =>
      paths.includes(record.path) &&
      !recordedKeys.has(getAddressKey(record)) &&
      isOnOneSide(record, toText(snapshot.getProjectFile(record.path).content ?? '')),
  );
}

function isOnOneSide(record: AppliedRecord, text: string): boolean {
  const hunks = findConflictHunks(text);
  const hasEntry = (side: 'ours' | 'theirs'): boolean =>
    readBodyAt(record, selectSide(text, hunks, side)) !== undefined;
  return hasEntry('ours') !== hasEntry('theirs');
}
