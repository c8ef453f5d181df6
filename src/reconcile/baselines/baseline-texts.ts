import { isUtf8 } from 'node:buffer';
import { join } from 'node:path';
import { computeDigest } from '../../documents/digest.ts';
import { isHookSelector } from '../../documents/selector.ts';
import { type AppliedRecord, type DesiredState, getAddressKey, isDesiredEntry } from '../../ownership/entries.ts';
import { isTeamLayer } from '../../ownership/layers.ts';
import type { Project } from '../../state/project.ts';
import type { Step } from '../../state/steps.ts';
import { BASELINE_DIRECTORY } from '../../state/store.ts';
import { listDirectory, lstatIfExists, readJsonObject } from '../../system/files.ts';
import { hashContent, isLargeContent, toText } from '../../util/content.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import type { Plan } from '../plan/request.ts';

const TEAM_OWNER = 'team';
const MAX_TEXT_BYTES = 256 * 1024;
/** The total size of the non-Markdown files in one baseline file. */
const MAX_ASSET_BYTES = 256 * 1024;

type PlanResult = Pick<Plan, 'profile' | 'records'>;

/**
 * Returns the texts that hatrack last applied, keyed by hash: the bases for three-way merges. The team and each profile
 * have one baseline file, named after its content, so a typical switch finds the file present and writes nothing.
 */
export function readBaselineTexts({ stateDirectory }: Project): Map<string, string> {
  const directory = join(stateDirectory, BASELINE_DIRECTORY);
  const baselineFiles = listDirectory(directory).map(({ name }) => readJsonObject(join(directory, name)) ?? {});
  return new Map(baselineFiles.flatMap(Object.entries).filter(([, text]) => typeof text === 'string'));
}

/** Returns whether the team's entries differ from those of the last change in this project. */
export function hasBaseChanged({ stateDirectory }: Project, desired: DesiredState[], { records }: PlanResult): boolean {
  const fileName = getBaselineFileName(TEAM_OWNER, desired.filter(isTeamLayer), records.filter(isTeamLayer));
  return !lstatIfExists(join(stateDirectory, BASELINE_DIRECTORY, fileName));
}

/** Plans the baseline files of the team and of `profile`. Each also stores the replaced texts, which `undo` restores. */
export function planBaselineWrites(
  { project, state }: Workspace,
  desired: DesiredState[],
  { profile, records }: PlanResult,
): Step[] {
  const directory = join(project.stateDirectory, BASELINE_DIRECTORY);
  const existingNames = listDirectory(directory).map(({ name }) => name);
  const planBaselineFile = (owner: string): Step[] => {
    const isTeam = owner === TEAM_OWNER;
    const ownEntries = desired.filter((entry) => isTeamLayer(entry) === isTeam);
    const ownRecords = records.filter((record) => isTeamLayer(record) === isTeam);
    const fileName = getBaselineFileName(owner, ownEntries, ownRecords);
    // With no deployed profile, as after `clean`, the files of all profiles are obsolete.
    const isClean = !isTeam && profile === undefined;
    const removals = existingNames
      .filter((name) => name !== fileName && (isClean ? !name.startsWith(TEAM_OWNER) : name.startsWith(owner)))
      .map((name): Step => ({ type: 'discard', path: join(directory, name) }));
    if (existingNames.includes(fileName) || (!isTeam && ownRecords.length === 0)) return removals;
    const keys = new Set(ownRecords.map(getAddressKey));
    const replacedRecords = state.records.filter(
      (record) => keys.has(getAddressKey(record)) || isHookSelector(record.selector),
    );
    const content = JSON.stringify(collectTexts(project, ownEntries, [...ownRecords, ...replacedRecords]));
    return [{ type: 'store', path: join(directory, fileName), content, durable: false }, ...removals];
  };
  return [...planBaselineFile(TEAM_OWNER), ...planBaselineFile(hashContent(profile ?? ''))];
}

function getBaselineFileName(owner: string, desired: DesiredState[], records: AppliedRecord[]): string {
  return `${owner}-${hashContent(`${desired.map(getAddressKey)}\0${records.map(({ hashes }) => hashes)}`)}.json`;
}

/** Returns the texts of `desired` and `records`, keyed by hash. A binary, oversized or unknown text is undefined. */
function collectTexts(
  project: Project,
  desired: DesiredState[],
  records: AppliedRecord[],
): Record<string, string | undefined> {
  const texts: Record<string, string | undefined> = {};
  let remainingAssetBytes = MAX_ASSET_BYTES;
  for (const entry of desired.filter(isDesiredEntry)) {
    const { body } = entry;
    const isText =
      !isLargeContent(body) &&
      body.length <= MAX_TEXT_BYTES &&
      (typeof body === 'string' || (!body.includes(0) && isUtf8(body)));
    const isAsset = isText && entry.selector.type === 'file' && !entry.path.endsWith('.md');
    if (isAsset) remainingAssetBytes -= body.length;
    texts[computeDigest(entry, body)] = isText && (!isAsset || remainingAssetBytes >= 0) ? toText(body) : undefined;
  }
  const missingHashes = records.flatMap(({ hashes }) => hashes).filter((hash) => !(hash in texts));
  const storedTexts = missingHashes.length > 0 ? readBaselineTexts(project) : undefined;
  for (const hash of missingHashes) texts[hash] = storedTexts?.get(hash);
  return texts;
}
