import { resolve } from 'node:path';
import { loadSource } from '../../load/load-source.ts';
import { discoverFiles } from '../../project/discover.ts';
import { createProject } from '../../project/open-project.ts';
import type { Problem } from '../../source/model.ts';
import { ignoreSourceErrors, SourceError } from '../../source/problems.ts';
import { STAMPS_DIRECTORY } from '../../state/lock.ts';
import { LOCK_PATH } from '../../state/lock-file.ts';
import type { Project } from '../../state/project.ts';
import { listStagedEntries, listUnstagedPaths, type StagedEntry, withStagedCopy } from '../../system/git-index.ts';
import { findRepository } from '../../system/repository.ts';
import { Refusal, UsageError } from '../../util/errors.ts';
import { CONFIGURATION_PATH, SOURCE_FILE_NAME } from '../../util/file-names.ts';
import { listPathPrefixes, toRelativePath } from '../../util/paths.ts';
import { type CheckResult, checkProject, listSkippedSources } from './check-project.ts';
import { createFileError } from './drift.ts';
import { findAddedPersonalFiles } from './personal-files.ts';
import { createMissingIncludeError } from './required-includes.ts';
import { addStagingHints } from './staging-hints.ts';

/** Checks the content of the git index, in a temporary copy outside the project. */
export function checkStaged(project: Project, requiredIncludes: string[]): CheckResult {
  const { worktreeRoot, prefix, repository } = project;
  if (!repository) throw new UsageError('--staged checks the git index, but this is not a git repository.');
  const entries = listStagedEntries(worktreeRoot);
  const unmergedEntry = entries.find(({ isUnmerged }) => isUnmerged);
  if (unmergedEntry)
    throw new Refusal(`The merge of ${unmergedEntry.path} is not finished.`, ['Resolve it, and add it with git add.']);
  const personalFileErrors = findAddedPersonalFiles(project, repository);
  const skipped = listSkippedSources(project);
  if (!entries.some(({ path }) => path === prefix + SOURCE_FILE_NAME || path === prefix + LOCK_PATH))
    return {
      profiles: [],
      problems: [...personalFileErrors, ...requiredIncludes.map(createMissingIncludeError)],
      skipped,
      hasTeamSource: false,
      waivers: [],
    };

  // An include may have any name, and may be in a submodule.
  const discovery = discoverFiles(project);
  const source = loadSource(project, discovery, { isTeamOnly: true });
  const storedPaths = source.sections.flatMap(({ stored = [] }) => stored.map(({ file }) => file.path));
  const sourcePaths = new Set(
    [...source.files, ...storedPaths].flatMap((realPath) => listPathPrefixes(toRelativePath(worktreeRoot, realPath))),
  );
  // The work tree's source does not list a file that only the index has.
  const unstagedPaths = new Set(listUnstagedPaths(worktreeRoot));
  // The loader reads files from git only after it finds a source that is not checked out, so a placeholder is added.
  const placeholder = { ...(entries[0] as StagedEntry), mode: '100644', path: `${prefix}.absent${SOURCE_FILE_NAME}` };
  const checkCopy = (isNeeded: (path: string) => boolean): CheckResult =>
    withStagedCopy(
      worktreeRoot,
      [...entries, placeholder],
      (path) => path !== placeholder.path && isNeeded(path),
      prefix,
      (copyRoot) => checkProject(createProject(resolve(copyRoot, prefix), findRepository(copyRoot)), requiredIncludes),
    );
  const checkPartialCopy = (): CheckResult =>
    checkCopy((path) => CONFIGURATION_PATH.test(path) || sourcePaths.has(path) || unstagedPaths.has(path));
  let result: CheckResult;
  try {
    // A staged source that differs from the work tree's may include files that the partial copy lacks.
    result = source.files.some((realPath) => unstagedPaths.has(toRelativePath(worktreeRoot, realPath)))
      ? (ignoreSourceErrors(checkPartialCopy) ?? checkCopy(() => true))
      : checkPartialCopy();
  } catch (error) {
    throw error instanceof SourceError
      ? new SourceError(addStagingHints(project, error.problems, sourcePaths, requiredIncludes))
      : error;
  }

  const stagedPaths = new Set(entries.map(({ path }) => path));
  const isUnstagedStamp = (path: string): boolean =>
    path.startsWith(`${prefix}${STAMPS_DIRECTORY}/`) &&
    !stagedPaths.has(path) &&
    discovery.git?.getStatus(path) === 'untracked';
  const warnings = discovery.git?.paths.some(isUnstagedStamp) ? [createUnstagedStampsWarning()] : [];
  return {
    ...result,
    problems: [
      ...personalFileErrors,
      ...addStagingHints(project, result.problems, sourcePaths, requiredIncludes),
      ...warnings,
    ],
    skipped,
  };
}

function createUnstagedStampsWarning(): Problem {
  const message = `${STAMPS_DIRECTORY}/ has new files that are not staged.`;
  const hint = `Run git add ${STAMPS_DIRECTORY}, so that a shallow clone can determine which side changed.`;
  return { ...createFileError(LOCK_PATH, message, hint), severity: 'warning' };
}
