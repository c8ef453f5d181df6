import { join } from 'node:path';
import { PERSONAL_SETTINGS_PATH } from '../claude/project-paths.ts';
import type { Waiver } from '../guards/waivers.ts';
import type { DesiredEntry } from '../ownership/entries.ts';
import type { PluginInstallation } from '../ownership/plugin-installation.ts';
import { findAgentOverrides } from '../reconcile/agent-overrides.ts';
import { checkUserSettings, type UserContent } from '../reconcile/check-user-settings.ts';
import {
  type FileTree,
  type OverlayFile,
  overlayFiles,
  overlayInstallations,
  resolveLinks,
} from '../session/file-tree.ts';
import { findGuardRegressions, type GuardRegression } from '../session/guard-regressions.ts';
import { assertNoViolations, describeRegression, type GuardViolation } from '../session/guard-violations.ts';
import type { LaunchOptions, SettingSource } from '../session/launch-options.ts';
import type { EffectiveSession } from '../session/model.ts';
import { resolveSession } from '../session/resolve-session.ts';
import type { JsonObject } from '../util/json.ts';
import { buildCollisionHints } from './name-collisions.ts';

/** What `run` adds to the user's own command line. */
export interface PlannedLaunch {
  /** The entries of each session directory, by its real path. */
  directories: Map<string, DesiredEntry[]>;
  installations: PluginInstallation[];
  pluginDirectories: string[];
  servers: JsonObject;
  settings: JsonObject;
  /** The user's setting sources, without `local` if the deployed profile's settings must not load. */
  settingSources: SettingSource[];
}

export interface LaunchBaseline {
  /** The user's own command line on the disk as it is. */
  deployed: EffectiveSession;
  /** The user's own command line, if no profile were deployed. */
  undeployed: EffectiveSession;
  /** Base's settings and the user's `--settings`, with the paths that they have in the session. */
  baseSettings: JsonObject;
  /** The same for the profile, without the masks that `run` adds. */
  profileSettings: JsonObject;
  /** The directories whose local settings `run` passes in `--settings`. */
  carriedDirectories: string[];
  waivers: readonly Waiver[];
  userContent: UserContent;
}

/** Throws unless each guard of the user's, of base and of `profile` holds in the session that `planned` starts. */
export function assertGuardsHold(
  planned: PlannedLaunch,
  baseline: LaunchBaseline,
  profile: string,
  root: string,
): void {
  // The user can accept the client's trust dialog during the launch, and the project's plugins then load.
  const violations = [...new Set([baseline.deployed.isTrusted, true])].flatMap((isTrusted) =>
    listViolations(planned, baseline, isTrusted, profile, root),
  );
  assertNoViolations(
    [...new Map(violations.map((violation) => [violation.message, violation])).values()],
    `Profile "${profile}" was not started.`,
  );
}

/** Returns the session that `planned` starts. `launch` is the user's own command line. */
export function resolvePlannedSession(
  planned: PlannedLaunch,
  files: FileTree,
  launch: LaunchOptions,
): EffectiveSession {
  return resolveSession(overlayDirectories(files, planned), {
    ...addDirectories(addServers(launch, planned), planned),
    settings: { values: planned.settings },
    settingSources: planned.settingSources,
  });
}

function addServers(launch: LaunchOptions, { servers }: PlannedLaunch): LaunchOptions {
  return { ...launch, mcpConfig: [{ values: { mcpServers: servers } }, ...(launch.mcpConfig ?? [])] };
}

function addDirectories(launch: LaunchOptions, { directories, pluginDirectories }: PlannedLaunch): LaunchOptions {
  return {
    ...launch,
    addDirectories: [...directories.keys(), ...(launch.addDirectories ?? [])],
    pluginDirectories: [...pluginDirectories, ...(launch.pluginDirectories ?? [])],
  };
}

function listViolations(
  planned: PlannedLaunch,
  baseline: LaunchBaseline,
  isTrusted: boolean,
  profile: string,
  root: string,
): GuardViolation[] {
  const launch = { ...baseline.deployed.context.launch, isTrusted };
  const userLaunch = addServers(launch, planned);
  const profileLaunch = addDirectories(userLaunch, planned);
  const candidate = resolvePlannedSession(planned, baseline.deployed.context.files, launch);
  const files = omitLocalSettings(baseline.undeployed.context.files, baseline.carriedDirectories);
  const base = resolveSession(files, { ...userLaunch, settings: { values: baseline.baseSettings } });
  const intended = resolveSession(overlayDirectories(files, planned), {
    ...profileLaunch,
    settings: { values: baseline.profileSettings },
  });
  const deployHints = buildCollisionHints(profile, false);
  // `checkNameCollisions` has compared each shadowed item with the project's copy, in which paths are not rewritten.
  const profileRegressions = findGuardRegressions(intended, candidate, []).filter(
    ({ guard, cause }) => !(guard.item?.owner === 'flag' && cause.type === 'shadowed'),
  );
  const baseRegressions = findGuardRegressions(base, candidate, baseline.waivers).filter(
    ({ guard }) => !profileRegressions.some((regression) => regression.guard.id === guard.id),
  );
  // The deployed profile, or a mask for it, causes a regression that the intended session does not have.
  const isCausedByDeploy = ({ guard }: GuardRegression): boolean =>
    !findGuardRegressions(intended, intended, []).some((regression) => regression.guard.id === guard.id);
  const violations = [
    ...profileRegressions.map((regression) => ({
      ...describeRegression(regression, root),
      ...(isCausedByDeploy(regression) && { hints: deployHints }),
    })),
    ...baseRegressions.map((regression) => describeRegression(regression, root)),
  ];
  if (violations.length > 0) return violations;
  const { compiled, unmanagedSettings } = baseline.userContent;
  return [
    ...checkUserSettings(candidate, root, baseline.userContent, () => false),
    ...findAgentOverrides(candidate, () => ({
      sections: compiled?.resolved.sections ?? [],
      unmanagedSettings,
      entries: compiled?.entries,
    })),
  ];
}

function overlayDirectories(files: FileTree, { directories, installations }: PlannedLaunch): FileTree {
  const changes = new Map<string, OverlayFile | undefined>();
  for (const [directory, entries] of directories) {
    // Hides the files of an earlier run.
    changes.set(directory, undefined);
    for (const { path, body } of entries) changes.set(join(directory, path), { content: body });
  }
  return overlayFiles(overlayInstallations(files, installations), changes);
}

/** The local settings of `directories` are compared in the form that they have in `--settings`. */
function omitLocalSettings(files: FileTree, directories: string[]): FileTree {
  const paths = directories.map((directory) => resolveLinks(files, join(directory, PERSONAL_SETTINGS_PATH)));
  return overlayFiles(files, new Map(paths.map((path) => [path, undefined])));
}
