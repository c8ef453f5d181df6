import { isInside, toRelativePath } from '../util/paths.ts';
import type { IncludePatch, PatchedFile, PatchSet, Section, SourceFile } from './model.ts';

/** A file of an include. It need not exist. */
export type PatchTarget = Pick<SourceFile, 'patchSet' | 'path'>;

/** Returns the path of `file` in its include, or undefined if that include cannot have patches. */
export function getPatchTargetPath({ patchSet, path }: PatchTarget): string | undefined {
  return patchSet && isInside(patchSet.includeDirectory, path)
    ? toRelativePath(patchSet.includeDirectory, path)
    : undefined;
}

/** Returns the result of the patch of `file`: null if it deletes the file, and undefined if there is no such patch. */
export function findPatchedFile(file: PatchTarget): PatchedFile | null | undefined {
  const patchedFiles = file.patchSet?.patchedFiles;
  const targetPath = patchedFiles?.size ? getPatchTargetPath(file) : undefined;
  return targetPath && patchedFiles?.has(targetPath) ? (patchedFiles.get(targetPath) ?? null) : undefined;
}

/** Identifies what `patchedFiles` change in an include. */
export function serializePatchedFiles(patchedFiles: PatchSet['patchedFiles']): string {
  return [...patchedFiles].map(([path, file]) => `${path}\0${file?.hash}\0${file?.executable}\0`).join('');
}

/**
 * Returns the path in its include of the directory of a plugin or a stored skill, as a prefix of the paths of its files.
 * Returns undefined for any other section.
 */
export function getItemPathPrefix({ kind, stored: [storedFile] = [] }: Section): string | undefined {
  if (!storedFile || (kind !== 'plugin' && kind !== 'skill')) return undefined;
  // The paths of a skill's files start with the name of the skill.
  const depth = storedFile.path.split('/').length - (kind === 'skill' ? 1 : 0);
  const segments = depth > 0 ? getPatchTargetPath(storedFile.file)?.split('/') : undefined;
  return segments
    ?.slice(0, -depth)
    .map((segment) => `${segment}/`)
    .join('');
}

/** Returns the patches that change, add or delete a file of `section`, keyed by the label of that file. */
export function listSectionPatches(section: Section): Map<string, IncludePatch> {
  const { patchSet } = section.file;
  if (!patchSet?.patches.size) return new Map();
  const files = [section.file, ...(section.stored ?? []).map(({ file }) => file)];
  const targetPaths = new Set(files.map(getPatchTargetPath));
  const prefix = getItemPathPrefix(section);
  const isInSection = (path: string, { action }: IncludePatch): boolean =>
    action === 'delete' ? prefix !== undefined && path.startsWith(prefix) : targetPaths.has(path);
  return new Map(
    [...patchSet.patches]
      .filter(([path, patch]) => isInSection(path, patch))
      .map(([path, patch]) => [`${patchSet.label}/${path}`, patch]),
  );
}
