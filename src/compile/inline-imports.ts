import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { findInstructionDenyRule } from '../claude/read-rules.ts';
import { checkReadPolicy, getFileReadPolicy, type ReadContext, tryRealPath } from '../reader/read-policy.ts';
import { listImports } from '../source/imports.ts';
import { readText, statIfExists } from '../system/files.ts';
import type { RootLocation } from '../util/git-types.ts';
import { isInside, toRelativePath } from '../util/paths.ts';
import type { InstructionFragment } from './instruction-fragments.ts';

/** The client's limit for nested imports. */
const MAX_INLINE_DEPTH = 4;

export interface InlinedImports {
  fragments: InstructionFragment[];
  /** The imports that the read policy rejected, as written in the text. */
  omitted: string[];
  /** The imports that a `Read` deny rule covers, as written in the text. */
  denied: string[];
}

export interface ImportRestrictions {
  /** Other people will read the result. */
  isShared: boolean;
  /** The settings whose `Read` deny rules apply, with root-relative rules made absolute. */
  settingsLayers: unknown[];
  /** The directory against which relative rules resolve. */
  cwd: string;
  /** Whether the client loads the file at a real path by itself, so that a copy would repeat it. */
  isLoadedByClient?: (file: string) => boolean;
}

/**
 * Returns `fragments`, each followed by the files that it imports, for destinations where the client does not expand
 * `@import`.
 */
export function inlineImports(
  location: RootLocation & ReadContext,
  fragments: InstructionFragment[],
  { isShared, settingsLayers, cwd, isLoadedByClient }: ImportRestrictions,
): InlinedImports {
  const visitedFiles = new Set<string>();
  const omitted = new Set<string>();
  const denied = new Set<string>();
  const expandImports = (fragment: InstructionFragment, depth: number): InstructionFragment[] => {
    const imported = listImports(fragment.text).flatMap((path) => {
      const importedPath = path.startsWith('~/')
        ? join(homedir(), path.slice(2))
        : resolve(location.root, fragment.directory, path);
      const file = tryRealPath(importedPath);
      if (!file || !statIfExists(file)?.isFile() || depth >= MAX_INLINE_DEPTH || visitedFiles.has(file)) return [];
      if ([importedPath, file].some((candidate) => findInstructionDenyRule(settingsLayers, candidate, cwd))) {
        denied.add(`@${path}`);
        return [];
      }
      // Text from a package may import the project's files too.
      const boundary =
        fragment.boundary && !isInside(fragment.boundary, file) ? location.worktreeRoot : fragment.boundary;
      if (checkReadPolicy(location, { boundary, isShared }, file)) {
        omitted.add(`@${path}`);
        return [];
      }
      visitedFiles.add(file);
      if (isLoadedByClient?.(file)) return [];
      const text = readText(file) ?? '';
      if (text.includes('\0')) return [];
      const importedFragment: InstructionFragment = {
        text: `Contents of ${toRelativePath(location.root, file)}:\n\n${text}`,
        directory: dirname(file),
        pathPatterns: fragment.pathPatterns,
        boundary: boundary ?? getFileReadPolicy(location, file).boundary,
      };
      return expandImports(importedFragment, depth + 1);
    });
    return [fragment, ...imported];
  };
  return {
    fragments: fragments.flatMap((fragment) => expandImports(fragment, 0)),
    omitted: [...omitted],
    denied: [...denied],
  };
}
