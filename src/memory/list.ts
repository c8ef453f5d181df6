import { join } from 'node:path';
import { getClientProjectDirectory } from '../claude/user-paths.ts';
import { readManifest } from '../project/manifest.ts';
import { ACTIVE_DIRECTORY, SET_ASIDE_PREFIX, STASH_PREFIX } from '../state/memory-names.ts';
import type { Project } from '../state/project.ts';
import { listDirectory } from '../system/files.ts';
import type { MemoryLayout } from './model.ts';
import { listNotePaths, readMemoryLayout } from './read-layout.ts';

export interface MemorySummary {
  /** Null for a directory that no profile owns. */
  profile: string | null;
  path: string;
  active: boolean;
  notes: string[];
}

export interface MemoryList {
  directory: string;
  memories: MemorySummary[];
}

export function listMemory(project: Project): MemoryList {
  const layout = readMemoryLayout(project);
  return { directory: layout.path, memories: summarizeMemories(layout) };
}

export function summarizeMemories(layout: MemoryLayout): MemorySummary[] {
  const names = listDirectory(layout.path)
    .filter((entry) => !entry.isFile())
    .map(({ name }) => name);
  return names.flatMap((name) => {
    const isActive = name === ACTIVE_DIRECTORY;
    const stashOwner = name.startsWith(STASH_PREFIX) ? name.slice(STASH_PREFIX.length) : undefined;
    if (!isActive && stashOwner === undefined && !name.startsWith(SET_ASIDE_PREFIX)) return [];
    const profile = isActive ? layout.activeOwner : stashOwner;
    const path = join(layout.path, name);
    return { profile: profile ?? null, path, active: isActive, notes: listNotePaths(path) };
  });
}

/** Returns the earlier paths of the repository under which the client still has notes, latest first. */
export function findPreviousLocations(
  project: Project,
  manifest = readManifest(project),
): { path: string; directory: string }[] {
  const currentDirectory = getClientProjectDirectory(project.clientProjectPath);
  const locations = manifest.knownPaths.map((path) => ({ path, directory: getClientProjectDirectory(path) }));
  return locations
    .filter(
      ({ path, directory }) =>
        directory !== currentDirectory &&
        summarizeMemories(readMemoryLayout(project, path)).some(({ notes }) => notes.length > 0),
    )
    .reverse();
}

export function formatMovedRepositoryNotice({ path, directory }: { path: string; directory: string }): string {
  return `This repository was at ${path}. Its memory is still in ${directory}; hatrack memory relink moves it here.`;
}
