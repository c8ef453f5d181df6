import { posix } from 'node:path';
import { mapOutsideFences } from './syntax/code-fences.ts';

/** The bounded repetitions prevent quadratic time and stack overflow on very long lines. */
const IMPORT_OR_CODE = /(?<!`)(`+)(?!`).{1,2000}?(?<!`)\1(?!`)|(?<=(?:^|\s)\*{0,3})@((?:[^\s\\*]|\\ ){1,2000})/g;
const FILE_PATH = /^\.\.?\/|\.(md|markdown|mdx|txt|json|ya?ml|toml)$/i;

/** Applies `transform` to the raw path of each `@import` outside code spans and fences. */
export function mapImports(text: string, transform: (rawPath: string) => string): string {
  if (!text.includes('@')) return text;
  const mapLine = (line: string): string =>
    line.replace(IMPORT_OR_CODE, (match, _, rawPath?: string) => (rawPath ? `@${transform(rawPath)}` : match));
  return mapOutsideFences(text, mapLine);
}

/** Lists the path of each `@import` outside code spans and fences. */
export function listImports(text: string): string[] {
  const paths: string[] = [];
  mapImports(text, (rawPath) => {
    paths.push(parseImportPath(rawPath));
    return rawPath;
  });
  return paths;
}

export function isFilePath(path: string): boolean {
  return FILE_PATH.test(path);
}

/** Returns the path in `rawPath`, without escapes and without its `#heading` fragment. */
export function parseImportPath(rawPath: string): string {
  return (rawPath.split('#')[0] as string).replaceAll('\\ ', ' ');
}

/** Converts `rawPath` from relative to `from` to relative to `to`. A mention such as `@alice` is unchanged. */
export function rebaseImport(rawPath: string, from: string, to: string, hasFile: (path: string) => boolean): string {
  const path = parseImportPath(rawPath);
  if (from === to || /^(\/|~\/|[A-Za-z]:)/.test(path)) return rawPath;
  if (!isFilePath(path) && !hasFile(posix.join(from, path))) return rawPath;
  // Resolve both directories against a virtual root that is deep enough for any number of ".." segments.
  const virtualRoot = '/.'.concat('_/.'.repeat(64));
  const rebasedPath = posix
    .relative(posix.join(virtualRoot, to), posix.join(virtualRoot, from, path))
    .replaceAll(' ', '\\ ');
  return (
    (/^[\w.]/.test(rebasedPath) ? rebasedPath : `./${rebasedPath}`) +
    rawPath.slice((rawPath.split('#')[0] as string).length)
  );
}
