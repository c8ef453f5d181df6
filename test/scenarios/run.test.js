import { chmodSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { buildHookSection } from '../support/fixtures.js';
import { readBackups, unwrapOutput } from '../support/instrumentation.js';
import { CLI_PATH, createSandbox, readExampleFiles, SOURCE_PATH } from '../support/sandbox.js';

const PARENT_SESSION_VARIABLES = [
  'CLAUDECODE',
  'AI_AGENT',
  'CLAUDE_PID',
  'CLAUDE_EFFORT',
  'CLAUDE_PROJECT_DIR',
  'CLAUDE_ENV_FILE',
].concat(
  'CHILD_SESSION CHILD_NOTES_DIR ENTRYPOINT EXECPATH SESSION_ID SESSION_ATTENDED MESSAGING_SOCKET MESSAGING_TOKEN PERSONS_COREDUMP_FILTER STARTER_READS_FOLDER_SETTINGS'
    .split(' ')
    .map((name) => `CLAUDE_CODE_${name}`),
);

/** The example project, with the client replaced by a Node.js `script`. */
function createSandboxWithClient(script) {
  const sandbox = createSandbox(readExampleFiles());
  const path = join(sandbox.scratch, 'bin/claude');
  sandbox.remove(path);
  sandbox.write({ [path]: `#!/usr/bin/env node\n${script}` });
  chmodSync(path, 0o755);
  return sandbox;
}

const SESSIONS_DIRECTORY = '.git/hatrack/sessions';
const getSessionPath = (sandbox, path) => `${SESSIONS_DIRECTORY}/${sandbox.list(SESSIONS_DIRECTORY)[0]}/${path}`;
const PRINT_ARGUMENTS = 'console.log(JSON.stringify(process.argv.slice(2)))';
const captureFlags = (sandbox, ...args) => JSON.parse(sandbox.runCliChecked('run', ...args).stdout);

describe('run: the client process', () => {
  test("the client's environment omits the variables of a parent session and keeps the user's own variables", () => {
    const sandbox = createSandboxWithClient('console.log(JSON.stringify(process.env))');
    const env = {
      ...Object.fromEntries(PARENT_SESSION_VARIABLES.map((name) => [name, '1'])),
      CLAUDE_CODE_MAX_OUTPUT_TOKENS: '99',
    };

    const captureEnvironment = (...flags) =>
      JSON.parse(sandbox.exec('hatrack', ['run', 'docs', ...flags], { env }).stdout);

    expect(Object.keys(captureEnvironment()).filter((name) => PARENT_SESSION_VARIABLES.includes(name))).toEqual([]);
    expect(captureEnvironment().CLAUDE_CODE_MAX_OUTPUT_TOKENS).toBe('99');
    expect(captureEnvironment('--env', 'CLAUDE_EFFORT=007', '--env', 'A=b=c')).toMatchObject({
      CLAUDE_EFFORT: '007',
      A: 'b=c',
    });
  });

  test.each(['1X=a', 'NAME', '=a', 'A B=c'])('--env %s is refused', (pair) => {
    const result = createSandboxWithClient('console.log("started")').runCli('run', 'docs', '--env', pair);
    expect(result).toMatchObject({ code: 2, stdout: '', stderr: expect.stringContaining('NAME=value') });
  });

  test('arguments and the exit code pass through, and the settings are private', () => {
    const sandbox = createSandboxWithClient(`
    const fs = require('fs');
    const settings = process.argv[process.argv.indexOf('--settings') + 1];
    const modes = [settings, require('path').dirname(settings)].map((path) => fs.statSync(path).mode & 0o777);
    console.log(JSON.stringify({ modes, args: process.argv.slice(-3) }));
    process.exit(7);`);

    const result = sandbox.runCli('run', 'docs', '--', '--json', 'two words', '007');

    expect(result.code).toBe(7);
    expect(JSON.parse(result.stdout)).toEqual({ modes: [0o600, 0o700], args: ['--json', 'two words', '007'] });
  });

  test('a session that ends between two polls gets its resume command, unless another ended at the same time', () => {
    const sandbox = createSandboxWithClient(`
    const directory = process.env.HOME + '/.claude/projects/' + process.cwd().replace(/[^a-zA-Z0-9]/g, '-');
    require('fs').mkdirSync(directory, { recursive: true });
    for (const id of process.argv.at(-1).split(','))
      require('fs').writeFileSync(directory + '/' + id + '.jsonl', JSON.stringify({ type: 'user', cwd: process.cwd() }) + '\\n');`);

    expect(sandbox.runCliChecked('run', 'docs', '--', 'first').stderr).toContain('hatrack run -- --resume first');
    expect(sandbox.runCliChecked('run', 'docs', '--', 'second').stderr).toContain('hatrack run -- --resume second');
    expect(sandbox.runCliChecked('run', 'docs', '--', 'third,fourth').stderr).not.toContain('--resume');
  });

  test('a deploy does not move the memory that a run uses, and a signal ends the run cleanly', async () => {
    const sandbox = createSandboxWithClient('console.log("ready"); setInterval(() => {}, 1000)');
    sandbox.runCliChecked('deploy', 'debug');
    const running = sandbox.start(process.execPath, [CLI_PATH, 'run', 'docs']);
    await vi.waitFor(() => expect(running.seen.stdout).toContain('ready'), { timeout: 30_000 });

    expect(sandbox.runCliJson('deploy', 'docs').error.conflicts).toMatchObject([{ cause: 'live-session' }]);
    expect(sandbox.runCli('memory', 'forget', 'docs').code).toBe(1);
    expect(sandbox.runCli('deploy', 'base').code).toBe(0);

    running.child.kill('SIGTERM');
    expect((await running).code).toBe(143);
    expect(sandbox.runCli('deploy', 'docs').code).toBe(0);
  });

  test("a profile's first run starts from a copy of base's notes", () => {
    const sandbox = createSandboxWithClient('');
    sandbox.write({ [sandbox.getClientProjectPath('memory/MEMORY.md')]: 'known' });
    sandbox.runCliChecked('run', 'docs');
    expect(sandbox.read(sandbox.getClientProjectPath('memory--docs/MEMORY.md'))).toBe('known');
    expect(sandbox.read(sandbox.getClientProjectPath('memory/MEMORY.md'))).toBe('known');
  });

  test('invalid local settings, which would void the masks, stop the run', () => {
    const sandbox = createSandboxWithClient('console.log("started")');
    sandbox.write({ '.claude/settings.local.json': { permissions: { allow: 'Bash' } } });
    expect(sandbox.runCli('run', 'docs')).toMatchObject({
      code: 1,
      stdout: '',
      stderr: expect.stringContaining('permissions.allow'),
    });
  });

  test('a missing client is named', () => {
    const sandbox = createSandboxWithClient('');
    sandbox.remove(join(sandbox.scratch, 'bin/claude'));
    const env = { PATH: join(sandbox.scratch, 'bin') };
    sandbox.remove('.git');
    expect(sandbox.exec(process.execPath, [CLI_PATH, 'run', 'docs'], { env })).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('no claude on the PATH'),
    });
  });
});

describe('run: session files and flags', () => {
  test('a second run of an unchanged profile rewrites no session file', () => {
    const sandbox = createSandboxWithClient('');
    const readChangeTimes = () =>
      Object.keys(sandbox.readTree(SESSIONS_DIRECTORY)).map(
        (path) => statSync(sandbox.path(`${SESSIONS_DIRECTORY}/${path}`)).ctimeMs,
      );
    sandbox.runCliChecked('run', 'docs');
    const first = readChangeTimes();
    sandbox.runCliChecked('run', 'docs');
    expect(first.length).toBeGreaterThan(3);
    expect(readChangeTimes()).toEqual(first);
  });

  test('an edit in the session directory is backed up and reported by the next run', () => {
    const sandbox = createSandboxWithClient('');
    sandbox.runCliChecked('run', 'docs');
    const path = getSessionPath(sandbox, '.claude/commands/gen-adr.md');
    const written = sandbox.read(path);
    sandbox.write({ [path]: 'My edit.\n' });

    expect(sandbox.runCliChecked('run', 'docs').stderr).toContain('hatrack recover');

    expect(sandbox.read(path)).toBe(written);
    expect(readBackups(sandbox, path)).toEqual(['My edit.\n']);
    sandbox.runCliChecked('recover', sandbox.path(path), '--to', 'mine.md');
    expect(sandbox.read('mine.md')).toBe('My edit.\n');
  });

  test("--setting-sources is passed only to omit another profile's settings, and the user's flags apply", () => {
    const sandbox = createSandboxWithClient(PRINT_ARGUMENTS);
    sandbox.append(SOURCE_PATH, buildHookSection('debug', 'true'));
    const captureSources = (...args) =>
      captureFlags(sandbox, ...args).find((_, index, flags) => flags[index - 1] === '--setting-sources');
    expect(captureSources('docs')).toBeUndefined();
    expect(captureSources('docs', '--', '--setting-sources=project,local')).toBe('project,local');
    sandbox.runCliChecked('deploy', 'debug');
    expect(captureSources('debug')).toBeUndefined();
    expect(captureSources('docs')).toBe('user,project');
    expect(captureSources('docs', '--', '--setting-sources', 'project,local')).toBe('project');
    expect(captureFlags(sandbox, 'docs', '--', '--append-system-prompt', 'Hi').slice(-2)).toEqual([
      '--append-system-prompt',
      'Hi',
    ]);
  });

  test('a shadowing deployed item is reported, and stops the run if it drops a restriction', () => {
    const sandbox = createSandboxWithClient(PRINT_ARGUMENTS);
    sandbox.append(
      SOURCE_PATH,
      '[command:a:go]\nA.\n[command:b:go]\nB.\n[agent:a:aide]\nA.\n[agent:c:aide]\n---\ntools: Read\n---\nC.\n',
    );
    sandbox.commit();
    sandbox.runCliChecked('deploy', 'a');
    expect(unwrapOutput(sandbox.runCliChecked('run', 'b'))).toContain('loads /go from .claude/commands/go.md');

    const refusal = sandbox.runCli('run', 'c');
    expect(refusal).toMatchObject({
      code: 1,
      stdout: '',
      stderr: expect.stringContaining('hatrack run c -- --worktree c'),
    });
    expect(sandbox.runCliChecked('run', 'c', '--', '--worktree', 'c').stderr).not.toContain('aide');
  });

  test('deny rules that cover every candidate session directory stop the run', () => {
    const sandbox = createSandboxWithClient(PRINT_ARGUMENTS);
    sandbox.write({ '.claude/settings.json': { permissions: { deny: ['Read(.git)', 'Read(~/.claude/**)'] } } });
    expect(sandbox.runCli('run', 'docs')).toMatchObject({
      code: 1,
      stdout: '',
      stderr: expect.stringContaining('Read(.git)'),
    });
    sandbox.write({ '.claude/settings.json': { permissions: { deny: ['Read'] } } });
    expect(unwrapOutput(sandbox.runCliChecked('run', 'docs'))).toContain('the settings deny Read.');
  });

  test("a live session keeps its hook's script when the profile drops it, and clean leaves its directory", async () => {
    const sandbox = createSandboxWithClient(
      'console.log("ready"); if (process.argv.includes("stay")) setInterval(() => {}, 1000)',
    );
    sandbox.write({ '.hatrack/docs/hooks/guard.sh': 'exit 2\n' });
    const running = sandbox.start(process.execPath, [CLI_PATH, 'run', 'docs', '--', 'stay']);
    await vi.waitFor(() => expect(running.seen.stdout).toContain('ready'), { timeout: 30_000 });
    const script = getSessionPath(sandbox, '.claude/hooks/guard.sh');
    sandbox.remove('.hatrack/docs/hooks');

    sandbox.runCliChecked('run', 'docs');
    sandbox.runCliChecked('clean');
    expect(sandbox.has(script)).toBe(true);

    running.child.kill('SIGTERM');
    await running;
    sandbox.runCliChecked('run', 'docs');
    expect(sandbox.has(script)).toBe(false);
  });

  test('clean removes an unused session directory, and backs up what was edited or added there', () => {
    const sandbox = createSandboxWithClient('');
    sandbox.runCliChecked('run', 'docs');
    const paths = ['gen-adr.md', 'new.md'].map((name) => getSessionPath(sandbox, `.claude/commands/${name}`));
    for (const path of paths) sandbox.write({ [path]: path });

    sandbox.runCliChecked('clean');

    expect(sandbox.has(SESSIONS_DIRECTORY)).toBe(false);
    expect(paths.flatMap((path) => readBackups(sandbox, path))).toEqual(paths);
  });
});
