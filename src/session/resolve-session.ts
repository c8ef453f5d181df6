import { INVENTORY_KINDS, type InventoryItem } from '../claude/items.ts';
import { filterLoadedItems } from '../claude/precedence.ts';
import { estimateTokensFromBytes } from '../util/text.ts';
import type { FileTree } from './file-tree.ts';
import { findPlugins } from './inventory/installed-plugins.ts';
import { getMemoryDirectory } from './inventory/instructions.ts';
import { listInventory } from './inventory/inventory.ts';
import { readProjectState } from './inventory/servers.ts';
import { mergeSettingsFiles, readSettingsFiles } from './inventory/settings.ts';
import { addItemCosts } from './item-costs.ts';
import { createSessionContext, type LaunchOptions } from './launch-options.ts';
import type { EffectiveSession, SessionItem } from './model.ts';
import { estimateRequestBytes } from './request-size.ts';
import { resolveGrants } from './resolve-grants.ts';
import { resolveHooks, resolveItemGuards, resolvePluginGuards, resolveSettingsGuards } from './resolve-guards.ts';
import { resolveItems } from './resolve-items.ts';

/** Computes what a client that is started with `launch` would load from `files`. Reads nothing until it is used. */
export function resolveSession(files: FileTree, launch: LaunchOptions): EffectiveSession {
  const context = createSessionContext(files, launch);
  const inventories = new Map<string, InventoryItem[]>();
  const kindCache = new Map<string, InventoryItem[]>();
  const itemLists = new Map<string, SessionItem[]>();
  let installedPlugins: ReturnType<typeof findPlugins> | undefined;
  const getPlugins = () => (installedPlugins ??= findPlugins(context, session.settingsFiles));
  const session: EffectiveSession = createLazyObject<EffectiveSession>({
    context: () => context,
    settingsFiles: () => readSettingsFiles(context),
    settings: () => mergeSettingsFiles(session.settingsFiles),
    memoryDirectory: () => getMemoryDirectory(context, session.settings.autoMemoryDirectory),
    isTrusted: () => launch.isTrusted ?? readProjectState(context).hasTrustDialogAccepted === true,
    listInventory:
      () =>
      (kinds = INVENTORY_KINDS, pluginKinds = kinds) =>
        inventories.getOrInsertComputed(`${kinds} ${pluginKinds}`, () =>
          listInventory(context, session.settingsFiles, getPlugins, kinds, pluginKinds, kindCache),
        ),
    listItems: () => (kinds) =>
      itemLists.getOrInsertComputed(`${kinds}`, () => resolveItems(session, kinds, getPlugins)),
    items: () => session.listItems(INVENTORY_KINDS),
    costedItems: () => addItemCosts(files, session.items),
    tokenCount: () => {
      // Unlike `costedItems`, this reads no file of a masked item.
      const loadedItems = addItemCosts(files, filterLoadedItems(session.items, session.settings));
      return estimateTokensFromBytes(estimateRequestBytes(loadedItems, session.settings));
    },
    hooks: () => resolveHooks(session, getPlugins()),
    settingsGuards: () => resolveSettingsGuards(session),
    pluginGuards: () => resolvePluginGuards(session, getPlugins()),
    itemGuards: () => resolveItemGuards(session),
    guards: () => [...session.settingsGuards, ...session.pluginGuards, ...session.itemGuards],
    grants: () => resolveGrants(session),
  });
  return session;
}

/** Returns an object that computes each property once, on first access. */
function createLazyObject<T extends object>(initializers: { [Key in keyof T]: () => T[Key] }): T {
  const object = {} as T;
  for (const [key, initialize] of Object.entries<() => unknown>(initializers)) {
    const get = (): unknown => {
      const value = initialize();
      Object.defineProperty(object, key, { value });
      return value;
    };
    Object.defineProperty(object, key, { get, configurable: true });
  }
  return object;
}
