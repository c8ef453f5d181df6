import { join } from 'node:path';
import {
  LANGUAGE_SERVERS_PATH,
  LSP_DIRECTORY,
  LSP_PLUGIN,
  PERSONAL_SETTINGS_PATH,
  SERVERS_PATH,
} from '../claude/project-paths.ts';
import type { SettingsLayer } from '../claude/settings-merge.ts';
import { WHOLE_FILE } from '../documents/selector.ts';
import { listCalledServers } from '../guards/dependencies.ts';
import { listFrontmatterGuards } from '../guards/guards.ts';
import type { Waiver } from '../guards/waivers.ts';
import type { ProtectedGuard } from '../guards/weakening.ts';
import { getFileLayer } from '../ownership/audience.ts';
import type { Address, DesiredEntry } from '../ownership/entries.ts';
import type { LayerName } from '../ownership/layers.ts';
import { createGuardDependencyTest, getGuardHooks, hasGuard } from '../source/guards.ts';
import type { Problem, Section, Source } from '../source/model.ts';
import { createOwnSectionTest } from '../source/own-directives.ts';
import { SourceError } from '../source/problems.ts';
import { findPluginConflicts } from '../source/replacements.ts';
import { getItemKey, type ResolvedProfile, resolveProfile, resolveTeamBase } from '../source/resolve.ts';
import { hasSameSectionContent } from '../source/section-identity.ts';
import { foldCase } from '../util/paths.ts';
import { compileInstructions } from './compile-instructions.ts';
import { compileMasks } from './compile-masks.ts';
import { buildAbsoluteRules, compileSettings, compileTeamSettings } from './compile-settings.ts';
import type { CompileContext } from './context.ts';
import type { ExcludedItem } from './exclusion-blockers.ts';
import { listExclusionWaivers } from './exclusion-waivers.ts';
import { formatSourceName } from './exclusion-warnings.ts';
import { buildFallbackGuardHooks, type FallbackPair, listFallbackPairs } from './fallback-hooks.ts';
import { attachInstallations, compilePlugins } from './included-plugins.ts';
import { buildFileMask, getClientIdentity } from './masks.ts';
import { getSectionOrigin } from './origins.ts';
import { collectOutputs, getMainPath, type ItemFile, listCollidingPaths, type ProfileOutputs } from './outputs.ts';
import { type OmittedSetting, omitWeakeningEntries, protectGuards } from './protect-guards.ts';
import { compileGitAttributes } from './runnable-scripts.ts';
import { anchorServerPaths } from './server-paths.ts';
import { omitTeamCopies } from './team-copies.ts';
import { type UntrustedGrants, withholdGrants } from './withhold-grants.ts';
import { compileWorkspaceSettings } from './workspace-settings.ts';
import { compileWorktreeInclude } from './worktree-include.ts';

export interface CompiledProfile {
  entries: DesiredEntry[];
  resolved: ResolvedProfile;
  /** The names of personal servers that have no destination, because the primary root owns the local scope. */
  omittedServers: string[];
  /** The profile's settings, including its masks. */
  settings: SettingsLayer[];
  /** The guard hooks that have a fallback. Empty unless the profile is for a session in a subdirectory. */
  fallbackPairs: FallbackPair[];
  /** The excluded items whose files remain on disk. */
  excluded: ExcludedItem[];
  /** The personal items that a team item shadows, by `getItemKey`. */
  shadowedByTeam: Map<string, Section>;
  untrustedGrants: UntrustedGrants;
  /** The lines that exempt a guard from the invariant. */
  waivers: Waiver[];
  omittedSettings: OmittedSetting[];
  /** The guards in the user's sources. Empty if no setting could weaken one. */
  userSourceGuards: ProtectedGuard[];
  warnings: Problem[];
  notices: string[];
}

/**
 * Assigns a destination to each output of `profile`. Team entries depend only on the team's base profile, so a switch
 * never changes a file that is visible to git.
 */
export function compileProfile(source: Source, profile: string, context: CompileContext): CompiledProfile {
  const resolved = resolveProfile(source, profile.split(','), context.externalGuardHooks);
  const pluginConflicts = context.isEstimate ? [] : findPluginConflicts(resolved);
  if (pluginConflicts.length > 0) throw new SourceError(pluginConflicts);
  const allTeamSections = source.sections.filter(({ file }) => !file.personal);
  const base = collectOutputs(resolveTeamBase(source).sections, context.contents, allTeamSections);
  const isCommitEnabled = source.options.commit === true;

  const teamFiles = base.files.filter(
    ({ path }) => getFileLayer(`.claude/${path}`, context.teamFiles, isCommitEnabled) === 'project',
  );
  const isTeamServerFile =
    getFileLayer(SERVERS_PATH, context.teamFiles, isCommitEnabled && base.servers.length > 0) === 'project';
  const teamServers = isTeamServerFile ? base.servers : [];
  const teamFileEntries = teamFiles.map((file) => createFileEntry(file, 'project'));
  const teamServerEntries = teamServers.map((server) => createJsonEntry(getServersAddress('project'), server));
  const teamSettings = source.options.commitsSettings ? compileTeamSettings(base.settings) : [];

  const teamEntries = [...teamFileEntries, ...teamServerEntries, ...teamSettings];
  const isOwnSection = createOwnSectionTest(source, profile);
  const { sections, untrustedGrants } = withholdGrants(resolved, isOwnSection, teamEntries, context);
  const protection = protectGuards(
    profile,
    collectOutputs(sections, context.contents),
    resolved,
    source.options.commitsSettings ? base.settings : [],
    isOwnSection,
    context,
  );
  const { outputs } = protection;

  const teamTexts = new Set(base.texts.filter(({ kind }) => kind === 'text'));
  const personalTexts = outputs.texts.filter((section) => !teamTexts.has(section));
  const teamSections = new Map(teamFiles.map(({ path, section }) => [path, section]));
  const shadowedByTeam = findShadowedPersonalItems(outputs.files, teamSections, resolved, context);
  const personalFiles = outputs.files.filter(
    ({ path, section }) => teamSections.get(path) !== section && !shadowedByTeam.has(getItemKey(section)),
  );

  const servers = compilePersonalServers(
    { ...outputs, files: context.isForSession ? personalFiles : outputs.files },
    teamServers,
    isTeamServerFile,
    sections,
    context,
  );
  const teamItems = new Set([...teamSections.values(), ...teamServers]);
  const exclusions = compileMasks(source, resolved, teamItems, context);
  const fallbackPairs = listFallbackPairs(outputs.settings, outputs.files, context);
  const settings = buildSettingsLayers(outputs, fallbackPairs, exclusions.masks, context);
  const plugins = compilePlugins(sections, exclusions.excluded, context);
  const personalSettings = attachInstallations(
    compileSettings('personal', PERSONAL_SETTINGS_PATH, [...plugins.settings, ...settings]),
    plugins.installations,
  );

  const entries = [
    ...compileInstructions(source, profile, [...teamTexts], personalTexts, context),
    ...teamFileEntries,
    ...compileGitAttributes(teamFiles, allTeamSections, isCommitEnabled),
    ...personalFiles.map((file) => createFileEntry(file, 'personal')),
    ...teamServerEntries,
    ...servers.entries,
    ...plugins.entries,
    ...compileLanguageServers(outputs.languageServers),
    ...(context.isForSession ? omitWeakeningEntries(teamSettings, protection.committedWeakenings) : teamSettings),
    ...compileWorkspaceSettings(base, context.workspaceDirectories),
    ...(context.isForSession ? personalSettings : omitTeamCopies(personalSettings, teamSettings, outputs)),
  ];
  return {
    entries: [...entries, ...compileWorktreeInclude(entries, context)],
    resolved,
    settings,
    fallbackPairs: context.startsInSubdirectory ? fallbackPairs : [],
    omittedServers: servers.omittedNames,
    excluded: exclusions.excluded,
    shadowedByTeam,
    untrustedGrants,
    waivers: [...listExclusionWaivers(profile, resolved, exclusions.excluded, context), ...protection.waivers],
    omittedSettings: protection.omittedSettings,
    userSourceGuards: protection.userSourceGuards,
    warnings: exclusions.warnings,
    notices: [
      ...exclusions.notices,
      ...protection.notices,
      ...plugins.notices,
      ...buildRejectionNotices(resolved),
      ...shadowedByTeam.values().map(formatShadowedNotice),
    ],
  };
}

/**
 * If `.mcp.json` is a team file, the personal servers go to the client's local scope. A server that a guard calls also
 * gets a copy there, with absolute paths: a worktree inherits the guard and the local scope, but not a git-excluded
 * `.mcp.json`. The original serves a project that has moved.
 */
function compilePersonalServers(
  { servers, files }: ProfileOutputs,
  teamServers: Section[],
  isTeamServerFile: boolean,
  sections: Section[],
  context: CompileContext,
): { entries: DesiredEntry[]; omittedNames: string[] } {
  const localAddresses = listLocalScopeAddresses(context);
  const canUseLocalScope = servers.length > 0 && localAddresses.length > 0 && !context.isEjecting;
  const guardServers = canUseLocalScope ? listCalledServers(sections.flatMap(getGuardHooks)) : [];
  const createLocalEntries = (server: Section): DesiredEntry[] =>
    localAddresses.map((address) => createJsonEntry(address, server));
  const entries = servers.flatMap((server) => {
    const isGuardServer = guardServers.includes(server.name);
    const anchored = isGuardServer ? { ...server, data: anchorServerPaths(server.data, files, context) } : server;
    const copies = createLocalEntries(anchored).map((entry) => ({ ...entry, origin: undefined }));
    // The local scope needs no approval, so a committed server gets a copy only in a trusted project.
    if (teamServers.includes(server)) return anchored.data !== server.data && context.isTrusted() ? copies : [];
    if (isTeamServerFile) return createLocalEntries(anchored);
    return [createJsonEntry(getServersAddress('personal'), server), ...(isGuardServer ? copies : [])];
  });
  const omitsServers = isTeamServerFile && localAddresses.length === 0;
  const omittedServers = omitsServers ? servers.filter((server) => !teamServers.includes(server)) : [];
  return { entries, omittedNames: omittedServers.map(({ name }) => name) };
}

function buildSettingsLayers(
  outputs: ProfileOutputs,
  fallbackPairs: FallbackPair[],
  itemMasks: object[],
  context: CompileContext,
): SettingsLayer[] {
  const teamPaths =
    context.masksTeamInstructions && !context.isEjecting ? [join(context.root, context.instructionsPath)] : [];
  const masks = [...itemMasks, buildFileMask([...context.maskedInstructionPaths, ...teamPaths])];
  const layers = outputs.settings;
  const absoluteLayers = context.isEjecting
    ? []
    : [buildAbsoluteRules(layers, context), buildFallbackGuardHooks(fallbackPairs, outputs.files, context)];
  return [...layers, ...absoluteLayers, ...masks.map((value) => ({ value }))];
}

function formatShadowedNotice({ header, file }: Section): string {
  return `[${header}] of ${file.label} is omitted, because the project has an item with the same name.`;
}

function buildRejectionNotices({ rejected, replaced }: ResolvedProfile): string[] {
  return [...rejected].flatMap((section) => {
    const userSection = replaced.get(section) as Section;
    if (hasSameSectionContent(section, userSection)) return [];
    const isGuard = hasGuard(userSection) || (userSection.isContestedGuard && userSection.kind !== 'script');
    const relation = isGuard ? 'is' : 'is required by';
    return `[${userSection.header}] ${relation} a guard in your ${formatSourceName(userSection)}, so [${section.header}] of ${section.file.label} is omitted.`;
  });
}

/** Returns the items of personal sources that a team file shadows. A guard or its script is never shadowed. */
function findShadowedPersonalItems(
  files: ItemFile[],
  teamSections: Map<string, Section>,
  { sections }: ResolvedProfile,
  context: CompileContext,
): Map<string, Section> {
  const teamPaths = new Set([...teamSections.keys(), ...context.trackedItemPaths].map(foldCase));
  const isTeamPath = (path: string): boolean =>
    teamPaths.has(foldCase(path)) || context.teamFiles.has(`.claude/${path}`);
  const hasNameCollision = (section: Section): boolean =>
    listCollidingPaths(section).some(isTeamPath) ||
    (section.kind === 'agent' && context.teamAgents.has(getClientIdentity(section, context.contents).name));
  const collidingFiles = files.filter(
    ({ path, section }) => section.file.personal && path === getMainPath(section) && hasNameCollision(section),
  );
  const isGuardDependency = createGuardDependencyTest(
    collidingFiles.length > 0 ? sections.filter(({ file }) => file.personal) : [],
    [],
    context.readProjectFile,
  );
  return new Map(
    collidingFiles
      .filter(
        ({ section, body }) =>
          !isGuardDependency(section) && (section.kind === 'script' || listFrontmatterGuards(body).length === 0),
      )
      .map(({ section }) => [getItemKey(section), section]),
  );
}

export function formatPluginManifest(name: string, description: string): string {
  return `${JSON.stringify({ name, version: '1.0.0', description, author: { name: 'hatrack' } }, null, 2)}\n`;
}

function createFileEntry({ path, body, section, stored, executable }: ItemFile, layer: LayerName): DesiredEntry {
  const origin = stored ? { ...getSectionOrigin(section), file: stored.file.label } : getSectionOrigin(section);
  return {
    path: `.claude/${path}`,
    selector: WHOLE_FILE,
    body,
    layer,
    origin,
    executable,
    verbatim: !!stored,
  };
}

/** The address of an object in a JSON file. */
type JsonObjectAddress = Omit<Address, 'selector'> & { keys: string[] };

function getServersAddress(layer: LayerName): JsonObjectAddress {
  return { layer, path: SERVERS_PATH, keys: ['mcpServers'] };
}

function listLocalScopeAddresses({ localScope }: CompileContext): JsonObjectAddress[] {
  const { path = '', projects = [] } = localScope ?? {};
  return projects.map((project) => ({ layer: 'local', path, keys: ['projects', project, 'mcpServers'] }));
}

function createJsonEntry({ layer, path, keys }: JsonObjectAddress, section: Section): DesiredEntry {
  const body = JSON.stringify(section.data);
  return {
    layer,
    path,
    selector: { type: 'entry', keys: [...keys, section.name] },
    body,
    origin: getSectionOrigin(section),
  };
}

function compileLanguageServers(servers: Section[]): DesiredEntry[] {
  if (servers.length === 0) return [];
  const body = formatPluginManifest(LSP_PLUGIN, 'The language servers of the active hatrack profile');
  const manifest: DesiredEntry = {
    path: `${LSP_DIRECTORY}/.claude-plugin/plugin.json`,
    selector: WHOLE_FILE,
    body,
    layer: 'personal',
  };
  return [
    manifest,
    ...servers.map((server) => createJsonEntry({ layer: 'personal', path: LANGUAGE_SERVERS_PATH, keys: [] }, server)),
  ];
}
