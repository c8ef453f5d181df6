import { getPluginShortName } from '../claude/aliases.ts';
import type { InventoryItem } from '../claude/items.ts';
import { PERSONAL_SETTINGS_PATH } from '../claude/project-paths.ts';
import { canWaiveUserGuard, getWaiverHint } from '../source/guards.ts';
import type { ItemPattern } from '../source/model.ts';
import { isWildcard } from '../source/patterns.ts';
import { getValueAt } from '../util/json.ts';
import type { CompileContext } from './context.ts';
import { buildItemMask } from './masks.ts';

/** An excluded item whose file remains on disk, and the pattern that excludes it. */
export interface ExcludedItem {
  item: InventoryItem;
  pattern: ItemPattern;
  /** Why the item cannot be masked, and a workaround. Undefined if it is masked. */
  blocker?: ExclusionBlocker;
}

export interface ExclusionBlocker {
  reason: string;
  hint: string;
}

export interface EvaluatedExclusion extends ExcludedItem {
  /** The item that the same mask would hide, although no pattern excludes it. */
  collision: { kind: string; owner: string } | undefined;
}

/** The setting that enables or disables an item, by item kind. */
const TOGGLE_KEYS: Record<string, string> = {
  plugin: 'enabledPlugins',
  skill: 'skillOverrides',
  command: 'skillOverrides',
};
/** If the `manual` skill is masked, `tool` adds the skill's whole text to every request. */
export const WORKFLOW = { tool: 'Workflow', manual: 'workflow-authoring' };

/** Returns why the item cannot be masked, or undefined if it can. */
export function findExclusionBlocker(
  { item, pattern }: ExcludedItem,
  {
    collision,
    isWorkflowIncluded,
    isGuardDependency,
    isUserGuardDependency,
  }: Pick<EvaluatedExclusion, 'collision'> &
    Record<'isWorkflowIncluded' | 'isGuardDependency' | 'isUserGuardDependency', boolean>,
  { unmanagedSettings }: CompileContext,
): ExclusionBlocker | undefined {
  const { kind, name, owner, plugin, guard } = item;
  const isExactPattern = !isWildcard(pattern);
  const pluginExclusion = `exclude = plugin:${getPluginShortName(plugin ?? name)}`;
  if (owner === 'managed') return { reason: 'it is managed', hint: 'Only an administrator can remove it.' };
  if (plugin && kind !== 'plugin' && kind !== 'agent' && kind !== 'mcp')
    return {
      reason: `Claude Code cannot hide one ${kind} of a plugin`,
      hint: `Write ${pluginExclusion}, and add the items that you need with hatrack add.`,
    };
  if (kind === 'hook')
    return {
      reason: 'Claude Code cannot hide one hook',
      hint: 'Move it into the profiles that need it. disableAllHooks under [settings] disables all hooks.',
    };
  if (kind === 'output-style')
    return {
      reason: 'Claude Code cannot hide an output style',
      hint: 'Choose another with outputStyle under [settings].',
    };
  // A mask does not remove a skill's files, so a guard can still run its scripts.
  if (
    (guard || (isGuardDependency && kind !== 'skill')) &&
    !(isExactPattern && (canWaiveUserGuard(pattern) || (owner === 'project' && !isUserGuardDependency)))
  )
    return {
      reason: guard && kind === 'plugin' ? 'it contains a guard' : 'a guard needs it',
      hint: getWaiverHint(
        pattern,
        `To exclude it anyway, write ${kind === 'mcp' ? `exclude = mcp:${name}` : pluginExclusion} in a source of your own.`,
      ),
    };
  const key = TOGGLE_KEYS[kind] ?? '';
  const userValue = getValueAt(unmanagedSettings, [key, name]);
  if (userValue !== undefined && userValue !== getValueAt(buildItemMask(item, pattern.isUnlisting), [key, name]))
    return { reason: `you have set it in ${PERSONAL_SETTINGS_PATH}`, hint: `Remove it from ${key} there.` };
  if (owner === 'bundled' && name === WORKFLOW.manual && isWorkflowIncluded)
    return { reason: `${WORKFLOW.tool} needs it`, hint: `Exclude tool:${WORKFLOW.tool} too.` };
  if (isExactPattern) return undefined;
  if (kind === 'tool' && name === 'ToolSearch')
    return { reason: 'without it every tool is sent in full', hint: 'To exclude it anyway, use its exact name.' };
  return collision
    ? {
        reason: `Claude Code hides by name, and an item of ${collision.owner} has the same name`,
        hint: 'Rename one of the two.',
      }
    : undefined;
}
