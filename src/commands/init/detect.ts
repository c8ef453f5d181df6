import { basename, join } from 'node:path';
import { parse as parseToml } from 'smol-toml';
import { checkReadPolicy } from '../../reader/read-policy.ts';
import type { Project } from '../../state/project.ts';
import { listDirectory, readText, realPathIfExists, statIfExists } from '../../system/files.ts';
import { isObject } from '../../util/json.ts';
import { type ProjectFiles, PURPOSES, type Purpose, TOOLCHAINS } from './toolchains.ts';

export interface ProjectInfo {
  name: string;
  commands: { purpose: Purpose; command: string }[];
}

/** Detects the project's name and its build, test and lint commands from the files in the project root. */
export function detectProject(project: Project): ProjectInfo {
  const files = openProjectFiles(project);
  const toolchains = TOOLCHAINS.flatMap(({ filePattern, isTaskRunner, getName, getCommands }) => {
    const file = files.fileNames.find((name) => filePattern.test(name));
    return file ? { isTaskRunner, name: getName?.(files, file), commands: getCommands(files, file) } : [];
  });
  const commands = PURPOSES.flatMap((purpose) => {
    const candidates = toolchains.filter((toolchain) => toolchain.commands[purpose]);
    const taskRunner = candidates.find(({ isTaskRunner }) => isTaskRunner);
    return (taskRunner ? [taskRunner] : candidates).map((toolchain) => ({
      purpose,
      command: toolchain.commands[purpose] as string,
    }));
  });
  const names = [...toolchains.map(({ name }) => name), basename(project.root)];
  return { name: names.map(toSingleLine).find(Boolean) ?? 'Project', commands };
}

function toSingleLine(name: unknown): string {
  return typeof name === 'string' ? name.replace(/[\s\p{Cc}]+/gu, ' ').trim() : '';
}

function openProjectFiles(project: Project): ProjectFiles {
  const fileNames = listDirectory(project.root)
    .filter((entry) => !entry.isDirectory())
    .map(({ name }) => name);
  const readFile = (name: string): string =>
    ignoreErrors(() => readPermittedFile(project, name))?.replace(/^\uFEFF|\r/g, '') ?? '';
  const readValue = (name: string, ...keys: string[]): unknown => {
    const document = ignoreErrors(() =>
      name.endsWith('.toml') ? parseToml(readFile(name)) : JSON.parse(readFile(name)),
    );
    return keys.reduce<unknown>((parent, key) => (isObject(parent) ? parent[key] : undefined), document);
  };
  return { fileNames, hasFile: (name) => fileNames.includes(name), readFile, readValue };
}

/** Returns undefined unless `name` resolves to a regular file that the read policy permits. */
function readPermittedFile({ root, worktreeRoot }: Project, name: string): string | undefined {
  const realPath = realPathIfExists(join(root, name));
  if (!realPath || checkReadPolicy({ worktreeRoot, git: undefined }, { boundary: worktreeRoot }, realPath))
    return undefined;
  return statIfExists(realPath)?.isFile() ? readText(realPath) : undefined;
}

/** An unreadable or malformed build file must not make `init` fail. */
function ignoreErrors<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}
