import { posix } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { isObject, type JsonObject, tryParseJson } from '../util/json.ts';
import type { MarketplaceEntry } from './marketplace.ts';

/** The fields of a marketplace entry that are not valid in a plugin's manifest. */
const CATALOG_KEYS = ['source', 'strict', 'category', 'tags', 'id'];
/** The fields that describe a plugin and do not change what it loads. */
const METADATA_KEYS = 'name displayName description version author homepage repository license keywords'.split(' ');
/** The fields whose values in the manifest and in the entry both apply. */
const ADDITIVE_KEYS = 'skills commands agents outputStyles hooks mcpServers lspServers dependencies'.split(' ');

export interface PluginDefinition {
  /** The manifest that replaces the plugin's own. Undefined if the entry adds nothing to the plugin's own. */
  manifestText: string | undefined;
  /** Whether `path` is the `SKILL.md` of a skill that belongs to another plugin in the same directory. */
  isUnselected: (path: string) => boolean;
}

/** Combines a marketplace `entry` with the plugin's own manifest, if it has one, into a plugin that loads by itself. */
export function definePlugin(
  { fields, source }: MarketplaceEntry,
  manifestBytes: Buffer | undefined,
): PluginDefinition {
  const manifest = manifestBytes ? tryParseJson(manifestBytes) : {};
  // A malformed manifest is retained, so that loading the plugin reports it.
  if (!isObject(manifest)) return { manifestText: undefined, isUnselected: () => false };
  const merged: JsonObject = { ...manifest };
  for (const [key, value] of Object.entries(fields)) {
    if (CATALOG_KEYS.includes(key) || (manifestBytes && METADATA_KEYS.includes(key))) continue;
    if (!Object.hasOwn(manifest, key) || fields.strict === false) merged[key] = value;
    else if (ADDITIVE_KEYS.includes(key)) merged[key] = mergeComponent(manifest[key], value);
  }
  const skillDirectories = listDeclaredPaths(merged, 'skills');
  // Plugins whose source is the marketplace root share `skills/`, and each loads only the skills that it declares.
  const isShared = source === '' && skillDirectories.length > 0 && !skillDirectories.includes('skills');
  return {
    manifestText: isDeepStrictEqual(merged, manifest) ? undefined : `${JSON.stringify(merged, null, 2)}\n`,
    isUnselected: (path) =>
      isShared && /^skills\/[^/]+\/SKILL\.md$/.test(path) && !skillDirectories.includes(posix.dirname(path)),
  };
}

function mergeComponent(manifestValue: unknown, entryValue: unknown): unknown {
  if (isDeepStrictEqual(manifestValue, entryValue)) return manifestValue;
  return [...new Set([manifestValue, entryValue].flat())];
}

/** Returns the paths that `manifest` lists under `key`, normalized to stay inside the plugin directory. */
export function listDeclaredPaths(manifest: JsonObject, key: string): string[] {
  return [manifest[key]]
    .flat()
    .flatMap((path) => (typeof path === 'string' ? posix.join('/', path, '.').slice(1) : []));
}
