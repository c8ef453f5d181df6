import { join } from 'node:path';
import type { SourceDrafts } from '../../deploy/source-writes.ts';
import { WHOLE_FILE } from '../../documents/selector.ts';
import { mergeBodies } from '../../documents/three-way-merge.ts';
import {
  applyUnifiedPatch,
  createUnifiedPatch,
  extractPatchBase,
  type FileVersion,
  isPatchApplied,
  isPatchableText,
  isSameEdit,
  listOverlappingHunks,
  normalizePatchText,
} from '../../documents/unified-patch.ts';
import { RESTORE_PIN_HINT, readPatches } from '../../includes/apply-patches.ts';
import {
  formatPatchLabel,
  isSamePatchTarget,
  listStalePatchDirectories,
  PATCH_EXTENSION,
} from '../../includes/patch-files.ts';
import type { LoadContext } from '../../reader/read-source.ts';
import type { IncludePatch, PatchSet } from '../../source/model.ts';
import { SourceError } from '../../source/problems.ts';
import type { Project } from '../../state/project.ts';
import { resolveRealPath } from '../../system/files.ts';
import { ExcerptRefusal } from '../../util/errors.ts';
import { quoteShellWord } from '../../util/text.ts';

export interface PatchMerge {
  /** The patches against the new content, and the deletions of those that they replace. */
  drafts: SourceDrafts;
  notices: string[];
}

/** The merged version of a file, or the lines that describe the conflict. */
type MergeResult = { version: FileVersion } | { conflictLines: string[]; isBaseUnknown?: boolean };

const MISSING_FILE_CONFLICT = 'The new content has no such file.';
const PACKAGE_CONFLICT_HINT = 'To change the patch of a package, first install the previous version of the package.';
const ABSORB_HINTS = [
  'To keep the rest of a patch, revert the conflicting lines in the deployed file, and run hatrack absorb.',
  'Then run the update again. After hatrack deploy, edit the new lines and absorb them.',
];

/**
 * Rebases every patch from the includes `oldSets` onto the includes `newSets`. Throws if a patch overlaps a change of
 * its include. `editedDirectories` are the patch directories of the lines whose ref was edited.
 */
export function mergePatches(
  project: Project,
  oldSets: PatchSet[],
  newSets: PatchSet[],
  editedDirectories: ReadonlySet<string>,
): PatchMerge {
  const context: LoadContext = { ...project, git: undefined, drafts: new Map(), problems: [], files: [] };
  const merge: PatchMerge = { drafts: new Map(), notices: [] };
  const conflictLines: string[] = [];
  const hints = new Set<string>();
  const newSetsByDirectory = new Map(newSets.map((patchSet) => [patchSet.directory, patchSet]));
  const usedDirectories = new Set(newSetsByDirectory.keys());
  const hasNewRef = (directory: string): boolean =>
    editedDirectories.has(directory) || !oldSets.some((oldSet) => oldSet.directory === directory);
  for (const [directory, newSet] of newSetsByDirectory) {
    const oldSet =
      oldSets.find((candidate) => candidate.directory === directory) ??
      oldSets.find(
        (candidate) => isSamePatchTarget(candidate.directory, directory) && !usedDirectories.has(candidate.directory),
      );
    // If lines include several refs of one target, the patches of a previous ref belong to the line whose ref changed.
    const targetDirectories = [...usedDirectories].filter((candidate) => isSamePatchTarget(candidate, directory));
    const owners = targetDirectories.some(hasNewRef) ? targetDirectories.filter(hasNewRef) : targetDirectories;
    const staleDirectories = owners[0] === directory ? listStalePatchDirectories(directory, usedDirectories) : [];
    // A file has several patches after a git merge of branches with different refs, or after an interrupted update.
    const mergedPatches = new Map<string, { patch: IncludePatch; version: FileVersion }>();
    for (const patchDirectory of [directory, ...staleDirectories]) {
      for (const [targetPath, patch] of readPatches(context, patchDirectory, !newSet.isPersonal)) {
        if (patchDirectory !== directory && owners.length > 1) {
          const labels = owners.map((owner) => formatPatchLabel(project.root, owner)).join(' or ');
          const line = `Its ref is not included, and several others are. Move the patch to ${labels}.`;
          conflictLines.push(...formatConflict(newSet, targetPath, patch, [line]));
          continue;
        }
        const newPath = join(resolveRealPath(directory), targetPath + PATCH_EXTENSION);
        const merged = mergedPatches.get(targetPath);
        if (merged && isSameEdit(merged.patch, patch)) {
          merge.drafts.set(patch.path, { content: undefined });
          continue;
        }
        const base = newSet.isPackage ? readPackageBase(patch) : oldSet?.readUpstream(targetPath);
        const upstream = newSet.readUpstream(targetPath);
        let result = mergePatch(patch, base, upstream);
        if ('version' in result && merged) result = mergeVersions(upstream, result.version, merged.version);
        if ('version' in result) mergedPatches.set(targetPath, { patch, version: result.version });
        if (newPath === patch.path && upstream && base?.equals(upstream)) continue;
        if ('conflictLines' in result) {
          if (newSet.isPackage) hints.add(PACKAGE_CONFLICT_HINT);
          // `absorb` refuses while a patch does not apply to the pinned commit.
          const needsPin = result.isBaseUnknown && !newSet.isPackage && newPath === patch.path;
          for (const hint of needsPin ? [RESTORE_PIN_HINT] : ABSORB_HINTS) hints.add(hint);
          conflictLines.push(...formatConflict(newSet, targetPath, patch, result.conflictLines));
          continue;
        }
        const options = { isExecutable: patch.isExecutable, hasFullContext: newSet.isPackage };
        const content = createUnifiedPatch(targetPath, upstream, result.version, options);
        if (newPath === patch.path && content === patch.text) continue;
        merge.drafts.set(patch.path, { content: undefined }).set(newPath, { content });
        merge.notices.push(
          content === undefined
            ? `${newSet.include} now has the edit of ${patch.label}, so that patch is removed.`
            : `The patch of ${targetPath} is merged with the new content of ${newSet.include}.`,
        );
      }
    }
  }
  for (const oldSet of new Map(oldSets.map((patchSet) => [patchSet.directory, patchSet])).values()) {
    if (newSets.some(({ directory }) => isSamePatchTarget(directory, oldSet.directory))) continue;
    for (const [targetPath, patch] of readPatches(context, oldSet.directory, !oldSet.isPersonal)) {
      conflictLines.push(...formatConflict(oldSet, targetPath, patch, ['The new content has no such nested include.']));
      for (const hint of ABSORB_HINTS) hints.add(hint);
    }
  }
  if (context.problems.some(({ severity }) => severity === 'error')) throw new SourceError(context.problems);
  if (conflictLines.length === 0) return merge;
  throw new ExcerptRefusal(
    'Nothing was updated, because a patch conflicts with the new content of its include.',
    conflictLines,
    [...hints],
  );
}

function formatConflict({ include }: PatchSet, targetPath: string, patch: IncludePatch, lines: string[]): string[] {
  return [`${targetPath} of ${include}:`, ...lines, `To drop the patch: rm ${quoteShellWord(patch.label)}`];
}

/** A patch of a package has full context, which is the version of the file that it was made from. */
function readPackageBase(patch: IncludePatch): FileVersion {
  return patch.action === 'add' || patch.hunks.length > 1 ? undefined : Buffer.from(extractPatchBase(patch));
}

function mergePatch(patch: IncludePatch, base: FileVersion, upstream: FileVersion): MergeResult {
  if (patch.action === 'delete' && (!upstream || applyUnifiedPatch(upstream, patch) !== false))
    return { version: undefined };
  const original = patch.action === 'add' ? undefined : base;
  const patchedVersion = applyUnifiedPatch(original, patch);
  if (patchedVersion !== false) return mergeVersions(original, patchedVersion, upstream);
  if (!upstream) return { conflictLines: [MISSING_FILE_CONFLICT] };
  // Without the content that the patch was made for, only its context lines can locate the edit.
  const version = applyUnifiedPatch(upstream, patch);
  if (version !== false) return { version };
  if (isPatchApplied(upstream, patch)) return { version: upstream };
  return { conflictLines: ['The patch does not match the new content.'], isBaseUnknown: true };
}

function isSameVersion(a: FileVersion, b: FileVersion): boolean {
  if (!a || !b) return a === b;
  return a.equals(b) || ([a, b].every(isPatchableText) && normalizePatchText(`${a}`) === normalizePatchText(`${b}`));
}

function mergeVersions(base: FileVersion, ours: FileVersion, theirs: FileVersion): MergeResult {
  if (isSameVersion(base, theirs) || isSameVersion(ours, theirs)) return { version: ours };
  if (isSameVersion(base, ours)) return { version: theirs };
  if (!base) return { conflictLines: ['Your patch adds the file, and the new content adds a different one.'] };
  if (!ours) return { conflictLines: ['Your patch deletes the file, and the new content changes it.'] };
  if (!theirs) return { conflictLines: [MISSING_FILE_CONFLICT] };
  if (!isPatchableText(theirs)) return { conflictLines: ['The new content of the file is binary.'] };
  return mergeTexts(`${base}`, `${ours}`, `${theirs}`);
}

function mergeTexts(...texts: [base: string, ours: string, theirs: string]): MergeResult {
  const [baseText, ours, theirs] = texts.map(normalizePatchText) as typeof texts;
  const text = mergeBodies(WHOLE_FILE, baseText, ours, theirs);
  if (text !== undefined) return { version: Buffer.from(text) };
  const hunks = listOverlappingHunks(baseText, ours, theirs);
  const indentLine = (line: string): string => `  ${line}`;
  return {
    conflictLines: ['Your patch:', ...hunks.ours.map(indentLine), 'The update:', ...hunks.theirs.map(indentLine)],
  };
}
