import { join } from 'node:path';
import { isSkillDirectory } from '../../claude/project-paths.ts';
import { WHOLE_FILE } from '../../documents/selector.ts';
import { ORIGINALLY_VISIBLE_MARK } from '../../ownership/audience.ts';
import type { Conflict } from '../../ownership/classify.ts';
import type { Destination } from '../../ownership/destination.ts';
import { type Address, type AppliedRecord, type DesiredState, isDesiredEntry } from '../../ownership/entries.ts';
import { isTeamLayer, type LayerName } from '../../ownership/layers.ts';
import { type ChangeRequest, getContentAfterRewrites } from '../../state/change-request.ts';
import { toRootRelativePath } from '../../state/project.ts';
import { MalformedDocumentError } from '../../util/errors.ts';
import { isTracked } from '../../util/git-types.ts';
import { hasExecutableBit } from '../../util/paths.ts';
import type { FilePlan, FilePlanInput } from './file-plan.ts';
import type { ObservedFiles } from './inputs.ts';
import { MergeConflictError, planMergedFile } from './merge-conflict.ts';

/** The plan for one file that contains entries. */
export interface PlannedFile extends FilePlan {
  layer: LayerName;
  path: string;
  destination: Destination;
  originalMarks: Set<string>;
  /** The file had no records before. */
  isNew: boolean;
}

type FilesRequest = Pick<ChangeRequest, 'desired' | 'rewrites' | 'choices'>;
/** The desired states and records of one path. */
type EntryGroup = Pick<FilePlanInput, 'desired' | 'records'>;

/** Reconciles every file that has a recorded or desired entry. */
export function planFiles(
  request: FilesRequest,
  observed: ObservedFiles,
): { files: PlannedFile[]; conflicts: Conflict[] } {
  const files: PlannedFile[] = [];
  const conflicts: Conflict[] = [];
  const getFileKey = (realPath: string): string => observed.caseAliases.get(realPath) ?? realPath;
  const filesByKey = new Map<string, PlannedFile>();
  const isRemoved = (repositoryPath: string): boolean => {
    const file = filesByKey.get(getFileKey(join(observed.location.worktreeRoot, repositoryPath)));
    return file !== undefined && file.after === undefined;
  };
  for (const [path, group] of groupEntriesByPath(request.desired, observed.records)) {
    const destination = observed.files.get(path) as Destination;
    const fileKey = getFileKey(destination.realPath);
    // The plan for the same file under another path, through a symlink or a case variant.
    const aliasFile = filesByKey.get(fileKey);
    // The alias remains only because of its own conflict, and resolving that conflict frees the path.
    if (aliasFile?.conflicts.length) continue;
    const blocker = destination.blockers.find((repositoryPath) => !isRemoved(repositoryPath));
    const error = findDestinationError(observed, path, group, aliasFile, blocker);
    if (error) {
      conflicts.push({ path, selector: WHOLE_FILE, cause: 'unusable', ...error });
      continue;
    }
    try {
      const effectiveDestination = aliasFile ? { ...destination, content: undefined } : destination;
      for (const file of planGroup(request, observed, effectiveDestination, group)) {
        files.push(file);
        filesByKey.set(fileKey, file);
        for (const conflict of file.conflicts) conflicts.push(conflict);
      }
    } catch (thrown) {
      if (!(thrown instanceof MalformedDocumentError)) throw thrown;
      conflicts.push(createMalformedFileConflict(path, thrown));
    }
  }
  return { files, conflicts: deduplicateConflicts(conflicts) };
}

/** Files without desired entries come first, because their removal can free a path for another file. */
function groupEntriesByPath(desired: DesiredState[], records: AppliedRecord[]): [string, EntryGroup][] {
  const groups = new Map<string, EntryGroup>();
  const createGroup = (): EntryGroup => ({ desired: [], records: [] });
  for (const record of records) groups.getOrInsertComputed(record.path, createGroup).records.push(record);
  for (const entry of desired) groups.getOrInsertComputed(entry.path, createGroup).desired.push(entry);
  return [...groups].sort(([, a], [, b]) => Math.sign(a.desired.length) - Math.sign(b.desired.length));
}

/** Returns the reason that `path` cannot be written, if there is one. `blocker` is a repository path. */
function findDestinationError(
  { files, location }: ObservedFiles,
  path: string,
  { desired }: EntryGroup,
  aliasFile: PlannedFile | undefined,
  blocker: string | undefined,
): Pick<Conflict, 'detail' | 'obstacle'> | undefined {
  const { error, invalidLink, symlink, gitStatus, repositoryPath } = files.get(path) as Destination;
  const entries = desired.filter(isDesiredEntry);
  if (error) return { detail: error, obstacle: invalidLink };
  if (aliasFile && aliasFile.after !== undefined) return { detail: `${path} and ${aliasFile.path} are the same file` };
  if (blocker && entries.length > 0) {
    const blockerPath = toRootRelativePath(location, blocker);
    const obstacle = blocker.startsWith(`${repositoryPath}/`) ? path : blockerPath;
    return { detail: `${path} cannot be written, because ${blockerPath} blocks that path`, obstacle };
  }
  if (symlink && !symlink.gitStatus && gitStatus && entries.some(isTeamLayer))
    return {
      detail: `${symlink.path} is a link that git ignores, so ${path} would be missing from a clone`,
      obstacle: symlink.path,
    };
  if (new Set(desired.map(isWholeFile)).size > 1) return { detail: `${path} is the output of both a rule and a scope` };
  return undefined;
}

function createMalformedFileConflict(path: string, error: MalformedDocumentError): Conflict {
  const conflict = { path, selector: WHOLE_FILE, detail: `${path} ${error.message}` };
  return error instanceof MergeConflictError
    ? { ...conflict, cause: 'merge-conflict', isRegenerable: error.isRegenerable }
    : { ...conflict, cause: 'unusable' };
}

function planGroup(
  request: FilesRequest,
  observed: ObservedFiles,
  destination: Destination,
  group: EntryGroup,
): PlannedFile[] {
  const [firstEntry] = group.desired;
  // A path can change between a rule (a whole file) and a scope (blocks). The old entries are then removed first.
  const obsoleteRecords = firstEntry
    ? group.records.filter((record) => isWholeFile(record) !== isWholeFile(firstEntry))
    : [];
  if (obsoleteRecords.length > 0) {
    const [removal] = planGroup(request, observed, destination, { desired: [], records: obsoleteRecords }) as [
      PlannedFile,
    ];
    if (removal.conflicts.length > 0) return [removal];
    const records = group.records.filter((record) => !obsoleteRecords.includes(record));
    return [
      removal,
      ...planGroup(request, observed, { ...destination, content: removal.after }, { ...group, records }),
    ];
  }

  const { layer, path } = (firstEntry ?? group.records[0]) as Address;
  const { gitStatus, repositoryPath, mode, isLink, isOutsideItem, symlink } = destination;
  const wasTeamFile = observed.teamFiles.has(path);
  const isNew = group.records.length === 0;
  const originalMarks = new Set(isNew ? [] : observed.originalMarks[repositoryPath ?? path]);
  if (isTracked(destination)) originalMarks.delete(ORIGINALLY_VISIBLE_MARK);
  else if (isNew && wasTeamFile && gitStatus) originalMarks.add(ORIGINALLY_VISIBLE_MARK);
  const state = {
    content: getContentAfterRewrites(request, destination),
    isExecutable: hasExecutableBit(mode),
    isLink: isLink || (group.records.some(isTeamLayer) && (!!isOutsideItem || isSkillDirectory(symlink?.path))),
    isTracked: isTracked(destination),
    isTeamFile:
      wasTeamFile || group.desired.some((entry) => isTeamLayer(entry) && (isDesiredEntry(entry) || !!entry.record)),
  };
  const plan = planMergedFile({ ...group, state, originalMarks, force: request.choices?.force === true });
  return [Object.assign(plan, { layer, path, destination, originalMarks, isNew })];
}

/** Returns one conflict per obstacle, because one file or symlink can block many entries and has a single fix. */
function deduplicateConflicts(conflicts: Conflict[]): Conflict[] {
  const getObstacleKey = (conflict: Conflict): unknown =>
    conflict.cause === 'teams-file' ? `${conflict.path}\0${conflict.reason}` : (conflict.obstacle ?? conflict);
  return [...new Map(conflicts.map((conflict) => [getObstacleKey(conflict), conflict])).values()];
}

function isWholeFile({ selector }: Address): boolean {
  return selector.type === 'file';
}
