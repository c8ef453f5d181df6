import { isUtf8 } from 'node:buffer';
import { posix } from 'node:path';
import { INSTRUCTIONS_PATH, NESTED_INSTRUCTIONS_PATH } from '../../claude/project-paths.ts';
import { splitFrontmatter } from '../../documents/frontmatter.ts';
import {
  AGENTS_NOTICE_COMMENT,
  AGENTS_NOTICE_PATTERN,
  type Segment,
  splitBlocks,
  trimBlankLines,
} from '../../documents/markers.ts';
import { createFileExistenceTest } from '../../load/mentions.ts';
import { hasAgentsFile } from '../../project/discover.ts';
import { appendSections } from '../../source/edit/sections.ts';
import { mapImports, rebaseImport } from '../../source/imports.ts';
import type { Problem } from '../../source/model.ts';
import { parseOpeningFence } from '../../source/syntax/code-fences.ts';
import { splitSource } from '../../source/syntax/split.ts';
import { getContentAfterRewrites } from '../../state/change-request.ts';
import { splitByteOrderMark, toBytes } from '../../util/content.ts';
import { MalformedDocumentError } from '../../util/errors.ts';
import {
  addSection,
  createPlaceholderRecord,
  type ImportContext,
  type ImportResult,
  mergeResults,
  skipPath,
} from './import-result.ts';

/** Moves the unmanaged text of the project root's `CLAUDE.md` into a section. */
export function importInstructions(context: ImportContext): ImportResult {
  const { selection } = context;
  const { snapshot } = context.workspace;
  const [path, secondPath] = [INSTRUCTIONS_PATH, NESTED_INSTRUCTIONS_PATH].filter((candidate) => {
    const { content, error } = snapshot.getProjectFile(candidate);
    return content || error;
  });
  const isSecondSelected = secondPath && selection.includes(secondPath) && !snapshot.getProjectFile(secondPath).error;
  return mergeResults([
    isSecondSelected ? skipPath(secondPath, `only ${path} is adopted`) : {},
    path && selection.includes(path) ? importFile(context, path) : {},
  ]);
}

function importFile(context: ImportContext, path: string): Partial<ImportResult> {
  const { workspace, profile, targets } = context;
  const { project, snapshot, discovery } = workspace;
  const file = snapshot.getProjectFile(path);
  if (file.error) return skipPath(path, file.error);
  if (file.isLink) return skipPath(path, 'it is a link, and other tools read its target');
  if (project.isInGit && !file.gitStatus) return skipPath(path, 'git ignores it');
  const bytes = toBytes(getContentAfterRewrites(context, file) ?? '');
  if (!isUtf8(bytes) || bytes.includes(0)) return skipPath(path, 'it is not UTF-8 text');

  let segments: Segment[];
  try {
    segments = splitBlocks(splitByteOrderMark(bytes.toString())[1]);
  } catch (error) {
    if (error instanceof MalformedDocumentError) return skipPath(path, `it ${error.message}`);
    throw error;
  }
  const unmanagedText = segments
    .filter((segment) => typeof segment === 'string')
    .map((text) => trimBlankLines(text.replace(AGENTS_NOTICE_PATTERN, '')))
    .filter(Boolean)
    .join('\n\n');
  if (!unmanagedText) return {};
  if (targets.default !== targets.team) return skipPath(path, 'it is a team file, so only --team adopts it');
  if (splitFrontmatter(unmanagedText).fields !== undefined) return skipPath(path, 'it starts with frontmatter');
  const body = mapImports(unmanagedText.replaceAll('\r', '\n'), (importPath) =>
    rebaseImport(
      importPath,
      posix.dirname(path),
      '.',
      createFileExistenceTest({ ...project, git: discovery.git }, false),
    ),
  );
  const bodyError = findSectionBodyError(body);
  if (bodyError) return skipPath(path, bodyError);

  const agentsNotice = hasAgentsFile(project, discovery) ? [`${AGENTS_NOTICE_COMMENT}\n`] : [];
  const blocks = segments.filter((segment) => typeof segment !== 'string').map(({ text }) => text);
  const remainingText = [...agentsNotice, ...blocks].join('\n');
  return mergeResults([
    addSection(targets.team, profile, body, [{ path }]),
    {
      rewrites: [[file.realPath, { content: remainingText || undefined }]],
      adoptedRecords: [createPlaceholderRecord(path)],
    },
  ]);
}

/** Returns the reason why `body` would not parse as a section that another section follows. */
function findSectionBodyError(body: string): string | undefined {
  const problems: Problem[] = [];
  const text = appendSections('', [
    ['base', body],
    ['next', ''],
  ]);
  const file = { label: '', path: '', directory: '', personal: false, isPackaged: false, boundary: undefined, text };
  // `splitSource` reports problems only while it is iterated.
  Array.from(splitSource(file, problems));
  const [problem] = problems;
  if (!problem) return undefined;
  const cause = parseOpeningFence(problem.excerpt)
    ? 'opens a code fence that is never closed'
    : 'is a git conflict marker';
  return `its line "${problem.excerpt.trim()}" ${cause}`;
}
