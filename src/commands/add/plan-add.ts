import { dirname, isAbsolute, join, resolve } from 'node:path';
import { assertNoLfsPointers, diffIncludeContents, listOmittedFiles } from '../../deploy/include-changes.ts';
import {
  createPinsDraft,
  type IncludeUpdate,
  planSourceWrites,
  readPins,
  type SourceDrafts,
} from '../../deploy/source-writes.ts';
import { MissingRefError } from '../../includes/git/download.ts';
import { fetchCandidate } from '../../includes/git/eviction.ts';
import type { FetchOptions } from '../../includes/git/fetch.ts';
import { splitPluginSelector } from '../../includes/marketplace.ts';
import { createPackagePin } from '../../includes/package-pins.ts';
import { loadSource, locateUserSource } from '../../load/load-source.ts';
import { loadValidSource } from '../../load/load-valid-source.ts';
import { discoverFiles } from '../../project/discover.ts';
import { assertValidRoot } from '../../project/open-project.ts';
import { getProjectSourceLocation, type SourceScope } from '../../project/source-locations.ts';
import type { CachedInclude } from '../../reader/cached-include.ts';
import { createSourceFile } from '../../reader/read-source.ts';
import type { Plan } from '../../reconcile/plan/request.ts';
import { appendLine } from '../../source/edit/sections.ts';
import { BASE_PROFILE, type NameReference, type Source } from '../../source/model.ts';
import { listContentLines } from '../../source/syntax/directives.ts';
import { parseGitAddress } from '../../source/syntax/git-address.ts';
import { parseHeader } from '../../source/syntax/header.ts';
import { splitSource } from '../../source/syntax/split.ts';
import type { Project } from '../../state/project.ts';
import { lstatIfExists, readText, resolveRealPath } from '../../system/files.ts';
import { Refusal, UsageError } from '../../util/errors.ts';
import { PERSONAL_PINS_PATH, PINS_PATH, SOURCE_FILE_NAME } from '../../util/file-names.ts';
import { isInside, toRelativePath } from '../../util/paths.ts';
import { openWorkspace } from '../../workspace/workspace.ts';
import { attributeErrorsToArgument } from './argument-errors.ts';
import { listCandidateSpecifiers } from './resolve-argument.ts';

/** An `[include]` line to add to the source at `sourcePath`. */
export interface AddRequest {
  specifier: string;
  profiles: string[];
  sourcePath: string;
  pinsPath: string;
  /** The fetched content, if `specifier` is a git address that had no pin. */
  fetchedInclude?: CachedInclude;
  /** The fetched content of each git line without a pin in the path or package `specifier`, keyed by its address. */
  nestedIncludes?: Map<string, CachedInclude>;
}

export interface AddPlan extends Plan {
  sourceLabel: string;
  update: IncludeUpdate;
  source: Source;
}

/** Validates the command-line `argument` and fetches it if necessary. Runs before the project's mutex is acquired. */
export async function prepareAdd(
  project: Project,
  argument: string,
  profile: string | undefined,
  sourceScope: SourceScope,
  createFetchOptions: (isFromTeam: boolean) => FetchOptions,
): Promise<AddRequest> {
  const header = parseHeader(`include:${profile ?? ''}`);
  if (header?.type !== 'include')
    throw new UsageError(header?.type === 'invalid' ? header.message : `"${profile}" is not a valid profile name.`);
  if (/^\s*($|[#;[])|[\r\n]/.test(argument))
    throw new UsageError('The argument is not a valid [include] line.', ['Name a repository, a package or a path.']);
  assertValidRoot(project);
  const target = { ...getTargetPaths(project, sourceScope), profiles: header.profiles };
  const sourceDirectory = dirname(target.sourcePath);
  let firstError: MissingRefError | undefined;
  for (const candidate of listCandidateSpecifiers(argument.trim(), sourceDirectory)) {
    const address = parseGitAddress(candidate);
    if (!address) {
      const { location } = splitPluginSelector(candidate);
      const specifier = toSpecifier(location, sourceDirectory, sourceScope) + candidate.slice(location.length);
      const request = { ...target, specifier };
      return { ...request, nestedIncludes: await fetchNestedIncludes(project, request, createFetchOptions) };
    }
    if ('message' in address) throw firstError ?? new UsageError(address.message, [address.hint]);
    const request = { ...target, specifier: address.canonical };
    if (readPins(target.pinsPath).git.has(address.canonical)) return request;
    try {
      return {
        ...request,
        fetchedInclude: await fetchCandidate(address, target.pinsPath, createFetchOptions(sourceScope === 'team')),
      };
    } catch (error) {
      if (!(error instanceof MissingRefError)) throw error;
      firstError ??= error;
    }
  }
  throw firstError;
}

/** The git lines of a source at a path or in a package are pinned by the owner that includes that source. */
async function fetchNestedIncludes(
  project: Project,
  request: AddRequest,
  createFetchOptions: (isFromTeam: boolean) => FetchOptions,
): Promise<Map<string, CachedInclude>> {
  const realPath = resolveRealPath(request.sourcePath);
  const drafts = new Map([[realPath, { content: buildSourceText(realPath, request) }]]);
  const options = { drafts, skipsGitIncludes: true, skipsPinChecks: true };
  const isNested = ({ file: { includedBy } }: NameReference): boolean =>
    !!includedBy &&
    ((includedBy.file.path === realPath && includedBy.name === request.specifier) || isNested(includedBy));
  const contents = new Map<string, CachedInclude>();
  for (const include of loadSource(project, discoverFiles(project), options).pinnableIncludes) {
    const { name, line, pinsPath } = include;
    if (!('address' in include) || !isNested(line) || contents.has(name) || readPins(pinsPath).git.has(name)) continue;
    contents.set(name, await fetchCandidate(include.address, pinsPath, createFetchOptions(include.isFromTeam)));
  }
  return contents;
}

function getTargetPaths(project: Project, sourceScope: SourceScope): Pick<AddRequest, 'sourcePath' | 'pinsPath'> {
  if (sourceScope === 'user') {
    const { path, pinsPath } = locateUserSource(project);
    return { sourcePath: path, pinsPath };
  }
  const sourcePath = getProjectSourceLocation(project, sourceScope).path;
  if (sourceScope === 'local') return { sourcePath, pinsPath: join(dirname(sourcePath), PERSONAL_PINS_PATH) };
  if (lstatIfExists(sourcePath)) return { sourcePath, pinsPath: join(project.root, PINS_PATH) };
  throw new UsageError(`There is no ${SOURCE_FILE_NAME} in ${project.root} to add to.`, [
    'Add --local for yourself in this project, or --user for all your projects.',
    'hatrack init    creates the team source',
  ]);
}

/** Converts `argument` to an include specifier. A path relative to the working directory is rebased on `sourceDirectory`. */
function toSpecifier(argument: string, sourceDirectory: string, sourceScope: SourceScope): string {
  if (/^(builtin|npm)\s*:|^~\//i.test(argument) || (isAbsolute(argument) && sourceScope !== 'team')) return argument;
  const path = resolve(argument);
  if (!lstatIfExists(path) && lstatIfExists(resolve(sourceDirectory, argument))) return argument;
  if (sourceScope === 'user' && !isInside(sourceDirectory, path)) return path;
  return toRelativePath(sourceDirectory, path).replace(/^(?!\.\.?\/)/, './');
}

export function planAdd(project: Project, request: AddRequest): AddPlan {
  const { specifier, profiles, sourcePath, pinsPath, fetchedInclude } = request;
  const workspace = openWorkspace(project);
  const realPath = resolveRealPath(sourcePath);
  const drafts: SourceDrafts = new Map([[realPath, { content: buildSourceText(realPath, request) }]]);
  const pins = readPins(pinsPath);
  const fetchedIncludes = new Map(fetchedInclude ? [[specifier, fetchedInclude]] : request.nestedIncludes);
  for (const [name, { pin }] of fetchedIncludes) {
    pins.git.set(name, pin);
    drafts.set(pinsPath, createPinsDraft(pins));
  }
  const source = attributeErrorsToArgument(specifier, () =>
    loadValidSource(project, workspace.discovery, {
      drafts,
      skipsPinChecks: true,
      fetchedIncludes: [...fetchedIncludes.values()],
    }),
  );
  const addedLine = source.includes.findLast(
    (line) => line.file.path === realPath && line.name === specifier && line.profiles.join() === profiles.join(),
  );
  // An unclosed code fence at the end of the file makes the appended line part of a section's text.
  if (!addedLine) throw new Refusal(`Cannot append a section to ${sourcePath}.`, ['Close its last code fence.']);
  assertNoLfsPointers(addedLine, source);
  const packages = source.pinnableIncludes.filter((include) => 'packageDirectory' in include);
  const npmInclude = packages.find(({ line }) => line === addedLine);
  // The pin name of a package that the added one includes starts with the added one's name.
  const addedPackages = packages.filter(
    (include) => npmInclude && include.pinsPath === pinsPath && `${include.name}>`.startsWith(`${npmInclude.name}>`),
  );
  for (const { name, packageDirectory } of addedPackages) {
    if (pins.npm.has(name)) continue;
    pins.npm.set(name, createPackagePin(packageDirectory));
    drafts.set(pinsPath, createPinsDraft(pins));
  }

  const update = {
    include: specifier,
    from: null,
    to: pins.git.get(specifier)?.commit ?? pins.npm.get(npmInclude?.name ?? '')?.version ?? null,
    changes: diffIncludeContents(addedLine, source),
    omitted: [...fetchedIncludes.values().flatMap(({ omitted }) => omitted), ...listOmittedFiles(addedLine, source)],
  };
  // The source is written last: after a crash, a pin without a line is harmless, but a line without a pin blocks a deploy.
  const plan = planSourceWrites(workspace, `add ${specifier}`, new Map([...drafts].toReversed()));
  return { ...plan, sourceLabel: addedLine.file.label, update, source };
}

/** Returns the text of the source at `realPath` with the line added. An existing line is an error unless it lacked a pin. */
function buildSourceText(realPath: string, { specifier, profiles, sourcePath, fetchedInclude }: AddRequest): string {
  const originalText = readText(realPath) ?? '';
  const file = createSourceFile(realPath, originalText);
  const includeSections = [...splitSource(file, [])].filter(
    ({ header }) => header.type === 'include' && header.profiles.join() === profiles.join(),
  );
  if (includeSections.flatMap(listContentLines).some(({ text }) => text === specifier)) {
    if (fetchedInclude) return originalText;
    throw new Refusal(`${specifier} is in ${sourcePath} already.`, ['hatrack update    updates its pin']);
  }
  const header = profiles.join() === BASE_PROFILE ? 'include' : `include:${profiles.join()}`;
  return appendLine(originalText, includeSections.at(-1), header, specifier);
}
