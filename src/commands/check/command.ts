import { runSpeculatively } from '../../reconcile/speculative-planning.ts';
import { SourceError } from '../../source/problems.ts';
import { createErrorResult } from '../../terminal/errors.ts';
import type { CommandResult, Invocation } from '../../terminal/invocation.ts';
import { createJsonOutput, type ProblemJson, toProblemJson } from '../../terminal/json.ts';
import { formatAnnotations, formatProblems } from '../../terminal/problems.ts';
import { formatNotices } from '../../terminal/report.ts';
import { color, formatCount, formatRow } from '../../terminal/style.ts';
import { isUserRoot, openProjectOrUserSource, openUserRoot } from '../../terminal/user-root.ts';
import { checkProject, checkUserSource } from './check-project.ts';
import { checkStaged } from './staged.ts';

interface CheckJson {
  profiles: { name: string; tokens: number; budget: number | null }[];
  problems: ProblemJson[];
  skipped: ('personal' | 'user')[];
  hasTeamSource: boolean;
  waivers: { guard: string; position: string; profiles: string[] }[];
}

export async function run(invocation: Invocation): Promise<CommandResult> {
  const project = invocation.hasFlag('user') ? openUserRoot() : openProjectOrUserSource(invocation.root);
  // --staged and --require are checks of a team source.
  const isUserSource = isUserRoot(project) && !invocation.hasFlag('staged') && !invocation.getValue('require');
  try {
    const requiredIncludes = invocation.getValues('require');
    const result = invocation.hasFlag('staged')
      ? checkStaged(project, requiredIncludes)
      : await runSpeculatively(project, (candidate) =>
          isUserSource ? checkUserSource(candidate) : checkProject(candidate, requiredIncludes),
        );
    const { profiles, problems, skipped, hasTeamSource, waivers } = result;
    const errorCount = problems.filter(({ severity }) => severity === 'error' || invocation.hasFlag('strict')).length;
    const summary =
      hasTeamSource || isUserSource
        ? `Check passed: ${formatCount(profiles.length, 'profile')}${isUserSource ? ' in the user source' : ', and the team files match the source'}`
        : 'Nothing to check: this project has no team source';
    const notices = skipped.length > 0 ? [`Skipped the ${skipped.join(' and the ')} source, which a clone lacks.`] : [];
    return {
      data: createJsonOutput<CheckJson>({
        profiles: profiles.map((profile) => ({ name: profile.name, tokens: profile.tokens, budget: profile.budget })),
        problems: problems.map(toProblemJson),
        skipped,
        hasTeamSource,
        waivers: waivers.map((waiver) => ({
          guard: waiver.guard,
          position: waiver.position,
          profiles: waiver.profiles,
        })),
      }),
      annotations: formatAnnotations(problems, project.root),
      lines: [
        ...(errorCount > 0 ? [] : [color.bold(summary)]),
        ...waivers.flatMap((waiver) =>
          formatRow('waived', `${waiver.guard} in ${waiver.profiles.join(', ')} (${waiver.position})`, color.yellow),
        ),
        ...formatNotices(notices),
      ],
      errorLines: [
        ...formatProblems(problems),
        ...(errorCount > 0 ? [`Check failed: ${formatCount(errorCount, 'problem')}.`] : []),
      ],
      exitCode: errorCount > 0 ? 1 : 0,
    };
  } catch (error) {
    if (!(error instanceof SourceError)) throw error;
    return { ...createErrorResult(error, invocation), annotations: formatAnnotations(error.problems, project.root) };
  }
}
