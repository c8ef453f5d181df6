import { join } from 'node:path';
import { findUntrackedSources } from '../project/discover.ts';
import type { Project } from '../state/project.ts';
import { lstatIfExists } from '../system/files.ts';
import { runUnobserved } from '../system/observed-reads.ts';

/** About 2,500 files. Below that, starting a second git process costs more than its directory scan. */
const LARGE_INDEX_BYTES = 256 * 1024;

/**
 * Runs `callback`, which must be safe to run twice. In a large repository, git's scan for untracked sources takes as long as
 * everything else, so `callback` runs concurrently on the assumption that there are none, and again if the scan finds any.
 */
export async function runSpeculatively<T>(project: Project, callback: (project: Project) => T): Promise<T> {
  const { repository } = project;
  const indexStats = repository && runUnobserved(() => lstatIfExists(join(repository.gitDirectory, 'index')));
  if (!indexStats || indexStats.size < LARGE_INDEX_BYTES) return callback(project);
  const scan = findUntrackedSources(project);
  const speculativeResult = new Promise<T>((resolve) => resolve(callback({ ...project, untracked: [] })));
  const [untracked] = await Promise.all([scan, speculativeResult.catch(() => {})]);
  return untracked?.length === 0 ? speculativeResult : callback({ ...project, untracked });
}
