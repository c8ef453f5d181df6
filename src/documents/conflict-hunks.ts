import { type Content, isLargeContent, toBytes, toText } from '../util/content.ts';

/** A region between git's conflict markers. A marker without its counterpart is a hunk with two empty sides. */
export interface ConflictHunk {
  offset: number;
  line: number;
  /** The whole region, with its markers. */
  text: string;
  ours: string;
  theirs: string;
}

/** Finds hunks in the merge, diff3 and zdiff3 styles, with LF or CRLF, and with any marker size from 7. */
export function findConflictHunks(content: Content | undefined): ConflictHunk[] {
  if (content === undefined || isLargeContent(content)) return [];
  // Searching the bytes first avoids decoding a large file.
  const searchable = typeof content === 'string' ? content : toBytes(content);
  if ((!searchable.includes('<<<<<<<') && !searchable.includes('>>>>>>>')) || searchable.includes('\0')) return [];
  const text = toText(content);
  const hunks: ConflictHunk[] = [];
  let open: { hunk: ConflictHunk; markerSize: number; side: 'ours' | 'base' | 'theirs' } | undefined;
  let offset = 0;
  for (const [index, line] of text.split(/(?<=\n)/).entries()) {
    const marker = /^(?:<{7,}|\|{7,}|>{7,})(?= |\r?\n|$)|^={7,}(?=\r?\n|$)/.exec(line)?.[0] ?? '';
    if (open) {
      const { hunk, markerSize, side } = open;
      // The base of a recursive merge contains longer markers.
      const markerType = marker.length === markerSize ? marker[0] : undefined;
      hunk.text += line;
      if (markerType === '>') open = undefined;
      else if (markerType === '|' && side === 'ours') open.side = 'base';
      else if (markerType === '=' && side !== 'theirs') open.side = 'theirs';
      else if (side !== 'base') hunk[side] += line;
    } else if (/^[<>]/.test(marker)) {
      const hunk = { offset, line: index + 1, text: line, ours: '', theirs: '' };
      hunks.push(hunk);
      if (marker[0] === '<') open = { hunk, markerSize: marker.length, side: 'ours' };
    }
    offset += line.length;
  }
  if (open) Object.assign(open.hunk, { text: open.hunk.text.split(/(?<=\n)/, 1)[0], ours: '', theirs: '' });
  return hunks;
}

/** Returns `text` with each of `hunks` replaced by its `side`. */
export function selectSide(text: string, hunks: ConflictHunk[], side: 'ours' | 'theirs'): string {
  let result = '';
  let position = 0;
  for (const hunk of hunks) {
    result += text.slice(position, hunk.offset) + hunk[side];
    position = hunk.offset + hunk.text.length;
  }
  return result + text.slice(position);
}
