import type { CompiledProfile } from '../../compile/compile-profile.ts';
import { describeLostItems, formatLostItemsHint } from '../../deploy/inherited-settings.ts';
import { diagnoseMissedGuards } from '../../deploy/missed-guards.ts';
import { resolvePlainLaunch } from '../../launch/worktree.ts';
import { findLostItems } from '../../session/lost-items.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { type Check, createCheck, createError } from './checks.ts';

/** Returns a failed check if the masks of another root hide items that `profile` keeps, and otherwise none. */
export function checkInheritedMasks(workspace: Workspace, profile: string, { entries }: CompiledProfile): Check[] {
  const losses = findLostItems(workspace, entries);
  const findings = losses.map((loss) =>
    createError(describeLostItems(loss, Number.POSITIVE_INFINITY), formatLostItemsHint(profile)),
  );
  const itemCount = losses.flatMap(({ items }) => items).length;
  return itemCount > 0 ? [createCheck('inherited', `${itemCount} not loaded`, findings)] : [];
}

/** Returns a failed check if a plain `claude` in the working directory misses deployed guards, and otherwise none. */
export function checkMissedGuards(workspace: Workspace, compiled: CompiledProfile): Check[] {
  const { cwd } = resolvePlainLaunch(workspace.project);
  const findings = diagnoseMissedGuards(workspace, compiled, cwd).map(({ message, hints }) =>
    createError(message, ...hints),
  );
  return findings.length > 0 ? [createCheck('guards', 'not loaded', findings)] : [];
}
