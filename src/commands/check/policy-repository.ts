import { join } from 'node:path';
import type { DesiredEntry } from '../../ownership/entries.ts';
import type { Source } from '../../source/model.ts';
import { LOCK_PATH } from '../../state/lock-file.ts';
import { listCommittablePaths } from '../../system/git-index.ts';
import type { Workspace } from '../../workspace/workspace.ts';

/** Hidden files and directories, sources and documents. */
const POLICY_PATH = /(^|\/)\.|\.(aictx|md)$|^(LICEN[CS]E|CODEOWNERS)[^/]*$/;

/**
 * Whether the repository exists only to be included by others, and so needs no team files: it has no lock, no output
 * and no code. A project with code must still fail after its lock and outputs are deleted.
 */
export function isPolicyRepository(
  { project, snapshot }: Workspace,
  source: Source,
  teamEntries: DesiredEntry[],
): boolean {
  const isMissing = (path: string): boolean => snapshot.getProjectFile(path).content === undefined;
  if (!project.isInGit || !isMissing(LOCK_PATH) || !teamEntries.every(({ path }) => isMissing(path))) return false;
  const sourcePaths = new Set([
    ...source.files,
    ...source.sections.flatMap(({ stored = [] }) => stored.map(({ file }) => file.path)),
  ]);
  return listCommittablePaths(project.worktreeRoot).every(
    (path) => POLICY_PATH.test(path) || sourcePaths.has(join(project.worktreeRoot, path)),
  );
}
