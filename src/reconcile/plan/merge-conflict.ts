import { type ConflictHunk, findConflictHunks, selectSide } from '../../documents/conflict-hunks.ts';
import { removeSelected } from '../../documents/document.ts';
import { openDocument } from '../../documents/open.ts';
import { type Address, isDesiredEntry } from '../../ownership/entries.ts';
import { isProjectLayer } from '../../ownership/layers.ts';
import { type Content, isLargeContent, toText } from '../../util/content.ts';
import { MalformedDocumentError } from '../../util/errors.ts';
import { hashJson, tryParseJson } from '../../util/json.ts';
import type { EntryChange, FilePlan, FilePlanInput } from './file-plan.ts';
import { ignoreMalformedDocument } from './malformed-documents.ts';
import { isEntryIntact, planFile } from './plan-file.ts';

/** Git left conflict markers in generated text. */
export class MergeConflictError extends MalformedDocumentError {
  /** The sides differ only in generated text, so `--force` loses no unmanaged content. */
  readonly isRegenerable: boolean;

  constructor(line: number, isRegenerable: boolean) {
    super(`has an unresolved merge conflict on line ${line}`);
    this.isRegenerable = isRegenerable;
  }
}

/** `planFile` for a file that may contain conflict markers. Throws `MergeConflictError` unless `force` resolves them. */
export function planMergedFile(input: FilePlanInput): FilePlan {
  const { content } = input.state;
  const hunks = findGeneratedHunks(input);
  if (!hunks[0] || content === undefined) return planFile(input);
  const address = getFileAddress(input);
  const planSide = (side: 'ours' | 'theirs', originalMarks: Set<string>): FilePlan | undefined => {
    const state = { ...input.state, content: selectSide(toText(content), hunks, side) };
    return ignoreMalformedDocument(() => planFile({ ...input, state, originalMarks, force: true }));
  };
  const incomingPlan = planSide('theirs', new Set(input.originalMarks));
  const currentPlan = planSide('ours', input.originalMarks);
  // The client's state file is never regenerated, because its backup contains only entries.
  const isRegenerable =
    currentPlan &&
    incomingPlan &&
    isProjectLayer(address) &&
    fingerprintResult(currentPlan) === fingerprintResult(incomingPlan);
  if (!isRegenerable || !input.force) throw new MergeConflictError(hunks[0].line, !!isRegenerable);
  if (address.selector.type === 'file') return planFile(input);
  if (currentPlan.changes.length > 0)
    return { ...currentPlan, changes: currentPlan.changes.map((change) => ({ ...change, isForced: true })) };
  // The current side is already as desired. Only a forced change is reported and backed up, so add a no-op change.
  const firstEntries = input.desired.filter(isDesiredEntry).slice(0, 1);
  const changes = firstEntries.map(({ layer, path, selector, origin, body }): EntryChange => {
    return { layer, path, selector, origin, action: 'update', before: body, after: body, isForced: true };
  });
  return { ...currentPlan, changes };
}

/** Returns the file's conflict hunks, except those that a source contains as an example and those in unmanaged Markdown. */
function findGeneratedHunks(input: FilePlanInput): ConflictHunk[] {
  const { desired, records, state } = input;
  const isRetainOnly = desired.length > 0 && !desired.some(isDesiredEntry);
  const hunks = isRetainOnly ? [] : findConflictHunks(state.content);
  if (hunks.length === 0) return [];
  const existingTexts = ignoreMalformedDocument(() => {
    const document = openDocument(getFileAddress(input), state.content);
    const intactBodies = records
      .filter((record) => isEntryIntact(document, record))
      .map(({ selector }) => document.read(selector));
    return [...intactBodies, document.listMarkedSelectors && removeSelected(document, document.listMarkedSelectors())];
  });
  const desiredBodies = desired.filter(isDesiredEntry).map(({ body }) => body);
  const exemptTexts = [...desiredBodies, ...(existingTexts ?? [])].map(normalizeText);
  return hunks.filter((hunk) => !exemptTexts.some((text) => text.includes(normalizeText(hunk.text))));
}

function getFileAddress({ desired, records }: FilePlanInput): Address {
  return (desired[0] ?? records[0]) as Address;
}

function normalizeText(content: Content | undefined): string {
  return content === undefined || isLargeContent(content) ? '' : toText(content).replaceAll('\r\n', '\n').trim();
}

/** Returns a hash of `after` that ignores blank lines and JSON formatting. */
function fingerprintResult({ after }: FilePlan): string {
  const text = normalizeText(after);
  return hashJson(tryParseJson(text) ?? text.replace(/\n+/g, '\n'));
}
