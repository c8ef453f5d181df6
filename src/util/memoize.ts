/** Returns a function that calls `compute` at most once for each `path`. */
export function memoizeByPath<Value>(compute: (path: string) => Value): (path: string) => Value {
  const cache = new Map<string, Value>();
  return (path) => cache.getOrInsertComputed(path, compute);
}
