import { join } from 'node:path';
import { getItemAliases } from '../../claude/aliases.ts';
import { PERSONAL_SETTINGS_PATH } from '../../claude/project-paths.ts';
import { getHookValues, listFrontmatterGuards, listGuards } from '../../guards/guards.ts';
import { readFileContents } from '../../reader/file-contents.ts';
import type { ItemPattern } from '../../source/model.ts';
import { createPatternMatcher, findDecidingPattern } from '../../source/patterns.ts';
import type { ResolvedProfile } from '../../source/resolve.ts';
import type { PlanOverrides } from '../../state/change-request.ts';
import { getValueAt } from '../../util/json.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { tryReadText } from '../inventory/lenient-reads.ts';
import { createWildcardPatterns, getUnmanagedSettings, listUnmanagedInventory } from '../unmanaged-items.ts';

/**
 * Returns the active guard hooks that are not in any section's data: unmanaged hooks, plugin hooks, and hooks in item
 * frontmatter. Reads them only if a pattern could exclude one of their dependencies.
 */
export function readExternalGuardHooks(
  workspace: Workspace,
  overrides: PlanOverrides,
  resolved: ResolvedProfile,
): unknown[] {
  const { patterns, sections } = resolved;
  const canExcludeDependency = (pattern: ItemPattern): boolean =>
    !pattern.isNegated &&
    !pattern.isUnlisting &&
    (pattern.kind === 'mcp' || pattern.kind === 'plugin' || pattern.kind === 'skill');
  if (!patterns.some(canExcludeDependency)) return [];
  const unmanagedSettings = getUnmanagedSettings(workspace);
  // The personal settings file also contains the hooks of the outgoing profile, so only its unmanaged part is used.
  const personalSettingsPath = join(workspace.project.root, PERSONAL_SETTINGS_PATH);
  const otherHooks = listUnmanagedInventory(workspace, overrides, createWildcardPatterns('hook')).filter(
    ({ file, plugin, enabled }) =>
      file !== personalSettingsPath && (enabled || getValueAt(unmanagedSettings, ['enabledPlugins', plugin ?? ''])),
  );
  const texts = [
    ...sections.map(({ body }) => body),
    ...readFileContents(sections, true).values(),
    ...(canLoseDependency(workspace, overrides, resolved) ? readLoadedItemTexts(workspace, overrides, resolved) : []),
  ];
  return [
    ...otherHooks.filter(({ guard }) => guard).map(({ handler }) => handler),
    ...getHookValues([...listGuards(unmanagedSettings), ...texts.flatMap(listFrontmatterGuards)]),
  ];
}

/** Whether the profile omits a section or can mask a server. */
function canLoseDependency(
  workspace: Workspace,
  overrides: PlanOverrides,
  { patterns, excluded }: ResolvedProfile,
): boolean {
  const isKindExcluded = (kind: string): boolean =>
    patterns.some((pattern) => pattern.kind === kind && !pattern.isNegated);
  if (excluded.size > 0 || isKindExcluded('mcp')) return true;
  return (
    isKindExcluded('plugin') &&
    listUnmanagedInventory(workspace, overrides, createWildcardPatterns('mcp')).some(({ plugin }) => plugin)
  );
}

/** Reads the unmanaged agents, skills and commands that still load in the profile. */
function readLoadedItemTexts(workspace: Workspace, overrides: PlanOverrides, { patterns }: ResolvedProfile): string[] {
  const matchPatterns = createPatternMatcher(patterns);
  return listUnmanagedInventory(workspace, overrides, createWildcardPatterns('agent', 'skill')).flatMap((item) => {
    const pattern = item.plugin ? undefined : findDecidingPattern(getItemAliases(item), [], matchPatterns);
    const isHidden = !item.enabled || (pattern && !pattern.isNegated && !pattern.isUnlisting);
    return (!isHidden && item.file && tryReadText(item.file)) || [];
  });
}
