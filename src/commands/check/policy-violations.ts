import { join } from 'node:path';
import { mergeSettings } from '../../claude/settings-merge.ts';
import { formatSettingName, isRestrictiveGuard, listWeakenings } from '../../guards/weakening.ts';
import { listChangedGuardInputs } from '../../session/guard-inputs.ts';
import { findGuardRegressions, toProtectedGuard } from '../../session/guard-regressions.ts';
import { formatOriginPath } from '../../session/guard-violations.ts';
import { readDirectorySettings } from '../../session/inventory/settings.ts';
import type { EffectiveSession, Origin, SessionGuard } from '../../session/model.ts';
import type { Workspace } from '../../workspace/workspace.ts';

export interface PolicyViolation {
  /** The guard's name. */
  guard: string;
  /** A clause, such as `disableAllHooks is set`. */
  cause: string;
}

type Finding = [guard: Pick<SessionGuard, 'id'>, cause: string];

/** Lists the guards of `expected`, the session of a policy alone, that are missing, changed or ineffective in `actual`. */
export function findPolicyViolations(
  expected: EffectiveSession,
  actual: EffectiveSession,
  workspace: Workspace,
): PolicyViolation[] {
  const guards = expected.guards.filter((guard) => guard.isActive && isRestrictiveGuard(guard));
  const activeIds = new Set(actual.guards.filter(({ isActive }) => isActive).map(({ id }) => id));
  const activeGuards = guards.filter(({ id }) => activeIds.has(id));
  const findings = [
    ...findWeakeningSettings(activeGuards, expected, actual, workspace),
    ...findGuardRegressions(expected, actual, []).map(
      ({ guard, cause }): Finding => [
        guard,
        formatCause(cause.description, cause.type === 'voided' ? cause.origin : undefined, actual),
      ],
    ),
    ...activeGuards.flatMap((guard) =>
      listChangedGuardInputs(guard, expected, actual).map(
        ({ kind, name }): Finding => [guard, `the ${kind} ${name} differs from the include's`],
      ),
    ),
    ...findAnsweredAskRules(activeGuards, expected, actual),
    // Hiding an item needs no waiver, but the guard of the default agent restricts the main conversation.
    ...guards
      .filter(({ id, item }) => item?.kind === 'agent' && item.name === expected.settings.agent && !activeIds.has(id))
      .map((guard): Finding => [guard, 'the default agent is not part of the session']),
  ];
  // The first finding for a guard is the most specific.
  const causes = new Map(findings.toReversed().map(([{ id }, cause]) => [id, cause]));
  return guards.flatMap(({ id, name, item }) => {
    const cause = causes.get(id);
    return cause ? { guard: item ? `${name} in ${item.kind}:${item.name}` : name, cause } : [];
  });
}

/** A required include is protected as strictly as the user's own configuration, in every settings file of the project. */
function findWeakeningSettings(
  guards: SessionGuard[],
  expected: EffectiveSession,
  actual: EffectiveSession,
  workspace: Workspace,
): Finding[] {
  const { files, root } = actual.context;
  const protection = {
    guards: guards.map(toProtectedGuard),
    getOwnerSettings: () => expected.settings,
    isUserOwned: true,
  };
  const nestedFiles = workspace.discovery
    .findConfiguredDirectories()
    .flatMap((directory) => readDirectorySettings(files, join(root, directory)));
  return [...actual.settingsFiles, ...nestedFiles].flatMap((file) => {
    const isNested = nestedFiles.includes(file);
    const getMergedSettings = () => mergeSettings([{ value: actual.settings }, { value: file.values }]);
    return (
      listWeakenings(file.values, protection, getMergedSettings)
        // The client applies an exception only within one file.
        .filter(({ keys }) => !isNested || keys[0] !== 'permissions')
        .map(
          (setting): Finding => [
            setting.guard,
            formatCause(`${formatSettingName(setting)} is set`, isNested ? file : undefined, actual),
          ],
        )
    );
  });
}

/** A `PermissionRequest` hook can approve a call in place of the person whom an ask rule asks. */
function findAnsweredAskRules(guards: SessionGuard[], expected: EffectiveSession, actual: EffectiveSession): Finding[] {
  const expectedIds = new Set(expected.guards.map(({ id }) => id));
  const matchers = actual.guards.flatMap(({ id, hook, isActive }) =>
    isActive && hook?.event === 'PermissionRequest' && !expectedIds.has(id) ? hook.matcher : [],
  );
  // A matcher that is not a list of tool names is a pattern, which may match any tool.
  const mayMatch = (matcher: string, rule: string): boolean =>
    !/^[\w|]+$/.test(matcher) || matcher.split('|').some((tool) => mayShareTool(tool, rule.split('(')[0] as string));
  return guards
    .filter(({ kind, value }) => kind === 'ask' && matchers.some((matcher) => mayMatch(matcher, String(value))))
    .map((guard) => [guard, 'a PermissionRequest hook outside the include can approve the call']);
}

/** A `Read` or `Edit` rule covers several tools, and so does the name of a server or a wildcard. */
function mayShareTool(tool: string, ruleTool: string): boolean {
  const isFileRule = ruleTool === 'Read' || ruleTool === 'Edit';
  return isFileRule ? !/^(Web|mcp__)/.test(tool) : tool.startsWith(ruleTool.split('*')[0] as string);
}

function formatCause(description: string, origin: Origin | undefined, { context }: EffectiveSession): string {
  return origin ? `${description} in ${formatOriginPath(origin, context.root)}` : description;
}
