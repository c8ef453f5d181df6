import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import type { ItemScope } from '../../claude/items.ts';
import { getConfigDirectory, getManagedSettingsPath } from '../../claude/user-paths.ts';
import { isInside, listAncestorDirectories } from '../../util/paths.ts';
import { resolveLinks } from '../file-tree.ts';
import { isScopeEnabled, type SessionContext } from '../launch-options.ts';

export interface ScopedDirectory {
  owner: ItemScope;
  directory: string;
}

export function getManagedDirectory(): string {
  return dirname(getManagedSettingsPath());
}

/** Lists each `.claude/<name>` that the client reads: managed, user, project (nearest first), then added. */
export function listItemDirectories(context: SessionContext, name: string): ScopedDirectory[] {
  const { files, root, worktreeRoot, inheritedRoot } = context;
  const isInGit = !!files.stat(join(worktreeRoot, '.git'));
  const home = resolveLinks(files, homedir());
  const ancestors = listAncestorDirectories(root).filter((directory) => !isInGit || isInside(worktreeRoot, directory));
  const ancestorsBelowHome = ancestors.includes(home) ? ancestors.slice(0, ancestors.indexOf(home)) : ancestors;
  const inheritsFromMainCheckout =
    isInGit && inheritedRoot && inheritedRoot !== worktreeRoot && !files.stat(join(worktreeRoot, '.claude', name));
  const projectDirectories = inheritsFromMainCheckout ? [...ancestorsBelowHome, inheritedRoot] : ancestorsBelowHome;
  return [
    { owner: 'managed', directory: join(getManagedDirectory(), '.claude', name) },
    { owner: 'user', directory: join(getConfigDirectory(), name) },
    ...projectDirectories.map(
      (directory): ScopedDirectory => ({ owner: 'project', directory: join(directory, '.claude', name) }),
    ),
    ...(name === 'output-styles' ? [] : listAddedDirectories(context)).map(
      (directory): ScopedDirectory => ({ owner: 'flag', directory: join(directory, '.claude', name) }),
    ),
  ];
}

/** The items of an added directory load only together with the project's. */
export function listAddedDirectories({ launch }: SessionContext): readonly string[] {
  return (isScopeEnabled(launch, 'project') && launch.addDirectories) || [];
}
