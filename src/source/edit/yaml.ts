import { isDeepStrictEqual } from 'node:util';
import * as yaml from 'yaml';
import { isObject } from '../../util/json.ts';
import { type DataPath, parseYamlDocument } from '../syntax/data.ts';

type Change = { path: DataPath; value: unknown };

const STRINGIFY_OPTIONS = { lineWidth: 0, flowCollectionPadding: false };

/**
 * Rewrites the YAML `body` from `oldValue` to `value`, preserving the comments and style of unchanged nodes. Returns
 * undefined if that would remove an anchor that is in use.
 */
export function rewriteYaml(body: string, oldValue: unknown, value: unknown): string | undefined {
  const document: yaml.Document = parseYamlDocument(body);
  const changes = collectChanges(document, [], oldValue, value);
  const splicedBody = spliceScalars(body, document, changes);
  if (splicedBody !== undefined) return splicedBody;
  try {
    for (const { path, value } of changes) {
      if (value === undefined) document.deleteIn(path);
      else document.setIn(path, document.createNode(value));
    }
    return document.toString(STRINGIFY_OPTIONS).trimEnd();
  } catch {
    return undefined;
  }
}

function collectChanges(document: yaml.Document, path: DataPath, before: unknown, after: unknown): Change[] {
  if (isDeepStrictEqual(before, after)) return [];
  const node = document.getIn(path, true);
  if (Array.isArray(before) && Array.isArray(after) && yaml.isSeq(node) && before.length <= after.length)
    return after.flatMap((element, index) => collectChanges(document, [...path, index], before[index], element));
  if (!isObject(before) || !isObject(after) || !yaml.isMap(node)) return [{ path, value: after }];
  const keys = Object.keys({ ...before, ...after });
  return keys.flatMap((key) => collectChanges(document, [...path, key], before[key], after[key]));
}

/**
 * Applies `changes` as text splices, which preserves all other bytes. Returns undefined unless each replaces a
 * single-line scalar.
 */
function spliceScalars(body: string, document: yaml.Document, changes: Change[]): string | undefined {
  const splices: { start: number; end: number; text: string }[] = [];
  for (const { path, value } of changes) {
    const node = document.getIn(path, true);
    const [start = 0, end = 0] = (yaml.isScalar(node) && node.range) || [];
    if (start === end || body.slice(start, end).includes('\n') || value === undefined || typeof value === 'object')
      return undefined;
    const isUnquoted = typeof value === 'string' && !/^["']/.test(body[start] as string) && !/[,[\]{}\n]/.test(value);
    splices.push({
      start,
      end,
      text: isUnquoted ? yaml.stringify(value, STRINGIFY_OPTIONS).trimEnd() : JSON.stringify(value),
    });
  }
  splices.sort((a, b) => b.start - a.start);
  return splices.reduce((result, { start, end, text }) => result.slice(0, start) + text + result.slice(end), body);
}
