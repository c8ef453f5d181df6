import { getValueAt } from '../util/json.ts';
import type { InstalledPlugin } from './inventory/installed-plugins.ts';
import {
  type Cause,
  describeShadowing,
  type EffectiveSession,
  type SettingsFile,
  toOrigin,
  UNTRUSTED_CAUSE,
} from './model.ts';

/** Returns why the plugin `id`, one of `plugins`, does not load although it is enabled. */
export function findPluginCause(session: EffectiveSession, plugins: InstalledPlugin[], id: string): Cause | undefined {
  const plugin = plugins.find((candidate) => candidate.id === id);
  if (!plugin) return undefined;
  const isWithheld = ({ needsTrust }: InstalledPlugin): boolean => !!needsTrust && !session.isTrusted;
  if (isWithheld(plugin)) return UNTRUSTED_CAUSE;
  for (const dependency of plugin.dependencies ?? []) {
    const getToggle = ({ values }: SettingsFile): unknown => getValueAt(values, ['enabledPlugins', dependency]);
    const file = session.settingsFiles.findLast((candidate) => getToggle(candidate) !== undefined);
    if (file && getToggle(file) === false)
      return { type: 'masked', description: `its dependency ${dependency} is masked`, origin: toOrigin(file) };
  }
  const winner = plugins.find((other) => {
    if (other === plugin || other.name !== plugin.name) return false;
    if (other.id.endsWith('@inline')) return getValueAt(session.settings, ['enabledPlugins', other.id]) !== false;
    // A marketplace's plugin reserves its name even while it is disabled.
    return plugin.isInSkillsDirectory && !isWithheld(other);
  });
  return winner && describeShadowing(`plugin ${winner.id}`, { owner: winner.owner, file: winner.directory });
}
