import { homedir } from 'node:os';
import { resolve } from 'node:path';
import type { Condition } from '../source/model.ts';
import { normalizeUnicode } from '../source/names.ts';
import type { Project } from '../state/project.ts';
import { ignoreReadErrors, resolveRealPath } from '../system/files.ts';
import { runGit } from '../system/git.ts';
import { compileGlob } from '../util/glob.ts';

const gitOutputCache = new WeakMap<Project, Map<string, string>>();

/** Whether the `when` condition holds in `project`. Git runs at most once for remotes, and once for the branch. */
export function matchesCondition(project: Project, { subject, pattern }: Condition): boolean {
  if (subject === 'path') return matchesPath(project, pattern);
  if (!project.isInGit) return false;
  if (subject === 'branch') {
    const branch = queryGit(project, 'branch --show-current').trim();
    return branch !== '' && compileGlob(pattern)(normalizeUnicode(branch));
  }
  const matches = compileGlob(normalizeRemote(pattern), { ignoreCase: true });
  const urls = queryGit(project, 'remote --verbose').match(/(?<=\t).+(?= \(fetch\))/g) ?? [];
  return urls.some((url) => matches(normalizeRemote(url)));
}

/** A linked worktree also matches by the path of its main checkout. */
function matchesPath({ root, clientProjectPath, prefix }: Project, pattern: string): boolean {
  const toPosixPath = (path: string): string =>
    normalizeUnicode(process.platform === 'win32' ? path.replaceAll('\\', '/') : path);
  // As in git's includeIf, a trailing slash stands for the whole tree.
  const segments = toPosixPath(pattern).replace(/\/$/, '/**').split('/');
  const wildcardIndex = segments.findIndex((segment) => /[*?[]/.test(segment));
  const literalSegments = segments.splice(0, wildcardIndex < 0 ? segments.length : wildcardIndex);
  // Roots are real paths, so the links in the literal part are resolved too.
  const directory = `${literalSegments.join('/').replace(/^~/, homedir)}/`;
  const realDirectory = ignoreReadErrors(() => resolveRealPath(resolve(directory))) ?? directory;
  const escapedDirectory = toPosixPath(realDirectory).replace(/\/$/, '').replace(/[*?[]/g, '[$&]');
  const matches = compileGlob([...(literalSegments.length > 0 ? [escapedDirectory] : []), ...segments].join('/'), {
    ignoreCase: process.platform !== 'linux',
  });
  return [root, resolve(clientProjectPath, prefix)]
    .map(toPosixPath)
    .some((path) => matches(path) || (segments.at(-1) === '**' && matches(`${path}/`)));
}

/** Reduces the HTTPS, SSH and scp-like forms of a URL to `host/path`. */
export function normalizeRemote(url: string): string {
  const [, authority, path] = /^[\w+]+:\/\/([^/]*)(.*)$/.exec(url) ?? /^([^/:]+):(.*)$/.exec(url) ?? [];
  const location =
    authority === undefined ? url : `${authority.replace(/^.*@|:\d+$/g, '')}/${path?.replace(/^\//, '')}`;
  return location.replace(/(\.git)?\/?$/, '');
}

function queryGit(project: Project, command: string): string {
  return gitOutputCache
    .getOrInsertComputed(project, () => new Map())
    .getOrInsertComputed(command, () => runGit(project.worktreeRoot, command.split(' ')).toString());
}
