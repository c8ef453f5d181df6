import { KINDS, parseKind } from '../kinds.ts';
import type { SourceFile } from '../model.ts';
import { normalizeProfileName } from '../names.ts';
import { listContentLines, listSettings } from '../syntax/directives.ts';
import { type RawSection, splitSource } from '../syntax/split.ts';
import { splitLines } from './sections.ts';

/** A comma-separated list of profile names, from `start` to `end` in the 1-based `line`. */
interface ProfileList {
  line: number;
  start: number;
  end: number;
}

const NAME_PATTERN = /[^\s,"'[\]]+/g;
const REFERENCE_KEYS = { profile: ['extends', 'memory'], options: ['default'] };

/** Returns `sourceText` with each reference to the profile `from` changed to `to`. `file` is its parsed form. */
export function renameProfileReferences(sourceText: string, file: SourceFile, from: string, to: string): string {
  const lines = splitLines(sourceText);
  const lists = [...splitSource(file, [])].flatMap((section) => [
    ...findHeaderList(section, lines),
    ...findBodyLists(section, lines),
  ]);
  for (const list of lists)
    replaceList(lines, list, (text) => text.replace(NAME_PATTERN, (word) => (isName(word, from) ? to : word)));
  return lines.join('');
}

/**
 * Returns `sourceText` without the sections that only the profile `name` has, and without `name` in headers, in
 * `default` and under `[exclude]`. Other profiles' `extends` and `memory` are unchanged.
 */
export function removeProfileSections(sourceText: string, file: SourceFile, name: string): string {
  const lines = splitLines(sourceText);
  const sections = [...splitSource(file, [])];
  for (const [index, section] of sections.entries()) {
    const { header } = section;
    if ('profiles' in header && header.profiles.join() === name) {
      lines.fill('', section.line - 1, findSectionEnd(section, lines, sections[index + 1]));
      continue;
    }
    for (const list of 'profiles' in header ? findHeaderList(section, lines) : findBodyLists(section, lines))
      removeFromList(lines, list, name);
  }
  return lines.join('');
}

/** Removes the whole line if `name` is the list's only element. */
function removeFromList(lines: string[], list: ProfileList, name: string): void {
  const text = (lines[list.line - 1] as string).slice(list.start, list.end).trim();
  const names = text.match(NAME_PATTERN) ?? [];
  const otherNames = names.filter((word) => !isName(word, name));
  if (otherNames.length === names.length) return;
  const newText = otherNames.join(text.includes(', ') ? ', ' : ',');
  if (newText) replaceList(lines, list, (paddedText) => paddedText.replace(text, () => newText));
  else lines[list.line - 1] = '';
}

/** Returns the index of the first line after `section`. Comments above the next header belong to that header. */
function findSectionEnd({ header, line }: RawSection, lines: string[], nextSection: RawSection | undefined): number {
  if (!nextSection) return lines.length;
  let end = nextSection.line - 1;
  while (header.type !== 'section' && end > line && /^\s*[#;]/.test(lines[end - 1] as string)) end--;
  return end;
}

function isName(word: string, name: string): boolean {
  return normalizeProfileName(word) === name;
}

function replaceList(lines: string[], { line, start, end }: ProfileList, transform: (text: string) => string): void {
  const text = lines[line - 1] as string;
  lines[line - 1] = text.slice(0, start) + transform(text.slice(start, end)) + text.slice(end);
}

function findHeaderList({ header, line }: RawSection, lines: string[]): ProfileList[] {
  if (!('profiles' in header)) return [];
  if (header.type !== 'section') return matchList(lines, line, /:([^\]]*)/d);
  if (header.kind === 'text') return matchList(lines, line, /\[([^\]]*)/d);
  return matchList(lines, line, KINDS[header.kind].name === 'none' ? /:([^\]]*)/d : /:([^:]*):/d);
}

function findBodyLists(section: RawSection, lines: string[]): ProfileList[] {
  const { type } = section.header;
  if (type === 'exclude')
    return listContentLines(section).flatMap(({ line, text }) => {
      const kind = parseKind(text.replace(/^\[|:.*/gs, ''));
      const hasName = kind && KINDS[kind].name !== 'none';
      return matchList(lines, line, hasName ? /^[^:]*:([^:#;]*):/d : /:([^\]#;\r\n]*)/d);
    });
  if (type !== 'profile' && type !== 'options') return [];
  return listSettings(section, type)
    .filter(({ key }) => REFERENCE_KEYS[type].includes(key))
    .map(({ line, raw, rawColumn }) => {
      const start = rawColumn - 1;
      return { line, start, end: start + raw.search(/(^|\s)[#;]|$/) };
    });
}

/** Returns the range of the first group of `pattern` in `line`. */
function matchList(lines: string[], line: number, pattern: RegExp): ProfileList[] {
  const range = pattern.exec(lines[line - 1] as string)?.indices?.[1];
  return range ? [{ line, start: range[0], end: range[1] }] : [];
}
