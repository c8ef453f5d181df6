import { getNamespaceKey, getPluginShortName } from '../claude/aliases.ts';
import { INVENTORY_KINDS, type InventoryKind } from '../claude/items.ts';
import { getSkillOverride, isAdditiveKind } from '../claude/precedence.ts';
import { isIncludedPlugin } from '../claude/project-paths.ts';
import { flattenSettings } from '../claude/settings-merge.ts';
import { getSelectorKey } from '../documents/selector.ts';
import { ignoreSourceComment } from '../documents/source-comment.ts';
import { isGuardSetting } from '../guards/guards.ts';
import { hashJson } from '../util/json.ts';
import type { EffectiveSession, Grant, SessionGuard, SessionHook, SessionItem } from './model.ts';
import { isGrantSetting } from './resolve-grants.ts';

export type Change<T> =
  | { action: 'added'; before?: undefined; after: T }
  | { action: 'removed'; before: T; after?: undefined }
  | { action: 'changed'; before: T; after: T };

/** One value, or one element of a list. `value` may be a secret. */
export interface SessionSetting {
  keys: string[];
  value: unknown;
}

/** Only what is in effect is compared, so a masked item or an inactive guard counts as removed. */
export interface SessionDiff {
  /** Includes servers and plugins, but not hooks. */
  items: Change<SessionItem>[];
  hooks: Change<SessionHook>[];
  guards: Change<SessionGuard>[];
  grants: Change<Grant>[];
  /** The settings that are not hooks, guards or grants. */
  settings: Change<SessionSetting>[];
  tokenCount: { before: number; after: number };
}

/** Compares two sessions completely. The functions below compare one part, and read only that part. */
export function diffSessions(before: EffectiveSession, after: EffectiveSession): SessionDiff {
  const diffActive = <T extends { isActive: boolean }>(
    select: (session: EffectiveSession) => T[],
    getKey: (value: T) => string,
  ): Change<T>[] => {
    const listActive = (session: EffectiveSession): T[] => select(session).filter(({ isActive }) => isActive);
    return diffByKey(listActive(before), listActive(after), getKey);
  };
  const kinds = INVENTORY_KINDS.filter((kind) => kind !== 'hook');
  return {
    items: diffItems(before, after, kinds),
    hooks: diffActive<SessionHook>(({ hooks }) => hooks, getHookKey),
    guards: diffActive(
      ({ guards }) => guards,
      ({ id }) => id,
    ),
    grants: diffActive(
      ({ grants }) => grants,
      ({ kind, value }) => `${kind} ${value}`,
    ),
    settings: diffSettings(before, after),
    tokenCount: { before: before.tokenCount, after: after.tokenCount },
  };
}

/** Compares the loaded items of `kinds`. An item has changed if its definition or the text of its main file has. */
export function diffItems(
  before: EffectiveSession,
  after: EffectiveSession,
  kinds: readonly InventoryKind[],
): Change<SessionItem>[] {
  const listLoaded = (session: EffectiveSession): SessionItem[] =>
    session.listItems(kinds).filter(({ status }) => status === 'loaded');
  const getContent = ({ context }: EffectiveSession, { kind, file, definition }: SessionItem): string | undefined => {
    if (kind === 'mcp') return hashJson([definition]);
    return kind === 'hook' || !file ? undefined : ignoreSourceComment(file, context.files.read(file));
  };
  return diffByKey(
    listLoaded(before),
    listLoaded(after),
    getItemKey,
    (previous, next) => getContent(before, previous) === getContent(after, next),
  );
}

/** An unlisted skill is hidden from the model, but the user can invoke it. */
export type Visibility = 'visible' | 'unlisted' | 'hidden';

/** Lists the items of `kinds` that both sessions find, and that their masks treat differently. Reads no content. */
export function diffVisibility(
  before: EffectiveSession,
  after: EffectiveSession,
  kinds: readonly InventoryKind[],
): { item: SessionItem; visibility: Visibility }[] {
  const listVisibilities = (session: EffectiveSession) =>
    session.listItems(kinds).map((item): { item: SessionItem; visibility: Visibility } => {
      if (item.status === 'masked') return { item, visibility: 'hidden' };
      const isUnlisted = getSkillOverride(item, session.settings) === 'user-invocable-only';
      return { item, visibility: isUnlisted ? 'unlisted' : 'visible' };
    });
  return diffByKey(
    listVisibilities(before),
    listVisibilities(after),
    ({ item }) => `${item.kind} ${item.name} ${item.file}`,
    (previous, next) => previous.visibility === next.visibility,
  ).flatMap((change) => (change.action === 'changed' ? change.after : []));
}

function diffSettings(before: EffectiveSession, after: EffectiveSession): Change<SessionSetting>[] {
  const listSettings = ({ settings }: EffectiveSession) =>
    flattenSettings([{ value: settings }])
      .filter(({ selector: { keys } }) => keys[0] !== 'hooks' && !isGuardSetting(keys) && !isGrantSetting(keys))
      .map(({ selector, value }) => ({ id: getSelectorKey(selector), keys: selector.keys, value }));
  return diffByKey(
    listSettings(before),
    listSettings(after),
    ({ id }) => id,
    (previous, next) => hashJson([previous.value]) === hashJson([next.value]),
  );
}

function getItemKey(item: SessionItem): string {
  if (item.kind === 'hook') return `hook ${getHookKey({ ...item, origin: item })}`;
  return isAdditiveKind(item.kind) ? `${getNamespaceKey(item)} ${item.owner}` : getNamespaceKey(item);
}

/** The client runs a handler once, even if several settings files define it. */
function getHookKey({ name, handler, origin }: Pick<SessionHook, 'name' | 'origin'> & { handler?: unknown }): string {
  const { plugin } = origin;
  // The id of an included plugin changes with its content.
  return hashJson([name, handler, plugin && isIncludedPlugin(plugin) ? getPluginShortName(plugin) : plugin]);
}

function diffByKey<T>(
  before: T[],
  after: T[],
  getKey: (value: T) => string,
  isEqual: (previous: T, next: T) => boolean = () => true,
): Change<T>[] {
  const indexByKey = (values: T[]): Map<string, T> => new Map(values.map((value) => [getKey(value), value]));
  const previousValues = indexByKey(before);
  const nextValues = indexByKey(after);
  const changes: Change<T>[] = [];
  for (const [key, previous] of previousValues)
    if (!nextValues.has(key)) changes.push({ action: 'removed', before: previous });
  for (const [key, next] of nextValues) {
    const previous = previousValues.get(key);
    if (previous === undefined) changes.push({ action: 'added', after: next });
    else if (!isEqual(previous, next)) changes.push({ action: 'changed', before: previous, after: next });
  }
  return changes;
}
