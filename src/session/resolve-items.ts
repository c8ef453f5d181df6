import type { InventoryItem, InventoryKind } from '../claude/items.ts';
import { createEnablementTest, findShadowedItems } from '../claude/precedence.ts';
import { isInside } from '../util/paths.ts';
import type { InstalledPlugin } from './inventory/installed-plugins.ts';
import { type Cause, describeShadowing, type EffectiveSession, type SessionItem, toOrigin } from './model.ts';
import { findPluginCause } from './resolve-plugins.ts';

/** Lists the items of `kinds`, each with its status in `session`. */
export function resolveItems(
  session: EffectiveSession,
  kinds: readonly InventoryKind[],
  getPlugins: () => InstalledPlugin[],
): SessionItem[] {
  // Commands and skills shadow each other.
  const hasSkills = kinds.includes('skill') || kinds.includes('command');
  const inventory = session.listInventory(hasSkills ? [...new Set([...kinds, 'skill', 'command'] as const)] : kinds);
  const getEnablement = createEnablementTest(session.settings);
  const enabledItems = new Set(inventory.filter((item) => getEnablement(item) ?? item.enabled));
  const pluginCauses = new Map<string, Cause | undefined>();
  const getPluginCause = ({ kind, name, plugin }: InventoryItem): Cause | undefined => {
    const id = kind === 'plugin' ? name : plugin;
    if (id === undefined) return undefined;
    return pluginCauses.getOrInsertComputed(id, () => findPluginCause(session, getPlugins(), id));
  };
  const candidates = [...enabledItems].filter((item) => !getPluginCause(item));
  const untrustedAgents = findShadowedUntrustedAgents(session, inventory);
  const shadowedItems = new Map([
    ...untrustedAgents,
    ...findShadowedItems(candidates.filter((item) => !untrustedAgents.has(item))),
  ]);
  const fileTests = session.settingsFiles.map((file) => ({ file, isEnabled: createEnablementTest(file.values) }));
  const describeMask = (item: InventoryItem): Cause => {
    const file = fileTests.findLast(({ isEnabled }) => isEnabled(item) === false)?.file;
    const description = `${item.kind} ${item.name} is ${file ? 'masked' : 'not enabled'}`;
    return { type: 'masked', description, origin: file && toOrigin(file) };
  };
  const findCause = (item: InventoryItem): Cause | undefined => {
    if (!enabledItems.has(item)) return describeMask(item);
    const winner = shadowedItems.get(item);
    return winner ? describeShadowing(`${winner.owner} ${winner.kind} ${winner.name}`, winner) : getPluginCause(item);
  };
  return inventory
    .filter(({ kind }) => kinds.includes(kind))
    .map((item): SessionItem => {
      const cause = findCause(item);
      if (!cause) return { ...item, status: 'loaded' };
      return { ...item, status: cause.type === 'shadowed' ? 'shadowed' : 'masked', cause };
    });
}

/**
 * In a trusted project, an agent of an added directory outside the project cannot take the name of another agent, even
 * the unprefixed name of a plugin's. Maps each such agent in `items` to the agent that has its name.
 */
function findShadowedUntrustedAgents(
  session: EffectiveSession,
  items: InventoryItem[],
): Map<InventoryItem, InventoryItem> {
  const { worktreeRoot, clientProjectPath } = session.context;
  const isUntrusted = ({ owner, file = '' }: InventoryItem): boolean =>
    owner === 'flag' && !isInside(worktreeRoot, file) && !isInside(clientProjectPath, file) && session.isTrusted;
  // An agent that a deny rule masks keeps its name.
  const isProvided = ({ plugin }: InventoryItem): boolean =>
    !plugin || session.listItems(['plugin']).some(({ name, status }) => name === plugin && status === 'loaded');
  const agents = items.filter(({ kind }) => kind === 'agent');
  return new Map(
    agents.filter(isUntrusted).flatMap((agent) => {
      const winner = agents.find(
        (other) => other.name.split(':').at(-1) === agent.name && !isUntrusted(other) && isProvided(other),
      );
      return winner ? [[agent, winner]] : [];
    }),
  );
}
