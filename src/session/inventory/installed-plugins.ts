import { basename, join, resolve, sep } from 'node:path';
import type { ItemScope } from '../../claude/items.ts';
import { MARKETPLACE_MANIFEST_PATH } from '../../claude/marketplace-catalog.ts';
import { getConfigDirectory } from '../../claude/user-paths.ts';
import { expandDependencies, readPluginDependencies } from '../../guards/plugin-dependencies.ts';
import { asObject, getValueAt, type JsonObject } from '../../util/json.ts';
import type { FileTree } from '../file-tree.ts';
import { isScopeEnabled, type SessionContext } from '../launch-options.ts';
import type { SettingsFile } from '../model.ts';
import { readJson, toList, toStringList } from './lenient-reads.ts';
import { mergeSettingsFiles, readAddedPluginSettings } from './settings.ts';

export interface InstalledPlugin {
  /** `<name>@<marketplace>` */
  id: string;
  /** The prefix of its items' names. */
  name: string;
  owner: ItemScope;
  /** The tree that contains `directory`. */
  files: FileTree;
  directory: string;
  /** Its manifest and its marketplace entry. Both can declare items. */
  manifests: JsonObject[];
  /** `directory` is the marketplace root, which other plugins share. */
  isShared?: boolean;
  /** Whether the plugin is enabled if no settings file of the session names it. */
  isEnabledByDefault?: boolean;
  isEnabledByProject?: boolean;
  isInSkillsDirectory?: boolean;
  /** Only the project's files provide the plugin or its marketplace, so it loads only in a trusted project. */
  needsTrust?: boolean;
  /** The ids of the plugins that it depends on, directly or not. */
  dependencies?: string[];
}

interface Marketplace {
  directory: string;
  /** Its plugins load from their source directory, not from an installed copy. */
  isInPlace: boolean;
  entries: Map<unknown, JsonObject>;
  pluginRoot: string;
  needsTrust: boolean;
}

const MANIFEST_DIRECTORY = '.claude-plugin';
const MANIFEST_PATH = join(MANIFEST_DIRECTORY, 'plugin.json');

/** Lists the plugins, enabled or not, that are installed for this project or named in `settings`. */
export function findPlugins(context: SessionContext, settings: SettingsFile[]): InstalledPlugin[] {
  const { files, launch, root } = context;
  const skillsDirectoryPlugins = [
    ...findSkillsDirectoryPlugins(files, 'user', join(getConfigDirectory(), 'skills')),
    ...findSkillsDirectoryPlugins(files, 'project', join(root, '.claude', 'skills')),
  ];
  const addedSettings = readAddedPluginSettings(context);
  const plugins = [
    ...(launch.pluginDirectories ?? []).flatMap((directory) => readFlagPlugin(files, directory) ?? []),
    ...findMarketplacePlugins(context, settings, Object.keys(addedSettings)),
    ...skillsDirectoryPlugins.filter(({ owner }) => isScopeEnabled(launch, owner)),
  ];
  // A bare name refers to the plugin's own marketplace.
  const listDirectDependencies = (id: string): string[] =>
    (plugins.find((plugin) => plugin.id === id)?.manifests ?? [])
      .flatMap(readPluginDependencies)
      .map((name) => (name.includes('@') ? name : name + id.slice(id.lastIndexOf('@'))));
  // Of two plugins with one id, the client reads only the first.
  return plugins
    .filter((plugin) => plugins.find(({ id }) => id === plugin.id) === plugin)
    .map((plugin) => ({
      ...plugin,
      isEnabledByDefault: plugin.isEnabledByDefault || !!addedSettings[plugin.id],
      dependencies: expandDependencies(listDirectDependencies(plugin.id), listDirectDependencies),
    }));
}

function readFlagPlugin(files: FileTree, directory: string): InstalledPlugin | undefined {
  const manifest = files.stat(directory) && readPluginManifest(files, directory);
  if (!manifest) return undefined;
  const name = toStringList(manifest.name)[0] ?? basename(directory);
  return {
    id: `${name}@inline`,
    name,
    owner: 'flag',
    files,
    directory,
    manifests: [manifest],
    isEnabledByDefault: true,
  };
}

function findMarketplacePlugins(
  context: SessionContext,
  settings: SettingsFile[],
  addedIds: string[],
): InstalledPlugin[] {
  const { files } = context;
  const pluginsDirectory = join(getConfigDirectory(), 'plugins');
  const installed = asObject(readJson(files, join(pluginsDirectory, 'installed_plugins.json'))?.plugins);
  const getMarketplace = createMarketplaceLookup(context, pluginsDirectory, settings);
  const getInstallRecords = (id: string): JsonObject[] => toList(installed[id]).map(asObject);
  const appliesToProject = ({ projectPath }: JsonObject): boolean =>
    !projectPath || projectPath === context.root || projectPath === context.clientProjectPath;

  const owners = new Map<string, ItemScope>();
  for (const { owner, values } of settings)
    for (const id of Object.keys(asObject(values.enabledPlugins))) if (!owners.has(id)) owners.set(id, owner);
  for (const id of addedIds) owners.getOrInsert(id, 'flag');
  for (const id of Object.keys(installed)) {
    const record = getInstallRecords(id).find(appliesToProject);
    if (record)
      owners.set(id, (['project', 'local', 'managed'] as const).find((scope) => scope === record.scope) ?? 'user');
  }

  return [...owners].flatMap(([id, owner]) => {
    const [name = '', marketplaceName = ''] = id.split('@');
    const marketplace = getMarketplace(marketplaceName);
    const entry = marketplace?.entries.get(name) ?? {};
    const source =
      marketplace && typeof entry.source === 'string'
        ? resolve(marketplace.directory, entry.source.startsWith('.') ? '' : marketplace.pluginRoot, entry.source)
        : undefined;
    // The client reuses another project's copy of a plugin that this project enables.
    const installPath = (getInstallRecords(id).find(appliesToProject) ?? getInstallRecords(id)[0])?.installPath;
    const directory = toStringList(marketplace?.isInPlace ? [source, installPath] : [installPath, source]).find(
      (path) => files.stat(path),
    );
    const manifest = directory && readPluginManifest(files, directory);
    if (!directory || !manifest) return [];
    const isShared = !!source && source === marketplace?.directory;
    return {
      id,
      name: toStringList(manifest.name)[0] ?? name,
      owner,
      files,
      directory,
      manifests: [manifest, entry],
      isShared,
      isEnabledByProject: settings.some(
        (file) => file.owner === 'project' && !!getValueAt(file.values, ['enabledPlugins', id]),
      ),
      needsTrust: marketplace?.needsTrust,
    };
  });
}

/** Returns `{}` if the manifest is missing, which is valid, and undefined if it is malformed. */
function readPluginManifest(files: FileTree, directory: string): JsonObject | undefined {
  const file = `${directory}${sep}${MANIFEST_PATH}`;
  return files.stat(file) ? readJson(files, file) : {};
}

/** Returns a memoized lookup of marketplaces by name. */
function createMarketplaceLookup(
  { files, root }: SessionContext,
  pluginsDirectory: string,
  settings: SettingsFile[],
): (name: string) => Marketplace | undefined {
  const knownMarketplaces = readJson(files, join(pluginsDirectory, 'known_marketplaces.json'));
  const declaredMarketplaces = mergeSettingsFiles(settings).extraKnownMarketplaces;
  const readMarketplace = (name: string): Marketplace | undefined => {
    const source = asObject(
      getValueAt(declaredMarketplaces, [name, 'source']) ?? getValueAt(knownMarketplaces, [name, 'source']),
    );
    const isInPlace = source.source === 'directory' || source.source === 'file';
    const path = isInPlace ? source.path : getValueAt(knownMarketplaces, [name, 'installLocation']);
    if (typeof path !== 'string') return undefined;
    const file = resolve(root, path, source.source === 'file' ? '' : MARKETPLACE_MANIFEST_PATH);
    const catalog = readJson(files, file);
    const entries = toList(catalog?.plugins).map(asObject);
    return {
      directory: resolve(file, '../..'),
      isInPlace,
      needsTrust:
        !getValueAt(knownMarketplaces, [name]) &&
        settings.every(
          ({ owner, values }) =>
            owner === 'project' || owner === 'local' || !getValueAt(values, ['extraKnownMarketplaces', name]),
        ),
      entries: new Map(entries.map((entry) => [entry.name, entry])),
      pluginRoot: toStringList(getValueAt(catalog, ['metadata', 'pluginRoot']))[0] ?? '',
    };
  };
  const cache = new Map<string, Marketplace | undefined>();
  return (name) => cache.getOrInsertComputed(name, readMarketplace);
}

function findSkillsDirectoryPlugins(files: FileTree, owner: ItemScope, skillsDirectory: string): InstalledPlugin[] {
  // Most entries are plain skills, for which the shorter path is the only one that is resolved.
  const hasManifest = (entry: string): boolean =>
    [MANIFEST_DIRECTORY, MANIFEST_PATH].every((path) => files.stat(`${skillsDirectory}${sep}${entry}${sep}${path}`));
  return files
    .list(skillsDirectory)
    .map(({ name }) => name)
    .filter(hasManifest)
    .flatMap((entry) => {
      const directory = join(skillsDirectory, entry);
      const manifest = readPluginManifest(files, directory);
      const name = manifest?.name;
      if (!manifest || typeof name !== 'string') return [];
      return {
        id: `${name}@skills-dir`,
        name,
        owner,
        files,
        directory,
        manifests: [manifest],
        isInSkillsDirectory: true,
        isEnabledByDefault: true,
        needsTrust: owner === 'project',
      };
    });
}
