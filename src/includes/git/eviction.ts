import { writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { CachedInclude } from '../../reader/cached-include.ts';
import type { GitAddress } from '../../source/syntax/git-address.ts';
import { getModifiedTime, ignoreReadErrors, listDirectory, readText } from '../../system/files.ts';
import { removeFile } from '../../system/write.ts';
import { getCommitsDirectory, moveIfAbsent, withScratchDirectory } from './cache.ts';
import { type FetchOptions, fetchLatest } from './fetch.ts';

/** Marks a cached commit that has not been seen in a pins file. It lists, NUL-terminated, the files that may pin it. */
const CANDIDATE_FILE_NAME = 'candidate';
/** The number of unpinned commits of earlier commands that stay, for a command that is still running. */
const RETAINED_CANDIDATE_COUNT = 2;

/** The commits that this process has fetched, and may still pin. */
const fetchedCommits = new Set<string>();

/**
 * Fetches the current commit of `address` for the pins file at `pinsPath`, and evicts the commits that earlier commands
 * fetched and never pinned. A commit that was pinned once stays, because `undo` or another branch may need it offline.
 */
export async function fetchCandidate(
  address: GitAddress,
  pinsPath: string,
  options: FetchOptions,
): Promise<CachedInclude> {
  const cachedCommits = listDirectory(getCommitsDirectory()).map(({ name }) => name);
  const include = await fetchLatest(address, options);
  const { commit } = include.pin;
  fetchedCommits.add(commit);
  const pinsPaths = cachedCommits.includes(commit) ? readCandidatePinsPaths(commit) : [];
  if (pinsPaths && !pinsPaths.includes(pinsPath))
    writeFileSync(getCandidatePath(commit), `${pinsPath}\0`, { flag: 'a' });
  await evictUnpinnedCommits(cachedCommits.filter((cachedCommit) => !fetchedCommits.has(cachedCommit)));
  return include;
}

function getCandidatePath(commit: string): string {
  return join(getCommitsDirectory(), commit, CANDIDATE_FILE_NAME);
}

/** Returns undefined if `commit` is not a candidate. */
function readCandidatePinsPaths(commit: string): string[] | undefined {
  return readText(getCandidatePath(commit))?.split('\0').slice(0, -1);
}

async function evictUnpinnedCommits(commits: string[]): Promise<void> {
  const unpinnedPaths: string[] = [];
  for (const commit of commits) {
    const pinsPaths = readCandidatePinsPaths(commit);
    const isPinned = pinsPaths?.some((path) => ignoreReadErrors(() => readText(path))?.includes(commit));
    if (isPinned) removeFile(getCandidatePath(commit));
    else if (pinsPaths) unpinnedPaths.push(getCandidatePath(commit));
  }
  const evictedPaths = unpinnedPaths
    .sort((a, b) => getModifiedTime(b) - getModifiedTime(a))
    .slice(RETAINED_CANDIDATE_COUNT);
  // Each directory leaves the cache by one rename, so that no partial include remains.
  for (const path of evictedPaths)
    await withScratchDirectory(async (scratchDirectory) =>
      moveIfAbsent(dirname(path), join(scratchDirectory, 'evicted')),
    );
}
