import { ConflictError } from '../reconcile/execute.ts';
import { SourceError } from '../source/problems.ts';
import { ExcerptRefusal, getErrorCode, Refusal, UsageError } from '../util/errors.ts';
import { describeConflict, formatConflicts, formatHint } from './conflicts.ts';
import type { CommandResult, Invocation } from './invocation.ts';
import { createJsonOutput, type ErrorJson, toConflictJson, toProblemJson } from './json.ts';
import { formatProblems } from './problems.ts';
import { color, escapeControlCharacters, formatCount, wrapText } from './style.ts';

interface FailureJson {
  error: ErrorJson;
}

const ERROR_CODE_DESCRIPTIONS: Record<string, string> = {
  ENOSPC: 'the disk is full',
  EDQUOT: 'the disk quota is exceeded',
  EFBIG: 'the file would be larger than this system allows',
  EACCES: 'permission is denied',
  EPERM: 'permission is denied',
  EROFS: 'the file system is read-only',
  EBUSY: 'another program has it open',
  EISDIR: 'it is a directory',
  ENAMETOOLONG: 'the name is too long',
  ELOOP: 'its symbolic links form a cycle',
};

/** Converts `error` to a command result. Every error kind has the same JSON shape. */
export function createErrorResult(error: unknown, invocation: Invocation | undefined): CommandResult {
  if (error instanceof SourceError) {
    const errorCount = error.problems.filter(({ severity }) => severity === 'error').length;
    const message = `Nothing was changed: ${formatCount(errorCount, 'error')} in the source.`;
    const problems = error.problems.map(toProblemJson);
    return createFailure('source', message, { problems }, [...formatProblems(error.problems), message]);
  }
  if (error instanceof ConflictError && invocation) {
    const descriptions = error.conflicts.map((conflict) => describeConflict(conflict, error.root, invocation));
    const conflicts = descriptions.map(toConflictJson);
    return createFailure('conflict', error.message, { conflicts }, [...formatConflicts(descriptions), error.message]);
  }
  if (error instanceof UsageError) return createFailureWithHints('usage', error.message, error.ways);
  if (error instanceof ExcerptRefusal)
    return createFailureWithHints('refused', error.message, error.ways, error.excerptLines);
  if (error instanceof Refusal) return createFailureWithHints('refused', error.message, error.ways);
  const { message, path, syscall, stack } = error as NodeJS.ErrnoException;
  const cause = ERROR_CODE_DESCRIPTIONS[getErrorCode(error) ?? ''];
  if (syscall) {
    const description = cause ? `Could not use ${path ?? 'a file'}: ${cause} (${getErrorCode(error)}).` : message;
    return createFailureWithHints('system', description, [
      'Nothing is lost. Fix the cause, then run the command again.',
    ]);
  }
  return createFailure('internal', String(message), {}, [
    'error: This is a bug in hatrack. Please report it.',
    ...(stack ?? String(error)).split('\n'),
  ]);
}

function createFailure(
  kind: ErrorJson['kind'],
  message: string,
  details: Partial<ErrorJson>,
  errorLines: string[],
): CommandResult {
  return {
    exitCode: kind === 'usage' || kind === 'source' ? 2 : 1,
    data: createJsonOutput<FailureJson>({
      error: { kind, message, ways: [], problems: [], conflicts: [], ...details },
    }),
    lines: [],
    errorLines,
  };
}

function createFailureWithHints(
  kind: ErrorJson['kind'],
  message: string,
  hints: string[],
  excerptLines: string[] = [],
): CommandResult {
  return createFailure(kind, message, { ways: [...excerptLines, ...hints] }, [
    ...wrapText(message, 'error: ', color.red),
    ...excerptLines.map((line) => `  ${escapeControlCharacters(line)}`),
    ...hints.flatMap(formatHint),
  ]);
}
