// The inputs and helpers that the guard checks of a plan share.
import { join } from 'node:path';
import { PERSONAL_SETTINGS_PATH, TEAM_SETTINGS_PATH } from '../claude/project-paths.ts';
import type { CompiledProfile } from '../compile/compile-profile.ts';
import { listWeakenings } from '../guards/weakening.ts';
import { getRegisteredDirectory } from '../includes/plugin-installation.ts';
import type { DesiredEntry } from '../ownership/entries.ts';
import { type FileTree, type OverlayFile, resolveLinks } from '../session/file-tree.ts';
import { listExposedGuards, toProtectedGuard } from '../session/guard-regressions.ts';
import type { LaunchOptions } from '../session/launch-options.ts';
import type { EffectiveSession } from '../session/model.ts';
import { isObject, tryParseJson } from '../util/json.ts';
import type { Workspace } from '../workspace/workspace.ts';
import type { Plan } from './plan/request.ts';

/** What a plan must preserve, besides the user's unmanaged guards. The functions are called only if a guard is at risk. */
export interface GuardBaseline {
  /** The profile that the plan deploys. Undefined if the plan was not compiled from the source. */
  compiled?: CompiledProfile;
  compileBase?: () => DesiredEntry[];
  /** Returns `compiled`, or else the plan's profile in the current source, for its waivers and the user's settings. */
  getProfile: () => CompiledProfile | undefined;
}

export interface GuardCheck {
  workspace: Workspace;
  plan: Plan;
  baseline: GuardBaseline;
  /** The disk as `plan` would leave it. */
  files: FileTree;
}

export function readSettings(files: FileTree, root: string, path = PERSONAL_SETTINGS_PATH): unknown {
  return tryParseJson(files.read(join(root, path)));
}

/** Whether a project or local setting of `session` weakens a guard. Reads the user's files only if one could. */
export function hasWeakeningSettings(session: EffectiveSession): boolean {
  const { files, root, inheritedRoot = root } = session.context;
  const projectSettings = [
    readSettings(files, root, TEAM_SETTINGS_PATH),
    ...[...new Set([root, inheritedRoot])].map((directory) => omitStoreMarketplaces(readSettings(files, directory))),
  ];
  const guards = listExposedGuards(session, projectSettings).map(toProtectedGuard);
  const protection = { guards, getOwnerSettings: () => ({}), isUserOwned: true };
  return projectSettings.some((settings) => listWeakenings(settings, protection, () => session.settings).length > 0);
}

/** A marketplace that is named after its directory in the plugin store cannot replace another one. */
function omitStoreMarketplaces(settings: unknown): unknown {
  if (!isObject(settings) || !isObject(settings.extraKnownMarketplaces)) return settings;
  const marketplaces = Object.entries(settings.extraKnownMarketplaces).filter(
    ([name, value]) => !getRegisteredDirectory(['extraKnownMarketplaces', name], value),
  );
  return { ...settings, extraKnownMarketplaces: Object.fromEntries(marketplaces) };
}

export function createSettingsOverlay(files: FileTree, root: string, settings: unknown): [string, OverlayFile] {
  return [resolveLinks(files, join(root, PERSONAL_SETTINGS_PATH)), { content: JSON.stringify(settings ?? {}) }];
}

/** Only the existence of a server decides whether a guard is active, so its command is a placeholder. */
export function addServers(launch: LaunchOptions, names: string[]): LaunchOptions {
  const mcpServers = Object.fromEntries(names.map((name) => [name, { command: name }]));
  return { ...launch, mcpConfig: [{ values: { mcpServers } }] };
}
