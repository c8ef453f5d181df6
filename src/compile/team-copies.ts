import { flattenSettings, type SettingsLayer } from '../claude/settings-merge.ts';
import { getSelectorKey, isJsonSelector } from '../documents/selector.ts';
import { isGuardSetting } from '../guards/guards.ts';
import type { DesiredEntry } from '../ownership/entries.ts';
import { isUserOwned } from '../source/guards.ts';
import { isInBase } from '../source/profiles.ts';
import { toText } from '../util/content.ts';
import { isGrantSetting } from './grants.ts';
import { createGuardVariableTest } from './guard-variables.ts';
import type { ProfileOutputs } from './outputs.ts';

/**
 * Removes from the personal settings `entries` the copies of `teamEntries`, because a copy would outlive the pull that
 * revokes its original. Guards are still copied, because the client skips the team's file in a subdirectory.
 */
export function omitTeamCopies(
  entries: DesiredEntry[],
  teamEntries: DesiredEntry[],
  outputs: ProfileOutputs,
): DesiredEntry[] {
  if (teamEntries.length === 0) return entries;
  const getId = ({ selector, body }: Pick<DesiredEntry, 'selector' | 'body'>): string =>
    getSelectorKey(selector) + toText(body);
  const teamIds = new Set(teamEntries.map(getId));
  const isTeamBase = ({ section }: SettingsLayer): boolean => !!section && !isUserOwned(section) && isInBase(section);
  // A setting that the user or another profile also declares is not a copy.
  for (const { selector, value } of flattenSettings(outputs.settings.filter((layer) => !isTeamBase(layer))))
    teamIds.delete(getId({ selector, body: JSON.stringify(value) }));
  const isGuardVariable = createGuardVariableTest(outputs);
  return entries.filter((entry) => {
    const { selector, body } = entry;
    if (!teamIds.has(getId(entry)) || !isJsonSelector(selector)) return true;
    const { keys } = selector;
    const isRestriction = isGuardSetting(keys) || keys[0] === 'permissions' || keys[0] === 'disableAllHooks';
    return isGuardVariable(keys) || (isRestriction && !isGrantSetting({ selector, value: JSON.parse(toText(body)) }));
  });
}
