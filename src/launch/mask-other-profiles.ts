import { join } from 'node:path';
import type { ItemIdentity } from '../claude/aliases.ts';
import type { InventoryItem } from '../claude/items.ts';
import {
  getMarketplaceName,
  getPersonalVariantPath,
  isIncludedPlugin,
  LSP_PLUGIN,
  PERSONAL_INSTRUCTIONS_PATH,
  ROOT_RULE_PATH,
  RULES_DIRECTORY,
  SCOPE_RULE_PATH,
} from '../claude/project-paths.ts';
import { isInstructionEntry } from '../compile/instruction-fragments.ts';
import { buildFileMask, buildItemMask, getClientIdentity } from '../compile/masks.ts';
import { getMainPath } from '../compile/outputs.ts';
import { assignScopeRulePaths } from '../compile/scopes.ts';
import { describeInstallation } from '../includes/plugin-installation.ts';
import type { Address, DesiredEntry } from '../ownership/entries.ts';
import { isProjectLayer } from '../ownership/layers.ts';
import { createProject } from '../project/open-project.ts';
import { readFileContents } from '../reader/file-contents.ts';
import type { Source } from '../source/model.ts';
import { ignoreSourceErrors } from '../source/problems.ts';
import { resolveProfile } from '../source/resolve.ts';
import { MANIFEST_FILE_NAME } from '../state/manifest.ts';
import type { Project } from '../state/project.ts';
import { readText, statIfExists } from '../system/files.ts';
import { findRepository } from '../system/repository.ts';
import { toText } from '../util/content.ts';
import { isTracked } from '../util/git-types.ts';
import { isInside, listAncestorDirectories } from '../util/paths.ts';
import { quoteShellWord } from '../util/text.ts';
import type { Workspace } from '../workspace/workspace.ts';
import { type EnclosingRoot, identifyItemFile } from '../worktrees/inherited-items.ts';
import type { LaunchRequest } from './launch-request.ts';
import { getPluginDirectory } from './session-layer.ts';
import { findSharedNames, formatItemName, listServerNames } from './shared-names.ts';

const MASKED_KINDS = ['command', 'skill', 'agent'];

export interface ProfileMasks {
  settings: object[];
  /** Absolute paths of the masked instruction files. */
  instructionPaths: string[];
  /** The user's servers that a deployed server shadows. Passed by flag, they take precedence again. */
  shadowedUserServers: InventoryItem[];
  /** Unmanaged items that are hidden because a deployed item of the same name must be masked. */
  hiddenItems: InventoryItem[];
}

/** Whether another profile has, or could create, a file at a root-relative path. */
type PathTest = (path: string) => boolean;

/**
 * Masks everything that another profile has deployed, or could deploy during the session, since the client loads new
 * commands immediately. `entries` is the whole profile, and `sessionEntries` the part in the session layer.
 */
export function maskOtherProfiles(
  { projectContext: { workspace, source }, roots, cwd, sessions }: LaunchRequest,
  entries: DesiredEntry[],
  sessionEntries: DesiredEntry[],
  identicalSkillPaths: ReadonlySet<string>,
): ProfileMasks {
  const { project } = workspace;
  const records = roots.flatMap((root) => root.records);
  const isOtherProfilePath = createOtherProfilePathTest(workspace, records, entries, sessionEntries);
  const profileItems = entries.flatMap(
    (entry) => identifyItemFile(entry.path, () => toText(entry.body)) ?? listServers(entry),
  );
  const profileNames = new Set(profileItems.map(formatItemName));
  const items = listOtherProfileItems(source, roots, isOtherProfilePath).filter(
    (item) => !profileNames.has(formatItemName(item)),
  );

  // A mask applies by name. A name that an unmanaged item shares is masked only if a deployed item shadows that item.
  const sharedNames = findSharedNames(sessions, items);
  const shadowed = [...sharedNames.values()].flatMap(({ item, isShadowed }) => (isShadowed ? item : []));
  // Passed by flag, a project server would start without the user's approval.
  const shadowedUserServers = shadowed.filter(
    ({ kind, owner, enabled }) => kind === 'mcp' && (owner === 'user' || owner === 'local') && enabled,
  );
  const hiddenItems = shadowed.filter((item) => !shadowedUserServers.includes(item));
  const maskedItems = items.filter((item) => {
    const shared = sharedNames.get(formatItemName(item));
    return !shared || hiddenItems.includes(shared.item);
  });
  // The session's servers are passed by flag, so the client need not ask to approve their deployed copies.
  const disabledMcpjsonServers = records
    .filter(isProjectLayer)
    .flatMap(listServers)
    .filter((item) => sharedNames.get(formatItemName(item))?.item.owner !== 'project')
    .map(({ name }) => name);
  const instructionPaths = listInstructionPaths(project, source, roots, sessionEntries, cwd, isOtherProfilePath);
  // The mask of a skill's plugin hides the skill too. A plugin that a flag names replaces the deployed one without a mask.
  const replacedPluginPaths = sessionEntries
    .map(({ path }) => path)
    .filter((path) => identicalSkillPaths.has(`${getPluginDirectory(path)}/SKILL.md`));
  const pluginRecords = records.filter(({ path }) => !replacedPluginPaths.includes(path));
  return {
    instructionPaths,
    shadowedUserServers,
    hiddenItems,
    settings: [
      ...maskedItems.map(buildMask),
      { disabledMcpjsonServers },
      buildFileMask(instructionPaths),
      ...listDeployablePlugins(project.root, source, pluginRecords).map((name) => buildMask({ kind: 'plugin', name })),
    ],
  };
}

function createOtherProfilePathTest(
  { project, discovery }: Workspace,
  records: Address[],
  entries: DesiredEntry[],
  sessionEntries: DesiredEntry[],
): PathTest {
  const inSession = new Set(sessionEntries);
  const loadedFromProject = new Set(entries.filter((entry) => !inSession.has(entry)).map(({ path }) => path));
  // A worktree may contain unrecorded copies of the main checkout's files, so the records of all roots count.
  const personalPaths = new Set(records.map(({ path }) => path));
  const isPersonal = (path: string): boolean =>
    personalPaths.has(path) && !isTracked({ gitStatus: discovery.git?.getStatus(project.prefix + path) });
  return (path) => !loadedFromProject.has(path) && (isPersonal(path) || !statIfExists(join(project.root, path)));
}

function listOtherProfileItems(source: Source, roots: EnclosingRoot[], isOtherProfilePath: PathTest): ItemIdentity[] {
  const sections = source.sections.filter(
    (section) =>
      MASKED_KINDS.includes(section.kind) &&
      !section.isCompanion &&
      !section.plugin &&
      isOtherProfilePath(`.claude/${getMainPath(section)}`),
  );
  const deployedItems = roots.flatMap(({ root, records }) =>
    records
      .filter(({ path, selector }) => selector.type === 'file' && isOtherProfilePath(path))
      .flatMap(({ path }) => identifyItemFile(path, () => readText(join(root, path)) ?? '') ?? []),
  );
  const agentContents = readFileContents(sections.filter(({ kind }) => kind === 'agent'));
  return [
    ...sections.map((section) => getClientIdentity(section, agentContents)),
    ...deployedItems,
    ...roots.flatMap(({ records }) => records.flatMap(listServers)),
    // `/clear` would connect these after a later deploy.
    ...source.sections.filter(({ kind }) => kind === 'mcp'),
  ];
}

function listInstructionPaths(
  { root, worktreeRoot }: Project,
  source: Source,
  roots: EnclosingRoot[],
  sessionEntries: DesiredEntry[],
  cwd: string,
  isOtherProfilePath: PathTest,
): string[] {
  const listRulePaths = ({ records }: EnclosingRoot): string[] =>
    records.map(({ path }) => path).filter((path) => `/${path}`.includes(`/${RULES_DIRECTORY}/`));
  const generatedRules = [
    ROOT_RULE_PATH,
    ...assignScopeRulePaths(source).values(),
    ...source.scopes.map((scope) => `${scope}/${SCOPE_RULE_PATH}`),
  ].flatMap((path) => [path, getPersonalVariantPath(path)]);
  const sourceRules = source.sections
    .filter(({ kind, isCompanion }) => kind === 'rule' && !isCompanion)
    .map((section) => `.claude/${getMainPath(section)}`);
  const sessionRules = sessionEntries
    .filter((entry) => entry.selector.type === 'file' && isInstructionEntry(entry))
    .map(({ path }) => path);
  const otherRules = [...generatedRules, ...sourceRules, ...roots.flatMap(listRulePaths)].filter(isOtherProfilePath);
  const enclosingRules = roots.slice(1).flatMap((outer) => listRulePaths(outer).map((path) => join(outer.root, path)));
  const personalInstructions = listAncestorDirectories(cwd)
    .filter((directory) => isInside(worktreeRoot, directory) || roots.some((outer) => outer.root === directory))
    .map((directory) => join(directory, PERSONAL_INSTRUCTIONS_PATH))
    .reverse();
  const projectRules = [...otherRules, ...sessionRules].map((path) => join(root, path));
  return [...new Set([...projectRules, ...enclosingRules, ...personalInstructions])];
}

/** Returns the ids of the plugins that a deploy has enabled or could enable. */
function listDeployablePlugins(root: string, source: Source, records: Address[]): string[] {
  const skillPlugins = records.flatMap(
    ({ path }) => (path.startsWith('.claude/skills/') && getPluginDirectory(path)?.split('/')[2]) || [],
  );
  const deployedIds = records.flatMap(({ selector }) =>
    selector.type === 'entry' && selector.keys[0] === 'enabledPlugins' ? selector.keys.filter(isIncludedPlugin) : [],
  );
  const hasKind = (kind: string): boolean => source.sections.some((section) => section.kind === kind);
  const listProfileIds = (profile: string): string[] => {
    const { sections } = resolveProfile(source, [profile]);
    return sections.filter(({ kind }) => kind === 'plugin').map((plugin) => describeInstallation(plugin, sections).id);
  };
  const profiles = hasKind('plugin') ? [...source.profiles.keys()] : [];
  return [
    ...[LSP_PLUGIN, ...skillPlugins].map((name) => `${name}@skills-dir`),
    ...(hasKind('lsp') ? [`${LSP_PLUGIN}@${getMarketplaceName(root)}`] : []),
    ...deployedIds,
    ...profiles.flatMap((profile) => ignoreSourceErrors(() => listProfileIds(profile)) ?? []),
  ];
}

function listServers(address: Address): ItemIdentity[] {
  return listServerNames(address).map((name) => ({ kind: 'mcp', name }));
}

function buildMask({ kind, name }: ItemIdentity): object {
  return buildItemMask({ kind: kind as InventoryItem['kind'], name, owner: 'project' });
}

/** The client reloads local settings when they change. This hook blocks the reload once another profile is deployed. */
export function buildReloadBlockingHook({ root, profile }: EnclosingRoot): object {
  const manifestPath = join(createProject(root, findRepository(root)).stateDirectory, MANIFEST_FILE_NAME);
  const expectedField = profile ? `"profile":${JSON.stringify(profile)}` : '';
  const readField = `grep -os '"profile":"[^"]*"' ${quoteShellWord(manifestPath)} | head -n 1`;
  const hooks = [{ type: 'command', command: `[ "$(${readField})" = ${quoteShellWord(expectedField)} ] || exit 2` }];
  return { hooks: { ConfigChange: [{ matcher: 'local_settings', hooks }] } };
}
