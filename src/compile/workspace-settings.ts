import { posix } from 'node:path';
import { anchorRule, anchorRulesAtRoot, excludeWorktreesFromRule } from '../claude/file-rules.ts';
import { isRelativeSandboxPath, mapSettingStrings } from '../claude/flag-settings.ts';
import { TEAM_SETTINGS_PATH } from '../claude/project-paths.ts';
import { filterProjectSettings } from '../claude/schema/project-settings.ts';
import { mergeSettings } from '../claude/settings-merge.ts';
import { GUARD_EVENTS, getConfinementSettings, RULE_KINDS } from '../guards/guards.ts';
import type { DesiredEntry } from '../ownership/entries.ts';
import { asArray, asObject, asStringArray, getValueAt, type JsonObject } from '../util/json.ts';
import { formatHookCommandLine } from './command-dependencies.ts';
import { compileSettings } from './compile-settings.ts';
import { createGuardVariableTest } from './guard-variables.ts';
import type { ProfileOutputs } from './outputs.ts';

/**
 * Compiles the guards of the team's `base` into the settings file of each of `directories`, because a client that starts
 * there does not read the root's. The entries have no origin: they are derived, so `absorb` must not write them back.
 */
export function compileWorkspaceSettings(base: ProfileOutputs, directories: string[]): DesiredEntry[] {
  if (directories.length === 0) return [];
  const settings = filterProjectSettings(mergeSettings(base.settings), 'shared');
  const isGuardVariable = createGuardVariableTest(base);
  const env = Object.entries(asObject(settings.env)).filter(([name]) => isGuardVariable(['env', name]));
  const rules = RULE_KINDS.map((kind): [string, string[]] => [
    kind,
    relocateRules(asStringArray(getValueAt(settings, ['permissions', kind])) ?? []),
  ]);
  return directories.flatMap((directory) => {
    const rootPath = posix.relative(`/${directory}`, '/');
    const hooks = GUARD_EVENTS.map((event): [string, object[]] => [
      event,
      asArray(getValueAt(settings, ['hooks', event])).map((group) => relocateHookGroup(asObject(group), rootPath)),
    ]);
    const value = omitEmptyValues([
      ['permissions', { ...omitEmptyValues(rules), ...getConfinementSettings(settings) }],
      ['sandbox', relocateSandbox(asObject(settings.sandbox), rootPath)],
      ['hooks', omitEmptyValues(hooks)],
      ['env', Object.fromEntries(env)],
    ]);
    return compileSettings('project', `${directory}/${TEAM_SETTINGS_PATH}`, [{ value }]);
  });
}

function omitEmptyValues(entries: [string, object][]): JsonObject {
  return Object.fromEntries(entries.filter(([, value]) => Object.keys(value).length > 0));
}

/** A relative rule cannot leave the start directory and the root's path is unknown, so a path matches at any depth. */
function relocateRules(rules: string[]): string[] {
  return anchorRulesAtRoot(rules)
    .flatMap(excludeWorktreesFromRule)
    .map((rule) => anchorRule(rule, '/**').replace('(//**/**/', '(//**/'));
}

function relocateHookGroup(group: JsonObject, rootPath: string): JsonObject {
  const hooks = asArray(group.hooks).flatMap((element) => {
    const handler = relocateHandler(asObject(element), rootPath);
    return typeof handler.if === 'string'
      ? relocateRules([handler.if]).map((rule) => ({ ...handler, if: rule }))
      : handler;
  });
  return { ...group, hooks };
}

/** Makes a command run with the root as its working directory and `CLAUDE_PROJECT_DIR`. Exit code 2 blocks the call. */
function relocateHandler(handler: JsonObject, rootPath: string): JsonObject {
  const { args, ...fields } = handler;
  if (typeof handler.command !== 'string') return handler;
  const prologue =
    handler.shell === 'powershell' && !args
      ? `Set-Location -LiteralPath "$env:CLAUDE_PROJECT_DIR/${rootPath}"; $env:CLAUDE_PROJECT_DIR = $PWD.Path`
      : `cd "$CLAUDE_PROJECT_DIR/${rootPath}" || exit 2; export CLAUDE_PROJECT_DIR="$PWD"`;
  return { ...fields, command: `${prologue}; ${formatHookCommandLine(handler.command, args)}` };
}

/** The client resolves a relative path in `sandbox` against its start directory. */
export function relocateSandbox(sandbox: JsonObject, rootPath: string): JsonObject {
  const relocatePath = (value: string, keys: string[]): string =>
    isRelativeSandboxPath(value, keys) ? posix.join(rootPath, value) : value;
  return asObject(mapSettingStrings(sandbox, relocatePath, ['sandbox']));
}
