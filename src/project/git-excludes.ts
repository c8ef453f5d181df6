import { join } from 'node:path';
import { type ExcludeList, listExcludedPaths } from '../state/git-exclude-list.ts';
import type { Project } from '../state/project.ts';
import { listDirectory, lstatIfExists, readBytes, realPathIfExists } from '../system/files.ts';
import type { Repository } from '../util/git-types.ts';

export function readExcludeList({ commonDirectory }: Repository): ExcludeList {
  const defaultPath = join(commonDirectory, 'info', 'exclude');
  const path = realPathIfExists(defaultPath) ?? defaultPath;
  const content = readBytes(path);
  const worktrees = listDirectory(join(commonDirectory, 'worktrees')).map(({ name }) => name);
  return { path, content, mode: content && (lstatIfExists(path)?.mode ?? 0) & 0o7777, worktrees };
}

/** Returns the repository paths that hatrack has git-excluded for `project`. */
export function readExcludedPaths(project: Project): string[] {
  return project.repository ? listExcludedPaths(project, readExcludeList(project.repository)) : [];
}
