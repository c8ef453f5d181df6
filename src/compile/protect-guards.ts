import { TEAM_SETTINGS_PATH } from '../claude/project-paths.ts';
import { mergeSettings, type SettingsLayer } from '../claude/settings-merge.ts';
import { listCalledServers } from '../guards/dependencies.ts';
import { extractWeakerDuplicates } from '../guards/duplicate-hooks.ts';
import { getHookValues, listFrontmatterGuards } from '../guards/guards.ts';
import { canClearVariable } from '../guards/hook-environment.ts';
import { listRestrictions } from '../guards/restricting-settings.ts';
import type { Waiver } from '../guards/waivers.ts';
import {
  formatSettingName,
  getGuardExposure,
  hasSettingValue,
  isSameSetting,
  listWeakenings,
  omitSettingValues,
  type ProtectedGuard,
  type Protection,
  type Weakening,
} from '../guards/weakening.ts';
import type { DesiredEntry } from '../ownership/entries.ts';
import { isUserOwned, listSectionGuards, PROJECT_SELECTED_HINT } from '../source/guards.ts';
import type { Section } from '../source/model.ts';
import { formatPosition } from '../source/problems.ts';
import { isInBase } from '../source/profiles.ts';
import type { ResolvedProfile } from '../source/resolve.ts';
import { getValueAt, tryParseJson } from '../util/json.ts';
import { assembleJsonDocument } from './compile-settings.ts';
import type { CompileContext } from './context.ts';
import { getClientIdentity } from './masks.ts';
import { getMainPath, type ProfileOutputs } from './outputs.ts';

const MAX_LISTED_GUARDS = 3;
const USER_HINT = 'To accept that, set the same value in your own source.';
const BASE_HINT = 'To drop that guard, exclude it by name or move it out of base.';

/** A value in a team profile's `section` that would weaken a guard of base. */
export interface OmittedSetting extends Weakening {
  section: Section;
}

export interface ProtectedOutputs {
  outputs: ProfileOutputs;
  /** The user's own settings that weaken a guard. */
  waivers: Waiver[];
  omittedSettings: OmittedSetting[];
  /** The guards in the user's sources. Empty if no setting could weaken one. */
  userSourceGuards: ProtectedGuard[];
  /** The values of the team's settings that weaken a guard or restriction of the user's. */
  committedWeakenings: Weakening[];
  notices: string[];
}

/**
 * Repairs `outputs`, so that the project weakens no guard of the user's, and a team profile none of base's. The
 * offending value is omitted. If it is in the team's settings file, it is overridden where possible. `committedLayers`
 * are base's settings in that file, which trust does not affect. A section of the user's that `isOwnSection` rejects
 * applies through a project's `extends`, so it is repaired like the project's.
 */
export function protectGuards(
  profile: string,
  outputs: ProfileOutputs,
  resolved: ResolvedProfile,
  committedLayers: SettingsLayer[],
  isOwnSection: (section: Section) => boolean,
  context: CompileContext,
): ProtectedOutputs {
  const { userGuards, userSettings, teamGuards, teamSettings, nestedSettings } = context.unmanagedGuards;
  const exposures = [
    teamSettings,
    ...nestedSettings.map(([, value]) => value),
    ...[...committedLayers, ...outputs.settings].map(({ value }) => value),
  ].map(getGuardExposure);
  if (outputs.servers.length === 0 && exposures.every((exposure) => exposure === 'none'))
    return { outputs, waivers: [], omittedSettings: [], userSourceGuards: [], committedWeakenings: [], notices: [] };
  const listOwnedGuards = (isOwned: (section: Section) => boolean): ProtectedGuard[] =>
    listSourceGuards(
      resolved.sections.filter(isOwned),
      resolved,
      exposures.includes('all') ? outputs.files : [],
      context,
    );
  const createSettingsGetter = (isOwned: (section: Section) => boolean, unmanaged: unknown[]) => () =>
    mergeSettings([
      ...unmanaged.map((value) => ({ value })),
      ...outputs.settings.filter(({ section }) => section && isOwned(section)),
    ]);
  const userSourceGuards = listOwnedGuards(isUserOwned);
  const userSettingsValue = createSettingsGetter(isOwnSection, userSettings)();
  const restrictions = listRestrictions(
    mergeSettings([{ value: createSettingsGetter(isUserOwned, [])() }, { value: userSettingsValue }]),
  );
  const user: Protection = {
    guards: [...userGuards, ...userSourceGuards, ...restrictions],
    getOwnerSettings: () => userSettingsValue,
    isUserOwned: true,
  };
  const base: Protection = {
    guards: [...teamGuards, ...listOwnedGuards((section) => !isUserOwned(section) && isInBase(section))],
    getOwnerSettings: createSettingsGetter(
      (section) => isUserOwned(section) || isInBase(section),
      [...userSettings, teamSettings],
    ),
    isUserOwned: false,
  };
  const getMergedSettings = createSettingsGetter(() => true, [...userSettings, teamSettings]);
  const findWeakenings = (value: unknown, protection: Protection): Weakening[] =>
    listWeakenings(value, protection, getMergedSettings);
  const listSettingWaivers = (section: Section, value: unknown, owners: Protection[]): Waiver[] =>
    owners
      .flatMap((owner) => findWeakenings(value, { ...owner, getOwnerSettings: () => ({}) }))
      // The invariant accepts the user's own duplicate hook or looser restriction without a waiver.
      .filter(({ guard, keys }) => guard.kind !== 'restriction' && keys[0] !== 'hooks')
      .map((weakening) => createSettingWaiver(profile, section, weakening));

  const waivers: Waiver[] = [];
  const omittedSettings: OmittedSetting[] = [];
  // These have no section, so that `absorb` cannot write the options of the user's hook into the team's source.
  const repairedHooks: SettingsLayer[] = [];
  const notices: string[] = [];
  const isCommitted = ({ section }: Partial<SettingsLayer>): boolean =>
    committedLayers.length > 0 && !!section && !section.file.personal && isInBase(section);
  // A committed value that is overridden has its own notice, and the client loads one that is in the team's file.
  const isOmittedFromSession = (weakening: Weakening): boolean =>
    !!context.isForSession &&
    getOverridingValue(weakening, user) === undefined &&
    !hasSettingValue(tryParseJson(context.unmanagedGuards.teamSettingsContent), weakening);
  const settings = outputs.settings.map(({ value, section }): SettingsLayer => {
    if (!section) return { value };
    if (isOwnSection(section)) {
      waivers.push(...listSettingWaivers(section, value, [user, base]));
      return { value, section };
    }
    const ownProtection = isUserOwned(section) && {
      ...user,
      guards: [...userGuards, ...listOwnedGuards(isOwnSection), ...listRestrictions(userSettingsValue)],
    };
    const ofUser = findWeakenings(value, ownProtection || user);
    const ofBase = isInBase(section) || ownProtection ? [] : findWeakenings(value, base);
    omittedSettings.push(...ofBase.map((weakening) => ({ ...weakening, section })));
    const position = formatPosition(section);
    const omitted = isCommitted({ section }) ? ofUser.filter(isOmittedFromSession) : ofUser;
    notices.push(...formatOmission(omitted, position, 'your', ownProtection ? PROJECT_SELECTED_HINT : USER_HINT));
    notices.push(...formatOmission(ofBase, position, "base's", BASE_HINT));
    if (ownProtection) waivers.push(...listSettingWaivers(section, value, [base]));
    const duplicateHooks = [...ofUser, ...ofBase].filter(({ keys }) => keys[0] === 'hooks');
    if (isInBase(section)) waivers.push(...listRepairWaivers(profile, section, duplicateHooks));
    let remainingValue = value;
    for (const { keys, guard } of duplicateHooks) {
      const { remaining, repaired } = extractWeakerDuplicates(remainingValue, keys[1] ?? '', guard.value);
      remainingValue = remaining;
      repairedHooks.push({ value: repaired });
    }
    return { value: omitSettingValues(remainingValue, [...ofUser, ...ofBase]) ?? {}, section };
  });

  const committedFiles = [
    ...[teamSettings, ...committedLayers.map(({ value }) => value)].map(
      (value) => [TEAM_SETTINGS_PATH, value] as const,
    ),
    ...nestedSettings,
  ];
  const committedWeakenings: Weakening[] = [];
  for (const [path, committedValue] of committedFiles) {
    const weakenings = findWeakenings(committedValue, user);
    committedWeakenings.push(...weakenings);
    const overridden = weakenings.filter((weakening) => getOverridingValue(weakening, user) !== undefined);
    settings.push(
      ...overridden.map((weakening) => ({ value: nestValue(weakening.keys, getOverridingValue(weakening, user)) })),
    );
    notices.push(...formatOmission(overridden, path, 'your', USER_HINT));
  }

  const servers = keepUserServers(outputs.servers, user, resolved, context);
  return {
    outputs: { ...outputs, settings: [...repairedHooks, ...settings], servers: servers.sections },
    waivers,
    omittedSettings,
    userSourceGuards,
    committedWeakenings,
    notices: [...notices, ...servers.notices],
  };
}

/** Returns the team's setting `entries` without `weakenings`, for a session, which would pass an outdated entry by flag. */
export function omitWeakeningEntries(entries: DesiredEntry[], weakenings: Weakening[]): DesiredEntry[] {
  return entries.filter((entry) => {
    const settings = assembleJsonDocument([entry], TEAM_SETTINGS_PATH);
    // An allowlist is one weakening, but one entry for each element.
    return !weakenings.some(({ keys, value }) =>
      [value].flat().some((element) => hasSettingValue(settings, { keys, value: element })),
    );
  });
}

/** Lists the guards in the data of `sections`, and in the frontmatter of those that have one of `files`. */
function listSourceGuards(
  sections: Section[],
  resolved: ResolvedProfile,
  files: ProfileOutputs['files'],
  { contents, describeInstallation }: CompileContext,
): ProtectedGuard[] {
  const items = new Set(sections.filter(({ kind }) => kind === 'agent' || kind === 'skill' || kind === 'command'));
  return [
    ...sections.flatMap((section) =>
      listSectionGuards(section).map((guard) =>
        section.kind === 'plugin'
          ? {
              ...guard,
              plugin: describeInstallation(section, resolved.sections).id,
              pluginDependencies: section.dependencies,
            }
          : { ...guard, plugin: section.skillPlugin?.id },
      ),
    ),
    ...files
      .filter(({ path, section }) => items.has(section) && path === getMainPath(section))
      .flatMap(({ body, section }) =>
        listFrontmatterGuards(body).map((guard) =>
          section.kind === 'agent' ? { ...guard, agent: getClientIdentity(section, contents).name } : guard,
        ),
      ),
  ];
}

/** Returns the value that cancels a committed `weakening` from the personal settings. A list element has none. */
function getOverridingValue({ keys, value, guard }: Weakening, { getOwnerSettings }: Protection): unknown {
  const [key, name = ''] = keys;
  // A copy of the user's hook in the personal settings follows the committed duplicate, and so replaces it.
  if (key === 'hooks')
    return guard.isInUserSettings ? [{ matcher: guard.hook?.matcher ?? '', hooks: [guard.value] }] : undefined;
  if (guard.kind === 'restriction') return Array.isArray(value) ? undefined : guard.value;
  if (key === 'disableAllHooks' || key === 'enabledPlugins') return !value;
  if (key === 'agent') return guard.agent;
  if (key === 'env') return getValueAt(getOwnerSettings(), keys) ?? (canClearVariable(name) ? '' : undefined);
  return key === 'sandbox' && `${keys}` === `${guard.keys}` ? guard.value : undefined;
}

function nestValue(keys: string[], value: unknown): unknown {
  return keys.reduceRight((inner, key) => ({ [key]: inner }), value);
}

/** A project's server must not answer the calls of a user guard in place of the user's server of the same name. */
function keepUserServers(
  servers: Section[],
  { guards }: Protection,
  { replaced }: ResolvedProfile,
  { unmanagedGuards }: CompileContext,
): { sections: Section[]; notices: string[] } {
  const calledNames = listCalledServers(getHookValues(guards));
  const notices: string[] = [];
  const sections = servers.flatMap((server) => {
    if (isUserOwned(server) || !calledNames.includes(server.name)) return server;
    const userServer = replaced.keys().find((section) => isUserOwned(section) && replaced.get(section) === server);
    if (!userServer && !unmanagedGuards.userServers.includes(server.name)) return server;
    notices.push(
      `[${server.header}] of ${server.file.label} is omitted, because a guard calls your server of that name.`,
    );
    return userServer ?? [];
  });
  return { sections, notices };
}

function createSettingWaiver(profile: string, section: Section, { guard, ...setting }: Weakening): Waiver {
  const position = formatPosition(section);
  return { profile, guard: guard.name, position, isPersonal: true, guardId: guard.id, setting };
}

/** A hook of base that takes the options of the user's hook has another id, so its original id is waived. */
function listRepairWaivers(profile: string, section: Section, weakenings: Weakening[]): Waiver[] {
  return listSectionGuards(section)
    .filter((guard) => weakenings.some((weakening) => isSameSetting(guard, weakening)))
    .map(({ id, name }) => ({
      profile,
      guard: name,
      position: formatPosition(section),
      isPersonal: false,
      guardId: id,
    }));
}

function formatOmission(weakenings: Weakening[], position: string, owner: string, hint: string): string[] {
  if (weakenings.length === 0) return [];
  const settingNames = [...new Set(weakenings.map(formatSettingName))].join(', ');
  const guardNames = [...new Set(weakenings.map(({ guard }) => guard.name))].slice(0, MAX_LISTED_GUARDS).join(', ');
  return [`Ignored in ${position}: ${settingNames} would weaken ${owner} ${guardNames}. ${hint}`];
}
