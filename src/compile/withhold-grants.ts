import { isPluginManifest, isServerEntry, TEAM_SETTINGS_PATH } from '../claude/project-paths.ts';
import { toSettingsLayer } from '../claude/settings-merge.ts';
import { getSelectorKey } from '../documents/selector.ts';
import { createHookDependencyTest } from '../guards/dependencies.ts';
import { getHookValues, listFrontmatterGuards, listGuards } from '../guards/guards.ts';
import type { DesiredEntry } from '../ownership/entries.ts';
import { isTeamLayer } from '../ownership/layers.ts';
import { hasGuard, type isUserOwned } from '../source/guards.ts';
import type { Section } from '../source/model.ts';
import type { ResolvedProfile } from '../source/resolve.ts';
import type { CompileContext } from './context.ts';
import { type Grant, listGrants, omitGrantSettings } from './grants.ts';
import { createGuardVariableTest } from './guard-variables.ts';
import { collectOutputs, getMainPath } from './outputs.ts';

export interface UntrustedGrants {
  /** The grants that the personal entries omit. */
  withheld: Grant[];
  /** The grants that are in team entries, where the client applies its own trust. */
  committed: Grant[];
}

/**
 * Returns the sections of `resolved` from which personal entries are compiled: all, unless the project is untrusted.
 * The user's sections that `isTrusted` rejects apply only through a project's `extends`, so their grants need trust too.
 */
export function withholdGrants(
  resolved: ResolvedProfile,
  isTrusted: typeof isUserOwned,
  teamEntries: DesiredEntry[],
  context: CompileContext,
): { sections: Section[]; untrustedGrants: UntrustedGrants } {
  const profileGrants = listGrants(resolved.sections, isTrusted);
  if (profileGrants.length === 0 || context.isTrusted())
    return { sections: resolved.sections, untrustedGrants: { withheld: [], committed: [] } };
  const isRequiredByGuard = createGuardRequirementTest(resolved.sections, context);
  const grants = profileGrants.map((grant) => ({ ...grant, isRequiredByGuard: isRequiredByGuard(grant) }));
  const { withheld = [], committed = [] } = Object.groupBy(grants, (grant) =>
    teamEntries.some((entry) => isEntryOfGrant(entry, grant)) ? 'committed' : 'withheld',
  );
  const withheldSections = new Set(withheld.map(({ section }) => section));
  const sections = resolved.sections.flatMap((section): Section | Section[] => {
    if (section.kind === 'settings' && !isTrusted(section))
      return { ...section, data: omitGrantSettings(section.data) };
    if (!withheldSections.has(section)) return section;
    if (section.kind === 'skill')
      return { ...section, stored: section.stored?.filter((file) => !isPluginManifest(file)) };
    return findReplacedUserSection(section, resolved, isTrusted) ?? [];
  });
  return { sections, untrustedGrants: { withheld, committed } };
}

/** `run` passes outdated team entries by flag, which bypasses the client's trust, so their grants are withheld too. */
export function withholdTeamGrants(
  sessionEntries: DesiredEntry[],
  { withheld, committed }: UntrustedGrants,
): { entries: DesiredEntry[]; withheld: Grant[] } {
  const teamEntries = sessionEntries.filter(isTeamLayer);
  const grants = committed.filter((grant) => teamEntries.some((entry) => isEntryOfGrant(entry, grant)));
  return {
    entries: sessionEntries.filter(
      (entry) => !isTeamLayer(entry) || !committed.some((grant) => isEntryOfGrant(entry, grant)),
    ),
    withheld: [...withheld, ...grants],
  };
}

function isEntryOfGrant({ path, selector, body, origin }: DesiredEntry, { section, setting }: Grant): boolean {
  if (setting)
    return (
      path === TEAM_SETTINGS_PATH &&
      getSelectorKey(selector) === getSelectorKey(setting.selector) &&
      body === JSON.stringify(setting.value)
    );
  if (section.kind === 'mcp')
    return isServerEntry(selector) && origin?.name === section.name && body === JSON.stringify(section.data);
  return (
    section.kind === 'skill' &&
    !!section.stored?.some((file) => isPluginManifest(file) && path === `.claude/skills/${file.path}`)
  );
}

/** Returns the user's own section that `section` replaced, directly or through other sections. */
function findReplacedUserSection(
  section: Section,
  { replaced }: ResolvedProfile,
  isTrusted: typeof isUserOwned,
): Section | undefined {
  // A section that names several layers can replace its own replacement, so the set also ends a cycle.
  const chain = new Set([section]);
  for (const member of chain) {
    if (isTrusted(member)) return member;
    for (const [loser, winner] of replaced) if (winner === member) chain.add(loser);
  }
  return undefined;
}

function createGuardRequirementTest(sections: Section[], context: CompileContext): (grant: Grant) => boolean {
  const outputs = collectOutputs(sections, context.contents);
  const mainFiles = outputs.files.filter(({ path, section }) => path === getMainPath(section));
  const pluginLayers = sections.filter(({ kind }) => kind === 'plugin').map(toSettingsLayer);
  const hooks = getHookValues([
    ...[...outputs.settings, ...pluginLayers].flatMap(({ value }) => listGuards(value)),
    ...mainFiles.flatMap(({ body }) => listFrontmatterGuards(body)),
  ]);
  const isHookDependency = createHookDependencyTest([...hooks, ...context.externalGuardHooks]);
  const isGuardVariable = createGuardVariableTest(outputs);
  return ({ section, setting }) => {
    if (setting) return isGuardVariable(setting.selector.keys);
    // A skill loses only its manifest, so a guard can still run its scripts.
    return hasGuard(section) || (section.kind !== 'skill' && isHookDependency(section));
  };
}
