import { dirname, join } from 'node:path';
import type { IncludeLoadContext, SourceLocation } from '../reader/read-source.ts';
import type { NameReference } from '../source/model.ts';
import { createErrorAt } from '../source/problems.ts';
import { ignoreReadErrors, lstatIfExists } from '../system/files.ts';
import { isSubmoduleOutOfSync } from '../system/git.ts';
import { findRepository } from '../system/repository.ts';
import { isInside, listAncestorDirectories, toRelativePath } from '../util/paths.ts';
import { quoteShellWord } from '../util/text.ts';

/**
 * Reports an error if `path`, which `parent` includes, is in a submodule that is not at its recorded commit. A comparison
 * adds that submodule to `unavailablePackages` instead, and only then is the result false.
 */
export function verifySubmoduleCommit(
  loadContext: IncludeLoadContext,
  line: NameReference,
  parent: SourceLocation,
  path: string,
): boolean {
  if (loadContext.skipsPinChecks) return true;
  const directory = findNestedRepository(loadContext, parent, path);
  if (!directory || loadContext.verifiedSubmodules.has(directory)) return true;
  const superproject = findRepository(dirname(directory))?.worktreeRoot;
  if (!superproject) return true;
  const submodule = toRelativePath(superproject, directory);
  const isOutOfSync = isSubmoduleOutOfSync(superproject, submodule);
  if (isOutOfSync && loadContext.unavailablePackages) {
    loadContext.unavailablePackages.set(submodule, { isSubmodule: true });
    loadContext.isPartial = true;
    return false;
  }
  loadContext.verifiedSubmodules.add(directory);
  if (!isOutOfSync) return true;
  const isInProject = superproject === loadContext.worktreeRoot;
  const git = isInProject ? 'git' : `git -C ${quoteShellWord(superproject)}`;
  const quotedPath = quoteShellWord(isInProject ? toRelativePath(process.cwd(), directory) || '.' : submodule);
  const message = `The submodule ${submodule} does not match the commit that git records for it.`;
  const hint = `Run ${git} submodule update --init ${quotedPath}. To pin its current content, commit in it and run ${git} add ${quotedPath}.`;
  loadContext.problems.push(createErrorAt(line, message, hint));
  return true;
}

/** Returns the root of the repository that contains `path` and may be a submodule. */
function findNestedRepository(
  { worktreeRoot, git }: IncludeLoadContext,
  parent: SourceLocation,
  path: string,
): string | undefined {
  if (isInside(worktreeRoot, path))
    return listAncestorDirectories(path).findLast(
      (directory) =>
        directory !== worktreeRoot &&
        isInside(worktreeRoot, directory) &&
        // These two tests usually save a git process.
        !!(
          lstatIfExists(join(worktreeRoot, '.gitmodules')) ??
          ignoreReadErrors(() => lstatIfExists(join(directory, '.git')))
        ) &&
        git?.getStatus(toRelativePath(worktreeRoot, directory)) === 'repository',
    );
  const root = findRepository(path)?.worktreeRoot;
  return root && !isInside(root, parent.path) ? root : undefined;
}
