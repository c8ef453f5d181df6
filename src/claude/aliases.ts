import { basename } from 'node:path';
import { readFrontmatterField, splitFrontmatter } from '../documents/frontmatter.ts';
import type { ItemOrigin, ItemPattern } from '../source/model.ts';
import type { ItemAlias } from '../source/patterns.ts';
import type { InventoryItem, ItemScope } from './items.ts';

/** The local scope is the user's configuration for one project. */
const ORIGINS: Partial<Record<ItemScope, ItemOrigin>> = {
  user: 'user',
  local: 'user',
  project: 'project',
  bundled: 'bundled',
};

/** Returns the origin by which a pattern can match the item. A plugin's items have the plugin's origin. */
export function getItemOrigin({ owner, pluginScope }: InventoryItem): ItemOrigin | undefined {
  return ORIGINS[pluginScope ?? owner];
}

/** Returns the names by which a pattern in a source can match the item. */
export function getItemAliases(item: InventoryItem): ItemAlias[] {
  const { kind, name, plugin, file } = item;
  const origin = getItemOrigin(item);
  if (kind === 'memory' || (kind === 'instructions' && name !== 'user')) return [];
  if (kind === 'plugin') return getPluginAliases(name).map((alias) => ({ ...alias, origin }));
  const names = [name];
  if (kind === 'hook') names.push(name.replace(/:.*/s, ''));
  if (kind === 'agent' && file && !plugin) names.push(basename(file, '.md'));
  if (plugin && kind !== 'hook') names.push(name.replace(/^plugin:/, ''), name.replace(/.*:/s, ''));
  return names.map((alias) => ({ kind, name: alias, origin }));
}

export function getPluginAliases(id: string | undefined): ItemAlias[] {
  return id === undefined ? [] : [id, getPluginShortName(id)].map((name) => ({ kind: 'plugin', name }));
}

/** Returns the name of `item` as a source spells it, which for a plugin omits the marketplace. */
export function getItemShortName({ kind, name }: { kind: string; name: string }): string {
  return kind === 'plugin' ? getPluginShortName(name) : name;
}

export function getPluginShortName(plugin: string): string {
  return plugin.replace(/@[^@]*$/, '');
}

/** Returns the key under which item names collide. Commands and skills share one namespace. */
export function getNamespaceKey({ kind, name }: { kind: string; name: string }): string {
  return `${kind === 'command' ? 'skill' : kind} ${name.replaceAll('/', ':')}`;
}

export type ItemIdentity = Pick<ItemPattern, 'kind' | 'name'>;

export function parseAgentIdentity(text: string, fileName: string): ItemIdentity {
  return { kind: 'agent', name: readFrontmatterField(splitFrontmatter(text).fields, 'name') ?? fileName };
}
