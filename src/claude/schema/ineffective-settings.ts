// Rules and hooks that are valid and have no effect. They do not invalidate a settings file, so `checkSettings` omits them.

import { asArray, asObject, getValueAt } from '../../util/json.ts';
import { findConditionDefect, findRuleDefect } from './ineffective-rules.ts';
import { prefixIssuePaths, type ValidationIssue } from './issues.ts';
import { findIntendedTool, KNOWN_TOOLS } from './tool-names.ts';
import { formatValue } from './validate.ts';

/** The events whose matcher is compared with a tool name. */
const TOOL_EVENTS = ['PreToolUse', 'PostToolUse', 'PostToolUseFailure', 'PermissionRequest', 'PermissionDenied'];
export const CONDITION_EVENTS = [...TOOL_EVENTS, 'PreSkillShellCommand'];
export const EVENTS_WITHOUT_MATCHER = ['UserPromptSubmit', 'Stop', 'PostToolBatch'];
export const UNSUPPORTED_HOOK_TYPES = new Map([
  ['Setup', ['prompt', 'agent', 'http', 'mcp_tool']],
  ['SessionStart', ['prompt', 'agent', 'http']],
  ['SessionEnd', ['prompt', 'agent']],
  ['PermissionRequest', ['agent']],
]);

export function findIneffectiveSettings(settings: unknown): ValidationIssue[] {
  const ruleIssues = ['allow', 'ask', 'deny'].flatMap((listName) =>
    asArray(getValueAt(settings, ['permissions', listName])).flatMap((rule, index) => {
      const [cause, hint] = (typeof rule === 'string' && findRuleDefect(rule)) || [];
      const message = `The rule ${formatValue(rule)} ${cause}. Claude Code would never apply it.`;
      return hint ? { path: ['permissions', listName, index], message, hint } : [];
    }),
  );
  const hookIssues = Object.entries(asObject(getValueAt(settings, ['hooks']))).flatMap(([event, entries]) =>
    prefixIssuePaths(['hooks', event], findIneffectiveHooks(event, entries)),
  );
  return [...ruleIssues, ...hookIssues];
}

/** Checks the `entries` of `event`, which have the form `[{"matcher": …, "hooks": […]}]`. */
export function findIneffectiveHooks(event: string, entries: unknown): ValidationIssue[] {
  return asArray(entries).flatMap((entry, entryIndex) => {
    const { matcher, hooks } = asObject(entry);
    return prefixIssuePaths(
      [entryIndex],
      [
        ...(typeof matcher === 'string' ? checkMatcher(event, matcher) : []),
        ...asArray(hooks).flatMap((hook, index) => prefixIssuePaths(['hooks', index], checkHook(event, hook))),
      ],
    );
  });
}

function checkMatcher(event: string, matcher: string): ValidationIssue[] {
  const path = ['matcher'];
  if (EVENTS_WITHOUT_MATCHER.includes(event) && !['', '*', '.*'].includes(matcher)) {
    const message = `Claude Code ignores "matcher" on ${event}, and would run these hooks every time.`;
    return [{ path, message, hint: 'Remove it, and let the hook inspect its input.' }];
  }
  const hint = TOOL_EVENTS.includes(event) && suggestToolMatcher(matcher);
  if (!hint) return [];
  const message = `The matcher ${formatValue(matcher)} is compared with the tool's name. Claude Code would not run these hooks for the intended calls.`;
  return [{ path, message, hint }];
}

/** Returns a hint if `matcher` is a permission rule, or a list with a misspelled name or a wrong separator. */
function suggestToolMatcher(matcher: string): string | undefined {
  // A group of alternative suffixes, as in "Task(Get|List)", is a regular expression.
  const [, tool = ''] = /^(\w+)\((?![\w|]*\|[\w|]*\)$|\?|\.\*\)$)[^()]*\)$/s.exec(matcher) ?? [];
  if (KNOWN_TOOLS.includes(tool))
    return `Write "matcher": "${tool}", and "if": ${JSON.stringify(matcher)} in each hook.`;
  if (!/^[\w\s,|]+$/.test(matcher)) return undefined;
  const names = matcher.match(/\w+/g) ?? [];
  const hasDefect = /\w\s+\w/.test(matcher) || names.some((name) => findIntendedTool(name));
  return hasDefect ? `Write "${names.map((name) => findIntendedTool(name) ?? name).join('|')}".` : undefined;
}

function checkHook(event: string, hook: unknown): ValidationIssue[] {
  const { type, if: condition } = asObject(hook);
  if (typeof type === 'string' && UNSUPPORTED_HOOK_TYPES.get(event)?.includes(type)) {
    const message = `Claude Code does not run a hook of type "${type}" on ${event}.`;
    return [{ path: ['type'], message, hint: 'Use a hook of type "command".' }];
  }
  if (typeof condition !== 'string' || condition === '') return [];
  if (!CONDITION_EVENTS.includes(event)) {
    const message = `"if" works only on ${CONDITION_EVENTS.join(', ')}. Claude Code would never run this ${event} hook.`;
    return [{ path: ['if'], message, hint: 'Remove "if", and test the condition in the command.' }];
  }
  const [cause, hint] = findConditionDefect(condition) ?? [];
  const message = `The condition ${formatValue(condition)} ${cause}. Claude Code would never run this hook.`;
  return hint ? [{ path: ['if'], message, hint }] : [];
}
