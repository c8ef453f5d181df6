import { join } from 'node:path';
import { createUnifiedPatch, isPatchableText } from '../../documents/unified-patch.ts';
import { PATCH_EXTENSION } from '../../includes/patch-files.ts';
import { readStoredBytes } from '../../reader/file-contents.ts';
import { MAX_SOURCE_BYTES } from '../../source/limits.ts';
import type { PatchSet, StoredFile } from '../../source/model.ts';
import { findPatchedFile, getPatchTargetPath, type PatchTarget } from '../../source/patches.ts';
import type { FileRewrite, FileRewrites } from '../../state/change-request.ts';
import { resolveRealPath } from '../../system/files.ts';
import { loadContent } from '../../system/large-files.ts';
import { type Content, isLargeContent, toBytes } from '../../util/content.ts';

/** Whether a patch can store `content`. */
export function isPatchableContent(content: Content): boolean {
  return !isLargeContent(content) && toBytes(content).length <= MAX_SOURCE_BYTES && isPatchableText(toBytes(content));
}

/** Whether a patch can turn `stored` into `body`: both are text, and `stored` is a file of a git include or a package. */
export function canPatchFile(stored: StoredFile, body: Content): boolean {
  if (!stored.file.patchSet || stored.size > MAX_SOURCE_BYTES) return false;
  // A marketplace's entry generates the manifest of its plugin.
  if (stored.draft !== undefined && !findPatchedFile(stored.file)) return false;
  return isPatchableContent(body) && isPatchableContent(readStoredBytes(stored));
}

/**
 * Returns the write of the patch that gives `file` the content `body`, or deletes it if `body` is undefined. An empty
 * patch is deleted. `isExecutable` applies only to an added file.
 */
export function draftPatch(
  file: PatchTarget,
  body: Content | undefined,
  isExecutable = !!findPatchedFile(file)?.executable,
): [path: string, rewrite: FileRewrite] {
  const { readUpstream, isPackage } = file.patchSet as PatchSet;
  const targetPath = getPatchTargetPath(file) as string;
  const after = body === undefined ? undefined : loadContent(body);
  const options = { isExecutable, hasFullContext: isPackage };
  return [getPatchPath(file), { content: createUnifiedPatch(targetPath, readUpstream(targetPath), after, options) }];
}

/** Returns the path of the patch that `rewrites` writes for `file`, if there is one. */
export function findDraftedPatch(rewrites: FileRewrites, file: PatchTarget | undefined): string | undefined {
  const path = file?.patchSet && getPatchPath(file);
  return path && rewrites.get(path)?.content !== undefined ? path : undefined;
}

function getPatchPath(file: PatchTarget): string {
  return join(resolveRealPath((file.patchSet as PatchSet).directory), getPatchTargetPath(file) + PATCH_EXTENSION);
}
