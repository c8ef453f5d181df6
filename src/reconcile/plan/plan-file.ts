import { computeDigest } from '../../documents/digest.ts';
import { type Document, removeSelected } from '../../documents/document.ts';
import { openDocument } from '../../documents/open.ts';
import { getSelectorKey, isHookSelector, isJsonSelector, type Selector } from '../../documents/selector.ts';
import type { TeamOwnershipReason } from '../../ownership/classify.ts';
import {
  type Address,
  type AppliedRecord,
  type DesiredEntry,
  type DesiredState,
  isDesiredEntry,
} from '../../ownership/entries.ts';
import { isProjectLayer, isTeamLayer } from '../../ownership/layers.ts';
import type { Content } from '../../util/content.ts';
import type { FilePlan, FilePlanInput } from './file-plan.ts';
import { matchEditedHooks, recordSiblingHooks } from './hook-matching.ts';
import { createEntryPlanner } from './plan-entry.ts';

/** The maps are keyed by selector. */
interface FileContext {
  input: FilePlanInput;
  /** Any address in the file, for its layer, path and format. */
  fileAddress: Address;
  document: Document;
  /** The desired states that the file may contain. */
  desired: Map<string, DesiredState>;
  records: Map<string, AppliedRecord>;
  editedHookSelectors: Map<string, Selector>;
}

/** Reconciles the entries of one file. Throws `MalformedDocumentError` if the file cannot be parsed. */
export function planFile(input: FilePlanInput): FilePlan {
  const { state, originalMarks } = input;
  const fileAddress = (input.desired[0] ?? input.records[0]) as Address;
  const document = openDocument(fileAddress, state.content);
  const isPersonalInTeamFile = (entry: DesiredState): entry is DesiredEntry =>
    state.isTeamFile && isDesiredEntry(entry) && !isTeamLayer(entry);
  const desired = indexBySelector(input.desired.filter((entry) => !isPersonalInTeamFile(entry)));
  const records = indexBySelector(input.records);
  const mayHaveHooks = isJsonSelector(fileAddress.selector);
  const editedHookSelectors = mayHaveHooks ? matchEditedHooks(document, records, desired) : new Map();
  const context = { input, fileAddress, document, desired, records, editedHookSelectors };
  const plan = createInitialFilePlan(context);
  const planEntry = createEntryPlanner(input, document, editedHookSelectors, plan);

  for (const entry of input.desired.filter(isPersonalInTeamFile)) {
    if (isProvidedByTeamFile(context, entry)) continue;
    const { path, selector, origin } = entry;
    plan.conflicts.push({
      path,
      selector,
      origin,
      cause: 'teams-file',
      reason: getTeamOwnershipReason(context, entry),
    });
  }
  for (const [key, record] of records) if (!desired.has(key)) planEntry(record, undefined, record);
  // A request that only retains the file's entries must not affect its other blocks.
  const isRetainOnly = desired.size > 0 && !desired.values().some(isDesiredEntry);
  for (const selector of isRetainOnly ? [] : plan.previousBlockOrder) {
    if (!desired.has(getSelectorKey(selector)) && !records.has(getSelectorKey(selector)))
      planEntry({ layer: fileAddress.layer, path: fileAddress.path, selector }, undefined, undefined);
  }
  for (const [key, entry] of desired) {
    if (isDesiredEntry(entry)) planEntry(entry, entry, records.get(key));
    else if (entry.record) plan.records.push(entry.record);
  }
  if (mayHaveHooks) updateHookRecords(context, plan);

  const order = [...desired.values()].map(({ selector }) => selector);
  if (plan.documentEdits.length > 0 || (!isRetainOnly && isOutOfOrder(plan.previousBlockOrder, [...desired.keys()])))
    plan.after = document.edit(plan.documentEdits, order, originalMarks);
  const staleHooks = plan.documentEdits.filter(({ selector, body }) => isHookSelector(selector) && body === undefined);
  if (staleHooks.length > 0)
    plan.contentWithoutStaleHooks = document.edit(staleHooks, order, new Set(originalMarks)) ?? '{}\n';
  plan.unmanagedContent = extractUnmanagedContent(context, plan);
  return plan;
}

function indexBySelector<T extends Address>(addresses: T[]): Map<string, T> {
  return new Map(addresses.map((address) => [getSelectorKey(address.selector), address]));
}

function createInitialFilePlan({ input, document, records, editedHookSelectors }: FileContext): FilePlan {
  return {
    changes: [],
    conflicts: [],
    edits: [],
    conflictingEdits: [],
    trackedPersonalRecords: [],
    records: [],
    previousHookRecords: [],
    documentEdits: [],
    after: input.state.content,
    previousBlockOrder: document.listMarkedSelectors?.() ?? [],
    unmanagedContent: undefined,
    hasLostAllEntries:
      input.records.length > 0 &&
      editedHookSelectors.size === 0 &&
      records.values().every(({ selector }) => document.read(selector) === undefined),
  };
}

/** Returns whether the team file will contain the body of the personal `entry` anyway. */
function isProvidedByTeamFile({ input, document, desired, records }: FileContext, entry: DesiredEntry): boolean {
  const key = getSelectorKey(entry.selector);
  const teamEntry = desired.get(key);
  const record = records.get(key);
  const body = teamEntry && isDesiredEntry(teamEntry) ? teamEntry.body : document.read(entry.selector);
  const isRemoved = !teamEntry && !!record && (!input.state.isTracked || isTeamLayer(record));
  return body !== undefined && !isRemoved && computeDigest(entry, body) === computeDigest(entry, entry.body);
}

function getTeamOwnershipReason({ input, document, desired }: FileContext, entry: DesiredEntry): TeamOwnershipReason {
  if (desired.has(getSelectorKey(entry.selector))) return 'base';
  if (!input.state.isTracked) return 'untracked';
  if (input.state.content === undefined) return 'deleted';
  // A record alone is not proof: a merge may have replaced the generated file with a teammate's.
  const hasGeneratedContent = input.records.some((record) =>
    record.selector.type === 'block' ? document.read(record.selector) !== undefined : isEntryIntact(document, record),
  );
  return hasGeneratedContent ? 'generated' : 'tracked';
}

/** Returns whether `document` contains the entry of `record` with one of the recorded hashes. */
export function isEntryIntact(document: Document, record: AppliedRecord): boolean {
  const body = document.read(record.selector);
  return body !== undefined && record.hashes.includes(computeDigest(record, body));
}

/** Adds the unmanaged sibling hooks to `plan.records`, and sets `plan.previousHookRecords`. */
function updateHookRecords(
  { input, fileAddress, document, desired, records, editedHookSelectors }: FileContext,
  plan: FilePlan,
): void {
  const editedKeys = new Set(editedHookSelectors.values().map(getSelectorKey));
  const isManaged = (key: string): boolean => records.has(key) || desired.has(key) || editedKeys.has(key);
  // A hook that was already in the team file remains unmanaged, even if the source also defines it.
  const newRecordKeys = new Set(plan.records.map(({ selector }) => getSelectorKey(selector)));
  const isPreexisting = (key: string): boolean =>
    isTeamLayer(fileAddress) && desired.has(key) && !newRecordKeys.has(key);
  plan.records = recordSiblingHooks(plan.records, document, (key) => isManaged(key) && !isPreexisting(key));
  const hookRecords = input.records.filter(({ selector }) => isHookSelector(selector));
  plan.previousHookRecords = recordSiblingHooks(hookRecords, document, isManaged);
}

/** Returns the planned content without the entries that match their records. */
function extractUnmanagedContent(
  { input, fileAddress, document }: FileContext,
  { records, changes, edits, after }: FilePlan,
): Content | undefined {
  // The client's state file is large and is never copied.
  if (after === undefined || !isProjectLayer(fileAddress)) return undefined;
  const isEveryEntryManaged =
    edits.length === 0 &&
    records.length === input.desired.length &&
    input.desired.every((entry) => isDesiredEntry(entry) && entry.recordAs === undefined);
  // Fast path that avoids parsing `after`.
  if (isEveryEntryManaged) {
    const managedSelectors = [...records, ...changes].map(({ selector }) => selector);
    if (removeSelected(document, managedSelectors) === undefined) return undefined;
  }
  const plannedDocument = openDocument(fileAddress, after);
  const intactSelectors = records
    .filter((record) => isEntryIntact(plannedDocument, record))
    .map(({ selector }) => selector);
  return intactSelectors.length > 0 ? removeSelected(plannedDocument, intactSelectors) : after;
}

function isOutOfOrder(blocks: Selector[], desiredKeys: string[]): boolean {
  const desiredKeySet = new Set(desiredKeys);
  const presentKeys = new Set(blocks.map(getSelectorKey).filter((key) => desiredKeySet.has(key)));
  return [...presentKeys].join() !== desiredKeys.filter((key) => presentKeys.has(key)).join();
}
