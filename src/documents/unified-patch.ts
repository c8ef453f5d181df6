// A patch has LF line endings and no byte order mark whatever its target has, so git may convert either file.
// An added file has no original to take them from, so its patch declares them in lines before the diff.
// Editors trim and add trailing whitespace, so it is ignored in the lines that locate an edit.

import { isUtf8 } from 'node:buffer';
import { applyPatch, parsePatch, reversePatch, type StructuredPatch, structuredPatch } from 'diff';
import { hashContent, splitByteOrderMark } from '../util/content.ts';
import { MalformedDocumentError } from '../util/errors.ts';
import { detectLineEnding } from './line-endings.ts';

const CONTEXT_LINE_COUNT = 3;
const NO_FILE = '/dev/null';
const CRLF_DECLARATION = '# line endings: CRLF';
const BYTE_ORDER_MARK_DECLARATION = '# byte order mark: UTF-8';

/** Repeats the type of `diff`, which is bundled, so that the published declarations do not import that package. */
interface Hunk {
  oldStart: number;
  oldLines: number;
  newStart: number;
  newLines: number;
  lines: string[];
}

/** The patch of one file. */
export interface UnifiedPatch {
  action: 'add' | 'delete' | 'modify';
  /** The mode of an added file. */
  isExecutable: boolean;
  /** Whether an added file has CRLF line endings. */
  hasCrlf: boolean;
  /** Whether an added file starts with a byte order mark. */
  hasByteOrderMark: boolean;
  /** Empty if the patch adds or deletes an empty file. */
  hunks: Hunk[];
}

/** The content of a file. Undefined means that the file does not exist. */
export type FileVersion = Buffer | undefined;

export function isPatchableText(bytes: Buffer): boolean {
  return isUtf8(bytes) && !bytes.includes(0);
}

export function normalizePatchText(text: string): string {
  return splitByteOrderMark(text)[1].replaceAll('\r\n', '\n');
}

/**
 * Returns the patch of the file `path` from `before` to `after`, or undefined if their lines are equal. With
 * `hasFullContext`, the patch contains all of `before`.
 */
export function createUnifiedPatch(
  path: string,
  before: FileVersion,
  after: FileVersion,
  { isExecutable = false, hasFullContext = false } = {},
): string | undefined {
  const context = hasFullContext ? Number.MAX_SAFE_INTEGER : CONTEXT_LINE_COUNT;
  const hunks = computeHunks(toHunkText(before), toHunkText(after), context);
  if (hunks.length === 0 && !before === !after) return undefined;
  const modeLines = [`diff --git a/${path} b/${path}`, `new file mode ${isExecutable ? 100755 : 100644}`];
  return [
    ...(before ? [] : [...listEncodingDeclarations(toHunkText(after)), ...modeLines]),
    `--- ${before ? `a/${path}` : NO_FILE}`,
    `+++ ${after ? `b/${path}` : NO_FILE}`,
    ...hunks.flatMap(formatHunk),
    '',
  ].join('\n');
}

function listEncodingDeclarations(text: string): string[] {
  return [
    ...(detectLineEnding(text) === '\r\n' ? [CRLF_DECLARATION] : []),
    ...(splitByteOrderMark(text)[0] ? [BYTE_ORDER_MARK_DECLARATION] : []),
  ];
}

/** A patch that deletes a binary file records its hash, so that it applies to no other content. */
function toHunkText(version: FileVersion): string {
  if (!version) return '';
  return isPatchableText(version) ? version.toString() : `Binary file ${hashContent(version)}\n`;
}

/** Parses the patch of one file. Throws `MalformedDocumentError` if `text` is anything else. */
export function parseUnifiedPatch(text: string): UnifiedPatch {
  const normalizedText = normalizeBlankLines(normalizePatchText(text));
  if (/^<{7}/m.test(normalizedText)) throw new MalformedDocumentError('contains a merge conflict');
  const [header = ''] = normalizedText.split(/^@@/m, 1);
  const [isAddition, isDeletion] = [/^--- \/dev\/null\s/m.test(header), /^\+\+\+ \/dev\/null\s/m.test(header)];
  if (isAddition && isDeletion) throw new MalformedDocumentError('both adds and deletes its file');
  const modifyOrDelete = isDeletion ? 'delete' : 'modify';
  const action = isAddition ? 'add' : modifyOrDelete;
  const isHeaderOnly = action !== 'modify' && header === normalizedText && /\n\+\+\+ [^\n]*$/.test(header.trimEnd());
  const hunks = isHeaderOnly ? [] : parseHunks(normalizedText);
  return {
    action,
    isExecutable: /^new file mode 100755\s/m.test(header),
    hasCrlf: header.includes(CRLF_DECLARATION),
    hasByteOrderMark: header.includes(BYTE_ORDER_MARK_DECLARATION),
    hunks,
  };
}

/**
 * Empties the lines of whitespace that the parser would reject: those that start with a tab, and the final ones. Appends
 * empty lines, because an editor may have removed final context lines. A hunk takes only as many as its header counts.
 */
function normalizeBlankLines(text: string): string {
  const lines = text.split('\n');
  const lastTextIndex = lines.findLastIndex((line) => line.trim() !== '');
  const isBlank = (line: string, index: number): boolean => index > lastTextIndex || /^\t\s*$/.test(line);
  return lines.map((line, index) => (isBlank(line, index) ? '' : line)).join('\n') + '\n'.repeat(CONTEXT_LINE_COUNT);
}

function parseHunks(normalizedText: string): Hunk[] {
  let patches: StructuredPatch[];
  try {
    patches = parsePatch(normalizedText);
  } catch {
    throw new MalformedDocumentError('has a hunk that does not match its @@ header');
  }
  const [patch] = patches;
  if (!patch?.hunks.length) throw new MalformedDocumentError('has no hunk');
  // The parser skips what it does not recognize, such as a hunk without its header.
  const lines = normalizedText.trimEnd().split('\n');
  const bodyLineCount = lines.length - lines.findIndex((line) => line.startsWith('@@'));
  const parsedLineCount = patch.hunks.reduce((count, hunk) => count + hunk.lines.length + 1, 0);
  if (patches.length > 1 || bodyLineCount > parsedLineCount)
    throw new MalformedDocumentError('has lines outside the hunks of its file');
  return patch.hunks;
}

/** Returns `version` with `patch` applied, in the line endings of `version`. Returns false if it does not apply. */
export function applyUnifiedPatch(version: FileVersion, patch: UnifiedPatch): FileVersion | false {
  if (!version !== (patch.action === 'add')) return false;
  if (patch.action !== 'delete' && version && !isPatchableText(version)) return false;
  const text = toHunkText(version);
  const result = applyHunks(text, toStructuredPatch(patch));
  if (patch.action === 'delete') return result === '' ? undefined : false;
  if (result === false) return false;
  const byteOrderMark = patch.hasByteOrderMark ? '\uFEFF' : splitByteOrderMark(text)[0];
  return Buffer.from(byteOrderMark + result.replaceAll('\n', patch.hasCrlf ? '\r\n' : detectLineEnding(text)));
}

/** Whether `version` already has the new lines of each hunk of `patch`, between its context lines. */
export function isPatchApplied(version: Buffer, patch: UnifiedPatch): boolean {
  return patch.action === 'modify' && applyHunks(toHunkText(version), reversePatch(toStructuredPatch(patch))) !== false;
}

/** Returns the text that a patch with full context was made from. */
export function extractPatchBase({ hunks }: UnifiedPatch): string {
  const lines = hunks.flatMap((hunk) => hunk.lines);
  // A line that starts with a backslash says that the previous line has no line feed.
  return lines
    .map((line, index) => (/^[+\\]/.test(line) ? '' : line.slice(1) + (lines[index + 1]?.startsWith('\\') ? '' : '\n')))
    .join('');
}

/** Whether `version` is the entire text that `patch`, which has full context, was made from. */
export function isPatchBase(version: FileVersion, patch: UnifiedPatch): boolean {
  return trimLineEnds(normalizePatchText(toHunkText(version))) === trimLineEnds(extractPatchBase(patch));
}

function trimLineEnds(text: string): string {
  return text
    .split('\n')
    .map((line) => line.trimEnd())
    .join('\n');
}

/** Whether two patches add and remove the same lines. An update may change their context alone. */
export function isSameEdit(a: UnifiedPatch, b: UnifiedPatch): boolean {
  const serializeEdit = ({ action, isExecutable, hunks }: UnifiedPatch): string =>
    JSON.stringify([action, isExecutable, hunks.flatMap(({ lines }) => lines.filter((line) => /^[+-]/.test(line)))]);
  return serializeEdit(a) === serializeEdit(b);
}

function toStructuredPatch({ hunks }: UnifiedPatch): StructuredPatch {
  return { oldFileName: '', newFileName: '', oldHeader: '', newHeader: '', hunks };
}

function applyHunks(text: string, patch: StructuredPatch): string | false {
  const [normalizedText, options] = [normalizePatchText(text), { autoConvertLineEndings: false }];
  // An exact match at any offset takes precedence.
  const result = applyPatch(normalizedText, patch, options);
  if (result !== false) return result;
  return applyPatch(normalizedText, patch, {
    ...options,
    compareLine: (_lineNumber, line: string | undefined, _operation, patchLine) =>
      line?.trimEnd() === patchLine.trimEnd(),
  });
}

/** Returns the lines of the hunks of `ours` and of `theirs` that change the same lines of `base`. */
export function listOverlappingHunks(base: string, ours: string, theirs: string): Record<'ours' | 'theirs', string[]> {
  const [ourHunks, theirHunks] = [computeHunks(base, ours, 0), computeHunks(base, theirs, 0)];
  const isOverlapping = (a: Hunk, b: Hunk): boolean =>
    a.oldStart <= b.oldStart + b.oldLines && b.oldStart <= a.oldStart + a.oldLines;
  const formatOverlapping = (hunks: Hunk[], others: Hunk[]): string[] =>
    hunks.filter((hunk) => others.some((other) => isOverlapping(hunk, other))).flatMap(formatHunk);
  return { ours: formatOverlapping(ourHunks, theirHunks), theirs: formatOverlapping(theirHunks, ourHunks) };
}

function computeHunks(before: string, after: string, context: number): Hunk[] {
  return structuredPatch('', '', normalizePatchText(before), normalizePatchText(after), '', '', { context }).hunks;
}

function formatHunk({ oldStart, oldLines, newStart, newLines, lines }: Hunk): string[] {
  // An empty range is numbered after the line that precedes it.
  const formatRange = (start: number, count: number): string => `${count === 0 ? start - 1 : start},${count}`;
  return [`@@ -${formatRange(oldStart, oldLines)} +${formatRange(newStart, newLines)} @@`, ...lines];
}
