import { TESTED_CLIENT_VERSION } from '../../claude/bundled.ts';
import { findClient } from '../../claude/executable.ts';
import { probeClient } from '../../claude/probe/probe.ts';
import type { ProbeResult } from '../../claude/probe/result.ts';
import { buildStaleWorktreeNotices } from '../../deploy/notices.ts';
import {
  compileAndPlanDeploy,
  type DeployPlan,
  openProjectContext,
  type ProjectContext,
} from '../../deploy/plan-deploy.ts';
import { describeUnsetServerVariables } from '../../deploy/variables.ts';
import { findUserMemorySetting } from '../../memory/read-layout.ts';
import { readManagedPointer } from '../../memory/read-pointers.ts';
import { getAddressKey } from '../../ownership/entries.ts';
import { getInheritedProfile } from '../../project/client-worktrees.ts';
import { BASE_PROFILE } from '../../source/model.ts';
import type { Project } from '../../state/project.ts';
import { Refusal } from '../../util/errors.ts';
import { listEnclosingRoots } from '../../worktrees/inherited-items.ts';
import { type Check, createCheck, createError, createWarning, type Finding } from './checks.ts';
import { checkExcluded } from './excluded.ts';
import { buildExpectedState } from './expected-state.ts';
import { checkInheritedMasks, checkMissedGuards } from './inherited.ts';
import { checkAgents, checkCommands, checkServers } from './items.ts';
import { checkMemory } from './memory.ts';
import { checkSettingsAndHooks } from './settings.ts';
import { checkText } from './text.ts';
import { listTokenCosts, type TokenCost } from './token-costs.ts';

export interface Diagnosis {
  root: string;
  profile: string;
  client: { path: string | null; version: string | null; testedVersion: string };
  checks: Check[];
  /** The client's token count at session start, without plugins and servers. */
  totalTokens: number | null;
  costs: TokenCost[];
}

/** Compares what the installed client loads with what is deployed. Checks that need no client also run without one. */
export async function diagnoseProject(project: Project): Promise<Diagnosis> {
  const context = openProjectContext(project);
  const { workspace, source } = context;
  const { plan, compiled } = compileAndPlanDeploy(context, { keepMemory: true });
  // A worktree that the client created inherits the main checkout's profile, and needs no deploy.
  const isFollowingMainCheckout =
    getInheritedProfile(project) !== undefined && buildStaleWorktreeNotices(workspace).length === 0;
  const enclosingRoots = isFollowingMainCheckout ? listEnclosingRoots(workspace) : [];
  const inheritedKeys = new Set(enclosingRoots.flatMap(({ records }) => records.map(getAddressKey)));
  const changes = plan.changes.filter((change) => !inheritedKeys.has(getAddressKey(change)));
  const profile = plan.profile ?? BASE_PROFILE;
  const expected = buildExpectedState(workspace, { ...plan, changes }, compiled);
  const { path, probe, check: clientCheck } = await checkClient(project);
  const variableErrors = describeUnsetServerVariables(workspace, compiled).map((message) => createError(message));
  const checks = [
    clientCheck,
    checkDeploy(context, isFollowingMainCheckout ? { ...plan, changes: [] } : plan),
    checkText(expected, probe),
    checkCommands('command', expected, probe),
    checkCommands('skill', expected, probe),
    checkAgents(expected, probe),
    checkServers(expected, probe),
    ...(variableErrors.length > 0 ? [createCheck('variables', 'not set', variableErrors)] : []),
    ...(compiled.excluded.length > 0 ? [checkExcluded(compiled, probe)] : []),
    ...checkInheritedMasks(workspace, profile, compiled),
    ...checkMissedGuards(workspace, compiled),
    ...checkSettingsAndHooks(expected, probe),
    checkMemory(project, source, profile, probe),
  ];
  return {
    root: project.root,
    profile,
    client: { path, version: probe.version ?? null, testedVersion: TESTED_CLIENT_VERSION },
    checks: checks.map(deduplicateFindings),
    totalTokens: probe.costs?.total ?? null,
    costs: listTokenCosts(workspace, probe),
  };
}

/** Probes the installed client. If it is missing or fails, `check` fails and `probe` is empty. */
async function checkClient(project: Project): Promise<{ path: string | null; probe: ProbeResult; check: Check }> {
  let path: string | null = null;
  try {
    path = findClient();
    const probe = await probeClient(path, {
      ...project,
      hasCustomMemoryDirectory: !!(findUserMemorySetting(project) ?? readManagedPointer(project)),
    });
    const summary = `Claude Code ${probe.version ?? 'of an unknown version'}`;
    const findings =
      probe.version === TESTED_CLIENT_VERSION
        ? []
        : [createWarning(`hatrack was tested with ${TESTED_CLIENT_VERSION}. This version may behave differently.`)];
    return { path, probe, check: createCheck('client', summary, findings) };
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return { path, probe: {}, check: createCheck('client', 'no answer', [createError(error.message, ...error.ways)]) };
  }
}

function checkDeploy({ workspace }: ProjectContext, { changes, conflicts, edits }: DeployPlan): Check {
  const findings: Finding[] = [];
  if (workspace.state.manifest.pendingDirectories)
    findings.push(createError('The last change was interrupted.', 'hatrack deploy    repairs it'));
  if (changes.length > 0)
    findings.push(createError(`A deploy is due: it would change ${summarizePaths(changes)}.`, 'hatrack deploy'));
  if (conflicts.length > 0)
    findings.push(createError(`A deploy would stop at ${summarizePaths(conflicts)}.`, 'hatrack status    shows why'));
  const summary = findings.length > 0 ? 'behind the source' : 'up to date';
  if (edits.length > 0)
    findings.push(createWarning(`Manual edits in ${summarizePaths(edits)} are not compared.`, 'hatrack absorb'));
  return createCheck('deploy', summary, findings);
}

function summarizePaths(entries: { path: string }[]): string {
  const [firstPath, ...otherPaths] = new Set(entries.map(({ path }) => path));
  return otherPaths.length > 0 ? `${firstPath} and ${otherPaths.length} more` : `${firstPath}`;
}

/** One cause can produce the same finding for many items. */
function deduplicateFindings(check: Check): Check {
  return { ...check, findings: [...new Map(check.findings.map((finding) => [finding.message, finding])).values()] };
}
