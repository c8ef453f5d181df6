import { isUtf8 } from 'node:buffer';

/** Bidirectional controls, zero-width characters, tags and variation selectors, which can all hide text. */
const INVISIBLE_CHARACTER = /\p{Default_Ignorable_Code_Point}/gu;
/** Valid uses: a leading byte order mark, an emoji's variation selector, and a joiner between emoji or non-ASCII letters. */
const VALID_USE =
  /^\uFEFF|(?<=\p{Emoji})[\uFE0E\uFE0F]|(?<=\p{Extended_Pictographic}.?)\u200D(?=\p{Extended_Pictographic})|(?<=(?!\p{ASCII})[\p{L}\p{M}])[\u200C\u200D](?=\p{L})/gu;
const TAG_OFFSET = 0xe0000;
const MAX_LISTED_CODE_POINTS = 5;
const INLINE_COMMAND = /```!([\s\S]*?)```|(?<=^|\s)!`([^`]+)`/g;
const LFS_POINTER = /^version https:\/\/git-lfs\.github\.com\/spec\/v1\r?\n(?:.*\r?\n)*?oid sha256:[\da-f]{64}\r?\n/;
const MAX_LFS_POINTER_BYTES = 1024;

/** Describes the invisible characters in `bytes`, with the text that tag characters encode. Ignores binary content. */
export function describeInvisibleCharacters(bytes: Buffer, isText: boolean): string | undefined {
  if (!isText && !isUtf8(bytes)) return undefined;
  const rawText = bytes.toString();
  if (rawText.search(INVISIBLE_CHARACTER) < 0) return undefined;
  const text = rawText.replace(VALID_USE, '');
  const codePoints = (text.match(INVISIBLE_CHARACTER) ?? []).map((match) => match.codePointAt(0) as number);
  if (codePoints.length === 0) return undefined;
  const { tags = [], others = [] } = Object.groupBy(codePoints, (codePoint) =>
    codePoint >= TAG_OFFSET && codePoint < TAG_OFFSET + 0x80 ? 'tags' : 'others',
  );
  const names = [...new Set(others)].map((codePoint) => `U+${codePoint.toString(16).toUpperCase().padStart(4, '0')}`);
  const descriptions = names.length > MAX_LISTED_CODE_POINTS ? [...names.slice(0, MAX_LISTED_CODE_POINTS), '…'] : names;
  const tagText = tags.map((codePoint) => String.fromCharCode(codePoint - TAG_OFFSET)).join('');
  if (tagText) descriptions.push(`tag characters that spell ${JSON.stringify(tagText)}`);
  const line = text.slice(0, text.search(INVISIBLE_CHARACTER)).split('\n').length;
  return `${descriptions.join(', ')}, from line ${line}`;
}

/** Returns the shell commands that the client runs when it expands the skill or command `text`. */
export function listInlineCommands(text: string): string[] {
  return [...text.matchAll(INLINE_COMMAND)].map(([, block, inline]) => (block ?? inline ?? '').trim()).filter(Boolean);
}

export function isLfsPointer(bytes: Buffer): boolean {
  return bytes.length <= MAX_LFS_POINTER_BYTES && LFS_POINTER.test(bytes.toString());
}
