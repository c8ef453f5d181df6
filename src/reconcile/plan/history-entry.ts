import { basename, join } from 'node:path';
import { computeDigest } from '../../documents/digest.ts';
import type { Document } from '../../documents/document.ts';
import { openDocument } from '../../documents/open.ts';
import type { Destination } from '../../ownership/destination.ts';
import { type Address, type AppliedRecord, getAddressKey } from '../../ownership/entries.ts';
import { isTeamLayer } from '../../ownership/layers.ts';
import { type ChangeRequest, getContentAfterRewrites } from '../../state/change-request.ts';
import { HISTORY_DIRECTORY, type HistoryEntry, MAX_HISTORY_ENTRIES, planHistoryPush } from '../../state/history.ts';
import type { Step, WriteStep } from '../../state/steps.ts';
import { type Content, hashContent } from '../../util/content.ts';
import { PERSONAL_PINS_PATH, PINS_PATH } from '../../util/file-names.ts';
import { hasExecutableBit, isInside, toRelativePath } from '../../util/paths.ts';
import { indexByAddress } from './address-index.ts';
import { toDisplayPath } from './file-steps.ts';
import type { ObservedState } from './inputs.ts';
import { ignoreMalformedDocument } from './malformed-documents.ts';
import type { PlannedFile } from './plan-files.ts';

/** A sweep of the store reads every history, so it runs only once per this many history entries. */
const SWEEP_INTERVAL = 10;

/** Returns the fields of a history entry that describe the change to entries and whole files. */
export function collectHistoryEffects(
  request: ChangeRequest,
  observed: ObservedState,
  files: PlannedFile[],
  writes: WriteStep[],
): Pick<HistoryEntry, 'order' | 'entries' | 'files'> {
  // The lock lists blocks by their source, so only the file has their order.
  const blockKeys = files.flatMap(({ path, previousBlockOrder }) =>
    previousBlockOrder.map((selector) => getAddressKey({ path, selector })),
  );
  const oldRecords = indexByAddress(observed.state.records);
  const recordKeys = [...oldRecords]
    .filter(([, record]) => isTeamLayer(record) || record.selector.type !== 'file')
    .map(([key]) => key);
  return {
    order: [...new Set([...blockKeys, ...recordKeys])],
    entries: collectEntryEffects(request, observed, files, oldRecords),
    files: collectRewriteEffects(request, observed, writes),
  };
}

function collectEntryEffects(
  request: ChangeRequest,
  observed: ObservedState,
  files: PlannedFile[],
  oldRecords: Map<string, AppliedRecord>,
): HistoryEntry['entries'] {
  const newRecords = indexByAddress(files.flatMap(({ records }) => records));
  const changes = indexByAddress(files.flatMap((file) => file.changes));
  const documents = new Map<string, Document>();
  const readBody = (address: Address): Content | undefined => {
    const content = getContentAfterRewrites(request, observed.files.get(address.path) as Destination);
    // The file can be malformed, because `--force` regenerates a file with conflict markers.
    return ignoreMalformedDocument(() =>
      documents.getOrInsertComputed(address.path, () => openDocument(address, content)).read(address.selector),
    );
  };

  const keys = new Set([...oldRecords.keys(), ...newRecords.keys(), ...changes.keys()]);
  return [...keys].flatMap((key): HistoryEntry['entries'] => {
    const oldRecord = oldRecords.get(key);
    const newRecord = newRecords.get(key);
    const change = changes.get(key);
    if (!change && oldRecord?.layer === newRecord?.layer && oldRecord?.hashes.join() === newRecord?.hashes.join())
      return [];
    const { layer, path, selector } = (oldRecord ?? change ?? newRecord) as Address;
    const { mode } = observed.files.get(path) ?? {};
    const body = change && (change.before ?? null);
    // Content that is adopted unchanged was unmanaged, so `undo` must restore it even if git deletes it in the meantime.
    const isAdopted = !change && newRecord && !oldRecord?.hashes.includes(newRecord.hashes[0] as string);
    const adoptedBody = isAdopted ? readBody(newRecord) : undefined;
    const hasFileMode = (body ?? adoptedBody) && selector.type === 'file' && process.platform !== 'win32';
    return [
      {
        layer,
        path,
        selector,
        unmanagedHash: !newRecord && change?.after !== undefined ? computeDigest(change, change.after) : undefined,
        record: oldRecord ?? null,
        after: newRecord?.hashes[0] ?? null,
        body,
        unchangedBody: adoptedBody,
        isUserContent: adoptedBody !== undefined || change?.isForced || (!!body && !oldRecord) || undefined,
        executable: hasFileMode ? hasExecutableBit(mode) : undefined,
        mode,
      },
    ];
  });
}

function collectRewriteEffects(
  { rewrites }: ChangeRequest,
  observed: ObservedState,
  writes: WriteStep[],
): HistoryEntry['files'] {
  const memoryRoot = observed.memory.layout.path;
  // `undo` restores files in this order. Pins are last, so that an interrupted `undo` leaves no include without its pin.
  const orderedWrites = writes
    .filter(({ path }) => rewrites?.has(path))
    .toSorted((a, b) => Number(isPinsFile(a.path)) - Number(isPinsFile(b.path)));
  return orderedWrites.map(({ path, before, after, wasLink, mode }) => {
    const location = isInside(memoryRoot, path)
      ? { path: toRelativePath(memoryRoot, path), isNote: true, owner: rewrites?.get(path)?.owner }
      : { path: toDisplayPath(observed.location, path) };
    return {
      ...location,
      body: before ?? null,
      isLink: wasLink,
      mode,
      after: after === undefined ? null : hashContent(after),
    };
  });
}

/** Returns the steps that append `entry` to the history before a change, and those that remove expired entries after it. */
export function planHistorySteps(
  { project, historyNumbers }: ObservedState,
  entry: HistoryEntry,
): Record<'pushSteps' | 'expirySteps', Step[]> {
  const entryNumber = (historyNumbers.at(-1) ?? 0) + 1;
  const expirySteps = historyNumbers
    .filter((number) => number <= entryNumber - MAX_HISTORY_ENTRIES)
    .map(
      (number): Step => ({ type: 'discard', path: join(project.stateDirectory, HISTORY_DIRECTORY, `${number}.json`) }),
    );
  if (entryNumber % SWEEP_INTERVAL === 0) expirySteps.push({ type: 'sweep', project });
  return { pushSteps: planHistoryPush(project, entryNumber, entry), expirySteps };
}

function isPinsFile(path: string): boolean {
  return [basename(PINS_PATH), PERSONAL_PINS_PATH].includes(basename(path));
}
