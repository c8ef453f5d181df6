import { listExecutedFiles } from '../guards/executed-files.ts';
import { listGuards } from '../guards/guards.ts';
import { isWaivedBy } from '../guards/waivers.ts';
import { isUserGuard } from '../session/guard-regressions.ts';
import type { GuardViolation } from '../session/guard-violations.ts';
import type { EffectiveSession } from '../session/model.ts';
import { getProjectFileReader } from '../session/resolve-guards.ts';
import { getUnmanagedSettings } from '../session/unmanaged-items.ts';
import { PERSONAL_DIRECTORY } from '../util/file-names.ts';
import { listUserSettingsLayers } from './check-user-settings.ts';
import type { GuardCheck } from './guard-check.ts';

/** Lists the user's guard hooks that run a file that a deploy removes. Base may never have had that file. */
export function checkRemovedScripts(
  { workspace, plan, baseline: { compiled } }: GuardCheck,
  session: EffectiveSession,
): GuardViolation[] {
  const removedPaths = new Set(
    plan.files.flatMap(({ path, action }) =>
      action === 'remove' && /^\.claude\/(hooks|skills)\//.test(path) ? path : [],
    ),
  );
  if (!compiled || removedPaths.size === 0) return [];
  const userLayers = listUserSettingsLayers(compiled);
  const guards = [
    ...session.settingsGuards.filter(isUserGuard),
    ...[getUnmanagedSettings(workspace), ...userLayers.map(({ value }) => value)].flatMap(listGuards),
  ];
  const waivers = compiled.waivers.filter(({ isPersonal }) => isPersonal);
  return guards.flatMap((guard) => {
    const file = (guard.kind === 'hook' ? listExecutedFiles(guard.value) : []).find(
      ({ path, isOptional }) => !isOptional && removedPaths.has(path),
    );
    if (!file || waivers.some((waiver) => isWaivedBy(waiver, guard, undefined, getProjectFileReader(session))))
      return [];
    const item = /^\.claude\/(hooks\/.*|skills\/[^/]+)/s.exec(file.path)?.[1];
    return {
      message: `Your ${guard.name} runs ${file.path}, which this change removes.`,
      hints: [`Copy .claude/${item} to ${PERSONAL_DIRECTORY}/base/${item}, or change the hook.`],
    };
  });
}
