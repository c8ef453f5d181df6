import type { Discovery } from '../project/discover.ts';
import { hasAnySource } from '../project/open-project.ts';
import type { Problem } from '../source/model.ts';
import { SourceError } from '../source/problems.ts';
import type { Project } from '../state/project.ts';
import { UsageError } from '../util/errors.ts';
import { SOURCE_FILE_NAME } from '../util/file-names.ts';
import { type LoadedSource, type LoadOptions, loadSource } from './load-source.ts';
import { validateSource } from './validate.ts';

/** Loads and validates the source of `project`. Throws `SourceError` on any error, so `problems` has only warnings. */
export function loadValidSource(project: Project, discovery: Discovery, options: LoadOptions = {}): LoadedSource {
  if (!options.drafts?.size) assertHasSource(project);
  const source = loadSource(project, discovery, options);
  const sortedProblems = [...source.problems, ...validateSource(source)].sort(compareByPosition);
  const problems = [...new Map(sortedProblems.map((problem) => [JSON.stringify(problem), problem])).values()];
  if (problems.some(({ severity }) => severity === 'error')) throw new SourceError(problems);
  return { ...source, problems };
}

export function assertHasSource(project: Project): void {
  if (hasAnySource(project)) return;
  const hints = ['hatrack init      creates one', 'hatrack import    adopts your existing configuration'];
  throw new UsageError(`There is no ${SOURCE_FILE_NAME} in ${project.root}.`, hints);
}

function compareByPosition(a: Problem, b: Problem): number {
  if (a.file === b.file) return a.line - b.line;
  return a.file < b.file ? -1 : 1;
}
