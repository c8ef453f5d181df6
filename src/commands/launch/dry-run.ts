import { mergeClientArguments } from '../../claude/executable.ts';
import { assertRunnable } from '../../launch/run-session.ts';
import { formatHint } from '../../terminal/conflicts.ts';
import type { CommandResult, Invocation } from '../../terminal/invocation.ts';
import { createJsonOutput } from '../../terminal/json.ts';
import { formatNotices, formatTruncatedList } from '../../terminal/report.ts';
import { formatRow } from '../../terminal/style.ts';
import { quoteShellWord } from '../../util/text.ts';
import { decideLaunch } from './decide-launch.ts';
import { decideAfterError } from './failure.ts';
import type { LaunchInput } from './launch-input.ts';

interface LaunchJson {
  profile: string | null;
  action: 'start' | 'deploy' | 'run';
  arguments: string[];
  files: string[];
  /** The error because of which no profile is applied. */
  cause?: string;
}

export async function describeLaunch(
  input: LaunchInput,
  userArguments: string[],
  invocation: Invocation,
): Promise<CommandResult> {
  let decision = await decideLaunch(input, invocation);
  if (decision.action === 'run') {
    const { project, profile } = decision;
    try {
      assertRunnable(project, { profile, args: userArguments, env: {} });
    } catch (error) {
      decision = { ...(await decideAfterError(error, project, input, invocation)), messages: [] };
    }
  }
  if (decision.action === 'refuse') throw decision.refusal;
  const files = decision.plan?.files.map(({ path }) => path) ?? [];
  const args = mergeClientArguments(decision.profileArguments, userArguments);
  const argumentRows = args.length > 0 ? formatRow('arguments', args.map(quoteShellWord).join(' ')) : [];
  if (decision.action === 'fallback') {
    const { cause, hints, messages } = decision;
    return {
      data: createJsonOutput<LaunchJson>({ profile: null, action: 'start', arguments: args, files, cause }),
      lines: [
        'Would start Claude Code with the files as they are',
        ...argumentRows,
        ...formatNotices([...messages, cause]),
        ...hints.flatMap(formatHint),
      ],
    };
  }
  const { action, profile = null, messages } = decision;
  const headings = {
    start: `Would start Claude Code${profile ? ` in ${profile}` : ''}, with nothing to deploy`,
    deploy: `Would deploy ${profile}, and start Claude Code`,
    run: `Would start ${profile} as hatrack run does`,
  };
  return {
    data: createJsonOutput<LaunchJson>({ profile, action, arguments: args, files }),
    lines: [
      headings[action],
      ...(files.length > 0 ? formatRow('files', formatTruncatedList(files)) : []),
      ...argumentRows,
      ...formatNotices(messages),
    ],
  };
}
