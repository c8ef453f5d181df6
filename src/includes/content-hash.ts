import { hash } from 'node:crypto';
import { join } from 'node:path';
import { computeTextDigest } from '../documents/digest.ts';
import { formatListing, type ListedFile } from '../reader/file-listing.ts';
import { normalizeUnicode } from '../source/names.ts';
import { listDirectory, readFile, readLink } from '../system/files.ts';

/** Names that a package manager, git or the operating system adds to a package. */
const UNHASHED_NAMES = ['node_modules', '.git', '.DS_Store', 'Thumbs.db'];

export function hashFileBytes(bytes: Uint8Array): string {
  return hash('sha256', bytes);
}

export function hashListing(files: ListedFile[]): string {
  return hashListingText(formatListing(files));
}

/** Returns the pin hash of a result of `formatListing`. */
export function hashListingText(text: string | Uint8Array): string {
  return `sha256:${hash('sha256', text)}`;
}

/**
 * Returns the pin hash of the package installed in `directory`. It ignores line endings and the executable bit, so it
 * is equal on every platform. A symlink is hashed by its target text and is not followed.
 */
export function hashDirectory(directory: string, files = listPackageFiles(directory)): string {
  return hashListing(
    files.map(({ path, isLink }) => {
      const absolutePath = join(directory, path);
      const content = isLink ? readLink(absolutePath).replaceAll('\\', '/') : readFile(absolutePath);
      return { path: normalizeUnicode(path), executable: false, hash: computeTextDigest(path, content) };
    }),
  );
}

/** Lists the files and symlinks that `hashDirectory` hashes, by their paths relative to `directory`. */
export function listPackageFiles(directory: string, prefix = ''): { path: string; isLink: boolean }[] {
  return listDirectory(join(directory, prefix)).flatMap((child) => {
    const path = prefix + child.name;
    if (UNHASHED_NAMES.includes(child.name)) return [];
    if (child.isDirectory()) return listPackageFiles(directory, `${path}/`);
    return child.isFile() || child.isSymbolicLink() ? { path, isLink: !child.isFile() } : [];
  });
}
