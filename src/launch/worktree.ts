import { join, resolve } from 'node:path';
import { CLIENT_WORKTREES_DIRECTORY } from '../claude/project-paths.ts';
import { readManifest } from '../project/manifest.ts';
import { createProject, openProject } from '../project/open-project.ts';
import { applySteps } from '../reconcile/apply.ts';
import { createDefaultLaunch, type LaunchOptions } from '../session/launch-options.ts';
import type { EffectiveSession } from '../session/model.ts';
import type { Project } from '../state/project.ts';
import type { Step } from '../state/steps.ts';
import { lstatIfExists, realPathIfExists, resolveRealPath } from '../system/files.ts';
import { runGit } from '../system/git.ts';
import { findCommit } from '../system/git-revision.ts';
import { findRepository, listLinkedWorktrees } from '../system/repository.ts';
import { Refusal, UsageError } from '../util/errors.ts';
import { getValueAt } from '../util/json.ts';
import { isInside } from '../util/paths.ts';
import { createSnapshot } from '../workspace/snapshot.ts';
import { readWorktreeInclude } from '../worktrees/copied-files.ts';

const DEFAULT_BRANCH_REFS = ['HEAD', 'main', 'master'].map((name) => `refs/remotes/origin/${name}`);

/** Returns the directory that `claude --worktree <name>` uses. Throws if `run` cannot create that worktree. */
export function getWorktreeDirectory(project: Project, name: string): string {
  if (!project.isInGit) throw new Refusal('--worktree needs a git repository.', ['git init']);
  if (name.length > 64 || !/^\w[\w.-]*(\/\w[\w.-]*)*$/.test(name))
    throw new UsageError(`"${name}" is not a valid worktree name.`, [
      'A name has up to 64 letters, digits, dots, dashes, underscores and slashes.',
    ]);
  return resolveWorktreePath(project, name);
}

/** Returns the project in the worktree that `--worktree <name>` reopens, if there is one. */
export function findExistingWorktree(project: Project, name: string | undefined): Project | undefined {
  const directory = name && project.isInGit ? resolveWorktreePath(project, name) : undefined;
  if (!directory || !lstatIfExists(join(directory, '.git'))) return undefined;
  return createProject(resolve(directory, project.prefix), findRepository(directory));
}

/** Returns the options of a plain `claude` that is started here. `worktree` is the value of its `--worktree`. */
export function resolvePlainLaunch(project: Project, worktree?: string): LaunchOptions {
  if (worktree !== undefined && project.isInGit) {
    // `-` stands for a name that the client generates.
    const worktreeRoot = resolveWorktreePath(project, worktree || '-');
    return createDefaultLaunch({ ...project, worktreeRoot }, worktreeRoot);
  }
  const processDirectory = realPathIfExists('.') ?? project.root;
  const cwd = isInside(project.root, processDirectory) ? processDirectory : project.root;
  // Outside git, the client takes its start directory for the project root.
  return project.isInGit ? createDefaultLaunch(project, cwd) : { cwd };
}

/** Returns the commit from which a client with `settings` would create a worktree if it did not fetch first. */
export function findClientWorktreeBase({ worktreeRoot }: Project, settings: unknown): string | undefined {
  if (getValueAt(settings, ['worktree', 'baseRef']) === 'head') return undefined;
  return DEFAULT_BRANCH_REFS.values()
    .map((ref) => findCommit(worktreeRoot, ref))
    .find(Boolean);
}

function resolveWorktreePath({ clientProjectPath }: Project, name: string): string {
  return resolveRealPath(join(clientProjectPath, CLIENT_WORKTREES_DIRECTORY, flattenWorktreeName(name)));
}

function flattenWorktreeName(name: string): string {
  return name.replaceAll('/', '+');
}

export function hasWorktreeCreateHook({ hooks }: EffectiveSession): boolean {
  return hooks.some(({ event, isActive }) => isActive && event === 'WorktreeCreate');
}

/** Names the settings of `session` that only the client applies to a new worktree. */
export function buildNewWorktreeNotices(session: EffectiveSession): string[] {
  const names = [
    ...(hasWorktreeCreateHook(session) ? ['the WorktreeCreate hook'] : []),
    ...['sparsePaths', 'symlinkDirectories']
      .filter((key) => Object.keys(getValueAt(session.settings, ['worktree', key]) ?? []).length > 0)
      .map((key) => `worktree.${key}`),
  ];
  return names.length > 0 ? [`hatrack created the worktree itself, without ${names.join(' and ')}.`] : [];
}

/** Opens the project in the worktree `name`. If that does not exist, creates it from `findBase()` or from `HEAD`. */
export function openWorktree(project: Project, name: string, findBase: () => string | undefined): Project {
  const { worktreeRoot, prefix, repository } = project;
  const directory = getWorktreeDirectory(project, name);
  if (!lstatIfExists(join(directory, '.git'))) {
    // Git refuses the path of a deleted worktree that is still registered. The client may have left it locked.
    if (repository && !lstatIfExists(directory) && listLinkedWorktrees(repository).includes(directory))
      readGitOutput(worktreeRoot, ['worktree', 'remove', '--force', '--force', directory]);
    const branch = `worktree-${flattenWorktreeName(name)}`;
    const hasBranch = readGitOutput(worktreeRoot, ['branch', '--list', branch]) !== '';
    readGitOutput(worktreeRoot, [
      'worktree',
      'add',
      '--quiet',
      directory,
      ...(hasBranch ? [branch] : ['-b', branch, findBase() ?? 'HEAD']),
    ]);
    if (!lstatIfExists(join(directory, '.git'))) throw new Refusal(`Git could not create the worktree ${directory}.`);
    const snapshot = createSnapshot(project, undefined);
    const copies = listIncludedFiles(project).flatMap((path): Step[] => {
      const { content, mode } = snapshot.readFile(join(worktreeRoot, path)) ?? {};
      const target = join(directory, path);
      // A checked-out link could redirect the copy outside the worktree.
      return lstatIfExists(target) || resolveRealPath(target) !== target
        ? []
        : [{ type: 'write', path: target, before: undefined, after: content, mode }];
    });
    applySteps(copies);
  }
  return openProject(join(directory, prefix));
}

/** Returns the ignored files that `.worktreeinclude` selects, except those of the deployed profile. */
function listIncludedFiles(project: Project): string[] {
  // Not `--exclude-from`: before 2.41, git takes exponential time for a pattern with many stars.
  const isIncluded = readWorktreeInclude(project);
  if (!isIncluded) return [];
  const deployed = new Set(readManifest(project).entries.map(({ path }) => project.prefix + path));
  return readGitOutput(project.worktreeRoot, ['ls-files', '-z', '--others', '--ignored', '--exclude-standard'])
    .split('\0')
    .filter(
      (path) =>
        path && isIncluded(path) && !deployed.has(path) && lstatIfExists(join(project.worktreeRoot, path))?.isFile(),
    );
}

function readGitOutput(worktreeRoot: string, args: string[]): string {
  return runGit(worktreeRoot, args).toString();
}
