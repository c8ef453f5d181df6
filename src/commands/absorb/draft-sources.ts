import { isUtf8 } from 'node:buffer';
import { canAcceptEdits, createSectionFinder } from '../../compile/origins.ts';
import { createFileExistenceTest } from '../../load/mentions.ts';
import type { ManualEdit } from '../../reconcile/plan/file-plan.ts';
import { appendSections, replaceBodies } from '../../source/edit/sections.ts';
import { KINDS } from '../../source/kinds.ts';
import type { Section, SectionBody, Source, StoredFile } from '../../source/model.ts';
import type { FileRewrite, FileRewrites } from '../../state/change-request.ts';
import { lstatIfExists, readText } from '../../system/files.ts';
import { loadContent, openLargeContent, readChunks } from '../../system/large-files.ts';
import { type Content, isLargeContent, splitByteOrderMark, toBytes, toText } from '../../util/content.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import {
  copyPackagedItem,
  describePackagedSection,
  getEditableSource,
  readStoredContent,
} from './packaged-sections.ts';
import { introducesSecret } from './secret-detection.ts';
import { applyDataEdits, buildDataBody, buildMarkdownBody } from './section-body.ts';

interface SourceChanges {
  replacedBodies: Map<SectionBody, string>;
  addedSections: [header: string, body: string][];
}

/** Returns the source files with `edits` applied. Appends a message to `errors` for each edit that cannot be applied. */
export function draftSources(
  workspace: Workspace,
  source: Source,
  edits: ManualEdit[],
  errors: string[],
): FileRewrites {
  const rewrites = new Map<string, FileRewrite>();
  const findSection = createSectionFinder(source);
  const inlineEdits = new Map<Section, ManualEdit[]>();
  for (const edit of edits) {
    const { path, selector, origin, body } = edit;
    const section = selector.type === 'head' ? undefined : findSection(origin);
    const stored = section?.stored?.find(({ file }) => file.label === origin?.file);
    const target = section && getEditableSource(workspace.project, section);
    if (!origin && selector.type !== 'block') errors.push(`${path}: no section contains the edited part.`);
    else if (!section || !target)
      errors.push(`${path}: hatrack generates the edited part, and no section contains it.`);
    else if (!canAcceptEdits(section)) errors.push(describePackagedSection(path, section, target.label));
    else if (!section.file.isPackaged && !lstatIfExists(section.file.path))
      errors.push(`${path}: its source ${section.file.label} is not checked out.`);
    else if (stored && introducesSecret(readLeadingText(readStoredContent(section, stored)), readLeadingText(body)))
      errors.push(formatSecretError(path));
    else if (stored && !section.file.isPackaged)
      rewrites.set(stored.file.path, { content: restoreByteOrderMark(stored, body) });
    else if (stored) copyPackagedItem(rewrites, target, section, stored, body);
    else if (isLargeContent(body) || !isUtf8(toBytes(body)))
      errors.push(`${path}: it is not UTF-8 text, or is too large for a source.`);
    else inlineEdits.getOrInsert(section, []).push(edit);
  }
  for (const [path, { replacedBodies, addedSections }] of collectSourceChanges(workspace, inlineEdits, errors))
    rewrites.set(path, { content: appendSections(replaceBodies(readText(path) ?? '', replacedBodies), addedSections) });
  return rewrites;
}

/** Converts the edits of each section to a new body, and groups the bodies by the path of the source file to change. */
function collectSourceChanges(
  { project, discovery }: Workspace,
  editsBySection: Map<Section, ManualEdit[]>,
  errors: string[],
): Map<string, SourceChanges> {
  const changesByPath = new Map<string, SourceChanges>();
  for (const [section, edits] of editsBySection) {
    const firstEdit = edits[0] as ManualEdit;
    const isData = KINDS[section.kind].body === 'data';
    const value = isData
      ? applyDataEdits(section, edits)
      : buildMarkdownBody(
          section,
          firstEdit,
          createFileExistenceTest({ ...project, git: discovery.git }, section.file.personal),
        );
    const body = isData ? buildDataBody(section, value) : (value as string);
    const { path } = getEditableSource(project, section);
    const changes = changesByPath.getOrInsertComputed(path, () => ({ replacedBodies: new Map(), addedSections: [] }));
    if (!section.stored && introducesSecret(isData ? section.data : section.body, value))
      errors.push(formatSecretError(firstEdit.path));
    else if (body === undefined)
      errors.push(
        `${firstEdit.path}: [${section.header}] has comments or anchors that would be lost. Make the edit there.`,
      );
    else if (section.file.isPackaged) changes.addedSections.push([section.header, body]);
    else changes.replacedBodies.set(section, body);
  }
  return changesByPath;
}

/** Returns `content` as text, or only the first chunk of large content. */
function readLeadingText(content: Content): string {
  const [firstChunk] = isLargeContent(content) ? readChunks(content) : [content];
  return toText(firstChunk ?? '');
}

/** Prepends the stored file's byte order mark, which a deploy drops, to `body`. */
function restoreByteOrderMark({ path, file }: StoredFile, body: Content): Content {
  if (!path.endsWith('.md')) return body;
  const [byteOrderMark] = splitByteOrderMark(readLeadingText(openLargeContent(file.path, 0, '')));
  return byteOrderMark ? Buffer.concat([Buffer.from(byteOrderMark), loadContent(body)]) : body;
}

function formatSecretError(path: string): string {
  return `${path}: the source would gain a secret. Replace it with \${NAME}, and set NAME in the environment.`;
}
