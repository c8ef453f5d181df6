import { join } from 'node:path';
import { getFingerprintFields, ignoreReadErrors, readText, statIfExists } from '../system/files.ts';
import { getUserCacheDirectory } from '../system/locations.ts';
import { hashContent } from '../util/content.ts';
import { hashDirectory, listPackageFiles } from './content-hash.ts';
import { MIN_CACHED_FILE_COUNT, queueDerivedFile } from './derived-files.ts';

/** The coarsest resolution of file times, that of FAT. A file may change again within it and keep its times. */
const TIME_RESOLUTION_MS = 2000;

/** Returns a text that changes with the content or mode of any file at `paths`. Undefined if one has just changed. */
export function fingerprintFiles(paths: Iterable<string>): string | undefined {
  const maxTimeMs = Date.now() - TIME_RESOLUTION_MS;
  const values: number[] = [];
  for (const path of paths) {
    const stats = statIfExists(path);
    if (stats && stats.ctimeMs > maxTimeMs) return undefined;
    values.push(...getFingerprintFields(stats));
  }
  return hashContent(Buffer.from(new Float64Array(values).buffer));
}

/** Returns `hashDirectory(directory)`, without reading a large package whose files are unchanged. */
export function hashInstalledPackage(directory: string): string {
  const files = listPackageFiles(directory);
  // A symlink is hashed by its text, which the metadata of its target does not cover.
  const isCacheable = files.length >= MIN_CACHED_FILE_COUNT && !files.some(({ isLink }) => isLink);
  const paths = files.map(({ path }) => `${directory}/${path}`);
  const metadataHash = isCacheable && fingerprintFiles(paths);
  if (!metadataHash) return hashDirectory(directory, files);
  const fingerprint = [metadataHash, ...paths].join('\0');
  const cachedHash = readCachedHash(directory, fingerprint);
  const hash = cachedHash ?? hashDirectory(directory, files);
  if (!cachedHash) saveCachedHash(directory, fingerprint, hash);
  return hash;
}

/** Returns the hash that was last saved for `subject`, if it was saved with `fingerprint`. */
export function readCachedHash(subject: string, fingerprint: string): string | undefined {
  const text = ignoreReadErrors(() => readText(getEntryPath(subject)));
  const hash = text?.split(' ')[0] ?? '';
  return text === formatEntry(fingerprint, hash) ? hash : undefined;
}

export function saveCachedHash(subject: string, fingerprint: string, hash: string): void {
  queueDerivedFile(getEntryPath(subject), { text: formatEntry(fingerprint, hash), createsDirectory: true });
}

function getEntryPath(subject: string): string {
  return join(getUserCacheDirectory(), 'hashes-1', hashContent(subject));
}

/** The checksum covers `hash` too, so a damaged or partly written entry matches no fingerprint. */
function formatEntry(fingerprint: string, hash: string): string {
  return `${hash} ${hashContent(`${hash}\0${fingerprint}`)}`;
}
