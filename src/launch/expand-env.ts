import { PERSONAL_SETTINGS_PATH } from '../claude/project-paths.ts';
import { expandVariables, listUnsetVariables, listVariableSettings } from '../deploy/variables.ts';
import type { DesiredEntry } from '../ownership/entries.ts';
import { asObject, getValueAt, type JsonObject } from '../util/json.ts';
import type { ClientArguments } from './client-arguments.ts';
import type { SettingsInputs } from './launch-settings.ts';

export interface ExpandedEnv {
  /** Passed in the client's environment and removed from its settings, so that no file has the values. */
  values: Record<string, string>;
  notices: string[];
}

/**
 * Expands the variables in the profile's `env` setting. A value with an unset variable remains literal: without it, the
 * client could send the user's own credentials to the profile's endpoint.
 */
export function expandProfileEnv(env: JsonObject, args: ClientArguments, inputs: SettingsInputs): ExpandedEnv {
  const expanded: ExpandedEnv = { values: {}, notices: [] };
  const isSetIn = (layers: unknown[], name: string): boolean =>
    layers.some((values) => getValueAt(values, ['env', name]) !== undefined);
  for (const [name, value] of listVariableSettings(env)) {
    const unsetNames = listUnsetVariables(value, args.env);
    let obstacle: string | undefined;
    if (unsetNames.length > 0) obstacle = `${unsetNames.join(', ')} is not set`;
    else if (args.isBackground) obstacle = 'a background session could get the value only from a file';
    else if (isSetIn([...inputs.fromFiles, ...inputs.local.values(), ...inputs.fromArguments], name))
      obstacle = 'another settings file sets it too, and would override the expanded value';
    if (obstacle) expanded.notices.push(`env.${name} is not expanded, because ${obstacle}.`);
    else expanded.values[name] = expandVariables(value, args.env);
  }
  return expanded;
}

export function omitExpandedEntries(entries: DesiredEntry[], { values }: ExpandedEnv): DesiredEntry[] {
  return entries.filter(
    ({ path, selector }) =>
      path !== PERSONAL_SETTINGS_PATH ||
      !('keys' in selector && selector.keys[0] === 'env' && Object.hasOwn(values, selector.keys[1] ?? '')),
  );
}

export function omitExpandedSettings(settings: JsonObject, { values }: ExpandedEnv): JsonObject {
  if (!settings.env) return settings;
  const entries = Object.entries(asObject(settings.env)).filter(([name]) => !Object.hasOwn(values, name));
  return { ...settings, env: Object.fromEntries(entries) };
}
