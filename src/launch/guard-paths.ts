import { isDeepStrictEqual } from 'node:util';
import { toRuleAnchor } from '../claude/file-rules.ts';
import { CLIENT_WORKTREES_DIRECTORY } from '../claude/project-paths.ts';
import type { FallbackPair } from '../compile/fallback-hooks.ts';
import { rewriteValuePaths } from '../compile/item-paths.ts';
import { isGuardEvent, RULE_KINDS } from '../guards/guards.ts';
import { asArray, asObject, getValueAt, isObject, type JsonObject } from '../util/json.ts';

const CLAUDE_DIRECTORY_RULE = /^(Read|Edit|Write|MultiEdit|NotebookEdit|Glob|Grep|Cd)\((.*?)(\.claude(?:\/.*)?)\)$/s;

/** Converts a rule for files in the project's `.claude/` to one for their copies in `sessionDirectory`. */
export function rewriteRuleForSession(rule: unknown, root: string, sessionDirectory: string): string | undefined {
  const [, tool, prefix, path] = CLAUDE_DIRECTORY_RULE.exec(String(rule)) ?? [];
  const isInProject = ['', '/', './', '**/', `/${toRuleAnchor(root)}/`].includes(prefix as string);
  if (!isInProject || path?.startsWith(CLIENT_WORKTREES_DIRECTORY)) return undefined;
  return `${tool}(/${toRuleAnchor(sessionDirectory)}/${path})`;
}

export function rewriteRulesForSession(layers: unknown[], root: string, sessionDirectory: string): object {
  return deriveRestrictingRules(layers, (rule) => rewriteRuleForSession(rule, root, sessionDirectory));
}

/** Returns a copy, with rewritten paths, of each guard in `layers` that names a script in the session directory. */
export function rewriteGuardsForSession(layers: unknown[], rewritePaths: (text: string) => string): { hooks?: object } {
  const hooks: Record<string, unknown[]> = {};
  const events = layers
    .map((layer) => getValueAt(layer, ['hooks']))
    .filter(isObject)
    .flatMap(Object.entries);
  for (const [event, entries] of events.filter(([name]) => isGuardEvent(name))) {
    for (const entry of [entries].flat()) {
      const rewritten = rewriteValuePaths(entry, rewritePaths);
      if (JSON.stringify(rewritten) !== JSON.stringify(entry)) hooks[event] = [...(hooks[event] ?? []), rewritten];
    }
  }
  const rules = deriveRestrictingRules(layers, (rule) =>
    CLAUDE_DIRECTORY_RULE.test(rule) || rewritePaths(rule) === rule ? undefined : rewritePaths(rule),
  );
  return Object.keys(hooks).length > 0 ? { ...rules, hooks } : rules;
}

/**
 * Makes each original of `pairs` in `settings` exit where its fallback runs. With its path rewritten, the original would
 * find its script too, and run it a second time with a subdirectory as the project directory.
 */
export function deferToFallbacks(
  settings: JsonObject,
  pairs: FallbackPair[],
  rewritePaths: (text: string) => string,
): JsonObject {
  if (pairs.length === 0 || !settings.hooks) return settings;
  const hooks = { ...asObject(settings.hooks) };
  for (const { event, original, fallback, deferringOriginal } of rewriteValuePaths(pairs, rewritePaths)) {
    const groups = asArray(hooks[event]);
    if (groups.some((group) => isDeepStrictEqual(group, fallback)))
      hooks[event] = groups.map((group) => (isDeepStrictEqual(group, original) ? deferringOriginal : group));
  }
  return { ...settings, hooks };
}

/** Returns settings with the result of `deriveRule` for each deny and ask rule in `layers`. */
function deriveRestrictingRules(layers: unknown[], deriveRule: (rule: string) => string | undefined): object {
  const lists = RULE_KINDS.flatMap((list) => {
    const rules = layers.flatMap((layer) => getValueAt(layer, ['permissions', list]) ?? []);
    const derived = rules.flatMap((rule) => deriveRule(String(rule)) ?? []);
    return derived.length > 0 ? [[list, derived]] : [];
  });
  return lists.length > 0 ? { permissions: Object.fromEntries(lists) } : {};
}
