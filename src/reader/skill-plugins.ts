import { posix } from 'node:path';
import { isPluginManifest } from '../claude/project-paths.ts';
import { listPluginHookGuards } from '../guards/guards.ts';
import type { Section } from '../source/model.ts';
import { asObject, getValueAt, isObject } from '../util/json.ts';
import { readStoredJson } from './file-contents.ts';

const DEFAULT_PATHS = { hooks: 'hooks/hooks.json', mcpServers: '.mcp.json', lspServers: '.lsp.json' };

/** Sets `skillPlugin` on each of `sections` that is a skill with a plugin manifest. Reads no file of any other section. */
export function markSkillPlugins(sections: Section[]): void {
  for (const section of sections) {
    const manifest = section.kind === 'skill' && section.stored?.find(isPluginManifest);
    if (!manifest) continue;
    section.skillPlugin = {
      id: `${readStoredJson(manifest)?.name}@skills-dir`,
      guards: readDocuments(section, 'hooks').flatMap(listPluginHookGuards),
    };
  }
}

/** Lists the hooks and servers of the plugin in `section`, each document in the form of a settings file. */
export function listSkillPluginSettings(section: Section): unknown[] {
  return (['hooks', 'mcpServers', 'lspServers'] as const).flatMap((key) =>
    readDocuments(section, key).map((document) => {
      const { modules, ...members } = asObject(document);
      return { [key]: members[key] ?? members, modules: modules ?? [] };
    }),
  );
}

/** Reads the default file for `key`, and what the manifest declares there. Only a skill that is a plugin has any. */
function readDocuments({ kind, stored = [] }: Section, key: keyof typeof DEFAULT_PATHS): unknown[] {
  const manifest = kind === 'skill' && stored.find(isPluginManifest);
  if (!manifest) return [];
  const directory = posix.join(manifest.path, '../..');
  const declarations = [getValueAt(readStoredJson(manifest), [key])].flat();
  const paths = [DEFAULT_PATHS[key], ...declarations].flatMap((path) =>
    typeof path === 'string' ? posix.join(directory, path) : [],
  );
  return [...declarations.filter(isObject), ...stored.filter(({ path }) => paths.includes(path)).map(readStoredJson)];
}
