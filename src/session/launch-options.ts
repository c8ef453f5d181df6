import type { Project } from '../state/project.ts';
import { findRepository } from '../system/repository.ts';
import type { JsonObject } from '../util/json.ts';
import type { FileTree } from './file-tree.ts';

/** Stands for any subdirectory, where the client does not read the team's settings. It need not exist. */
export const SUBDIRECTORY_NAME = '.hatrack-subdirectory';

export type SettingSource = 'user' | 'project' | 'local';

/** The value of a flag that takes a file or inline JSON. `values` takes precedence over the content of `path`. */
export interface FlagDocument {
  path?: string;
  values?: JsonObject;
}

/** How the client is started. Paths are absolute. */
export interface LaunchOptions {
  /** The real path of the start directory. */
  cwd: string;
  /** The worktree root and the main checkout. Defaults to those of the repository that contains `cwd` on disk. */
  checkout?: Pick<Project, 'worktreeRoot' | 'clientProjectPath'>;
  /** `--settings` */
  settings?: FlagDocument;
  /** `--setting-sources`. Defaults to all. */
  settingSources?: readonly SettingSource[];
  /** `--add-dir` */
  addDirectories?: readonly string[];
  /** `CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD`: the instructions and rules of `addDirectories` load. */
  hasAddedInstructions?: boolean;
  /** `--plugin-dir` */
  pluginDirectories?: readonly string[];
  /** `--mcp-config` */
  mcpConfig?: readonly FlagDocument[];
  /** `--strict-mcp-config` */
  isStrictMcpConfig?: boolean;
  /** `--project-config-root` */
  configRoot?: string;
  /** Whether the client's trust dialog was accepted. Defaults to the answer in `.claude.json`. */
  isTrusted?: boolean;
}

/** The input of a session, with the directories that follow from `launch`. */
export interface SessionContext {
  files: FileTree;
  launch: LaunchOptions;
  /** The directory whose `.claude/` contains the project's settings. It is also `CLAUDE_PROJECT_DIR`. */
  root: string;
  /** The worktree root, or `root` outside git. */
  worktreeRoot: string;
  /** The main checkout, or `root` outside git. It is the key of the memory and the local-scope servers. */
  clientProjectPath: string;
  /** The main checkout, if the session inherits its local settings and items. */
  inheritedRoot: string | undefined;
}

/** Returns the options of a plain `claude` in `cwd`, a directory of `project`. */
export function createDefaultLaunch(
  { root, worktreeRoot, clientProjectPath }: Pick<Project, 'root' | 'worktreeRoot' | 'clientProjectPath'>,
  cwd = root,
): LaunchOptions {
  return { cwd, checkout: { worktreeRoot, clientProjectPath } };
}

export function createSessionContext(files: FileTree, launch: LaunchOptions): SessionContext {
  const { cwd, configRoot, checkout = findCheckout(cwd) } = launch;
  const { worktreeRoot, clientProjectPath } = checkout;
  const inheritedRoot = configRoot === undefined ? clientProjectPath : undefined;
  return { files, launch, root: configRoot ?? cwd, worktreeRoot, clientProjectPath, inheritedRoot };
}

function findCheckout(cwd: string): NonNullable<LaunchOptions['checkout']> {
  const repository = findRepository(cwd);
  return { worktreeRoot: repository?.worktreeRoot ?? cwd, clientProjectPath: repository?.mainRoot ?? cwd };
}

/** Whether the client reads the settings and items of `scope`. */
export function isScopeEnabled({ settingSources }: LaunchOptions, scope: string): boolean {
  if (!settingSources || (scope !== 'user' && scope !== 'project' && scope !== 'local')) return true;
  return settingSources.includes(scope);
}
