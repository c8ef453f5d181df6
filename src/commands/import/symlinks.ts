import { join } from 'node:path';
import { tryRealPath } from '../../reader/read-policy.ts';
import type { Project } from '../../state/project.ts';
import { listDirectory, lstatIfExists } from '../../system/files.ts';
import { HATRACK_DIRECTORY, PERSONAL_DIRECTORY } from '../../util/file-names.ts';
import { isInside, listPathPrefixes, toRelativePath } from '../../util/paths.ts';
import { type ImportResult, mergeResults } from './import-result.ts';

/** Covers paths such as `.cursor/skills/a` and `.claude/commands/git/ship.md`. */
const MAX_SEARCH_DEPTH = 4;
const SKIPPED_DIRECTORIES = ['.git', HATRACK_DIRECTORY, PERSONAL_DIRECTORY, 'worktrees', 'node_modules', '.venv'];

/** Moves items out of `.claude/` without breaking files that other tools read. Paths are relative to the project root. */
export interface SymlinkResolver {
  /** Returns the reason why a symlink prevents moving the item at `itemPath`. */
  findMoveError: (itemPath: string) => string | undefined;
  /** Plans the removal of the symlinks on `paths`. Their targets are never removed. */
  planRemoval: (paths: string[]) => ImportResult;
}

export function createSymlinkResolver({ root }: Project): SymlinkResolver {
  const resolveTarget = (path: string): string =>
    toRelativePath(root, tryRealPath(join(root, path)) ?? join(root, path));
  const findFirstSymlink = (path: string): string | undefined =>
    listPathPrefixes(path).find((prefix) => lstatIfExists(join(root, prefix))?.isSymbolicLink());
  let toolSymlinks: { path: string; target: string }[] | undefined;
  return {
    findMoveError(itemPath) {
      const symlink = findFirstSymlink(itemPath);
      if (symlink === itemPath) return undefined;
      if (symlink) return `it is ${resolveTarget(itemPath)}, which other tools may read; a profile can exclude it`;
      toolSymlinks ??= listToolSymlinks(root, '', MAX_SEARCH_DEPTH).map((path) => ({
        path,
        target: resolveTarget(path),
      }));
      const inboundSymlink = toolSymlinks.find(
        ({ path, target }) => isInside(itemPath, target) && !isInside(itemPath, path),
      );
      return inboundSymlink && `${inboundSymlink.path} is a link to it; a profile can exclude it`;
    },
    planRemoval(paths) {
      const symlinks = [...new Set(paths.flatMap((path) => findFirstSymlink(path) ?? []))];
      return mergeResults(
        symlinks.map((symlink) => ({
          removedSymlinks: [symlink],
          rewrites: [[join(root, symlink), { content: undefined }]],
          notices: [`${symlink} was a link to ${resolveTarget(symlink)}, which is unchanged. The profile has a copy.`],
        })),
      );
    },
  };
}

/** Whether `path` is one of `symlinks` or is inside one. */
export function isUnderSymlink(symlinks: string[], path: string): boolean {
  return symlinks.some((symlink) => path === symlink || path.startsWith(`${symlink}/`));
}

/** Lists the symlinks in `root` and its dot directories, where coding tools store their configuration. */
function listToolSymlinks(root: string, directory: string, remainingDepth: number): string[] {
  return listDirectory(join(root, directory)).flatMap((entry) => {
    const path = directory + entry.name;
    if (entry.isSymbolicLink()) return path;
    const isSearched = entry.isDirectory() && path.startsWith('.') && !SKIPPED_DIRECTORIES.includes(entry.name);
    return isSearched && remainingDepth > 1 ? listToolSymlinks(root, `${path}/`, remainingDepth - 1) : [];
  });
}
