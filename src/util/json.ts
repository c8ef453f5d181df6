import { type Content, hashContent, LARGE_TEXT_LENGTH, splitByteOrderMark, toText } from './content.ts';
import { MalformedDocumentError } from './errors.ts';

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Hashing, merging and printing are recursive. The limit allows a source's 64 levels below any key. */
const MAX_JSON_DEPTH = 256;

/** The caller prepends the file's path to `message`. */
export class JsonDepthError extends MalformedDocumentError {
  override message = `is nested deeper than the limit of ${MAX_JSON_DEPTH} levels`;
}

/** Parses JSON that hatrack did not just serialize. Throws `SyntaxError` or `JsonDepthError`. */
export function parseJson(content: Content): unknown {
  const value = JSON.parse(splitByteOrderMark(toText(content))[1]);
  checkDepth(value, 1);
  return value;
}

let lastLargeParse: { text: string; value: unknown } | undefined;

/**
 * Like `parseJson`, but reuses the value of the last large text, because `.claude.json` can have many megabytes. The
 * caller must not mutate the result.
 */
export function parseSharedJson(content: Content): unknown {
  const text = toText(content);
  if (lastLargeParse?.text === text) return lastLargeParse.value;
  const value = parseJson(text);
  if (text.length >= LARGE_TEXT_LENGTH) lastLargeParse = { text, value };
  return value;
}

function checkDepth(value: unknown, depth: number): void {
  if (typeof value !== 'object' || value === null) return;
  if (depth > MAX_JSON_DEPTH) throw new JsonDepthError();
  if (Array.isArray(value)) for (let index = 0; index < value.length; index++) checkDepth(value[index], depth + 1);
  else for (const key in value) checkDepth((value as JsonObject)[key], depth + 1);
}

/** Returns a hash of `value` that is independent of key order. */
export function hashJson(value: unknown): string {
  const sortKeys = (_: string, member: unknown): unknown =>
    isObject(member) ? Object.fromEntries(Object.entries(member).sort(([a], [b]) => (a < b ? -1 : 1))) : member;
  return hashContent(JSON.stringify(value, sortKeys));
}

export function getValueAt(root: unknown, keys: (string | number)[]): unknown {
  const getMember = (value: unknown, key: string | number): unknown =>
    typeof value === 'object' && value && Object.hasOwn(value, key) ? Reflect.get(value, key) : undefined;
  return keys.reduce(getMember, root);
}

export function tryParseJson(content: Content | undefined, parse = parseJson): unknown {
  try {
    return parse(content ?? '');
  } catch {
    return undefined;
  }
}

export type KeyPath = (string | number)[];

/** A JSON object written by the client, with an unvalidated shape. */
export type JsonObject = Record<string, unknown>;

export function asObject(value: unknown): JsonObject {
  return isObject(value) ? value : {};
}

export function asArray(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}

export function asString(value: unknown): string {
  return typeof value === 'string' ? value : '';
}

/** Returns `value` if it is an array of strings, otherwise undefined. */
export function asStringArray(value: unknown): string[] | undefined {
  return Array.isArray(value) && value.every((item) => typeof item === 'string') ? value : undefined;
}
