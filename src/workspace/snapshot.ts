import type { Stats } from 'node:fs';
import { basename, dirname, extname, join, resolve, sep } from 'node:path';
import { isWholeFileOnly } from '../claude/project-paths.ts';
import type { Document } from '../documents/document.ts';
import { openDocument } from '../documents/open.ts';
import { isTeamInstructions } from '../ownership/audience.ts';
import type { Destination, ObservedFile } from '../ownership/destination.ts';
import type { Address } from '../ownership/entries.ts';
import { LAYERS } from '../ownership/layers.ts';
import {
  listDirectory,
  listTree,
  lstatIfExists,
  readFile,
  readLink,
  readTextBytes,
  realPathIfExists,
} from '../system/files.ts';
import type { GitView } from '../system/git.ts';
import { createContentReader } from '../system/large-files.ts';
import type { Content } from '../util/content.ts';
import { getErrorCode, MalformedDocumentError } from '../util/errors.ts';
import { HATRACK_DIRECTORY, isInPersonalDirectory } from '../util/file-names.ts';
import type { RootLocation } from '../util/git-types.ts';
import { memoizeByPath } from '../util/memoize.ts';
import { isInWorktree, listPathPrefixes, toRelativePath } from '../util/paths.ts';

export interface Snapshot {
  getProjectFile: (path: string) => Destination;
  /** Returns a file of a layer in the home directory. */
  getHomeFile: (path: string) => Destination;
  /** Reads the file or symbolic link at `realPath`, without following it. */
  readFile: (realPath: string) => ObservedFile | undefined;
  /** Whether the file at `realPath` is neither tracked nor ignored. */
  isUntracked: (realPath: string) => boolean;
  /** The repository paths of the targets of the symbolic links that were followed. */
  linkedDirectories: Set<string>;
}

/** A root-relative path after following the symbolic links in it. */
interface ResolvedPath {
  repositoryPath: string;
  stats: Stats | undefined;
  isLink: boolean;
  /** The last symbolic link that was followed. */
  symlink?: Destination['symlink'];
  /** The repository path of the nearest existing ancestor directory. */
  existingParent: string;
  blockers: string[];
  error?: string;
  invalidLink?: string;
}

type SnapshotLocation = Pick<RootLocation, 'root' | 'worktreeRoot' | 'prefix'>;

/** Resolves root-relative paths, and caches their directories. It follows only symbolic links within the worktree. */
class PathResolver {
  readonly linkTargets = new Set<string>();
  readonly #directories = new Map<string, ResolvedPath>();
  readonly #worktreeRoot: string;
  readonly #git: GitView | undefined;

  constructor({ root, worktreeRoot, prefix }: SnapshotLocation, git: GitView | undefined) {
    this.#worktreeRoot = worktreeRoot;
    this.#git = git;
    const repositoryPath = prefix.slice(0, -1);
    this.#directories.set('', {
      repositoryPath,
      stats: lstatIfExists(root),
      isLink: false,
      existingParent: '',
      blockers: [],
    });
  }

  resolvePath(path: string): ResolvedPath {
    const slashIndex = path.lastIndexOf('/');
    const parentPath = path.slice(0, Math.max(slashIndex, 0));
    const parent = this.#directories.getOrInsertComputed(parentPath, () => this.resolvePath(parentPath));
    const repositoryPath = (parent.repositoryPath && `${parent.repositoryPath}/`) + path.slice(slashIndex + 1);
    const blockers = parent.stats?.isDirectory() === false ? [parent.repositoryPath] : parent.blockers;
    if (parent.error || !parent.stats?.isDirectory())
      return { ...parent, repositoryPath, stats: undefined, isLink: false, blockers };
    const stats = lstatIfExists(`${this.#worktreeRoot}/${repositoryPath}`);
    const resolved = {
      repositoryPath,
      stats,
      isLink: false,
      symlink: parent.symlink,
      existingParent: parent.repositoryPath,
      blockers,
    };
    if (stats?.isSymbolicLink())
      return this.#followLink(path, resolved, resolveLinkTarget(join(this.#worktreeRoot, repositoryPath)));
    const gitStatus = this.#git?.getStatus(repositoryPath);
    if (gitStatus === 'repository') return { ...resolved, error: `${path} is another git repository` };
    return gitStatus === 'tracked link' && stats?.isFile() ? this.#followPlainTextLink(path, resolved) : resolved;
  }

  /**
   * The team's instructions go to the link's target, as on every other machine. Any other link is rejected, because the
   * client would not find the guards behind it.
   */
  #followPlainTextLink(path: string, link: ResolvedPath): ResolvedPath {
    const linkPath = join(this.#worktreeRoot, link.repositoryPath);
    const target = isTeamInstructions(path) && readPlainTextLink(linkPath);
    if (
      !target ||
      !isInWorktree(this.#worktreeRoot, target) ||
      this.#git?.getStatus(toRelativePath(this.#worktreeRoot, target)) !== 'tracked'
    )
      return { ...link, error: describePlainTextLink(path) };
    const { symlink, ...resolved } = this.#followLink(path, link, target);
    return { ...resolved, symlink: symlink && { ...symlink, isPlainText: true } };
  }

  #followLink(path: string, link: ResolvedPath, target: string | undefined): ResolvedPath {
    const git = this.#git;
    if (!target) return rejectLink(path, link, 'a broken link');
    if (!isInWorktree(this.#worktreeRoot, target))
      return rejectLink(path, link, 'a link that points outside the repository');
    const repositoryPath = toRelativePath(this.#worktreeRoot, target);
    if (listPathPrefixes(repositoryPath).some((prefix) => git?.getStatus(prefix) === 'repository'))
      return rejectLink(path, link, 'a link into another git repository');
    this.linkTargets.add(repositoryPath);
    const symlink: Destination['symlink'] = { path, gitStatus: git ? git.getStatus(link.repositoryPath) : 'untracked' };
    return { ...link, repositoryPath, stats: lstatIfExists(target), isLink: true, symlink };
  }
}

export function describePlainTextLink(path: string): string {
  return `${path} is a link that git checked out as plain text, because core.symlinks is false`;
}

/** Returns the real path that the content of `linkPath` names, if that path exists. */
function readPlainTextLink(linkPath: string): string | undefined {
  const text = readFile(linkPath).toString();
  return /^[^\0\n]{1,255}$/.test(text) ? realPathIfExists(resolve(dirname(linkPath), text)) : undefined;
}

function rejectLink(path: string, link: ResolvedPath, description: string): ResolvedPath {
  return { ...link, error: `${path} is ${description}`, invalidLink: path };
}

/** Creates a lazy view of the project's files, in which each destination is read at most once. */
export function createSnapshot(location: SnapshotLocation, git: GitView | undefined): Snapshot {
  const { worktreeRoot, prefix } = location;
  const resolver = new PathResolver(location, git);
  const readContent = createContentReader();
  const realPathPrefix = join(worktreeRoot, '/');
  const rootPath = prefix.slice(0, -1);
  const isEmptyDirectory = memoizeByPath((path) => listDirectory(join(worktreeRoot, path)).length === 0);
  const readDestination = (path: string, realPath: string, stats: Stats): Content | undefined =>
    isWholeFileOnly(path) ? readContent(realPath, stats.size, path) : readTextBytes(realPath, stats);

  function inspectProjectFile(path: string): Destination {
    const resolved = resolver.resolvePath(path);
    const { repositoryPath, stats, isLink, symlink, existingParent, invalidLink } = resolved;
    const realPath = repositoryPath ? realPathPrefix + repositoryPath.replaceAll('/', sep) : worktreeRoot;
    const error = resolved.error ?? findLinkTargetError(path, repositoryPath, prefix);
    const fileStats = !error && stats?.isFile() ? stats : undefined;
    const blockers =
      stats && !fileStats ? listBlockers(repositoryPath, realPath, !error && stats.isDirectory()) : resolved.blockers;
    const hasEmptyParent = !stats && existingParent !== rootPath && isEmptyDirectory(existingParent);
    return {
      realPath,
      repositoryPath,
      content: fileStats && readDestination(path, realPath, fileStats),
      mode: fileStats && fileStats.mode & 0o7777,
      isLink,
      symlink,
      isOutsideItem: symlink && isOutsideItem(resolver, path),
      gitStatus: error ? undefined : git?.getStatus(repositoryPath),
      emptyParentDirectory: hasEmptyParent ? existingParent : undefined,
      blockers,
      error,
      invalidLink,
    };
  }

  return {
    getProjectFile: memoizeByPath(inspectProjectFile),
    getHomeFile: memoizeByPath(inspectClientFile),
    readFile(realPath): ObservedFile | undefined {
      const stats = lstatIfExists(realPath);
      if (stats?.isSymbolicLink()) return { content: readLink(realPath), mode: undefined, isLink: true };
      if (!stats?.isFile()) return undefined;
      return { content: readContent(realPath, stats.size), mode: stats.mode & 0o7777, isLink: false };
    },
    isUntracked: (realPath) =>
      git?.getStatus(realPath.slice(realPathPrefix.length).replaceAll(sep, '/')) === 'untracked',
    linkedDirectories: resolver.linkTargets,
  };
}

/** Returns the repository paths that block a file at `repositoryPath`: the files in a directory there, or else itself. */
function listBlockers(repositoryPath: string, realPath: string, isDirectory: boolean): string[] {
  const files = isDirectory ? listTree(realPath) : [];
  return files.length > 0 ? files.map((file) => `${repositoryPath}/${file}`) : [repositoryPath];
}

/** With a link such as `.claude/skills → ../src`, a cloned lock must not be able to claim arbitrary files as an item's. */
function isOutsideItem(resolver: PathResolver, path: string): boolean {
  const skillDirectory = /^\.claude\/skills\/[^/]+\//.exec(path)?.[0];
  return skillDirectory ? !resolver.resolvePath(`${skillDirectory}SKILL.md`).stats : !path.endsWith('.md');
}

export function getDestination(snapshot: Snapshot, address: Pick<Address, 'layer' | 'path'>): Destination {
  return LAYERS[address.layer].root === 'home'
    ? snapshot.getHomeFile(address.path)
    : snapshot.getProjectFile(address.path);
}

/** Returns a function that reads the current content at an address. It returns undefined for a malformed file. */
export function createEntryReader(snapshot: Snapshot): (address: Address) => Content | undefined {
  const documents = new Map<string, Document>();
  return (address) => {
    try {
      const key = `${address.selector.type === 'file'}${address.path}`;
      return documents
        .getOrInsertComputed(key, () => openDocument(address, getDestination(snapshot, address).content))
        .read(address.selector);
    } catch (error) {
      if (error instanceof MalformedDocumentError) return undefined;
      throw error;
    }
  };
}

function inspectClientFile(path: string): Destination {
  const realPath = realPathIfExists(path) ?? path;
  const stats = lstatIfExists(realPath);
  const content = stats && readTextBytes(realPath, stats);
  const mode = stats ? stats.mode & 0o7777 : 0o600;
  return {
    realPath,
    repositoryPath: undefined,
    content,
    mode,
    isLink: false,
    gitStatus: undefined,
    blockers: [],
    error: undefined,
  };
}

/** Returns the real path of the target of `link`. The target may be missing if its directory exists. */
function resolveLinkTarget(link: string): string | undefined {
  try {
    const realPath = realPathIfExists(link);
    if (realPath) return realPath;
    const target = resolve(dirname(link), readLink(link));
    const directory = realPathIfExists(dirname(target));
    return directory && !lstatIfExists(join(directory, basename(target)))
      ? join(directory, basename(target))
      : undefined;
  } catch (error) {
    if (getErrorCode(error) === 'ELOOP') return undefined;
    throw error;
  }
}

/** Returns an error if links resolve `path` to a file of another type or purpose. A link that only renames it is valid. */
function findLinkTargetError(path: string, repositoryPath: string, prefix: string): string | undefined {
  if (repositoryPath === prefix + path) return undefined;
  const target = repositoryPath.toLowerCase();
  const isInHatrackDirectory =
    target.split('/').includes(HATRACK_DIRECTORY) && !path.startsWith(`${HATRACK_DIRECTORY}/`);
  const isOtherType = extname(target) !== extname(path).toLowerCase() && !/^\.[^.]+rules$/.test(basename(target));
  const isOtherConfig =
    basename(repositoryPath) !== basename(path) && /^(settings|package(-lock)?|tsconfig)\.json$/.test(basename(target));
  return isInHatrackDirectory || isInPersonalDirectory(target) || isOtherType || isOtherConfig
    ? `${path} resolves through a link to ${repositoryPath.slice(repositoryPath.startsWith(prefix) ? prefix.length : 0)}`
    : undefined;
}
