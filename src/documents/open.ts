import { isUtf8 } from 'node:buffer';
import { isAbsolute } from 'node:path';
import { type Content, toBytes, toText } from '../util/content.ts';
import { MalformedDocumentError } from '../util/errors.ts';
import { openBlockDocument } from './block-document.ts';
import { type Document, openWholeFile } from './document.ts';
import { openJsonDocument } from './json/json-document.ts';
import type { ListLayout } from './json/list-layout.ts';
import { getCommentSyntax } from './markers.ts';
import type { Selector } from './selector.ts';

/** Returns the body at `address` in `content`, or undefined if it is absent or `content` is malformed. */
export function readBodyAt(
  address: { path: string; selector: Selector },
  content: Content | undefined,
): Content | undefined {
  try {
    return openDocument(address, content).read(address.selector);
  } catch (error) {
    if (error instanceof MalformedDocumentError) return undefined;
    throw error;
  }
}

/** Opens `content` as the document type that `selector` requires. */
export function openDocument(
  { path, selector }: { path: string; selector: Selector },
  content: Content | undefined,
): Document {
  if (selector.type === 'file') return openWholeFile(content);
  if (typeof content === 'object' && !isUtf8(toBytes(content))) throw new MalformedDocumentError('is not UTF-8 text');
  const text = content === undefined ? undefined : toText(content);
  if (selector.type === 'entry' || selector.type === 'element') return openJsonDocument(text, selectListLayout(path));
  return openBlockDocument(text, path.endsWith('.local.md') ? 'top' : 'bottom', getCommentSyntax(path));
}

/**
 * An absolute `path` is the client's own file, which no formatter processes. The layout of a team `settings.json` must
 * not depend on format flags, which are stored per machine.
 */
function selectListLayout(path: string): ListLayout {
  if (isAbsolute(path)) return 'preserve';
  return path.endsWith('/settings.json') ? 'format if currently formatted' : 'format if always formatted';
}
