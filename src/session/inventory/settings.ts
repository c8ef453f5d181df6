import { join } from 'node:path';
import type { ItemScope } from '../../claude/items.ts';
import { PERSONAL_SETTINGS_PATH } from '../../claude/project-paths.ts';
import { filterProjectSettings } from '../../claude/schema/project-settings.ts';
import { mergeSettings } from '../../claude/settings-merge.ts';
import { getManagedSettingsPath, getProjectSettingsPath, getUserSettingsPath } from '../../claude/user-paths.ts';
import { findFatalIssue } from '../../claude/voided-settings.ts';
import { isGuardEvent } from '../../guards/guards.ts';
import { listHooks } from '../../guards/hooks.ts';
import { asObject, type JsonObject } from '../../util/json.ts';
import type { FileTree } from '../file-tree.ts';
import { isScopeEnabled, type SessionContext } from '../launch-options.ts';
import { type Cause, type SettingsFile, toOrigin } from '../model.ts';
import { getManagedDirectory, listAddedDirectories } from './directories.ts';
import { readJson, toStringList, tryReadText } from './lenient-reads.ts';

const mergedSettingsCache = new WeakMap<readonly SettingsFile[], JsonObject>();

/** Returns one item per handler in `events`, the value of a `hooks` setting. */
export function listHookItems(events: unknown): { kind: 'hook'; name: string; guard: boolean; handler: unknown }[] {
  return listHooks(events).map(({ event, name, handler }) => ({
    kind: 'hook',
    name,
    handler,
    guard: isGuardEvent(event),
  }));
}

/** Reads the settings files that the client loads, in ascending order of precedence. */
export function readSettingsFiles({ files, launch, root, inheritedRoot }: SessionContext): SettingsFile[] {
  const dropInDirectory = join(getManagedDirectory(), 'managed-settings.d');
  const dropInFiles = files
    .list(dropInDirectory)
    .flatMap(({ name }) => (name.endsWith('.json') ? join(dropInDirectory, name) : []));
  const readFiles = (owner: ItemScope, paths: string[]): SettingsFile[] =>
    readExistingFiles(files, owner, isScopeEnabled(launch, owner) ? paths : []);
  const localPaths = [root, inheritedRoot ?? root].map((directory) => join(directory, PERSONAL_SETTINGS_PATH));
  const { path, values } = launch.settings ?? {};
  return [
    ...readFiles('user', [getUserSettingsPath()]),
    ...readFiles('project', [getProjectSettingsPath(root)]),
    ...readFiles('local', localPaths),
    ...(values ? [createSettingsFile('flag', path, values)] : readFiles('flag', path ? [path] : [])),
    ...readFiles('managed', [getManagedSettingsPath(), ...dropInFiles]),
  ];
}

/** Returns `enabledPlugins` of the added directories, the only setting that the client takes from them. */
export function readAddedPluginSettings(context: SessionContext): JsonObject {
  const { files, launch } = context;
  const settingsFiles = listAddedDirectories(context)
    .flatMap((directory) => readDirectorySettings(files, directory))
    .filter(({ owner }) => isScopeEnabled(launch, owner));
  return asObject(mergeSettingsFiles(settingsFiles).enabledPlugins);
}

/** Reads the shared and the local settings of `directory`, which need not be the session's root. */
export function readDirectorySettings(files: FileTree, directory: string): SettingsFile[] {
  return [
    ...readExistingFiles(files, 'project', [getProjectSettingsPath(directory)]),
    ...readExistingFiles(files, 'local', [join(directory, PERSONAL_SETTINGS_PATH)]),
  ];
}

function readExistingFiles(files: FileTree, owner: ItemScope, paths: string[]): SettingsFile[] {
  return [...new Set(paths)]
    .filter((file) => tryReadText(file, files)?.trim())
    .map((file) => createSettingsFile(owner, file, readJson(files, file)));
}

function createSettingsFile(owner: ItemScope, file: string | undefined, content: JsonObject | undefined): SettingsFile {
  const declaredValues = content ?? {};
  // The client drops only the invalid keys of managed settings.
  const fatalIssue = owner === 'managed' && content ? undefined : findFatalIssue(content);
  const getAppliedValues = (): JsonObject => {
    const { deny, ask } = asObject(declaredValues.permissions);
    if (fatalIssue) return { permissions: { deny: toStringList(deny), ask: toStringList(ask) } };
    if (owner !== 'project' && owner !== 'local') return declaredValues;
    return filterProjectSettings(declaredValues, owner === 'project' ? 'shared' : 'local');
  };
  return { owner, file, declaredValues, values: getAppliedValues(), fatalIssue };
}

export function describeVoidedFile(file: SettingsFile): Cause | undefined {
  const issue = file.fatalIssue;
  if (!issue) return undefined;
  const description = `the settings file is invalid: ${(issue.fileIgnoredCause ?? issue.message).replace(/\.$/, '')}`;
  return { type: 'voided', description, origin: toOrigin(file) };
}

/** The result is shared between calls with the same array, and must not be modified. */
export function mergeSettingsFiles(settingsFiles: readonly SettingsFile[]): JsonObject {
  return mergedSettingsCache.getOrInsertComputed(settingsFiles, () =>
    mergeSettings(settingsFiles.map(({ values }) => ({ value: values }))),
  );
}
