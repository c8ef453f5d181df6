import type { OmittedFile } from '../../reader/cached-include.ts';
import { findFileNameError, findPathError, normalizeUnicode } from '../../source/names.ts';
import type { GitAddress } from '../../source/syntax/git-address.ts';
import { Refusal } from '../../util/errors.ts';
import { type FetchLimits, formatMebibytes } from './limits.ts';
import { queryGit, readObjects } from './objects.ts';

export interface TreeFile {
  path: string;
  executable: boolean;
  bytes: Buffer;
}

export interface Tree {
  files: TreeFile[];
  omitted: OmittedFile[];
  /** Set if the files come from another repository, which a marketplace names. */
  sourceCommit?: string;
}

interface TreeNode {
  name: string;
  mode: string;
  id: string;
  size: number;
  parent?: TreeNode;
  /** Set only for a directory. */
  children?: Map<string, TreeNode>;
}

/** Resolves `path` relative to `directory`. Returns undefined if it is missing, loops or leaves the commit's tree. */
type PathResolver = (directory: TreeNode, path: string) => TreeNode | undefined;

const DIRECTORY_MODE = '040000';
const SYMLINK_MODE = '120000';
const SUBMODULE_MODE = '160000';
const EXECUTABLE_MODE = '100755';
/** A few small tree objects that refer to each other repeatedly can produce an exponentially large listing. */
const MAX_LISTING_BYTES = 32 * 1024 * 1024;
const MAX_SYMLINK_BYTES = 1024;
const MAX_SYMLINK_HOPS = 40;
/** Names that Windows or macOS can resolve to another file: 8.3 short names, and names with invisible characters. */
const ALIAS_NAME_PATTERN = /^[^.]{1,6}~\d+(\.[^.]{1,3})?$|[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff\ufffd]/;

/**
 * Reads the files under `address.path` in `commit`, with the same result on every platform. A symlink is replaced by
 * its target within the commit, so no symlink is ever written to the cache.
 */
export function readTree(gitDirectory: string, commit: string, address: GitAddress, limits: FetchLimits): Tree {
  const listing = queryGit(gitDirectory, ['ls-tree', '-r', '-t', '-l', '-z', commit], [], MAX_LISTING_BYTES);
  if (!listing)
    throw new Refusal(`${address.canonical} is in a repository whose list of files exceeds the limit of 32 MiB.`);
  const { rootNode, symlinks } = parseTreeListing(listing.toString());
  const resolvePath = createPathResolver(gitDirectory, symlinks);
  const includedDirectory = resolvePath(rootNode, address.path);
  if (!includedDirectory?.children) {
    throw new Refusal(`${address.canonical} does not name a directory in commit ${commit.slice(0, 12)}.`, [
      'Check the value after "path:". It is case-sensitive, and a submodule needs a separate include.',
    ]);
  }
  const { fileNodes, omitted } = collectFileNodes(includedDirectory, resolvePath, address, limits);
  const blobs = readObjects(gitDirectory, fileNodes);
  const files = fileNodes.map(({ path, mode, id }) => ({
    path,
    executable: mode === EXECUTABLE_MODE,
    bytes: blobs.get(id) as Buffer,
  }));
  return { files, omitted };
}

/** Walks `includedDirectory`, following symlinks. Throws if its content exceeds `limits`. */
function collectFileNodes(
  includedDirectory: TreeNode,
  resolvePath: PathResolver,
  address: GitAddress,
  limits: FetchLimits,
): { fileNodes: (TreeNode & { path: string })[]; omitted: OmittedFile[] } {
  const createLimitError = (limit: string): Refusal =>
    new Refusal(`${address.canonical} exceeds the limit of ${limit} for an include.`, [
      'Include a smaller directory, with path:/directory after the "#".',
    ]);
  const fileNodes: (TreeNode & { path: string })[] = [];
  const omitted: OmittedFile[] = [];
  const ancestors = new Set<TreeNode>();
  let nodeCount = 0;
  let totalBytes = 0;
  const visitDirectory = (directory: TreeNode, prefix: string): void => {
    const foldedNames = new Set<string>();
    ancestors.add(directory);
    for (const child of directory.children?.values() ?? []) {
      if (++nodeCount > limits.maxTreeEntries) throw createLimitError(`${limits.maxTreeEntries} files and directories`);
      const name = normalizeUnicode(child.name);
      const path = prefix + name;
      const foldedName = name.toLowerCase().toUpperCase();
      const node = child.mode === SYMLINK_MODE ? resolvePath(directory, child.name) : child;
      const reason = findOmissionReason(name, path, foldedNames.has(foldedName), node);
      foldedNames.add(foldedName);
      if (reason || !node || ancestors.has(node)) {
        omitted.push({ path, reason: reason ?? 'is a link that is broken, loops, or leads out of the repository' });
      } else if (node.children) {
        visitDirectory(node, `${path}/`);
      } else {
        totalBytes += node.size;
        if (totalBytes > limits.maxIncludeBytes) throw createLimitError(formatMebibytes(limits.maxIncludeBytes));
        fileNodes.push({ ...node, path });
      }
    }
    ancestors.delete(directory);
  };
  visitDirectory(includedDirectory, '');
  return { fileNodes, omitted };
}

function findOmissionReason(
  name: string,
  path: string,
  hasCaseCollision: boolean,
  node: TreeNode | undefined,
): string | undefined {
  const nameError = findFileNameError(name) ?? findPathError(path);
  if (nameError) return nameError;
  if (ALIAS_NAME_PATTERN.test(name)) return 'may stand for another name on Windows or macOS';
  if (hasCaseCollision) return 'differs from another name only in case or accents';
  return node?.mode === SUBMODULE_MODE ? 'is a submodule' : undefined;
}

/** Parses the output of `git ls-tree -r -t -l -z`. */
function parseTreeListing(listing: string): { rootNode: TreeNode; symlinks: TreeNode[] } {
  const rootNode: TreeNode = { name: '', mode: DIRECTORY_MODE, id: '', size: 0, children: new Map() };
  const directories = new Map([['', rootNode]]);
  const symlinks: TreeNode[] = [];
  for (const row of listing.split('\0').slice(0, -1)) {
    const tabIndex = row.indexOf('\t');
    const [mode = '', , id = '', size] = row.slice(0, tabIndex).split(/ +/);
    const path = row.slice(tabIndex + 1);
    const nameIndex = path.lastIndexOf('/') + 1;
    const parent = directories.get(path.slice(0, nameIndex));
    const node: TreeNode = { name: path.slice(nameIndex), mode, id, size: Number(size) || 0, parent };
    // Only a malformed tree has a name that contains a slash or occurs twice.
    if (!parent?.children || parent.children.has(node.name)) continue;
    parent.children.set(node.name, node);
    if (mode === DIRECTORY_MODE) {
      node.children = new Map();
      directories.set(`${path}/`, node);
    }
    if (mode === SYMLINK_MODE && node.size <= MAX_SYMLINK_BYTES) symlinks.push(node);
  }
  return { rootNode, symlinks };
}

/** The targets of `symlinks` are read in one batch, when the first one is needed. */
function createPathResolver(gitDirectory: string, symlinks: TreeNode[]): PathResolver {
  let targetsById: Map<string, Buffer> | undefined;
  return (directory, path) => {
    const pendingSegments = path.split('/').reverse();
    let node: TreeNode | undefined = directory;
    let hopCount = 0;
    while (node && pendingSegments.length > 0) {
      const name = pendingSegments.pop() as string;
      if (!node.children) return undefined;
      if (name === '' || name === '.') continue;
      node = name === '..' ? node.parent : (node.children.get(name) ?? node.children.get(name.normalize('NFD')));
      if (node?.mode !== SYMLINK_MODE) continue;
      targetsById ??= readObjects(gitDirectory, symlinks);
      const target = targetsById.get(node.id)?.toString();
      if (!target || target.startsWith('/') || ++hopCount > MAX_SYMLINK_HOPS) return undefined;
      pendingSegments.push(...target.split('/').reverse());
      node = node.parent;
    }
    return node;
  };
}
