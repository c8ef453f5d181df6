import type { EffectiveSession, SessionGuard } from './model.ts';
import { resolveSession } from './resolve-session.ts';

/**
 * Lists the guards of plugins that a trusted session in `root` has, and `session` lacks. The client skips a project's
 * plugins until its trust dialog is accepted, and loads the plugin in a skill only from its start directory.
 */
export function listMissedPluginGuards(session: EffectiveSession, root: string): SessionGuard[] {
  const { files, launch } = session.context;
  const rootLaunch = { ...launch, cwd: root, configRoot: undefined, checkout: undefined, isTrusted: true };
  const activeIds = new Set(session.pluginGuards.filter(({ isActive }) => isActive).map(({ id }) => id));
  return resolveSession(files, rootLaunch).pluginGuards.filter(({ isActive, id }) => isActive && !activeIds.has(id));
}
