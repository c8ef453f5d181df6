import { foldCase } from '../util/paths.ts';
import type { Section, SourceFile } from './model.ts';
import { findPatchedFile } from './patches.ts';
import { formatPosition } from './problems.ts';

/**
 * Identifies the source of a section. A `.hatrack/` directory belongs to the source beside it. The include lines are
 * part of the id, because includes at different refs have the same label.
 */
export function getSourceId({ file, stored }: Section): string {
  const label = stored ? file.label.replace(/(^|\/)\.hatrack(\.local)?\/.*/s, '$1.context$2.aictx') : file.label;
  return `${formatIncludeChain(file)}\0${label}`;
}

/** Returns a key that is equal for two loads of one section, at any pin of its include and from any checkout. */
export function getSectionCopyKey({ kind, file, body }: Section): string {
  return [kind, file.isPackaged ? file.label : (file.worktreePath ?? file.path), body].join('\0');
}

function formatIncludeChain({ includedBy }: SourceFile): string {
  return includedBy ? `${formatIncludeChain(includedBy.file)}\0${formatPosition(includedBy)}` : '';
}

/**
 * Returns a test for whether another of `sections` has a section's name, ignoring kind and letter case. Most names of a
 * large source are unique, so it lets a search for collisions skip most sections.
 */
export function createSharedNameTest(sections: Section[]): (section: Section) => boolean {
  const firstByName = new Map<string, Section>();
  const namesakes = new Set<Section>();
  for (const section of sections) {
    const first = firstByName.getOrInsert(foldCase(section.name), section);
    if (first !== section) namesakes.add(first).add(section);
  }
  return (section) => namesakes.has(section);
}

/** Whether two sections are known to have the same content, without reading stored files. */
export function hasSameSectionContent(first: Section, second: Section): boolean {
  const serializeContent = ({ body, stored }: Section): string =>
    JSON.stringify([
      body,
      stored?.map(({ path, executable, pinned, file }) => [
        path,
        executable,
        (pinned ?? findPatchedFile(file))?.hash ?? file.path,
      ]),
    ]);
  return serializeContent(first) === serializeContent(second);
}

/** Returns the id in a block's markers, escaped so that it cannot terminate the HTML comment. */
export function getBlockId({ file, header }: Section): string {
  return `${file.label} [${header}]`.replace(/[%<>\r\n]/g, (character) => encodeURIComponent(character));
}
