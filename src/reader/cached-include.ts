import type { GitPin } from '../state/pins.ts';
import { toRelativePath } from '../util/paths.ts';
import type { FileListing } from './file-listing.ts';

/** The included directory of one commit, in the cache. */
export interface CachedInclude {
  pin: GitPin;
  /** Contains regular files only. Direct reads are not verified against `pin`: use `files` and `read`. */
  directory: string;
  /** Its paths are relative to `directory`. */
  files: FileListing;
  omitted: OmittedFile[];
  /** Set if patches change `files`, which then differ from what `pin` hashes. */
  patchHash?: string;
  /** Returns the bytes of a file in `files`. Throws if they do not match the pinned hash. */
  read(path: string): Buffer;
}

/** A tree entry that was not copied to the cache. `reason` completes a sentence after `path`: "is a submodule". */
export interface OmittedFile {
  path: string;
  reason: string;
}

/** Converts the absolute `path` to a key of `CachedInclude.files`. */
export function toIncludePath({ directory }: CachedInclude, path: string): string {
  return path.startsWith(directory)
    ? path.slice(directory.length + 1).replaceAll('\\', '/')
    : toRelativePath(directory, path);
}
