import { dirname, join } from 'node:path';
import { PERSONAL_SETTINGS_PATH } from '../claude/project-paths.ts';
import { getClientProjectDirectory, getClientStatePath } from '../claude/user-paths.ts';
import { listActiveRunSettings, listActiveSessions } from '../memory/active-sessions.ts';
import { findCollidingProject } from '../memory/key-collisions.ts';
import { type ObservedMemory, setsMemoryDirectory } from '../memory/model.ts';
import { applyMemoryPointer } from '../memory/plan-pointers.ts';
import { isMemoryPointer } from '../memory/pointer-setting.ts';
import { findExternalMemorySetting, readMemoryLayout } from '../memory/read-layout.ts';
import { getOwnerRecordPath, readAssignments } from '../memory/read-owner.ts';
import { readPointerReferences, readWorktreePointers } from '../memory/read-pointers.ts';
import type { ObservedFile } from '../ownership/destination.ts';
import { isDesiredEntry } from '../ownership/entries.ts';
import { isProjectLayer } from '../ownership/layers.ts';
import { listHistoryNumbers } from '../project/history.ts';
import { listOuterRoots } from '../project/open-project.ts';
import { getUserSourceDirectory } from '../project/source-locations.ts';
import type { ChangeRequest, PlanOverrides } from '../state/change-request.ts';
import { LOCK_PATH } from '../state/lock.ts';
import type { Step } from '../state/steps.ts';
import { lstatIfExists, readText, realPathIfExists, resolveRealPath } from '../system/files.ts';
import { runUnobserved } from '../system/observed-reads.ts';
import { TEMPORARY_FILE_NAME } from '../util/file-names.ts';
import { isTracked } from '../util/git-types.ts';
import { isInside, isInWorktree } from '../util/paths.ts';
import { findDestinationAliases } from '../workspace/case-aliases.ts';
import { getDestination } from '../workspace/snapshot.ts';
import { groupUnmanagedByProfile } from '../workspace/unmanaged.ts';
import { filterTeamFiles, getEffectiveRecords, type Workspace } from '../workspace/workspace.ts';
import { observeGit } from './observe-git.ts';
import type { ObservedFiles, ObservedGit, ObservedState } from './plan/inputs.ts';

/** Reads everything that the planner needs for `originalRequest`. */
export function observeState(workspace: Workspace, originalRequest: ChangeRequest): ObservedState {
  const { project, state } = workspace;
  const memory = observeMemory(workspace, originalRequest);
  const request = applyMemoryPointer(originalRequest, memory);
  const observed = observeFiles(workspace, request);
  const git = project.repository && observeGit(workspace, project.repository, request, observed);
  const isSwitch = request.profile !== undefined && request.profile !== state.manifest.profile;
  return {
    ...observed,
    project,
    state,
    wholeFiles: readWholeFiles(workspace, request, observed, git),
    git,
    memory,
    historyNumbers: listHistoryNumbers(project.stateDirectory),
    cleanupSteps: planTemporaryFileCleanup(workspace),
    unmanagedByProfile: isSwitch ? groupUnmanagedByProfile(workspace) : undefined,
    userDirectory: request.rewrites?.size ? resolveRealPath(getUserSourceDirectory()) : undefined,
    now: new Date().toISOString(),
  };
}

/** Reads the destination of every recorded or desired entry. */
export function observeFiles(
  workspace: Workspace,
  request: PlanOverrides & Pick<ChangeRequest, 'desired'>,
): ObservedFiles {
  const { project, snapshot, state } = workspace;
  const records = getEffectiveRecords(workspace, request);
  const files = new Map([LOCK_PATH, PERSONAL_SETTINGS_PATH].map((path) => [path, snapshot.getProjectFile(path)]));
  const projectPaths = new Set<string>();
  for (const address of [...records, ...request.desired]) {
    files.set(address.path, getDestination(snapshot, address));
    if (isProjectLayer(address)) projectPaths.add(address.path);
  }
  return {
    location: project,
    files,
    teamFiles: filterTeamFiles(workspace, request, projectPaths),
    records,
    originalMarks: state.manifest.originalState,
    linkedDirectories: [...snapshot.linkedDirectories],
    caseAliases: findDestinationAliases(project.worktreeRoot, files),
  };
}

/** Reads the hidden files that contain no entries and the files that `request` rewrites, keyed by real path. */
function readWholeFiles(
  { project, snapshot, state }: Workspace,
  request: ChangeRequest,
  { files, records }: ObservedFiles,
  git: ObservedGit | undefined,
): Map<string, ObservedFile> {
  const managedPaths = new Set([...records, ...request.desired].map(({ path }) => files.get(path)?.repositoryPath));
  const hiddenPaths = [
    ...(git?.excludedPaths ?? []),
    ...(git?.indirectlyExcludedPaths ?? []),
    ...Object.keys(state.copies.latest),
  ];
  if (git?.personalSource) hiddenPaths.push(git.personalSource.path);
  if (git?.personalDirectoryLink) hiddenPaths.push(git.personalDirectoryLink);
  const realPaths = hiddenPaths
    .filter((path) => !managedPaths.has(path))
    .map((path) => join(project.worktreeRoot, path));
  const wholeFiles = new Map<string, ObservedFile>();
  for (const realPath of [...realPaths, ...(request.rewrites?.keys() ?? [])]) {
    const file = snapshot.readFile(realPath);
    if (file) wholeFiles.set(realPath, file);
  }
  return wholeFiles;
}

/** Reads the memory directories only if `request` can affect them. */
function observeMemory(workspace: Workspace, request: ChangeRequest): ObservedMemory {
  const { project, primaryRoot, state } = workspace;
  const { clientProjectPath } = project;
  const common = { isPrimary: !primaryRoot, clientProjectPath, pointer: readMemoryPointer(workspace, request) };
  if (!canAffectMemory(request))
    return {
      ...common,
      layout: { path: getClientProjectDirectory(clientProjectPath), directories: new Map(), activeOwner: undefined },
      formerLayouts: [],
      ownerRecord: undefined,
      collidingProject: undefined,
      activeSessions: [],
      customSettingsPath: undefined,
      pointerReferences: [],
      unreachable: [],
    };
  const memories = readMemoryLayout(project);
  const worktreePointers = readWorktreePointers(project);
  const recordPath = getOwnerRecordPath(project);
  const formerPaths = state.manifest.knownPaths.filter((path) => path !== clientProjectPath && !lstatIfExists(path));
  return {
    ...common,
    layout: memories,
    formerLayouts: formerPaths.map((path) => readMemoryLayout(project, path)),
    ownerRecord: {
      path: recordPath,
      text: readText(recordPath),
      assignments: readAssignments(project),
      readAt: Date.now(),
    },
    collidingProject: findCollidingProject(project, memories),
    // A session can block a change, but never makes one due.
    activeSessions: runUnobserved(() => listActiveSessions(clientProjectPath)),
    customSettingsPath: findExternalMemorySetting(project),
    pointerReferences: [
      ...worktreePointers.pointerReferences,
      ...readPointerReferences(listActiveRunSettings(clientProjectPath), memories),
    ],
    unreachable: worktreePointers.unreachable,
  };
}

function canAffectMemory({ memory, renames, desired, rewrites }: ChangeRequest): boolean {
  return (
    !!(memory ?? renames?.length) ||
    desired.some((entry) => isMemoryPointer(entry) && isDesiredEntry(entry)) ||
    !!rewrites?.values().some(({ owner }) => owner !== undefined)
  );
}

function readMemoryPointer(workspace: Workspace, request: ChangeRequest): ObservedMemory['pointer'] {
  const { project, snapshot, state, primaryRoot } = workspace;
  const { worktreeRoot } = project;
  if (primaryRoot?.relation !== 'main checkout' || listOuterRoots(project).some((root) => isInside(worktreeRoot, root)))
    return undefined;
  const settings = snapshot.getProjectFile(PERSONAL_SETTINGS_PATH);
  const hasUnmanagedPointer =
    setsMemoryDirectory(settings.content) && !getEffectiveRecords(workspace, request).some(isMemoryPointer);
  return {
    worktreeRoot,
    owner: state.manifest.memoryOwner,
    isUnmanaged: hasUnmanagedPointer || isTracked(settings) || !!settings.error,
  };
}

/** Returns the steps that remove the temporary files of an interrupted change. */
function planTemporaryFileCleanup({ project: { worktreeRoot }, state: { manifest } }: Workspace): Step[] {
  if (!manifest.pendingDirectories) return [];
  const steps = manifest.pendingDirectories
    .map((directory) => join(worktreeRoot, directory))
    .filter((directory) => isInside(worktreeRoot, directory))
    .map((directory) => join(directory, TEMPORARY_FILE_NAME))
    .filter((path) => lstatIfExists(path)?.isFile() && isInWorktree(worktreeRoot, realPathIfExists(path) ?? path))
    .map((path): Step => ({ type: 'discard', path }));
  // This temporary file is a copy of the client's state file, including its credentials.
  const path = join(dirname(realPathIfExists(getClientStatePath()) ?? getClientStatePath()), TEMPORARY_FILE_NAME);
  if (lstatIfExists(path)?.isFile()) steps.push({ type: 'discard', path, needsClientMutex: true });
  return steps;
}
