/**
 * Inserts each member of `added` before the member of `existing` that follows it in `order`, so that the result does
 * not depend on the sequence of earlier edits.
 */
export function interleaveMembers<T>(existing: [string, T][], added: Map<string, T>, order: string[]): [string, T][] {
  const existingKeys = new Set(existing.map(([key]) => key));
  const insertionsByKey = new Map<string, [string, T][]>();
  let pending: [string, T][] = [];
  for (const key of new Set([...order, ...added.keys()])) {
    if (added.has(key)) pending.push([key, added.get(key) as T]);
    else if (existingKeys.has(key)) {
      insertionsByKey.set(key, pending);
      pending = [];
    }
  }
  const merged = existing.flatMap((member) => {
    const insertions = insertionsByKey.get(member[0]) ?? [];
    insertionsByKey.delete(member[0]);
    return [...insertions, member];
  });
  return [...merged, ...pending];
}
