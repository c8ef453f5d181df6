import { homedir } from 'node:os';
import { join } from 'node:path';
import type { InventoryItem, ItemScope } from '../../claude/items.ts';
import { createInstructionExcludeTest } from '../../claude/precedence.ts';
import {
  INSTRUCTIONS_PATH,
  NESTED_INSTRUCTIONS_PATH,
  PERSONAL_INSTRUCTIONS_PATH,
  RULES_DIRECTORY,
} from '../../claude/project-paths.ts';
import { getClientProjectDirectory, getConfigDirectory } from '../../claude/user-paths.ts';
import type { JsonObject } from '../../util/json.ts';
import { isInside, listAncestorDirectories, toRelativePath } from '../../util/paths.ts';
import { type FileTree, resolveLinks } from '../file-tree.ts';
import { isScopeEnabled, type SessionContext } from '../launch-options.ts';
import { getManagedDirectory, type ScopedDirectory } from './directories.ts';
import { findMarkdownFiles, isFile } from './lenient-reads.ts';
import { mergeSettingsFiles, readDirectorySettings } from './settings.ts';

const FALLBACK_PATHS = ['AGENTS.md', '.claude/AGENTS.md'];

export function listInstructionItems(context: SessionContext, settings: JsonObject): InventoryItem[] {
  const createItem = (owner: ItemScope, file: string, name = toRelativePath(context.root, file)): InventoryItem => {
    return { kind: 'instructions', name, owner, file, enabled: true };
  };
  const items = [
    createItem('managed', join(getManagedDirectory(), INSTRUCTIONS_PATH), 'managed'),
    createItem('user', join(getConfigDirectory(), INSTRUCTIONS_PATH), 'user'),
    ...listInstructionDirectories(context).flatMap((directory) => [
      ...[INSTRUCTIONS_PATH, NESTED_INSTRUCTIONS_PATH].map((path) => createItem('project', join(directory, path))),
      ...FALLBACK_PATHS.map((path) => ({ ...createItem('project', join(directory, path)), fallback: true })),
    ]),
    ...listWorkingDirectories(context).map((directory) =>
      createItem('local', join(directory, PERSONAL_INSTRUCTIONS_PATH)),
    ),
    ...listAddedInstructionDirectories(context).flatMap((directory) =>
      [
        INSTRUCTIONS_PATH,
        NESTED_INSTRUCTIONS_PATH,
        ...(isScopeEnabled(context.launch, 'local') ? [PERSONAL_INSTRUCTIONS_PATH] : []),
      ].map((path) => createItem('flag', join(directory, path))),
    ),
  ];
  const existingItems = items.filter(({ file }) => isFile(context.files, file as string));
  // `CLAUDE.local.md` replaces `AGENTS.md` even where the local scope is disabled, so that neither loads.
  const isFallbackReplaced =
    !isScopeEnabled(context.launch, 'local') &&
    existingItems.some(
      ({ owner, file }) => owner === 'local' && !createInstructionExcludeTest(settings)(file as string),
    );
  return deduplicateByRealPath(
    context.files,
    existingItems.filter(({ fallback }) => !(fallback && isFallbackReplaced)),
    ({ file }) => file as string,
  );
}

export function listRuleItems(context: SessionContext): InventoryItem[] {
  const ownDirectories = listInstructionDirectories(context);
  const inheritedDirectories = listWorkingDirectories(context).filter(
    (directory) => !ownDirectories.includes(directory),
  );
  const isInherited = inheritedDirectories.length > 0 ? createRuleInheritanceTest(context) : () => false;
  const isDropped = ({ file = '' }: InventoryItem): boolean =>
    inheritedDirectories.some((directory) => isInside(join(directory, RULES_DIRECTORY), file)) && !isInherited(file);
  const directories: ScopedDirectory[] = [
    { owner: 'managed', directory: join(getManagedDirectory(), RULES_DIRECTORY) },
    { owner: 'user', directory: join(getConfigDirectory(), 'rules') },
    ...listWorkingDirectories(context).map(
      (directory): ScopedDirectory => ({ owner: 'project', directory: join(directory, RULES_DIRECTORY) }),
    ),
    ...listAddedInstructionDirectories(context).map(
      (directory): ScopedDirectory => ({ owner: 'flag', directory: join(directory, RULES_DIRECTORY) }),
    ),
  ];
  return deduplicateByRealPath(context.files, directories, ({ directory }) => directory).flatMap((directory) =>
    listRulesIn(context.files, directory).filter((rule) => !isDropped(rule)),
  );
}

/**
 * Creates a predicate for whether a nested worktree loads a rule of the main checkout. It loads none if it has its own
 * rules directory, or if a settings file of the main checkout is voided, so that its `claudeMdExcludes` is unknown.
 */
function createRuleInheritanceTest({
  files,
  worktreeRoot,
  clientProjectPath,
}: SessionContext): (file: string) => boolean {
  if (files.stat(join(worktreeRoot, RULES_DIRECTORY))) return () => false;
  const settingsFiles = readDirectorySettings(files, clientProjectPath);
  if (settingsFiles.some(({ fatalIssue }) => fatalIssue)) return () => false;
  // The session's own settings contain the main checkout's local ones, which mask instead.
  const isExcluded = createInstructionExcludeTest(
    mergeSettingsFiles(settingsFiles.filter(({ owner }) => owner === 'project')),
  );
  return (file) => !isExcluded(file);
}

export function listRulesIn(files: FileTree, { owner, directory }: ScopedDirectory): InventoryItem[] {
  return findMarkdownFiles(files, directory).map(({ parts, file }) => ({
    kind: 'rule',
    name: parts.join('/'),
    owner,
    file,
    enabled: true,
  }));
}

/** `configuredDirectory` is the value of `autoMemoryDirectory`. */
export function getMemoryDirectory({ clientProjectPath }: SessionContext, configuredDirectory: unknown): string {
  const expandedDirectory =
    typeof configuredDirectory === 'string' && configuredDirectory.replace(/^~(?=[\\/])/, () => homedir());
  return expandedDirectory || join(getClientProjectDirectory(clientProjectPath), 'memory');
}

export function listMemoryItems({ files }: SessionContext, memoryDirectory: string): InventoryItem[] {
  const file = join(memoryDirectory, 'MEMORY.md');
  return isFile(files, file) ? [{ kind: 'memory', name: 'MEMORY.md', owner: 'local', file, enabled: true }] : [];
}

/** Unlike its items, the instructions of an added directory load without the project scope. */
function listAddedInstructionDirectories({ launch }: SessionContext): readonly string[] {
  return (launch.hasAddedInstructions && launch.addDirectories) || [];
}

/** Lists `root` and its ancestors, or the start directory and its ancestors if it is below `root`. */
function listWorkingDirectories({ root, launch }: SessionContext): string[] {
  return listAncestorDirectories(isInside(root, launch.cwd) ? launch.cwd : root);
}

/**
 * Lists the working directories. For a worktree nested in the main checkout, skips the main checkout's directories,
 * because the worktree has its own copy of the committed files.
 */
function listInstructionDirectories(context: SessionContext): string[] {
  const { worktreeRoot, clientProjectPath } = context;
  const isNested = isInside(clientProjectPath, worktreeRoot);
  return listWorkingDirectories(context).filter(
    (directory) => !isNested || isInside(worktreeRoot, directory) || !isInside(clientProjectPath, directory),
  );
}

/** Deduplicates by real path, because the home directory is often an ancestor of the root, and files can be symlinks. */
function deduplicateByRealPath<T>(files: FileTree, values: T[], getPath: (value: T) => string): T[] {
  const valuesByRealPath = new Map<string, T>();
  for (const value of values) valuesByRealPath.getOrInsert(resolveLinks(files, getPath(value)), value);
  return [...valuesByRealPath.values()];
}
