import { join } from 'node:path';
import { anchorSettings } from '../claude/flag-settings.ts';
import type { InventoryItem } from '../claude/items.ts';
import { filterProjectSettings } from '../claude/schema/project-settings.ts';
import { withholdTeamGrants } from '../compile/withhold-grants.ts';
import type { ProjectContext } from '../deploy/plan-deploy.ts';
import { assertNoGuardWithheld, buildWithheldNotices } from '../deploy/trust-notices.ts';
import { describeUnsetServerVariables, getProfileEnv } from '../deploy/variables.ts';
import { type DesiredEntry, listInstallations } from '../ownership/entries.ts';
import type { PluginInstallation } from '../ownership/plugin-installation.ts';
import { hasProjectSource } from '../project/open-project.ts';
import type { StoredRestrictedItem } from '../reconcile/check-live-runs.ts';
import { listPluginCommands } from '../reconcile/plugin-commands.ts';
import { listExecutedCommands, type Report } from '../reconcile/report.ts';
import { createDefaultLaunch } from '../session/launch-options.ts';
import type { Problem } from '../source/model.ts';
import { isMainCheckout } from '../state/project.ts';
import { getValueAt, type JsonObject } from '../util/json.ts';
import { assertAgentGuardsRun } from './check-agent-hooks.ts';
import { assertGuardsHold, type PlannedLaunch, resolvePlannedSession } from './check-launch.ts';
import { assertWrappersFindFiles } from './check-wrappers.ts';
import type { ClientArguments } from './client-arguments.ts';
import { buildDifferenceNotices } from './difference-notices.ts';
import { assignSessionDirectories, selectReadableLocation } from './directory-selection.ts';
import { expandProfileEnv, omitExpandedEntries, omitExpandedSettings } from './expand-env.ts';
import { deferToFallbacks, rewriteGuardsForSession, rewriteRulesForSession } from './guard-paths.ts';
import { collectSessionInstructions, createLoadedFileTest } from './instructions.ts';
import { isLoadedDirectory, type LaunchRequest, resolvePlainSessions } from './launch-request.ts';
import {
  mergeLaunchSettings,
  mergeValues,
  parseSettingsArgument,
  readSettingsInputs,
  relocateBaseSettings,
  type SettingsInputs,
} from './launch-settings.ts';
import { buildReloadBlockingHook, maskOtherProfiles } from './mask-other-profiles.ts';
import { buildHiddenItemNotices, checkNameCollisions } from './name-collisions.ts';
import {
  createSourceFileLookup,
  getSettingSource,
  removeDeclinedServers,
  selectLoadedContent,
} from './select-content.ts';
import { listSessionDirectoryCandidates } from './session-directories.ts';
import { compileForSession, selectSessionEntries } from './session-entries.ts';
import {
  buildSessionLayer,
  createSessionPathRewriter,
  findUnquotedPath,
  rewriteSettingsPaths,
  type SessionLayer,
  type SessionLocation,
} from './session-layer.ts';
import {
  hasOtherProfileSettings,
  indexServerDefinitions,
  listVisibleRoots,
  readUnmanagedLocalSettings,
} from './unmanaged-config.ts';

/** Everything that `run` writes and passes to the client for one profile. */
export interface LaunchConfig {
  /** The entries of each session directory, by its real path. */
  directories: Map<string, DesiredEntry[]>;
  /** The included plugins, which the client loads from the plugin store. */
  installations: PluginInstallation[];
  /** All client flags except `--settings` and `--mcp-config`. */
  flags: string[];
  servers: Record<string, unknown>;
  settings: Record<string, unknown>;
  /** The expanded values of the profile's `env`. They may be secrets, and must not be written to a file. */
  env: Record<string, string>;
  /** The user's local settings set `autoMemoryDirectory`. */
  hasCustomMemory: boolean;
  restrictedItems: StoredRestrictedItem[];
  commands: Report['commands'];
  warnings: Problem[];
  /** Differences between the session and a deploy. */
  notices: string[];
}

/** Team files that are up to date load from the project. All else goes to the session layer, and other profiles are masked. */
export function buildLaunchConfig(
  projectContext: ProjectContext,
  profile: string,
  cwd: string,
  args: ClientArguments,
  variant: number,
): LaunchConfig {
  const { workspace, source } = projectContext;
  const { project } = workspace;
  const roots = listVisibleRoots(projectContext);
  // `--project-config-root` isolates a worktree from the main checkout, but the client refuses it with `--bg`.
  const isIsolated = !isMainCheckout(project) && !args.isBackground;
  const { settingSources } = args;
  const candidates = listSessionDirectoryCandidates(project, profile, cwd, variant);
  const sessions = resolvePlainSessions(workspace, roots, {
    ...createDefaultLaunch(project, cwd),
    configRoot: isIsolated ? project.root : undefined,
    settingSources,
    addDirectories: args.addDirectories,
    pluginDirectories: args.pluginDirectories,
    mcpConfig: args.mcpConfig,
    isStrictMcpConfig: args.isStrictMcp || args.isMinimal,
  });
  const request = { projectContext, profile, cwd, args, settingSources, sessions, candidates, roots, isIsolated };
  const loadedRoots = roots.filter(({ root }) => isLoadedDirectory(request, root));

  const fromArguments = args.settings.map((value) => parseSettingsArgument(value, cwd));
  const unmanagedLocal = readUnmanagedLocalSettings(project, roots, cwd);
  const wholeProfile = compileForSession(projectContext, profile, [...unmanagedLocal.values(), ...fromArguments], cwd);
  const getSourceFile = createSourceFileLookup(source, wholeProfile.resolved);
  const compiled = selectLoadedContent(wholeProfile, project, args, getSourceFile);
  const inputs = readSettingsInputs(request, compiled, unmanagedLocal, fromArguments);
  const enabledEntries = removeDeclinedServers(
    compiled.entries,
    project,
    [...inputs.all, ...inputs.ignored],
    getSourceFile,
  );
  const { sessionEntries: selectedEntries, stalePaths } = selectSessionEntries(
    request,
    enabledEntries,
    compiled.excluded,
  );
  const { entries: sessionEntries, withheld } = withholdTeamGrants(selectedEntries, compiled.untrustedGrants);
  assertNoGuardWithheld(project, withheld, 'run', profile);
  assertWrappersFindFiles(projectContext, profile, inputs.all, sessionEntries);
  const collisions = checkNameCollisions(workspace, profile, compiled.entries, sessionEntries, sessions.deployed);
  const masks = maskOtherProfiles(request, wholeProfile.entries, sessionEntries, collisions.identicalSkillPaths);
  const { location, notices: locationNotices } = selectLocation(request, inputs, collisions.identicalSkillPaths);

  const loadsLocalSettings = settingSources.includes('local');
  const expandedEnv = expandProfileEnv(getProfileEnv(compiled), args, inputs);
  // A deployed `env` value would override the expanded one, so it counts as another profile's.
  const omitsLocalSettings =
    loadsLocalSettings &&
    hasOtherProfileSettings(
      loadedRoots,
      rewriteSettingsPaths(omitExpandedEntries(sessionEntries, expandedEnv), location),
    );
  const maskedPaths = masks.instructionPaths.filter(
    (path) => !args.isMinimal && settingSources.includes(getSettingSource({ layer: 'personal', path })),
  );
  const instructions = collectSessionInstructions(workspace, source, sessionEntries, roots, maskedPaths, {
    settingsLayers: inputs.all,
    cwd,
    isLoadedByClient: args.isMinimal
      ? undefined
      : createLoadedFileTest(sessions.deployed, inputs.all, masks.instructionPaths),
  });
  const layer = buildSessionLayer(sessionEntries, instructions.fragments, location);
  const localSettings = [...inputs.local.values()];
  const rewritePaths = createSessionPathRewriter(sessionEntries, location);
  const rewrittenGuards = rewriteGuardsForSession(
    [...localSettings, ...inputs.fromArguments, ...inputs.fromFiles],
    rewritePaths,
  );
  const directories = assignSessionDirectories(
    project,
    profile,
    candidates[0] as string,
    layer.entries,
    location.directory,
  );
  const carriedDirectories = [...inputs.local.keys()].filter(
    (directory) => omitsLocalSettings || !isLoadedDirectory(request, directory),
  );
  const carriedLocalSettings = carriedDirectories.map((directory) => inputs.local.get(directory));
  const profileSettings = anchorSettings(project.root, filterProjectSettings(layer.settings, 'shared'));
  const settings = mergeLaunchSettings(inputs, layer, [
    profileSettings,
    inputs.mainCheckoutRules,
    ...carriedLocalSettings,
    ...[...directories.keys()].map((directory) => rewriteRulesForSession(inputs.all, project.root, directory)),
    rewrittenGuards,
    ...masks.settings,
    ...(omitsLocalSettings || !loadsLocalSettings || !location.hasHooks
      ? []
      : loadedRoots.map(buildReloadBlockingHook)),
  ]);

  const installations = listInstallations(sessionEntries);
  const planned = {
    directories,
    installations,
    pluginDirectories: [
      ...layer.plugins.map((path) => join(location.directory, path)),
      ...installations.map(({ pluginDirectory }) => pluginDirectory),
    ],
    servers: collectServers(request, masks.shadowedUserServers, layer, omitsLocalSettings),
    settings,
    settingSources: settingSources.filter((name) => name !== 'local' || !omitsLocalSettings),
  };
  const mergeWithUserSettings = (values: unknown): JsonObject =>
    mergeValues([values, ...carriedLocalSettings, ...inputs.fromArguments]);
  const base = relocateBaseSettings(projectContext, wholeProfile.waivers, rewritePaths);
  const baseline = {
    ...sessions,
    baseSettings: mergeWithUserSettings(loadsLocalSettings ? base.settings : {}),
    profileSettings: mergeWithUserSettings(profileSettings),
    carriedDirectories,
    waivers: base.waivers,
    userContent: {
      // Without the local settings, the session has only part of the user's sources.
      compiled: loadsLocalSettings ? wholeProfile : undefined,
      unmanagedSettings: [...localSettings, ...inputs.fromArguments],
    },
  };
  assertGuardsHold(planned, baseline, profile, project.root);
  assertAgentGuardsRun(request, compiled);
  const { files, launch } = sessions.deployed.context;
  const pluginCommands =
    planned.pluginDirectories.length > 0
      ? listPluginCommands(sessions.undeployed, resolvePlannedSession(planned, files, launch))
      : [];

  return {
    directories,
    installations,
    flags: buildFlags(request, planned),
    servers: planned.servers,
    settings: omitExpandedSettings(deferToFallbacks(settings, compiled.fallbackPairs, rewritePaths), expandedEnv),
    env: expandedEnv.values,
    restrictedItems: collisions.restrictedItems,
    warnings: compiled.warnings,
    hasCustomMemory: localSettings.some((values) => getValueAt(values, ['autoMemoryDirectory'])),
    commands: [
      ...listExecutedCommands(sessionEntries.map((entry) => ({ ...entry, after: entry.body }))),
      ...pluginCommands,
    ],
    notices: [
      ...compiled.notices,
      ...buildWithheldNotices(project, withheld, 'run', profile),
      ...describeUnsetServerVariables(workspace, compiled, args.env, withheld),
      ...expandedEnv.notices,
      ...locationNotices,
      ...collisions.notices,
      ...buildHiddenItemNotices(masks.hiddenItems, mergeValues(inputs.all), project.isInGit),
      ...buildDifferenceNotices(request, !!rewrittenGuards.hooks, stalePaths, instructions, omitsLocalSettings),
    ],
  };
}

function selectLocation(
  { projectContext, cwd, candidates, isIsolated }: LaunchRequest,
  { all }: SettingsInputs,
  identicalSkillPaths: ReadonlySet<string>,
): { location: SessionLocation; notices: string[] } {
  const { project } = projectContext.workspace;
  const { root, worktreeRoot } = project;
  const clientProjectDirectory = isIsolated ? root : cwd;
  const needsQuotes = (directory: string): number => Number(!findUnquotedPath(clientProjectDirectory, directory));
  // The `claude` function runs in any directory, and must leave no files in one that is not a project.
  const preferred = project.isInGit || hasProjectSource(project) ? candidates : candidates.toReversed();
  const sorted = preferred.toSorted((a, b) => needsQuotes(a) - needsQuotes(b));
  const { directory, instructionsPath, notices } = selectReadableLocation(sorted, all, root, cwd);
  const disablesHooks = (layer: unknown): unknown =>
    getValueAt(layer, ['disableAllHooks']) || getValueAt(layer, ['allowManagedHooksOnly']);
  const hasHooks = process.platform !== 'win32' && !all.some(disablesHooks);
  return {
    location: {
      root,
      worktreeRoot,
      directory,
      clientProjectDirectory,
      instructionsPath,
      hasHooks,
      identicalSkillPaths,
    },
    notices,
  };
}

function buildFlags({ projectContext, args, isIsolated }: LaunchRequest, planned: PlannedLaunch): string[] {
  const flags = [
    ...[...planned.directories.keys()].flatMap((directory) => ['--add-dir', directory]),
    ...planned.pluginDirectories.flatMap((directory) => ['--plugin-dir', directory]),
  ];
  if (isIsolated) flags.push('--project-config-root', projectContext.workspace.project.root);
  if (args.hasSettingSourcesFlag || planned.settingSources.length < args.settingSources.length)
    flags.push('--setting-sources', planned.settingSources.join());
  return flags;
}

function collectServers(
  { sessions }: LaunchRequest,
  shadowedUserServers: InventoryItem[],
  layer: SessionLayer,
  omitsLocalSettings: boolean,
): Record<string, unknown> {
  // Omitting the `local` setting source drops the user's local-scope servers, and a flag would shadow them.
  const canAffectLocalServers = omitsLocalSettings || Object.keys(layer.servers).length > 0;
  const localServers = (canAffectLocalServers ? sessions.undeployed.listInventory(['mcp'], []) : []).filter(
    ({ owner, name }) => owner === 'local' && (omitsLocalSettings || Object.hasOwn(layer.servers, name)),
  );
  return { ...indexServerDefinitions(shadowedUserServers), ...layer.servers, ...indexServerDefinitions(localServers) };
}
