import type { CompiledProfile } from '../compile/compile-profile.ts';
import type { Grant } from '../compile/grants.ts';
import { compileWorkspaceProfile } from '../compile/read-context.ts';
import { loadValidSource } from '../load/load-valid-source.ts';
import { isTeamInstructions } from '../ownership/audience.ts';
import { planCheckoutRecord } from '../project/checkouts.ts';
import { getInheritedProfile } from '../project/client-worktrees.ts';
import { readManifest } from '../project/manifest.ts';
import { findProfileRename } from '../project/profile-renames.ts';
import { planDialogAnswerCache, planTrustRecord } from '../project/trust.ts';
import type { Plan } from '../reconcile/plan/request.ts';
import { planChange } from '../reconcile/plan-change.ts';
import { BASE_PROFILE, type Problem, type Source } from '../source/model.ts';
import { getMemoryOwner, hasProfile } from '../source/profiles.ts';
import type { ChangeRequest, ConflictChoices, MemoryTarget, PlanOverrides } from '../state/change-request.ts';
import type { Project } from '../state/project.ts';
import { Refusal } from '../util/errors.ts';
import type { JsonObject } from '../util/json.ts';
import { filterTeamFiles, omitVisibleFlags, openWorkspace, type Workspace } from '../workspace/workspace.ts';
import { findInheritedProject, inferCopiedRecords } from '../worktrees/copied-files.ts';
import { type DeployedProfile, detectDeployedProfile } from './deployed-profile.ts';
import { findDormantGuards } from './dormant-guards.ts';
import { buildApprovalNotices, buildInheritanceNotices, buildOneTimeNotices, buildPluginNotices } from './notices.ts';
import { hasArgumentChange } from './profile-arguments.ts';
import { selectProfile } from './select-profile.ts';
import { isAutomaticSelection, resolveSelection, selectAutomatically } from './selection.ts';
import { retainSwitchCommand } from './session-check-hook.ts';
import { buildShadowingNotices } from './shadowed-items.ts';
import { assertNoGuardWithheld, buildWithheldNotices } from './trust-notices.ts';
import { buildLiteralEnvNotices, describeUnsetServerVariables, getProfileEnv } from './variables.ts';

export interface DeployOptions extends ConflictChoices {
  /** A profile name, or a comma-separated list of names. Defaults to the result of `resolveSelection`. */
  profile?: string;
  /** Selects by `when` and `default`, even if a profile was deployed by name. */
  auto?: boolean;
  /** Deploys as if the project were trusted, and records that trust. */
  trust?: boolean;
}

export interface DeployPlan extends Plan {
  warnings: Problem[];
  withheld: Grant[];
  /** The profile's `env` setting. */
  env?: JsonObject;
}

/** A workspace with its source and its deployed profile. */
export interface ProjectContext extends DeployedProfile {
  workspace: Workspace;
  source: Source;
}

export function openProjectContext(project: Project): ProjectContext {
  const workspace = openWorkspace(project);
  return createProjectContext(workspace, loadValidSource(project, workspace.discovery));
}

/**
 * The main checkout's profile counts as deployed in a worktree that follows it. So it does in any other worktree with
 * copies of its files, unless the user's own sources select a profile there.
 */
export function createProjectContext(workspace: Workspace, source: Source): ProjectContext {
  const mainProject = findInheritedProject(workspace);
  const copiedRecords = inferCopiedRecords(workspace);
  const followsMain = !!mainProject && getInheritedProfile(workspace.project) !== undefined;
  if (!mainProject || (copiedRecords.length === 0 && !followsMain))
    return { workspace, source, ...detectDeployedProfile(workspace, source) };
  const inheritsProfile = followsMain || selectAutomatically(workspace.project, source).reason === 'fallback';
  const profile = inheritsProfile ? readManifest(mainProject).profile : undefined;
  return {
    workspace,
    source,
    currentProfile: profile && hasProfile(source, profile) ? profile : undefined,
    adoptedRecords: copiedRecords,
  };
}

/** `requestOverrides` is for a command that deploys as part of its own change. */
export function planDeploy(
  projectContext: ProjectContext,
  options: DeployOptions,
  requestOverrides: Partial<ChangeRequest> = {},
): DeployPlan {
  const { workspace } = projectContext;
  const context = options.trust
    ? { ...projectContext, workspace: { ...workspace, assumesTrust: true } }
    : projectContext;
  const { plan, isAutomatic } = compileAndPlanDeploy(context, options, requestOverrides);
  assertNoGuardWithheld(workspace.project, plan.withheld, 'deploy', plan.profile, isAutomatic);
  const trustSteps = (options.trust ? planTrustRecord : planDialogAnswerCache)(workspace.project);
  return { ...plan, steps: [...trustSteps, ...planCheckoutRecord(workspace.project), ...plan.steps] };
}

/** Like `planDeploy`, but also returns the compiled profile that the plan was made from. */
export function compileAndPlanDeploy(
  projectContext: ProjectContext,
  options: DeployOptions,
  requestOverrides: Partial<ChangeRequest> = {},
): { plan: DeployPlan; compiled: CompiledProfile; isAutomatic: boolean } {
  const { workspace, source } = projectContext;
  const { adoptedRecords = [], hiddenPaths = [], notices = [] } = requestOverrides;
  const selection =
    options.profile === undefined ? resolveSelection(projectContext, options.auto || undefined) : undefined;
  if (selection && !hasProfile(source, selection.profile)) assertNotRenamed(projectContext, selection.profile);
  const profile = selectProfile(source, options.profile, selection?.profile);
  const overrides = { ...requestOverrides, adoptedRecords: [...projectContext.adoptedRecords, ...adoptedRecords] };
  const compiled = compileWorkspaceProfile(workspace, source, profile, overrides);
  const { withheld } = compiled.untrustedGrants;
  const env = getProfileEnv(compiled);
  const isAutomatic = !!selection && isAutomaticSelection(selection);
  const request: ChangeRequest = {
    label: `deploy ${profile}`,
    // A deploy that is part of another command has that command's label.
    acceptsMissingSource: requestOverrides.label === undefined,
    profile,
    isAutomatic,
    desired: retainSwitchCommand(workspace, compiled.entries),
    memory: getMemoryTarget(source, profile),
    choices: options,
    commitsTeamFiles: source.options.commit === true,
    oneTimeNotices: { ...buildOneTimeNotices(workspace, source, compiled), ...buildPluginNotices(source) },
    retainedPaths: projectContext.retainedPaths,
    ...overrides,
    notices: [
      ...compiled.notices,
      ...buildWithheldNotices(workspace.project, withheld, 'deploy', profile, isAutomatic),
      ...describeUnsetServerVariables(workspace, compiled),
      ...buildLiteralEnvNotices(env),
      ...buildInheritanceNotices(workspace, compiled),
      ...buildShadowingNotices(workspace, compiled),
      ...Object.values(buildApprovalNotices(workspace, compiled, 'new')).flat(),
      ...notices,
    ],
  };
  const plan = planChange(workspace, request, source, {
    compiled,
    compileBase: () =>
      (profile === BASE_PROFILE ? compiled : compileWorkspaceProfile(workspace, source, BASE_PROFILE, overrides))
        .entries,
    getProfile: () => compiled,
  });
  // The next deploy would find these paths free and move the profile's content to them, so this one replans now.
  const freedPaths = findRemovedTeamFiles(workspace, overrides, plan).filter((path) => !hiddenPaths.includes(path));
  if (freedPaths.length > 0) {
    const nextContext = { ...projectContext, workspace: omitVisibleFlags(workspace, freedPaths) };
    return compileAndPlanDeploy(nextContext, options, {
      ...requestOverrides,
      hiddenPaths: [...hiddenPaths, ...freedPaths],
    });
  }
  return {
    isAutomatic,
    plan: {
      ...plan,
      withheld,
      env,
      changesArguments: hasArgumentChange(workspace.project, plan, overrides.rewrites, source),
      warnings: [
        ...source.problems,
        ...findDormantGuards(workspace.project.root, source, 'warning'),
        ...compiled.warnings,
      ],
    },
    compiled,
  };
}

/** A command that changes nothing, such as `diff`, has not applied the pending renames. */
function assertNotRenamed({ workspace, source }: ProjectContext, profile: string): void {
  const rename = findProfileRename(workspace.project, source, profile);
  if (rename)
    throw new Refusal(`Your profile ${rename.from} was renamed to ${rename.to}.`, [
      'hatrack status    applies the rename to this project',
    ]);
}

/** Returns the repository paths of the files that `plan` removes and that are team files only while they exist. */
function findRemovedTeamFiles(workspace: Workspace, overrides: PlanOverrides, plan: Plan): string[] {
  const { snapshot } = workspace;
  const untrackedPaths = plan.files
    .filter(({ action, layer, path }) => action === 'remove' && layer === 'project' && !isTeamInstructions(path))
    .map(({ path }) => path)
    .filter((path) => snapshot.getProjectFile(path).gitStatus === 'untracked');
  return [...filterTeamFiles(workspace, overrides, untrackedPaths)].flatMap(
    (path) => snapshot.getProjectFile(path).repositoryPath ?? [],
  );
}

/** If `profile` is a comma-separated list, its first name determines the memory. */
export function getMemoryTarget(source: Source, profile: string): MemoryTarget {
  const owner = getMemoryOwner(source, profile.split(',')[0] as string);
  return { owner, initialContent: source.options.memory === 'empty' ? 'empty' : 'copy' };
}
