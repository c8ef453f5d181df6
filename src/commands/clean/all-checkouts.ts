import { planSessionRemoval } from '../../launch/session-directories.ts';
import { openProject } from '../../project/open-project.ts';
import { ignoreReadErrors } from '../../system/files.ts';
import { abbreviateHome } from '../../system/locations.ts';
import { findRepository } from '../../system/repository.ts';
import { createErrorResult } from '../../terminal/errors.ts';
import type { CommandResult, Invocation } from '../../terminal/invocation.ts';
import { createJsonOutput } from '../../terminal/json.ts';
import { formatNotices } from '../../terminal/report.ts';
import { color, escapeControlCharacters } from '../../terminal/style.ts';
import { listDeployedCheckouts } from '../../workspace/deployed-checkouts.ts';

interface CleanAllJson {
  /** Each element also has the fields that `clean --json` prints for that root. */
  checkouts: { root: string; ok: boolean }[];
  /** The paths of repositories that were deleted, or moved to an unknown path, with a deployed profile. */
  missing: string[];
}

/** Lists the `undeployedRoots` that have unused session directories. The roots of a repository share those, so one suffices. */
function listRunOnlyRoots(deployedRoots: string[], undeployedRoots: string[]): string[] {
  const projects = undeployedRoots.map((root) => openProject(root));
  const coveredPaths = new Set(
    deployedRoots.map((root) => ignoreReadErrors(() => findRepository(root))?.mainRoot ?? root),
  );
  return projects.flatMap((project) => {
    if (coveredPaths.has(project.clientProjectPath)) return [];
    coveredPaths.add(project.clientProjectPath);
    return planSessionRemoval(project).directories > 0 ? project.root : [];
  });
}

/** Runs `clean` in each checkout, as a change of its own. A failure in one checkout does not stop the others. */
export async function cleanAllCheckouts(
  invocation: Invocation,
  clean: (invocation: Invocation) => Promise<CommandResult>,
): Promise<CommandResult> {
  const checkouts: CleanAllJson['checkouts'] = [];
  const lines: string[] = [];
  const errorLines: string[] = [];
  const { checkouts: deployedCheckouts, undeployedRoots, missingPaths } = listDeployedCheckouts();
  // Later roots first: a worktree or nested root points at memory that cleaning its enclosing root moves.
  const deployedRoots = deployedCheckouts.map(({ root }) => root).toReversed();
  for (const root of [...deployedRoots, ...listRunOnlyRoots(deployedRoots, undeployedRoots)]) {
    const rawArguments = [...invocation.rawArguments.filter((arg) => arg !== '--all'), '--root', root];
    const rootInvocation = { ...invocation, root, rawArguments };
    const result = await clean(rootInvocation).catch((error) => createErrorResult(error, rootInvocation));
    const heading = color.bold(escapeControlCharacters(abbreviateHome(root)));
    checkouts.push({ root, ok: !result.exitCode, ...result.data });
    if (result.exitCode) errorLines.push(heading, ...(result.errorLines ?? []));
    else lines.push(heading, ...result.lines);
  }
  if (checkouts.length === 0) lines.push('No checkout has a deployed profile.');
  const notices = missingPaths.map(
    (path) => `${abbreviateHome(path)} no longer exists. If it was moved, run hatrack clean at its new path.`,
  );
  return {
    data: createJsonOutput<CleanAllJson>({ checkouts, missing: missingPaths }),
    lines: [...lines, ...formatNotices(notices)],
    errorLines,
    exitCode: checkouts.every(({ ok }) => ok) ? 0 : 1,
  };
}
