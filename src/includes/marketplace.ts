import { posix } from 'node:path';
import { MARKETPLACE_MANIFEST_PATH } from '../claude/marketplace-catalog.ts';
import { type AddressError, formatGitAddress, type GitAddress, parseGitAddress } from '../source/syntax/git-address.ts';
import { convertRemote } from '../source/syntax/pasted-address.ts';
import { asArray, asObject, asString, getValueAt, isObject, type JsonObject } from '../util/json.ts';
import { suggestName } from '../util/suggestions.ts';
import { formatLimitedList, quoteShellWord } from '../util/text.ts';

const MAX_LISTED_PLUGINS = 10;

export interface MarketplaceListing {
  name: string;
  description: string;
}

export interface MarketplaceEntry {
  fields: JsonObject;
  /** Another repository, or a directory relative to the marketplace root, which is the empty string. */
  source: GitAddress | string;
}

/** Lists the plugins of `catalog`, which is the parsed content of a `marketplace.json`. */
export function listMarketplacePlugins(catalog: unknown): MarketplaceListing[] {
  return listEntryFields(catalog).map(({ name, description }) => ({
    name: asString(name),
    description: asString(description),
  }));
}

function listEntryFields(catalog: unknown): JsonObject[] {
  return asArray(getValueAt(catalog, ['plugins']))
    .filter(isObject)
    .filter(({ name }) => asString(name));
}

/** Returns the entry `name` of `catalog`, or the entry that the catalog has renamed it to. */
export function selectMarketplaceEntry(catalog: unknown, name: string): MarketplaceEntry | AddressError {
  if (!isObject(catalog))
    return {
      message: `${MARKETPLACE_MANIFEST_PATH} is missing or is not a JSON object.`,
      hint: `Correct that file, or remove "plugin:${name}" if this is not a marketplace.`,
    };
  const entries = listEntryFields(catalog);
  const [fields] = [name, getValueAt(catalog, ['renames', name])].flatMap((candidate) =>
    entries.filter((entry) => entry.name === candidate),
  );
  if (!fields) {
    const names = entries.map((entry) => asString(entry.name));
    return {
      message: `The marketplace has no plugin "${name}".`,
      hint: suggestName(name, names, describeNames(names)),
    };
  }
  const source = resolveEntrySource(catalog, name, fields.source);
  return typeof source !== 'string' && 'message' in source ? source : { fields, source };
}

function resolveEntrySource(catalog: JsonObject, name: string, source: unknown): GitAddress | string | AddressError {
  if (typeof source === 'string') {
    const pluginRoot = source.startsWith('.') ? '' : asString(getValueAt(catalog, ['metadata', 'pluginRoot']));
    const directory = posix.join('.', pluginRoot, source.replaceAll('\\', '/'), '.');
    if (directory.split('/')[0] !== '..') return directory === '.' ? '' : directory;
    return { message: `The source of "${name}" is outside the marketplace.`, hint: 'Include its directory.' };
  }
  const { source: type, package: packageName } = asObject(source);
  if (typeof packageName === 'string' && type === 'npm')
    return { message: `"${name}" is an npm package.`, hint: `Install it, and include npm:${packageName}.` };
  const isRepository = ['github', 'url', 'git', 'git-subdir'].includes(asString(type));
  const address = isRepository ? parseGitAddress(formatSourceSpecifier(asObject(source)) ?? '') : undefined;
  if (address && !('message' in address) && !address.plugin) return address;
  return {
    message: `The source of "${name}", of type "${asString(type)}", is not a valid git repository or directory.`,
    hint: 'Install this plugin with Claude Code.',
  };
}

/** Formats the git `source` object of a marketplace or a plugin. Returns undefined if it names no remote. */
export function formatSourceSpecifier({ repo, url, path, sha, ref }: JsonObject): string | undefined {
  const remote = asString(repo ?? url);
  if (!remote) return undefined;
  return formatGitAddress(convertRemote(remote), { ref: asString(sha ?? ref), path: asString(path) });
}

/** Returns the specifier of the plugin `name` in the marketplace `marketplaceSpecifier`. */
export function selectPluginInSpecifier(marketplaceSpecifier: string, name: string): string {
  const hasFragment = !!parseGitAddress(marketplaceSpecifier) && marketplaceSpecifier.includes('#');
  return `${marketplaceSpecifier}${hasFragment ? '&' : '#'}plugin:${name}`;
}

/** Splits a path or npm `specifier` into its location and the name after `#plugin:`. */
export function splitPluginSelector(specifier: string): { location: string; pluginName: string | undefined } {
  const [, location = specifier, pluginName] = /^(.+)#plugin:([^#/\\]+)$/i.exec(specifier) ?? [];
  return { location, pluginName };
}

/** Describes the error of including the marketplace `specifier` without selecting one of its `plugins`. */
export function describeUnselectedMarketplace(specifier: string, plugins: MarketplaceListing[]): AddressError {
  const names = plugins.map(({ name }) => name);
  const examples = names.slice(0, 1).map((name) => selectPluginInSpecifier(specifier, name));
  const hints = [describeNames(names), ...examples.map((example) => `Select one, as in ${quoteShellWord(example)}`)];
  return { message: `"${specifier}" is a marketplace, not a plugin.`, hint: hints.join('\n') };
}

function describeNames(names: string[]): string {
  if (names.length === 0) return 'It lists no plugin.';
  return `It lists ${formatLimitedList(names, MAX_LISTED_PLUGINS)}.`;
}
