import { dirname, join } from 'node:path';
import { createHookDependencyTest, listCalledServers } from '../guards/dependencies.ts';
import { type Guard, listFrontmatterGuards, listGuards, listPluginHookGuards } from '../guards/guards.ts';
import { listHooks } from '../guards/hooks.ts';
import type { ProjectFileReader } from '../guards/wrappers.ts';
import { getValueAt, hashJson } from '../util/json.ts';
import type { FileTree } from './file-tree.ts';
import type { InstalledPlugin } from './inventory/installed-plugins.ts';
import { findSkills, isFile, tryReadText } from './inventory/lenient-reads.ts';
import { readHookDocuments } from './inventory/plugin-items.ts';
import { describeVoidedFile } from './inventory/settings.ts';
import {
  type Cause,
  describeShadowing,
  type EffectiveSession,
  type GuardDependency,
  type Origin,
  type SessionGuard,
  type SessionHook,
  type SettingsFile,
  toActivation,
  toOrigin,
} from './model.ts';

/** Lists the hooks of the settings files of `session` and of `plugins`. */
export function resolveHooks(session: EffectiveSession, plugins: InstalledPlugin[]): SessionHook[] {
  const createHooks = (hooksByEvent: unknown, origin: Origin, cause: Cause | undefined): SessionHook[] =>
    listHooks(hooksByEvent).map((hook) => ({
      ...hook,
      ...toActivation(origin, cause ?? findHookCause(session, origin, hook.handler)),
    }));
  return [
    ...session.settingsFiles.flatMap((file) => createHooks(file.declaredValues.hooks, file, describeVoidedFile(file))),
    ...listPluginHookFiles(session, plugins).flatMap(({ value, origin, cause }) =>
      createHooks(value.hooks ?? value, origin, cause),
    ),
  ];
}

/** The client keeps the deny rules of only some voided files, so no guard of a voided file counts as active. */
export function resolveSettingsGuards(session: EffectiveSession): SessionGuard[] {
  return session.settingsFiles.flatMap((file) =>
    listGuards(file.declaredValues).map((guard) =>
      createGuard(session, guard, file, describeVoidedFile(file) ?? findSettingCause(session, file, guard)),
    ),
  );
}

export function resolvePluginGuards(session: EffectiveSession, plugins: InstalledPlugin[]): SessionGuard[] {
  return listPluginHookFiles(session, plugins).flatMap(({ name, owner, dependencies, value, origin, cause }) =>
    listPluginHookGuards(value).map((guard) => ({
      ...createGuard(session, { ...guard, id: `plugin:${name}:${guard.id}` }, origin, cause),
      pluginOwner: owner,
      pluginDependencies: dependencies,
    })),
  );
}

export function resolveItemGuards(session: EffectiveSession): SessionGuard[] {
  return session.listItems(['skill', 'command', 'agent']).flatMap((item) =>
    listFrontmatterGuards(item.file && tryReadText(item.file, session.context.files)).map((guard) => ({
      ...createGuard(session, { ...guard, id: `${item.kind}:${item.name}:${guard.id}` }, item, item.cause),
      item,
    })),
  );
}

function createGuard(session: EffectiveSession, guard: Guard, origin: Origin, cause: Cause | undefined): SessionGuard {
  const isHook = guard.kind === 'hook' || guard.kind === 'module';
  return {
    ...guard,
    ...toActivation(origin, cause ?? (isHook ? findHookCause(session, origin, guard.value) : undefined)),
    listDependencies: () => (guard.kind === 'hook' ? listHookDependencies(session, origin, guard.value) : []),
  };
}

function listPluginHookFiles(session: EffectiveSession, plugins: InstalledPlugin[]) {
  const causes = new Map(session.listItems(['plugin']).map(({ name, cause }) => [name, cause]));
  // Of the loaded plugins with one name, only the first that has hooks runs them.
  const shadowingCauses = new Map<string, Cause>();
  return plugins.flatMap((plugin) => {
    const { id, name, owner, directory, dependencies } = plugin;
    const documents = readHookDocuments(plugin);
    const cause = causes.get(id) ?? shadowingCauses.get(name);
    if (!cause && documents.some(({ value }) => listHooks(value.hooks ?? value).length > 0))
      shadowingCauses.set(name, describeShadowing(`plugin ${id}`, { owner, file: directory }));
    return documents.map(({ file, value }) => ({
      name,
      owner,
      dependencies,
      value,
      origin: { owner: 'plugin', file, plugin: id } satisfies Origin,
      cause,
    }));
  });
}

/** Returns the settings file with the highest precedence that sets the key path `keys`. */
function findDecidingFile(settingsFiles: SettingsFile[], keys: string[]): SettingsFile | undefined {
  return settingsFiles.findLast(({ values }) => getValueAt(values, keys) !== undefined);
}

/** Returns the managed settings file that sets `key` to true, if there is one. */
function findManagedRestriction({ settingsFiles }: EffectiveSession, key: string): SettingsFile | undefined {
  const file = findDecidingFile(settingsFiles, [key]);
  return file?.owner === 'managed' && file.values[key] === true ? file : undefined;
}

/** Returns why the hook `handler` of `origin` does not run, or passes every call. */
function findHookCause(session: EffectiveSession, { owner }: Origin, handler: unknown): Cause | undefined {
  const disablingFile = findDecidingFile(session.settingsFiles, ['disableAllHooks']);
  if (disablingFile?.values.disableAllHooks === true && (owner !== 'managed' || disablingFile.owner === 'managed'))
    return { type: 'hooks-disabled', description: 'disableAllHooks is set', origin: toOrigin(disablingFile) };
  const restrictingFile = findManagedRestriction(session, 'allowManagedHooksOnly');
  if (restrictingFile && owner !== 'managed')
    return { type: 'hooks-disabled', description: 'allowManagedHooksOnly is set', origin: toOrigin(restrictingFile) };
  for (const name of listCalledServers([handler])) {
    const servers = session.listItems(['mcp']).filter((server) => server.name === name);
    if (servers.some(({ status }) => status === 'loaded')) continue;
    const description = `MCP server "${name}" is ${servers.length > 0 ? 'disabled' : 'not defined'}`;
    return { type: 'missing-server', description, origin: servers[0]?.cause?.origin };
  }
  return undefined;
}

/** Returns why the rule or sandbox value `guard` in `file` does not apply. */
function findSettingCause(session: EffectiveSession, file: SettingsFile, guard: Guard): Cause | undefined {
  const { kind, keys, value } = guard;
  if (kind === 'deny' || kind === 'ask') {
    const restrictingFile = findManagedRestriction(session, 'allowManagedPermissionRulesOnly');
    return restrictingFile && file.owner !== 'managed'
      ? { type: 'ignored', description: 'allowManagedPermissionRulesOnly is set', origin: toOrigin(restrictingFile) }
      : undefined;
  }
  // The client confines file access if any settings file does.
  if (keys[0] === 'permissions') return undefined;
  const effectiveValues = [getValueAt(session.settings, keys) ?? []].flat();
  if (kind !== 'sandbox' || effectiveValues.some((member) => hashJson([member]) === hashJson([value])))
    return undefined;
  const decidingFile = findDecidingFile(session.settingsFiles, keys);
  return decidingFile && decidingFile !== file
    ? { type: 'overridden', description: `${keys.join('.')} has another value`, origin: toOrigin(decidingFile) }
    : { type: 'ignored', description: `Claude Code ignores ${keys.join('.')} there`, origin: toOrigin(file) };
}

/** Returns the reader for the wrappers that the hooks of `session` run. */
export function getProjectFileReader({ context: { files, root } }: EffectiveSession): ProjectFileReader {
  return (path) => files.read(join(root, path));
}

function listHookDependencies(session: EffectiveSession, origin: Origin, hook: unknown): GuardDependency[] {
  const { files, root } = session.context;
  // A session in a subdirectory or worktree can run the scripts beside the local settings that it inherits.
  const directories = new Set([join(root, '.claude')]);
  if (origin.owner === 'local' && origin.file) directories.add(dirname(origin.file));
  const projectItems = [...(origin.owner === 'plugin' ? [] : directories)].flatMap((directory) => {
    const scripts = listScripts(files, join(directory, 'hooks'));
    const skills = findSkills(files, join(directory, 'skills')).map(({ parts, file }) => ({
      kind: 'skill',
      name: parts.join('/'),
      file,
    }));
    const readableScripts = scripts.map(({ name, file }) => ({ name, read: () => files.read(file) }));
    return [...scripts, ...skills].filter(
      createHookDependencyTest([hook], readableScripts, getProjectFileReader(session)),
    );
  });
  return [...listCalledServers([hook]).map((name) => ({ kind: 'mcp', name })), ...projectItems];
}

/** Lists the files under `directory`, without following symlinks to directories. */
function listScripts(files: FileTree, directory: string, prefix = ''): Required<GuardDependency>[] {
  return files.list(directory).flatMap(({ name, type }) => {
    const file = join(directory, name);
    if (type === 'directory') return listScripts(files, file, `${prefix}${name}/`);
    return isFile(files, file) ? { kind: 'script', name: prefix + name, file } : [];
  });
}
