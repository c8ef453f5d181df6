import { followRenameInAllCheckouts } from '../../deploy/follow-renames.ts';
import { readLastHistoryEntry } from '../../project/history.ts';
import { createReport } from '../../reconcile/report.ts';
import type { CommandResult, Invocation } from '../../terminal/invocation.ts';
import { createJsonOutput, type ReportJson, toReportJson } from '../../terminal/json.ts';
import { runChange } from '../../terminal/run-change.ts';
import { formatSessionReport } from '../../terminal/session-report.ts';
import { openProjectOrUserSource } from '../../terminal/user-root.ts';
import { planUndo } from './undo.ts';

interface UndoJson extends ReportJson {
  dryRun: boolean;
  undone: string;
}

export async function run(invocation: Invocation): Promise<CommandResult> {
  const project = openProjectOrUserSource(invocation.root);
  const dryRun = invocation.hasFlag('dryRun');
  const [rename] = readLastHistoryEntry(project)?.entry.renames ?? [];
  if (rename && !dryRun) await followRenameInAllCheckouts(project, rename.from, rename.to);
  const plan = await runChange(invocation, planUndo, project);
  const report = createReport(plan);
  const profileSuffix = plan.profile && plan.profile !== plan.previousProfile ? `, back to ${plan.profile}` : '';
  const heading = `${dryRun ? 'Would undo' : 'Undid'} "${plan.undoneLabel}"${profileSuffix}`;
  return {
    data: createJsonOutput<UndoJson>({ dryRun, undone: plan.undoneLabel, ...toReportJson(report) }),
    lines: formatSessionReport(heading, plan, report, invocation),
  };
}
