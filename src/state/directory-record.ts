import { WHOLE_FILE } from '../documents/selector.ts';
import type { Address, AppliedRecord } from '../ownership/entries.ts';
import type { LayerName } from '../ownership/layers.ts';
import type { Content } from '../util/content.ts';
import { isObject } from '../util/json.ts';
import { isStringArray, parseStored } from './formats.ts';
import { migrateDirectoryFile } from './migrations.ts';
import type { StoredDirectoryFile, StoredDirectoryRecord } from './stored-types.ts';

const VERSION = 2;

/**
 * Parses the record of a session or plugin directory. Returns undefined if `text` is damaged or lists a path outside
 * the directory.
 */
export function parseDirectoryRecord(
  recordPath: string,
  text: string,
  layer: LayerName,
  readContent: (path: string) => Content | undefined,
): AppliedRecord[] | undefined {
  const stored = parseStored(recordPath, text, VERSION);
  if (!isObject(stored?.files)) return undefined;
  const entries = Object.entries(stored.files);
  if (entries.some(([path]) => /(^|[\\/])\.{0,2}([\\/]|$)|\0/.test(path))) return undefined;
  const records: AppliedRecord[] = [];
  for (const [path, entry] of entries) {
    const address: Address = { layer, path, selector: WHOLE_FILE };
    const storedFile = stored.version === VERSION ? entry : migrateDirectoryFile(entry, address, readContent(path));
    if (!isStoredFile(storedFile)) return undefined;
    records.push({ ...address, hashes: storedFile.hashes, executable: storedFile.executable });
  }
  return records;
}

function isStoredFile(value: unknown): value is StoredDirectoryFile {
  return isObject(value) && isStringArray(value.hashes);
}

export function formatDirectoryRecord(records: AppliedRecord[]): string {
  const files = records.map((record): [string, StoredDirectoryFile] => [
    record.path,
    { hashes: record.hashes, executable: record.executable },
  ]);
  const stored: StoredDirectoryRecord = { version: VERSION, files: Object.fromEntries(files) };
  return `${JSON.stringify(stored)}\n`;
}
