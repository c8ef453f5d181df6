import { type Content, isLargeContent, toBytes } from '../util/content.ts';
import { convertToLineFeeds } from './line-endings.ts';

const SHEBANG = /^(\xEF\xBB\xBF)?#!/;
const BYTE_ORDER_MARK_LENGTH = 3;

export function hasShebang(content: Content | undefined): boolean {
  if (content === undefined || isLargeContent(content)) return false;
  return SHEBANG.test(toBytes(typeof content === 'string' ? content.slice(0, 5) : content).toString('latin1', 0, 5));
}

/** Whether a shell or the kernel parses the file. Both read CR as part of a word. */
export function isShellScript(path: string, content: Content | undefined): boolean {
  return /\.(ba|z)?sh$/.test(path) || hasShebang(content);
}

/** Removes CRLF line endings and the byte order mark from a script. Returns `content` itself if it has neither. */
export function normalizeScript(path: string, content: Content): Content {
  if (isLargeContent(content) || !isShellScript(path, content)) return content;
  const bytes = toBytes(content);
  const start = bytes.toString('utf8', 0, BYTE_ORDER_MARK_LENGTH) === '\uFEFF' ? BYTE_ORDER_MARK_LENGTH : 0;
  const normalized = bytes.includes('\r\n') ? convertToLineFeeds(bytes.subarray(start)) : bytes.subarray(start);
  return normalized.length < bytes.length ? normalized : content;
}

/** Whether line endings or a byte order mark keep a script from running. */
export function needsNormalization(path: string, content: Content | undefined): boolean {
  return content !== undefined && normalizeScript(path, content) !== content;
}
