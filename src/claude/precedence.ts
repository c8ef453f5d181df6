import { compileGlob } from '../util/glob.ts';
import { asArray, asObject, getValueAt, type JsonObject } from '../util/json.ts';
import { getNamespaceKey } from './aliases.ts';
import { ALWAYS_ENABLED_SKILLS, USER_INVOCABLE_SKILLS, WORKFLOW_SKILLS } from './bundled.ts';
import type { InventoryItem, InventoryKind, ItemScope, SkillOverride } from './items.ts';

const SKILL_SCOPES: ItemScope[] = ['managed', 'user', 'project', 'flag'];
const SERVER_SCOPES: ItemScope[] = ['managed', 'flag', 'local', 'project', 'user'];
const DEFAULT_SCOPES: ItemScope[] = ['managed', 'project', 'local', 'flag', 'user'];

const MASKABLE_KINDS = new Map<string, InventoryKind[]>([
  ['skillOverrides', ['skill', 'command']],
  ['disableBundledSkills', ['skill']],
  ['disableWorkflows', ['skill', 'tool']],
  ['permissions.deny', ['agent', 'tool']],
  ['claudeMdExcludes', ['instructions', 'rule']],
  ['deniedMcpServers', ['mcp']],
  ['disabledMcpjsonServers', ['mcp']],
  ['enabledPlugins', ['plugin']],
  ['disableAllHooks', ['hook']],
  ['outputStyle', ['output-style']],
]);

/** Returns the kinds of items that the setting at the key path `keys` can mask. */
export function listMaskableKinds(keys: string[]): InventoryKind[] {
  return MASKABLE_KINDS.get(keys.join('.')) ?? MASKABLE_KINDS.get(keys[0] ?? '') ?? [];
}

/** Of two items with the same namespace key, the client loads the one with the lower rank. */
export function getPrecedenceRank({ kind, owner }: { kind: string; owner: ItemScope }): number {
  if (owner === 'bundled') return Number.MAX_SAFE_INTEGER;
  // After the skills and commands of all other scopes come a plugin's commands, its skills, and added commands.
  const pluginRank = 2 * SKILL_SCOPES.length;
  if (owner === 'plugin') return pluginRank + (kind === 'skill' ? 1 : 0);
  if (owner === 'flag' && kind === 'command') return pluginRank + 2;
  if (kind === 'skill') return SKILL_SCOPES.indexOf(owner);
  if (kind === 'command') return SKILL_SCOPES.length + SKILL_SCOPES.indexOf(owner);
  return (kind === 'mcp' ? SERVER_SCOPES : DEFAULT_SCOPES).indexOf(owner);
}

/** Whether items of `kind` all load, even if they have the same name. */
export function isAdditiveKind(kind: string): boolean {
  return kind === 'rule' || kind === 'hook';
}

/** Of equal ranks the first item loads, but of the agents or servers of two plugins with one name, the last. */
function replacesEarlierItem(item: InventoryItem, earlierItem: InventoryItem): boolean {
  const isFromOtherPlugin = !!item.plugin && !!earlierItem.plugin && item.plugin !== earlierItem.plugin;
  if (isFromOtherPlugin && (item.kind === 'agent' || item.kind === 'mcp')) return true;
  return getPrecedenceRank(item) < getPrecedenceRank(earlierItem);
}

/** Maps each of `enabledItems` that does not load to the item that shadows it. */
export function findShadowedItems<Item extends InventoryItem>(enabledItems: Item[]): Map<Item, Item> {
  const shadowedItems = new Map<Item, Item>();
  const exclusiveItems = enabledItems.filter(({ kind }) => !isAdditiveKind(kind));
  for (const items of Map.groupBy(exclusiveItems, getNamespaceKey).values()) {
    const winner = items.reduce((best, item) => (replacesEarlierItem(item, best) ? item : best));
    // The client keeps a skill of an added directory beside another skill, as `<directory>:<name>`.
    const isLoaded = (item: Item): boolean => item === winner || (item.kind === 'skill' && item.owner === 'flag');
    for (const item of items) if (!isLoaded(item)) shadowedItems.set(item, winner);
  }
  const projectInstructions = enabledItems.find(
    ({ kind, owner, fallback }) => kind === 'instructions' && !fallback && (owner === 'project' || owner === 'local'),
  );
  for (const item of enabledItems)
    if (item.fallback && projectInstructions) shadowedItems.set(item, projectInstructions);
  return shadowedItems;
}

/** Returns the `items` that load with `settings`: enabled, not masked and not shadowed. */
export function filterLoadedItems<Item extends InventoryItem>(items: Item[], settings: JsonObject): Item[] {
  const getEnablement = createEnablementTest(settings);
  const enabledItems = items.filter((item) => getEnablement(item) ?? item.enabled);
  const shadowedItems = findShadowedItems(enabledItems);
  return enabledItems.filter((item) => !shadowedItems.has(item));
}

function listStrings(value: unknown): string[] {
  return asArray(value).filter((member) => typeof member === 'string');
}

/** Creates a function that returns whether `settings` enable an item, or undefined if lower settings scopes decide. */
export function createEnablementTest(settings: JsonObject): (item: InventoryItem) => boolean | undefined {
  const denyRules = new Set(
    listStrings(asObject(settings.permissions).deny).map((rule) => rule.replace(/^Task\b/, 'Agent').replace('(*)', '')),
  );
  const isExcluded = createInstructionExcludeTest(settings);
  const isMasked = ({ kind, name, owner, file }: InventoryItem): unknown => {
    switch (kind) {
      case 'skill':
      case 'command':
        if (owner !== 'bundled') return false;
        if (settings.disableWorkflows && WORKFLOW_SKILLS.includes(name)) return true;
        return settings.disableBundledSkills && ![...ALWAYS_ENABLED_SKILLS, ...USER_INVOCABLE_SKILLS].includes(name);
      case 'agent':
        return denyRules.has(`Agent(${name})`);
      case 'tool':
        return denyRules.has(name) || (name === 'Workflow' && settings.disableWorkflows);
      case 'instructions':
      case 'rule':
        return owner !== 'managed' && isExcluded(file ?? '');
      case 'mcp':
        if (owner === 'project' && asArray(settings.disabledMcpjsonServers).includes(name)) return true;
        return asArray(settings.deniedMcpServers).some((entry) => asObject(entry).serverName === name);
      case 'hook':
        return owner !== 'managed' && settings.disableAllHooks;
      default:
        return false;
    }
  };
  return (item) => {
    const plugin = item.kind === 'plugin' ? item.name : item.plugin;
    const pluginSetting = plugin === undefined ? undefined : getValueAt(settings, ['enabledPlugins', plugin]);
    if (pluginSetting === false || isMasked(item)) return false;
    if (item.kind === 'output-style') return settings.outputStyle ? settings.outputStyle === item.name : undefined;
    if (item.kind === 'memory') return settings.autoMemoryEnabled as boolean | undefined;
    if (pluginSetting) return true;
    const override = getSkillOverride(item, settings);
    return override && override !== 'off';
  };
}

/** Returns the `skillOverrides` value for `item`. The client does not apply overrides to a plugin's skills. */
export function getSkillOverride(item: InventoryItem, { skillOverrides }: JsonObject): SkillOverride | undefined {
  const canOverride = (item.kind === 'skill' || item.kind === 'command') && !item.plugin;
  return canOverride ? (getValueAt(skillOverrides, [item.name]) as SkillOverride | undefined) : undefined;
}

/** Creates a predicate for whether a file matches `claudeMdExcludes`. */
export function createInstructionExcludeTest({ claudeMdExcludes }: JsonObject): (file: string) => boolean {
  const matchers = listStrings(claudeMdExcludes).map((glob) => compileGlob(glob, { hasBraces: true }));
  return (file) => matchers.some((matches) => matches(file.replaceAll('\\', '/')));
}
