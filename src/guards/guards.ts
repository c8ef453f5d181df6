import type { Content } from '../util/content.ts';
import { asArray, asObject, asString, getValueAt, hashJson, isObject } from '../util/json.ts';
import { type Hook, listHooks, readItemField } from './hooks.ts';

export type GuardKind = 'deny' | 'ask' | 'sandbox' | 'hook' | 'module' | 'restriction';

/** A part of the configuration that restricts tool calls. */
export interface Guard {
  /** Depends only on the guard's content, not on its file, its index in a list or the order of keys. */
  id: string;
  kind: GuardKind;
  /** A noun phrase for messages, such as `deny rule Read(./.env)`. It omits commands and URLs, which may be secret. */
  name: string;
  /** The key path of the setting or list that contains the guard. */
  keys: string[];
  /** The rule, sandbox value or list element, hook handler, text of a `hooks` frontmatter field, or module path. */
  value: unknown;
  /** Set for a hook in settings or in a plugin's hook file. */
  hook?: Hook;
}

/** The events whose hooks can block a tool call. */
export const GUARD_EVENTS: readonly string[] = ['PreToolUse', 'PermissionRequest'];
export const RULE_KINDS = ['deny', 'ask'] as const;
/** The keys under `permissions` that confine file access if true. Such a value is a guard of the kind `sandbox`. */
export const CONFINEMENT_KEYS = ['blockReadsOutsideWorkingDirectories', 'blockWritesOutsideWorkingDirectories'];

export function isGuardEvent(event: string): boolean {
  return GUARD_EVENTS.includes(event);
}

/** Lists the guards in `settings`, the unvalidated content of a settings file. */
export function listGuards(settings: unknown): Guard[] {
  return [
    ...RULE_KINDS.flatMap((kind) => listRuleGuards(kind, getValueAt(settings, ['permissions', kind]))),
    ...listSandboxGuards(['sandbox'], asObject(getValueAt(settings, ['sandbox']))),
    ...listSandboxGuards(['permissions'], getConfinementSettings(settings)),
    ...listHookGuards(getValueAt(settings, ['hooks'])),
  ];
}

/** Returns the members of `permissions` in `settings` that confine file access. */
export function getConfinementSettings(settings: unknown): Record<string, boolean> {
  const keys = CONFINEMENT_KEYS.filter((key) => getValueAt(settings, ['permissions', key]) === true);
  return Object.fromEntries(keys.map((key) => [key, true]));
}

/** Whether the setting at the key path `keys` contains only guards. */
export function isGuardSetting([key, subkey = '']: readonly string[]): boolean {
  if (key === 'permissions') return [...RULE_KINDS, ...CONFINEMENT_KEYS].includes(subkey);
  return key === 'sandbox' || (key === 'hooks' && isGuardEvent(subkey));
}

/** Lists the guards in `hooksByEvent`, the value of a `hooks` setting. */
export function listHookGuards(hooksByEvent: unknown): Guard[] {
  return listHooks(hooksByEvent)
    .filter(({ event }) => isGuardEvent(event))
    .map((hook) => ({
      id: `hook:${hook.name}:${hashJson([hook.handler])}`,
      kind: 'hook',
      name: `${hook.event} hook${hook.matcher && ` for ${hook.matcher}`}`,
      keys: ['hooks', hook.event],
      value: hook.handler,
      hook,
    }));
}

/**
 * Lists the guards in a plugin's hook file, or in the `hooks` field of its manifest. A hooks module is arbitrary code
 * that can block any tool call. Ids are unique only within one plugin.
 */
export function listPluginHookGuards(document: unknown): Guard[] {
  return [...listHookGuards(getValueAt(document, ['hooks']) ?? document), ...listModuleGuards(document)];
}

/** Lists the guards in the `modules` list of `document`. */
export function listModuleGuards(document: unknown): Guard[] {
  return asArray(getValueAt(document, ['modules'])).map((value) => {
    const path = asString(value) || JSON.stringify(value);
    return { id: `module:${path}`, kind: 'module', name: `hooks module ${path}`, keys: ['modules'], value };
  });
}

/**
 * Lists the guards in the frontmatter of an agent, skill or command. The client accepts frontmatter that is invalid
 * YAML, so the whole `hooks` field is one guard.
 */
export function listFrontmatterGuards(content: Content | undefined): Guard[] {
  const value = readItemField(content, 'hooks');
  const event = value?.split(/\W+/).find(isGuardEvent);
  if (!event) return [];
  return [{ id: `hook:${event}:${hashJson(value)}`, kind: 'hook', name: `${event} hook`, keys: ['hooks'], value }];
}

/** Returns the values of the hooks among `guards`, in the form that `createHookDependencyTest` takes. */
export function getHookValues(guards: Pick<Guard, 'kind' | 'value'>[]): unknown[] {
  return guards.filter(({ kind }) => kind === 'hook').map(({ value }) => value);
}

function listRuleGuards(kind: 'deny' | 'ask', rules: unknown): Guard[] {
  return asArray(rules)
    .filter((rule) => typeof rule === 'string')
    .map((value) => ({
      id: `${kind}:${value}`,
      kind,
      name: `${kind} rule ${value}`,
      keys: ['permissions', kind],
      value,
    }));
}

/** Returns one guard for each scalar and each list element in `setting`. */
function listSandboxGuards(keys: string[], setting: unknown): Guard[] {
  if (isObject(setting))
    return Object.entries(setting).flatMap(([key, child]) => listSandboxGuards([...keys, key], child));
  const path = keys.join('.');
  return [setting].flat().map((value) => ({
    id: `${path}:${isObject(value) ? hashJson(value) : JSON.stringify(value)}`,
    kind: 'sandbox',
    name: `setting ${path}`,
    keys,
    value,
  }));
}
