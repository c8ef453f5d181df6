import { hash } from 'node:crypto';

/** Content that is too large to load into memory, and is read from `file`. Only whole files use it. */
export interface LargeContent {
  file: string;
  /** The offset of the first byte. */
  start: number;
  hash: string;
  digest: string;
}

export type Content = string | Uint8Array | LargeContent;

export const HASH_LENGTH = 32;
/** From this length, decoding or parsing a text again costs more than retaining the result. */
export const LARGE_TEXT_LENGTH = 256 * 1024;

export function isLargeContent(content: Content | undefined): content is LargeContent {
  return typeof content === 'object' && 'digest' in content;
}

export function hashContent(content: Content): string {
  return isLargeContent(content) ? content.hash : hash('sha256', content).slice(0, HASH_LENGTH);
}

export function toBytes(content: Content): Buffer {
  if (isLargeContent(content)) throw new TypeError(`${content.file} has not been read.`);
  return Buffer.isBuffer(content) ? content : Buffer.from(content);
}

/** `.claude.json` can have many megabytes, and a switch uses its text several times. */
const largeTexts = new WeakMap<Buffer, string>();

export function toText(content: Content): string {
  if (typeof content === 'string') return content;
  const bytes = toBytes(content);
  return bytes.length < LARGE_TEXT_LENGTH
    ? bytes.toString()
    : largeTexts.getOrInsertComputed(bytes, () => bytes.toString());
}

/** Splits `text` into its byte order mark, which may be empty, and the remainder. */
export function splitByteOrderMark(text: string): [byteOrderMark: string, rest: string] {
  return text.startsWith('\uFEFF') ? ['\uFEFF', text.slice(1)] : ['', text];
}

export function isSameContent(a: Content | undefined, b: Content | undefined): boolean {
  if (a === undefined || b === undefined || (typeof a === 'string' && typeof b === 'string')) return a === b;
  if (isLargeContent(a) || isLargeContent(b)) return hashContent(a) === hashContent(b);
  return a === b || (Buffer.byteLength(a) === Buffer.byteLength(b) && toBytes(a).equals(toBytes(b)));
}
