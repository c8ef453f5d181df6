import { describeMissedGuards, SUBDIRECTORY_HINT } from '../../deploy/missed-guards.ts';
import { buildApprovalNotices, buildStaleWorktreeNotices } from '../../deploy/notices.ts';
import { compileAndPlanDeploy, createProjectContext } from '../../deploy/plan-deploy.ts';
import { resolveSelection, type Selection } from '../../deploy/selection.ts';
import { findUnmanagedAdditions, type UnmanagedAddition } from '../../deploy/unmanaged-additions.ts';
import { resolvePlainLaunch } from '../../launch/worktree.ts';
import { loadValidSource } from '../../load/load-valid-source.ts';
import { listActiveSessions } from '../../memory/active-sessions.ts';
import { findPreviousLocations, formatMovedRepositoryNotice, listMemory, type MemoryList } from '../../memory/list.ts';
import type { ActiveSession } from '../../memory/model.ts';
import type { Conflict } from '../../ownership/classify.ts';
import { getInheritedProfile } from '../../project/client-worktrees.ts';
import { hasAnySource } from '../../project/open-project.ts';
import { protectHiddenFiles, tryMigratePersonalItems, tryRepairMemoryPointer } from '../../reconcile/execute.ts';
import type { Plan } from '../../reconcile/plan/request.ts';
import { planChange } from '../../reconcile/plan-change.ts';
import { createReport, describeEntry, type Report, type ReportedEntry } from '../../reconcile/report.ts';
import { BASE_PROFILE, type Problem, type Source } from '../../source/model.ts';
import { hasProfile } from '../../source/profiles.ts';
import type { Project } from '../../state/project.ts';
import { openWorkspace } from '../../workspace/workspace.ts';

export interface Status {
  root: string;
  profile: string | null;
  /** The profile that `deploy` without arguments selects, and why. Undefined without a source. */
  selection: Selection | undefined;
  /** The user's own sources have a `when` or a `default`. */
  canSelectAutomatically: boolean;
  hasSource: boolean;
  /** Whether the source no longer defines the deployed profile. */
  isProfileMissing: boolean;
  /** Whether this is a worktree that the client created, which inherits the main checkout's profile without a deploy. */
  isProfileInherited: boolean;
  /** Whether `isProfileInherited` is true and the worktree's items are not stale. */
  isFollowingMainCheckout: boolean;
  /** The changes that `deploy` without arguments would make. */
  pending: Pick<Report, 'created' | 'updated' | 'removed' | 'memory'>;
  edited: ReportedEntry[];
  conflicts: Conflict[];
  /** Item sections of scopes that the root does not inherit. */
  dormant: { header: string; file: string; line: number }[];
  /** Unmanaged configuration that was added while a profile was deployed. */
  unmanagedAdditions: UnmanagedAddition[];
  memory: MemoryList;
  /** The owner of the memory that sessions use, in a linked worktree with its own profile. */
  memoryOwner: string | null;
  sessions: ActiveSession[];
  notices: string[];
  problems: Problem[];
}

export function readStatus(project: Project): Status {
  tryMigratePersonalItems(project);
  const pointerNotices = tryRepairMemoryPointer(project);
  const workspace = openWorkspace(project);
  const hiddenFileNotices = protectHiddenFiles(workspace);
  const context = hasAnySource(project)
    ? createProjectContext(workspace, loadValidSource(project, workspace.discovery))
    : undefined;
  const {
    profile = context?.currentProfile,
    pendingDirectories: interruptedChange,
    memoryOwner,
  } = workspace.state.manifest;
  const selection = context && resolveSelection(context);
  const canDeploy = context && (selection?.reason !== 'named' || hasProfile(context.source, selection.profile));
  const deploy = canDeploy ? compileAndPlanDeploy(context, {}) : undefined;
  // Without a profile to compile, a plan that removes everything still reports manual edits, as conflicts.
  const plan: Plan = deploy?.plan ?? planChange(workspace, { label: '', profile, desired: [] });
  const { created, updated, removed, memory, edited } = createReport(plan);
  const conflicts = plan.conflicts.filter(({ cause }) => cause !== 'live-session');
  const conflictingEdits = conflicts.filter(({ cause }) => cause.startsWith('edited-'));

  const staleNotices = buildStaleWorktreeNotices(workspace);
  const isProfileInherited = getInheritedProfile(project) !== undefined;
  const isFollowingMainCheckout = isProfileInherited && staleNotices.length === 0;
  const isPlanRelevant = canDeploy && !isFollowingMainCheckout;
  // If the plan has no changes, the last deploy has already printed the compiler's notices.
  const printedNotices = plan.changes.length === 0 ? (deploy?.compiled.notices ?? []) : [];
  const memoryList = listMemory(project);
  const missingProfiles = profile?.split(',').filter((name) => context && !context.source.profiles.has(name)) ?? [];
  const missedGuards = deploy && describeMissedGuards(workspace, deploy.compiled, resolvePlainLaunch(project).cwd);
  const notices = new Set([
    ...(interruptedChange ? ['The last change was interrupted. hatrack deploy repairs it.'] : []),
    ...(context ? missingProfiles.map((name) => formatMissingProfileNotice(name, context.source, memoryList)) : []),
    ...(isPlanRelevant ? (plan.guardViolations ?? []) : []).map(
      ({ message, hints }) => `hatrack deploy is refused. ${message} ${hints.join('\n')}`,
    ),
    ...findPreviousLocations(project).map(formatMovedRepositoryNotice),
    ...(isPlanRelevant ? plan.notices.filter((notice) => !printedNotices.includes(notice)) : hiddenFileNotices),
    ...(missedGuards ? [`${missedGuards} ${SUBDIRECTORY_HINT}`] : []),
    ...pointerNotices,
    ...staleNotices,
    ...(deploy ? Object.values(buildApprovalNotices(workspace, deploy.compiled, 'deployed')).flat() : []),
  ]);
  return {
    root: project.root,
    profile: profile ?? null,
    selection,
    canSelectAutomatically: !!context?.source.own.default || !!context?.source.own.conditions.length,
    hasSource: !!context,
    isProfileMissing: missingProfiles.length > 0,
    isProfileInherited,
    isFollowingMainCheckout,
    pending: isPlanRelevant
      ? { created, updated, removed, memory }
      : { created: [], updated: [], removed: [], memory: { setAside: [] } },
    edited: [
      ...edited,
      ...conflictingEdits.map((conflict) => ({
        ...describeEntry(conflict),
        isRefusedByAbsorb: conflict.isUnabsorbable,
      })),
    ],
    conflicts: canDeploy ? conflicts : [],
    dormant: (context?.source.dormant ?? []).map(({ header, file, line }) => ({ header, file: file.label, line })),
    unmanagedAdditions: findUnmanagedAdditions(workspace, context?.source),
    memory: memoryList,
    memoryOwner: memoryOwner ?? null,
    sessions: listActiveSessions(project.clientProjectPath),
    notices: [...notices],
    problems: deploy?.plan.warnings ?? context?.source.problems ?? [],
  };
}

/** A profile without a memory may be the missing profile under a new name. */
function formatMissingProfileNotice(name: string, { profiles }: Source, { memories }: MemoryList): string {
  const notice = `The source has no profile "${name}" now. hatrack deploy base removes its files.`;
  if (!memories.some(({ profile, notes }) => profile === name && notes.length > 0)) return notice;
  const owners = new Set([BASE_PROFILE, ...memories.map(({ profile }) => profile)]);
  const [candidate, secondCandidate] = profiles.keys().filter((profile) => !owners.has(profile));
  const newName = candidate && !secondCandidate ? candidate : '<new name>';
  return `${notice} If it was renamed, move its notes before you deploy:\nhatrack memory rename ${name} ${newName}\nhatrack deploy ${newName}`;
}
