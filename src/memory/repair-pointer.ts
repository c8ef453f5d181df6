import { dirname, join } from 'node:path';
import { readManifest } from '../project/manifest.ts';
import type { Project } from '../state/project.ts';
import type { Step } from '../state/steps.ts';
import { getOwnerDirectoryName } from './model.ts';
import { planPointerWrite } from './plan-pointers.ts';
import { readMemoryLayout } from './read-layout.ts';
import { readManagedPointer, readWorktreeSettings } from './read-pointers.ts';

/**
 * Plans correcting the pointer of a linked worktree that missed a switch in the main checkout, as when its settings
 * were in a git stash. A pointer to an earlier path of the repository is left to `memory relink` and `deploy`.
 */
export function planPointerRepair(project: Project): Step[] {
  const pointer = readManagedPointer(project);
  if (!pointer || !project.repository) return [];
  const layout = readMemoryLayout(project);
  const directory = join(layout.path, getOwnerDirectoryName(layout, readManifest(project).memoryOwner as string));
  if (pointer === directory || dirname(pointer) !== layout.path) return [];
  const settings = readWorktreeSettings(project.repository, project.prefix);
  return settings ? [planPointerWrite(settings, directory)] : [];
}
