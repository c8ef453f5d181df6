import type { DocumentEdit } from '../documents/document.ts';
import { type Content, isSameContent } from '../util/content.ts';
import type { Project } from './project.ts';

/** One file system operation. Paths are real and absolute. */
export type Step =
  | WriteStep
  | { type: 'rename'; from: string; to: string }
  | { type: 'copy'; from: string; to: string }
  /** Adds `content` to the store, unless it exists there. */
  | { type: 'store'; path: string; content: Content; durable: boolean }
  /** Creates a directory with `files` atomically, unless it exists. Their paths are relative. */
  | { type: 'install'; path: string; files: { path: string; content: Content; mode: number }[] }
  /** Deletes an installation of the plugin store, unless it has been used since `lastUseTimeMs`. */
  | { type: 'evict'; path: string; lastUseTimeMs: number }
  /** Sets the modification time of a file, or creates it with `content`. Fails if its directory is missing. */
  | { type: 'touch'; path: string; content: string }
  /** Creates the directory `target` and a symlink to it at `path`, each unless it exists. */
  | { type: 'link'; path: string; target: string }
  /** Deletes the store files that no history entry or backup list refers to. */
  | { type: 'sweep'; project: Project }
  /** Removes a directory if it is empty. */
  | { type: 'prune'; path: string }
  /** Deletes a file or directory tree that contains no user data. */
  | { type: 'discard'; path: string; needsClientMutex?: boolean };

export interface WriteStep {
  type: 'write';
  path: string;
  /** The content at planning time. The write fails if the file has changed since. */
  before: Content | undefined;
  /** Undefined deletes the file. */
  after: Content | undefined;
  /** Whether `before` and `after`, respectively, are targets of a symbolic link. */
  wasLink?: boolean;
  isLink?: boolean;
  mode?: number;
  /** The file is a redundant copy, so a write error is ignored. */
  isOptional?: boolean;
  /** The file contains user data or records, so it is flushed to disk before it replaces the previous one. */
  durable?: boolean;
  /** For the file that the client also writes: the edits to reapply to its content at write time. */
  redo?: { edits: (DocumentEdit & { before: Content | undefined })[]; originalState: string[] };
}

export const OWNER_ONLY_MODE = 0o600;

/** Plans the write of a state file. Returns no step if `before` equals `after`. */
export function planStateWrite(
  path: string,
  before: Content | undefined,
  after: Content | undefined,
  durable = true,
): WriteStep[] {
  return isSameContent(before, after) ? [] : [{ type: 'write', path, before, after, mode: OWNER_ONLY_MODE, durable }];
}
