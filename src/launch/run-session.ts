import type { ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { constants } from 'node:os';
import { join, resolve } from 'node:path';
import { ADDITIONAL_INSTRUCTIONS_VARIABLE, RUN_VARIABLES } from '../claude/caller.ts';
import { findClient, removeParentSessionVariables, startClient } from '../claude/executable.ts';
import { mergeSettings } from '../claude/settings-merge.ts';
import type { SessionSummary } from '../claude/transcripts/summary.ts';
import { getClientProjectDirectory } from '../claude/user-paths.ts';
import { toPluginName } from '../compile/plugin-files.ts';
import { createProjectContext, getMemoryTarget, type ProjectContext } from '../deploy/plan-deploy.ts';
import { addProfileArguments } from '../deploy/profile-arguments.ts';
import { selectProfile } from '../deploy/select-profile.ts';
import { resolveSelection } from '../deploy/selection.ts';
import { loadValidSource } from '../load/load-valid-source.ts';
import { getRunRecordPath, getRunsDirectory, listActiveRunSettings, planRunRecord } from '../memory/active-sessions.ts';
import { assertNoKeyCollision } from '../memory/key-collisions.ts';
import { getOwnerDirectoryName } from '../memory/model.ts';
import { planInitialMemory } from '../memory/plan-swap.ts';
import { findExternalMemorySetting, readMemoryLayout } from '../memory/read-layout.ts';
import { planCheckoutRecord } from '../project/checkouts.ts';
import { createProject } from '../project/open-project.ts';
import { applySteps } from '../reconcile/apply.ts';
import { getRunRestrictionsPath, type StoredRunRestrictions } from '../reconcile/check-live-runs.ts';
import { protectHiddenFiles, tryMigratePersonalItems } from '../reconcile/execute.ts';
import { planPersonalUses, planUserRecord } from '../reconcile/installation-users.ts';
import { type DirectoryPlan, planDirectory } from '../reconcile/plan-directory.ts';
import { planInstallations } from '../reconcile/plan-installations.ts';
import { buildSessionOptions } from '../reconcile/plugin-options.ts';
import { createDiskTree } from '../session/file-tree.ts';
import { createDefaultLaunch } from '../session/launch-options.ts';
import type { EffectiveSession } from '../session/model.ts';
import { resolveSession } from '../session/resolve-session.ts';
import { resolveWorkspaceSession } from '../session/workspace-session.ts';
import { ACTIVE_DIRECTORY, BASE_OWNER } from '../state/memory-names.ts';
import type { Project } from '../state/project.ts';
import { planStateWrite, type Step } from '../state/steps.ts';
import { lstatIfExists, readText, realPathIfExists } from '../system/files.ts';
import { withMutex } from '../system/mutex.ts';
import { findRepository } from '../system/repository.ts';
import { hashContent } from '../util/content.ts';
import type { JsonObject } from '../util/json.ts';
import { openWorkspace, type Workspace } from '../workspace/workspace.ts';
import { type ClientArguments, parseClientArguments } from './client-arguments.ts';
import { buildLaunchConfig, type LaunchConfig } from './launch-config.ts';
import { mergeValues, parseSettingsArgument } from './launch-settings.ts';
import { recordLiveness } from './liveness.ts';
import { buildResumeNotices, findResumedSession, getSessionProfile, trackSessionId } from './resume.ts';
import {
  buildBackedUpEditNotices,
  createSessionUseTest,
  listRegularFiles,
  planSessionGitignore,
  planUnusedFlagFileRemoval,
} from './session-directories.ts';
import {
  buildNewWorktreeNotices,
  findClientWorktreeBase,
  findExistingWorktree,
  getWorktreeDirectory,
  hasWorktreeCreateHook,
  openWorktree,
  resolvePlainLaunch,
} from './worktree.ts';

export interface RunOptions {
  profile: string | undefined;
  /** The client's arguments. */
  args: string[];
  env: Record<string, string>;
  /** A new worktree starts at the commit that the client would select, instead of at `HEAD`. */
  usesClientWorktreeBase?: boolean;
  /** Called once the client process exists. */
  onStart?: () => void;
  /** Called before the client starts, with the commands that it will run and the differences from a deploy. */
  announce: (summary: Pick<LaunchConfig, 'commands' | 'warnings' | 'notices'>) => void;
}

type RequestOptions = Pick<RunOptions, 'profile' | 'args' | 'env'>;

export interface RunEnd {
  exitCode: number;
  /** The session id, if the session can be resumed. */
  session: string | undefined;
}

/** In which profile and with which arguments the client starts. */
interface SessionRequest {
  projectContext: ProjectContext;
  profile: string;
  cwd: string;
  args: ClientArguments;
}

/** A request in the checkout where the client starts. */
interface LaunchTarget extends SessionRequest {
  clientPath: string;
  /** The name to pass as `--worktree`, with which the client offers to remove the worktree at exit. */
  clientWorktree: string | undefined;
  isNewWorktree: boolean;
  notices: string[];
}

/** The files that the client would load if someone added them to a session directory. */
const LOADED_FILE =
  /^((\.claude\/)?CLAUDE(\.local)?|\.claude\/((rules|commands|agents)\/.+|skills\/[^/]+\/SKILL))\.md$/s;
const FORWARDED_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT'] as const;

/** Runs the client in a profile until it exits. Changes nothing in the worktree. */
export async function runProfile(project: Project, options: RunOptions): Promise<RunEnd> {
  tryMigratePersonalItems(project);
  const workspace = openWorkspace(project);
  const result = runClient(workspace, options);
  try {
    // Runs while the client starts, which takes much longer.
    protectHiddenFiles(workspace);
  } finally {
    await result;
  }
  return result;
}

async function runClient(workspace: Workspace, options: RunOptions): Promise<RunEnd> {
  const target = resolveLaunchTarget(workspace, options);
  const { project } = target.projectContext.workspace;
  let client: ChildProcess | undefined;
  let endLiveness: (() => void) | undefined;
  for (const signal of FORWARDED_SIGNALS) {
    // Windows sends Ctrl-C to the client itself, and kill() would terminate it immediately.
    process.on(signal, () => void ((process.platform === 'win32' && signal === 'SIGINT') || client?.kill(signal)));
  }
  try {
    // The mutex keeps a deploy from changing the masked files or moving the memory until the run is recorded.
    ({ client, endLiveness } = withMutex(project.mutexPath, () => launchClient(target, options)));
    const stopTracking = trackSessionId(project, target.cwd, client.pid);
    const [code, signal] = (await once(client, 'exit')) as [number | null, NodeJS.Signals | null];
    return { exitCode: code ?? 128 + constants.signals[signal ?? 'SIGKILL'], session: stopTracking() };
  } finally {
    endLiveness?.();
    applySteps([{ type: 'discard', path: getRunRecordPath(project.clientProjectPath) }]);
  }
}

/** Throws what `runProfile` would refuse with, and writes nothing. A new worktree is checked as the current checkout. */
export function assertRunnable(project: Project, options: RequestOptions): void {
  let request: SessionRequest = resolveSessionRequest(openWorkspace(project), options);
  if (request.args.worktree) getWorktreeDirectory(project, request.args.worktree);
  const worktreeProject = findExistingWorktree(project, request.args.worktree);
  if (worktreeProject) request = moveRequest(request, worktreeProject, worktreeProject.root);
  const { config } = planSession(request, listActiveRunSettings(project.clientProjectPath));
  planInstallations(project, config.installations);
  planMemory(request, config);
}

function resolveSessionRequest(
  workspace: Workspace,
  options: RequestOptions,
): SessionRequest & { resumed: SessionSummary | undefined; notices: string[] } {
  const currentProject = workspace.project;
  const userArgs = parseClientArguments(options.args, { ...process.env, ...options.env });
  const startDirectory = resolvePlainLaunch(currentProject).cwd;
  const resumed = findResumedSession(currentProject, startDirectory, userArgs);
  const currentContext = createProjectContext(workspace, loadValidSource(currentProject, workspace.discovery));
  const { source } = currentContext;
  const requestedProfile = options.profile ?? getSessionProfile(resumed, source);
  const profile = selectProfile(source, requestedProfile, requestedProfile ?? resolveSelection(currentContext).profile);
  const combined = addProfileArguments(currentProject, source, profile, options.args);
  const args = parseClientArguments(combined.args, userArgs.env);
  const notices = [...combined.notices, ...buildResumeNotices(resumed, args, profile, options.profile !== undefined)];
  return { projectContext: currentContext, profile, cwd: startDirectory, args, resumed, notices };
}

function resolveLaunchTarget(workspace: Workspace, options: RunOptions): LaunchTarget {
  const currentProject = workspace.project;
  const { resumed, ...request } = resolveSessionRequest(workspace, options);
  const { profile, args } = request;
  const clientPath = findClient();
  const worktree = args.worktree === '' ? `${toPluginName(profile)}-${Date.now().toString(36)}` : args.worktree;
  const findBase = (): string | undefined => {
    const flagSettings = args.settings.map((value) => parseSettingsArgument(value, request.cwd));
    const settings = mergeValues([resolveWorkspaceSession(workspace).settings, ...flagSettings]);
    return options.usesClientWorktreeBase ? findClientWorktreeBase(currentProject, settings) : undefined;
  };
  const isNewWorktree = !!worktree && !findExistingWorktree(currentProject, worktree);
  const project = worktree
    ? openWorktree(currentProject, worktree, findBase)
    : getResumedProject(currentProject, resumed);
  // The client reopens a worktree from the main checkout. For a submodule or a bare repository, that path is no checkout.
  const clientWorktree =
    worktree && !project.prefix && !args.isBackground && lstatIfExists(join(project.clientProjectPath, '.git'))
      ? worktree
      : undefined;
  const target = { ...request, clientPath, clientWorktree, isNewWorktree };
  if (project === currentProject) return target;
  return moveRequest(target, project, worktree ? project.root : (resumed?.directory as string));
}

/** Returns `request` for `project`, which is in another worktree. The source stays the same. */
function moveRequest<R extends SessionRequest>(request: R, project: Project, cwd: string): R {
  return {
    ...request,
    projectContext: createProjectContext(openWorkspace(project), request.projectContext.source),
    cwd,
  };
}

/** Writes the session's files, starts the client and records the run. The caller holds the project's mutex. */
function launchClient(target: LaunchTarget, options: RunOptions): { client: ChildProcess; endLiveness: () => void } {
  const { projectContext, profile, cwd, args, isNewWorktree } = target;
  const { project } = projectContext.workspace;
  const runVariables = {
    [RUN_VARIABLES.profile]: profile,
    [RUN_VARIABLES.root]: project.root,
    [ADDITIONAL_INSTRUCTIONS_VARIABLE]: '1',
  };
  const activeSettingsPaths = listActiveRunSettings(project.clientProjectPath);
  const { config, plans } = planSession(target, activeSettingsPaths);
  const settings = mergeSettings([
    { value: buildSessionOptions(config.installations) },
    { value: config.settings },
    { value: { env: runVariables } },
    // Otherwise the client moves an unchanged worktree to origin's default branch, whose files were not checked.
    { value: target.clientWorktree ? { worktree: { baseRef: 'head' } } : {} },
  ]);
  const installationPlan = planInstallations(project, config.installations);
  applySteps([
    ...planCheckoutRecord(project),
    ...installationPlan.steps,
    ...config.installations.map(({ directory }) => planUserRecord(project, directory)),
    ...planPersonalUses(project, config.installations),
    ...planSessionGitignore(project, [...config.directories.keys()]),
    ...plans.flatMap(({ steps }) => steps),
  ]);
  const session = (isNewWorktree || target.clientWorktree) && resolveWorktreeSession(target, config, settings);
  // With `--worktree`, the client would run the hook and start in its directory, whose files were not checked.
  const clientWorktree = session && !hasWorktreeCreateHook(session) ? target.clientWorktree : undefined;
  const editedPaths = plans.flatMap((plan) => plan.editedPaths);
  options.announce({
    ...config,
    notices: [
      ...config.notices,
      ...target.notices,
      ...(session && isNewWorktree ? buildNewWorktreeNotices(session) : []),
      ...buildBackedUpEditNotices(editedPaths),
      ...installationPlan.notices,
      ...installationPlan.edits.map(({ path }) => `${path} has a manual edit, which applies to this session.`),
    ],
  });

  const { name: memoryName, steps: memorySteps } = planMemory(target, config);
  applySteps(memorySteps);
  const flagFiles = writeFlagFiles(
    project,
    settings,
    config.servers,
    { root: project.root, profile, items: config.restrictedItems },
    memoryName,
    activeSettingsPaths,
  );
  const flags = clientWorktree ? [...config.flags, `--worktree=${clientWorktree}`] : config.flags;
  // --add-dir and --mcp-config are variadic, so neither may be the last flag.
  const argv = [...flags, '--mcp-config', flagFiles.servers, '--settings', flagFiles.settings, ...args.passThrough];
  const client = startClient(target.clientPath, argv, {
    cwd: clientWorktree ? project.clientProjectPath : cwd,
    env: { ...removeParentSessionVariables(process.env), ...config.env, ...runVariables, ...options.env },
    stdio: 'inherit',
  });
  options.onStart?.();
  const run = { profile, directory: memoryName, cwd, settings: flagFiles.settings };
  applySteps(planRunRecord(project.clientProjectPath, run, client.pid));
  return { client, endLiveness: recordLiveness([...config.directories.keys()], client.pid, flagFiles.settings) };
}

/** Returns the session in the worktree of `request`, with the plugins of `config` once they are installed. */
function resolveWorktreeSession(
  { projectContext, cwd, args }: SessionRequest,
  { installations }: LaunchConfig,
  settings: JsonObject,
): EffectiveSession {
  const { project } = projectContext.workspace;
  return resolveSession(createDiskTree(), {
    ...createDefaultLaunch(project, cwd),
    configRoot: project.root,
    settings: { values: settings },
    pluginDirectories: [...installations.map(({ pluginDirectory }) => pluginDirectory), ...args.pluginDirectories],
    isTrusted: true,
  });
}

/** A session that started in another worktree of the repository resumes in that worktree. */
function getResumedProject(project: Project, session: SessionSummary | undefined): Project {
  const repository = session && realPathIfExists(session.directory) ? findRepository(session.directory) : undefined;
  const isOtherWorktree =
    repository &&
    repository.worktreeRoot !== project.worktreeRoot &&
    repository.commonDirectory === project.repository?.commonDirectory;
  return isOtherWorktree ? createProject(resolve(repository.worktreeRoot, project.prefix), repository) : project;
}

/**
 * Plans the first variant of the session directories that needs no change to a directory in use. The client reloads
 * items and scripts, so such a change could weaken a guard of a running session.
 */
function planSession(
  { projectContext, profile, cwd, args }: SessionRequest,
  activeSettingsPaths: string[],
): { config: LaunchConfig; plans: DirectoryPlan[] } {
  const { project } = projectContext.workspace;
  for (let variant = 0; ; variant++) {
    const config = buildLaunchConfig(projectContext, profile, cwd, args, variant);
    // Only the first variant can have a session without a liveness record.
    const isInUse = createSessionUseTest(variant === 0 ? activeSettingsPaths : []);
    const plans = [...config.directories].map(([directory, entries]) => {
      const desiredPaths = new Set(entries.map(({ path }) => path));
      const unrecordedPaths = listRegularFiles(directory, (path) => !desiredPaths.has(path) && LOADED_FILE.test(path));
      return { directory, ...planDirectory(project, 'session', directory, entries, { unrecordedPaths }) };
    });
    if (!plans.some(({ directory, steps, hasRecordFile }) => hasRecordFile && steps.length > 0 && isInUse(directory)))
      return { config, plans };
  }
}

/** Returns the name of the profile's memory directory, empty if the user sets one, and the steps that create it. */
function planMemory(
  { projectContext, profile }: SessionRequest,
  config: LaunchConfig,
): { name: string; steps: Step[] } {
  const { project } = projectContext.workspace;
  if (config.settings.autoMemoryDirectory || config.hasCustomMemory || findExternalMemorySetting(project) !== undefined)
    return { name: '', steps: [] };
  const target = getMemoryTarget(projectContext.source, profile);
  const layout = readMemoryLayout(project);
  if (target.owner !== BASE_OWNER) assertNoKeyCollision(project, layout);
  const name = getOwnerDirectoryName(layout, target.owner);
  const isMissing = name !== ACTIVE_DIRECTORY && target.owner !== BASE_OWNER && !layout.directories.get(name);
  return { name, steps: isMissing ? planInitialMemory(layout, target) : [] };
}

/** The files are named by content hash, because sessions of one profile can differ and the client may reread them. */
function writeFlagFiles(
  { clientProjectPath }: Project,
  settings: object,
  mcpServers: object,
  restrictions: StoredRunRestrictions,
  memoryName: string,
  activeSettingsPaths: string[],
): Record<'settings' | 'servers', string> {
  const prefix = join(
    getRunsDirectory(clientProjectPath),
    hashContent(JSON.stringify([settings, mcpServers, restrictions])),
  );
  const paths = { settings: `${prefix}.settings.json`, servers: `${prefix}.servers.json` };
  const autoMemoryDirectory = join(getClientProjectDirectory(clientProjectPath), memoryName);
  const planWrite = (path: string, value: object): Step[] =>
    planStateWrite(path, readText(path), JSON.stringify(value), false);
  applySteps([
    ...planUnusedFlagFileRemoval(clientProjectPath, [...activeSettingsPaths, paths.settings]),
    ...planWrite(paths.settings, memoryName ? { ...settings, autoMemoryDirectory } : settings),
    ...planWrite(paths.servers, { mcpServers }),
    ...(restrictions.items.length > 0 ? planWrite(getRunRestrictionsPath(paths.settings), restrictions) : []),
  ]);
  return paths;
}
