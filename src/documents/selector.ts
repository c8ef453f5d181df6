/** The position of an entry in its file. */
export type Selector =
  | { type: 'file' }
  /** The frontmatter of a file of blocks. */
  | { type: 'head' }
  | { type: 'block'; id: string }
  | { type: 'entry'; keys: string[] }
  /** The element of the array at `keys` whose hash is `id`. An empty `id` selects the array. Hooks have a `matcher`. */
  | { type: 'element'; keys: string[]; id: string; matcher?: string };

export const WHOLE_FILE: Selector = { type: 'file' };

export function isJsonSelector(selector: Selector): selector is Extract<Selector, { keys: string[] }> {
  return selector.type === 'entry' || selector.type === 'element';
}

export function isHookSelector(selector: Selector): selector is Selector & { type: 'element'; matcher: string } {
  return selector.type === 'element' && selector.matcher !== undefined;
}

/** A cache, because a plan requests each key many times and a settings file can have hundreds of selectors. */
const jsonKeyCache = new WeakMap<Selector, string>();

export function getSelectorKey(selector: Selector): string {
  if (selector.type === 'file' || selector.type === 'head') return selector.type;
  if (selector.type === 'block') return `block ${selector.id}`;
  const cachedKey = jsonKeyCache.get(selector);
  if (cachedKey) return cachedKey;
  const key = `${JSON.stringify(selector.keys)}${selector.type === 'element' ? `#${selector.id}` : ''}`;
  jsonKeyCache.set(selector, key);
  return key;
}

/** Returns a JSON document that contains only `value`, at `selector`. */
export function nestSetting({ selector, value }: { selector: Selector & { keys: string[] }; value: unknown }): unknown {
  return selector.keys.reduceRight((inner, key) => ({ [key]: inner }), selector.type === 'element' ? [value] : value);
}
