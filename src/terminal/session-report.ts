import type { Plan } from '../reconcile/plan/request.ts';
import type { Report } from '../reconcile/report.ts';
import { type SummaryItem, summarizePlan } from '../reconcile/session-summary.ts';
import { abbreviateHome } from '../system/locations.ts';
import type { Invocation } from './invocation.ts';
import { formatChanges, formatMemoryMoves, formatReport, formatTruncatedList } from './report.ts';
import { color, formatCount, formatRow, formatTokenCount } from './style.ts';

/** Above this number, the items of a kind are counted instead of named. */
const MAX_NAMES_PER_KIND = 4;
/** A new item of these kinds can run a program or grant access, so the user must see each name. */
const ALWAYS_NAMED_KINDS = ['hook', 'mcp', 'plugin', 'setting', 'variable'];
const NOUNS: Record<string, string> = { mcp: 'server', 'output-style': 'output style' };

/** Formats `report` as the changes to the next session. `--verbose` adds the paths and JSON keys. */
export function formatSessionReport(heading: string, plan: Plan, report: Report, invocation: Invocation): string[] {
  if (invocation.hasFlag('json')) return [];
  const summary = summarizePlan(plan);
  const { visibility, tokenCount, otherPaths } = summary;
  const tokens = tokenCount && `about ${formatTokenCount(tokenCount.before)} → ${formatTokenCount(tokenCount.after)}`;
  const changeLines = [
    ...formatItemRow('adds', summary.added, color.green, ALWAYS_NAMED_KINDS),
    ...formatItemRow('changes', summary.changed, color.yellow, ALWAYS_NAMED_KINDS),
    ...formatItemRow('removes', summary.removed, color.red),
    ...formatItemRow('hides', visibility.hidden, color.red),
    ...formatItemRow('unlists', visibility.unlisted, color.red),
    ...formatItemRow('unhides', visibility.visible, color.green),
    ...(tokens ? formatRow('tokens', tokens) : []),
    ...(otherPaths.length > 0 ? formatRow('files', formatTruncatedList(otherPaths.map(abbreviateHome))) : []),
    ...(invocation.hasFlag('verbose') ? formatChanges(report) : formatMemoryMoves(report.memory)),
    ...summary.grants.flatMap((grant, index) => formatRow(index === 0 ? 'allows' : '', grant, color.magenta)),
  ];
  const sessionReport: Report = {
    ...report,
    commands: [...report.commands, ...summary.pluginCommands],
    reloadSteps: summary.hidesPluginServer ? ['restart'] : report.reloadSteps,
  };
  return formatReport(heading, sessionReport, invocation.hasFlag('dryRun'), changeLines);
}

/** The items of `namedKinds` are never counted. */
function formatItemRow(
  label: string,
  items: SummaryItem[] | undefined,
  colorize: (label: string) => string,
  namedKinds: string[] = [],
): string[] {
  const phrases = [...Map.groupBy(items ?? [], ({ kind }) => kind)].map(([kind, members]) => {
    const noun = NOUNS[kind] ?? kind;
    const names = [...new Set(members.map(({ name }) => name))];
    if (kind === 'instructions' || names[0] === '') return noun;
    if (names.length > MAX_NAMES_PER_KIND && !namedKinds.includes(kind)) return formatCount(names.length, noun);
    return `${noun}${names.length > 1 ? 's' : ''} ${names.join(', ')}`;
  });
  return phrases.length > 0 ? formatRow(label, phrases.join('; '), colorize) : [];
}
