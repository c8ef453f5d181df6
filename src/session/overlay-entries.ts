import { PERSONAL_SETTINGS_PATH } from '../claude/project-paths.ts';
import { openDocument } from '../documents/open.ts';
import {
  type AppliedRecord,
  type DesiredEntry,
  getAddressKey,
  isToggleSetting,
  listInstallations,
} from '../ownership/entries.ts';
import type { Content } from '../util/content.ts';
import { MalformedDocumentError } from '../util/errors.ts';
import { getValueAt } from '../util/json.ts';
import { getDestination } from '../workspace/snapshot.ts';
import type { Workspace } from '../workspace/workspace.ts';
import { type FileTree, type OverlayFile, overlayFiles, overlayInstallations } from './file-tree.ts';
import { getUnmanagedSettings } from './unmanaged-items.ts';
import { resolveWorkspaceSession } from './workspace-session.ts';

type Edit = Omit<DesiredEntry, 'body'> & { body: Content | undefined };

/**
 * Returns the disk with `entries` in place of the deployed `records`, as after a deploy that overwrites every conflict.
 * Unlike a plan, it cannot fail, so it suits a profile that is not being deployed.
 */
export function overlayEntries(
  workspace: Workspace,
  entries: DesiredEntry[],
  records: AppliedRecord[] = workspace.state.records,
): FileTree {
  const entryKeys = new Set(entries.map(getAddressKey));
  const removals = records
    .filter((record) => !entryKeys.has(getAddressKey(record)))
    .map((record) => ({ ...record, body: undefined }));
  const changes = new Map<string, OverlayFile | undefined>();
  for (const [path, edits] of Map.groupBy([...removals, ...entries], (edit) => edit.path)) {
    const { realPath, content: currentContent, error } = getDestination(workspace.snapshot, edits[0] as Edit);
    if (error) continue;
    const content =
      path === PERSONAL_SETTINGS_PATH ? applyPersonalSettings(workspace, entries) : applyEdits(currentContent, edits);
    const mode = edits.some(({ executable }) => executable) ? 0o755 : undefined;
    changes.set(realPath, content === undefined ? undefined : { content, mode });
  }
  const { files } = resolveWorkspaceSession(workspace).context;
  return overlayFiles(overlayInstallations(files, listInstallations(entries)), changes);
}

/** A malformed file stays unchanged. */
function applyEdits(content: Content | undefined, edits: Edit[]): Content | undefined {
  const lastEdit = edits.at(-1);
  const order = edits.filter(({ body }) => body !== undefined).map(({ selector }) => selector);
  try {
    return lastEdit ? openDocument(lastEdit, content).edit(edits, order, new Set()) : content;
  } catch (error) {
    if (error instanceof MalformedDocumentError) return content;
    throw error;
  }
}

/** The user's own value of a toggle takes precedence over a mask, as in a deploy. */
function applyPersonalSettings(workspace: Workspace, entries: DesiredEntry[]): Content | undefined {
  const unmanagedSettings = getUnmanagedSettings(workspace);
  const isOverridden = (entry: DesiredEntry): boolean =>
    isToggleSetting(entry) &&
    'keys' in entry.selector &&
    getValueAt(unmanagedSettings, entry.selector.keys) !== undefined;
  const edits = entries.filter((entry) => entry.path === PERSONAL_SETTINGS_PATH && !isOverridden(entry));
  return applyEdits(JSON.stringify(unmanagedSettings), edits);
}
