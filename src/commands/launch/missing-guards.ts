import { dirname, join } from 'node:path';
import { PERSONAL_SETTINGS_PATH, TEAM_SETTINGS_PATH } from '../../claude/project-paths.ts';
import { collectOutputs, type ItemFile } from '../../compile/outputs.ts';
import { selectAutomatically } from '../../deploy/selection.ts';
import { listExecutedFiles } from '../../guards/executed-files.ts';
import { type Guard, listFrontmatterGuards, listGuards } from '../../guards/guards.ts';
import { listRestrictions } from '../../guards/restricting-settings.ts';
import { hasSettingValue, isRestrictiveGuard, type ProtectedGuard } from '../../guards/weakening.ts';
import { getRegisteredDirectory } from '../../includes/plugin-installation.ts';
import { findFollowedProject } from '../../project/client-worktrees.ts';
import { readManifest } from '../../project/manifest.ts';
import { createProject } from '../../project/open-project.ts';
import { readFileContents } from '../../reader/file-contents.ts';
import { findAgentOverrides } from '../../reconcile/agent-overrides.ts';
import { listUserWeakenings } from '../../reconcile/check-user-settings.ts';
import { readSettings } from '../../reconcile/guard-check.ts';
import { isUserGuard, toProtectedGuard } from '../../session/guard-regressions.ts';
import type { EffectiveSession } from '../../session/model.ts';
import { extractUnmanagedSettings } from '../../session/unmanaged-items.ts';
import type { Section, Source } from '../../source/model.ts';
import { isWildcard } from '../../source/patterns.ts';
import type { Project } from '../../state/project.ts';
import { readText, statIfExists } from '../../system/files.ts';
import { findRepository } from '../../system/repository.ts';
import { isLargeContent, toText } from '../../util/content.ts';
import { asObject, getValueAt, tryParseJson } from '../../util/json.ts';
import { createUnmodifiedPredicate } from '../../workspace/read-state.ts';
import { createSnapshot } from '../../workspace/snapshot.ts';
import { resolveOwnProfile } from './own-profile.ts';

const MARKETPLACES_KEY = 'extraKnownMarketplaces';
/** The kinds whose mask can stop a guard, and the keys of those masks. */
const MASKED_KINDS = ['plugin', 'mcp'];
const MASK_KEYS = ['enabledPlugins', 'deniedMcpServers', 'disabledMcpjsonServers'];

/**
 * Lists the user's guards and restrictions that may not hold in `session`. `source` has only the user's own sources.
 * `worktree` is the value of `--worktree`. `showsTrustDialog` says that the session starts only once the user trusts it.
 */
export function listUnsafeGuards(
  project: Project,
  source: Source,
  profile: string,
  session: EffectiveSession,
  worktree: string | undefined,
  showsTrustDialog = false,
): Guard[] {
  const { layerNames, sections, settingsLayers, guards } = resolveOwnProfile(source, profile);
  const unmanagedSettings = listUnmanagedSettings(session);
  // An exception lifts only a deny or ask rule of its own file, and the compiler has compared those.
  const exposedGuards: ProtectedGuard[] = [
    ...guards,
    ...unmanagedSettings.flatMap((settings) => [...listGuards(settings), ...listRestrictions(settings)]),
    ...session.guards.filter((guard) => isUserGuard(guard) && guard.origin.owner !== 'managed').map(toProtectedGuard),
  ].filter((guard) => guard.kind !== 'deny' && guard.kind !== 'ask' && isRestrictiveGuard(guard));
  // The client may fetch a commit for a new worktree, and move an existing one, so the committed files are unknown.
  if (worktree !== undefined && project.isInGit && exposedGuards.length > 0) return exposedGuards;

  const { root } = findFollowedProject(project) ?? project;
  const checkedSettings = readSettings(session.context.files, root, TEAM_SETTINGS_PATH);
  const hasExactExclusion = layerNames.some((name) =>
    source.profiles.get(name)?.exclude.some((pattern) => MASKED_KINDS.includes(pattern.kind) && !isWildcard(pattern)),
  );
  const userContent = { settingsLayers, unmanagedSettings, guards: exposedGuards };
  const weakenings = listUserWeakenings(
    session,
    project.root,
    userContent,
    (_, weakening) => !hasSettingValue(checkedSettings, weakening),
  ).filter(
    // The user's own exclusion may be a waiver, and an empty variable is the repair of a committed one.
    ({ keys: [key = ''], value }) => value !== '' && !(hasExactExclusion && MASK_KEYS.includes(key)),
  );
  const overrides = findAgentOverrides(session, () => ({ sections, unmanagedSettings }));
  const activeIds = session.guards.filter(({ isActive }) => isActive).map(({ id }) => id);
  // The session prefixes the id of a plugin's guard with the plugin's name.
  const isPresent = ({ kind, id, keys }: Guard): boolean =>
    kind === 'restriction'
      ? getValueAt(session.settings, keys) !== undefined
      : activeIds.some((activeId) => activeId.endsWith(id));
  return [
    ...guards.filter((guard) => !isPresent(guard)),
    ...(showsTrustDialog || session.isTrusted ? [] : listAgentGuards(sections).filter(isPresent)),
    ...listGuardsWithoutScript(session, guards, sections),
    ...[...weakenings, ...overrides].map(({ guard }) => guard),
  ];
}

/** Whether the deployed profile is the selected one, and its outputs and plugins are as hatrack wrote them. */
export function isDeployIntact(project: Project, source: Source): boolean {
  const { profile, isAutomatic, entries, pendingDirectories } = readManifest(project);
  if (profile === undefined || pendingDirectories) return false;
  if (isAutomatic && selectAutomatically(project, source).profile !== profile) return false;
  const snapshot = createSnapshot(project, undefined);
  const marketplaces = getValueAt(tryParseJson(snapshot.getProjectFile(PERSONAL_SETTINGS_PATH).content), [
    MARKETPLACES_KEY,
  ]);
  const pluginDirectories = Object.entries(asObject(marketplaces)).flatMap(
    ([name, value]) => getRegisteredDirectory([MARKETPLACES_KEY, name], value) ?? [],
  );
  return entries.every(createUnmodifiedPredicate(snapshot)) && pluginDirectories.every((path) => statIfExists(path));
}

/** The client loads the agents of an untrusted project, but skips their hooks. */
function listAgentGuards(sections: Section[]): Guard[] {
  const agents = sections.filter(({ kind }) => kind === 'agent');
  return collectOutputs(agents, readFileContents(agents)).files.flatMap(({ body }) => listFrontmatterGuards(body));
}

/** Lists the `guards` that run a script of `sections` whose deployed copy is missing, differs or cannot run, as after a checkout. */
function listGuardsWithoutScript(session: EffectiveSession, guards: Guard[], sections: Section[]): Guard[] {
  const scriptSections = sections.filter(({ kind }) => kind === 'script');
  const scripts = collectOutputs(scriptSections, readFileContents(scriptSections)).files;
  const { files, root } = session.context;
  // In a worktree that lacks the script, the hook runs the main checkout's copy.
  const directories = [
    join(root, '.claude'),
    ...session.settingsFiles.flatMap(({ owner, file = '' }) => (owner === 'local' ? dirname(file) : [])),
  ];
  const canRun = ({ path, body, executable }: ItemFile, isDirect: boolean): boolean => {
    const copyPath = directories.map((directory) => join(directory, path)).find((candidate) => files.stat(candidate));
    if (!copyPath || (isDirect && executable !== undefined && !files.stat(copyPath)?.isExecutable)) return false;
    const normalize = (text = ''): string => text.replaceAll('\r\n', '\n');
    return isLargeContent(body) || normalize(files.read(copyPath)) === normalize(toText(body));
  };
  return guards.filter(
    ({ kind, value }) =>
      kind === 'hook' &&
      listExecutedFiles(value).some(({ path, isDirect }) =>
        scripts.some((script) => `.claude/${script.path}` === path && !canRun(script, isDirect)),
      ),
  );
}

/** Returns the user's settings, and the unmanaged part of each local settings file. */
function listUnmanagedSettings(session: EffectiveSession): unknown[] {
  return session.settingsFiles.flatMap(({ owner, file = '', values }) => {
    if (owner !== 'local') return owner === 'user' ? [values] : [];
    // The manifest on disk describes the file on disk, and not the one that a dry run has planned.
    const root = dirname(dirname(file));
    const { entries } = readManifest(createProject(root, findRepository(root)));
    return [extractUnmanagedSettings(readText(file), entries) ?? {}];
  });
}
