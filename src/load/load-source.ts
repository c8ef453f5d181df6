import { basename, dirname, join, posix } from 'node:path';
import { locateInclude } from '../includes/locate.ts';
import { reportUnusedAdditions, reportUnusedPatches } from '../includes/unused-patches.ts';
import { type Discovery, discoverPersonalFiles } from '../project/discover.ts';
import {
  findMainCheckoutPersonalSource,
  getUserSourceDirectory,
  hasUserSource,
  isUserSourceDirectory,
} from '../project/source-locations.ts';
import type { CachedInclude } from '../reader/cached-include.ts';
import { readPersonalItems } from '../reader/personal-directory.ts';
import { createProjectFileReader } from '../reader/project-files.ts';
import type {
  Draft,
  IncludeLoadContext,
  PinnableInclude,
  PinReference,
  SourceLocation,
  UnavailablePackages,
} from '../reader/read-source.ts';
import { markSkillPlugins } from '../reader/skill-plugins.ts';
import { assembleSource } from '../source/assemble.ts';
import type { IncludePatch, NameReference, PatchSet, Source } from '../source/model.ts';
import { createErrorAt } from '../source/problems.ts';
import { findReplacementWarnings } from '../source/replacements.ts';
import type { ParsedSource } from '../source/syntax/parse.ts';
import type { Project } from '../state/project.ts';
import { isDanglingLink, resolveRealPath } from '../system/files.ts';
import { createGitView } from '../system/git.ts';
import { abbreviateHome } from '../system/locations.ts';
import { PERSONAL_PINS_PATH, PERSONAL_SOURCE_FILE_NAME, PINS_PATH, SOURCE_FILE_NAME } from '../util/file-names.ts';
import { isTracked, type RootLocation } from '../util/git-types.ts';
import { isInside, toRelativePath } from '../util/paths.ts';
import { hashContestedPlugins, markContestedGuards, markContestedPlugins } from './contested-guards.ts';
import { readWithIncludes, type VisitedSources } from './follow-includes.ts';
import { findMentionedFiles } from './mentions.ts';
import { readSparseScopes } from './sparse-checkout.ts';

export interface LoadOptions {
  drafts?: ReadonlyMap<string, Draft>;
  /** Skips the personal source and the user source, which a fresh clone does not have. */
  isTeamOnly?: boolean;
  /** Skips the team's sources, to read the user's own directives without depending on the project's content. */
  isOwnOnly?: boolean;
  /** Lists git includes in `pinnableIncludes` without reading them, so that their pins can be updated. */
  skipsGitIncludes?: boolean;
  /** Accepts packages and submodules that differ from their pins. Only for a command that writes pins and no output. */
  skipsPinChecks?: boolean;
  /** Receives each package or submodule that is missing or differs from its pin, which is then no error. Only for a comparison. */
  unavailablePackages?: UnavailablePackages;
  /** Reads includes without the patches of the team, user and personal sources. */
  skipsPatches?: boolean;
  /** The includes that this command has fetched. Their content is in memory, so it is not read from the cache. */
  fetchedIncludes?: CachedInclude[];
}

export interface LoadedSource extends Source {
  /** Every `[include]` line. */
  includes: ParsedSource['includes'];
  pinnableIncludes: PinnableInclude[];
  /** The lines of the packages that are not installed, which `pinnableIncludes` omits. */
  missingPackages: PinReference[];
  locations: SourceLocation[];
  /** The pins files of the team, user and personal sources that were read. */
  pinsPaths: string[];
  /** One for each git include and package that was read, also a nested one. */
  patchSets: PatchSet[];
  /** An error kept content that may contain guards from being read. */
  hasUnknownGuards: boolean;
}

type ProjectLocation = RootLocation & Partial<Project>;

/** Reads every source of `project`. Errors in a source are returned in `problems`, not thrown. */
export function loadSource(project: ProjectLocation, discovery: Discovery, options: LoadOptions = {}): LoadedSource {
  const loadContext = createLoadContext(project, discovery, options);
  const visited: VisitedSources = new Map();
  // If the project root is the user source directory, that source is read once, as the project's, without a boundary.
  const isUserSourceRoot = isUserSourceDirectory(project.root, project.repository);
  const rootLocation = locateTeamSource(project, SOURCE_FILE_NAME);
  if (isUserSourceRoot) rootLocation.boundary = undefined;
  const root = options.isOwnOnly && !isUserSourceRoot ? [] : readWithIncludes(loadContext, rootLocation, '', visited);
  const scopeLabels = options.isOwnOnly ? [] : listSourceLabels(project, discovery, options);
  const scopes = readScopes(loadContext, project, scopeLabels, visited);

  // The user source is the lowest layer but is read after the team's, so that a file included by both is a team file.
  const userLocation = options.isTeamOnly || isUserSourceRoot ? undefined : locateUserSource(project);
  const user = userLocation ? readWithIncludes(loadContext, userLocation, '', visited) : [];
  const mainCheckoutPath = findMainCheckoutPersonalSource(project);
  const personalLocation = options.isTeamOnly ? undefined : locatePersonalSource(loadContext, mainCheckoutPath);
  const personal = personalLocation
    ? readPersonalLayer(loadContext, personalLocation, visited, !!mainCheckoutPath)
    : [];
  if (userLocation) reportDanglingLinks(loadContext, [getUserSourceDirectory(), userLocation.path]);
  if (personalLocation) reportDanglingLinks(loadContext, [personalLocation.path]);
  const ownerLocations = [rootLocation, userLocation, personalLocation].filter((location) => !!location);

  const { files, problems, pinnableIncludes, isPartial } = loadContext;
  // If an include is unread, every reference to a name in it would be a spurious error, so those are discarded.
  const source = assembleSource({ user, root, scopes, personal, isUserSourceRoot }, files, isPartial ? [] : problems);
  if (!options.skipsPatches && !options.isOwnOnly && !isPartial) {
    reportUnusedPatches(loadContext, ownerLocations);
    reportUnusedAdditions(loadContext, source);
  }
  assignWorktreePaths(project, source);
  markSkillPlugins(source.sections.concat(source.dormant));
  markContestedGuards(source.sections);
  markContestedPlugins(source.sections);
  hashContestedPlugins(source.sections);
  for (const warning of findReplacementWarnings(source)) source.problems.push(warning);
  return {
    ...source,
    problems,
    includes: [user, root, ...scopes.values(), personal].flat().flatMap((parsed) => parsed.includes),
    pinnableIncludes,
    missingPackages: loadContext.missingPackages,
    locations: loadContext.locations,
    patchSets: loadContext.patchSets,
    hasUnknownGuards: !!loadContext.hasUnknownGuards,
    pinsPaths: ownerLocations.map(({ pinsPath }) => pinsPath),
    mentionedFiles: findMentionedFiles(loadContext, source.sections),
    readProjectFile: createProjectFileReader(project.root),
  };
}

/** Reads only the user source and the personal source, so the result does not depend on the team's sources. */
export function loadOwnSource(project: Project, options: LoadOptions = {}): LoadedSource {
  return loadSource(project, discoverPersonalFiles(project), { ...options, isOwnOnly: true });
}

/**
 * Reads the include of `line` in the team's `source` as if it were the project's only content. Applies none of the
 * team's patches except `appliedPatch`.
 */
export function loadIncludedSource(
  project: ProjectLocation,
  discovery: Discovery,
  source: LoadedSource,
  line: NameReference,
  appliedPatch?: IncludePatch,
): Source {
  const otherPatches = source.patchSets
    .flatMap(({ patches }) => [...patches.values()])
    .filter(({ path }) => path !== appliedPatch?.path);
  const drafts = new Map(otherPatches.map(({ path }) => [path, { content: undefined }]));
  const loadContext = {
    ...createLoadContext(project, discovery, { isTeamOnly: true, skipsPatches: !appliedPatch, drafts }),
    unpatchedLine: line,
  };
  const parent = source.locations.find(({ path }) => path === line.file.path) as SourceLocation;
  const visited: VisitedSources = new Map();
  const root = locateInclude(loadContext, parent, line).flatMap((location) =>
    readWithIncludes(loadContext, { ...location, includedBy: line }, '', visited, [parent]),
  );
  const includedSource = assembleSource({ user: [], root, scopes: new Map(), personal: [] }, loadContext.files, []);
  hashContestedPlugins(includedSource.sections);
  return includedSource;
}

/** A personal or user source names a directory of the repository by its path in the main checkout, also in a worktree. */
function assignWorktreePaths({ repository, worktreeRoot }: ProjectLocation, { sections }: Source): void {
  if (!repository || repository.mainRoot === worktreeRoot) return;
  const { mainRoot } = repository;
  for (const { file } of sections)
    if (file.personal && file.includedBy && isInside(mainRoot, file.path) && !isInside(worktreeRoot, file.path))
      file.worktreePath = join(worktreeRoot, toRelativePath(mainRoot, file.path));
}

function createLoadContext(project: ProjectLocation, discovery: Discovery, options: LoadOptions): IncludeLoadContext {
  return {
    ...project,
    git: discovery.git,
    drafts: new Map([...readSparseScopes(project, discovery), ...(options.drafts ?? [])]),
    isTeamOnly: options.isTeamOnly,
    skipsGitIncludes: options.skipsGitIncludes,
    skipsPinChecks: options.skipsPinChecks,
    skipsPatches: options.skipsPatches,
    fetchedIncludes: options.fetchedIncludes,
    unavailablePackages: options.unavailablePackages,
    patchSets: [],
    problems: [],
    files: [],
    pinsByPath: new Map(),
    pinnableIncludes: [],
    missingPackages: [],
    locations: [],
    verifiedSubmodules: new Set(),
  };
}

/** Returns the sorted paths, relative to the project root, of each `.context.aictx` that exists or is drafted. */
function listSourceLabels({ root }: RootLocation, discovery: Discovery, { drafts }: LoadOptions): string[] {
  const draftLabels = [...(drafts?.keys() ?? [])]
    .filter((path) => basename(path) === SOURCE_FILE_NAME && isInside(root, path))
    .map((path) => path.slice(root.length + 1).replaceAll('\\', '/'));
  return [...new Set([...discovery.findFilesNamed(SOURCE_FILE_NAME), ...draftLabels])].sort();
}

/** Returns the parsed sources of each scope in `labels`, keyed by its directory. */
function readScopes(
  loadContext: IncludeLoadContext,
  project: ProjectLocation,
  labels: string[],
  visitedByRoot: VisitedSources,
): Map<string, ParsedSource[]> {
  const scopes = new Map<string, ParsedSource[]>();
  const isUserSourcePresent = hasUserSource();
  for (const label of labels) {
    const location = locateTeamSource(project, label);
    // A source that the root source includes is part of it, not a scope.
    if (visitedByRoot.has(location.path)) continue;
    if (isUserSourcePresent && isUserSourceDirectory(dirname(location.path), project.repository)) continue;
    const parsedSources = readWithIncludes(loadContext, location, location.directory, new Map());
    if (parsedSources.length > 0) scopes.set(location.directory, parsedSources);
  }
  return scopes;
}

function readPersonalLayer(
  loadContext: IncludeLoadContext,
  location: SourceLocation,
  visited: VisitedSources,
  isFromMainCheckout: boolean,
): ParsedSource[] {
  const parsedSources = [
    ...readWithIncludes(loadContext, location, '', visited),
    ...readPersonalItems(loadContext, location),
  ];
  if (!isFromMainCheckout) return parsedSources;
  // A worktree that uses the main checkout's personal source may still have its own personal directory.
  const worktreeLocation = locateTeamSource(loadContext, PERSONAL_SOURCE_FILE_NAME);
  return [
    ...parsedSources,
    ...readPersonalItems(loadContext, { ...worktreeLocation, personal: true, boundary: undefined }),
  ];
}

/** A personal or user source behind a broken symlink must not be treated as absent: its guards would be removed. */
function reportDanglingLinks(loadContext: IncludeLoadContext, paths: string[]): void {
  for (const path of paths.filter(isDanglingLink)) {
    const position = { file: { label: path, text: '' }, line: 1 };
    loadContext.problems.push(createErrorAt(position, 'This symlink is broken.', 'Restore its target, or remove it.'));
    loadContext.hasUnknownGuards = true;
  }
}

function locateTeamSource({ root, worktreeRoot }: RootLocation, label: string): SourceLocation {
  return {
    label,
    path: join(root, label),
    pinsPath: join(root, PINS_PATH),
    directory: posix.dirname(label),
    personal: false,
    isPackaged: false,
    boundary: worktreeRoot,
  };
}

/** Reports an error and returns undefined if git tracks the personal source, because it then came with the clone. */
function locatePersonalSource(
  loadContext: IncludeLoadContext,
  mainCheckoutPath: string | undefined,
): SourceLocation | undefined {
  const path = mainCheckoutPath ?? join(loadContext.root, PERSONAL_SOURCE_FILE_NAME);
  const label = toRelativePath(loadContext.root, path);
  const location = {
    label,
    path,
    pinsPath: join(dirname(path), PERSONAL_PINS_PATH),
    directory: posix.dirname(label),
    personal: true,
    isPackaged: false,
    boundary: undefined,
  };
  const gitStatus = mainCheckoutPath
    ? createGitView(dirname(path), '', [PERSONAL_SOURCE_FILE_NAME], []).getStatus(PERSONAL_SOURCE_FILE_NAME)
    : loadContext.git?.getStatus(loadContext.prefix + PERSONAL_SOURCE_FILE_NAME);
  if (!isTracked({ gitStatus })) return location;
  const hint = `It may include any file on this machine, so it must be untracked. If you created it, run git rm --cached ${PERSONAL_SOURCE_FILE_NAME}.`;
  loadContext.problems.push(
    createErrorAt({ file: { ...location, text: '' }, line: 1 }, 'Git tracks this personal source.', hint),
  );
  return undefined;
}

export function locateUserSource({ root }: RootLocation): SourceLocation {
  const realDirectory = resolveRealPath(getUserSourceDirectory());
  return {
    label: abbreviateHome(join(getUserSourceDirectory(), SOURCE_FILE_NAME)).replaceAll('\\', '/'),
    path: join(realDirectory, SOURCE_FILE_NAME),
    pinsPath: join(realDirectory, PINS_PATH),
    directory: toRelativePath(root, realDirectory) || '.',
    personal: true,
    isUserSource: true,
    isPackaged: false,
    boundary: undefined,
  };
}
