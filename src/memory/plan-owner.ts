import { join } from 'node:path';
import type { ChangeRequest } from '../state/change-request.ts';
import { ACTIVE_DIRECTORY, BASE_OWNER, OWNER_FILE_NAME } from '../state/memory-names.ts';
import { formatOwnerRecord } from '../state/memory-owner.ts';
import { serializeMemoryRecord } from '../state/memory-record.ts';
import { planStateWrite, type Step } from '../state/steps.ts';
import type { ObservedMemory } from './model.ts';
import { planOwnerFileWrite } from './plan-swap.ts';

/** Plans the missing owner file of a `memory/` whose owner only the owner record names. Returns the updated `observed`. */
export function planActiveOwnerFile(
  request: ChangeRequest,
  observed: ObservedMemory,
): { steps: Step[]; observed: ObservedMemory } {
  const { layout } = observed;
  const { activeOwner: owner, directories, path } = layout;
  const active = directories.get(ACTIVE_DIRECTORY);
  const isSkipped =
    observed.customSettingsPath ||
    observed.collidingProject ||
    request.rewrites?.has(join(path, ACTIVE_DIRECTORY, OWNER_FILE_NAME));
  if (isSkipped || owner === undefined || owner === BASE_OWNER || active?.record !== undefined)
    return { steps: [], observed };
  const updated = { hasNotes: false, clientMarkers: [], ...active, record: serializeMemoryRecord(owner), owner };
  return {
    steps: planOwnerFileWrite(layout, ACTIVE_DIRECTORY, owner),
    observed: {
      ...observed,
      layout: { ...layout, directories: new Map(directories).set(ACTIVE_DIRECTORY, updated) },
    },
  };
}

/** Plans the owner files at the repository's earlier paths, so that their owner outlives the owner record. */
export function planFormerOwnerFiles({ rewrites }: ChangeRequest, { formerLayouts, layout }: ObservedMemory): Step[] {
  return formerLayouts.flatMap((formerLayout) => {
    const { activeOwner: owner, directories, path } = formerLayout;
    const lacksOwnerFile =
      directories.get(ACTIVE_DIRECTORY)?.hasNotes && directories.get(ACTIVE_DIRECTORY)?.record === undefined;
    const isSkipped = path === layout.path || rewrites?.has(join(path, ACTIVE_DIRECTORY, OWNER_FILE_NAME));
    return lacksOwnerFile && !isSkipped && owner !== undefined
      ? planOwnerFileWrite(formerLayout, ACTIVE_DIRECTORY, owner)
      : [];
  });
}

/**
 * Adds the write of the owner record to `steps`, which assign `memory/` to `owner`. It is ordered so that `memory/` has
 * an owner file, which takes precedence, at that time. Thus a crash never assigns base's notes to another profile.
 */
export function addOwnerRecordWrite(steps: Step[], { ownerRecord, layout }: ObservedMemory, owner: string): Step[] {
  if (!ownerRecord) return steps;
  const { path, text, assignments, readAt } = ownerRecord;
  const latest = assignments.at(-1);
  const isRecorded = latest?.owner === owner && latest.clientDirectory === layout.path;
  const additions = isRecorded ? [] : [{ owner, clientDirectory: layout.path, assignedAt: readAt }];
  const write = planStateWrite(path, text, formatOwnerRecord([...assignments, ...additions]), false);
  return layout.activeOwner === BASE_OWNER ? [...steps, ...write] : [...write, ...steps];
}
