export interface JsonMember {
  key: string;
  leadingWhitespace: string;
  /** The key and the colon with their whitespace. Empty for an array element. */
  keyPrefix: string;
  trailingWhitespace: string;
  /** The offsets of the value. */
  start: number;
  end: number;
}

/**
 * Scans the members of the object or array at `openOffset`. Nested values are skipped unparsed, for speed. Scans of one
 * text can share `knownEnds`, the end offsets of large containers by start offset, so that each is traversed once.
 */
export function scanMembers(text: string, openOffset: number, knownEnds = new Map<number, number>()): JsonMember[] {
  const members: JsonMember[] = [];
  for (let offset = openOffset + 1; ;) {
    const memberStart = skipWhitespace(text, offset);
    if (text[memberStart] === '}' || text[memberStart] === ']') return members;
    const keyEnd = text[openOffset] === '{' ? findStringEnd(text, memberStart) : memberStart;
    const start = keyEnd === memberStart ? memberStart : skipWhitespace(text, skipWhitespace(text, keyEnd) + 1);
    const end = knownEnds.get(start) ?? findValueEnd(text, start, knownEnds);
    const separatorIndex = skipWhitespace(text, end);
    const key = keyEnd === memberStart ? '' : JSON.parse(text.slice(memberStart, keyEnd));
    members.push({
      key,
      leadingWhitespace: text.slice(offset, memberStart),
      keyPrefix: text.slice(memberStart, start),
      trailingWhitespace: text.slice(end, separatorIndex),
      start,
      end,
    });
    if (text[separatorIndex] !== ',') return members;
    offset = separatorIndex + 1;
  }
}

export function skipWhitespace(text: string, offset: number): number {
  let position = offset;
  while (text.charCodeAt(position) <= 32) position++;
  return position;
}

function findStringEnd(text: string, openOffset: number): number {
  for (let quoteIndex = text.indexOf('"', openOffset + 1); ; quoteIndex = text.indexOf('"', quoteIndex + 1)) {
    let backslashCount = 0;
    while (text[quoteIndex - 1 - backslashCount] === '\\') backslashCount++;
    if (backslashCount % 2 === 0) return quoteIndex + 1;
  }
}

/** Skips to the next bracket outside a string. The bounds limit the regex stack; the caller's loop handles the rest. */
const UP_TO_BRACKET = /(?:"[^"\\]*(?:\\.[^"\\]*){0,999}"|[^"{}[\]]+){0,9999}/y;

const MIN_KNOWN_CONTAINER_LENGTH = 1024;

function findValueEnd(text: string, start: number, knownEnds: Map<number, number>): number {
  const openOffsets: number[] = [];
  let position = start;
  for (; position < text.length; position++) {
    if (openOffsets.length > 0) {
      UP_TO_BRACKET.lastIndex = position;
      UP_TO_BRACKET.test(text);
      position = UP_TO_BRACKET.lastIndex;
    }
    const character = text[position] as string;
    if (character === '"') position = findStringEnd(text, position) - 1;
    else if (character === '{' || character === '[') openOffsets.push(position);
    else if (character === '}' || character === ']') {
      const openOffset = openOffsets.pop();
      if (openOffset === undefined) break;
      if (position - openOffset >= MIN_KNOWN_CONTAINER_LENGTH) knownEnds.set(openOffset, position + 1);
    } else if (openOffsets.length === 0 && (character === ',' || character <= ' ')) break;
  }
  return position;
}
