import type { ChildProcess, SpawnOptions } from 'node:child_process';
import { once } from 'node:events';
import { posix, win32 } from 'node:path';
import { spawn } from 'cross-spawn';
import { statIfExists } from '../system/files.ts';
import { Refusal } from '../util/errors.ts';

type Environment = Record<string, string | undefined>;

/** Variables that a session exports to child processes. Listed by name, as user configuration has the same prefix. */
const PARENT_SESSION_VARIABLES = [
  'CLAUDECODE',
  'AI_AGENT',
  'CLAUDE_PID',
  'CLAUDE_EFFORT',
  'CLAUDE_PROJECT_DIR',
  'CLAUDE_ENV_FILE',
  'CLAUDE_CODE_CHILD_SESSION',
  'CLAUDE_CODE_CHILD_NOTES_DIR',
  'CLAUDE_CODE_ENTRYPOINT',
  'CLAUDE_CODE_EXECPATH',
  'CLAUDE_CODE_SESSION_ID',
  'CLAUDE_CODE_SESSION_ATTENDED',
  'CLAUDE_CODE_MESSAGING_SOCKET',
  'CLAUDE_CODE_MESSAGING_TOKEN',
  'CLAUDE_CODE_PERSONS_COREDUMP_FILTER',
  'CLAUDE_CODE_STARTER_READS_FOLDER_SETTINGS',
];

/** First arguments with which the client starts no session in the working directory. */
const SUBCOMMAND =
  /^(accept-program|attach|auth|auto-mode|doctor|gateway|import|install|kill|logs|mcp|plugins?|purge|respawn|rm|setup-token|stop|agents|ultrareview|update|upgrade|-h|--help|-v|--version)$/;

export function isClientSubcommand([firstArg = '']: string[]): boolean {
  return SUBCOMMAND.test(firstArg);
}

/** The flags of `userArguments` come last, and so win. */
export function mergeClientArguments(profileArguments: string[], userArguments: string[]): string[] {
  // A variadic flag at the end of `profileArguments` would consume a prompt that follows it.
  const flagIndex = userArguments.findIndex((arg) => arg.startsWith('-'));
  return userArguments.toSpliced(flagIndex < 0 ? userArguments.length : flagIndex, 0, ...profileArguments);
}

export function removeParentSessionVariables(env: Environment): Environment {
  return Object.fromEntries(Object.entries(env).filter(([name]) => !PARENT_SESSION_VARIABLES.includes(name)));
}

/** Lists the candidate paths of the client. Skips relative PATH entries, which an untrusted repository could supply. */
export function listClientCandidates(env: Environment, platform: string): string[] {
  const platformPath = platform === 'win32' ? win32 : posix;
  const extensions = platform === 'win32' ? (env.PATHEXT ?? '.EXE;.CMD').toLowerCase().split(';') : [''];
  const directories = (env.PATH ?? '')
    .split(platformPath.delimiter)
    .map((directory) => directory.replace(/^"(.*)"$/, '$1'));
  return directories
    .filter(platformPath.isAbsolute)
    .flatMap((directory) => extensions.map((extension) => platformPath.join(directory, `claude${extension}`)));
}

export function findClient(): string {
  const isExecutable = (path: string): boolean => {
    const stats = statIfExists(path);
    return !!stats?.isFile() && (process.platform === 'win32' || (stats.mode & 0o111) !== 0);
  };
  const executable = listClientCandidates(process.env, process.platform).find(isExecutable);
  if (executable) return executable;
  throw new Refusal('Claude Code is not installed: there is no claude on the PATH.', [
    'npm install -g @anthropic-ai/claude-code',
  ]);
}

/**
 * Uses cross-spawn, because Node.js can start `claude.cmd` on Windows only through a shell, with unescaped arguments.
 */
export function startClient(executable: string, args: string[], options: SpawnOptions): ChildProcess {
  return spawn(executable, args, options);
}

/**
 * Replaces this process with the client, so that signals and job control reach it directly. Windows has no such call:
 * there the client is a child process, and the result is its exit code.
 */
export async function replaceWithClient(executable: string, args: string[]): Promise<number> {
  if (process.platform !== 'win32') {
    // execve() skips the exit listeners, one of which saves the code cache.
    process.emit('exit', 0);
    process.execve?.(executable, [executable, ...args], process.env);
  }
  // Windows sends Ctrl-C to the client too, which decides whether to exit.
  process.on('SIGINT', () => {});
  const [exitCode] = await once(startClient(executable, args, { stdio: 'inherit' }), 'exit');
  return exitCode ?? 1;
}
