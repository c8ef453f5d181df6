// Under `workspaces`, a rule for a project path matches that path at any depth, also above the repository.

import { anchorRule, anchorRulesAtRoot } from '../claude/file-rules.ts';
import { toSettingsLayer } from '../claude/settings-merge.ts';
import { isGuardEvent, RULE_KINDS } from '../guards/guards.ts';
import { listHooks } from '../guards/hooks.ts';
import type { Problem, Source } from '../source/model.ts';
import { createErrorAt } from '../source/problems.ts';
import { resolveTeamBase } from '../source/resolve.ts';
import { findValuePosition } from '../source/syntax/data.ts';
import { compileGlob } from '../util/glob.ts';
import { asArray, asString, getValueAt } from '../util/json.ts';

/** The directory names that commonly occur in the path of a clone. A fixed list gives every machine the same result. */
const PARENT_DIRECTORY_NAMES = [
  ...['home', 'users', 'root', 'var', 'tmp', 'temp', 'opt', 'srv', 'mnt', 'volumes', 'data', 'usr'],
  ...['documents', 'desktop', 'downloads', 'src', 'source', 'sources', 'code', 'dev', 'developer', 'development'],
  ...['git', 'github', 'go', 'repos', 'projects', 'work', 'workspace', 'workspaces', 'app', 'apps', 'www', 'builds'],
];

/** Rejects each guard of the team's base whose form in a workspace directory would match a parent of the repository. */
export function checkWorkspaceRules(source: Source): Problem[] {
  if (!source.options.workspaces) return [];
  const layers = resolveTeamBase(source)
    .sections.filter(({ kind }) => kind === 'settings' || kind === 'hook')
    .map((section) => ({ section, value: toSettingsLayer(section).value }));
  const ruleLists = RULE_KINDS.map((kind) =>
    layers.flatMap(({ section, value }) =>
      asArray(getValueAt(value, ['permissions', kind])).map((rule, index) => ({
        rule: asString(rule),
        getPosition: () => findValuePosition(section, ['permissions', kind, index]),
      })),
    ),
  );
  const conditionLists = layers.flatMap(({ section, value }) =>
    listHooks(getValueAt(value, ['hooks']))
      .filter(({ event }) => isGuardEvent(event))
      .map(({ handler }) => [{ rule: asString(getValueAt(handler, ['if'])), getPosition: () => section }]),
  );
  return [...ruleLists, ...conditionLists].flatMap((list) => {
    const anchoredRules = anchorRulesAtRoot(list.map(({ rule }) => rule));
    return list.flatMap(({ rule, getPosition }, index) => {
      const name = findMatchedParent(anchoredRules[index] as string);
      if (!name) return [];
      const message = `With workspaces, ${rule} would match every file of a clone below a directory named ${name}.`;
      const hint =
        "A workspace's rule matches its path at any depth. Name a longer path, move the rule to a profile, or remove workspaces.";
      return createErrorAt(getPosition(), message, hint);
    });
  });
}

function findMatchedParent(rule: string): string | undefined {
  if (anchorRule(rule, '') === rule) return undefined;
  const pattern = rule.slice(rule.indexOf('(/') + 2, -1).replace(/(\/\*+)*\/?$/, '');
  const matches = compileGlob(pattern.toLowerCase());
  return PARENT_DIRECTORY_NAMES.find((name) => matches(name));
}
