import { findIntendedTool, REMOVED_TOOLS } from './tool-names.ts';

export type RuleDefect = [cause: string, hint: string];

/** The client matches paths only against `Read` and `Edit` rules. */
const PATH_RULE_TOOLS = new Map([
  ['Write', 'Edit'],
  ['NotebookEdit', 'Edit'],
  ['Glob', 'Read'],
  ['Grep', 'Read'],
]);
/** The parameter that each tool's own pattern matches. A `parameter:value` pattern cannot name it. */
const PRIMARY_PARAMETERS = new Map([
  ['Bash', 'command'],
  ['Read', 'file_path'],
  ['Edit', 'file_path'],
  ['Write', 'file_path'],
  ['NotebookEdit', 'notebook_path'],
  ['Glob', 'path'],
  ['Grep', 'path'],
]);

/** Splits `Tool` or `Tool(pattern)`. Returns undefined for any other `rule`. */
function parseRule(rule: string): { tool: string; pattern: string } | undefined {
  const [, tool, pattern = ''] = /^([^()]+)(?:\((.*)\))?$/s.exec(rule) ?? [];
  return tool === undefined ? undefined : { tool, pattern };
}

/** Returns the reason why the client loads the permission rule `rule`, but matches no call with it. */
export function findRuleDefect(rule: string): RuleDefect | undefined {
  const { tool, pattern = '' } = parseRule(rule) ?? {};
  if (tool === undefined) return undefined;
  const suggestRule = (name: string, text = pattern): string => `Write "${text ? `${name}(${text})` : name}".`;
  const replacement = REMOVED_TOOLS.get(tool);
  if (replacement) return ['names a tool that no longer exists', suggestRule(replacement)];
  const toolDefect = findToolDefect(tool, suggestRule);
  if (toolDefect || pattern === '' || pattern === '*') return toolDefect;
  const pathTool = PATH_RULE_TOOLS.get(tool);
  // "command:*" is the prefix syntax, for the shell's `command`.
  const [, parameter, value] = /^(\w+)\s*:\s*(?!\*$)(.+)$/s.exec(pattern) ?? [];
  if (parameter && parameter === PRIMARY_PARAMETERS.get(tool))
    return [`names the parameter "${parameter}"`, suggestRule(pathTool ?? tool, value)];
  if (pathTool && !parameter)
    return [`has a path, but only Read and Edit rules are consulted for paths`, suggestRule(pathTool)];
  if (tool === 'WebSearch' && !parameter) return ['has a pattern', suggestRule(tool, '')];
  if (tool === 'Bash' && /(?<!\\)\*.*:\*$/s.test(pattern))
    return ['mixes "*" with ":*", which makes the "*" literal', suggestRule(tool, `${pattern.slice(0, -2)}*`)];
  if ((tool === 'Read' || tool === 'Edit') && /^\$(\{\w+\}|[A-Z_]+)\//.test(pattern))
    return [
      'starts with a variable, which is not expanded',
      'Start the path with "~/" for the home directory, or "/" for the project.',
    ];
  return undefined;
}

/** Returns the reason why a hook's `if` condition, which is one rule for one tool, matches no call. */
export function findConditionDefect(condition: string): RuleDefect | undefined {
  const { tool, pattern = '' } = parseRule(condition) ?? {};
  if (tool === undefined || tool === '*' || /^[^(]*\)\s*(\|\|?|,|&&)\s*[A-Z]\w*\(/.test(pattern))
    return ['is not one rule for one tool', 'Write one rule, such as "Bash(git *)". Repeat the hook for each rule.'];
  if ((tool === 'Skill' || tool === 'Agent') && pattern !== '' && pattern !== '*')
    return ['has a name, which only a permission rule matches', `Write "${tool}", and test the name in the command.`];
  return findToolDefect(tool, (name) => `Write "${pattern ? `${name}(${pattern})` : name}".`);
}

function findToolDefect(tool: string, suggestRule: (name: string) => string): RuleDefect | undefined {
  const name = tool.trim();
  if (!name.startsWith('mcp__') && /[\s,|]/.test(name)) return ['names several tools', 'Write one rule for each tool.'];
  const intendedTool = findIntendedTool(name) ?? name;
  return intendedTool === tool ? undefined : ['names no tool', suggestRule(intendedTool)];
}
