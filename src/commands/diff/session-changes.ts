import { join } from 'node:path';
import { getPluginShortName } from '../../claude/aliases.ts';
import { CAPABILITY_FIELDS } from '../../claude/capability-fields.ts';
import { toRuleAnchor } from '../../claude/file-rules.ts';
import { INCLUDED_PLUGINS_DIRECTORY, isIncludedPlugin, isInItemDirectory } from '../../claude/project-paths.ts';
import { isHarmlessSetting } from '../../claude/schema/harmless-settings.ts';
import { listExecutedFiles } from '../../guards/executed-files.ts';
import { isGuardEvent } from '../../guards/guards.ts';
import { readItemField } from '../../guards/hooks.ts';
import { ALLOWLIST_KEYS, isRestrictingValue } from '../../guards/restricting-settings.ts';
import { isRestrictiveGuard } from '../../guards/weakening.ts';
import { type Change, diffSessions, type SessionSetting } from '../../session/diff-sessions.ts';
import { formatFileName, isFileChanged, listChangedGuardInputs, listFiles } from '../../session/guard-inputs.ts';
import { findGuardRegressions } from '../../session/guard-regressions.ts';
import type { EffectiveSession, SessionGuard, SessionItem } from '../../session/model.ts';
import { asString, getValueAt } from '../../util/json.ts';
import { toRelativePath } from '../../util/paths.ts';
import { findSecrets } from '../../util/secrets.ts';

/** In descending order of importance to a reviewer. */
export const IMPACTS = ['weakens', 'widens', 'runs', 'restricts', 'other'] as const;
export type Impact = (typeof IMPACTS)[number];

export interface SessionChange {
  impact: Impact;
  action: Change<unknown>['action'];
  kind: string;
  name: string;
  /** A command, a value or a cause. */
  detail?: string;
}

const GRANT_NAMES = { allow: 'allow rule', directory: 'additional directory', mode: 'permission mode' };
const SECRET_PLACEHOLDER = '(contains a secret)';
const RESTRICTIVE_MODES = ['default', 'plan', 'dontAsk'];

/** Describes each difference between two sessions that start at the same path. */
export function listSessionChanges(before: EffectiveSession, after: EffectiveSession): SessionChange[] {
  const { guards, grants, hooks, items, settings } = diffSessions(before, after);
  const guardLosses = listGuardLosses(before, after, guards);
  const isGuardInput = ({ name }: SessionChange): boolean => guardLosses.some((loss) => loss.name === name);
  return [
    ...guardLosses,
    ...guards.flatMap((change): SessionChange | [] => {
      const guard = getSubject(change);
      // The loss of a restrictive guard is among `guardLosses`, with its cause.
      if (change.action === 'removed' && isRestrictiveGuard(guard)) return [];
      const impact = change.action === 'added' && !isRestrictiveGuard(guard) ? 'weakens' : 'restricts';
      return describeGuard(guard, impact, change.action);
    }),
    ...grants
      .filter((change) => !isPluginReadRule(getSubject(change).value, [before, after]))
      .map((change): SessionChange => {
        const { kind, value } = getSubject(change);
        const isPermissive = kind !== 'mode' || !RESTRICTIVE_MODES.includes(value);
        const impact = isPermissive === (change.action === 'added') ? 'widens' : 'restricts';
        return { impact, action: change.action, kind: GRANT_NAMES[kind], name: formatRule(value) };
      }),
    ...hooks.flatMap((change): SessionChange | [] => {
      const { event, name, handler } = getSubject(change);
      return isGuardEvent(event) ? [] : describeCode(change.action, 'hook', name, formatValue(handler));
    }),
    ...items.flatMap((change) => [...listCapabilityChanges(change, before, after), describeItem(change)]),
    ...settings.flatMap((change) => describeSetting(change, after.context.root)),
    ...listFileChanges(before, after).filter((change) => !isGuardInput(change)),
  ];
}

/** Whether `rule` is the one that lets the client read the files of an included plugin, which is listed as an item. */
function isPluginReadRule(rule: string, sessions: EffectiveSession[]): boolean {
  return sessions.some((session) =>
    session.listItems(['plugin']).some(({ file }) => file && rule === `Read(/${toRuleAnchor(file)}/**)`),
  );
}

function getSubject<T>(change: Change<T>): T {
  return change.action === 'removed' ? change.before : change.after;
}

/** Lists the guards that are removed or ineffective, and the changed inputs of the others. */
function listGuardLosses(
  before: EffectiveSession,
  after: EffectiveSession,
  changes: Change<SessionGuard>[],
): SessionChange[] {
  const regressions = new Map(findGuardRegressions(before, after, []).map(({ guard, cause }) => [guard.id, cause]));
  const removedIds = new Set(changes.flatMap((change) => change.before?.id ?? []));
  return before.guards
    .filter((guard) => guard.isActive && isRestrictiveGuard(guard))
    .flatMap((guard) => {
      const cause = regressions.get(guard.id);
      if (cause || removedIds.has(guard.id)) {
        const change = describeGuard(guard, 'weakens', removedIds.has(guard.id) ? 'removed' : 'changed');
        return cause && cause.type !== 'missing' ? { ...change, detail: cause.description } : change;
      }
      return listChangedGuardInputs(guard, before, after).map(
        ({ kind, name }): SessionChange => ({ impact: 'weakens', action: 'changed', kind: `guard ${kind}`, name }),
      );
    });
}

function describeGuard(guard: SessionGuard, impact: Impact, action: SessionChange['action']): SessionChange {
  const { kind, keys, value, hook, item, origin } = guard;
  if (kind === 'deny' || kind === 'ask')
    return { impact, action, kind: `${kind} rule`, name: formatRule(asString(value)) };
  if (kind === 'sandbox') return { impact, action, kind: 'setting', name: keys.join('.'), detail: formatValue(value) };
  const owner = item ? `${item.kind}:${item.name}` : origin.plugin && `plugin:${getPluginShortName(origin.plugin)}`;
  const name = [hook?.name ?? guard.name, owner].filter(Boolean).join(' of ');
  return { impact, action, kind: 'guard', name, detail: formatValue(value) };
}

function describeCode(action: SessionChange['action'], kind: string, name: string, detail?: string): SessionChange {
  return { impact: action === 'removed' ? 'other' : 'runs', action, kind, name, detail };
}

function describeItem(change: Change<SessionItem>): SessionChange {
  const { action } = change;
  const { kind, name, definition } = getSubject(change);
  if (kind === 'mcp') return describeCode(action, 'server', name, formatValue(definition));
  if (kind === 'plugin') return describeCode(action, kind, getPluginShortName(name));
  return { impact: 'other', action, kind, name };
}

/** Lists the changed frontmatter fields that decide what an item may do. */
function listCapabilityChanges(
  change: Change<SessionItem>,
  before: EffectiveSession,
  after: EffectiveSession,
): SessionChange[] {
  const { kind, name } = getSubject(change);
  if (change.action === 'removed' || !['skill', 'command', 'agent'].includes(kind)) return [];
  const readField = ({ context }: EffectiveSession, item: SessionItem | undefined, field: string): string | undefined =>
    readItemField(item?.file && context.files.read(item.file), field)
      ?.replace(/\s+/g, ' ')
      .trim();
  // These fields restrict an existing item, so a change or a removal may widen it.
  const restrictingFields = change.before ? ['tools', 'disallowedTools'] : [];
  return [...Object.keys(CAPABILITY_FIELDS), ...restrictingFields].flatMap((field): SessionChange | [] => {
    const previous = readField(before, change.before, field);
    const next = readField(after, change.after, field);
    if (previous === next || !(restrictingFields.includes(field) ? previous : next)) return [];
    const impact = field === 'hooks' || field === 'mcpServers' ? 'runs' : 'widens';
    const action = previous && next ? 'changed' : next ? 'added' : 'removed';
    return { impact, action, kind: `${field} of ${kind}`, name, detail: formatValue(next ?? previous) };
  });
}

/** Omits the settings that only install an included plugin, because the plugin is listed as an item. */
function describeSetting(change: Change<SessionSetting>, root: string): SessionChange[] {
  const { keys, value } = getSubject(change);
  if (isIncludedPlugin(`@${keys[1]}`)) return [];
  const detail = formatValue(value, keys.at(-1)).replaceAll(root, '.');
  // The removal of a restriction, such as `disableBypassPermissionsMode`, widens too.
  const isWidening =
    change.action === 'removed'
      ? keys[0] === 'permissions' || isRestrictingValue(keys, value) || ALLOWLIST_KEYS.includes(keys.join('.'))
      : !isHarmlessSetting(keys, value);
  return [
    { impact: isWidening ? 'widens' : 'other', action: change.action, kind: 'setting', name: keys.join('.'), detail },
  ];
}

/** Lists the changed scripts, and the changed files of skills and plugins other than their main files. */
function listFileChanges(before: EffectiveSession, after: EffectiveSession): SessionChange[] {
  const { root } = after.context;
  const sessions = [before, after];
  const itemPaths = new Set(sessions.flatMap(({ items }) => items.map(({ file }) => file)));
  const paths = sessions.flatMap(({ context, hooks, items }) => [
    ...items.flatMap(({ kind, file }) => (kind === 'plugin' && file ? listFiles(context.files, file) : [])),
    ...listFiles(context.files, join(root, '.claude')).filter((path) => {
      const name = toRelativePath(root, path);
      return isInItemDirectory(name) && !name.startsWith(`${INCLUDED_PLUGINS_DIRECTORY}/.`);
    }),
    ...hooks.flatMap(({ handler }) => listExecutedFiles(handler)).map(({ path }) => join(root, path)),
  ]);
  return [...new Set(paths)]
    .filter((path) => !itemPaths.has(path) && isFileChanged(path, before, after))
    .map((path) => {
      const action = !before.context.files.stat(path)
        ? 'added'
        : after.context.files.stat(path)
          ? 'changed'
          : 'removed';
      const name = formatFileName(path, [before, after]);
      return path.endsWith('.md')
        ? { impact: 'other', action, kind: 'file', name }
        : describeCode(action, 'file', name);
    });
}

/** Replaces the pattern of a `rule` that contains a secret, and keeps its tool. */
function formatRule(rule: string): string {
  return findSecrets(rule).length > 0 ? rule.replace(/\(.*/s, SECRET_PLACEHOLDER) : rule;
}

/** The output may be published, so a value with a secret is omitted. `key` is the name under which `value` is set. */
function formatValue(value: unknown, key = 'value'): string {
  if (findSecrets({ [key]: value }).length > 0) return SECRET_PLACEHOLDER;
  const isPlainCommand =
    Object.keys(value ?? {})
      .toSorted()
      .join() === 'command,type';
  return asString(isPlainCommand ? getValueAt(value, ['command']) : value) || JSON.stringify(value ?? null);
}
