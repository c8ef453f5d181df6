import { basename, dirname, join } from 'node:path';
import { WHOLE_FILE } from '../documents/selector.ts';
import { type AppliedRecord, type DesiredEntry, mergeRecords } from '../ownership/entries.ts';
import { formatDirectoryRecord, parseDirectoryRecord } from '../state/directory-record.ts';
import type { Project } from '../state/project.ts';
import type { Step } from '../state/steps.ts';
import { lstatIfExists, readText, resolveRealPath } from '../system/files.ts';
import type { Content } from '../util/content.ts';
import { Refusal } from '../util/errors.ts';
import { TEMPORARY_FILE_NAME } from '../util/file-names.ts';
import { isInside, toRelativePath } from '../util/paths.ts';
import { findDestinationAliases } from '../workspace/case-aliases.ts';
import { createSnapshot } from '../workspace/snapshot.ts';
import { planBackupSteps } from './plan/backups.ts';
import { planDirectoryPruning, planFileWrites } from './plan/file-steps.ts';
import type { ObservedFiles } from './plan/inputs.ts';
import { planFiles } from './plan/plan-files.ts';

export type DirectoryLayer = 'session' | 'plugin';

const RECORD_FILE_PATHS = { session: 'hatrack.json', plugin: '.claude-plugin/hatrack.json' };

export interface DirectoryPlan {
  steps: Step[];
  /** The real paths of the manually edited files that `steps` back up and then replace or remove. */
  editedPaths: string[];
  /** Whether the directory has a record file from an earlier write. */
  hasRecordFile: boolean;
}

export interface DirectoryPlanOptions {
  /** Unrecorded files to remove too. */
  unrecordedPaths?: string[];
}

/**
 * Plans the writes that make `directory`, a real path, contain the `desired` files and no others that hatrack wrote
 * earlier. If `desired` is empty, the record file and the directory are removed too.
 */
export function planDirectory(
  project: Project,
  layer: DirectoryLayer,
  directory: string,
  desired: DesiredEntry[],
  { unrecordedPaths = [] }: DirectoryPlanOptions = {},
): DirectoryPlan {
  const recordPath = join(directory, RECORD_FILE_PATHS[layer]);
  const initialText = readText(recordPath);
  const { observed, storedRecords } = observeDirectory(layer, directory, initialText, desired, unrecordedPaths);
  const { files, conflicts } = planFiles({ desired, choices: { force: true } }, observed);
  if (conflicts[0]) throw new Refusal(`In ${directory}, ${conflicts[0].detail}.`, ['Move it away.']);

  const writes = planFileWrites(files);
  const editedFiles = files
    .filter(({ changes }) => changes.some(({ isForced }) => isForced))
    .map((file) => file.destination);
  const backups = editedFiles.map(({ realPath, content, mode }) => ({
    path: isInside(project.worktreeRoot, realPath) ? toRelativePath(project.worktreeRoot, realPath) : realPath,
    content: content as Content,
    mode,
    reason: 'backup' as const,
  }));
  const finalRecords = files.flatMap((file) => file.records);
  // The interim record has the old and new hashes, so every file remains managed if the writes are interrupted.
  const interimText =
    writes.length > 0 ? formatDirectoryRecord(mergeRecords(storedRecords ?? [], finalRecords)) : initialText;
  const finalText = desired.length > 0 ? formatDirectoryRecord(finalRecords) : undefined;
  const planRecordWrite = (before: string | undefined, after: string | undefined): Step[] =>
    before === after ? [] : [{ type: 'write', path: recordPath, before, after }];
  // An interrupted write leaves a temporary file, and always a record file that differs from `finalText`.
  const temporaryFiles = initialText === finalText ? [] : findTemporaryFiles(directory, observed.records);
  const removedDirectories = finalText ? [] : [directory, dirname(directory)];
  return {
    hasRecordFile: !!storedRecords,
    editedPaths: editedFiles.map(({ realPath }) => realPath),
    steps: [
      ...planBackupSteps({ project, now: new Date().toISOString() }, backups),
      ...temporaryFiles.map((path): Step => ({ type: 'discard', path })),
      ...planRecordWrite(initialText, interimText),
      ...writes.filter(({ after }) => after === undefined),
      ...planDirectoryPruning(observed, files, writes, [directory]),
      ...writes.filter(({ after }) => after !== undefined),
      ...planRecordWrite(interimText, finalText),
      ...removedDirectories.map((path): Step => ({ type: 'prune', path })),
    ],
  };
}

/** Reads the files of `directory`. Each of `unrecordedPaths` gets a record without hashes, so that the planner removes it. */
function observeDirectory(
  layer: DirectoryLayer,
  directory: string,
  recordText: string | undefined,
  desired: DesiredEntry[],
  unrecordedPaths: string[],
): { observed: ObservedFiles; storedRecords: AppliedRecord[] | undefined } {
  const location = { root: directory, worktreeRoot: directory, prefix: '' };
  const snapshot = createSnapshot(location, undefined);
  const recordPath = join(directory, RECORD_FILE_PATHS[layer]);
  const storedRecords = recordText
    ? parseDirectoryRecord(recordPath, recordText, layer, (path) => snapshot.getProjectFile(path).content)
    : undefined;
  const placeholderRecords = unrecordedPaths
    .filter((path) => path !== RECORD_FILE_PATHS[layer] && basename(path) !== TEMPORARY_FILE_NAME)
    .map((path): AppliedRecord => ({ layer, path, selector: WHOLE_FILE, hashes: [] }));
  const records = mergeRecords(placeholderRecords, storedRecords ?? []);
  const files = new Map([...records, ...desired].map(({ path }) => [path, snapshot.getProjectFile(path)]));
  const observed: ObservedFiles = {
    location,
    files,
    teamFiles: new Set(),
    records,
    originalMarks: {},
    linkedDirectories: [...snapshot.linkedDirectories],
    caseAliases: findDestinationAliases(directory, files),
  };
  return { observed, storedRecords };
}

function findTemporaryFiles(directory: string, records: AppliedRecord[]): string[] {
  const paths = new Set(records.map(({ path }) => join(dirname(join(directory, path)), TEMPORARY_FILE_NAME)));
  return [...paths].filter((path) => resolveRealPath(path) === path && lstatIfExists(path));
}
