/** The status of a path in git. An ignored path has no status. */
export type GitStatus = 'untracked' | 'tracked' | 'tracked link' | 'repository';

export function isTracked({ gitStatus }: { gitStatus: GitStatus | undefined }): boolean {
  return gitStatus === 'tracked' || gitStatus === 'tracked link';
}

export interface IgnoreRule {
  path: string;
  file: string;
  line: string;
  pattern: string;
}

export interface Repository {
  worktreeRoot: string;
  /** The git directory of this worktree (`git rev-parse --git-dir`). */
  gitDirectory: string;
  /** The git directory that all worktrees share (`git rev-parse --git-common-dir`). */
  commonDirectory: string;
  /** The main checkout, or `commonDirectory` if the repository is bare. */
  mainRoot: string;
}

/** The location of a project root. Outside git, `worktreeRoot` equals `root`. */
export interface RootLocation {
  root: string;
  worktreeRoot: string;
  /** `root` relative to `worktreeRoot`: empty, or ending in a slash. */
  prefix: string;
  isInGit: boolean;
  /** The known or predicted untracked matches outside the usual locations. If set, git skips traversing the worktree. */
  untracked?: string[];
}

export function isBareRepository({ mainRoot, commonDirectory }: Repository): boolean {
  return mainRoot === commonDirectory;
}

/** The files in a git directory that name the incoming commit of an unfinished merge, rebase or cherry-pick. */
export const INCOMING_REVISIONS = ['MERGE_HEAD', 'REBASE_HEAD', 'CHERRY_PICK_HEAD'];
