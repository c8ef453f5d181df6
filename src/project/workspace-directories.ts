import type { SourceOptions } from '../source/model.ts';
import { runGit } from '../system/git.ts';
import type { RootLocation } from '../util/git-types.ts';
import { compileGlob } from '../util/glob.ts';
import { listPathPrefixes } from '../util/paths.ts';
import type { Discovery } from './discover.ts';

const directoryCache = new WeakMap<Discovery, Map<string, string[]>>();

/**
 * Lists the root-relative directories that match `[options] workspaces`. A directory counts only if git lists a file in
 * it outside `.claude/`, so that every clone has the same directories, and the outputs do not keep a removed one alive.
 */
export function listWorkspaceDirectories(
  { root, isInGit }: RootLocation,
  discovery: Discovery,
  { workspaces }: SourceOptions,
): string[] {
  if (!workspaces || !isInGit) return [];
  const cache = directoryCache.getOrInsertComputed(discovery, () => new Map());
  return cache.getOrInsertComputed(workspaces.patterns.join('\0'), () => findDirectories(root, workspaces.patterns));
}

function findDirectories(root: string, patterns: string[]): string[] {
  const pathspecs = patterns.map((pattern) => `:(literal)${pattern.replace(/[^/]*[*?[].*/s, '') || '.'}`);
  const listing = runGit(root, ['ls-files', '-z', '--cached', '--others', '--exclude-standard', '--', ...pathspecs]);
  // Git lists a nested repository with a trailing slash, and a submodule like a file.
  const parentDirectories = new Set(
    listing
      .toString()
      .split('\0')
      .filter((path) => !/(^|\/)\.(claude|hatrack|hatrack\.local)\//.test(path))
      .map((path) => path.slice(0, Math.max(path.lastIndexOf('/', path.length - 2), 0))),
  );
  const matchers = patterns.map((pattern) => compileGlob(pattern));
  const directories = new Set([...parentDirectories].filter(Boolean).flatMap(listPathPrefixes));
  return [...directories].filter((directory) => matchers.some((matches) => matches(directory))).sort();
}
