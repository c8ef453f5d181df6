import type { Selector } from '../documents/selector.ts';
import type { AppliedRecord } from '../ownership/entries.ts';
import { LAYERS } from '../ownership/layers.ts';
import { isObject } from '../util/json.ts';
import { isStringArray } from './formats.ts';
import type { StoredRecord, StoredSelector } from './stored-types.ts';

export function isStoredRecord(value: unknown): value is StoredRecord {
  return (
    isObject(value) &&
    Object.hasOwn(LAYERS, String(value.layer)) &&
    typeof value.path === 'string' &&
    isStoredSelector(value.at) &&
    isStringArray(value.hashes)
  );
}

function isStoredSelector(value: unknown): value is StoredSelector {
  if (!isObject(value)) return false;
  if (value.type === 'file' || value.type === 'head') return true;
  if (value.type === 'block') return typeof value.id === 'string';
  return (
    isStringArray(value.keys) &&
    value.keys.length > 0 &&
    (value.type === 'entry' || (value.type === 'element' && typeof value.id === 'string'))
  );
}

export function toStoredRecord(record: AppliedRecord): StoredRecord {
  return {
    layer: record.layer,
    path: record.path,
    at: toStoredSelector(record.selector),
    hashes: record.hashes,
    executable: record.executable,
    others: record.siblingHookIds?.length ? record.siblingHookIds : undefined,
    personalOrigin: record.hasPersonalOrigin,
  };
}

export function fromStoredRecord(stored: StoredRecord): AppliedRecord {
  const record: AppliedRecord = {
    layer: stored.layer,
    path: stored.path,
    selector: fromStoredSelector(stored.at),
    hashes: stored.hashes,
  };
  // Records are merged by spreading, where an undefined property would overwrite a defined one.
  if (stored.executable !== undefined) record.executable = stored.executable;
  if (stored.others !== undefined) record.siblingHookIds = stored.others;
  if (stored.personalOrigin) record.hasPersonalOrigin = true;
  return record;
}

export function toStoredSelector(selector: Selector): StoredSelector {
  if (selector.type === 'block') return { type: 'block', id: selector.id };
  if (selector.type === 'entry') return { type: 'entry', keys: selector.keys };
  if (selector.type === 'element')
    return { type: 'element', keys: selector.keys, id: selector.id, matcher: selector.matcher };
  return { type: selector.type };
}

export function fromStoredSelector(stored: StoredSelector): Selector {
  if (stored.type === 'block') return { type: 'block', id: stored.id };
  if (stored.type === 'entry') return { type: 'entry', keys: stored.keys };
  if (stored.type !== 'element') return { type: stored.type };
  if (stored.matcher === undefined) return { type: 'element', keys: stored.keys, id: stored.id };
  return { type: 'element', keys: stored.keys, id: stored.id, matcher: stored.matcher };
}
