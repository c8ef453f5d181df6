import { join } from 'node:path';
import { toSourceContent } from '../../documents/source-comment.ts';
import { findConflictMarkers } from '../../reader/file-contents.ts';
import type { Kind } from '../../source/kinds.ts';
import { findPathError, normalizeUnicode } from '../../source/names.ts';
import { type Project, toRootRelativePath } from '../../state/project.ts';
import { lstatIfExists } from '../../system/files.ts';
import { findIgnoreRules } from '../../system/git.ts';
import { readChunks } from '../../system/large-files.ts';
import { type Content, isLargeContent, toBytes } from '../../util/content.ts';
import { Refusal } from '../../util/errors.ts';
import { isInside, toRelativePath } from '../../util/paths.ts';
import { findSecretsInText } from '../../util/secrets.ts';
import type { ImportContext, ImportResult } from './import-result.ts';
import type { TargetSource } from './target-sources.ts';

/** A file to write to the item directory of a source. */
export interface ItemFile {
  /** The path of the original, as messages display it. */
  label: string;
  /** Relative to `.claude/`. */
  itemPath: string;
  content: Content;
  executable: boolean;
}

export function storeFiles({ profile }: ImportContext, target: TargetSource, files: ItemFile[]): Partial<ImportResult> {
  return {
    changedSources: [target],
    adopted: files.map(({ label, itemPath }) => ({
      path: label,
      into: `${target.itemDirectoryLabel}/${profile}/${itemPath}`,
    })),
    rewrites: files.map(({ itemPath, content, executable }) => [
      join(target.itemDirectory, profile, itemPath),
      { content: toSourceContent(`.claude/${itemPath}`, content), executable },
    ]),
  };
}

/** Returns the first error among `files`. It rejects the whole item, because an incomplete skill may not work. */
export function findStorageError(
  { profile }: ImportContext,
  target: TargetSource,
  kind: Kind,
  files: ItemFile[],
): string | undefined {
  const findFileError = ({ itemPath, content }: ItemFile): string | undefined => {
    const pathError = findPathError(itemPath);
    if (pathError) return `has a name that ${pathError}`;
    if (normalizeUnicode(itemPath) !== itemPath) return 'has a name with a decomposed accent (not Unicode NFC)';
    if (kind === 'rule' && /^rules\/hatrack(\.local)?\.md$/i.test(itemPath)) return 'has a name that hatrack reserves';
    if (findConflictMarkers(itemPath, content)) return 'contains git conflict markers';
    if (lstatIfExists(join(target.itemDirectory, profile, itemPath)))
      return `already exists in ${target.itemDirectoryLabel}/${profile}/`;
    const [firstChunk] = iterateChunks(content);
    const hasByteOrderMark = itemPath.endsWith('.md') && firstChunk?.toString('utf8', 0, 3) === '\uFEFF';
    return hasByteOrderMark ? 'starts with a byte order mark, which a deploy would drop' : undefined;
  };
  for (const [index, file] of files.entries()) {
    const error = findFileError(file);
    if (error) return `${index === 0 ? 'it' : file.itemPath} ${error}`;
  }
  return undefined;
}

/** The scan of a file stops at the first chunk with a NUL byte, which indicates binary content. */
export function containsSecret(files: ItemFile[]): boolean {
  for (const { content } of files) {
    for (const chunk of iterateChunks(content)) {
      if (chunk.includes(0)) break;
      if (findSecretsInText(chunk.toString('latin1')).length > 0) return true;
    }
  }
  return false;
}

function iterateChunks(content: Content): Iterable<Buffer> {
  return isLargeContent(content) ? readChunks(content) : [toBytes(content)];
}

/** Throws if git would ignore a file stored for `teamSource`, because that file would never be committed. */
export function assertNotGitIgnored(project: Project, teamSource: TargetSource, { rewrites }: ImportResult): void {
  const paths = rewrites
    .filter(([path, { content }]) => content !== undefined && isInside(teamSource.itemDirectory, path))
    .map(([path]) => toRelativePath(project.worktreeRoot, path));
  if (!project.isInGit || paths.length === 0) return;
  const rule = findIgnoreRules(project.worktreeRoot, paths).find(({ pattern }) => !pattern.startsWith('!'));
  if (!rule) return;
  throw new Refusal(`Git would ignore ${toRootRelativePath(project, rule.path)}, so it would not be committed.`, [
    `Change ${rule.file}:${rule.line} (${rule.pattern}), or add --local to import into the personal source.`,
  ]);
}
