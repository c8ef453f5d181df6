import { isDeepStrictEqual } from 'node:util';
import { diffArrays } from 'diff';
import { getValueAt, isObject } from '../util/json.ts';
import { detectLineEnding } from './line-endings.ts';
import { isJsonSelector, type Selector } from './selector.ts';

/** Replaces the base's elements from `start` up to, but excluding, `end` with `added`. */
interface Hunk<T> {
  start: number;
  end: number;
  added: T[];
}

class MergeConflictError extends Error {}

/** Diffing takes quadratic time, and texts with more changed lines than this are treated as conflicting. */
const MAX_CHANGED_LINES = 2000;

/** Merges the changes from `base` to `ours` and from `base` to `theirs`. Returns undefined if they overlap. */
export function mergeBodies(selector: Selector, base: string, ours: string, theirs: string): string | undefined {
  try {
    if (isJsonSelector(selector))
      return JSON.stringify(mergeValues(JSON.parse(base), JSON.parse(ours), JSON.parse(theirs)));
    const splitLines = (text: string): string[] => text.replace(/\r?\n$/, '').split(/\r?\n/);
    const lineEnding = detectLineEnding(theirs);
    const merged = mergeLists(splitLines(base), splitLines(ours), splitLines(theirs), () => {
      throw new MergeConflictError();
    });
    return merged.join(lineEnding) + (ours.endsWith('\n') ? lineEnding : '');
  } catch (error) {
    if (error instanceof MergeConflictError) return undefined;
    throw error;
  }
}

function mergeValues(base: unknown, ours: unknown, theirs: unknown): unknown {
  if (isDeepStrictEqual(base, ours) || isDeepStrictEqual(ours, theirs)) return theirs;
  if (isDeepStrictEqual(base, theirs)) return ours;
  if (Array.isArray(base) && Array.isArray(ours) && Array.isArray(theirs))
    return mergeLists(base, ours, theirs, mergeValues);
  if (!isObject(ours) || !isObject(theirs)) throw new MergeConflictError();
  const mergeMember = (key: string): unknown =>
    mergeValues(getValueAt(base, [key]), getValueAt(ours, [key]), getValueAt(theirs, [key]));
  return Object.fromEntries(Object.keys({ ...theirs, ...ours }).map((key) => [key, mergeMember(key)]));
}

/** Calls `mergeElement` if both sides replaced the same single element. */
function mergeLists<T>(base: T[], ours: T[], theirs: T[], mergeElement: (base: T, ours: T, theirs: T) => T): T[] {
  const hunks = [...computeHunks(base, ours), ...computeHunks(base, theirs)].sort(
    (a, b) => a.start - b.start || a.end - b.end,
  );
  const chunks: T[][] = [];
  let previousHunk: Hunk<T> | undefined;
  for (const hunk of hunks) {
    const isSameRange = previousHunk?.start === hunk.start && previousHunk.end === hunk.end;
    if (isSameRange && isDeepStrictEqual(previousHunk, hunk)) continue;
    if (
      isSameRange &&
      [hunk.end - hunk.start, hunk.added.length, previousHunk?.added.length].every((size) => size === 1)
    )
      chunks.push([mergeElement(base[hunk.start] as T, chunks.pop()?.[0] as T, hunk.added[0] as T)]);
    else if (isSameRange || hunk.start < (previousHunk?.end ?? 0)) throw new MergeConflictError();
    else chunks.push(base.slice(previousHunk?.end ?? 0, hunk.start), hunk.added);
    previousHunk = hunk;
  }
  return [...chunks, base.slice(previousHunk?.end ?? 0)].flat() as T[];
}

function computeHunks<T>(base: T[], changed: T[]): Hunk<T>[] {
  const changes = diffArrays(base, changed, { comparator: isDeepStrictEqual, maxEditLength: MAX_CHANGED_LINES });
  if (!changes) throw new MergeConflictError();
  const hunks: Hunk<T>[] = [];
  let position = 0;
  for (const { added, removed, value } of changes) {
    if ((added || removed) && hunks.at(-1)?.end !== position) hunks.push({ start: position, end: position, added: [] });
    if (!added) position += value.length;
    const hunk = hunks.at(-1) as Hunk<T>;
    if (added) hunk.added = value;
    else if (removed) hunk.end = position;
  }
  return hunks;
}
