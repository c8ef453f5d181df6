import { posix } from 'node:path';
import { LSP_PLUGIN, PLUGIN_MANIFEST_PATH, SERVERS_PATH } from '../claude/project-paths.ts';
import { readFrontmatterField, splitFrontmatter } from '../documents/frontmatter.ts';
import { readPluginDependencies } from '../guards/plugin-dependencies.ts';
import { readStoredBytes, readStoredJson } from '../reader/file-contents.ts';
import { isPluginItemMainFile, type Kind } from '../source/kinds.ts';
import {
  BASE_PROFILE,
  type PluginFiles,
  type Problem,
  type Section,
  type SourceFile,
  type StoredFile,
} from '../source/model.ts';
import { findFileNameError } from '../source/names.ts';
import { createErrorAt } from '../source/problems.ts';
import { getItemKey } from '../source/resolve.ts';
import { formatHeader } from '../source/syntax/header.ts';
import { asArray, isObject, type JsonObject } from '../util/json.ts';
import { createLazyArray } from '../util/lazy-array.ts';
import { listDeclaredPaths } from './plugin-definition.ts';
import { type FileIndex, listIndexedFiles } from './published-files.ts';

export const HOOKS_PATH = 'hooks/hooks.json';

interface Plugin {
  name: string;
  manifest: JsonObject;
  files: FileIndex;
}

interface PluginItem {
  kind: Kind;
  name: string;
  mainPath: string;
}

interface ItemLookup {
  /** Finds the skill, command or agent that the file at `path` belongs to. */
  findItem: (path: string) => PluginItem | undefined;
  /** Much faster than `findItem`, and false for most files of a large plugin. */
  canBeMainFile: (path: string) => boolean;
}

/**
 * Builds a section for each skill, command and agent in `files`, so that a profile can exclude it, followed by the
 * section of the plugin itself. Each file in that section's `stored` has the `item` that it belongs to.
 */
export function buildPluginSections(
  directory: SourceFile,
  directoryName: string,
  files: FileIndex,
  pluginFiles: Omit<PluginFiles, 'mainFiles'>,
  problems: Problem[],
): Section[] {
  const manifestFile = files.find(PLUGIN_MANIFEST_PATH);
  const manifest = manifestFile ? readStoredJson(manifestFile) : {};
  const pluginFile = manifestFile?.file ?? directory;
  const name = String(manifest?.name ?? directoryName);
  if (!manifest || !isValidPluginName(name)) {
    const message = manifest ? `"${name}" is not a valid plugin name.` : "This plugin's manifest is not a JSON object.";
    problems.push(
      createErrorAt({ file: pluginFile, line: 1 }, message, 'Fix it, or include a directory of its skills.'),
    );
    return [];
  }
  const plugin = { name, manifest, files };
  const { findItem, canBeMainFile } = createItemLookup(plugin);
  const qualifyItem = (item: PluginItem): { kind: Kind; name: string } => ({
    kind: item.kind,
    name: `${name}:${item.name}`,
  });
  const assignItem = (file: StoredFile): StoredFile => {
    const item = findItem(file.path);
    return item ? Object.assign(file, { item: getItemKey(qualifyItem(item)) }) : file;
  };
  const mainFiles = files
    .listPaths(canBeMainFile)
    .map((path) => assignItem(files.find(path) as StoredFile))
    .filter(isPluginItemMainFile);
  const itemSections = new Map<string, Section>();
  for (const { path, file } of mainFiles) {
    const item = findItem(path);
    if (item?.mainPath !== path) continue;
    const section = createSection(plugin, item.kind, qualifyItem(item).name, file);
    itemSections.set(getItemKey(section), section);
  }
  const pluginSection: Section = {
    ...createSection(plugin, 'plugin', name, pluginFile),
    stored: createLazyArray(() => listIndexedFiles(files).map(assignItem)),
    pluginFiles: { ...pluginFiles, mainFiles },
    data: readPluginSettings(plugin),
    dependencies: readPluginDependencies(manifest),
  };
  return [...itemSections.values(), pluginSection];
}

function isValidPluginName(name: string): boolean {
  return /^\w[\w.-]*$/.test(name) && !findFileNameError(name) && name !== LSP_PLUGIN;
}

function createSection(plugin: Plugin, kind: Kind, name: string, file: SourceFile): Section {
  const identity = { kind, profiles: [BASE_PROFILE], name };
  const header = formatHeader(identity);
  return { ...identity, header, scope: '', file, line: 1, body: '', bodyLine: 1, plugin: plugin.name };
}

function createItemLookup(plugin: Plugin): ItemLookup {
  const declaredSkillRoots = listDeclaredPaths(plugin.manifest, 'skills');
  const skillRoots = new Set(['skills', ...declaredSkillRoots]);
  const rootSkillFile = plugin.files.find('SKILL.md');
  const hasRootSkill =
    !!rootSkillFile &&
    (declaredSkillRoots.length > 0
      ? declaredSkillRoots.includes('')
      : plugin.files.listPaths((path) => path.startsWith('skills/')).length === 0);
  // Declared command and agent paths replace the default directory; declared skill paths add to it.
  const markdownRoots = (['command', 'agent'] as const).flatMap((kind) => {
    const key = `${kind}s`;
    return (plugin.manifest[key] ? listDeclaredPaths(plugin.manifest, key) : [key]).map((root) => ({ kind, root }));
  });
  const canBeMainFile = (path: string): boolean =>
    path.endsWith('SKILL.md') || markdownRoots.some(({ root }) => path.startsWith(root));
  const findItem: ItemLookup['findItem'] = (path) => {
    if (hasRootSkill && path === rootSkillFile.path)
      return { kind: 'skill', name: readSkillName(rootSkillFile) ?? plugin.name, mainPath: path };
    for (const root of skillRoots) {
      const relativePath = stripDirectoryPrefix(path, root);
      if (!relativePath) continue;
      const childName = relativePath.split('/', 1)[0] as string;
      const candidates = [root, root ? `${root}/${childName}` : childName];
      const directory = candidates.find((candidate) => plugin.files.has(`${candidate}/SKILL.md`));
      if (directory) return { kind: 'skill', name: posix.basename(directory), mainPath: `${directory}/SKILL.md` };
    }
    if (!path.endsWith('.md')) return undefined;
    for (const { kind, root } of markdownRoots) {
      const relativePath = path === root ? posix.basename(path) : stripDirectoryPrefix(path, root);
      if (relativePath)
        return { kind, name: relativePath.slice(0, -'.md'.length).replaceAll('/', ':'), mainPath: path };
    }
    return undefined;
  };
  return { findItem, canBeMainFile };
}

/** Returns the `name` in the frontmatter of `file`, with the characters replaced that the client replaces. */
function readSkillName(file: StoredFile): string | undefined {
  const { fields } = splitFrontmatter(`${readStoredBytes(file)}`.replace(/^\uFEFF/, ''));
  return readFrontmatterField(fields, 'name')?.replace(/[^\w-]/g, '-');
}

/** Merges the plugin's settings, hooks, hooks modules and servers into one object in the format of a settings file. */
function readPluginSettings(plugin: Plugin): JsonObject {
  const hooks = new Map<string, unknown[]>();
  for (const [event, matcherGroups] of readComponentEntries(plugin, 'hooks', HOOKS_PATH))
    if (event !== 'modules' && Array.isArray(matcherGroups))
      hooks.set(event, [...(hooks.get(event) ?? []), ...matcherGroups]);
  const modules = readComponentDocuments(plugin, 'hooks', HOOKS_PATH).flatMap((document) => asArray(document.modules));
  return {
    ...Object.fromEntries(readComponentEntries(plugin, 'settings', 'settings.json')),
    hooks: Object.fromEntries(hooks),
    ...(modules.length > 0 && { modules }),
    mcpServers: Object.fromEntries(readComponentEntries(plugin, 'mcpServers', SERVERS_PATH)),
    lspServers: Object.fromEntries(readComponentEntries(plugin, 'lspServers', '.lsp.json')),
  };
}

/** Returns the documents of component `key` from `defaultPath`, the declared files and the manifest, in that order. */
function readComponentDocuments(plugin: Plugin, key: string, defaultPath: string): JsonObject[] {
  const paths = new Set([defaultPath, ...listDeclaredPaths(plugin.manifest, key)]);
  const files = [...paths].flatMap((path) => plugin.files.find(path) ?? []);
  return [...files.map(readStoredJson), plugin.manifest[key]].flat().filter(isObject);
}

function readComponentEntries(plugin: Plugin, key: string, defaultPath: string): [string, unknown][] {
  return readComponentDocuments(plugin, key, defaultPath).flatMap((document) =>
    Object.entries(isObject(document[key]) ? document[key] : document),
  );
}

/** Returns `path` relative to `directory`, or undefined if it is outside. */
function stripDirectoryPrefix(path: string, directory: string): string | undefined {
  if (directory === '') return path;
  return path.startsWith(`${directory}/`) ? path.slice(directory.length + 1) : undefined;
}
