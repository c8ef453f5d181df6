// Finds what a hook's command needs from the project.
import { posix } from 'node:path';
import { listExecutedFiles } from '../guards/executed-files.ts';
import { isTaskFile, listWrappers, type ProjectFileReader } from '../guards/wrappers.ts';
import { isLargeContent, toText } from '../util/content.ts';
import type { JsonObject } from '../util/json.ts';
import { createPathRewriter, findNeededFile, findWrappedFile } from './item-paths.ts';
import type { ItemFile } from './outputs.ts';

export interface CommandDependencies {
  /** The command line, in which each of `scripts` that has a `directory` is under `$hatrack_root`. */
  rewrittenCommand: string;
  /** The item files that the command names. `directory` is the shell expression before `path`, if there is one. */
  scripts: { directory: string | undefined; path: string }[];
  /** The other project files that the command runs or reads. Their paths cannot be rewritten. */
  requiredPaths: string[];
  usesWorkingDirectory: boolean;
  usesProjectDirectory: boolean;
}

/** Matches the shell expression for the project directory at the start of a path. */
const PROJECT_DIRECTORY_PREFIX = /^\$.*?(?="?\/$)/;
/** A word that may be a relative path, because it has a slash or an extension. */
const RELATIVE_PATH = /(?<![^\s"'=<(])(?!\/|\.\.)[\w.@-]*(?:\/|\w\.)[\w./@-]+/g;
const PYTHON_MODULE = /(?<=\s-m"? "?)[\w.]+/g;

export function findCommandDependencies(
  handler: JsonObject,
  files: ItemFile[],
  readProjectFile: ProjectFileReader | undefined,
): CommandDependencies {
  const commandLine = formatHookCommandLine(String(handler.command), handler.args);
  const paths = files.map(({ path }) => path);
  const scripts: CommandDependencies['scripts'] = [];
  const rewrittenCommand = !commandLine.includes('.claude')
    ? commandLine
    : createPathRewriter(paths, ({ prefix, path }, file) => {
        if (!paths.includes(file)) return `${prefix}.claude/${path}`;
        scripts.push({ directory: PROJECT_DIRECTORY_PREFIX.exec(prefix)?.[0], path: `.claude/${file}` });
        return `${prefix.replace(PROJECT_DIRECTORY_PREFIX, () => '$hatrack_root')}.claude/${path}`;
      })(commandLine);
  const isScript = (path: string): boolean => scripts.some((script) => script.path === `.claude/${path}`);
  const scriptTexts = files.flatMap(({ path, body }) => (isScript(path) && !isLargeContent(body) ? toText(body) : []));
  const hasScripts = scripts.length > 0;
  const indirectFile = hasScripts
    ? findNamedFile(
        scriptTexts,
        paths.filter((path) => !isScript(path)),
      )
    : (findNeededFile(handler, paths) ?? findWrappedFile([handler], paths, readProjectFile));
  const programs = hasScripts
    ? []
    : [...listExecutedFiles(handler).slice(0, 1), ...listWrappers([handler], readProjectFile)];
  const requiredPaths = [...programs.map(({ path }) => path), ...(indirectFile ? [`.claude/${indirectFile}`] : [])];
  const texts = hasScripts || requiredPaths.length === 0 ? [rewrittenCommand, ...scriptTexts] : [];
  return {
    rewrittenCommand,
    scripts,
    requiredPaths: [...new Set(requiredPaths)],
    usesWorkingDirectory:
      requiredPaths.some(isTaskFile) ||
      listRelativePaths(commandLine).some(
        (path) => !paths.includes(path.replace(/^\.claude\//, '')) && readProjectFile?.(path) !== undefined,
      ),
    usesProjectDirectory:
      texts.some((text) => text.includes('CLAUDE_PROJECT_DIR')) ||
      programs.some(({ path }) => !path.startsWith('.claude/')),
  };
}

/** Returns one of `paths` that one of `scriptTexts` may read from the project's `.claude/`. */
function findNamedFile(scriptTexts: string[], paths: string[]): string | undefined {
  const texts = scriptTexts.filter((text) => text.includes('.claude'));
  return paths.find((path) => !path.endsWith('.md') && texts.some((text) => text.includes(posix.basename(path))));
}

/** Lists the paths, relative to the working directory, that `commandLine` may read. */
function listRelativePaths(commandLine: string): string[] {
  const modules = (commandLine.match(PYTHON_MODULE) ?? []).map((name) => name.replaceAll('.', '/'));
  return [
    ...(commandLine.match(RELATIVE_PATH) ?? []).map((path) => posix.normalize(path)),
    ...modules.flatMap((path) => [`${path}.py`, `${path}/__main__.py`]),
  ];
}

/** Returns the shell command that is equivalent to a hook's `command` and `args`. */
export function formatHookCommandLine(command: string, args: unknown): string {
  return Array.isArray(args) ? [command, ...args].map(quoteHookArgument).join(' ') : command;
}

/** Quotes an argument of a hook that runs without a shell, in which the client expands only `${CLAUDE_PROJECT_DIR}`. */
function quoteHookArgument(argument: unknown): string {
  return `"${String(argument).replace(/[\\"`]|\$(?!\{CLAUDE_PROJECT_DIR\})/g, '\\$&')}"`;
}
