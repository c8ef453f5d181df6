import { suggestName } from '../../util/suggestions.ts';
import type { Condition, Position, Problem } from '../model.ts';
import { normalizeUnicode } from '../names.ts';
import { createErrorAt } from '../problems.ts';

const SUBJECTS = ['path', 'remote', 'branch'] as const;
const SYNTAX_HINT = 'Write path:~/work/**, remote:github.com/acme/* or branch:docs/*, with commas between.';
const ABSOLUTE_PATTERN = /^(~$|~?[/\\]|[a-z]:[/\\]|\*\*\/)/i;

/** Parses one element of a `when` list. */
export function parseCondition({ file, line, column }: Position, text: string, problems: Problem[]): Condition[] {
  const reportError = (message: string, hint = SYNTAX_HINT): [] => {
    problems.push(createErrorAt({ file, line, column }, message, hint));
    return [];
  };
  const [, word = '', value = ''] = /^([^:]*?)\s*:\s*(.*)$/s.exec(text) ?? [];
  const subject = SUBJECTS.find((candidate) => candidate === word.toLowerCase());
  if (!subject) return reportError(`"${text}" is not a condition.`, suggestName(word, SUBJECTS, SYNTAX_HINT));
  const pattern = normalizeUnicode(value.replace(/^["']|["']$/g, ''));
  if (!pattern) return reportError(`"${text}" has no pattern.`);
  if (/\s(path|remote|branch):/i.test(pattern)) return reportError(`"${text}" is more than one condition.`);
  if (/\{[^}]*$/.test(pattern)) return reportError('Brace expansion is not supported here.');
  if (subject === 'path' && !ABSOLUTE_PATTERN.test(pattern))
    return reportError(`The path pattern "${pattern}" is relative.`, 'Start it with ~/, / or **/.');
  return [{ file, line, column, subject, pattern }];
}

/** Splits an `args` value at whitespace outside quotes, and removes the quotes. Nothing is expanded. */
export function parseArguments(position: Position, text: string, problems: Problem[]): string[] {
  const words: string[] = [];
  for (const [word] of text.matchAll(/(?:"[^"]*"|'[^']*'|\S)+/g)) {
    if (/^[#;]/.test(word)) break;
    if (/["']/.test(word.replace(/"[^"]*"|'[^']*'/g, '')))
      problems.push(createErrorAt(position, 'A quote in args is not closed.', 'Close it, or put it in other quotes.'));
    words.push(word.replace(/"([^"]*)"|'([^']*)'/g, '$1$2'));
  }
  if (words[0]?.startsWith('-') === false || words.includes('--'))
    problems.push(
      createErrorAt(position, 'args takes only flags and their values.', 'Write it as args = --effort high.'),
    );
  return words;
}
