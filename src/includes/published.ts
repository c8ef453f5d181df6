import { dirname, join, posix } from 'node:path';
import { MARKETPLACE_MANIFEST_PATH } from '../claude/marketplace-catalog.ts';
import { PLUGIN_MANIFEST_PATH, SERVERS_PATH } from '../claude/project-paths.ts';
import type { OmittedFile } from '../reader/cached-include.ts';
import { readStoredBytes, readStoredJson } from '../reader/file-contents.ts';
import type { LoadContext, PublishedLayout, SourceLocation } from '../reader/read-source.ts';
import { listNames } from '../reader/walk.ts';
import type { NameReference, PluginFiles } from '../source/model.ts';
import { createErrorAt } from '../source/problems.ts';
import { createEmptyParsedSource, type ParsedSource } from '../source/syntax/parse.ts';
import { getUsedCodePaths } from '../util/code-paths.ts';
import type { JsonObject } from '../util/json.ts';
import { MIN_CACHED_FILE_COUNT } from './derived-files.ts';
import { fingerprintFiles } from './hash-cache.ts';
import { describeUnselectedMarketplace, listMarketplacePlugins, type MarketplaceEntry } from './marketplace.ts';
import { definePlugin } from './plugin-definition.ts';
import { buildPluginSections, HOOKS_PATH } from './plugin-sections.ts';
import { type FileIndex, findOmissionReason, indexIncludedDirectory, listStoredFiles } from './published-files.ts';
import { findGroupedSkillDirectories, findSkillDirectories, readPublishedSkills } from './published-skills.ts';

/** Matches `./.claude` and `${CLAUDE_PLUGIN_ROOT}/.claude` in a JSON file. */
const CLIENT_DIRECTORY_REFERENCE = /(?:"\.|PLUGIN_ROOT\}?(?:\\")?)\/\.claude(?![\w-])/;

/** Detects whether `directory`, which has no hatrack source, contains a plugin, skills or a marketplace. */
export function detectPublishedLayout(location: SourceLocation, directory: string): PublishedLayout | undefined {
  const listChildren = (subdirectory: string): string[] => listNames(location, join(directory, subdirectory));
  const hasFile = (path: string): boolean => listChildren(posix.dirname(path)).includes(posix.basename(path));
  const hasMarkdown = (subdirectory: string): boolean =>
    listChildren(subdirectory).some((name) => name.endsWith('.md'));
  const toSkillsLayout = (directories: string[]): PublishedLayout | undefined =>
    directories.length > 0 ? { type: 'skills', directories } : undefined;
  if (hasFile(PLUGIN_MANIFEST_PATH)) return { type: 'plugin' };
  if (hasFile('SKILL.md')) return toSkillsLayout(['.', ...findSkillDirectories(listChildren, 'skills')]);
  if (hasFile(HOOKS_PATH) || hasMarkdown('commands') || hasMarkdown('agents')) return { type: 'plugin' };
  const hasOtherComponent = hasFile(SERVERS_PATH) || hasFile('.lsp.json') || hasMarkdown('output-styles');
  const skillsLayout = toSkillsLayout(findSkillDirectories(listChildren, 'skills'));
  if (skillsLayout) return hasOtherComponent ? { type: 'plugin' } : skillsLayout;
  if (hasFile(MARKETPLACE_MANIFEST_PATH)) return { type: 'marketplace' };
  return (
    toSkillsLayout(findSkillDirectories(listChildren, '.')) ??
    toSkillsLayout(findGroupedSkillDirectories(listChildren, 'skills')) ??
    (hasOtherComponent ? { type: 'plugin' } : toSkillsLayout(findGroupedSkillDirectories(listChildren, '.')))
  );
}

/** Reads the skills or the plugin at `location` as items of base. A marketplace is reported as an error. */
export function readPublishedItems(
  loadContext: LoadContext,
  location: SourceLocation,
  layout: PublishedLayout,
): ParsedSource {
  const label = posix.dirname(location.label);
  const directoryName = posix.basename(label).replace(/^npm:|\.git$/g, '');
  const directory = { ...location, label, path: dirname(location.path), text: '' };
  const parsed = createEmptyParsedSource();
  if (layout.type === 'marketplace') {
    const line = location.includedBy as NameReference;
    const plugins = listMarketplacePlugins(readMarketplaceCatalog(loadContext, location));
    const { message, hint } = describeUnselectedMarketplace(line.name, plugins);
    loadContext.problems.push({ ...createErrorAt(line, message, hint), selectablePlugins: plugins });
  } else if (layout.type === 'skills') {
    const { sections, listOmitted } = readPublishedSkills(loadContext, location, layout.directories, directoryName);
    parsed.sections = sections.map((section) => ({ ...section, listOmitted }));
  } else {
    getUsedCodePaths().add('plugin');
    const files = indexPluginFiles(loadContext, location, layout.entry);
    const pluginFiles: Omit<PluginFiles, 'mainFiles'> = {
      directory: directory.path,
      isFromGit: !!location.cachedInclude,
      find: files.find,
      computeFingerprint: () => fingerprintPlugin(loadContext, location, layout.entry, files),
    };
    const sections = buildPluginSections(directory, directoryName, files, pluginFiles, loadContext.problems);
    const listOmitted = (): OmittedFile[] =>
      listNames(location, directory.path).flatMap((name) => {
        const reason = findOmissionReason(name);
        return reason && files.listPaths((path) => path.split('/')[0] === name).length === 0
          ? { path: name, reason }
          : [];
      });
    parsed.sections = sections.map((section) => ({ ...section, listOmitted }));
  }
  return parsed;
}

/** Returns the parsed `marketplace.json` of the directory of `location`, or undefined if it is missing or malformed. */
export function readMarketplaceCatalog(loadContext: LoadContext, location: SourceLocation): JsonObject | undefined {
  const { dir: subdirectory, base: fileName } = posix.parse(MARKETPLACE_MANIFEST_PATH);
  const [file] = listStoredFiles(loadContext, location, subdirectory, (name) => name === fileName);
  return file && readStoredJson(file);
}

/** Indexes the plugin's files, with `.claude/` only if the plugin refers to it, and with `entry` merged into the manifest. */
function indexPluginFiles(
  loadContext: LoadContext,
  location: SourceLocation,
  entry: MarketplaceEntry | undefined,
): FileIndex {
  const ownFiles = indexIncludedDirectory(loadContext, location, (name) => !findOmissionReason(name));
  const files = entry ? applyMarketplaceEntry(location, ownFiles, entry) : ownFiles;
  const usesClientDirectory =
    listNames(location, dirname(location.path)).includes('.claude') &&
    [PLUGIN_MANIFEST_PATH, HOOKS_PATH, SERVERS_PATH]
      .flatMap((path) => files.find(path) ?? [])
      .some((file) => CLIENT_DIRECTORY_REFERENCE.test(`${readStoredBytes(file)}`));
  if (!usesClientDirectory) return files;
  return mergeIndexes(
    files,
    indexIncludedDirectory(loadContext, location, (name) => name === '.claude'),
  );
}

/** `first` and `second` must have no path in common. */
function mergeIndexes(first: FileIndex, second: FileIndex): FileIndex {
  return {
    has: (path) => first.has(path) || second.has(path),
    listPaths: (filter) => [...first.listPaths(filter), ...second.listPaths(filter)],
    getRealPath: (path) => (first.has(path) ? first : second).getRealPath(path),
    find: (path) => first.find(path) ?? second.find(path),
  };
}

function filterIndex(files: FileIndex, isRetained: (path: string) => boolean): FileIndex {
  return {
    has: (path) => isRetained(path) && files.has(path),
    listPaths: (filter) => files.listPaths((path) => filter(path) && isRetained(path)),
    getRealPath: files.getRealPath,
    find: (path) => (isRetained(path) ? files.find(path) : undefined),
  };
}

function applyMarketplaceEntry(location: SourceLocation, files: FileIndex, entry: MarketplaceEntry): FileIndex {
  const manifestFile = files.find(PLUGIN_MANIFEST_PATH);
  const { manifestText: draft, isUnselected } = definePlugin(entry, manifestFile && readStoredBytes(manifestFile));
  if (!draft) return filterIndex(files, (path) => !isUnselected(path));
  const label = `${posix.dirname(location.label)}/${PLUGIN_MANIFEST_PATH}`;
  const file = { ...location, label, path: join(dirname(location.path), PLUGIN_MANIFEST_PATH), text: '' };
  const manifest = { path: PLUGIN_MANIFEST_PATH, file, executable: false, size: Buffer.byteLength(draft), draft };
  const manifestIndex: FileIndex = {
    has: (path) => path === manifest.path,
    listPaths: (filter) => [manifest.path].filter(filter),
    getRealPath: () => file.path,
    find: (path) => (path === manifest.path ? manifest : undefined),
  };
  return mergeIndexes(
    manifestIndex,
    filterIndex(files, (path) => path !== manifest.path && !isUnselected(path)),
  );
}

function fingerprintPlugin(
  { drafts }: LoadContext,
  { cachedInclude, patchSet }: SourceLocation,
  entry: MarketplaceEntry | undefined,
  files: FileIndex,
): string | undefined {
  const paths = cachedInclude ? [] : files.listPaths(() => true);
  if ((cachedInclude?.files.size ?? paths.length) < MIN_CACHED_FILE_COUNT || drafts.size > 0) return undefined;
  const content = cachedInclude
    ? [cachedInclude.pin.hash, cachedInclude.patchHash]
    : fingerprintFiles(paths.map(files.getRealPath));
  const patchTexts = [...(patchSet?.patches ?? [])].map(([path, { text }]) => [path, text]);
  return content && JSON.stringify([content, patchTexts, entry]) + paths.join('\0');
}
