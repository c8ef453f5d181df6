import { join } from 'node:path';
import { isPersonalByName, SERVERS_PATH, WORKTREE_INCLUDE_PATH } from '../../claude/project-paths.ts';
import { detectDeployedProfile, readProfileTitle } from '../../deploy/deployed-profile.ts';
import { hasArgumentChange } from '../../deploy/profile-arguments.ts';
import { buildUserHookNotices, createSessionCheckRecords } from '../../deploy/session-check-hook.ts';
import { planSessionRemoval } from '../../launch/session-directories.ts';
import { type AppliedRecord, retainEntry } from '../../ownership/entries.ts';
import { isProjectLayer, isTeamLayer } from '../../ownership/layers.ts';
import { readExcludeList } from '../../project/git-excludes.ts';
import type { Plan } from '../../reconcile/plan/request.ts';
import { planChange } from '../../reconcile/plan-change.ts';
import { loadSourceIfValid } from '../../reconcile/source-profile.ts';
import { hasProfile } from '../../source/profiles.ts';
import type { ChangeRequest, ConflictChoices } from '../../state/change-request.ts';
import { getRetainedPaths, listExcludedPaths } from '../../state/git-exclude-list.ts';
import { BASE_OWNER } from '../../state/memory-names.ts';
import type { Project } from '../../state/project.ts';
import { lstatIfExists } from '../../system/files.ts';
import { Refusal } from '../../util/errors.ts';
import { SOURCE_FILE_NAME } from '../../util/file-names.ts';
import { isTracked } from '../../util/git-types.ts';
import { openWorkspace, type Workspace } from '../../workspace/workspace.ts';
import { inferCopiedRecords } from '../../worktrees/copied-files.ts';
import { planEject, releaseEntry } from './eject.ts';

export interface CleanOptions extends ConflictChoices {
  /** Converts base to unmanaged files, without markers or a lock. */
  eject?: boolean;
}

export function planClean(
  project: Project,
  { eject, ...choices }: CleanOptions,
): Plan & { sessionDirectoryCount: number } {
  const workspace = openWorkspace(project);
  const adoptedRecords = [
    ...inferLostRecords(workspace),
    ...createSessionCheckRecords(workspace),
    ...inferCopiedRecords(workspace),
  ];
  const request: ChangeRequest = {
    label: 'clean',
    acceptsMissingSource: true,
    profile: undefined,
    desired: [
      ...workspace.state.records.filter(isTeamLayer).map(retainEntry),
      ...listRecordsTrackedByGit(workspace).map(releaseEntry),
    ],
    adoptedRecords,
    revealedPaths: listExcludedOutputs(workspace, adoptedRecords),
    memory: { owner: BASE_OWNER, initialContent: 'empty' },
    choices,
    notices: buildUserHookNotices(),
  };
  const plan = eject ? planEject(workspace, request) : planChange(workspace, request);
  const sessionRemoval = planSessionRemoval(project);
  return {
    ...plan,
    steps: [...sessionRemoval.steps, ...plan.steps],
    notices: [...plan.notices, ...sessionRemoval.notices],
    changesArguments: hasArgumentChange(project, plan),
    sessionDirectoryCount: sessionRemoval.directories,
  };
}

/** Lists the repository paths of git-excluded outputs. The two fixed paths can outlive their records, with unmanaged entries. */
function listExcludedOutputs({ project, state, snapshot }: Workspace, adoptedRecords: AppliedRecord[]): string[] {
  if (!project.repository) return [];
  const excludeList = readExcludeList(project.repository);
  const recordedPaths = [...state.records, ...adoptedRecords].filter(isProjectLayer).map(({ path }) => path);
  const outputs = new Set(
    [...recordedPaths, SERVERS_PATH, WORKTREE_INCLUDE_PATH].map((path) => snapshot.getProjectFile(path).repositoryPath),
  );
  const retainedPaths = new Set(getRetainedPaths(project, excludeList));
  return listExcludedPaths(project, excludeList).filter(
    (path) => outputs.has(path) && !retainedPaths.has(path) && !isPersonalByName(path),
  );
}

/** On a branch without a source, items that another branch moved to a profile are tracked team files again. */
function listRecordsTrackedByGit({ project, state, snapshot }: Workspace): AppliedRecord[] {
  if (lstatIfExists(join(project.root, SOURCE_FILE_NAME))) return [];
  return state.records.filter(
    ({ layer, path }) => layer === 'personal' && !isPersonalByName(path) && isTracked(snapshot.getProjectFile(path)),
  );
}

/** If the manifest is lost, infers the managed entries from the source. */
function inferLostRecords(workspace: Workspace): AppliedRecord[] {
  const profile = workspace.state.manifest.profile === undefined ? readProfileTitle(workspace) : undefined;
  if (profile === undefined) return [];
  const source = loadSourceIfValid(workspace);
  if (source && hasProfile(source, profile)) return detectDeployedProfile(workspace, source).adoptedRecords;
  throw new Refusal(
    `The record of managed files is lost, and no valid source defines the deployed profile ${profile}.`,
    [`Restore a source that defines ${profile}, then run the command again.`],
  );
}
