/** A rule whose path is relative to the start directory. The client applies `!` exceptions only among such rules. */
const RELATIVE_FILE_RULE = /^(Read|Edit|Write|MultiEdit|NotebookEdit|Glob|Grep|Cd)\((?![/~])(?:\.\/)?(!?)(.+)\)$/s;
const GLOB_CHARACTER = /[*?[\]\\]/;

export function isRuleException(rule: unknown): boolean {
  return typeof rule === 'string' && RELATIVE_FILE_RULE.exec(rule)?.[2] === '!';
}

/**
 * Whether `exception`, such as `Read(!.env)`, may lift `rule` if both are in one list of one settings file. As in
 * .gitignore, both must match the same file name. Two globs are assumed to overlap unless their literal ends differ.
 */
export function canLiftRule(exception: string, rule: string): boolean {
  if (!isRuleException(exception) || isRuleException(rule)) return false;
  const [, exceptionTool, , exceptionPath = ''] = RELATIVE_FILE_RULE.exec(exception) ?? [];
  const [, ruleTool, , rulePath = ''] = RELATIVE_FILE_RULE.exec(rule) ?? [];
  const ruleNames = listNamePatterns(rulePath);
  return (
    exceptionTool === ruleTool &&
    listNamePatterns(exceptionPath).some((name) => ruleNames.some((ruleName) => canOverlap(name, ruleName)))
  );
}

/** Returns the last segment of `path`. A pattern that ends in `/**` also matches the directory itself. */
function listNamePatterns(path: string): string[] {
  const segments = path.trim().toLowerCase().split('/').filter(Boolean);
  return segments.slice(segments.at(-1) === '**' ? -2 : -1);
}

function canOverlap(first: string, second: string): boolean {
  const [firstParts, secondParts] = [first.split(GLOB_CHARACTER), second.split(GLOB_CHARACTER)];
  if (firstParts.length === 1 && secondParts.length === 1) return first === second;
  const [firstPrefix = '', secondPrefix = ''] = [firstParts[0], secondParts[0]];
  const [firstSuffix = '', secondSuffix = ''] = [firstParts.at(-1), secondParts.at(-1)];
  return (
    (firstPrefix.startsWith(secondPrefix) || secondPrefix.startsWith(firstPrefix)) &&
    (firstSuffix.endsWith(secondSuffix) || secondSuffix.endsWith(firstSuffix))
  );
}
