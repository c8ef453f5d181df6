import { posix } from 'node:path';
import fastGlob from 'fast-glob';
import { listMatchingPaths } from '../system/glob.ts';
import { compileGlob } from '../util/glob.ts';

const MAX_PATTERN_LENGTH = 250;
const MAX_BRACE_EXPANSIONS = 1000;
const ALPHABET_LENGTH = 26;

/** Returns the base directories of `pattern`, or undefined if it exceeds the length or brace expansion limit. */
export function getGlobBases(pattern: string): string[] | undefined {
  const braceGroups = pattern.split('{').slice(1);
  const expansionCount = braceGroups.reduce((product, group) => product * estimateAlternativeCount(group), 1);
  if (pattern.length > MAX_PATTERN_LENGTH || expansionCount > MAX_BRACE_EXPANSIONS) return undefined;
  return fastGlob.generateTasks(pattern).map((task) => task.base);
}

/** `braceGroup` is the text after a "{". A non-numeric range such as `a..z` counts as the whole alphabet. */
function estimateAlternativeCount(braceGroup: string): number {
  const range = /^(-?\w+)\.\.(-?\w+)/.exec(braceGroup);
  return range ? Math.abs(Number(range[2]) - Number(range[1])) + 1 || ALPHABET_LENGTH : braceGroup.split(',').length;
}

export function hasExtglob(pattern: string): boolean {
  return /(?<!\\)[?*+@!]\(/.test(pattern);
}

/**
 * Returns the sorted paths, relative to `cwd`, that match `pattern`. fast-glob only expands braces and lists candidates:
 * its regular expressions could backtrack exponentially on a user's wildcards.
 */
export function matchGlob(pattern: string, cwd: string): string[] {
  const ignore = ['**/.git', '**/node_modules'];
  const paths = fastGlob
    .generateTasks(pattern)
    .flatMap(({ positive }) => positive)
    .flatMap((expansion) => {
      const isMatch = compileGlob(posix.normalize(expansion).replace(/\/$/, ''), { hasEscapes: true });
      return listMatchingPaths({ pattern: widenGlob(expansion), cwd, ignore }).filter((path) =>
        isMatch(posix.normalize(path)),
      );
    });
  return [...new Set(paths)].sort();
}

/** Returns a superset of `pattern` with at most one star per segment and at most one globstar. */
function widenGlob(pattern: string): string {
  const segments = pattern
    .split('/')
    .map((segment) => (segment !== '**' && /[*?[{(|\\]/.test(segment) ? '*' : segment));
  const globstarIndex = segments.indexOf('**');
  if (globstarIndex >= 0) segments.splice(globstarIndex + 1, Infinity, pattern.endsWith('/') ? '*/' : '*');
  return segments.join('/');
}
