import { assertRenamesApplicable } from '../../deploy/follow-renames.ts';
import { followPendingRenames } from '../../deploy/pending-renames.ts';
import type { DeployPlan } from '../../deploy/plan-deploy.ts';
import { addProfileArguments } from '../../deploy/profile-arguments.ts';
import { findExistingWorktree } from '../../launch/worktree.ts';
import { loadOwnSource } from '../../load/load-source.ts';
import { findFollowedProject } from '../../project/client-worktrees.ts';
import { buildMissingFileWarnings } from '../../project/hidden-file-copies.ts';
import { readManifest } from '../../project/manifest.ts';
import { openProject } from '../../project/open-project.ts';
import { hasPersonalSource } from '../../project/source-locations.ts';
import type { Project } from '../../state/project.ts';
import type { Invocation } from '../../terminal/invocation.ts';
import { deployIfDue } from './deploy-if-due.ts';
import { decideAfterError, describeError, type Failure } from './failure.ts';
import { findMisresolvedProfile, findUninheritedProfile } from './inherited-paths.ts';
import type { LaunchInput } from './launch-input.ts';
import { assertNoGuardSourceMissing } from './missing-source.ts';
import { needsRun } from './needs-run.ts';
import { listGuardKeys } from './own-profile.ts';

export type LaunchDecision = {
  /** The deploy that was made, or that a dry run would make. It has no steps if nothing is due. */
  plan?: DeployPlan;
  messages: string[];
} & (
  | { action: 'start' | 'deploy'; profile?: string; profileArguments: string[] }
  | { action: 'run'; profile: string; profileArguments: string[]; project: Project }
  | Failure
);

/** Decides how the client starts. Unless `invocation` is a dry run, also makes the deploy that is due. */
export async function decideLaunch(input: LaunchInput, invocation: Invocation): Promise<LaunchDecision> {
  const messages: string[] = [];
  if (input.isSubcommand) return { action: 'start', profileArguments: [], messages };
  const isDryRun = invocation.hasFlag('dryRun');
  let project: Project | undefined;
  let plan: DeployPlan | undefined;
  try {
    project = openProject(input.root);
    const startRoot = project.root;
    const worktreeProject = findExistingWorktree(project, input.worktree);
    if (worktreeProject && isIndependentWorktree(worktreeProject, project)) project = worktreeProject;
    const deployedProject = findFollowedProject(project) ?? project;
    messages.push(...buildMissingFileWarnings(deployedProject));
    for (const owner of new Set([deployedProject, worktreeProject ?? project]))
      assertNoGuardSourceMissing(owner, startRoot);
    if (isDryRun) await assertRenamesApplicable(deployedProject);
    else messages.push(...(await followPendingRenames(deployedProject)));
    const state = await deployIfDue(deployedProject, isDryRun);
    if (!state) {
      const profile = findMisresolvedProfile(project) ?? findUninheritedProfile(project);
      return {
        ...(profile ? { action: 'run', profile, project } : { action: 'start' }),
        profileArguments: [],
        messages,
      };
    }
    const { source, profile, error } = state;
    plan = state.plan;
    if (error)
      messages.push(`${profile} cannot be deployed, so using hatrack run. ${await describeError(error, invocation)}`);
    const { args: profileArguments, notices } = addProfileArguments(project, source, profile, []);
    const decision = { profile, profileArguments, plan, messages };
    // `run` prints `notices` itself.
    if (await needsRun(project, state, input, profileArguments)) return { ...decision, action: 'run', project };
    messages.push(...notices.map((notice) => notice.replace('\n', ' ')));
    return { ...decision, action: plan && changesOutputs(plan) ? 'deploy' : 'start' };
  } catch (error) {
    return { ...(await decideAfterError(error, project, input, invocation)), plan, messages };
  }
}

/** A plan that changes no output may still have steps, as to record a one-time notice as shown. */
export function changesOutputs({ files, profile, previousProfile }: DeployPlan): boolean {
  return files.length > 0 || profile !== previousProfile;
}

/** A worktree that `--worktree` reopens is the session's project if it has its own deploy or its own guards. */
function isIndependentWorktree(worktreeProject: Project, startProject: Project): boolean {
  const listKeys = (project: Project): Set<string> => listGuardKeys(project, loadOwnSource(project));
  return (
    readManifest(worktreeProject).profile !== undefined ||
    (hasPersonalSource(worktreeProject.root) && !listKeys(worktreeProject).isSubsetOf(listKeys(startProject)))
  );
}
