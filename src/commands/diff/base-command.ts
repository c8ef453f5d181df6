import { allowFetching } from '../../includes/pins.ts';
import { openProject } from '../../project/open-project.ts';
import { withAutomaticFetch } from '../../terminal/fetching.ts';
import type { CommandResult, Invocation } from '../../terminal/invocation.ts';
import { createJsonOutput } from '../../terminal/json.ts';
import { UsageError } from '../../util/errors.ts';
import { suggestName } from '../../util/suggestions.ts';
import { compareRevision } from './compare-revision.ts';
import { formatMarkdown, formatText, mergeChanges } from './format-comparison.ts';

interface BaseDiffJson {
  /** The ID of the commit that `--base` names. */
  base: string;
  changes: {
    impact: 'weakens' | 'widens' | 'runs' | 'restricts' | 'other';
    action: 'added' | 'changed' | 'removed';
    kind: string;
    name: string;
    detail: string | null;
    profiles: string[];
  }[];
  profiles: { name: string; tokens: { before: number; after: number } }[];
}

const FORMATTERS = new Map([
  ['text', formatText],
  ['markdown', formatMarkdown],
]);

export async function runBaseDiff(invocation: Invocation, revision: string): Promise<CommandResult> {
  const format = invocation.getValue('format') ?? 'text';
  const formatChanges = FORMATTERS.get(format);
  if (!formatChanges) throw new UsageError(`--format must be text or markdown, not "${format}".`);
  if (invocation.hasFlag('force')) throw new UsageError('--force cannot be combined with --base.');
  allowFetching();
  const comparison = await withAutomaticFetch(() => compareRevision(openProject(invocation.root), revision));
  const { profile } = invocation;
  const profiles = comparison.profiles.filter(({ name }) => profile === undefined || name === profile);
  if (profile !== undefined && profiles.length === 0) {
    const names = comparison.profiles.map(({ name }) => name);
    const hint = suggestName(profile, names, `The team's profiles are ${names.join(', ')}.`);
    throw new UsageError(`The team's source has no profile "${profile}".`, [hint]);
  }
  const changes = mergeChanges(profile === undefined ? [...profiles, ...comparison.plainClones] : profiles);
  const data = createJsonOutput<BaseDiffJson>({
    base: comparison.commit,
    changes: changes.map(({ impact, action, kind, name, detail = null, profiles: names }) => {
      return { impact, action, kind, name, detail, profiles: names };
    }),
    profiles: profiles.map(({ name, tokenCount: { before, after } }) => ({ name, tokens: { before, after } })),
  });
  return { data, lines: formatChanges(changes, profiles) };
}
