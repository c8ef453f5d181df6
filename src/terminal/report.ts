import { getCallerSessionId } from '../claude/caller.ts';
import type { Report, ReportedEntry } from '../reconcile/report.ts';
import { BASE_PROFILE } from '../source/model.ts';
import { abbreviateHome } from '../system/locations.ts';
import { quoteShellWord } from '../util/text.ts';
import { color, escapeControlCharacters, formatCount, formatRow, wrapText } from './style.ts';

const MAX_LISTED_NAMES = 6;
const MAX_GROUPS = 8;
const ITEM_PATH =
  /^(\.claude\/(?:commands|agents|rules)\/|\.claude\/(?:skills|hatrack-plugins)\/|\.hatrack(?:\.local)?\/[^/]+\/[^/]+\/)(.+)/s;
const TOGGLE_PATTERNS = {
  skill: /^skillOverrides\./,
  agent: /^permissions\.deny Agent\(/,
  tool: /^permissions\.deny \w+$/,
  server: /^deniedMcpServers$/,
  plugin: /^enabledPlugins\./,
};
export const DRY_RUN_LINE = 'Nothing was changed: this is a dry run.';

export function isEmptyReport({
  created,
  updated,
  removed,
  memory,
}: Pick<Report, 'created' | 'updated' | 'removed' | 'memory'>): boolean {
  return (
    created.length + updated.length + removed.length + memory.setAside.length === 0 &&
    !memory.stashed &&
    !memory.restored &&
    !memory.created
  );
}

/** Formats `report`, followed by the next step. The default `changeLines` have one directory or file each. */
export function formatReport(
  heading: string,
  report: Report,
  isDryRun: boolean,
  changeLines = formatChanges(report),
): string[] {
  const { edited, commands, backupDirectory, notices } = report;
  const absorbHint = edited.every((entry) => entry.isRefusedByAbsorb)
    ? ''
    : ' hatrack absorb writes them into the source.';
  return [
    color.bold(escapeControlCharacters(heading)),
    ...changeLines,
    ...formatEntryGroups('edited', edited, color.yellow),
    ...formatCommands(commands),
    ...formatBackup(backupDirectory, isDryRun),
    ...(edited.length > 0 ? wrapText(`Your edits are preserved.${absorbHint}`) : []),
    ...formatNotices(notices),
    ...(isDryRun ? [DRY_RUN_LINE] : formatNextStep(report)),
  ];
}

function formatNextStep(report: Report): string[] {
  const { reloadSteps, runProfile } = report;
  const profile = report.profile ?? BASE_PROFILE;
  if (runProfile !== undefined && (runProfile !== profile || !isEmptyReport(report))) {
    const sessionId = getCallerSessionId();
    const resumeFlag = sessionId ? `--resume ${quoteShellWord(sessionId)}` : '--continue';
    return [
      ...wrapText(
        `This session stays ${runProfile}, as hatrack run started it. To continue it in ${profile}, exit and run:`,
      ),
      `  ${color.cyan(escapeControlCharacters(`hatrack run ${quoteShellWord(profile)} -- ${resumeFlag}`))}`,
    ];
  }
  if (reloadSteps[0] === 'restart') return ['Next: restart Claude Code. /clear does not apply this change.'];
  const commands = reloadSteps.map((step) => `/${step}`).join(' and ');
  return commands ? [`Next: type ${commands} in a running Claude Code.`] : [];
}

export function formatBackup(backup: string | null, isDryRun: boolean): string[] {
  return backup && !isDryRun ? formatRow('backup', 'hatrack recover lists what was overwritten, and restores it') : [];
}

export function formatChanges({
  created,
  updated,
  removed,
  memory,
}: Pick<Report, 'created' | 'updated' | 'removed' | 'memory'>): string[] {
  const isWholeItem = ({ isPart }: ReportedEntry): boolean => !isPart;
  const partialChanges = [...created, ...removed].filter(({ isPart }) => isPart);
  return [
    ...formatEntryGroups('created', created.filter(isWholeItem), color.green),
    ...formatEntryGroups('updated', [...updated, ...partialChanges], color.yellow),
    ...formatEntryGroups('removed', removed.filter(isWholeItem), color.red),
    ...formatMemoryMoves(memory),
  ];
}

export function formatMemoryMoves({ stashed, restored, created }: Report['memory']): string[] {
  const lines: string[] = [];
  if (stashed) lines.push(...formatRow('stashed', `memory of ${stashed}`, color.blue));
  if (restored) lines.push(...formatRow('restored', `memory of ${restored}`, color.blue));
  if (created) {
    const suffix = created.copied ? ", as a copy of base's" : '';
    lines.push(...formatRow('started', `memory of ${created.profile}${suffix}`, color.blue));
  }
  return lines;
}

/** Prints each command on one line without truncation, because the user must be able to review it. */
export function formatCommands(commands: Report['commands']): string[] {
  return commands.map(({ name, command }, index) => {
    return `  ${color.magenta((index ? '' : 'runs').padEnd(9))} ${escapeControlCharacters(`${name}: ${command}`).replaceAll('\n', '\\n')}`;
  });
}

export function formatNotices(notices: string[]): string[] {
  return notices.flatMap((notice) => {
    const [text = '', ...commands] = notice.split('\n');
    return [
      ...wrapText(text, 'note: ', color.cyan),
      ...commands.map((command) => `  ${color.cyan(escapeControlCharacters(command))}`),
    ];
  });
}

export function formatEntryGroups(
  label: string,
  entries: ReportedEntry[],
  colorize: (label: string) => string,
): string[] {
  const groups = Map.groupBy(entries.map(splitEntryName), ({ prefix }) => prefix);
  const lines = [...groups].map(([prefix, members]) => {
    const allNames = members.map(({ name }) => name);
    const names = [
      ...new Set(prefix.endsWith(':') && allNames.length > MAX_LISTED_NAMES ? summarizeToggles(allNames) : allNames),
    ];
    const separator = prefix.endsWith('/') && names.length === 1 ? '' : ' ';
    return `${prefix}${separator}${formatTruncatedList(names)}`.trim();
  });
  const visibleLines = lines.slice(0, MAX_GROUPS);
  if (lines.length > MAX_GROUPS) visibleLines.push(`and ${lines.length - MAX_GROUPS} more directories`);
  return visibleLines.flatMap((line, index) => formatRow(index === 0 ? label : '', line, colorize));
}

/** `prefix` is the group of the entry: a JSON file with a trailing `:`, an item directory, or an empty string. */
function splitEntryName({ path, entry }: ReportedEntry): { prefix: string; name: string } {
  if (entry) return { prefix: `${abbreviateHome(path)}:`, name: entry };
  const [, directory, subpath] = ITEM_PATH.exec(path) ?? [];
  if (!directory || !subpath) return { prefix: '', name: abbreviateHome(path) };
  return { prefix: directory, name: /(skills|plugins)\/$/.test(directory) ? subpath.replace(/\/.*/s, '/') : subpath };
}

/** Replaces the settings in `entries` that enable or disable an item with a count per item kind. */
function summarizeToggles(entries: string[]): string[] {
  const patterns = Object.entries(TOGGLE_PATTERNS);
  const counts = patterns.flatMap(([kind, pattern]) => {
    const { length } = entries.filter((entry) => pattern.test(entry));
    return length > 0 ? formatCount(length, kind) : [];
  });
  const otherEntries = entries.filter((entry) => !patterns.some(([, pattern]) => pattern.test(entry)));
  return counts.length > 0 ? [`entries for ${counts.join(', ')}`, ...otherEntries] : otherEntries;
}

export function formatTruncatedList(names: string[]): string {
  return names.length > MAX_LISTED_NAMES
    ? `${names.slice(0, MAX_LISTED_NAMES - 1).join(', ')} and ${names.length - MAX_LISTED_NAMES + 1} more`
    : names.join(', ');
}
