import type { ObservedMemory } from '../../memory/model.ts';
import type { Destination, ObservedFile } from '../../ownership/destination.ts';
import type { AppliedRecord } from '../../ownership/entries.ts';
import type { ExcludeList } from '../../state/git-exclude-list.ts';
import type { Project } from '../../state/project.ts';
import type { ProjectState } from '../../state/project-state.ts';
import type { Step } from '../../state/steps.ts';
import type { GitStatus, IgnoreRule, RootLocation } from '../../util/git-types.ts';

/** The current state of the files that a change may affect. */
export interface ObservedFiles {
  location: Pick<RootLocation, 'root' | 'worktreeRoot' | 'prefix'>;
  /** Keyed by the path of their address. */
  files: ReadonlyMap<string, Destination>;
  /** The keys of `files` that are team files, regardless of the desired entries. */
  teamFiles: ReadonlySet<string>;
  /** The stored records, and those that the change adopts. */
  records: AppliedRecord[];
  /** The state of files and directories before hatrack first wrote to them, keyed by repository path. */
  originalMarks: Record<string, string[]>;
  /** The repository paths of the directories that are symlink targets. */
  linkedDirectories: string[];
  /** On a case-insensitive file system, maps each real path to a key shared by all case variants of that path. */
  caseAliases: ReadonlyMap<string, string>;
}

/** The planner's entire input besides the request. It is read before planning starts. */
export interface ObservedState extends ObservedFiles {
  project: Project;
  state: ProjectState;
  /** The files that the request rewrites and the hidden files without entries, keyed by real path. */
  wholeFiles: ReadonlyMap<string, ObservedFile>;
  git: ObservedGit | undefined;
  memory: ObservedMemory;
  /** The numbers of the history entries, ascending. */
  historyNumbers: number[];
  /** The steps that remove the temporary files of an interrupted change. */
  cleanupSteps: Step[];
  /** Set for a switch: the unmanaged items, keyed by the profile that was deployed when they appeared. */
  unmanagedByProfile?: Record<string, string[]>;
  /** The directory of the user source. Set if the request rewrites whole files. */
  userDirectory?: string;
  now: string;
}

/** All paths are repository paths. */
export interface ObservedGit {
  excludeList: ExcludeList;
  /** The paths in this project's block of `excludeList`. */
  excludedPaths: string[];
  /** The personal source, if it exists and is not tracked. */
  personalSource: { path: string; gitStatus: GitStatus | undefined } | undefined;
  hasPersonalPins?: boolean;
  /** The repository path of the personal directory, if it is a symlink, which the `.gitignore` inside it does not hide. */
  personalDirectoryLink?: string;
  /** The "!" patterns that would make a personal file visible to git. */
  negationRules: IgnoreRule[];
  /** The patterns that ignore a team file. */
  teamIgnoreRules: IgnoreRule[];
  /** The files in other worktrees that a new exclude line would also hide. */
  untrackedInOtherWorktrees: { worktreeRoot: string; path: string }[];
  /** The paths with a hidden-file copy that git now tracks. */
  overwrittenPaths: string[];
  /** The paths with a hidden-file copy that no longer exist. */
  missingPaths: string[];
  hasStash: boolean;
  /** The files that are hidden by a line for their directory or of another worktree, and have no line of their own. */
  indirectlyExcludedPaths: string[];
  /** The `excludedPaths` that exist in a worktree without exclude lines of its own, such as one that the client created. */
  pathsCopiedToWorktrees: string[];
}
