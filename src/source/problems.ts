import type { Position, Problem, Section, SectionBody, SourceFile } from './model.ts';

/** Returns the result of `operation`, or undefined if it throws `SourceError`. */
export function ignoreSourceErrors<T>(operation: () => T): T | undefined {
  try {
    return operation();
  } catch (error) {
    if (error instanceof SourceError) return undefined;
    throw error;
  }
}

type LabeledText = Pick<SourceFile, 'label' | 'text'>;

export const MAX_EXCERPT_LENGTH = 200;
const linesByFile = new WeakMap<object, string[]>();

export function createErrorAt(position: Position<LabeledText>, message: string, hint: string): Problem {
  const { file, line } = position;
  const lines = linesByFile.getOrInsertComputed(file, () => file.text.split('\n'));
  const start = position.column && position.column > MAX_EXCERPT_LENGTH ? position.column - MAX_EXCERPT_LENGTH / 4 : 0;
  const excerpt = (lines[line - 1] ?? '').slice(start, start + MAX_EXCERPT_LENGTH);
  const column = position.column ?? Math.max(excerpt.search(/\S/), 0) + 1;
  return {
    severity: 'error',
    file: file.label,
    line,
    column,
    excerpt,
    ...(start > 0 && { excerptColumn: start + 1 }),
    message,
    hint,
  };
}

/** Returns a function that converts an offset in `body` to a position in `file`. */
export function createPositionLookup({ file, body, bodyLine }: SectionBody): (offset: number) => Position {
  const lineStarts = [0];
  for (let end = body.indexOf('\n'); end >= 0; end = body.indexOf('\n', end + 1)) lineStarts.push(end + 1);
  return (offset) => {
    let low = 0;
    let high = lineStarts.length - 1;
    while (low < high) {
      const middle = Math.ceil((low + high) / 2);
      if ((lineStarts[middle] as number) <= offset) low = middle;
      else high = middle - 1;
    }
    return { file, line: bodyLine + low, column: offset - (lineStarts[low] as number) + 1 };
  };
}

export function createWarningAt(position: Position<LabeledText>, message: string, hint: string): Problem {
  return { ...createErrorAt(position, message, hint), severity: 'warning' };
}

export function formatPosition({ file, line }: Position<LabeledText>): string {
  return `${file.label}:${line}`;
}

/** Lists the origins that the entries of `section` refer to: its header, or each of its stored files. */
export function listSectionPositions(section: Section): string[] {
  return section.stored?.map(({ file }) => formatPosition({ file, line: 1 })) ?? [formatPosition(section)];
}

/** The source has errors. Exit code 2. */
export class SourceError extends Error {
  override name = 'SourceError';
  readonly problems: Problem[];

  constructor(problems: Problem[]) {
    const [first] = problems;
    super(first ? `${first.file}:${first.line}:${first.column}: ${first.message}` : 'The source has errors.');
    this.problems = problems;
  }
}

export function createConflictMarkerError(position: Position<LabeledText>): Problem {
  return createErrorAt(position, 'This is a git conflict marker.', 'Finish the merge in this file.');
}
