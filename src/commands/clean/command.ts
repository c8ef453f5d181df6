import { createReport } from '../../reconcile/report.ts';
import type { CommandResult, Invocation } from '../../terminal/invocation.ts';
import { createJsonOutput, type ReportJson, toReportJson } from '../../terminal/json.ts';
import { formatReport, isEmptyReport } from '../../terminal/report.ts';
import { runChange } from '../../terminal/run-change.ts';
import { UsageError } from '../../util/errors.ts';
import { planClean } from './clean.ts';

interface CleanJson extends ReportJson {
  dryRun: boolean;
}

export async function run(invocation: Invocation): Promise<CommandResult> {
  if (!invocation.hasFlag('all')) return cleanCheckout(invocation);
  if (invocation.hasFlag('eject') || invocation.root !== undefined)
    throw new UsageError('--all cannot be combined with --eject or --root.');
  return (await import('./all-checkouts.ts')).cleanAllCheckouts(invocation, cleanCheckout);
}

async function cleanCheckout(invocation: Invocation): Promise<CommandResult> {
  const plan = await runChange(invocation, (project, choices) =>
    planClean(project, { ...choices, eject: invocation.hasFlag('eject') }),
  );
  const report = createReport(plan);
  const dryRun = invocation.hasFlag('dryRun');
  const action = dryRun ? 'Would clean' : 'Cleaned';
  const directoryCount = plan.sessionDirectoryCount;
  const noun = directoryCount === 1 ? 'directory' : 'directories';
  const sessionsHeading = directoryCount > 0 ? `${action} ${directoryCount} ${noun} of hatrack run` : undefined;
  // An eject may only release entries, which changes no file.
  const isEjected = invocation.hasFlag('eject') && report.previousProfile !== null;
  const heading = isEmptyReport(report) && !isEjected ? (sessionsHeading ?? 'Nothing to clean') : action;
  return {
    data: createJsonOutput<CleanJson>({ dryRun, ...toReportJson(report) }),
    lines: formatReport(heading, report, dryRun),
  };
}
