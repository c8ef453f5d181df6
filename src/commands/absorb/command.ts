import { formatHint } from '../../terminal/conflicts.ts';
import type { CommandResult, Invocation } from '../../terminal/invocation.ts';
import { createJsonOutput } from '../../terminal/json.ts';
import { DRY_RUN_LINE, formatNotices } from '../../terminal/report.ts';
import { runChange } from '../../terminal/run-change.ts';
import { color, formatCount, formatRow, wrapText } from '../../terminal/style.ts';
import { planAbsorb } from './plan-absorb.ts';

interface AbsorbJson {
  dryRun: boolean;
  absorbed: { path: string; header: string; file: string; line: number; patch?: string }[];
  left: string[];
  notices: string[];
}

export async function run(invocation: Invocation): Promise<CommandResult> {
  const { absorbed, errors, notices } = await runChange(invocation, (project) =>
    planAbsorb(project, invocation.args[0]),
  );
  const dryRun = invocation.hasFlag('dryRun');
  const heading =
    absorbed.length === 0
      ? 'There are no manual edits to absorb'
      : `${dryRun ? 'Would absorb' : 'Absorbed'} ${formatCount(absorbed.length, 'edit')}`;
  const rows = absorbed.flatMap(({ path, header, file, line, patch }) => [
    ...formatRow('from', path),
    ...formatRow('into', `[${header}] at ${file}:${line}`, color.green),
    ...(patch ? formatRow('patch', patch, color.green) : []),
  ]);
  return {
    data: createJsonOutput<AbsorbJson>({
      dryRun,
      absorbed: absorbed.map((edit) => ({
        path: edit.path,
        header: edit.header,
        file: edit.file,
        line: edit.line,
        patch: edit.patch,
      })),
      left: errors,
      notices,
    }),
    lines: [color.bold(heading), ...rows, ...formatNotices(notices), ...(dryRun ? [DRY_RUN_LINE] : [])],
    errorLines:
      errors.length > 0
        ? [...wrapText('Not every edit could be absorbed.', 'error: ', color.red), ...errors.flatMap(formatHint)]
        : [],
    exitCode: errors.length > 0 ? 1 : 0,
  };
}
