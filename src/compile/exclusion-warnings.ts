import { getItemAliases, getPluginShortName } from '../claude/aliases.ts';
import type { InventoryItem } from '../claude/items.ts';
import { getWaiverHint, hasGuard, isUserOwned } from '../source/guards.ts';
import { MAX_SUGGESTIONS } from '../source/limits.ts';
import type { ItemPattern, Problem, Section } from '../source/model.ts';
import { createPatternMatcher, formatPattern, type ItemAlias, isWildcard } from '../source/patterns.ts';
import { createWarningAt } from '../source/problems.ts';
import { getSectionAlias, type ResolvedProfile } from '../source/resolve.ts';
import { findNearestName } from '../util/suggestions.ts';
import { formatLimitedList } from '../util/text.ts';
import type { CompileContext } from './context.ts';
import type { EvaluatedExclusion, ExcludedItem } from './exclusion-blockers.ts';

const MAX_LISTED_NAMES = 5;

/** `only` may list an item of any origin, because that item loads too. */
export function findUnmatchedPatterns(patterns: ItemPattern[], knownAliases: ItemAlias[][]): ItemPattern[] {
  const queries = patterns.map((pattern) => (pattern.isFromOnly ? { ...pattern, origin: undefined } : pattern));
  const matchedQueries = new Set(knownAliases.flatMap(createPatternMatcher(queries)));
  return patterns.filter((_, index) => !matchedQueries.has(queries[index] as ItemPattern));
}

/** Warns of each item that `only` lists, and that does not load because its plugin is hidden. */
export function buildHiddenPluginWarnings(
  exactPatterns: ItemPattern[],
  disabledPlugins: Set<string>,
  { sections, excluded }: ResolvedProfile,
  { unmanagedItems }: CompileContext,
): Problem[] {
  const patterns = exactPatterns.filter(({ isFromOnly, kind }) => isFromOnly && kind !== 'plugin');
  if (patterns.length === 0) return [];
  const isInHiddenPlugin = ({ plugin }: InventoryItem): boolean => disabledPlugins.has(plugin ?? '');
  const matchUnloaded = createPatternMatcher(
    findUnmatchedPatterns(patterns, [
      sections.map(getSectionAlias),
      ...unmanagedItems.filter((item) => !isInHiddenPlugin(item)).map(getItemAliases),
    ]),
  );
  const hiddenItems = [
    ...unmanagedItems.filter(isInHiddenPlugin).map((item) => [getItemAliases(item), item.plugin] as const),
    ...[...excluded.keys()].map((section) => [[getSectionAlias(section)], section.plugin] as const),
  ];
  return hiddenItems.flatMap(([aliases, plugin]) =>
    (plugin ? matchUnloaded([...aliases]) : []).map((pattern) => {
      const name = getPluginShortName(plugin as string);
      const message = `${formatPattern(pattern)} does not load, because its plugin ${name} is hidden.`;
      return createWarningAt(pattern, message, `A plugin loads as a whole: write plugin:${name}.`);
    }),
  );
}

export function buildExclusionWarnings(
  blocked: ExcludedItem[],
  masked: EvaluatedExclusion[],
  { exempted }: ResolvedProfile,
): Problem[] {
  const warnings: Problem[] = [];
  for (const { item, pattern, blocker } of blocked) {
    if (!blocker || isWildcard(pattern)) continue;
    warnings.push(
      createWarningAt(pattern, `The ${item.kind} ${item.name} still loads: ${blocker.reason}.`, blocker.hint),
    );
  }
  for (const { item, pattern, collision } of masked) {
    if (!collision) continue;
    const message = `This also hides ${collision.owner}'s own ${collision.kind} ${item.name}, because Claude Code hides items by name.`;
    warnings.push(createWarningAt(pattern, message, 'Rename one of the two.'));
  }
  for (const [section, pattern] of exempted) {
    if (isWildcard(pattern)) continue;
    const message =
      hasGuard(section) && isUserOwned(section)
        ? `[${section.header}] is a guard in your ${formatSourceName(section)}, so it is not excluded.`
        : `[${section.header}] is required by a guard, so it is not excluded.`;
    warnings.push(createWarningAt(pattern, message, getWaiverHint(pattern, 'Only your own sources can exclude it.')));
  }
  return warnings;
}

export function formatSourceName({ file }: Section): string {
  return file.isUserSource || file.isAlsoUserSource ? 'user source' : 'personal source';
}

/** Returns one warning for all `patterns`, because a source that is shared between machines can have many. */
export function buildUnmatchedWarnings(patterns: ItemPattern[], knownAliases: ItemAlias[][]): Problem[] {
  if (!patterns[0]) return [];
  const knownNames = knownAliases.flat().map(({ kind, name }) => `${kind}:${name}`);
  const suggestions = patterns.slice(0, MAX_SUGGESTIONS).flatMap(({ kind, name }) => {
    const nearestName = findNearestName(`${kind}:${name}`, knownNames);
    return nearestName === undefined || nearestName === `${kind}:${name}` ? [] : `"${nearestName}"`;
  });
  const hint =
    suggestions.length > 0
      ? `Did you mean ${[...new Set(suggestions)].join(', ')}?`
      : 'Check the spelling: hatrack doctor lists the items that load.';
  const names = new Set(patterns.map((pattern) => formatPattern(pattern).replace(/^!/, '')));
  const warning = createWarningAt(patterns[0], `No item is named ${[...names].join(', ')}.`, hint);
  return [names.size > 1 ? { ...warning, excerpt: '' } : warning];
}

/** Returns one notice for each reason that a wildcard skips items. */
export function buildWildcardNotices(blocked: ExcludedItem[], { exempted }: ResolvedProfile): string[] {
  const groups = new Map<string, { subject: string; reason: string; names: Set<string> }>();
  const addName = ({ isFromOnly }: ItemPattern, reason: string, name: string): void => {
    const subject = isFromOnly ? '"only" does not hide' : 'A wildcard skips';
    groups.getOrInsertComputed(subject + reason, () => ({ subject, reason, names: new Set() })).names.add(name);
  };
  for (const { item, pattern, blocker } of blocked) {
    // A plugin can have many items, so the notice names only the plugin.
    if (item.plugin !== undefined && item.kind !== 'plugin' && item.kind !== 'mcp')
      addName(pattern, `${blocker?.reason}. Exclude plugin:<name> instead.`, `the ${item.kind}s of ${item.plugin}`);
    else addName(pattern, `${blocker?.reason}. ${blocker?.hint}`, `${item.kind}:${item.name}`);
  }
  for (const [section, pattern] of exempted)
    if (isWildcard(pattern))
      addName(pattern, hasGuard(section) ? 'it contains a guard.' : 'a guard needs it.', `[${section.header}]`);
  return [...groups.values()].map(({ subject, reason, names }) => {
    const listedNames = formatLimitedList([...names], MAX_LISTED_NAMES);
    return `${subject} ${listedNames}: ${reason}`;
  });
}
