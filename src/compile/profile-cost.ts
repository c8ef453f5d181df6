import { getItemDescription, readFrontmatterField, splitFrontmatter } from '../documents/frontmatter.ts';
import { isPluginItemMainFile } from '../source/kinds.ts';
import type { FileContents, Section } from '../source/model.ts';
import { getItemKey } from '../source/resolve.ts';
import { toText } from '../util/content.ts';
import { estimateTokens } from '../util/text.ts';
import { collectOutputs, getMainPath, type ItemFile } from './outputs.ts';

/**
 * Estimates the tokens that a profile adds to every session: its unscoped text and rules, and one line per other item.
 */
export function estimateProfileTokens(sections: Section[], contents: FileContents): number {
  const { texts, files } = collectOutputs(sections, contents);
  const rootText = texts.filter(({ scope }) => !scope).map(({ body }) => body);
  const mainFiles = files.filter(({ path, section }) => path === getMainPath(section));
  const items = [...mainFiles, ...listPluginMainFiles(sections, contents)].map(getStartupText);
  return estimateTokens([...rootText, ...items].filter(Boolean).join('\n'));
}

/** A plugin's section stores the files of its items, and an excluded item has no section in `sections`. */
function listPluginMainFiles(sections: Section[], contents: FileContents): Pick<ItemFile, 'section' | 'body'>[] {
  const pluginItems = new Map(sections.filter(({ plugin }) => plugin).map((section) => [getItemKey(section), section]));
  return sections
    .flatMap(({ kind, stored }) => (kind === 'plugin' ? (stored ?? []) : []))
    .filter(isPluginItemMainFile)
    .flatMap((storedFile) => {
      const section = pluginItems.get(storedFile.item ?? '');
      return section ? { section, body: contents.get(storedFile) ?? '' } : [];
    });
}

function getStartupText({ section, body }: Pick<ItemFile, 'section' | 'body'>): string {
  if (section.kind === 'output-style' || section.kind === 'script') return '';
  const text = toText(body);
  const { fields, rest } = splitFrontmatter(text);
  if (section.kind === 'rule') return readFrontmatterField(fields, 'paths') ? '' : rest;
  return readFrontmatterField(fields, 'disable-model-invocation') === 'true'
    ? ''
    : `- ${section.name}: ${getItemDescription(text)}`;
}
