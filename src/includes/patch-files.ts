// The patch of `<path>` in an include is `<patch root>/<include>/<path>.patch`.

import { basename, dirname, join, posix } from 'node:path';
import type { Draft, PinnableInclude, PinReference } from '../reader/read-source.ts';
import { isJunkFile } from '../reader/walk.ts';
import type { SourceFile } from '../source/model.ts';
import type { GitAddress } from '../source/syntax/git-address.ts';
import { listDirectory, listTree, lstatIfExists, resolveRealPath } from '../system/files.ts';
import { abbreviateHome } from '../system/locations.ts';
import { hashContent } from '../util/content.ts';
import { PATCHES_DIRECTORY, PERSONAL_DIRECTORY, PERSONAL_PINS_PATH } from '../util/file-names.ts';
import { isInside, toRelativePath } from '../util/paths.ts';

export const PATCH_EXTENSION = '.patch';
const NAME_HASH_LENGTH = 8;
const MAX_NAME_PART_LENGTH = 40;

/** Returns the directory of all patches of the source `file`, which has its pins at `pinsPath`. */
export function getPatchRoot(pinsPath: string, file: Pick<SourceFile, 'personal' | 'isUserSource'>): string {
  const pinsDirectory = dirname(pinsPath);
  // A git-ignored file that the team's source includes is personal, although it has the team's pins.
  const root = basename(pinsPath) === PERSONAL_PINS_PATH ? pinsDirectory : dirname(pinsDirectory);
  return join(file.personal && !file.isUserSource ? join(root, PERSONAL_DIRECTORY) : pinsDirectory, PATCHES_DIRECTORY);
}

/** Returns the patch directory of `include` for the source that has its line. */
export function getPatchDirectory(include: PinnableInclude | PinReference): string {
  const name =
    'address' in include ? getPatchDirectoryName(include.address) : getPackagePatchDirectoryName(include.name);
  return join(getPatchRoot(include.pinsPath, include.line.file), name);
}

/** Returns `<name>-<hash>`, followed by `@<ref>` if `address` has a ref. Committed paths depend on this format. */
export function getPatchDirectoryName({ canonical, path, plugin, ref }: GitAddress): string {
  const repository = canonical.split('#')[0] as string;
  const name = toFileName(plugin || posix.basename(path || repository, '.git'));
  const prefix = `${name}-${hashName([repository, path, plugin].join('\0'))}`;
  if (!ref) return prefix;
  return `${prefix}@${toFileName(ref) === ref ? ref : `${toFileName(ref)}-${hashName(ref)}`}`;
}

/** Returns `npm-<name>-<hash>`. Committed paths depend on this format. */
export function getPackagePatchDirectoryName(pinName: string): string {
  return `npm-${toFileName(pinName)}-${hashName(pinName)}`;
}

function hashName(text: string): string {
  return hashContent(text).slice(0, NAME_HASH_LENGTH);
}

function toFileName(text: string): string {
  return (text.toLowerCase().match(/\w+(?:\.\w+)*/g) ?? []).join('-').slice(0, MAX_NAME_PART_LENGTH).replace(/\.$/, '');
}

/** Whether two patch directories belong to one owner, and to addresses that differ at most in their ref. */
export function isSamePatchTarget(a: string, b: string): boolean {
  return dirname(a) === dirname(b) && basename(a).split('@')[0] === basename(b).split('@')[0];
}

/**
 * Lists the existing patch directories of the same target as `directory` that are not in `usedDirectories`. A git merge
 * or an edit of the line's ref leaves them behind.
 */
export function listStalePatchDirectories(directory: string, usedDirectories: ReadonlySet<string>): string[] {
  return listDirectory(dirname(directory))
    .map(({ name }) => join(dirname(directory), name))
    .filter((path) => isSamePatchTarget(path, directory) && !usedDirectories.has(path));
}

/** Returns the path of each patch in `directory`, keyed by the path of its target in the include, after `drafts`. */
export function listPatchFiles(directory: string, drafts: ReadonlyMap<string, Draft> = new Map()): Map<string, string> {
  const isOnDisk = !!lstatIfExists(directory);
  if (!isOnDisk && drafts.size === 0) return new Map();
  const realDirectory = resolveRealPath(directory);
  const paths = new Set(isOnDisk ? listTree(realDirectory) : []);
  for (const [path, { content }] of drafts) {
    if (!isInside(realDirectory, path)) continue;
    if (content === undefined) paths.delete(toRelativePath(realDirectory, path));
    else paths.add(toRelativePath(realDirectory, path));
  }
  return new Map(
    [...paths]
      .filter((path) => path.endsWith(PATCH_EXTENSION) && !isJunkFile(posix.basename(path)))
      .sort()
      .map((path) => [path.slice(0, -PATCH_EXTENSION.length), join(realDirectory, path)]),
  );
}

/** Returns the name of the patch at `path` in messages. */
export function formatPatchLabel(root: string, path: string): string {
  return isInside(root, path) ? toRelativePath(root, path) : abbreviateHome(path).replaceAll('\\', '/');
}
