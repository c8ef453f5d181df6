// The client copies the deployed files into a worktree once, so a later deploy in the main checkout outdates the copies.
import type { DeployPlan } from '../../deploy/plan-deploy.ts';
import { isCopiedToWorktrees } from '../../ownership/audience.ts';
import { findFollowedProject } from '../../project/client-worktrees.ts';
import type { Project } from '../../state/project.ts';
import { createOutdatedEntryTest, findStaleWorktrees } from '../../worktrees/copied-files.ts';

/** Whether `project` follows the main checkout, and its copies differ from that checkout's files after `plan`. */
export function hasStaleCopies(project: Project, plan: DeployPlan): boolean {
  const mainProject = findFollowedProject(project);
  if (!mainProject) return false;
  // A dry run has not written `plan`, so `findStaleWorktrees` would compare with the earlier files.
  return (
    plan.files.some(({ layer, path }) => layer && isCopiedToWorktrees({ layer, path })) ||
    createOutdatedEntryTest(mainProject, plan.records)(project) ||
    findStaleWorktrees(mainProject, [project.worktreeRoot]).length > 0
  );
}
