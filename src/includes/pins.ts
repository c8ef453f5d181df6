import { join } from 'node:path';
import type { IncludeLoadContext, SourceLocation } from '../reader/read-source.ts';
import type { NameReference } from '../source/model.ts';
import { createErrorAt } from '../source/problems.ts';
import type { AddressError, GitAddress } from '../source/syntax/git-address.ts';
import { type GitPin, type Pins, parsePins } from '../state/pins.ts';
import { readBytes } from '../system/files.ts';
import { Refusal } from '../util/errors.ts';
import { SOURCE_FILE_NAME } from '../util/file-names.ts';
import { quoteShellWord } from '../util/text.ts';
import { applyIncludePatches } from './apply-patches.ts';
import { openCachedInclude } from './git/cache.ts';
import { addToIncludeTree, checkTreeLimits, createIncludeTree, findNestedPin } from './nested-includes.ts';

/** Aborts a load at a pinned commit that is not cached, so that the caller can fetch it and load again. */
export class NotCachedError extends Refusal {
  readonly address: GitAddress;
  readonly pin: GitPin;
  readonly isFromTeam: boolean;

  constructor(address: GitAddress, pin: GitPin, isFromTeam: boolean) {
    super(`${address.canonical} is not fetched yet.`);
    this.address = address;
    this.pin = pin;
    this.isFromTeam = isFromTeam;
  }
}

let isFetchingAllowed = false;

/** Makes later loads throw `NotCachedError` for an uncached pinned commit instead of reporting a problem. */
export function allowFetching(): void {
  isFetchingAllowed = true;
}

/**
 * Returns the root location of the git include `address`. Reports a problem instead if it is unpinned or uncached, or
 * if `parent` is fetched and may not include it.
 */
export function locateGitInclude(
  loadContext: IncludeLoadContext,
  parent: SourceLocation,
  line: NameReference,
  address: GitAddress,
): SourceLocation | undefined {
  const reportError = ({ message, hint }: AddressError): undefined => {
    loadContext.problems.push(createErrorAt(line, message, hint));
    loadContext.isPartial = true;
  };
  const name = address.canonical;
  // A fetched source has a boundary too, so git restricts its transports even under a personal source.
  const isFromTeam = parent.boundary !== undefined;
  const { cachedInclude: parentInclude, gitOrigin: parentOrigin } = parent;
  const tree = parentOrigin?.tree ?? createIncludeTree(name);
  let pin: GitPin | AddressError;
  if (parentInclude && parentOrigin) {
    // An exceeded limit has been reported at an earlier line.
    if (checkTreeLimits(tree)) return undefined;
    tree.nestedLines.add(`${parent.path}:${line.line}`);
    addToIncludeTree(tree, parentInclude);
    pin = checkTreeLimits(tree) ?? findNestedPin(parentInclude, parentOrigin.address, address);
  } else {
    loadContext.pinnableIncludes.push({ line, pinsPath: parent.pinsPath, name, address, isFromTeam });
    if (loadContext.skipsGitIncludes) {
      loadContext.isPartial = true;
      return undefined;
    }
    pin = loadPins(loadContext, parent.pinsPath).git.get(name) ?? {
      message: `${name} has no pin.`,
      hint: `Run hatrack update ${quoteShellWord(name)}, which fetches and pins it.`,
    };
  }
  if ('message' in pin) return reportError(pin);
  const storedInclude = openCachedInclude(address, pin);
  const fetchedInclude = loadContext.fetchedIncludes?.find(
    (include) => include.directory === storedInclude?.directory && include.pin.hash === storedInclude.pin.hash,
  );
  const cachedInclude = fetchedInclude ?? storedInclude;
  if (!cachedInclude && isFetchingAllowed) throw new NotCachedError(address, pin, isFromTeam);
  if (!cachedInclude)
    return reportError({
      message: `${name} is not fetched yet.`,
      hint: 'Run hatrack deploy, which fetches the pinned commit.',
    });
  if (parentOrigin) addToIncludeTree(tree, cachedInclude);
  const limitError = checkTreeLimits(tree);
  if (limitError) return reportError(limitError);
  // The label omits the ref, so that a change of tag does not change the markers in team files.
  const label = [name.split('#')[0], address.path, address.plugin].filter(Boolean).join('/');
  return {
    ...parent,
    label: `${label}/${SOURCE_FILE_NAME}`,
    path: join(cachedInclude.directory, SOURCE_FILE_NAME),
    directory: '.',
    boundary: cachedInclude.directory,
    isPackaged: true,
    ...applyIncludePatches(loadContext, parent, line, { address, label }, cachedInclude),
    gitOrigin: { address, tree },
  };
}

export function loadPins({ pinsByPath, drafts, files }: IncludeLoadContext, pinsPath: string): Pins {
  return pinsByPath.getOrInsertComputed(pinsPath, () => {
    files.push(pinsPath);
    return parsePins(pinsPath, drafts.has(pinsPath) ? drafts.get(pinsPath)?.content : readBytes(pinsPath));
  });
}
