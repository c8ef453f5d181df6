import { isObject } from '../../util/json.ts';
import type { ValidationIssue } from './issues.ts';
import { formatValue } from './validate.ts';

const FILE_TOOLS = ['Read', 'Edit', 'Write', 'Glob', 'NotebookRead', 'NotebookEdit', 'Cd'];

type RuleError = [cause: string, hint: string];

/** Checks the rules in `permissions`. The client silently drops an invalid rule, including a deny rule. */
export function checkPermissionRules(permissions: unknown): ValidationIssue[] {
  if (!isObject(permissions)) return [];
  return ['allow', 'ask', 'deny'].flatMap((listName) => {
    const rules: unknown[] = Array.isArray(permissions[listName]) ? permissions[listName] : [];
    return rules.flatMap((rule, index): ValidationIssue[] => {
      const [cause, hint] = findRuleError(rule, listName) ?? [];
      if (hint === undefined) return [];
      const name = typeof rule === 'string' ? `The rule ${formatValue(rule)}` : 'This rule';
      return [{ path: [listName, index], message: `${name} ${cause}. Claude Code would drop it.`, hint }];
    });
  });
}

function findRuleError(rule: unknown, listName: string): RuleError | undefined {
  const syntaxHint = 'Write a tool, with or without a pattern: "Edit", "Bash(npm test *)".';
  if (typeof rule !== 'string') return ['is not a string', `${syntaxHint} In YAML, quote a rule that contains ": ".`];
  if (rule.trim() === '') return ['is empty', syntaxHint];
  const unescaped = rule.replace(/\\./gs, '__');
  const openIndex = unescaped.indexOf('(');
  if (openIndex < 0 ? unescaped.includes(')') : !unescaped.endsWith(')'))
    return ['has unmatched parentheses', syntaxHint];
  const tool = openIndex < 0 ? rule : rule.slice(0, openIndex);
  const pattern = openIndex < 0 ? undefined : rule.slice(openIndex + 1, -1);
  if (pattern === '') return ['has empty parentheses', `Write "${tool}" alone, or put a pattern in them.`];
  if (tool.startsWith('mcp__') && pattern !== undefined) {
    const hasParameter = /^mcp__[^*]+?__[^*]+$/.test(tool) && /^\s*[^\s:]+\s*:\s*\S/.test(pattern);
    if (hasParameter && listName !== 'allow') return undefined;
    const hint = `Write "${tool}" alone. Only a deny or ask rule for one tool takes (parameter:value).`;
    return ["gives a server's tool a pattern", hint];
  }
  if (listName === 'allow' && tool.includes('*') && !/^mcp__[^*]+__/.test(tool)) {
    return ['allows tools by a wildcard', 'Name each tool, or all those of one server: "mcp__github__*".'];
  }
  if (/^\p{Ll}/u.test(tool) && !tool.includes('_')) {
    return ['starts with a lowercase letter', `Did you mean "${rule.charAt(0).toUpperCase()}${rule.slice(1)}"?`];
  }
  return pattern === undefined || pattern === '*' ? undefined : findPatternError(tool, pattern);
}

function findPatternError(tool: string, pattern: string): RuleError | undefined {
  if (tool === 'Bash' && pattern === ':*') return ['has no command before ":*"', 'Write "Bash" or "Bash(npm *)".'];
  if (FILE_TOOLS.includes(tool) && pattern.includes(':*')) {
    return ['uses ":*", which is for commands', `Write a glob, such as "${tool}(src/**)".`];
  }
  if (tool === 'WebFetch' && (!pattern.startsWith('domain:') || pattern.includes('://'))) {
    return ['does not name a domain', 'Write it as "WebFetch(domain:example.com)".'];
  }
  if (tool === 'WebSearch' && /[*?]/.test(pattern)) return ['has a wildcard', 'Write "WebSearch" alone.'];
  return undefined;
}
