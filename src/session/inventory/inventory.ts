import {
  BUILT_IN_AGENTS,
  BUILT_IN_TOOLS,
  BUNDLED_SKILLS,
  CONDITIONAL_TOOLS,
  DEFERRED_TOOLS,
} from '../../claude/bundled.ts';
import { INVENTORY_KINDS, type InventoryItem, type InventoryKind } from '../../claude/items.ts';
import { createEnablementTest, getSkillOverride } from '../../claude/precedence.ts';
import { getValueAt } from '../../util/json.ts';
import { isScopeEnabled, type SessionContext } from '../launch-options.ts';
import type { SettingsFile } from '../model.ts';
import type { InstalledPlugin } from './installed-plugins.ts';
import { getMemoryDirectory, listInstructionItems, listMemoryItems, listRuleItems } from './instructions.ts';
import { listMarkdownItems } from './markdown-items.ts';
import { listPluginItems } from './plugin-items.ts';
import { listServerItems } from './servers.ts';
import { listHookItems, mergeSettingsFiles } from './settings.ts';
import { listWorkflowItems } from './workflows.ts';

const BUNDLED_NAMES: Partial<Record<InventoryKind, string[]>> = {
  skill: Object.keys(BUNDLED_SKILLS),
  agent: Object.keys(BUILT_IN_AGENTS),
  tool: [...Object.keys(BUILT_IN_TOOLS), ...Object.keys(DEFERRED_TOOLS), ...CONDITIONAL_TOOLS],
};

const NON_PLUGIN_KINDS: InventoryKind[] = ['instructions', 'rule', 'tool', 'memory'];

/**
 * Lists the items of `kinds` that the client finds, including masked and shadowed items. Reads a file only if its
 * content determines a name or a guard. `pluginKinds` limits the kinds read from plugins. The calls for one session
 * share `kindCache`, so that each kind is listed once.
 */
export function listInventory(
  context: SessionContext,
  settingsFiles: SettingsFile[],
  getPlugins: () => InstalledPlugin[],
  kinds: readonly InventoryKind[],
  pluginKinds: readonly InventoryKind[],
  kindCache: Map<string, InventoryItem[]>,
): InventoryItem[] {
  const orderedKinds = INVENTORY_KINDS.filter((kind) => kinds.includes(kind));
  const nonLocalSettings = mergeSettingsFiles(
    settingsFiles.filter(({ owner }) => owner !== 'local' && owner !== 'flag'),
  );
  const isPluginEnabled = ({ id, isEnabledByDefault }: InstalledPlugin): boolean =>
    !!(getValueAt(nonLocalSettings, ['enabledPlugins', id]) ?? isEnabledByDefault);
  const kindsReadFromPlugins = orderedKinds.filter(
    (kind) => kind === 'plugin' || (pluginKinds.includes(kind) && !NON_PLUGIN_KINDS.includes(kind)),
  );

  const listItemsOfKind = (kind: InventoryKind): InventoryItem[] => {
    const pluginItems = (kindsReadFromPlugins.includes(kind) ? getPlugins() : []).flatMap((plugin) =>
      listPluginItems(plugin, kind, isPluginEnabled(plugin)),
    );
    switch (kind) {
      case 'instructions':
        return listInstructionItems(context, mergeSettingsFiles(settingsFiles));
      case 'rule':
        return listRuleItems(context);
      case 'memory':
        return listMemoryItems(
          context,
          getMemoryDirectory(context, mergeSettingsFiles(settingsFiles).autoMemoryDirectory),
        );
      case 'mcp':
        return listServerItems(context, pluginItems);
      case 'hook':
        return settingsFiles
          .flatMap(({ owner, file, values }) =>
            listHookItems(values.hooks).map((hook): InventoryItem => ({ ...hook, owner, file, enabled: true })),
          )
          .concat(pluginItems);
      case 'plugin':
      case 'tool':
        return pluginItems;
      case 'skill':
        return [...listMarkdownItems(context, kind), ...listWorkflowItems(context), ...pluginItems];
      default:
        return [...listMarkdownItems(context, kind), ...pluginItems];
    }
  };
  const bundledItems = orderedKinds.flatMap((kind) =>
    (BUNDLED_NAMES[kind] ?? []).map((name): InventoryItem => ({ kind, name, owner: 'bundled', enabled: true })),
  );

  const foundItems = orderedKinds.flatMap((kind) =>
    kindCache.getOrInsertComputed(`${kind} ${kindsReadFromPlugins.includes(kind)}`, () => listItemsOfKind(kind)),
  );

  const items = [...foundItems, ...bundledItems].filter(
    ({ kind, owner }) => kind === 'plugin' || kind === 'memory' || isScopeEnabled(context.launch, owner),
  );
  const getEnablement = createEnablementTest(nonLocalSettings);
  for (const item of items) {
    const enablement = getEnablement(item);
    item.enabled = item.kind === 'output-style' ? !!enablement : item.enabled && enablement !== false;
    const override = getSkillOverride(item, nonLocalSettings);
    if (override) item.override = override;
  }
  return items;
}
