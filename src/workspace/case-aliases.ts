import { join } from 'node:path';
import type { Destination } from '../ownership/destination.ts';
import { findCaseAliases } from '../system/case-sensitivity.ts';

/** The case aliases among the real paths of `destinations` and of the files that block them. */
export function findDestinationAliases(
  worktreeRoot: string,
  destinations: Map<string, Destination>,
): Map<string, string> {
  return findCaseAliases(
    [...destinations.values()].flatMap(({ realPath, blockers }) => [
      realPath,
      ...blockers.map((path) => join(worktreeRoot, path)),
    ]),
  );
}
