import { join } from 'node:path';
import type { InventoryItem } from '../claude/items.ts';
import {
  getPersonalVariantPath,
  PERSONAL_INSTRUCTIONS_PATH,
  ROOT_RULE_PATH,
  RULES_DIRECTORY,
  WORKTREE_INCLUDE_PATH,
} from '../claude/project-paths.ts';
import { getClientStatePath, listProjectEntryNames } from '../claude/user-paths.ts';
import { readFrontmatterField, splitFrontmatter } from '../documents/frontmatter.ts';
import { describeInstallation } from '../includes/plugin-installation.ts';
import { readManifest } from '../project/manifest.ts';
import { createProject, listOuterRoots } from '../project/open-project.ts';
import { isProjectTrusted } from '../project/trust.ts';
import { listWorkspaceDirectories } from '../project/workspace-directories.ts';
import { readFileContents } from '../reader/file-contents.ts';
import { readExternalGuardHooks } from '../session/guards/external-hooks.ts';
import { readUnmanagedGuards } from '../session/guards/unmanaged-guards.ts';
import { getUnmanagedSettings, listUnmanagedInventory } from '../session/unmanaged-items.ts';
import { KINDS } from '../source/kinds.ts';
import type { Source } from '../source/model.ts';
import { resolveProfile, resolveTeamBase } from '../source/resolve.ts';
import type { PlanOverrides } from '../state/change-request.ts';
import type { Project } from '../state/project.ts';
import { readText } from '../system/files.ts';
import { findRepository } from '../system/repository.ts';
import { isTracked } from '../util/git-types.ts';
import { getValueAt } from '../util/json.ts';
import { toRelativePath } from '../util/paths.ts';
import { selectInstructionsLayout } from '../workspace/instructions-layout.ts';
import { filterTeamFiles, type Workspace } from '../workspace/workspace.ts';
import { listInheritedItems } from '../worktrees/inherited-items.ts';
import { type CompiledProfile, compileProfile } from './compile-profile.ts';
import { type CompileContext, listShareablePaths } from './context.ts';
import { getFlatRulePath } from './scopes.ts';

/**
 * Reads the repository state that `compileProfile` needs for `profile`. `isMainOnly` reads only each item's main file.
 */
export function readCompileContext(
  workspace: Workspace,
  source: Source,
  profile: string,
  overrides: PlanOverrides = {},
  isMainOnly = false,
): CompileContext {
  const { project, primaryRoot } = workspace;
  const { instructionsPath, masksTeamInstructions, agentsFileHiddenBy, masksTeamRule } = selectInstructionsLayout(
    workspace,
    source,
    overrides,
  );
  const guardHooks = readExternalGuardHooks(workspace, overrides, resolveProfile(source, profile.split(',')));
  const resolved = resolveProfile(source, profile.split(','), guardHooks);
  const sections = [...resolveTeamBase(source).sections, ...resolved.sections];
  const inheritedItems = listInheritedItems(workspace);
  const maskPatterns = [...resolved.patterns, ...inheritedItems];
  // Upgrading hatrack must not add an output to the deployed profile.
  const isMigratedProfile = !!workspace.state.manifest.isMigrated && workspace.state.manifest.profile === profile;
  const isMainCheckoutRoot = project.isInGit && !project.prefix && !primaryRoot && !isMigratedProfile;
  return {
    root: project.root,
    worktreeRoot: project.worktreeRoot,
    teamFiles: filterTeamFiles(workspace, overrides, listShareablePaths(source, sections, instructionsPath)),
    teamAgents: new Set(
      sections.some(({ kind, file }) => kind === 'agent' && file.personal) ? readTrackedAgentNames(workspace) : [],
    ),
    trackedItemPaths: sections.some(({ kind, file }) => KINDS[kind].directory && file.personal)
      ? listTrackedItemPaths(workspace)
      : [],
    contents: readFileContents(
      sections.filter(({ kind }) => kind !== 'plugin'),
      isMainOnly,
    ),
    describeInstallation,
    listUnmanagedPlugins: () => listUnmanagedPlugins(workspace, overrides),
    workspaceDirectories: isMainOnly ? [] : listWorkspaceDirectories(project, workspace.discovery, source.options),
    isEstimate: isMainOnly,
    isTrusted: () => workspace.assumesTrust || isProjectTrusted(project),
    instructionsPath,
    masksTeamInstructions,
    agentsFileHiddenBy,
    localScope: primaryRoot
      ? undefined
      : { path: getClientStatePath(), projects: listProjectEntryNames(project.clientProjectPath) },
    inheritedItems,
    externalGuardHooks: guardHooks,
    readProjectFile: source.readProjectFile,
    unmanagedGuards: readUnmanagedGuards(workspace, overrides, sections),
    unmanagedItems: maskPatterns.length > 0 ? listUnmanagedInventory(workspace, overrides, maskPatterns) : [],
    unmanagedSettings: maskPatterns.length + resolved.excluded.size > 0 ? getUnmanagedSettings(workspace) : {},
    canWriteWorktreeInclude:
      isMainCheckoutRoot &&
      !workspace.snapshot.getProjectFile(WORKTREE_INCLUDE_PATH).isLink &&
      filterTeamFiles(workspace, overrides, [WORKTREE_INCLUDE_PATH]).size === 0,
    maskedInstructionPaths: [
      ...listOuterRoots(project).flatMap((outerRoot) => listOuterInstructionPaths(outerRoot, project)),
      ...(masksTeamRule ? [join(project.root, ROOT_RULE_PATH)] : []),
    ],
  };
}

/** The inventory ignores the personal settings, so the user's own toggles in that file are applied here. */
function listUnmanagedPlugins(workspace: Workspace, overrides: PlanOverrides): InventoryItem[] {
  return listUnmanagedInventory(workspace, overrides, [{ kind: 'plugin', name: '' }]).map((item) => {
    const toggle = getValueAt(getUnmanagedSettings(workspace), ['enabledPlugins', item.name]);
    return typeof toggle === 'boolean' ? { ...item, enabled: toggle } : item;
  });
}

function listTrackedItemPaths({ project, discovery: { git } }: Workspace): string[] {
  const directory = `${project.prefix}.claude/`;
  return (git?.paths ?? [])
    .filter((path) => path.startsWith(directory) && isTracked({ gitStatus: git?.getStatus(path) }))
    .map((path) => path.slice(directory.length));
}

function readTrackedAgentNames(workspace: Workspace): string[] {
  return listTrackedItemPaths(workspace)
    .filter((path) => path.startsWith('agents/'))
    .map((path) => readText(join(workspace.project.root, '.claude', path)) ?? '')
    .flatMap((text) => readFrontmatterField(splitFrontmatter(text).fields, 'name') ?? []);
}

/** Lists the files of `outerRoot`, existing or not, whose profile instructions the client would load in `root`. */
function listOuterInstructionPaths(outerRoot: string, { root }: Project): string[] {
  const scopeRulePath = getFlatRulePath(toRelativePath(outerRoot, root));
  const { entries } = readManifest(createProject(outerRoot, findRepository(outerRoot)));
  const isSameWorktree = findRepository(outerRoot)?.worktreeRoot === findRepository(root)?.worktreeRoot;
  const rulePaths = entries
    .filter(({ layer, path }) => layer === 'personal' && path.startsWith(`${RULES_DIRECTORY}/`))
    .map(({ path }) => path);
  const scopePaths = isSameWorktree ? [scopeRulePath, getPersonalVariantPath(scopeRulePath)] : [];
  // A nested worktree also loads the outer root's rules, unless it has a rules directory of its own.
  const paths = [getPersonalVariantPath(ROOT_RULE_PATH), ...scopePaths, ...rulePaths];
  return [...new Set([PERSONAL_INSTRUCTIONS_PATH, ...paths])].map((path) => join(outerRoot, path));
}

export function compileWorkspaceProfile(
  workspace: Workspace,
  source: Source,
  profile: string,
  overrides?: PlanOverrides,
): CompiledProfile {
  return compileProfile(source, profile, readCompileContext(workspace, source, profile, overrides));
}
