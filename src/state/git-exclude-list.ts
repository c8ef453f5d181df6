import { unescape as unescapePercentEncoding } from 'node:querystring';
import { isPersonalByName } from '../claude/project-paths.ts';
import { TEMPORARY_FILE_NAME } from '../util/file-names.ts';
import { getWorktreeName, type Project, toRootRelativePath } from './project.ts';

/** Git's `info/exclude`, which has one block per worktree and project root. */
export interface ExcludeList {
  path: string;
  content: Buffer | undefined;
  mode: number | undefined;
  /** The names of the linked worktrees that are registered with git. */
  worktrees: string[];
}

const BLOCK_PATTERN =
  /(?<![^\n])# hatrack:begin (\S+) ([^\r\n]*)\r?\n((?:(?!# hatrack:)[^\n]*\n)*)# hatrack:end[ \t]*(?:\r?\n|$)/g;
/** The comment line before the pattern of a file that contains personal content. */
const RETAINED_COMMENT = '# retained by clean';
const MAIN_CHECKOUT_ID = 'main';
const BYTE_ORDER_MARK = '\xEF\xBB\xBF';

// Unmanaged lines may have any encoding, so the list is processed as Latin-1, one character per byte.
const toByteString = (text: string): string => Buffer.from(text).toString('latin1');
const fromByteString = (bytes: string): string => Buffer.from(bytes, 'latin1').toString();

/** Returns the repository paths in the block of `project`. */
export function listExcludedPaths(project: Project, list: ExcludeList): string[] {
  return getBlockPaths(parseExcludeList(project, list).ownBlock);
}

/** Returns the paths in the block of `project` that `clean` leaves excluded. */
export function getRetainedPaths(project: Project, list: ExcludeList): string[] {
  const lines = getBlockLines(parseExcludeList(project, list).ownBlock);
  return lines.filter((_, index) => lines[index - 1] === RETAINED_COMMENT).flatMap(parsePattern);
}

/** Returns the paths in the blocks of the same project root in other worktrees. Git applies them to every worktree. */
export function listOtherWorktreeExcludes(project: Project, list: ExcludeList): string[] {
  const { text, worktreeId, rootId } = parseExcludeList(project, list);
  return [...text.matchAll(BLOCK_PATTERN)]
    .filter((block) => block[1] !== worktreeId && block[2] === rootId)
    .flatMap(getBlockPaths);
}

/** Returns the prefix and the repository paths of each nested root that has a block in the worktree of `project`. */
export function listExcludesByRoot(project: Project, list: ExcludeList): [prefix: string, paths: string[]][] {
  const { text, worktreeId } = parseExcludeList(project, list);
  return [...text.matchAll(BLOCK_PATTERN)]
    .filter((block) => block[1] === worktreeId && block[2] !== '/')
    .map((block) => [unescapePercentEncoding(block[2] as string).slice(1), getBlockPaths(block)]);
}

function getBlockPaths(block: RegExpMatchArray | undefined): string[] {
  return getBlockLines(block).flatMap(parsePattern);
}

function getBlockLines(block: RegExpMatchArray | undefined): string[] {
  return fromByteString(block?.[3] ?? '').split(/\r?\n/);
}

function parsePattern(line: string): string[] {
  return line.startsWith('/') ? [line.slice(1).replace(/\\(.)/g, '$1')] : [];
}

/**
 * Returns the content of `list` with `paths` in the block of `project`, and without the blocks of removed worktrees.
 * `isWriting` adds the name of temporary files.
 */
export function formatExcludeList(
  project: Project,
  list: ExcludeList,
  paths: string[],
  isWriting: boolean,
  newlyRetained: string[] = [],
): Buffer | undefined {
  const { byteOrderMark, text, worktreeId, rootId, ownBlock } = parseExcludeList(project, list);
  const worktreeIds = [MAIN_CHECKOUT_ID, ...list.worktrees.map(formatWorktreeId)];
  const retained = new Set([...getRetainedPaths(project, list), ...newlyRetained]);
  const lines = paths
    .toSorted()
    .flatMap((path) => (retained.has(path) ? [RETAINED_COMMENT, toAnchoredPattern(path)] : toAnchoredPattern(path)));
  // A nested root can be moved, as with `git mv`, so the files that are personal by name are excluded in any directory.
  for (const path of project.prefix
    ? paths.filter((path) => path.startsWith(project.prefix) && isPersonalByName(path)).toSorted()
    : [])
    lines.push(`**${toAnchoredPattern(toRootRelativePath(project, path))}`);
  if (isWriting) lines.push(TEMPORARY_FILE_NAME);
  const newBlock =
    lines.length > 0
      ? toByteString(`# hatrack:begin ${worktreeId} ${rootId}\n${lines.join('\n')}\n# hatrack:end\n`)
      : '';
  const updatedText = text.replace(BLOCK_PATTERN, (block, blockWorktreeId, blockRootId) => {
    if (blockWorktreeId === worktreeId && blockRootId === rootId) return newBlock;
    return worktreeIds.includes(blockWorktreeId) ? block : '';
  });
  // A new block is prepended: the last line may lack a line ending, and unmanaged "!" patterns must take precedence.
  const result = byteOrderMark + (ownBlock ? updatedText : newBlock + updatedText);
  return result || (list.content && !ownBlock) ? Buffer.from(result, 'latin1') : undefined;
}

interface ParsedExcludeList {
  byteOrderMark: string;
  text: string;
  /** The two fields of the begin marker that identify the project's block. */
  worktreeId: string;
  rootId: string;
  ownBlock: RegExpMatchArray | undefined;
}

function parseExcludeList(project: Project, { content }: ExcludeList): ParsedExcludeList {
  const bytes = content?.toString('latin1') ?? '';
  const byteOrderMark = bytes.startsWith(BYTE_ORDER_MARK) ? BYTE_ORDER_MARK : '';
  const text = bytes.slice(byteOrderMark.length);
  const worktreeId = formatWorktreeId(getWorktreeName(project));
  const rootId = encodeURI(`/${project.prefix}`);
  const ownBlock = [...text.matchAll(BLOCK_PATTERN)].find((block) => block[1] === worktreeId && block[2] === rootId);
  return { byteOrderMark, text, worktreeId, rootId, ownBlock };
}

function formatWorktreeId(worktree: string | undefined): string {
  return worktree ? `worktrees/${encodeURIComponent(worktree)}` : MAIN_CHECKOUT_ID;
}

export function toAnchoredPattern(path: string): string {
  return `/${path.replace(/[\\*?[\]]| $/g, '\\$&').replace(/[\r\n]/g, '?')}`;
}
