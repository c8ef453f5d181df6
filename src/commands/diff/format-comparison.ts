import { color, escapeControlCharacters } from '../../terminal/style.ts';
import type { ProfileComparison, SessionComparison } from './compare-revision.ts';
import { IMPACTS, type Impact, type SessionChange } from './session-changes.ts';

export interface MergedChange extends SessionChange {
  profiles: string[];
}

const HEADINGS: Record<Impact, string> = {
  weakens: 'Protection lost or changed',
  widens: 'Grants widened',
  runs: 'Code that runs',
  restricts: 'Restrictions',
  other: 'Other changes',
};
const NO_CHANGE_MESSAGE = "No profile's session changes.";

/** Merges the equal changes of all `comparisons`, and sorts them by impact. */
export function mergeChanges(comparisons: SessionComparison[]): MergedChange[] {
  const merged = new Map<string, MergedChange>();
  for (const { name, status, changes } of comparisons) {
    const profileChanges: SessionChange[] =
      status === 'retained' ? [] : [{ impact: 'other', action: status, kind: 'profile', name }];
    for (const change of [...profileChanges, ...changes]) {
      const { profiles: names } = merged.getOrInsert(JSON.stringify(change), { ...change, profiles: [] });
      if (!names.includes(name)) names.push(name);
    }
  }
  return [...merged.values()].sort((a, b) => IMPACTS.indexOf(a.impact) - IMPACTS.indexOf(b.impact));
}

export function formatText(changes: MergedChange[], profiles: ProfileComparison[]): string[] {
  const styles = {
    weakens: color.red,
    widens: color.red,
    runs: color.yellow,
    restricts: color.green,
    other: color.dim,
  };
  const lines = [
    ...changes.map(
      (change) => `${styles[change.impact](change.impact.padEnd(9))} ${formatChange(change, profiles, String)}`,
    ),
    ...listTokenChanges(profiles, String).map((text) => `${color.dim('tokens'.padEnd(9))} ${text}`),
  ];
  return lines.length > 0 ? lines : [NO_CHANGE_MESSAGE];
}

export function formatMarkdown(changes: MergedChange[], profiles: ProfileComparison[]): string[] {
  const formatSection = (heading: string, items: string[]): string[] =>
    items.length > 0 ? [`### ${heading}`, '', ...items.map((item) => `- ${item}`), ''] : [];
  const lines = [
    ...IMPACTS.flatMap((impact) =>
      formatSection(
        HEADINGS[impact],
        changes
          .filter((change) => change.impact === impact)
          .map((change) => formatChange(change, profiles, formatCodeSpan)),
      ),
    ),
    ...formatSection('Tokens at the start of a session', listTokenChanges(profiles, formatCodeSpan)),
  ];
  return lines.length > 0 ? lines.slice(0, -1) : [NO_CHANGE_MESSAGE];
}

/** `quote` formats each text that comes from a source. */
function formatChange(change: MergedChange, allProfiles: ProfileComparison[], quote: (text: string) => string): string {
  const { action, kind, name, detail, profiles } = change;
  const subject = `${action} ${kind} ${quote(name)}`;
  if (kind === 'profile') return subject;
  const existingProfiles = allProfiles.filter(({ status }) => status !== 'removed');
  const isInEveryProfile =
    existingProfiles.length > 1 && existingProfiles.every((profile) => profiles.includes(profile.name));
  const location = isInEveryProfile ? 'every profile' : profiles.map(quote).join(', ');
  return `${subject} in ${location}${detail ? `: ${quote(detail)}` : ''}`;
}

function listTokenChanges(profiles: ProfileComparison[], quote: (text: string) => string): string[] {
  return profiles
    .filter(({ tokenCount: { before, after } }) => before !== after)
    .map(
      ({ name, tokenCount: { before, after } }) => `${after > before ? '+' : ''}${after - before} in ${quote(name)}`,
    );
}

/** Returns a code span, in which Markdown interprets nothing. Its delimiter is longer than any backtick run in `text`. */
function formatCodeSpan(text: string): string {
  const longestRun = text.matchAll(/`+/g).reduce((length, [run]) => Math.max(length, run.length), 0);
  const delimiter = '`'.repeat(longestRun + 1);
  const padding = longestRun > 0 || !text ? ' ' : '';
  return `${delimiter}${padding}${escapeControlCharacters(text).replaceAll('\n', '\\n')}${padding}${delimiter}`;
}
