import { isGuardEvent } from '../../guards/guards.ts';
import { getValueAt, isObject, type KeyPath } from '../../util/json.ts';
import { checkHookEntries, checkHookEvent, HOOK_EVENTS } from './hooks.ts';
import { createIssue, IGNORE_FILE_OUTCOME, prefixIssuePaths, type ValidationIssue } from './issues.ts';
import { checkPermissionRules } from './permission-rules.ts';
import { buildLenientSettingShapes, buildStrictSettingShapes, LENIENT_KEY_PATHS } from './settings-table.ts';
import { type FieldShapes, getFieldShape, object, type Shape } from './shapes.ts';
import { validateShape } from './validate.ts';

let cachedShapes: { lenient: FieldShapes; all: Shape } | undefined;

/** Checks the whole content of a settings file. */
export function checkSettings(value: unknown): ValidationIssue[] {
  if (!cachedShapes) {
    const lenient = buildLenientSettingShapes();
    cachedShapes = { lenient, all: object({}, { ...buildStrictSettingShapes(), ...lenient }) };
  }
  const { lenient, all } = cachedShapes;
  const getOutcome = (path: KeyPath): string =>
    (getFieldShape(lenient, path[0]) && !isUnknownMarketplaceType(value, path)) ||
    LENIENT_KEY_PATHS.some((keyPath) => `${path.join('.')}.`.startsWith(`${keyPath}.`))
      ? 'ignore this setting'
      : IGNORE_FILE_OUTCOME;
  const issues = validateShape(value, all, 'Settings', getOutcome);
  if (!isObject(value)) return issues;
  return [
    ...issues,
    ...prefixIssuePaths(['permissions'], checkPermissionRules(value.permissions)),
    ...prefixIssuePaths(['hooks'], checkHooks(value.hooks)),
    ...Object.entries(value).flatMap(([key, child]) => prefixIssuePaths([key], checkMisplacedKey(key, child))),
  ];
}

/** The client drops a malformed marketplace, but rejects the file for a source type that it does not know. */
function isUnknownMarketplaceType(settings: unknown, path: KeyPath): boolean {
  const isTypePath = path[0] === 'extraKnownMarketplaces' && path.slice(2).join('.') === 'source.source';
  return isTypePath && typeof getValueAt(settings, path.map(String)) === 'string';
}

function checkHooks(hooks: unknown): ValidationIssue[] {
  if (hooks === undefined) return [];
  if (!isObject(hooks)) {
    const message = `"hooks" must be an object of events. Claude Code would skip these hooks, or ${IGNORE_FILE_OUTCOME}.`;
    return [
      {
        path: [],
        message,
        fileIgnoredCause: '"hooks" must be an object of events.',
        hint: 'Write {"PreToolUse": […]}, or use a [hook:…] section.',
      },
    ];
  }
  return Object.entries(hooks).flatMap(([event, entries]) => {
    const guardIssues = findMisplacedGuards(entries);
    if (guardIssues.length > 0) return prefixIssuePaths([event], guardIssues);
    const mayBeHooks = HOOK_EVENTS.includes(event) || Array.isArray(entries) || isHookEntry(entries);
    return prefixIssuePaths(
      [event],
      [...checkHookEvent(event), ...(mayBeHooks ? checkHookEntries(event, entries) : [])],
    );
  });
}

/** Reports servers and hooks that are under the wrong `key`. */
function checkMisplacedKey(key: string, value: unknown): ValidationIssue[] {
  if (key === 'mcpServers') {
    const message = 'Claude Code ignores "mcpServers" in settings.';
    return [{ path: [], message, hint: 'Give each server an [mcp:…] section.' }];
  }
  if (HOOK_EVENTS.includes(key)) return [createMisplacedEventIssue(key)];
  if (key === 'hooks') return [];
  if (!Array.isArray(value) || !value.some(isHookEntry)) return findMisplacedGuards(value);
  return [
    createIssue(
      [],
      `"${key}" contains hooks outside "hooks".`,
      IGNORE_FILE_OUTCOME,
      'Write {"hooks": {"<Event>": […]}}, or use a [hook:…] section.',
    ),
  ];
}

function isHookEntry(value: unknown): boolean {
  return isObject(value) && Array.isArray(value.hooks) && value.hooks.length > 0;
}

function findMisplacedGuards(value: unknown): ValidationIssue[] {
  if (!isObject(value)) return [];
  return Object.entries(value).flatMap(([key, child]) => {
    const isGuard = isGuardEvent(key) && Array.isArray(child) && child.some(isObject);
    return prefixIssuePaths([key], isGuard ? [createMisplacedEventIssue(key)] : findMisplacedGuards(child));
  });
}

function createMisplacedEventIssue(event: string): ValidationIssue {
  const outcome = isGuardEvent(event) ? IGNORE_FILE_OUTCOME : 'never run these hooks';
  return createIssue(
    [],
    `"${event}" must be directly under "hooks".`,
    outcome,
    `Write {"hooks": {"${event}": […]}}, or use a [hook:${event}] section.`,
  );
}
