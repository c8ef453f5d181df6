import { allowFetching } from '../../includes/pins.ts';
import { discoverFiles } from '../../project/discover.ts';
import { openProject } from '../../project/open-project.ts';
import { hasUserSource } from '../../project/source-locations.ts';
import { createFetchOptions, withAutomaticFetch } from '../../terminal/fetching.ts';
import { formatIncludeUpdate } from '../../terminal/include-updates.ts';
import type { CommandResult, Invocation } from '../../terminal/invocation.ts';
import {
  createJsonOutput,
  type IncludeJson,
  type ProblemJson,
  toIncludeJson,
  toProblemJson,
} from '../../terminal/json.ts';
import { formatProblems } from '../../terminal/problems.ts';
import { formatNotices } from '../../terminal/report.ts';
import { runChange } from '../../terminal/run-change.ts';
import { color, escapeControlCharacters, wrapText } from '../../terminal/style.ts';
import { resolveUserRoot } from '../../terminal/user-root.ts';
import { ignoreRefusal } from '../../util/errors.ts';
import { formatRootFlag } from '../../util/text.ts';
import { loadPreviousSource, planUpdate, prepareUpdate } from './plan-update.ts';

interface UpdateJson {
  dryRun: boolean;
  includes: IncludeJson[];
  notices: string[];
  problems: ProblemJson[];
}

export async function run(originalInvocation: Invocation): Promise<CommandResult> {
  const invocation = hasUserSource() ? resolveUserRoot(originalInvocation) : originalInvocation;
  const initialProject = openProject(invocation.root);
  const selection = { query: invocation.args[0], ref: invocation.getValue('to') };
  const request = await prepareUpdate(initialProject, selection, createFetchOptions);
  // Validating the source also needs the includes that are not being updated.
  allowFetching();
  // The previous content may have nested includes that are not cached. `planUpdate` tolerates their absence.
  await withAutomaticFetch(() => loadPreviousSource(initialProject, discoverFiles(initialProject), request)).catch(
    ignoreRefusal,
  );
  const { updates, hasMergedPatches, files, problems, notices } = await runChange(invocation, (project) =>
    planUpdate(project, request),
  );
  const isDryRun = invocation.hasFlag('dryRun');
  const lines = updates.flatMap((update) => [
    color.bold(escapeControlCharacters(`${isDryRun ? 'Would update' : 'Updated'} ${update.include}`)),
    ...formatIncludeUpdate(update),
  ]);
  const needsDeploy = updates.length > 0 || hasMergedPatches;
  if (!needsDeploy) {
    const removalHeading = `${isDryRun ? 'Would remove' : 'Removed'} unused pins`;
    lines.push(color.bold(files.length > 0 ? removalHeading : 'The pins are up to date'));
  }
  lines.push(...formatNotices(notices));
  if (needsDeploy && !isDryRun) {
    const { root } = originalInvocation;
    lines.push(...wrapText(`Next: hatrack deploy${formatRootFlag(root)}`));
  }
  return {
    data: createJsonOutput<UpdateJson>({
      dryRun: isDryRun,
      includes: updates.map(toIncludeJson),
      notices,
      problems: problems.map(toProblemJson),
    }),
    lines,
    errorLines: formatProblems(problems),
  };
}
