import type { CompiledProfile } from '../../compile/compile-profile.ts';
import { isDerivedGuard } from '../../compile/compile-settings.ts';
import { applyCloneEntries, type Clone, resolveCloneSession } from '../../deploy/clone-sessions.ts';
import { formatSettingName } from '../../guards/weakening.ts';
import { findAgentOverrides } from '../../reconcile/agent-overrides.ts';
import { findGuardRegressions } from '../../session/guard-regressions.ts';
import { describeRegression } from '../../session/guard-violations.ts';
import { BASE_PROFILE, type Problem } from '../../source/model.ts';
import { createWarningAt } from '../../source/problems.ts';
import { findValuePosition } from '../../source/syntax/data.ts';
import { SOURCE_FILE_NAME } from '../../util/file-names.ts';
import { createFileError } from './drift.ts';

/** Reports each profile that loses a guard of base, and each setting that a deploy omits to prevent that. */
export function findWeakenedGuards(clone: Clone, profiles: Map<string, CompiledProfile>): Problem[] {
  const { root } = clone.location;
  const baseEntries = profiles.get(BASE_PROFILE)?.entries.filter((entry) => !isDerivedGuard(entry)) ?? [];
  const baseline = resolveCloneSession(applyCloneEntries(clone, baseEntries));
  const problems = [...profiles].flatMap(([name, { entries, resolved, waivers, omittedSettings }]) => {
    if (name === BASE_PROFILE) return [];
    const warnings = omittedSettings.map((setting) => {
      const message = `${formatSettingName(setting)} is ignored, because it would weaken base's ${setting.guard.name}.`;
      const position = findValuePosition(setting.section, setting.keys);
      // An excerpt could contain a secret.
      return { ...createWarningAt(position, message, 'Remove it, or move that guard out of base.'), excerpt: '' };
    });
    const session = resolveCloneSession(applyCloneEntries(clone, entries));
    const errors = [
      ...findGuardRegressions(baseline, session, waivers).map((regression) => describeRegression(regression, root)),
      ...findAgentOverrides(session, () => ({ sections: resolved.sections, unmanagedSettings: [] })),
    ].map(({ message, hints }) =>
      createFileError(SOURCE_FILE_NAME, `${name} cannot be deployed. ${message}`, hints.join(' ')),
    );
    return [...warnings, ...errors];
  });
  // Profiles that extend one profile share its sections.
  return [...new Map(problems.map((problem) => [JSON.stringify(problem), problem])).values()];
}
