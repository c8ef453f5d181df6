import { dirname, join } from 'node:path';
import { getPluginShortName } from '../claude/aliases.ts';
import { ignoreSourceComment } from '../documents/source-comment.ts';
import { listExecutedFiles } from '../guards/executed-files.ts';
import { listWrappers } from '../guards/wrappers.ts';
import { hashJson } from '../util/json.ts';
import { isInside, toRelativePath } from '../util/paths.ts';
import type { FileTree } from './file-tree.ts';
import type { EffectiveSession, SessionGuard } from './model.ts';
import { getProjectFileReader } from './resolve-guards.ts';

/** A file or server that a guard runs. A file's `name` is from `formatFileName`. */
export interface GuardInput {
  kind: 'file' | 'server';
  name: string;
}

/** Lists the files and servers that `guard` of `before` runs, and that differ in `after`. */
export function listChangedGuardInputs(
  guard: SessionGuard,
  before: EffectiveSession,
  after: EffectiveSession,
): GuardInput[] {
  if (guard.kind !== 'hook' && guard.kind !== 'module') return [];
  const hashServer = (session: EffectiveSession, name: string): string =>
    hashJson([session.listItems(['mcp']).find((item) => item.name === name && item.status === 'loaded')?.definition]);
  const servers = guard
    .listDependencies()
    .filter(({ kind, name }) => kind === 'mcp' && hashServer(before, name) !== hashServer(after, name));
  const changedFiles = listGuardFiles(guard, before, after).filter((path) => isFileChanged(path, before, after));
  const paths = [...new Set([...changedFiles, ...listChangedWrappers(guard, before, after)])];
  return [
    ...servers.map(({ name }): GuardInput => ({ kind: 'server', name })),
    ...paths.map((path): GuardInput => ({ kind: 'file', name: formatFileName(path, [before]) })),
  ];
}

/** Of a task file, only the part that the guard's task can use is compared. */
function listChangedWrappers({ value }: SessionGuard, before: EffectiveSession, after: EffectiveSession): string[] {
  const nextWrappers = listWrappers([value], getProjectFileReader(after));
  return listWrappers([value], getProjectFileReader(before))
    .filter(
      ({ path, text }) =>
        !path.startsWith('.claude/') && !nextWrappers.some((next) => next.path === path && next.text === text),
    )
    .map(({ path }) => join(before.context.root, path))
    .filter((path) => isFileChanged(path, before, after));
}

/**
 * A guard may run any file of its plugin, or of a skill that it needs, except the Markdown. That includes a file that
 * only `after` has, which can shadow a module.
 */
function listGuardFiles(guard: SessionGuard, session: EffectiveSession, after: EffectiveSession): string[] {
  const { files, root } = session.context;
  const listCode = (directory: string): string[] =>
    [files, after.context.files].flatMap((tree) => listFiles(tree, directory)).filter((path) => !path.endsWith('.md'));
  const selectExisting = (path: string | undefined): string[] => (path && files.stat(path) ? [path] : []);
  const pluginDirectory = session.listItems(['plugin']).find(({ name }) => name === guard.origin.plugin)?.file;
  return [
    ...(pluginDirectory ? listCode(pluginDirectory) : []),
    ...guard
      .listDependencies()
      .flatMap(({ kind, file }) => (kind === 'skill' && file ? listCode(dirname(file)) : selectExisting(file))),
    ...listExecutedFiles(guard.value).flatMap(({ path }) => selectExisting(join(root, path))),
  ];
}

/** Returns `path` relative to the root of `sessions`, or as `plugin:<name>/<path>` if it is in one of their plugins. */
export function formatFileName(path: string, sessions: [EffectiveSession, ...EffectiveSession[]]): string {
  const plugin = sessions
    .flatMap((session) => session.listItems(['plugin']))
    .find(({ file }) => file && isInside(file, path));
  return plugin?.file
    ? `plugin:${getPluginShortName(plugin.name)}/${toRelativePath(plugin.file, path)}`
    : toRelativePath(sessions[0].context.root, path);
}

/** Whether the content or the executable bit of `path` differs between the sessions. */
export function isFileChanged(path: string, before: EffectiveSession, after: EffectiveSession): boolean {
  const [previous, next] = [before.context.files, after.context.files];
  return (
    previous.stat(path)?.isExecutable !== next.stat(path)?.isExecutable ||
    ignoreSourceComment(path, previous.read(path)) !== ignoreSourceComment(path, next.read(path))
  );
}

/** Lists the files under `directory`, without following symlinks to directories. */
export function listFiles(files: FileTree, directory: string): string[] {
  return files.list(directory).flatMap(({ name, type }) => {
    const path = join(directory, name);
    if (type === 'directory') return listFiles(files, path);
    return files.stat(path)?.type === 'file' ? path : [];
  });
}
