import { isAbsolute, join, resolve } from 'node:path';
import { getConfigDirectory } from '../../claude/user-paths.ts';
import { getMainPath } from '../../compile/outputs.ts';
import { matchesPathArgument, resolvePathArgument } from '../../project/path-arguments.ts';
import { DIRECTORY_KINDS, KINDS } from '../../source/kinds.ts';
import { findPathError } from '../../source/names.ts';
import type { Project } from '../../state/project.ts';
import { lstatIfExists, realPathIfExists } from '../../system/files.ts';
import { UsageError } from '../../util/errors.ts';
import { isInside, toRelativePath } from '../../util/paths.ts';

/** The parsed arguments of `import`. */
export interface Selection {
  /** Whether there are no arguments, which selects every project path. */
  isImplicit: boolean;
  /** Relative to the project root. */
  paths: string[];
  /** Relative to the user's configuration directory. */
  userPaths: string[];
  servers: string[];
  hasSettings: boolean;
  /** Whether `path`, relative to the project root, is selected or is inside a selected directory. */
  includes: (path: string) => boolean;
}

type ParsedArgument = Partial<{ path: string; userPath: string; server: string; isSettings: boolean }>;

const SERVER_PREFIX = 'mcp:';

export function parseSelection(project: Project, args: string[]): Selection {
  const parsed = args.map((argument) => parseArgument(project, argument));
  const paths = parsed.flatMap(({ path }) => path ?? []);
  const isImplicit = args.length === 0;
  return {
    isImplicit,
    paths,
    userPaths: parsed.flatMap(({ userPath }) => userPath ?? []),
    servers: parsed.flatMap(({ server }) => server ?? []),
    hasSettings: parsed.some(({ isSettings }) => isSettings),
    includes: (path) => isImplicit || paths.some((selected) => matchesPathArgument(project, selected, path)),
  };
}

/** Adds `args` to `selection`. Each is a path relative to the project root, or `mcp:<name>`. */
export function extendSelection(project: Project, selection: Selection, args: string[]): Selection {
  const servers = args
    .filter((argument) => argument.startsWith(SERVER_PREFIX))
    .map((argument) => argument.slice(SERVER_PREFIX.length));
  return {
    ...selection,
    servers: [...selection.servers, ...servers],
    includes: (path) =>
      selection.includes(path) || args.some((argument) => matchesPathArgument(project, argument, path)),
  };
}

function parseArgument(project: Project, argument: string): ParsedArgument {
  if (argument === 'settings') return { isSettings: true };
  if (argument.startsWith(SERVER_PREFIX)) return { server: argument.slice(SERVER_PREFIX.length) };
  const kind = DIRECTORY_KINDS.find((candidate) => argument.startsWith(`${candidate}:`));
  if (kind) {
    const name = argument.slice(kind.length + 1).replaceAll(':', '/');
    const itemPath = getMainPath({ kind, name });
    if (!findPathError(name)) {
      if (lstatIfExists(join(project.root, '.claude', itemPath))) return { path: `.claude/${itemPath}` };
      if (lstatIfExists(join(getConfigDirectory(), itemPath))) return { userPath: itemPath };
    }
    throw new UsageError(
      `There is no ${kind} "${name}" in .claude/${KINDS[kind].directory}/, in the project or the user configuration.`,
    );
  }
  const path = resolvePathArgument(project, argument);
  const absolutePath = resolve(project.root, path);
  if (!lstatIfExists(absolutePath)) throw new UsageError(`${argument} does not exist.`);
  if (!path.startsWith('../') && !isAbsolute(path)) return { path };
  // The configuration directory, or an item in it, may be a symlink into a dotfiles repository.
  for (const directory of [getConfigDirectory(), realPathIfExists(getConfigDirectory()) ?? getConfigDirectory()]) {
    const match = [resolve(argument), absolutePath].find((candidate) => isInside(directory, candidate));
    if (match) return { userPath: toRelativePath(directory, match) };
  }
  return { path };
}
