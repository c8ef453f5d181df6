import { mkdirSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { getScratchConfigDirectory } from '../../claude/probe/environment.ts';
import { openProjectContext, planDeploy } from '../../deploy/plan-deploy.ts';
import { openProject } from '../../project/open-project.ts';
import { ConflictError, executeChange } from '../../reconcile/execute.ts';
import type { Source } from '../../source/model.ts';
import { SourceError } from '../../source/problems.ts';
import type { Project } from '../../state/project.ts';
import { createCopyRoot } from '../../system/copy-root.ts';
import { statIfExists } from '../../system/files.ts';
import { copyWorktree, type FileSelector } from '../../system/worktree-copy.ts';
import { Refusal, UsageError } from '../../util/errors.ts';
import type { Repository } from '../../util/git-types.ts';
import { isInside, toRelativePath } from '../../util/paths.ts';

/** A copy of the project, and the home directory that hatrack and the client use with it. */
export interface ScratchProject {
  root: string;
  worktreeRoot: string;
  homeDirectory: string;
  omittedFileCount: number;
}

export async function createScratchProject(
  repository: Repository,
  prefix: string,
  scratchDirectory: string,
  selectFiles: FileSelector,
): Promise<ScratchProject> {
  const worktreeRoot = createCopyRoot(repository.worktreeRoot, join(scratchDirectory, 'copy'));
  const homeDirectory = join(scratchDirectory, 'home');
  mkdirSync(getScratchConfigDirectory(homeDirectory), { recursive: true });
  const omittedFileCount = await copyWorktree(repository, worktreeRoot, selectFiles);
  return { root: resolve(worktreeRoot, prefix), worktreeRoot, homeDirectory, omittedFileCount };
}

/**
 * Deploys `profile` in the copy. Every directory in the home is a scratch one, except for the cache of includes. An error
 * is reported for `original`, where the user can resolve it.
 */
export async function deployScratchProfile(
  { root, worktreeRoot, homeDirectory }: ScratchProject,
  profile: string,
  original: Project,
  source: Source,
): Promise<void> {
  using _environment = overrideEnvironment({
    CLAUDE_CONFIG_DIR: getScratchConfigDirectory(homeDirectory),
    XDG_CONFIG_HOME: join(homeDirectory, '.config'),
    XDG_DATA_HOME: join(homeDirectory, '.local', 'share'),
    XDG_STATE_HOME: join(homeDirectory, '.local', 'state'),
  });
  await executeChange(openProject(root), (project) =>
    planDeploy(openProjectContext(project), { profile, trust: true, force: true }),
  ).catch((error) => {
    if (error instanceof ConflictError) throw new ConflictError(error.conflicts, original.root);
    const ignoredPaths = source.files
      .filter((path) => isInside(original.worktreeRoot, path) && statIfExists(path))
      .map((path) => toRelativePath(original.worktreeRoot, path))
      .filter((path) => !statIfExists(join(worktreeRoot, path)));
    if (ignoredPaths.length === 0 || !(error instanceof SourceError || error instanceof UsageError)) throw error;
    throw new Refusal(`test copies the files that git lists, but git ignores ${ignoredPaths.join(', ')}.`, [
      'Track each of these files with git add --force.',
    ]);
  });
}

function overrideEnvironment(variables: Record<string, string>): Disposable {
  const restoration = new DisposableStack();
  for (const [name, value] of Object.entries(variables)) {
    restoration.adopt(process.env[name], (original) => {
      if (original === undefined) delete process.env[name];
      else process.env[name] = original;
    });
    process.env[name] = value;
  }
  return restoration;
}
