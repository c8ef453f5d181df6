import { dirname, join } from 'node:path';
import { PERSONAL_SETTINGS_PATH, TEAM_SETTINGS_PATH } from '../claude/project-paths.ts';
import { findFatalIssue } from '../claude/voided-settings.ts';
import { isHookSelector } from '../documents/selector.ts';
import { getGuardExposure, hasSettingValue } from '../guards/weakening.ts';
import { createDiskTree, type FileTree, overlaySteps } from '../session/file-tree.ts';
import { formatOriginPath, type GuardViolation } from '../session/guard-violations.ts';
import { listSettingsDirectories } from '../session/guards/unmanaged-guards.ts';
import { createDefaultLaunch } from '../session/launch-options.ts';
import type { EffectiveSession } from '../session/model.ts';
import { resolveSession } from '../session/resolve-session.ts';
import { getUnmanagedSettings } from '../session/unmanaged-items.ts';
import { getWorkspaceDiskTree } from '../session/workspace-session.ts';
import { isObject, tryParseJson } from '../util/json.ts';
import type { Workspace } from '../workspace/workspace.ts';
import { findAgentOverrides, type SessionSources } from './agent-overrides.ts';
import { checkAgainstBase } from './check-base-guards.ts';
import { checkInheritedSettings, checkWorktrees } from './check-inherited-guards.ts';
import { checkLiveRuns } from './check-live-runs.ts';
import { checkRemovedScripts } from './check-removed-scripts.ts';
import { checkSharedServers } from './check-shared-servers.ts';
import { checkUserSettings } from './check-user-settings.ts';
import { type GuardBaseline, type GuardCheck, readSettings } from './guard-check.ts';
import type { Plan } from './plan/request.ts';

/** Keyed by a plan's `changes`, which copies of the plan share. */
const checkedDiskTrees = new WeakMap<Plan['changes'], FileTree>();

/** Returns the view of the disk that `checkGuards` has read for `plan`, or a new one. Its files may predate the plan's writes. */
export function getPlanDiskTree({ changes }: Plan): FileTree {
  return checkedDiskTrees.get(changes) ?? createDiskTree();
}

/** Returns `plan` with the guards that it would break, in the project root, a subdirectory or another checkout. */
export function checkGuards(workspace: Workspace, plan: Plan, baseline: GuardBaseline): Plan {
  const addsSetting = plan.changes.some(
    ({ path, action }) => action !== 'remove' && (path === PERSONAL_SETTINGS_PATH || path.endsWith(TEAM_SETTINGS_PATH)),
  );
  // `clean` only removes settings, so it always leads out of a refusal.
  if (plan.conflicts.length > 0 || !(baseline.compiled || addsSetting)) return plan;
  const disk = getWorkspaceDiskTree(workspace);
  checkedDiskTrees.set(plan.changes, disk);
  const files = overlaySteps(disk, plan.steps);
  const check = { workspace, plan, baseline, files };
  // Trust only adds to what the project can do, and assuming it saves reading the client's state file.
  const session = resolveSession(files, { ...createDefaultLaunch(workspace.project), isTrusted: true });
  const voidedFile = findVoidedSettings(check);
  const violations = voidedFile
    ? [voidedFile]
    : [
        ...checkAgainstBase(check, session),
        ...checkInheritedSettings(check, session),
        ...checkWorktrees(check),
        ...checkSharedServers(check),
        ...checkLiveRuns(plan, session),
        ...checkRemovedScripts(check, session),
      ];
  if (violations.length === 0) violations.push(...checkUserContent(check, session), ...checkAgents(check, session));
  const hookNotice = describeDisabledHooks(plan, session);
  return {
    ...plan,
    guardViolations: [...new Map(violations.map((violation) => [violation.message, violation])).values()],
    ...(hookNotice && { hasDisabledHooks: true, notices: [...plan.notices, hookNotice] }),
  };
}

/** An invalid value voids every hook and mask in the personal settings, whether or not there is a guard among them. */
function findVoidedSettings({ plan, files }: GuardCheck): GuardViolation | undefined {
  if (!plan.records.some(({ path }) => path === PERSONAL_SETTINGS_PATH)) return undefined;
  const settings = readSettings(files, plan.root);
  const issue = isObject(settings) ? findFatalIssue(settings) : undefined;
  return (
    issue && {
      message: `${PERSONAL_SETTINGS_PATH} is invalid, so no hook or mask in it would apply. ${issue.fileIgnoredCause}`,
      hints: [`${issue.hint} Then run the command again.`],
    }
  );
}

/** Checks the settings of the root and of each subdirectory that has some. Reads the user's only if one is at risk. */
function checkUserContent(
  { workspace, plan, baseline, files }: GuardCheck,
  session: EffectiveSession,
): GuardViolation[] {
  const writtenDirectories = plan.files.flatMap(({ path }) =>
    path.endsWith(`/${TEAM_SETTINGS_PATH}`) ? dirname(dirname(path)) : [],
  );
  const disk = getWorkspaceDiskTree(workspace);
  return [...new Set(['.', ...listSettingsDirectories(workspace), ...writtenDirectories])].flatMap((directory) => {
    const cwd = join(plan.root, directory);
    // The compiler has repaired the personal settings of a deploy.
    const paths = baseline.compiled ? [TEAM_SETTINGS_PATH] : [TEAM_SETTINGS_PATH, PERSONAL_SETTINGS_PATH];
    if (paths.every((path) => getGuardExposure(readSettings(files, cwd, path)) === 'none')) return [];
    return checkUserSettings(
      directory === '.' ? session : resolveSession(files, { ...session.context.launch, cwd }),
      plan.root,
      { compiled: baseline.getProfile(), unmanagedSettings: [getUnmanagedSettings(workspace)] },
      ({ file = '' }, setting) => !hasSettingValue(tryParseJson(disk.read(file)), setting),
    );
  });
}

/** Checks the agents of the root and of each subdirectory that has some. */
function checkAgents({ workspace, plan, baseline, files }: GuardCheck, session: EffectiveSession): GuardViolation[] {
  const getSources = (): SessionSources => ({
    sections: baseline.getProfile()?.resolved.sections ?? [],
    unmanagedSettings: [getUnmanagedSettings(workspace)],
  });
  return ['.', ...listSettingsDirectories(workspace)]
    .map((directory) => join(plan.root, directory))
    .filter((cwd) => files.list(join(cwd, '.claude/agents')).length > 0)
    .flatMap((cwd) =>
      findAgentOverrides(
        cwd === plan.root ? session : resolveSession(files, { ...session.context.launch, cwd }),
        getSources,
      ),
    );
}

/** Returns a notice if the client will not run the hooks that `plan` adds. */
function describeDisabledHooks({ changes, root }: Plan, session: EffectiveSession): string | undefined {
  if (!changes.some(({ selector, action }) => isHookSelector(selector) && action !== 'remove')) return undefined;
  if (!session.settings.disableAllHooks && !session.settings.allowManagedHooksOnly) return undefined;
  const cause = session.hooks.find((hook) => hook.cause?.type === 'hooks-disabled')?.cause;
  return (
    cause &&
    `Claude Code will not run the profile's hooks, because ${cause.description} in ${formatOriginPath(cause.origin, root)}.`
  );
}
