import { getNamespaceKey } from '../claude/aliases.ts';
import { INVENTORY_KINDS } from '../claude/items.ts';
import type { Section, Source } from '../source/model.ts';
import type { ItemAlias } from '../source/patterns.ts';
import { getItemKey, type ResolvedProfile } from '../source/resolve.ts';
import type { CompileContext } from './context.ts';
import type { ExcludedItem } from './exclusion-blockers.ts';
import { type ExclusionResult, excludeItems } from './exclusions.ts';
import { buildItemMask, getClientIdentity } from './masks.ts';

/**
 * Builds the masks for team items that the profile omits, sections that it unlists, and other items that it excludes.
 */
export function compileMasks(
  source: Source,
  resolved: ResolvedProfile,
  teamItems: Set<Section>,
  compileContext: CompileContext,
): ExclusionResult {
  const candidateCount =
    resolved.patterns.length + resolved.excluded.size + resolved.exempted.size + compileContext.inheritedItems.length;
  if (candidateCount === 0) return { excluded: [], masks: [], warnings: [], notices: [] };
  const getIdentity = (section: Section): ItemAlias => getClientIdentity(section, compileContext.contents);
  const activeKeys = new Set(resolved.sections.map(getItemKey));
  const getFinalReplacement = (section: Section): Section => {
    const replacement = resolved.replaced.get(section);
    return replacement ? getFinalReplacement(replacement) : section;
  };
  const omittedTeamItems = [...teamItems]
    .filter((section) => !activeKeys.has(getItemKey(section)))
    .map((section) => [section, resolved.excluded.get(getFinalReplacement(section))] as const);
  const excludedSections = [...omittedTeamItems, ...resolved.masked].flatMap(
    ([section, pattern]): ExcludedItem | [] => {
      const kind = INVENTORY_KINDS.find((inventoryKind) => inventoryKind === section.kind);
      return kind && pattern && !section.isCompanion
        ? { item: { kind, name: getIdentity(section).name, owner: 'project', enabled: true }, pattern }
        : [];
    },
  );
  const profileItems = resolved.sections
    .filter((section) => !section.isCompanion && !section.plugin && !resolved.masked.has(section))
    .map(getIdentity);
  const exclusions = excludeItems(source, resolved, profileItems, excludedSections, compileContext);
  return { ...exclusions, masks: [...exclusions.masks, ...buildInheritedMasks(profileItems, compileContext)] };
}

/** A worktree or nested root also loads the items of the enclosing root's profile, unless they are masked by name. */
function buildInheritedMasks(profileItems: ItemAlias[], { inheritedItems, unmanagedItems }: CompileContext): object[] {
  const usedKeys = new Set(
    [...profileItems, ...unmanagedItems.filter(({ owner }) => owner !== 'bundled')].map(getNamespaceKey),
  );
  return inheritedItems.filter((item) => !usedKeys.has(getNamespaceKey(item))).map((item) => buildItemMask(item));
}
