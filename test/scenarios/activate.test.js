import { spawnSync } from 'node:child_process';
import { describe, expect, test } from 'vitest';
import { installFakeClient } from '../support/fake-client.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';
import { openTerminal, terminalTest } from '../support/terminal.js';

const USER_SOURCE_PATH = '../home/.config/hatrack/.context.aictx';
const USER_SOURCE = '[memory:lean]\nLean.\n[profile:lean]\nwhen = branch:main\nexclude = user:skill:*\n';

function createProject(userSource = USER_SOURCE, files = {}, options = {}) {
  const sandbox = installFakeClient(createSandbox(files, options));
  sandbox.write({ [USER_SOURCE_PATH]: userSource });
  return sandbox;
}

const launch = (sandbox, ...args) => sandbox.runCli('launch', '--', ...args);

describe('the claude function', () => {
  test('deploys the selected profile once, and again after a skill is installed', () => {
    const sandbox = createProject();
    expect(launch(sandbox, '-p', 'a b')).toMatchObject({
      stdout: '-p\na b\n',
      stderr: expect.stringMatching(/deployed lean/),
    });
    expect(sandbox.getGitStatus()).toBe('');
    expect(launch(sandbox).stderr).toBe('');
    sandbox.write({ '../home/.claude/skills/late/SKILL.md': 'Late.\n' });
    launch(sandbox);
    expect(sandbox.readJson('.claude/settings.local.json').skillOverrides).toEqual({ late: 'off' });
  });

  test("ignores a project that only the project's source selects", () => {
    const sandbox = createProject('[memory:lean]\nLean.\n', {
      [SOURCE_PATH]: '[options]\ndefault = lean\n[broken:x]\n',
    });
    const before = sandbox.readAllFiles();
    expect(launch(sandbox).stderr).toBe('');
    sandbox.remove('../home/.cache');
    expect(sandbox.readAllFiles()).toEqual(before);
  });

  test("in a worktree that follows the main checkout, passes that profile's args and makes its due deploy", () => {
    const sandbox = createProject(`${USER_SOURCE}args = --permission-mode plan\n`);
    launch(sandbox);
    sandbox.runGit('worktree', 'add', '-q', '.claude/worktrees/fix');
    sandbox.write({ '../home/.claude/skills/late/SKILL.md': 'Late.\n' });
    const worktree = sandbox.inDirectory('.claude/worktrees/fix');
    expect(launch(worktree).stdout).toBe('--permission-mode\nplan\n');
    expect(sandbox.readJson('.claude/settings.local.json').skillOverrides).toEqual({ late: 'off' });
    expect(worktree.runCliJson('status').follows).toBe(true);
  });

  test('does not report a selection by name in a stale worktree that inherits an automatic profile', () => {
    const sandbox = createProject(`${USER_SOURCE}[rule:lean:style]\nBe brief.\n`);
    launch(sandbox);
    sandbox.runGit('worktree', 'add', '-q', '.claude/worktrees/fix');
    const { stdout } = sandbox.inDirectory('.claude/worktrees/fix').runCli('status');
    expect(stdout).toContain('This worktree is stale');
    expect(stdout).not.toContain('deployed by name');
  });

  test('says once where the notes of a moved repository are', () => {
    const sandbox = createProject();
    launch(sandbox);
    sandbox.write({ [sandbox.getClientProjectPath('memory/note.md')]: 'Note.\n' });
    sandbox.exec('mv', [sandbox.root, sandbox.path('../moved')]);
    const moved = sandbox.inDirectory('../moved');
    expect(launch(moved).stderr.replace(/\s+/g, ' ')).toContain('hatrack memory relink');
    expect(launch(moved).stderr).toBe('');
  });

  test('--dry-run says what a launch would do, and changes nothing', () => {
    const sandbox = createProject(`${USER_SOURCE}args = --model small\n`);
    const preview = () => JSON.parse(sandbox.runCli('launch', '--dry-run', '--json', '--', '-c').stdout);
    const before = sandbox.readAllFiles();
    expect(preview()).toMatchObject({
      profile: 'lean',
      action: 'deploy',
      arguments: ['--model', 'small', '-c'],
      files: expect.arrayContaining(['CLAUDE.local.md']),
    });
    expect(sandbox.readAllFiles()).toEqual(before);
    launch(sandbox);
    expect(preview()).toMatchObject({ action: 'start', files: [] });
    sandbox.replace('CLAUDE.local.md', 'Lean.', 'Edited.');
    sandbox.replace(USER_SOURCE_PATH, 'Lean.', 'Changed.');
    expect(sandbox.runCli('launch', '--dry-run').stdout).toContain('Would start lean as hatrack run does');
  });

  test('passes a subcommand through without a deploy', () => {
    const sandbox = createProject();
    expect(launch(sandbox, 'mcp', 'list').stdout).toBe('mcp\nlist\n');
    expect(sandbox.has('CLAUDE.local.md')).toBe(false);
  });

  test('uses run where a deploy would change a file that git sees', () => {
    const sandbox = createProject(USER_SOURCE, {
      [SOURCE_PATH]: '[options]\ncommit = true\n[command:base:ship]\nTeam.\n',
    });
    const { stdout, stderr } = launch(sandbox);
    expect(stderr).toMatch(/^hatrack: lean cannot be deployed, so using hatrack run\. .* which git sees/);
    expect(stdout).toContain('--add-dir');
    expect(sandbox.getGitStatus()).toBe('');
  });

  test("deploys beside a project's source that commits nothing", () => {
    const sandbox = createProject(USER_SOURCE, { [SOURCE_PATH]: '[memory:base]\nTeam.\n[command:base:ship]\nShip.\n' });
    expect(launch(sandbox).stderr).toContain('deployed lean');
    expect(sandbox.getGitStatus()).toBe('');
  });

  test('uses run beside a live session', () => {
    const sandbox = createProject();
    launch(sandbox);
    sandbox.write({ [`../home/.claude/sessions/${process.pid}.json`]: { pid: process.pid, cwd: sandbox.root } });
    sandbox.runGit('switch', '-qc', 'other');
    expect(launch(sandbox).stderr).toMatch(/base cannot be deployed, so using hatrack run/);
    expect(sandbox.runCliJson('status').profile).toBe('lean');
  });

  describe('in a subdirectory', () => {
    const GUARD_SOURCE = '[options]\ndefault = base\n[settings]\npermissions:\n  deny: ["Bash(git push *)"]\n';
    const FILES = { 'src/index.js': '' };

    test("of the main checkout, starts the client plainly, because the client reads the root's local settings", () => {
      const sandbox = createProject(GUARD_SOURCE, FILES);
      expect(launch(sandbox.inDirectory('src'), 'hello').stdout).toBe('hello\n');
    });

    test('of a linked worktree, uses run, unlike in the root of the worktree', () => {
      const sandbox = createProject(GUARD_SOURCE, FILES);
      sandbox.runGit('worktree', 'add', '-q', '../linked');
      expect(launch(sandbox.inDirectory('../linked/src')).stdout).toContain('--settings');
      expect(launch(sandbox.inDirectory('../linked'), 'hello').stdout).toBe('hello\n');
    });

    test('of a nested root, uses run', () => {
      const sandbox = createProject(GUARD_SOURCE, {
        [`app/${SOURCE_PATH}`]: '[memory:docs]\nDocs.\n',
        'app/src/a': '',
      });
      sandbox.inDirectory('app').runCli('deploy');
      expect(launch(sandbox.inDirectory('app/src')).stdout).toContain('--settings');
    });

    test('of a project outside git, uses run', () => {
      const sandbox = createProject(GUARD_SOURCE, { ...FILES, [SOURCE_PATH]: '[base]\nBase.\n' }, { git: false });
      sandbox.runCli('deploy');
      expect(launch(sandbox.inDirectory('src')).stdout).toContain('--settings');
    });
  });

  describe('outside git', () => {
    const DEFAULT_SOURCE = '[options]\ndefault = lean\n[memory:lean]\nLean.\n';

    test('uses run, and writes nothing in the directory', () => {
      const sandbox = createProject(`${DEFAULT_SOURCE}[agent:lean:helper]\nHelp.\n`, {}, { git: false });
      expect(launch(sandbox).stdout).toContain('--add-dir');
      expect(sandbox.list('.')).toEqual([]);
    });

    test('writes no file in the directory for an agent with hooks', () => {
      const agent = '---\nhooks:\n  Stop: [{hooks: [{type: command, command: "true"}]}]\n---\nHelp.\n';
      const sandbox = createProject(`${DEFAULT_SOURCE}[agent:lean:helper]\n${agent}`, {}, { git: false });
      launch(sandbox);
      expect(Object.keys(sandbox.readTree())).toEqual([]);
    });
  });

  test('reports a source error in one line, and starts the client', () => {
    const { stdout, stderr } = launch(createProject(`${USER_SOURCE}wen = branch:x\n`), 'hello');
    expect(stderr).toMatch(/^hatrack: starting Claude Code with the files as they are\. .*"wen".*\n$/);
    expect(stdout).toBe('hello\n');
  });

  describe("with an error in the project's source", () => {
    const GUARDED_SOURCE = `${USER_SOURCE}[settings:lean]\npermissions: {deny: ["Read(./.env)"]}\n`;
    const BROKEN_FILES = { [SOURCE_PATH]: '[broken:x]\n' };

    test("does not start the client without a guard of the user's source", () => {
      const { code, stdout, stderr } = launch(createProject(GUARDED_SOURCE, BROKEN_FILES), 'hello');
      expect(code).toBe(1);
      expect(stdout).toBe('');
      expect(stderr.replace(/\s+/g, ' ')).toMatch(/deny rule Read\(\.\/\.env\).*"broken".*command claude/);
    });

    test('starts the client if the guards are already deployed', () => {
      const sandbox = createProject(GUARDED_SOURCE);
      launch(sandbox);
      sandbox.write(BROKEN_FILES);
      expect(launch(sandbox, 'hello')).toMatchObject({ code: 0, stdout: 'hello\n' });
    });
  });

  test('gives the client its stdin and process id, and returns its exit code', async () => {
    const sandbox = installFakeClient(createProject(), 'cat; exit 7');
    expect(sandbox.exec('hatrack', ['launch'], { input: 'piped' })).toMatchObject({ code: 7, stdout: 'piped' });
    const launched = installFakeClient(sandbox, 'echo $$').start('hatrack', ['launch']);
    expect((await launched).stdout).toBe(`${launched.child.pid}\n`);
  });

  for (const [shell, start, activation, status] of [
    ['bash', 'bash --norc', 'eval "$(hatrack activate bash)"', '$?'],
    ['zsh', 'zsh -f', 'eval "$(hatrack activate zsh)"', '$?'],
    ['fish', 'fish --no-config', 'hatrack activate fish | source', '$status'],
  ]) {
    terminalTest.runIf(spawnSync(shell, ['--version']).status === 0)(`has the terminal in ${shell}`, async () => {
      const script = `trap 'exit 9' INT; test -t 0 && head -n 9 CLAUDE.local.md; echo "[$1]"; read line`;
      const terminal = openTerminal(installFakeClient(createProject(), script));
      await terminal.enter(`exec ${start}`);
      await terminal.enter(activation);
      await terminal.enter(`claude 'a b'; echo status=${status}`);
      await terminal.shows(/Active profile: lean.*\[a b\]/s);
      terminal.press('C-c');
      await terminal.shows('status=9');
    });
  }
});

describe('args', () => {
  const ARGS_SOURCE = `${USER_SOURCE}args = --model opus --add-dir "../a b" # comment\n`;

  test("come after a leading prompt and before the user's flags", () => {
    expect(launch(createProject(ARGS_SOURCE), 'hello', '-c').stdout).toBe(
      'hello\n--model\nopus\n--add-dir\n../a b\n-c\n',
    );
  });

  test('apply to run, which passes on the flags that it does not have', () => {
    const { stdout } = createProject(ARGS_SOURCE).runCliChecked('run', 'lean', '-c', '--effort', 'low', '--', '-p');
    expect(stdout).toMatch(/--model\nopus\n--add-dir\n..\/a b\n-c\n--effort\nlow\n-p\n$/);
  });

  test('cannot be set or inherited by the project', () => {
    const files = { [SOURCE_PATH]: '[profile:team]\nextends = lean\nargs = --verbose\n' };
    expect(createProject(ARGS_SOURCE, files).runCliChecked('run', 'team').stdout).not.toMatch(/--verbose|opus/);
  });

  test('of the personal source need trust', () => {
    const sandbox = createProject(USER_SOURCE, {}, { trusted: false });
    sandbox.write({ '.context.local.aictx': '[profile:lean]\nargs = -p hello\n' });
    expect(launch(sandbox)).toMatchObject({ stdout: '\n', stderr: expect.stringMatching(/args at .* are withheld/) });
  });
});
