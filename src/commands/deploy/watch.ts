import { followPendingRenames } from '../../deploy/pending-renames.ts';
import { openProject } from '../../project/open-project.ts';
import { createErrorResult } from '../../terminal/errors.ts';
import type { CommandResult, Invocation } from '../../terminal/invocation.ts';
import { printLines, printResult } from '../../terminal/print.ts';
import { formatNotices } from '../../terminal/report.ts';
import { color } from '../../terminal/style.ts';
import { watchSources } from './watch-sources.ts';

/** Calls `deploy` once, then after each change to a source, until SIGINT or SIGTERM. Failures are only printed. */
export async function watchAndDeploy(
  invocation: Invocation,
  deploy: (invocation: Invocation) => Promise<CommandResult>,
): Promise<CommandResult> {
  const project = openProject(invocation.root);
  let nextInvocation: Invocation = { ...invocation, root: project.root };
  const followRenamesAndDeploy = async (): Promise<CommandResult> => {
    const messages = invocation.hasFlag('dryRun') ? [] : await followPendingRenames(project);
    printLines(2, formatNotices(messages));
    return deploy(nextInvocation);
  };
  const deployOnce = async (): Promise<void> => {
    const result = await followRenamesAndDeploy().catch((error) => createErrorResult(error, invocation));
    printResult(result, invocation.hasFlag('json'));
    // Later deploys use the current profile, which another process may switch, and never reset manual edits.
    const profile = result.exitCode || invocation.hasFlag('dryRun') ? nextInvocation.profile : undefined;
    nextInvocation = {
      ...nextInvocation,
      profile,
      hasFlag: (flag) => !['force', 'auto'].includes(flag) && invocation.hasFlag(flag),
    };
  };
  // Deploys are serialized: a source may change while one is waiting for git.
  let queue = Promise.resolve();
  const enqueueDeploy = (): Promise<void> => (queue = queue.then(deployOnce));
  const stopSignal = new Promise((resolve) => process.once('SIGINT', resolve).once('SIGTERM', resolve));
  const closeWatcher = await watchSources(project, enqueueDeploy);
  await enqueueDeploy();
  printLines(2, [color.dim('Watching the sources. Press Ctrl-C to stop.')]);
  await stopSignal;
  await closeWatcher();
  return { data: {}, lines: [], isRaw: true };
}
