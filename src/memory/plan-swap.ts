import type { MemoryTarget } from '../state/change-request.ts';
import { ACTIVE_DIRECTORY, BASE_OWNER, OWNER_FILE_NAME, SET_ASIDE_PREFIX } from '../state/memory-names.ts';
import { serializeMemoryRecord } from '../state/memory-record.ts';
import { OWNER_ONLY_MODE, type Step } from '../state/steps.ts';
import { isSameContent } from '../util/content.ts';
import { getOwnerDirectoryName, getStashName, type MemoryLayout } from './model.ts';

export interface MemoryMoves {
  stashed?: string;
  restored?: string;
  /** The profile whose memory directory is created, and whether it is a copy of base's. */
  created?: { profile: string; copied: boolean };
  /** The new paths of conflicting directories that were renamed. */
  setAside: string[];
}

export interface MemorySwap {
  steps: Step[];
  moves: MemoryMoves;
}

const TEMPORARY_DIRECTORY = '.hatrack-new-memory';

/**
 * Plans assigning `memory/` to `target`. After a crash at any step, every note is in a directory that identifies its
 * owner.
 */
export function planMemorySwap(layout: MemoryLayout, target: MemoryTarget): MemorySwap {
  const swap: MemorySwap = { steps: [], moves: { setAside: [] } };
  const { steps, moves } = swap;
  const getPath = (name: string): string => `${layout.path}/${name}`;
  const owner = layout.activeOwner;
  if (layout.directories.get(TEMPORARY_DIRECTORY)) steps.push({ type: 'discard', path: getPath(TEMPORARY_DIRECTORY) });
  if (owner === target.owner) return swap;

  const stash = layout.directories.get(getStashName(target.owner));
  if (stash) {
    steps.push(...planOwnerFileWrite(layout, getStashName(target.owner), target.owner));
    moves.restored = target.owner;
  } else if (target.owner !== BASE_OWNER) {
    steps.push(...planInitialMemory(layout, target));
    moves.created = { profile: target.owner, copied: steps.some(({ type }) => type === 'copy') };
  }

  if (layout.directories.get(ACTIVE_DIRECTORY) && owner === undefined)
    freeDirectoryName(layout, ACTIVE_DIRECTORY, swap);
  else if (layout.directories.get(ACTIVE_DIRECTORY) && owner !== undefined) {
    if (layout.directories.get(getStashName(owner))) freeDirectoryName(layout, getStashName(owner), swap);
    steps.push({ type: 'rename', from: getPath(ACTIVE_DIRECTORY), to: getPath(getStashName(owner)) });
    moves.stashed = owner;
  }
  if (stash || moves.created)
    steps.push({ type: 'rename', from: getPath(getStashName(target.owner)), to: getPath(ACTIVE_DIRECTORY) });
  return swap;
}

/** Plans creating the stash of `owner`. It is built in a temporary directory, so that a partial copy is never used. */
export function planInitialMemory(layout: MemoryLayout, { owner, initialContent }: MemoryTarget): Step[] {
  const temporaryPath = `${layout.path}/${TEMPORARY_DIRECTORY}`;
  const baseName = getOwnerDirectoryName(layout, BASE_OWNER);
  const template = initialContent === 'copy' ? layout.directories.get(baseName) : undefined;
  const copySteps: Step[] = template?.hasNotes
    ? [{ type: 'copy', from: `${layout.path}/${baseName}`, to: temporaryPath }]
    : [];
  return [
    { type: 'discard', path: temporaryPath },
    ...copySteps,
    {
      type: 'write',
      path: `${temporaryPath}/${OWNER_FILE_NAME}`,
      before: undefined,
      after: serializeMemoryRecord(owner),
      mode: OWNER_ONLY_MODE,
      durable: true,
    },
    { type: 'rename', from: temporaryPath, to: `${layout.path}/${getStashName(owner)}` },
  ];
}

export function planOwnerFileWrite(layout: MemoryLayout, name: string, owner: string): Step[] {
  const before = layout.directories.get(name)?.record;
  const after = serializeMemoryRecord(owner);
  return isSameContent(before, after)
    ? []
    : [{ type: 'write', path: `${layout.path}/${name}/${OWNER_FILE_NAME}`, before, after, durable: true }];
}

/** Returns the steps that delete the client's marker files in the directory `name`. */
export function planMarkerRemoval(layout: MemoryLayout, name: string): Step[] {
  const markers = layout.directories.get(name)?.clientMarkers ?? [];
  return markers.map((marker) => ({ type: 'discard', path: `${layout.path}/${name}/${marker}` }));
}

/** Plans removing the directory `name`, which has no notes. */
export function planEmptyDirectoryRemoval(layout: MemoryLayout, name: string): Step[] {
  return [
    ...planMarkerRemoval(layout, name),
    ...planOwnerFileWrite(layout, name, BASE_OWNER),
    { type: 'prune', path: `${layout.path}/${name}` },
  ];
}

/** Frees the directory name `name`: removes the directory if it has no notes, and otherwise renames it. */
function freeDirectoryName(layout: MemoryLayout, name: string, { steps, moves }: MemorySwap): void {
  const path = `${layout.path}/${name}`;
  if (!layout.directories.get(name)?.hasNotes) {
    steps.push(...planEmptyDirectoryRemoval(layout, name));
    return;
  }
  let suffix = 1;
  while (layout.directories.get(SET_ASIDE_PREFIX + suffix)) suffix++;
  const to = `${layout.path}/${SET_ASIDE_PREFIX}${suffix}`;
  steps.push({ type: 'rename', from: path, to });
  moves.setAside.push(to);
}
