import type { ProjectContext } from '../deploy/plan-deploy.ts';
import { createDiskTree } from '../session/file-tree.ts';
import type { LaunchOptions, SettingSource } from '../session/launch-options.ts';
import { resolveSession } from '../session/resolve-session.ts';
import { isInside } from '../util/paths.ts';
import type { Workspace } from '../workspace/workspace.ts';
import type { EnclosingRoot } from '../worktrees/inherited-items.ts';
import type { ClientArguments } from './client-arguments.ts';
import type { PlainSessions } from './shared-names.ts';
import { omitDeployedFiles } from './undeployed-files.ts';

/** The inputs that all stages of `buildLaunchConfig` share. */
export interface LaunchRequest {
  projectContext: ProjectContext;
  profile: string;
  cwd: string;
  args: ClientArguments;
  settingSources: SettingSource[];
  sessions: PlainSessions;
  /** The candidates for the session directory. */
  candidates: string[];
  /** The project root, then the enclosing roots. */
  roots: EnclosingRoot[];
  /** The session is in a linked worktree with its own `--project-config-root`. */
  isIsolated: boolean;
}

export function resolvePlainSessions(
  workspace: Workspace,
  roots: EnclosingRoot[],
  launch: LaunchOptions,
): PlainSessions {
  const files = createDiskTree();
  return {
    deployed: resolveSession(files, launch),
    undeployed: resolveSession(omitDeployedFiles(files, workspace, roots), launch),
  };
}

/** Whether the client loads configuration from `directory`. */
export function isLoadedDirectory({ projectContext, isIsolated }: LaunchRequest, directory: string): boolean {
  return !isIsolated || isInside(projectContext.workspace.project.worktreeRoot, directory);
}
