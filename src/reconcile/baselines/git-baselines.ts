import { join } from 'node:path';
import { SERVERS_PATH } from '../../claude/project-paths.ts';
import { computeDigest } from '../../documents/digest.ts';
import { readBodyAt } from '../../documents/open.ts';
import { isHookSelector, WHOLE_FILE } from '../../documents/selector.ts';
import { ignoreSourceComment } from '../../documents/source-comment.ts';
import type { BaselineRecord } from '../../ownership/classify.ts';
import {
  type Address,
  type AppliedRecord,
  createRecord,
  type DesiredState,
  getAddressKey,
  isDesiredEntry,
} from '../../ownership/entries.ts';
import { isTeamLayer } from '../../ownership/layers.ts';
import { isManagedAddress, isTeamSettingsPath } from '../../ownership/managed-addresses.ts';
import type { Source } from '../../source/model.ts';
import type { PlanOverrides } from '../../state/change-request.ts';
import { getStampNames } from '../../state/lock.ts';
import { toRootRelativePath } from '../../state/project.ts';
import type { Content } from '../../util/content.ts';
import { isSameContent } from '../../util/content.ts';
import { isTracked } from '../../util/git-types.ts';
import { createEntryReader } from '../../workspace/snapshot.ts';
import { getEffectiveRecords, type Workspace } from '../../workspace/workspace.ts';
import { indexByAddress } from '../plan/address-index.ts';
import { getHookGroupKey } from '../plan/hook-matching.ts';
import type { Plan } from '../plan/request.ts';
import { createRevisionCompiler, type HashedEntry, type RevisionCompiler } from './compile-revision.ts';
import { INDEX_REVISION, listFileCommits, type RevisionView, readRevision } from './revisions.ts';
import { findSettingsAddedWithSource, hasUnrecordedSettings } from './settings-baselines.ts';

/** The address of a team entry. */
type TeamAddress = Omit<Address, 'layer'>;

interface InferenceContext {
  workspace: Workspace;
  source: Source;
  rewrites: PlanOverrides['rewrites'];
  head: RevisionView;
  /** Keyed by address, like `records`. */
  desired: Map<string, DesiredState>;
  records: Map<string, AppliedRecord>;
  /** Reads the body of an entry from the worktree. */
  readEntry: ReturnType<typeof createEntryReader>;
  compileRevision: RevisionCompiler;
}

/** Returns the team entries whose output differs from the desired state according to a first plan. */
export function findDivergentTeamEntries({
  changes,
  edits,
  conflicts,
}: Pick<Plan, 'changes' | 'edits' | 'conflicts'>): TeamAddress[] {
  const contentConflicts = conflicts.filter(({ cause }) => cause === 'in-the-way' || cause.startsWith('edited-'));
  const contentChanges = changes.filter((change) => change.action !== 'create' && !isCommentOnlyChange(change));
  return [...contentChanges, ...edits, ...contentConflicts].filter(({ layer }) => layer && isTeamLayer({ layer }));
}

function isCommentOnlyChange({ path, before, after }: Plan['changes'][number]): boolean {
  return (
    !isSameContent(before, after) && isSameContent(ignoreSourceComment(path, before), ignoreSourceComment(path, after))
  );
}

/**
 * Returns the records for team entries that git history proves. The lock can be stale, after a merge or after a teammate
 * edited both source and output. An output that equals the compiled source of a commit is managed regardless of the lock.
 */
export function inferBaselinesFromGit(
  workspace: Workspace,
  source: Source,
  request: PlanOverrides & { desired: DesiredState[] },
  divergentEntries: TeamAddress[],
): BaselineRecord[] {
  const head = readRevision(workspace, source, 'HEAD');
  if (!head) return [];
  const context: InferenceContext = {
    workspace,
    source,
    rewrites: request.rewrites,
    head,
    desired: indexByAddress(request.desired),
    records: indexByAddress(getEffectiveRecords(workspace, request)),
    readEntry: createEntryReader(workspace.snapshot),
    compileRevision: createRevisionCompiler(workspace, source, head),
  };
  // `compileRevision` compiles a limited number of revisions, so earlier calls have priority.
  const divergentRecords = inferDivergentBaselines(context, divergentEntries);
  const removedEntries = findRemovedEntries(context);
  const replacementHooks = findReplacementHooks(context);
  const removedSettings = findRemovedSettings(context, replacementHooks);
  const unrecordedEntries = [...removedEntries, ...replacementHooks, ...removedSettings];
  return [...divergentRecords, ...unrecordedEntries.map((entry) => createBaselineRecord(entry, entry.hash))];
}

function createBaselineRecord({ path, selector }: TeamAddress, baselineHash: string | null): BaselineRecord {
  return { layer: 'project', path, selector, hashes: baselineHash ? [baselineHash] : [], baselineHash };
}

/** Excludes list elements, untracked files, and files that the request rewrites. */
function canInferBaseline({ workspace, rewrites }: InferenceContext, { path, selector }: TeamAddress): boolean {
  if (selector.type === 'element') return false;
  const destination = workspace.snapshot.getProjectFile(path);
  return isTracked(destination) && !rewrites?.has(destination.realPath);
}

function inferDivergentBaselines(context: InferenceContext, divergentEntries: TeamAddress[]): BaselineRecord[] {
  const { workspace, head } = context;
  const addresses = divergentEntries.filter((address) => canInferBaseline(context, address));
  const headContents = head.readChangedFiles(
    addresses.map(({ path }) => workspace.snapshot.getProjectFile(path).realPath),
  );
  return addresses.flatMap((address, index) => {
    const baselineHash = inferBaselineHash(context, address, headContents[index]);
    if (baselineHash === undefined) return [];
    // `readLock` omits the hash of an untracked stamp, which is still a possible baseline.
    const hashes = baselineHash ? [baselineHash] : listStampedSourceHashes(context, address);
    return { ...createBaselineRecord(address, baselineHash), hashes };
  });
}

/** Returns the hash of the desired entry at `address`, if the lock has an uncommitted stamp for it. */
function listStampedSourceHashes(context: InferenceContext, address: TeamAddress): string[] {
  const entry = context.desired.get(getAddressKey(address));
  const record = entry && isDesiredEntry(entry) ? createRecord(entry) : undefined;
  return record && hasUncommittedStamp(context, record) ? record.hashes : [];
}

/**
 * Returns the hash that was last deployed at `address`, undefined if the lock is authoritative, or null if neither proves
 * which side changed. `headContent` is the file at `HEAD`, if it differs from the worktree.
 */
function inferBaselineHash(
  context: InferenceContext,
  address: TeamAddress,
  headContent: Buffer | undefined,
): BaselineRecord['baselineHash'] {
  const { workspace, head, compileRevision } = context;
  const key = getAddressKey(address);
  const record = context.records.get(key);
  const entry = context.desired.get(key);
  const isPersonal = (record && !isTeamLayer(record)) || (entry && !isTeamLayer(entry));
  if (isPersonal || (!record && isTeamSettingsPath(address.path))) return undefined;

  const { realPath, repositoryPath } = workspace.snapshot.getProjectFile(address.path);
  const hashBody = (body: Content | undefined): string | undefined =>
    body === undefined ? undefined : computeDigest(address, body);
  const diskHash = hashBody(context.readEntry({ layer: 'project', ...address }));
  const headOutputHash = head.isChanged(realPath) ? hashBody(readBodyAt(address, headContent)) : diskHash;
  const isOutputCommitted = headOutputHash === diskHash;
  const desiredHash = entry && isDesiredEntry(entry) ? computeDigest(entry, entry.body) : undefined;
  const recordedHashes = record?.hashes ?? [];
  // A merge leaves the hashes of both sides, and the merged output may match neither.
  const lockHash = recordedHashes.length === 1 ? recordedHashes[0] : undefined;
  const isRecordNewer = !!record && isNewerThanHead(context, record);
  if (!diskHash || (lockHash === diskHash && isOutputCommitted)) return undefined;
  if (isRecordNewer && lockHash && lockHash === desiredHash) return undefined;
  if (isRecordNewer && recordedHashes.includes(diskHash) && !isOutputCommitted) return undefined;

  const compileHash = (revision: string): string | undefined => compileRevision(revision)?.get(key)?.hash;
  const headSourceHash = compileHash('HEAD');
  if (headSourceHash === diskHash) return diskHash;
  // An uncommitted merge has staged the source together with its output.
  if (!isOutputCommitted && compileHash(INDEX_REVISION) === diskHash) return diskHash;
  if (headSourceHash && headSourceHash === headOutputHash) {
    // A deploy has replaced the committed stamp, so the output is an edit of that deploy's version.
    if (record && lockHash && isRecordNewer && hasDeletedStamp(context, { ...record, hashes: [headSourceHash] }))
      return undefined;
    // If a merge or a checkout left the stamp of a changed source, the output may be an edit of either version.
    const isAmbiguous = listStampedSourceHashes(context, address).some((hash) => hash !== headSourceHash);
    return isAmbiguous ? null : headSourceHash;
  }
  if (isOutputCommitted) {
    const [lastCommit] = listFileCommits(workspace.project, repositoryPath as string, 1);
    if (lastCommit && compileHash(lastCommit) === diskHash) return diskHash;
  }
  const isLockReliable =
    lockHash !== undefined && (isRecordNewer || [desiredHash, headSourceHash, headOutputHash].includes(lockHash));
  const isUnmanaged = !record && !headSourceHash && address.selector.type !== 'block';
  return isLockReliable || isUnmanaged ? undefined : null;
}

/** Returns whether `record` has an uncommitted stamp, or an interrupted change left team records in the manifest. */
function isNewerThanHead(context: InferenceContext, record: AppliedRecord): boolean {
  return hasUncommittedStamp(context, record) || context.workspace.state.manifest.entries.some(isTeamLayer);
}

function hasUncommittedStamp({ workspace, head }: InferenceContext, record: AppliedRecord): boolean {
  const { lock } = workspace.state;
  const isUncommitted = (name: string): boolean => lock.stamps.has(name) && head.isChanged(join(lock.directory, name));
  return getStampNames(record).some(isUncommitted);
}

/** Returns whether `HEAD` has a stamp of `record` that the worktree lacks. */
function hasDeletedStamp({ workspace, head }: InferenceContext, record: AppliedRecord): boolean {
  const { lock } = workspace.state;
  const missingNames = getStampNames(record).filter((name) => !lock.stamps.has(name));
  return head.readChangedFiles(missingNames.map((name) => join(lock.directory, name))).some(Boolean);
}

function listHeadEntries({ compileRevision }: InferenceContext): HashedEntry[] {
  return [...(compileRevision('HEAD')?.values() ?? [])];
}

function hasUncommittedSource({ head, source }: InferenceContext): boolean {
  return head.readChangedSources(source).size > 0;
}

function isDesiredOrRecorded({ desired, records }: InferenceContext, address: TeamAddress): boolean {
  const key = getAddressKey(address);
  return desired.has(key) || records.has(key);
}

/** Returns the unrecorded entries, other than settings, of sections that were removed from the source since `HEAD`. */
function findRemovedEntries(context: InferenceContext): HashedEntry[] {
  const { project, discovery } = context.workspace;
  const knownPaths = new Set(
    [...context.records.values(), ...context.desired.values()]
      .filter(({ selector }) => selector.type === 'file')
      .map(({ path }) => project.prefix + path),
  );
  const canContainRemovedEntry = (path: string): boolean =>
    !knownPaths.has(path) &&
    (path === project.prefix + SERVERS_PATH ||
      isManagedAddress({ path: toRootRelativePath(project, path), selector: WHOLE_FILE }));
  if (!discovery.git?.paths.some(canContainRemovedEntry) || !hasUncommittedSource(context)) return [];
  return listHeadEntries(context).filter(
    (entry) =>
      !isDesiredOrRecorded(context, entry) && !isTeamSettingsPath(entry.path) && canInferBaseline(context, entry),
  );
}

/**
 * Returns the hooks of `HEAD` that replaced a recorded hook. A hook has no name, so after an edit to both source and
 * output, the recorded hook is missing and the edited one has no record.
 */
function findReplacementHooks(context: InferenceContext): HashedEntry[] {
  const { records, readEntry } = context;
  const missingHooks = [...records.values()].filter(
    (record) => isTeamLayer(record) && isHookSelector(record.selector) && readEntry(record) === undefined,
  );
  if (missingHooks.length === 0) return [];
  return listHeadEntries(context).filter(
    (entry) =>
      !isDesiredOrRecorded(context, entry) &&
      readEntry(entry) !== undefined &&
      missingHooks.some(
        ({ selector, siblingHookIds }) =>
          getHookGroupKey(selector) === getHookGroupKey(entry.selector) && !siblingHookIds?.includes(entry.hash),
      ),
  );
}

/** Returns the unrecorded team settings that came from the source and were removed from it or changed since `HEAD`. */
function findRemovedSettings(context: InferenceContext, replacementHooks: HashedEntry[]): HashedEntry[] {
  const { workspace, desired, records } = context;
  if (!hasUnrecordedSettings(workspace, [...records.values()]) || !hasUncommittedSource(context)) return [];
  const isStillDesired = (setting: HashedEntry): boolean => {
    const entry = desired.get(getAddressKey(setting));
    return !!entry && (!isDesiredEntry(entry) || computeDigest(entry, entry.body) === setting.hash);
  };
  const candidates = listHeadEntries(context).filter(
    (entry) =>
      isTeamSettingsPath(entry.path) &&
      !records.has(getAddressKey(entry)) &&
      !isStillDesired(entry) &&
      !replacementHooks.includes(entry),
  );
  return findSettingsAddedWithSource(workspace, candidates, context.compileRevision);
}
