import { splitByteOrderMark, toText } from '../util/content.ts';
import { type Document, type DocumentEdit, EMPTY_FILE_FLAG } from './document.ts';
import { FRONTMATTER } from './frontmatter.ts';
import { detectLineEnding } from './line-endings.ts';
import { type Block, type CommentSyntax, formatBlock, type Segment, splitBlocks } from './markers.ts';
import type { Selector } from './selector.ts';

/** The stored format flag of a file that had no final newline before hatrack wrote to it. */
const NO_FINAL_NEWLINE_FLAG = 'no final newline';

type InsertionSide = 'top' | 'bottom';

/** Opens text with managed blocks. In a file without blocks, new ones go to the given `side` of the unmanaged text. */
export function openBlockDocument(content: string | undefined, side: InsertionSide, syntax?: CommentSyntax): Document {
  const [byteOrderMark, text] = splitByteOrderMark(content ?? '');
  const lineEnding = detectLineEnding(text);
  const frontmatter = findFrontmatter(text);
  const segments = splitBlocks(text.slice(frontmatter.length), frontmatter.split('\n').length, syntax);
  const blocks = new Map(segments.filter(isBlock).map((block) => [block.id, block]));
  const hasUnmanagedText = segments.some((segment) => !isBlock(segment) && segment.trim());

  function read(selector: Selector): string | undefined {
    if (selector.type === 'block') return blocks.get(selector.id)?.body;
    if (frontmatter) return frontmatter.replaceAll('\r\n', '\n').trimEnd();
    // Unmanaged text without frontmatter applies to all paths, so adding frontmatter would change its meaning.
    return hasUnmanagedText ? '' : undefined;
  }

  function formatFrontmatter(body: string | undefined): string {
    if (body === undefined) return hasUnmanagedText ? frontmatter : '';
    return body ? `${body}\n`.replaceAll('\n', lineEnding) : '';
  }

  function edit(edits: DocumentEdit[], order: Selector[], formatFlags: Set<string>): string | undefined {
    const newBlocks = new Map(blocks);
    let newFrontmatter = frontmatter;
    for (const { selector, body: newContent } of edits) {
      const body = newContent === undefined ? undefined : toText(newContent);
      if (selector.type === 'head') newFrontmatter = formatFrontmatter(body);
      if (selector.type !== 'block') continue;
      const { id } = selector;
      if (body === undefined) newBlocks.delete(id);
      else newBlocks.set(id, { id, body, text: formatBlock(id, body, lineEnding, syntax), gap: '' });
    }
    if (blocks.size === 0 && newBlocks.size > 0 && content !== undefined) {
      if (!text.trim()) formatFlags.add(EMPTY_FILE_FLAG);
      const isAppending = side === 'bottom' || text === frontmatter;
      if (text && !text.endsWith('\n') && isAppending) formatFlags.add(NO_FINAL_NEWLINE_FLAG);
    }
    const desired = order.flatMap((selector) => (selector.type === 'block' && newBlocks.get(selector.id)) || []);
    let result = joinSegments(
      newFrontmatter,
      arrangeBlocks(segments, desired, newBlocks, side, lineEnding),
      lineEnding,
    );
    if (newBlocks.size === 0 && formatFlags.has(NO_FINAL_NEWLINE_FLAG) && segments.at(-1) === '')
      result = result.replace(/\r?\n$/, '');
    return result.trim() || formatFlags.has(EMPTY_FILE_FLAG) ? byteOrderMark + result : undefined;
  }

  return { read, edit, listMarkedSelectors: () => [...blocks.keys()].map((id) => ({ type: 'block', id })) };
}

/** Returns the frontmatter of `text` with its delimiters, or ''. */
function findFrontmatter(text: string): string {
  const match = FRONTMATTER.exec(text)?.[0] ?? '';
  // A leading `---` may be a thematic break, with the next `---` inside a block.
  return match.includes('<!-- hatrack:begin ') ? '' : match;
}

/**
 * Distributes the `desired` blocks, in order, over the positions of the existing blocks. Unmanaged text does not move.
 */
function arrangeBlocks(
  segments: Segment[],
  desired: Block[],
  newBlocks: Map<string, Block>,
  side: InsertionSide,
  lineEnding: string,
): Segment[] {
  const existingIds = new Set(segments.filter(isBlock).map((block) => block.id));
  const desiredIds = new Set(desired.map((block) => block.id));
  const isSlot = (segment: Segment): segment is Block =>
    isBlock(segment) && (desiredIds.has(segment.id) || !newBlocks.has(segment.id));
  const spacedBlocks = desired.map((block) => ({ ...block, gap: lineEnding }));
  const lastSlot = segments.findLast(isSlot);
  if (!lastSlot) return side === 'top' ? [...spacedBlocks, ...segments] : [...segments, ...spacedBlocks];

  let nextIndex = 0;
  const isNextNew = (): boolean =>
    nextIndex < spacedBlocks.length && !existingIds.has((spacedBlocks[nextIndex] as Block).id);
  return segments.flatMap((segment): Segment | Segment[] => {
    if (!isSlot(segment)) return segment;
    const start = nextIndex;
    if (segment === lastSlot) nextIndex = spacedBlocks.length;
    else if (newBlocks.has(segment.id)) {
      while (isNextNew()) nextIndex++;
      nextIndex++;
    } else if (isNextNew()) nextIndex++;
    return spacedBlocks
      .slice(start, nextIndex)
      .map((block, index) => (index === 0 ? { ...block, gap: segment.gap } : block));
  });
}

function joinSegments(frontmatter: string, segments: Segment[], lineEnding: string): string {
  let text = frontmatter;
  let needsLineEnding = frontmatter !== '' && !frontmatter.endsWith('\n');
  for (const segment of segments) {
    const gap = text && isBlock(segment) ? segment.gap : '';
    const segmentText = isBlock(segment) ? gap + segment.text : segment;
    if (!segmentText) continue;
    text += needsLineEnding ? lineEnding + segmentText : segmentText;
    needsLineEnding = !segmentText.endsWith('\n');
  }
  return text;
}

function isBlock(segment: Segment): segment is Block {
  return typeof segment !== 'string';
}
