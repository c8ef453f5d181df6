import { getNamespaceKey, type ItemIdentity } from '../claude/aliases.ts';
import { BUILT_IN_AGENTS, BUILT_IN_COMMANDS, BUNDLED_SKILLS } from '../claude/bundled.ts';
import type { InventoryItem, InventoryKind } from '../claude/items.ts';
import { getPrecedenceRank } from '../claude/precedence.ts';
import { isServerEntry } from '../claude/project-paths.ts';
import type { Address } from '../ownership/entries.ts';
import type { EffectiveSession } from '../session/model.ts';

/** The sessions of the user's own command line, with and without the deployed profiles. */
export type PlainSessions = Record<'deployed' | 'undeployed', EffectiveSession>;

export interface SharedName {
  /** The item that the name refers to when no profile is deployed. */
  item: InventoryItem;
  /** A deployed item takes precedence over `item`. */
  isShadowed: boolean;
}

/** Formats an item for messages. Also a unique key, since commands and skills share one namespace. */
export function formatItemName({ kind, name }: ItemIdentity): string {
  if (kind === 'command' || kind === 'skill') return `/${name.replaceAll('/', ':')}`;
  return `the ${kind === 'mcp' ? 'server' : kind} ${name}`;
}

/** Returns the server's name if the address is a server entry, else an empty list. */
export function listServerNames({ selector }: Address): string[] {
  return isServerEntry(selector) ? selector.keys.slice(-1) : [];
}

export function isBuiltInName({ kind, name }: ItemIdentity): boolean {
  if (kind === 'agent') return Object.hasOwn(BUILT_IN_AGENTS, name);
  return kind !== 'mcp' && (Object.hasOwn(BUNDLED_SKILLS, name) || BUILT_IN_COMMANDS.includes(name));
}

/** Returns, by `formatItemName`, the unmanaged items that a mask for one of `items` would also hide. */
export function findSharedNames(
  { deployed, undeployed }: PlainSessions,
  items: ItemIdentity[],
): Map<string, SharedName> {
  const findDeployed = createWinnerLookup(deployed);
  const findUndeployed = createWinnerLookup(undeployed);
  const sharedNames = new Map<string, SharedName>();
  for (const identity of items) {
    const item = findUndeployed(identity);
    if (!item) continue;
    const winner = findDeployed(identity);
    sharedNames.set(formatItemName(item), {
      item,
      isShadowed: winner?.owner !== item.owner || winner.file !== item.file,
    });
  }
  return sharedNames;
}

/** Returns a function that finds the item of `session` that takes precedence under a name, whether masked or not. */
export function createWinnerLookup(session: EffectiveSession): (item: ItemIdentity) => InventoryItem | undefined {
  const indexes = new Map<string, Map<string, InventoryItem[]>>();
  const createIndex = (kinds: InventoryKind[]): Map<string, InventoryItem[]> => {
    const commands = (kinds.includes('command') ? BUILT_IN_COMMANDS : []).map(
      (name): InventoryItem => ({ kind: 'command', name, owner: 'bundled', enabled: true }),
    );
    const items = [...session.listInventory(kinds, []), ...commands];
    return Map.groupBy(
      items.sort((a, b) => getPrecedenceRank(a) - getPrecedenceRank(b)),
      getNamespaceKey,
    );
  };
  return (item) => {
    const kinds: InventoryKind[] = item.kind === 'agent' || item.kind === 'mcp' ? [item.kind] : ['skill', 'command'];
    return indexes.getOrInsertComputed(`${kinds}`, () => createIndex(kinds)).get(getNamespaceKey(item))?.[0];
  };
}
