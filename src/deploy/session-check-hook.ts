import { basename } from 'node:path';
import { PERSONAL_SETTINGS_PATH } from '../claude/project-paths.ts';
import { SWITCH_COMMAND } from '../claude/switch-command.ts';
import { getUserSettingsPath } from '../claude/user-paths.ts';
import { computeDigest } from '../documents/digest.ts';
import { getHookMatcher, isSessionCheckHook } from '../documents/json/json-document.ts';
import { openDocument } from '../documents/open.ts';
import type { Selector } from '../documents/selector.ts';
import { type AppliedRecord, type DesiredEntry, type DesiredState, retainEntry } from '../ownership/entries.ts';
import type { LayerName } from '../ownership/layers.ts';
import { readJsonObject } from '../system/files.ts';
import { type Content, toText } from '../util/content.ts';
import { MalformedDocumentError } from '../util/errors.ts';
import { asObject, getValueAt, hashJson, parseJson } from '../util/json.ts';
import type { Workspace } from '../workspace/workspace.ts';

type HookSelector = Selector & { id: string };

const SESSION_START_KEYS = ['hooks', 'SessionStart'];
export const USER_HOOK_SOURCE_ID = 'root.claude-user';

/** Returns the `--source` argument of the session check hook for the project at `root`. */
export function getProjectHookSourceId(root: string): string {
  const safeName = basename(root)
    .replace(/[^\w-]/g, '-')
    .replace(/^-+/, '');
  return `${safeName || 'root'}.claude-project`;
}

/** Creates the hook entries that `enable` adds. They get no record, so a deploy never changes them. */
export function createSessionCheckEntries(layer: LayerName, path: string, sourceId: string): DesiredEntry[] {
  const hookGroups = {
    SessionStart: {
      hooks: [{ type: 'command', command: `hatrack hook --event SessionStart --source ${sourceId}`, timeout: 10 }],
    },
    // The command has no --source, because the client runs identical commands of two settings files once.
    UserPromptExpansion: {
      matcher: SWITCH_COMMAND.name,
      hooks: [{ type: 'command', command: 'hatrack hook --event UserPromptExpansion' }],
    },
  };
  return Object.entries(hookGroups).map(([event, group]) => ({
    layer,
    path,
    selector: createSelector(event, group),
    body: JSON.stringify(group),
    recordAs: null,
  }));
}

export const SWITCH_COMMAND_ENTRY: DesiredEntry = {
  layer: 'personal',
  path: `.claude/${SWITCH_COMMAND.path}`,
  selector: { type: 'file' },
  body: SWITCH_COMMAND.text,
};

export function isSwitchCommandRecord({ path, hashes }: AppliedRecord): boolean {
  return (
    path === SWITCH_COMMAND_ENTRY.path && hashes.includes(computeDigest(SWITCH_COMMAND_ENTRY, SWITCH_COMMAND.text))
  );
}

/** Adds the project's `/profile` command to a profile's `entries`, if `enable` wrote it and no entry replaces it. */
export function retainSwitchCommand({ state }: Workspace, entries: DesiredEntry[]): DesiredState[] {
  const record = state.records.find(isSwitchCommandRecord);
  return record && !entries.some(({ path }) => path === record.path) ? [...entries, retainEntry(record)] : entries;
}

/** Returns the selectors of the session check entries in a settings file. A group that also runs another hook is unmanaged. */
export function findSessionCheckHooks(content: Content | undefined): HookSelector[] {
  if (!toText(content ?? '').includes('hook --event')) return [];
  // `openDocument` throws `MalformedDocumentError` for invalid JSON, which callers handle.
  openDocument({ path: '', selector: createSelector('SessionStart', null) }, content);
  return Object.entries(asObject(getValueAt(parseJson(content ?? ''), ['hooks']))).flatMap(([event, groups]) =>
    [groups]
      .flat()
      .filter((group) => [getValueAt(group, ['hooks'])].flat().every((hook) => hook && isSessionCheckHook(hook)))
      .map((group) => createSelector(event, group)),
  );
}

/** Returns a notice if the user settings have a session check, for commands that remove the project's check. */
export function buildUserHookNotices(): string[] {
  const isEnabled = isSessionCheckHook(getValueAt(readJsonObject(getUserSettingsPath()), SESSION_START_KEYS));
  return isEnabled ? ['The session check stays on in your user settings. To disable it:\nhatrack disable --user'] : [];
}

/** Creates records for the project's session check entries, so that a plan can remove them. */
export function createSessionCheckRecords({ snapshot }: Workspace): AppliedRecord[] {
  try {
    return findSessionCheckHooks(snapshot.getProjectFile(PERSONAL_SETTINGS_PATH).content).map((selector) => ({
      path: PERSONAL_SETTINGS_PATH,
      selector,
      hashes: [selector.id],
      layer: 'personal',
    }));
  } catch (error) {
    if (error instanceof MalformedDocumentError) return [];
    throw error;
  }
}

function createSelector(event: string, hookGroup: unknown): HookSelector {
  return { type: 'element', keys: ['hooks', event], id: hashJson(hookGroup), matcher: getHookMatcher(hookGroup) };
}
