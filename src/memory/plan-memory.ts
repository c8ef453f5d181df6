import { basename, join } from 'node:path';
import { PERSONAL_SETTINGS_PATH } from '../claude/project-paths.ts';
import { WHOLE_FILE } from '../documents/selector.ts';
import type { Conflict } from '../ownership/classify.ts';
import type { ChangeRequest, MemoryTarget } from '../state/change-request.ts';
import type { HistoryEntry } from '../state/history.ts';
import { ACTIVE_DIRECTORY, BASE_OWNER, RUNS_DIRECTORY } from '../state/memory-names.ts';
import { serializeRunRecord } from '../state/run-record.ts';
import { planStateWrite, type Step } from '../state/steps.ts';
import type { Content } from '../util/content.ts';
import { isInside } from '../util/paths.ts';
import {
  type ActiveSession,
  describeKeyCollision,
  getOwnerDirectoryName,
  getStashName,
  type MemoryLayout,
  type ObservedMemory,
  setsMemoryDirectory,
} from './model.ts';
import { addOwnerRecordWrite, planActiveOwnerFile, planFormerOwnerFiles } from './plan-owner.ts';
import { applyOwnerRenames, planPointerUpdates } from './plan-pointers.ts';
import {
  type MemoryMoves,
  planEmptyDirectoryRemoval,
  planInitialMemory,
  planMemorySwap,
  planOwnerFileWrite,
} from './plan-swap.ts';

export interface MemoryPlan {
  steps: Step[];
  moves: MemoryMoves;
  conflicts: Conflict[];
  notices: string[];
  /** The previous owner of the memory in use, if the owner changes. */
  previousOwner?: string;
  /** The profile that receives `memory/`. */
  nextOwner?: string;
}

const NO_CHANGE: MemoryPlan = { steps: [], moves: { setAside: [] }, conflicts: [], notices: [] };

/**
 * `pointerOwner` is the profile whose memory this worktree will use. `settings` is its planned personal settings file.
 */
export function planMemory(
  request: ChangeRequest,
  initialObserved: ObservedMemory,
  pointerOwner: string | undefined,
  settings: Content | undefined,
): MemoryPlan & { stepsWithRecords: Step[] } {
  const { steps: ownerFileSteps, observed } = planActiveOwnerFile(request, initialObserved);
  const plan = planMoves(request, observed, pointerOwner, settings);
  const owner = plan.nextOwner ?? observed.layout.activeOwner;
  const steps = owner === undefined ? plan.steps : addOwnerRecordWrite(plan.steps, observed, owner);
  return { ...plan, stepsWithRecords: [...planFormerOwnerFiles(request, observed), ...ownerFileSteps, ...steps] };
}

function planMoves(
  request: ChangeRequest,
  observed: ObservedMemory,
  pointerOwner: string | undefined,
  settings: Content | undefined,
): MemoryPlan {
  const { memory: target, renames: [rename] = [] } = request;
  const { layout, pointer } = observed;
  const owner = layout.activeOwner;
  if (rename) {
    const { steps, conflicts } = planReassignment(layout, rename);
    if (conflicts.length > 0) return { ...NO_CHANGE, conflicts };
    return { ...NO_CHANGE, ...completeMovePlan(request, observed, steps, applyOwnerRenames(request, owner)) };
  }
  if (!target || !(observed.isPrimary || pointer)) return NO_CHANGE;
  const customSettingsPath =
    pointerOwner === undefined && setsMemoryDirectory(settings) ? PERSONAL_SETTINGS_PATH : observed.customSettingsPath;
  if (customSettingsPath)
    return { ...NO_CHANGE, notices: [`Memory is not switched: ${customSettingsPath} sets autoMemoryDirectory.`] };
  if (pointer) return planWorktreeMemory(request, observed, pointer, target, pointerOwner);
  const { steps, moves } = planMemorySwap(layout, target);
  if (steps.length === 0) return { ...NO_CHANGE, ...completeMovePlan(request, observed, [], owner) };
  if (request.choices?.keepMemory) return createDeferredPlan(owner);
  const notices = moves.setAside.map(
    (path) => `A conflicting memory directory was renamed. Its notes are now in ${path}`,
  );
  return {
    ...completeMovePlan(request, observed, steps, target.owner),
    moves,
    notices,
    previousOwner: owner ?? target.owner,
  };
}

/** Adds the pointer updates and conflicts that result from `steps`, after which `nextOwner` owns `memory/`. */
function completeMovePlan(
  request: ChangeRequest,
  observed: ObservedMemory,
  steps: Step[],
  nextOwner: string | undefined,
): Pick<MemoryPlan, 'steps' | 'conflicts' | 'nextOwner'> {
  const movedNames = steps.flatMap(getMovedPaths).map((path) => basename(path));
  const { first, last } = planPointerUpdates(request, observed, nextOwner);
  const isOwnerChanged = nextOwner !== observed.layout.activeOwner;
  const collisions = isOwnerChanged || movedNames.length > 0 ? getCollisionConflicts(observed.collidingProject) : [];
  const reassignedNames = isOwnerChanged ? [...movedNames, ACTIVE_DIRECTORY] : movedNames;
  return {
    steps: [...first, ...steps, ...last],
    nextOwner: nextOwner,
    conflicts: [
      ...collisions,
      ...getUnreachableConflicts(observed, reassignedNames),
      ...findLiveSessionConflicts(getProtectedSessions(request, observed, 'rename'), movedNames),
    ],
  };
}

function getMovedPaths(step: Step): string[] {
  if (step.type === 'rename') return [step.from, step.to];
  return step.type === 'prune' ? [step.path] : [];
}

/**
 * Returns the sessions whose memory must not move, which is none with `moveMemory` or `force`. The caller may switch its
 * own memory. If it has a pointer, only a `repoint` does that: after a `rename`, it would still write to the old path.
 */
function getProtectedSessions(
  { choices }: ChangeRequest,
  { activeSessions }: ObservedMemory,
  operation: 'rename' | 'repoint',
): ActiveSession[] {
  if (choices?.moveMemory ?? choices?.force) return [];
  return activeSessions.filter(
    ({ isCaller, hasPointer }) => !isCaller || choices?.protectsCaller || (hasPointer && operation === 'rename'),
  );
}

/** Plans a switch in a linked worktree, which changes its pointer and moves no existing directory. */
function planWorktreeMemory(
  request: ChangeRequest,
  observed: ObservedMemory,
  pointer: NonNullable<ObservedMemory['pointer']>,
  target: MemoryTarget,
  pointerOwner: string | undefined,
): MemoryPlan {
  const { activeOwner, directories } = observed.layout;
  const previousOwner = pointer.owner ?? activeOwner;
  const nextOwner = pointerOwner ?? activeOwner;
  if (request.choices?.keepMemory && previousOwner !== target.owner) return createDeferredPlan(previousOwner);
  const isNew =
    pointerOwner !== undefined &&
    ![BASE_OWNER, activeOwner].includes(pointerOwner) &&
    !directories.has(getStashName(pointerOwner));
  const steps = isNew ? planInitialMemory(observed.layout, target) : [];
  const created = isNew ? { profile: target.owner, copied: steps.some(({ type }) => type === 'copy') } : undefined;
  const isAffected = ({ cwd, runProfile }: ActiveSession): boolean =>
    !runProfile && previousOwner !== nextOwner && isInside(pointer.worktreeRoot, cwd);
  const affectedSessions = getProtectedSessions(request, observed, 'repoint').filter(isAffected);
  steps.push(
    ...observed.activeSessions.filter(isAffected).flatMap((session) => planSessionRecord(observed.layout, session)),
  );
  const usedDirectories = affectedSessions.map(({ directory }) => directory);
  const isNewProfilePointer = ![undefined, BASE_OWNER, pointer.owner].includes(pointerOwner);
  const conflicts = [
    ...(isNewProfilePointer ? getCollisionConflicts(observed.collidingProject) : []),
    ...findLiveSessionConflicts(affectedSessions, usedDirectories),
  ];
  return { ...NO_CHANGE, steps, moves: { created, setAside: [] }, conflicts, previousOwner: pointer.owner };
}

/** A session continues to use its initial directory, which a later switch could not infer from the new pointer. */
function planSessionRecord(layout: MemoryLayout, { pid, startTime, cwd, directory }: ActiveSession): Step[] {
  const path = join(layout.path, RUNS_DIRECTORY, `${pid}.json`);
  const text = serializeRunRecord({ directory, cwd, processes: [{ pid, start: startTime }] });
  return [{ type: 'discard', path }, ...planStateWrite(path, undefined, text, false)];
}

/** Returns the plan for `keepMemory`, with which `owner` retains the memory in use. */
function createDeferredPlan(owner: string | undefined): MemoryPlan {
  return { ...NO_CHANGE, notices: [`Memory stays ${owner ? `${owner}'s` : 'unchanged'} until the next deploy.`] };
}

/**
 * Plans reassigning the memory of `from` to `to`. The owner file identifies the owner of `memory/`, and the directory
 * name that of a stash, whose owner file is corrected when it is restored.
 */
function planReassignment(
  layout: MemoryLayout,
  { from, to }: HistoryEntry['renames'][number],
): Pick<MemoryPlan, 'steps' | 'conflicts'> {
  const sourceName = getOwnerDirectoryName(layout, from);
  const targetName = getOwnerDirectoryName(layout, to);
  const targetPath = join(layout.path, targetName);
  if (!layout.directories.has(sourceName)) return { steps: [], conflicts: [] };
  if (layout.directories.get(targetName)?.hasNotes) {
    const detail = `${to} already has a memory`;
    return {
      steps: [],
      conflicts: [{ path: targetPath, selector: WHOLE_FILE, cause: 'unusable', detail, obstacle: targetPath }],
    };
  }
  const steps = layout.directories.has(targetName) ? planEmptyDirectoryRemoval(layout, targetName) : [];
  if (sourceName === ACTIVE_DIRECTORY || targetName === ACTIVE_DIRECTORY)
    steps.push(...planOwnerFileWrite(layout, sourceName, to));
  if (sourceName !== ACTIVE_DIRECTORY)
    steps.push({ type: 'rename', from: join(layout.path, sourceName), to: targetPath });
  return { steps, conflicts: [] };
}

function getCollisionConflicts(collidingProject: string | undefined): Conflict[] {
  if (!collidingProject) return [];
  const detail = describeKeyCollision(collidingProject);
  return [{ path: ACTIVE_DIRECTORY, selector: WHOLE_FILE, cause: 'key-collision', detail }];
}

/** Returns a conflict for each worktree that points at one of `directoryNames` and cannot be updated. */
function getUnreachableConflicts({ unreachable, layout }: ObservedMemory, directoryNames: string[]): Conflict[] {
  return unreachable
    .filter(({ owner }) => directoryNames.includes(getOwnerDirectoryName(layout, owner)))
    .map(({ owner, root, isMissing }) => ({
      path: ACTIVE_DIRECTORY,
      selector: WHOLE_FILE,
      cause: 'unreachable-worktree',
      detail: `The worktree ${root} uses the memory of ${owner}, which would move, and ${isMissing ? 'it was moved or deleted without git' : 'hatrack cannot update its settings'}`,
    }));
}

/** Returns one conflict that lists the sessions that write to any of `directoryNames`, or none if no session does. */
export function findLiveSessionConflicts(activeSessions: ActiveSession[], directoryNames: string[]): Conflict[] {
  const sessions = activeSessions.filter(({ directory, mayUseAnyDirectory }) =>
    directoryNames.some((name) => mayUseAnyDirectory || name === directory),
  );
  if (sessions.length === 0) return [];
  const detail = sessions.map(describeSession).join('; ');
  return [{ path: ACTIVE_DIRECTORY, selector: WHOLE_FILE, cause: 'live-session', detail }];
}

function describeSession({ pid, cwd, runProfile }: ActiveSession): string {
  return `process ${pid} in ${cwd}${runProfile ? ` (hatrack run ${runProfile})` : ''}`;
}
