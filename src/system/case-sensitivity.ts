import { basename, dirname, join } from 'node:path';
import { foldCase } from '../util/paths.ts';
import { listDirectory, lstatIfExists, readDirectory, statIfExists } from './files.ts';

/**
 * Whether the file system that contains `path` is case-insensitive. `path` need not exist, and nothing is written: the
 * probe looks up a case variant of a sibling. Inode numbers are unreliable, as FUSE assigns one to each variant.
 */
export function isCaseInsensitive(path: string): boolean {
  const directory = dirname(path);
  const stats = statIfExists(directory);
  const names = stats?.isDirectory() ? readDirectory(directory).map(({ name }) => name) : [];
  for (const name of names) {
    const variant = swapAsciiCase(name);
    if (variant === name) continue;
    if (lstatIfExists(join(directory, variant))) return !names.includes(variant);
    // Another process may have removed the entry since it was listed.
    if (lstatIfExists(join(directory, name))) return false;
  }
  // An empty file system cannot be probed. Assume case-insensitive, which never causes an overwrite.
  const isMountPoint =
    directory === dirname(directory) || (stats && stats.dev !== statIfExists(dirname(directory))?.dev);
  return isMountPoint || isCaseInsensitive(directory);
}

/** Maps the `paths` that refer to the same file to a shared key. Probes only paths that differ in case alone. */
export function findCaseAliases(paths: string[]): Map<string, string> {
  const collisions = [...Map.groupBy(new Set(paths), foldCase)].filter(([, variants]) => variants.length > 1);
  return new Map(
    collisions.flatMap(([key, variants]) => variants.filter(isCaseInsensitive).map((path) => [path, key] as const)),
  );
}

/**
 * Whether the parent directory lists any case variant of `path`. FUSE caches each variant separately, so `lstat`
 * briefly still finds a file that was removed through another variant.
 */
export function isListedInParent(path: string): boolean {
  const key = foldCase(basename(path));
  return listDirectory(dirname(path)).some(({ name }) => foldCase(name) === key);
}

/** Swaps only ASCII letters, because file systems fold other letters differently. */
function swapAsciiCase(name: string): string {
  return name.replace(/[a-z]/gi, (letter) => (letter < 'a' ? letter.toLowerCase() : letter.toUpperCase()));
}
