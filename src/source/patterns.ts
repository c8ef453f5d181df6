import { compileGlob, type Matcher } from '../util/glob.ts';
import type { ItemOrigin, ItemPattern, Profile } from './model.ts';

/** The kinds that `exclude` accepts but that have no section header. */
export const HEADERLESS_KINDS = ['plugin', 'tool', 'instructions'] as const;

export const ITEM_ORIGINS: ItemOrigin[] = ['user', 'project', 'bundled'];

/** The kinds of the user's items that `only` hides. */
export const ONLY_KINDS: ItemPattern['kind'][] = ['skill', 'command', 'agent', 'mcp', 'plugin'];

/** A name under which an item can be matched. */
export type ItemAlias = Pick<ItemPattern, 'kind' | 'name' | 'origin'>;

export function isWildcard({ name }: { name: string }): boolean {
  return /[*?]|\/$/.test(name);
}

/** Returns the pattern as it is written in its list. */
export function formatPattern({ kind, name, origin, isNegated, isFromOnly }: ItemPattern): string {
  if (isFromOnly && isNegated) return `${kind}:${name}`;
  return `${isNegated ? '!' : ''}${origin ? `${origin}:` : ''}${kind}:${name}`;
}

/**
 * Returns the patterns of each of `layers`. The first layer with `only` excludes all of the user's items, and each
 * layer re-includes its own list before its `exclude` and `unlist` apply. The lists of several layers therefore add up.
 */
export function listLayerPatterns(layers: (Profile | undefined)[]): ItemPattern[][] {
  const firstOnlyIndex = layers.findIndex((profile) => profile?.only);
  return layers.map((profile, index) => {
    if (!profile?.only) return profile?.exclude ?? [];
    const { patterns, ...position } = profile.only;
    const wildcards = (index === firstOnlyIndex ? ONLY_KINDS : []).map(
      (kind): ItemPattern => ({ ...position, kind, name: '*', origin: 'user', isFromOnly: true }),
    );
    return [...wildcards, ...patterns, ...profile.exclude];
  });
}

/** Returns a function that lists the `patterns` that match any of an item's aliases, in their original order. */
export function createPatternMatcher(patterns: ItemPattern[]): (aliases: ItemAlias[]) => ItemPattern[] {
  const indexesByName = new Map<string, number[]>();
  const globs: { index: number; kind: string; matches: Matcher }[] = [];
  patterns.forEach((pattern, index) => {
    indexesByName.getOrInsert(createPatternKey(pattern), []).push(index);
    if (/[*?[]|\/$/.test(pattern.name))
      globs.push({
        index,
        kind: pattern.kind,
        matches: compileGlob(normalizeItemName(pattern.name.replace(/\/$/, '/*'))),
      });
  });
  return (aliases) => {
    const indexes = new Set<number>();
    for (const { kind, name, origin } of aliases) {
      const addIndex = (index: number): void => {
        if ((patterns[index]?.origin ?? origin) === origin) indexes.add(index);
      };
      const normalizedName = normalizeItemName(name);
      for (const index of indexesByName.get(createPatternKey({ kind, name })) ?? []) addIndex(index);
      for (const glob of globs) if (glob.kind === kind && glob.matches(normalizedName)) addIndex(glob.index);
    }
    return [...indexes].sort((a, b) => a - b).map((index) => patterns[index] as ItemPattern);
  };
}

/** Returns a key that is equal for all spellings of one item's name. */
export function createPatternKey({ kind, name }: { kind: string; name: string }): string {
  return `${kind} ${normalizeItemName(name)}`;
}

/** The client names the command `git/commit` as `git:commit`, so both forms are equivalent. */
function normalizeItemName(name: string): string {
  return name.toLowerCase().replaceAll('/', ':');
}

/**
 * Returns the pattern that determines an item's state. As in `.gitignore`, the last match wins. A negated pattern for
 * the item's plugin also applies, so that the whole plugin is re-included. `unlist` never overrides an exclusion.
 * `only` hides a plugin as a whole, never one of its items.
 */
export function findDecidingPattern(
  aliases: ItemAlias[],
  pluginAliases: ItemAlias[],
  matchPatterns: ReturnType<typeof createPatternMatcher>,
  isApplicable: (pattern: ItemPattern) => boolean = () => true,
): ItemPattern | undefined {
  const isPlugin = aliases[0]?.kind === 'plugin';
  const isPluginItem = !isPlugin && pluginAliases.length > 0;
  const origin = aliases[0]?.origin;
  const matches = matchPatterns([...aliases, ...pluginAliases.map((alias) => ({ ...alias, origin }))]).filter(
    (pattern) =>
      isApplicable(pattern) &&
      (!isPluginItem || pattern.isNegated || (pattern.kind !== 'plugin' && !pattern.isFromOnly)),
  );
  const lastExcludePattern = matches.findLast(({ isUnlisting }) => !isUnlisting);
  return lastExcludePattern && !lastExcludePattern.isNegated ? lastExcludePattern : matches.at(-1);
}
