import { dirname, isAbsolute, resolve } from 'node:path';
import { planPointerRepair } from '../memory/repair-pointer.ts';
import type { Conflict } from '../ownership/classify.ts';
import { openProject } from '../project/open-project.ts';
import { findMainCheckoutPersonalSource } from '../project/source-locations.ts';
import { assertNoViolations } from '../session/guard-violations.ts';
import { LOCK_PATH } from '../state/lock-file.ts';
import type { Project } from '../state/project.ts';
import { ignoreReadErrors, readBytes, resolveRealPath } from '../system/files.ts';
import { acquireMutex, withMutex } from '../system/mutex.ts';
import { type Content, isSameContent } from '../util/content.ts';
import { createConcurrentChangeError, getErrorCode, Refusal } from '../util/errors.ts';
import { isInside } from '../util/paths.ts';
import { planPersonalDirectories } from '../workspace/personal-directory.ts';
import { openWorkspace, type Workspace } from '../workspace/workspace.ts';
import { applySteps, assertFilesUnchanged, type ProgressCallback } from './apply.ts';
import { hasItemsToMigrate, migratePersonalItems } from './migrate-personal-items.ts';
import { observeState } from './observe.ts';
import { planHiddenFileProtection } from './plan/hidden-files.ts';
import { createRetainingRequest, type Plan } from './plan/request.ts';
import { findSourceMutexes } from './source-mutexes.ts';
import { runSpeculatively } from './speculative-planning.ts';

const MAX_PLANNING_PASSES = 6;

/** A plan has conflicts, and nothing was written. Exit code 1. */
export class ConflictError extends Refusal {
  override name = 'ConflictError';
  readonly conflicts: Conflict[];
  readonly root: string;

  constructor(conflicts: Conflict[], root: string) {
    super(`Nothing was changed: ${conflicts.length} ${conflicts.length === 1 ? 'conflict' : 'conflicts'}.`);
    this.conflicts = conflicts;
    this.root = root;
  }
}

/** Throws unless `plan` may be applied. Every write and dry run passes through here. */
function assertNoConflicts<P extends Plan>(plan: P): P {
  if (plan.conflicts.length > 0) throw new ConflictError(plan.conflicts, plan.root);
  assertNoViolations(plan.guardViolations ?? [], 'Nothing was changed.');
  return plan;
}

export interface ExecuteOptions {
  progress?: ProgressCallback;
  /** The files that the plan is expected to rewrite. Reading them first saves the pass that would identify them. */
  expectedRewrites?: string[];
}

/** Returns the plan that `executeChange` would apply, and throws if that would. */
export async function previewChange<P extends Plan>(project: Project, planner: (project: Project) => P): Promise<P> {
  return assertNoConflicts(await runSpeculatively(project, planner));
}

/** Runs `planner` and applies its plan under the mutex, so that no other hatrack process writes in between. */
export async function executeChange<P extends Plan>(
  project: Project,
  planner: (project: Project) => P,
  options: ExecuteOptions = {},
): Promise<P> {
  const plan = await planAndApply(project, planner, options);
  // A command with nothing to change has not called `createPlan`, which plans the hidden-file copies.
  if (plan.steps.length + plan.records.length === 0) protectHiddenFiles(openWorkspace(project));
  // A linked worktree may have written to the main checkout's personal source, which needs a copy there.
  const mainRoot = dirname(findMainCheckoutPersonalSource(project) ?? '');
  if (isAbsolute(mainRoot) && plan.files.some(({ path }) => isAbsolute(path) && isInside(mainRoot, path)))
    protectHiddenFiles(openWorkspace(openProject(mainRoot)));
  return plan;
}

/**
 * A command reads a source several times to derive the new text, and only its plan identifies those files. So a plan
 * that rewrites whole files is repeated under their mutexes until two passes read the same contents, which proves that
 * all reads were consistent. Each write has that content as `before`, which `applySteps` checks again.
 */
async function planAndApply<P extends Plan>(
  project: Project,
  planner: (project: Project) => P,
  { progress, expectedRewrites = [] }: ExecuteOptions,
): Promise<P> {
  using cleanup = new DisposableStack();
  cleanup.defer(acquireMutex(project.mutexPath));
  const sourceReleases: (() => void)[] = [];
  const releaseSources = (): void => {
    for (const release of sourceReleases.splice(0)) release();
  };
  cleanup.defer(releaseSources);
  migratePersonalItems(project);
  let heldMutexes: string[] = [];
  // A file under another mutex is read only once the plan is known to need that mutex.
  let previousContents = new Map<string, Content | undefined>(
    expectedRewrites
      .map(resolveRealPath)
      .filter((path) => isInside(project.worktreeRoot, path) && findSourceMutexes(project, [path]).length === 0)
      .map((path) => [path, ignoreReadErrors(() => readBytes(path))]),
  );
  for (let pass = 1; ; pass++) {
    const plan = await previewChange(project, planner);
    const originalContents = getOriginalContents(plan);
    const [unconfirmedPath] =
      [...originalContents].find(
        ([path, content]) => !previousContents.has(path) || !isSameContent(previousContents.get(path), content),
      ) ?? [];
    if (unconfirmedPath === undefined) {
      if (originalContents.size > 0) assertFilesUnchanged(plan.steps);
      applySteps(plan.steps, progress);
      return plan;
    }
    if (pass === MAX_PLANNING_PASSES) throw createConcurrentChangeError(unconfirmedPath);
    previousContents = originalContents;
    const mutexes = findSourceMutexes(project, [...originalContents.keys()]);
    if (mutexes.join() === heldMutexes.join()) continue;
    // Release and reacquire all mutexes in sorted order, so that two commands cannot deadlock.
    releaseSources();
    for (const mutex of mutexes) sourceReleases.push(acquireMutex(mutex));
    heldMutexes = mutexes;
  }
}

/** Returns the original content of each file that the plan rewrites as a whole, keyed by absolute path. */
function getOriginalContents({ root, files }: Plan): Map<string, Content | undefined> {
  const rewrittenFiles = files.filter(({ layer, path }) => layer === undefined && path !== LOCK_PATH);
  return new Map(rewrittenFiles.map(({ path, before }) => [resolve(root, path), before]));
}

/** Applies a `plan` that was created earlier. Throws if one of its files has changed since. */
export function applyPlan(plan: Plan): void {
  withMutex(plan.mutexPath, () => {
    assertFilesUnchanged(assertNoConflicts(plan).steps);
    applySteps(plan.steps);
  });
}

/**
 * Excludes the personal source from git and copies the unmanaged content of hidden files, if the mutex is free. Returns a
 * notice for each hidden file that was replaced.
 */
export function protectHiddenFiles(workspace: Workspace): string[] {
  const request = createRetainingRequest(workspace.state, '');
  const { project } = workspace;
  const { steps, notices } = planHiddenFileProtection(request, observeState(workspace, request));
  steps.unshift(...planPersonalDirectories(project).first);
  if (steps.length > 0) tryWithMutex(project, () => applySteps(steps));
  return notices;
}

/** Migrates personal items for a command that applies no plan. Call it before opening the workspace. */
export function tryMigratePersonalItems(project: Project): void {
  if (hasItemsToMigrate(project)) tryWithMutex(project, () => migratePersonalItems(project));
}

/** Corrects a worktree's stale memory pointer, and returns a notice if it did. Call it before opening the workspace. */
export function tryRepairMemoryPointer(project: Project): string[] {
  const notices: string[] = [];
  if (planPointerRepair(project).length === 0) return notices;
  tryWithMutex(project, () => {
    applySteps(planPointerRepair(project));
    notices.push(
      "autoMemoryDirectory did not point at this worktree's memory, and was corrected. Restart a running Claude Code.",
    );
  });
  return notices;
}

function tryWithMutex({ mutexPath }: Project, callback: () => void): void {
  try {
    withMutex(mutexPath, callback, 0);
  } catch (error) {
    // Another hatrack process holds the mutex, or the repository is read-only. The next command retries.
    if (!(error instanceof Refusal) && getErrorCode(error) === undefined) throw error;
  }
}
