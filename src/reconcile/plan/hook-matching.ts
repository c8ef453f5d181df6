import type { Document } from '../../documents/document.ts';
import { getSelectorKey, isHookSelector, type Selector } from '../../documents/selector.ts';
import type { Address, AppliedRecord } from '../../ownership/entries.ts';
import { isTeamLayer } from '../../ownership/layers.ts';

type HookSelector = Selector & { id: string };

/**
 * A hook has no name, so an edited hook appears to be missing. Matches each missing hook to a new one with the same event
 * and matcher, and returns the new selectors, keyed by the old selector key. If the new hook is in `desired`, its record
 * is instead moved to the new key in `records`.
 */
export function matchEditedHooks(
  document: Document,
  records: Map<string, AppliedRecord>,
  desired: Map<string, Address>,
): Map<string, Selector> {
  const editedSelectors = new Map<string, Selector>();
  const hasPendingReplacement = (oldSelector: Selector): boolean =>
    desired
      .values()
      .some(
        ({ selector }) =>
          getHookGroupKey(selector) === getHookGroupKey(oldSelector) && document.read(selector) === undefined,
      );
  for (const group of groupHookRecords([...records.values()])) {
    const missingRecords = group.filter(({ selector }) => document.read(selector) === undefined);
    if (!missingRecords[0]) continue;
    const siblingIds = new Set(group.flatMap(({ siblingHookIds }) => siblingHookIds ?? []));
    const newHooks = listUnmanagedHooks(document, missingRecords[0].selector, (key) => records.has(key)).filter(
      ({ id }) => !siblingIds.has(id),
    );
    const desiredHooks = newHooks.filter((hook) => desired.has(getSelectorKey(hook)));
    const editedHooks = newHooks.filter((hook) => !desired.has(getSelectorKey(hook)));
    for (const record of missingRecords) {
      const key = getSelectorKey(record.selector);
      const adoptedHook = desired.has(key) ? undefined : desiredHooks.shift();
      if (adoptedHook) {
        records.delete(key);
        records.set(getSelectorKey(adoptedHook), { ...record, selector: adoptedHook, hashes: [adoptedHook.id] });
        continue;
      }
      // A team record remains after a teammate removes the hook from both source and output.
      const isObsolete = isTeamLayer(record) && !desired.has(key) && !hasPendingReplacement(record.selector);
      const editedHook = isObsolete ? undefined : editedHooks.shift();
      if (editedHook) editedSelectors.set(key, editedHook);
    }
  }
  return editedSelectors;
}

/** Returns `records` with `siblingHookIds` set on the first hook of each event and matcher, and cleared on the others. */
export function recordSiblingHooks(
  records: AppliedRecord[],
  document: Document,
  isManaged: (key: string) => boolean,
): AppliedRecord[] {
  const firstRecords = new Set(groupHookRecords(records).map(([first]) => first));
  return records.map((record) => {
    if (!isHookSelector(record.selector)) return record;
    const siblings = firstRecords.has(record) ? listUnmanagedHooks(document, record.selector, isManaged) : undefined;
    return { ...record, siblingHookIds: siblings?.map(({ id }) => id) };
  });
}

/** Returns a key shared by all hooks with one event and matcher, or undefined if `selector` is not a hook. */
export function getHookGroupKey(selector: Selector): string | undefined {
  return isHookSelector(selector) ? `${selector.keys}\0${selector.matcher}` : undefined;
}

function groupHookRecords(records: AppliedRecord[]): AppliedRecord[][] {
  const hookRecords = records.filter(({ selector }) => isHookSelector(selector));
  return [...Map.groupBy(hookRecords, ({ selector }) => getHookGroupKey(selector)).values()];
}

/** Returns the unmanaged hooks in `document` with the event and matcher of `selector`. */
function listUnmanagedHooks(
  document: Document,
  selector: Selector,
  isManaged: (key: string) => boolean,
): HookSelector[] {
  return (document.listSimilarSelectors?.(selector) ?? [])
    .filter(isHookSelector)
    .filter((hook) => !isManaged(getSelectorKey(hook)));
}
