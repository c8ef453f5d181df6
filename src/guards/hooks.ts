import { readFrontmatterField, splitFrontmatter } from '../documents/frontmatter.ts';
import { type Content, isLargeContent, toText } from '../util/content.ts';
import { asArray, asObject, asString, getValueAt } from '../util/json.ts';

/** One handler of a `hooks` setting. */
export interface Hook {
  event: string;
  /** Empty if the hook has no matcher. */
  matcher: string;
  /** `event`, or `event:matcher`. */
  name: string;
  handler: unknown;
}

/** Lists the handlers in `hooksByEvent`, the value of a `hooks` setting. Malformed entries are skipped. */
export function listHooks(hooksByEvent: unknown): Hook[] {
  return Object.entries(asObject(hooksByEvent)).flatMap(([event, groups]) =>
    asArray(groups).flatMap((group) => {
      const matcher = asString(getValueAt(group, ['matcher']));
      const name = matcher ? `${event}:${matcher}` : event;
      return asArray(getValueAt(group, ['hooks'])).map((handler) => ({ event, matcher, name, handler }));
    }),
  );
}

/** Lists the handlers in `hooks`: a `hooks` setting, its list for one event, a matcher group, or a single handler. */
export function listHandlers(hooks: unknown): unknown[] {
  if (typeof hooks !== 'object' || hooks === null) return [];
  return typeof getValueAt(hooks, ['type']) === 'string' ? [hooks] : Object.values(hooks).flatMap(listHandlers);
}

/** Returns the text of the frontmatter field `key` of an agent, skill or command, with LF line endings. */
export function readItemField(content: Content | undefined, key: string): string | undefined {
  if (content === undefined || isLargeContent(content)) return undefined;
  return readFrontmatterField(splitFrontmatter(toText(content)).fields, key)?.replaceAll('\r', '');
}

/** Returns the scalar values of `key` in `hook`, which is a JSON value or the text of a `hooks` frontmatter field. */
export function listHookFieldValues(hook: unknown, key: string): string[] {
  if (typeof hook === 'string') {
    const field = new RegExp(String.raw`\b${key}["']?[ \t]*:[ \t]*(?:"((?:[^"\\\n]|\\.)*)"|'([^'\n]*)'|([^\n]+))`, 'g');
    return [...hook.matchAll(field)].map(
      ([, doubleQuoted, singleQuoted, plain = '']) =>
        doubleQuoted?.replace(/\\(["\\])/g, '$1') ??
        singleQuoted ??
        plain.replace(/(,| #|(?<!\$\{\w+)\}).*/, '').trim(),
    );
  }
  if (typeof hook !== 'object' || hook === null) return [];
  return Object.entries(hook).flatMap(([name, value]) => {
    if (typeof value !== 'string') return listHookFieldValues(value, key);
    return name === key ? [value] : [];
  });
}
