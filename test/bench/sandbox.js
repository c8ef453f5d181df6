// A temporary project and home directory. Child processes inherit nothing from the real environment.
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join, resolve } from 'node:path';
import { generateFillerFiles } from './workload.js';

const GIT_SETTINGS = ['user.name=bench', 'user.email=bench@example.invalid', 'gc.auto=0', 'maintenance.auto=false'];
const MEMORY_FILE_NAMES = ['MEMORY.md', 'build.md', 'conventions.md', 'pitfalls.md'];

const sandboxDirectories = new Set();
const removeRecursively = (path) => fs.rmSync(path, { recursive: true, force: true, maxRetries: 5 });

export function removeSandboxes() {
  for (const directory of sandboxDirectories) removeRecursively(directory);
  sandboxDirectories.clear();
}

export function findExecutable(name) {
  const candidates = process.env.PATH.split(delimiter).map((directory) => resolve(directory, name));
  return candidates.find((path) => fs.existsSync(path));
}

const gnuTimePath = findExecutable('gtime') ?? findExecutable('time');
export const canMeasureMemory = !!gnuTimePath && spawnSync(gnuTimePath, ['-f', '%M', 'true']).status === 0;

export class Sandbox {
  constructor() {
    const directory = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'hatrack-bench-')));
    sandboxDirectories.add(directory);
    for (const name of ['repo', 'home', 'bin', 'tmp']) fs.mkdirSync(join(directory, name));
    this.root = join(directory, 'repo');
    this.home = join(directory, 'home');
    this.binDirectory = join(directory, 'bin');
    this.tempDirectory = join(directory, 'tmp');
    this.memoryDirectory = join(this.home, '.claude/projects', this.root.replace(/[^a-zA-Z0-9]/g, '-'), 'memory');
    fs.symlinkSync(process.execPath, join(this.binDirectory, 'node'));
    this.env = {
      PATH: [this.binDirectory, dirname(findExecutable('git')), '/usr/bin', '/bin'].join(delimiter),
      HOME: this.home,
      TMPDIR: this.tempDirectory,
      GIT_CONFIG_NOSYSTEM: '1',
    };
  }

  /** Creates a sandbox with `files` and the filler files of `workload`, and commits them if `usesGit`. */
  static fromWorkload(workload, files, { usesGit = true } = {}) {
    const sandbox = new Sandbox();
    sandbox.writeFiles(files);
    sandbox.writeFiles(generateFillerFiles(workload));
    sandbox.#writeMemoryFiles();
    if (usesGit) sandbox.initRepository();
    return sandbox;
  }

  initRepository() {
    this.runGit('init', '-q', '-b', 'main');
    // Writes blobs directly to a pack, because loose objects would dominate the setup time.
    this.runGit('-c', 'core.bigFileThreshold=1', 'add', '-A');
    this.commitAll();
    this.runGit('repack', '-adq', '--window=0');
  }

  resolvePath(path) {
    return resolve(this.root, path);
  }

  hasFile(path) {
    return fs.existsSync(this.resolvePath(path));
  }

  readFile(path) {
    return fs.readFileSync(this.resolvePath(path), 'utf8');
  }

  appendFile(path, content) {
    fs.appendFileSync(this.resolvePath(path), content);
  }

  writeFiles(files) {
    for (const [path, content, mode] of files) {
      fs.mkdirSync(dirname(this.resolvePath(path)), { recursive: true });
      fs.writeFileSync(this.resolvePath(path), content, { mode });
    }
  }

  /** Renames `paths` instead of deleting them: ext4 without a journal creates files slowly after many deletions. */
  moveToTrash(...paths) {
    const trashDirectory = fs.mkdtempSync(join(this.tempDirectory, 'trash-'));
    for (const [index, path] of paths.entries()) {
      const absolutePath = this.resolvePath(path);
      if (fs.existsSync(absolutePath)) fs.renameSync(absolutePath, join(trashDirectory, String(index)));
    }
  }

  /** Runs a command to completion, and returns its wall time and stdout. Throws unless it exits with `expectedStatus`. */
  runCommand([program, ...args], { env, input = '', expectedStatus = 0 } = {}) {
    const options = { cwd: this.root, env: { ...this.env, ...env }, input, maxBuffer: 2 ** 30 };
    const startTime = performance.now();
    const { status, signal, error, stdout, stderr } = spawnSync(program, args, options);
    const ms = performance.now() - startTime;
    if (status !== expectedStatus) {
      const outcome = `expected exit status ${expectedStatus}, got ${status ?? signal ?? error.message}`;
      throw new Error(`${[program, ...args].join(' ')}: ${outcome}\n${stdout ?? ''}${stderr ?? ''}`);
    }
    return { ms, stdout: stdout.toString() };
  }

  /** Runs a command to completion, and returns the time until its first write to stdout, and its output. */
  async measureFirstOutput([program, ...args]) {
    const startTime = performance.now();
    const child = spawn(program, args, { cwd: this.root, env: this.env });
    const result = { ms: undefined, stdout: '', stderr: '' };
    child.stdout.on('data', (chunk) => {
      result.ms ??= performance.now() - startTime;
      result.stdout += chunk;
    });
    child.stderr.on('data', (chunk) => {
      result.stderr += chunk;
    });
    const [status] = await once(child, 'close');
    if (status !== 0 || !result.stdout) {
      const outcome = `expected output and exit status 0, got status ${status}`;
      throw new Error(`${[program, ...args].join(' ')}: ${outcome}\n${result.stderr}`);
    }
    return result;
  }

  /** Returns the peak RSS in MiB of the command that `execute` runs. `execute` must pass it through `wrapCommand`. */
  measurePeakMemory(execute) {
    if (!canMeasureMemory) return undefined;
    const outputPath = join(this.tempDirectory, 'peak-rss');
    const wrapCommand = (command) => [gnuTimePath, '-f', '%M', '-o', outputPath, ...command];
    execute(wrapCommand);
    return Number(this.readFile(outputPath)) / 1024;
  }

  runGit(...args) {
    return this.runCommand(['git', ...GIT_SETTINGS.flatMap((setting) => ['-c', setting]), ...args]).stdout;
  }

  commitAll() {
    this.runGit('add', '-A');
    this.runGit('commit', '-q', '-m', 'workload');
  }

  /** Restores the committed files, and removes every tool's state, including the home directory. */
  reset() {
    for (const path of ['.git/hatrack', '.git/info/exclude', this.home]) removeRecursively(this.resolvePath(path));
    this.writeFiles([['.git/info/exclude', '']]);
    this.runGit('checkout', '-q', '--', '.');
    this.runGit('clean', '-fdxq', '-e', '/node_modules');
    this.#writeMemoryFiles();
  }

  /** Tools with per-profile memory move these files during a switch. */
  #writeMemoryFiles() {
    const body = '- Run the linter and tests.\n'.repeat(20);
    this.writeFiles(MEMORY_FILE_NAMES.map((name) => [join(this.memoryDirectory, name), `# ${name}\n\n${body}`]));
  }
}
