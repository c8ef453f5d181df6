import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { getItemShortName, getPluginShortName } from '../claude/aliases.ts';
import { toRuleAnchor } from '../claude/file-rules.ts';
import type { InventoryKind } from '../claude/items.ts';
import { listMaskableKinds } from '../claude/precedence.ts';
import {
  INCLUDED_PLUGINS_DIRECTORY,
  isIncludedMarketplaceEntry,
  isScopeRule,
  isServerEntry,
  LSP_PLUGIN,
  PERSONAL_SETTINGS_PATH,
  PLUGIN_MANIFEST_PATH,
  ROOT_RULE_PATH,
  TEAM_SETTINGS_PATH,
} from '../claude/project-paths.ts';
import { isHookSelector } from '../documents/selector.ts';
import { getPluginStoreDirectory } from '../includes/plugin-installation.ts';
import { openProject } from '../project/open-project.ts';
import { diffVisibility, type Visibility } from '../session/diff-sessions.ts';
import { overlaySteps } from '../session/file-tree.ts';
import { createDefaultLaunch } from '../session/launch-options.ts';
import type { EffectiveSession } from '../session/model.ts';
import { isGrantSetting } from '../session/resolve-grants.ts';
import { resolveSession } from '../session/resolve-session.ts';
import { DIRECTORY_KINDS, KINDS, parseItemPath } from '../source/kinds.ts';
import { LOCK_PATH } from '../state/lock-file.ts';
import { toText } from '../util/content.ts';
import { getValueAt, tryParseJson } from '../util/json.ts';
import { getPlanDiskTree } from './check-guards.ts';
import type { EntryChange } from './plan/file-plan.ts';
import type { Plan } from './plan/request.ts';
import { listPluginCommands } from './plugin-commands.ts';
import { isDerivedHook, listExecutedCommands, type Report } from './report.ts';

/** An item or a setting. `name` is empty for the instructions. */
export interface SummaryItem {
  kind: string;
  name: string;
}

/** The effect of a plan on the next session, in terms of items instead of files. */
export interface SessionSummary {
  added: SummaryItem[];
  changed: SummaryItem[];
  removed: SummaryItem[];
  /** The items whose mask changes, by their new visibility. */
  visibility: Partial<Record<Visibility, SummaryItem[]>>;
  /** A hidden plugin had a server, which only a restart disconnects. */
  hidesPluginServer: boolean;
  /** The new allow rules, additional directories and permission mode. */
  grants: string[];
  /** The commands of the new hooks and servers of included plugins, and of skills that are plugins. */
  pluginCommands: Report['commands'];
  tokenCount?: { before: number; after: number };
  /** The sources and other files without entries that change. */
  otherPaths: string[];
}

/** A token estimate opens every Markdown file of both sessions, so it is skipped above this number of entries. */
const MAX_ESTIMATED_ENTRIES = 300;
const KINDS_BY_DIRECTORY = new Map(DIRECTORY_KINDS.map((kind) => [`.claude/${KINDS[kind].directory}/`, kind]));
const ROOT_RULE_STEM = ROOT_RULE_PATH.slice(0, -'.md'.length);
const VALUE_KEYS = ['model', 'effortLevel', 'outputStyle'];
const REPORTED_KINDS: InventoryKind[] = ['skill', 'command', 'agent', 'instructions', 'rule', 'mcp', 'plugin', 'tool'];

/**
 * Summarizes `plan`, before or after it is applied. The profile's own items come from the plan, so the sessions are
 * read only if a mask or a plugin changes.
 */
export function summarizePlan(plan: Plan): SessionSummary {
  const changesMask = plan.changes.some(isMask);
  const manifestPaths = plan.records
    .map(({ path }) => path)
    .filter((path) => path.endsWith(`/${PLUGIN_MANIFEST_PATH}`));
  const pluginDirectories = manifestPaths.map((path) => path.slice(0, -PLUGIN_MANIFEST_PATH.length));
  const changesPlugin = plan.changes.some(
    ({ path, selector, action }) =>
      action !== 'remove' &&
      (isIncludedMarketplaceEntry(selector) || pluginDirectories.some((directory) => path.startsWith(directory))),
  );
  const sessions = changesMask || changesPlugin ? resolvePlanSessions(plan) : undefined;
  const visibilityChanges = sessions && changesMask ? diffVisibility(...sessions, REPORTED_KINDS) : [];
  const toggledPlugins = new Set(visibilityChanges.map(({ item }) => (item.kind === 'plugin' ? item.name : '')));
  const visibility: SessionSummary['visibility'] = {};
  for (const { item, visibility: state } of visibilityChanges) {
    if (item.plugin && toggledPlugins.has(item.plugin)) continue;
    const name = getItemShortName(item);
    visibility[state] ??= [];
    visibility[state].push({ kind: item.kind, name });
  }
  const ownEntryCount = [...plan.records, ...plan.changes].filter((entry) => !isMask(entry)).length;
  const isEstimated = visibilityChanges.length > 0 && ownEntryCount <= MAX_ESTIMATED_ENTRIES;
  return {
    ...groupOwnItems(plan),
    visibility,
    hidesPluginServer: visibilityChanges.some(
      ({ item, visibility: state }) => item.kind === 'mcp' && !!item.plugin && state === 'hidden',
    ),
    grants: [...new Set(plan.changes.filter(isNewGrant).map(describeGrant))],
    pluginCommands: sessions && changesPlugin ? listPluginCommands(...sessions) : [],
    tokenCount: sessions && isEstimated ? { before: sessions[0].tokenCount, after: sessions[1].tokenCount } : undefined,
    otherPaths: plan.files.filter(({ layer, path }) => !layer && path !== LOCK_PATH).map(({ path }) => path),
  };
}

/** Returns the sessions before and after `plan`. */
function resolvePlanSessions(plan: Plan): [EffectiveSession, EffectiveSession] {
  const { root, steps } = plan;
  const disk = getPlanDiskTree(plan);
  // The report must show what runs once the user has answered the client's trust dialog.
  const launch = { ...createDefaultLaunch(openProject(root)), isTrusted: true };
  const writes = steps.filter((step) => step.type === 'write');
  const installs = steps.filter((step) => step.type === 'install');
  const reverts = writes.toReversed().map((step) => ({ ...step, after: step.before, isLink: step.wasLink }));
  return [
    resolveSession(overlaySteps(disk, reverts), launch),
    resolveSession(overlaySteps(disk, [...installs, ...writes]), launch),
  ];
}

function parseValue({ before, after }: Partial<EntryChange>): unknown {
  return JSON.parse(toText(after ?? before ?? 'null'));
}

function isMask(change: Pick<EntryChange, 'selector'> & Partial<EntryChange>): boolean {
  if (!('keys' in change.selector) || isIncludedMarketplaceEntry(change.selector)) return false;
  const { keys } = change.selector;
  if (keys[0] === 'permissions')
    return keys[1] === 'deny' && /^((Agent|Workflow)\(.*\)|[A-Z]\w*)$/.test(`${parseValue(change)}`);
  return listMaskableKinds(keys).some((kind) => REPORTED_KINDS.includes(kind));
}

function isNewGrant(change: EntryChange): boolean {
  const { selector, action } = change;
  return action !== 'remove' && 'keys' in selector && isGrantSetting(selector.keys) && !isPluginReadRule(change);
}

/** Whether `change` is the allow rule that lets the client read the files of an included plugin. */
function isPluginReadRule(change: EntryChange): boolean {
  const isAllowRule = 'keys' in change.selector && change.selector.keys.join() === 'permissions,allow';
  const rule = isAllowRule ? `${parseValue(change)}` : '';
  return !!rule && !rule.includes('/../') && rule.startsWith(`Read(/${toRuleAnchor(getPluginStoreDirectory())}/`);
}

function describeGrant(change: EntryChange): string {
  const key = 'keys' in change.selector && change.selector.keys[1];
  return `${key === 'allow' ? '' : key === 'defaultMode' ? 'permission mode ' : 'directory '}${parseValue(change)}`;
}

/** An item is added or removed only if all of its entries are. */
function groupOwnItems(plan: Plan): Pick<SessionSummary, 'added' | 'changed' | 'removed'> {
  const getKey = (item: SummaryItem | undefined): string => `${item?.kind} ${item?.name}`;
  const createdPaths = new Set(plan.files.filter(({ action }) => action === 'create').map(({ path }) => path));
  const retainedKeys = new Set(
    plan.records.filter(({ path }) => !createdPaths.has(path)).map(({ path }) => getKey(describePath(path))),
  );
  const isOverride = createOverrideTest(plan);
  const changes = plan.changes.flatMap((change) => {
    const item = describeChange(change);
    if (
      item &&
      listExecutedCommands([change]).length > 0 &&
      !(plan.hasDisabledHooks && isHookSelector(change.selector))
    ) {
      // The report lists a new command separately, but its item is then not removed.
      retainedKeys.add(getKey(item));
      return [];
    }
    return item ? { item, action: isOverride(change) ? 'update' : change.action } : [];
  });
  for (const { section } of plan.writtenPlugins ?? []) {
    const item = describePlugin(section.name);
    if (!changes.some((change) => getKey(change.item) === getKey(item))) changes.push({ item, action: 'update' });
  }
  const lists: ReturnType<typeof groupOwnItems> = { added: [], changed: [], removed: [] };
  for (const [key, group] of Map.groupBy(changes, ({ item }) => getKey(item))) {
    const { item, action } = group[0] as (typeof group)[number];
    const isPartial = action === 'update' || retainedKeys.has(key) || group.some((other) => other.action !== action);
    lists[isPartial ? 'changed' : action === 'create' ? 'added' : 'removed'].push(item);
  }
  return lists;
}

/** Returns a predicate for a personal setting that hides a committed value. The session has that setting either way. */
function createOverrideTest(plan: Plan): (change: EntryChange) => boolean {
  let teamSettings: unknown;
  return (change) => {
    if (change.path !== PERSONAL_SETTINGS_PATH || change.selector.type !== 'entry') return false;
    const value = parseValue(change);
    // An empty variable clears one that may be in any committed file, or in the one that this plan writes.
    if (change.selector.keys[0] === 'env' && value === '') return true;
    teamSettings ??= tryParseJson(getPlanDiskTree(plan).read(join(plan.root, TEAM_SETTINGS_PATH))) ?? {};
    const teamValue = getValueAt(teamSettings, change.selector.keys);
    return teamValue !== undefined && !isDeepStrictEqual(teamValue, value);
  };
}

/** Returns undefined for a change that the summary reports as a mask or a grant, or that only hatrack needs. */
function describeChange(change: EntryChange): SummaryItem | undefined {
  const { path, selector, action } = change;
  if (!('keys' in selector) || path.startsWith(`${INCLUDED_PLUGINS_DIRECTORY}/`)) return describePath(path);
  const [key = '', subkey = ''] = selector.keys;
  const name = selector.keys.at(-1) ?? '';
  if (isPluginReadRule(change) || isDerivedHook(change)) return undefined;
  if (key === 'enabledPlugins' && isIncludedMarketplaceEntry(selector)) return describePlugin(getPluginShortName(name));
  if (isMask(change) || isNewGrant(change) || key === 'extraKnownMarketplaces') return undefined;
  if (isServerEntry(selector)) return { kind: 'mcp', name };
  if (isHookSelector(selector)) return { kind: 'hook', name };
  if (key === 'permissions' && ['allow', 'ask', 'deny'].includes(subkey))
    return { kind: `${subkey} rule`, name: `${parseValue(change)}` };
  if (key === 'env') return { kind: 'variable', name };
  const hasValue = action !== 'remove' && VALUE_KEYS.includes(key);
  return { kind: 'setting', name: hasValue ? `${key} = ${parseValue(change)}` : selector.keys.join('.') };
}

function describePlugin(name: string): SummaryItem {
  return name === LSP_PLUGIN ? { kind: 'language servers', name: '' } : { kind: 'plugin', name };
}

function describePath(path: string): SummaryItem | undefined {
  if (path.startsWith(`${INCLUDED_PLUGINS_DIRECTORY}/`)) {
    const name = path.split('/')[2] as string;
    return name.startsWith('.') ? undefined : describePlugin(name);
  }
  const directory = path.slice(0, path.indexOf('/', '.claude/'.length) + 1);
  const kind = KINDS_BY_DIRECTORY.get(directory);
  if (kind && !isScopeRule(path) && !path.startsWith(ROOT_RULE_STEM))
    return { kind, name: parseItemPath(kind, path.slice(directory.length)).name };
  return path.endsWith('.md') ? { kind: 'instructions', name: '' } : undefined;
}
