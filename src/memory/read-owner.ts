import { dirname, join, resolve } from 'node:path';
import { getClientProjectDirectory } from '../claude/user-paths.ts';
import { loadSource } from '../load/load-source.ts';
import { discoverFiles } from '../project/discover.ts';
import { readManifest } from '../project/manifest.ts';
import { createProject, listStateDirectories } from '../project/open-project.ts';
import { getMemoryOwner, hasProfile } from '../source/profiles.ts';
import { MANIFEST_FILE_NAME } from '../state/manifest.ts';
import { ACTIVE_DIRECTORY, BASE_OWNER } from '../state/memory-names.ts';
import { OWNER_RECORD_NAME, parseOwnerRecord } from '../state/memory-owner.ts';
import { getSharedStoreDirectory, type Project } from '../state/project.ts';
import type { MemoryAssignment } from '../state/stored-types.ts';
import { getModifiedTime, readText } from '../system/files.ts';
import { findRepository } from '../system/repository.ts';
import { getStashName, type MemoryLayout } from './model.ts';

/** All worktrees and roots share one record. It is in the repository, so it survives a move and a new home directory. */
export function getOwnerRecordPath({ repository, stateDirectory }: Project): string {
  return join(repository ? dirname(getSharedStoreDirectory(repository)) : stateDirectory, OWNER_RECORD_NAME);
}

/**
 * Returns the profile that owns `memory/`, or that would if the client created it now. Undefined means that no profile
 * does. Without an owner file, the owner is the profile that had `memory/` when its oldest note was written. `listNotes`
 * returns the absolute paths of its notes.
 */
export function resolveActiveOwner(
  project: Project,
  { path, directories }: Omit<MemoryLayout, 'activeOwner'>,
  listNotes: () => string[],
): string | undefined {
  const active = directories.get(ACTIVE_DIRECTORY);
  if (active?.record !== undefined) return active.owner;
  const assignments = readAssignments(project);
  const latest = assignments.at(-1);
  // Base's usual case, which needs no timestamps.
  const isBase = !latest || (latest.owner === BASE_OWNER && latest.clientDirectory === path);
  // Without notes the minimum is infinite, which selects the latest assignment.
  const oldestNoteTime = isBase ? Infinity : Math.min(...listNotes().map((note) => getModifiedTime(note)));
  const index = assignments.findLastIndex(({ assignedAt }) => assignedAt <= oldestNoteTime);
  const owner = assignments[index]?.owner ?? BASE_OWNER;
  // A later switch in this directory would have written the owner file of any profile but base.
  const laterAssignments = assignments.slice(index + 1);
  const isSuperseded =
    laterAssignments.some(({ clientDirectory }) => clientDirectory === path) ||
    (laterAssignments.length > 0 && directories.has(getStashName(owner)));
  const candidate = isSuperseded ? BASE_OWNER : owner;
  return directories.has(getStashName(candidate)) ? undefined : candidate;
}

/** Returns the assignments of `memory/`, oldest first. */
export function readAssignments(project: Project): MemoryAssignment[] {
  const path = getOwnerRecordPath(project);
  return parseOwnerRecord(path, readText(path) ?? '') ?? deriveAssignments(project);
}

/** Before 0.3.0 there was no owner record, so the owner is derived from the deployed profile of the primary root. */
function deriveAssignments(project: Project): MemoryAssignment[] {
  const repository = project.repository && findRepository(project.clientProjectPath);
  const prefixes = repository ? listStateDirectories(repository.commonDirectory).map(([prefix]) => prefix) : [];
  for (const prefix of new Set(['', ...prefixes])) {
    const root = createProject(resolve(project.clientProjectPath, prefix), repository);
    const { ownsMemory, knownPaths, profile = BASE_OWNER } = readManifest(root);
    if (ownsMemory && profile !== BASE_OWNER)
      return [
        {
          owner: loadMemoryOwner(root, profile),
          clientDirectory: getClientProjectDirectory(knownPaths.at(-1) ?? project.clientProjectPath),
          assignedAt: getModifiedTime(join(root.stateDirectory, MANIFEST_FILE_NAME)),
        },
      ];
  }
  return [];
}

function loadMemoryOwner(root: Project, profile: string): string {
  const name = profile.split(',')[0] as string;
  try {
    const source = loadSource(root, discoverFiles(root), {});
    const isValid = hasProfile(source, name) && source.problems.every(({ severity }) => severity !== 'error');
    return isValid ? getMemoryOwner(source, name) : name;
  } catch {
    // `memory list`, `undo` and `clean` work without a loadable source.
    return name;
  }
}
