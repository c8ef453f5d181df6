import type { Destination } from '../ownership/destination.ts';
import type { AppliedRecord, DesiredState } from '../ownership/entries.ts';
import type { Content } from '../util/content.ts';
import type { HistoryEntry } from './history.ts';

export interface MemoryTarget {
  owner: string;
  /** Whether a new memory directory is a copy of base's or empty. */
  initialContent: 'copy' | 'empty';
}

/** Options that resolve conflicts. */
export interface ConflictChoices {
  /** Back up and overwrite manual edits, and move memory despite active sessions. */
  force?: boolean;
  /** Do not move memory until the next deploy. */
  keepMemory?: boolean;
  /** Move memory despite active sessions, but preserve manual edits. */
  moveMemory?: boolean;
  /** The calling session did not request the change, so it blocks a move of its memory like any other session. */
  protectsCaller?: boolean;
}

/** A write or deletion of a whole file that is not an entry: a source, a note, or a file that hatrack adopts. */
export interface FileRewrite {
  /** Undefined deletes the file. */
  content: Content | undefined;
  /** `content` is the target of a symbolic link. */
  isLink?: boolean;
  /** The file is a recovered one that must be git-excluded, also after `clean`. */
  isGitExcluded?: boolean;
  executable?: boolean;
  mode?: number;
  /** The hash that the file must have if it exists. Any other hash means a manual edit. */
  expectedHash?: string | null;
  /** Report the replaced content as a backup. */
  backUp?: boolean;
  /** For a file in this project's memory: the profile that owns its directory. */
  owner?: string;
}

/** Keyed by real path. */
export type FileRewrites = ReadonlyMap<string, FileRewrite>;

/** Changes that are applied first. Entries are classified against their result. */
export interface PlanOverrides {
  rewrites?: FileRewrites;
  /** Records of entries that become managed. */
  adoptedRecords?: AppliedRecord[];
  /** Repository paths of files that are personal although git does not ignore them. */
  hiddenPaths?: string[];
}

/** The change that a command requests. Every managed entry that is not in `desired` is removed. */
export interface ChangeRequest extends PlanOverrides {
  /** The label of the history entry. */
  label: string;
  /** The deployed profile after the change. */
  profile: string | undefined;
  /** Whether `profile` was selected automatically. Undefined leaves that unchanged. */
  isAutomatic?: boolean;
  desired: DesiredState[];
  /** The memory to activate. Undefined leaves memory unchanged. */
  memory?: MemoryTarget;
  choices?: ConflictChoices;
  /** The source's `commit` option. Only commands that manage team files set it. */
  commitsTeamFiles?: boolean;
  /** Each output retains its source comment, or the lack of one, so a stale comment is no change. */
  retainsSourceComments?: boolean;
  /** Forgets the missing files of the personal source, whose guards the `claude` function requires until then. */
  acceptsMissingSource?: boolean;
  /** Memory directories to reassign to another profile. */
  renames?: HistoryEntry['renames'];
  /** The user did not request these `renames` here, so they create no state in a directory outside git. */
  isImplicit?: boolean;
  /** Repository paths of hidden files to remove from the exclude list once they contain no entry. */
  revealedPaths?: string[];
  /** Repository paths of files that retain unmanaged personal content. They are git-excluded, also after `clean`. */
  retainedPaths?: string[];
  /** The history file that this change undoes. No history entry is added. */
  undoneEntryPath?: string;
  /** The files of the plugin store that `undo` restores. If defined, even as empty, a history entry is added. */
  storeEffects?: HistoryEntry['files'];
  notices?: string[];
  /** Notices to show only once, keyed by notice id. */
  oneTimeNotices?: Record<string, string>;
  /** An earlier repository path to remove from `knownPaths`, because its memory has been relinked. */
  relinkedPath?: string;
}

/** Returns the content of `destination` after `rewrites` are applied. */
export function getContentAfterRewrites({ rewrites }: PlanOverrides, destination: Destination): Content | undefined {
  const rewrite = rewrites?.get(destination.realPath);
  return rewrite && !rewrite.isLink ? rewrite.content : destination.content;
}
