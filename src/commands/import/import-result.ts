import type { HookDependency } from '../../guards/dependencies.ts';
import { type AppliedRecord, createRecord } from '../../ownership/entries.ts';
import type { Source } from '../../source/model.ts';
import type { FileRewrite, FileRewrites } from '../../state/change-request.ts';
import type { UnmanagedEntry } from '../../workspace/unmanaged.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import type { Selection } from './selection.ts';
import type { TargetSource, TargetSources } from './target-sources.ts';

/** The inputs that all import steps share. */
export interface ImportContext {
  readonly workspace: Workspace;
  /** The source before any unmanaged content is imported. */
  readonly source: Source;
  readonly profile: string;
  readonly selection: Selection;
  readonly targets: TargetSources;
  /** The profiles that are deployed after the import. */
  readonly deployedProfiles: string[];
  /** The records, including those of adopted aictl outputs. */
  readonly records: AppliedRecord[];
  /** The rewrites that adopting the aictl outputs requires. */
  readonly rewrites: FileRewrites;
  /** Maps an `ImportedComponent.key` to the reason why a hook dependency prevents its import. */
  readonly blockedReasons?: ReadonlyMap<string, string>;
}

/** An imported item, server or hook, as input to the hook dependency check. */
export interface ImportedComponent {
  /** The same key as `HookOwner.key`. */
  key: string;
  item?: HookDependency;
  hooks?: unknown;
  /** Whether the original is retained. */
  isCopy?: boolean;
}

/** A file, or with `entry` a server or setting in that file. */
export interface ImportOrigin {
  path: string;
  entry?: string;
}

/** The result of an import step. */
export interface ImportResult {
  adopted: (ImportOrigin & { into: string })[];
  skipped: (ImportOrigin & { reason: string })[];
  components: ImportedComponent[];
  /** The sections to append to a source. */
  sections: { target: TargetSource; header: string; body: string }[];
  /** The files to write or remove, by real path. */
  rewrites: [string, FileRewrite][];
  /** The records of the entries that become managed. */
  adoptedRecords: AppliedRecord[];
  /** The symlinks to remove, relative to the project root. Their targets are not modified. */
  removedSymlinks: string[];
  /** The sources that gain a section or a stored item. */
  changedSources: TargetSource[];
  notices: string[];
  /** Whether a committed item was skipped because a profile can exclude it where it is. */
  hasSkippedCommittedItem: boolean;
}

export const SECRET_REASON = 'it contains a literal secret; replace that with ${NAME}, or add --local';

export function mergeResults(results: Partial<ImportResult>[]): ImportResult {
  return {
    adopted: results.flatMap(({ adopted = [] }) => adopted),
    skipped: results.flatMap(({ skipped = [] }) => skipped),
    components: results.flatMap(({ components = [] }) => components),
    sections: results.flatMap(({ sections = [] }) => sections),
    rewrites: results.flatMap(({ rewrites = [] }) => rewrites),
    adoptedRecords: results.flatMap(({ adoptedRecords = [] }) => adoptedRecords),
    removedSymlinks: results.flatMap(({ removedSymlinks = [] }) => removedSymlinks),
    changedSources: results.flatMap(({ changedSources = [] }) => changedSources),
    notices: results.flatMap(({ notices = [] }) => notices),
    hasSkippedCommittedItem: results.some(({ hasSkippedCommittedItem }) => hasSkippedCommittedItem),
  };
}

export function skipPath(path: string, reason: string, entry?: string): Partial<ImportResult> {
  return { skipped: [{ path, entry, reason }] };
}

/** Returns a result that appends a section to `target`, and reports `origins` as adopted into it. */
export function addSection(target: TargetSource, header: string, body: string, origins: ImportOrigin[]): ImportResult {
  const into = target.scope === 'team' ? `[${header}]` : `[${header}] in ${target.label}`;
  const adopted = origins.map((origin) => ({ ...origin, into }));
  return mergeResults([{ sections: [{ target, header, body }], changedSources: [target], adopted }]);
}

/** Returns a record that marks `path` as created by hatrack before it contains any entry. */
export function createPlaceholderRecord(path: string): AppliedRecord {
  return { path, selector: { type: 'block', id: '' }, hashes: [], layer: 'personal' };
}

export function createAdoptedRecord({ value, ...address }: UnmanagedEntry): AppliedRecord {
  return createRecord({ ...address, body: JSON.stringify(value) });
}
