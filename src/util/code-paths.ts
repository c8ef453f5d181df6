/** `cli/start.ts` is a separate bundle, so the two share the set through a global symbol. */
const CODE_PATHS = Symbol.for('hatrack.codePaths');

/** Returns the names of the optional features whose code this process has run. The first runs of each extend the code cache. */
export function getUsedCodePaths(): Set<string> {
  const globals = globalThis as { [CODE_PATHS]?: Set<string> };
  globals[CODE_PATHS] ??= new Set();
  return globals[CODE_PATHS];
}
