import { openProject } from '../../project/open-project.ts';
import { formatHint } from '../../terminal/conflicts.ts';
import type { CommandResult, Invocation } from '../../terminal/invocation.ts';
import { color, escapeControlCharacters, formatCount, formatRow, formatTable, wrapText } from '../../terminal/style.ts';
import type { Check, Finding } from './checks.ts';
import { type Diagnosis, diagnoseProject } from './diagnose.ts';
import { toDoctorJson } from './json.ts';

const MAX_COST_ROWS = 15;
const STATUS_STYLES = { passed: color.green, failed: color.red, skipped: color.dim };

export async function run(invocation: Invocation): Promise<CommandResult> {
  const diagnosis = await diagnoseProject(openProject(invocation.root));
  const { profile, checks } = diagnosis;
  return {
    data: toDoctorJson(diagnosis),
    lines: [
      color.bold(escapeControlCharacters(`${profile}: ${summarizeChecks(checks)}`)),
      ...checks.flatMap(({ name, status, summary }) =>
        formatRow(name, status === 'failed' ? 'failed' : summary, STATUS_STYLES[status]),
      ),
      ...formatCosts(diagnosis),
      ...checks.flatMap(({ findings }) => findings.flatMap(formatFinding)),
    ],
    exitCode: checks.some(({ status }) => status === 'failed') ? 1 : 0,
  };
}

function formatCosts({ totalTokens, costs }: Diagnosis): string[] {
  if (totalTokens === null) return [];
  const rows = costs
    .slice(0, MAX_COST_ROWS)
    .map(({ name, tokenCount, excludePattern, isEstimated }) => [
      `${isEstimated ? '~' : ''}${tokenCount}`.padStart(6),
      name,
      excludePattern ?? '',
    ]);
  const footer = costs.length > MAX_COST_ROWS ? [color.dim(`--json lists ${costs.length - MAX_COST_ROWS} more.`)] : [];
  const heading = `A session starts with ${formatCount(totalTokens, 'token')}, before plugins and servers`;
  return ['', color.bold(heading), ...formatTable(['Tokens', 'For', 'To drop it, exclude'], rows), ...footer];
}

function summarizeChecks(checks: Check[]): string {
  const { failed, skipped } = Object.groupBy(checks, ({ status }) => status);
  if (failed) return `${formatCount(failed.length, 'check')} failed`;
  if (skipped) return `nothing failed, but ${formatCount(skipped.length, 'check')} could not run`;
  return 'Claude Code loads what is deployed';
}

function formatFinding({ severity, message, hints }: Finding): string[] {
  const style = severity === 'error' ? color.red : color.yellow;
  return ['', ...wrapText(message, `${severity}: `, style), ...hints.flatMap(formatHint)];
}
