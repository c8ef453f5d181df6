import { posix } from 'node:path';
import { mergeSettings, type SettingsLayer } from '../claude/settings-merge.ts';
import type { CompiledProfile } from '../compile/compile-profile.ts';
import { relocateSandbox } from '../compile/workspace-settings.ts';
import { listGuards } from '../guards/guards.ts';
import { listRestrictions } from '../guards/restricting-settings.ts';
import {
  formatSettingName,
  isInEffect,
  listWeakenings,
  type ProtectedGuard,
  type Weakening,
} from '../guards/weakening.ts';
import { formatOriginPath, type GuardViolation } from '../session/guard-violations.ts';
import type { EffectiveSession, SettingsFile } from '../session/model.ts';
import { isUserOwned } from '../source/guards.ts';
import { asObject } from '../util/json.ts';
import { isInside, toRelativePath } from '../util/paths.ts';

/** The part of the user's configuration that a session cannot tell from the project's, because they share a file. */
export interface UserContent {
  compiled: CompiledProfile | undefined;
  /** The unmanaged local settings, and the user's `--settings`. */
  unmanagedSettings: unknown[];
}

/** The user's own configuration, apart from the user's settings file, which a session identifies. */
interface UserConfiguration {
  settingsLayers: SettingsLayer[];
  unmanagedSettings: unknown[];
  /** The guards other than the sandbox settings and restrictions, which follow from the settings. */
  guards: ProtectedGuard[];
}

/** Tells whether a value in `file` is new, and not one that an earlier check has accepted. */
type NewValueTest = (file: SettingsFile, weakening: Weakening) => boolean;

/** Returns the settings of `compiled` that come from the user's own sources. */
export function listUserSettingsLayers(compiled: CompiledProfile | undefined): SettingsLayer[] {
  return compiled?.settings.filter(({ section }) => section && isUserOwned(section)) ?? [];
}

/**
 * Reports the values in the team's and the personal settings of `session` that weaken a guard or restriction of the
 * user's, and that a comparison of two sessions does not find. `isWritten` tells whether hatrack adds a value.
 */
export function checkUserSettings(
  session: EffectiveSession,
  root: string,
  { compiled, unmanagedSettings }: UserContent,
  isWritten: NewValueTest,
): GuardViolation[] {
  const guards = [...(compiled?.userSourceGuards ?? []), ...unmanagedSettings.flatMap(listGuards)].filter(isHook);
  const configuration = { settingsLayers: listUserSettingsLayers(compiled), unmanagedSettings, guards };
  const weakenings = listUserWeakenings(session, root, configuration, isWritten).filter(
    (weakening) =>
      weakening.file.owner !== 'local' || (!isHook(weakening.guard) && isWritten(weakening.file, weakening)),
  );
  const violations = new Map<string, GuardViolation>();
  for (const weakening of weakenings) {
    const path = formatOriginPath(weakening.file, root);
    const setting = `${formatSettingName(weakening)} in ${path}`;
    violations.getOrInsert(setting, {
      message: `${setting} would weaken your ${weakening.guard.name}.`,
      hints: [
        `Remove that setting from ${path} or from its source. To accept it, set the same value in your own source.`,
      ],
    });
  }
  return [...violations.values()];
}

/**
 * Lists the values in the team's and the personal settings of `session` that are in effect and weaken a guard or
 * restriction of the user's. A committed value that weakens no hook counts only if `isNew`.
 */
export function listUserWeakenings(
  session: EffectiveSession,
  root: string,
  { settingsLayers, unmanagedSettings, guards }: UserConfiguration,
  isNew: NewValueTest,
): (Weakening & { file: SettingsFile })[] {
  const userSettings = mergeSettings([
    ...session.settingsFiles.filter(({ owner }) => owner === 'user').map(({ values }) => ({ value: values })),
    ...unmanagedSettings.map((value) => ({ value })),
    ...settingsLayers,
  ]);
  const directory = isInside(root, session.context.root) ? toRelativePath(root, session.context.root) : '';
  // The settings of a workspace have the user's paths relative to that workspace.
  const sandbox = relocateSandbox(asObject(userSettings.sandbox), posix.relative(`/${directory}`, '/'));
  const protection = {
    guards: [...guards, ...listGuards({ sandbox: userSettings.sandbox }), ...listRestrictions(userSettings)],
    getOwnerSettings: () => mergeSettings([{ value: userSettings }, { value: { sandbox } }]),
    isUserOwned: true,
  };
  return session.settingsFiles
    .filter(({ owner }) => owner === 'project' || owner === 'local')
    .flatMap((file) =>
      listWeakenings(file.values, protection, () => session.settings)
        .filter((weakening) => isInEffect(session, weakening))
        // The client adds a committed exception to the user's lists, with or without hatrack.
        .filter((weakening) => file.owner === 'local' || isHook(weakening.guard) || isNew(file, weakening))
        .map((weakening) => ({ ...weakening, file })),
    );
}

function isHook({ kind }: ProtectedGuard): boolean {
  return kind === 'hook' || kind === 'module';
}
