import { isAbsolute, join, relative } from 'node:path';
import { isServerEntry } from '../../claude/project-paths.ts';
import { getProjectEntryName, listProjectEntryNames } from '../../claude/user-paths.ts';
import type { HistoryEntry } from '../../state/history.ts';
import { isMainCheckout, type Project } from '../../state/project.ts';
import { isInside } from '../../util/paths.ts';

/**
 * Rewrites the addresses in `change` that use one of the repository's earlier `knownPaths` to its current path. Those
 * are local-scope servers, and files of the main checkout that a linked worktree changed.
 */
export function relocateHistoryEntry(project: Project, knownPaths: string[], change: HistoryEntry): HistoryEntry {
  const { clientProjectPath } = project;
  // Outside git the history may be part of a download, and must not be able to add a local-scope server.
  const earlierPaths = project.isInGit ? knownPaths.filter((path) => path !== clientProjectPath) : [];
  const earlierNames = earlierPaths.flatMap((path) => listProjectEntryNames(path));
  const entries = change.entries.map((entry) => {
    const { selector } = entry;
    if (entry.layer !== 'local' || !isServerEntry(selector) || !earlierNames.includes(selector.keys[1] as string))
      return entry;
    return { ...entry, selector: { ...selector, keys: selector.keys.with(1, getProjectEntryName(clientProjectPath)) } };
  });
  const files = change.files.map((file) => {
    const isRelocatable = !isMainCheckout(project) && isAbsolute(file.path) && !isInside(clientProjectPath, file.path);
    const earlierPath = isRelocatable && earlierPaths.findLast((path) => isInside(path, file.path));
    return earlierPath ? { ...file, path: join(clientProjectPath, relative(earlierPath, file.path)) } : file;
  });
  return { ...change, entries, files };
}
