import type { ProjectFileReader } from '../guards/wrappers.ts';
import { foldCase } from '../util/paths.ts';
import { type AppliedLine, canWaiveUserGuard, createGuardDependencyTest, hasGuard, isUserOwned } from './guards.ts';
import { isInstructionKind, KINDS } from './kinds.ts';
import { BASE_PROFILE, type Exclusion, type ItemPattern, type Position, type Section, type Source } from './model.ts';
import { listOwnLayers } from './own-directives.ts';
import {
  createPatternMatcher,
  findDecidingPattern,
  type ItemAlias,
  isWildcard,
  listLayerPatterns,
} from './patterns.ts';
import { listProfileLayers } from './profiles.ts';
import { getSectionCopyKey, getSourceId } from './section-identity.ts';

/** The result of applying all layers of a profile. */
export interface ResolvedProfile {
  sections: Section[];
  /** Maps each omitted personal instruction section to the section with the same text from the same include. */
  duplicates: Map<Section, Section>;
  /** Maps each replaced section to the section that won. */
  replaced: Map<Section, Section>;
  /** The keys of `replaced` that came later, but lost to a user guard or to one of its dependencies. */
  rejected: Set<Section>;
  /** Maps each excluded section to the pattern or `[exclude]` line that excludes it. */
  excluded: Map<Section, ItemPattern>;
  /** The members of `sections` whose files are written, but that are hidden from the model. */
  masked: Map<Section, ItemPattern>;
  /** The members of `sections` that match an exclusion, but are exempt as guards or guard dependencies. */
  exempted: Map<Section, ItemPattern>;
  /** The patterns of all layers, in order. */
  patterns: ItemPattern[];
  /** The members of `patterns` that may match items outside the source, and therefore need a mask. */
  maskPatterns: ItemPattern[];
}

/** Whether `section` is a user guard, or a dependency of one, that the line at `position` cannot override. */
type UserGuardTest = (section: Section, position: AppliedLine) => boolean;

/** Maps each key from `getSlot` to the section that currently wins it. */
type Winners = Map<string | Section, Section>;

interface PatternContext {
  patternsByLayer: ItemPattern[][];
  /** The index of the layer that last defined each section. */
  layerIndexes: Map<Section, number>;
  isUserGuard: UserGuardTest;
  extraGuardHooks: unknown[];
  readProjectFile: ProjectFileReader | undefined;
}

const resolutionCache = new WeakMap<Source, Map<string, ResolvedProfile>>();
const sectionIndexCache = new WeakMap<Source, Map<string, Section[]>>();

/** Resolves the combination of the profiles `names`. `extraGuardHooks` are guard hooks outside any section's `data`. */
export function resolveProfile(source: Source, names: string[], extraGuardHooks: unknown[] = []): ResolvedProfile {
  const key = `${names} ${JSON.stringify(extraGuardHooks)}`;
  return resolveCached(source, key, () => resolveLayers(source, names, { extraGuardHooks }));
}

/** Resolves base from the team's sources only. */
export function resolveTeamBase(source: Source): ResolvedProfile {
  return resolveCached(source, ' team', () => resolveLayers(source, [BASE_PROFILE], { isTeamOnly: true }));
}

function resolveCached(source: Source, key: string, resolve: () => ResolvedProfile): ResolvedProfile {
  return resolutionCache.getOrInsertComputed(source, () => new Map()).getOrInsertComputed(key, resolve);
}

export function matchesExclusion(exclusion: Exclusion, section: Section, profile: string): boolean {
  return exclusion.profile === profile && getItemKey(exclusion) === getItemKey(section);
}

function resolveLayers(
  source: Source,
  names: string[],
  { isTeamOnly = false, extraGuardHooks = [] }: { isTeamOnly?: boolean; extraGuardHooks?: unknown[] },
): ResolvedProfile {
  const layers = listProfileLayers(source, names);
  const ownLayers = listOwnLayers(source, names.join(','));
  const toAppliedLine = <Line extends Position>(line: Line, layer: string): Line & AppliedLine =>
    line.file.personal && !ownLayers.includes(layer) ? { ...line, isProjectSelected: true } : line;
  const isVisible = ({ file }: Position): boolean => !(isTeamOnly && file.personal);
  const exclusions = new Map(
    source.exclusions.filter(isVisible).map((line) => [`${line.profile}:${getItemKey(line)}`, line]),
  );
  const sectionsByLayer = layers.map((layer) => getProfileSections(source, layer).filter(isVisible));
  const allSections = sectionsByLayer.flat();
  const isUserGuard = isTeamOnly ? () => false : createUserGuardTest(allSections, source.readProjectFile);
  const winners: Winners = new Map();
  const layerIndexes = new Map<Section, number>();
  const resolved = createEmptyResolution();

  for (const [layerIndex, layer] of layers.entries()) {
    for (const section of sectionsByLayer[layerIndex] as Section[]) {
      const exclusion = exclusions.size > 0 ? exclusions.get(`${layer}:${getItemKey(section)}`) : undefined;
      if (exclusion)
        (isUserGuard(section, toAppliedLine(exclusion, layer)) ? resolved.exempted : resolved.excluded).set(
          section,
          exclusion,
        );
      if (exclusion && !resolved.exempted.has(section)) continue;
      const previous = winners.get(getSlot(section));
      const existing = previous ?? findFileOwner(section, winners);
      const isRejected =
        existing &&
        isUserGuard(existing, toAppliedLine(section, layer)) &&
        getSourceId(existing) !== getSourceId(section);
      const isProtected = existing && (isRejected || isGuardLost(existing, section, allSections, isUserGuard));
      const winner = isProtected ? existing : section;
      const loser = isProtected ? section : previous;
      if (isRejected) resolved.rejected.add(section);
      if (loser && loser !== winner) resolved.replaced.set(loser, winner);
      winners.set(getSlot(winner), winner);
      layerIndexes.set(winner, layerIndex);
      resolved.excluded.delete(winner);
    }
  }
  resolved.duplicates = findDuplicateInstructions([...winners.values()]);
  resolved.sections = [...winners.values()].filter((section) => !resolved.duplicates.has(section));
  const patternsByLayer = isTeamOnly
    ? []
    : listLayerPatterns(layers.map((layer) => source.profiles.get(layer))).map((patterns, index) =>
        patterns.map((pattern) => toAppliedLine(pattern, layers[index] as string)),
      );
  applyPatterns(resolved, {
    patternsByLayer,
    layerIndexes,
    isUserGuard,
    extraGuardHooks,
    readProjectFile: source.readProjectFile,
  });
  return resolved;
}

/**
 * An include loads once for each owner that patches it differently, or reads it from another checkout. Finds each
 * personal instruction section that equals one of another load. The team's copy is kept, because it may be committed.
 */
function findDuplicateInstructions(sections: Section[]): Map<Section, Section> {
  const candidates = sections.filter(({ kind, file }) => file.includedBy && isInstructionKind(kind));
  const groups = Map.groupBy(candidates, (section) => `${section.scope}\0${getSectionCopyKey(section)}`);
  return new Map(
    groups.values().flatMap((group) => {
      const retained = group.find(({ file }) => !file.personal) ?? (group[0] as Section);
      return group
        .filter(({ file }) => file.personal && file !== retained.file)
        .map((section) => [section, retained] as const);
    }),
  );
}

function createEmptyResolution(): ResolvedProfile {
  return {
    sections: [],
    duplicates: new Map(),
    replaced: new Map(),
    rejected: new Set(),
    excluded: new Map(),
    masked: new Map(),
    exempted: new Map(),
    patterns: [],
    maskPatterns: [],
  };
}

function createUserGuardTest(sections: Section[], readProjectFile: ProjectFileReader | undefined): UserGuardTest {
  const isGuardDependency = createGuardDependencyTest(sections.filter(isUserOwned), [], readProjectFile);
  return (section, line) =>
    isUserOwned(section) &&
    !canWaiveUserGuard(line) &&
    (hasGuard(section) || !!section.isContestedGuard || isGuardDependency(section));
}

/** Whether replacing `existing` with `replacement` would disable a guard of `sections`. */
function isGuardLost(
  existing: Section,
  replacement: Section,
  sections: Section[],
  isUserGuard: UserGuardTest,
): boolean {
  // A guard refers to its script or server by exact name, so it would not find a replacement in different letter case.
  const isRenamed = replacement.name !== existing.name;
  if (isRenamed && !isUserGuard(replacement, existing) && createGuardDependencyTest(sections)(existing)) return true;
  return existing.kind === 'plugin' && hasGuard(existing) && !hasGuard(replacement);
}

/** Applies the `exclude` and `unlist` patterns of all layers to `resolved`, in place. */
function applyPatterns(resolved: ResolvedProfile, context: PatternContext): void {
  const patterns = context.patternsByLayer.flat();
  if (patterns.length === 0) return;
  const findPattern = createPatternLookup(context);
  const isGuardDependency = createGuardDependencyTest(
    resolved.sections,
    context.extraGuardHooks,
    context.readProjectFile,
  );
  const userSections = resolved.sections.filter(isUserOwned);
  // The user's guard may need an item of the project's. `extraGuardHooks` are in no section that a project can waive.
  const isUserGuardDependency = createGuardDependencyTest(
    userSections,
    context.extraGuardHooks,
    context.readProjectFile,
  );
  const remaining: Section[] = [];
  for (const section of resolved.sections) {
    const pattern = findPattern(section);
    if (pattern) {
      const isExempt =
        context.isUserGuard(section, pattern) ||
        (!canWaiveUserGuard(pattern) && isUserGuardDependency(section)) ||
        (isWildcard(pattern) && (hasGuard(section) || isGuardDependency(section)));
      const outcome = getPatternOutcome(section, pattern, isExempt);
      resolved[outcome].set(section, pattern);
      if (outcome === 'excluded') continue;
    }
    remaining.push(section);
  }
  excludePluginItems(resolved, remaining);
  const usedPatterns = new Set(resolved.excluded.values());
  resolved.sections = remaining.filter((section) => !resolved.excluded.has(section));
  resolved.patterns = patterns;
  resolved.maskPatterns = patterns.filter(
    (pattern) => !pattern.isNegated && (isWildcard(pattern) || !usedPatterns.has(pattern)),
  );
}

/**
 * Returns a function that finds the pattern that excludes or unlists a section. A pattern applies to its own layer and
 * to lower layers. A wildcard applies only to base, unless it is negated or names the section's plugin.
 */
function createPatternLookup({
  patternsByLayer,
  layerIndexes,
}: PatternContext): (section: Section) => ItemPattern | undefined {
  const patternLayers = new Map(
    patternsByLayer.flatMap((patterns, index) => patterns.map((pattern) => [pattern, index])),
  );
  const matchPatterns = createPatternMatcher(patternsByLayer.flat());
  return (section) => {
    const layerIndex = layerIndexes.get(section) as number;
    const { plugin } = section;
    const isSpecific = (pattern: ItemPattern): boolean =>
      !isWildcard(pattern) || !!pattern.isNegated || (!!plugin && pattern.name.startsWith(`${plugin}:`));
    const isApplicable = (pattern: ItemPattern): boolean =>
      (patternLayers.get(pattern) as number) >= layerIndex && (layerIndex === 0 || isSpecific(pattern));
    const pluginAliases: ItemAlias[] = plugin ? [{ kind: 'plugin', name: plugin }] : [];
    const pattern = findDecidingPattern([getSectionAlias(section)], pluginAliases, matchPatterns, isApplicable);
    // The client cannot unlist a single item of a plugin.
    return pattern?.isNegated || (plugin && pattern?.isUnlisting) ? undefined : pattern;
  };
}

export function getSectionAlias({ kind, name, file }: Section): ItemAlias {
  return { kind, name, origin: file.personal ? 'user' : 'project' };
}

function getPatternOutcome(
  section: Section,
  pattern: ItemPattern,
  isExempt: boolean,
): 'masked' | 'exempted' | 'excluded' {
  if (pattern.isUnlisting) return 'masked';
  if (!isExempt) return 'excluded';
  // A guard needs only the files of a skill, so the skill itself can be hidden.
  return section.kind === 'skill' && !section.plugin ? 'masked' : 'exempted';
}

/** Excludes each of the `remaining` sections whose plugin is excluded. */
function excludePluginItems({ excluded, exempted }: ResolvedProfile, remaining: Section[]): void {
  const excludedPlugins = new Map<string, ItemPattern>();
  for (const [{ kind, name }, pattern] of excluded) if (kind === 'plugin') excludedPlugins.set(name, pattern);
  for (const { kind, name } of remaining) if (kind === 'plugin') excludedPlugins.delete(name);
  for (const section of remaining) {
    const pattern = excludedPlugins.get(section.plugin ?? '');
    if (!pattern) continue;
    excluded.set(section, pattern);
    exempted.delete(section);
  }
}

/** Returns a key that is equal for sections that replace each other. An additive section is its own key. */
function getSlot(section: Section): string | Section {
  if (section.isCompanion) return `${section.kind}/${getCompanionKey(section)}`;
  return KINDS[section.kind].mergeMode === 'adds' ? section : getItemKey(section);
}

/** If `section` is a companion file, returns the winning item that stores a file at the same path. */
function findFileOwner(section: Section, winners: Winners): Section | undefined {
  const item = section.isCompanion ? winners.get(getItemKey(section)) : undefined;
  return item?.stored?.some(({ path }) => foldCase(path) === getCompanionKey(section)) ? item : undefined;
}

function getCompanionKey({ stored }: Section): string {
  return foldCase(stored?.[0]?.path ?? '');
}

export function getItemKey({ kind, name }: { kind: string; name: string }): string {
  return `${kind}:${foldCase(name)}`;
}

/** Returns the sections that name `profile`. The index is cached, so `source.sections` must not change afterwards. */
export function getProfileSections(source: Source, profile: string): Section[] {
  return sectionIndexCache.getOrInsertComputed(source, indexSectionsByProfile).get(profile) ?? [];
}

function indexSectionsByProfile({ profiles, sections }: Source): Map<string, Section[]> {
  const index = new Map<string, Section[]>([...profiles.keys()].map((name) => [name, []]));
  for (const section of sections) for (const name of section.profiles) index.get(name)?.push(section);
  return index;
}
