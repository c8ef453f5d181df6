import type { InventoryItem } from '../../claude/items.ts';
import { getPrecedenceRank } from '../../claude/precedence.ts';
import { SWITCH_COMMAND } from '../../claude/switch-command.ts';
import type { FileTree } from '../file-tree.ts';
import type { SessionContext } from '../launch-options.ts';
import { listItemDirectories, type ScopedDirectory } from './directories.ts';
import {
  createFrontmatterReader,
  type FoundFile,
  findCommands,
  findMarkdownFiles,
  findSkills,
} from './lenient-reads.ts';

export type MarkdownKind = 'skill' | 'command' | 'agent' | 'output-style';

interface MarkdownItemReader {
  find: (files: FileTree, directory: string) => FoundFile[];
  /** Returns undefined if the client ignores the file. */
  getName: (foundFile: FoundFile, files: FileTree) => string | undefined;
}

const getNameFromPath = ({ parts }: FoundFile): string => parts.join(':');

const READERS: Record<MarkdownKind, MarkdownItemReader> = {
  skill: { find: findSkills, getName: getNameFromPath },
  command: { find: findCommands, getName: getNameFromPath },
  agent: { find: findMarkdownFiles, getName: readAgentName },
  'output-style': {
    find: findMarkdownFiles,
    getName: ({ file, parts }, files) => createFrontmatterReader(files, file)('name') || parts.at(-1),
  },
};

/** Lists the items of `kind` in the `.claude/` directories that the client reads, in order of precedence. */
export function listMarkdownItems(context: SessionContext, kind: MarkdownKind): InventoryItem[] {
  const directories = listItemDirectories(context, `${kind}s`).sort(
    (a, b) => getPrecedenceRank({ kind, ...a }) - getPrecedenceRank({ kind, ...b }),
  );
  return directories.flatMap((directory) => listMarkdownItemsIn(context.files, directory, kind));
}

export function listMarkdownItemsIn(
  files: FileTree,
  { owner, directory }: ScopedDirectory,
  kind: MarkdownKind,
): InventoryItem[] {
  const { find, getName } = READERS[kind];
  return find(files, directory).flatMap((foundFile) => {
    const name = getName(foundFile, files);
    if (!name) return [];
    const { file } = foundFile;
    const isSwitchCommand = name === SWITCH_COMMAND.name && files.read(file) === SWITCH_COMMAND.text;
    return { kind, name, owner, file, enabled: kind !== 'output-style', ...(isSwitchCommand && { isSwitchCommand }) };
  });
}

function readAgentName({ file }: FoundFile, files: FileTree): string | undefined {
  const getField = createFrontmatterReader(files, file);
  return getField('description') && getField('name');
}
