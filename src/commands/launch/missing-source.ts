// `git stash --all` and `git clean -x` remove the personal source. The next deploy would drop its guards.
import { dirname, join, resolve } from 'node:path';
import { type LoadedSource, loadOwnSource } from '../../load/load-source.ts';
import { findPersonalSourceOwner, listMissingSourceCopies } from '../../project/hidden-file-copies.ts';
import { readManifest } from '../../project/manifest.ts';
import { loadSourceIfValid } from '../../reconcile/source-profile.ts';
import { hasProfile } from '../../source/profiles.ts';
import { type Project, toRootRelativePath } from '../../state/project.ts';
import { getCopyPath, type HiddenFileCopy } from '../../state/store.ts';
import { listTree, readBytes, readText, statIfExists } from '../../system/files.ts';
import { Refusal } from '../../util/errors.ts';
import { formatRootFlag } from '../../util/text.ts';
import { openWorkspace } from '../../workspace/workspace.ts';
import { listGuardKeys } from './own-profile.ts';

export class MissingSourceError extends Refusal {
  /** The user's own sources, with the stored copy of each missing file. */
  readonly source: LoadedSource;

  constructor(message: string, hints: string[], source: LoadedSource) {
    super(message, hints);
    this.source = source;
  }
}

/**
 * Throws `MissingSourceError` if the user's guards in `project` depend on a missing file of the personal source. The
 * hints are for a shell in `startRoot`.
 */
export function assertNoGuardSourceMissing(project: Project, startRoot: string): void {
  for (const owner of new Set([project, findPersonalSourceOwner(project) ?? project])) {
    const getName = (path: string): string => toRootRelativePath(owner, path).split('/')[0] as string;
    const copies = listMissingSourceCopies(owner);
    if (copies.length === 0) continue;
    const drafts = new Map(
      copies
        .flatMap(([path, copy]) => listContentPaths(owner, path, copy))
        .map(([path, contentPath]) => [join(project.worktreeRoot, path), { content: readBytes(contentPath) }]),
    );
    const source = loadOwnSource(project, { drafts });
    const remainingKeys = listGuardKeys(project, loadOwnSource(project));
    if (listGuardKeys(project, source).isSubsetOf(remainingKeys)) continue;
    const names = [...new Set(copies.map(([path]) => getName(path)))];
    const rootFlag = formatRootFlag(owner.root === startRoot ? undefined : owner.root);
    const acceptCommand = getAcceptCommand(owner) + rootFlag;
    const hints = [
      `git${rootFlag.replace('--root', '-C')} stash pop    restores it, if git has stashed it`,
      ...names.map((name) => `hatrack recover ${name}${rootFlag}    restores it from hatrack's copy`),
    ];
    const message = `Your guards depend on a missing part of your personal source. To accept its removal, run "${acceptCommand}".`;
    throw new MissingSourceError(message, hints, source);
  }
}

/** Lists the repository path of each file that `copy` stands for, and where its content is. A symlink's target remains. */
function listContentPaths(owner: Project, path: string, copy: HiddenFileCopy): [path: string, contentPath: string][] {
  const copyPath = getCopyPath(owner, copy);
  if (!copy.isLink) return [[path, copyPath]];
  const target = resolve(owner.worktreeRoot, dirname(path), readText(copyPath) ?? '');
  return statIfExists(target)?.isDirectory()
    ? listTree(target).map((name) => [join(path, name), join(target, name)])
    : [[path, target]];
}

/** `deploy` and `clean` forget the missing files, but `deploy` needs a source, and that source must have the profile. */
function getAcceptCommand(project: Project): string {
  const source = loadSourceIfValid(openWorkspace(project));
  const { profile, isAutomatic } = readManifest(project);
  if (!source) return 'hatrack clean';
  return !profile || isAutomatic || hasProfile(source, profile) ? 'hatrack deploy' : 'hatrack deploy --auto';
}
