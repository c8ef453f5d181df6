import type { Problem, SectionBody, SourceFile } from '../model.ts';
import { createConflictMarkerError, createErrorAt, createWarningAt } from '../problems.ts';
import { type Fence, isClosingFence, mapOutsideFences, parseOpeningFence } from './code-fences.ts';
import { type Header, parseHeader } from './header.ts';

export interface RawSection extends SectionBody {
  header: Header;
}

/** A section whose body is still being read. `end` is the offset of the end of its header line. */
interface OpenSection {
  header: Header;
  line: number;
  end: number;
}

/** The line numbers of a header inside a code fence, and of the fence's opening line. */
interface FencedHeader {
  fenceLine: number;
  headerLine: number;
}

const BRACKETED = /^( {0,3})(\\*)\[([^[\]]*)\]\s*$/;
/** Matches a header that is preceded by a tab or an invisible character, or followed by a comment. */
const ALMOST_HEADER = /^(?! {4})\s*\[([^[\]]*)\]\s*(?:$|[#;]\s|\/\/)/;
/** Matches the start of a possible header, fence or conflict marker, so that other lines are skipped. */
const CANDIDATE_LINE = /<{7}|>{7}|[^\S\n]*(?:\\*\[|(?:(?:[-*+]|\d{1,9}[.)]) {1,4})?(?:```|~~~))/y;
/** Each match of `CANDIDATE_LINE` contains one of these. */
const CANDIDATE_MARKS = ['[', '```', '~~~', '<<<<<<<', '>>>>>>>'];

/** Lazily splits the text of `file` into headers and their bodies. */
export function* splitSource(file: SourceFile, problems: Problem[]): Generator<RawSection> {
  const { text } = file;
  const getLineNumber = createLineCounter(text);
  const findCandidateLine = createCandidateFinder(text);
  let openSection: OpenSection | undefined;
  let fence: (Fence & { line: number }) | undefined;
  // The first header inside the current fence, and the first inside any fence.
  let fencedHeader: FencedHeader | undefined;
  let firstFencedHeader: FencedHeader | undefined;

  // `index` is the offset of the newline before a line. The first line has none, and is always examined.
  for (let index: number | undefined = -1; index !== undefined; index = findCandidateLine(index + 1)) {
    const newlineIndex = text.indexOf('\n', index + 1);
    const end = newlineIndex < 0 ? text.length : newlineIndex;
    const content = text.slice(index + 1, end);
    const line = getLineNumber(index + 1);
    const header = parseHeaderLine(content);
    if (fence && isClosingFence(fence, content)) {
      fence = fencedHeader = undefined;
    } else if (fence) {
      if (header && header.type !== 'invalid') fencedHeader ??= { fenceLine: fence.line, headerLine: line };
      firstFencedHeader ??= fencedHeader;
      // An identical opening fence after a header belongs to that header's section, so the first fence is unclosed.
      if (fencedHeader && parseOpeningFence(content)?.delimiter === fence.delimiter) {
        problems.push(createOpenFenceError(file, fencedHeader));
        fencedHeader = firstFencedHeader = undefined;
      }
    } else if (header) {
      if (openSection) yield createRawSection(file, openSection, text.slice(openSection.end, index));
      else checkPreamble(file, text.slice(0, Math.max(index, 0)), problems);
      openSection = { header, line, end };
    } else if (/^(<{7}|>{7})( |$)/.test(content)) {
      problems.push(createConflictMarkerError({ file, line }));
    } else if (isAlmostHeader(content)) {
      const hint =
        'A header must be alone on its line, after at most three spaces. To keep this as text, put it in backticks.';
      problems.push(createWarningAt({ file, line }, 'This looks like a header, but is read as text.', hint));
    } else {
      const openingFence = parseOpeningFence(content);
      fence = openingFence && { ...openingFence, line };
    }
  }
  // A fence that is open at the end may also mean that an earlier fence was closed by the wrong line.
  const unclosed = fence && (fencedHeader ?? firstFencedHeader);
  if (unclosed) problems.push(createOpenFenceError(file, unclosed));

  if (openSection) yield createRawSection(file, openSection, text.slice(openSection.end));
  else checkPreamble(file, text, problems);
}

/**
 * Returns a function that finds the first newline at or after `start` that precedes a match of `CANDIDATE_LINE`. `start`
 * must ascend. `indexOf` skips prose about ten times as fast as a regular expression.
 */
function createCandidateFinder(text: string): (start: number) => number | undefined {
  const markOffsets = CANDIDATE_MARKS.map(() => -1);
  return (start) => {
    for (let offset = text.indexOf('\n', start); offset >= 0; offset = text.indexOf('\n', offset)) {
      let nextMarkOffset = text.length;
      for (let index = 0; index < markOffsets.length; index++) {
        if ((markOffsets[index] as number) < offset) {
          const markOffset = text.indexOf(CANDIDATE_MARKS[index] as string, offset);
          markOffsets[index] = markOffset < 0 ? text.length : markOffset;
        }
        nextMarkOffset = Math.min(nextMarkOffset, markOffsets[index] as number);
      }
      if (nextMarkOffset === text.length) break;
      const newlineIndex = text.lastIndexOf('\n', nextMarkOffset);
      CANDIDATE_LINE.lastIndex = newlineIndex + 1;
      if (CANDIDATE_LINE.test(text)) return newlineIndex;
      offset = nextMarkOffset;
    }
    return undefined;
  };
}

function createOpenFenceError(file: SourceFile, { fenceLine, headerLine }: FencedHeader): Problem {
  const message = `This code fence is still open at the header on line ${headerLine}.`;
  const hint = 'Close it before that header. To show a fence inside a fence, make the outer one longer.';
  return createErrorAt({ file, line: fenceLine }, message, hint);
}

function createRawSection(file: SourceFile, { header, line }: OpenSection, raw: string): RawSection {
  const start = raw.lastIndexOf('\n', raw.length - raw.trimStart().length) + 1;
  const trimmedLength = raw.trimEnd().length;
  const end = raw.indexOf('\n', trimmedLength);
  const body = trimmedLength > 0 ? raw.slice(start, end < 0 ? undefined : end) : '';
  const bodyLine = body ? line + countNewlines(raw, start) : line;
  return { header, file, line, bodyLine, body: body.includes('\\[') ? unescapeBody(body) : body };
}

/** Counts the newlines of `text` before the offset `end`. */
function countNewlines(text: string, end: number): number {
  let count = 0;
  for (let index = 0; index < end; index++) if (text[index] === '\n') count++;
  return count;
}

/** Escapes each line of `text` that would be parsed as a header. */
export function escapeBody(text: string): string {
  return mapHeaderLines(text, (line) => line.replace(/^ */, '$&\\'));
}

function unescapeBody(text: string): string {
  return mapHeaderLines(text, (line) => line.replace('\\', ''));
}

/** Applies `transform` to each header line outside code fences, whether or not it is escaped. */
function mapHeaderLines(text: string, transform: (line: string) => string): string {
  return mapOutsideFences(text, (line) => {
    const content = BRACKETED.exec(line)?.[3];
    return content !== undefined && parseHeader(content) ? transform(line) : line;
  });
}

function parseHeaderLine(line: string): Header | undefined {
  const match = BRACKETED.exec(line);
  const isEscaped = !!match?.[2];
  return match && !isEscaped ? parseHeader(match[3] as string) : undefined;
}

function isAlmostHeader(line: string): boolean {
  const content = ALMOST_HEADER.exec(line)?.[1] ?? '';
  return /[a-z]{2}/i.test(content) && (parseHeader(content)?.type ?? 'invalid') !== 'invalid';
}

function checkPreamble(file: SourceFile, preamble: string, problems: Problem[]): void {
  const match = /(?:^|\n)[^\S\n]*(?!<{7}|={7}|>{7})[^\s#;]/.exec(preamble);
  if (!match) return;
  const line = preamble.slice(0, match.index + match[0].length).split('\n').length;
  const hint =
    'Put a header such as [base] on a line of its own above it, or start the line with # to make it a comment.';
  problems.push(createErrorAt({ file, line }, 'This text is above the first header.', hint));
}

/** Returns a function that converts an offset to a line number. Offsets must ascend, so `text` is scanned once. */
function createLineCounter(text: string): (offset: number) => number {
  let line = 1;
  let newlineIndex = text.indexOf('\n');
  return (offset) => {
    while (newlineIndex >= 0 && newlineIndex < offset) {
      line++;
      newlineIndex = text.indexOf('\n', newlineIndex + 1);
    }
    return line;
  };
}
