// Formats the shell code that runs a hook's command as if the client had started at the top of the checkout.
import { isTaskFile } from '../guards/wrappers.ts';
import { toRelativePath } from '../util/paths.ts';
import { quoteShellWord } from '../util/text.ts';
import type { CommandDependencies } from './command-dependencies.ts';
import type { CompileContext } from './context.ts';

export const PROJECT_DIRECTORY = '$CLAUDE_PROJECT_DIR';
const ROOT_EXPORT = 'export hatrack_root=';

export function formatRootExport(root: string): string {
  return ROOT_EXPORT + quoteShellWord(root);
}

/** Whether `text` is a derived hook command, whose relative paths start at the root and not at the start directory. */
export function hasRootExport(text: string): boolean {
  return text.includes(ROOT_EXPORT);
}

/**
 * Returns the relocated `command`, and the `skipTests` that all succeed if the original command finds its files. There is
 * no test if it needs no project file. With `runsInEachSubdirectory`, finding them in a subdirectory does not suffice.
 */
export function relocateCommand(
  { rewrittenCommand, scripts, requiredPaths, usesWorkingDirectory, usesProjectDirectory }: CommandDependencies,
  { root, worktreeRoot }: Pick<CompileContext, 'root' | 'worktreeRoot'>,
  runsInEachSubdirectory = false,
): { skipTests: string[]; command: string } {
  const fileTests = requiredPaths.map((path) =>
    // Another branch may have a task file of the same name, with other tasks.
    isTaskFile(path) || path.startsWith('.claude/')
      ? formatSameFileTest(PROJECT_DIRECTORY, path, root)
      : `[ -e "${PROJECT_DIRECTORY}"/${quoteShellWord(path)} ]`,
  );
  const scriptTests = scripts.map(({ directory, path }) => formatSameFileTest(directory, path, root));
  const needsTopLevel = usesProjectDirectory || (runsInEachSubdirectory && scripts.length + fileTests.length > 0);
  const rootSuffix = root === worktreeRoot ? '' : `/${quoteShellWord(toRelativePath(worktreeRoot, root))}`;
  return {
    skipTests: [
      ...(needsTopLevel ? [formatTopLevelTest(PROJECT_DIRECTORY, root)] : []),
      ...(usesWorkingDirectory ? [formatTopLevelTest('$PWD', root)] : []),
      ...new Set([...scriptTests, ...fileTests]),
    ],
    command: [
      formatRootExport(root),
      `CLAUDE_PROJECT_DIR=$(git -C "${PROJECT_DIRECTORY}" rev-parse --show-toplevel 2>/dev/null)${rootSuffix} || CLAUDE_PROJECT_DIR=$hatrack_root`,
      ...(fileTests.length > 0 ? [`${fileTests.join(' && ')} || CLAUDE_PROJECT_DIR=$hatrack_root`] : []),
      ...(usesWorkingDirectory || fileTests.length > 0 ? [`cd "${PROJECT_DIRECTORY}"`] : []),
      ...(scripts.every(({ directory }) => directory) ? [] : [`${scriptTests.join(' && ')} || cd "$hatrack_root"`]),
      rewrittenCommand,
    ].join('; '),
  };
}

/**
 * Returns a shell test of whether `path` under the shell expression `directory` has the same content as under `root`.
 * Every operand is a project path, so that `run` rewrites all to the same file. `root` is missing after a move.
 */
function formatSameFileTest(directory: string | undefined, path: string, root: string): string {
  const word = quoteShellWord(path);
  const localPath = directory ? `"${directory}"/${word}` : word;
  return `(cd ${quoteShellWord(root)} && cat ${word} || cat ${localPath}) 2>/dev/null | cmp -s - ${localPath}`;
}

/** Returns a shell test of whether the shell expression `directory` is the root or the top of a checkout. */
export function formatTopLevelTest(directory: string, root: string): string {
  return `{ [ "${directory}" -ef ${quoteShellWord(root)} ] || [ -e "${directory}"/.git ]; }`;
}
