import { runSpeculatively } from '../../reconcile/speculative-planning.ts';
import type { Project } from '../../state/project.ts';
import { describeConflict, formatConflicts } from '../../terminal/conflicts.ts';
import type { CommandResult, Invocation } from '../../terminal/invocation.ts';
import { formatProblems } from '../../terminal/problems.ts';
import {
  formatChanges,
  formatEntryGroups,
  formatNotices,
  formatTruncatedList,
  isEmptyReport,
} from '../../terminal/report.ts';
import { color, escapeControlCharacters, formatCount, formatRow } from '../../terminal/style.ts';
import { formatUnmanagedAdditions } from '../../terminal/unmanaged-additions.ts';
import { toStatusJson } from './json.ts';
import { readStatus, type Status } from './read-status.ts';

export async function runFullStatus(project: Project, invocation: Invocation): Promise<CommandResult> {
  const status = await runSpeculatively(project, readStatus);
  const { profile, hasSource, pending, edited } = status;
  const conflicts = status.conflicts.map((conflict) => describeConflict(conflict, status.root, invocation));
  const dormantSections = status.dormant.map(({ header, file }) => `[${header}] in ${file}`);
  const lines = [
    color.bold(escapeControlCharacters(formatHeading(status))),
    ...formatSelection(status),
    ...formatRow('memory', describeMemories(status).join(', ') || 'none yet'),
    ...status.sessions.flatMap(({ pid, cwd, runProfile }, index) =>
      formatRow(index === 0 ? 'running' : '', `process ${pid} in ${cwd}${runProfile ? `, as ${runProfile}` : ''}`),
    ),
    ...(dormantSections.length > 0 ? formatRow('dormant', formatTruncatedList(dormantSections)) : []),
    ...formatEntryGroups('edited', edited, color.yellow),
    ...(hasSource && edited.some((entry) => !entry.isRefusedByAbsorb)
      ? ['hatrack absorb writes your edits into the source.']
      : []),
    ...formatUnmanagedAdditions(status.unmanagedAdditions),
    ...(isEmptyReport(pending) ? [] : [color.bold('Pending, until hatrack deploy'), ...formatChanges(pending)]),
    ...formatConflicts(conflicts),
    ...formatNotices(status.notices),
    ...(hasSource || profile ? [] : ['hatrack init creates a source, and hatrack import adopts your existing config.']),
  ];
  return { data: toStatusJson(status, conflicts), lines, errorLines: formatProblems(status.problems) };
}

function formatSelection({ profile, selection, canSelectAutomatically, isProfileInherited }: Status): string[] {
  if (!selection || !canSelectAutomatically || isProfileInherited) return [];
  const reasons = {
    named: 'deployed by name, until hatrack deploy --auto',
    'project-default': "the project's default",
    fallback: 'no when pattern matches',
    when: selection.directive,
    default: selection.directive,
  };
  const prefix = selection.profile === profile ? '' : `the next deploy selects ${selection.profile}: `;
  return formatRow('why', prefix + reasons[selection.reason]);
}

function formatHeading({
  profile,
  hasSource,
  isProfileMissing,
  isFollowingMainCheckout,
  pending,
  conflicts,
}: Status): string {
  if (!profile) return hasSource ? 'Nothing is deployed' : 'Nothing is deployed, and there is no source here';
  if (!hasSource) return `${profile}: there is no source here`;
  if (isProfileMissing) return `${profile}: not in the source any more`;
  if (isFollowingMainCheckout) return `${profile}: follows the main checkout`;
  return `${profile}: ${isEmptyReport(pending) && conflicts.length === 0 ? 'up to date' : 'a deploy is due'}`;
}

function describeMemories({ memory, memoryOwner }: Status): string[] {
  return memory.memories.map(({ profile, notes, active }) => {
    const isInUse = memoryOwner ? profile === memoryOwner : active;
    return `${profile ?? 'set aside'} (${formatCount(notes.length, 'note')}${isInUse ? ', in use' : ''})`;
  });
}
