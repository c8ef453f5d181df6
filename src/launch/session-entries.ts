import { type CompiledProfile, compileProfile } from '../compile/compile-profile.ts';
import { readCompileContext } from '../compile/read-context.ts';
import type { ProjectContext } from '../deploy/plan-deploy.ts';
import { computeDigest } from '../documents/digest.ts';
import { listGuards } from '../guards/guards.ts';
import { isTeamInstructions } from '../ownership/audience.ts';
import type { DesiredEntry } from '../ownership/entries.ts';
import { isTeamLayer } from '../ownership/layers.ts';
import { getValueAt, tryParseJson } from '../util/json.ts';
import { createEntryReader } from '../workspace/snapshot.ts';
import { showsTrustDialog } from './check-agent-hooks.ts';
import type { LaunchRequest } from './launch-request.ts';
import { getSettingSource, isSupportingFile } from './select-content.ts';
import { getPluginDirectory } from './session-layer.ts';
import { isBuiltInName, listServerNames } from './shared-names.ts';

/** `userSettings` are the user's local settings and `--settings`. A deploy does not see all of those. */
export function compileForSession(
  { workspace, source, adoptedRecords }: ProjectContext,
  profile: string,
  userSettings: unknown[],
  cwd: string,
): CompiledProfile {
  const context = readCompileContext(workspace, source, profile, { adoptedRecords });
  return compileProfile(source, profile, {
    ...context,
    unmanagedGuards: {
      ...context.unmanagedGuards,
      userGuards: [...context.unmanagedGuards.userGuards, ...userSettings.flatMap(listGuards)],
      userSettings: [...context.unmanagedGuards.userSettings, ...userSettings],
    },
    // Servers are passed by flag, so none is omitted when another root owns the local scope.
    localScope: { path: '', projects: [''] },
    // A mask would hide the built-in item too. `maskOtherProfiles` masks such a name only if it must.
    inheritedItems: context.inheritedItems.filter((item) => !isBuiltInName(item)),
    canWriteWorktreeInclude: false,
    isForSession: true,
    startsInSubdirectory: cwd !== workspace.project.root,
  });
}

/**
 * Returns the entries that the session layer must provide: all except team entries that are up to date on disk, and
 * that `settingSources` loads. An outdated team block is not duplicated, and its file is listed in `stalePaths`.
 */
export function selectSessionEntries(
  { projectContext, cwd, args, roots, settingSources, sessions }: LaunchRequest,
  profileEntries: DesiredEntry[],
  excluded: CompiledProfile['excluded'],
): { sessionEntries: DesiredEntry[]; stalePaths: string[] } {
  const { project, snapshot } = projectContext.workspace;
  const readEntry = createEntryReader(snapshot);
  const stalePaths = new Set<string>();
  // A deployed server would take precedence over the team's server of the same name.
  const deployedServers = new Set(roots.flatMap(({ records }) => records.flatMap(listServerNames)));
  // The client loads the plugin in a skill only from its start directory or `--project-config-root`, and once trusted.
  const needsPluginFlag = ({ path }: DesiredEntry): boolean =>
    !!getPluginDirectory(path) &&
    (sessions.deployed.context.root !== project.root ||
      !(sessions.deployed.isTrusted || showsTrustDialog(project, cwd, args)));
  // A plugin that a flag names has another id than its mask.
  const isExcludedManifest = ({ path, body }: DesiredEntry): boolean =>
    !!getPluginDirectory(path) &&
    excluded.some(
      ({ item, blocker }) => !blocker && item.name === `${getValueAt(tryParseJson(body), ['name'])}@skills-dir`,
    );
  const entries = profileEntries.filter((entry) => !isExcludedManifest(entry));
  const loadsFromProject = (entry: DesiredEntry): boolean => {
    if (!settingSources.includes(getSettingSource(entry)) && !isSupportingFile(entry)) return false;
    if (listServerNames(entry).some((name) => deployedServers.has(name))) return false;
    const body = isTeamLayer(entry) || isTeamInstructions(entry.path) ? readEntry(entry) : undefined;
    if (body === undefined || needsPluginFlag(entry)) return false;
    if (computeDigest(entry, body) === computeDigest(entry, entry.body)) return true;
    if (entry.selector.type !== 'block') return false;
    stalePaths.add(entry.path);
    return true;
  };
  // All files of a skill stay together, so that relative paths between them work.
  const getGroup = (entry: DesiredEntry): unknown => /^\.claude\/skills\/[^/]+/.exec(entry.path)?.[0] ?? entry;
  const sessionGroups = new Set(entries.filter((entry) => !loadsFromProject(entry)).map(getGroup));
  return { sessionEntries: entries.filter((entry) => sessionGroups.has(getGroup(entry))), stalePaths: [...stalePaths] };
}
