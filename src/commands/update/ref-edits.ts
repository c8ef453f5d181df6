// Rewrites the ref of `[include]` lines, for `update --to`.

import type { SourceDrafts } from '../../deploy/source-writes.ts';
import { createSourceFile, normalizeSourceText, type PinnableInclude } from '../../reader/read-source.ts';
import { replaceBodies, splitLines } from '../../source/edit/sections.ts';
import type { NameReference } from '../../source/model.ts';
import { formatPosition } from '../../source/problems.ts';
import { type GitAddress, parseGitAddress } from '../../source/syntax/git-address.ts';
import { splitSource } from '../../source/syntax/split.ts';
import { readText } from '../../system/files.ts';
import { createConcurrentChangeError, UsageError } from '../../util/errors.ts';
import { normalizeSpecifier } from '../remove/select-lines.ts';

export interface RefEdit {
  line: NameReference;
  previousAddress: GitAddress;
  /** The new text of `line`. */
  text: string;
}

/** Returns the edit that makes `include` name `ref`. The rest of the line keeps its spelling. */
export function createRefEdit(include: PinnableInclude, ref: string): RefEdit {
  const { line, name } = include;
  if (!('address' in include))
    throw new UsageError(`--to takes a git include, and npm:${name} is a package.`, [
      'Install the version with your package manager, then run hatrack update without --to.',
    ]);
  if (line.file.isPackaged)
    throw new UsageError(`--to cannot edit ${formatPosition(line)}, which is in a package.`, ['Update that package.']);
  const [, quote = '', specifier = line.name] = /^(["'])(.*)\1$/.exec(line.name) ?? [];
  const selectors = specifier.replace(/^[^#]*/, '').match(/(?<=[#&:]\s*)(?:path|plugin):.*?(?=\s*(?:&|::|$))/gi) ?? [];
  const newSpecifier = `${specifier.split('#')[0]}#${[ref, ...selectors].filter(Boolean).join('&')}`;
  const address = parseGitAddress(newSpecifier);
  if (!address || 'message' in address || address.ref?.toLowerCase() !== ref.toLowerCase())
    throw new UsageError('The value of --to is not a valid branch, tag or commit.', ['Write it as --to v2.']);
  return { line, previousAddress: include.address, text: quote + newSpecifier + quote };
}

/** Returns the edit of the line that declares `include`, before or after the edit. */
export function findRefEdit(edits: RefEdit[], { line }: PinnableInclude): RefEdit | undefined {
  return edits.find((edit) => edit.line.file.path === line.file.path && edit.line.line === line.line);
}

/** Applies `edits` to the current text of their sources. Throws if an edited line has changed since it was read. */
export function buildSourceDrafts(edits: RefEdit[]): SourceDrafts {
  const drafts: SourceDrafts = new Map();
  for (const [path, fileEdits] of Map.groupBy(edits, ({ line }) => line.file.path)) {
    const sourceText = readText(path) ?? '';
    const lines = normalizeSourceText(sourceText).split('\n');
    // A file that is included into several profiles yields each of its lines several times.
    const editsByLine = new Map(fileEdits.map((edit) => [edit.line.line, edit]));
    const newBodies = editsByLine.values().map(({ line, text }) => {
      const body = lines[line.line - 1] ?? '';
      if (body.trim() !== line.name) throw createConcurrentChangeError(path);
      return [{ ...line, body, bodyLine: line.line }, body.replace(line.name, () => text)] as const;
    });
    drafts.set(path, { content: replaceBodies(sourceText, new Map(newBodies)) });
  }
  return drafts;
}

/** Deletes from `drafts` each line that `edits` made equal to a later line of its section, which takes precedence. */
export function deleteDuplicateLines(drafts: SourceDrafts, edits: RefEdit[]): void {
  for (const [path, fileEdits] of Map.groupBy(edits, ({ line }) => line.file.path)) {
    const sourceText = drafts.get(path)?.content as string;
    const duplicates = [...splitSource(createSourceFile(path, sourceText), [])].flatMap(({ body, bodyLine }) => {
      const specifiers = body.split('\n').map((line) => normalizeSpecifier(line.trim()));
      const editedSpecifiers = new Set(fileEdits.map(({ line }) => specifiers[line.line - bodyLine]));
      return specifiers.flatMap((specifier, index) =>
        editedSpecifiers.has(specifier) && specifiers.includes(specifier, index + 1) ? bodyLine + index : [],
      );
    });
    const lines = splitLines(sourceText).filter((_, index) => !duplicates.includes(index + 1));
    drafts.set(path, { content: lines.join('') });
  }
}
