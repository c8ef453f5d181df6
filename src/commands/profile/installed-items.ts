import { getItemAliases, getItemOrigin, getItemShortName } from '../../claude/aliases.ts';
import type { CostedItem } from '../../claude/items.ts';
import { createHookDependencyTest } from '../../guards/dependencies.ts';
import { getHookValues } from '../../guards/guards.ts';
import type { EffectiveSession } from '../../session/model.ts';
import { estimateRequestBytes } from '../../session/request-size.ts';
import type { Section } from '../../source/model.ts';
import { createPatternKey, ONLY_KINDS } from '../../source/patterns.ts';
import { UsageError } from '../../util/errors.ts';
import { suggestName } from '../../util/suggestions.ts';
import { estimateTokensFromBytes } from '../../util/text.ts';

/** An item of the user's that `only` can list. */
export interface InstalledItem {
  /** The element of an `only` list that names it. */
  pattern: string;
  tokenCount: number;
  /** The item is a server that a guard calls, or that server's plugin, so `only` cannot hide it. */
  isGuardDependency: boolean;
  /** The item itself and, for a plugin, its items. */
  parts: CostedItem[];
}

/**
 * Lists the user's items that load in `session`, sorted by pattern: the installed ones, and those that the personal
 * members of `sections` deploy. Omits plugins with a guard, which always load.
 */
export function listInstalledItems({ costedItems, guards }: EffectiveSession, sections: Section[]): InstalledItem[] {
  const isDependency = createHookDependencyTest(getHookValues(guards));
  const personalSections = sections.filter(({ file }) => file.personal);
  const sectionsByKey = new Map(personalSections.map((section) => [createPatternKey(section), section]));
  const findSection = (item: (typeof costedItems)[number]): Section | undefined =>
    item.owner === 'project' || item.owner === 'local'
      ? getItemAliases(item).flatMap((alias) => sectionsByKey.get(createPatternKey(alias)) ?? [])[0]
      : undefined;
  const isSelectable = (item: (typeof costedItems)[number]): boolean =>
    ONLY_KINDS.some((kind) => kind === item.kind) &&
    (getItemOrigin(item) === 'user' || !!findSection(item)) &&
    item.status !== 'masked' &&
    (item.kind === 'plugin' ? !item.guard : !item.plugin);
  const itemsByPlugin = Map.groupBy(costedItems, ({ plugin }) => plugin);
  return [...Map.groupBy(costedItems.filter(isSelectable), (item) => formatItemPattern(findSection(item) ?? item))]
    .map(([pattern, items]) => ({
      pattern,
      tokenCount: estimateTokensFromBytes(Math.max(...items.map(({ bytes }) => bytes))),
      // A mask does not remove a skill's files, so a guard can still run its scripts.
      isGuardDependency: items.some((item) => item.kind !== 'skill' && isDependency(item)),
      parts: [...items, ...items.flatMap(({ kind, name }) => (kind === 'plugin' && itemsByPlugin.get(name)) || [])],
    }))
    .sort((a, b) => (a.pattern < b.pattern ? -1 : 1));
}

/** A character that has a meaning in a source or a glob is replaced with `?`, which matches it. */
function formatItemPattern({ kind, name }: CostedItem | Section): string {
  const shortName = getItemShortName({ kind, name });
  return `${kind}:${shortName.replace(/[^\p{L}\p{M}\p{N}_.:@+/-]|^:|:(?=:|$)/gu, '?')}`;
}

/** Estimates the tokens at the start of `session` without `hiddenItems`. */
export function estimateTokensWithout(session: EffectiveSession, hiddenItems: InstalledItem[]): number {
  const hiddenParts = new Set(hiddenItems.flatMap(({ parts }) => parts));
  const remainingItems = session.costedItems.filter((item) => !hiddenParts.has(item));
  return estimateTokensFromBytes(estimateRequestBytes(remainingItems, session.settings));
}

/** Splits the value of `--only` into patterns. A name without a kind stands for the installed items of that name. */
export function parseOnlyArgument(list: string, installedItems: InstalledItem[]): string[] {
  const installedPatterns = installedItems.map(({ pattern }) => pattern);
  const getName = (pattern: string): string => pattern.slice(pattern.indexOf(':') + 1);
  const words = list.split(/[,\r\n]/).flatMap((word) => word.trim() || []);
  const patterns = words.flatMap((word) => {
    if (/=|\s[#;]|^[#;[]/.test(word))
      throw new UsageError(`"${word}" in --only is not a pattern.`, ['Example: --only skill:pdf,mcp:wiki']);
    if (word.includes(':')) return word;
    const matches = installedPatterns.filter((pattern) => getName(pattern).toLowerCase() === word.toLowerCase());
    if (matches.length > 0) return matches;
    throw new UsageError(`No installed item is named "${word}".`, [
      suggestName(word, installedPatterns.map(getName), 'Write kind:name, as in --only skill:pdf,mcp:wiki.'),
    ]);
  });
  return [...new Set(patterns)];
}
