import { PLUGIN_MANIFEST_PATH } from '../claude/project-paths.ts';
import { type Guard, getHookValues, listFrontmatterGuards } from '../guards/guards.ts';
import { hashFileBytes } from '../includes/content-hash.ts';
import { readFileContents, readStoredBytes, readStoredJson } from '../reader/file-contents.ts';
import { createGuardDependencyTest, hasGuard, isUserOwned } from '../source/guards.ts';
import type { Section, StoredFile } from '../source/model.ts';
import { listSectionPatches } from '../source/patches.ts';
import { getItemKey } from '../source/resolve.ts';
import { hashJson } from '../util/json.ts';

const KINDS_WITH_HOOKS = ['agent', 'skill', 'command'];

/**
 * Sets `isContestedGuard` on each item of the user's that a project item of the same name would replace, if it has guard
 * hooks or is a script that they need. Files are read only when names collide.
 */
export function markContestedGuards(sections: Section[]): void {
  const userSections = sections.filter((section) => isUserOwned(section) && !section.isCompanion && !section.plugin);
  const userItems = userSections.filter(({ kind }) => KINDS_WITH_HOOKS.includes(kind));
  if (userItems.length === 0) return;
  const projectKeys = new Set(sections.filter((section) => !isUserOwned(section)).map(getItemKey));
  const isContested = (section: Section): boolean => projectKeys.has(getItemKey(section));
  for (const item of userItems.filter(isContested)) item.isContestedGuard = readItemGuards(item).length > 0;
  const userScripts = userSections.filter(({ kind }) => kind === 'script');
  if (!userScripts.some(isContested)) return;
  const guardHooks = getHookValues(userItems.flatMap(readItemGuards));
  const isGuardDependency = createGuardDependencyTest(userScripts, guardHooks);
  for (const script of userScripts.filter(isContested)) script.isContestedGuard = isGuardDependency(script);
}

/**
 * Sets `isContestedGuard` on each plugin of the user's, and on its items, if the project patches a plugin of that name.
 * Only one of the two can load, and the frontmatter of any item may have a guard.
 */
export function markContestedPlugins(sections: Section[]): void {
  const patchedPlugins = sections.filter(
    (section) => section.kind === 'plugin' && !isUserOwned(section) && listSectionPatches(section).size > 0,
  );
  if (patchedPlugins.length === 0) return;
  const patchedKeys = new Set(patchedPlugins.map(getItemKey));
  for (const section of sections.filter(isUserOwned))
    if (section.plugin && patchedKeys.has(getItemKey({ kind: 'plugin', name: section.plugin })))
      section.isContestedGuard = true;
}

function readItemGuards(section: Section): Guard[] {
  const [text = section.body] = readFileContents([section], true).values();
  return listFrontmatterGuards(text);
}

/**
 * Sets `guardHash` on each plugin that has guards and shares its name with another plugin. Equal hashes mean equal
 * guards. Markdown files, the manifest and the version in package.json are not hashed.
 */
export function hashContestedPlugins(sections: Section[]): void {
  const plugins = sections.filter(({ kind }) => kind === 'plugin');
  for (const plugin of plugins.filter(hasGuard)) {
    if (!plugins.some((other) => other !== plugin && getItemKey(other) === getItemKey(plugin))) continue;
    const fingerprints = (plugin.stored ?? [])
      .filter(({ path }) => !path.endsWith('.md') && path !== PLUGIN_MANIFEST_PATH)
      .map((file) => `${file.path} ${file.executable} ${hashPluginFile(file)}`);
    plugin.guardHash = hashJson([plugin.data, fingerprints.sort()]);
  }
}

function hashPluginFile(file: StoredFile): string {
  const packageJson = file.path === 'package.json' ? readStoredJson(file) : undefined;
  // Keys are not sorted, because their order matters in `exports` and `imports`.
  if (packageJson) return hashFileBytes(Buffer.from(JSON.stringify({ ...packageJson, version: undefined })));
  return file.pinned?.hash ?? hashFileBytes(readStoredBytes(file));
}
