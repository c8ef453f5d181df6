import { join, posix } from 'node:path';
import { INSTRUCTIONS_PATH, isServerEntry, SERVERS_PATH, WORKTREE_INCLUDE_PATH } from '../claude/project-paths.ts';
import type { CompiledProfile } from '../compile/compile-profile.ts';
import { WORKTREE_INCLUDE_PATTERNS } from '../compile/worktree-include.ts';
import { detectPackageManager } from '../includes/package-pins.ts';
import { findPreviousLocations, formatMovedRepositoryNotice } from '../memory/list.ts';
import { isCopiedToWorktrees } from '../ownership/audience.ts';
import { type DesiredEntry, getAddressKey } from '../ownership/entries.ts';
import { isTeamLayer } from '../ownership/layers.ts';
import { readManifest } from '../project/manifest.ts';
import { findItemsLostInWorktrees, findLostItems } from '../session/lost-items.ts';
import { APPROVAL_HINT, findUnapprovedServers, RESET_APPROVAL_HINTS } from '../session/server-approvals.ts';
import { resolveWorkspaceSession } from '../session/workspace-session.ts';
import { listImports } from '../source/imports.ts';
import { BASE_PROFILE, type Section, type Source } from '../source/model.ts';
import { statIfExists } from '../system/files.ts';
import { toText } from '../util/content.ts';
import { quoteShellWord } from '../util/text.ts';
import { describePlainTextLink } from '../workspace/snapshot.ts';
import type { Workspace } from '../workspace/workspace.ts';
import { findInheritedProject, findStaleWorktrees } from '../worktrees/copied-files.ts';
import {
  describeItemsLostInWorktree,
  describeLostItems,
  listInheritedSettings,
  summarizeInheritedSettings,
} from './inherited-settings.ts';
import { buildMissedGuardNotices } from './missed-guards.ts';

/** Returns the notices that are shown only once, keyed by the id that the manifest stores. */
export function buildOneTimeNotices(
  workspace: Workspace,
  { options, sections }: Source,
  compiled: CompiledProfile,
): Record<string, string> {
  const notices = buildMissedGuardNotices(workspace, compiled);
  for (const location of findPreviousLocations(workspace.project, workspace.state.manifest))
    notices[`moved ${location.path}`] = formatMovedRepositoryNotice(location);
  const isBaseSetting = (section: Section): boolean =>
    (section.kind === 'hook' || section.kind === 'settings') && isInTeamBase(section);
  if (options.commit && !options.commitsSettings && sections.some(isBaseSetting))
    notices['base-settings'] =
      "Base's hooks and settings are never committed under commit = true, so a teammate without hatrack does not get them. commit = all shares them.";
  if (workspace.snapshot.getProjectFile(INSTRUCTIONS_PATH).symlink?.isPlainText)
    notices['plain-text-link'] =
      `${describePlainTextLink(INSTRUCTIONS_PATH)}, so Claude Code does not load its target. To fix that:\ngit config core.symlinks true && git checkout -- ${INSTRUCTIONS_PATH}`;
  const missingPatterns = findMissingWorktreePatterns(workspace, compiled.entries);
  if (missingPatterns.length > 0)
    notices['worktree-list'] =
      `${WORKTREE_INCLUDE_PATH} is a team file. For claude --worktree to get the whole profile, add these lines to it:\n${missingPatterns.join('\n')}`;
  for (const path of listUninstalledImports(workspace, compiled.entries))
    notices[`import ${path}`] =
      `A team file imports ${path}, which this checkout does not have. To install it:\n${detectPackageManager(workspace.project.root)} install`;
  return notices;
}

/** Lists the missing files in `node_modules` that the packaged instructions among the team's `entries` import. */
function listUninstalledImports({ project }: Workspace, entries: DesiredEntry[]): string[] {
  return entries
    .filter((entry) => isTeamLayer(entry) && entry.selector.type === 'block' && entry.origin?.isPackaged)
    .flatMap(({ path, body }) => listImports(toText(body)).map((target) => posix.join(posix.dirname(path), target)))
    .filter((path) => path.includes('node_modules/') && !statIfExists(join(project.root, path)));
}

function isInTeamBase({ profiles, file }: Section): boolean {
  return profiles.includes(BASE_PROFILE) && !file.personal;
}

/** Returns the patterns that `entries` need in a `.worktreeinclude` that git sees and hatrack does not manage. */
function findMissingWorktreePatterns({ project, primaryRoot, snapshot }: Workspace, entries: DesiredEntry[]): string[] {
  if (!project.isInGit || project.prefix || primaryRoot) return [];
  const file = snapshot.getProjectFile(WORKTREE_INCLUDE_PATH);
  if (!file.gitStatus || !entries.some(isCopiedToWorktrees)) return [];
  if (entries.some(({ path }) => path === WORKTREE_INCLUDE_PATH)) return [];
  const lines = toText(file.content ?? '').split(/\s*\n/);
  return WORKTREE_INCLUDE_PATTERNS.filter((pattern) => !lines.includes(pattern));
}

/** Reports what a plain `claude` inherits between this root and another, which no mask can prevent. */
export function buildInheritanceNotices(workspace: Workspace, { omittedServers, entries }: CompiledProfile): string[] {
  const { project, primaryRoot } = workspace;
  const runHint = 'For exactly one profile, use hatrack run.';
  if (!primaryRoot)
    return findItemsLostInWorktrees(workspace, entries).map(
      (loss) => `${describeItemsLostInWorktree(loss)} ${runHint}`,
    );
  const isSibling = primaryRoot.relation === 'sibling';
  const isWorktree = primaryRoot.relation === 'main checkout';
  const primaryName = isSibling
    ? `the root ${join(project.worktreeRoot, primaryRoot.prefix)}`
    : `the ${primaryRoot.relation}`;
  const settings = summarizeInheritedSettings(listInheritedSettings(workspace, entries));
  const inherited = isWorktree ? settings : ['the memory', ...settings];
  const notices = findLostItems(workspace, entries).map((loss) => `${describeLostItems(loss)} ${runHint}`);
  if (omittedServers.length > 0) {
    notices.push(
      `Omitted, because only ${primaryName} sets local-scope servers: ${omittedServers.join(', ')}. hatrack run loads them.`,
    );
  }
  if (isSibling) {
    notices.push(
      `The repository's memory and local-scope servers are those of ${primaryName}, until that root deploys base. ${runHint}`,
    );
  } else if (inherited.length > 0) {
    const rootKind = isWorktree ? 'worktree' : 'nested root';
    notices.push(
      `A plain claude in this ${rootKind} inherits from ${primaryName}: ${inherited.join(', ')}. ${runHint}`,
    );
  }
  return notices;
}

/** Returns a notice for each worktree whose copy of the profile is stale. In a linked worktree, only that one is reported. */
export function buildStaleWorktreeNotices(workspace: Workspace): string[] {
  const { project, primaryRoot } = workspace;
  const mainProject = primaryRoot ? findInheritedProject(workspace) : project;
  if (!mainProject) return [];
  const staleRoots = findStaleWorktrees(mainProject).filter(
    (worktreeRoot) => !primaryRoot || worktreeRoot === project.worktreeRoot,
  );
  if (staleRoots.length === 0) return [];
  const { profile } = readManifest(mainProject);
  const command = profile === undefined ? 'hatrack clean' : `hatrack deploy ${quoteShellWord(profile)}`;
  return staleRoots.map((worktreeRoot) =>
    primaryRoot
      ? `This worktree is stale: its items are not those of the main checkout's profile. To fix that:\n${command}`
      : `The worktree ${worktreeRoot} is stale: its items are not this profile's. To fix that:\n${command} --root ${quoteShellWord(worktreeRoot)}`,
  );
}

/**
 * Reports the profile's servers in `.mcp.json` that the user has not approved: the `new` personal ones, or those already
 * `deployed`. hatrack never approves a server, because an approval applies to any server of that name.
 */
export function buildApprovalNotices(
  workspace: Workspace,
  { entries, settings }: CompiledProfile,
  selection: 'new' | 'deployed',
): Record<'waiting' | 'declined', string[]> {
  const recordedKeys = new Set(workspace.state.records.filter(({ path }) => path === SERVERS_PATH).map(getAddressKey));
  const isSelected = (entry: DesiredEntry): boolean => {
    const isRecorded = recordedKeys.has(getAddressKey(entry));
    return selection === 'deployed' ? isRecorded : !isRecorded && !isTeamLayer(entry);
  };
  const serverNames = entries
    .filter((entry) => entry.path === SERVERS_PATH && isSelected(entry))
    .flatMap(({ selector }) => (isServerEntry(selector) ? selector.keys.slice(-1) : []));
  const settingsValues = settings.map(({ value }) => value);
  const { waiting, declined } = findUnapprovedServers(resolveWorkspaceSession(workspace), serverNames, settingsValues);
  const waitingNotice = `Claude Code will ask you to approve ${waiting.join(', ')}. ${APPROVAL_HINT}`;
  const declinedNotice = `You have declined ${declined.join(', ')}, so Claude Code does not start it. ${RESET_APPROVAL_HINTS.join('\n')}`;
  return {
    waiting: waiting.length > 0 ? [waitingNotice] : [],
    declined: declined.length > 0 ? [declinedNotice] : [],
  };
}

/** Returns a one-time notice for each plugin in a committed base, keyed by notice id. */
export function buildPluginNotices({ options, sections }: Source): Record<string, string> {
  if (!options.commit) return {};
  const basePlugins = sections.filter((section) => section.kind === 'plugin' && isInTeamBase(section));
  return Object.fromEntries(
    basePlugins.map(({ name }) => [
      `base-plugin:${name}`,
      `The plugin ${name} is not committed, because Claude Code needs its absolute path. Teammates get the same one from hatrack deploy.`,
    ]),
  );
}
