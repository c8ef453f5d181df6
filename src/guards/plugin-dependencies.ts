// The client skips a plugin, and so its guards, unless each plugin that it depends on loads.
import { asArray, asString, getValueAt, isObject } from '../util/json.ts';

/** Returns the `dependencies` in a plugin's `manifest`, each as `<name>` or `<name>@<marketplace>`. */
export function readPluginDependencies(manifest: unknown): string[] {
  return asArray(getValueAt(manifest, ['dependencies'])).map((dependency) =>
    isObject(dependency)
      ? [dependency.name, dependency.marketplace].map(asString).filter(Boolean).join('@')
      : asString(dependency),
  );
}

/** Returns `ids` and all that they depend on, given the direct dependencies of each id. */
export function expandDependencies(ids: string[], listDirectDependencies: (id: string) => string[]): string[] {
  const expandedIds = new Set(ids);
  for (const id of expandedIds) for (const dependency of listDirectDependencies(id)) expandedIds.add(dependency);
  return [...expandedIds];
}
