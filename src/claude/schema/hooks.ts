import { isGuardEvent } from '../../guards/guards.ts';
import { isObject } from '../../util/json.ts';
import { findNearestName } from '../../util/suggestions.ts';
import { createIssue, IGNORE_FILE_OUTCOME, prefixIssuePaths, type ValidationIssue } from './issues.ts';
import * as is from './shapes.ts';
import { validateShape } from './validate.ts';

export const HOOK_EVENTS: readonly string[] = `PreToolUse PostToolUse PostToolUseFailure PostToolBatch Notification
  UserPromptSubmit UserPromptExpansion SessionStart SessionEnd Stop StopFailure Interrupt SubagentStart SubagentStop
  PreCompact PostCompact PreModelSwitch PostModelSwitch PermissionRequest PermissionDenied Setup TeammateIdle
  TaskCreated TaskCompleted Elicitation ElicitationResult ConfigChange WorktreeCreate WorktreeRemove
  InstructionsLoaded CwdChanged FileChanged DirectoryAdded MessageDisplay PreSkillShellCommand`.split(/\s+/);

/** Returns the canonical event name that matches `name` case-insensitively. */
export function findHookEvent(name: string): string | undefined {
  return HOOK_EVENTS.find((event) => event.toLowerCase() === name.toLowerCase());
}

/** Checks the event name `name` case-sensitively, as the client does. */
export function checkHookEvent(name: string): ValidationIssue[] {
  if (HOOK_EVENTS.includes(name)) return [];
  const suggestion = findNearestName(name, HOOK_EVENTS);
  const message = `"${name}" is not a hook event. Claude Code would never run these hooks.`;
  if (suggestion !== undefined) return [{ path: [], message, hint: `Did you mean "${suggestion}"?` }];
  // A newer client may support this event, so it is only a warning.
  return [
    {
      path: [],
      message: `"${name}" is not a hook event that hatrack knows. Unless Claude Code does, these hooks never run.`,
      hint: `The known events are ${HOOK_EVENTS.join(', ')}.`,
      isWarning: true,
    },
  ];
}

/** Checks the `entries` of `event`, which have the form `[{"matcher": …, "hooks": […]}]`. */
export function checkHookEntries(event: string, entries: unknown): ValidationIssue[] {
  // If a guard hook is invalid, the client ignores the whole settings file.
  const outcome = isGuardEvent(event) ? IGNORE_FILE_OUTCOME : 'skip this hook';
  if (!Array.isArray(entries)) return validateShape(entries, is.list(is.unknown()), `"${event}"`, () => outcome);
  return entries.flatMap((entry, index) => prefixIssuePaths([index], checkEntry(entry, outcome)));
}

function checkEntry(entry: unknown, outcome: string): ValidationIssue[] {
  const nestedEntry = toNestedEntry(entry);
  if (nestedEntry) {
    return [
      createIssue(
        [],
        'A hook must be in the "hooks" list of its entry.',
        outcome,
        `Write ${formatInlineJson(nestedEntry)}`,
      ),
    ];
  }
  const shape = is.object({ hooks: is.list(is.unknown()) }, { matcher: is.string() });
  const issues = validateShape(entry, shape, 'A hook entry', () => outcome);
  if (!isObject(entry)) return issues;
  const hooks: unknown[] = Array.isArray(entry.hooks) ? entry.hooks : [];
  return [
    ...issues,
    ...checkMatcher(entry.matcher),
    ...hooks.flatMap((hook, index) => prefixIssuePaths(['hooks', index], checkHook(hook, outcome))),
  ];
}

let hookShapes: is.FieldShapes | undefined;

function checkHook(hook: unknown, outcome: string): ValidationIssue[] {
  hookShapes ??= buildHookShapes();
  const shape = is.getFieldShape(hookShapes, isObject(hook) && hook.type) ?? is.taggedUnion('type', hookShapes);
  return validateShape(hook, shape, 'A hook', ([key]) =>
    key === 'bindResolvedPaths' ? 'ignore this setting' : outcome,
  );
}

function buildHookShapes(): is.FieldShapes {
  const text = is.string();
  const flag = is.boolean();
  const timeout = is.number('of seconds above 0', (seconds) => seconds > 0);
  const commonFields = { type: text, if: text, statusMessage: text, once: flag, timeout };
  const fallibleFields = { ...commonFields, onFailure: is.oneOf('continue block') };
  return {
    command: is.object(
      { command: text },
      {
        ...fallibleFields,
        args: is.stringList(),
        shell: is.oneOf('bash powershell'),
        ...is.repeatForKeys('async asyncRewake bindResolvedPaths', flag),
        ...is.repeatForKeys('rewakeMessage rewakeSummary', is.nonEmptyString()),
      },
    ),
    prompt: is.object({ prompt: text }, { ...commonFields, model: text, continueOnBlock: flag }),
    agent: is.object({ prompt: text }, { ...commonFields, model: text }),
    http: is.object(
      { url: is.url() },
      { ...fallibleFields, headers: is.record(text), allowedEnvVars: is.stringList(), bindResolvedPaths: flag },
    ),
    mcp_tool: is.object({ server: text, tool: text }, { ...fallibleFields, input: is.record(is.unknown()) }),
  };
}

function checkMatcher(matcher: unknown): ValidationIssue[] {
  if (typeof matcher !== 'string' || matcher === '*') return [];
  try {
    new RegExp(matcher);
    return [];
  } catch {
    const message = '"matcher" is not a valid regular expression, so it may never match.';
    const hint = 'Write names such as "Edit|Write", a pattern such as "mcp__.*", or "*" for all.';
    return [{ path: ['matcher'], message, hint, isWarning: true }];
  }
}

/** Converts a flat entry or a bare command string to the nested form. Returns undefined for any other `entry`. */
function toNestedEntry(entry: unknown): object | undefined {
  if (typeof entry === 'string') return { hooks: [{ type: 'command', command: entry }] };
  if (!isObject(entry) || 'hooks' in entry) return undefined;
  const { matcher, ...hook } = entry;
  const typeByKey = { command: 'command', prompt: 'prompt', url: 'http', tool: 'mcp_tool' };
  const type = Object.entries(typeByKey).find(([key]) => key in hook)?.[1];
  return type === undefined ? undefined : { matcher, hooks: [{ type, ...hook }] };
}

function formatInlineJson(value: object): string {
  return JSON.stringify(value, null, '\t').replaceAll('\t', '').replaceAll(',\n', ', ').replaceAll('\n', '');
}
