// Checks the settings that a worktree or nested root inherits from the main checkout.
import { dirname, join } from 'node:path';
import { PERSONAL_SETTINGS_PATH } from '../claude/project-paths.ts';
import type { CompiledProfile } from '../compile/compile-profile.ts';
import { listGuards } from '../guards/guards.ts';
import { listRestrictions } from '../guards/restricting-settings.ts';
import { getGuardExposure, hasSettingValue, listWeakenings } from '../guards/weakening.ts';
import type { AppliedRecord } from '../ownership/entries.ts';
import { readManifest } from '../project/manifest.ts';
import { createProject } from '../project/open-project.ts';
import { type FileTree, overlayFiles } from '../session/file-tree.ts';
import { findGuardRegressions } from '../session/guard-regressions.ts';
import { describeRegression, type GuardViolation } from '../session/guard-violations.ts';
import { listSettingsDirectories } from '../session/guards/unmanaged-guards.ts';
import { createDefaultLaunch } from '../session/launch-options.ts';
import type { EffectiveSession } from '../session/model.ts';
import { resolveSession } from '../session/resolve-session.ts';
import { extractUnmanagedSettings } from '../session/unmanaged-items.ts';
import { findRepository, listLinkedWorktrees } from '../system/repository.ts';
import { SOURCE_FILE_NAME } from '../util/file-names.ts';
import { quoteShellWord } from '../util/text.ts';
import { openWorkspace, type Workspace } from '../workspace/workspace.ts';
import { createLocalRecordInferrer } from '../worktrees/copied-files.ts';
import { listEnclosingRoots } from '../worktrees/inherited-items.ts';
import { checkUserSettings } from './check-user-settings.ts';
import {
  addServers,
  createSettingsOverlay,
  type GuardBaseline,
  type GuardCheck,
  hasWeakeningSettings,
  readSettings,
} from './guard-check.ts';
import { compileSourceProfile } from './source-profile.ts';

/** Checks a worktree or nested root against what it would load if no other root had a profile. */
export function checkInheritedSettings(
  { workspace, baseline, files }: GuardCheck,
  session: EffectiveSession,
): GuardViolation[] {
  const omittedServers = baseline.compiled?.omittedServers ?? [];
  if (!workspace.primaryRoot) return [];
  const isAtRisk = omittedServers.length > 0 || hasWeakeningSettings(session);
  if (!isAtRisk && !canInheritWeakening(session)) return [];
  const roots = listEnclosingRoots(workspace);
  const standalone = resolveSession(
    omitManagedSettings(files, roots),
    addServers(session.context.launch, omittedServers),
  );
  const hints = [
    'For a session that inherits nothing, use hatrack run.',
    ...roots.flatMap(({ root }) => [
      'Or leave the other profile:',
      `hatrack deploy base --root ${quoteShellWord(root)}`,
    ]),
  ];
  const { root } = workspace.project;
  const regressions = findGuardRegressions(standalone, session, []);
  const violations =
    regressions.length > 0
      ? regressions.map((regression) => describeRegression(regression, root))
      : checkInheritedUserSettings(session, standalone, root, baseline.getProfile);
  return violations.map((violation) => ({ ...violation, hints }));
}

/** Whether the inherited settings could weaken a sandbox setting or restriction in the session's own local settings. */
function canInheritWeakening({ context: { files, root, inheritedRoot = root } }: EffectiveSession): boolean {
  if (inheritedRoot === root) return false;
  const settings = readSettings(files, root);
  const guards = [...listRestrictions(settings), ...listGuards(settings).filter(({ kind }) => kind === 'sandbox')];
  const protection = { guards, getOwnerSettings: () => settings, isUserOwned: true };
  return listWeakenings(readSettings(files, inheritedRoot), protection, () => ({})).length > 0;
}

/**
 * Checks the values that `session` inherits from another root's profile against the user's settings in the profile of
 * `root`. `standalone` is the session without that other profile.
 */
function checkInheritedUserSettings(
  session: EffectiveSession,
  standalone: EffectiveSession,
  root: string,
  getProfile: GuardBaseline['getProfile'],
): GuardViolation[] {
  if (!canInheritWeakening(session)) return [];
  const settings = readSettings(session.context.files, root);
  return checkUserSettings(
    session,
    root,
    { compiled: getProfile(), unmanagedSettings: [] },
    (_, weakening) => hasSettingValue(settings, weakening.guard) && !hasSettingValue(standalone.settings, weakening),
  );
}

/** Checks each linked worktree and nested root, because it inherits the main checkout's personal settings, which take precedence. */
export function checkWorktrees({ workspace, plan, baseline, files: plannedFiles }: GuardCheck): GuardViolation[] {
  const { project } = workspace;
  if (!project.repository || project.root !== project.clientProjectPath) return [];
  if (getGuardExposure(readSettings(plannedFiles, project.root)) === 'none') return [];
  const worktreeRoots = listLinkedWorktrees(project.repository).filter((root) => plannedFiles.stat(root));
  // The copied settings of an earlier profile are not guards of the worktree.
  const inferRecords = createLocalRecordInferrer(project);
  const copies = worktreeRoots
    .map((root) => ({ root, records: inferRecords(createProject(root, findRepository(root))) }))
    .filter(({ records }) => records.length > 0);
  const files = omitManagedSettings(plannedFiles, copies);
  const standaloneFiles = omitManagedSettings(files, [plan]);
  return [...worktreeRoots, ...listNestedRoots(workspace, files)].flatMap((root) => {
    const isWorktree = worktreeRoots.includes(root);
    const launch = createDefaultLaunch(isWorktree ? { ...project, worktreeRoot: root } : project, root);
    const session = resolveSession(files, launch);
    if (!hasWeakeningSettings(session) && !canInheritWeakening(session)) return [];
    // A worktree without a profile follows the main checkout, including its waivers.
    const waivers = hasDeployedProfile(root) ? [] : (baseline.getProfile()?.waivers ?? []);
    const hints = [
      'For a session that affects no other checkout, use hatrack run. Or remove the profile of that directory:',
      `hatrack clean --root ${quoteShellWord(root)}`,
    ];
    const standalone = resolveSession(standaloneFiles, launch);
    const regressions = findGuardRegressions(standalone, session, waivers);
    const getProfile = (): CompiledProfile | undefined => {
      const worktree = openWorkspace(createProject(root, findRepository(root)));
      return compileSourceProfile(worktree, worktree.state.manifest.profile);
    };
    const violations =
      regressions.length > 0
        ? regressions.map((regression) => describeRegression(regression, project.root, isWorktree ? root : undefined))
        : checkInheritedUserSettings(session, standalone, root, getProfile);
    return violations.map((violation) => (hasDeployedProfile(root) ? { ...violation, hints } : violation));
  });
}

/** Lists the subdirectories that have a source and deployed personal settings of their own. */
function listNestedRoots(workspace: Workspace, files: FileTree): string[] {
  const sourceDirectories = workspace.discovery.findFilesNamed(SOURCE_FILE_NAME).map(dirname);
  return [...new Set([...sourceDirectories, ...listSettingsDirectories(workspace)])]
    .filter((directory) => directory !== '.')
    .map((directory) => join(workspace.project.root, directory))
    .filter((root) => files.stat(join(root, PERSONAL_SETTINGS_PATH)) && hasDeployedProfile(root));
}

function hasDeployedProfile(root: string): boolean {
  return readManifest(createProject(root, findRepository(root))).profile !== undefined;
}

function omitManagedSettings(files: FileTree, roots: { root: string; records: AppliedRecord[] }[]): FileTree {
  const overlays = roots.map(({ root, records }) =>
    createSettingsOverlay(
      files,
      root,
      extractUnmanagedSettings(files.read(join(root, PERSONAL_SETTINGS_PATH)), records),
    ),
  );
  return overlayFiles(files, new Map(overlays));
}
