import { join } from 'node:path';
import { mergeSettings } from '../claude/settings-merge.ts';
import { type ImportRestrictions, type InlinedImports, inlineImports } from '../compile/inline-imports.ts';
import { createEntryFragment, isInstructionEntry } from '../compile/instruction-fragments.ts';
import { buildFileMask } from '../compile/masks.ts';
import type { Address, DesiredEntry } from '../ownership/entries.ts';
import { resolveLinks } from '../session/file-tree.ts';
import type { EffectiveSession } from '../session/model.ts';
import { resolveSession } from '../session/resolve-session.ts';
import type { Source } from '../source/model.ts';
import { lstatIfExists } from '../system/files.ts';
import type { Workspace } from '../workspace/workspace.ts';
import type { EnclosingRoot } from '../worktrees/inherited-items.ts';
import { createSourceFileLookup } from './select-content.ts';
import { readUnmanagedInstructions } from './unmanaged-config.ts';

/**
 * Returns the instructions of `sessionEntries`, then the user's unmanaged text from `maskedPaths`, with all imports
 * inlined.
 */
export function collectSessionInstructions(
  { project, discovery }: Workspace,
  source: Source,
  sessionEntries: DesiredEntry[],
  roots: EnclosingRoot[],
  maskedPaths: string[],
  restrictions: Omit<ImportRestrictions, 'isShared'>,
): InlinedImports {
  const readContext = { ...project, git: discovery.git };
  const listWholeFiles = (root: string, addresses: Address[]): string[] =>
    addresses
      .filter(({ selector }) => selector.type === 'file')
      .flatMap(({ path }) => [join(root, path), join(project.root, path)]);
  const generatedPaths = new Set([
    ...listWholeFiles(project.root, sessionEntries),
    ...roots.flatMap(({ root, records }) => listWholeFiles(root, records)),
  ]);
  const getSourceFile = createSourceFileLookup(source);
  // An entry's imports have the same boundary directory as the source file that produced the entry.
  const getBoundary = (entry: DesiredEntry): string | undefined =>
    (getSourceFile(entry) ?? { boundary: project.worktreeRoot }).boundary;
  const fragments = [
    ...sessionEntries.filter(isInstructionEntry).map((entry) => createEntryFragment(entry, getBoundary(entry))),
    ...maskedPaths
      .filter((path) => !generatedPaths.has(path) && lstatIfExists(path))
      .flatMap((path) => readUnmanagedInstructions(readContext, path)),
  ];
  return inlineImports(readContext, fragments, { ...restrictions, isShared: false });
}

/**
 * Returns a predicate for whether `plainSession` loads an instruction file, such as AGENTS.md, once it has `settingsLayers`
 * and `maskedPaths` are masked. The session is resolved on the first call, since most instructions have no import.
 */
export function createLoadedFileTest(
  plainSession: EffectiveSession,
  settingsLayers: unknown[],
  maskedPaths: string[],
): (file: string) => boolean {
  const { files, launch } = plainSession.context;
  let session: EffectiveSession | undefined;
  return (realPath) => {
    session ??= resolveSession(files, {
      ...launch,
      settings: { values: mergeSettings([...settingsLayers, buildFileMask(maskedPaths)].map((value) => ({ value }))) },
    });
    return session
      .listItems(['instructions'])
      .some(({ status, file }) => status === 'loaded' && !!file && resolveLinks(files, file) === realPath);
  };
}
