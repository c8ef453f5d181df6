import { join } from 'node:path';
import { PERSONAL_SETTINGS_PATH } from '../../claude/project-paths.ts';
import { getMemoryTarget } from '../../deploy/plan-deploy.ts';
import { listVariableSettings } from '../../deploy/variables.ts';
import { findExistingWorktree, resolvePlainLaunch } from '../../launch/worktree.ts';
import { loadOwnSource } from '../../load/load-source.ts';
import { findFollowedProject } from '../../project/client-worktrees.ts';
import { createDiskTree, overlaySteps } from '../../session/file-tree.ts';
import { listMissedPluginGuards } from '../../session/missed-plugin-guards.ts';
import type { EffectiveSession } from '../../session/model.ts';
import { resolveSession } from '../../session/resolve-session.ts';
import { hasGuard, isUserOwned } from '../../source/guards.ts';
import type { Section, Source } from '../../source/model.ts';
import { BASE_OWNER } from '../../state/memory-names.ts';
import type { Project } from '../../state/project.ts';
import { isInside, listAncestorDirectories } from '../../util/paths.ts';
import type { LaunchState } from './deploy-if-due.ts';
import { findMisresolvedProfile } from './inherited-paths.ts';
import { type LaunchInput, parseLaunchInput } from './launch-input.ts';
import { listGuardReadErrors } from './own-profile.ts';
import { hasStaleCopies } from './stale-copies.ts';

/**
 * A plain start needs a session that receives the whole deploy and in which the user's guards hold. Any other session
 * must start as with `run`.
 */
export async function needsRun(
  project: Project,
  { source, profile, plan }: LaunchState,
  input: LaunchInput,
  profileArguments: string[],
): Promise<boolean> {
  const profileInput = parseLaunchInput(profileArguments);
  // The client expands no variable in `env`, and reads only the last `--settings`.
  if (!plan || listVariableSettings(plan.env).length > 0 || (input.hasSettingsFlag && profileInput.hasSettingsFlag))
    return true;
  const worktree = input.worktree ?? profileInput.worktree;
  const sessionProject = worktree === undefined ? project : findExistingWorktree(project, worktree);
  if (sessionProject && hasStaleCopies(sessionProject, plan)) return true;
  const files = overlaySteps(createDiskTree(), plan.steps);
  const session = resolveSession(files, resolvePlainLaunch(project, worktree));
  const { launch } = session.context;
  if (launch.cwd !== plan.root) {
    const settingsPath = join(plan.root, PERSONAL_SETTINGS_PATH);
    const missesSettings =
      plan.records.some(({ path }) => path === PERSONAL_SETTINGS_PATH) &&
      !session.settingsFiles.some(({ file }) => file === settingsPath);
    // Outside git, the client gives a subdirectory its own memory directory, which every profile would share.
    const missesMemory = !project.isInGit && getMemoryTarget(source, profile).owner !== BASE_OWNER;
    if (missesSettings || missesMemory || findMisresolvedProfile(project)) return true;
  }
  if (skipsGuardPlugin(session, plan.root, source)) return true;
  if (worktree === undefined && isCheckedByDeploy(session, plan.root, source)) return false;
  const { listUnsafeGuards } = await import('./missing-guards.ts');
  // A worktree that follows the main checkout may have its own personal source, which the deploy has not read.
  return [findFollowedProject(project) ?? [], project].flat().some((owner) => {
    const ownSource = loadOwnSource(owner);
    return (
      listGuardReadErrors(ownSource).length > 0 ||
      listUnsafeGuards(project, ownSource, profile, session, worktree).length > 0
    );
  });
}

/** `run` passes by flag each plugin that a plain start would skip. */
function skipsGuardPlugin(session: EffectiveSession, root: string, { sections }: Source): boolean {
  const mayBeGuardPlugin = (section: Section): boolean =>
    !!section.skillPlugin || (section.kind === 'plugin' && hasGuard(section));
  return sections.some(mayBeGuardPlugin) && listMissedPluginGuards(session, root).length > 0;
}

/** A deploy checks the guards of a trusted session in `root`, or in a subdirectory that adds no configuration. */
function isCheckedByDeploy(session: EffectiveSession, root: string, { sections }: Source): boolean {
  const { files, launch, worktreeRoot } = session.context;
  const subdirectories = listAncestorDirectories(launch.cwd).filter((directory) => !isInside(directory, root));
  const dependsOnTrust = sections.some((section) => section.kind === 'agent' && isUserOwned(section));
  return (
    isInside(worktreeRoot, root) &&
    subdirectories.every((directory) => !files.stat(join(directory, '.claude'))) &&
    (!dependsOnTrust || session.isTrusted)
  );
}
