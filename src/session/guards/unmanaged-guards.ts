import { TEAM_SETTINGS_PATH } from '../../claude/project-paths.ts';
import { mergeSettings, toSettingsLayer } from '../../claude/settings-merge.ts';
import { listCalledServers } from '../../guards/dependencies.ts';
import { getHookValues, listGuards } from '../../guards/guards.ts';
import { getGuardExposure, type ProtectedGuard } from '../../guards/weakening.ts';
import type { Section } from '../../source/model.ts';
import type { PlanOverrides } from '../../state/change-request.ts';
import type { Content } from '../../util/content.ts';
import { getValueAt, tryParseJson } from '../../util/json.ts';
import { getEffectiveRecords, type Workspace } from '../../workspace/workspace.ts';
import { isUserGuard, listExposedGuards, toProtectedGuard } from '../guard-regressions.ts';
import type { SessionGuard } from '../model.ts';
import { extractUnmanagedSettings, getUnmanagedSettings } from '../unmanaged-items.ts';
import { resolveWorkspaceSession } from '../workspace-session.ts';

/** The guards and settings that are in no source. Empty unless the profile could weaken a guard. */
export interface UnmanagedGuards {
  userGuards: ProtectedGuard[];
  /** The user's settings, and the unmanaged part of the personal settings. */
  userSettings: unknown[];
  /** The user-scope servers that one of `userGuards` calls. */
  userServers: string[];
  teamGuards: ProtectedGuard[];
  /** The unmanaged part of the team's settings. */
  teamSettings: unknown;
  /** The content of the team's settings file, including its managed part. */
  teamSettingsContent?: Content;
  /** The team's settings files in subdirectories, by root-relative path. */
  nestedSettings: [path: string, settings: unknown][];
}

/** Reads the guards outside the sources that `sections`, or the team's settings file, could weaken. */
export function readUnmanagedGuards(
  workspace: Workspace,
  overrides: PlanOverrides,
  sections: Section[],
): UnmanagedGuards {
  const { content } = workspace.snapshot.getProjectFile(TEAM_SETTINGS_PATH);
  const records = getEffectiveRecords(workspace, overrides);
  const teamSettings = extractUnmanagedSettings(content, records, TEAM_SETTINGS_PATH) ?? {};
  const teamGuards = listGuards(teamSettings).filter(isAffected);
  const nestedSettings = listSettingsDirectories(workspace)
    .map((directory) => `${directory}/${TEAM_SETTINGS_PATH}`)
    .map((path): [string, unknown] => [path, tryParseJson(workspace.snapshot.getProjectFile(path).content)]);
  const teamFields = { teamGuards, teamSettings, teamSettingsContent: content, nestedSettings };
  const projectSettings = [
    teamSettings,
    ...nestedSettings.map(([, settings]) => settings),
    ...sections
      .filter(({ kind }) => kind === 'settings' || kind === 'hook')
      .map((section) => toSettingsLayer(section).value),
  ];
  const hasServers = sections.some(({ kind, file }) => kind === 'mcp' && !file.personal);
  const isExposed = projectSettings.some((settings) => getGuardExposure(settings) !== 'none');
  if (workspace.isTeamOnly || !(hasServers || isExposed))
    return { userGuards: [], userSettings: [], userServers: [], ...teamFields };

  const session = resolveWorkspaceSession(workspace);
  const personalSettings = getUnmanagedSettings(workspace);
  const userSettings = [
    ...session.settingsFiles.filter(({ owner }) => owner === 'user').map(({ values }) => values),
    personalSettings,
  ];
  // The session on disk reflects the outgoing profile, so `isActive` does not tell whether a plugin is enabled.
  const isEnabled = ({ origin: { plugin } }: SessionGuard): boolean =>
    !plugin ||
    !!(
      getValueAt(mergeSettings(userSettings.map((value) => ({ value }))), ['enabledPlugins', plugin]) ??
      (plugin.endsWith('@skills-dir') ||
        projectSettings.some((settings) => getValueAt(settings, ['enabledPlugins', plugin])))
    );
  const exposedGuards = isExposed ? listExposedGuards(session, projectSettings) : session.settingsGuards;
  const userGuards = [
    ...exposedGuards
      .filter((guard) => isUserGuard(guard) && isAffected(guard) && isEnabled(guard))
      .map(toProtectedGuard),
    ...listGuards(personalSettings),
  ];
  const userServers = listCalledServers(getHookValues(userGuards)).filter((server) =>
    session.listItems(['mcp']).some(({ name, owner }) => name === server && owner === 'user'),
  );
  return {
    userGuards,
    userSettings,
    userServers,
    ...teamFields,
  };
}

/** An exception cannot lift a rule of another file, and no project setting stops a managed guard. */
function isAffected({ keys, origin }: Pick<SessionGuard, 'keys'> & Partial<SessionGuard>): boolean {
  return keys[0] !== 'permissions' && origin?.owner !== 'managed';
}

/** Lists the subdirectories that may have settings of their own, and in which the root's personal settings apply too. */
export function listSettingsDirectories({ project, discovery }: Workspace): string[] {
  return project.isInGit && project.root === project.clientProjectPath ? discovery.findConfiguredDirectories() : [];
}
