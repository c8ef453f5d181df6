import { posix } from 'node:path';
import { RULES_DIRECTORY } from '../claude/project-paths.ts';
import { readFrontmatterField, splitFrontmatter } from '../documents/frontmatter.ts';
import type { DesiredEntry } from '../ownership/entries.ts';
import type { Section } from '../source/model.ts';
import { type Content, toText } from '../util/content.ts';
import type { ItemFile } from './outputs.ts';
import { formatScopeFrontmatter } from './scopes.ts';

/** Instructions that reach the model without a file of their own. */
export interface InstructionFragment {
  text: string;
  /** The base directory of its `@imports`, relative to the project root. */
  directory: string;
  /** The files that it applies to, as `.gitignore` patterns. Undefined if it applies to all files. */
  pathPatterns?: string[];
  /** The read boundary of the source file. */
  boundary: string | undefined;
}

export function createTextFragment({ body, file, scope }: Section): InstructionFragment {
  return {
    text: body,
    directory: file.directory,
    pathPatterns: scope ? [`${scope}/`] : undefined,
    boundary: file.boundary,
  };
}

export function createRuleFragment({ path, body, section }: ItemFile): InstructionFragment {
  return createFileFragment(body, posix.dirname(`.claude/${path}`), section.file.boundary);
}

export function createFileFragment(
  body: Content,
  directory: string,
  boundary: string | undefined,
): InstructionFragment {
  const { fields, rest } = splitFrontmatter(toText(body).replace(/^\uFEFF/, ''));
  const pathPatterns = parsePathPatterns(readFrontmatterField(fields, 'paths') ?? '');
  return {
    text: rest,
    directory,
    pathPatterns: pathPatterns.length > 0 && !pathPatterns.includes('**') ? pathPatterns : undefined,
    boundary,
  };
}

/** Parses the `paths` field: a YAML block sequence, a flow sequence, or a comma-separated string. */
function parsePathPatterns(value: string): string[] {
  const items = value
    .replace(/^\[(.*)\]$/s, '$1')
    .split('\n')
    .map((line) => line.replace(/^\s*- |(^|\s)#.*/g, ''))
    .flatMap((line) => line.match(/(?:\{[^}]*\}|[^,])+/g) ?? []);
  const unquoteScalar = (item: string): string =>
    (item.startsWith('"') ? item.replace(/\\([\\"])/g, '$1') : item).replace(/^["']|["']$/g, '');
  return items.map((item) => unquoteScalar(item.trim())).filter(Boolean);
}

/**
 * Joins `fragments` into one text, with a heading in place of each `paths` field. Strips HTML comments, which the
 * client does only in files that it loads itself.
 */
export function formatPrompt(fragments: InstructionFragment[]): string {
  const parts = fragments
    .toSorted((a, b) => Number(!!a.pathPatterns) - Number(!!b.pathPatterns))
    .map(({ text, pathPatterns }) => {
      const visibleText = text.replace(/^<!--(?:(?!-->).)*-->[ \t]*\r?$\n?/gm, '').trim();
      return visibleText && pathPatterns
        ? `## Only when working on ${pathPatterns.join(', ')}\n\n${visibleText}`
        : visibleText;
    });
  return `${parts.filter(Boolean).join('\n\n')}\n`;
}

/** The client truncates a hook's output at 10,000 characters. */
const MAX_CHUNK_LENGTH = 9000;

/** Splits `text` into chunks of at most `MAX_CHUNK_LENGTH` characters, at line ends if possible. */
export function splitHookOutput(text: string): string[] {
  if (text.length <= MAX_CHUNK_LENGTH) return text.trim() ? [text] : [];
  const chunkPattern = new RegExp(`[^]{1,${MAX_CHUNK_LENGTH}}(?:\\n|$)|[^]{1,${MAX_CHUNK_LENGTH}}`, 'gu');
  return text.trim() ? (text.match(chunkPattern) ?? []) : [];
}

/** Whether the client loads the entry as instructions. */
export function isInstructionEntry({ path, selector }: Pick<DesiredEntry, 'path' | 'selector'>): boolean {
  return (
    path.endsWith('.md') &&
    (selector.type === 'block' || (selector.type === 'file' && path.startsWith(`${RULES_DIRECTORY}/`)))
  );
}

export function createEntryFragment(
  { path, selector, body, origin }: DesiredEntry,
  boundary: string | undefined,
): InstructionFragment {
  if (selector.type === 'file') return createFileFragment(body, posix.dirname(path), boundary);
  const pathPatterns = origin?.name
    ? createFileFragment(`${formatScopeFrontmatter(origin.name)}\n`, '', boundary).pathPatterns
    : undefined;
  return { text: toText(body), directory: posix.dirname(path), pathPatterns, boundary };
}
