import { fstatSync } from 'node:fs';
import { isatty } from 'node:tty';
import { createColors } from 'picocolors';

/** Checks the file type first, because `node:tty` loads Node's streams. */
export function isTerminal(descriptor: 0 | 1 | 2): boolean {
  return fstatSync(descriptor).isCharacterDevice() && isatty(descriptor);
}

function isColorEnabled(): boolean {
  const { NO_COLOR, FORCE_COLOR, TERM } = process.env;
  if (NO_COLOR) return false;
  return FORCE_COLOR ? FORCE_COLOR !== '0' : TERM !== 'dumb' && isTerminal(1) && isTerminal(2);
}

type Colors = ReturnType<typeof createColors>;

// Loading picocolors accesses `process.stdout`, so it is loaded only if color is enabled.
const NO_COLORS = new Proxy({} as Colors, { get: (_, name) => (name === 'isColorSupported' ? false : String) });

/** Delimits each of hatrack's own color sequences. It is random, so that no input can contain it. */
export const COLOR_MARKER = `\0${Math.random()}\0`;

function createDelimitedColors(): Colors {
  const entries = Object.entries(createColors(true)).map(([name, format]) => {
    if (typeof format !== 'function') return [name, format];
    const [open, close] = format(' ')
      .split(' ')
      .map((sequence: string) => COLOR_MARKER + sequence + COLOR_MARKER);
    return [name, (text: string) => open + text + close];
  });
  return Object.fromEntries(entries);
}

export const color: Colors = isColorEnabled() ? createDelimitedColors() : NO_COLORS;

/** Replaces the control characters in `text`, except tab and line feed, with `\uXXXX` escapes. */
export function escapeControlCharacters(text: string): string {
  return text.replace(/[^\t\n -~\u00a0-\u2027\u202f-\u2065\u206a-\uffff]/g, (character) => {
    return `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  });
}

export function formatCount(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

/** Abbreviates a count of 1000 or more, as in `16.8k`. */
export function formatTokenCount(count: number): string {
  if (count < 1000) return `${count}`;
  return count < 999_950 ? `${(count / 1e3).toFixed(1)}k` : `${(count / 1e6).toFixed(1)}M`;
}

/** Aligns plain cells in columns under a dimmed heading. */
export function formatTable(heading: string[], rows: string[][]): string[] {
  const cells = [heading, ...rows].map((row) => row.map(escapeControlCharacters));
  const widths = heading.map((_, column) =>
    cells.reduce((maxWidth, row) => Math.max(maxWidth, row[column]?.length ?? 0), 0),
  );
  const lines = cells.map((row) =>
    row
      .map((cell, column) => cell.padEnd(widths[column] ?? 0))
      .join('  ')
      .trimEnd(),
  );
  return lines.map((line, index) => (index === 0 ? color.dim(line) : line));
}

export const LINE_WIDTH = 80;
/** Matches a space, except inside a hatrack command, which must remain copyable. */
const WRAP_POINT = /(?<!\bhatrack(?: (?:deploy|import|memory|recover|run))?) /;

/**
 * Wraps `text` at spaces to fit `LINE_WIDTH`. `prefix` starts the first line, and later lines are indented to match.
 */
export function wrapText(text: string, prefix = '', colorize: (prefix: string) => string = String): string[] {
  const lines: string[] = [];
  for (const word of escapeControlCharacters(text).replaceAll('\n', '\\n').split(WRAP_POINT)) {
    const lastLine = lines.at(-1);
    if (lastLine !== undefined && prefix.length + lastLine.length + word.length < LINE_WIDTH)
      lines[lines.length - 1] = `${lastLine} ${word}`;
    else lines.push(word);
  }
  return lines.map((line, index) => (index === 0 ? colorize(prefix) : ' '.repeat(prefix.length)) + line);
}

/** Formats `label` and `text` in the two-column layout that all commands share. */
export function formatRow(label: string, text: string, colorize: (label: string) => string = color.dim): string[] {
  return wrapText(text, `  ${label.padEnd(9)} `, colorize);
}

export function formatLocalTime(isoTimestamp: string | null): string {
  if (!isoTimestamp) return '?';
  const time = new Date(isoTimestamp);
  const [month, day, hour, minute] = [time.getMonth() + 1, time.getDate(), time.getHours(), time.getMinutes()].map(
    (part) => `${part}`.padStart(2, '0'),
  );
  return `${time.getFullYear()}-${month}-${day} ${hour}:${minute}`;
}
