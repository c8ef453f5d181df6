import { isUtf8 } from 'node:buffer';
import { posix } from 'node:path';
import { createHookDependencyTest, type HookDependency } from '../guards/dependencies.ts';
import { type ExecutedFile, listExecutedFiles } from '../guards/executed-files.ts';
import { listHookGuards } from '../guards/guards.ts';
import { omitDataPaths } from '../guards/program-data.ts';
import { listWrappers, type ProjectFileReader } from '../guards/wrappers.ts';
import { parseItemPath } from '../source/kinds.ts';
import { type Content, isLargeContent, toBytes, toText } from '../util/content.ts';
import { Refusal } from '../util/errors.ts';

/** A reference in a text to a path under the project's `.claude/`. */
export interface ItemPath {
  /** The expression for the project directory (with its closing quote), `./`, or an empty string. */
  prefix: string;
  /** Relative to `.claude/`. */
  path: string;
}

/** `hatrack_root` is the project root in a fallback hook. */
const PROJECT_DIRECTORY =
  /\$(?:CLAUDE_PROJECT_DIR|hatrack_root|PWD|\{(?:CLAUDE_PROJECT_DIR|PWD)(?::-[^{}]{0,80})?\}|\((?:pwd|git rev-parse --show-toplevel)\))/;
const PATH_CHARACTERS = String.raw`[\p{L}\p{M}\p{N}_./@+-]+`;
const ITEM_PATH = String.raw`(${PROJECT_DIRECTORY.source}"?/|(?<=^|[\s"'\x60(=<[;&|@])(?:\./)?)\.claude/(${PATH_CHARACTERS})`;

/**
 * Returns a function that replaces each reference to one of `files`, or to a parent directory, with the result of
 * `formatPath`.
 */
export function createPathRewriter(
  files: string[],
  formatPath: (reference: ItemPath, file: string) => string,
): (text: string) => string {
  const knownPaths = new Set(files);
  for (const file of files)
    for (let directory = posix.dirname(file); directory.includes('/'); directory = posix.dirname(directory))
      knownPaths.add(directory);
  const filesWithSpecialCharacters = files.filter((file) => /[^\w./@+-]/.test(file));
  let pattern: RegExp | undefined;
  return (text) => {
    if (!text.includes('.claude/')) return text;
    pattern ??= new RegExp(ITEM_PATH, 'gu');
    return text.replace(pattern, (match, prefix, path, offset) => {
      const start = offset + match.length - path.length;
      // A file name can continue after a space that is quoted or escaped.
      const isFullNameAtMatch = (file: string): boolean =>
        file.startsWith(path) &&
        text
          .slice(start, start + 2 * file.length)
          .replaceAll('\\', '')
          .startsWith(file);
      // Any path in a skill's directory matches, including files that its scripts create.
      const file =
        filesWithSpecialCharacters.find(isFullNameAtMatch) ??
        [path.replace(/[./]+$/, ''), /^skills\/[^/]+/.exec(path)?.[0]].find((candidate) => knownPaths.has(candidate));
      return file ? formatPath({ prefix, path }, file) : match;
    });
  };
}

/** Returns a function that lists which of `paths` (relative to the project root) a text references. */
export function createFileReferenceFinder(paths: string[]): (text: string) => string[] {
  const files = new Set(paths.map((path) => path.slice('.claude/'.length)));
  let references: string[] = [];
  const scanText = createPathRewriter([...files], (_, file) => {
    if (files.has(file)) references.push(`.claude/${file}`);
    return '';
  });
  return (text) => {
    references = [];
    scanText(text);
    return references;
  };
}

/**
 * Throws if a guard hook builds the path of one of `files` dynamically, so that `rewrite` cannot update it. A guard
 * whose script is missing allows every call.
 */
export function assertGuardPathsRewritable(hooks: unknown, files: string[], rewrite: (text: string) => string): void {
  for (const { value: handler } of listHookGuards(hooks)) {
    const isRewritten = JSON.stringify(rewriteValuePaths(handler, rewrite)) !== JSON.stringify(handler);
    const script = isRewritten ? undefined : findNeededFile(handler, files);
    if (script) {
      throw new Refusal(`A guard hook would not find .claude/${script}, so it would allow every call.`, [
        `Write the path as one string: "$CLAUDE_PROJECT_DIR/.claude/${script}"`,
      ]);
    }
  }
}

/**
 * Returns one of `files` (relative to `.claude/`) that `handler` reaches through the project's `.claude/`, preferring
 * one that it runs.
 */
export function findNeededFile(handler: unknown, files: string[]): string | undefined {
  if (!JSON.stringify(handler).includes('.claude')) return undefined;
  return selectNeededFile(files, listExecutedFiles(handler), createHookDependencyTest([handler]));
}

/** Returns one of `files` (relative to `.claude/`) that a wrapper of one of `hooks` needs. */
export function findWrappedFile(
  hooks: unknown[],
  files: string[],
  readProjectFile: ProjectFileReader | undefined,
): string | undefined {
  const wrappers = listWrappers(hooks, readProjectFile).filter(
    // The files in `.claude/` are deployed, with their paths rewritten. A guard often names `.claude` to protect it.
    ({ path, text }) => !path.startsWith('.claude/') && text.includes('.claude') && /\b(hooks|skills)\b/.test(text),
  );
  if (wrappers.length === 0) return undefined;
  const executedFiles = wrappers.flatMap((wrapper) => wrapper.executedFiles);
  return selectNeededFile(files, executedFiles, createHookDependencyTest([wrappers.map(omitDataPaths)]));
}

function selectNeededFile(
  files: string[],
  executedFiles: ExecutedFile[],
  isDependency: (item: HookDependency) => boolean,
): string | undefined {
  const executedPaths = executedFiles.map(({ path }) => path);
  const isNeeded = (file: string): boolean => {
    const [, directory, path = ''] = /^(hooks|skills)\/(.*)/s.exec(file) ?? [];
    const kind = directory === 'hooks' ? 'script' : 'skill';
    return !!directory && isDependency({ kind, name: parseItemPath(kind, path).name });
  };
  return files.find((file) => executedPaths.includes(`.claude/${file}`)) ?? files.find(isNeeded);
}

export function rewriteContentPaths(content: Content, rewrite: (text: string) => string): Content {
  if (isLargeContent(content) || !toBytes(content).includes('.claude/') || !isUtf8(toBytes(content))) return content;
  return rewrite(toText(content));
}

export function rewriteValuePaths<T>(value: T, rewrite: (text: string) => string): T {
  return JSON.parse(JSON.stringify(value), (_, member) => (typeof member === 'string' ? rewrite(member) : member));
}
