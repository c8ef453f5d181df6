import { SERVERS_PATH } from '../claude/project-paths.ts';
import { canBeHookDependency, type HookDependency } from '../guards/dependencies.ts';
import { findHookLosingDependency, type HookOwner, listHookOwners } from '../session/guards/hook-dependencies.ts';
import { DIRECTORY_KINDS, KINDS, type Kind, parseItemPath } from '../source/kinds.ts';
import { BASE_PROFILE, type Section, type Source, type SourceFile } from '../source/model.ts';
import { listProfileLayers } from '../source/profiles.ts';
import { readBlobs } from '../system/git.ts';
import { isTracked } from '../util/git-types.ts';
import { getValueAt, tryParseJson } from '../util/json.ts';
import { findSecretsInText } from '../util/secrets.ts';
import { quoteShellWord } from '../util/text.ts';
import {
  createOriginProfileLookup,
  createUnmanagedSkillFileLister,
  getServerName,
  listUnmanagedItems,
  listUnmanagedServers,
  listUnmanagedSettings,
  type UnmanagedEntry,
} from '../workspace/unmanaged.ts';
import type { Workspace } from '../workspace/workspace.ts';

/** Unmanaged configuration that was added while `profile` was deployed, and that loads under every profile. */
export interface UnmanagedAddition {
  type: 'item' | 'file' | 'server' | 'allow rule';
  /** The project-relative path of an item or skill file, the name of a server, or the text of a rule. */
  name: string;
  profile: string;
  /** The `hatrack import` command that moves it into `profile`. */
  command: string;
}

/** The path of an unmanaged item, or an unmanaged server or setting. */
type UnmanagedConfig = string | UnmanagedEntry;

export function findUnmanagedAdditions(workspace: Workspace, source: Source | undefined): UnmanagedAddition[] {
  return [
    ...(workspace.state.manifest.unmanagedByProfile ? findAdditionsSinceSwitch(workspace, source) : []),
    ...(source ? findAddedSkillFiles(workspace, source) : []),
  ];
}

/** A file added to a managed skill's directory belongs to that skill's profile, whichever profile was deployed. */
function findAddedSkillFiles(workspace: Workspace, source: Source): UnmanagedAddition[] {
  const { profile: deployedProfile = BASE_PROFILE } = workspace.state.manifest;
  const layers = listProfileLayers(source, deployedProfile.split(','));
  const getLayerIndex = ({ profiles }: Section): number => Math.max(...profiles.map((name) => layers.indexOf(name)));
  // Among skills of the same name, the deployed one sorts last and so remains in `skillsByName`.
  const skills = source.sections
    .filter(({ kind, plugin, isCompanion }) => kind === 'skill' && !plugin && !isCompanion)
    .sort((a, b) => getLayerIndex(a) - getLayerIndex(b));
  const skillsByName = new Map(skills.map((skill) => [skill.name, skill]));
  const listUnmanagedFiles = createUnmanagedSkillFileLister(workspace);
  return [...skillsByName.values()].flatMap((skill) => {
    const paths = listUnmanagedFiles(skill.name);
    if (!paths[0]) return [];
    const profile = layers[getLayerIndex(skill)] ?? skill.profiles[0] ?? BASE_PROFILE;
    // Importing one file of a skill imports all of them.
    const command = formatImportCommand(paths[0], profile) + formatSourceFlag(skill.file);
    return paths.map((name): UnmanagedAddition => ({ type: 'file', name, profile, command }));
  });
}

function formatImportCommand(argument: string, profile: string): string {
  return `hatrack import ${quoteShellWord(argument)} --profile ${quoteShellWord(profile)}`;
}

function formatSourceFlag({ isUserSource, personal }: SourceFile): string {
  if (isUserSource) return ' --user';
  return personal ? ' --local' : '';
}

function findAdditionsSinceSwitch(workspace: Workspace, source: Source | undefined): UnmanagedAddition[] {
  const getOriginProfile = createOriginProfileLookup(workspace);
  const isAddedUnderProfile = (config: UnmanagedConfig): boolean => getOriginProfile(config) !== BASE_PROFILE;
  const createAddition = (
    type: UnmanagedAddition['type'],
    config: UnmanagedConfig,
    name: string,
    importArgument: string,
  ): UnmanagedAddition => {
    const profile = getOriginProfile(config);
    return { type, name, profile, command: formatImportCommand(importArgument, profile) };
  };
  let hookOwners: HookOwner[] | undefined;
  // A dependency of another item's hook must continue to load under every profile.
  const canMoveToProfile = (config: UnmanagedConfig): boolean => {
    const dependency = toHookDependency(config);
    if (!source || !canBeHookDependency(dependency)) return true;
    hookOwners ??= listHookOwners(workspace, source);
    const otherOwners = hookOwners.filter(({ key }) => key !== `${config}/SKILL.md`);
    return !findHookLosingDependency(source, otherOwners, dependency, getOriginProfile(config));
  };
  const addedServers = listUnmanagedServers(workspace).filter(isAddedUnderProfile).filter(canMoveToProfile);
  const serverAdditions = omitTrackedServers(workspace, addedServers).map((server) =>
    createAddition('server', server, getServerName(server), `mcp:${getServerName(server)}`),
  );
  const ruleAdditions = listUnmanagedSettings(workspace)
    .filter((setting) => setting.selector.keys.join() === 'permissions,allow' && isAddedUnderProfile(setting))
    .map((rule) => createAddition('allow rule', rule, redactRule(String(rule.value)), 'settings'));
  const itemAdditions = listUnmanagedItems(workspace)
    .filter(isAddedUnderProfile)
    .filter(canMoveToProfile)
    .map((path) => createAddition('item', path, path, path));
  return [...itemAdditions, ...serverAdditions, ...ruleAdditions];
}

function toHookDependency(config: UnmanagedConfig): HookDependency {
  if (typeof config !== 'string') return { kind: 'mcp', name: getServerName(config) };
  const [, directory, ...itemSegments] = config.split('/');
  const kind = DIRECTORY_KINDS.find((candidate) => KINDS[candidate].directory === directory) as Kind;
  return { kind, name: parseItemPath(kind, itemSegments.join('/')).name };
}

/** The client saves an approved command verbatim, so `rule` may contain a secret. */
function redactRule(rule: string): string {
  return findSecretsInText(rule).length > 0 ? rule.replace(/\(.*/s, '(…)') : rule;
}

/** Removes the `servers` that git's index has in `.mcp.json`: they came from the team, for example with a pull. */
function omitTrackedServers({ project, snapshot }: Workspace, servers: UnmanagedEntry[]): UnmanagedEntry[] {
  const file = snapshot.getProjectFile(SERVERS_PATH);
  if (!isTracked(file) || !servers.some(({ path }) => path === SERVERS_PATH)) return servers;
  const stagedDocument = tryParseJson(readBlobs(project.worktreeRoot, [`:0:${file.repositoryPath}`])[0]);
  return servers.filter(
    ({ path, selector }) => path !== SERVERS_PATH || getValueAt(stagedDocument, selector.keys) === undefined,
  );
}
