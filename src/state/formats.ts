import type { Content } from '../util/content.ts';
import { Refusal } from '../util/errors.ts';
import { isObject, parseJson } from '../util/json.ts';

/**
 * Parses a stored JSON file. Returns undefined if `content` is damaged, and throws if its format is newer than
 * `supportedVersion`.
 */
export function parseStored(
  path: string,
  content: Content,
  supportedVersion: number,
): Record<string, unknown> | undefined {
  let value: unknown;
  try {
    value = parseJson(content);
  } catch {
    return undefined;
  }
  if (!isObject(value) || typeof value.version !== 'number') return undefined;
  assertSupportedVersion(path, value.version, supportedVersion);
  return value;
}

export function assertSupportedVersion(path: string, version: number, supportedVersion: number): void {
  if (version <= supportedVersion) return;
  throw new Refusal(
    `${path} was written by a newer hatrack (format version ${version}; this version supports ${supportedVersion}).`,
    ['Upgrade hatrack.'],
  );
}

export function sortByKey<T>(values: Record<string, T>): Record<string, T> {
  return Object.fromEntries(Object.entries(values).sort(([a], [b]) => (a < b ? -1 : 1)));
}

export function isStringArray(value: unknown): value is string[] {
  return Array.isArray(value) && value.every((element) => typeof element === 'string');
}

export function mapValues<From, To>(values: Record<string, From>, convert: (value: From) => To): Record<string, To> {
  return Object.fromEntries(Object.entries(values).map(([key, value]) => [key, convert(value)]));
}
