import { basename, join } from 'node:path';
import { PERSONAL_SETTINGS_PATH } from '../claude/project-paths.ts';
import type { PluginInstallation } from '../ownership/plugin-installation.ts';
import { listCheckoutRoots } from '../project/checkouts.ts';
import { openProject } from '../project/open-project.ts';
import {
  formatUserRecord,
  GUARD_LISTING_FILE_NAME,
  parseUserRecord,
  type StoredUserRecord,
  USER_RECORD_PREFIX,
} from '../state/installation-listing.ts';
import type { Project } from '../state/project.ts';
import type { Step } from '../state/steps.ts';
import { getModifiedTime, ignoreReadErrors, listDirectory, lstatIfExists, readText } from '../system/files.ts';
import { hashContent } from '../util/content.ts';

/** Plans the record that `project` uses the installation in `directory` now. */
export function planUserRecord(project: Project, directory: string): Step & { type: 'touch' } {
  const path = join(directory, `${USER_RECORD_PREFIX}${hashContent(project.root)}.json`);
  return {
    type: 'touch',
    path,
    content: formatUserRecord({ ...project, rootInode: lstatIfExists(project.root)?.ino ?? 0 }),
  };
}

/** Returns the path of the file that exists if `project`'s repository has used `directory` from a personal include. */
export function getPersonalUsePath({ storeDirectory }: Project, directory: string): string {
  return join(directory, `.personal-${hashContent(storeDirectory)}`);
}

export function planPersonalUses(project: Project, installations: PluginInstallation[]): Step[] {
  return installations
    .filter(({ section }) => section.file.personal)
    .map(({ directory }) => ({ type: 'touch', path: getPersonalUsePath(project, directory), content: '' }));
}

function listUserRecordPaths(directory: string): string[] {
  return listDirectory(directory).flatMap(({ name }) =>
    name.startsWith(USER_RECORD_PREFIX) ? join(directory, name) : [],
  );
}

/** Returns the time in milliseconds at which a checkout last started or stopped using `directory`, or else 0. */
export function getLastUseTime(directory: string): number {
  return Math.max(0, ...listUserRecordPaths(directory).map(getModifiedTime));
}

/** Returns undefined unless every user of `directory` has a record. 0.3.0 wrote no records, and no guard listing. */
export function readUserRecords(directory: string): StoredUserRecord[] | undefined {
  const records = listUserRecordPaths(directory).map((path) => parseUserRecord(readText(path)));
  const isComplete = lstatIfExists(join(directory, GUARD_LISTING_FILE_NAME)) && !records.includes(undefined);
  return isComplete ? (records as StoredUserRecord[]) : undefined;
}

export function readPersonalSettingsText(root: string): string {
  return ignoreReadErrors(() => readText(join(root, PERSONAL_SETTINGS_PATH))) ?? '';
}

/**
 * Describes a checkout of another repository than `project`'s that has used the installation in `directory`. Returns
 * undefined if there is none, and only then do the edits in `directory` belong to `project`.
 */
export function describeOtherUser({ storeDirectory }: Project, directory: string): string | undefined {
  const records = readUserRecords(directory);
  const isDeployedByOther = (root: string): boolean =>
    readPersonalSettingsText(root).includes(basename(directory)) && openProject(root).storeDirectory !== storeDirectory;
  return (
    records?.find((record) => record.storeDirectory !== storeDirectory)?.root ??
    listCheckoutRoots().find(isDeployedByOther) ??
    (records ? undefined : 'another repository')
  );
}
