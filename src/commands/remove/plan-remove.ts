import { planSourceWrites, type SourceDrafts } from '../../deploy/source-writes.ts';
import { draftIncludeCleanup } from '../../deploy/unused-includes.ts';
import { loadSource } from '../../load/load-source.ts';
import { loadValidSource } from '../../load/load-valid-source.ts';
import { assertValidRoot } from '../../project/open-project.ts';
import { createSourceFile } from '../../reader/read-source.ts';
import type { Plan } from '../../reconcile/plan/request.ts';
import { splitLines } from '../../source/edit/sections.ts';
import type { Problem } from '../../source/model.ts';
import { redactCredentials } from '../../source/syntax/git-address.ts';
import { splitSource } from '../../source/syntax/split.ts';
import type { Project } from '../../state/project.ts';
import { readText } from '../../system/files.ts';
import { splitByteOrderMark } from '../../util/content.ts';
import { openWorkspace } from '../../workspace/workspace.ts';
import { type IncludeLine, normalizeSpecifier, type RemoveRequest, selectLines } from './select-lines.ts';

export interface RemovePlan extends Plan {
  include: string;
  removedLines: { file: string; line: number }[];
  /** The names of the deleted pins. */
  removedPins: string[];
  /** The labels of the deleted patches. */
  removedPatches: string[];
  problems: Problem[];
}

/** Plans to delete the lines that `request` selects, and the pins and patches that no other line needs. */
export function planRemove(project: Project, request: RemoveRequest): RemovePlan {
  assertValidRoot(project);
  const workspace = openWorkspace(project);
  const oldSource = loadSource(project, workspace.discovery, { skipsPinChecks: true, skipsGitIncludes: true });
  const lines = selectLines(oldSource.includes, request);
  const include = redactCredentials(normalizeSpecifier((lines[0] as IncludeLine).name));

  // The line is deleted first: after a crash, a pin or a patch without a line is harmless.
  const drafts: SourceDrafts = new Map();
  for (const [path, fileLines] of Map.groupBy(lines, ({ file }) => file.path))
    drafts.set(path, { content: deleteLines(path, new Set(fileLines.map(({ line }) => line))) });
  const { drafts: cleanupDrafts, removedPins, removedPatches } = draftIncludeCleanup(workspace, drafts);
  for (const [path, draft] of cleanupDrafts) drafts.set(path, draft);
  const newSource = loadValidSource(project, workspace.discovery, { drafts, skipsPinChecks: true });

  const positions = new Map(lines.map(({ file, line }) => [`${file.label}:${line}`, { file: file.label, line }]));
  return {
    ...planSourceWrites(workspace, `remove ${include}`, drafts),
    include,
    removedLines: [...positions.values()],
    removedPins,
    removedPatches,
    problems: newSource.problems,
  };
}

/** Returns the source at `path` without the lines `lineNumbers`, and without each header that they leave empty. */
function deleteLines(path: string, lineNumbers: Set<number>): string {
  const sourceText = readText(path) ?? '';
  const [byteOrderMark, text] = splitByteOrderMark(sourceText);
  const lines = splitLines(text);
  const deletedNumbers = new Set(lineNumbers);
  for (const { line, body, bodyLine } of splitSource(createSourceFile(path, sourceText), [])) {
    if (body === '' || !body.split('\n').every((_, index) => lineNumbers.has(bodyLine + index))) continue;
    deletedNumbers.add(line);
    if (lines[line - 2]?.trim() === '') deletedNumbers.add(line - 1);
  }
  return byteOrderMark + lines.filter((_, index) => !deletedNumbers.has(index + 1)).join('');
}
