import { join, resolve } from 'node:path';
import { readClientProjects } from '../../claude/probe/mirror.ts';
import type { ProbeResult } from '../../claude/probe/result.ts';
import { getProjectEntryName, getProjectKey } from '../../claude/user-paths.ts';
import { getMemoryTarget } from '../../deploy/plan-deploy.ts';
import { findPreviousLocations, listMemory } from '../../memory/list.ts';
import { findUserMemorySetting, readMemoryLayout } from '../../memory/read-layout.ts';
import { getMemoryDirectoryForCwd, readManagedPointer } from '../../memory/read-pointers.ts';
import { readManifest } from '../../project/manifest.ts';
import { isPrimaryRoot } from '../../project/primary-root.ts';
import type { Source } from '../../source/model.ts';
import { ACTIVE_DIRECTORY, BASE_OWNER } from '../../state/memory-names.ts';
import type { Project } from '../../state/project.ts';
import { lstatIfExists } from '../../system/files.ts';
import { listLinkedWorktrees } from '../../system/repository.ts';
import { type Check, createCheck, createError, createSkippedCheck, createWarning, type Finding } from './checks.ts';

export function checkMemory(project: Project, source: Source, profile: string, probe: ProbeResult): Check {
  const expectedOwner = getMemoryTarget(source, profile).owner;
  const warnings = [...findOrphanedNotes(project, source), ...findSharedMemory(project)];
  const settingsPath = findUserMemorySetting(project);
  if (settingsPath) {
    const message = `${settingsPath} sets autoMemoryDirectory, so every profile uses that directory.`;
    const hint = 'Remove that setting, or accept it with memory = shared under [options].';
    const finding = expectedOwner === BASE_OWNER ? createWarning(message) : createError(message, hint);
    return createCheck('memory', 'in a custom directory', [finding, ...warnings]);
  }

  const layout = readMemoryLayout(project);
  const pointer = readManagedPointer(project);
  const directory = pointer ?? join(layout.path, ACTIVE_DIRECTORY);
  const actualOwner = pointer ? readManifest(project).memoryOwner : layout.activeOwner;
  const errors: Finding[] = [];
  if (probe.memoryDirectory && !pointer && resolve(probe.memoryDirectory) !== directory)
    errors.push(
      createError(`Claude Code stores its notes in ${probe.memoryDirectory}, but hatrack moves ${directory}.`),
    );
  if (lstatIfExists(directory)?.isSymbolicLink()) {
    const message = `${directory} is a symlink, so every note needs a permission prompt.`;
    errors.push(createError(message, 'Replace it with a directory.'));
  }
  if (actualOwner !== expectedOwner && (pointer || isPrimaryRoot(project))) {
    const message = `The memory in use is ${actualOwner || 'no profile'}'s, not ${expectedOwner}'s.`;
    errors.push(createError(message, 'hatrack deploy    activates the correct memory'));
  }
  const findings = [...errors, ...warnings];
  if (!probe.memoryDirectory) return createSkippedCheck('memory', findings);
  return createCheck('memory', `${actualOwner ?? 'no profile'}'s is in use`, findings);
}

/** Returns a warning for each memory that no profile of `source` reads. */
function findOrphanedNotes(project: Project, source: Source): Finding[] {
  const inactiveMemories = listMemory(project).memories.filter(({ active, notes }) => !active && notes.length > 0);
  const ownerWarnings = inactiveMemories.flatMap(({ profile, path }) => {
    if (profile === null) return createWarning(`Notes were set aside in ${path}, and no profile reads them.`);
    if (profile === BASE_OWNER || source.profiles.has(profile)) return [];
    return createWarning(
      `There are notes of ${profile}, a profile that the source does not define.`,
      `hatrack memory rename ${profile} <new>    moves them to another profile`,
      `hatrack memory forget ${profile}    deletes them`,
    );
  });
  const locationWarnings = findPreviousLocations(project).map(({ path }) =>
    createWarning(
      `This repository was at ${path}, and its notes are still stored under that path.`,
      'hatrack memory relink    moves them to this repository',
    ),
  );
  return [...ownerWarnings, ...locationWarnings];
}

/** Returns warnings about other projects and worktrees that use the same memory directory. */
function findSharedMemory(project: Project): Finding[] {
  const { clientProjectPath } = project;
  const collidingPaths = Object.keys(readClientProjects()).filter(
    (path) =>
      path !== getProjectEntryName(clientProjectPath) && getProjectKey(path) === getProjectKey(clientProjectPath),
  );
  const warnings = collidingPaths.map((path) =>
    createWarning(
      `Memory is shared with ${path}: Claude Code maps both paths to the same key.`,
      'Rename one of the two directories.',
    ),
  );
  const checkouts = listCheckoutsSharingMemory(project);
  if (checkouts.length > 0) {
    const message = `Memory is shared with ${checkouts.join(', ')}, in the same repository.`;
    warnings.push(createWarning(message, 'hatrack run <profile>    gives a session its own memory'));
  }
  return warnings;
}

function listCheckoutsSharingMemory(project: Project): string[] {
  const { clientProjectPath, worktreeRoot, repository } = project;
  if (!isPrimaryRoot(project)) return readManagedPointer(project) ? [] : [clientProjectPath];
  return (repository ? listLinkedWorktrees(repository) : []).filter(
    (path) =>
      path !== worktreeRoot &&
      lstatIfExists(path) &&
      getMemoryDirectoryForCwd(clientProjectPath, path) === getMemoryDirectoryForCwd(clientProjectPath, worktreeRoot),
  );
}
