import { allowFetching } from '../../includes/pins.ts';
import { hasUserSource, parseSourceScope } from '../../project/source-locations.ts';
import type { CommandResult, Invocation } from '../../terminal/invocation.ts';
import { createJsonOutput, type ProblemJson, toProblemJson } from '../../terminal/json.ts';
import { formatProblems } from '../../terminal/problems.ts';
import { formatNotices } from '../../terminal/report.ts';
import { runChange } from '../../terminal/run-change.ts';
import { color, escapeControlCharacters, formatRow, wrapText } from '../../terminal/style.ts';
import { resolveUserRoot } from '../../terminal/user-root.ts';
import { formatRootFlag } from '../../util/text.ts';
import { planRemove } from './plan-remove.ts';

interface RemoveJson {
  dryRun: boolean;
  include: string;
  lines: { file: string; line: number }[];
  pins: string[];
  patches: string[];
  notices: string[];
  problems: ProblemJson[];
}

export async function run(originalInvocation: Invocation): Promise<CommandResult> {
  const { args, profile, hasFlag, root } = originalInvocation;
  const request = { query: args[0] ?? '', sourceScope: parseSourceScope(hasFlag), profile };
  const invocation = hasUserSource() ? resolveUserRoot(originalInvocation) : originalInvocation;
  // Validating the source needs the remaining includes.
  allowFetching();
  const { include, removedLines, removedPins, removedPatches, notices, problems } = await runChange(
    invocation,
    (project) => planRemove(project, request),
  );
  const isDryRun = hasFlag('dryRun');
  return {
    data: createJsonOutput<RemoveJson>({
      dryRun: isDryRun,
      include,
      lines: removedLines.map(({ file, line }) => ({ file, line })),
      pins: removedPins,
      patches: removedPatches,
      notices,
      problems: problems.map(toProblemJson),
    }),
    lines: [
      color.bold(escapeControlCharacters(`${isDryRun ? 'Would remove' : 'Removed'} ${include}`)),
      ...removedLines.flatMap(({ file, line }) => formatRow('line', `${file}:${line}`)),
      ...removedPins.flatMap((name) => formatRow('pin', name)),
      ...removedPatches.flatMap((label) => formatRow('patch', label)),
      ...formatNotices(notices),
      ...(isDryRun ? [] : wrapText(`Next: hatrack deploy${formatRootFlag(root)}`)),
    ],
    errorLines: formatProblems(problems),
  };
}
