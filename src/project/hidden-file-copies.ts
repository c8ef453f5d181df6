import { isAbsolute, join, resolve } from 'node:path';
import { EMPTY_MANIFEST, MANIFEST_FILE_NAME, type Manifest } from '../state/manifest.ts';
import { migrateCopies } from '../state/migrations.ts';
import { isMainCheckout, type Project, toRootRelativePath } from '../state/project.ts';
import type { ProjectState } from '../state/project-state.ts';
import {
  COPIES_FILE_NAME,
  formatCopyNotice,
  fromStoredCopies,
  getCopyPath,
  type HiddenFileCopies,
  type HiddenFileCopy,
  parseCopies,
} from '../state/store.ts';
import { listTree, lstatIfExists, readBytes, readText } from '../system/files.ts';
import { findRepository } from '../system/repository.ts';
import { PERSONAL_NAMES } from '../util/file-names.ts';
import { createProject } from './open-project.ts';
import { hasPersonalSource } from './source-locations.ts';

/** Reads the hidden-file copies whose content still exists. Reads no file if `manifest` is undefined. */
export function readCopies(
  project: Project,
  manifest: Manifest | undefined,
): ProjectState['stored']['copies'] & { copies: HiddenFileCopies } {
  const path = join(project.stateDirectory, COPIES_FILE_NAME);
  const text = manifest && readText(path);
  const { latest, lost } =
    text === undefined ? { latest: manifest ? readMigratedCopies(project) : {}, lost: {} } : parseCopies(path, text);
  const filterValidCopies = (copies: Record<string, HiddenFileCopy>): Record<string, HiddenFileCopy> =>
    Object.fromEntries(
      Object.entries(copies).filter(
        ([name, copy]) =>
          isSafeRelativePath(name) && isSafeRelativePath(copy.file ?? '') && lstatIfExists(getCopyPath(project, copy)),
      ),
    );
  return { path, text, copies: { latest: filterValidCopies(latest), lost: filterValidCopies(lost) } };
}

/** Returns a warning for each hidden file that had unmanaged content and was deleted or replaced. */
export function buildMissingFileWarnings(project: Project): string[] {
  const { copies } = readCopies(project, EMPTY_MANIFEST);
  const owner = findPersonalSourceOwner(project);
  return [
    ...(owner
      ? listMissingSourceCopies(owner).map(([path, copy]) =>
          formatCopyNotice(owner, path, copy, 'is missing in the main checkout', owner.root),
        )
      : []),
    ...listMissingCopies(project, copies).map(([path, copy]) => formatCopyNotice(project, path, copy, 'is missing')),
    ...Object.entries(copies.lost).map(([path, copy]) => formatCopyNotice(project, path, copy, 'was replaced')),
  ];
}

/** Lists the repository path and the latest copy of each hidden file that was deleted since the last change. */
export function listMissingCopies(
  project: Project,
  { latest } = readCopies(project, EMPTY_MANIFEST).copies,
): [path: string, copy: HiddenFileCopy][] {
  return Object.entries(latest).filter(([path]) => !lstatIfExists(join(project.worktreeRoot, path)));
}

/** Returns the same root in the main checkout, if `project` is in a linked worktree and has no personal source. */
export function findPersonalSourceOwner(project: Project): Project | undefined {
  const { clientProjectPath, prefix, root } = project;
  if (isMainCheckout(project) || hasPersonalSource(root)) return undefined;
  return createProject(resolve(clientProjectPath, prefix), findRepository(clientProjectPath));
}

/** Lists the results of `listMissingCopies` that are part of the personal source. */
export function listMissingSourceCopies(project: Project): [path: string, copy: HiddenFileCopy][] {
  return listMissingCopies(project).filter(([path]) =>
    PERSONAL_NAMES.includes(toRootRelativePath(project, path).split('/')[0] as string),
  );
}

function readMigratedCopies({ stateDirectory }: Project): Record<string, HiddenFileCopy> {
  return fromStoredCopies(migrateCopies(stateDirectory, join(stateDirectory, MANIFEST_FILE_NAME), readBytes, listTree));
}

/** Outside git, the state is in the project directory and may come from a download, so its paths are untrusted. */
function isSafeRelativePath(path: string): boolean {
  return !isAbsolute(path) && !path.split(/[\\/]/).includes('..');
}
