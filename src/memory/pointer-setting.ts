import { basename, dirname } from 'node:path';
import { PERSONAL_SETTINGS_PATH } from '../claude/project-paths.ts';
import { type Address, getAddressKey } from '../ownership/entries.ts';
import { ACTIVE_DIRECTORY, STASH_PREFIX } from '../state/memory-names.ts';
import type { Content } from '../util/content.ts';
import { getValueAt, tryParseJson } from '../util/json.ts';

const SETTING_KEY = 'autoMemoryDirectory';

/** The address of the setting that points a linked worktree at its profile's memory directory. */
export const MEMORY_POINTER: Address = {
  layer: 'personal',
  path: PERSONAL_SETTINGS_PATH,
  selector: { type: 'entry', keys: [SETTING_KEY] },
};

export function isMemoryPointer(address: Address): boolean {
  return address.path === MEMORY_POINTER.path && getAddressKey(address) === getAddressKey(MEMORY_POINTER);
}

/** Returns `autoMemoryDirectory` from `settings`, or undefined if it is missing or empty. */
export function readMemoryPointer(settings: Content | undefined): string | undefined {
  const value = getValueAt(tryParseJson(settings), [SETTING_KEY]);
  return typeof value === 'string' && value ? value : undefined;
}

/** Whether `path` is a directory that hatrack moves, for any project and in any configuration directory. */
export function isManagedDirectory(path: unknown): path is string {
  return (
    typeof path === 'string' &&
    basename(dirname(dirname(path))) === 'projects' &&
    !!getManagedDirectoryName(dirname(path), path)
  );
}

/** Returns the base name of `path` if it is `memory/` or a stash directly in `clientDirectory`. */
export function getManagedDirectoryName(clientDirectory: string, path: unknown): string | undefined {
  const name = typeof path === 'string' && dirname(path) === clientDirectory ? basename(path) : '';
  return name === ACTIVE_DIRECTORY || name.startsWith(STASH_PREFIX) ? name : undefined;
}
