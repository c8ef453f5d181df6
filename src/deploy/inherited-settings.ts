import { PERSONAL_SETTINGS_PATH } from '../claude/project-paths.ts';
import { computeDigest } from '../documents/digest.ts';
import { isHookSelector, isJsonSelector } from '../documents/selector.ts';
import { type AppliedRecord, type DesiredEntry, getAddressKey, isToggleSetting } from '../ownership/entries.ts';
import type { LostItems } from '../session/lost-items.ts';
import { type Content, toText } from '../util/content.ts';
import { formatLimitedList, quoteShellWord } from '../util/text.ts';
import { createEntryReader, createSnapshot } from '../workspace/snapshot.ts';
import type { Workspace } from '../workspace/workspace.ts';
import { listEnclosingRoots } from '../worktrees/inherited-items.ts';

const MAX_LISTED_NAMES = 3;
/** The effect of these keys is reported by item, by `describeLostItems`. */
const NAME_MASK_KEYS = ['skillOverrides', 'claudeMdExcludes', 'deniedMcpServers', 'disabledMcpjsonServers'];

/** A setting of the profile deployed in an enclosing root, which the client also applies in this project. */
export interface InheritedSetting {
  record: AppliedRecord & { selector: { keys: string[] } };
  body: Content;
}

/** Returns the inherited settings that `entries`, the entries of this project's profile, do not also contain. */
export function listInheritedSettings(workspace: Workspace, entries: DesiredEntry[]): InheritedSetting[] {
  const ownSettingKeys = new Set(
    entries
      .filter(({ path }) => path === PERSONAL_SETTINGS_PATH)
      .map((entry) => getAddressKey(entry) + computeDigest(entry, entry.body)),
  );
  return listEnclosingRoots(workspace).flatMap(({ root, records }) => {
    const readEntry = createEntryReader(createSnapshot({ root, worktreeRoot: root, prefix: '' }, undefined));
    return records.flatMap(({ selector, ...fields }): InheritedSetting | [] => {
      if (!isJsonSelector(selector) || fields.path !== PERSONAL_SETTINGS_PATH) return [];
      const record = { ...fields, selector };
      const body = ownSettingKeys.has(getAddressKey(record) + record.hashes[0]) ? undefined : readEntry(record);
      return body === undefined ? [] : { record, body };
    });
  });
}

/** Describes the items that this root loses, with at most `maxCount` names. */
export function describeLostItems({ root, profile, items }: LostItems, maxCount = MAX_LISTED_NAMES): string {
  const pronoun = items.length > 1 ? 'them' : 'it';
  return `${formatItemNames(items, maxCount)} will not load here, because profile "${profile}" in ${root} hides ${pronoun}.`;
}

/** Describes the items that the profile of this root hides in a worktree. */
export function describeItemsLostInWorktree({ root, profile, items }: LostItems): string {
  const names = formatItemNames(items, MAX_LISTED_NAMES);
  return `${names} will not load under profile "${profile}" in the worktree ${root}, which inherits the masks of this profile.`;
}

export function formatLostItemsHint(profile: string): string {
  return `hatrack run ${quoteShellWord(profile)}    starts a session without those masks`;
}

function formatItemNames(items: LostItems['items'], maxCount: number): string {
  const names = items.map(({ kind, name }) => `${kind}:${name}`);
  return formatLimitedList(names, maxCount);
}

/** Returns one phrase per settings key, with at most `MAX_LISTED_NAMES` of the names or rules under it. */
export function summarizeInheritedSettings(inheritedSettings: InheritedSetting[]): string[] {
  const namesByKey = new Map<string, Set<string>>();
  for (const setting of inheritedSettings) {
    if (NAME_MASK_KEYS.includes(setting.record.selector.keys[0] as string)) continue;
    const { key, name } = describeSetting(setting);
    const names = namesByKey.getOrInsertComputed(key, () => new Set());
    // The absolute forms of a permission rule duplicate its relative form.
    if (typeof name === 'string' && !(name.includes('(//') && names.size > 0)) names.add(name);
  }
  return [...namesByKey].map(([key, names]) => {
    const listedNames = formatLimitedList([...names], MAX_LISTED_NAMES);
    return names.size > 1 ? `${key} (${listedNames})` : `${key} ${listedNames}`.trim();
  });
}

function describeSetting({ record, body }: InheritedSetting): { key: string; name?: unknown } {
  const { keys } = record.selector;
  const value = JSON.parse(toText(body));
  if (isToggleSetting(record) && keys.length > 1) return { key: keys[0] as string, name: keys[1] };
  if (isHookSelector(record.selector)) return { key: `${keys.at(-1)} hook` };
  return { key: keys.join('.'), name: record.selector.type === 'element' ? (value?.serverName ?? value) : undefined };
}
