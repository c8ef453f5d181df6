import type { DocumentEdit } from '../../documents/document.ts';
import type { Selector } from '../../documents/selector.ts';
import type { Conflict } from '../../ownership/classify.ts';
import type { Address, AppliedRecord, DesiredState, EntryOrigin } from '../../ownership/entries.ts';
import type { Content } from '../../util/content.ts';

/** The current state of a destination. */
export interface FileState {
  content: Content | undefined;
  isExecutable: boolean;
  /** The file is a symlink, or is behind one and not part of an item. hatrack must not remove it in either case. */
  isLink: boolean;
  isTracked: boolean;
  /** The file is a team file, or this change makes it one. */
  isTeamFile: boolean;
}

export interface EntryChange extends Address {
  action: 'create' | 'update' | 'remove';
  origin?: EntryOrigin;
  before: Content | undefined;
  after: Content | undefined;
  /** The change overwrites a manual edit or unmanaged content. */
  isForced: boolean;
}

export interface ManualEdit extends Address {
  origin?: EntryOrigin;
  body: Content;
  /** No baseline proves that the output changed rather than the source. */
  isUnproven?: boolean;
  /** The edited text came from the personal source or the user source, which `origin` may no longer be. */
  hasPersonalOrigin?: boolean;
}

export interface FilePlan {
  changes: EntryChange[];
  conflicts: Conflict[];
  /** The manual edits that are preserved. */
  edits: ManualEdit[];
  /** The manual edits that cause `conflicts`. */
  conflictingEdits: ManualEdit[];
  /** The personal entries in a file that git now tracks. hatrack does not change them. */
  trackedPersonalRecords: AppliedRecord[];
  records: AppliedRecord[];
  /** The previous hook records with their current unmanaged siblings, so that no sibling is taken for an edit after a crash. */
  previousHookRecords: AppliedRecord[];
  documentEdits: (DocumentEdit & { before: Content | undefined })[];
  after: Content | undefined;
  /** Sets or clears the executable bit. Undefined leaves it unchanged. */
  executable?: boolean;
  /** The file mode, if the file has to be created. */
  mode?: number;
  /** The content with only the stale hooks removed. It is written before their scripts are removed. */
  contentWithoutStaleHooks?: Content;
  /** The selectors of the file's blocks before the change, in file order. */
  previousBlockOrder: Selector[];
  /** The content after the change, without the managed entries. */
  unmanagedContent: Content | undefined;
  /** No recorded entry is present: the file was deleted, and possibly recreated. */
  hasLostAllEntries: boolean;
}

export interface FilePlanInput {
  desired: DesiredState[];
  records: AppliedRecord[];
  state: FileState;
  /** The file's state before hatrack first wrote to it. Planning updates this set. */
  originalMarks: Set<string>;
  force: boolean;
}
