/** An expected failure that stops the command with exit code 1. */
export class Refusal extends Error {
  override name = 'Refusal';
  /** Hints for the user, one per line. The property name is part of the library's API. */
  readonly ways: string[];

  constructor(message: string, hints: string[] = []) {
    super(message);
    this.ways = hints;
  }
}

/** An invalid command line. Exit code 2. */
export class UsageError extends Refusal {
  override name = 'UsageError';
}

/** A refusal that shows `excerptLines`, such as the hunks of a conflict, unwrapped before its hints. */
export class ExcerptRefusal extends Refusal {
  readonly excerptLines: string[];

  constructor(message: string, excerptLines: string[], hints: string[]) {
    super(message, hints);
    this.excerptLines = excerptLines;
  }
}

/** Rethrows `error` unless it is a `Refusal`. */
export function ignoreRefusal(error: unknown): undefined {
  if (!(error instanceof Refusal)) throw error;
}

export function getErrorCode(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException | undefined)?.code;
}

export function createConcurrentChangeError(path: string): Refusal {
  return new Refusal(`${path} changed while hatrack was running, and was not overwritten.`, ['Run the command again.']);
}

/** A file cannot be edited safely. `message` is a predicate: the caller prepends the file's path. */
export class MalformedDocumentError extends Error {}
