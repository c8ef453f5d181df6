/** Fits transcript text into terminal columns. Both exported functions escape control characters. */

import { escapeControlCharacters } from '../../terminal/style.ts';

const DOUBLE_WIDTH = /[\u1100-\u115f\u2e80-\ud7a3\uf900-\ufaff\uff00-\uff60\p{Emoji_Presentation}\u{20000}-\u{3ffff}]/u;

/** Splits `text` into lines of at most `width` columns, at a space if possible. */
export function wrapToWidth(text: string, width: number): string[] {
  const lines: string[] = [];
  let remainder = escapeControlCharacters(text).replaceAll('\t', '  ');
  do {
    const prefix = sliceToWidth(remainder, width);
    const spaceIndex = prefix.length === remainder.length ? -1 : remainder.lastIndexOf(' ', prefix.length);
    lines.push(spaceIndex > 0 ? remainder.slice(0, spaceIndex) : prefix);
    remainder = remainder.slice(spaceIndex > 0 ? spaceIndex + 1 : prefix.length);
  } while (remainder);
  return lines;
}

export function truncateToWidth(text: string, width: number): string {
  const escaped = escapeControlCharacters(text);
  return sliceToWidth(escaped, width) === escaped ? escaped : `${sliceToWidth(escaped, width - 1)}…`;
}

/** Returns the longest prefix of `text` that occupies at most `width` columns. */
function sliceToWidth(text: string, width: number): string {
  let remainingWidth = width;
  let endIndex = 0;
  for (const character of text) {
    remainingWidth -= DOUBLE_WIDTH.test(character) ? 2 : 1;
    if (remainingWidth < 0) break;
    endIndex += character.length;
  }
  return text.slice(0, endIndex);
}
