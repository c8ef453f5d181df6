import { join, posix } from 'node:path';
import { isGitIgnored, type ReadContext, tryRealPath } from '../reader/read-policy.ts';
import { isFilePath, listImports } from '../source/imports.ts';
import { isInstructionKind } from '../source/kinds.ts';
import type { Section, Source } from '../source/model.ts';
import { statIfExists } from '../system/files.ts';
import type { RootLocation } from '../util/git-types.ts';
import { isInside } from '../util/paths.ts';
import { isSkipWorktree } from './sparse-checkout.ts';

/**
 * Returns a predicate for whether a file exists at `path`, relative to the project root. Unless `isPersonal`, only a
 * file that a clone would contain counts.
 */
export function createFileExistenceTest(
  location: RootLocation & ReadContext,
  isPersonal: boolean,
): (path: string) => boolean {
  return (path) => {
    const absolutePath = join(location.root, path);
    if (!isPersonal && !isInside(location.worktreeRoot, absolutePath)) return false;
    const realPath = tryRealPath(absolutePath);
    if (!realPath) return isSkipWorktree(location.git, posix.join(location.prefix, path));
    if (!statIfExists(realPath)?.isFile()) return false;
    return isPersonal || !isInside(location.worktreeRoot, realPath) || !isGitIgnored(location, realPath);
  };
}

/** Finds the `@word` references that name existing files. Syntax alone cannot distinguish `@Makefile` from `@alice`. */
export function findMentionedFiles(
  location: RootLocation & ReadContext,
  sections: Section[],
): Source['mentionedFiles'] {
  const pathsBySection = new Map<Section, string[]>();
  for (const section of sections.filter(({ kind, body }) => isInstructionKind(kind) && body.includes('@'))) {
    const candidatePaths = listImports(section.body)
      .filter((path) => !isFilePath(path))
      .map((path) => posix.join(section.file.directory, path));
    pathsBySection.set(section, candidatePaths.filter(createFileExistenceTest(location, section.file.personal)));
  }
  return pathsBySection;
}
