import { posix } from 'node:path';
import { getValueAt } from '../util/json.ts';
import { listHandlers, listHookFieldValues } from './hooks.ts';

/** A file that a hook's command runs. */
export interface ExecutedFile {
  /** Relative to the directory that `rootVariable` names. */
  path: string;
  /** It is run without an interpreter, so it needs its executable bit. */
  isDirect: boolean;
  /** The command tests whether it exists. */
  isOptional: boolean;
}

const INTERPRETER = /^((.*\/)?((ba|z|da)?sh|node|deno|bun|tsx|npx|python[\d.]*|uv|ruby|perl|php|pwsh)|source|\.)$/s;
/** Any other word that can precede the path: a shell keyword, a wrapper, a flag, a duration or an assignment. */
const PREFIX_WORD = /^(if|then|else|do|[!{]|run|(.*\/)?env|exec|timeout|\d+s?|-.*|\w+=.*)$/s;
/** An interpreter's operand that is a path, and not code, a module or a package. */
const SCRIPT_OPERAND = /^\.\/|^\$|^\.?[\w-]+\/[\w./-]+$|^[^@(]*\.((ba|z)?sh|py|rb|pl|php|ps1|[cm]?[jt]s)$/;
const TEST_COMMAND = /^(\[\[?|test)$/;
const WORKING_DIRECTORY = /\$\((?:pwd|git rev-parse --show-toplevel)\)|\$PWD\b|\$\{PWD\}/g;

/**
 * Lists the files that `hook` runs by a static path. `hook` is a JSON value that contains handlers, or the text of a
 * `hooks` frontmatter field. A relative path is resolved against the root, and against each preceding `cd`.
 */
export function listExecutedFiles(hook: unknown, rootVariable = 'CLAUDE_PROJECT_DIR'): ExecutedFile[] {
  const rootPrefix = new RegExp(String.raw`^\$(?:${rootVariable}|\{${rootVariable}(?::-[^}]*)?\})(?=/|$)`);
  const resolvePath = (word: string, directory: string | undefined): string | undefined => {
    const relativePath = word.replace(rootPrefix, '.');
    const base = relativePath === word ? directory : '.';
    if (base === undefined || /^[/~]|[$*?{`<>:]/.test(relativePath)) return undefined;
    const path = posix.join(base, relativePath);
    return path.split('/')[0] === '..' ? undefined : path;
  };
  return listCommandLines(hook, rootVariable).flatMap((commands) => {
    let directory: string | undefined = '.';
    const testedPaths = new Set<string | undefined>();
    const files = commands.flatMap((words) => {
      const index = words.findIndex((word) => !INTERPRETER.test(word) && !PREFIX_WORD.test(word));
      const [program = '', ...operands] = index < 0 ? [] : words.slice(index);
      if (TEST_COMMAND.test(program)) for (const operand of operands) testedPaths.add(resolvePath(operand, directory));
      if (program === 'cd') directory = resolvePath(operands[0] ?? '~', directory);
      const isDirect = !words.slice(0, index).some((word) => INTERPRETER.test(word));
      // The shell searches PATH for a name without a slash.
      const path = (isDirect ? /\// : SCRIPT_OPERAND).test(program) && resolvePath(program, directory);
      return path ? { path, isDirect } : [];
    });
    return files.map((file) => ({ ...file, isOptional: testedPaths.has(file.path) }));
  });
}

/** Lists the simple commands of `hook`, each as its program and operands. */
export function listPrograms(hook: unknown): string[][] {
  return listCommandLines(hook, 'CLAUDE_PROJECT_DIR')
    .flat()
    .map((words) => {
      const index = words.findIndex((word) => !PREFIX_WORD.test(word));
      return index < 0 ? [] : words.slice(index);
    });
}

/** Returns each command line of `hook` as a list of simple commands, each of which is a list of words. */
function listCommandLines(hook: unknown, rootVariable: string): string[][][] {
  return (typeof hook === 'string' ? [hook] : listHandlers(hook)).flatMap((handler) => {
    const args = getValueAt(handler, ['args']);
    return listHookFieldValues(handler, 'command').map((command) =>
      Array.isArray(args)
        ? [[command, ...args.map(String)]]
        : splitCommands(command.replace(WORKING_DIRECTORY, () => `\${${rootVariable}}`)),
    );
  });
}

function splitCommands(commandLine: string): string[][] {
  const commands = commandLine.match(/(?:"[^"]*"|'[^']*'|\\.|[^;&|\n()"'\\])+/g) ?? [];
  return commands.flatMap((command) => {
    const words = (command.match(/(?:"[^"]*"|'[^']*'|\\.|[^\s"'\\])+/g) ?? []).map((word) =>
      word.replace(/"([^"]*)"|'([^']*)'|\\(.)/g, '$1$2$3'),
    );
    const [shell = '', flag = '', script] = words;
    return /(^|\/)(ba|z|da)?sh$/.test(shell) && /^-\w*c$/.test(flag) && script ? splitCommands(script) : [words];
  });
}
