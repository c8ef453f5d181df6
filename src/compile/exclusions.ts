import { getItemAliases, getItemOrigin, getNamespaceKey, getPluginAliases } from '../claude/aliases.ts';
import type { InventoryItem } from '../claude/items.ts';
import { getPrecedenceRank, isAdditiveKind } from '../claude/precedence.ts';
import { createHookDependencyTest, type HookDependency } from '../guards/dependencies.ts';
import { expandDependencies } from '../guards/plugin-dependencies.ts';
import { getGuardHooks, isUserOwned, listGuardPluginDependencies } from '../source/guards.ts';
import type { ItemPattern, Problem, Section, Source } from '../source/model.ts';
import { createPatternMatcher, findDecidingPattern, type ItemAlias, isWildcard } from '../source/patterns.ts';
import { getSectionAlias, type ResolvedProfile } from '../source/resolve.ts';
import { getValueAt } from '../util/json.ts';
import type { CompileContext } from './context.ts';
import { type EvaluatedExclusion, type ExcludedItem, findExclusionBlocker, WORKFLOW } from './exclusion-blockers.ts';
import {
  buildExclusionWarnings,
  buildHiddenPluginWarnings,
  buildUnmatchedWarnings,
  buildWildcardNotices,
  findUnmatchedPatterns,
} from './exclusion-warnings.ts';
import { buildItemMask, buildSkillMask } from './masks.ts';

export interface ExclusionResult {
  excluded: ExcludedItem[];
  masks: object[];
  warnings: Problem[];
  notices: string[];
}

type PatternMatcher = ReturnType<typeof createPatternMatcher>;

/**
 * Builds masks for the managed and unmanaged items that a profile excludes. `profileItems` are the items that it
 * deploys, under the client's names.
 */
export function excludeItems(
  source: Source,
  resolved: ResolvedProfile,
  profileItems: ItemAlias[],
  excludedSections: ExcludedItem[],
  context: CompileContext,
): ExclusionResult {
  const matchPatterns = createPatternMatcher(resolved.patterns);
  const exactPatterns = resolved.patterns.filter((pattern) => !isWildcard(pattern));
  const knownAliases =
    exactPatterns.length > 0
      ? [...source.sections.map((section) => [getSectionAlias(section)]), ...context.unmanagedItems.map(getItemAliases)]
      : [];
  const unmatchedPatterns = findUnmatchedPatterns(exactPatterns, knownAliases);
  // The client has items that no file declares, such as connectors and the built-ins of newer versions.
  const inferredItems = unmatchedPatterns
    .filter((pattern) => matchPatterns([pattern]).at(-1) === pattern && !pattern.isNegated)
    .flatMap(inferItemFromPattern);
  const unmanaged = [...matchUnmanagedItems(matchPatterns, context), ...inferredItems];
  const evaluated = evaluateExclusions(excludedSections, unmanaged, profileItems, matchPatterns, resolved, context);

  const disabledPlugins = new Set(
    evaluated.filter(({ item, blocker }) => item.kind === 'plugin' && !blocker).map(({ item }) => item.name),
  );
  const isInDisabledPlugin = ({ item }: ExcludedItem): boolean =>
    item.kind !== 'plugin' && disabledPlugins.has(item.plugin ?? '');
  const excluded = evaluated.map((exclusion) =>
    isInDisabledPlugin(exclusion) ? { ...exclusion, blocker: undefined } : exclusion,
  );
  const masked = excluded.filter((exclusion) => !exclusion.blocker && !isInDisabledPlugin(exclusion));
  const blocked = excluded.filter(({ blocker }) => blocker);
  return {
    excluded,
    masks: buildMasks(masked),
    warnings: [
      ...buildUnmatchedWarnings(
        unmatchedPatterns.filter((pattern) => !pattern.file.isPackaged && !isServerTool(pattern)),
        knownAliases,
      ),
      ...buildHiddenPluginWarnings(exactPatterns, disabledPlugins, resolved, context),
      ...buildExclusionWarnings(blocked, masked, resolved),
    ],
    notices: buildWildcardNotices(
      blocked.filter(({ pattern }) => isWildcard(pattern)),
      resolved,
    ),
  };
}

function matchUnmanagedItems(matchPatterns: PatternMatcher, context: CompileContext): ExcludedItem[] {
  return context.unmanagedItems.flatMap((item) => {
    const pattern = findDecidingPattern(getItemAliases(item), getPluginAliases(item.plugin), matchPatterns);
    if (!pattern || pattern.isNegated || (item.isSwitchCommand && isWildcard(pattern))) return [];
    return isItemEnabled(item, context) || !isWildcard(pattern) ? { item, pattern } : [];
  });
}

/** Drops the `unmanaged` items that a profile item already shadows, and finds the blocker of each other exclusion. */
function evaluateExclusions(
  excludedSections: ExcludedItem[],
  unmanaged: ExcludedItem[],
  profileItems: ItemAlias[],
  matchPatterns: PatternMatcher,
  resolved: ResolvedProfile,
  context: CompileContext,
): EvaluatedExclusion[] {
  const profileKinds = new Map(profileItems.map((item) => [getNamespaceKey(item), item.kind]));
  const isShadowed = ({ item }: ExcludedItem): boolean => {
    const kind = profileKinds.get(getNamespaceKey(item));
    if (kind === undefined) return false;
    // All rules of one name load, but the mask of a project rule would hide the profile's too.
    if (isAdditiveKind(kind)) return item.owner === 'project';
    // A profile's server can be in local scope.
    return getPrecedenceRank({ kind, owner: kind === 'mcp' ? 'local' : 'project' }) <= getPrecedenceRank(item);
  };
  const findNamesake = createNamesakeLookup([...excludedSections, ...unmanaged], context);
  const isShadowedByNamesake = (exclusion: ExcludedItem): boolean => {
    const namesake = findNamesake(exclusion);
    return (
      !!namesake && !isAdditiveKind(namesake.kind) && getPrecedenceRank(namesake) < getPrecedenceRank(exclusion.item)
    );
  };
  const isWorkflowIncluded = !!matchPatterns([{ kind: 'tool', name: WORKFLOW.tool, origin: 'bundled' }]).at(-1)
    ?.isNegated;
  const isGuardDependency = createHookDependencyTest([
    ...resolved.sections.flatMap(getGuardHooks),
    ...context.externalGuardHooks,
  ]);
  const isUserGuardDependency = createHookDependencyTest([
    ...resolved.sections.filter(isUserOwned).flatMap(getGuardHooks),
    ...context.externalGuardHooks,
  ]);
  const isGuardPluginDependency = createGuardPluginDependencyTest(resolved.sections, context);
  // A deploy writes the user's skills into the project, so the inventory lists their plugins as the project's.
  const userPluginIds = resolved.sections.filter(isUserOwned).map(({ skillPlugin }) => skillPlugin?.id);
  const candidates = [...excludedSections, ...unmanaged.filter((exclusion) => !isShadowed(exclusion))];
  return candidates
    .filter((exclusion) => !isShadowedByNamesake(exclusion))
    .map((exclusion) => {
      const { item, pattern } = exclusion;
      const profileKind = profileKinds.get(getNamespaceKey(item));
      const collidingKind = profileKind === item.kind && excludedSections.includes(exclusion) ? undefined : profileKind;
      const namesake = findNamesake(exclusion);
      const collision = collidingKind
        ? { kind: collidingKind, owner: 'the profile' }
        : namesake && { kind: namesake.kind, owner: `the ${getItemOrigin(namesake) ?? 'organization'}` };
      const conditions = {
        collision,
        isWorkflowIncluded,
        isGuardDependency: isGuardDependency(item) || isGuardPluginDependency(item),
        isUserGuardDependency:
          isUserGuardDependency(item) || isGuardPluginDependency(item) || userPluginIds.includes(item.name),
      };
      return { item, pattern, collision, blocker: findExclusionBlocker(exclusion, conditions, context) };
    });
}

/** Returns a predicate for the installed plugins that an installed or included plugin with a guard depends on. */
export function createGuardPluginDependencyTest(
  sections: Section[],
  context: CompileContext,
): (item: HookDependency) => boolean {
  const plugins = context.unmanagedItems.filter(({ dependencies }) => dependencies?.length);
  const requiredIds = expandDependencies(
    [
      ...listGuardPluginDependencies(sections),
      ...plugins
        .filter((plugin) => plugin.guard && isItemEnabled(plugin, context))
        .flatMap(({ dependencies = [] }) => dependencies),
    ],
    (id) => plugins.find(({ name }) => name === id)?.dependencies ?? [],
  );
  return ({ kind, name }) => kind === 'plugin' && requiredIds.includes(name);
}

/**
 * The client masks by name, so a pattern with an origin can hide an item of another origin. Returns a function that
 * finds that item. A bundled item does not count, because every other item of its name shadows it.
 */
function createNamesakeLookup(
  exclusions: ExcludedItem[],
  context: CompileContext,
): (exclusion: ExcludedItem) => InventoryItem | undefined {
  if (!exclusions.some(({ pattern }) => pattern.origin)) return () => undefined;
  const excludedItems = new Set(exclusions.map(({ item }) => item));
  const retainedItems = Map.groupBy(
    context.unmanagedItems.filter(
      (item) => item.owner !== 'bundled' && !excludedItems.has(item) && isItemEnabled(item, context),
    ),
    getNamespaceKey,
  );
  return ({ item, pattern: { origin } }) =>
    // The mask of a user's rule is its path.
    origin && !(item.kind === 'rule' && item.owner === 'user')
      ? retainedItems.get(getNamespaceKey(item))?.find((other) => getItemOrigin(other) !== origin)
      : undefined;
}

function buildMasks(masked: ExcludedItem[]): object[] {
  const isSkill = ({ item }: ExcludedItem): boolean => item.kind === 'skill' || item.kind === 'command';
  const masks = [
    buildSkillMask(masked.filter(isSkill).map(({ item, pattern }) => [item.name, pattern.isUnlisting])),
    ...masked.filter((exclusion) => !isSkill(exclusion)).map(({ item }) => buildItemMask(item)),
  ];
  // `skillOverrides` does not stop the model from running a workflow through the tool.
  for (const { item, pattern } of masked)
    if (item.isWorkflow && !pattern.isUnlisting)
      masks.push({ permissions: { deny: [`${WORKFLOW.tool}(${item.name})`] } });
  if (masked.some(({ item }) => item.owner === 'bundled' && item.name === WORKFLOW.manual))
    masks.push(buildItemMask({ kind: 'tool', name: WORKFLOW.tool, owner: 'bundled' }));
  return masks;
}

function isItemEnabled({ kind, name, plugin, enabled }: InventoryItem, { unmanagedSettings }: CompileContext): boolean {
  if (getValueAt(unmanagedSettings, ['skillOverrides', name]) === 'off' && (kind === 'skill' || kind === 'command'))
    return false;
  const userValue = getValueAt(unmanagedSettings, ['enabledPlugins', kind === 'plugin' ? name : (plugin ?? '')]);
  return userValue === undefined ? enabled : !!userValue;
}

/** Only a running server can list its tools, so no inventory has them. */
function isServerTool({ kind, name }: ItemPattern): boolean {
  return kind === 'tool' && /^mcp__[\w-]+__[\w-]+$/.test(name);
}

function inferItemFromPattern(pattern: ItemPattern): ExcludedItem[] {
  const { kind, name, origin } = pattern;
  // The inventory has all items of the user and the project.
  if (origin && (origin !== 'bundled' || kind === 'mcp')) return [];
  const isMaskable =
    kind === 'skill' || kind === 'command' || kind === 'agent' || kind === 'rule' || kind === 'mcp' || kind === 'tool';
  // The client drops a permission rule whose tool name starts with a lowercase letter.
  if (!isMaskable || (kind === 'tool' && !/^[A-Z]\w*$/.test(name) && !isServerTool(pattern))) return [];
  return [{ item: { kind, name, owner: kind === 'mcp' ? 'project' : 'bundled', enabled: true }, pattern }];
}
