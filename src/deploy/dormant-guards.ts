import { join } from 'node:path';
import { createGuardDependencyTest, hasGuard } from '../source/guards.ts';
import { BASE_PROFILE, type Problem, type Section, type Source } from '../source/model.ts';
import { createErrorAt } from '../source/problems.ts';
import { getItemKey } from '../source/resolve.ts';
import { getSectionCopyKey } from '../source/section-identity.ts';
import { LOCK_PATH } from '../state/lock-file.ts';
import { statIfExists } from '../system/files.ts';

/**
 * Returns a problem for each dormant section that is a guard, or that an active guard depends on. A scope that has a
 * lock is deployed as a root, where its guards are active.
 */
export function findDormantGuards(
  root: string,
  { sections, dormant }: Source,
  severity: Problem['severity'],
): Problem[] {
  if (dormant.length === 0) return [];
  const isGuardDependency = createGuardDependencyTest(sections);
  const activeKeys = new Set(sections.map(getItemKey));
  const findCause = (section: Section): string | undefined => {
    if (hasGuard(section)) return statIfExists(join(root, section.scope, LOCK_PATH)) ? undefined : 'contains a guard';
    return !activeKeys.has(getItemKey(section)) && isGuardDependency(section) ? 'is required by a guard' : undefined;
  };
  // A personal or user source may include the directory of a scope.
  const isIncluded = (section: Section): boolean => {
    const key = getSectionCopyKey(section);
    const includedProfiles = sections
      .filter((copy) => copy.name === section.name && getSectionCopyKey(copy) === key)
      .flatMap(({ profiles }) => profiles);
    return includedProfiles.includes(BASE_PROFILE) || section.profiles.every((name) => includedProfiles.includes(name));
  };
  return dormant.flatMap((section) => {
    const cause = section.profiles.length > 0 && findCause(section);
    if (!cause || isIncluded(section)) return [];
    const message = `[${section.header}] ${cause}, but is not deployed: the items of a scope are dormant.`;
    const hint =
      section.plugin === undefined
        ? `Move it to the root source, add "parent: ${section.kind}" under [inherit] in this scope, or remove it.`
        : 'Move the [include] line of this plugin to the root source, or remove that line.';
    return { ...createErrorAt(section, message, hint), severity };
  });
}
