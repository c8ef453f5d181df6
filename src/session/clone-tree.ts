import { dirname, join, resolve } from 'node:path';
import type { Project } from '../state/project.ts';
import { listCommittablePaths } from '../system/git-index.ts';
import { memoizeByPath } from '../util/memoize.ts';
import { isInside, toRelativePath } from '../util/paths.ts';
import { createDiskTree, type FileTree, resolveLinks } from './file-tree.ts';

export const EMPTY_TREE: FileTree = {
  read: () => undefined,
  list: () => [],
  stat: () => undefined,
  readLink: () => undefined,
};

/**
 * Returns the files that a clone of `project` would have, with the worktree root at `mountPath`. The tree has no ignored
 * file and nothing outside the worktree, so it is the same on every machine.
 */
export function createCloneTree({ worktreeRoot, isInGit }: Project, mountPath = worktreeRoot): FileTree {
  const disk = createDiskTree();
  const committablePaths = new Set(
    (isInGit ? listCommittablePaths(worktreeRoot) : ['.']).map((path) => resolve(worktreeRoot, path)),
  );
  const parentDirectories = new Set([worktreeRoot]);
  for (const path of committablePaths.values().filter((candidate) => candidate !== worktreeRoot))
    for (let parent = dirname(path); !parentDirectories.has(parent); parent = dirname(parent))
      parentDirectories.add(parent);
  // Git lists a submodule as one path.
  const isCommittable = (path: string): boolean =>
    committablePaths.has(path) || (path !== worktreeRoot && isCommittable(dirname(path)));
  const toDiskPath = memoizeByPath((path): string | undefined => {
    if (!isInside(mountPath, path)) return undefined;
    const diskPath = resolve(worktreeRoot, toRelativePath(mountPath, path));
    return parentDirectories.has(diskPath) || isCommittable(diskPath) ? diskPath : undefined;
  });
  const readLink = (path: string): string | undefined => {
    const diskPath = toDiskPath(path);
    return diskPath && disk.readLink(diskPath);
  };
  const readResolved = <T>(path: string, read: (diskPath: string) => T): T | undefined => {
    const diskPath = toDiskPath(resolveLinks({ readLink }, path));
    return diskPath ? read(diskPath) : undefined;
  };
  return {
    readLink,
    read: (path) => readResolved(path, disk.read),
    stat: (path) => readResolved(path, disk.stat),
    list: (path) =>
      readResolved(path, (directory) =>
        disk
          .list(directory)
          .filter(({ name }) => parentDirectories.has(join(directory, name)) || isCommittable(join(directory, name))),
      ) ?? [],
  };
}
