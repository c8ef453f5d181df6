// The one table of the settings of Claude Code 2.1.361 whose value restricts a session.
import { asArray, getValueAt, hashJson } from '../util/json.ts';
import { CONFINEMENT_KEYS, type Guard } from './guards.ts';

/** The values that restrict, by key path, the most restrictive first. Any other value is less restrictive. */
const RESTRICTING_VALUES = new Map<string, unknown[]>([
  ...assignValues(
    `disableAgentView disableAllHooks disableArtifact disableClaudeAiConnectors disableRemoteControl
    disableSkillShellExecution disableWorkflows enforceAvailableModels fastModePerSessionOptIn isolatePeerMachines
    sandbox.enabled sandbox.failIfUnavailable sandbox.network.strictAllowlist`,
    true,
  ),
  ...assignValues(CONFINEMENT_KEYS.map((key) => `permissions.${key}`).join(' '), true),
  ...assignValues(
    `autoUploadSessions enableAllProjectMcpServers enableArtifact enableWorkflows remoteControlAtStartup
    skipDangerousModePermissionPrompt skipWebFetchPreflight syncClaudeAiPlugins syncClaudeAiSkills useAutoModeDuringPlan
    sandbox.allowAppleEvents sandbox.allowNestedUserNamespaces sandbox.allowNewRepositories
    sandbox.allowUnsandboxedCommands sandbox.autoAllowBashIfSandboxed sandbox.credentials.allowPlaintextInject
    sandbox.enableWeakerNestedSandbox sandbox.enableWeakerNetworkIsolation sandbox.filesystem.disabled
    sandbox.network.allowAllUnixSockets sandbox.network.allowLocalBinding`,
    false,
  ),
  ...assignValues('disableAutoMode permissions.disableAutoMode permissions.disableBypassPermissionsMode', 'disable'),
  ...assignValues('crossSessionInbound', 'refuse', 'hold'),
  ...assignValues('disableDeepLinkRegistration', 'disable', true),
  ...assignValues('maxEffortLevel', 'low', 'medium', 'high', 'xhigh'),
  ...assignValues('sandbox.credentials.preset', 'standard'),
  ...assignValues('sandbox.network.covers', 'everything'),
  ...assignValues('worktree.bgIsolation', 'worktree'),
]);
const RESTRICTING_SANDBOX_LIST = /^sandbox\.(filesystem\.(deny\w*|ask)|network\.(deniedDomains|deny|ask))(\.|$)/;
/** Lists that restrict as soon as they exist, so the list is one value. The client merges those of all settings scopes. */
export const ALLOWLIST_KEYS = ['allowedMcpServers', 'allowedHttpHookUrls', 'httpHookAllowedEnvVars', 'availableModels'];

/** The top-level keys that contain a restriction. */
export const RESTRICTION_ROOT_KEYS = new Set(
  [...RESTRICTING_VALUES.keys(), ...ALLOWLIST_KEYS].map((path) => path.split('.')[0]),
);

function assignValues(keyList: string, ...values: unknown[]): [string, unknown[]][] {
  return keyList.split(/\s+/).map((key) => [key, values]);
}

/** Whether `value`, a scalar or a list element at `keys`, restricts the session. */
export function isRestrictingValue(keys: readonly string[], value: unknown): boolean {
  const path = keys.join('.');
  return (
    !!RESTRICTING_VALUES.get(path)?.includes(value) ||
    RESTRICTING_SANDBOX_LIST.test(path) ||
    (path.startsWith('sandbox.credentials.') && getValueAt(value, ['mode']) === 'deny')
  );
}

/** Whether the setting at `keys` has a more restrictive value than `value`, or is an allowlist. */
export function canLoosenRestriction(keys: readonly string[], value: unknown): boolean {
  const path = keys.join('.');
  const values = RESTRICTING_VALUES.get(path);
  return values ? values[0] !== value : ALLOWLIST_KEYS.includes(path);
}

/** Whether `value` at the key path of `restriction` is less restrictive than `restriction`. */
export function isLooserThan(value: unknown, restriction: Guard): boolean {
  const values = RESTRICTING_VALUES.get(restriction.keys.join('.'));
  if (values) return !values.slice(0, values.indexOf(restriction.value) + 1).includes(value);
  const allowedHashes = asArray(restriction.value).map((element) => hashJson([element]));
  return asArray(value).some((element) => !allowedHashes.includes(hashJson([element])));
}

/**
 * Lists the restricting values and allowlists in `settings` that `listGuards` does not list. They are protected only
 * if they are the user's, so a team profile can still change base's.
 */
export function listRestrictions(settings: unknown): Guard[] {
  return [...RESTRICTING_VALUES.keys(), ...ALLOWLIST_KEYS].flatMap((path): Guard | [] => {
    const keys = path.split('.');
    if (keys[0] === 'sandbox' || CONFINEMENT_KEYS.includes(keys[1] ?? '')) return [];
    const value = getValueAt(settings, keys);
    return (ALLOWLIST_KEYS.includes(path) ? Array.isArray(value) : isRestrictingValue(keys, value))
      ? { id: `${path}:${hashJson([value])}`, kind: 'restriction', name: `setting ${path}`, keys, value }
      : [];
  });
}
