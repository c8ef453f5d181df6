import { createHash } from 'node:crypto';
import {
  type Content,
  HASH_LENGTH,
  hashContent,
  isLargeContent,
  type LargeContent,
  toBytes,
  toText,
} from '../util/content.ts';
import { hashJson } from '../util/json.ts';
import { convertToLineFeeds } from './line-endings.ts';
import type { Selector } from './selector.ts';
import { ignoreSourceComment } from './source-comment.ts';

const LINE_FEED = 10;
const CARRIAGE_RETURN = 13;

/** Returns a hash of `body` that is independent of line endings, JSON layout and the source comment. */
export function computeDigest({ path, selector }: { path: string; selector: Selector }, body: Content): string {
  if (isLargeContent(body)) return body.digest;
  if (selector.type === 'entry' || selector.type === 'element') return computeJsonDigest(toText(body));
  return computeTextDigest(path, selector.type === 'file' ? ignoreSourceComment(path, body) : body);
}

/** Returns a hash of `body` that is independent of line endings. */
export function computeTextDigest(path: string, body: string | Uint8Array): string {
  const hasCarriageReturn = typeof body === 'string' ? body.includes('\r') : body.includes(CARRIAGE_RETURN);
  const text = hasCarriageReturn ? convertToLineFeeds(toBytes(body)) : body;
  let end = text.length;
  if (path.endsWith('.md')) while (text[end - 1] === LINE_FEED || text[end - 1] === '\n') end--;
  return hashContent(typeof text === 'string' ? text.slice(0, end) : text.subarray(0, end));
}

/** A one-entry cache, because hundreds of consecutive masks have the same value. */
let lastJson: { text: string; digest: string } | undefined;

function computeJsonDigest(text: string): string {
  if (lastJson?.text !== text) lastJson = { text, digest: hashJson(JSON.parse(text)) };
  return lastJson.digest;
}

/** Computes the results of `hashContent` and `computeDigest` for a whole file that is read in chunks. */
export function hashChunks(path: string, readChunks: () => Iterable<Buffer>): Pick<LargeContent, 'hash' | 'digest'> {
  const exactHash = createHash('sha256');
  let hasCarriageReturn = false;
  let isBinary = false;
  for (const chunk of readChunks()) {
    exactHash.update(chunk);
    hasCarriageReturn ||= chunk.includes(CARRIAGE_RETURN);
    isBinary ||= chunk.includes(0);
  }
  const hash = exactHash.digest('hex').slice(0, HASH_LENGTH);
  const isCrlfText = hasCarriageReturn && !isBinary;
  const isMarkdown = path.endsWith('.md');
  if (!isCrlfText && !isMarkdown) return { hash, digest: hash };

  // Trailing line endings are buffered, because a CRLF can span two chunks and Markdown's final newlines are not
  // hashed.
  const normalizeLineEndings = (text: string): string => (isCrlfText ? text.replaceAll('\r\n', '\n') : text);
  const normalizedHash = createHash('sha256');
  let pendingLineEndings = '';
  for (const chunk of readChunks()) {
    let end = chunk.length;
    while (chunk[end - 1] === LINE_FEED || chunk[end - 1] === CARRIAGE_RETURN) end--;
    if (end > 0)
      normalizedHash.update(normalizeLineEndings(pendingLineEndings + chunk.toString('latin1', 0, end)), 'latin1');
    pendingLineEndings = (end > 0 ? '' : pendingLineEndings) + chunk.toString('latin1', end);
  }
  const tail = normalizeLineEndings(pendingLineEndings);
  normalizedHash.update(isMarkdown ? tail.slice(0, tail.lastIndexOf('\r') + 1) : tail, 'latin1');
  return { hash, digest: normalizedHash.digest('hex').slice(0, HASH_LENGTH) };
}
