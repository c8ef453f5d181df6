import { getItemOrigin, getItemShortName } from '../../claude/aliases.ts';
import { openProjectContext } from '../../deploy/plan-deploy.ts';
import { resolveProfileSession } from '../../deploy/profile-session.ts';
import { selectProfile } from '../../deploy/select-profile.ts';
import type { DesiredEntry } from '../../ownership/entries.ts';
import type { EffectiveSession, SessionGuard } from '../../session/model.ts';
import { isInstructionKind } from '../../source/kinds.ts';
import { BASE_PROFILE } from '../../source/model.ts';
import { type ResolvedProfile, resolveProfile } from '../../source/resolve.ts';
import type { CommandResult, Invocation } from '../../terminal/invocation.ts';
import { createJsonOutput, type ProblemJson, toProblemJson } from '../../terminal/json.ts';
import { formatProblems } from '../../terminal/problems.ts';
import {
  color,
  escapeControlCharacters,
  formatCount,
  formatRow,
  formatTokenCount,
  wrapText,
} from '../../terminal/style.ts';
import { openProjectOrUserSource } from '../../terminal/user-root.ts';
import { asString } from '../../util/json.ts';
import { estimateTokensFromBytes } from '../../util/text.ts';

interface ProfileShowJson {
  profile: string;
  description: string | null;
  model: string | null;
  total: number;
  saves: number;
  items: ItemJson[];
  guards: { description: string; origin: string; active: boolean; reason: string | null }[];
  problems: ProblemJson[];
}

interface ItemJson {
  kind: string;
  name: string;
  origin: string;
  loads: boolean;
  shadowed: boolean;
  reason: string | null;
  tokens: number | null;
}

/** In display order. */
const ORIGINS = ['source', 'project', 'user', 'managed', 'bundled'];

export function runShow(invocation: Invocation, nameArgument: string | undefined): CommandResult {
  const context = openProjectContext(openProjectOrUserSource(invocation.root));
  const { source } = context;
  const profile = selectProfile(source, nameArgument, context.currentProfile);
  const { session, compiled } = resolveProfileSession(context, profile);
  const problems = [...source.problems, ...compiled.warnings];
  const data: ProfileShowJson = {
    profile,
    description: source.profiles.get(profile)?.description ?? null,
    model: asString(session.settings.model) || null,
    total: session.tokenCount,
    saves: resolveProfileSession(context, BASE_PROFILE).session.tokenCount - session.tokenCount,
    items: listItems(session, resolveProfile(source, profile.split(',')), compiled.entries),
    guards: session.guards.map(toGuardJson),
    problems: problems.map(toProblemJson),
  };
  return {
    data: createJsonOutput<ProfileShowJson>(data),
    lines: formatProfile(data),
    errorLines: formatProblems(problems),
  };
}

/** A plugin stands for its items, except for those that are hidden individually. Hooks are listed only as guards. */
function listItems(
  { costedItems }: EffectiveSession,
  { sections, excluded }: ResolvedProfile,
  entries: DesiredEntry[],
): ItemJson[] {
  const sectionKeys = new Set(sections.map(({ kind, name }) => `${kind}:${name.replaceAll('/', ':')}`));
  // An instruction file is named by its path.
  for (const { path } of entries) sectionKeys.add(`instructions:${path}`);
  const loadedPlugins = new Set(
    costedItems.flatMap((item) => (item.kind === 'plugin' && item.status === 'loaded' ? item.name : [])),
  );
  const sessionItems = costedItems
    .filter(({ kind }) => kind !== 'hook' && kind !== 'memory')
    .filter(
      ({ kind, plugin, status }) => kind === 'plugin' || !plugin || (loadedPlugins.has(plugin) && status !== 'loaded'),
    )
    .map((item): ItemJson => {
      const name = getItemShortName(item);
      const isFromSource = item.owner !== 'user' && item.owner !== 'bundled' && sectionKeys.has(`${item.kind}:${name}`);
      return {
        kind: item.kind,
        name,
        origin: isFromSource ? 'source' : (getItemOrigin(item) ?? 'managed'),
        loads: item.status === 'loaded',
        shadowed: item.status === 'shadowed',
        reason: item.cause?.description ?? null,
        tokens: estimateTokensFromBytes(item.bytes),
      };
    });
  const excludedItems = [...excluded.keys()]
    .filter(({ kind, isCompanion }) => !isInstructionKind(kind) && !isCompanion)
    .map(({ kind, name }) => ({
      kind,
      name,
      origin: 'source',
      loads: false,
      shadowed: false,
      reason: 'the profile excludes it',
      tokens: null,
    }));
  return [...sessionItems, ...excludedItems];
}

function toGuardJson(guard: SessionGuard): ProfileShowJson['guards'][number] {
  return {
    description: guard.name,
    origin: guard.origin.owner,
    active: guard.isActive,
    reason: guard.cause?.description ?? null,
  };
}

function formatProfile({ profile, description, model, total, saves, items, guards }: ProfileShowJson): string[] {
  const difference =
    saves === 0 ? '' : `, ${formatTokenCount(Math.abs(saves))} ${saves > 0 ? 'fewer' : 'more'} than base`;
  const shadowedItems = items.filter(({ shadowed }) => shadowed);
  const guardRows = guards.flatMap(({ description, origin, active, reason }) =>
    formatRow(origin, active ? description : `${description} (inactive: ${reason})`),
  );
  return [
    color.bold(escapeControlCharacters(profile)),
    ...(description ? wrapText(description, '  ') : []),
    ...formatRow('model', model ?? "Claude Code's default"),
    ...formatRow('session', `starts with about ${formatTokenCount(total)} tokens${difference}`),
    ...formatGroup(
      'Loads',
      formatItemRows(
        items.filter(({ loads }) => loads),
        true,
      ),
    ),
    ...formatGroup(
      'Hidden',
      formatItemRows(
        items.filter(({ loads, shadowed }) => !loads && !shadowed),
        false,
      ),
    ),
    ...(shadowedItems.length > 0
      ? formatGroup('Shadowed by an item of the same name', formatItemRows(shadowedItems, false))
      : []),
    ...formatGroup('Guards', guardRows),
  ];
}

function formatGroup(heading: string, rows: string[]): string[] {
  return [color.bold(heading), ...(rows.length > 0 ? rows : ['  none'])];
}

/** Formats a row for each origin and kind. `countsBundled` replaces the names of bundled items with their count. */
function formatItemRows(items: ItemJson[], countsBundled: boolean): string[] {
  return ORIGINS.flatMap((origin) => {
    const groups = [
      ...Map.groupBy(
        items.filter((item) => item.origin === origin),
        ({ kind }) => kind,
      ),
    ];
    const texts =
      origin === 'bundled' && countsBundled && groups.length > 0
        ? [groups.map(([kind, { length }]) => formatCount(length, kind)).join(', ')]
        : groups.map(([kind, group]) => `${kind}: ${group.map(({ name }) => name).join(', ')}`);
    return texts.flatMap((text, index) => formatRow(index === 0 ? origin : '', text));
  });
}
