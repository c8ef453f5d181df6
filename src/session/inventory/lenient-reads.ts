// File reads with the client's semantics: a value of the wrong shape counts as missing.
import { sep } from 'node:path';
import { readFrontmatterField, splitFrontmatter } from '../../documents/frontmatter.ts';
import { parseJsonObject } from '../../system/files.ts';
import { splitByteOrderMark } from '../../util/content.ts';
import type { JsonObject } from '../../util/json.ts';
import { createDiskTree, type FileTree, resolveLinks } from '../file-tree.ts';

export interface FoundFile {
  /** The segments of its path below the search directory, without the `.md` extension. */
  parts: string[];
  file: string;
}

/** The last text that was parsed for each path. Trees that share a file, such as a large `.claude.json`, parse it once. */
const parsedFiles = new Map<string, { text: string; value: JsonObject | undefined }>();

export function isFile(files: FileTree, path: string): boolean {
  return files.stat(path)?.type === 'file';
}

/** Returns the text of `path` without a byte order mark. */
export function tryReadText(path: string, files: FileTree = createDiskTree()): string | undefined {
  const text = files.read(path);
  return text && splitByteOrderMark(text)[1];
}

/** Returns the JSON object in `path`, or undefined if there is none. The result is shared, and must not be modified. */
export function readJson(files: FileTree, path: string): JsonObject | undefined {
  const text = files.read(path);
  if (text === undefined) return undefined;
  if (parsedFiles.get(path)?.text !== text) parsedFiles.set(path, { text, value: parseJsonObject(path, () => text) });
  return parsedFiles.get(path)?.value;
}

/** Returns a getter for the frontmatter fields of `file`. */
export function createFrontmatterReader(files: FileTree, file: string): (key: string) => string | undefined {
  const { fields } = splitFrontmatter(tryReadText(file, files) ?? '');
  return (key) => readFrontmatterField(fields, key);
}

/** Returns the `SKILL.md` of each direct subdirectory of `directory`. */
export function findSkills(files: FileTree, directory: string): FoundFile[] {
  return files
    .list(directory)
    .map(({ name }) => ({ parts: [name], file: `${directory}${sep}${name}${sep}SKILL.md` }))
    .filter(({ file }) => files.stat(file));
}

/** Lists the Markdown files under `directory` recursively. `visitedTargets` prevents symlink cycles. */
export function findMarkdownFiles(
  files: FileTree,
  directory: string,
  parentParts: string[] = [],
  visitedTargets = new Set<string>(),
): FoundFile[] {
  return files.list(directory).flatMap((entry) => {
    const file = `${directory}${sep}${entry.name}`;
    if (entry.type === 'file' || (entry.type === 'link' && isFile(files, file)))
      return entry.name.endsWith('.md') ? { parts: [...parentParts, entry.name.slice(0, -3)], file } : [];
    if (entry.type === 'link') {
      const target = resolveLinks(files, file);
      if (visitedTargets.has(target) || `${resolveLinks(files, directory)}${sep}`.startsWith(`${target}${sep}`))
        return [];
      visitedTargets.add(target);
    }
    return findMarkdownFiles(files, file, [...parentParts, entry.name], visitedTargets);
  });
}

/**
 * Lists the commands under `directory`. A subdirectory with a `SKILL.md` is one command, named after the subdirectory.
 */
export function findCommands(files: FileTree, directory: string): FoundFile[] {
  const markdownFiles = findMarkdownFiles(files, directory);
  const getParentPath = ({ parts }: FoundFile): string => parts.slice(0, -1).join('/');
  const isSkill = ({ parts }: FoundFile): boolean => parts.length > 1 && parts.at(-1)?.toUpperCase() === 'SKILL';
  const skillDirectories = new Set(markdownFiles.filter(isSkill).map(getParentPath));
  return markdownFiles.flatMap((foundFile) => {
    if (isSkill(foundFile)) return { ...foundFile, parts: foundFile.parts.slice(0, -1) };
    return skillDirectories.has(getParentPath(foundFile)) ? [] : foundFile;
  });
}

/** Wraps a single `value` in an array. Returns `[]` for null or undefined. */
export function toList(value: unknown): unknown[] {
  return value === undefined || value === null ? [] : [value].flat();
}

export function toStringList(value: unknown): string[] {
  return toList(value).filter((member) => typeof member === 'string');
}
