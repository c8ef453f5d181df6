import { hasRenameRecord } from '../project/profile-renames.ts';
import type { Project } from '../state/project.ts';

/** Call before a deploy or a use of memory. Like `followRenames`, but loads the planner only if a profile was ever renamed. */
export async function followPendingRenames(project: Project): Promise<string[]> {
  return hasRenameRecord(project) ? (await import('./follow-renames.ts')).followRenames(project) : [];
}
