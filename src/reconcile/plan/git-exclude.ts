import { join, posix } from 'node:path';
import { WHOLE_FILE } from '../../documents/selector.ts';
import { isTeamInstructions } from '../../ownership/audience.ts';
import type { Conflict } from '../../ownership/classify.ts';
import { isProjectLayer, isTeamLayer } from '../../ownership/layers.ts';
import type { ChangeRequest } from '../../state/change-request.ts';
import { type ExcludeList, formatExcludeList, listExcludedPaths } from '../../state/git-exclude-list.ts';
import { type Project, toRootRelativePath } from '../../state/project.ts';
import type { ProjectState } from '../../state/project-state.ts';
import type { Step, WriteStep } from '../../state/steps.ts';
import { isLargeContent, isSameContent, toText } from '../../util/content.ts';
import { PERSONAL_PINS_PATH, PERSONAL_SOURCE_FILE_NAME } from '../../util/file-names.ts';
import { isInside, toRelativePath } from '../../util/paths.ts';
import type { ObservedGit, ObservedState } from './inputs.ts';
import type { PlannedFile } from './plan-files.ts';

/** A skill with more files than this is also excluded as a directory. */
const MAX_SKILL_FILES = 1000;

/** The changes to `info/exclude` that hide personal files from git. All paths are repository paths. */
export interface GitExcludePlan {
  stepsBeforeWrites: Step[];
  stepsAfterWrites: Step[];
  conflicts: Conflict[];
  /** All paths that are excluded after the change. */
  excludedPaths: string[];
  /** The paths that were visible to git before the change. */
  newlyHiddenPaths: string[];
  /** The paths that become visible to git again. */
  revealedPaths: string[];
}

/** All paths are repository paths. */
interface ExcludeContext {
  project: Project;
  git: ObservedGit;
  filesByPath: Map<string, PlannedFile>;
  teamPaths: Set<string>;
  /** The paths that the request makes visible to git. */
  pathsToReveal: Set<string>;
  /** Returns true if the change writes `path`, false if it removes it, and otherwise undefined. */
  getWriteResult(path: string): boolean | undefined;
  existsBefore(path: string): boolean;
  existsAfter(path: string): boolean;
}

export function planGitExclude(
  request: ChangeRequest,
  observed: ObservedState,
  files: PlannedFile[],
  writes: WriteStep[],
): GitExcludePlan {
  const { project, git, state } = observed;
  if (!git)
    return {
      stepsBeforeWrites: [],
      stepsAfterWrites: [],
      conflicts: [],
      excludedPaths: [],
      newlyHiddenPaths: [],
      revealedPaths: [],
    };
  const context = createExcludeContext(request, observed, git, files, writes);
  const recoveredPaths = [...(request.rewrites ?? [])]
    .filter(([realPath, { isGitExcluded }]) => isGitExcluded && isInside(project.worktreeRoot, realPath))
    .map(([realPath]) => toRelativePath(project.worktreeRoot, realPath));
  const retainedPaths = [...recoveredPaths, ...(request.retainedPaths ?? [])];
  const personalPaths = listPersonalPaths(context, retainedPaths);
  const personalPathSet = new Set(personalPaths);
  const excludedPaths = [...new Set([...personalPaths, ...listStillExcludedPaths(context, state)])];

  const { excludeList } = git;
  const baseList = excludeMainCheckoutFiles(request, project, excludeList);
  const interimContent =
    writes.length > 0
      ? formatExcludeList(
          project,
          baseList,
          [...new Set([...git.excludedPaths, ...excludedPaths])],
          true,
          retainedPaths,
        )
      : excludeList.content;
  const finalContent = formatExcludeList(project, baseList, excludedPaths, false, retainedPaths);
  return {
    stepsBeforeWrites: planExcludeListWrite(excludeList, excludeList.content, interimContent),
    stepsAfterWrites: planExcludeListWrite(excludeList, interimContent, finalContent),
    conflicts: findVisibilityConflicts(context, personalPathSet),
    excludedPaths,
    newlyHiddenPaths: listNewlyHiddenPaths(context, state, request, personalPaths),
    revealedPaths: git.excludedPaths.filter(
      (path) => context.pathsToReveal.has(path) && !personalPathSet.has(path) && context.existsAfter(path),
    ),
  };
}

function createExcludeContext(
  request: ChangeRequest,
  { project, wholeFiles }: ObservedState,
  git: ObservedGit,
  files: PlannedFile[],
  writes: WriteStep[],
): ExcludeContext {
  const filesByPath = new Map(
    files.filter(isProjectLayer).map((file) => [file.destination.repositoryPath as string, file]),
  );
  const teamPaths = new Set(
    [...filesByPath].filter(([, { records }]) => records.some(isTeamLayer)).map(([path]) => path),
  );
  const writeResults = new Map(writes.map(({ path, after }) => [path, after !== undefined]));
  const getWriteResult = (path: string): boolean | undefined => writeResults.get(join(project.worktreeRoot, path));
  const existsBefore = (path: string): boolean => {
    const file = filesByPath.get(path);
    return file ? file.destination.content !== undefined : wholeFiles.has(join(project.worktreeRoot, path));
  };
  const existsAfter = (path: string): boolean => {
    const file = filesByPath.get(path);
    return file ? file.after !== undefined : (getWriteResult(path) ?? existsBefore(path));
  };
  const pathsToReveal = new Set(request.revealedPaths);
  return { project, git, filesByPath, teamPaths, pathsToReveal, getWriteResult, existsBefore, existsAfter };
}

/** Returns the paths that must be hidden after the change. */
function listPersonalPaths(context: ExcludeContext, retainedPaths: string[]): string[] {
  const { project, git, filesByPath, teamPaths, pathsToReveal, getWriteResult } = context;
  const isRevealed = (path: string, { records }: PlannedFile): boolean =>
    pathsToReveal.has(path) && records.length === 0;
  const paths = [...filesByPath]
    .filter(([path, file]) => !teamPaths.has(path) && isPersonalFile(file) && !isRevealed(path, file))
    .flatMap(([path, file]) => listPathsToExclude(path, file));
  paths.push(...findLargeSkillDirectories(paths));
  const sourcePath = project.prefix + PERSONAL_SOURCE_FILE_NAME;
  if (getWriteResult(sourcePath) ?? git.personalSource) paths.push(sourcePath);
  paths.push(...retainedPaths);
  const pinsPath = project.prefix + PERSONAL_PINS_PATH;
  if (getWriteResult(pinsPath) ?? git.hasPersonalPins) paths.push(pinsPath);
  if (git.personalDirectoryLink) paths.push(git.personalDirectoryLink);
  return paths;
}

/** Returns the excluded paths whose line is still needed: the file remains, a stash may restore it, or a worktree has a copy. */
function listStillExcludedPaths(context: ExcludeContext, { manifest }: ProjectState): string[] {
  const { project, git, teamPaths, pathsToReveal, existsBefore, existsAfter } = context;
  const stashedPaths = new Set(manifest.stashed.flat().map(({ path }) => project.prefix + path));
  const canReturnFromStash = (path: string): boolean => git.hasStash && (!existsBefore(path) || stashedPaths.has(path));
  return [
    ...git.excludedPaths.filter((path) => {
      if (teamPaths.has(path)) return false;
      return existsAfter(path) ? !pathsToReveal.has(path) : canReturnFromStash(path);
    }),
    ...git.pathsCopiedToWorktrees.filter((path) => !teamPaths.has(path) && !existsAfter(path)),
  ];
}

/** Returns the untracked files that the change hides or removes, which `undo` makes visible to git again. */
function listNewlyHiddenPaths(
  { project, git, filesByPath }: ExcludeContext,
  state: ProjectState,
  { adoptedRecords = [], retainedPaths = [], rewrites }: ChangeRequest,
  personalPaths: string[],
): string[] {
  // A change without rewrites imports nothing, so it adopts only earlier outputs whose records were lost.
  const records = rewrites?.size ? state.records : [...state.records, ...adoptedRecords];
  const recordedPaths = new Set(records.map(({ path }) => path));
  const removedPaths = [...filesByPath]
    .filter(([, file]) => file.after === undefined && !recordedPaths.has(file.path))
    .map(([path]) => path);
  const sourcePath = project.prefix + PERSONAL_SOURCE_FILE_NAME;
  return [...personalPaths, ...removedPaths].filter((path) => {
    const file = filesByPath.get(path);
    const gitStatus = path === sourcePath ? git.personalSource?.gitStatus : file?.destination.gitStatus;
    // A file that was already personal was visible only by accident, which `undo` must not restore.
    const wasPersonal = !!file && (recordedPaths.has(file.path) || file.previousBlockOrder.length > 0);
    return gitStatus === 'untracked' && !wasPersonal && !retainedPaths.includes(path);
  });
}

function findVisibilityConflicts(
  { project, git, filesByPath, teamPaths }: ExcludeContext,
  personalPaths: ReadonlySet<string>,
): Conflict[] {
  const conflicts: Conflict[] = [];
  const selector = WHOLE_FILE;
  for (const { path, file, line, pattern } of git.negationRules) {
    const detail = `${file}:${line} (${pattern})`;
    if (personalPaths.has(path))
      conflicts.push({ path: toRootRelativePath(project, path), selector, cause: 'exposed', detail });
  }
  for (const { worktreeRoot, path } of git.untrackedInOtherWorktrees)
    if (personalPaths.has(path))
      conflicts.push({ path: join(worktreeRoot, path), selector, cause: 'hidden-elsewhere' });
  // A hidden file that becomes a team file would expose its unmanaged or personal content.
  for (const path of git.excludedPaths) {
    const file = teamPaths.has(path) ? filesByPath.get(path) : undefined;
    if (!file || file.destination.gitStatus) continue;
    if (file.unmanagedContent !== undefined || !file.records.every(isTeamLayer))
      conflicts.push({ path: file.path, selector, cause: 'exposed' });
  }
  return conflicts;
}

export function planExcludeListWrite(
  { path, mode }: ExcludeList,
  before: Buffer | undefined,
  after: Buffer | undefined,
): Step[] {
  return isSameContent(before, after) ? [] : [{ type: 'write', path, before, after, mode, durable: true }];
}

function isPersonalFile({ path, records, changes }: PlannedFile): boolean {
  const hasEntries = records.length > 0 || changes.some((change) => !isTeamLayer(change) && change.action === 'create');
  return hasEntries && !isTeamInstructions(path);
}

/** A "!" pattern in a skill's own `.gitignore` overrides the exclude list, unless the whole directory is excluded. */
function listPathsToExclude(path: string, { after }: PlannedFile): string[] {
  const canNegate = path.endsWith('/.gitignore') && (isLargeContent(after) || /^!/m.test(toText(after ?? '')));
  return canNegate ? [path, posix.dirname(path)] : [path];
}

/** Git matches each file against every exclude line, which takes quadratic time unless the whole directory is excluded. */
function findLargeSkillDirectories(paths: string[]): string[] {
  if (paths.length <= MAX_SKILL_FILES) return [];
  const pathsBySkill = Map.groupBy(paths, (path) => /^(?:.*?\/)?\.claude\/skills\/[^/]+/.exec(path)?.[0]);
  return [...pathsBySkill].flatMap(([directory, files]) =>
    directory && files.length > MAX_SKILL_FILES ? directory : [],
  );
}

/**
 * Returns `excludeList` with lines for the files that a linked worktree recovers into the main checkout. They are added to
 * the main checkout's block, which outlives the worktree.
 */
function excludeMainCheckoutFiles(
  { rewrites }: ChangeRequest,
  project: Project,
  excludeList: ExcludeList,
): ExcludeList {
  const { repository } = project;
  if (!repository) return excludeList;
  const recoveredPaths = [...(rewrites ?? [])]
    .filter(([, { isGitExcluded, content }]) => isGitExcluded && content !== undefined)
    .filter(([realPath]) => isInside(repository.mainRoot, realPath) && !isInside(project.worktreeRoot, realPath))
    .map(([realPath]) => toRelativePath(repository.mainRoot, realPath));
  if (recoveredPaths.length === 0) return excludeList;
  const mainProject = { ...project, repository: { ...repository, gitDirectory: repository.commonDirectory } };
  const paths = [...new Set([...listExcludedPaths(mainProject, excludeList), ...recoveredPaths])];
  return { ...excludeList, content: formatExcludeList(mainProject, excludeList, paths, false, recoveredPaths) };
}
