import { join, posix } from 'node:path';
import { tryRealPath } from '../../reader/read-policy.ts';
import { isJunkFile } from '../../reader/walk.ts';
import { DIRECTORY_KINDS, KINDS, type Kind, parseItemPath } from '../../source/kinds.ts';
import { MAX_SOURCE_BYTES, MAX_STORED_FILE_BYTES } from '../../source/limits.ts';
import { listDirectory, lstatIfExists, statIfExists } from '../../system/files.ts';
import { isInside, isInWorktree } from '../../util/paths.ts';

export interface FoundItem {
  kind: Kind;
  name: string;
  /** Paths relative to `.claude/`, with the main file first. */
  files: string[];
  hasMainFile: boolean;
}

/** Lists the items in the `.claude/` at `directory`. If `boundary` is set, directory symlinks are followed only within it. */
export function findItems(directory: string, boundary: string | undefined): FoundItem[] {
  const listFiles = (path: string, ancestors: string[]): string[] => {
    const absolutePath = join(directory, path);
    const stats = lstatIfExists(absolutePath);
    if (!stats) return [];
    if (stats.isFile()) return [path];
    const realPath = tryRealPath(absolutePath);
    const isWithinBoundary =
      realPath && (!boundary || (isInWorktree(boundary, realPath) && !lstatIfExists(join(realPath, '.git'))));
    if (!isWithinBoundary || !statIfExists(realPath)?.isDirectory()) return [path];
    const isCycle = ancestors.some((ancestor) => isInside(realPath, ancestor));
    if (isCycle) return [path];
    const children = listDirectory(realPath).filter(({ name }) => name !== '.git');
    return children.flatMap(({ name }) => listFiles(`${path}/${name}`, [...ancestors, realPath]));
  };
  return DIRECTORY_KINDS.flatMap((kind) => {
    const kindDirectory = KINDS[kind].directory as string;
    const items = new Map<string, FoundItem>();
    for (const file of listFiles(kindDirectory, []).filter((path) => !isJunkFile(posix.basename(path)))) {
      const { name, isMain } = parseItemPath(kind, file.slice(kindDirectory.length + 1));
      const item = items.getOrInsertComputed(kind === 'skill' ? name : file, () => ({
        kind,
        name,
        files: [],
        hasMainFile: false,
      }));
      if (isMain) item.files.unshift(file);
      else item.files.push(file);
      item.hasMainFile ||= isMain;
    }
    return [...items.values()];
  });
}

/** Returns an error if a file of the item exceeds the size limit of a source. Reads no file content. */
export function findSizeError(directory: string, { kind, files, hasMainFile }: FoundItem): string | undefined {
  for (const [index, file] of files.entries()) {
    const realPath = tryRealPath(join(directory, file));
    const size = (realPath && statIfExists(realPath)?.size) || 0;
    const isMainFile = hasMainFile && index === 0 && KINDS[kind].body === 'markdown';
    if (size > (isMainFile ? MAX_SOURCE_BYTES : MAX_STORED_FILE_BYTES))
      return `${file} is larger than the limit of ${isMainFile ? '16 MiB' : '1 GiB'}`;
  }
  return undefined;
}

/** Returns the directory of a skill, or the file of any other item, relative to the project root. */
export function getItemRootPath({ kind, name, files }: Omit<FoundItem, 'hasMainFile'>): string {
  return `.claude/${kind === 'skill' && name ? `${KINDS.skill.directory}/${name}` : files[0]}`;
}
