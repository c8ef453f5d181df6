import type { FetchOptions } from '../includes/git/fetch.ts';
import { NotCachedError } from '../includes/pins.ts';
import { printLines, writeText } from './print.ts';
import { isTerminal } from './style.ts';

/** Returns fetch options that print the host before each fetch, and show git's progress on a terminal. */
export function createFetchOptions(fromTeam: boolean): FetchOptions {
  return {
    isFromTeam: fromTeam,
    terminal: isTerminal(2) && isTerminal(0) ? { write: (text) => writeText(2, text) } : undefined,
    onFetchStart: ({ canonical, host }) => printLines(2, [`Fetching ${canonical} from ${host}`]),
  };
}

/**
 * Runs `operation`. On `NotCachedError`, fetches the include and retries, so `operation` must read the source before
 * it has any side effect.
 */
export async function withAutomaticFetch<T>(operation: () => T | Promise<T>): Promise<T> {
  try {
    return await operation();
  } catch (error) {
    if (!(error instanceof NotCachedError)) throw error;
    const { fetchPinned } = await import('../includes/git/fetch.ts');
    await fetchPinned(error.address, error.pin, createFetchOptions(error.isFromTeam));
    return withAutomaticFetch(operation);
  }
}
