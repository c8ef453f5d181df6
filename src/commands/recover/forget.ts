import { join, resolve } from 'node:path';
import { planSessionRemoval } from '../../launch/session-directories.ts';
import { listHistoryFiles, readHistoryEntry } from '../../project/history.ts';
import { matchesPathArgument } from '../../project/path-arguments.ts';
import { listBackupListFiles, listStatesSharingStore } from '../../project/store.ts';
import { createEmptyPlan, type Plan } from '../../reconcile/plan/request.ts';
import type { Project } from '../../state/project.ts';
import { planStateWrite, type Step } from '../../state/steps.ts';
import { BASELINE_DIRECTORY, formatBackupList, parseBackupList } from '../../state/store.ts';
import { lstatIfExists, readText } from '../../system/files.ts';
import { TEMPORARY_FILE_NAME } from '../../util/file-names.ts';
import {
  type Backup,
  createNoBackupError,
  findBackups,
  formatPathArgument,
  listBackups,
  listCandidatePaths,
} from './backups.ts';

export interface ForgetPlan extends Plan {
  deletedBackups: Backup[];
  /** The number of changes that can no longer be undone. */
  deletedHistoryCount: number;
  /** Distinctive lines and words of the deleted backups, used to find the same text in other backups. */
  fingerprints: Set<string>;
}

const MIN_FINGERPRINT_LINE_LENGTH = 24;
const MIN_FINGERPRINT_WORD_LENGTH = 12;
const LIVE_SESSION_NOTICE =
  'The files of a running hatrack run session were not deleted. Repeat this command when it has ended.';

/**
 * Plans to delete every backup of `pathArgument`, which may contain a secret. Text is copied between sources and
 * outputs without being tracked, so all derived data is deleted too: history, baselines and session directories.
 */
export function planForget(project: Project, pathArgument: string): ForgetPlan {
  const stateDirectories = listStatesSharingStore(project);
  const historyFiles = stateDirectories.flatMap(listHistoryFiles);
  const backups = findBackups(project, pathArgument)?.backups ?? [];
  // A file without backups may still have derived data, but a mistyped path must not delete the history.
  if (backups.length === 0 && !isKnownPath(project, pathArgument, historyFiles))
    throw createNoBackupError(project, pathArgument);
  const contentPaths = new Set(backups.map(({ contentPath }) => contentPath));

  const listSteps = listBackupListFiles(project).flatMap((listPath) => planListUpdate(project, listPath, contentPaths));
  const sessionRemoval = planSessionRemoval(project);
  const discardedPaths = [
    ...historyFiles,
    ...stateDirectories.map((directory) => join(directory, BASELINE_DIRECTORY)),
    join(project.storeDirectory, TEMPORARY_FILE_NAME),
    ...contentPaths,
  ];
  return {
    ...createEmptyPlan(project, undefined),
    steps: [
      ...sessionRemoval.steps,
      ...discardedPaths.map((path): Step => ({ type: 'discard', path })),
      ...listSteps,
      { type: 'sweep', project },
    ],
    notices: [...sessionRemoval.notices, ...(sessionRemoval.hasLiveSession ? [LIVE_SESSION_NOTICE] : [])],
    deletedBackups: listBackups(project).filter(({ contentPath }) => contentPaths.has(contentPath)),
    deletedHistoryCount: historyFiles.length,
    fingerprints: new Set([...contentPaths].flatMap(readFingerprints)),
  };
}

/** Returns a notice for each path whose backup matches `fingerprints`. It may be the only copy, so it is not deleted. */
export function buildSharedTextNotices(project: Project, fingerprints: Set<string>): string[] {
  if (fingerprints.size === 0) return [];
  const matchingBackups = listBackups(project).filter(({ contentPath }) =>
    readFingerprints(contentPath).some((fingerprint) => fingerprints.has(fingerprint)),
  );
  return [...new Set(matchingBackups.map(({ path }) => path))].map(
    (path) =>
      `A backup of ${path} has some of the same text. To delete that too:\nhatrack recover --forget ${formatPathArgument(project, path)}`,
  );
}

/** Plans to remove the files stored at `deletedPaths` from the backup list at `listPath`. */
function planListUpdate(project: Project, listPath: string, deletedPaths: Set<string>): Step[] {
  const text = readText(listPath) ?? '';
  const list = parseBackupList(listPath, text);
  if (!list) return [];
  const files = list.files.filter(({ hash }) => !deletedPaths.has(join(project.storeDirectory, hash)));
  if (files.length === list.files.length) return [];
  return planStateWrite(listPath, text, files.length > 0 ? formatBackupList({ ...list, files }) : undefined);
}

/** Returns whether `pathArgument` exists on disk or appears in `historyFiles`. */
function isKnownPath(project: Project, pathArgument: string, historyFiles: string[]): boolean {
  const changes = historyFiles.flatMap((file) => {
    const { entries = [], files = [] } = readHistoryEntry(project, file) ?? {};
    return [...entries, ...files];
  });
  return listCandidatePaths(project, pathArgument).some(
    (candidate) =>
      lstatIfExists(resolve(project.root, candidate)) ||
      changes.some(({ path }) => matchesPathArgument(project, candidate, path)),
  );
}

function readFingerprints(path: string): string[] {
  const text = readText(path) ?? '';
  const lines = text.split('\n').map((line) => line.trim());
  return [
    ...lines.filter((line) => line.length >= MIN_FINGERPRINT_LINE_LENGTH && !line.startsWith('<!--')),
    ...text.split(/[^\w-]+/).filter((word) => word.length >= MIN_FINGERPRINT_WORD_LENGTH && /\d/.test(word)),
  ];
}
