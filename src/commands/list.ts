import { type ListedProfile, listProfiles } from '../deploy/profile-list.ts';
import { runSpeculatively } from '../reconcile/speculative-planning.ts';
import type { CommandResult, Invocation } from '../terminal/invocation.ts';
import { createJsonOutput, type ProblemJson, toProblemJson } from '../terminal/json.ts';
import { formatProblems } from '../terminal/problems.ts';
import {
  color,
  escapeControlCharacters,
  formatCount,
  formatRow,
  formatTable,
  formatTokenCount,
  LINE_WIDTH,
  wrapText,
} from '../terminal/style.ts';
import { openProjectOrUserSource } from '../terminal/user-root.ts';

interface ListJson {
  profiles: ProfileJson[];
  problems: ProblemJson[];
}

interface ProfileJson {
  name: string;
  description: string | null;
  extends: string[];
  only: string[] | null;
  excludes: string[];
  unlists: string[];
  active: boolean;
  tokens: number;
  total: number;
  saves: number;
  budget: number | null;
  items: { kind: string; name: string; fromBase: boolean }[];
}

/** Row labels of the kinds whose label is not the plural of the kind. */
const KIND_LABELS: Record<string, string> = {
  mcp: 'servers',
  lsp: 'lsp',
  settings: 'settings',
  'output-style': 'styles',
};
const FOOTNOTE =
  "Each profile also has base's items. Tokens are an estimate, at 4 bytes each. A session starts with all that Claude Code loads on this machine, and the source's part is what base and the profile add to that.";

export async function run(invocation: Invocation): Promise<CommandResult> {
  const { profiles, problems } = await runSpeculatively(openProjectOrUserSource(invocation.root), listProfiles);
  return {
    data: createJsonOutput<ListJson>({ profiles: profiles.map(toProfileJson), problems: problems.map(toProblemJson) }),
    lines: invocation.hasFlag('verbose')
      ? [...profiles.flatMap(formatProfile), '', ...wrapText(FOOTNOTE).map(color.dim)]
      : formatOverview(profiles),
    errorLines: formatProblems(problems),
  };
}

/** Formats one line for each profile. A `*` marks the deployed ones. */
function formatOverview(profiles: ListedProfile[]): string[] {
  const rows = profiles.map(({ name, isActive, sessionTokens, savedTokens, tokens, budget, description }) => [
    `${isActive ? '*' : ' '} ${name}`,
    `~${formatTokenCount(sessionTokens)}`,
    savedTokens === 0 ? '' : `${savedTokens > 0 ? '-' : '+'}${formatTokenCount(Math.abs(savedTokens))}`,
    `${budget !== null && tokens > budget ? '(over budget) ' : ''}${description ?? ''}`,
  ]);
  return formatTable(['  profile', 'tokens', 'vs base', 'description'], rows).map((line, index) =>
    index > 0 && line.length > LINE_WIDTH ? `${line.slice(0, LINE_WIDTH - 1)}…` : line,
  );
}

function formatProfile(profile: ListedProfile): string[] {
  const ownItems = profile.items.filter(({ fromBase }) => profile.name === 'base' || !fromBase);
  const itemRows = [...Map.groupBy(ownItems, ({ kind }) => kind)].flatMap(([kind, items]) =>
    formatListRow(KIND_LABELS[kind] ?? `${kind}s`, [...new Set(items.map(({ name }) => name || 'yes'))]),
  );
  return [
    formatHeading(profile),
    ...(profile.description ? wrapText(profile.description, '  ') : []),
    ...formatRow('session', describeSessionCost(profile)),
    ...formatListRow('extends', profile.extends),
    ...(profile.only ? formatRow('only', profile.only.join(', ') || 'none') : []),
    ...formatListRow('excludes', profile.excludes),
    ...formatListRow('unlists', profile.unlists),
    ...itemRows,
  ];
}

function formatHeading({ name, isActive, tokens, budget }: ListedProfile): string {
  const cost = `about ${formatCount(tokens, 'token')}${budget === null ? '' : ` of ${budget}`} from the source`;
  const costStyle = budget !== null && tokens > budget ? color.red : color.dim;
  return `${color.bold(escapeControlCharacters(name))}${isActive ? color.green(' (deployed)') : ''}  ${costStyle(cost)}`;
}

function describeSessionCost({ sessionTokens, savedTokens }: ListedProfile): string {
  const cost = `starts with about ${formatCount(sessionTokens, 'token')}`;
  if (savedTokens === 0) return cost;
  return `${cost}, ${Math.abs(savedTokens)} ${savedTokens > 0 ? 'fewer' : 'more'} than base`;
}

function formatListRow(label: string, values: string[]): string[] {
  return values.length > 0 ? formatRow(label, values.join(', ')) : [];
}

function toProfileJson(profile: ListedProfile): ProfileJson {
  return {
    name: profile.name,
    description: profile.description,
    extends: profile.extends,
    only: profile.only,
    excludes: profile.excludes,
    unlists: profile.unlists,
    active: profile.isActive,
    tokens: profile.tokens,
    total: profile.sessionTokens,
    saves: profile.savedTokens,
    budget: profile.budget,
    items: profile.items.map((item) => ({ kind: item.kind, name: item.name, fromBase: item.fromBase })),
  };
}
