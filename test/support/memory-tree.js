import { resolve } from 'node:path';
import { overlayFiles } from '../../src/session/file-tree.ts';

const EMPTY_TREE = { read: () => undefined, list: () => [], stat: () => undefined, readLink: () => undefined };

/** Returns a `FileTree` of `files`, whose paths are relative to `directory`. An object is stored as JSON. */
export function createMemoryTree(directory, files) {
  const entries = Object.entries(files).map(([path, content]) => [
    resolve(directory, path),
    { content: typeof content === 'string' ? content : JSON.stringify(content) },
  ]);
  return overlayFiles(EMPTY_TREE, new Map(entries));
}
