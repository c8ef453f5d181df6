// After an error only the files on disk can apply. The client starts with them, unless they lack a guard of the user's.
import { resolvePlainLaunch } from '../../launch/worktree.ts';
import { loadOwnSource } from '../../load/load-source.ts';
import { createProject } from '../../project/open-project.ts';
import { ConflictError } from '../../reconcile/execute.ts';
import { createDiskTree } from '../../session/file-tree.ts';
import { resolveSession } from '../../session/resolve-session.ts';
import type { Problem } from '../../source/model.ts';
import { SourceError } from '../../source/problems.ts';
import type { Project } from '../../state/project.ts';
import { resolveRealPath } from '../../system/files.ts';
import type { Invocation } from '../../terminal/invocation.ts';
import { Refusal } from '../../util/errors.ts';
import { isInside } from '../../util/paths.ts';
import { mayHaveProfile } from './deploy-if-due.ts';
import { type LaunchInput, parseLaunchInput } from './launch-input.ts';
import { MissingSourceError } from './missing-source.ts';
import { getOwnArguments, listGuardReadErrors, selectOwnProfile } from './own-profile.ts';

export type Failure =
  | { action: 'fallback'; cause: string; hints: string[]; profileArguments: string[] }
  | { action: 'refuse'; refusal: Refusal };

/** `openedProject` is undefined if its repository is unusable. The working directory then counts as a root outside git. */
export async function decideAfterError(
  error: unknown,
  openedProject: Project | undefined,
  input: LaunchInput,
  invocation: Invocation,
): Promise<Failure> {
  const cause = await describeError(error, invocation);
  const project = openedProject ?? createProject(process.cwd(), undefined);
  // `--worktree` may have selected a project other than the shell's. The hints of a missing source name their root.
  const isInProject = isInside(project.root, resolveRealPath(process.cwd())) || error instanceof MissingSourceError;
  const locateHints = (lines: string[]): string[] =>
    isInProject || lines.length === 0 ? lines : [`In ${project.root}:`, ...lines];
  const hints = error instanceof Refusal ? error.ways : [];
  if (!openedProject && !mayHaveProfile(project)) return { action: 'fallback', cause, hints, profileArguments: [] };
  const missingSource = error instanceof MissingSourceError ? error : undefined;
  const createRefusal = (reason: string, refusalHints: string[]): Failure => ({
    action: 'refuse',
    refusal: new Refusal(`Claude Code was not started, because ${reason}`, [
      ...(missingSource?.ways ?? locateHints(refusalHints)),
      'To start without checking your guards, run "command claude".',
    ]),
  });
  const source = missingSource?.source ?? loadOwnSource(project);
  const { isDeployIntact, listUnsafeGuards } = await import('./missing-guards.ts');
  const [problem] = listGuardReadErrors(source);
  // An intact deploy still has the guards of the last readable source, as after the cache was deleted.
  if (problem && !isDeployIntact(project, source))
    return createRefusal(`your guards could not be read. ${missingSource ? cause : formatProblem(problem)}`, [
      problem.hint,
    ]);
  const profile = selectOwnProfile(project, source);
  const { args: profileArguments, notices } = getOwnArguments(project, source);
  const worktree = input.worktree ?? parseLaunchInput(profileArguments).worktree;
  const session = resolveSession(createDiskTree(), resolvePlainLaunch(project, worktree));
  const { showsTrustDialog } = await import('../../launch/check-agent-hooks.ts');
  const hasDialog = showsTrustDialog(project, session.context.launch.cwd, input);
  const [guard] = listUnsafeGuards(project, source, profile, session, worktree, hasDialog);
  return guard
    ? createRefusal(`your ${guard.name} could not be applied. ${cause}`, hints.length > 0 ? hints : ['Fix that error.'])
    : {
        action: 'fallback',
        cause: [cause, ...notices].join(' ').replaceAll('\n', ' '),
        hints: locateHints(hints),
        profileArguments,
      };
}

function formatProblem({ file, line, message }: Problem): string {
  return `${file}:${line}: ${message}`;
}

export async function describeError(error: unknown, invocation: Invocation): Promise<string> {
  const problem = error instanceof SourceError && error.problems.find(({ severity }) => severity === 'error');
  if (problem) return formatProblem(problem);
  if (!(error instanceof ConflictError) || !error.conflicts[0])
    return (error as Error).message.split('\n')[0] as string;
  const { describeConflict } = await import('../../terminal/conflicts.ts');
  return describeConflict(error.conflicts[0], error.root, invocation).message;
}
