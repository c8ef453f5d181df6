import { anchorRule, anchorRulesAtRoot, excludeWorktreesFromRule, toRuleAnchor } from '../claude/file-rules.ts';
import { CLIENT_WORKTREES_DIRECTORY, TEAM_SETTINGS_PATH } from '../claude/project-paths.ts';
import { filterProjectSettings } from '../claude/schema/project-settings.ts';
import { expandSetting, flattenSettings, mergeSettings, type SettingsLayer } from '../claude/settings-merge.ts';
import { isJsonSelector } from '../documents/selector.ts';
import { isGuardSetting, RULE_KINDS } from '../guards/guards.ts';
import type { DesiredEntry } from '../ownership/entries.ts';
import type { LayerName } from '../ownership/layers.ts';
import { toText } from '../util/content.ts';
import { getValueAt } from '../util/json.ts';
import type { CompileContext } from './context.ts';
import { getSectionOrigin } from './origins.ts';

type RuleRoots = Pick<CompileContext, 'root' | 'worktreeRoot'>;

/**
 * Compiles the base profile's hooks and settings for `commit = all`. Omits keys that the client reads only from the
 * personal settings file.
 */
export function compileTeamSettings(layers: SettingsLayer[]): DesiredEntry[] {
  const teamLayers = layers.map((layer) =>
    layer.section?.kind === 'hook' ? layer : { ...layer, value: filterProjectSettings(layer.value, 'shared') },
  );
  return compileSettings('project', TEAM_SETTINGS_PATH, teamLayers);
}

export function compileSettings(layer: LayerName, path: string, layers: SettingsLayer[]): DesiredEntry[] {
  return flattenSettings(layers).map(({ selector, value, section }) => {
    return { layer, path, selector, body: JSON.stringify(value), origin: section && getSectionOrigin(section) };
  });
}

/** Returns the absolute forms of the deny and ask rules in `layers`. */
export function buildAbsoluteRules(layers: SettingsLayer[], roots: RuleRoots): SettingsLayer {
  const permissions: Record<string, string[]> = {};
  for (const list of RULE_KINDS) {
    const rules = layers.flatMap(({ value }) => getValueAt(value, ['permissions', list]) ?? []).map(String);
    const absoluteRules = listAbsoluteRules(rules, roots);
    if (absoluteRules.length > 0) permissions[list] = absoluteRules;
  }
  return { value: { permissions } };
}

/** The client resolves `/secrets/**` and `./.env` in `rules` against its start directory, which may not be `root`. */
export function listAbsoluteRules(rules: string[], { root, worktreeRoot }: RuleRoots): string[] {
  const worktreesAnchor = `${toRuleAnchor(worktreeRoot)}/${CLIENT_WORKTREES_DIRECTORY}/*${toRuleAnchor(root).slice(toRuleAnchor(worktreeRoot).length)}`;
  const listRuleForms = (rule: string): string[] => [
    ...(root === worktreeRoot ? excludeWorktreesFromRule(rule) : [rule]).map((part) =>
      anchorRule(part, toRuleAnchor(root)),
    ),
    anchorRule(rule, worktreesAnchor),
  ];
  return anchorRulesAtRoot(rules).flatMap((rule) => listRuleForms(rule).filter((form) => form !== rule));
}

/** Whether `entry` is a mask, an absolute rule form or a fallback hook. Those are derived again for each profile. */
export function isDerivedGuard({ origin, selector }: DesiredEntry): boolean {
  return !origin && isJsonSelector(selector) && isGuardSetting(selector.keys);
}

/** Merges the JSON `entries` that belong to `paths` into one document. */
export function assembleJsonDocument(entries: DesiredEntry[], ...paths: string[]): Record<string, unknown> {
  return mergeSettings(
    entries.flatMap(({ path, selector, body }) => {
      if (!isJsonSelector(selector) || !paths.includes(path)) return [];
      return expandSetting({ selector, value: JSON.parse(toText(body)) });
    }),
  );
}
