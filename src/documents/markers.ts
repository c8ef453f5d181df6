import { splitByteOrderMark } from '../util/content.ts';
import { MalformedDocumentError } from '../util/errors.ts';

export interface Block {
  id: string;
  body: string;
  /** The block's exact text in the file, including both markers. */
  text: string;
  /** The blank line before the block, which is added and removed with it. */
  gap: string;
}

/** A block, or the unmanaged text between blocks. */
export type Segment = Block | string;

/** The text before and after a marker, which makes its line a comment. */
export type CommentSyntax = readonly [start: string, end: string];

export const GIT_ATTRIBUTES_PATH = '.gitattributes';
const HTML_COMMENT: CommentSyntax = ['<!-- ', ' -->'];

export function getCommentSyntax(path: string): CommentSyntax {
  return path === GIT_ATTRIBUTES_PATH ? ['# ', ''] : HTML_COMMENT;
}

/** Unmanaged text that prevents hatrack from deleting the file, which would make the client read `AGENTS.md`. */
export const AGENTS_NOTICE_COMMENT =
  '<!-- While this file exists, Claude Code reads AGENTS.md only where it is imported. -->';
/** Also matches the wording of 0.2.0. */
export const AGENTS_NOTICE_PATTERN =
  /^<!-- While this file exists, Claude Code reads (no AGENTS\.md|AGENTS\.md only where it is imported)\. -->(\r?\n){0,2}/m;

/** Wraps `body` in markers, with the blank lines that a Markdown formatter would add. */
export function formatBlock(id: string, body: string, lineEnding: string, [start, end] = HTML_COMMENT): string {
  return `${start}hatrack:begin ${id}${end}\n\n${body}\n\n${start}hatrack:end ${id}${end}\n`.replaceAll(
    '\n',
    lineEnding,
  );
}

/** Whether `body` contains the end marker of the block `id`. */
export function containsEndMarker(id: string, body: string): boolean {
  return body.includes(`<!-- hatrack:end ${id} -->`);
}

export function splitBlocks(text: string, firstLine = 1, [start, end] = HTML_COMMENT): Segment[] {
  const markerPattern = new RegExp(
    String.raw`(?<![^\n])[ \t]*${start}hatrack:(begin|end) ([^\r\n]+)(?<![ \t])${end}[ \t]*(?:\r?\n|$)`,
    'g',
  );
  const segments: Segment[] = [];
  const seenIds = new Set<string>();
  const createMarkerError = (offset: number, reason: string): MalformedDocumentError =>
    new MalformedDocumentError(
      `has a broken marker on line ${text.slice(0, offset).split('\n').length + firstLine - 1}: ${reason}`,
    );
  let openBlock: { id: string; start: number; bodyStart: number } | undefined;
  let position = 0;

  for (const { 0: marker, 1: markerType, 2: id = '', index } of text.matchAll(markerPattern)) {
    if (openBlock && (markerType !== 'end' || id !== openBlock.id)) continue;
    if (openBlock) {
      const precedingText = text.slice(position, openBlock.start);
      const gap = /(?:^|\n)(\r?\n)$/.exec(precedingText.slice(-3))?.[1] ?? '';
      position = index + marker.length;
      segments.push(precedingText.slice(0, precedingText.length - gap.length));
      segments.push({
        id,
        gap,
        body: trimBlankLines(text.slice(openBlock.bodyStart, index)),
        text: text.slice(openBlock.start, position),
      });
      openBlock = undefined;
    } else if (markerType === 'end') throw createMarkerError(index, `${id} has an end marker but no begin marker`);
    else if (seenIds.has(id)) throw createMarkerError(index, `${id} appears twice`);
    else {
      seenIds.add(id);
      openBlock = { id, start: index, bodyStart: index + marker.length };
    }
  }
  if (openBlock) throw createMarkerError(openBlock.start, `${openBlock.id} has a begin marker but no end marker`);
  return [...segments, text.slice(position)];
}

/** Returns `content` without hatrack's markers and comments. Block bodies remain. */
export function stripMarkers(content: string, syntax = HTML_COMMENT): string {
  const [byteOrderMark, text] = splitByteOrderMark(content);
  const unwrapBlock = ({ gap, text }: Block): string =>
    gap +
    text
      .split(/(?<=\n)/)
      .slice(1, -1)
      .join('')
      .replace(/^\r?\n|(?<=\n)\r?\n$/g, '');
  const segments = splitBlocks(text, 1, syntax).map((segment) =>
    typeof segment === 'string' ? segment : unwrapBlock(segment),
  );
  return byteOrderMark + segments.join('').replace(AGENTS_NOTICE_PATTERN, '');
}

/** Converts CRLF to LF, and removes leading and trailing blank lines. */
export function trimBlankLines(raw: string): string {
  const text = raw.replaceAll('\r\n', '\n');
  if (!text.trim()) return '';
  const end = text.indexOf('\n', text.trimEnd().length);
  return text.slice(text.lastIndexOf('\n', text.length - text.trimStart().length) + 1, end < 0 ? undefined : end);
}
