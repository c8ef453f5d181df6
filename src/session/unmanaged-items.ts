import { join, resolve } from 'node:path';
import { INVENTORY_KINDS, type InventoryItem, type InventoryKind } from '../claude/items.ts';
import { isIncludedPlugin, isScopeRule, LSP_PLUGIN, PERSONAL_SETTINGS_PATH } from '../claude/project-paths.ts';
import { computeDigest } from '../documents/digest.ts';
import { removeSelected } from '../documents/document.ts';
import { openDocument } from '../documents/open.ts';
import { isJsonSelector } from '../documents/selector.ts';
import { type AppliedRecord, isToggleSetting } from '../ownership/entries.ts';
import { readManifest } from '../project/manifest.ts';
import { createProject } from '../project/open-project.ts';
import { isWildcard } from '../source/patterns.ts';
import type { PlanOverrides } from '../state/change-request.ts';
import type { Content } from '../util/content.ts';
import { isTracked } from '../util/git-types.ts';
import { getValueAt, isObject, tryParseJson } from '../util/json.ts';
import { toRelativePath } from '../util/paths.ts';
import { getEffectiveRecords, type Workspace } from '../workspace/workspace.ts';
import { inferCopiedRecords } from '../worktrees/copied-files.ts';
import { listEnclosingRoots } from '../worktrees/inherited-items.ts';
import { listSubdirectoryItems } from './inventory/subdirectories.ts';
import { resolveWorkspaceSession } from './workspace-session.ts';

const unmanagedSettingsCache = new WeakMap<Workspace, unknown>();

/** Lists the unmanaged items of the kinds that `patterns` can match, or of all kinds if `patterns` is undefined. */
export function listUnmanagedInventory(
  workspace: Workspace,
  overrides: PlanOverrides,
  patterns?: { kind: string; name: string }[],
): InventoryItem[] {
  const { project, discovery } = workspace;
  const isKindRequested = (kind: string): boolean => patterns?.some((pattern) => pattern.kind === kind) ?? true;
  // Commands and skills share a namespace, so one mask hides both.
  const kinds = INVENTORY_KINDS.filter(
    (kind) =>
      isKindRequested(kind) ||
      (kind === 'skill' && isKindRequested('command')) ||
      (kind === 'command' && isKindRequested('skill')),
  );
  // If `plugin:*` disables every plugin, their individual skills need not be read.
  const pluginKinds = patterns?.some(({ kind, name }) => kind === 'plugin' && name === '*')
    ? kinds.filter(
        (kind) =>
          kind === 'agent' ||
          kind === 'mcp' ||
          patterns.some((pattern) => pattern.kind === kind && !isWildcard(pattern)),
      )
    : kinds;

  // A personal entry that git now tracks remains in every profile, like any team file.
  const isManagedRecord = (record: AppliedRecord): boolean =>
    record.layer !== 'personal' || !isTracked({ gitStatus: discovery.git?.getStatus(project.prefix + record.path) });
  const managedKeys = new Set([
    ...listItemKeys(project.root, getEffectiveRecords(workspace, overrides).filter(isManagedRecord)),
    ...listEnclosingRoots(workspace).flatMap(({ root, records }) => listItemKeys(root, records)),
  ]);
  const unmanagedHooks = isKindRequested('hook') ? getValueAt(getUnmanagedSettings(workspace), ['hooks']) : undefined;
  const isManagedItem = ({ kind, name, owner, plugin, file = '' }: InventoryItem): boolean => {
    const pluginId = kind === 'plugin' ? name : plugin;
    if (pluginId && (pluginId === `${LSP_PLUGIN}@skills-dir` || isIncludedPlugin(pluginId))) return true;
    if (kind === 'hook')
      return owner === 'local' && getValueAt(unmanagedHooks, [name.replace(/:.*/s, '')]) === undefined;
    return managedKeys.has(kind === 'mcp' && owner !== 'user' ? `${file}\0${name}` : file);
  };
  return [
    ...resolveWorkspaceSession(workspace).listInventory(kinds, pluginKinds),
    ...listNestedItems(workspace, kinds),
  ].filter((item) => !isManagedItem(item));
}

/** Lists the items of the project's subdirectories. Those of a nested root follow its own profile. */
function listNestedItems(workspace: Workspace, kinds: InventoryKind[]): InventoryItem[] {
  const { root, repository } = workspace.project;
  const { files } = resolveWorkspaceSession(workspace).context;
  return workspace.discovery
    .findConfiguredDirectories()
    .map((path) => join(root, path))
    .filter((directory) => readManifest(createProject(directory, repository)).profile === undefined)
    .flatMap((directory) => kinds.flatMap((kind) => listSubdirectoryItems(files, directory, kind)))
    .filter(({ kind, file = '' }) => kind !== 'rule' || !isScopeRule(toRelativePath(root, file)));
}

/** Returns the patterns for which `listUnmanagedInventory` lists all items of `kinds`. */
export function createWildcardPatterns(...kinds: string[]): { kind: string; name: string }[] {
  return kinds.map((kind) => ({ kind, name: '*' }));
}

/** Returns the path, plus the name for a server, of each record that can be an item. Settings are skipped. */
function listItemKeys(root: string, records: AppliedRecord[]): string[] {
  return records
    .filter(({ path }) => path !== PERSONAL_SETTINGS_PATH)
    .map(({ path, selector }) => resolve(root, path) + (isJsonSelector(selector) ? `\0${selector.keys.at(-1)}` : ''));
}

/** Returns the unmanaged part of the personal settings, cached per `workspace`. */
export function getUnmanagedSettings(workspace: Workspace): unknown {
  return unmanagedSettingsCache.getOrInsertComputed(workspace, () => {
    const records = getEffectiveRecords(workspace, { adoptedRecords: inferCopiedRecords(workspace) });
    return extractUnmanagedSettings(workspace.snapshot.getProjectFile(PERSONAL_SETTINGS_PATH).content, records) ?? {};
  });
}

/** Parses `content` without the settings in `records`. Returns undefined if it is missing or malformed. */
export function extractUnmanagedSettings(
  content: Content | undefined,
  records: AppliedRecord[],
  settingsPath = PERSONAL_SETTINGS_PATH,
): unknown {
  const settings = tryParseJson(content);
  const settingRecords = records.filter(({ path }) => path === settingsPath);
  if (!isObject(settings) || !settingRecords[0]) return settings;
  const document = openDocument(settingRecords[0], content);
  const managedSelectors = settingRecords.flatMap((record) => {
    const body = document.read(record.selector);
    return body !== undefined && (!isToggleSetting(record) || record.hashes.includes(computeDigest(record, body)))
      ? record.selector
      : [];
  });
  return tryParseJson(removeSelected(document, managedSelectors)) ?? {};
}
