import { selectPluginInSpecifier } from '../../includes/marketplace.ts';
import { allowFetching } from '../../includes/pins.ts';
import { openProject } from '../../project/open-project.ts';
import { parseSourceScope, type SourceScope } from '../../project/source-locations.ts';
import { BASE_PROFILE, type Source } from '../../source/model.ts';
import { createFetchOptions } from '../../terminal/fetching.ts';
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
import { formatProfileCommand } from '../../terminal/profile-command.ts';
import { formatNotices } from '../../terminal/report.ts';
import { canPrompt, runChange } from '../../terminal/run-change.ts';
import { color, escapeControlCharacters, wrapText } from '../../terminal/style.ts';
import { resolveUserRoot } from '../../terminal/user-root.ts';
import { formatRootFlag } from '../../util/text.ts';
import { UnselectedMarketplaceError } from './argument-errors.ts';
import { planAdd, prepareAdd } from './plan-add.ts';

interface AddJson extends IncludeJson {
  dryRun: boolean;
  source: string;
  profiles: string[];
  notices: string[];
  problems: ProblemJson[];
}

export async function run(invocation: Invocation): Promise<CommandResult> {
  try {
    return await addInclude(invocation, invocation.args[0] ?? '');
  } catch (error) {
    if (!(error instanceof UnselectedMarketplaceError && canPrompt(invocation))) throw error;
    const { promptForPlugin } = await import('./plugin-picker.ts');
    return addInclude(invocation, selectPluginInSpecifier(error.specifier, await promptForPlugin(error.plugins)));
  }
}

async function addInclude(originalInvocation: Invocation, argument: string): Promise<CommandResult> {
  const sourceScope = parseSourceScope(originalInvocation.hasFlag) ?? 'team';
  const invocation = sourceScope === 'user' ? resolveUserRoot(originalInvocation) : originalInvocation;
  allowFetching();
  const request = await prepareAdd(
    openProject(invocation.root),
    argument,
    invocation.profile,
    sourceScope,
    createFetchOptions,
  );
  const { update, sourceLabel, source, notices } = await runChange(
    invocation,
    (project) => planAdd(project, request),
    openProject(invocation.root),
    [request.sourcePath, request.pinsPath],
  );
  const { problems } = source;
  const isDryRun = invocation.hasFlag('dryRun');
  const profileList = request.profiles.filter((name) => name !== BASE_PROFILE).join();
  const destination = profileList ? `${profileList} in ${sourceLabel}` : sourceLabel;
  const heading = `${isDryRun ? 'Would add' : 'Added'} ${update.include} to ${destination}`;
  return {
    data: createJsonOutput<AddJson>({
      dryRun: isDryRun,
      source: sourceLabel,
      profiles: request.profiles,
      ...toIncludeJson(update),
      notices,
      problems: problems.map(toProblemJson),
    }),
    lines: [
      color.bold(escapeControlCharacters(heading)),
      ...formatIncludeUpdate(update, request.profiles),
      ...formatNotices(notices),
      ...(isDryRun ? [] : wrapText(formatNextStep(source, sourceScope, profileList, originalInvocation.root))),
    ],
    errorLines: formatProblems(problems),
  };
}

function formatNextStep(
  source: Source,
  sourceScope: SourceScope,
  profileList: string,
  root: string | undefined,
): string {
  // Only a deploy updates the committed outputs of the team's source.
  let command = profileList ? formatProfileCommand(source, profileList, sourceScope === 'team') : 'hatrack deploy';
  command += formatRootFlag(root);
  if (sourceScope === 'user') return `Next, in any project: ${command}`;
  return sourceScope === 'team' ? `Next: ${command}, then commit what git status shows.` : `Next: ${command}`;
}
