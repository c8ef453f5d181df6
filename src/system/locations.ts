import { homedir } from 'node:os';
import { isAbsolute, join } from 'node:path';
import { isInside, listAncestorDirectories, toRelativePath } from '../util/paths.ts';
import { statIfExists } from './files.ts';

/** Replaces the home directory in `path` with `~`, for display. */
export function abbreviateHome(path: string): string {
  return isAbsolute(path) && isInside(homedir(), path) ? `~/${toRelativePath(homedir(), path)}` : path;
}

/** Returns the path of the directory `name` in the hatrack package. */
export function getPackageDirectory(name: 'profiles' | 'templates'): string {
  const packageRoot = listAncestorDirectories(import.meta.dirname).find((directory) =>
    statIfExists(join(directory, 'package.json')),
  );
  return join(packageRoot ?? '', name);
}

export function getUserCacheDirectory(): string {
  const { XDG_CACHE_HOME = '' } = process.env;
  return join(isAbsolute(XDG_CACHE_HOME) ? XDG_CACHE_HOME : join(homedir(), '.cache'), 'hatrack');
}

/** Returns the directory of hatrack's state that belongs to no single project. */
export function getUserStateDirectory({ XDG_STATE_HOME = '' }: NodeJS.ProcessEnv = process.env): string {
  return join(isAbsolute(XDG_STATE_HOME) ? XDG_STATE_HOME : join(homedir(), '.local', 'state'), 'hatrack');
}
