import { dirname, posix } from 'node:path';
import { type CachedInclude, toIncludePath } from '../reader/cached-include.ts';
import { normalizeSourceText } from '../reader/read-source.ts';
import { mapImports, parseImportPath } from '../source/imports.ts';
import { MAX_IMPORT_DEPTH } from '../source/limits.ts';

/**
 * Returns `body` followed by the text of each file of `cachedInclude` that it imports. The imports are inlined because
 * generated files must not refer to a path in the cache.
 */
export function inlineFetchedImports(cachedInclude: CachedInclude, sourcePath: string, body: string): string {
  const visitedPaths = new Set<string>();
  const inlineImports = (text: string, directory: string, depth: number): string => {
    const newPaths: string[] = [];
    // A NUL prefix tags each inlined import, so that its "@" can be removed afterwards.
    const taggedText = mapImports(text, (importText) => {
      const path = posix.join(directory, parseImportPath(importText));
      if (!cachedInclude.files.has(path) || depth >= MAX_IMPORT_DEPTH) return importText;
      if (!visitedPaths.has(path)) newPaths.push(path);
      visitedPaths.add(path);
      return `\0${path}`;
    });
    const importedTexts = newPaths.flatMap((path) => {
      const content = normalizeSourceText(cachedInclude.read(path).toString()).trim();
      if (content.includes('\0')) return [];
      return `Contents of ${path}:\n\n${inlineImports(content, posix.dirname(path), depth + 1)}`;
    });
    return [taggedText.replaceAll('@\0', ''), ...importedTexts].join('\n\n');
  };
  return inlineImports(body, toIncludePath(cachedInclude, dirname(sourcePath)), 0);
}
