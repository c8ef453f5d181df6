import { join } from 'node:path';
import { findUnusedBlobs } from '../state/migrations.ts';
import { getSharedStoreDirectory, type Project } from '../state/project.ts';
import { BACKUP_LIST_DIRECTORY, findStoreReferences, isHash } from '../state/store.ts';
import { listDirectory, listTree, readText } from '../system/files.ts';
import { listHistoryFiles } from './history.ts';
import { listStateDirectories } from './open-project.ts';

/** Returns the state directory of every project root, in every worktree, that shares this project's store. */
export function listStatesSharingStore({ repository, stateDirectory, storeDirectory }: Project): string[] {
  if (!repository || storeDirectory !== getSharedStoreDirectory(repository)) return [stateDirectory];
  const { commonDirectory } = repository;
  const worktreeGitDirectories = listDirectory(join(commonDirectory, 'worktrees')).map(({ name }) =>
    join(commonDirectory, 'worktrees', name),
  );
  return [commonDirectory, ...worktreeGitDirectories].flatMap(listStateDirectories).map(([, directory]) => directory);
}

export function listBackupListFiles({ storeDirectory }: Project): string[] {
  const directory = join(storeDirectory, BACKUP_LIST_DIRECTORY);
  return listDirectory(directory).flatMap(({ name }) => (name.endsWith('.json') ? join(directory, name) : []));
}

/** Returns the paths of the store files that no history entry or backup list refers to. */
export function findUnreferencedStoreFiles(project: Project): string[] {
  const stateDirectories = listStatesSharingStore(project);
  const readTexts = (paths: string[]): string[] => paths.map((path) => readText(path) ?? '');
  const historyTexts = readTexts(stateDirectories.flatMap(listHistoryFiles));
  const entryHashes = new Set(historyTexts.flatMap(findStoreReferences).filter(isHash));
  const referringTexts = readTexts([
    ...listBackupListFiles(project),
    ...[...entryHashes].map((hash) => join(project.storeDirectory, hash)),
  ]);
  const referencedHashes = new Set([...entryHashes, ...referringTexts.flatMap(findStoreReferences)]);
  const unreferencedFiles = listDirectory(project.storeDirectory).filter(
    ({ name }) => isHash(name) && !referencedHashes.has(name),
  );
  const blobs = stateDirectories.flatMap((stateDirectory) => findUnusedBlobs(stateDirectory, historyTexts, listTree));
  return [...unreferencedFiles.map(({ name }) => join(project.storeDirectory, name)), ...blobs];
}
