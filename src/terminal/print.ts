import { randomUUID } from 'node:crypto';
import { writeSync } from 'node:fs';
import { getErrorCode } from '../util/errors.ts';
import type { CommandResult } from './invocation.ts';
import { COLOR_MARKER, escapeControlCharacters, isTerminal } from './style.ts';

/** Prints a command result. `warnings` are added to the JSON output. */
export function printResult(
  { data, lines, annotations = [], verbatim, errorLines = [], exitCode = 0, isRaw }: CommandResult,
  asJson: boolean,
  warnings: string[] = [],
): void {
  if (asJson && !isRaw) printLines(1, [JSON.stringify({ ok: exitCode === 0, ...data, warnings })]);
  else {
    writeText(1, annotations.map((annotation) => `${escapeText(annotation)}\n`).join(''));
    printLines(1, lines);
    if (verbatim) writeText(1, suspendWorkflowCommands(verbatim));
  }
  printLines(2, errorLines);
}

/** Prints each element as exactly one line that neither a terminal nor a CI runner interprets. */
export function printLines(descriptor: 1 | 2, lines: string[]): void {
  writeText(descriptor, lines.map((line) => `${escapeLine(line)}\n`).join(''));
}

function escapeLine(line: string): string {
  // The parts at odd indexes are hatrack's color sequences.
  const parts = line.split(COLOR_MARKER).map((part, index) => (index % 2 ? part : escapeText(part)));
  return parts.join('').replace(/^(\s*):(?=:)/, '$1\\u003a');
}

/** Uses JSON escapes, so a line of JSON keeps its value. A CI runner interprets `##[` anywhere in a line. */
function escapeText(text: string): string {
  return escapeControlCharacters(text)
    .replaceAll('\n', '\\n')
    .replace(/#(?=#(?:vso)?\[)/gi, '\\u0023');
}

/** Stops GitHub Actions from interpreting `text`. `git apply` and `patch` skip the two added lines. */
function suspendWorkflowCommands(text: string): string {
  if (process.env.GITHUB_ACTIONS !== 'true') return text;
  const token = randomUUID();
  return `::stop-commands::${token}\n${text}::${token}::\n`;
}

const failedDescriptors = new Set<1 | 2>();
const streamedDescriptors = new Set<1 | 2>();

/**
 * Writes unescaped text, and never throws, so that a write error cannot interrupt a change.
 * It writes straight to a pipe or file, since setting up Node's streams takes longer than most commands.
 */
export function writeText(descriptor: 1 | 2, text: string): void {
  if (!text || failedDescriptors.has(descriptor)) return;
  let remaining = Buffer.from(text);
  try {
    while (remaining.length > 0 && !isTerminal(descriptor))
      remaining = remaining.subarray(writeSync(descriptor, remaining));
  } catch (error) {
    if (getErrorCode(error) !== 'EAGAIN') reportWriteError(descriptor, error);
  }
  if (remaining.length === 0 || failedDescriptors.has(descriptor)) return;
  const stream = descriptor === 1 ? process.stdout : process.stderr;
  if (!streamedDescriptors.has(descriptor)) stream.on('error', (error) => reportWriteError(descriptor, error));
  streamedDescriptors.add(descriptor);
  stream.write(remaining);
}

function reportWriteError(descriptor: 1 | 2, error: unknown): void {
  if (failedDescriptors.has(descriptor)) return;
  failedDescriptors.add(descriptor);
  // The reader has closed the pipe on purpose, as `head` does.
  if (getErrorCode(error) === 'EPIPE') return;
  process.exitCode ||= 1;
  printLines(2, [`error: Cannot write to stdout (${getErrorCode(error)}).`]);
}

const PROGRESS_DELAY_MS = 400;
const REDRAW_INTERVAL_MS = 100;

/** Returns a callback that shows a counter on stderr after `PROGRESS_DELAY_MS`, or undefined without a terminal. */
export function createProgressReporter(
  label: string,
): ((completedCount: number, totalCount: number) => void) | undefined {
  if (!isTerminal(2)) return undefined;
  let nextDrawTime = Date.now() + PROGRESS_DELAY_MS;
  let isShown = false;
  return (completedCount, totalCount) => {
    if (completedCount === totalCount && isShown) writeText(2, '\r\x1b[K');
    if (completedCount === totalCount || Date.now() < nextDrawTime) return;
    writeText(2, `\r${label} ${completedCount} of ${totalCount}`);
    nextDrawTime = Date.now() + REDRAW_INTERVAL_MS;
    isShown = true;
  };
}
