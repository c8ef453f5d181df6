import { assertNoLfsPointers, diffIncludeContents, listOmittedFiles } from '../../deploy/include-changes.ts';
import {
  createPinsDraft,
  type IncludeUpdate,
  planSourceWrites,
  readPins,
  type SourceDrafts,
} from '../../deploy/source-writes.ts';
import { fetchCandidate } from '../../includes/git/eviction.ts';
import { type FetchOptions, fetchPinned } from '../../includes/git/fetch.ts';
import { createPackagePin } from '../../includes/package-pins.ts';
import { getPatchDirectory } from '../../includes/patch-files.ts';
import { type LoadedSource, loadSource } from '../../load/load-source.ts';
import { loadValidSource } from '../../load/load-valid-source.ts';
import { type Discovery, discoverFiles } from '../../project/discover.ts';
import { assertValidRoot } from '../../project/open-project.ts';
import type { CachedInclude } from '../../reader/cached-include.ts';
import type { PinnableInclude } from '../../reader/read-source.ts';
import type { Plan } from '../../reconcile/plan/request.ts';
import type { PatchSet, Problem } from '../../source/model.ts';
import { type GitAddress, parseGitAddress, redactCredentials } from '../../source/syntax/git-address.ts';
import { type GitPin, type PackagePin, type Pins, parsePins } from '../../state/pins.ts';
import type { Project } from '../../state/project.ts';
import { ignoreRefusal, UsageError } from '../../util/errors.ts';
import { quoteShellWord } from '../../util/text.ts';
import { openWorkspace } from '../../workspace/workspace.ts';
import { mergePatches } from './merge-patches.ts';
import { buildSourceDrafts, createRefEdit, deleteDuplicateLines, findRefEdit, type RefEdit } from './ref-edits.ts';

export interface UpdateRequest {
  /** As they are after `refEdits`. */
  selectedIncludes: PinnableInclude[];
  refEdits: RefEdit[];
  /** The current content of each selected git include, keyed by canonical address. */
  latestContents: Map<string, CachedInclude>;
  /** The previous pin of each selected git include whose previous content is still available. */
  previousPins: Map<PinnableInclude, GitPin>;
  /** No include was named, so every unused pin is removed. */
  isFullUpdate: boolean;
}

export interface UpdatePlan extends Plan {
  updates: IncludeUpdate[];
  hasMergedPatches: boolean;
  problems: Problem[];
}

/**
 * Fetches the includes that match `query`, or all if it is undefined. With `ref`, their lines will name that ref. Runs
 * before the project's mutex is acquired.
 */
export async function prepareUpdate(
  project: Project,
  { query, ref }: { query: string | undefined; ref: string | undefined },
  createFetchOptions: (isFromTeam: boolean) => FetchOptions,
): Promise<UpdateRequest> {
  assertValidRoot(project);
  const discovery = discoverFiles(project);
  const listIncludes = (drafts?: SourceDrafts): PinnableInclude[] =>
    loadSource(project, discovery, { drafts, skipsGitIncludes: true }).pinnableIncludes;
  const currentIncludes = listIncludes();
  let selectedIncludes = currentIncludes;
  let refEdits: RefEdit[] = [];
  if (ref !== undefined) {
    if (query === undefined)
      throw new UsageError('--to needs the include whose line it edits.', ['hatrack update <include> --to <ref>']);
    refEdits = findMatchingIncludes(selectedIncludes, query).map((include) => createRefEdit(include, ref));
    selectedIncludes = listIncludes(buildSourceDrafts(refEdits)).filter(
      (include) => findRefEdit(refEdits, include) || isUnpinned(include),
    );
  } else if (query !== undefined) selectedIncludes = selectIncludes(selectedIncludes, query);
  const latestContents = new Map<string, CachedInclude>();
  const previousPins = new Map<PinnableInclude, GitPin>();
  for (const include of selectedIncludes) {
    if (!('address' in include)) continue;
    const { name, address } = include;
    const options = createFetchOptions(include.isFromTeam);
    if (!latestContents.has(name)) latestContents.set(name, await fetchCandidate(address, include.pinsPath, options));
    const previousAddress = findRefEdit(refEdits, include)?.previousAddress ?? address;
    const pin = findPreviousPin(previousAddress, include.pinsPath, currentIncludes);
    // An update is the fix for a missing commit or an incorrect pin, so it continues without the previous content.
    if (pin && (await fetchPinned(previousAddress, pin, options).catch(ignoreRefusal))) previousPins.set(include, pin);
  }
  return { selectedIncludes, refEdits, latestContents, previousPins, isFullUpdate: query === undefined };
}

function isUnpinned(include: PinnableInclude): boolean {
  return 'address' in include && !readPins(include.pinsPath).git.has(include.name);
}

/**
 * Returns the `includes` that match `query` and every unpinned git include, without which the source does not compile.
 * If `query` matches an unpinned include, no existing pin is updated: another source may pin the same address.
 */
function selectIncludes(includes: PinnableInclude[], query: string): PinnableInclude[] {
  const matches = findMatchingIncludes(includes, query);
  const unpinned = includes.filter(isUnpinned);
  return matches.some((include) => unpinned.includes(include)) ? unpinned : [...matches, ...unpinned];
}

/** Matches `query` exactly, or else as a substring. Throws unless the matches belong to one repository or package. */
function findMatchingIncludes(includes: PinnableInclude[], query: string): PinnableInclude[] {
  const address = parseGitAddress(query);
  if (address && 'message' in address) throw new UsageError(address.message, [address.hint]);
  const searchText = address?.canonical ?? query.trim();
  let matches = includes.filter((include) => formatSpecifier(include) === searchText);
  if (matches.length === 0 && searchText)
    matches = includes.filter((include) => formatSpecifier(include).includes(searchText));
  const repositories = new Set(matches.map((include) => formatSpecifier(include).split('#')[0]));
  if (repositories.size === 1) return matches;
  const isAmbiguous = matches.length > 0;
  const specifiers = new Set((isAmbiguous ? matches : includes).map(formatSpecifier));
  throw new UsageError(
    `"${redactCredentials(query)}" matches ${isAmbiguous ? 'more than one' : 'no'} include from git or npm.`,
    [...specifiers].map((specifier) => `hatrack update ${quoteShellWord(specifier)}`),
  );
}

function formatSpecifier(include: PinnableInclude): string {
  return 'address' in include ? include.name : `npm:${include.name}`;
}

/** Returns the pin of `address`, or else the pin that it had before its ref was edited, which none of `includes` uses. */
function findPreviousPin(address: GitAddress, pinsPath: string, includes: PinnableInclude[]): GitPin | undefined {
  const { git } = readPins(pinsPath);
  const isPreviousName = (name: string): boolean =>
    isSameDirectory(name, address) && !isPinUsed(includes, pinsPath, name);
  return git.get(address.canonical) ?? [...git].find(([name]) => isPreviousName(name))?.[1];
}

function isPinUsed(includes: PinnableInclude[], pinsPath: string, name: string): boolean {
  return includes.some((include) => include.pinsPath === pinsPath && include.name === name);
}

function isSameDirectory(pinName: string, { url, path, plugin }: GitAddress): boolean {
  const pinnedAddress = parseGitAddress(pinName);
  return (
    !!pinnedAddress &&
    'url' in pinnedAddress &&
    pinnedAddress.url === url &&
    pinnedAddress.path === path &&
    pinnedAddress.plugin === plugin
  );
}

export function planUpdate(project: Project, request: UpdateRequest): UpdatePlan {
  const { selectedIncludes, refEdits, latestContents, previousPins } = request;
  const workspace = openWorkspace(project);
  const newDrafts = buildDrafts(project, workspace.discovery, request, (include, { git, npm }) => {
    if ('address' in include) git.set(include.name, getLatestPin(request, include));
    else npm.set(include.name, createPackagePin(include.packageDirectory));
  });
  const loadOptions = { drafts: newDrafts, skipsPinChecks: true, fetchedIncludes: [...latestContents.values()] };
  const newSource = loadSource(project, workspace.discovery, { ...loadOptions, skipsPatches: true });
  let oldSource: LoadedSource | undefined;
  try {
    oldSource = loadPreviousSource(project, workspace.discovery, request);
  } catch (error) {
    ignoreRefusal(error);
  }
  // The installed version of a package that is not selected may be an unintended one.
  const isMergeable = ({ isPackage, directory }: PatchSet): boolean =>
    !isPackage || selectedIncludes.some((include) => getPatchDirectory(include) === directory);
  const [oldSets = [], newSets = []] = [oldSource, newSource].map((source) => source?.patchSets.filter(isMergeable));
  const editedIncludes = selectedIncludes.filter((include) => findRefEdit(refEdits, include) || isUnpinned(include));
  const patches = mergePatches(project, oldSets, newSets, new Set(editedIncludes.map(getPatchDirectory)));
  // Patches are written first and deleted last, so that a crash loses none.
  const writtenPatches = [...patches.drafts].filter(([, { content }]) => content !== undefined);
  const drafts = new Map([...writtenPatches, ...newDrafts, ...patches.drafts]);
  // `refEdits` identify lines by number, so only the final drafts lose lines.
  deleteDuplicateLines(drafts, refEdits);
  const { problems } = loadValidSource(project, workspace.discovery, { ...loadOptions, drafts });

  const updates = selectedIncludes.flatMap((include): IncludeUpdate | [] => {
    const previousName = findRefEdit(refEdits, include)?.previousAddress.canonical ?? include.name;
    const oldPin = getPin(readPins(include.pinsPath), { ...include, name: previousName });
    const newPin = getPin(parsePins(include.pinsPath, newDrafts.get(include.pinsPath)?.content), include);
    if (previousName === include.name && JSON.stringify(oldPin) === JSON.stringify(newPin)) return [];
    assertNoLfsPointers(include.line, newSource);
    const comparedSource = previousPins.has(include) ? oldSource : undefined;
    return {
      include: formatSpecifier(include),
      from: getPinnedRevision(oldPin ?? previousPins.get(include)),
      to: getPinnedRevision(newPin),
      changes: diffIncludeContents(include.line, newSource, comparedSource),
      isComparison: !!comparedSource,
      omitted: [...(latestContents.get(include.name)?.omitted ?? []), ...listOmittedFiles(include.line, newSource)],
    };
  });
  const plan = planSourceWrites(workspace, 'update', drafts);
  return {
    ...plan,
    notices: [...patches.notices, ...plan.notices],
    updates,
    hasMergedPatches: patches.drafts.size > 0,
    problems,
  };
}

/** Loads the source with the previous, unpatched content of each selected git include, at the lines of the new content. */
export function loadPreviousSource(project: Project, discovery: Discovery, request: UpdateRequest): LoadedSource {
  const drafts = buildDrafts(project, discovery, request, (include, { git }) => {
    if ('address' in include)
      git.set(include.name, request.previousPins.get(include) ?? getLatestPin(request, include));
  });
  return loadSource(project, discovery, { drafts, skipsPatches: true });
}

function getLatestPin({ latestContents }: UpdateRequest, { name }: PinnableInclude): GitPin {
  return (latestContents.get(name) as CachedInclude).pin;
}

/**
 * Returns a draft of each pins file, with obsolete pins removed and `setPin` applied to each selected include, and then
 * of each source with an edited line. After a crash between the two, the same command completes the update.
 */
function buildDrafts(
  project: Project,
  discovery: Discovery,
  { selectedIncludes, refEdits, isFullUpdate }: UpdateRequest,
  setPin: (include: PinnableInclude, pins: Pins) => void,
): SourceDrafts {
  const sourceDrafts = buildSourceDrafts(refEdits);
  const { pinnableIncludes, pinsPaths } = loadSource(project, discovery, {
    drafts: sourceDrafts,
    skipsGitIncludes: true,
  });
  const drafts: SourceDrafts = new Map();
  for (const path of pinsPaths) {
    const pins = readPins(path);
    const includesToPin = selectedIncludes.filter(({ pinsPath }) => pinsPath === path);
    const canRemove = (name: string): boolean =>
      isFullUpdate || includesToPin.some((include) => 'address' in include && isSameDirectory(name, include.address));
    for (const pinsByName of [pins.git, pins.npm])
      for (const name of pinsByName.keys())
        if (!isPinUsed(pinnableIncludes, path, name) && canRemove(name)) pinsByName.delete(name);
    for (const include of includesToPin) setPin(include, pins);
    drafts.set(path, createPinsDraft(pins));
  }
  return new Map([...drafts, ...sourceDrafts]);
}

function getPin({ git, npm }: Pins, include: PinnableInclude): GitPin | PackagePin | undefined {
  return ('address' in include ? git : npm).get(include.name);
}

function getPinnedRevision(pin: GitPin | PackagePin | undefined): string | null {
  if (!pin) return null;
  return 'commit' in pin ? pin.commit : pin.version;
}
