import { join, resolve } from 'node:path';
import { resolveNotePath } from '../../memory/model.ts';
import { readMemoryLayout } from '../../memory/read-layout.ts';
import { matchesPathArgument, resolvePathArgument } from '../../project/path-arguments.ts';
import { listBackupListFiles, listStatesSharingStore } from '../../project/store.ts';
import { toDisplayPath } from '../../reconcile/plan/file-steps.ts';
import { extractNotePath } from '../../state/memory-names.ts';
import { listMigratedBackups } from '../../state/migrations.ts';
import type { Project } from '../../state/project.ts';
import { type BackupFile, parseBackupList } from '../../state/store.ts';
import { listTree, lstatIfExists, readText, realPathIfExists, resolveRealPath } from '../../system/files.ts';
import { Refusal } from '../../util/errors.ts';
import { toRelativePath } from '../../util/paths.ts';
import { suggestName } from '../../util/suggestions.ts';
import { quoteShellWord } from '../../util/text.ts';

/** One stored version of a user's file: a backup or a hidden-file copy. */
export interface Backup extends Pick<BackupFile, 'reason' | 'mode' | 'isLink' | 'owner' | 'wasVisibleToGit'> {
  /** The original path: relative to the project root, or absolute if it is outside the worktree. */
  path: string;
  timestamp: string;
  /** The 1-based index among the backups of `path`, newest first. */
  copyNumber: number;
  byteCount: number;
  /** The regular file that has the content. */
  contentPath: string;
  /** Undefined for the main checkout. */
  worktree?: string;
}

type StoredBackup = Omit<Backup, 'byteCount' | 'copyNumber'>;

export const LIST_BACKUPS_HINT = 'hatrack recover    lists the backups';

/** Returns every backup of the repository whose content still exists, newest first. */
export function listBackups(project: Project): Backup[] {
  const layout = readMemoryLayout(project);
  const storedBackups = [
    ...listBackupListFiles(project).flatMap((listPath) => readBackupList(project, listPath)),
    ...listStatesSharingStore(project).flatMap((stateDirectory) => readMigratedBackups(project, stateDirectory)),
  ];
  const backups = storedBackups.flatMap((backup) => {
    const notePath = backup.owner !== undefined && extractNotePath(backup.path);
    const absolutePath = notePath
      ? resolveNotePath(layout, notePath, backup.owner)
      : resolve(project.worktreeRoot, backup.path);
    const stats = lstatIfExists(backup.contentPath);
    return stats?.isFile() ? [{ ...backup, path: toDisplayPath(project, absolutePath), byteCount: stats.size }] : [];
  });
  const oldestFirst = backups.sort((a, b) => (a.timestamp < b.timestamp ? -1 : 1));
  const newestByContent = new Map(
    oldestFirst.map((backup) => [`${backup.path}\0${backup.worktree}\0${backup.contentPath}`, backup]),
  );
  const countByPath = new Map<string, number>();
  return [...newestByContent.values()]
    .sort((a, b) => (a.timestamp < b.timestamp ? 1 : -1))
    .map((backup) => {
      const copyNumber = (countByPath.get(backup.path) ?? 0) + 1;
      countByPath.set(backup.path, copyNumber);
      return { ...backup, copyNumber };
    });
}

/** Resolves `pathArgument` against the working directory and the project root, with and without following symlinks. */
export function listCandidatePaths(project: Project, pathArgument: string): string[] {
  const absolutePaths = [
    resolve(realPathIfExists('.') ?? '.', pathArgument),
    resolve(project.root, resolvePathArgument(project, pathArgument)),
  ];
  return absolutePaths
    .flatMap((path) => [path, resolveRealPath(path)])
    .map((path) => toRelativePath(project.root, path));
}

/** Returns the first candidate path of `pathArgument`, a file or a directory, that has backups. */
export function findBackups(
  project: Project,
  pathArgument: string,
): { matchedPath: string; backups: Backup[] } | undefined {
  const allBackups = listBackups(project);
  for (const matchedPath of listCandidatePaths(project, pathArgument)) {
    const backups = allBackups.filter(({ path }) => matchesPathArgument(project, matchedPath, path));
    if (backups.length > 0) return { matchedPath, backups };
  }
  return undefined;
}

export function createNoBackupError(project: Project, pathArgument: string): Refusal {
  const paths = listBackups(project).map(({ path }) => path);
  return new Refusal(`hatrack has no backup of ${pathArgument}.`, [
    suggestName(pathArgument, paths, LIST_BACKUPS_HINT),
  ]);
}

/** Formats the root-relative `path` as a shell word that is valid in the working directory. */
export function formatPathArgument({ root }: Project, path: string): string {
  return quoteShellWord(process.cwd() === root ? path : resolve(root, path));
}

function readBackupList(project: Project, listPath: string): StoredBackup[] {
  const list = parseBackupList(listPath, readText(listPath) ?? '');
  if (!list) return [];
  return list.files.map((file) => ({
    ...file,
    timestamp: list.createdAt ?? '',
    worktree: list.worktree,
    contentPath: join(project.storeDirectory, file.hash),
  }));
}

function readMigratedBackups({ repository }: Project, stateDirectory: string): StoredBackup[] {
  const [directory, name] = toRelativePath(repository?.commonDirectory ?? stateDirectory, stateDirectory).split('/');
  const worktree = directory === 'worktrees' ? name : undefined;
  return listMigratedBackups(stateDirectory, listTree).map((backup) => ({ ...backup, worktree }));
}
