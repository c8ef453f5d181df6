import { getItemShortName, getPluginShortName } from '../claude/aliases.ts';
import { createHookDependencyTest, type HookDependency } from '../guards/dependencies.ts';
import { listFrontmatterGuards } from '../guards/guards.ts';
import type { Waiver } from '../guards/waivers.ts';
import { getGuardHooks, listGuardPluginDependencies, listSectionGuards } from '../source/guards.ts';
import type { Position, Section } from '../source/model.ts';
import { isWildcard } from '../source/patterns.ts';
import { formatPosition } from '../source/problems.ts';
import type { ResolvedProfile } from '../source/resolve.ts';
import type { CompileContext } from './context.ts';
import type { ExcludedItem } from './exclusion-blockers.ts';
import { createGuardPluginDependencyTest } from './exclusions.ts';
import { getMainPath, listItemFiles } from './outputs.ts';

/** Lists the lines of `profile` that drop a guard, or an item that a guard needs, by its exact name. */
export function listExclusionWaivers(
  profile: string,
  resolved: ResolvedProfile,
  excludedItems: ExcludedItem[],
  context: CompileContext,
): Waiver[] {
  if (resolved.excluded.size + resolved.replaced.size + excludedItems.length === 0) return [];
  const { contents, externalGuardHooks, readProjectFile } = context;
  const isInstalledDependency = createGuardPluginDependencyTest(resolved.sections, context);
  const includedDependencies = listGuardPluginDependencies(resolved.sections).map(getPluginShortName);
  const isDependency = createHookDependencyTest(
    [...resolved.sections.flatMap(getGuardHooks), ...externalGuardHooks],
    [],
    readProjectFile,
  );
  const createWaiver = (line: Position, guard: string, target: Pick<Waiver, 'guardId' | 'item'>): Waiver => {
    return { profile, guard, position: formatPosition(line), isPersonal: line.file.personal, ...target };
  };
  const listItemWaivers = (line: Position, { kind, name }: HookDependency, hasGuard: boolean): Waiver[] => {
    const item = { kind, name: getItemShortName({ kind, name }) };
    if (hasGuard) return [createWaiver(line, `guards of ${kind}:${item.name}`, { item })];
    const isPluginDependency =
      isInstalledDependency({ kind, name }) || (kind === 'plugin' && includedDependencies.includes(item.name));
    return isPluginDependency || isDependency(item)
      ? [createWaiver(line, `guards that need ${kind}:${item.name}`, { item })]
      : [];
  };
  const listSkillPluginWaivers = (line: Position, { skillPlugin }: Section): Waiver[] =>
    skillPlugin?.guards.length ? listItemWaivers(line, { kind: 'plugin', name: skillPlugin.id }, true) : [];
  const listReplacementWaivers = (section: Section, replacement: Section): Waiver[] => {
    const readGuards = (item: Section) =>
      listFrontmatterGuards(listItemFiles(item, contents).find(({ path }) => path === getMainPath(item))?.body);
    const { kind, name } = section;
    if (resolved.rejected.has(section) || !['agent', 'skill', 'command'].includes(kind)) return [];
    const keepsPluginGuards = listSectionGuards(section).every(({ id }) =>
      listSectionGuards(replacement).some((guard) => guard.id === id),
    );
    return readGuards(section)
      .filter(({ id }) => !readGuards(replacement).some((guard) => guard.id === id))
      .map((guard) => createWaiver(replacement, `${guard.name} of ${kind}:${name}`, { item: { kind, name } }))
      .concat(keepsPluginGuards ? [] : listSkillPluginWaivers(replacement, section));
  };
  const waivers = [
    ...[...resolved.excluded]
      .filter(([, pattern]) => !isWildcard(pattern))
      .flatMap(([section, pattern]) => {
        const guards = listSectionGuards(section);
        if (section.skillPlugin && guards.length > 0) return listSkillPluginWaivers(pattern, section);
        return section.kind === 'hook' || section.kind === 'settings'
          ? guards.map(({ id, name }) => createWaiver(pattern, name, { guardId: id }))
          : listItemWaivers(pattern, section, guards.length > 0);
      }),
    ...excludedItems
      .filter(({ blocker, pattern }) => !blocker && !isWildcard(pattern) && pattern.kind !== 'skill')
      .flatMap(({ item, pattern }) => listItemWaivers(pattern, item, !!item.guard)),
    ...[...resolved.replaced].flatMap(([section, replacement]) => listReplacementWaivers(section, replacement)),
  ];
  // An excluded team item is both a section and a masked item.
  return [...new Map(waivers.map((waiver) => [JSON.stringify(waiver), waiver])).values()];
}
