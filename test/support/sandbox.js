import { spawn, spawnSync } from 'node:child_process';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join, relative, resolve } from 'node:path';
import { onTestFinished, TestRunner } from 'vitest';
import { getClientProjectPath, getProjectKey } from '../../src/claude/user-paths.ts';
import { getTrustRecordPath } from '../../src/project/trust.ts';
import { canRunOnServer, runOnServer } from './cli-client.js';

export const PROJECT_ROOT = join(import.meta.dirname, '../..');
export const CLI_PATH = join(PROJECT_ROOT, 'dist/hatrack.cjs');
export const BINARY_PATH = join(PROJECT_ROOT, 'dist/bin/hatrack');
/** With HATRACK_TEST_BINARY=1, the executable runs wherever a test starts `CLI_PATH`. */
export const isOnBinary = process.env.HATRACK_TEST_BINARY === '1';
export const CLIENT_PATH = join(PROJECT_ROOT, 'test/client/node_modules/.bin/claude');
export const SOURCE_PATH = '.context.aictx';

const TRUSTED_STATE_DIRECTORY = 'trusted-state';

const gitDirectory = process.env.PATH.split(delimiter).find((directory) => fs.existsSync(join(directory, 'git')));

/**
 * A scratch repository with a scratch home, removed when the test ends. Paths are relative to the repository.
 * With `trusted`, hatrack trusts each project of the sandbox. The client does not.
 */
export function createSandbox(files = {}, { name = 'repo', git = true, env = {}, trusted = true } = {}) {
  const scratch = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'hatrack-')));
  onTestFinished(() => fs.rmSync(scratch, { recursive: true, force: true, maxRetries: 5 }));
  for (const directory of ['home', 'bin', 'tmp']) fs.mkdirSync(join(scratch, directory));
  fs.symlinkSync(CLIENT_PATH, join(scratch, 'bin/claude'));
  fs.symlinkSync(isOnBinary ? join(import.meta.dirname, 'to-binary.cjs') : CLI_PATH, join(scratch, 'bin/hatrack'));
  fs.symlinkSync(process.execPath, join(scratch, 'bin/node'));
  const sandbox = new Sandbox(scratch, join(scratch, name), {
    PATH: [join(scratch, 'bin'), gitDirectory, '/usr/bin', '/bin'].join(delimiter),
    HOME: join(scratch, 'home'),
    TMPDIR: join(scratch, 'tmp'),
    ...(trusted && { XDG_STATE_HOME: join(scratch, TRUSTED_STATE_DIRECTORY) }),
    GIT_CONFIG_NOSYSTEM: '1',
    // The example's server refers to this variable.
    AZURE_TOKEN: 'example-value',
    // Nothing listens here, so a client without a stub cannot reach any server.
    ANTHROPIC_BASE_URL: 'http://127.0.0.1:1',
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
    ...env,
  });
  fs.mkdirSync(sandbox.root, { recursive: true });
  sandbox.write(files);
  if (git) {
    sandbox.runGit('init', '-q', '-b', 'main');
    sandbox.commit();
  }
  return sandbox;
}

/** The files of the example that the README shows. */
export function readExampleFiles() {
  return readFiles(join(PROJECT_ROOT, 'docs/example'), 'utf8');
}

function readFiles(directory, encoding, skip = () => false) {
  if (!fs.existsSync(directory)) return {};
  const entries = fs.readdirSync(directory, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const paths = entries.map((entry) => relative(directory, join(entry.parentPath, entry.name))).sort();
  return Object.fromEntries(
    paths.filter((path) => !skip(path)).map((path) => [path, fs.readFileSync(join(directory, path), encoding)]),
  );
}

class Sandbox {
  constructor(scratch, root, env) {
    Object.assign(this, { scratch, root, env, home: env.HOME });
  }

  /** Returns a sandbox with the same home, whose working directory is `path`. */
  inDirectory(path) {
    return new Sandbox(this.scratch, this.path(path), this.env);
  }

  /** Simulates a teammate: a fresh clone with its own home. */
  clone(name, ...flags) {
    const HOME = join(this.scratch, `${name}-home`);
    fs.mkdirSync(HOME);
    this.runGit('clone', '-q', ...flags, this.root, join(this.scratch, name));
    return new Sandbox(this.scratch, join(this.scratch, name), { ...this.env, HOME });
  }

  path(path = '.') {
    const absolutePath = resolve(this.root, path);
    if (relative(this.scratch, absolutePath).startsWith('..'))
      throw new Error(`${absolutePath} is outside the sandbox`);
    return absolutePath;
  }

  get config() {
    return this.env.CLAUDE_CONFIG_DIR ?? join(this.home, '.claude');
  }

  /** A path in the client's directory for this repository, such as `memory/MEMORY.md`. */
  getClientProjectPath(path = '') {
    return join(this.config, 'projects', getProjectKey(this.root), path);
  }

  write(files) {
    for (const [path, content] of Object.entries(files)) {
      fs.mkdirSync(dirname(this.path(path)), { recursive: true });
      const isData = typeof content !== 'string' && !Buffer.isBuffer(content);
      fs.writeFileSync(this.path(path), isData ? `${JSON.stringify(content, null, 2)}\n` : content);
    }
  }

  append(path, text) {
    fs.appendFileSync(this.path(path), text);
  }

  replace(path, from, to) {
    if (!this.read(path).includes(from)) throw new Error(`${path} does not contain ${from}`);
    this.write({ [path]: this.read(path).replace(from, () => to) });
  }

  link(path, target) {
    fs.mkdirSync(dirname(this.path(path)), { recursive: true });
    fs.symlinkSync(target, this.path(path));
  }

  remove(...paths) {
    for (const path of paths) fs.rmSync(this.path(path), { recursive: true, force: true });
  }

  read(path) {
    return fs.readFileSync(this.path(path), 'utf8');
  }

  readJson(path) {
    return JSON.parse(this.read(path));
  }

  has(path) {
    return fs.existsSync(this.path(path));
  }

  list(path) {
    return this.has(path) ? fs.readdirSync(this.path(path)).sort() : [];
  }

  /** Returns the bytes of every file under `path`, except git's files and the manifest mirror. */
  readTree(path = '.') {
    return readFiles(this.path(path), 'latin1', (file) => /(^|\/)(\.git|\.hatrack-records)(\/|$)/.test(file));
  }

  /** Returns the bytes of every file in the sandbox, including the home and hatrack's state. */
  readAllFiles() {
    return readFiles(
      this.scratch,
      'latin1',
      (file) => /\.git\/(objects|index|hooks)/.test(file) || file.startsWith(TRUSTED_STATE_DIRECTORY),
    );
  }

  /** In a trusted sandbox, records trust for the projects that a command in `cwd` with `args` may open. */
  recordTrust(cwd = this.root, args = []) {
    if (this.env.XDG_STATE_HOME !== join(this.scratch, TRUSTED_STATE_DIRECTORY)) return;
    const rootArguments = args.filter((_, index) => args[index - 1] === '--root');
    for (const directory of [cwd, ...rootArguments.map((root) => resolve(cwd, root))].filter(fs.existsSync)) {
      const realPath = fs.realpathSync(directory);
      for (const root of [this.root, realPath, getClientProjectPath(realPath)])
        this.write({ [getTrustRecordPath(root, this.env)]: '' });
    }
  }

  /** Runs `program` in the sandbox, without any variable of the real environment. */
  exec(program, args, { env, input, ...options } = {}) {
    this.recordTrust(options.cwd, args);
    const defaults = { cwd: this.root, env: { ...this.env, ...env }, input, encoding: 'utf8', maxBuffer: 2 ** 30 };
    const { status, signal, stdout, stderr, error } = spawnSync(...resolveCommand(program, args), {
      ...defaults,
      ...options,
    });
    if (error) throw error;
    return { code: status ?? signal, stdout, stderr, output: stdout + stderr };
  }

  /** Like `exec`, without blocking. The promise has the process as `child`. */
  start(program, args, { env, ...options } = {}) {
    this.recordTrust(options.cwd, args);
    const defaults = { cwd: this.root, env: { ...this.env, ...env }, stdio: ['ignore', 'pipe', 'pipe'] };
    const child = spawn(...resolveCommand(program, args), { ...defaults, ...options });
    onTestFinished(() => void child.kill('SIGKILL'));
    const seen = { stdout: '', stderr: '' };
    for (const stream of ['stdout', 'stderr']) {
      child[stream].setEncoding('utf8').on('data', (text) => {
        seen[stream] += text;
      });
    }
    const result = new Promise((resolveResult, reject) => {
      child.on('error', reject);
      child.on('close', (code, signal) =>
        resolveResult({ code: code ?? signal, ...seen, output: seen.stdout + seen.stderr }),
      );
    });
    return Object.assign(result, { child, seen });
  }

  /** Runs hatrack and returns its exit code and output. */
  runCli(...args) {
    if (isOnBinary || !canRunOnServer(args, this.env)) return this.exec(process.execPath, [CLI_PATH, ...args]);
    this.recordTrust(this.root, args);
    const { status, stdout, stderr } = runOnServer(CLI_PATH, args, { cwd: this.root, env: this.env });
    return { code: status, stdout, stderr, output: stdout + stderr };
  }

  /** Runs hatrack, and fails the test unless it succeeds. */
  runCliChecked(...args) {
    return assertSuccess(`hatrack ${args.join(' ')}`, this.runCli(...args));
  }

  /** Runs hatrack with `--json` and returns the parsed output, regardless of the exit code. */
  runCliJson(...args) {
    return JSON.parse(this.runCli(...args, '--json').stdout);
  }

  /** Runs `commandLine` as `sh` would. A hatrack command without shell syntax needs no process of its own. */
  runShell(commandLine) {
    const isPlainCommand = /^hatrack( [\w./,:=-]+)+$/.test(commandLine);
    return isPlainCommand ? this.runCli(...commandLine.split(' ').slice(1)) : this.exec('sh', ['-c', commandLine]);
  }

  runGit(...args) {
    const settings = ['user.name=test', 'user.email=test@example.invalid', 'gc.auto=0', 'maintenance.auto=false'];
    const result = this.exec('git', [...settings.flatMap((setting) => ['-c', setting]), ...args]);
    return assertSuccess(`git ${args.join(' ')}`, result).stdout;
  }

  commit() {
    this.runGit('add', '-A');
    this.runGit('commit', '-q', '--allow-empty', '-m', 'work');
  }

  getGitStatus() {
    return this.runGit('status', '--porcelain', '-uall');
  }
}

function resolveCommand(program, args) {
  if (!isOnBinary || program !== process.execPath || !args.includes(CLI_PATH)) return [program, args];
  if (args[0] !== CLI_PATH) TestRunner.getCurrentTest().context.skip("it needs Node's own flags");
  return [BINARY_PATH, args.slice(1)];
}

function assertSuccess(command, result) {
  if (result.code !== 0) throw new Error(`${command} exited with ${result.code}\n${result.output}`);
  return result;
}
