// The rules for a git include that a fetched source declares.

import type { CachedInclude } from '../reader/cached-include.ts';
import type { IncludeTree } from '../reader/read-source.ts';
import type { AddressError, GitAddress } from '../source/syntax/git-address.ts';
import { type GitPin, parsePins } from '../state/pins.ts';
import { Refusal } from '../util/errors.ts';
import { PINS_PATH } from '../util/file-names.ts';
import { getCachedGitDirectory, measureDirectory } from './git/cache.ts';
import { FETCH_LIMITS, formatMebibytes, MAX_NESTED_INCLUDES } from './git/limits.ts';

export function createIncludeTree(name: string): IncludeTree {
  return { name, nestedLines: new Set(), directories: new Set(), fileCount: 0, contentBytes: 0, downloadBytes: 0 };
}

/** Returns the pin that `parent`, fetched from `parentAddress`, commits for `address`, or why it cannot be included. */
export function findNestedPin(
  parent: CachedInclude,
  parentAddress: GitAddress,
  address: GitAddress,
): GitPin | AddressError {
  const transportError = checkNestedTransport(parentAddress, address);
  if (transportError) return transportError;
  const hint = `Its maintainers must run hatrack update there, and commit ${PINS_PATH} in the included directory.`;
  const content = parent.files.has(PINS_PATH) ? parent.read(PINS_PATH) : undefined;
  try {
    const pin = parsePins(`${PINS_PATH} of ${parentAddress.canonical}`, content).git.get(address.canonical);
    return pin ?? { message: `${parentAddress.canonical} commits no pin for ${address.canonical}.`, hint };
  } catch (error) {
    if (error instanceof Refusal) return { message: error.message, hint };
    throw error;
  }
}

/** Returns an error if the content of a remote `parentAddress` names a local `address`. */
export function checkNestedTransport(parentAddress: GitAddress, address: GitAddress): AddressError | undefined {
  // `protocol.file.allow = always` is meant for the user's repositories, and git cannot tell who wrote a URL.
  if (!isFileAddress(address) || isFileAddress(parentAddress)) return undefined;
  return {
    message: `A source from ${parentAddress.host} cannot include a repository on this machine.`,
    hint: `Ask the maintainers of ${parentAddress.canonical} to name a remote repository.`,
  };
}

function isFileAddress({ url }: GitAddress): boolean {
  return url.startsWith('file:');
}

/** Adds the size of `include` to the totals of `tree`. Each cache directory counts once. */
export function addToIncludeTree(tree: IncludeTree, include: CachedInclude): void {
  const measureOnce = (directory: string): number => {
    if (tree.directories.has(directory)) return 0;
    tree.directories.add(directory);
    return measureDirectory(directory);
  };
  if (!tree.directories.has(include.directory)) tree.fileCount += include.files.size;
  tree.contentBytes += measureOnce(include.directory);
  tree.downloadBytes += measureOnce(getCachedGitDirectory(include.pin.commit));
}

/** Returns an error for the first limit that the totals of `tree` exceed. */
export function checkTreeLimits(tree: IncludeTree): AddressError | undefined {
  const { maxTreeEntries, maxIncludeBytes, maxDownloadBytes } = FETCH_LIMITS;
  const [, limit] =
    (
      [
        [tree.nestedLines.size > MAX_NESTED_INCLUDES, `${MAX_NESTED_INCLUDES} nested git includes`],
        [tree.fileCount > maxTreeEntries, `${maxTreeEntries} files`],
        [tree.contentBytes > maxIncludeBytes, formatMebibytes(maxIncludeBytes)],
        [tree.downloadBytes > maxDownloadBytes, `${formatMebibytes(maxDownloadBytes)} of downloads`],
      ] as const
    ).find(([isExceeded]) => isExceeded) ?? [];
  if (!limit) return undefined;
  return {
    message: `${tree.name} and its includes exceed the limit of ${limit}.`,
    hint: 'Include a smaller part of it, with path:/directory after the "#".',
  };
}
