import { CAPABILITY_FIELDS } from '../claude/capability-fields.ts';
import { toSettingsLayer } from '../claude/settings-merge.ts';
import { readFrontmatterField, splitFrontmatter } from '../documents/frontmatter.ts';
import type { OmittedFile } from '../reader/cached-include.ts';
import { readStoredBytes } from '../reader/file-contents.ts';
import { listSkillPluginSettings } from '../reader/skill-plugins.ts';
import { isInstructionKind, KINDS } from '../source/kinds.ts';
import { MAX_SOURCE_BYTES } from '../source/limits.ts';
import type { NameReference, Section, Source, SourceFile, StoredFile } from '../source/model.ts';
import { formatPosition } from '../source/problems.ts';
import { getItemKey } from '../source/resolve.ts';
import { hashContent } from '../util/content.ts';
import { Refusal } from '../util/errors.ts';
import { asObject, isObject } from '../util/json.ts';
import { describeInvisibleCharacters, isLfsPointer, listInlineCommands } from './hidden-content.ts';

/** An item, script or setting of an include. For one that runs a command or grants a permission, `name` is its full text. */
export interface IncludeContent {
  kind: string;
  name: string;
  profiles: string[];
}

export interface IncludeContentChange extends IncludeContent {
  action: 'added' | 'changed' | 'removed';
}

interface ContentDescription {
  kind: string;
  name: string;
  /** Returns a value that changes when the content does. Omitted if `name` already contains all of the content. */
  getFingerprint?: () => string;
}

type ComparableContent = IncludeContent & ContentDescription;

const GROUPED_SETTING_KEYS = ['hooks', 'mcpServers', 'lspServers', 'permissions'];
const SCRIPT_EXTENSION_PATTERN = /\.(sh|bash|zsh|py|rb|pl|[cm]?js|ts|ps1|cmd|bat)$/i;

/** Compares what the `[include]` line `line` contributes to `oldSource` and to `newSource`. */
export function diffIncludeContents(
  line: NameReference,
  newSource: Source,
  oldSource?: Source,
): IncludeContentChange[] {
  const groupContents = (source: Source | undefined): Map<string, ComparableContent[]> =>
    Map.groupBy(source ? listIncludeContents(source, line) : [], ({ kind, name, profiles }) =>
      JSON.stringify([kind, name, profiles]),
    );
  const joinFingerprints = (contents: ComparableContent[]): string =>
    contents.map(({ getFingerprint }) => getFingerprint?.() ?? '').join('\0');
  const newGroups = groupContents(newSource);
  const oldGroups = groupContents(oldSource);
  return [...new Map([...oldGroups, ...newGroups])].flatMap(([key, contents]): IncludeContentChange | [] => {
    const { kind, name, profiles } = contents[0] as ComparableContent;
    const oldContents = oldGroups.get(key);
    if (!oldContents) return { action: 'added', kind, name, profiles };
    if (!newGroups.has(key)) return { action: 'removed', kind, name, profiles };
    return joinFingerprints(oldContents) === joinFingerprints(contents)
      ? []
      : { action: 'changed', kind, name, profiles };
  });
}

/** Lists the files of the published skills and plugins of `line` that are never deployed. */
export function listOmittedFiles(line: NameReference, source: Source): OmittedFile[] {
  const listers = new Set(listIncludedSections(source, line).flatMap(({ listOmitted }) => listOmitted ?? []));
  return [...listers].flatMap((listOmitted) => listOmitted());
}

/** Throws if `line` would deploy a Git LFS pointer in place of a file. A fetch runs no filter, so it has no LFS content. */
export function assertNoLfsPointers(line: NameReference, source: Source): void {
  const pointer = listIncludedSections(source, line)
    .flatMap(listInspectableFiles)
    .find((file) => isLfsPointer(readStoredBytes(file)));
  if (!pointer) return;
  throw new Refusal(`${pointer.file.label} is a Git LFS pointer, and hatrack cannot fetch its content.`, [
    'Check out the repository with Git LFS, for example as a submodule, and include its path.',
  ]);
}

function listIncludedSections({ sections, dormant }: Source, line: NameReference): Section[] {
  return [...sections, ...dormant].filter(({ file }) => isIncludedBy(file, line));
}

function listInspectableFiles({ stored = [] }: Section): StoredFile[] {
  return stored.filter(({ size }) => size <= MAX_SOURCE_BYTES);
}

function listIncludeContents(source: Source, line: NameReference): ComparableContent[] {
  const includedSections = listIncludedSections(source, line);
  const pluginFiles = includedSections.flatMap(({ kind, stored }) => (kind === 'plugin' && stored) || []);
  return includedSections.flatMap((section) =>
    describeSection(section, pluginFiles).map((description) => ({ ...description, profiles: section.profiles })),
  );
}

/** Returns whether `line` includes the file, directly or transitively. */
function isIncludedBy(file: SourceFile, line: NameReference): boolean {
  const listIncludingLines = ({ includedBy, alsoIncludedBy = [] }: SourceFile): NameReference[] =>
    includedBy ? [includedBy, ...alsoIncludedBy] : [];
  const lines = new Set(listIncludingLines(file));
  for (const candidate of lines) {
    if (formatPosition(candidate) === formatPosition(line)) return true;
    for (const parentLine of listIncludingLines(candidate.file)) lines.add(parentLine);
  }
  return false;
}

function describeSection(section: Section, pluginFiles: StoredFile[]): ContentDescription[] {
  const { kind, name, body, plugin } = section;
  const isPluginItem = plugin && kind !== 'plugin';
  const files = isPluginItem ? pluginFiles.filter(({ item }) => item === getItemKey(section)) : (section.stored ?? []);
  const descriptions = [
    ...describeSettings(getSectionSettings(section)),
    ...listSkillPluginSettings(section).flatMap(describeSettings),
    ...describeMainFile(section, files),
    ...describeInvisibleText(section),
  ];
  if (KINDS[kind].body !== 'data' && kind !== 'script') {
    const getFingerprint = (): string => body + files.map((file) => `${file.path} ${fingerprintFile(file)}`).join();
    const isSharedFile = section.isCompanion && kind === 'skill';
    descriptions.unshift({ kind: isSharedFile ? 'files' : kind, name: name || section.header, getFingerprint });
  }
  // The scripts of a plugin item are listed with the plugin's own section.
  if (isPluginItem) return descriptions;
  for (const file of files) {
    if (kind !== 'script' && !file.executable && !SCRIPT_EXTENSION_PATTERN.test(file.path)) continue;
    const scriptName = plugin ? `${plugin}/${file.path}` : file.path;
    descriptions.push({ kind: 'script', name: scriptName, getFingerprint: () => fingerprintFile(file) });
  }
  return descriptions;
}

function describeInvisibleText(section: Section): ContentDescription[] {
  const describeBytes = (label: string, bytes: Buffer): ContentDescription | [] => {
    const description = describeInvisibleCharacters(bytes, label.endsWith('.md'));
    return description ? { kind: 'invisible', name: `${label}: ${description}` } : [];
  };
  return [
    describeBytes(section.header, Buffer.from(section.body)),
    ...listInspectableFiles(section).map((file) =>
      describeBytes(section.plugin ? `${section.plugin}/${file.path}` : file.path, readStoredBytes(file)),
    ),
  ].flat();
}

/** Describes the capabilities in the frontmatter of an item, and the inline shell commands of a skill or command. */
function describeMainFile(section: Section, files: StoredFile[]): ContentDescription[] {
  if (KINDS[section.kind].body !== 'markdown' || isInstructionKind(section.kind) || section.isCompanion) return [];
  const mainFile = files.find(({ file }) => file.label === section.file.label);
  const text = mainFile ? `${readStoredBytes(mainFile)}`.replace(/^\uFEFF/, '') : section.body;
  const { fields } = splitFrontmatter(text);
  const capabilities = Object.entries(CAPABILITY_FIELDS).flatMap(([field, kind]) => {
    const value = readFrontmatterField(fields, field)?.replace(/\s+/g, ' ');
    return value ? { kind, name: `${section.name}: ${field} ${value}` } : [];
  });
  const commands = section.kind === 'skill' || section.kind === 'command' ? listInlineCommands(text) : [];
  return [...capabilities, ...commands.map((command) => ({ kind: 'shell', name: `${section.name}: ${command}` }))];
}

function fingerprintFile(file: StoredFile): string {
  return `${file.executable} ${file.pinned?.hash ?? hashContent(readStoredBytes(file))}`;
}

function getSectionSettings(section: Section): unknown {
  const { kind, name, data } = section;
  return kind === 'mcp' || kind === 'lsp' ? { [`${kind}Servers`]: { [name]: data } } : toSettingsLayer(section).value;
}

/** Describes each hook, server, permission rule and other setting in `settings`. */
function describeSettings(settings: unknown): ContentDescription[] {
  return Object.entries(asObject(settings)).flatMap(([key, value]) => {
    if (key === 'modules') return [value].flat().map((path) => describeValue('hook', key, path));
    if (!GROUPED_SETTING_KEYS.includes(key)) return describeValue('setting', key, value);
    return Object.entries(asObject(value)).flatMap(([name, members]) =>
      [members].flat().flatMap((member) => {
        if (key !== 'hooks') return describeValue(key === 'permissions' ? 'permission' : 'server', name, member);
        const { matcher, hooks = member } = asObject(member);
        return [hooks].flat().map((hook) => describeValue('hook', matcher ? `${name} (${matcher})` : name, hook));
      }),
    );
  });
}

function describeValue(kind: string, label: string, value: unknown): ContentDescription {
  return { kind, name: `${label}: ${formatValue(value)}`, getFingerprint: () => JSON.stringify(value) };
}

function formatValue(value: unknown): string {
  if (!isObject(value)) return typeof value === 'string' ? value : JSON.stringify(value);
  const { command, args, url, prompt } = value;
  return [command, args, url, prompt].flat().filter(Boolean).join(' ') || JSON.stringify(value);
}
