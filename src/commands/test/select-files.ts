import { join, posix, resolve } from 'node:path';
import { PERSONAL_SETTINGS_PATH, TEAM_SETTINGS_PATH } from '../../claude/project-paths.ts';
import { listWrappers } from '../../guards/wrappers.ts';
import { getGuardHooks } from '../../source/guards.ts';
import type { Source } from '../../source/model.ts';
import type { Project } from '../../state/project.ts';
import { readJsonObject, readText, resolveRealPath } from '../../system/files.ts';
import { runGit } from '../../system/git.ts';
import type { FileSelector } from '../../system/worktree-copy.ts';
import { CONFIGURATION_PATH, isInPersonalDirectory, PERSONAL_SOURCE_FILE_NAME } from '../../util/file-names.ts';
import { asString } from '../../util/json.ts';
import { listPathPrefixes, toRelativePath } from '../../util/paths.ts';
import type { Suite } from './suites.ts';

/** The number of files that are copied besides the required ones. Each costs a creation and a removal. */
export const MAX_OPTIONAL_FILE_COUNT = 1000;

/**
 * Returns the selector of the files that a test needs. The configuration, the sources, and each file that a call, hook or
 * server names are required. The directories of the named programs come next, and then the shallowest other files.
 */
export function createFileSelector(project: Project, source: Source, suites: Suite[]): FileSelector {
  const { root, worktreeRoot } = project;
  const toRepositoryPath = (path: string): string => toRelativePath(worktreeRoot, resolve(root, path));
  const programPaths = new Set(listProgramWords(root, source).map(toRepositoryPath));
  const callPaths = suites
    .flatMap(({ expectations }) => expectations)
    .flatMap(({ subject }) => (subject.type === 'call' ? [asString(subject.input.file_path)] : []));
  const storedPaths = source.sections.flatMap(({ stored = [] }) => stored.map(({ file }) => file.path));
  const namedPaths = [...source.files, ...storedPaths, ...[...source.mentionedFiles.values()].flat(), ...callPaths];
  const requiredPaths = new Set([...namedPaths.map(toRepositoryPath), ...programPaths].flatMap(listPathPrefixes));
  const startDirectories = new Set(suites.map(({ directory }) => toRepositoryPath(directory)));

  // Git lists a personal file until a deploy excludes it. A clone has local settings only if they are tracked.
  const isPersonalFile = (path: string): boolean =>
    posix.basename(path) === PERSONAL_SOURCE_FILE_NAME ||
    isInPersonalDirectory(path) ||
    (`/${path}`.endsWith(`/${PERSONAL_SETTINGS_PATH}`) &&
      runGit(worktreeRoot, ['ls-files', '--cached', '--', `:(literal)${path}`]).length === 0);

  return (listedPaths) => {
    const paths = listedPaths.filter((path) => !isPersonalFile(path));
    const namedFiles = paths.filter((path) => CONFIGURATION_PATH.test(path) || requiredPaths.has(path));
    const linkTargets = new Set(namedFiles.map((path) => toRepositoryPath(resolveRealPath(join(worktreeRoot, path)))));
    const programDirectories = new Set(namedFiles.filter((path) => programPaths.has(path)).map(posix.dirname));
    const selected = new Set(namedFiles);
    const emptyStartDirectories = new Set(startDirectories);
    const optionalFiles: { path: string; rank: number }[] = [];
    for (const path of paths.filter((candidate) => !selected.has(candidate))) {
      const prefixes = listPathPrefixes(path);
      // A start directory must have a file, in order to exist and to count as a workspace.
      if (prefixes.some((prefix) => linkTargets.has(prefix) || emptyStartDirectories.delete(prefix)))
        selected.add(path);
      else
        optionalFiles.push({
          path,
          rank: prefixes.some((prefix) => programDirectories.has(prefix)) ? 1 : prefixes.length,
        });
    }
    optionalFiles.sort((a, b) => a.rank - b.rank);
    return [...selected, ...optionalFiles.slice(0, MAX_OPTIONAL_FILE_COUNT).map(({ path }) => path)];
  };
}

/** Lists the words of the hooks, wrappers, servers and stored scripts that may be paths relative to `root`. */
function listProgramWords(root: string, { sections, readProjectFile }: Source): string[] {
  const teamHooks = readJsonObject(join(root, TEAM_SETTINGS_PATH))?.hooks;
  const wrappers = listWrappers([teamHooks, ...sections.flatMap(getGuardHooks)], readProjectFile);
  const texts = [
    JSON.stringify(teamHooks ?? ''),
    ...wrappers.flatMap(({ path, text }) => [path, text]),
    ...sections.map(({ data }) => JSON.stringify(data ?? '')),
    ...sections.flatMap(({ kind, file }) => (kind === 'script' && !file.isPackaged && readText(file.path)) || []),
  ];
  // The slash after a variable, as in `$CLAUDE_PROJECT_DIR/tools/guard.sh`, does not start an absolute path.
  return texts.flatMap((text) => text.replace(/\$\w+/g, ' ').match(/[\p{L}\p{N}_.@+-][\p{L}\p{N}_./@+-]*/gu) ?? []);
}
