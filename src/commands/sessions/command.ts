import type { SessionSummary } from '../../claude/transcripts/summary.ts';
import { openProject } from '../../project/open-project.ts';
import type { CommandResult, Invocation } from '../../terminal/invocation.ts';
import { createProgressReporter } from '../../terminal/print.ts';
import {
  color,
  escapeControlCharacters,
  formatCount,
  formatLocalTime,
  formatTable,
  formatTokenCount,
  LINE_WIDTH,
} from '../../terminal/style.ts';
import { UsageError } from '../../util/errors.ts';
import { truncateToWidth, wrapToWidth } from './columns.ts';
import { toSessionListJson, toSessionShowJson } from './json.ts';
import { type ConversationRow, listSessions, readConversationRows, resolveSession } from './search.ts';

const LABEL_WIDTH = 10;
const PROFILE_WIDTH = 16;
const COLUMN_GAP = 2;
const MIN_ID_LENGTH = 8;
const ROW_LABELS = { prompt: 'You', reply: 'Claude', thought: 'Thought', tool: 'Tool' };
const USAGE_HINT = 'Usage: hatrack sessions show <id> [--find <text>] [--thoughts]';

export function run(invocation: Invocation): CommandResult {
  const [subcommand, idPrefix] = invocation.args;
  if (subcommand === undefined) return runList(invocation);
  if (!idPrefix) throw new UsageError('hatrack sessions show needs <id>.', [USAGE_HINT]);
  return runShow(invocation, idPrefix);
}

function runList(invocation: Invocation): CommandResult {
  if (invocation.getValue('find') !== undefined || invocation.hasFlag('thoughts'))
    throw new UsageError('--find and --thoughts require hatrack sessions show.', [USAGE_HINT]);
  const profile = invocation.getValue('profile');
  const sessions = listSessions(openProject(invocation.root), profile, createProgressReporter('Reading'));
  const filterSuffix = profile === undefined ? '' : ` in the profile ${escapeControlCharacters(profile)}`;
  const lines = sessions.length > 0 ? formatSessionTable(sessions) : [`This project has no sessions${filterSuffix}.`];
  return { data: toSessionListJson(sessions), lines };
}

function formatSessionTable(sessions: SessionSummary[]): string[] {
  const headings = ['Id', 'When', 'Profile', 'Start', 'Total'];
  const idLength = getUniquePrefixLength(sessions.map(({ id }) => id));
  const rows = sessions.map((session) => [
    session.id.slice(0, idLength),
    formatLocalTime(session.updatedAt),
    truncateToWidth(session.profile ?? '?', PROFILE_WIDTH),
    formatTokenCount(session.startCost.total),
    formatTokenCount(session.totalTokens) + (session.totalIsExact ? '' : '+'),
  ]);
  const columnWidths = headings.map((heading, index) =>
    rows.reduce((maxWidth, row) => Math.max(maxWidth, row[index]?.length ?? 0), heading.length),
  );
  const titleWidth = columnWidths.reduce((remaining, width) => remaining - width - COLUMN_GAP, LINE_WIDTH);
  const titledRows = sessions.map(({ title }, index) => [...(rows[index] ?? []), truncateToWidth(title, titleWidth)]);
  const footnotes = ['Start and Total are tokens. hatrack sessions show <id> itemizes Start.'];
  if (sessions.some((session) => !session.totalIsExact))
    footnotes.push('+ At least: still open, or did not exit cleanly.');
  if (sessions.some((session) => !session.profile)) footnotes.push('? The transcript does not record the profile.');
  return [...formatTable([...headings, 'Title'], titledRows), '', ...footnotes.map(color.dim)];
}

function runShow(invocation: Invocation, idPrefix: string): CommandResult {
  const query = invocation.getValue('find');
  const session = resolveSession(openProject(invocation.root), idPrefix);
  const rows = readConversationRows(session, query ?? '', invocation.hasFlag('thoughts'));
  const footnotes: string[] = [];
  const matchCount = rows.filter((row) => row.isMatch).length;
  if (query !== undefined)
    footnotes.push(matchCount > 0 ? `Found in ${formatCount(matchCount, 'row')}, marked with *.` : 'Not found.');
  if (rows.some((row) => !row.isExpanded))
    footnotes.push('Open the folded thoughts with --thoughts, or with --find text.');
  const lines = [
    ...formatSummary(session),
    ...rows.flatMap(formatConversationRow),
    ...(footnotes.length > 0 ? ['', ...footnotes.map(color.dim)] : []),
  ];
  return { data: toSessionShowJson(session, rows), lines };
}

function formatSummary(session: SessionSummary): string[] {
  const { startCost } = session;
  const breakdown = (['instructions', 'memory', 'skills', 'agents'] as const)
    .map((category) => `${category} ${formatTokenCount(startCost[category])}`)
    .join(', ');
  const fields = {
    Session: session.id,
    Title: session.title,
    When: formatLocalTime(session.updatedAt),
    Profile: session.profile ?? 'not recorded',
    Start: `about ${formatTokenCount(startCost.total)} tokens: ${breakdown}`,
    Total: `${session.totalIsExact ? '' : 'at least '}${formatTokenCount(session.totalTokens)} tokens`,
  };
  return Object.entries(fields).flatMap(([label, text]) => formatLabeledText(label, text, color.dim));
}

function formatConversationRow(row: ConversationRow): string[] {
  const label = ROW_LABELS[row.kind] + (row.isMatch ? ' *' : '');
  const defaultStyle = row.kind === 'prompt' ? color.bold : color.dim;
  const style = row.isMatch ? color.yellow : defaultStyle;
  if (row.kind === 'prompt') return ['', ...formatLabeledText(label, row.text, style)];
  if (row.kind === 'tool') return formatLabeledText(label, `${row.name} ${row.text}`, style);
  const text = row.isExpanded ? row.text : `(folded, ${formatCount(row.text.split(/\s+/).length, 'word')})`;
  return formatLabeledText(label, text, style);
}

function formatLabeledText(label: string, text: string, style: (label: string) => string): string[] {
  const lines = text.split(/\r?\n/).flatMap((line) => wrapToWidth(line, LINE_WIDTH - LABEL_WIDTH));
  return lines.map((line, index) => {
    const margin = index === 0 ? style(label.padEnd(LABEL_WIDTH)) : ' '.repeat(LABEL_WIDTH);
    return (margin + line).trimEnd();
  });
}

/** Returns the shortest prefix length, at least `MIN_ID_LENGTH`, that distinguishes all `ids`. */
function getUniquePrefixLength(ids: string[]): number {
  const idCount = new Set(ids).size;
  let length = MIN_ID_LENGTH;
  while (new Set(ids.map((id) => id.slice(0, length))).size < idCount) length++;
  return length;
}
