import { detectLineEnding } from '../line-endings.ts';

/** When to format arrays of scalars as Prettier does: on one line if it fits, otherwise one element per line. */
export type ListLayout = 'preserve' | 'format if currently formatted' | 'format if always formatted';

const MAX_LINE_WIDTH = 80;
/** The stored format flag of a file whose arrays were not in Prettier's layout. */
const CUSTOM_LAYOUT_FLAG = 'lists in a layout of its own';
const STRING = String.raw`"[^"\\\n]*(?:\\.[^"\\\n]*)*"`;
const SCALAR = `${STRING}|[\\w.+-]+`;
const SCALAR_ARRAY = new RegExp(String.raw`^([ \t]+)(${STRING}: )?\[((?:${STRING}|[^"[\]{}])+)\](,?)`, 'gm');

/** Returns `newText`, with its arrays formatted if `layout` allows it and those of `oldText` were formatted. */
export function applyListLayout(
  oldText: string,
  newText: string,
  layout: ListLayout,
  formatFlags: Set<string>,
): string {
  if (layout === 'preserve') return newText;
  const isFormatted = formatArrays(oldText) === oldText;
  if (layout === 'format if currently formatted') return isFormatted ? formatArrays(newText) : newText;
  // A multi-line array looks formatted once it is too long for one line. The flag preserves its layout when it shrinks.
  if (!isFormatted) formatFlags.add(CUSTOM_LAYOUT_FLAG);
  return formatFlags.has(CUSTOM_LAYOUT_FLAG) ? newText : formatArrays(newText);
}

function formatArrays(text: string): string {
  const lineEnding = detectLineEnding(text);
  const indentUnit = /\n([ \t]+)\S/.exec(text)?.[1] ?? '  ';
  return text.replace(SCALAR_ARRAY, (list, indent: string, keyPrefix = '', elementsText: string, comma: string) => {
    const values = elementsText.match(new RegExp(SCALAR, 'g'));
    if (!values) return list;
    const line = `${indent}${keyPrefix}[${values.join(', ')}]${comma}`;
    if (line.length <= MAX_LINE_WIDTH) return line;
    const lines = values.map((value) => lineEnding + indent + indentUnit + value);
    return `${indent}${keyPrefix}[${lines.join(',')}${lineEnding}${indent}]${comma}`;
  });
}
