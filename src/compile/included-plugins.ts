import { join } from 'node:path';
import { getPluginShortName } from '../claude/aliases.ts';
import { toRuleAnchor } from '../claude/file-rules.ts';
import { formatCatalog, MARKETPLACE_MANIFEST_PATH } from '../claude/marketplace-catalog.ts';
import { getMarketplaceName, INCLUDED_PLUGINS_DIRECTORY, LSP_PLUGIN } from '../claude/project-paths.ts';
import type { SettingsLayer } from '../claude/settings-merge.ts';
import { isJsonSelector, WHOLE_FILE } from '../documents/selector.ts';
import type { DesiredEntry } from '../ownership/entries.ts';
import type { PluginInstallation } from '../ownership/plugin-installation.ts';
import { hasGuard } from '../source/guards.ts';
import type { Section } from '../source/model.ts';
import { createErrorAt, SourceError } from '../source/problems.ts';
import type { CompileContext } from './context.ts';
import type { ExcludedItem } from './exclusion-blockers.ts';
import { buildItemMask } from './masks.ts';

export interface CompiledPlugins {
  installations: PluginInstallation[];
  entries: DesiredEntry[];
  settings: SettingsLayer[];
  notices: string[];
}

/**
 * Registers the included plugins and the language server plugin as directory marketplaces, which the client loads in
 * place from any start directory. That needs an absolute path, so the settings are personal even if base is committed.
 */
export function compilePlugins(
  sections: Section[],
  excluded: ExcludedItem[],
  context: CompileContext,
): CompiledPlugins {
  const installations = sections
    .filter(({ kind }) => kind === 'plugin')
    .map((plugin) => context.describeInstallation(plugin, sections));
  const { masks, notices } = maskSameNamedPlugins(installations, excluded, context);
  const settings = installations.flatMap(({ section, marketplace, directory, pluginDirectory }) => [
    { value: buildRegistration(section.name, marketplace, directory), section },
    // Outside the project, the client would ask before reading a skill's reference files.
    { value: { permissions: { allow: [`Read(/${toRuleAnchor(pluginDirectory)}/**)`] } } },
  ]);
  const plugins: CompiledPlugins = { installations, entries: [], settings: [...settings, ...masks], notices };
  if (sections.some(({ kind }) => kind === 'lsp')) {
    const marketplace = getMarketplaceName(context.root);
    const path = `${INCLUDED_PLUGINS_DIRECTORY}/${MARKETPLACE_MANIFEST_PATH}`;
    const body = formatCatalog(marketplace, LSP_PLUGIN, LSP_PLUGIN);
    plugins.entries.push({ layer: 'personal', path, selector: WHOLE_FILE, body });
    plugins.settings.push({
      value: buildRegistration(LSP_PLUGIN, marketplace, join(context.root, INCLUDED_PLUGINS_DIRECTORY)),
    });
  }
  return plugins;
}

function buildRegistration(name: string, marketplace: string, path: string): object {
  return {
    extraKnownMarketplaces: { [marketplace]: { source: { source: 'directory', path } } },
    enabledPlugins: { [`${name}@${marketplace}`]: true },
  };
}

/** Sets `installation` on each of the settings `entries` that has the directory of one of `installations`. */
export function attachInstallations(entries: DesiredEntry[], installations: PluginInstallation[]): DesiredEntry[] {
  return entries.map((entry) => {
    const keys = isJsonSelector(entry.selector) ? entry.selector.keys : [];
    const installation = installations.find(({ marketplace }) => keys[1] === marketplace && keys.at(-1) === 'path');
    return installation ? { ...entry, installation } : entry;
  });
}

/** The client prefers a plugin that the user installed to an included one of the same name, unless it is disabled. */
function maskSameNamedPlugins(
  installations: PluginInstallation[],
  excluded: ExcludedItem[],
  context: CompileContext,
): { masks: SettingsLayer[]; notices: string[] } {
  const masks: SettingsLayer[] = [];
  const notices: string[] = [];
  // `run` passes a plugin by flag, which takes precedence.
  for (const item of installations.length > 0 && !context.isForSession ? context.listUnmanagedPlugins() : []) {
    const { section } = installations.find(({ section }) => section.name === getPluginShortName(item.name)) ?? {};
    const isExcluded = excluded.some((other) => other.item.kind === 'plugin' && other.item.name === item.name);
    if (!section || isExcluded || item.name.endsWith('@skills-dir')) continue;
    if (!item.guard) masks.push({ value: buildItemMask(item) });
    if (!item.guard || !item.enabled || context.isEstimate) continue;
    const hint = `To use the included plugin, disable the other: claude plugin disable ${item.name} --scope local`;
    const message = `The installed plugin ${item.name} has a guard, and loads instead of the included ${section.name}`;
    if (hasGuard(section))
      throw new SourceError([
        createErrorAt(section.file.includedBy ?? section, `${message}, which has one too.`, hint),
      ]);
    notices.push(`${message}. ${hint}`);
  }
  return { masks, notices };
}
