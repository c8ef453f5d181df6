import { join } from 'node:path';
import {
  addSourceComment,
  canHaveSourceComment,
  encodeSourceName,
  parseSourceComment,
  stripSourceComment,
} from '../documents/source-comment.ts';
import { type DesiredEntry, type DesiredState, type EntryOrigin, isDesiredEntry } from '../ownership/entries.ts';
import { isTeamLayer } from '../ownership/layers.ts';
import type { Source } from '../source/model.ts';
import type { ChangeRequest } from '../state/change-request.ts';
import { CHUNK_BYTES } from '../system/large-files.ts';
import { isLargeContent } from '../util/content.ts';
import { isTracked } from '../util/git-types.ts';
import { isNewerVersion } from '../util/versions.ts';
import type { Workspace } from '../workspace/workspace.ts';
import { readRevision } from './baselines/revisions.ts';

type CommittedItem = DesiredEntry & { origin: EntryOrigin };

/** With its comment, an output must still be small enough to be read into memory. */
const MAX_BODY_BYTES = CHUNK_BYTES / 2;
/** An earlier release reports the comment as a manual edit. */
const FIRST_VERSION_WITH_COMMENTS = '0.3.1';

/**
 * Adds the source comment to the body of each committed item of `request`. An existing output retains its comment, or
 * the lack of one, until a change that is about to be committed: a switch must not change a tracked file, and two
 * branches that each added the comment beside an edit would conflict.
 */
export function addSourceComments(
  workspace: Workspace,
  request: ChangeRequest,
  source: Source | undefined,
): ChangeRequest {
  const { snapshot, state } = workspace;
  const items = request.desired.filter(isCommittedItem);
  if (items.length === 0) return request;
  const lockedPaths = new Set(state.lock.records.map(({ path }) => path));
  const deletedPaths = items
    .map(({ path }) => path)
    .filter((path) => lockedPaths.has(path) && snapshot.getProjectFile(path).content === undefined);
  const committedContents = readCommittedContents(workspace, source, deletedPaths);
  const minVersion = source?.options.minVersion;
  const allowsEarlierRelease = !!minVersion && isNewerVersion(FIRST_VERSION_WITH_COMMENTS, minVersion);
  let isSourceUncommitted: boolean | undefined;

  const selectSourceName = ({ path, body, origin }: CommittedItem): string | undefined => {
    if (isLargeContent(body) || Buffer.byteLength(body) > MAX_BODY_BYTES) return undefined;
    const sourceName = encodeSourceName(origin.file);
    const destination = snapshot.getProjectFile(path);
    const content = destination.content ?? committedContents.get(path);
    const currentName = parseSourceComment(content)?.sourceName;
    if (request.retainsSourceComments) return currentName;
    // The target of a link may be the source itself.
    if (destination.symlink) return currentName;
    if (allowsEarlierRelease) return request.choices?.force ? undefined : currentName;
    if (content === undefined || request.choices?.force) return sourceName;
    if (currentName === sourceName) return sourceName;
    if (currentName === undefined && stripSourceComment(content) !== content) return sourceName;
    if (currentName === undefined && lockedPaths.has(path)) return undefined;
    if (!isTracked(destination) || request.rewrites?.size) return sourceName;
    isSourceUncommitted ??= !!source && !!readRevision(workspace, source, 'HEAD')?.readChangedSources(source).size;
    return isSourceUncommitted ? sourceName : currentName;
  };
  return {
    ...request,
    desired: request.desired.map((entry) =>
      isCommittedItem(entry) ? { ...entry, body: addSourceComment(entry.body, selectSourceName(entry)) } : entry,
    ),
  };
}

/** Returns the content at `HEAD` of the deleted outputs at `paths`. */
function readCommittedContents(
  workspace: Workspace,
  source: Source | undefined,
  paths: string[],
): Map<string, Buffer | undefined> {
  const head = paths.length > 0 && source ? readRevision(workspace, source, 'HEAD') : undefined;
  const contents = head?.readChangedFiles(paths.map((path) => join(workspace.project.root, path)));
  return new Map(paths.map((path, index) => [path, contents?.[index]]));
}

/** Excludes an entry that `undo` or `recover` restores, or that `clean --eject` releases. */
function isCommittedItem(entry: DesiredState): entry is CommittedItem {
  return (
    isTeamLayer(entry) &&
    entry.selector.type === 'file' &&
    isDesiredEntry(entry) &&
    !!entry.origin &&
    entry.recordAs === undefined &&
    canHaveSourceComment(entry.path)
  );
}
