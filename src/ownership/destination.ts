import type { Content } from '../util/content.ts';
import type { GitStatus } from '../util/git-types.ts';

/** The resolved location and current content of an output path. */
export interface Destination {
  realPath: string;
  /** `realPath` relative to the worktree root. Undefined for files in the user's home. */
  repositoryPath: string | undefined;
  content: Content | undefined;
  mode: number | undefined;
  isLink: boolean;
  /** The last symbolic link in the path, relative to the project root. */
  symlink?: { path: string; gitStatus: GitStatus | undefined; isPlainText?: boolean };
  /** The path passes through a directory link, and its target is not part of an item. */
  isOutsideItem?: boolean;
  gitStatus: GitStatus | undefined;
  /** Repository path of the nearest existing ancestor directory, if that directory is empty. */
  emptyParentDirectory?: string;
  /** Repository paths of files that occupy this path or one of its parent directories. */
  blockers: string[];
  /** The reason that hatrack refuses to write to this path. */
  error: string | undefined;
  /** Root-relative path of the link that causes `error`. */
  invalidLink?: string;
}

export interface ObservedFile {
  content: Content;
  mode: number | undefined;
  isLink: boolean;
}
