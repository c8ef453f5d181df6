import { basename } from 'node:path';
import { inlineFetchedImports } from '../includes/fetched-imports.ts';
import { locateInclude } from '../includes/locate.ts';
import { getPatchRoot } from '../includes/patch-files.ts';
import { assignToProfiles } from '../includes/profile-assignment.ts';
import { readPublishedItems } from '../includes/published.ts';
import { type IncludeLoadContext, readSourceFile, type SourceLocation } from '../reader/read-source.ts';
import { readStoredItems } from '../reader/stored-items.ts';
import { isInstructionKind } from '../source/kinds.ts';
import { MAX_CHAIN_DEPTH } from '../source/limits.ts';
import { BASE_PROFILE, type NameReference, type Problem, type SourceFile } from '../source/model.ts';
import { serializePatchedFiles } from '../source/patches.ts';
import { createErrorAt } from '../source/problems.ts';
import { createEmptyParsedSource, type ParsedSource, parseSource } from '../source/syntax/parse.ts';
import { SOURCE_FILE_NAME } from '../util/file-names.ts';

/** A source file that has been read. */
interface Visit {
  /** The profiles that its base content has been assigned to. */
  profiles: string[];
  parsedSources: ParsedSource[];
  /** The visit keys of the sources that it includes directly. */
  includedKeys: Set<string>;
  /** The profiles for which its includes have been read, keyed by the patch root of their owner. */
  profilesByOwner: Map<string, Set<string>>;
}

export type VisitedSources = Map<string, Visit>;

/**
 * Returns the includes of the source at `location`, then the source, then its `.hatrack/` items. Base content is
 * assigned to `targetProfiles`. A file that is reached twice contributes to each profile once.
 */
export function readWithIncludes(
  loadContext: IncludeLoadContext,
  location: SourceLocation,
  scope: string,
  visited: VisitedSources,
  ancestors: SourceLocation[] = [],
  targetProfiles = [BASE_PROFILE],
): ParsedSource[] {
  const previousVisit = visited.get(getVisitKey(location));
  const profiles = previousVisit?.profiles.includes(BASE_PROFILE)
    ? []
    : targetProfiles.filter((profile) => !previousVisit?.profiles.includes(profile));
  if (location.isUserSource)
    for (const file of collectLoadedFiles(visited, location, { isTransitive: false }))
      file.isAlsoUserSource = !file.isUserSource;
  const visit: Visit = previousVisit ?? {
    profiles: [],
    parsedSources: [],
    includedKeys: new Set(),
    profilesByOwner: new Map(),
  };
  const ownerProfiles = visit.profilesByOwner.getOrInsert(getPatchRoot(location.pinsPath, location), new Set());
  const readIncludes = (parsed: ParsedSource | undefined): ParsedSource[] => {
    for (const profile of targetProfiles) ownerProfiles.add(profile);
    const chain = [...ancestors, location];
    return (parsed?.includes ?? []).flatMap((line) =>
      trackReadErrors(loadContext, () => locateInclude(loadContext, location, line)).flatMap((child) => {
        const problem = checkIncludeChain(chain, child, line);
        if (problem) {
          loadContext.problems.push(problem);
          return [];
        }
        visit.includedKeys.add(getVisitKey(child));
        const childProfiles = new Set(
          line.profiles.flatMap((profile) => (profile === BASE_PROFILE ? targetProfiles : profile)),
        );
        return readWithIncludes(loadContext, { ...child, includedBy: line }, scope, visited, chain, [...childProfiles]);
      }),
    );
  };
  if (profiles.length === 0) {
    recordDuplicateInclude(visited, location);
    // Each owner has its own pins and patches for the nested includes.
    const needsIncludes =
      visit.parsedSources.some(({ includes }) => includes.length > 0) &&
      !ownerProfiles.has(BASE_PROFILE) &&
      !ownerProfiles.isSupersetOf(new Set(targetProfiles));
    // `[include:P]` defines P even if P inherits the content from base.
    const profileDeclarations = targetProfiles
      .filter((name) => name !== BASE_PROFILE)
      .map(
        (name): ParsedSource => ({ ...createEmptyParsedSource(), profiles: [[name, { extends: [], exclude: [] }]] }),
      );
    return [
      ...(needsIncludes ? readIncludes(readAndParseSource(loadContext, location, scope)) : []),
      ...profileDeclarations,
    ];
  }
  visited.set(getVisitKey(location), visit);
  visit.profiles.push(...profiles);
  const assignAndRecord = (parsed: ParsedSource): ParsedSource => {
    const assigned = assignToProfiles(parsed, profiles, !!previousVisit);
    visit.parsedSources.push(assigned);
    return assigned;
  };
  if (location.publishedLayout)
    return [assignAndRecord(readPublishedItems(loadContext, location, location.publishedLayout))];

  if (!previousVisit) loadContext.locations.push(location);
  const parsed = readAndParseSource(loadContext, location, scope);
  const includedSources = readIncludes(parsed);
  const ownSources = parsed ? [parsed] : [];
  // A scope has no `.hatrack/`, but a source that it includes may have one.
  if (hasDefaultSourceName(location) && (!scope || ancestors.length > 0))
    ownSources.push(readStoredItems(loadContext, location));
  return [...includedSources, ...ownSources.map(assignAndRecord)];
}

export function hasDefaultSourceName({ label, path }: SourceLocation): boolean {
  return label.endsWith(SOURCE_FILE_NAME) && basename(path) === SOURCE_FILE_NAME;
}

/** Returns an error if including `child` at the end of `chain` creates a cycle or exceeds `MAX_CHAIN_DEPTH`. */
function checkIncludeChain(chain: SourceLocation[], child: SourceLocation, line: NameReference): Problem | undefined {
  // The label of a git include omits its ref, so a source that includes another version of itself is a cycle too.
  const cycleStartIndex = chain.findIndex(
    ({ path, label }) => path === child.path || (!!child.cachedInclude && label === child.label),
  );
  if (cycleStartIndex >= 0) {
    const cycle = [...chain.slice(cycleStartIndex), child].map(({ label }) => label).join(' → ');
    return createErrorAt(line, `[include] makes a cycle: ${cycle}.`, 'Remove one of its lines.');
  }
  if (chain.length <= MAX_CHAIN_DEPTH) return undefined;
  return createErrorAt(
    line,
    `[include] is nested deeper than the limit of ${MAX_CHAIN_DEPTH} levels.`,
    'Shorten the chain.',
  );
}

/**
 * A git include is keyed by content: two sources may pin or patch one address differently, and two refs may have equal
 * content. Two sources may patch a package differently too.
 */
function getVisitKey({ cachedInclude, label, path, patchSet, publishedLayout }: SourceLocation): string {
  const key = cachedInclude
    ? `${cachedInclude.pin.hash} ${cachedInclude.patchHash} ${label}`
    : path + (patchSet ? serializePatchedFiles(patchSet.patchedFiles) : '');
  // Several entries of a marketplace may have one source directory.
  return publishedLayout?.type === 'plugin' && publishedLayout.entry
    ? `${key}#${publishedLayout.entry.fields.name}`
    : key;
}

/** Attributes the already loaded files of a git include or a package to the later line that names the same content. */
function recordDuplicateInclude(visited: VisitedSources, location: SourceLocation): void {
  const { patchSet, includedBy } = location;
  if (!patchSet || !includedBy) return;
  for (const file of collectLoadedFiles(visited, location))
    file.alsoIncludedBy = [...(file.alsoIncludedBy ?? []), includedBy];
}

/** Returns the files of the sections loaded so far from `location` and, if `isTransitive`, from its includes. */
function collectLoadedFiles(
  visited: VisitedSources,
  location: SourceLocation,
  { isTransitive = true } = {},
): Set<SourceFile> {
  const keys = new Set([getVisitKey(location)]);
  if (isTransitive)
    for (const key of keys) for (const includedKey of visited.get(key)?.includedKeys ?? []) keys.add(includedKey);
  const parsedSources = [...keys].flatMap((key) => visited.get(key)?.parsedSources ?? []);
  return new Set(parsedSources.flatMap(({ sections }) => sections).map(({ file }) => file));
}

/** Returns the result of `read`, and sets `hasUnknownGuards` if it reports an error. */
function trackReadErrors<T>(loadContext: IncludeLoadContext, read: () => T): T {
  const problemCount = loadContext.problems.length;
  const result = read();
  loadContext.hasUnknownGuards ||= loadContext.problems
    .slice(problemCount)
    .some(({ severity }) => severity === 'error');
  return result;
}

function readAndParseSource(
  loadContext: IncludeLoadContext,
  location: SourceLocation,
  scope: string,
): ParsedSource | undefined {
  const file = trackReadErrors(loadContext, () => readSourceFile(loadContext, location));
  if (!file) return undefined;
  const parsed = parseSource(file, scope, loadContext.problems);
  loadContext.hasUnknownGuards ||= parsed.hasUnknownGuards;
  for (const section of parsed.sections) {
    if (location.cachedInclude && isInstructionKind(section.kind))
      section.body = inlineFetchedImports(location.cachedInclude, file.path, section.body);
  }
  return parsed;
}
