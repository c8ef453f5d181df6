import { basename, join, resolve, sep } from 'node:path';
import type { InventoryItem, InventoryKind } from '../../claude/items.ts';
import { SERVERS_PATH } from '../../claude/project-paths.ts';
import { listGuards, listPluginHookGuards } from '../../guards/guards.ts';
import { asObject, isObject } from '../../util/json.ts';
import type { FileTree } from '../file-tree.ts';
import type { InstalledPlugin } from './installed-plugins.ts';
import {
  createFrontmatterReader,
  type FoundFile,
  findCommands,
  findMarkdownFiles,
  findSkills,
  isFile,
  readJson,
  toList,
  toStringList,
} from './lenient-reads.ts';
import { listValidServerNames } from './servers.ts';
import { listHookItems } from './settings.ts';

type PluginItemFields = Pick<InventoryItem, 'name' | 'file' | 'guard' | 'handler' | 'definition' | 'description'>;

const READERS: Partial<Record<InventoryKind, (plugin: InstalledPlugin) => PluginItemFields[]>> = {
  skill: listSkills,
  command: listCommands,
  agent: (plugin) =>
    addPluginPrefix(
      plugin,
      findItemFiles(plugin, 'agents', 'agents', findMarkdownFiles).map((foundFile) =>
        applyFrontmatterName(plugin, foundFile),
      ),
    ),
  'output-style': (plugin) =>
    addPluginPrefix(
      plugin,
      findItemFiles(plugin, 'outputStyles', 'output-styles', findMarkdownFiles).map(({ file, parts }) =>
        applyFrontmatterName(plugin, { file, parts: parts.slice(-1) }),
      ),
    ),
  mcp: (plugin) =>
    readJsonDocuments(plugin, 'mcpServers', SERVERS_PATH).flatMap(({ file, value }) =>
      listValidServerNames(value.mcpServers ?? value).map((name) => ({
        name: `plugin:${plugin.name}:${name}`,
        file,
        definition: asObject(value.mcpServers ?? value)[name],
        ...(hasPluginGuard(plugin) && { guard: true }),
      })),
    ),
  hook: (plugin) =>
    readHookDocuments(plugin).flatMap(({ file, value }) =>
      listHookItems(value.hooks ?? value).map((hook) => ({ ...hook, file })),
    ),
};

/** Lists the items of `kind` in `plugin`. For the kind `plugin`, returns the plugin itself. */
export function listPluginItems(plugin: InstalledPlugin, kind: InventoryKind, enabled: boolean): InventoryItem[] {
  const { id, owner, directory } = plugin;
  const pluginScope = plugin.isEnabledByProject ? 'project' : owner;
  if (kind === 'plugin')
    return [
      {
        kind,
        name: id,
        owner,
        pluginScope,
        file: directory,
        guard: hasPluginGuard(plugin),
        dependencies: plugin.dependencies,
        enabled,
      },
    ];
  const isLoaded = enabled && kind !== 'output-style';
  return (
    READERS[kind]?.(plugin).map((fields) => ({
      kind,
      owner: 'plugin',
      plugin: id,
      pluginScope,
      enabled: isLoaded,
      ...fields,
    })) ?? []
  );
}

function hasPluginGuard(plugin: InstalledPlugin): boolean {
  return (
    readHookDocuments(plugin).some(({ value }) => listPluginHookGuards(value).length > 0) ||
    readJsonDocuments(plugin, 'settings', 'settings.json').some(({ value }) => listGuards(value).length > 0)
  );
}

function listSkills(plugin: InstalledPlugin): PluginItemFields[] {
  const declaredPaths = resolveManifestPaths(plugin, 'skills');
  const defaultPath = join(plugin.directory, 'skills');
  const isSingleSkill = declaredPaths.length === 0 && !plugin.isInSkillsDirectory && !plugin.files.stat(defaultPath);
  const extraDirectories = isSingleSkill ? [plugin.directory] : declaredPaths;
  const foundFiles = [
    ...(plugin.isShared && declaredPaths.length > 0 ? [] : findSkills(plugin.files, defaultPath)),
    ...extraDirectories.flatMap((directory) => {
      const file = `${directory}${sep}SKILL.md`;
      if (plugin.files.stat(file)) return applyFrontmatterName(plugin, { parts: [basename(directory)], file });
      return isSingleSkill ? [] : findSkills(plugin.files, directory);
    }),
  ];
  // A manifest often declares a skill that is also in the default directory.
  const uniqueFiles = [...new Map(foundFiles.reverse().map((skill) => [skill.file, skill])).values()].reverse();
  return addPluginPrefix(
    plugin,
    uniqueFiles.map(({ parts, file }) => ({ parts: parts.map((segment) => segment.replace(/[^\w-]/g, '-')), file })),
  );
}

function listCommands(plugin: InstalledPlugin): PluginItemFields[] {
  const commandEntries = plugin.manifests.flatMap(({ commands }) => Object.entries(asObject(commands)));
  const declaredCommands = commandEntries.map(([name, command]): PluginItemFields => {
    const { source, description } = asObject(command);
    const file = typeof source === 'string' ? resolve(plugin.directory, source) : undefined;
    return { name: `${plugin.name}:${name}`, file, description: toStringList(description)[0] };
  });
  return [...declaredCommands, ...addPluginPrefix(plugin, findItemFiles(plugin, 'commands', 'commands', findCommands))];
}

function addPluginPrefix(plugin: InstalledPlugin, foundFiles: FoundFile[]): PluginItemFields[] {
  return foundFiles.map(({ parts, file }) => ({ name: `${plugin.name}:${parts.join(':')}`, file }));
}

function applyFrontmatterName({ files }: InstalledPlugin, { parts, file }: FoundFile): FoundFile {
  const name = createFrontmatterReader(files, file)('name');
  return { parts: name ? [...parts.slice(0, -1), name] : parts, file };
}

function resolveManifestPaths({ manifests, directory }: InstalledPlugin, key: string): string[] {
  return manifests.flatMap((manifest) => toStringList(manifest[key])).map((path) => resolve(directory, path));
}

/** Lists the files that the manifests declare under `key`, or those in `defaultPath` if they declare none. */
function findItemFiles(
  plugin: InstalledPlugin,
  key: string,
  defaultPath: string,
  find: (files: FileTree, directory: string) => FoundFile[],
): FoundFile[] {
  if (!plugin.manifests.some((manifest) => manifest[key]))
    return find(plugin.files, `${plugin.directory}${sep}${defaultPath}`);
  return [...new Set(resolveManifestPaths(plugin, key))].flatMap((path) =>
    isFile(plugin.files, path) ? { parts: [basename(path, '.md')], file: path } : find(plugin.files, path),
  );
}

export function readHookDocuments(plugin: InstalledPlugin): ReturnType<typeof readJsonDocuments> {
  return readJsonDocuments(plugin, 'hooks', `hooks${sep}hooks.json`);
}

/** Reads the JSON file at `defaultPath`, and the files and inline objects that the manifests declare under `key`. */
function readJsonDocuments(
  plugin: InstalledPlugin,
  key: string,
  defaultPath: string,
): { file?: string; value: Record<string, unknown> }[] {
  const files = new Set([`${plugin.directory}${sep}${defaultPath}`, ...resolveManifestPaths(plugin, key)]);
  const inline = plugin.manifests.flatMap((manifest) => toList(manifest[key])).filter(isObject);
  return [
    ...[...files].map((file) => ({ file, value: readJson(plugin.files, file) ?? {} })),
    ...inline.map((value) => ({ value })),
  ];
}
