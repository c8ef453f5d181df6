import { compileGlob } from '../util/glob.ts';
import { asArray, asObject, asString, getValueAt, hashJson, isObject } from '../util/json.ts';
import { createHookDependencyTest, listCalledServers } from './dependencies.ts';
import { isDuplicateHandler, isWeakerDuplicate, listEventHandlers } from './duplicate-hooks.ts';
import { GUARD_EVENTS, type Guard } from './guards.ts';
import { isHarmlessValue, isLaunchVariable, isRuntimeVariable } from './hook-environment.ts';
import { listHookFieldValues } from './hooks.ts';
import {
  ALLOWLIST_KEYS,
  canLoosenRestriction,
  isLooserThan,
  isRestrictingValue,
  RESTRICTION_ROOT_KEYS,
} from './restricting-settings.ts';
import { canLiftRule, isRuleException } from './rule-exceptions.ts';

export interface ProtectedGuard extends Guard {
  /** The plugin that defines the guard, as `name@marketplace`. */
  plugin?: string;
  /** The ids of the plugins without which that plugin does not load. */
  pluginDependencies?: string[];
  /** The guard is in the user's settings file, which has the lowest precedence. */
  isInUserSettings?: boolean;
  /** The agent whose frontmatter defines the guard. */
  agent?: string;
}

/** The guards of one owner, which the settings of a less trusted owner must not weaken. */
export interface Protection {
  guards: ProtectedGuard[];
  /** Returns the owner's merged settings. A value that the owner sets too weakens nothing. */
  getOwnerSettings: () => unknown;
  /** The owner is the user. A project also cannot widen the user's sandbox, or set variables that a hook reads. */
  isUserOwned: boolean;
}

/** A scalar, a list element, a whole allowlist, or a handler of a guard event. */
export interface SettingValue {
  keys: string[];
  value: unknown;
}

export interface Weakening extends SettingValue {
  guard: ProtectedGuard;
}

interface WeakeningContext extends Protection {
  /** Returns the settings of all owners, because the client merges the allowlists of all settings scopes. */
  getMergedSettings: () => unknown;
}

type WeakeningTest = (setting: SettingValue, guard: ProtectedGuard, context: WeakeningContext) => boolean;

/** A server that does not start within this timeout is not connected, and a hook that calls it allows every call. */
const SERVER_TIMEOUT_VARIABLE = /^MCP_TIMEOUT$/i;
const MIN_SERVER_TIMEOUT_MS = 30_000;
const PROXY_VARIABLE = /^(HTTPS?|ALL|NO)_PROXY$/i;

const WEAKENING_TESTS: Record<string, WeakeningTest> = {
  disableAllHooks: ({ value }, { kind }) => value === true && (kind === 'hook' || kind === 'module'),
  // The hooks of the agent that this setting selects guard the main conversation.
  agent: (_, { agent }, { getOwnerSettings }) => !!agent && agent === getValueAt(getOwnerSettings(), ['agent']),
  hooks: ({ keys: [, event], value }, { hook, plugin }) =>
    !!hook && !plugin && hook.event === event && isWeakerDuplicate(value, hook.handler),
  env: changesHookEnvironment,
  sandbox: loosensSandbox,
  permissions: ({ keys, value }, guard) =>
    guard.kind === 'sandbox'
      ? isSameValue(keys, guard.keys)
      : keys[1] === guard.kind && isRuleException(value) && canLiftRule(asString(value), asString(guard.value)),
  enabledPlugins: ({ keys: [, name = ''], value }, guard) =>
    value === false &&
    (guard.plugin === name || !!guard.pluginDependencies?.includes(name) || needsItem(guard, 'plugin', name)),
  extraKnownMarketplaces: replacesMarketplace,
  additionalMarketplaces: replacesMarketplace,
  disabledMcpjsonServers: ({ value }, guard) => needsItem(guard, 'mcp', asString(value)),
  // An entry that selects by command or URL may match any server.
  deniedMcpServers: ({ value }, guard) =>
    getValueAt(value, ['serverName']) === undefined
      ? listServers(guard).length > 0
      : needsItem(guard, 'mcp', asString(getValueAt(value, ['serverName']))),
  allowedMcpServers: (_, guard, { getMergedSettings }) => {
    const entries = asArray(getValueAt(getMergedSettings(), ['allowedMcpServers']));
    const names = entries.map((entry) => getValueAt(entry, ['serverName']));
    // Once an entry selects by command or URL, a name no longer admits a server of that transport.
    return listServers(guard).some((server) => names.includes(undefined) || !names.includes(server));
  },
  allowedHttpHookUrls: (_, guard, { getMergedSettings }) => {
    const patterns = asArray(getValueAt(getMergedSettings(), ['allowedHttpHookUrls'])).map(asString);
    // In a URL pattern, `*` also matches `/`.
    const isAllowed = (url: string): boolean =>
      patterns.some((pattern) => compileGlob(encodeURIComponent(pattern))(encodeURIComponent(url)));
    return !listHookValues(guard, 'url').every(isAllowed);
  },
  httpHookAllowedEnvVars: (_, { value }, { getMergedSettings }) => {
    const allowedNames = asArray(getValueAt(getMergedSettings(), ['httpHookAllowedEnvVars']));
    return asArray(getValueAt(value, ['allowedEnvVars'])).some((name) => !allowedNames.includes(name));
  },
};

/** Returns which guards `settings` could weaken: none, only those in settings files, or all. */
export function getGuardExposure(settings: unknown): 'none' | 'settings' | 'all' {
  const values = listCandidateValues(settings);
  const affectsOnlySettings = (setting: SettingValue): boolean => {
    const [key, name = ''] = setting.keys;
    return key === 'env'
      ? !(
          isLaunchVariable(name) ||
          isRuntimeVariable(name) ||
          PROXY_VARIABLE.test(name) ||
          SERVER_TIMEOUT_VARIABLE.test(name)
        )
      : key === 'sandbox' || key === 'permissions' || key === 'hooks' || !canWeakenGuard(setting);
  };
  if (values.length === 0) return 'none';
  return values.every(affectsOnlySettings) ? 'settings' : 'all';
}

/** Lists each value in `settings` with each guard of `protection` that it weakens. */
export function listWeakenings(
  settings: unknown,
  protection: Protection,
  getMergedSettings: () => unknown,
): Weakening[] {
  const context = { ...protection, getMergedSettings };
  return listCandidateValues(settings).flatMap((setting) => {
    const weakensGuard = canWeakenGuard(setting) ? WEAKENING_TESTS[setting.keys[0] as string] : undefined;
    const guards = protection.guards.filter((guard) =>
      guard.kind === 'restriction'
        ? isSameValue(setting.keys, guard.keys) && isLooserThan(setting.value, guard)
        : weakensGuard?.(setting, guard, context),
    );
    if (guards.length === 0 || hasSettingValue(protection.getOwnerSettings(), setting)) return [];
    return guards.map((guard) => ({ ...setting, guard }));
  });
}

export function isSameSetting(first: SettingValue, second: SettingValue): boolean {
  return isSameValue(first.keys, second.keys) && isSameValue(first.value, second.value);
}

/** Whether `guard` restricts anything. A `!` exception and a permissive sandbox value do not. */
export function isRestrictiveGuard(guard: Guard): boolean {
  return guard.kind === 'sandbox' ? isRestrictingValue(guard.keys, guard.value) : !isRuleException(guard.value);
}

/** Whether `settings` have `value` at `keys`, either as the whole value or as a list element. */
export function hasSettingValue(settings: unknown, { keys, value }: SettingValue): boolean {
  const actual = keys[0] === 'hooks' ? listEventHandlers(settings, keys[1] ?? '') : getValueAt(settings, keys);
  return [actual, ...asArray(actual)].some((candidate) => isSameValue(candidate, value));
}

/** Whether no other file of `session` overrides `setting`. An allowlist is merged, and so never overridden. */
export function isInEffect(
  session: { settings: unknown; settingsFiles: { values: unknown }[] },
  setting: SettingValue,
): boolean {
  const [key, event = ''] = setting.keys;
  if (key !== 'hooks') return Array.isArray(setting.value) || hasSettingValue(session.settings, setting);
  const handlers = session.settingsFiles.flatMap(({ values }) => listEventHandlers(values, event));
  return isSameValue(
    handlers.findLast((handler) => isDuplicateHandler(handler, setting.value)),
    setting.value,
  );
}

/** Returns `settings` without `omittedValues`, and without the containers that this leaves empty. */
export function omitSettingValues(settings: unknown, omittedValues: SettingValue[]): unknown {
  if (omittedValues.length === 0) return settings;
  const isOmitted = (candidate: unknown): boolean =>
    omittedValues.some(({ keys, value }) => keys.length === 0 && isSameValue(candidate, value));
  if (isOmitted(settings)) return undefined;
  if (Array.isArray(settings)) {
    const elements = settings.filter((element) => !isOmitted(element));
    return elements.length > 0 ? elements : undefined;
  }
  if (!isObject(settings)) return settings;
  const members = Object.entries(settings).flatMap(([key, member]) => {
    const nestedValues = omittedValues.flatMap(({ keys, value }) =>
      keys[0] === key ? { keys: keys.slice(1), value } : [],
    );
    const retained = omitSettingValues(member, nestedValues);
    return retained === undefined ? [] : [[key, retained]];
  });
  return members.length > 0 ? Object.fromEntries(members) : undefined;
}

/** Names a setting in a message. Only a rule's value is shown, because others may be secret. */
export function formatSettingName({ keys, value }: SettingValue): string {
  if (keys[0] === 'hooks') return `an option of a duplicate ${keys[1]} hook`;
  return keys[0] === 'permissions' && isRuleException(value) ? `${keys.join('.')} ${value}` : keys.join('.');
}

function isSameValue(first: unknown, second: unknown): boolean {
  return typeof first === 'object' ? hashJson([first]) === hashJson([second]) : first === second;
}

function listCandidateValues(settings: unknown): SettingValue[] {
  const listValues = (keys: string[], value: unknown): SettingValue[] => {
    if (keys[0] === 'hooks')
      return GUARD_EVENTS.flatMap((event) =>
        listEventHandlers(settings, event).map((handler) => ({ keys: ['hooks', event], value: handler })),
      );
    const isMarketplace = keys.length === 2 && !!keys[0]?.endsWith('Marketplaces');
    if (isMarketplace || ALLOWLIST_KEYS.includes(keys.join())) return [{ keys, value }];
    if (!isObject(value)) return [value].flat().map((element) => ({ keys, value: element }));
    return Object.entries(value).flatMap(([key, member]) => listValues([...keys, key], member));
  };
  return Object.entries(asObject(settings))
    .filter(([key]) => Object.hasOwn(WEAKENING_TESTS, key) || RESTRICTION_ROOT_KEYS.has(key))
    .flatMap(([key, value]) => listValues([key], value))
    .filter((setting) => canWeakenGuard(setting) || canLoosenRestriction(setting.keys, setting.value));
}

/** Whether the test for `setting` in `WEAKENING_TESTS` can be true for any guard. */
function canWeakenGuard({ keys, value }: SettingValue): boolean {
  const [key = ''] = keys;
  if (key === 'permissions') return isRuleException(value) || (value === false && isRestrictingValue(keys, true));
  if (key === 'sandbox') return !isRestrictingValue(keys, value);
  if (key === 'enabledPlugins') return value === false;
  return key === 'disableAllHooks' ? value === true : Object.hasOwn(WEAKENING_TESTS, key);
}

/** Any value that is not known to restrict counts as loosening, so that a new key of the client is safe. */
function loosensSandbox(setting: SettingValue, guard: ProtectedGuard, { isUserOwned }: WeakeningContext): boolean {
  if (guard.kind !== 'sandbox' || !isRestrictiveGuard(guard)) return false;
  const path = guard.keys.join('.');
  if (path === setting.keys.join('.')) return true;
  return isUserOwned && (path === 'sandbox.enabled' || (guard.keys.length > 2 && guard.keys[1] === setting.keys[1]));
}

function changesHookEnvironment(
  { keys: [, name = ''], value }: SettingValue,
  guard: ProtectedGuard,
  { isUserOwned }: WeakeningContext,
): boolean {
  const startsProcess = listHookValues(guard, 'command').length + listServers(guard).length > 0;
  if (isLaunchVariable(name)) return startsProcess && !isHarmlessValue(name, value);
  if (!isUserOwned || guard.kind !== 'hook') return false;
  if (isRuntimeVariable(name) && startsProcess && !isHarmlessValue(name, value)) return true;
  if (SERVER_TIMEOUT_VARIABLE.test(name) && listServers(guard).length > 0)
    return Number.parseInt(String(value), 10) < MIN_SERVER_TIMEOUT_MS;
  if (PROXY_VARIABLE.test(name) && listHookValues(guard, 'url').length > 0) return true;
  return new RegExp(String.raw`(\$\{?|\$env:|%)${RegExp.escape(name)}\b`).test(JSON.stringify(guard.value));
}

function replacesMarketplace({ keys: [, marketplace] }: SettingValue, { plugin }: ProtectedGuard): boolean {
  return !!plugin?.endsWith(`@${marketplace}`);
}

function listHookValues({ kind, value }: Guard, key: string): string[] {
  return kind === 'hook' ? listHookFieldValues(value, key) : [];
}

function listServers({ kind, value }: Guard): string[] {
  return kind === 'hook' ? listCalledServers([value]) : [];
}

function needsItem({ kind, value }: Guard, itemKind: string, name: string): boolean {
  return kind === 'hook' && createHookDependencyTest([value])({ kind: itemKind, name });
}
