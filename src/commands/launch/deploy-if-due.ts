import { listDeployedProfileRenames } from '../../deploy/follow-renames.ts';
import { matchesCondition } from '../../deploy/match-condition.ts';
import { type DeployPlan, openProjectContext, type ProjectContext, planDeploy } from '../../deploy/plan-deploy.ts';
import { selectProfile } from '../../deploy/select-profile.ts';
import { resolveSelection } from '../../deploy/selection.ts';
import { loadOwnSource } from '../../load/load-source.ts';
import { getMirrorPath, readManifest, readManifestFile } from '../../project/manifest.ts';
import { hasAnySource } from '../../project/open-project.ts';
import { renameInProfileList } from '../../project/profile-renames.ts';
import { executeChange, previewChange } from '../../reconcile/execute.ts';
import type { Source } from '../../source/model.ts';
import type { Project } from '../../state/project.ts';
import { runGit } from '../../system/git.ts';
import { findCommit } from '../../system/git-revision.ts';
import { hasStash } from '../../system/repository.ts';
import { Refusal } from '../../util/errors.ts';

export interface LaunchState {
  source: Source;
  profile: string;
  /** Undefined if the profile cannot be deployed. */
  plan?: DeployPlan;
  /** Why the deploy was refused. */
  error?: unknown;
}

/** Ends a change that is not to be planned. */
class SkippedDeploy extends Error {}

/**
 * Makes the deploy that is due in `project`, if it changes only personal files. Returns undefined if the user has not
 * deployed there and the user's own sources select nothing.
 */
export async function deployIfDue(project: Project, isDryRun: boolean): Promise<LaunchState | undefined> {
  if (!mayHaveProfile(project)) return undefined;
  // A real launch has applied these renames already.
  const renames = isDryRun ? listDeployedProfileRenames(project) : [];
  let state: LaunchState | undefined;
  try {
    // The plan is the only exact test for a due deploy. With nothing due, it has no steps.
    const plan = await (isDryRun ? previewChange : executeChange)(project, (currentProject) => {
      state = undefined;
      const context = openProjectContext(currentProject);
      context.currentProfile &&= renames.reduce(renameInProfileList, context.currentProfile);
      const isFirstDeploy = context.currentProfile === undefined;
      const { profile, reason } = resolveSelection(context, isFirstDeploy || undefined);
      if (isFirstDeploy && reason === 'fallback') throw new SkippedDeploy();
      state = { source: context.source, profile: selectProfile(context.source, undefined, profile) };
      // A directory outside git may be the parent of other projects, whose sessions would load its files.
      if (isFirstDeploy && !project.isInGit) throw new SkippedDeploy();
      const options = { auto: isFirstDeploy, protectsCaller: true };
      const deployPlan = planDeploy(context, options, { renames });
      assertOnlyPersonalChanges(context, deployPlan);
      assertNoStashedOutput(context, deployPlan);
      return deployPlan;
    });
    return state && { ...state, plan };
  } catch (error) {
    if (error instanceof SkippedDeploy) return state;
    if (state) return { ...state, error };
    throw error;
  }
}

/** Decides without reading the project's source, so that a project that the user has not opted into has no effect. */
export function mayHaveProfile(project: Project): boolean {
  if (!hasAnySource(project)) return false;
  if (readManifest(project).profile !== undefined) return true;
  if (readManifestFile(getMirrorPath(project)).value?.profile !== undefined) return true;
  const { own, problems } = loadOwnSource(project);
  return (
    !!own.default ||
    own.conditions.some((condition) => matchesCondition(project, condition)) ||
    // An error may hide a directive. The complete load reports it.
    problems.some(({ severity }) => severity === 'error')
  );
}

function assertOnlyPersonalChanges({ workspace }: ProjectContext, plan: DeployPlan): void {
  const visibleFile = plan.files.find(
    ({ layer, path }) =>
      layer !== 'local' && (layer !== 'personal' || workspace.snapshot.getProjectFile(path).gitStatus !== undefined),
  );
  if (visibleFile) throw new Refusal(`It would change ${visibleFile.path}, which git sees.`);
}

/** `git stash pop` fails if a file that `git stash --all` has removed exists again. */
function assertNoStashedOutput({ workspace: { project, state } }: ProjectContext, { files }: DeployPlan): void {
  const { prefix, repository, worktreeRoot } = project;
  const deployedPaths = new Set(state.records.map(({ path }) => path));
  const missingFiles = files.filter(({ action, path }) => action === 'create' && deployedPaths.has(path));
  // The third parent of a stash has its untracked and ignored files.
  const commit =
    missingFiles.length > 0 && repository && hasStash(repository) && findCommit(worktreeRoot, 'refs/stash^3');
  if (!commit) return;
  const stashedPaths = new Set(
    runGit(worktreeRoot, ['ls-tree', '-r', '-z', '--name-only', commit]).toString().split('\0'),
  );
  const stashedFile = missingFiles.find(({ path }) => stashedPaths.has(prefix + path));
  if (stashedFile) throw new Refusal(`It would create ${stashedFile.path}, so git stash pop would fail.`);
}
