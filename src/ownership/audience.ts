import {
  INSTRUCTIONS_PATH,
  isInItemDirectory,
  isPersonalByName,
  isScopeRule,
  NESTED_INSTRUCTIONS_PATH,
} from '../claude/project-paths.ts';
import { AGENTS_FILE_NAME } from '../util/file-names.ts';
import { isTracked } from '../util/git-types.ts';
import type { Destination } from './destination.ts';
import type { Address } from './entries.ts';
import type { LayerName } from './layers.ts';

/** Stored mark of an untracked file that was visible to git before hatrack first wrote to it. */
export const ORIGINALLY_VISIBLE_MARK = 'seen by git';

export interface OwnershipContext {
  /** The project root relative to the worktree root: empty, or ending in a slash. */
  prefix: string;
  /** Root-relative paths of the files that hatrack created or is adopting. */
  createdPaths: ReadonlySet<string>;
  /** Marks that describe each file before hatrack first wrote to it, by repository path. */
  originalMarks: Record<string, string[]>;
  /** Whether git ignores the file, or would if it existed. Only consulted for team instructions. */
  isIgnored: boolean;
}

export function isTeamInstructions(path: string): boolean {
  return path === INSTRUCTIONS_PATH || path === NESTED_INSTRUCTIONS_PATH || path === AGENTS_FILE_NAME;
}

/** Whether the file at `path` belongs to the team, regardless of the entries desired in it. */
export function isTeamFile(path: string, destination: Destination, context: OwnershipContext): boolean {
  const { gitStatus, repositoryPath } = destination;
  if (isTracked(destination)) return true;
  if (repositoryPath === undefined) return false;
  if (isTeamInstructions(path)) return !context.isIgnored;
  if (!gitStatus || isPersonalByName(repositoryPath.slice(context.prefix.length))) return false;
  return !context.createdPaths.has(path) || !!context.originalMarks[repositoryPath]?.includes(ORIGINALLY_VISIBLE_MARK);
}

/** Returns the layer of `path`. `isCommitted` is whether the `commit` option puts base content in that file. */
export function getFileLayer(path: string, teamFiles: ReadonlySet<string>, isCommitted: boolean): LayerName {
  return (isCommitted && !isPersonalByName(path)) || teamFiles.has(path) ? 'project' : 'personal';
}

/** Whether `.worktreeinclude` makes the client copy this file into each worktree that it creates. */
export function isCopiedToWorktrees({ layer, path }: Pick<Address, 'layer' | 'path'>): boolean {
  return layer === 'personal' && (isInItemDirectory(path) || isScopeRule(path));
}
