import {
  formatPatchLabel,
  getPatchDirectory,
  listPatchFiles,
  listStalePatchDirectories,
} from '../includes/patch-files.ts';
import { type LoadedSource, type LoadOptions, loadSource } from '../load/load-source.ts';
import type { Draft, PinReference } from '../reader/read-source.ts';
import { ignoreRefusal } from '../util/errors.ts';
import type { Workspace } from '../workspace/workspace.ts';
import { createPinsDraft, readPins, type SourceDrafts } from './source-writes.ts';

export interface IncludeCleanup {
  drafts: SourceDrafts;
  /** The names of the deleted pins. */
  removedPins: string[];
  /** The labels of the deleted patches. */
  removedPatches: string[];
}

/** Drafts the deletion of the pins and patches that no line needs after `sourceDrafts`. The caller validates the result. */
export function draftIncludeCleanup(
  { project, discovery }: Workspace,
  sourceDrafts: ReadonlyMap<string, Draft>,
): IncludeCleanup {
  const load = (options: LoadOptions): LoadedSource =>
    loadSource(project, discovery, { skipsPinChecks: true, ...options });
  const oldIncludes = listPinReferences(load({ skipsGitIncludes: true }));
  const newSource = load({ drafts: sourceDrafts });
  const drafts: SourceDrafts = new Map();
  const removedPins = draftPinRemovals(oldIncludes, listPinReferences(newSource), drafts);

  const oldDirectories = oldIncludes.map(getPatchDirectory);
  try {
    // Only the content of an include names its nested includes. An unavailable include can be removed nevertheless.
    oldDirectories.push(...load({ skipsPatches: true }).patchSets.map(({ directory }) => directory));
  } catch (error) {
    ignoreRefusal(error);
  }
  const usedDirectories = new Set([
    ...newSource.patchSets.map(({ directory }) => directory),
    ...newSource.missingPackages.map(getPatchDirectory),
  ]);
  const unusedDirectories = oldDirectories
    .filter((directory) => !usedDirectories.has(directory))
    .flatMap((directory) => listStalePatchDirectories(directory, usedDirectories));
  const patchPaths = [...new Set(unusedDirectories)].flatMap((directory) => [...listPatchFiles(directory).values()]);
  for (const path of patchPaths) drafts.set(path, { content: undefined });
  return { drafts, removedPins, removedPatches: patchPaths.map((path) => formatPatchLabel(project.root, path)) };
}

/** A package is often uninstalled before its line is removed. */
function listPinReferences({ pinnableIncludes, missingPackages }: LoadedSource): PinReference[] {
  return [...pinnableIncludes, ...missingPackages];
}

/** Adds to `drafts` the pins files without the pins that only `oldIncludes` need. Returns the names of those pins. */
function draftPinRemovals(oldIncludes: PinReference[], newIncludes: PinReference[], drafts: SourceDrafts): string[] {
  const unusedIncludes = oldIncludes.filter(
    ({ pinsPath, name }) => !newIncludes.some((include) => include.pinsPath === pinsPath && include.name === name),
  );
  return [...Map.groupBy(unusedIncludes, ({ pinsPath }) => pinsPath)].flatMap(([pinsPath, includes]) => {
    const pins = readPins(pinsPath);
    const names = includes.flatMap((include) =>
      ('address' in include ? pins.git : pins.npm).delete(include.name) ? include.name : [],
    );
    if (names.length > 0) drafts.set(pinsPath, createPinsDraft(pins));
    return names;
  });
}
