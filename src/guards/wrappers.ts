import { posix } from 'node:path';
import { type Content, isLargeContent, toText } from '../util/content.ts';
import { asObject, asString, getValueAt, tryParseJson } from '../util/json.ts';
import { type ExecutedFile, listExecutedFiles, listPrograms } from './executed-files.ts';

/** Reads a file by its path relative to the project root. */
export type ProjectFileReader = (path: string) => Content | undefined;

/** A program or task outside `.claude/hooks/` that a hook runs, directly or through another wrapper. */
export interface Wrapper {
  /** The program or the task file, relative to the project root. */
  path: string;
  /** Empty for a binary file. For a task, only the part of the file that the task can use. */
  text: string;
  executedFiles: ExecutedFile[];
}

/** The shell code of the selected tasks, or undefined if `text` defines none of `names`. */
type TaskSelector = (text: string, names: string[]) => { code: string; variables: string } | undefined;

const TASK_RUNNERS: [program: RegExp, paths: string[], selectTasks: TaskSelector][] = [
  [/^(npm|pnpm|yarn|bun)$/, ['package.json'], selectPackageScripts],
  [/^g?make$/, ['GNUmakefile', 'Makefile', 'makefile'], selectRecipes],
  [/^just$/, ['justfile', 'Justfile', '.justfile'], selectRecipes],
];
const SHELL_SCRIPT_PATH = /(^|\/)[^./]+$|\.(ba|z)?sh$/;
const OWN_DIRECTORY = /\$\(dirname (?:-- )?"?\$\{?(?:0|BASH_SOURCE(?:\[0\])?)\}?"?\)|\$\{0%\/\*\}/g;
const RECIPE = /^@?([\w./-][^:=\n]*):(?!=)(.*)((?:\n(?:[ \t].*)?$)*)/gm;

/** Lists the wrappers that `hooks` run. Reads no file unless a hook runs a project file or a task runner. */
export function listWrappers(hooks: unknown[], readProjectFile: ProjectFileReader | undefined): Wrapper[] {
  if (!readProjectFile) return [];
  const wrappers = new Map<string, Wrapper>();
  const pendingHooks = [...hooks];
  const readText = (path: string): string | undefined => {
    const content = readProjectFile(path);
    if (content === undefined) return undefined;
    const text = isLargeContent(content) ? '' : toText(content);
    return text.includes('\0') ? '' : text.replaceAll('\r', '');
  };
  const addWrapper = (key: string, path: string, text: string, code: string): void => {
    if (wrappers.has(key)) return;
    const hook = toCommandHook(code.replace(OWN_DIRECTORY, () => `\${CLAUDE_PROJECT_DIR}/${posix.dirname(path)}`));
    wrappers.set(key, { path, text, executedFiles: listExecutedFiles(hook) });
    pendingHooks.push(hook);
  };
  for (const hook of pendingHooks) {
    for (const { path } of listExecutedFiles(hook)) {
      const text = path.startsWith('.claude/hooks/') || wrappers.has(path) ? undefined : readText(path);
      if (text !== undefined) addWrapper(path, path, text, SHELL_SCRIPT_PATH.test(path) ? text : '');
    }
    for (const [program = '', ...operands] of listPrograms(hook)) {
      const [, paths = [], selectTasks] = TASK_RUNNERS.find(([pattern]) => pattern.test(program)) ?? [];
      const path = paths.find((candidate) => readText(candidate) !== undefined);
      if (!path) continue;
      const text = readText(path) as string;
      const tasks = selectTasks?.(text, operands);
      // A task that cannot be identified may use any part of the file.
      addWrapper(`${path}\0${operands}`, path, tasks ? `${tasks.variables}\n${tasks.code}` : text, tasks?.code ?? '');
    }
  }
  return [...wrappers.values()];
}

export function isTaskFile(path: string): boolean {
  return TASK_RUNNERS.some(([, paths]) => paths.includes(path));
}

/** Returns a handler that runs the shell script `code`. A quote in a comment must not start a string. */
export function toCommandHook(code: string): object {
  return { type: 'command', command: code.replace(/(^|\s)#.*/g, '$1').replaceAll('\\\n', ' ') };
}

function selectPackageScripts(text: string, names: string[]): ReturnType<TaskSelector> {
  const scripts = Object.entries(asObject(getValueAt(tryParseJson(text), ['scripts'])));
  const commands = scripts
    .filter(([name]) => names.includes(name) || names.includes(name.replace(/^(pre|post)/, '')))
    .map(([, command]) => `(${asString(command)})`);
  return commands.length > 0 ? { code: commands.join('\n'), variables: '' } : undefined;
}

/** Selects the recipes of a Makefile or justfile, with those of their prerequisites. */
function selectRecipes(text: string, names: string[]): ReturnType<TaskSelector> {
  const recipes = [...text.matchAll(RECIPE)];
  const selectedNames = new Set(names);
  const bodies = new Set<string>();
  for (const name of selectedNames) {
    for (const [, targets = '', prerequisites = '', body = ''] of recipes) {
      if (!targets.split(/\s+/).includes(name)) continue;
      const [prerequisiteList = '', ...inlineCommands] = prerequisites.split(';');
      for (const prerequisite of prerequisiteList.split(/\s+/).filter(Boolean)) selectedNames.add(prerequisite);
      bodies.add(inlineCommands.join(';') + body.replace(/^[ \t]+[@+-]*/gm, ''));
    }
  }
  const code = [...bodies].join('\n').replace(/\$[({]MAKE[)}]/g, 'make');
  return bodies.size > 0 ? { code, variables: [...selectedNames, text.replace(RECIPE, '')].join('\n') } : undefined;
}
