import { type Document, removeSelected } from '../../documents/document.ts';
import { openDocument } from '../../documents/open.ts';
import { needsNormalization } from '../../documents/scripts.ts';
import { getSelectorKey, type Selector } from '../../documents/selector.ts';
import { canHaveSourceComment, parseSourceComment } from '../../documents/source-comment.ts';
import { type BaselineRecord, type ConflictCause, canAdoptEntry, classifyEntry } from '../../ownership/classify.ts';
import {
  type Address,
  type AppliedRecord,
  createRecord,
  type DesiredEntry,
  isToggleSetting,
} from '../../ownership/entries.ts';
import { isTeamLayer } from '../../ownership/layers.ts';
import { getCompatibleDigest } from '../../state/migrations.ts';
import { type Content, isSameContent, toText } from '../../util/content.ts';
import type { FilePlan, FilePlanInput, FileState } from './file-plan.ts';

type EntryPlanner = (address: Address, entry: DesiredEntry | undefined, record: BaselineRecord | undefined) => void;

/** The three sides of the comparison for one address. */
interface EntryComparison {
  address: Address;
  entry: DesiredEntry | undefined;
  record: BaselineRecord | undefined;
  /** The selector of the current body. It differs from that of `address` for a manually edited hook. */
  currentSelector: Selector;
  before: Content | undefined;
}

/** Returns a function that classifies one address and adds the result to `plan`. */
export function createEntryPlanner(
  { state, force }: FilePlanInput,
  document: Document,
  editedHookSelectors: Map<string, Selector>,
  plan: FilePlan,
): EntryPlanner {
  return ({ layer, path, selector }, entry, record) => {
    const address = { layer, path, selector };
    const currentSelector = editedHookSelectors.get(getSelectorKey(selector)) ?? selector;
    const before = document.read(currentSelector);
    const comparison = { address, entry, record, currentSelector, before };
    const hash = entry && getCompatibleDigest(entry, before);
    let status = classifyEntry(address, hash, record, before);

    if (!entry && record && !canRemoveEntry(record, state)) {
      if (state.isTracked && (status === 'remove' || (selector.type === 'block' && before !== undefined))) {
        plan.records.push(record);
        plan.trackedPersonalRecords.push(record);
      }
      return;
    }
    if (status === 'in-the-way' && selector.type === 'entry' && hasOnlyStaleEntries(address, before, document, plan))
      status = 'create';
    if (status === 'unclaimed' && entry && !canAdoptEntry(entry) && !entry.recordAs) return;
    if (entry && (status === 'same' || status === 'unclaimed') && hasUnhashedDifference(entry, record, state))
      status = 'update';

    const isUserContent = status === 'edited' || status === 'in-the-way' || status.startsWith('edited-');
    if (isUserContent && !entry?.origin && isToggleSetting(address)) return;
    if (isUserContent && !force) {
      const edit = {
        ...address,
        origin: entry?.origin,
        body: before as Content,
        hasPersonalOrigin: record?.hasPersonalOrigin,
      };
      if (record?.baselineHash === null) {
        plan.edits.push({ ...edit, isUnproven: true });
        // Retain the old hashes: a new hash would be taken as proof that the output changed rather than the source.
        if (record.hashes.length > 0) plan.records.push({ ...address, hashes: record.hashes });
        return;
      }
      if (status.startsWith('edited-')) plan.conflictingEdits.push(edit);
      if (status === 'edited') plan.edits.push(edit);
      else addConflict(plan, comparison, status as ConflictCause);
    } else if (isUserContent || status === 'create' || status === 'update' || status === 'remove') {
      addChange(plan, comparison, status === 'create' ? 'create' : 'update', isUserContent);
    }
    const newRecord = entry && (entry.recordAs === undefined ? createRecord(entry, hash) : entry.recordAs);
    if (!newRecord) return;
    // Only a write sets `hasPersonalOrigin`, so an idle deploy changes no state. A preserved edit never clears it.
    const keepsOrigin = isUserContent ? !force : status === 'same' && !!newRecord.hasPersonalOrigin;
    plan.records.push(keepsOrigin ? { ...newRecord, hasPersonalOrigin: record?.hasPersonalOrigin } : newRecord);
  };
}

/** hatrack removes neither a personal entry from a tracked file nor a linked file. */
function canRemoveEntry(record: AppliedRecord, { isTracked, isLink }: FileState): boolean {
  return !(isTracked && !isTeamLayer(record)) && !(isLink && record.selector.type === 'file');
}

function addConflict(plan: FilePlan, { address, entry, record }: EntryComparison, cause: ConflictCause): void {
  plan.conflicts.push({ ...address, origin: entry?.origin, cause, isUnabsorbable: record?.isUnabsorbable });
}

/** Adds a change with `writeAction`, or a removal if the comparison has no desired entry. */
function addChange(
  plan: FilePlan,
  { address, entry, record, currentSelector, before }: EntryComparison,
  writeAction: 'create' | 'update',
  isForced: boolean,
): void {
  const action = entry ? writeAction : 'remove';
  plan.changes.push({
    ...address,
    action,
    origin: entry?.origin,
    before: action === 'create' ? undefined : before,
    after: entry?.body,
    isForced: isForced,
  });
  plan.documentEdits.push({ selector: currentSelector, body: entry?.body, before });
  plan.mode ??= entry?.mode;
  if (entry?.executable || record?.executable || (entry && isTeamLayer(entry))) plan.executable = entry?.executable;
}

/**
 * Compares what the hash omits: the executable bit, the source comment, and line endings. Git may convert a team file,
 * except a hook script.
 */
function hasUnhashedDifference(entry: DesiredEntry, record: AppliedRecord | undefined, state: FileState): boolean {
  if (entry.executable && !state.isExecutable) return true;
  if (entry.executable === false && state.isExecutable && record?.executable) return true;
  if (
    entry.selector.type === 'file' &&
    canHaveSourceComment(entry.path) &&
    parseSourceComment(entry.body)?.sourceName !== parseSourceComment(state.content)?.sourceName
  )
    return true;
  if (entry.verbatim !== true) return false;
  if (!isTeamLayer(entry)) return !isSameContent(entry.body, state.content);
  return entry.origin?.kind === 'script' && needsNormalization(entry.path, state.content);
}

/** Returns whether `body` is a JSON container that `plan` empties. The next profile may set a scalar at the same key. */
function hasOnlyStaleEntries(address: Address, body: Content | undefined, document: Document, plan: FilePlan): boolean {
  if (!/^[[{]/.test(toText(body ?? ''))) return false;
  const staleSelectors = plan.documentEdits.filter((edit) => edit.body === undefined).map(({ selector }) => selector);
  return (
    staleSelectors.length > 0 &&
    openDocument(address, removeSelected(document, staleSelectors)).read(address.selector) === undefined
  );
}
