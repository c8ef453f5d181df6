import { assertHatrackDirectoryCheckedOut } from '../load/sparse-checkout.ts';
import { isTeamFile, isTeamInstructions, ORIGINALLY_VISIBLE_MARK } from '../ownership/audience.ts';
import type { Destination } from '../ownership/destination.ts';
import { type AppliedRecord, mergeRecords } from '../ownership/entries.ts';
import { type Discovery, discoverFiles } from '../project/discover.ts';
import { assertValidRoot } from '../project/open-project.ts';
import { findPrimaryRoot, type PrimaryRoot } from '../project/primary-root.ts';
import type { PlanOverrides } from '../state/change-request.ts';
import { type Project, toRootRelativePath } from '../state/project.ts';
import type { ProjectState } from '../state/project-state.ts';
import { findIgnoreRules } from '../system/git.ts';
import { readState } from './read-state.ts';
import { createSnapshot, type Snapshot } from './snapshot.ts';

/** A project at one point in time. Each file is read once, on first use. */
export interface Workspace {
  readonly project: Project;
  readonly discovery: Discovery;
  readonly snapshot: Snapshot;
  readonly state: ProjectState;
  /** The root that owns the repository's memory and local-scope servers. Undefined if it is this root. */
  readonly primaryRoot: PrimaryRoot | undefined;
  /** Profiles compile as if the project were trusted. */
  readonly assumesTrust: boolean;
  /** The user's own configuration must not affect the result. */
  readonly isTeamOnly: boolean;
}

/** With `isTeamOnly`, the workspace has no personal state, as in a fresh clone, and does not depend on trust. */
export function openWorkspace(
  project: Project,
  discovery: Discovery = discoverFiles(project),
  isTeamOnly = false,
): Workspace {
  assertValidRoot(project);
  assertHatrackDirectoryCheckedOut(project, discovery);
  const snapshot = createSnapshot(project, discovery.git);
  const state = readState(project, snapshot, isTeamOnly);
  return {
    project,
    discovery,
    snapshot,
    state,
    primaryRoot: findPrimaryRoot(project),
    assumesTrust: isTeamOnly,
    isTeamOnly,
  };
}

export function getEffectiveRecords({ state }: Workspace, { adoptedRecords }: PlanOverrides): AppliedRecord[] {
  return adoptedRecords?.length ? mergeRecords(state.records, adoptedRecords) : state.records;
}

/** Returns the `paths` that are team files, regardless of their desired entries. */
export function filterTeamFiles(workspace: Workspace, overrides: PlanOverrides, paths: Iterable<string>): Set<string> {
  const { project, snapshot, state } = workspace;
  const hiddenPaths = (overrides.hiddenPaths ?? []).map((path) => toRootRelativePath(project, path));
  const managedPaths = new Set([...getEffectiveRecords(workspace, overrides).map(({ path }) => path), ...hiddenPaths]);
  const isTeamPath = (path: string): boolean => {
    const isIgnored = isTeamInstructions(path) && isGitIgnored(workspace, snapshot.getProjectFile(path));
    return isTeamFile(path, snapshot.getProjectFile(path), {
      prefix: project.prefix,
      createdPaths: managedPaths,
      originalMarks: state.manifest.originalState,
      isIgnored,
    });
  };
  return new Set([...paths].filter(isTeamPath));
}

/** Returns `workspace` without the `FOUND_VISIBLE` mark of `paths`, which are repository paths. */
export function omitVisibleFlags(workspace: Workspace, paths: string[]): Workspace {
  const { state } = workspace;
  const found = { ...state.manifest.originalState };
  for (const path of paths) found[path] = found[path]?.filter((flag) => flag !== ORIGINALLY_VISIBLE_MARK) ?? [];
  return { ...workspace, state: { ...state, manifest: { ...state.manifest, originalState: found } } };
}

const isIgnoredCache = new WeakMap<Destination, boolean>();

function isGitIgnored({ project }: Workspace, destination: Destination): boolean {
  const { content, gitStatus, repositoryPath = '' } = destination;
  if (!project.isInGit || content !== undefined) return project.isInGit && !gitStatus;
  return isIgnoredCache.getOrInsertComputed(destination, () =>
    findIgnoreRules(project.worktreeRoot, [repositoryPath]).some(({ pattern }) => !pattern.startsWith('!')),
  );
}
