import { canLiftRule, isRuleException } from '../guards/rule-exceptions.ts';
import { DIRECTORY_KINDS, KINDS } from '../source/kinds.ts';
import { createInstructionExcludeTest } from './precedence.ts';
import { CLIENT_WORKTREES_DIRECTORY, INCLUDED_PLUGINS_DIRECTORY, RULES_DIRECTORY } from './project-paths.ts';

const FILE_TOOLS = 'Read|Edit|Write|MultiEdit|NotebookEdit|Glob|Grep|Cd';
const ROOT_RELATIVE_RULE = new RegExp(`^(${FILE_TOOLS})\\(/(?!/)(.*)\\)$`, 's');
const CWD_RELATIVE_RULE = new RegExp(`^(${FILE_TOOLS})\\((?![/~]|\\.\\./|\\w:)(?:\\./)?(.+)\\)$`, 's');

/** Converts `directory` to the prefix of an absolute pattern in a permission rule. */
export function toRuleAnchor(directory: string, platform: string = process.platform): string {
  const posixPath =
    platform === 'win32'
      ? directory.replaceAll('\\', '/').replace(/^(\w):/, (_, drive) => `/${drive.toLowerCase()}`)
      : directory;
  // The client's rule parsers unescape different characters, but "?" matches any character in all of them.
  return posixPath.replace(/[\\[\]()*?{}!#]/g, '?');
}

/** Makes a root-relative rule such as `Read(/secrets/**)` absolute under `anchor`. Returns other rules unchanged. */
export function anchorRule(rule: string, anchor: string): string {
  return rule.replace(ROOT_RELATIVE_RULE, (_, tool, path) => `${tool}(/${anchor}/${path})`);
}

/** Rewrites the cwd-relative `rules` of one permission list, such as `Read(./.env)`, as root-relative rules. */
export function anchorRulesAtRoot(rules: string[]): string[] {
  const exceptions = rules.filter(isRuleException);
  return rules.map((rule) => {
    const [, tool = '', path] = CWD_RELATIVE_RULE.exec(rule) ?? [];
    // An exception does not apply to an absolute form, so a rule that it may lift stays relative.
    if (path === undefined || isRuleException(rule) || exceptions.some((exception) => canLiftRule(exception, rule)))
      return rule;
    // As in .gitignore, a name without a slash matches at any depth.
    const pattern = /\/./s.test(path) ? path : `**/${path}`;
    return matchesWorktrees(pattern) ? rule : `${tool}(/${pattern})`;
  });
}

/**
 * Expands a root-relative `rule` into rules that do not match the client's worktrees, which are inside the project root
 * and must not be denied entirely.
 */
export function excludeWorktreesFromRule(rule: string): string[] {
  const [, tool, pattern = ''] = ROOT_RELATIVE_RULE.exec(rule) ?? [];
  if (!/^\.claude(\/|$)/.test(pattern) || !matchesWorktrees(pattern)) return [rule];
  const configPaths = [
    '.claude/*.*',
    INCLUDED_PLUGINS_DIRECTORY,
    ...DIRECTORY_KINDS.map((kind) => `.claude/${KINDS[kind].directory}`),
  ];
  return matchesPath(pattern, '.claude') || matchesPath(pattern, RULES_DIRECTORY)
    ? configPaths.map((configPath) => `${tool}(/${configPath})`)
    : [];
}

function matchesWorktrees(pattern: string): boolean {
  return ['.claude', CLIENT_WORKTREES_DIRECTORY, `${CLIENT_WORKTREES_DIRECTORY}/-`].some((path) =>
    matchesPath(pattern, path),
  );
}

function matchesPath(pattern: string, path: string): boolean {
  return createInstructionExcludeTest({ claudeMdExcludes: [pattern.replace(/\/$/, '')] })(path);
}
