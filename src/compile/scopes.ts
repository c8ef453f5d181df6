import { RULES_DIRECTORY, SCOPE_RULE_PATH } from '../claude/project-paths.ts';
import { quoteYamlScalar } from '../documents/frontmatter.ts';
import { isFilePath, listImports } from '../source/imports.ts';
import type { Section, Source } from '../source/model.ts';

const MAX_FLAT_NAME_BYTES = 200;

function flattenScope(scope: string): string {
  return scope.replaceAll('/', '-');
}

export function getFlatRulePath(scope: string): string {
  return `${RULES_DIRECTORY}/${flattenScope(scope)}.md`;
}

/** Maps each scope to its rule file. The result depends only on the team's source, not on the profile. */
export function assignScopeRulePaths(source: Source): Map<string, string> {
  const teamRules = source.sections.filter(({ kind, file }) => kind === 'rule' && !file.personal);
  const usedNames = new Set(['hatrack', ...teamRules.map(({ name }) => name.toLowerCase())]);
  const scopesByFlatName = Map.groupBy(source.scopes, (scope) => flattenScope(scope).toLowerCase());

  const allocateName = (scope: string): string => {
    const flatName = flattenScope(scope).toLowerCase();
    const isAvailable =
      scopesByFlatName.get(flatName)?.length === 1 &&
      !usedNames.has(flatName) &&
      Buffer.byteLength(flatName) <= MAX_FLAT_NAME_BYTES;
    let name = (isAvailable ? flattenScope(scope) : scope).replace(/\.local(?=\.|$)/g, '-local');
    while (usedNames.has(name.toLowerCase())) name += '-scope';
    usedNames.add(name.toLowerCase());
    return name;
  };
  return new Map(source.scopes.map((scope) => [scope, `${RULES_DIRECTORY}/${allocateName(scope)}.md`]));
}

/** Returns the frontmatter that limits a rule to the directory `scope`. */
export function formatScopeFrontmatter(scope: string): string {
  // The client splits a pattern at commas and expands braces before any escape is read.
  const pattern = scope.replace(/[\\[\]*?]/g, '\\$&').replace(/[,{}\n]/g, '?');
  return `---\npaths:\n  - ${quoteYamlScalar(`/${pattern}/**`)}\n---`;
}

/**
 * Returns the rule file for `section`, or undefined if it has no scope. `rulePaths` comes from `assignScopeRulePaths`.
 */
export function getScopeTextPath(
  { mentionedFiles }: Source,
  section: Section,
  rulePaths: Map<string, string>,
): string | undefined {
  if (!section.scope) return undefined;
  const hasImports = !!mentionedFiles.get(section)?.length || listImports(section.body).some(isFilePath);
  return hasImports ? `${section.scope}/${SCOPE_RULE_PATH}` : rulePaths.get(section.scope);
}
