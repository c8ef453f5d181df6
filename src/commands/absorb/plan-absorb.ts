import { join } from 'node:path';
import { createSectionFinder } from '../../compile/origins.ts';
import { compileWorkspaceProfile } from '../../compile/read-context.ts';
import { openProjectContext } from '../../deploy/plan-deploy.ts';
import { selectProfile } from '../../deploy/select-profile.ts';
import { computeDigest } from '../../documents/digest.ts';
import { isHookSelector } from '../../documents/selector.ts';
import { toSourceContent } from '../../documents/source-comment.ts';
import { formatPatchLabel } from '../../includes/patch-files.ts';
import type { BaselineRecord, Conflict } from '../../ownership/classify.ts';
import {
  type AppliedRecord,
  type DesiredEntry,
  type DesiredState,
  getAddressKey,
  listInstallations,
  retainEntry,
} from '../../ownership/entries.ts';
import { isTeamLayer } from '../../ownership/layers.ts';
import { matchesPathArgument, resolvePathArgument } from '../../project/path-arguments.ts';
import { findDivergentTeamEntries, inferBaselinesFromGit } from '../../reconcile/baselines/git-baselines.ts';
import { createEditMerger, type MergedEdit } from '../../reconcile/merge-edits.ts';
import { observeFiles } from '../../reconcile/observe.ts';
import type { ManualEdit } from '../../reconcile/plan/file-plan.ts';
import { type PlannedFile, planFiles } from '../../reconcile/plan/plan-files.ts';
import { createEmptyPlan, type Plan } from '../../reconcile/plan/request.ts';
import { planChange } from '../../reconcile/plan-change.ts';
import { isPluginEdit } from '../../reconcile/plugin-edits.ts';
import type { Source } from '../../source/model.ts';
import type { PatchTarget } from '../../source/patches.ts';
import type { PlanOverrides } from '../../state/change-request.ts';
import type { Project } from '../../state/project.ts';
import { Refusal, UsageError } from '../../util/errors.ts';
import { quoteShellWord } from '../../util/text.ts';
import { getEffectiveRecords, type Workspace } from '../../workspace/workspace.ts';
import { findInheritedProject } from '../../worktrees/copied-files.ts';
import { findDraftedPatch } from './draft-patches.ts';
import { isDeletion, isFileListEdit, type SkillFileSelection, selectSkillFileEdits } from './file-list-edits.ts';
import { buildStoreRewrites, selectPluginEdits } from './plugin-edits.ts';
import { type Proposal, type VerifiedDraft, verifyProposals } from './verify-proposals.ts';

export interface AbsorbPlan extends Plan {
  absorbed: { path: string; header: string; file: string; line: number; patch?: string }[];
  /** One message for each edit that was not absorbed. */
  errors: string[];
}

/** The result of comparing the files on disk with the compiled entries of `profile`. */
type ProfileComparison = { profile: string; entries: DesiredEntry[]; records: BaselineRecord[] } & ReturnType<
  typeof planFiles
>;

/** Writes manual edits into a draft of the source, and absorbs those that the compiled draft reproduces exactly. */
export function planAbsorb(project: Project, pathArgument: string | undefined): AbsorbPlan {
  const { workspace, source, currentProfile, adoptedRecords } = openProjectContext(project);
  const selectedPath = pathArgument === undefined ? undefined : resolvePathArgument(project, pathArgument);
  const isSelected = ({ path }: { path: string }): boolean =>
    selectedPath === undefined || matchesPathArgument(project, selectedPath, path);
  const compare = (profile: string): ProfileComparison =>
    compareWithProfile(workspace, source, profile, adoptedRecords);
  const deployed = compare(selectProfile(source, undefined, currentProfile));
  const installations = listInstallations(deployed.entries);
  const installedFiles = installations.flatMap(({ directory, files }) =>
    files.map(({ path }) => ({ path: join(directory, path) })),
  );
  const pluginErrors: string[] = [];
  const pluginEdits = selectPluginEdits(project, installations, selectedPath, pluginErrors);
  const skillFiles = selectSkillFileEdits(project.root, source, deployed, selectedPath);
  const unrecordedEdits = [...pluginEdits, ...skillFiles.edits];
  const knownFiles = [...deployed.entries, ...deployed.records, ...installedFiles, ...unrecordedEdits];
  if (pathArgument !== undefined && pluginErrors.length === 0 && !knownFiles.some(isSelected))
    throw new UsageError(`hatrack did not write ${pathArgument}.`, [
      `hatrack import ${pathArgument}    adopts an unmanaged file`,
    ]);
  const editConflict = deployed.conflicts.filter(isSelected).find(({ cause }) => cause.startsWith('edited-'));
  const originating = editConflict && findOriginatingProfile(editConflict, [...source.profiles.keys()], compare);
  const { profile, entries, records, files, conflicts } = originating ?? deployed;
  const selectedFiles = files.filter(isSelected);
  const errors = originating
    ? []
    : [
        ...describeConflicts(conflicts.filter(isSelected)),
        ...describeRemovedEntries(records, selectedFiles, skillFiles),
        ...pluginErrors,
      ];
  const options = { includesUnproven: selectedPath !== undefined, includesConflicting: !originating };
  const proposals = collectProposals(
    selectedFiles,
    createEditMerger(workspace, entries, records),
    options,
    errors,
  ).filter((proposal) => proposal.edit.path === selectedPath || checkOwner(proposal, errors));
  if (!originating) proposals.push(...unrecordedEdits.map((edit) => createProposal(edit)));

  const draft = bisectProposals(
    proposals,
    (subset) => verifyProposals(workspace, source, profile, entries, subset),
    errors,
  );
  if (!draft && errors.length > 0)
    throw new Refusal('Nothing was absorbed.', [
      ...new Set(errors),
      'hatrack deploy --force    resets every edit, after a backup',
    ]);
  if (!draft) return { ...createEmptyPlan(project, currentProfile), absorbed: [], errors, notices: skillFiles.notices };
  const editedKeys = new Set([...files.flatMap(({ edits }) => edits), ...conflicts].map(getAddressKey));
  const plan = planChange(workspace, {
    label: 'absorb',
    // A worktree that follows the main checkout's profile continues to follow it.
    profile: findInheritedProject(workspace) ? undefined : currentProfile,
    ...buildRequest(workspace, adoptedRecords, editedKeys, draft),
  });
  const findSection = createSectionFinder(source, profile);
  const findPatchTarget = (edit: ManualEdit): PatchTarget | undefined => {
    if (isFileListEdit(edit)) return edit.target;
    const section = findSection(edit.origin);
    return section?.stored?.find(({ file }) => file.label === edit.origin?.file)?.file ?? section?.file;
  };
  const absorbed = draft.matches.flatMap(({ edit, expected, entry }) => {
    const { path, origin } = entry && !isPluginEdit(edit) ? entry : edit;
    const patchPath = findDraftedPatch(draft.rewrites, findPatchTarget(expected));
    const patch = patchPath && formatPatchLabel(project.root, patchPath);
    return origin ? { path, header: origin.header, file: origin.file, line: origin.line, patch } : [];
  });
  return { ...plan, absorbed, errors: [...new Set(errors)], notices: [...plan.notices, ...skillFiles.notices] };
}

function compareWithProfile(
  workspace: Workspace,
  source: Source,
  profile: string,
  adoptedRecords: AppliedRecord[],
): ProfileComparison {
  const desired = compileWorkspaceProfile(workspace, source, profile, { adoptedRecords }).entries;
  const compare = (request: { adoptedRecords: AppliedRecord[]; desired: DesiredEntry[] }): ProfileComparison => {
    const observed = observeFiles(workspace, request);
    return { profile, entries: desired, records: observed.records, ...planFiles(request, observed) };
  };
  const comparison = compare({ adoptedRecords, desired });
  const { files, conflicts } = comparison;
  const divergentEntries = findDivergentTeamEntries({
    changes: files.flatMap((file) => file.changes),
    edits: files.flatMap((file) => file.edits),
    conflicts,
  });
  if (divergentEntries.length === 0) return comparison;
  const baselines = inferBaselinesFromGit(workspace, source, { adoptedRecords, desired }, divergentEntries);
  return baselines.length > 0 ? compare({ adoptedRecords: [...adoptedRecords, ...baselines], desired }) : comparison;
}

/** After an interrupted switch or a stash, an edited output may belong to a profile other than the deployed one. */
function findOriginatingProfile(
  conflict: Conflict,
  profiles: string[],
  compare: (profile: string) => ProfileComparison,
): ProfileComparison | undefined {
  const key = getAddressKey(conflict);
  return profiles
    .values()
    .map((profile) => compare(profile))
    .find(({ files }) => files.some(({ edits }) => edits.some((edit) => getAddressKey(edit) === key)));
}

function describeConflicts(conflicts: Conflict[]): string[] {
  return [
    ...conflicts.filter(({ cause }) => cause === 'unusable').map(({ detail }) => `${detail}.`),
    ...conflicts
      .filter(({ cause }) => cause === 'merge-conflict')
      .map(({ detail }) => `${detail}. Run hatrack deploy to see how to resolve it.`),
  ];
}

/** Reports the managed entries that were removed manually, because the next deploy would restore them. */
function describeRemovedEntries(
  records: AppliedRecord[],
  files: PlannedFile[],
  { edits, deletedPaths }: SkillFileSelection,
): string[] {
  const recordedKeys = new Set(records.map(getAddressKey)).difference(new Set(edits.map(getAddressKey)));
  return files
    .flatMap(({ changes }) => changes)
    .filter((change) => change.action === 'create' && recordedKeys.has(getAddressKey(change)))
    .map(({ path, origin }) => {
      if (deletedPaths.has(path))
        return `${path}: it was deleted. Restore it with hatrack deploy, or store the deletion with hatrack absorb ${quoteShellWord(path)}`;
      return origin
        ? `${path}: the output of [${origin.header}] at ${origin.file}:${origin.line} was removed. Remove it in the source too, or restore it with hatrack deploy.`
        : `${path}: a part that hatrack generates was removed. Restore it with hatrack deploy.`;
    });
}

/** Returns a proposal for each absorbable edit in `files`, and appends a message to `errors` for each other edit. */
function collectProposals(
  files: PlannedFile[],
  mergeEdit: (edit: ManualEdit) => MergedEdit | undefined,
  { includesUnproven, includesConflicting }: { includesUnproven: boolean; includesConflicting: boolean },
  errors: string[],
): Proposal[] {
  const proposals: Proposal[] = [];
  for (const { edits, conflictingEdits } of files) {
    for (const edit of edits) {
      if (!edit.isUnproven) proposals.push(createProposal(edit));
      else if (includesUnproven) proposals.push(createProposal(edit, mergeEdit(edit)));
      else
        errors.push(
          `${edit.path}: no baseline shows whether it or the source changed. To keep the file's text, name it.`,
        );
    }
    if (!includesConflicting) continue;
    for (const edit of conflictingEdits) {
      const merged = mergeEdit(edit);
      if (merged) proposals.push(createProposal(edit, merged));
      else errors.push(describeUnmergeableEdit(edit));
    }
  }
  return proposals;
}

/** Returns false, and appends a message to `errors`, if `proposal` would move personal text into the team's source. */
function checkOwner({ edit, expected: { origin } }: Proposal, errors: string[]): boolean {
  if (!edit.hasPersonalOrigin || !origin || origin.isPersonal) return true;
  errors.push(
    `${edit.path}: the edited text came from your own source, but the team's ${origin.file} defines it now. To share the edit with the team, run hatrack absorb ${quoteShellWord(edit.path)}`,
  );
  return false;
}

function createProposal(edit: ManualEdit, merged?: MergedEdit): Proposal {
  if (!merged) return { edit, expected: { ...edit, body: toSourceContent(edit.path, edit.body) } };
  return {
    edit,
    expected: { ...edit, selector: merged.entry.selector, origin: merged.entry.origin, body: merged.body },
  };
}

function describeUnmergeableEdit({ path, origin, selector }: ManualEdit): string {
  return origin || isHookSelector(selector)
    ? `${path}: its section changed too, and the two cannot be merged. Make the edit in the source, then run hatrack deploy --force.`
    : `${path}: its section no longer exists. Run hatrack deploy to see how to resolve it.`;
}

/**
 * Returns the draft of as many `proposals` as pass `verify` together, and appends the failures to `errors`.
 * Bisection finds the few that fail without one compile per proposal.
 */
function bisectProposals(
  proposals: Proposal[],
  verify: (subset: Proposal[]) => VerifiedDraft | string[],
  errors: string[],
): VerifiedDraft | undefined {
  let draft: VerifiedDraft | undefined;
  const addBatch = (batch: Proposal[]): void => {
    const result = verify([...(draft?.matches ?? []), ...batch]);
    if (!Array.isArray(result)) draft = result;
    else if (batch.length === 1) errors.push(...result);
    else {
      const middleIndex = Math.floor(batch.length / 2);
      addBatch(batch.slice(0, middleIndex));
      addBatch(batch.slice(middleIndex));
    }
  };
  if (proposals.length > 0) addBatch(proposals);
  return draft;
}

/** Builds a request that deploys the absorbed entries and the other outputs of their sections, and retains all others. */
function buildRequest(
  workspace: Workspace,
  adoptedRecords: AppliedRecord[],
  editedKeys: Set<string>,
  { matches, entries, rewrites, dependentEntries, removedEntries }: VerifiedDraft,
): PlanOverrides & { desired: DesiredState[] } {
  const records = getEffectiveRecords(workspace, { adoptedRecords });
  const recordedPaths = new Set(records.map(({ path }) => path));
  // Only a deploy turns a personal file into a team file, because it removes the profile's text at the same time.
  const personalPaths = new Set(records.filter((record) => !isTeamLayer(record)).map(({ path }) => path));
  const canUpdate = (entry: DesiredEntry): boolean =>
    !editedKeys.has(getAddressKey(entry)) &&
    (isTeamLayer(entry) ? !personalPaths.has(entry.path) : recordedPaths.has(entry.path));
  const deployedEntries = new Set([
    ...matches.flatMap(({ entry }) => entry ?? []),
    ...dependentEntries.filter(canUpdate),
  ]);
  const recordsByKey = new Map(records.map((record) => [getAddressKey(record), record]));
  const desired = entries.map((entry): DesiredState => {
    const record = recordsByKey.get(getAddressKey(entry));
    const { layer, path, selector } = record ?? entry;
    if (!deployedEntries.has(entry)) return { layer, path, selector, record };
    return { ...entry, layer: personalPaths.has(path) ? layer : entry.layer };
  });
  const edits = matches.map(({ edit }) => edit);
  const absorbedRecords = edits
    .filter((edit) => !isPluginEdit(edit) && !isDeletion(edit))
    .map((edit): BaselineRecord => {
      const hash = computeDigest(edit, edit.body);
      return { layer: edit.layer, path: edit.path, selector: edit.selector, hashes: [hash], baselineHash: hash };
    });
  const handledKeys = new Set([...entries, ...absorbedRecords, ...removedEntries.filter(canUpdate)].map(getAddressKey));
  const retainedRecords = [...recordsByKey.values()].filter((record) => !handledKeys.has(getAddressKey(record)));
  const paths = new Set([...recordedPaths, ...[...deployedEntries].map(({ path }) => path)]);
  return {
    rewrites: new Map([...rewrites, ...buildStoreRewrites(workspace.project, edits.filter(isPluginEdit))]),
    adoptedRecords: [...adoptedRecords, ...absorbedRecords],
    desired: [...desired.filter(({ path }) => paths.has(path)), ...retainedRecords.map(retainEntry)],
  };
}
