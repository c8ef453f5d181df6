import { dirname } from 'node:path';
import { PERSONAL_SETTINGS_PATH } from '../../claude/project-paths.ts';
import { planMemory } from '../../memory/plan-memory.ts';
import { applyMemoryPointer, getPointerOwner } from '../../memory/plan-pointers.ts';
import { type AppliedRecord, type DesiredState, getAddressKey, mergeRecords } from '../../ownership/entries.ts';
import { isTeamLayer, LAYERS } from '../../ownership/layers.ts';
import { BASE_PROFILE } from '../../source/model.ts';
import type { ChangeRequest } from '../../state/change-request.ts';
import type { HistoryEntry } from '../../state/history.ts';
import type { Manifest } from '../../state/manifest.ts';
import type { Step, WriteStep } from '../../state/steps.ts';
import type { HiddenFileCopies } from '../../state/store.ts';
import { PERSONAL_NAMES } from '../../util/file-names.ts';
import { indexByAddress } from './address-index.ts';
import { type CopyPlan, collectBackups, planBackupSteps, planCopies } from './backups.ts';
import {
  computeOriginalMarks,
  listFileChanges,
  orderWrites,
  planDirectoryPruning,
  planFileWrites,
  planRewrites,
  selectSourceWrites,
} from './file-steps.ts';
import { type GitExcludePlan, planGitExclude } from './git-exclude.ts';
import {
  buildHiddenServerNotices,
  buildIgnoredTeamFileNotices,
  buildTrackedPersonalFileNotices,
} from './git-notices.ts';
import { collectHistoryEffects, planHistorySteps } from './history-entry.ts';
import type { ObservedState } from './inputs.ts';
import { planLock } from './lock.ts';
import { type PlannedFile, planFiles } from './plan-files.ts';
import { omitsState, type Plan } from './request.ts';
import { computeStashedRecords, planStateSteps } from './state-steps.ts';

/** The partial plans from which `createPlan` assembles the result and its steps. */
interface PlanParts {
  files: PlannedFile[];
  /** The records after the change. */
  records: AppliedRecord[];
  /** The writes of rewrites, outputs and the lock. */
  writes: WriteStep[];
  hasLockWrites: boolean;
  excludePlan: GitExcludePlan;
  copyPlan: CopyPlan;
  backups: CopyPlan['backups'];
  memoryOwner: ReturnType<typeof getPointerOwner>;
  memoryPlan: ReturnType<typeof planMemory>;
}

/** Returns the plan for `originalRequest`. Performs no I/O and does not mutate its arguments. */
export function createPlan(originalRequest: ChangeRequest, observed: ObservedState): Plan {
  const { project, state } = observed;
  const request = applyMemoryPointer(originalRequest, observed.memory);
  const memoryOwner = getPointerOwner(originalRequest, observed.memory);
  const filesPlan = planFiles(request, observed);
  const lockPlan = planLock(request, observed, filesPlan.files);
  const { files } = lockPlan;
  const records = sortRecords(files, request.desired);
  const rewritePlan = planRewrites(request, observed, files);
  const fileWrites = [...rewritePlan.writes, ...planFileWrites(files)];
  const writes = [...fileWrites, ...lockPlan.writes];
  const excludePlan = planGitExclude(request, observed, files, writes);
  const copyPlan = planCopies(request, observed, files, excludePlan.excludedPaths);
  const backups = collectBackups(request, observed, files, writes, rewritePlan.conflicts);
  const memoryPlan = planMemory(request, observed.memory, memoryOwner, getPlannedSettings(observed, files));
  const hasLockWrites = lockPlan.writes.length > 0;
  const parts = { files, records, writes, hasLockWrites, excludePlan, copyPlan, backups, memoryOwner, memoryPlan };
  const rewriteConflicts = request.choices?.force ? [] : rewritePlan.conflicts;
  return {
    root: project.root,
    mutexPath: project.mutexPath,
    previousProfile: state.manifest.profile,
    profile: request.profile,
    changes: files.flatMap(({ changes }) => changes),
    edits: files.flatMap(({ edits }) => edits),
    files: [...listFileChanges(observed, files, fileWrites), ...lockPlan.changes],
    records,
    memory: memoryPlan.moves,
    conflicts: [...filesPlan.conflicts, ...rewriteConflicts, ...excludePlan.conflicts, ...memoryPlan.conflicts],
    notices: [
      ...copyPlan.notices,
      ...buildHiddenServerNotices(observed, copyPlan.unmanagedContents),
      ...buildTrackedPersonalFileNotices(files),
      ...buildIgnoredTeamFileNotices(observed),
      ...memoryPlan.notices,
      ...listUnshownNotices(request, state.manifest).map(([, notice]) => notice),
      ...(request.notices ?? []),
    ],
    backupDirectory: backups.some(({ reason }) => reason === 'backup') ? project.storeDirectory : undefined,
    steps: assembleSteps(request, observed, parts),
  };
}

/** Returns the copies of the personal source's missing files, unless `request` accepts their removal. */
function selectMissingSourceCopies(
  { acceptsMissingSource }: ChangeRequest,
  { git, state }: ObservedState,
): HiddenFileCopies['latest'] {
  if (acceptsMissingSource) return {};
  return Object.fromEntries(
    Object.entries(state.copies.latest).filter(
      ([path]) => git?.missingPaths.includes(path) && path.split('/').some((name) => PERSONAL_NAMES.includes(name)),
    ),
  );
}

/** Returns all steps, in the order that makes an interruption at any point recoverable (docs/architecture.md). */
function assembleSteps(request: ChangeRequest, observed: ObservedState, parts: PlanParts): Step[] {
  const { files, writes, excludePlan, copyPlan, memoryPlan } = parts;
  if (omitsState(request, observed)) return memoryPlan.steps;
  const { undoneEntryPath } = request;
  const historyEntry = buildHistoryEntry(request, observed, parts);
  // Outside git the state is among the user's files, so a request without an effect must not create it.
  const { manifest, mirror } = observed.state.stored;
  const isUnusedDirectory = !observed.project.isInGit && manifest.text === undefined && mirror.text === undefined;
  if (isUnusedDirectory && !historyEntry && !undoneEntryPath && writes.length + parts.records.length === 0) return [];
  const history =
    historyEntry && !undoneEntryPath ? planHistorySteps(observed, historyEntry) : { pushSteps: [], expirySteps: [] };
  const undoSteps: Step[] = undoneEntryPath ? [{ type: 'discard', path: undoneEntryPath }] : [];
  const sourceWrites = new Set(selectSourceWrites(request, files, writes));
  const outputWrites = writes.filter((write) => !sourceWrites.has(write));
  const stateSteps = planStateSteps(observed, {
    writes,
    hasSourceWrites: sourceWrites.size > 0,
    interimRecords: collectInterimRecords(observed, parts),
    finalManifest: buildManifest(request, observed, parts),
    copies: { latest: { ...selectMissingSourceCopies(request, observed), ...copyPlan.copies.latest }, lost: {} },
  });
  const pruneBoundaries = [
    observed.project.worktreeRoot,
    dirname(observed.memory.layout.path),
    observed.userDirectory ?? [],
  ].flat();
  const pruneSteps = planDirectoryPruning(observed, files, writes, pruneBoundaries);
  const memorySteps =
    historyEntry || observed.memory.ownerRecord?.text !== undefined ? memoryPlan.stepsWithRecords : [];
  return [
    ...observed.cleanupSteps,
    ...stateSteps.setup,
    ...planBackupSteps(observed, [...parts.backups, ...copyPlan.backups]),
    ...history.pushSteps,
    ...stateSteps.beforeSources,
    ...excludePlan.stepsBeforeWrites,
    ...sourceWrites,
    ...stateSteps.afterSources,
    ...orderWrites(files, outputWrites, pruneSteps),
    ...memorySteps,
    ...excludePlan.stepsAfterWrites,
    ...stateSteps.commit,
    ...history.expirySteps,
    ...undoSteps,
    ...stateSteps.relocation,
  ];
}

/** Returns undefined if the request changes no entry, file, installation, memory directory or profile. */
function buildHistoryEntry(
  request: ChangeRequest,
  observed: ObservedState,
  { files, writes, excludePlan, memoryPlan }: PlanParts,
): HistoryEntry | undefined {
  const { profile: previousProfile, isAutomatic = false } = observed.state.manifest;
  const effects = collectHistoryEffects(request, observed, files, writes);
  const changeCount = effects.entries.length + effects.files.length + memoryPlan.steps.length;
  const isSameSelection = request.profile === previousProfile && (request.isAutomatic ?? isAutomatic) === isAutomatic;
  if (changeCount === 0 && isSameSelection && !request.storeEffects) return undefined;
  return {
    label: request.label,
    profile: previousProfile,
    isAutomatic,
    memory: memoryPlan.previousOwner,
    ...effects,
    files: [...effects.files, ...(request.storeEffects ?? [])],
    renames: request.renames ?? [],
    hiddenPaths: excludePlan.newlyHiddenPaths,
    revealedPaths: excludePlan.revealedPaths,
  };
}

/** Returns the old and new records together. Team records are included while the lock is being written. */
function collectInterimRecords(
  observed: ObservedState,
  { files, records, writes, hasLockWrites }: PlanParts,
): AppliedRecord[] {
  if (writes.length === 0) return [];
  const previousHookRecords = files.flatMap((file) => file.previousHookRecords);
  return mergeRecords(observed.records, previousHookRecords, records).filter(
    (record) => !isTeamLayer(record) || hasLockWrites,
  );
}

function buildManifest(
  request: ChangeRequest,
  observed: ObservedState,
  { files, records, memoryOwner }: PlanParts,
): Manifest {
  const { project, state } = observed;
  const { profile } = request;
  const formerPaths = state.manifest.knownPaths.filter(
    (path) => path !== project.clientProjectPath && path !== request.relinkedPath,
  );
  const unmanagedByProfile = observed.unmanagedByProfile ?? state.manifest.unmanagedByProfile;
  return {
    profile,
    isAutomatic: profile !== undefined && (request.isAutomatic ?? state.manifest.isAutomatic),
    entries: [...records.filter(({ layer }) => LAYERS[layer].records === 'manifest'), ...state.foreignRecords],
    stashed: computeStashedRecords(observed),
    originalState: computeOriginalMarks(observed, files),
    knownPaths: [...formerPaths, project.clientProjectPath],
    shownNotices: [...state.manifest.shownNotices, ...listUnshownNotices(request, state.manifest).map(([id]) => id)],
    ownsMemory: isMemoryOwner(request, observed, records),
    memoryOwner,
    unmanagedByProfile: profile === undefined ? undefined : unmanagedByProfile,
  };
}

function listUnshownNotices(
  { oneTimeNotices = {} }: ChangeRequest,
  { shownNotices }: Manifest,
): [id: string, notice: string][] {
  return Object.entries(oneTimeNotices).filter(([id]) => !shownNotices.includes(id));
}

/** Returns the content of the personal settings file after the change. */
function getPlannedSettings(observed: ObservedState, files: PlannedFile[]): PlannedFile['after'] {
  const settingsFile = files.find(({ path }) => path === PERSONAL_SETTINGS_PATH);
  return settingsFile ? settingsFile.after : observed.files.get(PERSONAL_SETTINGS_PATH)?.content;
}

function isMemoryOwner(
  { profile = BASE_PROFILE, memory, choices }: ChangeRequest,
  observed: ObservedState,
  records: AppliedRecord[],
): boolean {
  const isOwnershipRetained = (!memory || !!choices?.keepMemory) && !!observed.state.manifest.ownsMemory;
  return (
    observed.memory.isPrimary &&
    (isOwnershipRetained || profile !== BASE_PROFILE || records.some(({ layer }) => layer === 'local'))
  );
}

/** Returns the records of `files` in the order of `desired`, followed by the remaining records. */
function sortRecords(files: PlannedFile[], desired: DesiredState[]): AppliedRecord[] {
  const records = indexByAddress(files.flatMap((file) => file.records));
  return [...new Set([...desired.map(getAddressKey), ...records.keys()])].flatMap((key) => records.get(key) ?? []);
}
