// Installs missing dependencies, in the project root and in each directory in argv, then builds.
// Node.js strips no types under node_modules, but npm runs `prepare` of a git dependency in a clone in its cache.
import { spawnSync } from 'node:child_process';
import { existsSync, lstatSync, mkdirSync, realpathSync, statSync, unlinkSync } from 'node:fs';
import { basename, join } from 'node:path';

const PROJECT_ROOT = join(import.meta.dirname, '..');

function hasCurrentDependencies(directory: string): boolean {
  const installedLock = statSync(join(directory, 'node_modules/.package-lock.json'), { throwIfNoEntry: false });
  return !!installedLock && installedLock.mtimeMs >= statSync(join(directory, 'package-lock.json')).mtimeMs;
}

function installDependencies(directory: string, flags = ''): void {
  // Overrides the configuration inherited from `npm install -g git+…`, which would omit devDependencies.
  const command = `npm ci --include=dev --global=false --location=project --dry-run=false --no-audit --no-fund ${flags}`;
  const { status } = spawnSync(command, { cwd: directory, shell: true, stdio: ['ignore', 2, 2] });
  if (status !== 0) process.exit(status ?? 1);
}

/** `npm install -g git+…` symlinks the install path to its temporary clone, unpacks through it, and deletes the clone. */
function replaceSymlinkToClone(): void {
  const prefix = process.env.npm_config_global_prefix;
  if (!prefix || !basename(PROJECT_ROOT).startsWith('git-clone')) return;
  const installPath = join(prefix, process.platform === 'win32' ? '' : 'lib', 'node_modules/hatrack');
  if (!existsSync(installPath) || !lstatSync(installPath).isSymbolicLink()) return;
  if (realpathSync(installPath) !== realpathSync(PROJECT_ROOT)) return;
  unlinkSync(installPath);
  mkdirSync(installPath);
}

const isPrepareScript = process.env.npm_lifecycle_event === 'prepare';
const hasBuildTools = isPrepareScript
  ? existsSync(join(PROJECT_ROOT, 'node_modules/esbuild'))
  : hasCurrentDependencies(PROJECT_ROOT);
if (!hasBuildTools) installDependencies(PROJECT_ROOT, '--ignore-scripts');
for (const name of process.argv.slice(2)) {
  const directory = join(PROJECT_ROOT, name);
  if (!hasCurrentDependencies(directory)) installDependencies(directory);
}
await import('./build.ts');
if (isPrepareScript) replaceSymlinkToClone();
