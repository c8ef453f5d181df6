import type { MemoryMoves } from '../../memory/plan-swap.ts';
import type { Conflict } from '../../ownership/classify.ts';
import { type AppliedRecord, retainEntry } from '../../ownership/entries.ts';
import type { LayerName } from '../../ownership/layers.ts';
import type { PluginInstallation } from '../../ownership/plugin-installation.ts';
import type { GuardViolation } from '../../session/guard-violations.ts';
import type { ChangeRequest } from '../../state/change-request.ts';
import type { Project } from '../../state/project.ts';
import type { ProjectState } from '../../state/project-state.ts';
import type { Step } from '../../state/steps.ts';
import type { Content } from '../../util/content.ts';
import type { EntryChange, ManualEdit } from './file-plan.ts';

export interface FileChange {
  /** Relative to the project root, or absolute outside the worktree. */
  path: string;
  /** Undefined for a file without entries, such as a source. */
  layer?: LayerName;
  action: 'create' | 'update' | 'remove';
  before: Content | undefined;
  after: Content | undefined;
}

/** The complete effect of a change, as plain data. It may be applied only if it has no conflicts or guard violations. */
export interface Plan {
  root: string;
  mutexPath: string;
  previousProfile: string | undefined;
  profile: string | undefined;
  changes: EntryChange[];
  /** The manual edits that are preserved. */
  edits: ManualEdit[];
  /** Each file that changes, except for hatrack's state files. */
  files: FileChange[];
  /** The plugins that the change installs or repairs. Only the repaired files are in `files`. */
  writtenPlugins?: (PluginInstallation & { isNew: boolean })[];
  /** The records after the change. */
  records: AppliedRecord[];
  memory: MemoryMoves;
  conflicts: Conflict[];
  /** Set by `checkGuards`. */
  guardViolations?: GuardViolation[];
  /** The client will not run the hooks that the change adds. */
  hasDisabledHooks?: boolean;
  /** The profile's `args` differ from the previous profile's. A client gets them only when it starts. */
  changesArguments?: boolean;
  /** The names of the settings that were removed from the source, but remain in the team settings file. */
  retainedSettings?: string[];
  notices: string[];
  backupDirectory: string | undefined;
  steps: Step[];
}

/** Returns a request that leaves the deployed profile and its entries unchanged. */
export function createRetainingRequest({ manifest, records }: ProjectState, label: string): ChangeRequest {
  return { label, profile: manifest.profile, desired: records.map(retainEntry) };
}

/** Outside git, `run` leaves no state, and `undo` must then still act on the user source after an implicit change. */
export function omitsState(
  { isImplicit, profile }: ChangeRequest,
  { project, state }: { project: Project; state: ProjectState },
): boolean {
  return !!isImplicit && profile === undefined && !project.isInGit && state.stored.manifest.text === undefined;
}

/** Returns the plan of a command that has nothing to change. */
export function createEmptyPlan({ root, mutexPath }: Project, profile: string | undefined): Plan {
  const emptyLists = { changes: [], edits: [], files: [], records: [], conflicts: [], notices: [], steps: [] };
  return {
    root,
    mutexPath: mutexPath,
    previousProfile: profile,
    profile,
    ...emptyLists,
    memory: { setAside: [] },
    backupDirectory: undefined,
  };
}
