import { isUtf8 } from 'node:buffer';
import { computeDigest } from '../documents/digest.ts';
import { readBodyAt } from '../documents/open.ts';
import { toSourceContent } from '../documents/source-comment.ts';
import { mergeBodies } from '../documents/three-way-merge.ts';
import type { BaselineRecord } from '../ownership/classify.ts';
import { type Address, type AppliedRecord, type DesiredEntry, getAddressKey } from '../ownership/entries.ts';
import { isTeamLayer } from '../ownership/layers.ts';
import { type Content, isLargeContent, toBytes, toText } from '../util/content.ts';
import { isTracked } from '../util/git-types.ts';
import type { Workspace } from '../workspace/workspace.ts';
import { readBaselineTexts } from './baselines/baseline-texts.ts';
import { listFileCommits, readFileAtCommit } from './baselines/revisions.ts';
import { indexByAddress } from './plan/address-index.ts';
import type { ManualEdit } from './plan/file-plan.ts';
import { getHookGroupKey } from './plan/hook-matching.ts';

/** The result of merging a manual edit with a concurrent change to the source of `entry`. */
export interface MergedEdit {
  entry: DesiredEntry;
  body: string;
}

/** The number of commits that are searched for the text of a hash in the lock. */
const MAX_SEARCHED_COMMITS = 30;

/** Returns a function that merges a manual edit with its entry in `entries`, or returns undefined if it cannot. */
export function createEditMerger(
  workspace: Workspace,
  entries: DesiredEntry[],
  records: BaselineRecord[],
): (edit: ManualEdit) => MergedEdit | undefined {
  const entriesByKey = indexByAddress(entries);
  const recordsByKey = indexByAddress(records);
  const baselineTexts = readBaselineTexts(workspace.project);

  /** A hook has no name, so a changed hook is identified as the only unrecorded one with its event and matcher. */
  function findEntry({ path, selector }: Address): DesiredEntry | undefined {
    const groupKey = getHookGroupKey(selector);
    if (groupKey === undefined) return entriesByKey.get(getAddressKey({ path, selector }));
    const unrecordedHooks = entries.filter(
      (entry) =>
        entry.path === path && getHookGroupKey(entry.selector) === groupKey && !recordsByKey.has(getAddressKey(entry)),
    );
    return unrecordedHooks.length === 1 ? unrecordedHooks[0] : undefined;
  }

  return (edit) => {
    const record = recordsByKey.get(getAddressKey(edit));
    const entry = record && findEntry(record);
    const hash = record && entry && selectBaselineHash(record, entry);
    if (!record || !entry || !hash) return undefined;
    const baselineText = decodeText(baselineTexts.get(hash) ?? findCommittedBody(workspace, record, hash));
    const editedText = decodeText(edit.body);
    const desiredText = decodeText(entry.body);
    if (baselineText === undefined || editedText === undefined || desiredText === undefined) return undefined;
    const body = mergeBodies(
      edit.selector,
      toSourceContent(edit.path, baselineText),
      toSourceContent(edit.path, editedText),
      desiredText,
    );
    return body === undefined ? undefined : { entry, body };
  };
}

/** A git merge leaves the hashes of both sides in arbitrary order. If the source is one side's, it has no change to merge. */
function selectBaselineHash({ baselineHash, hashes }: BaselineRecord, entry: DesiredEntry): string | undefined {
  const desiredHash = computeDigest(entry, entry.body);
  return baselineHash === null && hashes.includes(desiredHash) ? desiredHash : (baselineHash ?? hashes[0]);
}

/** Searches the git history of a team file for the body of `record` that has `hash`. */
function findCommittedBody({ project, snapshot }: Workspace, record: AppliedRecord, hash: string): Content | undefined {
  const destination = isTeamLayer(record) ? snapshot.getProjectFile(record.path) : undefined;
  if (!destination?.repositoryPath || !isTracked(destination)) return undefined;
  for (const commit of listFileCommits(project, destination.repositoryPath, MAX_SEARCHED_COMMITS)) {
    const body = readBodyAt(record, readFileAtCommit(project, commit, destination.repositoryPath));
    if (body !== undefined && computeDigest(record, body) === hash) return body;
  }
  return undefined;
}

/** Returns undefined if `content` is missing, large or not UTF-8. */
function decodeText(content: Content | undefined): string | undefined {
  return content === undefined || isLargeContent(content) || !isUtf8(toBytes(content)) ? undefined : toText(content);
}
