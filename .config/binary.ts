// Compiles src/ with Bun into dist/bin/hatrack, plus one executable for each target in argv (`all` for every target).
import { type SpawnSyncOptions, spawnSync } from 'node:child_process';
import { copyFileSync, mkdtempDisposableSync, readdirSync, readFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, relative } from 'node:path';

interface LockedPackage {
  os: string[];
  cpu: string[];
  libc?: string[];
}

const PROJECT_ROOT = join(import.meta.dirname, '..');
const BUN_DIRECTORY = join(PROJECT_ROOT, '.config/bun');
const BUN_SCOPE = 'node_modules/@oven';
const { packages }: { packages: Record<string, LockedPackage> } = JSON.parse(
  readFileSync(join(BUN_DIRECTORY, 'package-lock.json'), 'utf8'),
);
const TARGETS = Object.keys(packages).flatMap((path) => path.split(`${BUN_SCOPE}/bun-`).slice(1));

const COMMON_FLAGS = [
  '--compile',
  // profiles/ and templates/ are resolved relative to the directory of package.json.
  ...['package.json', 'profiles', 'templates'].map((path) => `--asset=${path}`),
  // A cloned repository is untrusted, so its files must not set environment variables or load code.
  ...['dotenv', 'bunfig', 'tsconfig', 'package-json'].map((kind) => `--no-compile-autoload-${kind}`),
  // Also blocks a --preload in BUN_OPTIONS.
  '--disallow-code-generation-from-strings=strict',
];
/** A deploy ends before the JIT warms up, so AOT compilation halves its time. Bun supports it only for the host. */
const HOST_FLAGS = ['--aot'];
const CROSS_COMPILE_FLAGS = ['--bytecode', '--format=esm', '--splitting', '--minify'];

function runCommand(program: string, args: string[], options: SpawnSyncOptions): void {
  const { status, error, stdout, stderr } = spawnSync(program, args, { maxBuffer: 2 ** 28, ...options });
  if (status !== 0) throw error ?? new Error(`${program} exited with status ${status}.\n${stdout}${stderr}`);
}

/** Returns the path of the Bun installed in `directory` for `target`, or for the host if `target` is undefined. */
function findBunExecutable(directory: string, target?: string): string {
  const packageName = target ? `bun-${target}` : (readdirSync(join(directory, BUN_SCOPE)).sort()[0] as string);
  return join(directory, BUN_SCOPE, packageName, 'bin', packageName.startsWith('bun-windows') ? 'bun.exe' : 'bun');
}

function compileExecutable(fileName: string, flags: string[]): void {
  const outputPath = join(PROJECT_ROOT, 'dist/bin', fileName);
  const args = ['build', ...COMMON_FLAGS, ...flags, 'src/cli/binary.ts', '--outfile', outputPath];
  runCommand(findBunExecutable(BUN_DIRECTORY), args, { cwd: PROJECT_ROOT });
  console.error(`Built ${relative(PROJECT_ROOT, outputPath)}`);
}

/** Installs the runtime for `target` with npm, so that the lock file verifies it. Bun's own download is unverified. */
function crossCompileExecutable(target: string): void {
  using installDirectory = mkdtempDisposableSync(join(tmpdir(), 'hatrack-bun-'));
  for (const name of ['package.json', 'package-lock.json'])
    copyFileSync(join(BUN_DIRECTORY, name), join(installDirectory.path, name));
  const { os, cpu, libc = 'glibc' } = packages[`${BUN_SCOPE}/bun-${target}`] as LockedPackage;
  const installCommand = `npm ci --ignore-scripts --no-audit --no-fund --os=${os} --cpu=${cpu} --libc=${libc}`;
  runCommand(installCommand, [], { cwd: installDirectory.path, shell: true });
  compileExecutable(`hatrack-${target}${target.startsWith('windows') ? '.exe' : ''}`, [
    ...CROSS_COMPILE_FLAGS,
    `--target=bun-${target}`,
    `--compile-executable-path=${findBunExecutable(installDirectory.path, target)}`,
  ]);
}

const requestedTargets = process.argv.slice(2).flatMap((name) => (name === 'all' ? TARGETS : name));
const unknownTarget = requestedTargets.find((name) => !TARGETS.includes(name));
if (unknownTarget !== undefined) {
  console.error(`Unknown target "${unknownTarget}". Expected all, or any of: ${TARGETS.join(', ')}.`);
  process.exit(2);
}
compileExecutable(process.platform === 'win32' ? 'hatrack.exe' : 'hatrack', HOST_FLAGS);
for (const target of requestedTargets) crossCompileExecutable(target);
