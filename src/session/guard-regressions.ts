import { getPluginShortName } from '../claude/aliases.ts';
import { isIncludedPlugin } from '../claude/project-paths.ts';
import { mergeSettings } from '../claude/settings-merge.ts';
import { listCalledServers } from '../guards/dependencies.ts';
import { isWaivedBy, type Waiver } from '../guards/waivers.ts';
import {
  formatSettingName,
  getGuardExposure,
  isInEffect,
  isRestrictiveGuard,
  isSameSetting,
  listWeakenings,
  type ProtectedGuard,
} from '../guards/weakening.ts';
import { getPluginStoreDirectory, getRegisteredDirectory } from '../includes/plugin-installation.ts';
import { isInside } from '../util/paths.ts';
import { type Cause, type EffectiveSession, type Origin, type SessionGuard, toOrigin } from './model.ts';
import { getProjectFileReader } from './resolve-guards.ts';
import { resolveSession } from './resolve-session.ts';

/** A guard that is in force in the baseline, but not in the candidate session. */
export interface GuardRegression {
  guard: SessionGuard;
  cause: RegressionCause;
}

export interface RegressionCause extends Omit<Cause, 'type'> {
  type: Cause['type'] | 'missing' | 'missing-dependency' | 'weakened';
}

/** Settings whose effect on a guard is already part of its `isActive`. */
const MODELED_KEYS = ['disableAllHooks', 'enabledPlugins', 'deniedMcpServers', 'disabledMcpjsonServers'];

/**
 * Lists the guards of `baseline` that do not hold in `candidate` and that none of `waivers` names. Both sessions start
 * in the same directory. A guard of the user's is required even if the project disables it in `baseline` too.
 */
export function findGuardRegressions(
  baseline: EffectiveSession,
  candidate: EffectiveSession,
  waivers: readonly Waiver[],
): GuardRegression[] {
  const regressions = compareGuards(baseline, candidate, waivers);
  // The project's plugins start to load as soon as the user accepts the client's trust dialog.
  const hasUntrustedPlugin = (session: EffectiveSession): boolean =>
    session.listItems(['plugin']).some(({ cause }) => cause?.type === 'untrusted');
  if (regressions.length > 0 || ![baseline, candidate].some(hasUntrustedPlugin)) return regressions;
  return compareGuards(assumeTrust(baseline), assumeTrust(candidate), waivers);
}

function assumeTrust({ context }: EffectiveSession): EffectiveSession {
  return resolveSession(context.files, { ...context.launch, isTrusted: true });
}

function compareGuards(
  baseline: EffectiveSession,
  candidate: EffectiveSession,
  waivers: readonly Waiver[],
): GuardRegression[] {
  const candidateGuards = Map.groupBy(candidate.guards, ({ id }) => id);
  const readProjectFile = getProjectFileReader(baseline);
  const regressions = new Map<string, GuardRegression>();
  for (const guard of listRequiredGuards(baseline)) {
    const applicableWaivers = waivers.filter(({ isPersonal }) => isPersonal || !isUserGuard(guard));
    if (applicableWaivers.some((waiver) => isWaivedBy(waiver, guard, getDefiningItem(guard), readProjectFile)))
      continue;
    // Another plugin with the same hook would run its own scripts.
    const copies = (candidateGuards.get(guard.id) ?? []).filter(
      ({ origin }) => !isUserGuard(guard) || origin.plugin === guard.origin.plugin,
    );
    const causes = (copies.length > 0 ? copies : [undefined]).map((copy) =>
      copy
        ? (findInactivityCause(copy) ??
          findDependencyCause(guard, copy, baseline, candidate) ??
          findWeakeningCause(copy, baseline, candidate, applicableWaivers))
        : findAbsenceCause(guard, candidate),
    );
    // One copy that holds is enough.
    const [cause] = causes;
    if (cause && !causes.includes(undefined)) regressions.set(guard.id, { guard, cause });
  }
  return [...regressions.values()];
}

/** Lists the guards of `session` that one of `settingsValues` could weaken. It reads no other guards. */
export function listExposedGuards(session: EffectiveSession, settingsValues: unknown[]): SessionGuard[] {
  const exposures = settingsValues.map(getGuardExposure);
  if (exposures.includes('all')) return session.guards;
  return exposures.includes('settings') ? session.settingsGuards : [];
}

export function toProtectedGuard(guard: SessionGuard): ProtectedGuard {
  return {
    ...guard,
    isInUserSettings: guard.origin.owner === 'user',
    plugin: guard.origin.plugin,
    agent: guard.item?.kind === 'agent' ? guard.item.name : undefined,
  };
}

/** Local settings also contain the project's guards, so only the compiler can tell which of those are the user's. */
export function isUserGuard({ origin: { owner, plugin }, pluginOwner }: SessionGuard): boolean {
  return plugin ? !isIncludedPlugin(plugin) && pluginOwner !== 'project' : owner === 'user' || owner === 'managed';
}

function listRequiredGuards({ guards, context }: EffectiveSession): SessionGuard[] {
  const withoutProject = resolveSession(context.files, { ...context.launch, settingSources: ['user', 'local'] });
  const isDisabledOnlyByProject = (guard: SessionGuard): boolean =>
    isUserGuard(guard) &&
    guard.cause?.origin?.owner === 'project' &&
    withoutProject.guards.some(({ id, isActive }) => id === guard.id && isActive);
  const isShadowedByProjectPlugin = (guard: SessionGuard): boolean => {
    const { type, origin } = guard.cause ?? {};
    const isInProject =
      !!origin?.file &&
      origin.owner !== 'flag' &&
      [context.worktreeRoot, context.clientProjectPath, getPluginStoreDirectory()].some((root) =>
        isInside(root, origin.file as string),
      );
    return guard.pluginOwner === 'user' && type === 'shadowed' && isInProject;
  };
  return guards.filter(
    (guard) =>
      isRestrictiveGuard(guard) &&
      (guard.isActive || isDisabledOnlyByProject(guard) || isShadowedByProjectPlugin(guard)),
  );
}

function getDefiningItem({ item, origin }: SessionGuard): { kind: string; name: string } | undefined {
  return origin.plugin ? { kind: 'plugin', name: getPluginShortName(origin.plugin) } : item;
}

/** A frontmatter guard restricts only its own item, so it is not needed while that item is masked. */
function findInactivityCause({ item, cause }: SessionGuard): RegressionCause | undefined {
  return item?.status === 'masked' ? undefined : cause;
}

function findAbsenceCause({ item }: SessionGuard, candidate: EffectiveSession): RegressionCause | undefined {
  if (!item) return { type: 'missing', description: 'it is not part of the session' };
  const replacement = candidate
    .listItems(['skill', 'command', 'agent'])
    .find(({ kind, name, status }) => kind === item.kind && name === item.name && status === 'loaded');
  if (replacement && replacement.file === item.file)
    return { type: 'missing', description: `the frontmatter of the ${item.kind} "${item.name}" no longer has it` };
  const description = `another ${item.kind} named "${item.name}" takes precedence`;
  return replacement && { type: 'shadowed', description, origin: toOrigin(replacement) };
}

function findDependencyCause(
  guard: SessionGuard,
  copy: SessionGuard,
  baseline: EffectiveSession,
  candidate: EffectiveSession,
): RegressionCause | undefined {
  if (guard.kind !== 'hook' || copy.item?.status === 'masked') return undefined;
  const availableKeys = new Set(copy.listDependencies().map(({ kind, name }) => `${kind}:${name}`));
  const missing = guard.listDependencies().find(({ kind, name }) => !availableKeys.has(`${kind}:${name}`));
  if (missing) return { type: 'missing-dependency', description: `${missing.kind} "${missing.name}" is missing` };
  for (const name of isUserGuard(guard) ? listCalledServers([guard.value]) : []) {
    const findServer = (session: EffectiveSession, status: string): Origin | undefined =>
      session.listItems(['mcp']).find((server) => server.name === name && server.status === status);
    const server = findServer(candidate, 'loaded');
    if (!server || server.owner === 'user' || !findServer(candidate, 'shadowed')) continue;
    // A local-scope server that the baseline has too is the user's own.
    if (server.owner === 'project' || findServer(baseline, 'loaded')?.owner === 'user') {
      const description = `another MCP server named "${name}" takes precedence`;
      return { type: 'shadowed', description, origin: toOrigin(server) };
    }
  }
  return undefined;
}

/** Finds a setting that leaves `guard` active but ineffective, such as a `!` exception or a shell prefix. */
function findWeakeningCause(
  guard: SessionGuard,
  baseline: EffectiveSession,
  candidate: EffectiveSession,
  waivers: Waiver[],
): RegressionCause | undefined {
  if (guard.item?.status === 'masked') return undefined;
  const isUserOwned = isUserGuard(guard);
  for (const file of candidate.settingsFiles) {
    if (file.owner === 'user' || file.owner === 'managed') continue;
    // The client applies an exception only within one file.
    if (guard.keys[0] === 'permissions' && file.file !== guard.origin.file) continue;
    // The client has its own policy for the sandbox values of a committed file, and hatrack cannot remove them.
    if (guard.kind === 'sandbox' && file.owner === 'project') continue;
    const ownerFiles = baseline.settingsFiles.filter(({ owner }) => !isUserOwned || owner !== 'project');
    const protection = {
      guards: [toProtectedGuard(guard)],
      getOwnerSettings: () => mergeSettings(ownerFiles.map(({ values }) => ({ value: values }))),
      isUserOwned,
    };
    const weakening = listWeakenings(file.values, protection, () => candidate.settings).find(
      (setting) =>
        !MODELED_KEYS.includes(setting.keys[0] as string) &&
        // A profile that omits an item of base's plugin registers another installation of it.
        !getRegisteredDirectory(setting.keys, setting.value) &&
        isInEffect(candidate, setting) &&
        !waivers.some((waiver) => waiver.setting && isSameSetting(waiver.setting, setting)),
    );
    if (weakening)
      return { type: 'weakened', description: `${formatSettingName(weakening)} is set`, origin: toOrigin(file) };
  }
  return undefined;
}
