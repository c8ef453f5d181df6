import { spawnSync } from 'node:child_process';
import { cpSync, mkdirSync, mkdtempDisposableSync, realpathSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const HATRACK = join(import.meta.dirname, '../../dist/hatrack.cjs');
const GIT_IDENTITY = ['-c', 'user.name=demo', '-c', 'user.email=demo@example.invalid'];

interface ScratchExample {
  root: string;
  /** Runs a `commandLine` that starts with `hatrack` or `git`, and returns its stdout. */
  runCommand: (commandLine: string) => string;
}

/** Calls `callback` with a temporary, committed copy of docs/example that has its own HOME and config directory. */
export function withScratchExample<T>(
  { hasColor }: { hasColor: boolean },
  callback: (example: ScratchExample) => T,
): T {
  using temporaryDirectory = mkdtempDisposableSync(join(tmpdir(), 'hatrack-demo-'));
  const home = realpathSync(temporaryDirectory.path);
  const root = join(home, 'tidewater');
  const env = {
    PATH: process.env.PATH,
    HOME: home,
    USERPROFILE: home,
    CLAUDE_CONFIG_DIR: join(home, 'config'),
    // The example's server refers to this variable.
    AZURE_TOKEN: 'example',
    FORCE_COLOR: hasColor ? '1' : '0',
  };

  function runCommand(commandLine: string): string {
    const [program, ...args] = commandLine.split(' ');
    const options = { cwd: root, env, encoding: 'utf8' } as const;
    const { status, stdout, stderr, error } =
      program === 'hatrack'
        ? spawnSync(process.execPath, [HATRACK, ...args], options)
        : spawnSync('git', [...GIT_IDENTITY, ...args], options);
    if (status !== 0) throw new Error(`${commandLine} failed: ${error?.message ?? stderr}`);
    return stdout;
  }

  mkdirSync(env.CLAUDE_CONFIG_DIR);
  cpSync(join(import.meta.dirname, '../example'), root, { recursive: true });
  for (const commandLine of ['git init -q', 'git add -A', 'git commit -qm source']) runCommand(commandLine);
  return callback({ root, runCommand });
}
