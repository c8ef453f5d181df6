import { anchorRule, toRuleAnchor } from './file-rules.ts';

/**
 * Makes the relative paths in `settings` absolute under `directory`, for use with `--settings`. Otherwise a deny rule
 * such as `Read(/secrets/**)` would resolve against the location of the `--settings` file and have no effect.
 */
export function anchorSettings(directory: string, settings: unknown, platform: string = process.platform): unknown {
  const anchor = toRuleAnchor(directory, platform);
  return mapSettingStrings(settings, (value, keys) => {
    if (keys[0] === 'permissions') return anchorRule(value, anchor);
    return isRelativeSandboxPath(value, keys) ? `${directory}/${value.replace(/^\.(\/|$)/, '')}` : value;
  });
}

/** Whether the setting at the key path `keys` is a sandbox path, and `value` is relative. */
export function isRelativeSandboxPath(value: string, keys: string[]): boolean {
  return (
    /^sandbox\.(filesystem\.\w+(\.path)?|credentials\.files\.path)$/.test(keys.join('.')) && !/^(\/|~|\w:)/.test(value)
  );
}

/** Replaces each string in `value` with the result of `mapString`, whose `keys` omit list indexes. */
export function mapSettingStrings(
  value: unknown,
  mapString: (value: string, keys: string[]) => string,
  keys: string[] = [],
): unknown {
  if (Array.isArray(value)) return value.map((element) => mapSettingStrings(element, mapString, keys));
  if (typeof value === 'object' && value)
    return Object.fromEntries(
      Object.entries(value).map(([key, member]) => [key, mapSettingStrings(member, mapString, [...keys, key])]),
    );
  return typeof value === 'string' ? mapString(value, keys) : value;
}
