import { dirname, join } from 'node:path';
import { PERSONAL_SETTINGS_PATH } from '../claude/project-paths.ts';
import { SWITCH_COMMAND } from '../claude/switch-command.ts';
import { getConfigDirectory, getUserSettingsPath } from '../claude/user-paths.ts';
import {
  buildUserHookNotices,
  createSessionCheckEntries,
  createSessionCheckRecords,
  findSessionCheckHooks,
  getProjectHookSourceId,
  isSwitchCommandRecord,
  SWITCH_COMMAND_ENTRY,
  USER_HOOK_SOURCE_ID,
} from '../deploy/session-check-hook.ts';
import { refuseMalformedDocument } from '../documents/document.ts';
import { openDocument } from '../documents/open.ts';
import type { Selector } from '../documents/selector.ts';
import { type DesiredEntry, type DesiredState, getAddressKey, retainEntry } from '../ownership/entries.ts';
import { openProject } from '../project/open-project.ts';
import { applySteps } from '../reconcile/apply.ts';
import { executeChange } from '../reconcile/execute.ts';
import { createRetainingRequest, type Plan } from '../reconcile/plan/request.ts';
import { planChange } from '../reconcile/plan-change.ts';
import type { Project } from '../state/project.ts';
import type { Step } from '../state/steps.ts';
import { readBytes, readText, realPathIfExists, resolveRealPath, statIfExists } from '../system/files.ts';
import { withMutex } from '../system/mutex.ts';
import type { CommandResult, Invocation } from '../terminal/invocation.ts';
import { createJsonOutput } from '../terminal/json.ts';
import { formatNotices } from '../terminal/report.ts';
import { color, formatRow, wrapText } from '../terminal/style.ts';
import { isSameContent } from '../util/content.ts';
import { openWorkspace } from '../workspace/workspace.ts';

interface EnableJson {
  enabled: boolean;
  changed: boolean;
  path: string;
}

interface HookUpdate {
  hasChanged: boolean;
  /** The settings file of the hook. */
  path: string;
}

const HOOK_DESCRIPTION =
  'When a session starts, Claude Code runs hatrack from the PATH, which reports whether a deploy is due. In a session, /profile <name> switches the profile.';

export const runEnable = (invocation: Invocation): Promise<CommandResult> => setSessionCheck(invocation, true);
export const runDisable = (invocation: Invocation): Promise<CommandResult> => setSessionCheck(invocation, false);

async function setSessionCheck(invocation: Invocation, isEnabled: boolean): Promise<CommandResult> {
  const { hasChanged, path } = invocation.hasFlag('user')
    ? updateUserHook(isEnabled)
    : await updateProjectHook(openProject(invocation.root), isEnabled);
  const heading = `The session check is ${hasChanged ? 'now' : 'already'} ${isEnabled ? 'on' : 'off'}`;
  const details = isEnabled ? wrapText(HOOK_DESCRIPTION) : formatNotices(buildUserHookNotices());
  return {
    data: createJsonOutput<EnableJson>({ enabled: isEnabled, changed: hasChanged, path }),
    lines: [color.bold(heading), ...formatRow('in', path), ...details],
  };
}

async function updateProjectHook(project: Project, isEnabled: boolean): Promise<HookUpdate> {
  const plan = await executeChange(project, (currentProject) => planProjectHook(currentProject, isEnabled));
  return { hasChanged: plan.changes.length > 0, path: PERSONAL_SETTINGS_PATH };
}

function planProjectHook(project: Project, isEnabled: boolean): Plan {
  const workspace = openWorkspace(project);
  const hooks = createSessionCheckEntries('personal', PERSONAL_SETTINGS_PATH, getProjectHookSourceId(project.root));
  const obsoleteRecords = createSessionCheckRecords(workspace).filter(
    (record) => !isEnabled || !hooks.map(getAddressKey).includes(getAddressKey(record)),
  );
  const request = createRetainingRequest(workspace.state, isEnabled ? 'enable' : 'disable');
  const commandRecord = workspace.state.records.find(isSwitchCommandRecord);
  const desired: DesiredState[] = workspace.state.records.filter((record) => record !== commandRecord).map(retainEntry);
  const isPathFree = workspace.snapshot.getProjectFile(SWITCH_COMMAND_ENTRY.path).content === undefined;
  if (isEnabled) desired.push(...hooks, ...(commandRecord || isPathFree ? [SWITCH_COMMAND_ENTRY] : []));
  return planChange(workspace, { ...request, desired, adoptedRecords: obsoleteRecords });
}

/** Plans the user's `/profile` command. Another command at that path is neither replaced nor removed. */
function planUserCommand(isEnabled: boolean): Step[] {
  const path = resolveRealPath(join(getConfigDirectory(), SWITCH_COMMAND.path));
  const before = readText(path);
  if (isEnabled) return before === undefined ? [{ type: 'write', path, before, after: SWITCH_COMMAND.text }] : [];
  if (before !== SWITCH_COMMAND.text) return [];
  return [
    { type: 'write', path, before, after: undefined },
    { type: 'prune', path: join(getConfigDirectory(), dirname(SWITCH_COMMAND.path)) },
  ];
}

function updateUserHook(isEnabled: boolean): HookUpdate {
  const path = realPathIfExists(getUserSettingsPath()) ?? getUserSettingsPath();
  const before = readBytes(path);
  const hooks = createSessionCheckEntries('user', path, USER_HOOK_SOURCE_ID);
  return refuseMalformedDocument(path, () => {
    const hookSelectors = findSessionCheckHooks(before);
    const missingHooks = hooks.filter(
      ({ selector }) => !hookSelectors.some((other) => getHookEvent(other) === getHookEvent(selector)),
    );
    const edits = isEnabled ? missingHooks : hookSelectors.map((selector) => ({ selector, body: undefined }));
    const edited =
      edits.length > 0 ? openDocument(hooks[0] as DesiredEntry, before).edit(edits, [], new Set()) : before;
    // Deleting the target of a symlink with its last entry would leave the symlink dangling.
    const after = edited ?? (before && path !== getUserSettingsPath() ? '{}\n' : undefined);
    const mode = before && (statIfExists(path)?.mode ?? 0) & 0o7777;
    const step: Step = { type: 'write', path, before, after, mode, durable: true };
    const steps = [...(isSameContent(before, after) ? [] : [step]), ...planUserCommand(isEnabled)];
    if (steps.length > 0) withMutex(join(getConfigDirectory(), 'hatrack.lock'), () => applySteps(steps));
    return { hasChanged: steps.length > 0, path };
  });
}

function getHookEvent(selector: Selector): string | undefined {
  return 'keys' in selector ? selector.keys[1] : undefined;
}
