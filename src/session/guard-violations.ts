import { abbreviateHome } from '../system/locations.ts';
import { Refusal } from '../util/errors.ts';
import { isInside, toRelativePath } from '../util/paths.ts';
import { type GuardRegression, isUserGuard, type RegressionCause } from './guard-regressions.ts';
import type { Origin } from './model.ts';

/** A reason to refuse a write or launch, and how to resolve it. */
export interface GuardViolation {
  message: string;
  hints: string[];
}

const MAX_LISTED_VIOLATIONS = 5;

/** Names the guard, the cause and the way out. Paths are relative to `root`. */
export function describeRegression({ guard, cause }: GuardRegression, root: string, worktree?: string): GuardViolation {
  const owner = isUserGuard(guard) ? 'Your' : 'The';
  const location = worktree ? ` in the worktree ${abbreviateHome(worktree)}` : '';
  const causePath = cause.origin?.file && formatOriginPath(cause.origin, root);
  const reason = causePath ? `${cause.description} in ${causePath}` : cause.description;
  return {
    message: `${owner} ${guard.name} in ${formatOriginPath(guard.origin, root)} would not apply${location}, because ${reason}.`,
    hints: [getHint(cause, causePath)],
  };
}

function getHint({ type }: RegressionCause, causePath: string | undefined): string {
  if (type === 'shadowed') return 'Rename one of the two.';
  if (type === 'voided') return `Fix ${causePath}.`;
  return causePath
    ? `Remove that setting from ${causePath} or from its source. To accept it, set the same value in your own source.`
    : 'Keep the guard and what it needs in the profile, or exclude the guard by name.';
}

export function formatOriginPath(origin: Origin | undefined, root: string): string {
  const file = origin?.file;
  if (!file) return '--settings';
  return isInside(root, file) ? toRelativePath(root, file) : abbreviateHome(file);
}

/** Throws a `Refusal` that starts with `summary`, unless `violations` is empty. */
export function assertNoViolations(violations: GuardViolation[], summary: string): void {
  if (violations.length === 0) return;
  const listed = violations.slice(0, MAX_LISTED_VIOLATIONS);
  const remainder =
    violations.length > listed.length ? [`${violations.length - listed.length} more guards are affected.`] : [];
  const hints = new Map(listed.map((violation) => [violation.hints.join(), violation.hints]));
  throw new Refusal(
    [summary, ...listed.map(({ message }) => message), ...remainder].join(' '),
    [...hints.values()].flat(),
  );
}
