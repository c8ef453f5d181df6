import type { EntryOrigin } from '../ownership/entries.ts';
import { KINDS, type Kind } from '../source/kinds.ts';
import type { Section, Source } from '../source/model.ts';
import { listSectionPositions } from '../source/problems.ts';
import { resolveProfile } from '../source/resolve.ts';

/**
 * Returns a lookup from an entry's origin to its section. The key includes the header, because two sources can include
 * one file under different headers. They can also pin or patch it differently, so the key tells the team's section from a
 * personal one. Of two sections with one key, the one that loads in `profile` is returned.
 */
export function createSectionFinder(
  source: Source,
  profile?: string,
): (origin: EntryOrigin | undefined) => Section | undefined {
  const sections = [...source.sections, ...(profile ? resolveProfile(source, profile.split(',')).sections : [])];
  const sectionsByPosition = new Map(
    sections.flatMap((section) =>
      listSectionPositions(section).map((position) => [
        `${position} ${section.header} ${!!section.file.personal}`,
        section,
      ]),
    ),
  );
  return (origin) =>
    sectionsByPosition.get(`${formatOriginPosition(origin)} ${origin?.header} ${!!origin?.isPersonal}`);
}

/**
 * A packaged section accepts an edit of an item: as a patch if it has a `patchSet`, and otherwise as a copy that
 * replaces it. A copy cannot replace a part of a plugin.
 */
export function canAcceptEdits({ file, kind, plugin }: Section): boolean {
  if (!file.isPackaged) return true;
  return plugin ? !!file.patchSet : KINDS[kind].mergeMode === 'replaces';
}

/** Whether `origin` is the instructions, a hook or the settings of an include, which accept no edit. */
export function isReadOnlyOrigin(origin: EntryOrigin | undefined): boolean {
  return !!origin?.isPackaged && KINDS[origin.kind as Kind]?.mergeMode === 'adds';
}

export function getSectionOrigin({ kind, name, file, line, header }: Section): EntryOrigin {
  return {
    kind,
    name,
    file: file.label,
    line,
    header,
    ...(file.isPackaged && { isPackaged: true }),
    ...(file.personal && { isPersonal: true }),
  };
}

/** Formats `origin` as `file:line`, the format of `listSectionPositions`. */
export function formatOriginPosition(origin: EntryOrigin | undefined): string {
  return origin ? `${origin.file}:${origin.line}` : '';
}
