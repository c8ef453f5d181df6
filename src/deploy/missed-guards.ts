// Names the deployed guards that a plain `claude` misses. The client reads local settings only from its start directory and
// from the top level of the main checkout, and the plugin in a skill only from its start directory. It skips a project's
// plugins and agent hooks until its trust dialog is accepted.

import { join } from 'node:path';
import { toRuleAnchor } from '../claude/file-rules.ts';
import { CLIENT_WORKTREES_DIRECTORY, PERSONAL_SETTINGS_PATH } from '../claude/project-paths.ts';
import type { CompiledProfile } from '../compile/compile-profile.ts';
import { assembleJsonDocument, isDerivedGuard } from '../compile/compile-settings.ts';
import { type Guard, listFrontmatterGuards, listGuards } from '../guards/guards.ts';
import { listRestrictions } from '../guards/restricting-settings.ts';
import { isRestrictiveGuard } from '../guards/weakening.ts';
import { isTrustDialogAccepted, listTrustDialogHints } from '../project/trust.ts';
import type { FileTree } from '../session/file-tree.ts';
import { createDefaultLaunch, SUBDIRECTORY_NAME } from '../session/launch-options.ts';
import { listMissedPluginGuards } from '../session/missed-plugin-guards.ts';
import type { EffectiveSession, SessionGuard } from '../session/model.ts';
import { overlayEntries } from '../session/overlay-entries.ts';
import { resolveSession } from '../session/resolve-session.ts';
import { getWorkspaceDiskTree } from '../session/workspace-session.ts';
import { hasGuard } from '../source/guards.ts';
import type { Project } from '../state/project.ts';
import { isInside } from '../util/paths.ts';
import { formatLimitedList } from '../util/text.ts';
import type { Workspace } from '../workspace/workspace.ts';

const SUBDIRECTORY_NOTICE_ID = 'subdirectory-guards';
const SKILL_PLUGIN_NOTICE_ID = 'skill-plugin-guards';
const TRUST_DIALOG_NOTICE_ID = 'trust-dialog-guards';
const MAX_LISTED_GUARDS = 3;
export const SUBDIRECTORY_HINT = 'Start in the root, or use hatrack run or the claude function of hatrack activate.';
const TRUST_DIALOG_HINT = 'Accept the dialog, or use hatrack run, which starts no session without them.';

/** Returns the one-time notices for the guards that a plain `claude` misses after a deploy of `compiled`, keyed by id. */
export function buildMissedGuardNotices(workspace: Workspace, compiled: CompiledProfile): Record<string, string> {
  const notices = buildSubdirectoryNotices(workspace, compiled);
  const { project, state } = workspace;
  const getFiles = (): FileTree => overlayEntries(workspace, compiled.entries);
  const addNotice = (id: string, hint: string, describeGuards: () => string | undefined): void => {
    const message = !state.manifest.shownNotices.includes(id) && describeGuards();
    if (message) notices[id] = `${message} ${hint}`;
  };
  addNotice(SKILL_PLUGIN_NOTICE_ID, SUBDIRECTORY_HINT, () =>
    describeSkillPluginGuards(project, compiled, getFiles, 'a', MAX_LISTED_GUARDS),
  );
  addNotice(TRUST_DIALOG_NOTICE_ID, TRUST_DIALOG_HINT, () =>
    describeSkippedGuards(project, compiled, getFiles, MAX_LISTED_GUARDS),
  );
  return notices;
}

/** Describes all deployed guards that a plain `claude` misses in `cwd`, with one element for each cause. */
export function diagnoseMissedGuards(
  workspace: Workspace,
  compiled: CompiledProfile,
  cwd: string,
): { message: string; hints: string[] }[] {
  const { project } = workspace;
  const maxCount = Number.POSITIVE_INFINITY;
  const missed = describeMissedGuards(workspace, compiled, cwd, maxCount);
  const skipped = describeSkippedGuards(project, compiled, () => getWorkspaceDiskTree(workspace), maxCount);
  return [
    ...(missed ? [{ message: missed, hints: [SUBDIRECTORY_HINT] }] : []),
    ...(skipped ? [{ message: skipped, hints: listTrustDialogHints(project) }] : []),
  ];
}

function buildSubdirectoryNotices(workspace: Workspace, compiled: CompiledProfile): Record<string, string> {
  const { project, state } = workspace;
  if (sharesLocalSettings(project) || state.manifest.shownNotices.includes(SUBDIRECTORY_NOTICE_ID)) return {};
  const entries = compiled.entries.filter(({ path }) => path === PERSONAL_SETTINGS_PATH);
  if (entries.length === 0) return {};
  const cwd = join(project.root, SUBDIRECTORY_NAME);
  const names = listMissedGuardNames(project, compiled, overlayEntries(workspace, entries, []), cwd);
  if (names.length === 0) return {};
  return {
    [SUBDIRECTORY_NOTICE_ID]: `${formatMissedGuards(project, names, 'a', MAX_LISTED_GUARDS)} ${SUBDIRECTORY_HINT}`,
  };
}

/** Describes the deployed guards that a plain `claude` misses in `cwd`, a directory of the project, if there are any. */
export function describeMissedGuards(
  workspace: Workspace,
  compiled: CompiledProfile,
  cwd: string,
  maxCount = MAX_LISTED_GUARDS,
): string | undefined {
  const { project } = workspace;
  if (cwd === project.root) return undefined;
  const files = getWorkspaceDiskTree(workspace);
  const names = sharesLocalSettings(project) ? [] : listMissedGuardNames(project, compiled, files, cwd);
  const messages = [
    names.length > 0 && formatMissedGuards(project, names, 'this', maxCount),
    describeSkillPluginGuards(project, compiled, () => files, 'this', maxCount),
  ];
  return messages.filter(Boolean).join(' ') || undefined;
}

/** Describes the guards of the skills that are plugins, which every subdirectory misses. */
function describeSkillPluginGuards(
  { root }: Project,
  compiled: CompiledProfile,
  getFiles: () => FileTree,
  determiner: 'a' | 'this',
  maxCount: number,
): string | undefined {
  if (!hasSkillPluginGuard(compiled)) return undefined;
  const session = resolveSession(getFiles(), { cwd: join(root, SUBDIRECTORY_NAME), isTrusted: true });
  const names = listMissedPluginGuards(session, root).filter(isSkillPluginGuard).map(formatPluginGuard);
  if (names.length === 0) return undefined;
  return `A plain claude in ${determiner} subdirectory misses ${formatNames(names, maxCount)}, because Claude Code loads the plugin in a skill only from its start directory.`;
}

function isSkillPluginGuard({ origin }: SessionGuard): boolean {
  return !!origin.plugin?.endsWith('@skills-dir');
}

function formatPluginGuard({ name, origin }: SessionGuard): string {
  return `${name} of the plugin ${origin.plugin?.split('@')[0]}`;
}

function hasIncludedPluginGuard({ resolved }: CompiledProfile): boolean {
  return resolved.sections.some((section) => section.kind === 'plugin' && hasGuard(section));
}

function hasSkillPluginGuard({ resolved }: CompiledProfile): boolean {
  return resolved.sections.some(({ skillPlugin }) => skillPlugin?.guards.length);
}

function sharesLocalSettings({ isInGit, root, clientProjectPath }: Project): boolean {
  return isInGit && root === clientProjectPath;
}

function formatNames(guardNames: string[], maxCount: number): string {
  return formatLimitedList([...new Set(guardNames)], maxCount);
}

/** Describes the guards of plugins and agents that the client skips because its trust dialog was not accepted. */
function describeSkippedGuards(
  project: Project,
  compiled: CompiledProfile,
  getFiles: () => FileTree,
  maxCount: number,
): string | undefined {
  if (!hasTrustDependentGuard(compiled) || isTrustDialogAccepted(project.clientProjectPath)) return undefined;
  const files = getFiles();
  const resolveRootSession = (isTrusted: boolean): EffectiveSession =>
    resolveSession(files, { ...createDefaultLaunch(project), isTrusted });
  const entryFiles = new Set(compiled.entries.map(({ path }) => join(project.root, path)));
  const names = [
    ...listMissedPluginGuards(resolveRootSession(false), project.root).map(formatPluginGuard),
    ...resolveRootSession(true)
      .itemGuards.filter(({ isActive, item }) => isActive && item?.kind === 'agent' && entryFiles.has(item.file ?? ''))
      .map(({ name, item }) => `${name} of the agent ${item?.name}`),
  ];
  if (names.length === 0) return undefined;
  return `A plain claude -p misses ${formatNames(names, maxCount)}, because you have not accepted Claude Code's trust dialog for this project.`;
}

/** Whether a plugin or an agent of the profile has a guard. Every switch calls this, so it resolves no session. */
function hasTrustDependentGuard(compiled: CompiledProfile): boolean {
  return (
    hasIncludedPluginGuard(compiled) ||
    compiled.entries.some(
      ({ path, body }) => path.startsWith('.claude/agents/') && listFrontmatterGuards(body).length > 0,
    ) ||
    hasSkillPluginGuard(compiled)
  );
}

function formatMissedGuards({ root }: Project, names: string[], determiner: 'a' | 'this', maxCount: number): string {
  return `A plain claude in ${determiner} subdirectory misses ${formatNames(names, maxCount)}, because Claude Code does not read the local settings of ${root} there.`;
}

function listMissedGuardNames(project: Project, compiled: CompiledProfile, files: FileTree, cwd: string): string[] {
  const rootSession = resolveSession(files, { cwd: project.root, isTrusted: true });
  const settingsPath = join(project.root, PERSONAL_SETTINGS_PATH);
  const settings = rootSession.settingsFiles.find(({ file }) => file === settingsPath)?.values;
  // `pluginGuards` reads every installed plugin.
  const hasGuardPlugin = hasIncludedPluginGuard(compiled);
  const listPluginGuards = (session: EffectiveSession): Guard[] =>
    hasGuardPlugin ? session.pluginGuards.filter((guard) => guard.isActive && !isSkillPluginGuard(guard)) : [];
  const guards = [...listGuards(settings), ...listRestrictions(settings), ...listPluginGuards(rootSession)];
  if (guards.length === 0) return [];
  const session = resolveSession(files, { cwd, isTrusted: true });
  const ignoredIds = new Set(
    [
      ...session.settingsGuards,
      ...listRestrictions(session.settings),
      ...listPluginGuards(session),
      ...listRedundantForms(project, compiled),
    ].map(({ id }) => id),
  );
  const missedGuards = guards.filter((guard) => isRestrictiveGuard(guard) && !ignoredIds.has(guard.id));
  return missedGuards.map(({ name }) => name);
}

/**
 * Lists the masks and the derived forms of the guards of `compiled`. Only a rule for a path in the root adds protection,
 * unless the root is in a client-created worktree, for which the main checkout has its own form.
 */
function listRedundantForms({ root, worktreeRoot, clientProjectPath }: Project, { entries }: CompiledProfile): Guard[] {
  const isClientWorktree = isInside(join(clientProjectPath, CLIENT_WORKTREES_DIRECTORY), worktreeRoot);
  const isRootRule = ({ value }: Guard): boolean =>
    typeof value === 'string' &&
    value.includes(`(/${toRuleAnchor(root)}/`) &&
    !value.includes(`/${CLIENT_WORKTREES_DIRECTORY}/*`);
  const derivedSettings = assembleJsonDocument(entries.filter(isDerivedGuard), PERSONAL_SETTINGS_PATH);
  return listGuards(derivedSettings).filter((guard) => isClientWorktree || !isRootRule(guard));
}
