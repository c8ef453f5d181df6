import { distance } from 'fastest-levenshtein';

const MAX_NAME_LENGTH = 100;

/** Returns the candidate nearest to `word`, or undefined if none is close enough for `word` to be a typo of it. */
export function findNearestName(word: string, candidates: Iterable<string>): string | undefined {
  if (word.length > MAX_NAME_LENGTH) return undefined;
  const lowercaseWord = word.toLowerCase();
  let nearestName: string | undefined;
  let minDistance = (lowercaseWord.length < 5 ? 1 : 2) + 1;
  for (const candidate of candidates) {
    const editDistance = getEditDistance(lowercaseWord, candidate.toLowerCase());
    if (editDistance >= minDistance) continue;
    nearestName = candidate;
    minDistance = editDistance;
  }
  return nearestName;
}

/** Returns the Levenshtein distance, except that a transposition of two characters counts as 1. */
export function getEditDistance(a: string, b: string): number {
  const editDistance = distance(a, b);
  return editDistance === 2 && [...a].sort().join('') === [...b].sort().join('') ? 1 : editDistance;
}

/** Returns "Did you mean …?" if a candidate is close to `word`, otherwise `fallback`. */
export function suggestName(word: string, candidates: Iterable<string>, fallback: string): string {
  const nearestName = findNearestName(word, candidates);
  return nearestName === undefined ? fallback : `Did you mean "${nearestName}"?`;
}
