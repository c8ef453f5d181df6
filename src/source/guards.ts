import { createHookDependencyTest } from '../guards/dependencies.ts';
import {
  GUARD_EVENTS,
  type Guard,
  getHookValues,
  listGuards,
  listHookGuards,
  listModuleGuards,
} from '../guards/guards.ts';
import { expandDependencies } from '../guards/plugin-dependencies.ts';
import type { ProjectFileReader } from '../guards/wrappers.ts';
import type { Position, Section } from './model.ts';
import { isOwnFile } from './own-directives.ts';

/** Lists the guards in the data of a `[settings]`, `[hook]` or plugin section, or of a skill that is a plugin. */
export function listSectionGuards({ kind, name, data, skillPlugin }: Section): Guard[] {
  if (skillPlugin) return skillPlugin.guards;
  if (kind === 'settings') return listGuards(data);
  if (kind === 'plugin') return [...listGuards(data), ...listModuleGuards(data)];
  // The event in a header is case-insensitive.
  const event = kind === 'hook' && GUARD_EVENTS.find((candidate) => candidate.toLowerCase() === name.toLowerCase());
  return event ? listHookGuards({ [event]: [data].flat() }) : [];
}

/** Whether `section` is in the user source or the personal source, whose guards a project cannot waive. */
export function isUserOwned({ file }: Section): boolean {
  return isOwnFile(file);
}

/** A line as part of a resolved profile. */
export interface AppliedLine extends Position {
  /** The line applies only through a project's `extends`. */
  isProjectSelected?: boolean;
}

export const PROJECT_SELECTED_HINT =
  "Only the project's extends adds this profile. Repeat that extends in your own source to accept its waivers.";

/** Returns `hint`, which asks for a waiver in the user's own source, unless `line` already is such a waiver. */
export function getWaiverHint(line: AppliedLine, hint: string): string {
  return line.isProjectSelected ? PROJECT_SELECTED_HINT : hint;
}

export function canWaiveUserGuard({ file, isProjectSelected }: AppliedLine): boolean {
  return file.personal && !isProjectSelected;
}

export function hasGuard(section: Section): boolean {
  return listSectionGuards(section).length > 0;
}

/** Returns the handlers of the guard hooks in `section`. */
export function getGuardHooks(section: Section): unknown[] {
  return getHookValues(listSectionGuards(section));
}

/** Lists the plugins that a plugin with a guard in `sections` depends on, each as `<name>` or `<name>@<marketplace>`. */
export function listGuardPluginDependencies(sections: Section[]): string[] {
  const plugins = sections.filter(({ dependencies }) => dependencies?.length);
  return expandDependencies(
    plugins.filter(hasGuard).flatMap(({ dependencies = [] }) => dependencies),
    (id) => plugins.find(({ name }) => name === id.split('@')[0])?.dependencies ?? [],
  );
}

/**
 * Returns a predicate for the dependencies of the guards in `sections` and of `extraHooks`. Scripts are not read here,
 * so a guard that runs one needs all scripts. A plugin's guard needs all servers of the plugin.
 */
export function createGuardDependencyTest(
  sections: Section[],
  extraHooks: unknown[] = [],
  readProjectFile?: ProjectFileReader,
): (item: Section) => boolean {
  const hooks = [...sections.flatMap(getGuardHooks), ...extraHooks];
  const scripts = sections.filter(({ kind }) => kind === 'script');
  const isHookDependency = createHookDependencyTest(hooks, scripts, readProjectFile);
  const guardPlugins = new Set(
    sections.filter((section) => section.kind === 'plugin' && hasGuard(section)).map(({ name }) => name),
  );
  const pluginNames = listGuardPluginDependencies(sections).map((id) => id.split('@')[0]);
  return (item) =>
    isHookDependency(item) ||
    (item.kind === 'plugin' && pluginNames.includes(item.name)) ||
    (item.kind === 'mcp' && guardPlugins.has(item.plugin ?? ''));
}
