import nodePath, { dirname } from 'node:path';

type PlatformPath = typeof nodePath;

/** The limit of Linux, past which a path counts as a symlink cycle. */
export const MAX_LINK_DEPTH = 40;

/** Returns the path of `to` relative to `from`, with forward slashes on every platform. */
export function toRelativePath(from: string, to: string, platformPath: PlatformPath = nodePath): string {
  // `relative` normalizes both paths, which is needless for a descendant without an empty, "." or ".." segment.
  if (platformPath.sep === '/' && from !== '' && to[from.length] === '/' && to.startsWith(from)) {
    const suffix = to.slice(from.length);
    if (!/\/\.{0,2}(\/|$)/.test(suffix)) return suffix.slice(1);
  }
  return platformPath.relative(from, to).split(platformPath.sep).join('/');
}

/** Whether `path` is `directory` or one of its descendants. */
export function isInside(directory: string, path: string, platformPath: PlatformPath = nodePath): boolean {
  const relativePath = toRelativePath(directory, path, platformPath);
  return relativePath !== '..' && !relativePath.startsWith('../') && !platformPath.isAbsolute(relativePath);
}

/** Whether `path` is inside `directory` and outside every `.git` directory. */
export function isInWorktree(directory: string, path: string): boolean {
  return isInside(directory, path) && !/(^|\/)\.git(\/|$)/i.test(toRelativePath(directory, path));
}

/** Returns `directory` and its ancestors, nearest first. */
export function listAncestorDirectories(directory: string): string[] {
  const parent = dirname(directory);
  return parent === directory ? [directory] : [directory, ...listAncestorDirectories(parent)];
}

/** Returns each leading part of the POSIX `path`, shortest first: `a`, `a/b` and `a/b/c` for `a/b/c`. */
export function listPathPrefixes(path: string): string[] {
  return path.split('/').map((_, index, segments) => segments.slice(0, index + 1).join('/'));
}

/** Returns a key that is equal for paths that differ only in letter case or Unicode normalization. */
export function foldCase(path: string): string {
  // Loading the Unicode tables takes a millisecond, so ASCII paths skip it.
  return /[\u0080-\uffff]/.test(path) ? path.toUpperCase().toLowerCase().normalize('NFC') : path.toLowerCase();
}

export function hasExecutableBit(mode: number | undefined): boolean {
  return ((mode ?? 0) & 0o100) !== 0;
}
