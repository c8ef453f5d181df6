import { getHookMatcher } from '../documents/json/json-document.ts';
import type { Selector } from '../documents/selector.ts';
import type { Section } from '../source/model.ts';
import { getValueAt, hashJson, isObject } from '../util/json.ts';
import { findHookEvent } from './schema/hooks.ts';

/** One setting, or one element of a list of them. */
export interface Setting {
  selector: Selector & { keys: string[] };
  value: unknown;
  section: Section | undefined;
}

export interface SettingsLayer {
  value: unknown;
  section?: Section;
}

type SettingsNode =
  Map<string, SettingsNode> | { elements: Map<string, SettingsLayer>; section?: Section } | SettingsLayer;

export function getHookEntries({ data }: Section): unknown[] {
  return Array.isArray(data) ? data : [data];
}

/** Converts a `[settings]` or `[hook]` section to the equivalent settings object. */
export function toSettingsLayer(section: Section): SettingsLayer {
  if (section.kind !== 'hook') return { value: section.data ?? {}, section };
  return { value: { hooks: { [findHookEvent(section.name) ?? section.name]: getHookEntries(section) } }, section };
}

/** Whether `value` replaces the lower layer's value at `keys` instead of merging, as in the client. */
export function replacesLowerLayer(keys: (string | number)[], value: unknown): boolean {
  if (keys.length === 1) return keys[0] === 'fallbackModel' || keys[0] === 'modelPicker';
  const isMarketplace = keys.length === 2 && /^(extraKnown|additional)Marketplaces$/.test(String(keys[0]));
  return isMarketplace && getValueAt(value, ['source', 'source']) !== undefined;
}

/** Deep-merges `layers`, taking the union of lists, and flattens the result into one `Setting` for each entry. */
export function flattenSettings(layers: SettingsLayer[]): Setting[] {
  return flattenNode(buildSettingsTree(layers), []);
}

/** Returns the settings layer that contains only `setting`. */
export function expandSetting({ selector, value }: Pick<Setting, 'selector' | 'value'>): SettingsLayer {
  const leaf = selector.type === 'element' && selector.id !== '' ? [value] : value;
  return { value: selector.keys.reduceRight((inner, key) => ({ [key]: inner }), leaf) };
}

export function mergeSettings(layers: SettingsLayer[]): Record<string, unknown> {
  const toPlainValue = (node: SettingsNode): unknown => {
    if (node instanceof Map) return Object.fromEntries([...node].map(([key, child]) => [key, toPlainValue(child)]));
    return 'elements' in node ? [...node.elements.values()].map(toPlainValue) : node.value;
  };
  return toPlainValue(buildSettingsTree(layers)) as Record<string, unknown>;
}

function buildSettingsTree(layers: SettingsLayer[]): SettingsNode {
  return layers.reduce<SettingsNode>((node, layer) => mergeLayer(node, layer, []), new Map());
}

function mergeLayer(
  lowerNode: SettingsNode | undefined,
  { value, section }: SettingsLayer,
  keys: string[],
): SettingsNode {
  const isReplacement = replacesLowerLayer(keys, value);
  // A list that replaces the lower layer is a single value, because its order is significant.
  if (Array.isArray(value) && !isReplacement) {
    const list = lowerNode && 'elements' in lowerNode ? lowerNode : { elements: new Map(), section };
    for (const element of value) list.elements.set(hashJson(element), { value: element, section });
    return list;
  }
  if (!isObject(value)) return { value, section };
  const members = lowerNode instanceof Map && !isReplacement ? lowerNode : new Map<string, SettingsNode>();
  for (const [key, member] of Object.entries(value))
    members.set(key, mergeLayer(members.get(key), { value: member, section }, [...keys, key]));
  return members;
}

function flattenNode(node: SettingsNode, keys: string[]): Setting[] {
  if (node instanceof Map) return [...node].flatMap(([key, child]) => flattenNode(child, [...keys, key]));
  const { section } = node;
  if (!('elements' in node)) return [{ selector: { type: 'entry', keys }, value: node.value, section }];
  // An empty list is significant: `allowedMcpServers: []` allows no servers.
  if (node.elements.size === 0) return [{ selector: { type: 'element', keys, id: '' }, value: [], section }];
  const isHookList = keys.length === 2 && keys[0] === 'hooks';
  return [...node.elements].map(([id, { value, section }]) => ({
    selector: isHookList
      ? { type: 'element', keys, id, matcher: getHookMatcher(value) }
      : { type: 'element', keys, id },
    value,
    section,
  }));
}
