import { relative, resolve } from 'node:path';
import type { Problem } from '../source/model.ts';
import { color, escapeControlCharacters, isTerminal, LINE_WIDTH, wrapText } from './style.ts';

const MAX_LISTED_PROBLEMS = 100;

export function formatProblems(problems: Problem[]): string[] {
  const truncationLines =
    problems.length > MAX_LISTED_PROBLEMS
      ? [`… and ${problems.length - MAX_LISTED_PROBLEMS} more. --json lists them all.`]
      : [];
  return [...problems.slice(0, MAX_LISTED_PROBLEMS).flatMap(formatProblem), ...truncationLines];
}

function formatProblem({ severity, file, line, column, excerpt, excerptColumn = 1, message, hint }: Problem): string[] {
  const colorize = severity === 'error' ? color.red : color.yellow;
  const margin = ' '.repeat(String(line).length);
  const pointer = `${escapeControlCharacters(excerpt.slice(0, column - excerptColumn)).replace(/[^\t]/g, ' ')}^`;
  const excerptLines = excerpt
    ? [
        `  ${color.dim(`${line} |`)} ${escapeControlCharacters(excerpt)}`,
        `  ${color.dim(`${margin} |`)} ${colorize(pointer)}`,
      ]
    : [];
  const hintLines = hint
    .split('\n')
    .flatMap((part) => (/[{[]"/.test(part) ? `  ${escapeControlCharacters(part)}` : wrapText(part, '  ')));
  const position = escapeControlCharacters(`${file}:${line}:${column}:`);
  const heading = `${color.bold(position)} ${colorize(`${severity}:`)}`;
  // Editors and CI parse one problem per line, so the message is wrapped only on a terminal.
  const isSingleLine = `${position} ${severity}: ${message}`.length <= LINE_WIDTH || !isTerminal(2);
  return [
    ...(isSingleLine ? [`${heading} ${escapeControlCharacters(message)}`] : [heading, ...wrapText(message, '  ')]),
    ...excerptLines,
    ...hintLines,
  ];
}

/** Returns the workflow commands that make GitHub Actions annotate the source with `problems`. */
export function formatAnnotations(problems: Problem[], root: string): string[] {
  if (process.env.GITHUB_ACTIONS !== 'true') return [];
  const encodeCharacters = (text: string, pattern: RegExp): string =>
    escapeControlCharacters(text.replace(pattern, encodeURIComponent));
  return problems.map(({ severity, file, line, column, message, hint }) => {
    const path = relative(process.env.GITHUB_WORKSPACE ?? '.', resolve(root, file)).replaceAll('\\', '/');
    return `::${severity} file=${encodeCharacters(path, /[%\r\n:,]/g)},line=${line},col=${column}::${encodeCharacters(`${message} ${hint}`, /[%\r\n]/g)}`;
  });
}
