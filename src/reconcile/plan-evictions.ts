import { basename, join } from 'node:path';
import { PERSONAL_SETTINGS_PATH } from '../claude/project-paths.ts';
import { getClientStatePath } from '../claude/user-paths.ts';
import { getMarketplaceHash, getPluginStoreDirectory } from '../includes/plugin-installation.ts';
import { listActiveRunSettings } from '../memory/active-sessions.ts';
import { listCheckoutRoots } from '../project/checkouts.ts';
import { listHistoryFiles, readHistoryEntry } from '../project/history.ts';
import { openProject } from '../project/open-project.ts';
import { STAGING_PREFIX, type StoredUserRecord } from '../state/installation-listing.ts';
import type { Step } from '../state/steps.ts';
import { getModifiedTime, listDirectory, lstatIfExists, readJsonObject, readText } from '../system/files.ts';
import { getErrorCode, Refusal } from '../util/errors.ts';
import { asObject } from '../util/json.ts';
import { getLastUseTime, readPersonalSettingsText, readUserRecords } from './installation-users.ts';
import { listUnmanagedFiles, readListing } from './installed-files.ts';

/** A client that was started directly keeps its plugins after a switch, and leaves no record of them. */
const RETENTION_MS = 7 * 24 * 60 * 60 * 1000;

/** Plans the removal of the installations that nothing needs, except `retainedDirectories`. In doubt, one is kept. */
export function planEvictions(retainedDirectories: string[]): Step[] {
  const storeDirectory = getPluginStoreDirectory();
  const directories = listDirectory(storeDirectory)
    .flatMap((entry) => (entry.isDirectory() ? join(storeDirectory, entry.name) : []))
    .filter((directory) => !retainedDirectories.includes(directory));
  const isExpired = (timeMs: number): boolean => Date.now() - timeMs > RETENTION_MS;
  const referencesByRoot = new Map<string, string | undefined>();
  let otherReferences: string | undefined;
  const isUnused = (directory: string): boolean => {
    const records = readUserRecords(directory);
    if (!records?.length) return false;
    const hash = getMarketplaceHash(basename(directory));
    const isNeededBy = (record: StoredUserRecord): boolean =>
      referencesByRoot.getOrInsertComputed(record.root, () => readUserReferences(record))?.includes(hash) ?? true;
    if (records.some(isNeededBy)) return false;
    otherReferences ??= readUnrecordedReferences();
    return !otherReferences.includes(hash) && !!readListing(directory) && listUnmanagedFiles(directory).length === 0;
  };
  return directories.flatMap(
    (path) =>
      ignoreUnreadableState((): Step | undefined => {
        if (basename(path).startsWith(STAGING_PREFIX))
          return isExpired(getModifiedTime(path)) ? { type: 'evict', path, lastUseTimeMs: 0 } : undefined;
        const lastUseTimeMs = getLastUseTime(path);
        return isExpired(lastUseTimeMs) && isUnused(path) ? { type: 'evict', path, lastUseTimeMs } : undefined;
      }) ?? [],
  );
}

/** Returns a text that names each installation that the checkout of `record` needs, or undefined if it may need any. */
function readUserReferences({ root, rootInode, stateDirectory, storeDirectory }: StoredUserRecord): string | undefined {
  if (lstatIfExists(root)?.ino !== rootInode) {
    // A moved checkout still loads its plugins. It differs from a deleted one only if its repository is still there.
    const isRemovedWorktree = !lstatIfExists(root) && !lstatIfExists(stateDirectory) && lstatIfExists(storeDirectory);
    return isRemovedWorktree ? '' : undefined;
  }
  return listActiveRunSettings(openProject(root).clientProjectPath).length > 0
    ? undefined
    : readCheckoutReferences(root);
}

function readCheckoutReferences(root: string): string {
  const project = openProject(root);
  const history = listHistoryFiles(project.stateDirectory).map((path) => readHistoryEntry(project, path));
  return JSON.stringify([readText(join(root, PERSONAL_SETTINGS_PATH)), history]);
}

/** A copy of a checkout has no record, and neither has a checkout that 0.3.0 deploys. */
function readUnrecordedReferences(): string {
  const clientRoots = Object.keys(asObject(readJsonObject(getClientStatePath())?.projects));
  return [
    ...listCheckoutRoots().map((root) => ignoreUnreadableState(() => readCheckoutReferences(root))),
    ...clientRoots.map(readPersonalSettingsText),
  ].join('\n');
}

function ignoreUnreadableState<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (error instanceof Refusal || getErrorCode(error)) return undefined;
    throw error;
  }
}
