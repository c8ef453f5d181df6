import { getClientProjectPath } from '../claude/user-paths.ts';
import type { CompiledProfile } from '../compile/compile-profile.ts';
import { listFrontmatterGuards } from '../guards/guards.ts';
import { isDialogSuppressed, listTrustDialogHints } from '../project/trust.ts';
import type { Project } from '../state/project.ts';
import { toText } from '../util/content.ts';
import { Refusal } from '../util/errors.ts';
import { identifyItemFile } from '../worktrees/inherited-items.ts';
import type { ClientArguments } from './client-arguments.ts';
import type { LaunchRequest } from './launch-request.ts';
import { buildCollisionHints } from './name-collisions.ts';
import { createWinnerLookup } from './shared-names.ts';

/**
 * Throws if the client would skip a guard hook of an agent of the profile. It runs an agent's hooks only if its trust dialog
 * was accepted for the agent's repository or, outside git, for the directory that contains the agent's `.claude/`.
 */
export function assertAgentGuardsRun(request: LaunchRequest, { entries, excluded }: CompiledProfile): void {
  const { projectContext, profile, sessions, candidates } = request;
  const { project } = projectContext.workspace;
  const findWinner = createWinnerLookup(sessions.deployed);
  for (const { path, body } of entries) {
    const item = identifyItemFile(path, () => toText(body));
    if (item?.kind !== 'agent' || listFrontmatterGuards(body).length === 0) continue;
    if (excluded.some(({ item: { kind, name }, blocker }) => kind === 'agent' && name === item.name && !blocker))
      continue;
    const message = `The guard hook of the agent ${item.name} would not run`;
    if (
      findWinner(item)?.owner !== 'project' &&
      (!project.isInGit || getClientProjectPath(candidates[0] as string) !== project.clientProjectPath)
    )
      throw new Refusal(
        `${message}, because ${project.isInGit ? "this repository's git directory is outside the project" : 'this directory is not in a git repository'}.`,
        buildCollisionHints(profile, false),
      );
    assertDialogAccepted(request, message);
  }
}

function assertDialogAccepted({ projectContext, cwd, args, sessions }: LaunchRequest, message: string): void {
  const { project } = projectContext.workspace;
  if (sessions.deployed.isTrusted || showsTrustDialog(project, cwd, args)) return;
  throw new Refusal(
    `${message}, because you have not accepted Claude Code's trust dialog for this project.`,
    listTrustDialogHints(project),
  );
}

/** Whether a client that starts in `cwd` first asks the user to trust `project`, if it has not done so before. */
export function showsTrustDialog(project: Project, cwd: string, args: Pick<ClientArguments, 'isPrint'>): boolean {
  // Outside git, the dialog trusts only `cwd`.
  return (
    !args.isPrint && process.stdout.isTTY && (project.isInGit || cwd === project.root) && !isDialogSuppressed(project)
  );
}
