import { PERSONAL_SETTINGS_PATH } from '../../claude/project-paths.ts';
import { findIneffectiveSettings } from '../../claude/schema/ineffective-settings.ts';
import { checkProjectSettings } from '../../claude/schema/project-settings.ts';
import { checkSettings } from '../../claude/schema/settings.ts';
import { mergeSettings } from '../../claude/settings-merge.ts';
import { nestSetting } from '../../documents/selector.ts';
import { isGuardSetting } from '../../guards/guards.ts';
import { getAddressKey } from '../../ownership/entries.ts';
import { BASE_PROFILE } from '../../source/model.ts';
import { formatHeader } from '../../source/syntax/header.ts';
import { isTracked } from '../../util/git-types.ts';
import { isObject, tryParseJson } from '../../util/json.ts';
import { findSecrets } from '../../util/secrets.ts';
import { createOriginProfileLookup, listUnmanagedSettings, type UnmanagedEntry } from '../../workspace/unmanaged.ts';
import {
  addSection,
  createAdoptedRecord,
  type ImportContext,
  type ImportResult,
  mergeResults,
  SECRET_REASON,
  skipPath,
} from './import-result.ts';

/** Converts the unmanaged entries of `settings.local.json` to a section. */
export function importSettings(context: ImportContext): Partial<ImportResult> {
  const { workspace, selection, profile, targets, records } = context;
  const path = PERSONAL_SETTINGS_PATH;
  if (!selection.paths.includes(path) && !selection.hasSettings) return {};
  const file = workspace.snapshot.getProjectFile(path);
  if (file.error) return skipPath(path, file.error);
  if (isTracked(file)) return skipPath(path, 'git tracks it');
  if (file.content !== undefined && !isObject(tryParseJson(file.content)))
    return skipPath(path, 'it is not a JSON object');
  const entries = listUnmanagedSettings(workspace, records);
  if (entries.length === 0) return skipPath(path, 'it has no unmanaged settings');

  const findSkipReason = createSkipReasonFinder(context, entries);
  const skipResults: Partial<ImportResult>[] = [];
  const importedEntries: UnmanagedEntry[] = [];
  for (const entry of entries) {
    const reason = findSkipReason(entry);
    if (reason) skipResults.push(skipPath(path, reason, formatKeyPath(entry)));
    else importedEntries.push(entry);
  }
  if (importedEntries.length === 0) return mergeResults(skipResults);
  const header = formatHeader({ kind: 'settings', profiles: [profile], name: '' });
  const origins = importedEntries.map((entry) => ({ path, entry: formatKeyPath(entry) }));
  const components = importedEntries
    .filter(({ selector }) => selector.keys[0] === 'hooks')
    .map((entry) => ({ key: getAddressKey(entry), hooks: entry.value }));
  return mergeResults([
    addSection(targets.personal, header, JSON.stringify(buildSettings(importedEntries), null, 2), origins),
    { adoptedRecords: importedEntries.map(createAdoptedRecord), components },
    ...skipResults,
  ]);
}

/** Returns a function that gives the reason why one of `entries` cannot be imported. */
function createSkipReasonFinder(
  { workspace, selection, profile, targets, blockedReasons }: ImportContext,
  entries: UnmanagedEntry[],
): (entry: UnmanagedEntry) => string | undefined {
  const getOriginProfile = createOriginProfileLookup(workspace);
  const isLimitedToProfile =
    !selection.paths.includes(PERSONAL_SETTINGS_PATH) &&
    profile !== BASE_PROFILE &&
    entries.some((entry) => getOriginProfile(entry) === profile);
  const settings = buildSettings(entries);
  const errors = [...checkSettings(settings), ...checkProjectSettings(settings)].filter(({ isWarning }) => !isWarning);
  return (entry) => {
    if (isLimitedToProfile && getOriginProfile(entry) !== profile)
      return `it was not added under ${profile}; name the file to import it too`;
    if (profile !== BASE_PROFILE && isGuardSetting(entry.selector.keys))
      return 'it is a guard, which the other profiles would lose';
    if (errors.some(({ path }) => path[0] === entry.selector.keys[0]))
      return 'it is not valid in a source; hatrack doctor shows why';
    const [ineffective] = findIneffectiveSettings(buildSettings([entry]));
    if (ineffective) return `it has no effect as written. ${ineffective.hint}`;
    if (targets.personal.scope !== 'local' && findSecrets(buildSettings([entry])).length > 0) return SECRET_REASON;
    return blockedReasons?.get(getAddressKey(entry));
  };
}

/** Omits the value, which may be a secret. */
function formatKeyPath({ selector }: UnmanagedEntry): string {
  return selector.keys.join('.');
}

function buildSettings(entries: UnmanagedEntry[]): Record<string, unknown> {
  return mergeSettings(entries.map((entry) => ({ value: nestSetting(entry) })));
}
