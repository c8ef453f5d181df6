import { homedir } from 'node:os';
import { isAbsolute, join, relative } from 'node:path';
import type { Project } from '../state/project.ts';
import { isDanglingLink, lstatIfExists, resolveRealPath } from '../system/files.ts';
import { UsageError } from '../util/errors.ts';
import {
  HATRACK_DIRECTORY,
  PERSONAL_DIRECTORY,
  PERSONAL_SOURCE_FILE_NAME,
  SOURCE_FILE_NAME,
} from '../util/file-names.ts';
import { isBareRepository, type Repository, type RootLocation } from '../util/git-types.ts';
import { toRelativePath } from '../util/paths.ts';

/** Returns the directory of the user source. It may be a symbolic link into a dotfiles repository. */
export function getUserSourceDirectory(): string {
  const { XDG_CONFIG_HOME = '' } = process.env;
  return join(isAbsolute(XDG_CONFIG_HOME) ? XDG_CONFIG_HOME : join(homedir(), '.config'), 'hatrack');
}

export function hasUserSource(): boolean {
  const directory = getUserSourceDirectory();
  return (
    [SOURCE_FILE_NAME, HATRACK_DIRECTORY].some((name) => lstatIfExists(join(directory, name))) ||
    isDanglingLink(directory)
  );
}

/**
 * Whether the source in `directory` is the user source under another path: in a dotfiles repository or its worktree.
 */
export function isUserSourceDirectory(directory: string, repository: Repository | undefined): boolean {
  if (!hasUserSource()) return false;
  const resolveSourcePath = (parent: string): string => resolveRealPath(join(parent, SOURCE_FILE_NAME));
  const mainCheckoutDirectory = repository
    ? join(repository.mainRoot, relative(repository.worktreeRoot, directory))
    : directory;
  return [...new Set([directory, mainCheckoutDirectory])]
    .map(resolveSourcePath)
    .includes(resolveSourcePath(getUserSourceDirectory()));
}

/** Returns the path of the main checkout's personal source, if `root` is in a linked worktree and has none. */
export function findMainCheckoutPersonalSource({
  root,
  worktreeRoot,
  prefix,
  repository,
}: RootLocation & Partial<Project>): string | undefined {
  if (!repository || repository.mainRoot === worktreeRoot || lstatIfExists(join(root, PERSONAL_SOURCE_FILE_NAME)))
    return undefined;
  const mainRoot = join(repository.mainRoot, prefix);
  return !isBareRepository(repository) && hasPersonalSource(mainRoot)
    ? join(mainRoot, PERSONAL_SOURCE_FILE_NAME)
    : undefined;
}

/** Whether `root` has the personal source's file or its directory of items. */
export function hasPersonalSource(root: string): boolean {
  return [PERSONAL_SOURCE_FILE_NAME, PERSONAL_DIRECTORY].some((name) => lstatIfExists(join(root, name)));
}

/** A source, named as in the flags: the team source, the personal source, or the user source. */
export type SourceScope = 'team' | 'local' | 'user';

export function parseSourceScope(hasFlag: (flag: string) => boolean): SourceScope | undefined {
  const [scope, secondScope] = (['team', 'local', 'user'] as const).filter(hasFlag);
  if (secondScope)
    throw new UsageError(`--${scope} and --${secondScope} name different sources.`, ['Pass only one of them.']);
  return scope;
}

/** Returns the path of the project's team or personal source, whether or not it exists. */
export function getProjectSourceLocation(project: Project, scope: 'team' | 'local'): { path: string; label: string } {
  const path =
    scope === 'team'
      ? join(project.root, SOURCE_FILE_NAME)
      : (findMainCheckoutPersonalSource(project) ?? join(project.root, PERSONAL_SOURCE_FILE_NAME));
  return { path, label: toRelativePath(project.root, path) };
}
