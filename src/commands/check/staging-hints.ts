import { join, posix } from 'node:path';
import type { Problem } from '../../source/model.ts';
import { ignoreSourceErrors } from '../../source/problems.ts';
import { STAMPS_DIRECTORY } from '../../state/lock.ts';
import type { Project } from '../../state/project.ts';
import { listUnstagedPaths } from '../../system/git-index.ts';
import { HATRACK_DIRECTORY } from '../../util/file-names.ts';
import { toRelativePath } from '../../util/paths.ts';
import { quoteShellWord } from '../../util/text.ts';
import { checkProject } from './check-project.ts';

/** Sets a `git add` hint on each error that the index has and the work tree does not. `sourcePaths` are repository paths. */
export function addStagingHints(
  project: Project,
  problems: Problem[],
  sourcePaths: Set<string>,
  requiredIncludes: string[],
): Problem[] {
  if (!problems.some(({ severity }) => severity === 'error')) return problems;
  const { worktreeRoot, prefix } = project;
  const getProblemKey = ({ file, message }: Problem): string => `${file}\0${message}`;
  const workTreeProblems = ignoreSourceErrors(() => checkProject(project, requiredIncludes).problems);
  if (!workTreeProblems) return problems;
  const workTreeKeys = new Set(workTreeProblems.map(getProblemKey));
  const isSource = (path: string): boolean =>
    sourcePaths.has(path) ||
    (path.startsWith(`${prefix}${HATRACK_DIRECTORY}/`) && !path.startsWith(`${prefix}${STAMPS_DIRECTORY}/`));
  const unstagedPaths = listUnstagedPaths(worktreeRoot);
  return problems.map((problem) => {
    const paths = unstagedPaths.filter((path) => isSource(path) || path === posix.join(prefix, problem.file));
    if (problem.severity !== 'error' || workTreeKeys.has(getProblemKey(problem)) || paths.length === 0) return problem;
    const pathArguments = paths.map((path) => quoteShellWord(toRelativePath(process.cwd(), join(worktreeRoot, path))));
    return { ...problem, hint: `The work tree differs here. To stage it, run git add ${pathArguments.join(' ')}` };
  });
}
