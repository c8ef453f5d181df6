import { isAbsolute, resolve } from 'node:path';
import type { Project } from '../state/project.ts';
import { lstatIfExists, realPathIfExists } from '../system/files.ts';
import { toRelativePath } from '../util/paths.ts';

/**
 * Converts `argument` to a root-relative path. It is relative to the working directory if it exists there, else to
 * `root`.
 */
export function resolvePathArgument({ root }: Project, argument: string): string {
  const pathFromCwd = resolve(realPathIfExists('.') ?? '.', argument);
  const path = lstatIfExists(pathFromCwd) || isAbsolute(argument) ? pathFromCwd : resolve(root, argument);
  const relativePath = toRelativePath(root, path);
  return relativePath.startsWith('..') ? toRelativePath(root, realPathIfExists(path) ?? path) : relativePath;
}

/** Whether `path` equals the root-relative `argumentPath` or is inside it. */
export function matchesPathArgument(project: Project, argumentPath: string, path: string): boolean {
  const relativePath = isAbsolute(path) ? toRelativePath(project.root, path) : path;
  return argumentPath === '' || relativePath === argumentPath || relativePath.startsWith(`${argumentPath}/`);
}

/**
 * Returns `path` with `suffix` before its extension, numbered until no such file exists, because `mv` would overwrite
 * it.
 */
export function findUnusedName(root: string, path: string, suffix: string): string {
  for (let attempt = 1; ; attempt++) {
    const name = path.replace(/(?<=[^\\/])(\.\w+)?$/, `-${suffix}${attempt > 1 ? attempt : ''}$1`);
    if (!lstatIfExists(resolve(root, name))) return name;
  }
}
