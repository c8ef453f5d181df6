export interface KindDefinition {
  /** A `file` has no header: it can only be stored under `.hatrack/`. */
  body: 'markdown' | 'data' | 'file';
  /** The name after the profile in a header: absent, a single segment, or a path that may contain `/`. */
  name: 'none' | 'flat' | 'nested';
  /** Whether a later section of the same name replaces an earlier one or adds to it. */
  mergeMode: 'replaces' | 'adds';
  /** The kind's directory under `.claude/` and under `.hatrack/<profile>/`. */
  directory?: string;
  /** The suffix after an item's name in the path of its main file. */
  mainFileSuffix?: string;
}

const KIND_TABLE = {
  text: { body: 'markdown', name: 'none', mergeMode: 'adds' },
  memory: { body: 'markdown', name: 'none', mergeMode: 'adds' },
  command: { body: 'markdown', name: 'nested', mergeMode: 'replaces', directory: 'commands', mainFileSuffix: '.md' },
  skill: { body: 'markdown', name: 'flat', mergeMode: 'replaces', directory: 'skills', mainFileSuffix: '/SKILL.md' },
  agent: { body: 'markdown', name: 'flat', mergeMode: 'replaces', directory: 'agents', mainFileSuffix: '.md' },
  rule: { body: 'markdown', name: 'nested', mergeMode: 'replaces', directory: 'rules', mainFileSuffix: '.md' },
  'output-style': {
    body: 'markdown',
    name: 'flat',
    mergeMode: 'replaces',
    directory: 'output-styles',
    mainFileSuffix: '.md',
  },
  script: { body: 'file', name: 'nested', mergeMode: 'replaces', directory: 'hooks', mainFileSuffix: '' },
  plugin: { body: 'file', name: 'flat', mergeMode: 'replaces' },
  mcp: { body: 'data', name: 'flat', mergeMode: 'replaces' },
  lsp: { body: 'data', name: 'flat', mergeMode: 'replaces' },
  hook: { body: 'data', name: 'flat', mergeMode: 'adds' },
  settings: { body: 'data', name: 'none', mergeMode: 'adds' },
} as const;

export type Kind = keyof typeof KIND_TABLE;
export const KINDS: Record<Kind, KindDefinition> = KIND_TABLE;

/** The kinds that a header can name. The `text` kind has no keyword. */
export const HEADER_KINDS = (Object.keys(KINDS) as Kind[]).filter(
  (kind) => kind !== 'text' && KINDS[kind].body !== 'file',
);
export const DIRECTORY_KINDS = (Object.keys(KINDS) as Kind[]).filter((kind) => KINDS[kind].directory);

/** Parses the singular or plural name of a kind. */
export function parseKind(word: string): Kind | undefined {
  const lowercaseWord = word.trim().toLowerCase();
  return HEADER_KINDS.find((kind) => kind === lowercaseWord || `${kind}s` === lowercaseWord);
}

export function isInstructionKind(kind: Kind): boolean {
  return kind === 'text' || kind === 'memory';
}

/**
 * Returns the name of the item that contains `path`, which is relative to the kind's directory, and whether `path` is
 * the item's main file.
 */
export function parseItemPath(kind: Kind, path: string): { name: string; isMain: boolean } {
  const { mainFileSuffix = '' } = KINDS[kind];
  const stem = path.endsWith(mainFileSuffix) ? path.slice(0, path.length - mainFileSuffix.length) : path;
  const name = kind === 'skill' ? (path.split('/')[0] as string) : stem;
  return { name, isMain: path === name + mainFileSuffix };
}

/** Whether a plugin's file is the one that makes the client load an item. */
export function isPluginItemMainFile({ item, path }: { item?: string; path: string }): boolean {
  return !!item && (!item.startsWith('skill:') || `/${path}`.endsWith('/SKILL.md'));
}
