import { openProject } from '../../project/open-project.ts';
import type { CommandResult, Invocation } from '../../terminal/invocation.ts';
import { createJsonOutput } from '../../terminal/json.ts';
import { formatNotices } from '../../terminal/report.ts';
import { runChange } from '../../terminal/run-change.ts';
import {
  color,
  escapeControlCharacters,
  formatCount,
  formatLocalTime,
  formatRow,
  formatTable,
} from '../../terminal/style.ts';
import { UsageError } from '../../util/errors.ts';
import { PERSONAL_PINS_PATH, PINS_PATH } from '../../util/file-names.ts';
import { type Backup, LIST_BACKUPS_HINT, listBackups } from './backups.ts';
import { buildSharedTextNotices, planForget } from './forget.ts';
import { planRestore } from './restore.ts';

interface CopyJson {
  path: string;
  number: number;
  keptAt: string;
  reason: 'backup' | 'replaced' | 'copy';
  bytes: number;
  copy: string;
  worktree?: string;
}

type RecoverJson =
  { kept: CopyJson[] } | { restored: CopyJson[]; notices: string[] } | { forgotten: CopyJson[]; notices: string[] };

const REASON_LABELS = { backup: 'overwritten edit', replaced: 'replaced or removed', copy: 'hidden-file copy' };
const LIST_FOOTNOTE = 'hatrack recover <path> restores the newest, --copy picks one, --forget deletes.';

export async function run(invocation: Invocation): Promise<CommandResult> {
  validateArguments(invocation);
  const [pathArgument] = invocation.args;
  if (pathArgument === undefined) return runList(invocation);
  return invocation.hasFlag('forget') ? runForget(invocation, pathArgument) : runRestore(invocation, pathArgument);
}

function validateArguments({ args: [pathArgument], hasFlag, getValue }: Invocation): void {
  const [firstFlag, secondFlag] = ['forget', 'to', 'copy'].filter(
    (flag) => hasFlag(flag) || getValue(flag) !== undefined,
  );
  if (firstFlag === 'forget' && secondFlag) throw new UsageError(`--${secondFlag} and --forget cannot be combined.`);
  // An empty path, as from an unset shell variable, would match every backup.
  if (pathArgument === '' || (pathArgument === undefined && firstFlag))
    throw new UsageError(`hatrack recover${firstFlag ? ` --${firstFlag}` : ''} needs <path>.`, [LIST_BACKUPS_HINT]);
  const copyNumber = getValue('copy');
  if (copyNumber !== undefined && !/^[1-9]\d*$/.test(copyNumber))
    throw new UsageError('--copy takes a number from the list.', [LIST_BACKUPS_HINT]);
}

function runList(invocation: Invocation): CommandResult {
  const backups = listBackups(openProject(invocation.root)).filter((backup) => !isReplacedPinsFile(backup));
  const rows = backups.map(({ path, copyNumber, timestamp, reason, worktree }) => [
    formatLocalTime(timestamp),
    REASON_LABELS[reason],
    String(copyNumber),
    worktree ? `${path} (in ${worktree})` : path,
  ]);
  const lines =
    rows.length > 0
      ? [...formatTable(['When', 'Why', 'Copy', 'Path'], rows), '', color.dim(LIST_FOOTNOTE)]
      : ['There are no backups.'];
  return { data: createJsonOutput<RecoverJson>({ kept: backups.map(toCopyJson) }), lines };
}

async function runRestore(invocation: Invocation, pathArgument: string): Promise<CommandResult> {
  const outputPath = invocation.getValue('to');
  const copyOption = invocation.getValue('copy');
  const options = { outputPath, copyNumber: copyOption === undefined ? undefined : Number(copyOption) };
  const { restored, notices } = await runChange(invocation, (project) => planRestore(project, pathArgument, options));
  const rows = restored.flatMap(({ path, timestamp }) =>
    formatRow('from', `${path}, as of ${formatLocalTime(timestamp)}`, color.green),
  );
  const heading =
    restored.length > 0 ? `Restored ${outputPath ?? pathArgument}` : `${pathArgument} already matches its backup`;
  return {
    data: createJsonOutput<RecoverJson>({ restored: restored.map(toCopyJson), notices }),
    lines: [color.bold(escapeControlCharacters(heading)), ...rows, ...formatNotices(notices)],
  };
}

async function runForget(invocation: Invocation, pathArgument: string): Promise<CommandResult> {
  const plan = await runChange(invocation, (project) => planForget(project, pathArgument));
  const { deletedBackups, deletedHistoryCount, fingerprints } = plan;
  const historyNotice = `The history may have contained that text too, so undo has lost its ${formatCount(deletedHistoryCount, 'step')}.`;
  const notices = [
    ...(deletedHistoryCount > 0 ? [historyNotice] : []),
    ...plan.notices,
    ...buildSharedTextNotices(openProject(invocation.root), fingerprints),
  ];
  const heading =
    deletedBackups.length > 0
      ? `Deleted ${formatCount(deletedBackups.length, 'backup')}`
      : `Deleted the data that hatrack derived from ${pathArgument}`;
  const rows = [...new Set(deletedBackups.map(({ path }) => path))].flatMap((path) => formatRow('of', path, color.red));
  return {
    data: createJsonOutput<RecoverJson>({ forgotten: deletedBackups.map(toCopyJson), notices }),
    lines: [color.bold(escapeControlCharacters(heading)), ...rows, ...formatNotices(notices)],
  };
}

/** `add` and `update` rewrite the pins files routinely, so their backups are not listed. */
function isReplacedPinsFile({ path, reason }: Backup): boolean {
  return (
    reason === 'replaced' && [PINS_PATH, PERSONAL_PINS_PATH].some((name) => path.replaceAll('\\', '/').endsWith(name))
  );
}

function toCopyJson(backup: Backup): CopyJson {
  return {
    path: backup.path,
    number: backup.copyNumber,
    keptAt: backup.timestamp,
    reason: backup.reason,
    bytes: backup.byteCount,
    copy: backup.contentPath,
    worktree: backup.worktree,
  };
}
