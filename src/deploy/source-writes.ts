import type { CachedInclude } from '../reader/cached-include.ts';
import { createRetainingRequest, type Plan } from '../reconcile/plan/request.ts';
import { planChange } from '../reconcile/plan-change.ts';
import type { FileRewrite } from '../state/change-request.ts';
import { formatPins, type Pins, parsePins } from '../state/pins.ts';
import { readBytes, resolveRealPath } from '../system/files.ts';
import { Refusal } from '../util/errors.ts';
import { isInside, isInWorktree } from '../util/paths.ts';
import type { Workspace } from '../workspace/workspace.ts';
import type { IncludeContentChange } from './include-changes.ts';

/** The effect of `add` or `update` on one include. `from` and `to` are commit ids or package versions. */
export interface IncludeUpdate {
  include: string;
  from: string | null;
  to: string | null;
  changes: IncludeContentChange[];
  /** Whether `changes` compares with the content at `from`. Otherwise it lists all of the new content. */
  isComparison?: boolean;
  omitted: CachedInclude['omitted'];
}

/** Source and pins files to write, keyed by the path that the loader reads. An undefined `content` deletes the file. */
export type SourceDrafts = Map<string, { content: string | undefined }>;

export function readPins(path: string): Pins {
  return parsePins(path, readBytes(path));
}

/** Returns the draft of a pins file, which deletes the file if `pins` is empty. */
export function createPinsDraft(pins: Pins): { content: string | undefined } {
  return { content: pins.git.size + pins.npm.size > 0 ? formatPins(pins) : undefined };
}

/** Plans to write `drafts` in insertion order, leaving the deployed entries unchanged. */
export function planSourceWrites(workspace: Workspace, label: string, drafts: SourceDrafts): Plan {
  const rewrites = buildSourceRewrites(workspace.project.worktreeRoot, drafts);
  return planChange(workspace, { ...createRetainingRequest(workspace.state, label), rewrites });
}

/** Returns the `drafts` that change a file, keyed by real path. */
export function buildSourceRewrites(worktreeRoot: string, drafts: SourceDrafts): Map<string, FileRewrite> {
  const rewrites = new Map<string, FileRewrite>();
  for (const [path, { content }] of drafts) {
    const realPath = resolveRealPath(path);
    if (isInside(worktreeRoot, path) && !isInWorktree(worktreeRoot, realPath))
      throw new Refusal(`${path} resolves outside the repository through a symlink.`, [
        'Replace the symlink with its target.',
      ]);
    if (toComparableText(readBytes(realPath)?.toString()) !== toComparableText(content))
      rewrites.set(realPath, { content });
  }
  return rewrites;
}

/** Removes the byte order mark and carriage returns, because git may have converted line endings on checkout. */
function toComparableText(text: string | undefined): string | undefined {
  return text?.replace(/^\uFEFF|\r/g, '');
}
