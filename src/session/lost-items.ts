import { join } from 'node:path';
import type { InventoryKind } from '../claude/items.ts';
import { listMaskableKinds } from '../claude/precedence.ts';
import { PERSONAL_SETTINGS_PATH } from '../claude/project-paths.ts';
import { isJsonSelector } from '../documents/selector.ts';
import type { Address, DesiredEntry } from '../ownership/entries.ts';
import { readManifest } from '../project/manifest.ts';
import { createProject } from '../project/open-project.ts';
import { findRepository, listLinkedWorktrees } from '../system/repository.ts';
import type { Workspace } from '../workspace/workspace.ts';
import { listEnclosingRoots } from '../worktrees/inherited-items.ts';
import { diffItems } from './diff-sessions.ts';
import { type FileTree, overlayFiles, resolveLinks } from './file-tree.ts';
import { createDefaultLaunch, type LaunchOptions } from './launch-options.ts';
import type { SessionItem } from './model.ts';
import { overlayEntries } from './overlay-entries.ts';
import { resolveSession } from './resolve-session.ts';
import { extractUnmanagedSettings, getUnmanagedSettings } from './unmanaged-items.ts';

/** Items that a profile keeps, but that do not load because of the masks of a profile in another root. */
export interface LostItems {
  /** The other root, and the profile that is deployed there. */
  root: string;
  profile: string | undefined;
  items: SessionItem[];
}

/** Finds the items that a plain `claude` in this project loses to an enclosing root, once `entries` are deployed. */
export function findLostItems(workspace: Workspace, entries: DesiredEntry[]): LostItems[] {
  return listEnclosingRoots(workspace).flatMap(({ root, profile, records }) => {
    const kinds = listMaskedKinds(records);
    if (kinds.length === 0) return [];
    const files = overlayEntries(workspace, entries);
    const unmanagedSettings = extractUnmanagedSettings(files.read(join(root, PERSONAL_SETTINGS_PATH)), records);
    const unmaskedFiles = replacePersonalSettings(files, root, unmanagedSettings);
    const items = listRemovedItems(unmaskedFiles, files, createDefaultLaunch(workspace.project), kinds);
    return items.length > 0 ? { root, profile, items } : [];
  });
}

/** Finds the items that each worktree with its own profile loses, once `entries` are deployed in the main checkout. */
export function findItemsLostInWorktrees(workspace: Workspace, entries: DesiredEntry[]): LostItems[] {
  const { project, primaryRoot } = workspace;
  const kinds = listMaskedKinds(entries);
  if (!project.repository || project.prefix || primaryRoot || kinds.length === 0) return [];
  const worktrees = listLinkedWorktrees(project.repository)
    .map((root) => createProject(root, findRepository(root)))
    .filter(({ root, worktreeRoot }) => root === worktreeRoot)
    .map((worktree) => ({ worktree, profile: readManifest(worktree).profile }))
    .filter(({ profile }) => profile !== undefined);
  if (worktrees.length === 0) return [];
  const files = overlayEntries(workspace, entries);
  const unmaskedFiles = replacePersonalSettings(files, project.root, getUnmanagedSettings(workspace));
  return worktrees.flatMap(({ worktree, profile }) => {
    const items = listRemovedItems(unmaskedFiles, files, createDefaultLaunch(worktree), kinds);
    return items.length > 0 ? { root: worktree.root, profile, items } : [];
  });
}

function listMaskedKinds(addresses: Address[]): InventoryKind[] {
  const kinds = addresses.flatMap(({ path, selector }) =>
    path === PERSONAL_SETTINGS_PATH && isJsonSelector(selector) ? listMaskableKinds(selector.keys) : [],
  );
  // A denied tool is indistinguishable from a guard, which is reported as an inherited setting.
  return [...new Set(kinds)].filter((kind) => kind !== 'tool');
}

function replacePersonalSettings(files: FileTree, root: string, settings: unknown): FileTree {
  const path = resolveLinks(files, join(root, PERSONAL_SETTINGS_PATH));
  return overlayFiles(files, new Map([[path, { content: JSON.stringify(settings ?? {}) }]]));
}

function listRemovedItems(
  before: FileTree,
  after: FileTree,
  launch: LaunchOptions,
  kinds: InventoryKind[],
): SessionItem[] {
  return diffItems(resolveSession(before, launch), resolveSession(after, launch), kinds).flatMap((change) =>
    change.action === 'removed' ? change.before : [],
  );
}
