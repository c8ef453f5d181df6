import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { TESTED_CLIENT_VERSION } from '../claude/bundled.ts';
import { getCallerVersion, getRunProfile, parseSessionStart } from '../claude/caller.ts';
import { PERSONAL_SETTINGS_PATH } from '../claude/project-paths.ts';
import { flattenSettings } from '../claude/settings-merge.ts';
import { buildResumeMismatchNotices } from '../claude/transcripts/resume.ts';
import { getClientProjectDirectory } from '../claude/user-paths.ts';
import { buildItemMask } from '../compile/masks.ts';
import { buildStaleWorktreeNotices } from '../deploy/notices.ts';
import { compileAndPlanDeploy, createProjectContext, type ProjectContext } from '../deploy/plan-deploy.ts';
import { loadValidSource } from '../load/load-valid-source.ts';
import { findPreviousLocations, formatMovedRepositoryNotice } from '../memory/list.ts';
import { getAddressKey } from '../ownership/entries.ts';
import { getInheritedProfile } from '../project/client-worktrees.ts';
import { buildMissingFileWarnings } from '../project/hidden-file-copies.ts';
import { readManifest } from '../project/manifest.ts';
import { isProjectInUse, openProject } from '../project/open-project.ts';
import { findProfileRename } from '../project/profile-renames.ts';
import { applySteps } from '../reconcile/apply.ts';
import { protectHiddenFiles, tryMigratePersonalItems, tryRepairMemoryPointer } from '../reconcile/execute.ts';
import { BASE_PROFILE } from '../source/model.ts';
import { SourceError } from '../source/problems.ts';
import type { Project } from '../state/project.ts';
import { planStateWrite } from '../state/steps.ts';
import { listDirectory, lstatIfExists } from '../system/files.ts';
import { withMutex } from '../system/mutex.ts';
import type { CommandResult, Invocation } from '../terminal/invocation.ts';
import { escapeControlCharacters, isTerminal } from '../terminal/style.ts';
import { Refusal } from '../util/errors.ts';
import { openWorkspace } from '../workspace/workspace.ts';

/** The user's hook and the project's hook run within this interval of each other for one session start. */
const DEDUPLICATION_WINDOW_MS = 10_000;
const MAX_MARKER_NAME_LENGTH = 200;
const DEPLOY_HINT = 'Type "! hatrack deploy", then /clear.';

export async function run(invocation: Invocation): Promise<CommandResult> {
  const event = invocation.getValue('event') ?? 'SessionStart';
  const readInput = (): string => (isTerminal(0) ? '' : readFileSync(0, 'utf8'));
  if (event === 'UserPromptExpansion') {
    const stopReason = await (await import('./switch-hook.ts')).handleSwitchCommand(readInput(), invocation);
    return { data: {}, lines: stopReason ? [JSON.stringify({ continue: false, stopReason })] : [], isRaw: true };
  }
  let message: string | undefined;
  try {
    if (event === 'SessionStart') message = buildSessionStartMessage(readInput(), invocation.root);
  } catch {
    // A failed check must not interrupt the session.
  }
  const lines = message ? [JSON.stringify({ systemMessage: escapeControlCharacters(message) })] : [];
  return { data: {}, lines, isRaw: true };
}

/** Returns the message for the client's hook `input`. If two hooks run for one session start, only the first gets it. */
function buildSessionStartMessage(input: string, root: string | undefined): string | undefined {
  const { cwd, start: startId } = parseSessionStart(input);
  if (cwd !== undefined && root === undefined) process.chdir(cwd);
  const project = openProject(root);
  const isInUse = isProjectInUse(project);
  const runProfile = getRunProfile(project.root);
  const notices = [...buildMissingFileWarnings(project)];
  if (isInUse && startId?.endsWith('-resume')) {
    const profile = runProfile ?? readManifest(project).profile ?? getInheritedProfile(project) ?? BASE_PROFILE;
    notices.push(...buildResumeMismatchNotices(input, profile));
  }
  // A `run` session is compiled from the current source, regardless of what is deployed.
  if (isInUse && !runProfile) notices.push(...tryRepairMemoryPointer(project), ...buildProjectNotices(project));

  const untestedVersion = isInUse ? findUnreportedClientVersion(project) : undefined;
  if (notices.length === 0 && untestedVersion === undefined) return undefined;
  if (startId !== undefined && !tryCreateMarker(project, `start-${startId}`)) return undefined;
  if (untestedVersion !== undefined && tryCreateMarker(project, `version-${untestedVersion}`)) {
    notices.push(
      `This is Claude Code ${untestedVersion}, and hatrack was tested with ${TESTED_CLIENT_VERSION}. Run hatrack doctor to check compatibility.`,
    );
  }
  return notices.length > 0 ? `hatrack: ${notices.join(' ')}` : undefined;
}

/** Returns the calling client's version, unless it is `TESTED_CLIENT_VERSION` or has been reported before. */
function findUnreportedClientVersion(project: Project): string | undefined {
  const version = getCallerVersion();
  if (version === undefined || version === TESTED_CLIENT_VERSION) return undefined;
  return lstatIfExists(join(getMarkerDirectory(project), `version-${version}`)) ? undefined : version;
}

function buildProjectNotices(project: Project): string[] {
  let hiddenFileNotices: string[] = [];
  try {
    tryMigratePersonalItems(project);
    const workspace = openWorkspace(project);
    hiddenFileNotices = protectHiddenFiles(workspace);
    // A worktree that the client has just created inherits the main checkout's profile, and needs no deploy.
    const hasInheritedProfile = getInheritedProfile(project) !== undefined;
    const staleNotices = workspace.primaryRoot
      ? buildStaleWorktreeNotices(workspace).map((notice) => notice.replace('\n', ' ! '))
      : [];
    if (hasInheritedProfile || staleNotices.length > 0) return [...hiddenFileNotices, ...staleNotices];
    const context = createProjectContext(workspace, loadValidSource(project, workspace.discovery));
    const rename = findProfileRename(project, context.source, workspace.state.manifest.profile);
    if (rename)
      return [...hiddenFileNotices, `Your profile ${rename.from} was renamed to ${rename.to}. ${DEPLOY_HINT}`];
    return [...hiddenFileNotices, ...buildPendingDeployNotices(context)];
  } catch (error) {
    if (error instanceof SourceError) return [...hiddenFileNotices, `The source has an error. ${error.message}`];
    if (error instanceof Refusal) return [...hiddenFileNotices, error.message];
    throw error;
  }
}

function buildPendingDeployNotices(context: ProjectContext): string[] {
  const { plan, compiled } = compileAndPlanDeploy(context, { moveMemory: true });
  const { files, changes, conflicts, profile, memory } = plan;
  const { project, state } = context.workspace;
  const hasPathChanged = state.manifest.knownPaths.at(-1) !== project.clientProjectPath;
  const [previousLocation] = hasPathChanged ? findPreviousLocations(project, state.manifest) : [];
  if (previousLocation) return [formatMovedRepositoryNotice(previousLocation)];

  const masks = compiled.excluded.map(({ item, pattern }) => ({ value: buildItemMask(item, pattern.isUnlisting) }));
  const maskKeys = new Set(
    flattenSettings(masks).map(({ selector }) => getAddressKey({ path: PERSONAL_SETTINGS_PATH, selector })),
  );
  const hasOnlyMaskChanges = changes.length > 0 && changes.every((change) => maskKeys.has(getAddressKey(change)));
  if (conflicts.length === 0 && hasOnlyMaskChanges)
    return [`An item that profile "${profile}" excludes is not hidden yet. ${DEPLOY_HINT}`];
  if (files.length + conflicts.length > 0) return [`The source is ahead of what is deployed. ${DEPLOY_HINT}`];
  if (memory.stashed || memory.restored || memory.created)
    return [`The memory in use is not ${profile}'s. ${DEPLOY_HINT}`];
  return [];
}

/** The directory has an empty marker file for each session start and client version that has been reported. */
function getMarkerDirectory({ clientProjectPath }: Project): string {
  return join(getClientProjectDirectory(clientProjectPath), '.hatrack-spoken');
}

/** Creates the marker file `markerName` under a mutex. Returns false if it already exists. */
function tryCreateMarker(project: Project, markerName: string): boolean {
  const directory = getMarkerDirectory(project);
  return withMutex(`${directory}.lock`, () => {
    const startMarkers = listDirectory(directory)
      .filter(({ name }) => name.startsWith('start-'))
      .map(({ name }) => join(directory, name));
    applySteps(startMarkers.filter(isExpiredMarker).map((path) => ({ type: 'discard', path })));
    const path = join(directory, markerName.replace(/[^\w.-]/g, '-').slice(0, MAX_MARKER_NAME_LENGTH));
    if (lstatIfExists(path)) return false;
    applySteps(planStateWrite(path, undefined, '', false));
    return true;
  });
}

function isExpiredMarker(path: string): boolean {
  const stats = lstatIfExists(path);
  return !!stats && Date.now() - stats.mtimeMs > DEDUPLICATION_WINDOW_MS;
}
