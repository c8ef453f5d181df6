import { basename, join } from 'node:path';
import { openDocument } from '../documents/open.ts';
import { type DesiredEntry, isDesiredEntry } from '../ownership/entries.ts';
import type { ChangeRequest } from '../state/change-request.ts';
import { formatManifest } from '../state/manifest.ts';
import { ACTIVE_DIRECTORY } from '../state/memory-names.ts';
import { planStateWrite, type Step } from '../state/steps.ts';
import { tryParseJson } from '../util/json.ts';
import { getStashName, type ObservedMemory, type PointerReference } from './model.ts';
import { isManagedDirectory, isMemoryPointer, MEMORY_POINTER, readMemoryPointer } from './pointer-setting.ts';

/** Returns the profile whose memory the worktree will use, or undefined if it will have no managed pointer. */
export function getPointerOwner(
  request: ChangeRequest,
  { pointer, customSettingsPath }: ObservedMemory,
): string | undefined {
  if (!pointer || pointer.isUnmanaged || request.profile === undefined) return undefined;
  const requested = request.desired.find(isMemoryPointer);
  if (requested && !(isDesiredEntry(requested) ? isGeneratedPointer(requested) : pointer.owner)) return undefined;
  if (request.memory && !request.choices?.keepMemory) return customSettingsPath ? undefined : request.memory.owner;
  return requested || request.memory ? applyOwnerRenames(request, pointer.owner) : undefined;
}

/** Whether `entry` points at a managed memory directory and does not come from a source. */
export function isGeneratedPointer(entry: DesiredEntry): boolean {
  return isMemoryPointer(entry) && !entry.origin && isManagedDirectory(tryParseJson(entry.body));
}

/** Returns `request` with an up-to-date pointer. One from the history may name a directory that now has another owner. */
export function applyMemoryPointer(request: ChangeRequest, observed: ObservedMemory): ChangeRequest {
  const owner = getPointerOwner(request, observed);
  const requested = request.desired.find(isMemoryPointer);
  const omitPointer = (): ChangeRequest['desired'] => request.desired.filter((entry) => entry !== requested);
  if (owner === undefined) {
    const isStale = requested && isDesiredEntry(requested) && isGeneratedPointer(requested);
    return isStale ? { ...request, desired: omitPointer() } : request;
  }
  const isRetained = requested && !isDesiredEntry(requested) && !request.memory && !request.renames?.length;
  if (isRetained) return request;
  const body = JSON.stringify(getMemoryPath(observed, applyOwnerRenames(request, observed.layout.activeOwner), owner));
  return { ...request, desired: [...omitPointer(), { ...MEMORY_POINTER, body }] };
}

/**
 * Plans the writes that repoint other worktrees and runs when `activeOwner` becomes the owner of `memory/`. A pointer
 * to `memory/` is updated before the renames (`first`) and any other after them (`last`), so that a crash never leaves
 * one pointing at another profile's notes.
 */
export function planPointerUpdates(
  request: ChangeRequest,
  observed: ObservedMemory,
  activeOwner: string | undefined,
): Record<'first' | 'last', Step[]> {
  const steps: Record<'first' | 'last', Step[]> = { first: [], last: [] };
  for (const { owner, settings, manifest } of observed.pointerReferences) {
    const memoryOwner = applyOwnerRenames(request, owner) as string;
    const previousDirectory = readMemoryPointer(settings.text) as string;
    const directory = getMemoryPath(observed, activeOwner, memoryOwner);
    if (manifest && (memoryOwner !== owner || manifest.value.knownPaths.at(-1) !== observed.clientProjectPath)) {
      const knownPaths = [
        ...manifest.value.knownPaths.filter((knownPath) => knownPath !== observed.clientProjectPath),
        observed.clientProjectPath,
      ];
      const text = formatManifest({ ...manifest.value, memoryOwner, knownPaths });
      steps.last.push(...planStateWrite(manifest.path, manifest.text, text));
    }
    if (previousDirectory === directory) continue;
    steps[basename(previousDirectory) === ACTIVE_DIRECTORY ? 'first' : 'last'].push(
      planPointerWrite(settings, directory),
    );
  }
  return steps;
}

export function planPointerWrite({ path, text, mode }: PointerReference['settings'], directory: string): Step {
  const edit = { selector: MEMORY_POINTER.selector, body: JSON.stringify(directory) };
  const after = openDocument(MEMORY_POINTER, text).edit([edit], [], new Set());
  return { type: 'write', path, before: text, after, mode, durable: true };
}

export function applyOwnerRenames({ renames = [] }: ChangeRequest, owner: string | undefined): string | undefined {
  return renames.find(({ from }) => from === owner)?.to ?? owner;
}

function getMemoryPath({ layout }: ObservedMemory, activeOwner: string | undefined, owner: string): string {
  return join(layout.path, owner === activeOwner ? ACTIVE_DIRECTORY : getStashName(owner));
}
