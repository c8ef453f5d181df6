import { join } from 'node:path';
import { PERSONAL_INSTRUCTIONS_PATH, PERSONAL_SETTINGS_PATH } from '../../claude/project-paths.ts';
import { readExcludeList } from '../../project/git-excludes.ts';
import { readManifest } from '../../project/manifest.ts';
import { createProject, hasSource } from '../../project/open-project.ts';
import type { Problem } from '../../source/model.ts';
import { listExcludesByRoot } from '../../state/git-exclude-list.ts';
import type { Project } from '../../state/project.ts';
import { listAddedPaths } from '../../system/git-index.ts';
import { PERSONAL_NAMES } from '../../util/file-names.ts';
import type { Repository } from '../../util/git-types.ts';
import { toRelativePath } from '../../util/paths.ts';
import { quoteShellWord } from '../../util/text.ts';
import { createFileError } from './drift.ts';

const PERSONAL_PATHS = [...PERSONAL_NAMES, PERSONAL_INSTRUCTIONS_PATH, PERSONAL_SETTINGS_PATH];

/** Reports each personal file that the next commit would add to `project`, or to a root inside it. */
export function findAddedPersonalFiles(project: Project, repository: Repository): Problem[] {
  const { root, worktreeRoot, prefix } = project;
  // A moved root has no state until its next deploy, and its excludes still name its previous directory.
  const movedPaths = listExcludesByRoot(project, readExcludeList(repository)).flatMap(([previousPrefix, paths]) =>
    hasSource(join(worktreeRoot, previousPrefix)) ? [] : paths.map((path) => path.slice(previousPrefix.length)),
  );
  const findOwnerRoot = (path: string, name: string): string | undefined => {
    const index = `/${path}/`.indexOf(`/${name}/`);
    const directory = join(worktreeRoot, path.slice(0, index), '.');
    return index >= prefix.length && hasSource(directory) ? directory : undefined;
  };
  const isPersonal = (path: string): boolean =>
    PERSONAL_PATHS.some((name) => findOwnerRoot(path, name)) ||
    movedPaths.some((name) => {
      const ownerRoot = path.endsWith(`/${name}`) && findOwnerRoot(path, name);
      return ownerRoot && readManifest(createProject(ownerRoot, repository)).entries.length === 0;
    });
  return listAddedPaths(worktreeRoot)
    .filter((path) => path.startsWith(prefix) && isPersonal(path))
    .map((path) => {
      const absolutePath = join(worktreeRoot, path);
      const hint = `Run git rm --cached ${quoteShellWord(toRelativePath(process.cwd(), absolutePath))}`;
      return createFileError(toRelativePath(root, absolutePath), 'The commit would add this personal file.', hint);
    });
}
