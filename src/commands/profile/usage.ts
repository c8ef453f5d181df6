import type { InventoryItem } from '../../claude/items.ts';
import { getUseKey, readItemUses } from '../../claude/transcripts/item-uses.ts';
import { findTranscripts, isProjectDirectory, listProjectDirectories } from '../../claude/transcripts/locate.ts';
import type { Project } from '../../state/project.ts';
import { getModifiedTime, ignoreReadErrors } from '../../system/files.ts';
import { createProgressReporter } from '../../terminal/print.ts';

/**
 * Returns a function that sums the uses of items since `startTime`. It counts the transcripts of `project`, or of every
 * project if `project` is undefined.
 */
export function readUseCounts(project: Project | undefined, startTime = 0): (items: InventoryItem[]) => number {
  // Every project key starts with the key of the empty path.
  const directories = project ? listProjectDirectories(project.root, project.repository) : [''];
  const isIncluded = (cwd: string): boolean => !project || isProjectDirectory(cwd, directories, project.repository);
  const transcripts = findTranscripts(directories).filter(
    ({ path }) => (ignoreReadErrors(() => getModifiedTime(path)) ?? 0) >= startTime,
  );
  const reportProgress = createProgressReporter('Reading');
  const useCounts = new Map<string, number>();
  const seenIds = new Set<string>();
  for (const [index, transcript] of transcripts.entries()) {
    reportProgress?.(index + 1, transcripts.length);
    for (const { id, key, time = startTime } of readItemUses(transcript, isIncluded)) {
      if (time < startTime || seenIds.has(id)) continue;
      if (id) seenIds.add(id);
      useCounts.set(key, (useCounts.get(key) ?? 0) + 1);
    }
  }
  return (items) => [...new Set(items.map(getUseKey))].reduce((total, key) => total + (useCounts.get(key) ?? 0), 0);
}
