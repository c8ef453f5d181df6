import { dirname, resolve } from 'node:path';
import { anchorSettings } from '../claude/flag-settings.ts';
import { PERSONAL_SETTINGS_PATH, TEAM_SETTINGS_PATH } from '../claude/project-paths.ts';
import { filterProjectSettings } from '../claude/schema/project-settings.ts';
import { checkSettings } from '../claude/schema/settings.ts';
import { mergeSettings, toSettingsLayer } from '../claude/settings-merge.ts';
import type { CompiledProfile } from '../compile/compile-profile.ts';
import { assembleJsonDocument } from '../compile/compile-settings.ts';
import { rewriteValuePaths } from '../compile/item-paths.ts';
import type { ProjectContext } from '../deploy/plan-deploy.ts';
import { listGuards } from '../guards/guards.ts';
import type { Waiver } from '../guards/waivers.ts';
import { resolveWorkspaceSession } from '../session/workspace-session.ts';
import { BASE_PROFILE } from '../source/model.ts';
import { resolveProfile } from '../source/resolve.ts';
import { readText } from '../system/files.ts';
import { Refusal, UsageError } from '../util/errors.ts';
import { asObject, getValueAt, isObject, type JsonObject, parseJson } from '../util/json.ts';
import type { LaunchRequest } from './launch-request.ts';
import { buildMainCheckoutRules } from './main-checkout-rules.ts';
import type { SessionLayer } from './session-layer.ts';

/** The settings that apply to the session, apart from the masks and rewritten guards that `run` adds. */
export interface SettingsInputs {
  /** The unmanaged part of each local settings file, by project directory. */
  local: Map<string, unknown>;
  fromArguments: unknown[];
  /** The user's, the project's and the managed settings file. */
  fromFiles: unknown[];
  mainCheckoutRules: object;
  /** The profile's settings, all of the above, and the rules of `--disallowedTools`. */
  all: unknown[];
  /** The user's and the project's settings that `--setting-sources` omits. */
  ignored: unknown[];
}

/** Parses a `--settings` value, which is JSON text or a file path, and makes its relative paths absolute. */
export function parseSettingsArgument(value: string, cwd: string): unknown {
  const path = value.trimStart().startsWith('{') ? undefined : resolve(value);
  try {
    const settings = parseJson(path ? (readText(path) ?? '') : value);
    if (isObject(settings)) return anchorSettings(path ? dirname(path) : cwd, settings);
  } catch {
    // Reported below without the parser's message, which may quote a secret.
  }
  throw new UsageError('--settings requires a JSON object, or the path of a file that contains one.');
}

export function readSettingsInputs(
  { projectContext, args, settingSources, sessions }: LaunchRequest,
  compiled: CompiledProfile,
  unmanagedLocal: SettingsInputs['local'],
  fromArguments: unknown[],
): SettingsInputs {
  const { project } = projectContext.workspace;
  const local = settingSources.includes('local') ? unmanagedLocal : new Map();
  const fromFiles = sessions.deployed.settingsFiles
    .filter(({ owner }) => owner !== 'local')
    .map(({ owner, file = '', values }) => (owner === 'user' ? anchorSettings(dirname(file), values) : values));
  const userFiles = resolveWorkspaceSession(projectContext.workspace).settingsFiles.filter(
    ({ owner }) => owner === 'user',
  );
  const mainCheckoutRules = buildMainCheckoutRules(project, compiled.settings);
  const fromProfile = assembleJsonDocument(compiled.entries, TEAM_SETTINGS_PATH, PERSONAL_SETTINGS_PATH);
  const all = [
    anchorSettings(project.root, fromProfile),
    mainCheckoutRules,
    ...local.values(),
    ...fromArguments,
    ...fromFiles,
    { permissions: { deny: args.denyRules } },
  ];
  return {
    local,
    fromArguments,
    fromFiles,
    mainCheckoutRules,
    all,
    ignored: [...userFiles.map(({ values }) => values), ...unmanagedLocal.values()],
  };
}

/** Merges `layers` and the user's `--settings` values into the content of the one `--settings` file. */
export function mergeLaunchSettings(
  inputs: SettingsInputs,
  { styles }: SessionLayer,
  layers: unknown[],
): Record<string, unknown> {
  const { fromArguments, fromFiles } = inputs;
  const settings = mergeValues([...layers, ...fromArguments]);
  const style = [...fromFiles, ...inputs.local.values(), settings]
    .map((values) => getValueAt(values, ['outputStyle']))
    .findLast(Boolean);
  if (styles.has(String(style))) settings.outputStyle = styles.get(String(style));
  const issue = [...inputs.local.values(), ...fromArguments]
    .flatMap((values) => checkSettings(values))
    .find(({ fileIgnoredCause }) => fileIgnoredCause);
  if (issue) throw new Refusal(`Your own settings are invalid. ${issue.message}`, [issue.hint]);
  return settings;
}

export function mergeValues(layers: unknown[]): JsonObject {
  return mergeSettings(layers.map((value) => ({ value })));
}

/**
 * Returns base's hooks and settings as they would appear in `--settings`. A guard's id depends on its paths, so
 * `waivers` gain a copy for each guard whose paths change.
 */
export function relocateBaseSettings(
  { workspace, source }: ProjectContext,
  waivers: Waiver[],
  rewritePaths: (text: string) => string,
): { settings: JsonObject; waivers: Waiver[] } {
  const sections = resolveProfile(source, [BASE_PROFILE]).sections.filter(
    ({ kind, plugin }) => (kind === 'hook' || kind === 'settings') && !plugin,
  );
  const original = filterProjectSettings(mergeSettings(sections.map(toSettingsLayer)), 'shared');
  const { permissions = {}, ...rest } = original;
  const settings = asObject(
    anchorSettings(workspace.project.root, { ...rewriteValuePaths(rest, rewritePaths), permissions }),
  );
  const relocatedGuards = listGuards(settings);
  const relocatedIds = new Map(listGuards(original).map(({ id }, index) => [id, relocatedGuards[index]?.id]));
  const copies = waivers.flatMap((waiver) => {
    const guardId = relocatedIds.get(waiver.guardId ?? '');
    return guardId && guardId !== waiver.guardId ? { ...waiver, guardId } : [];
  });
  return { settings, waivers: [...waivers, ...copies] };
}
