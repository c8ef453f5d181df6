import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import {
  BUILT_IN_AGENTS,
  BUILT_IN_TOOLS,
  BUNDLED_SKILLS,
  DEFERRED_TOOLS,
  SKILL_LISTING,
  TYPICAL_SERVER_BYTES,
} from '../claude/bundled.ts';
import type { CostedItem, InventoryItem } from '../claude/items.ts';
import { readFrontmatterField, splitFrontmatter } from '../documents/frontmatter.ts';
import { mapImports, parseImportPath } from '../source/imports.ts';
import { MAX_IMPORT_DEPTH } from '../source/limits.ts';
import { type FileTree, resolveLinks } from './file-tree.ts';
import { tryReadText } from './inventory/lenient-reads.ts';

/** The size of the heading that precedes an instruction file, excluding the path. */
const HEADING_BYTES = 75;
const MEMORY = { overheadBytes: 230, maxLines: 200, maxCharacters: 25_000 };

/** Returns `items` with the bytes that each adds to the first request. Reads every Markdown file. */
export function addItemCosts<Item extends InventoryItem>(files: FileTree, items: Item[]): (Item & CostedItem)[] {
  const costedItems = items.map((item): Item & CostedItem => {
    if (item.kind !== 'instructions' && item.kind !== 'rule') return { ...item, bytes: measureItemBytes(files, item) };
    const parts = measureInstructionFiles(files, item.file as string, 0, new Set());
    return { ...item, parts, bytes: parts.reduce((total, { bytes }) => total + bytes, 0) };
  });
  const plugins = new Map(costedItems.filter(({ kind }) => kind === 'plugin').map((plugin) => [plugin.name, plugin]));
  for (const { kind, plugin, bytes } of costedItems) {
    const parentPlugin = plugin && plugins.get(plugin);
    if (parentPlugin && kind !== 'output-style') parentPlugin.bytes += bytes;
  }
  return costedItems;
}

/** Estimates the request bytes of `item` from `text`. Does not follow imports. */
function estimateItemBytes(item: Pick<InventoryItem, 'kind' | 'name' | 'description'>, text: string): number {
  const { fields, rest } = splitFrontmatter(text);
  const getField = (key: string): string => foldYamlScalar(readFrontmatterField(fields, key) ?? '');
  switch (item.kind) {
    case 'skill':
    case 'command':
      if (getField('disable-model-invocation') === 'true' || (item.kind === 'skill' && isScoped(getField('paths'))))
        return 0;
      return measureJsonBytes(
        `- ${item.name}: ${formatSkillDescription(item.description ?? getField('description'), getField, rest)}\n`,
      );
    case 'agent': {
      const tools = getField('tools') || `All tools${getField('disallowedTools').replace(/^./, ' except $&')}`;
      return measureJsonBytes(`- ${item.name}: ${getField('description')} (Tools: ${tools})\n`);
    }
    case 'instructions':
    case 'rule':
      return isScoped(getField('paths')) || !rest.trim()
        ? 0
        : HEADING_BYTES + measureJsonBytes(stripHtmlComments(rest).trim());
    case 'output-style':
      return measureJsonBytes(rest) + 2 * HEADING_BYTES;
    case 'memory': {
      const lines = text.trim().slice(0, MEMORY.maxCharacters).split('\n').slice(0, MEMORY.maxLines);
      return text.trim() ? MEMORY.overheadBytes + HEADING_BYTES + measureJsonBytes(`> ${lines.join('\n> ')}`) : 0;
    }
    case 'mcp':
      return TYPICAL_SERVER_BYTES;
    default:
      return 0;
  }
}

function measureItemBytes(files: FileTree, item: InventoryItem): number {
  const { kind, name, owner, file } = item;
  if (owner === 'bundled') {
    if (kind === 'tool') return name in DEFERRED_TOOLS ? measureJsonBytes(`${name}\n`) : (BUILT_IN_TOOLS[name] ?? 0);
    return (kind === 'agent' ? BUILT_IN_AGENTS : BUNDLED_SKILLS)[name] ?? 0;
  }
  const text = (file?.endsWith('.md') && tryReadText(file, files)) || '';
  const isListable = (): boolean =>
    !!item.description ||
    ['description', 'when_to_use'].some((key) => readFrontmatterField(splitFrontmatter(text).fields, key));
  // The client does not list a plugin skill that has no description.
  if (owner === 'plugin' && (kind === 'skill' || kind === 'command') && !isListable()) return 0;
  return estimateItemBytes(item, text);
}

/** Returns the request bytes of `file` and of each file that it imports. */
function measureInstructionFiles(
  files: FileTree,
  file: string,
  depth: number,
  visitedFiles: Set<string>,
): NonNullable<CostedItem['parts']> {
  const identity = resolveLinks(files, file);
  const text = depth > MAX_IMPORT_DEPTH || visitedFiles.has(identity) ? undefined : tryReadText(file, files);
  if (text === undefined || text.includes('\0')) return [];
  visitedFiles.add(identity);
  const bytes = estimateItemBytes({ kind: 'rule', name: '' }, text);
  const parts = [{ file, bytes: bytes && bytes + measureJsonBytes(file) }];
  mapImports(stripHtmlComments(text), (importText) => {
    const path = parseImportPath(importText);
    const target = path.startsWith('~/') ? join(homedir(), path.slice(2)) : resolve(dirname(identity), path);
    parts.push(...measureInstructionFiles(files, target, depth + 1, visitedFiles));
    return importText;
  });
  return parts;
}

function formatSkillDescription(description: string, getField: (key: string) => string, body: string): string {
  const firstLine = /\S.*/.exec(body)?.[0].replace(/^#+\s+/, '') ?? '';
  const parts = [description || firstLine.slice(0, SKILL_LISTING.maxFirstLineLength), getField('when_to_use')];
  return parts.filter(Boolean).join(' - ').slice(0, SKILL_LISTING.maxDescriptionLength);
}

function isScoped(paths: string): boolean {
  return !/^[\s"'[\]-]*(\*\*)?[\s"'\]]*$/.test(paths);
}

/** Joins a multi-line YAML scalar into one line, without its block indicator and indentation. */
function foldYamlScalar(value: string): string {
  const lines = value.replace(/^[>|][+-]?\s/, '').split('\n');
  return lines
    .map((line) => line.trim())
    .join(' ')
    .trim();
}

function stripHtmlComments(text: string): string {
  return text.replace(/^<!--.*?(-->|(?!.))/gms, (comment, end) => (end ? '' : comment));
}

/** Returns the byte length of `text` inside a JSON string. */
function measureJsonBytes(text: string): number {
  return Buffer.byteLength(JSON.stringify(text)) - 2;
}
