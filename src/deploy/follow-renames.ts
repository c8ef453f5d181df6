import { getClientProjectDirectory } from '../claude/user-paths.ts';
import { loadOwnSource } from '../load/load-source.ts';
import { loadValidSource } from '../load/load-valid-source.ts';
import { getOwnerDirectoryName } from '../memory/model.ts';
import { readMemoryLayout } from '../memory/read-layout.ts';
import { listCheckoutRoots } from '../project/checkouts.ts';
import { planDeferredRenameRemoval, planRenameDeferral, readDeferredRenames } from '../project/deferred-renames.ts';
import { discoverFiles } from '../project/discover.ts';
import { readManifest } from '../project/manifest.ts';
import { createProject, findClientConfiguration, openProject } from '../project/open-project.ts';
import {
  createRenameRemoval,
  definesOnlyNewName,
  type ProfileRename,
  readProfileRenames,
  readUserRenames,
  renameInProfileList,
} from '../project/profile-renames.ts';
import { applySteps } from '../reconcile/apply.ts';
import { ConflictError, executeChange, previewChange } from '../reconcile/execute.ts';
import { createRetainingRequest } from '../reconcile/plan/request.ts';
import { planChange } from '../reconcile/plan-change.ts';
import { withUserSourceMutex } from '../reconcile/source-mutexes.ts';
import type { Source } from '../source/model.ts';
import { isUserSourceFile } from '../source/own-directives.ts';
import { ignoreSourceErrors } from '../source/problems.ts';
import { isMainCheckout, type Project } from '../state/project.ts';
import { planStateWrite } from '../state/steps.ts';
import { ignoreReadErrors, readText } from '../system/files.ts';
import { findRepository } from '../system/repository.ts';
import { Refusal } from '../util/errors.ts';
import { quoteShellWord } from '../util/text.ts';
import { openWorkspace } from '../workspace/workspace.ts';

/** The parts of a project that have not followed a rename. */
interface RenameTargets {
  profile: boolean;
  memory: boolean;
}

const ALL_TARGETS: RenameTargets = { profile: true, memory: true };

/**
 * Gives the deployed profile and the memories of `project` the new names of renamed profiles. The outputs follow
 * at the next deploy. Returns a message for each rename.
 */
export async function followRenames(project: Project): Promise<string[]> {
  if (findClientConfiguration(project)) return [];
  deferManuallyReusedNames(project);
  const messages = await followDeferredRenames(project);
  for (const rename of listRenames(project, (candidate) => isPending(project, candidate)))
    messages.push(await applyRename(project, rename, ALL_TARGETS));
  return messages;
}

/** Changes nothing, but throws the `Refusal` that `followRenames` would throw for a recorded rename. */
export async function assertRenamesApplicable(project: Project): Promise<void> {
  if (findClientConfiguration(project)) return;
  for (const rename of listRenames(project, (candidate) => isPending(project, candidate)))
    await applyRename(project, rename, ALL_TARGETS, previewChange);
}

/** Returns the renames that the deployed profile of `project` has not followed yet. */
export function listDeployedProfileRenames(project: Project): ProfileRename[] {
  return listRenames(project, ({ from }) => isDeployed(project, from));
}

/** Latest first: if several former names of one profile have notes, those of the latest name are the current ones. */
function listRenames(project: Project, predicate: (rename: ProfileRename) => boolean): ProfileRename[] {
  const renames = readProfileRenames(project).filter(predicate).reverse();
  const source = renames.length > 0 ? tryLoadSource(project) : undefined;
  return renames.filter((rename) => source && definesOnlyNewName(source, rename));
}

/** For a former name that the user source defines again, moves the rename from the record to each project's directory. */
function deferManuallyReusedNames(project: Project): void {
  const renames = readUserRenames();
  if (renames.length === 0) return;
  const source = loadOwnSource(project, { skipsGitIncludes: true });
  const isReused = ({ from, to }: ProfileRename): boolean =>
    source.profiles.has(from) && source.profiles.has(to) && !isProjectProfile(source, from);
  if (!renames.some(isReused)) return;
  withUserSourceMutex(() => {
    // Another process may have changed the record before the mutex was acquired.
    for (const rename of readUserRenames().filter(isReused)) {
      const removalSteps = createRenameRemoval(project, 'user', rename.from).flatMap(([path, { content }]) =>
        planStateWrite(path, readText(path), content),
      );
      applySteps([...planRenameDeferral(rename, new Set()), ...removalSteps]);
    }
  });
}

/** Applies the renames that were deferred at the current path of `project`, and at the path of its last change. */
async function followDeferredRenames(project: Project): Promise<string[]> {
  const currentDirectory = getClientProjectDirectory(project.clientProjectPath);
  const lastDirectory = getClientProjectDirectory(readManifest(project).knownPaths.at(-1) ?? project.clientProjectPath);
  const messages: string[] = [];
  for (const directory of new Set([lastDirectory, currentDirectory])) {
    const renames = readDeferredRenames(directory);
    const source = renames.length > 0 ? tryLoadSource(project) : undefined;
    if (!source) continue;
    const isCurrent = directory === currentDirectory;
    // After a move, the main checkout may already have followed, and have notes of the new profile with the former name.
    const targets = { profile: directory === lastDirectory, memory: isCurrent || isMainCheckout(project) };
    for (const rename of renames.filter(({ from }) => !isProjectProfile(source, from))) {
      const wasPending = isPending(project, rename);
      // After a move, any change stores the current path in the manifest, so that the renames are applied only once.
      if (isCurrent && !wasPending) continue;
      const message = await applyRename(project, rename, targets);
      if (wasPending) messages.push(message);
    }
    if (isCurrent) applySteps(planDeferredRenameRemoval(directory));
  }
  return messages;
}

/**
 * Call before `formerName` is given to a new profile or to `recipient`, which would inherit the notes that have not
 * moved yet. Nothing needs to move if `recipient` is the profile that had the name.
 */
export async function followRenameInAllCheckouts(
  project: Project,
  formerName: string,
  recipient?: string,
): Promise<void> {
  const isReused = ({ from, to }: ProfileRename): boolean => from === formerName && to !== recipient;
  if (!readProfileRenames(project).some(isReused)) return;
  const checkouts = listCheckoutRoots().flatMap((root) => tryOpenProject(root) ?? []);
  for (const checkout of checkouts) await followRenames(checkout);
  const rename = readUserRenames().find(isReused);
  if (!rename) return;
  const followedDirectories = checkouts
    .filter((checkout) => !isPending(checkout, rename) || tryLoadSource(checkout))
    .map(({ clientProjectPath }) => getClientProjectDirectory(clientProjectPath));
  applySteps(planRenameDeferral(rename, new Set(followedDirectories)));
}

/** Returns the current name of the profile that owns the notes of `owner` in `clientDirectory`, an earlier one of `project`. */
export function resolveRenamedOwner(project: Project, clientDirectory: string, owner: string): string {
  const getSource = (): Source => loadValidSource(project, discoverFiles(project));
  const name = readDeferredRenames(clientDirectory).reduce(
    (current, { from, to }) => (from === current && !isProjectProfile(getSource(), from) ? to : current),
    owner,
  );
  return (
    readProfileRenames(project).find((rename) => rename.from === name && definesOnlyNewName(getSource(), rename))?.to ??
    name
  );
}

/** Throws `Refusal` if `rename` would give the profile a deleted profile's notes, instead of its own, in any checkout. */
export function assertNoOrphanedNotes(rename: ProfileRename): void {
  const { to } = rename;
  const blockedRoot = listCheckoutRoots().find((root) =>
    ignoreReadErrors(() => {
      const project = createProject(root, findRepository(root));
      return getMemoryStatus(project, rename) === 'blocked' && !tryLoadSource(project)?.profiles.has(to);
    }),
  );
  if (blockedRoot === undefined) return;
  const rootFlag = `--root ${quoteShellWord(blockedRoot)}`;
  throw new Refusal(`${blockedRoot} has the notes of an earlier profile named ${to}.`, [
    `hatrack memory rename ${to} <other name> ${rootFlag}    keeps them under another name`,
    `hatrack memory forget ${to} ${rootFlag}    deletes them, and can be undone`,
  ]);
}

/** Returns undefined for a checkout that is unusable, such as a worktree whose main checkout has moved. */
function tryOpenProject(root: string): Project | undefined {
  try {
    return openProject(root);
  } catch (error) {
    if (error instanceof Refusal) return undefined;
    throw error;
  }
}

function tryLoadSource(project: Project): Source | undefined {
  return ignoreSourceErrors(() => loadValidSource(project, discoverFiles(project)));
}

/** Whether a source other than the user source has a section or a directive of the profile `name`. */
function isProjectProfile({ profiles, sections }: Source, name: string): boolean {
  const { extends: parents = [], exclude = [], only, memory, budget, args = [] } = profiles.get(name) ?? {};
  const ownSections = sections.filter((section) => section.profiles.includes(name));
  return [...ownSections, ...parents, ...exclude, ...args, only, memory, budget].some(
    (part) => part && !isUserSourceFile(part.file),
  );
}

function isDeployed(project: Project, name: string): boolean {
  return !!readManifest(project).profile?.split(',').includes(name);
}

function isPending(project: Project, rename: ProfileRename): boolean {
  return isDeployed(project, rename.from) || getMemoryStatus(project, rename) === 'movable';
}

/** The memory of `from` is `blocked` if `to` already has notes. */
function getMemoryStatus(project: Project, { from, to }: ProfileRename): 'absent' | 'blocked' | 'movable' {
  const layout = readMemoryLayout(project);
  const getDirectory = (owner: string) => layout.directories.get(getOwnerDirectoryName(layout, owner));
  if (!getDirectory(from)) return 'absent';
  return getDirectory(to)?.hasNotes ? 'blocked' : 'movable';
}

/**
 * Returns the message for the user. A conflict stops the command, which could otherwise start a second memory under
 * the new name.
 */
async function applyRename(
  project: Project,
  rename: ProfileRename,
  targets: RenameTargets,
  runPlanner: typeof previewChange = executeChange,
): Promise<string> {
  const { from, to } = rename;
  try {
    await runPlanner(project, (currentProject) => {
      const workspace = openWorkspace(currentProject);
      const request = createRetainingRequest(workspace.state, `profile rename ${from} ${to}`);
      return planChange(workspace, {
        ...request,
        profile: targets.profile && request.profile ? renameInProfileList(request.profile, rename) : request.profile,
        renames: targets.memory && getMemoryStatus(currentProject, rename) === 'movable' ? [rename] : [],
        isImplicit: true,
      });
    });
    const result =
      targets.memory && getMemoryStatus(project, rename) === 'blocked'
        ? `This project already has notes under that name, so those of ${from} were not moved: hatrack memory show ${from}`
        : 'This project and its notes now use that name.';
    return `Your profile ${from} was renamed to ${to}. ${result}`;
  } catch (error) {
    if (!(error instanceof ConflictError)) throw error;
    throw new Refusal(
      `Your profile ${from} was renamed to ${to}, and its notes in ${project.root} cannot be moved.`,
      error.conflicts.map(({ cause, path, detail = path }) =>
        cause === 'live-session' ? `Quit the Claude Code that uses them: ${detail}.` : `${detail}.`,
      ),
    );
  }
}
