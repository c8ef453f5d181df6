import { join } from 'node:path';
import { PERSONAL_SETTINGS_PATH, SERVERS_PATH } from '../claude/project-paths.ts';
import { flattenSettings } from '../claude/settings-merge.ts';
import { getClientStatePath, getProjectEntryName } from '../claude/user-paths.ts';
import { isSessionCheckHook } from '../documents/json/json-document.ts';
import { isHookSelector, isJsonSelector, type Selector } from '../documents/selector.ts';
import { type Address, type AppliedRecord, getAddressKey } from '../ownership/entries.ts';
import { isJunkFile } from '../reader/walk.ts';
import { DIRECTORY_KINDS, KINDS, parseItemPath } from '../source/kinds.ts';
import { BASE_PROFILE } from '../source/model.ts';
import { ignoreReadErrors, listDirectory, listTree, lstatIfExists, statIfExists } from '../system/files.ts';
import { toBytes } from '../util/content.ts';
import { isTracked } from '../util/git-types.ts';
import { getValueAt, isObject, parseSharedJson, tryParseJson } from '../util/json.ts';
import type { Workspace } from './workspace.ts';

/** A server or a setting that hatrack did not write. */
export interface UnmanagedEntry extends Address {
  selector: Selector & { keys: string[] };
  value: unknown;
}

/** Settings that are not configuration: the client's record of approvals, and the schema reference for editors. */
const METADATA_KEYS = ['$schema', 'enabledMcpjsonServers', 'disabledMcpjsonServers', 'enableAllProjectMcpServers'];
/** Directories that tools create in a skill's directory. */
const TOOL_DIRECTORIES = ['.git', '.venv', '__pycache__', 'node_modules'];

/** Returns the root-relative paths of the items that are neither managed nor tracked. It reads no file content. */
export function listUnmanagedItems(workspace: Workspace): string[] {
  const { project } = workspace;
  const isManagedOrTracked = createManagedOrTrackedPredicate(workspace);
  return DIRECTORY_KINDS.flatMap((kind) => {
    const directory = `.claude/${KINDS[kind].directory}`;
    const absolutePath = join(project.root, directory);
    // A linked directory is shared with other tools, so its items are never moved.
    if (!lstatIfExists(absolutePath)?.isDirectory()) return [];
    if (kind !== 'skill') {
      const files = (ignoreReadErrors(() => listTree(absolutePath)) ?? []).filter(
        (file) => !isManagedOrTracked(`${directory}/${file}`) && parseItemPath(kind, file).isMain,
      );
      return files.filter((file) => !file.split('/').some(isJunkFile)).map((file) => `${directory}/${file}`);
    }
    return listDirectory(absolutePath)
      .map(({ name }) => `${directory}/${name}`)
      .filter(
        (path) =>
          !isManagedOrTracked(path) &&
          !isManagedOrTracked(`${path}/SKILL.md`) &&
          statIfExists(join(project.root, path, 'SKILL.md')),
      );
  });
}

/**
 * Returns a function that lists the unmanaged, untracked files in the directory of skill `name`. A switch never calls
 * it.
 */
export function createUnmanagedSkillFileLister(workspace: Workspace): (name: string) => string[] {
  const { project, state } = workspace;
  const isManagedOrTracked = createManagedOrTrackedPredicate(workspace);
  const managed = new Set(state.records.map(({ path }) => path));
  const isToolArtifact = (name: string): boolean => isJunkFile(name) || TOOL_DIRECTORIES.includes(name);
  const listFilesRecursively = (path: string): string[] =>
    listDirectory(join(project.root, path))
      .filter(({ name }) => !isToolArtifact(name))
      .flatMap((entry) =>
        entry.isDirectory() ? listFilesRecursively(`${path}/${entry.name}`) : `${path}/${entry.name}`,
      );
  return (name) => {
    const directory = `.claude/${KINDS.skill.directory}/${name}`;
    const files =
      ignoreReadErrors(() =>
        lstatIfExists(join(project.root, directory))?.isDirectory() ? listFilesRecursively(directory) : [],
      ) ?? [];
    // An unmanaged SKILL.md means that the directory is a different skill with the same name.
    const isOtherSkill = files.includes(`${directory}/SKILL.md`) && !managed.has(`${directory}/SKILL.md`);
    return isOtherSkill ? [] : files.filter((path) => !isManagedOrTracked(path));
  };
}

function createManagedOrTrackedPredicate({ project, discovery, state }: Workspace): (path: string) => boolean {
  const managed = new Set(state.records.map(({ path }) => path));
  return (path) => managed.has(path) || isTracked({ gitStatus: discovery.git?.getStatus(project.prefix + path) });
}

/** Returns the unmanaged servers of `.mcp.json` and then, in the primary root, those of the local scope. */
export function listUnmanagedServers(
  { project, snapshot, state, primaryRoot }: Workspace,
  records = state.records,
): UnmanagedEntry[] {
  const listServers = (file: Omit<Address, 'selector'>, json: unknown, keys: string[]): UnmanagedEntry[] => {
    const table = getValueAt(json, keys);
    return Object.entries(isObject(table) ? table : {}).map(([name, value]) => {
      return { ...file, selector: { type: 'entry', keys: [...keys, name] }, value };
    });
  };
  const path = getClientStatePath();
  const name = getProjectEntryName(project.clientProjectPath);
  const clientState = primaryRoot ? undefined : ignoreReadErrors(() => snapshot.getHomeFile(path).content);
  const parsedClientState =
    clientState && mayHaveServers(toBytes(clientState), name) ? tryParseJson(clientState, parseSharedJson) : undefined;
  const servers = [
    ...listServers(
      { layer: 'personal', path: SERVERS_PATH },
      tryParseJson(snapshot.getProjectFile(SERVERS_PATH).content),
      ['mcpServers'],
    ),
    ...listServers({ layer: 'local', path }, parsedClientState, ['projects', name, 'mcpServers']),
  ];
  return omitManagedEntries(servers, records);
}

/**
 * The client's state file can be megabytes long, so a switch parses it only if a non-empty server table follows `name`.
 */
function mayHaveServers(clientState: Buffer, name: string): boolean {
  const key = JSON.stringify(name);
  for (let index = clientState.indexOf(key); index >= 0; index = clientState.indexOf(key, index + 1)) {
    const tableIndex = clientState.indexOf('"mcpServers"', index);
    if (tableIndex >= 0 && !clientState.toString('latin1', tableIndex, tableIndex + 16).startsWith('"mcpServers": {}'))
      return true;
  }
  return false;
}

/** Returns each unmanaged setting and list element of `settings.local.json`. */
export function listUnmanagedSettings({ snapshot, state }: Workspace, records = state.records): UnmanagedEntry[] {
  const value = tryParseJson(snapshot.getProjectFile(PERSONAL_SETTINGS_PATH).content);
  // There can be hundreds of masks, so managed scalars are deleted before the settings are flattened.
  for (const { path, selector } of records) {
    const parent =
      path === PERSONAL_SETTINGS_PATH && selector.type === 'entry' && getValueAt(value, selector.keys.slice(0, -1));
    const key = isJsonSelector(selector) ? (selector.keys.at(-1) as string) : '';
    if (isObject(parent) && typeof parent[key] !== 'object') delete parent[key];
  }
  const entries = flattenSettings(isObject(value) ? [{ value }] : []).map(
    ({ selector, value }): UnmanagedEntry => ({ layer: 'personal', path: PERSONAL_SETTINGS_PATH, selector, value }),
  );
  // A manually edited hook has another hash, but is still managed.
  const presentHookKeys = new Set(entries.filter(({ selector }) => isHookSelector(selector)).map(getAddressKey));
  const getHookGroupKey = ({ selector }: Address): string =>
    isHookSelector(selector) ? `${selector.keys}\0${selector.matcher}` : '';
  const editedGroupKeys = new Set(
    records
      .filter(
        (record) =>
          record.path === PERSONAL_SETTINGS_PATH &&
          isHookSelector(record.selector) &&
          !presentHookKeys.has(getAddressKey(record)),
      )
      .map(getHookGroupKey),
  );
  return omitManagedEntries(entries, records).filter((entry) => {
    const { selector, value } = entry;
    if (isHookSelector(selector)) return !editedGroupKeys.has(getHookGroupKey(entry)) && !isSessionCheckHook(value);
    return !METADATA_KEYS.includes(selector.keys[0] as string) && !(selector.type === 'element' && selector.id === '');
  });
}

function omitManagedEntries(entries: UnmanagedEntry[], records: AppliedRecord[]): UnmanagedEntry[] {
  const paths = new Set(entries.map(({ path }) => path));
  const managed = new Set(records.filter(({ path }) => paths.has(path)).map(getAddressKey));
  return entries.filter((entry) => !managed.has(getAddressKey(entry)));
}

/** Returns the id of `unmanaged` in the manifest. It omits values, which may be secrets. */
function getUnmanagedId(unmanaged: string | UnmanagedEntry): string {
  if (typeof unmanaged === 'string') return unmanaged;
  const { path, selector } = unmanaged;
  if (path !== PERSONAL_SETTINGS_PATH) return `mcp:${getServerName(unmanaged)}`;
  return selector.keys.join('.') + (selector.type === 'element' ? `#${selector.id}` : '');
}

/**
 * Returns a function that gives the (first) profile that was deployed when an unmanaged item or entry appeared.
 * Anything older than the first switch belongs to base.
 */
export function createOriginProfileLookup({ state }: Workspace): (unmanaged: string | UnmanagedEntry) => string {
  const { unmanagedByProfile, profile = BASE_PROFILE } = state.manifest;
  const profilesById = new Map(
    Object.entries(unmanagedByProfile ?? {}).flatMap(([originProfile, names]) =>
      names.map((name) => [name, originProfile]),
    ),
  );
  return (unmanaged) =>
    profilesById.get(getUnmanagedId(unmanaged)) ??
    (unmanagedByProfile ? (profile.split(',')[0] as string) : BASE_PROFILE);
}

/** Returns the manifest's `unmanagedByProfile` for a switch. */
export function groupUnmanagedByProfile(workspace: Workspace): Record<string, string[]> {
  const getOriginProfile = createOriginProfileLookup(workspace);
  const groups = Map.groupBy(
    [...listUnmanagedItems(workspace), ...listUnmanagedServers(workspace), ...listUnmanagedSettings(workspace)],
    getOriginProfile,
  );
  return Object.fromEntries(groups.entries().map(([profile, members]) => [profile, members.map(getUnmanagedId)]));
}

export function getServerName({ selector }: UnmanagedEntry): string {
  return selector.keys.at(-1) as string;
}
