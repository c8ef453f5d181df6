import type { Workspace } from '../workspace/workspace.ts';
import { createDiskTree, type FileTree } from './file-tree.ts';
import { createDefaultLaunch } from './launch-options.ts';
import type { EffectiveSession } from './model.ts';
import { resolveSession } from './resolve-session.ts';

const diskTrees = new WeakMap<Workspace, FileTree>();
const sessions = new WeakMap<Workspace, EffectiveSession>();

/** Returns the view of the disk that all sessions of `workspace` share, so that each file is read once. */
export function getWorkspaceDiskTree(workspace: Workspace): FileTree {
  return diskTrees.getOrInsertComputed(workspace, createDiskTree);
}

/** Returns the session of a plain `claude` at the project root, as the disk is now. Cached per `workspace`. */
export function resolveWorkspaceSession(workspace: Workspace): EffectiveSession {
  return sessions.getOrInsertComputed(workspace, ({ project }) =>
    resolveSession(getWorkspaceDiskTree(workspace), createDefaultLaunch(project)),
  );
}
