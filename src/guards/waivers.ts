import { createHookDependencyTest, type HookDependency } from './dependencies.ts';
import type { ProtectedGuard, SettingValue } from './weakening.ts';
import type { ProjectFileReader } from './wrappers.ts';

/** A line of a source that names a guard, or something that the guard needs, and so exempts it from the invariant. */
export interface Waiver {
  profile: string;
  /** The guard's name in messages. */
  guard: string;
  /** `file:line` */
  position: string;
  /** The line is in one of the user's sources. Only such a line can waive a guard of the user's. */
  isPersonal: boolean;
  /** Set if the line names the guard. */
  guardId?: string;
  /** Set if the line names the item that defines the guard, or an item that the guard needs. */
  item?: HookDependency;
  /** Set if the line is a setting of the user's that weakens the guard. */
  setting?: SettingValue;
}

/** Whether `waiver` allows `guard` to be missing or inactive. `definingItem` is the item or plugin that contains it. */
export function isWaivedBy(
  { guardId, item, setting }: Waiver,
  guard: ProtectedGuard,
  definingItem: HookDependency | undefined,
  readProjectFile: ProjectFileReader,
): boolean {
  if (item) {
    const isDefiningItem = definingItem?.kind === item.kind && definingItem.name === item.name;
    const isPluginDependency =
      item.kind === 'plugin' && !!guard.pluginDependencies?.some((id) => id.startsWith(`${item.name}@`));
    return (
      isDefiningItem ||
      isPluginDependency ||
      (guard.kind === 'hook' && createHookDependencyTest([guard.value], [], readProjectFile)(item))
    );
  }
  // A variable, or another key of the sandbox, waives only its own effect.
  const isPartial =
    setting && (setting.keys[0] === 'env' || (guard.kind === 'sandbox' && `${setting.keys}` !== `${guard.keys}`));
  // A session prefixes the id with the defining item.
  const isNamed = guardId === guard.id || (!!definingItem && !!setting && guard.id.endsWith(`:${guardId}`));
  return isNamed && !isPartial;
}
