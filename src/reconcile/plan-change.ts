import { join } from 'node:path';
import { canAcceptEdits, createSectionFinder, isReadOnlyOrigin } from '../compile/origins.ts';
import { compileWorkspaceProfile } from '../compile/read-context.ts';
import { computeDigest } from '../documents/digest.ts';
import type { BaselineRecord } from '../ownership/classify.ts';
import { type DesiredEntry, getAddressKey } from '../ownership/entries.ts';
import { hasAnySource } from '../project/open-project.ts';
import { BASE_PROFILE, type Source } from '../source/model.ts';
import { ignoreSourceErrors } from '../source/problems.ts';
import { hasProfile } from '../source/profiles.ts';
import type { ChangeRequest } from '../state/change-request.ts';
import { STAMPS_DIRECTORY } from '../state/lock.ts';
import { LOCK_PATH } from '../state/lock-file.ts';
import type { Step } from '../state/steps.ts';
import { isTracked } from '../util/git-types.ts';
import { isInside, toRelativePath } from '../util/paths.ts';
import { quoteShellWord } from '../util/text.ts';
import { planPersonalDirectories } from '../workspace/personal-directory.ts';
import { getEffectiveRecords, type Workspace } from '../workspace/workspace.ts';
import { hasBaseChanged, planBaselineWrites } from './baselines/baseline-texts.ts';
import { findDivergentTeamEntries, inferBaselinesFromGit } from './baselines/git-baselines.ts';
import { findRecordsRemovedByMerge } from './baselines/merge-baselines.ts';
import { buildRetainedSettingNotices, listRetainedSettings } from './baselines/settings-baselines.ts';
import { checkGuards } from './check-guards.ts';
import type { GuardBaseline } from './guard-check.ts';
import { planMainCheckoutCopies } from './main-checkout-copies.ts';
import { createEditMerger } from './merge-edits.ts';
import { observeFiles, observeState } from './observe.ts';
import { indexByAddress } from './plan/address-index.ts';
import { createPlan } from './plan/plan.ts';
import { planFiles } from './plan/plan-files.ts';
import { omitsState, type Plan } from './plan/request.ts';
import { addInstallations, planRequestedInstallations } from './plan-installations.ts';
import { addSourceComments } from './source-comments.ts';
import { compileSourceProfile, loadSourceIfValid } from './source-profile.ts';
import { retainSparseSettings } from './sparse-settings.ts';

/**
 * Reads the files that `originalRequest` affects and returns its plan. A command that deploys a source passes `source`
 * and `guardBaseline`.
 */
export function planChange(
  workspace: Workspace,
  originalRequest: ChangeRequest,
  source?: Source,
  guardBaseline: GuardBaseline = { getProfile: () => compileSourceProfile(workspace, originalRequest.profile) },
): Plan {
  const { project } = workspace;
  const installationPlan = planRequestedInstallations(project, originalRequest, workspace.state.manifest.profile);
  const storeEffects = installationPlan.writtenPlugins.length > 0 ? installationPlan.storeEffects : undefined;
  const { request, plan } = planWithBaselines(workspace, { ...originalRequest, storeEffects }, source);
  const personalDirectorySteps = planPersonalDirectories(project, request.rewrites);
  const baselineSteps =
    plan.steps.length > 0 && !omitsState(request, workspace)
      ? planBaselineWrites(workspace, request.desired, plan)
      : [];
  const retainedSettings = source ? listRetainedSettings(workspace, source, request.desired, plan) : [];
  const completePlan = {
    ...plan,
    notices: [...plan.notices, ...buildLockNotices(workspace, plan), ...buildRetainedSettingNotices(retainedSettings)],
    retainedSettings,
    steps: [
      ...personalDirectorySteps.first,
      ...baselineSteps,
      ...discardStampsUnchecked(workspace, plan.steps),
      ...personalDirectorySteps.last,
      ...planMainCheckoutCopies(project, request.rewrites),
    ],
  };
  return checkGuards(workspace, addInstallations(project, request, completePlan, installationPlan), guardBaseline);
}

/** Plans `originalRequest`, and plans it again each time that git or the source yields more accurate records. */
function planWithBaselines(
  workspace: Workspace,
  originalRequest: ChangeRequest,
  source: Source | undefined,
): { request: ChangeRequest; plan: Plan } {
  let request = addSourceComments(workspace, retainSparseSettings(workspace, originalRequest), source);
  let plan = createPlan(request, observeState(workspace, request));
  const replanWithRecords = (records: BaselineRecord[]): void => {
    if (records.length === 0) return;
    request = { ...request, adoptedRecords: [...(request.adoptedRecords ?? []), ...records] };
    plan = createPlan(request, observeState(workspace, request));
  };

  replanWithRecords(findRecordsRemovedByMerge(workspace, plan));
  const divergentEntries = findDivergentTeamEntries(plan);
  if (
    source &&
    (divergentEntries.length > 0 ||
      (hasBaseChanged(workspace.project, request.desired, plan) && hasTrackedLock(workspace)))
  )
    replanWithRecords(inferBaselinesFromGit(workspace, source, request, divergentEntries));
  if (plan.conflicts.some(({ cause }) => cause.startsWith('edited-')))
    replanWithRecords(reclassifyConflictingEdits(workspace, source, request));
  return { request, plan };
}

/** Turns stamp removals into `discard` steps. A stamp's content is never read, so it is removed even if a tool changed it. */
function discardStampsUnchecked({ state }: Workspace, steps: Step[]): Step[] {
  const stampPrefix = join(state.lock.directory, '/');
  return steps.map((step) =>
    step.type === 'write' && step.after === undefined && step.path.startsWith(stampPrefix)
      ? { type: 'discard', path: step.path }
      : step,
  );
}

function hasTrackedLock({ snapshot }: Workspace): boolean {
  return isTracked(snapshot.getProjectFile(LOCK_PATH));
}

function buildLockNotices(workspace: Workspace, { edits, steps }: Plan): string[] {
  const { project, discovery, state } = workspace;
  const unprovenEdits = edits.filter(({ isUnproven }) => isUnproven);
  const notices = [...Map.groupBy(unprovenEdits, ({ path }) => path)].map(([path, fileEdits]) => {
    const hint = fileEdits.every(({ origin }) => isReadOnlyOrigin(origin))
      ? "To restore the include's text:"
      : `To keep the file's text, or the source's:\nhatrack absorb ${quoteShellWord(path)}`;
    return `${path} differs from the source and was left unchanged, because hatrack cannot determine which of them changed. ${hint}\nhatrack deploy --force`;
  });
  const isUntrackedStamp = (path: string): boolean =>
    isInside(state.lock.directory, path) &&
    !isTracked({ gitStatus: discovery.git?.getStatus(toRelativePath(project.worktreeRoot, path)) });
  const hasNewStamps = steps.some((step) => step.type === 'write' && step.after === '' && isUntrackedStamp(step.path));
  if (hasNewStamps && hasTrackedLock(workspace))
    notices.push(`${STAMPS_DIRECTORY}/ has new files, which git commit -a alone would leave out.`);
  return notices;
}

/**
 * Returns corrected records for the conflicting manual edits. An output that equals the current compiled source is not an
 * edit, as when a formatter has rewritten both. Any other is flagged `isUnabsorbable` if `absorb` would reject it: its
 * section was removed, accepts no edits, or has a change that cannot be merged.
 */
function reclassifyConflictingEdits(
  workspace: Workspace,
  loadedSource: Source | undefined,
  request: ChangeRequest,
): BaselineRecord[] {
  const source = loadedSource ?? loadSourceIfValid(workspace);
  if (!source && hasAnySource(workspace.project)) return [];
  const { profile = BASE_PROFILE } = workspace.state.manifest;
  const records: BaselineRecord[] = getEffectiveRecords(workspace, request);
  const recordsByKey = indexByAddress(records);
  const edits = planFiles(request, observeFiles(workspace, request)).files.flatMap((file) => file.conflictingEdits);
  if (!source || !hasProfile(source, profile))
    return edits
      .flatMap((edit) => recordsByKey.get(getAddressKey(edit)) ?? [])
      .map((record) => ({ ...record, isUnabsorbable: true }));

  const entriesByProfile = new Map<string, Map<string, DesiredEntry>>();
  const compileEntries = (name: string): Map<string, DesiredEntry> =>
    entriesByProfile.getOrInsertComputed(name, () =>
      indexByAddress(ignoreSourceErrors(() => compileWorkspaceProfile(workspace, source, name).entries) ?? []),
    );
  const mergeEdit = createEditMerger(workspace, [...compileEntries(profile).values()], records);
  const findSection = createSectionFinder(source);
  return edits.flatMap((edit): BaselineRecord[] => {
    const key = getAddressKey(edit);
    const record = recordsByKey.get(key);
    if (!record) return [];
    const entry = compileEntries(profile).get(key);
    const hash = entry && computeDigest(entry, entry.body);
    if (computeDigest(edit, edit.body) === hash && !isBaselineEntry(record, entry))
      return [{ ...record, hashes: [hash], baselineHash: hash }];
    // After an interrupted switch or a stash, the output may belong to another profile.
    const candidates = entry ? [entry] : [...source.profiles.keys()].map((name) => compileEntries(name).get(key));
    const editedEntry = candidates.find((candidate) => isBaselineEntry(record, candidate)) ?? mergeEdit(edit)?.entry;
    const section = editedEntry?.selector.type === 'head' ? undefined : findSection(editedEntry?.origin);
    return section && canAcceptEdits(section) ? [] : [{ ...record, isUnabsorbable: true }];
  });
}

/** Returns whether `entry` has the body that was last applied according to `record`. */
function isBaselineEntry({ baselineHash, hashes }: BaselineRecord, entry: DesiredEntry | undefined): boolean {
  return !!entry && (baselineHash ? [baselineHash] : hashes).includes(computeDigest(entry, entry.body));
}
