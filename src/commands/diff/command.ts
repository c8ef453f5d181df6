import { isUtf8 } from 'node:buffer';
import { type StructuredPatchHunk, structuredPatch } from 'diff';
import { openProjectContext, planDeploy } from '../../deploy/plan-deploy.ts';
import { openProject } from '../../project/open-project.ts';
import type { FileChange, Plan } from '../../reconcile/plan/request.ts';
import { runSpeculatively } from '../../reconcile/speculative-planning.ts';
import { describeConflict, formatConflicts } from '../../terminal/conflicts.ts';
import type { CommandResult, Invocation } from '../../terminal/invocation.ts';
import { type ConflictJson, createJsonOutput, toConflictJson } from '../../terminal/json.ts';
import { color, isTerminal } from '../../terminal/style.ts';
import { type Content, isLargeContent, toBytes, toText } from '../../util/content.ts';
import { UsageError } from '../../util/errors.ts';

interface DiffJson {
  profile: string | undefined;
  files: { path: string; patch: string }[];
  conflicts: ConflictJson[];
}

/** Above this many changed lines a minimal diff is too slow to compute, and one hunk replaces the whole file. */
const MAX_EDIT_LENGTH = 2000;
const NO_NEWLINE_MARKER = '\\ No newline at end of file';

export async function run(invocation: Invocation): Promise<CommandResult> {
  const baseRevision = invocation.getValue('base');
  if (baseRevision !== undefined) return (await import('./base-command.ts')).runBaseDiff(invocation, baseRevision);
  if (invocation.getValue('format') !== undefined) throw new UsageError('--format requires --base <revision>.');
  const options = { profile: invocation.profile, force: invocation.hasFlag('force'), keepMemory: true };
  const plan = await runSpeculatively(openProject(invocation.root), (project) =>
    planDeploy(openProjectContext(project), options),
  );
  const files = plan.files.map((file) => ({ path: file.path, patch: formatFilePatch(plan, file) }));
  const conflicts = plan.conflicts.map((conflict) => describeConflict(conflict, plan.root, invocation));
  // Piped output must remain a valid patch, including its carriage returns.
  const output =
    isTerminal(1) || color.isColorSupported
      ? { lines: files.flatMap(({ patch }) => colorizePatch(patch)) }
      : { lines: [], verbatim: files.map(({ patch }) => `${patch}\n`).join('') };
  const data = createJsonOutput<DiffJson>({ profile: plan.profile, files, conflicts: conflicts.map(toConflictJson) });
  return { data, ...output, errorLines: formatConflicts(conflicts) };
}

function colorizePatch(patch: string): string[] {
  const styles: Record<string, (line: string) => string> = { '+': color.green, '-': color.red, '@': color.cyan };
  return patch.split(/\r?\n/).map((line, index) => {
    const isHeader = index < 2;
    return isHeader ? color.bold(line) : (styles[line[0] ?? '']?.(line) ?? line);
  });
}

function formatFilePatch(plan: Plan, { layer, path, before, after }: FileChange): string {
  if (layer !== 'local') return formatPatch(path, before, after);
  // Context lines from the client's state file may contain credentials, so only the changed servers are compared.
  return formatPatch(
    path.replace(/^\//, ''),
    serializeChangedServers(plan, path, 'before'),
    serializeChangedServers(plan, path, 'after'),
  );
}

function serializeChangedServers(plan: Plan, path: string, side: 'before' | 'after'): string {
  const changes = plan.changes.filter((change) => change.path === path && change[side] !== undefined);
  const servers = changes.map(({ selector, [side]: body }) => [
    'keys' in selector ? selector.keys.at(-1) : '',
    JSON.parse(toText(body ?? '')),
  ]);
  return `${JSON.stringify({ mcpServers: Object.fromEntries(servers) }, null, 2)}\n`;
}

/** Returns a unified diff, or one sentence for a change that hunks cannot express. */
function formatPatch(path: string, before: Content | undefined, after: Content | undefined): string {
  const oldLabel = before === undefined ? '/dev/null' : `a/${path}`;
  const newLabel = after === undefined ? '/dev/null' : `b/${path}`;
  if (isLargeContent(before) || isLargeContent(after)) return `Large files ${oldLabel} and ${newLabel} differ`;
  if (isBinary(before) || isBinary(after)) return `Binary files ${oldLabel} and ${newLabel} differ`;
  const oldText = toText(before ?? '');
  const newText = toText(after ?? '');
  if (oldText === newText) {
    if (before !== undefined && after !== undefined) return `The executable bit of ${newLabel} changes`;
    return `Empty file ${path} is ${after === undefined ? 'removed' : 'created'}`;
  }
  const lines = computeHunks(oldText, newText).flatMap((hunk) => [
    `@@ -${hunk.oldStart},${hunk.oldLines} +${hunk.newStart},${hunk.newLines} @@`,
    ...hunk.lines,
  ]);
  return [`--- ${oldLabel}`, `+++ ${newLabel}`, ...lines].join('\n');
}

function isBinary(content: Content | undefined): boolean {
  return typeof content === 'object' && (!isUtf8(toBytes(content)) || toBytes(content).includes(0));
}

function computeHunks(oldText: string, newText: string): StructuredPatchHunk[] {
  if (oldText && newText) {
    const patch = structuredPatch('', '', oldText, newText, '', '', { context: 3, maxEditLength: MAX_EDIT_LENGTH });
    if (patch) return patch.hunks;
  }
  return [createWholeFileHunk(oldText, newText)];
}

function createWholeFileHunk(oldText: string, newText: string): StructuredPatchHunk {
  const removed = prefixLines(oldText, '-');
  const added = prefixLines(newText, '+');
  return {
    oldStart: Math.sign(removed.lineCount),
    oldLines: removed.lineCount,
    newStart: Math.sign(added.lineCount),
    newLines: added.lineCount,
    lines: [...removed.lines, ...added.lines],
  };
}

/** `lineCount` does not include `NO_NEWLINE_MARKER`. */
function prefixLines(text: string, prefix: string): { lineCount: number; lines: string[] } {
  if (!text) return { lineCount: 0, lines: [] };
  const lines = text
    .replace(/\n$/, '')
    .split('\n')
    .map((line) => prefix + line);
  return { lineCount: lines.length, lines: text.endsWith('\n') ? lines : [...lines, NO_NEWLINE_MARKER] };
}
