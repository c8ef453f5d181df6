// Files in the cache that only save time, and that their readers validate.
import { writeCacheFile } from '../system/write.ts';

/** Fewer files are hashed about as fast as a cached result is validated. */
export const MIN_CACHED_FILE_COUNT = 100;

interface DerivedFile {
  text: string;
  /** If false, the file is dropped when its directory no longer exists. */
  createsDirectory: boolean;
}

const pendingFiles = new Map<string, DerivedFile>();

/** Defers the write to `writeDerivedFiles`, because a command that only plans must write nothing. */
export function queueDerivedFile(path: string, file: DerivedFile): void {
  pendingFiles.set(path, file);
}

export function writeDerivedFiles(): void {
  for (const [path, { text, createsDirectory }] of pendingFiles) writeCacheFile(path, text, createsDirectory);
  pendingFiles.clear();
}
