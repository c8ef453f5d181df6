import { homedir } from 'node:os';
import { basename, dirname, join, posix, resolve } from 'node:path';
import { checkReadPolicy, isGitIgnored, tryRealPath } from '../reader/read-policy.ts';
import type { IncludeLoadContext, PublishedLayout, SourceLocation } from '../reader/read-source.ts';
import { listNames } from '../reader/walk.ts';
import type { NameReference } from '../source/model.ts';
import { createErrorAt, createWarningAt } from '../source/problems.ts';
import { type GitAddress, parseGitAddress, redactCredentials } from '../source/syntax/git-address.ts';
import { listDirectory, readJsonObject, statIfExists } from '../system/files.ts';
import { getPackageDirectory } from '../system/locations.ts';
import { HATRACK_DIRECTORY, PERSONAL_SOURCE_FILE_NAME, SOURCE_FILE_NAME } from '../util/file-names.ts';
import { listAncestorDirectories, toRelativePath } from '../util/paths.ts';
import { suggestName } from '../util/suggestions.ts';
import { applyPackagePatches } from './apply-patches.ts';
import { getGlobBases, hasExtglob, matchGlob } from './globs.ts';
import { selectMarketplaceEntry, splitPluginSelector } from './marketplace.ts';
import { getPackagePinName, locateWorkspacePackage, recordMissingPackage, verifyPackagePin } from './package-pins.ts';
import { locateGitInclude } from './pins.ts';
import { detectPublishedLayout, readMarketplaceCatalog } from './published.ts';
import { verifySubmoduleCommit } from './submodule-pins.ts';

const INCLUDABLE_DIRECTORY = `a directory that contains ${SOURCE_FILE_NAME}, ${HATRACK_DIRECTORY}/, skills or a plugin`;
const PACKAGE_SPECIFIER_PATTERN = /^((?:@[\w~-][\w.~-]*\/)?[\w~-][\w.~-]*)(?:\/(.*))?$/;
const GLOB_CHARACTER_PATTERN = /[*?[{]/;

/** An `[include]` line that is being resolved. */
interface IncludeRequest {
  loadContext: IncludeLoadContext;
  /** The source that contains `line`. */
  parent: SourceLocation;
  line: NameReference;
  /** The text of `line` without enclosing quotes. */
  specifier: string;
  /** The marketplace entry that a path or npm line selects. `specifier` excludes it. */
  pluginName: string | undefined;
}

export function listBuiltInProfiles(): string[] {
  return listDirectory(getPackageDirectory('profiles')).map(({ name }) => basename(name, '.aictx'));
}

/** Resolves the `[include]` line `line` of `parent` to sources. A directory resolves to its `.context.aictx`. */
export function locateInclude(
  loadContext: IncludeLoadContext,
  parent: SourceLocation,
  line: NameReference,
): SourceLocation[] {
  const text = line.name.replace(/^(["'])(.*)\1$/, '$2');
  const { location: specifier, pluginName } = splitPluginSelector(text);
  const request = { loadContext, parent, line, specifier, pluginName };
  const [, scheme = '', name = ''] = /^(builtin|npm)\s*:\s*(.*)$/i.exec(specifier) ?? [];
  if (scheme.toLowerCase() === 'builtin') return locateBuiltInSource(request, name + text.slice(specifier.length));

  const address = parseGitAddress(text);
  if (address && 'message' in address) return reportError(request, address.message, address.hint);
  if (address) return locateGitSource(request, address);
  if (parent.cachedInclude && scheme) {
    const hint = 'Include a subdirectory of it that has no such include.';
    return reportError(request, 'A source from git cannot include from npm.', hint);
  }
  if (scheme) return locatePackageSources(request, name);

  // Outside Windows, a backslash in a glob is an escape character.
  const hasEscapes = process.platform !== 'win32' && GLOB_CHARACTER_PATTERN.test(specifier);
  let pattern = hasEscapes ? specifier : specifier.replaceAll('\\', '/');
  if (pattern.startsWith('~/')) pattern = posix.join(homedir().replaceAll('\\', '/'), pattern.slice(2));
  return locatePathSources(request, parent, pattern);
}

function reportError({ loadContext, line }: IncludeRequest, message: string, hint: string): [] {
  const problem = createErrorAt(line, message, hint);
  loadContext.problems.push({ ...problem, excerpt: redactCredentials(problem.excerpt) });
  return [];
}

function locateBuiltInSource(request: IncludeRequest, name: string): SourceLocation[] {
  const builtInNames = listBuiltInProfiles();
  const profile = name.toLowerCase();
  if (!builtInNames.includes(profile)) {
    const hint = suggestName(name, builtInNames, `The built-ins are ${builtInNames.join(', ')}.`);
    return reportError(request, `There is no built-in "${name}".`, hint);
  }
  const boundary = getPackageDirectory('profiles');
  const path = join(boundary, `${profile}.aictx`);
  return [
    {
      ...request.parent,
      label: `builtin:${profile}`,
      path,
      boundary,
      isPackaged: true,
      cachedInclude: undefined,
      patchSet: undefined,
    },
  ];
}

function locateGitSource(request: IncludeRequest, address: GitAddress): SourceLocation[] {
  const { loadContext, parent, line } = request;
  const includeRoot = locateGitInclude(loadContext, parent, line, address);
  if (!includeRoot) return [];
  if (address.plugin) return [{ ...includeRoot, publishedLayout: { type: 'plugin' } }];
  const location = resolveSourceLocation(loadContext, includeRoot, dirname(includeRoot.path));
  if (location) return [location];
  const hint = `Name ${INCLUDABLE_DIRECTORY}, with path:/directory after the "#".`;
  return reportError(request, `There is nothing to include in ${address.canonical}.`, hint);
}

/** `packageSpecifier` is a package name, optionally followed by a path or glob within the package. */
function locatePackageSources(request: IncludeRequest, packageSpecifier: string): SourceLocation[] {
  const [, packageName = '', subpath = ''] = PACKAGE_SPECIFIER_PATTERN.exec(packageSpecifier) ?? [];
  const packageRoot = packageName && locatePackage(request, packageName);
  if (packageRoot) return locatePathSources(request, packageRoot, subpath || '.');
  if (packageName && recordMissingPackage(request.loadContext, request.line, request.parent, packageName)) return [];
  const hint = `Run npm install --save-dev ${packageName || '<package>'}.`;
  return reportError(request, `The package "${packageName || packageSpecifier}" is not installed.`, hint);
}

/** Finds the package `name` as Node.js does. Its package.json must have that name, so a symlink to another directory is rejected. */
function locatePackage({ loadContext, parent, line }: IncludeRequest, name: string): SourceLocation | undefined {
  for (const directory of listAncestorDirectories(dirname(parent.path))) {
    const installPath = join(directory, 'node_modules', name);
    const packageDirectory = tryRealPath(installPath);
    if (!packageDirectory) continue;
    const installed = { name, installRoot: directory, packageDirectory };
    const workspaceDirectory = locateWorkspacePackage(installed, parent.path);
    const isPinnable = !workspaceDirectory;
    const realPath = workspaceDirectory ?? packageDirectory;
    if (readJsonObject(join(realPath, 'package.json'))?.name !== name) continue;
    const pinName = getPackagePinName(parent, name);
    if (isPinnable) verifyPackagePin(loadContext, line, parent, installed);
    return {
      ...parent,
      label: `npm:${name}/${SOURCE_FILE_NAME}`,
      path: join(realPath, SOURCE_FILE_NAME),
      directory: toRelativePath(loadContext.root, installPath),
      boundary: realPath,
      packagePinName: pinName,
      patchSet: isPinnable ? applyPackagePatches(loadContext, parent, { ...installed, pinName }) : undefined,
      isPackaged: true,
    };
  }
  return undefined;
}

/** Resolves the path or glob `pattern` against the directory of `base`, within the boundary of `base`. */
function locatePathSources(request: IncludeRequest, base: SourceLocation, pattern: string): SourceLocation[] {
  const { loadContext, parent, line, specifier } = request;
  const directory = dirname(base.path);
  const isGlob = GLOB_CHARACTER_PATTERN.test(pattern) && !tryRealPath(resolve(directory, pattern));
  if (isGlob && hasExtglob(pattern))
    return reportError(
      request,
      'An include pattern cannot contain an extglob such as *(a|b).',
      'Use braces, as in {a,b}.',
    );
  const searchRoots = (isGlob ? getGlobBases(pattern) : [pattern])?.map((path) => resolve(directory, path));
  if (!searchRoots)
    return reportError(
      request,
      'This pattern is too long, or has too many brace expansions.',
      'Split it over several lines.',
    );
  const isOutside = (path: string): boolean => !!checkReadPolicy(loadContext, base, tryRealPath(path) ?? path);
  if (searchRoots.some(isOutside)) return reportOutsideBoundary(request, base);
  // A glob is matched on disk, where a file deleted from the cache would go unnoticed. `read` throws for such a file.
  if (isGlob) for (const path of base.cachedInclude?.files.keys() ?? []) base.cachedInclude?.read(path);
  const paths = (isGlob ? matchGlob(pattern, directory) : [pattern]).map((match) => resolve(directory, match));
  if (paths.some(isOutside)) return reportOutsideBoundary(request, base);
  if (!base.isPackaged)
    for (const path of [...searchRoots, ...paths])
      if (!verifySubmoduleCommit(loadContext, line, parent, path)) return [];

  // If a team source included a personal source, its content would be treated as the team's.
  const isPersonalSource = (path: string): boolean =>
    !!base.boundary && basename(tryRealPath(path) ?? path) === PERSONAL_SOURCE_FILE_NAME;
  if (!isGlob && paths.some(isPersonalSource))
    return reportError(request, 'The personal source cannot be included. It is always read last.', 'Remove this line.');

  if (request.pluginName) return paths.flatMap((path) => locateMarketplacePlugin(request, base, path));
  const locations = paths
    .filter((path) => !isPersonalSource(path))
    .flatMap((path) => resolveSourceLocation(loadContext, base, path) ?? [])
    .filter(({ path }) => !isGlob || path !== parent.path);
  if (locations.length > 0) return locations;
  if (!isGlob) return reportMissingSource(request, paths[0] as string, basename(pattern));
  loadContext.problems.push(createWarningAt(line, `"${specifier}" matches no source.`, 'Check the pattern.'));
  return [];
}

/** Locates the plugin `request.pluginName` of the marketplace in the directory `marketplacePath`. */
function locateMarketplacePlugin(
  request: IncludeRequest,
  base: SourceLocation,
  marketplacePath: string,
): SourceLocation[] {
  const { loadContext, parent, line, pluginName = '' } = request;
  const marketplace = resolveSourceLocation(loadContext, base, marketplacePath, { type: 'marketplace' });
  if (!marketplace) return reportMissingSource(request, marketplacePath, basename(marketplacePath));
  const entry = selectMarketplaceEntry(readMarketplaceCatalog(loadContext, marketplace), pluginName);
  if ('message' in entry) return reportError(request, entry.message, entry.hint);
  const { fields, source } = entry;
  if (typeof source !== 'string') {
    const hint = `Include the marketplace from git, or include ${source.canonical}`;
    return reportError(request, `The plugin "${pluginName}" is in another repository.`, hint);
  }
  const path = join(marketplacePath, source);
  if (checkReadPolicy(loadContext, base, tryRealPath(path) ?? path)) return reportOutsideBoundary(request, base);
  if (!base.isPackaged && !verifySubmoduleCommit(loadContext, line, parent, path)) return [];
  const location = resolveSourceLocation(loadContext, base, path, { type: 'plugin', entry: { fields, source } });
  if (location) return [location];
  return reportError(
    request,
    `The directory "${source}" of the plugin "${pluginName}" is missing.`,
    'Correct its entry.',
  );
}

function reportOutsideBoundary(request: IncludeRequest, { cachedInclude, isPackaged }: SourceLocation): [] {
  let boundaryName = 'the repository';
  if (cachedInclude) boundaryName = 'the fetched directory';
  else if (isPackaged) boundaryName = 'its package';
  const hint = `Copy it there, or include it from ${PERSONAL_SOURCE_FILE_NAME}.`;
  return reportError(request, `"${request.specifier}" is outside ${boundaryName}.`, hint);
}

function reportMissingSource(request: IncludeRequest, path: string, name: string): [] {
  const directory = tryRealPath(dirname(path));
  const siblingNames = (directory ? listDirectory(directory) : []).map((child) => child.name);
  const candidates = siblingNames.filter((siblingName) => siblingName !== name);
  const hint = suggestName(name, candidates, `Name a file, or ${INCLUDABLE_DIRECTORY}.`);
  return reportError(request, `There is no source at "${request.specifier}".`, hint);
}

/**
 * Returns the source at the file or directory `includedPath`, or undefined if it has nothing to include.
 * `requiredLayout` replaces the detection, and requires a directory.
 */
function resolveSourceLocation(
  loadContext: IncludeLoadContext,
  base: SourceLocation,
  includedPath: string,
  requiredLayout?: PublishedLayout,
): SourceLocation | undefined {
  const realPath = base.cachedInclude ? statIfExists(includedPath) && includedPath : tryRealPath(includedPath);
  if (!realPath) return undefined;
  const isDirectory = statIfExists(realPath)?.isDirectory();
  if (requiredLayout && !isDirectory) return undefined;
  const isSource =
    !isDirectory || listNames(base, realPath).some((name) => name === SOURCE_FILE_NAME || name === HATRACK_DIRECTORY);
  const publishedLayout = requiredLayout ?? (isSource ? undefined : detectPublishedLayout(base, realPath));
  if (!isSource && !publishedLayout) return undefined;
  const baseDirectory = dirname(base.path);
  const pathFromBase = toRelativePath(baseDirectory, isDirectory ? join(includedPath, SOURCE_FILE_NAME) : includedPath);
  const pathFromRoot = base.isPackaged
    ? posix.join(base.directory, pathFromBase)
    : toRelativePath(loadContext.root, resolve(baseDirectory, pathFromBase));
  const label = base.isPackaged || base.isUserSource ? resolveLabel(base.label, pathFromBase) : pathFromRoot;
  const path = isDirectory ? join(realPath, SOURCE_FILE_NAME) : realPath;
  const personal = base.personal || (!base.isPackaged && !!tryRealPath(path) && isGitIgnored(loadContext, path));
  // An import that a git include does not contain resolves against the project root.
  const directory = base.cachedInclude ? '.' : posix.dirname(pathFromRoot);
  return { ...base, label, path, personal, publishedLayout, directory };
}

/** Resolves `relativePath` against the directory of `baseLabel`, preserving the "//" of a URL scheme. */
function resolveLabel(baseLabel: string, relativePath: string): string {
  const [scheme = ''] = /^[\w+]+:\/\//.exec(baseLabel) ?? [];
  return scheme + posix.join(posix.dirname(baseLabel.slice(scheme.length)), relativePath);
}
