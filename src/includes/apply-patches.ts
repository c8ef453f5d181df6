import { join } from 'node:path';
import {
  applyUnifiedPatch,
  isPatchableText,
  isPatchBase,
  normalizePatchText,
  parseUnifiedPatch,
} from '../documents/unified-patch.ts';
import type { CachedInclude } from '../reader/cached-include.ts';
import { FileListing, formatListing } from '../reader/file-listing.ts';
import { isGitIgnored, tryRealPath } from '../reader/read-policy.ts';
import type { IncludeLoadContext, LoadContext, SourceLocation } from '../reader/read-source.ts';
import { MAX_SOURCE_BYTES } from '../source/limits.ts';
import type { IncludePatch, NameReference, PatchedFile, PatchSet, Problem } from '../source/model.ts';
import { findPathError } from '../source/names.ts';
import { serializePatchedFiles } from '../source/patches.ts';
import { createErrorAt, createWarningAt, formatPosition } from '../source/problems.ts';
import type { GitAddress } from '../source/syntax/git-address.ts';
import { listDirectory, lstatIfExists, readFile } from '../system/files.ts';
import { toText } from '../util/content.ts';
import { MalformedDocumentError } from '../util/errors.ts';
import { HATRACK_DIRECTORY, PATCHES_DIRECTORY } from '../util/file-names.ts';
import { foldCase, isInWorktree } from '../util/paths.ts';
import { quoteShellWord } from '../util/text.ts';
import { hashFileBytes } from './content-hash.ts';
import {
  formatPatchLabel,
  getPackagePatchDirectoryName,
  getPatchDirectoryName,
  getPatchRoot,
  listPatchFiles,
  PATCH_EXTENSION,
} from './patch-files.ts';

/** Keyed by the path of the patched file in its include. */
type Patches = Map<string, IncludePatch>;

/** The unpatched files of an include. Paths are relative to the include. */
interface Upstream {
  read: PatchSet['readUpstream'];
  /** `prefix` is empty, or the path of a directory with its final slash. */
  listNames: (prefix: string) => string[];
}

export const DROP_PATCH_HINT = 'To drop the edit, delete the patch.';
export const RESTORE_PIN_HINT =
  'After a git merge or rebase, or an edit of the pin, restore the pin that the patch was made for, and run hatrack update.';
const DAMAGED_PATCH_HINT = 'Correct it or restore it from git. To drop the edit, delete the file.';

/** Applies the patches of `line` to `fetched`: first those that a fetched `parent` commits, then those of the owner. */
export function applyIncludePatches(
  loadContext: IncludeLoadContext,
  parent: SourceLocation,
  line: NameReference,
  { address, label }: { address: GitAddress; label: string },
  fetched: CachedInclude,
): { cachedInclude: CachedInclude; patchSet: PatchSet } {
  const { problems, unpatchedLine } = loadContext;
  const reportMismatch = (path: string, patch: IncludePatch): void => {
    // A direct line and a nested one share the owner's patches, although their files may differ.
    const appliesToOtherLine = loadContext.patchSets.some(
      ({ patches, patchedFiles }) => patches.get(path)?.path === patch.path && patchedFiles.has(path),
    );
    const [message, hint] = appliesToOtherLine
      ? [
          `${address.canonical} is included twice, and this patch does not apply to ${path} as ${formatPosition(line)} includes it.`,
          `An outer include patches that file, or pins another commit. Keep only one of the two lines. ${DROP_PATCH_HINT}`,
        ]
      : [
          `This patch does not apply to ${path} at the pinned commit ${fetched.pin.commit.slice(0, 12)}.`,
          `If an update was interrupted, run it again. ${RESTORE_PIN_HINT} ${DROP_PATCH_HINT}`,
        ];
    problems.push(createErrorAt({ file: patch, line: 1 }, message, hint));
  };
  const nestedPatches = line === unpatchedLine ? new Map() : readNestedPatches(parent, address, problems);
  const base = overlayFiles(fetched, applyPatches(toUpstream(fetched), nestedPatches, problems, reportMismatch));
  const upstream = toUpstream(base);
  const directory = join(getPatchRoot(parent.pinsPath, parent), getPatchDirectoryName(address));
  const patches = readOwnerPatches(loadContext, parent, directory);
  const patchSet: PatchSet = {
    include: address.canonical,
    label,
    directory,
    isPersonal: parent.personal,
    isPackage: false,
    includeDirectory: fetched.directory,
    patches,
    patchedFiles: applyPatches(upstream, patches, problems, reportMismatch),
    readUpstream: upstream.read,
  };
  loadContext.patchSets.push(patchSet);
  return { cachedInclude: overlayFiles(base, patchSet.patchedFiles), patchSet };
}

/**
 * Applies the owner's patches to the package at `packageDirectory`. A package manager can change the package at any
 * time, so a patch applies only to the exact text that it was made from, until `update` merges it.
 */
export function applyPackagePatches(
  loadContext: IncludeLoadContext,
  parent: SourceLocation,
  { name, pinName, packageDirectory }: { name: string; pinName: string; packageDirectory: string },
): PatchSet {
  const { problems, skipsPinChecks } = loadContext;
  const include = `npm:${pinName}`;
  const upstream: Upstream = {
    read: (path) => {
      const filePath = join(packageDirectory, path);
      // A symlink may lead out of the package.
      const isRegularFile = tryRealPath(filePath) === filePath && lstatIfExists(filePath)?.isFile();
      return isRegularFile ? readFile(filePath) : undefined;
    },
    listNames: (prefix) => listDirectory(join(packageDirectory, prefix)).map((entry) => entry.name),
  };
  const reportMismatch = (path: string, patch: IncludePatch): void => {
    if (skipsPinChecks) return;
    const message = `This patch was made for another version of ${path} than the installed package ${name} has.`;
    const hint = `If the installed version is the intended one, run hatrack update ${quoteShellWord(include)}, which merges the patch. ${DROP_PATCH_HINT}`;
    problems.push(createErrorAt({ file: patch, line: 1 }, message, hint));
  };
  const directory = join(getPatchRoot(parent.pinsPath, parent), getPackagePatchDirectoryName(pinName));
  const patches = readOwnerPatches(loadContext, parent, directory);
  const patchSet: PatchSet = {
    include,
    label: `npm:${name}`,
    directory,
    isPersonal: parent.personal,
    isPackage: true,
    includeDirectory: packageDirectory,
    patches,
    patchedFiles: applyPatches(upstream, patches, problems, reportMismatch, { requiresExactBase: true }),
    readUpstream: upstream.read,
  };
  loadContext.patchSets.push(patchSet);
  return patchSet;
}

function readOwnerPatches(loadContext: IncludeLoadContext, parent: SourceLocation, directory: string): Patches {
  return loadContext.skipsPatches ? new Map() : readPatches(loadContext, directory, !parent.personal);
}

/** Reads the patches in `directory`, and reports each one that is unreadable or damaged instead of returning it. */
export function readPatches(loadContext: LoadContext, directory: string, isFromTeam: boolean): Patches {
  const { drafts, problems, root, worktreeRoot } = loadContext;
  const patches: Patches = new Map();
  for (const [targetPath, path] of listPatchFiles(directory, drafts)) {
    loadContext.files.push(path);
    const label = formatPatchLabel(root, path);
    const position = { file: { label, text: '' }, line: 1 };
    const draft = drafts.get(path)?.content;
    const stats = draft === undefined ? lstatIfExists(path) : undefined;
    if ((isFromTeam && !isInWorktree(worktreeRoot, path)) || (stats && !stats.isFile())) {
      const message = 'This patch is a symlink, or is outside the repository.';
      problems.push(createErrorAt(position, message, 'Replace the symlink with its target.'));
    } else if (stats && stats.size > MAX_SOURCE_BYTES) {
      problems.push(createErrorAt(position, 'This patch is larger than the limit of 16 MiB.', DAMAGED_PATCH_HINT));
    } else {
      if (stats && isFromTeam && isGitIgnored(loadContext, path)) {
        const hint = `Add it with git add --force, or exempt ${PATCHES_DIRECTORY}/ in .gitignore.`;
        problems.push(createWarningAt(position, 'Git ignores this patch, so a clone does not have it.', hint));
      }
      const bytes = draft === undefined ? readFile(path) : Buffer.from(toText(draft));
      const patch = parsePatchFile({ path, label }, bytes, problems);
      if (patch) patches.set(targetPath, patch);
    }
  }
  return patches;
}

/** Returns undefined, and adds an error to `problems`, if `bytes` are not the patch of one file. */
function parsePatchFile(
  location: Pick<IncludePatch, 'path' | 'label'>,
  bytes: Buffer,
  problems: Problem[],
): IncludePatch | undefined {
  const file = { ...location, text: normalizePatchText(bytes.toString()) };
  try {
    if (!isPatchableText(bytes)) throw new MalformedDocumentError('is not UTF-8 text');
    return { ...file, ...parseUnifiedPatch(file.text) };
  } catch (error) {
    if (!(error instanceof MalformedDocumentError)) throw error;
    problems.push(createErrorAt({ file, line: 1 }, `This patch is damaged: it ${error.message}.`, DAMAGED_PATCH_HINT));
    return undefined;
  }
}

function readNestedPatches(
  { cachedInclude, label }: SourceLocation,
  address: GitAddress,
  problems: Problem[],
): Patches {
  const patches: Patches = new Map();
  if (!cachedInclude) return patches;
  const prefix = `${HATRACK_DIRECTORY}/${PATCHES_DIRECTORY}/${getPatchDirectoryName(address)}/`;
  for (const path of cachedInclude.files.keys()) {
    if (!path.startsWith(prefix) || !path.endsWith(PATCH_EXTENSION)) continue;
    const location = { path, label: label.replace(/[^/]*$/, () => path) };
    const patch = parsePatchFile(location, cachedInclude.read(path), problems);
    if (patch) patches.set(path.slice(prefix.length, -PATCH_EXTENSION.length), patch);
  }
  return patches;
}

function toUpstream(include: CachedInclude): Upstream {
  return {
    read: (path) => (include.files.has(path) ? include.read(path) : undefined),
    listNames: (prefix) => [...include.files.listEntries(prefix).keys()],
  };
}

function listChildNames(paths: IteratorObject<string>, prefix: string): string[] {
  const descendants = paths.filter((path) => path.startsWith(prefix));
  return [...new Set(descendants.map((path) => path.slice(prefix.length).split('/', 1)[0] as string))];
}

/** Returns the result of each of `patches` that applies to `upstream`, and calls `reportMismatch` for each other. */
function applyPatches(
  upstream: Upstream,
  patches: Patches,
  problems: Problem[],
  reportMismatch: (path: string, patch: IncludePatch) => void,
  { requiresExactBase = false } = {},
): PatchSet['patchedFiles'] {
  const patchedFiles = new Map<string, PatchedFile | undefined>();
  for (const [path, patch] of patches) {
    const original = upstream.read(path);
    const bytes = (!requiresExactBase || isPatchBase(original, patch)) && applyUnifiedPatch(original, patch);
    const executable = patch.action === 'add' ? patch.isExecutable : undefined;
    const pathError = bytes && patch.action === 'add' && findAddedPathError(path, upstream, patchedFiles);
    if (bytes === false) reportMismatch(path, patch);
    else if (pathError)
      problems.push(
        createErrorAt({ file: patch, line: 1 }, `This patch adds ${path}, which ${pathError}.`, DROP_PATCH_HINT),
      );
    else patchedFiles.set(path, bytes && { bytes, hash: hashFileBytes(bytes), executable });
  }
  return patchedFiles;
}

/** Returns why `path` cannot be a new file beside those of `upstream` and `patchedFiles` on every platform. */
function findAddedPathError(
  path: string,
  upstream: Upstream,
  patchedFiles: PatchSet['patchedFiles'],
): string | undefined {
  const pathError = findPathError(path);
  if (pathError) return pathError;
  let prefix = '';
  for (const segment of path.split('/')) {
    const collidingName = [...upstream.listNames(prefix), ...listChildNames(patchedFiles.keys(), prefix)]
      .filter((name) => foldCase(name) === foldCase(segment))
      .find(
        (name) =>
          name !== segment || prefix + name === path || patchedFiles.has(prefix + name) || upstream.read(prefix + name),
      );
    if (collidingName) return `collides with ${prefix}${collidingName}`;
    prefix += `${segment}/`;
  }
  return undefined;
}

/** Returns a view of `include` that has `patchedFiles`. The cache is unchanged. */
function overlayFiles(include: CachedInclude, patchedFiles: PatchSet['patchedFiles']): CachedInclude {
  if (patchedFiles.size === 0) return include;
  const files = new Map(include.files.values().map((file) => [file.path, file]));
  for (const [path, file] of patchedFiles) {
    if (file) files.set(path, { path, executable: file.executable ?? !!files.get(path)?.executable, hash: file.hash });
    else files.delete(path);
  }
  return {
    ...include,
    files: new FileListing(formatListing([...files.values()])),
    patchHash: hashFileBytes(Buffer.from(`${include.patchHash}\0${serializePatchedFiles(patchedFiles)}`)),
    read: (path) => patchedFiles.get(path)?.bytes ?? include.read(path),
  };
}
