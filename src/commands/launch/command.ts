import { findClient, mergeClientArguments, replaceWithClient } from '../../claude/executable.ts';
import { recordReads } from '../../system/observed-reads.ts';
import type { CommandResult, Invocation } from '../../terminal/invocation.ts';
import { printLines } from '../../terminal/print.ts';
import { escapeControlCharacters } from '../../terminal/style.ts';
import { changesOutputs, decideLaunch, type LaunchDecision } from './decide-launch.ts';
import { decideAfterError } from './failure.ts';
import { listImpliedWorktreeArguments } from './implied-worktree.ts';
import { saveLaunchRecord } from './launch-cache.ts';
import { parseLaunchInput } from './launch-input.ts';

/** The body of the `claude` function that `activate` defines. */
export async function run(invocation: Invocation): Promise<CommandResult> {
  const typedInput = parseLaunchInput(invocation.passThroughArguments, invocation.root);
  using recording = recordReads();
  const worktreeArguments = listImpliedWorktreeArguments(typedInput);
  const args = mergeClientArguments(worktreeArguments, invocation.passThroughArguments);
  const input = parseLaunchInput(args, invocation.root);
  if (invocation.hasFlag('dryRun')) return (await import('./dry-run.ts')).describeLaunch(input, args, invocation);
  const clientPath = findClient();
  let decision = await decideLaunch(input, invocation).finally(recording[Symbol.dispose]);
  saveLaunchRecord(typedInput, decision, worktreeArguments, recording.observations);
  await reportDecision(decision);
  if (decision.action === 'run') {
    const { project, profile } = decision;
    let hasStarted = false;
    const onStart = (): void => {
      hasStarted = true;
    };
    try {
      const { runInProfile } = await import('../run.ts');
      return await runInProfile(project, { profile, args, env: {}, usesClientWorktreeBase: true, onStart });
    } catch (error) {
      if (hasStarted) throw error;
      decision = { ...(await decideAfterError(error, project, input, invocation)), messages: [] };
    }
  }
  if (decision.action === 'refuse') throw decision.refusal;
  if (decision.action === 'fallback') {
    const { formatHint } = await import('../../terminal/conflicts.ts');
    printMessage(`starting Claude Code with the files as they are. ${decision.cause}`);
    printLines(2, decision.hints.flatMap(formatHint));
  }
  const exitCode = await replaceWithClient(clientPath, mergeClientArguments(decision.profileArguments, args));
  return { data: {}, lines: [], isRaw: true, exitCode };
}

async function reportDecision({ action, plan, messages }: LaunchDecision): Promise<void> {
  for (const message of messages) printMessage(message);
  if (!plan?.steps.length) return;
  const { createReport } = await import('../../reconcile/report.ts');
  const { formatCommands, formatNotices } = await import('../../terminal/report.ts');
  const { commands, notices } = createReport(plan);
  if (changesOutputs(plan)) printMessage(`deployed ${plan.profile}.`);
  // `run` lists the commands itself.
  printLines(2, [...formatCommands(action === 'run' ? [] : commands), ...formatNotices(notices)]);
}

function printMessage(message: string): void {
  printLines(2, [`hatrack: ${escapeControlCharacters(message)}`]);
}
