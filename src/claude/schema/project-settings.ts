import { getValueAt, isObject, type KeyPath } from '../../util/json.ts';
import type { ValidationIssue } from './issues.ts';
import * as restricted from './restricted-keys.ts';
import { getRequiredVariableScope } from './restricted-variables.ts';
import { formatKeyPath, formatValue } from './validate.ts';

/** `local` is settings.local.json, the output for a source's settings. `shared` is the team's settings.json. */
export type ProjectSettingsScope = 'local' | 'shared';

const HINT_BY_SCOPE = {
  managed: 'It belongs in managed settings, which an administrator installs.',
  user: 'Move it to your user settings, ~/.claude/settings.json.',
  state: 'It belongs in ~/.claude.json: set it with /config.',
  flag: 'Pass it with claude --settings.',
  local: 'Move it to .claude/settings.local.json.',
  shell: 'Set it in the shell that starts Claude Code.',
};

interface IgnoredSetting {
  path: KeyPath;
  requiredScope: keyof typeof HINT_BY_SCOPE;
  /** Set if only this value is ignored, not the key. */
  value?: unknown;
  /**
   * `uncertain`: the value may still have an effect. `conditional`: it depends on keys that another section may set.
   */
  certainty?: 'uncertain' | 'conditional';
}

/** Reports the `settings` that the client ignores in a project but accepts in another settings scope. */
export function checkProjectSettings(settings: unknown): ValidationIssue[] {
  return findIgnoredSettings(settings, 'local').flatMap(({ path, requiredScope, value, certainty }) => {
    if (certainty === 'conditional') return [];
    const subject =
      value === undefined ? `"${formatKeyPath(path)}"` : `${formatValue(value)} for "${formatKeyPath(path)}"`;
    const message = `Claude Code ignores ${subject} in a project's settings.`;
    return { path, message, hint: HINT_BY_SCOPE[requiredScope], ...(certainty && { isWarning: true }) };
  });
}

/** Copies `settings` without the values that the client ignores in `scope` but might apply under `--settings`. */
export function filterProjectSettings(
  settings: unknown,
  scope: ProjectSettingsScope = 'local',
): Record<string, unknown> {
  if (!isObject(settings)) return {};
  const droppedPaths = new Set(findIgnoredSettings(settings, scope).map(({ path }) => JSON.stringify(path)));
  const copyRetained = (value: unknown, path: KeyPath): unknown => {
    const isRetained = (key: string | number): boolean => !droppedPaths.has(JSON.stringify([...path, key]));
    if (Array.isArray(value)) return value.filter((_, index) => isRetained(index));
    if (!isObject(value)) return value;
    const retainedEntries = Object.entries(value).filter(([key]) => isRetained(key));
    return Object.fromEntries(retainedEntries.map(([key, child]) => [key, copyRetained(child, [...path, key])]));
  };
  return copyRetained(settings, []) as Record<string, unknown>;
}

const keyPathCache = new Map<string, string[][]>();

function findIgnoredSettings(settings: unknown, scope: ProjectSettingsScope): IgnoredSetting[] {
  const isFullSandbox =
    getValueAt(settings, ['sandbox', 'enabled']) === true &&
    getValueAt(settings, ['sandbox', 'network', 'covers']) === 'everything';
  return [
    ...findRestrictedKeys(settings, restricted.MANAGED_KEYS, 'managed'),
    ...findRestrictedKeys(settings, restricted.USER_KEYS, 'user'),
    ...findRestrictedKeys(settings, restricted.STATE_KEYS, 'state'),
    ...findRestrictedKeys(settings, restricted.FLAG_KEYS, 'flag'),
    ...(scope === 'shared' ? findRestrictedKeys(settings, restricted.LOCAL_KEYS, 'local') : []),
    ...(isFullSandbox ? [] : findRestrictedKeys(settings, restricted.FULL_SANDBOX_KEYS, 'user', 'conditional')),
    ...findRestrictedValues(settings, restricted.USER_VALUES),
    ...findRestrictedValues(settings, restricted.LOOSER_VALUES, 'uncertain'),
    ...findRestrictedVariables(settings),
    ...findMaskedCredentials(settings),
  ];
}

/** `keyList` contains dotted key paths, separated by whitespace. */
function findRestrictedKeys(
  settings: unknown,
  keyList: string,
  requiredScope: IgnoredSetting['requiredScope'],
  certainty?: IgnoredSetting['certainty'],
): IgnoredSetting[] {
  return keyPathCache
    .getOrInsertComputed(keyList, () => keyList.split(/\s+/).map((key) => key.split('.')))
    .filter((path) => getValueAt(settings, path) !== undefined)
    .map((path) => ({ path, requiredScope, certainty }));
}

function findRestrictedValues(
  settings: unknown,
  valuesByKey: Record<string, unknown[]>,
  certainty?: IgnoredSetting['certainty'],
): IgnoredSetting[] {
  return Object.entries(valuesByKey).flatMap(([key, restrictedValues]): IgnoredSetting[] => {
    const path = key.split('.');
    const value = getValueAt(settings, path);
    return restrictedValues.includes(value) ? [{ path, requiredScope: 'user', value, certainty }] : [];
  });
}

function findRestrictedVariables(settings: unknown): IgnoredSetting[] {
  const env = getValueAt(settings, ['env']);
  return Object.entries(isObject(env) ? env : {}).flatMap(([name, value]) => {
    const requiredScope = getRequiredVariableScope(name, value);
    return requiredScope ? [{ path: ['env', name], requiredScope }] : [];
  });
}

/** The mode `mask` lets the sandbox proxy forward the real credential, which project settings cannot request. */
function findMaskedCredentials(settings: unknown): IgnoredSetting[] {
  return ['files', 'envVars'].flatMap((key) => {
    const listPath = ['sandbox', 'credentials', key];
    return [getValueAt(settings, listPath)].flat().flatMap((entry, index): IgnoredSetting[] => {
      if (!isObject(entry) || entry.mode !== 'mask') return [];
      return [{ path: [...listPath, index], requiredScope: 'user', value: 'mask', certainty: 'uncertain' }];
    });
  });
}
