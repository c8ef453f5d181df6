import { join, sep } from 'node:path';
import { type Content, hashContent } from '../util/content.ts';
import { isObject } from '../util/json.ts';
import { formatRootFlag, quoteShellWord } from '../util/text.ts';
import { mapValues, parseStored, sortByKey } from './formats.ts';
import { type Project, toRootRelativePath } from './project.ts';
import type { Step } from './steps.ts';
import type { StoredBackup, StoredBackupList, StoredCopies, StoredCopy } from './stored-types.ts';

const VERSION = 1;
export const BACKUP_LIST_DIRECTORY = 'kept';
/** The subdirectory of a state directory that contains the baselines. */
export const BASELINE_DIRECTORY = 'written';
export const COPIES_FILE_NAME = 'copies.json';

/** A backup of user content in the store. Only `recover --forget` deletes it. */
export interface BackupFile {
  /** The hash of its content. */
  hash: string;
  /** A repository path, or an absolute path outside the worktree. */
  path: string;
  /**
   * `backup`: overwritten by `--force`. `replaced`: replaced or deleted by another change. `copy`: a hidden-file copy.
   */
  reason: 'backup' | 'replaced' | 'copy';
  mode?: number;
  /** The content is the target of a symlink. */
  isLink?: boolean;
  /** The file was not hidden from git. Any other file is git-excluded when it is restored. */
  wasVisibleToGit?: boolean;
  /** For a note: the profile that owned it. */
  owner?: string;
}

/** The backups that one change created. */
export interface BackupList {
  createdAt: string;
  /** Undefined for the main checkout. */
  worktree?: string;
  files: BackupFile[];
}

/** The latest copy of the unmanaged content of a hidden file. */
export interface HiddenFileCopy {
  hash: string;
  /** Its path in the state directory, if it is not in the content store. */
  file?: string;
  /** The content is the target of a symlink. */
  isLink?: boolean;
}

/** Keyed by repository path. `lost` lists the copies of replaced files until the next change. */
export type HiddenFileCopies = Record<'latest' | 'lost', Record<string, HiddenFileCopy>>;

export function isHash(name: unknown): name is string {
  return typeof name === 'string' && /^[0-9a-f]{32}$/.test(name);
}

/** Returns the hash of each `StoredContentReference` in the JSON `text`. */
export function findStoreReferences(text: string): string[] {
  return [...text.matchAll(/"stored":"(\w+)"/g)].map(([, hash]) => hash as string);
}

export function createStoreStep(
  { storeDirectory }: Project,
  content: Content,
  durable: boolean,
): { hash: string; step: Step } {
  const hash = hashContent(content);
  return { hash, step: { type: 'store', path: `${storeDirectory}${sep}${hash}`, content, durable } };
}

export function formatBackupList(list: BackupList): string {
  const files = list.files.map(
    (file): StoredBackup => ({
      path: file.path,
      mode: file.mode,
      reason: file.reason,
      owner: file.owner,
      wasSeen: file.wasVisibleToGit,
      isLink: file.isLink,
      stored: file.hash,
    }),
  );
  const stored: StoredBackupList = { version: VERSION, keptAt: list.createdAt, worktree: list.worktree, files };
  return JSON.stringify(stored);
}

export function parseBackupList(path: string, text: string): BackupList | undefined {
  const stored = (parseStored(path, text, VERSION) ?? {}) as Partial<StoredBackupList>;
  if (typeof stored.keptAt !== 'string' || !Array.isArray(stored.files)) return undefined;
  const isValid = (file: unknown): boolean => isObject(file) && typeof file.path === 'string' && isHash(file.stored);
  const files = stored.files.filter(isValid).map(
    (file): BackupFile => ({
      path: file.path,
      mode: file.mode,
      reason: file.reason,
      owner: file.owner,
      wasVisibleToGit: file.wasSeen,
      isLink: file.isLink,
      hash: file.stored,
    }),
  );
  return { createdAt: stored.keptAt, worktree: stored.worktree, files };
}

export function formatCopies({ latest, lost }: HiddenFileCopies): string | undefined {
  if (Object.keys({ ...latest, ...lost }).length === 0) return undefined;
  const toStored = (copies: Record<string, HiddenFileCopy>): Record<string, StoredCopy> =>
    mapValues(sortByKey(copies), (copy): StoredCopy => ({ hash: copy.hash, file: copy.file, isLink: copy.isLink }));
  const stored: StoredCopies = { version: VERSION, latest: toStored(latest), lost: toStored(lost) };
  return JSON.stringify(stored);
}

export function parseCopies(path: string, text: string): HiddenFileCopies {
  const stored = (parseStored(path, text, VERSION) ?? {}) as Partial<StoredCopies>;
  return { latest: fromStoredCopies(stored.latest ?? {}), lost: fromStoredCopies(stored.lost ?? {}) };
}

/** Omits the entries that have no valid hash. */
export function fromStoredCopies(stored: Record<string, StoredCopy>): Record<string, HiddenFileCopy> {
  const valid = Object.fromEntries(Object.entries(stored).filter(([, copy]) => isHash(copy?.hash)));
  return mapValues(valid, (copy): HiddenFileCopy => ({ hash: copy.hash, file: copy.file, isLink: copy.isLink }));
}

export function getCopyPath({ stateDirectory, storeDirectory }: Project, { hash, file }: HiddenFileCopy): string {
  return file === undefined ? join(storeDirectory, hash) : join(stateDirectory, file);
}

/** `root` is the value of `--root` in the hint. */
export function formatCopyNotice(
  project: Project,
  path: string,
  copy: HiddenFileCopy,
  event: string,
  root?: string,
): string {
  const name = toRootRelativePath(project, path);
  return `${name} ${event}. hatrack recover ${quoteShellWord(name)}${formatRootFlag(root)} restores your content, which is stored at ${getCopyPath(project, copy)}`;
}
