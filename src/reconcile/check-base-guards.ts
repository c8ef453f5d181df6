// Checks a plan against base and the user's own configuration.
import { join } from 'node:path';
import { isServerEntry, PERSONAL_SETTINGS_PATH, PLUGIN_MANIFEST_PATH } from '../claude/project-paths.ts';
import { mergeSettings } from '../claude/settings-merge.ts';
import { getConfigDirectory } from '../claude/user-paths.ts';
import { assembleJsonDocument, compileSettings, isDerivedGuard } from '../compile/compile-settings.ts';
import { canBeHookDependency, listCalledServers } from '../guards/dependencies.ts';
import { getHookValues } from '../guards/guards.ts';
import { type DesiredEntry, getAddressKey, listInstallations } from '../ownership/entries.ts';
import { type OverlayFile, overlayFiles, overlayInstallations, resolveLinks } from '../session/file-tree.ts';
import { findGuardRegressions } from '../session/guard-regressions.ts';
import { describeRegression, type GuardViolation } from '../session/guard-violations.ts';
import { listSettingsDirectories } from '../session/guards/unmanaged-guards.ts';
import { createDefaultLaunch, SUBDIRECTORY_NAME } from '../session/launch-options.ts';
import type { EffectiveSession } from '../session/model.ts';
import { resolveSession } from '../session/resolve-session.ts';
import { extractUnmanagedSettings } from '../session/unmanaged-items.ts';
import { hasGuard } from '../source/guards.ts';
import { listUserSettingsLayers } from './check-user-settings.ts';
import { addServers, createSettingsOverlay, type GuardCheck, hasWeakeningSettings } from './guard-check.ts';
import { hasIntactGuards } from './installed-files.ts';
import type { Plan } from './plan/request.ts';

export function checkAgainstBase(check: GuardCheck, session: EffectiveSession): GuardViolation[] {
  const { workspace, plan, baseline, files } = check;
  const omitsGuardSection = baseline.compiled?.resolved.excluded
    .keys()
    .some((section) => hasGuard(section) || canBeHookDependency(section));
  const exposedDirectories = listSettingsDirectories(workspace)
    .map((directory) => join(plan.root, directory))
    .filter((cwd) => hasWeakeningSettings(resolveSession(files, createDefaultLaunch(workspace.project, cwd))));
  const isAtRisk =
    omitsGuardSection ||
    exposedDirectories.length > 0 ||
    hasWeakeningSettings(session) ||
    canShadowUserGuard(plan, session);
  if (!isAtRisk) return [];
  const baseEntries = listBaselineEntries(check);
  const settings = mergeSettings([
    { value: extractUnmanagedSettings(files.read(join(plan.root, PERSONAL_SETTINGS_PATH)), plan.records) ?? {} },
    { value: assembleJsonDocument(baseEntries, PERSONAL_SETTINGS_PATH) },
  ]);
  const missingFiles = baseEntries
    .filter(({ selector, path }) => selector.type === 'file' && !files.stat(join(plan.root, path)))
    .map(({ path, body }): [string, OverlayFile] => [resolveLinks(files, join(plan.root, path)), { content: body }]);
  const baselineFiles = overlayFiles(
    overlayInstallations(
      files,
      listInstallations(baseEntries).filter((installation) => !hasIntactGuards(installation)),
    ),
    new Map([...missingFiles, createSettingsOverlay(files, plan.root, settings)]),
  );
  const deployedServers = listServerNames(plan.records);
  const missingServers = listServerNames(baseEntries).filter((name) => !deployedServers.includes(name));
  const waivers = baseline.getProfile()?.waivers ?? [];
  return [plan.root, join(plan.root, SUBDIRECTORY_NAME), ...exposedDirectories].flatMap((cwd) => {
    const launch = { ...session.context.launch, cwd };
    const baselineSession = resolveSession(baselineFiles, addServers(launch, missingServers));
    const candidate = cwd === plan.root ? session : resolveSession(files, launch);
    return findGuardRegressions(baselineSession, candidate, waivers).map((regression) =>
      describeRegression(regression, plan.root),
    );
  });
}

/** Returns base's entries and the user's own settings for the profile, with the manual edits that `plan` preserves. */
function listBaselineEntries({ plan, baseline }: GuardCheck): DesiredEntry[] {
  const entries = [
    ...(baseline.compileBase?.() ?? []),
    ...compileSettings('personal', PERSONAL_SETTINGS_PATH, listUserSettingsLayers(baseline.compiled)),
  ];
  const editKeys = new Set(plan.edits.map(getAddressKey));
  return [...entries.filter((entry) => !isDerivedGuard(entry) && !editKeys.has(getAddressKey(entry))), ...plan.edits];
}

/** Whether a deployed item may take precedence over an item of the user's that has or serves a guard. */
function canShadowUserGuard({ records }: Plan, session: EffectiveSession): boolean {
  const shadowsUserItem = (kind: 'agent' | 'command', deployedDirectory: string): boolean =>
    records.some(({ path }) => path.startsWith(`.claude/${deployedDirectory}/`)) &&
    session.context.files.list(join(getConfigDirectory(), `${kind}s`)).length > 0 &&
    session.listItems([kind]).some(({ owner, status }) => owner === 'user' && status === 'shadowed');
  const servers = listServerNames(records);
  const hasPlugin = records.some(
    ({ path, selector }) =>
      path.endsWith(PLUGIN_MANIFEST_PATH) || ('keys' in selector && selector.keys[0] === 'enabledPlugins'),
  );
  return (
    (hasPlugin && session.listItems(['plugin']).some(({ status }) => status === 'shadowed')) ||
    shadowsUserItem('agent', 'agents') ||
    shadowsUserItem('command', 'skills') ||
    (servers.length > 0 &&
      listCalledServers(getHookValues(session.settingsGuards)).some((name) => servers.includes(name)))
  );
}

function listServerNames(entries: Pick<DesiredEntry, 'selector'>[]): string[] {
  return entries.flatMap(({ selector }) => (isServerEntry(selector) ? selector.keys.slice(-1) : []));
}
