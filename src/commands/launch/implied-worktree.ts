import { readWorktreeName } from '../../claude/transcripts/resume.ts';
import { findResumedSession } from '../../launch/resume.ts';
import { findExistingWorktree } from '../../launch/worktree.ts';
import { loadOwnSource } from '../../load/load-source.ts';
import { findFollowedProject } from '../../project/client-worktrees.ts';
import { openProject } from '../../project/open-project.ts';
import type { Project } from '../../state/project.ts';
import { mayHaveProfile } from './deploy-if-due.ts';
import { type LaunchInput, parseLaunchInput } from './launch-input.ts';
import { getOwnArguments } from './own-profile.ts';

/**
 * Returns a `--worktree` flag for the worktree that the client would reopen although `input` names none. The launch
 * treats it as a typed flag, because that worktree may have its own guards or its own profile.
 */
export function listImpliedWorktreeArguments(input: LaunchInput): string[] {
  if (input.isSubcommand || input.worktree !== undefined) return [];
  try {
    const project = openProject(input.root);
    const name = findProfileWorktree(findFollowedProject(project) ?? project) ?? findResumedWorktree(project, input);
    return findExistingWorktree(project, name) ? [`--worktree=${name}`] : [];
  } catch {
    // `decideLaunch` repeats these reads, and handles the error.
    return [];
  }
}

function findProfileWorktree(project: Project): string | undefined {
  if (!mayHaveProfile(project)) return undefined;
  return parseLaunchInput(getOwnArguments(project, loadOwnSource(project)).args).worktree;
}

/** Ignores a worktree in which no profile applies, and the one that `project` is already in. */
function findResumedWorktree(project: Project, { resume }: LaunchInput): string | undefined {
  const session = findResumedSession(project, project.root, { resume, worktree: undefined, isContinuing: false });
  const name = session && readWorktreeName(session);
  const worktreeProject = findExistingWorktree(project, name);
  if (!worktreeProject || worktreeProject.root === project.root) return undefined;
  return [project, worktreeProject].some(mayHaveProfile) ? name : undefined;
}
