import { homedir } from 'node:os';
import { basename, dirname, isAbsolute, join, posix } from 'node:path';
import { formatCatalog, MARKETPLACE_MANIFEST_PATH } from '../claude/marketplace-catalog.ts';
import { PLUGIN_MANIFEST_PATH } from '../claude/project-paths.ts';
import { hasShebang } from '../documents/scripts.ts';
import { listExecutedFiles } from '../guards/executed-files.ts';
import { getHookValues, listFrontmatterGuards } from '../guards/guards.ts';
import type { InstallationFile, PluginInstallation } from '../ownership/plugin-installation.ts';
import { readFileContents, readStoredJson } from '../reader/file-contents.ts';
import { createGuardDependencyTest, hasGuard, listSectionGuards } from '../source/guards.ts';
import { isPluginItemMainFile } from '../source/kinds.ts';
import type { PluginFiles, Section, StoredFile } from '../source/model.ts';
import { getItemKey } from '../source/resolve.ts';
import { realPathIfExists, resolveRealPath, statIfExists } from '../system/files.ts';
import { type Content, HASH_LENGTH, hashContent } from '../util/content.ts';
import { createConcurrentChangeError } from '../util/errors.ts';
import { asArray, asObject, getValueAt, isObject } from '../util/json.ts';
import { createLazyArray } from '../util/lazy-array.ts';
import { listAncestorDirectories } from '../util/paths.ts';
import { writeDerivedFiles } from './derived-files.ts';
import { readCachedHash, saveCachedHash } from './hash-cache.ts';

/** What a profile changes in a plugin. */
interface Variant {
  /** Equal for equal variants. */
  key: string;
  /** The `getItemKey` of each item that the profile has. */
  activeKeys: Set<string>;
  pluginNames: string[];
  /** A guard of the profile calls a server of the plugin. */
  servesGuard: boolean;
}

interface PluginContent {
  storedFiles: StoredFile[];
  readContent: (file: StoredFile) => Content;
  hash: string;
}

/** Part of each directory's hash. Increment it when the same plugin would be installed differently. */
const LAYOUT_VERSION = 1;

/** Keyed by the plugin's section, and then by `Variant.key`. */
const installationCache = new WeakMap<Section, Map<string, PluginInstallation>>();

/** The store is data and not a cache, because deployed guards run from it. */
export function getPluginStoreDirectory(): string {
  const { XDG_DATA_HOME = '' } = process.env;
  const dataHome = isAbsolute(XDG_DATA_HOME) ? XDG_DATA_HOME : join(homedir(), '.local', 'share');
  return resolveRealPath(join(dataHome, 'hatrack', 'plugins'));
}

/** Returns the directory that the setting at `keys` registers, if it is the installation that its marketplace is named after. */
export function getRegisteredDirectory([key, marketplace = '']: readonly string[], value: unknown): string | undefined {
  const path = key === 'extraKnownMarketplaces' && getValueAt(value, ['source', 'path']);
  if (typeof path !== 'string' || toMarketplaceName(basename(path)) !== marketplace) return undefined;
  const isDirectorySource = getValueAt(value, ['source', 'source']) === 'directory';
  return isDirectorySource && dirname(path) === getPluginStoreDirectory() ? path : undefined;
}

/** Returns the part of an installation's `directoryName` that the name of its marketplace has too. */
export function getMarketplaceHash(directoryName: string): string {
  return directoryName.slice(-HASH_LENGTH).slice(0, 12);
}

function toMarketplaceName(directoryName: string): string {
  return `hatrack-${getMarketplaceHash(directoryName)}`;
}

/**
 * Returns the installation of `plugin` for a profile that has `sections`. Writes nothing. Of an item that the profile
 * omits, only the main file is dropped, because a hook, server or other skill may use the remaining files.
 */
export function describeInstallation(plugin: Section, sections: Section[]): PluginInstallation {
  const activeKeys = new Set(sections.filter((section) => section.plugin === plugin.name).map(getItemKey));
  const pluginNames = sections.filter(({ kind }) => kind === 'plugin').map(({ name }) => name);
  const servesGuard = hasServers(plugin) && createGuardDependencyTest(sections)(plugin);
  const variant = [servesGuard, ...activeKeys, ...pluginNames].join('\0');
  return installationCache
    .getOrInsertComputed(plugin, () => new Map())
    .getOrInsertComputed(variant, () =>
      buildInstallation(plugin, { key: variant, activeKeys, pluginNames, servesGuard }),
    );
}

export function hasServers({ data }: Section): boolean {
  return Object.keys(asObject(getValueAt(data, ['mcpServers']))).length > 0;
}

/**
 * The marketplace is named after the content. The client loads a plugin only from inside its marketplace's directory,
 * and after that directory changes under one name, it starts one more session from the previous directory.
 */
function buildInstallation(section: Section, variant: Variant): PluginInstallation {
  const { name } = section;
  const pluginFiles = section.pluginFiles as PluginFiles;
  const { pluginPath, links } = layOutPackageLinks(name, pluginFiles);
  const layout = JSON.stringify([LAYOUT_VERSION, name, links]);
  const getDirectory = (hash: string): string => join(getPluginStoreDirectory(), `${name}-${hash}`);
  let loadedContent: PluginContent | undefined;
  const getContent = (): PluginContent => {
    loadedContent ??= readPluginContent(section, variant, layout);
    return loadedContent;
  };

  const subject = [pluginFiles.directory, layout, variant.key].join('\0');
  const fingerprint = pluginFiles.computeFingerprint();
  const cachedHash = fingerprint && readCachedHash(subject, fingerprint);
  // A new installation is always named after the bytes that it gets.
  const hash = cachedHash && statIfExists(getDirectory(cachedHash)) ? cachedHash : getContent().hash;
  if (fingerprint && hash !== cachedHash) saveCachedHash(subject, fingerprint, hash);
  const directory = getDirectory(hash);
  const marketplace = toMarketplaceName(basename(directory));
  const listFiles = (): InstallationFile[] => {
    const { storedFiles, readContent, hash: currentHash } = getContent();
    if (currentHash !== hash) {
      if (fingerprint) saveCachedHash(subject, fingerprint, currentHash);
      // No plan will be applied, and the next command must not read the same stale hash.
      writeDerivedFiles();
      throw createConcurrentChangeError(pluginFiles.directory);
    }
    const isGuardScript = createGuardScriptTest(section);
    return [
      createGeneratedFile(MARKETPLACE_MANIFEST_PATH, formatCatalog(marketplace, name, pluginPath)),
      // Ends Node's search for "type", which would otherwise reach a package.json in the home directory.
      createGeneratedFile('package.json', '{}\n'),
      ...storedFiles.map((stored): InstallationFile => {
        const load: InstallationFile['load'] = () => {
          const content = readContent(stored);
          return { content, mode: stored.executable || isGuardScript(stored.path, content) ? 0o755 : 0o644 };
        };
        return { path: `${pluginPath}/${stored.path}`, stored, load };
      }),
    ];
  };
  let guardItemFiles: StoredFile[] | undefined;
  // A guard may run any file of its plugin, except the Markdown.
  const isGuardFile = ({ path, stored }: InstallationFile): boolean => {
    const { storedFiles, readContent } = getContent();
    guardItemFiles ??= storedFiles.filter(
      (file) => isPluginItemMainFile(file) && listFrontmatterGuards(readContent(file)).length > 0,
    );
    if (path.endsWith('.md')) return !!stored && guardItemFiles.includes(stored);
    return variant.servesGuard || guardItemFiles.length > 0 || hasGuard(section);
  };
  return {
    section,
    id: `${name}@${marketplace}`,
    marketplace,
    directory,
    pluginDirectory: join(directory, pluginPath),
    files: createLazyArray(listFiles),
    isGuardFile,
    packageLinks: links.map(({ path, target }) => ({ path: join(directory, path), target })),
  };
}

/** Reads every file that has no pinned hash. */
function readPluginContent(section: Section, { activeKeys, pluginNames }: Variant, layout: string): PluginContent {
  const allFiles = [...(section.stored ?? [])];
  const isActive = ({ item }: StoredFile): boolean => !item || activeKeys.has(item);
  const storedFiles = allFiles.filter((file) => isActive(file) || !isPluginItemMainFile(file));
  const manifestFile = storedFiles.find(({ path }) => path === PLUGIN_MANIFEST_PATH);
  const manifest = manifestFile && adaptManifest(manifestFile, allFiles, isActive, pluginNames);
  const unpinnedContents = readFileContents([{ ...section, stored: storedFiles.filter(({ pinned }) => !pinned) }]);
  const readContent = (file: StoredFile): Content =>
    (file === manifestFile ? manifest : undefined) ??
    unpinnedContents.get(file) ??
    (readFileContents([{ ...section, stored: [file] }]).get(file) as Content);
  const getFileHash = (file: StoredFile): string =>
    file.pinned && file !== manifestFile ? file.pinned.hash.slice(0, HASH_LENGTH) : hashContent(readContent(file));
  const rows = storedFiles.map((file) => `${file.path}\0${file.executable}\0${getFileHash(file)}\0`).sort();
  return { storedFiles, readContent, hash: hashContent(layout + rows.join('')) };
}

function createGeneratedFile(path: string, content: string): InstallationFile {
  return { path, load: () => ({ content, mode: 0o644 }) };
}

/**
 * Reproduces the `node_modules` directories in and above the source directory of a plugin from npm or from a path. Each
 * one above takes a directory level, so that Node.js searches them in the original order.
 */
function layOutPackageLinks(
  name: string,
  { directory, isFromGit }: PluginFiles,
): { pluginPath: string; links: PluginInstallation['packageLinks'] } {
  const directories = isFromGit ? [] : listAncestorDirectories(directory);
  const [ownTarget, ...ancestorTargets] = directories.map((path) => realPathIfExists(join(path, 'node_modules')));
  const links = ancestorTargets
    .filter((target) => target !== undefined)
    .reverse()
    .map((target, index) => ({ path: `${'_/'.repeat(index + 1)}node_modules`, target }));
  const pluginPath = '_/'.repeat(links.length) + name;
  if (ownTarget) links.push({ path: `${pluginPath}/node_modules`, target: ownTarget });
  return { pluginPath, links };
}

/** Any script of a plugin may be run by its guards, which allow every call if one lacks its executable bit. */
function createGuardScriptTest(plugin: Section): (path: string, content: Content) => boolean {
  const guards = listSectionGuards(plugin);
  const executedFiles = listExecutedFiles(getHookValues(guards), 'CLAUDE_PLUGIN_ROOT');
  return (path, content) =>
    guards.length > 0 && (hasShebang(content) || executedFiles.some((file) => file.path === path));
}

/**
 * Returns the manifest without the paths of omitted items, which the client reports as errors, and without dependencies
 * on `pluginNames`, which it would look for in another marketplace. Returns undefined if nothing changes.
 */
function adaptManifest(
  manifestFile: StoredFile,
  allFiles: StoredFile[],
  isActive: (file: StoredFile) => boolean,
  pluginNames: string[],
): string | undefined {
  const fields = readStoredJson(manifestFile) ?? {};
  const originalText = formatJson(fields);
  const activeFiles = allFiles.filter(isActive);
  const isPresent = (itemPath: unknown): boolean => {
    const directory = posix.join('/', String(itemPath), '/');
    return typeof itemPath !== 'string' || activeFiles.some(({ path }) => `/${path}/`.startsWith(directory));
  };
  for (const key of activeFiles.length < allFiles.length ? ['skills', 'commands', 'agents'] : []) {
    if (fields[key] !== undefined && !isObject(fields[key])) fields[key] = [fields[key]].flat().filter(isPresent);
  }
  const isIncluded = (dependency: unknown): boolean =>
    pluginNames.includes(String(isObject(dependency) ? dependency.name : dependency).split('@')[0] as string);
  if (asArray(fields.dependencies).some(isIncluded))
    fields.dependencies = asArray(fields.dependencies).filter((dependency) => !isIncluded(dependency));
  return formatJson(fields) === originalText ? undefined : formatJson(fields);
}

function formatJson(value: object): string {
  return `${JSON.stringify(value, null, 2)}\n`;
}
