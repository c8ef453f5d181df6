import { homedir } from 'node:os';
import { compileIgnoreList } from '../util/glob.ts';
import { asArray, getValueAt } from '../util/json.ts';
import { isInside, toRelativePath } from '../util/paths.ts';
import { toRuleAnchor } from './file-rules.ts';

/**
 * Returns the deny rule in `settingsLayers` that keeps the client from loading `file` as instructions, in a session that
 * starts in `cwd`. A negated rule lifts only the relative rules before it in its own list.
 */
export function findInstructionDenyRule(settingsLayers: unknown[], file: string, cwd: string): string | undefined {
  for (const settings of settingsLayers) {
    const rules = asArray(getValueAt(settings, ['permissions', 'deny'])).map(String);
    const negationIndex = rules.findLastIndex(
      (rule) => rule.startsWith('Read(!') && matchesReadRule(rule.replace('!', ''), file, cwd),
    );
    const isLifted = (rule: string, index: number): boolean => index <= negationIndex && !/^Read\(~?\//.test(rule);
    const denyRule = rules.find((rule, index) => !isLifted(rule, index) && matchesReadRule(rule, file, cwd));
    if (denyRule) return denyRule;
  }
  return undefined;
}

/** Whether `rule`, such as `Read(./.git/**)`, matches `file` in a session that starts in `cwd`. */
export function matchesReadRule(rule: unknown, file: string, cwd: string): boolean {
  if (rule === 'Read') return true;
  const [, prefix = '', rawPattern] = /^Read\((\/\/|~\/|\.?\/)?(.+)\)$/s.exec(String(rule)) ?? [];
  const baseDirectory = prefix === '~/' ? homedir() : cwd;
  if (rawPattern === undefined) return false;
  // As in .gitignore, a pattern without a slash matches at any depth, and a directory pattern matches its contents.
  const pattern = rawPattern.replace(/\/(\*\*)?$/, '');
  // An unanchored pattern also matches outside `cwd`.
  const isUnanchored = (!pattern.includes('/') || pattern.startsWith('**/')) && (prefix === '' || prefix === './');
  if (prefix !== '//' && !isUnanchored && !isInside(baseDirectory, file)) return false;
  const path =
    prefix !== '//' && isInside(baseDirectory, file)
      ? toRelativePath(baseDirectory, file)
      : toRuleAnchor(file).slice(1);
  return compileIgnoreList(`${isUnanchored ? '**/' : '/'}${pattern}`, true)(path.replace(/^\//, ''));
}
