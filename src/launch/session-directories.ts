import { basename, dirname, join } from 'node:path';
import { RUN_VARIABLES } from '../claude/caller.ts';
import { getRunsDirectory, listActiveRunSettings } from '../memory/active-sessions.ts';
import { planDirectory } from '../reconcile/plan-directory.ts';
import { getStateDirectory, type Project } from '../state/project.ts';
import { planStateWrite, type Step } from '../state/steps.ts';
import { listDirectory, listTree, lstatIfExists, readJsonObject, readText, resolveRealPath } from '../system/files.ts';
import { hashContent } from '../util/content.ts';
import { getValueAt } from '../util/json.ts';
import { quoteShellWord } from '../util/text.ts';
import { isRecordLive, LIVENESS_DIRECTORY, listLivenessRecords } from './liveness-records.ts';

/**
 * Returns the parents of session directories. The first is next to the store, so it outlives a worktree and is inside
 * the trusted project. The second is in the client's directory, and is the fallback for when a deny rule covers the first.
 */
function getSessionParentDirectories({ storeDirectory, clientProjectPath }: Project): [string, string] {
  return [
    resolveRealPath(join(dirname(storeDirectory), 'sessions')),
    resolveRealPath(join(getRunsDirectory(clientProjectPath), 'sessions')),
  ];
}

function getParentOutsideGit(project: Project): string {
  return join(getStateDirectory(project, undefined), 'sessions');
}

/** Outside git, session `directories` may be inside the project, and a later `git add` must not stage them. */
export function planSessionGitignore(project: Project, directories: string[]): Step[] {
  const parent = getParentOutsideGit(project);
  const path = join(parent, '.gitignore');
  const isInProject = directories.some((directory) => dirname(directory) === resolveRealPath(parent));
  return isInProject ? planStateWrite(path, readText(path), '*\n') : [];
}

function planGitignoreRemoval(parent: string): Step[] {
  const path = join(parent, '.gitignore');
  const pruneSteps = [parent, dirname(parent), dirname(dirname(parent))].map(
    (directory): Step => ({ type: 'prune', path: directory }),
  );
  return lstatIfExists(path) ? [{ type: 'discard', path }, ...pruneSteps] : [];
}

export function listRegularFiles(directory: string, isIncluded = (_: string): boolean => true): string[] {
  return listTree(directory).filter(
    (path) =>
      !path.startsWith(`${LIVENESS_DIRECTORY}/`) && isIncluded(path) && lstatIfExists(join(directory, path))?.isFile(),
  );
}

const SESSION_DIRECTORY_NAME = /-[0-9a-f]{14}(-agents)?$/;

/**
 * The name has no character that is special in a shell, a glob or YAML. It depends on `cwd`, as the instructions do, and
 * on `variant`, which separates concurrent sessions of one profile that need different files.
 */
export function listSessionDirectoryCandidates(
  project: Project,
  profile: string,
  cwd: string,
  variant: number,
): string[] {
  const name = `${getNamePrefix(project.root, profile)}${hashContent(variant > 0 ? `${cwd}\0${variant}` : cwd).slice(0, 6)}`;
  return getSessionParentDirectories(project).map((parent) => join(parent, name));
}

function getNamePrefix(root: string, profile: string): string {
  return `${profile.replace(/[^a-z0-9]+/g, '-').slice(0, 40)}-${hashContent(`${root}\0${profile}`).slice(0, 8)}`;
}

/**
 * Returns a test of whether a session uses a directory: by its liveness records, or by `activeSettingsPaths` for a session that
 * 0.2.0 started without one.
 */
export function createSessionUseTest(activeSettingsPaths: string[]): (directory: string) => boolean {
  const activePrefixes = activeSettingsPaths.map((path) => {
    const getVariable = (name: string): string => String(getValueAt(readJsonObject(path), ['env', name]));
    return getNamePrefix(getVariable(RUN_VARIABLES.root), getVariable(RUN_VARIABLES.profile));
  });
  return (directory) =>
    listLivenessRecords(directory).some(isRecordLive) ||
    activePrefixes.some((prefix) => basename(directory).startsWith(prefix));
}

export function buildBackedUpEditNotices(editedPaths: string[]): string[] {
  return editedPaths.map(
    (path) =>
      `${path} was edited manually and has been backed up. To restore it:\nhatrack recover ${quoteShellWord(path)} --to <file>`,
  );
}

/** Plans the removal of unused session directories. Files that were edited or added in them are backed up. */
export function planSessionRemoval(project: Project): {
  steps: Step[];
  notices: string[];
  directories: number;
  hasLiveSession: boolean;
} {
  const activeSettingsPaths = listActiveRunSettings(project.clientProjectPath);
  const isUsed = createSessionUseTest(activeSettingsPaths);
  // Include the parent directory from before `git init`, unless its path contains a link.
  const parentOutsideGit = getParentOutsideGit(project);
  const parents = new Set([
    ...getSessionParentDirectories(project),
    ...(resolveRealPath(parentOutsideGit) === parentOutsideGit ? [parentOutsideGit] : []),
  ]);
  const directories = [...parents].flatMap((parent) =>
    listDirectory(parent).flatMap((entry) =>
      entry.isDirectory() && SESSION_DIRECTORY_NAME.test(entry.name) ? join(parent, entry.name) : [],
    ),
  );
  const unused = directories.filter((directory) => !isUsed(directory));
  const plans = unused.map((directory) =>
    planDirectory(project, 'session', directory, [], { unrecordedPaths: listRegularFiles(directory) }),
  );
  const hasLiveSession = activeSettingsPaths.length > 0 || unused.length < directories.length;
  return {
    steps: [
      ...unused.map((directory): Step => ({ type: 'discard', path: join(directory, LIVENESS_DIRECTORY) })),
      ...plans.flatMap(({ steps }) => steps),
      ...(parents.has(parentOutsideGit) && !hasLiveSession ? planGitignoreRemoval(parentOutsideGit) : []),
      ...planUnusedFlagFileRemoval(project.clientProjectPath, activeSettingsPaths),
    ],
    hasLiveSession,
    directories: plans.length,
    notices: buildBackedUpEditNotices(plans.flatMap(({ editedPaths }) => editedPaths)),
  };
}

/** The `--settings` and `--mcp-config` files of one session share a name prefix. */
export function planUnusedFlagFileRemoval(clientProjectPath: string, activeSettingsPaths: string[]): Step[] {
  const directory = getRunsDirectory(clientProjectPath);
  return listDirectory(directory).flatMap(({ name }): Step[] => {
    const prefix = /^([0-9a-f]{32})\.\w+\.json$/.exec(name)?.[1];
    const isUnused = prefix && !activeSettingsPaths.some((path) => path.startsWith(join(directory, prefix)));
    return isUnused ? [{ type: 'discard', path: join(directory, name) }] : [];
  });
}
