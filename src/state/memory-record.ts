import { findProfileNameError } from '../source/names.ts';
import type { Content } from '../util/content.ts';
import { parseStored } from './formats.ts';
import { BASE_OWNER } from './memory-names.ts';
import type { StoredMemoryRecord } from './stored-types.ts';

const VERSION = 1;

/** Returns the record of a memory directory that `owner` owns. Base's directory has none. */
export function serializeMemoryRecord(owner: string): string | undefined {
  const stored: StoredMemoryRecord = { version: VERSION, profile: owner };
  return owner === BASE_OWNER ? undefined : `${JSON.stringify(stored)}\n`;
}

/** Returns the profile that the record names, or `undefined` if it is damaged. */
export function parseMemoryRecord(path: string, content: Content): string | undefined {
  const { profile } = (parseStored(path, content, VERSION) ?? {}) as Partial<StoredMemoryRecord>;
  return typeof profile === 'string' && !findProfileNameError(profile) ? profile : undefined;
}
