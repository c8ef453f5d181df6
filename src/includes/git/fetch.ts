import { join } from 'node:path';
import type { CachedInclude } from '../../reader/cached-include.ts';
import type { GitAddress } from '../../source/syntax/git-address.ts';
import type { GitPin } from '../../state/pins.ts';
import { lstatIfExists } from '../../system/files.ts';
import { Refusal } from '../../util/errors.ts';
import {
  getCachedGitDirectory,
  moveIfAbsent,
  openCachedInclude,
  type SavedInclude,
  saveInclude,
  withScratchDirectory,
} from './cache.ts';
import { downloadCommit, type RemoteOptions } from './download.ts';
import { FETCH_LIMITS, type FetchLimits } from './limits.ts';
import { readMarketplacePluginTree, type SourceDownloader } from './marketplace-tree.ts';
import { readTree } from './tree.ts';

export interface FetchOptions extends RemoteOptions {
  /** Called once, before the remote is contacted. Not called on a cache hit. */
  onFetchStart?: (address: GitAddress) => void;
  limits?: Partial<FetchLimits>;
}

/** Fetches the current commit of `address` and computes its pin. Always contacts the remote, never trusting the cache. */
export function fetchLatest(address: GitAddress, options: FetchOptions): Promise<CachedInclude> {
  return fetchIntoCache(address, undefined, options);
}

/** Returns the content that `pin` identifies, fetching it on a cache miss. Throws if the content does not match `pin`. */
export async function fetchPinned(address: GitAddress, pin: GitPin, options: FetchOptions): Promise<CachedInclude> {
  return openCachedInclude(address, pin) ?? fetchIntoCache(address, pin, options);
}

async function fetchIntoCache(
  address: GitAddress,
  pin: GitPin | undefined,
  options: FetchOptions,
): Promise<CachedInclude> {
  const limits = { ...FETCH_LIMITS, ...options.limits };
  const savedInclude = await withScratchDirectory(async (scratchDirectory) => {
    const downloadSource: SourceDownloader = async (source) => {
      options.onFetchStart?.(source);
      const gitDirectory = join(scratchDirectory, 'source.git');
      // The marketplace names this remote, not the user, so git restricts its transport.
      const sourceOptions = { ...options, isFromTeam: true };
      return {
        gitDirectory,
        commit: await downloadCommit(gitDirectory, source, pin?.sourceCommit, sourceOptions, limits),
      };
    };
    const saveCommit = async (gitDirectory: string, commit: string): Promise<SavedInclude> => {
      const tree = address.plugin
        ? await readMarketplacePluginTree(gitDirectory, commit, address, limits, downloadSource)
        : readTree(gitDirectory, commit, address, limits);
      return saveInclude(scratchDirectory, address, commit, tree);
    };
    if (pin && lstatIfExists(getCachedGitDirectory(pin.commit)))
      return saveCommit(getCachedGitDirectory(pin.commit), pin.commit);
    options.onFetchStart?.(address);
    const gitDirectory = join(scratchDirectory, 'objects.git');
    const commit = await downloadCommit(gitDirectory, address, pin?.commit, options, limits);
    const downloadedInclude = await saveCommit(gitDirectory, commit);
    moveIfAbsent(gitDirectory, getCachedGitDirectory(commit));
    return downloadedInclude;
  });
  if (pin && pin.sourceCommit !== savedInclude.pin.sourceCommit)
    throw new Refusal(`${address.canonical} does not match its pin: "sourceCommit" is missing or does not apply.`, [
      'Restore the pin from git, or run hatrack update.',
    ]);
  const cachedInclude = await fetchPinned(address, pin ?? savedInclude.pin, options);
  // The contents in memory were just hashed, so they need not be read and verified again.
  return { ...cachedInclude, read: (path) => savedInclude.contents.get(path) ?? cachedInclude.read(path) };
}
