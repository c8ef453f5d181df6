import { dirname, join } from 'node:path';
import { PERSONAL_SETTINGS_PATH } from '../../claude/project-paths.ts';
import { WHOLE_FILE } from '../../documents/selector.ts';
import type { Conflict } from '../../ownership/classify.ts';
import { LAYERS } from '../../ownership/layers.ts';
import type { ChangeRequest, PlanOverrides } from '../../state/change-request.ts';
import type { Step, WriteStep } from '../../state/steps.ts';
import { hashContent, isSameContent } from '../../util/content.ts';
import { isInside, toRelativePath } from '../../util/paths.ts';
import type { ObservedFiles, ObservedState } from './inputs.ts';
import type { PlannedFile } from './plan-files.ts';
import type { FileChange } from './request.ts';

/** The manifest's mark for a directory that existed, empty, before hatrack wrote to it. */
const EMPTY_DIRECTORY_MARK = 'empty folder';

export function listFileChanges({ location }: ObservedFiles, files: PlannedFile[], writes: WriteStep[]): FileChange[] {
  const filesByRealPath = new Map(files.map((file) => [file.destination.realPath, file]));
  return writes.map((write) => {
    const { path, before, after } = write;
    const file = filesByRealPath.get(path);
    return {
      path: file?.path ?? toDisplayPath(location, path),
      layer: file?.layer,
      action: getWriteAction(write),
      before,
      after,
    };
  });
}

function getWriteAction({ before, after }: WriteStep): FileChange['action'] {
  if (after === undefined) return 'remove';
  return before === undefined ? 'create' : 'update';
}

/** Returns `realPath` relative to the project root, or unchanged if it is outside the worktree. */
export function toDisplayPath({ root, worktreeRoot }: ObservedFiles['location'], realPath: string): string {
  return isInside(worktreeRoot, realPath) ? toRelativePath(root, realPath) : realPath;
}

/** Returns a write for each rewrite of a file without entries, and a conflict for each that would overwrite a manual edit. */
export function planRewrites(
  request: ChangeRequest,
  observed: ObservedState,
  files: PlannedFile[],
): { writes: WriteStep[]; conflicts: Conflict[] } {
  const plannedPaths = new Set(files.map(({ destination }) => destination.realPath));
  const writes: WriteStep[] = [];
  const conflicts: Conflict[] = [];
  for (const [path, rewrite] of request.rewrites ?? []) {
    const { content: before, mode: currentMode, isLink: wasLink } = observed.wholeFiles.get(path) ?? {};
    const { content: after, isLink, expectedHash } = rewrite;
    if (isSameContent(before, after)) continue;
    if (before !== undefined && expectedHash !== undefined && hashContent(before) !== expectedHash)
      conflicts.push({
        path: toDisplayPath(observed.location, path),
        selector: WHOLE_FILE,
        cause: 'edited-and-changed',
      });
    const mode = rewrite.mode ?? computeMode(currentMode, rewrite.executable);
    if (isLink || !plannedPaths.has(path))
      writes.push({ type: 'write', path, before, after, wasLink, isLink, mode, durable: true });
  }
  return { writes, conflicts };
}

/** Returns a write for each of `files` whose content or mode changes. */
export function planFileWrites(files: PlannedFile[]): WriteStep[] {
  return files.flatMap((file): WriteStep[] => {
    const { layer, destination, after, executable, documentEdits, originalMarks, unmanagedContent } = file;
    const { realPath, content: before } = destination;
    const mode = computeMode(destination.mode ?? file.mode, executable);
    if (isSameContent(before, after) && (after === undefined || mode === destination.mode)) return [];
    const redo =
      LAYERS[layer].mutex === 'client' ? { edits: documentEdits, originalState: [...originalMarks] } : undefined;
    const durable = !!redo || (before !== undefined && unmanagedContent !== undefined);
    return [{ type: 'write', path: realPath, before, after, mode, durable, redo }];
  });
}

/** Returns the `writes` that add text to a source. They precede the writes that replace that text, so a crash loses none. */
export function selectSourceWrites(
  { rewrites }: PlanOverrides,
  files: PlannedFile[],
  writes: WriteStep[],
): WriteStep[] {
  const outputPaths = new Set(files.map(({ destination }) => destination.realPath));
  return writes.filter(
    ({ path, after, isLink }) => after !== undefined && !outputPaths.has(path) && !isLink && rewrites?.has(path),
  );
}

/** Orders the steps so that no hook lacks its script: stale hooks, removals, `pruneSteps`, other writes, new hooks. */
export function orderWrites(files: PlannedFile[], writes: WriteStep[], pruneSteps: Step[]): Step[] {
  const settingsFile = files.find(({ path }) => path === PERSONAL_SETTINGS_PATH);
  const settingsWrite = writes.find(({ path }) => path === settingsFile?.destination.realPath);
  const otherWrites = writes.filter((write) => write !== settingsWrite);
  const otherSteps = [
    ...otherWrites.filter(({ after }) => after === undefined),
    ...pruneSteps,
    ...otherWrites.filter(({ after }) => after !== undefined),
  ];
  if (!settingsWrite) return otherSteps;
  if (settingsWrite.after === undefined) return [settingsWrite, ...otherSteps];
  const interimContent = settingsFile?.contentWithoutStaleHooks;
  if (interimContent === undefined || otherWrites.length === 0) return [...otherSteps, settingsWrite];
  return [{ ...settingsWrite, after: interimContent }, ...otherSteps, { ...settingsWrite, before: interimContent }];
}

/**
 * Returns a `prune` step, deepest first, for each directory under `boundaries` that may become empty. Preserves symlink
 * targets and directories that were originally empty.
 */
export function planDirectoryPruning(
  { location, originalMarks, linkedDirectories }: ObservedFiles,
  files: PlannedFile[],
  writes: WriteStep[],
  boundaries: string[],
): Step[] {
  const results = [...writes, ...files.map(({ destination, after }) => ({ path: destination.realPath, after }))];
  const originallyEmpty = Object.keys(originalMarks).filter((path) =>
    originalMarks[path]?.includes(EMPTY_DIRECTORY_MARK),
  );
  const preserved = new Set([
    location.root,
    ...boundaries,
    ...[...originallyEmpty, ...linkedDirectories].map((path) => join(location.worktreeRoot, path)),
  ]);
  const candidates = collectAncestors(
    results.filter(({ after }) => after === undefined),
    preserved,
  );
  if (candidates.size === 0) return [];
  const nonEmpty = collectAncestors(
    results.filter(({ after }) => after !== undefined),
    preserved,
  );
  return [...candidates.difference(nonEmpty)]
    .filter((directory) => boundaries.some((boundary) => isInside(boundary, directory)))
    .sort((a, b) => b.length - a.length)
    .map((path) => ({ type: 'prune', path }));
}

/** Returns the ancestor directories of `files`, up to and excluding `stopDirectories` and the file system root. */
function collectAncestors(files: { path: string }[], stopDirectories: ReadonlySet<string>): Set<string> {
  const ancestors = new Set<string>();
  for (const { path } of files) {
    let directory = dirname(path);
    while (!stopDirectories.has(directory) && !ancestors.has(directory) && directory !== dirname(directory)) {
      ancestors.add(directory);
      directory = dirname(directory);
    }
  }
  return ancestors;
}

/** Returns the marks that the manifest needs to restore files and directories to their original state. */
export function computeOriginalMarks(observed: ObservedFiles, files: PlannedFile[]): Record<string, string[]> {
  const directoryMarks = Object.entries(observed.originalMarks).filter(([, marks]) =>
    marks.includes(EMPTY_DIRECTORY_MARK),
  );
  const emptyDirectories = files
    .filter(({ isNew, after }) => isNew && after !== undefined)
    .flatMap(({ destination }) => destination.emptyParentDirectory || []);
  const markedFiles = files.filter(({ originalMarks, records }) => originalMarks.size > 0 && records.length > 0);
  return Object.fromEntries([
    ...directoryMarks,
    ...emptyDirectories.map((directory) => [directory, [EMPTY_DIRECTORY_MARK]]),
    ...markedFiles.map(({ destination, path, originalMarks }) => [
      destination.repositoryPath ?? path,
      [...originalMarks],
    ]),
  ]);
}

function computeMode(currentMode: number | undefined, isExecutable: boolean | undefined): number | undefined {
  if (currentMode === undefined) return isExecutable ? 0o777 & ~process.umask() : undefined;
  if (isExecutable === undefined) return currentMode;
  return isExecutable ? currentMode | ((currentMode & 0o444) >> 2) : currentMode & ~0o111;
}
