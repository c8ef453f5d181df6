// Reports the patches whose edit a deploy would omit. Only a load of every include can show that.

import { dirname, join } from 'node:path';
import { isSameEdit } from '../documents/unified-patch.ts';
import type { IncludeLoadContext, SourceLocation } from '../reader/read-source.ts';
import type { Source } from '../source/model.ts';
import { listSectionPatches } from '../source/patches.ts';
import { createErrorAt, createWarningAt } from '../source/problems.ts';
import { listDirectory } from '../system/files.ts';
import { quoteShellWord } from '../util/text.ts';
import { DROP_PATCH_HINT, readPatches } from './apply-patches.ts';
import { formatPatchLabel, getPatchRoot, isSamePatchTarget, listPatchFiles } from './patch-files.ts';

/** Reports the patches of the sources at `locations` that are stored for a previous ref, or for no include at all. */
export function reportUnusedPatches(loadContext: IncludeLoadContext, locations: SourceLocation[]): void {
  const { patchSets, drafts, problems, root } = loadContext;
  // An include that could not be located has no patch set.
  const hasErrors = problems.some(({ severity }) => severity === 'error');
  const patchRoots = [
    ...locations.map((location) => getPatchRoot(location.pinsPath, location)),
    ...patchSets.map(({ directory }) => dirname(directory)),
  ];
  const unusedDirectories = [...new Set(patchRoots)]
    .flatMap((patchRoot) => listDirectory(patchRoot).map(({ name }) => join(patchRoot, name)))
    .filter((directory) => !patchSets.some((patchSet) => patchSet.directory === directory));
  for (const directory of unusedDirectories) {
    const patchSet = patchSets.find((candidate) => isSamePatchTarget(candidate.directory, directory));
    if (patchSet) {
      for (const [path, patch] of readPatches(loadContext, directory, !patchSet.isPersonal)) {
        const currentPatch = patchSet.patches.get(path);
        // An interrupted update leaves one edit under both refs.
        if (currentPatch && isSameEdit(currentPatch, patch)) continue;
        const message = `This patch was made for another ref than ${patchSet.include}.`;
        // A command that fails does not write its drafts, so the line of `add` is not in the source afterwards.
        const mergeHint = 'To merge it, run hatrack update while the source has that line.';
        problems.push(createErrorAt({ file: patch, line: 1 }, message, `${mergeHint} ${DROP_PATCH_HINT}`));
      }
    } else if (!hasErrors) {
      const [path] = listPatchFiles(directory, drafts).values();
      if (!path) continue;
      const position = { file: { label: formatPatchLabel(root, path), text: '' }, line: 1 };
      const hint = `Restore its line. To drop the edits, delete ${quoteShellWord(formatPatchLabel(root, directory))}.`;
      problems.push(createWarningAt(position, 'No [include] line uses the patches of this include.', hint));
    }
  }
}

/** Reports each added file that belongs to no section of `source`, as after its skill was renamed or deleted. */
export function reportUnusedAdditions({ patchSets, problems }: IncludeLoadContext, source: Source): void {
  let patchedLabels: Set<string> | undefined;
  for (const { label, patches, patchedFiles } of patchSets) {
    for (const [path, patch] of patches) {
      if (patch.action !== 'add' || !patchedFiles.has(path)) continue;
      patchedLabels ??= new Set(
        [...source.sections, ...source.dormant].flatMap((section) => [...listSectionPatches(section).keys()]),
      );
      if (patchedLabels.has(`${label}/${path}`)) continue;
      const message = `This patch adds ${path}, which is in no skill or plugin of ${label}.`;
      const hint = `If its directory was renamed, move the patch. ${DROP_PATCH_HINT}`;
      problems.push(createErrorAt({ file: patch, line: 1 }, message, hint));
    }
  }
}
