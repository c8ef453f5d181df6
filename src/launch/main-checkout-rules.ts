import { join, resolve } from 'node:path';
import { matchesReadRule } from '../claude/read-rules.ts';
import type { SettingsLayer } from '../claude/settings-merge.ts';
import { buildAbsoluteRules } from '../compile/compile-settings.ts';
import { RULE_KINDS } from '../guards/guards.ts';
import { isMainCheckout, type Project } from '../state/project.ts';
import { isBareRepository } from '../util/git-types.ts';
import { getValueAt } from '../util/json.ts';

/** For a session in a linked worktree, returns absolute deny and ask rules that also cover the main checkout's files. */
export function buildMainCheckoutRules(project: Project, settings: SettingsLayer[]): object {
  const { repository, root, prefix } = project;
  if (!repository || isMainCheckout(project) || isBareRepository(repository)) return {};
  const mainCheckout = { root: resolve(repository.mainRoot, prefix), worktreeRoot: repository.mainRoot };
  const mainSettings = buildAbsoluteRules(settings, mainCheckout).value;
  const worktreeSettings = buildAbsoluteRules(settings, project).value;
  const getTool = (rule: string): string => rule.slice(0, rule.indexOf('('));
  const coversWorktree = (rule: string): boolean =>
    matchesReadRule(rule.replace(getTool(rule), 'Read'), join(root, '-'), root);
  const lists = RULE_KINDS.flatMap((list) => {
    const getRules = (value: unknown): string[] => (getValueAt(value, ['permissions', list]) ?? []) as string[];
    // A rule for the main checkout's `.claude/` must not block a whole worktree inside that directory.
    const blockedTools = new Set(getRules(worktreeSettings).filter(coversWorktree).map(getTool));
    const rules = getRules(mainSettings).filter((rule) => blockedTools.has(getTool(rule)) || !coversWorktree(rule));
    return rules.length > 0 ? [[list, rules]] : [];
  });
  return lists.length > 0 ? { permissions: Object.fromEntries(lists) } : {};
}
