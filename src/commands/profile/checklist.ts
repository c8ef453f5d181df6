import { autocompleteMultiselect, confirm, isCancel } from '@clack/prompts';
import type { EffectiveSession } from '../../session/model.ts';
import type { Project } from '../../state/project.ts';
import { escapeControlCharacters, formatCount, formatTokenCount } from '../../terminal/style.ts';
import { Refusal } from '../../util/errors.ts';
import { truncateToWidth } from '../sessions/columns.ts';
import { estimateTokensWithout, type InstalledItem } from './installed-items.ts';
import { readUseCounts } from './usage.ts';

const USAGE_DAYS = 30;
const DAY_MILLISECONDS = 24 * 60 * 60 * 1000;
const MAX_PATTERN_WIDTH = 44;
const MAX_VISIBLE_ROWS = 15;

/**
 * Asks which of `installedItems` the profile `name` loads. The items with recent uses in `usageProject` are preselected,
 * and the result always has those that a guard needs.
 */
export async function promptForItems(
  name: string,
  installedItems: InstalledItem[],
  session: EffectiveSession,
  usageProject: Project | undefined,
): Promise<string[]> {
  const items = installedItems.filter(({ isGuardDependency }) => !isGuardDependency);
  const requiredPatterns = installedItems
    .filter(({ isGuardDependency }) => isGuardDependency)
    .map(({ pattern }) => pattern);
  if (items.length === 0) return requiredPatterns;
  const countUses = readUseCounts(usageProject, Date.now() - USAGE_DAYS * DAY_MILLISECONDS);
  const width = Math.min(MAX_PATTERN_WIDTH, Math.max(...items.map(({ pattern }) => pattern.length)));
  const rows = items
    .map(({ pattern, tokenCount, parts }) => {
      const useCount = countUses(parts);
      const cost = `${formatTokenCount(tokenCount).padStart(5)} tokens`;
      const uses = useCount > 0 ? formatCount(useCount, 'use') : 'unused';
      return { value: pattern, label: `${truncateToWidth(pattern, width).padEnd(width)} ${cost}  ${uses}`, useCount };
    })
    .sort((a, b) => b.useCount - a.useCount);
  let prompt: { selectedValues: string[] } | undefined;
  const answer = await autocompleteMultiselect<string>({
    // The prompt reads `message` at each redraw, and exposes its selection only as `this` of `options`.
    get message() {
      const selected = new Set(prompt?.selectedValues);
      const total = estimateTokensWithout(
        session,
        items.filter(({ pattern }) => !selected.has(pattern)),
      );
      return [
        escapeControlCharacters(`Which of your items does ${name} load?`),
        `   Uses are from the last ${USAGE_DAYS} days, in ${usageProject ? 'this project' : 'all projects'}.`,
        ...(requiredPatterns.length > 0 ? [`   Always loads what a guard needs: ${requiredPatterns.join(', ')}`] : []),
        `   ${selected.size} of ${items.length} selected: about ${formatTokenCount(total)} tokens, and ${formatTokenCount(session.tokenCount)} with all`,
      ].join('\n');
    },
    options() {
      prompt = this;
      return rows;
    },
    filter: (search, { value }) => value.toLowerCase().includes(search.toLowerCase()),
    // The cursor starts at the last initial value.
    initialValues: rows.flatMap(({ value, useCount }) => (useCount > 0 ? value : [])).toReversed(),
    maxItems: MAX_VISIBLE_ROWS,
  });
  return [...requiredPatterns, ...assertAnswered<string[]>(answer)].sort();
}

export async function promptForDefault(name: string, initialValue: boolean): Promise<boolean> {
  const message = escapeControlCharacters(`Make ${name} your default profile in every repository?`);
  return assertAnswered<boolean>(await confirm({ message, initialValue }));
}

function assertAnswered<T>(answer: T | symbol): T {
  if (isCancel(answer)) throw new Refusal('Nothing was changed.');
  return answer as T;
}
