/** The errors that the library throws. Their names and properties are released, so internal errors are converted to them. */

import { ConflictError } from '../reconcile/execute.ts';
import { SourceError } from '../source/problems.ts';
import { type ProblemJson, toProblemJson } from '../terminal/json.ts';
import { Refusal, UsageError } from '../util/errors.ts';
import { type PublicConflict, toPublicConflict } from './plan.ts';

/** An operation was refused, or failed for a known cause. */
export class PublicRefusal extends Error {
  override name = 'Refusal';
  /** Hints on how to fix the cause. */
  readonly ways: string[];

  constructor(message: string, ways: string[] = []) {
    super(message);
    this.ways = ways;
  }
}

/** An argument names something that does not exist. */
export class PublicUsageError extends PublicRefusal {
  override name = 'UsageError';
}

/** A plan has conflicts, and nothing was written. */
export class PublicConflictError extends PublicRefusal {
  override name = 'ConflictError';
  readonly conflicts: PublicConflict[];
  readonly root: string;

  constructor(message: string, conflicts: PublicConflict[], root: string) {
    super(message);
    this.conflicts = conflicts;
    this.root = root;
  }
}

/** The source is invalid. */
export class PublicSourceError extends Error {
  override name = 'SourceError';
  readonly problems: ProblemJson[];

  constructor(message: string, problems: ProblemJson[]) {
    super(message);
    this.problems = problems;
  }
}

/** Calls `action`, and rethrows an internal error as its public counterpart. */
export function runWithPublicErrors<T>(action: () => T): T {
  try {
    return action();
  } catch (error) {
    throw toPublicError(error);
  }
}

function toPublicError(error: unknown): unknown {
  if (error instanceof SourceError) return new PublicSourceError(error.message, error.problems.map(toProblemJson));
  if (error instanceof ConflictError)
    return new PublicConflictError(error.message, error.conflicts.map(toPublicConflict), error.root);
  if (error instanceof UsageError) return new PublicUsageError(error.message, error.ways);
  if (error instanceof Refusal) return new PublicRefusal(error.message, error.ways);
  return error;
}
