import { parseSourceScope } from '../../project/source-locations.ts';
import { createReport } from '../../reconcile/report.ts';
import type { CommandResult, Invocation } from '../../terminal/invocation.ts';
import { createJsonOutput, type ReportJson, toReportJson } from '../../terminal/json.ts';
import { formatProblems } from '../../terminal/problems.ts';
import { DRY_RUN_LINE, formatBackup, formatEntryGroups, formatNotices } from '../../terminal/report.ts';
import { runChange } from '../../terminal/run-change.ts';
import { color, escapeControlCharacters, formatRow, wrapText } from '../../terminal/style.ts';
import { type ImportPlan, planImport } from './plan-import.ts';

interface ImportJson extends ReportJson {
  dryRun: boolean;
  adopted: { path: string; entry?: string; into: string }[];
  left: { path: string; entry?: string; reason: string }[];
  sources: string[];
}

export async function run(invocation: Invocation): Promise<CommandResult> {
  const scope = parseSourceScope(invocation.hasFlag);
  const plan = await runChange(invocation, (project, choices) =>
    planImport(project, invocation.args, { profile: invocation.profile, scope, ...choices }),
  );
  const { adopted, skipped, changedSources } = plan;
  const report = createReport(plan);
  const dryRun = invocation.hasFlag('dryRun');
  const profile = invocation.profile ?? 'base';
  const sources = changedSources.map(({ label }) => label);
  const isNoOp = adopted.length + changedSources.length === 0;
  const isRefused = isNoOp && invocation.args.some((argument) => argument !== '.') && skipped.length > 0;
  const footer = dryRun
    ? [DRY_RUN_LINE]
    : [...wrapText(formatNextStep(plan, profile, report.removed.length > 0)), 'hatrack undo reverts the import.'];
  const lines = [
    color.bold(escapeControlCharacters(formatHeading(plan, profile, dryRun))),
    ...formatEntryGroups('adopted', adopted, color.green),
    ...(changedSources.some((source) => source.scope !== 'team') ? formatRow('source', sources.join(', ')) : []),
    ...formatSkipped(skipped),
    ...formatEntryGroups('removed', report.removed, color.red),
    ...formatBackup(report.backupDirectory, dryRun),
    ...formatNotices(report.notices),
    ...(isNoOp ? [] : footer),
  ];
  return {
    data: createJsonOutput<ImportJson>({
      dryRun,
      adopted: adopted.map(({ path, entry, into }) => ({ path, entry, into })),
      left: skipped.map(({ path, entry, reason }) => ({ path, entry, reason })),
      sources,
      ...toReportJson(report),
    }),
    lines,
    errorLines: formatProblems(plan.warnings),
    exitCode: isRefused ? 1 : 0,
  };
}

function formatHeading({ adopted, changedSources }: ImportPlan, profile: string, dryRun: boolean): string {
  if (adopted.length > 0) return `${dryRun ? 'Would import' : 'Imported'} into ${profile}`;
  if (changedSources.length === 0) return 'There is nothing to import';
  return dryRun ? 'Would create a source, and move nothing' : 'Created a source, and moved nothing';
}

function formatSkipped(skipped: ImportPlan['skipped']): string[] {
  return [...Map.groupBy(skipped, ({ reason }) => reason)].flatMap(([reason, entries]) => [
    ...formatEntryGroups('left', entries, color.yellow),
    ...formatRow('', `(${reason})`).map(color.dim),
  ]);
}

function formatNextStep(plan: ImportPlan, profile: string, hasRemovedEntries: boolean): string {
  const { changedSources, hasRemovedSymlinks } = plan;
  const isDeployed = profile === 'base' || !!plan.profile?.split(',').includes(profile);
  if (isDeployed && !hasRemovedSymlinks)
    return `Next: edit ${changedSources[0]?.label ?? '.context.aictx'}, then run hatrack deploy.`;
  const stagingStep = changedSources.some(({ scope }) => scope === 'team') ? 'stage this with git add -A. Then ' : '';
  const effect = hasRemovedSymlinks || hasRemovedEntries ? 'restores them' : 'uses them';
  return `Next: ${stagingStep}hatrack deploy ${profile} ${effect}.`;
}
