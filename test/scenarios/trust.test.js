import { describe, expect, test } from 'vitest';
import { buildHook, LOCAL_SETTINGS_PATH, listLocalServers } from '../support/fixtures.js';
import { buildGuardHooks, buildSkill, findDeployedPluginPath, USER_DIRECTORY } from '../support/includes.js';
import { createSandbox, PROJECT_ROOT, SOURCE_PATH } from '../support/sandbox.js';
import { openTerminal, terminalTest, writeOnboardedClientState } from '../support/terminal.js';

const TEAM_SETTINGS_PATH = '.claude/settings.json';
const CLIENT_STATE_PATH = '../home/.claude.json';
const SOURCE = `[work]
Work carefully.

[command:work:ship]
Ship it.

[settings:work]
model: opus
permissions: {allow: [Bash], deny: [WebFetch]}

[mcp:work:db]
{"command": "db-server", "args": ["--rw"]}
`;
const WITHHELD = [
  { kind: 'setting', name: 'permissions.allow Bash' },
  { kind: 'server', name: 'db' },
];

function createUntrustedSandbox(source = SOURCE, files = {}, options = {}) {
  return createSandbox({ [SOURCE_PATH]: source, ...files }, { trusted: false, ...options });
}

function listWithheld(sandbox, ...flags) {
  return sandbox.runCliJson('deploy', 'work', ...flags).withheld;
}

function addWorktree(sandbox) {
  sandbox.runGit('worktree', 'add', '-q', '../second');
  return sandbox.inDirectory('../second');
}

describe('a deploy in an untrusted project', () => {
  test('writes text, items and guards, but no grants', () => {
    const sandbox = createUntrustedSandbox();
    expect(listWithheld(sandbox)).toEqual(WITHHELD);
    expect(sandbox.readJson(LOCAL_SETTINGS_PATH)).toEqual({ model: 'opus', permissions: { deny: ['WebFetch'] } });
    expect(sandbox.has('.mcp.json')).toBe(false);
    expect(sandbox.read('CLAUDE.local.md')).toContain('Work carefully.');
    expect(sandbox.read('.claude/commands/ship.md')).toContain('Ship it.');
  });

  test('reports the unset variables of a server only once the server is no longer withheld', () => {
    const sandbox = createUntrustedSandbox(SOURCE.replace('--rw', '${DB_TOKEN}'));
    expect(sandbox.runCliJson('deploy', 'work').notices.join()).not.toContain('needs DB_TOKEN');
    expect(sandbox.runCliJson('deploy', 'work', '--trust').notices.join()).toContain('needs DB_TOKEN');
  });

  test('names what it withheld, as does status', () => {
    const sandbox = createUntrustedSandbox();
    const notice = /Withheld[^:]*:\s+permissions.allow\s+Bash,\s+server\s+db.*hatrack deploy work --trust/s;
    expect(sandbox.runCliChecked('deploy', 'work').stdout).toMatch(notice);
    expect(sandbox.runCliChecked('status').stdout).toMatch(notice);
  });

  test('suggests a command that keeps the selection automatic', () => {
    const sandbox = createUntrustedSandbox();
    sandbox.write({ [`${USER_DIRECTORY}/${SOURCE_PATH}`]: '[profile:work]\nwhen = branch:main\n' });
    expect(sandbox.runCliChecked('deploy').stdout).toContain('hatrack deploy --auto --trust');
  });

  test('withholds plugins, language servers and the manifest of a skill that is a plugin', () => {
    const sandbox = createUntrustedSandbox(
      '[include]\n./vendor/kit\n\n[lsp:work:ts]\n{"command": "tsls", "extensionToLanguage": {".ts": "typescript"}}\n',
      {
        'vendor/kit/.claude-plugin/plugin.json': { name: 'kit' },
        'vendor/kit/skills/a/SKILL.md': buildSkill('a'),
        '.hatrack/work/skills/tool/SKILL.md': buildSkill('tool'),
        '.hatrack/work/skills/tool/.claude-plugin/plugin.json': { name: 'tool' },
      },
    );
    expect(
      listWithheld(sandbox)
        .map(({ name }) => name)
        .sort(),
    ).toEqual(['kit', 'tool', 'ts']);
    expect(Object.keys(sandbox.readTree('.claude'))).toEqual(['skills/tool/SKILL.md']);
    sandbox.runCliChecked('deploy', '--trust');
    expect(sandbox.has(findDeployedPluginPath(sandbox, 'skills/a/SKILL.md'))).toBe(true);
  });

  test("applies the user's own grants, including those that the project replaces", () => {
    const sandbox = createUntrustedSandbox(`${SOURCE}\n[settings:work]\npermissions: {defaultMode: acceptEdits}\n`, {
      [`${USER_DIRECTORY}/${SOURCE_PATH}`]:
        '[mcp:db]\n{"command": "my-db"}\n\n[settings]\npermissions: {allow: [Read], defaultMode: plan}\n',
    });
    sandbox.runCliChecked('deploy', 'work');
    expect(sandbox.readJson('.mcp.json').mcpServers).toEqual({ db: { command: 'my-db' } });
    expect(sandbox.readJson(LOCAL_SETTINGS_PATH).permissions).toMatchObject({ allow: ['Read'], defaultMode: 'plan' });
  });

  test('writes the same team files as in a trusted project, and check passes', () => {
    const sandbox = createUntrustedSandbox(
      `[options]\ncommit = all\n${SOURCE.replaceAll(':work', '')}\n[mcp:work:logs]\n{"command": "logs"}\n`,
    );
    expect(listWithheld(sandbox)).toEqual([{ kind: 'server', name: 'logs' }]);
    expect(listLocalServers(sandbox)).toEqual([]);
    sandbox.commit();
    sandbox.runCliChecked('check');
    sandbox.runCliChecked('deploy', '--trust');
    expect(sandbox.getGitStatus()).toBe('');
    expect(listLocalServers(sandbox)).toEqual(['logs']);
  });

  test.each([
    [
      'server db',
      `${SOURCE}\n[hook:work:PreToolUse]\n{"hooks": [{"type": "mcp_tool", "server": "db", "tool": "check"}]}\n`,
    ],
    ['plugin kit', '[include]\n./vendor/kit\n\n[work]\nWork.\n'],
    [
      'env.POLICY',
      `[settings:work]\nenv: {POLICY: strict}\n\n[hook:work:PreToolUse]\n${JSON.stringify(buildHook('check "$POLICY"'))}\n`,
    ],
  ])('is refused if a guard needs the withheld %s', (grant, source) => {
    const sandbox = createUntrustedSandbox(source, {
      'vendor/kit/.claude-plugin/plugin.json': { name: 'kit' },
      'vendor/kit/hooks/hooks.json': buildGuardHooks('exit 2'),
    });
    const filesBefore = sandbox.readAllFiles();
    const { code, stderr } = sandbox.runCli('deploy', 'work');
    expect(code).toBe(1);
    expect(stderr).toContain(`A guard needs ${grant}`);
    expect(sandbox.readAllFiles()).toEqual(filesBefore);
    sandbox.runCliChecked('status');
    expect(listWithheld(sandbox, '--trust')).toEqual([]);
  });

  test('removes the grants of an earlier deploy', () => {
    const sandbox = createUntrustedSandbox();
    sandbox.runCliChecked('deploy', 'work', '--trust');
    sandbox.remove('../home/.local/state/hatrack/trusted');
    sandbox.runCliChecked('deploy');
    expect(sandbox.readJson(LOCAL_SETTINGS_PATH).permissions).toEqual({ deny: ['WebFetch'] });
  });
});

describe('trust', () => {
  test('from --trust lasts, and covers the worktrees', () => {
    const sandbox = createUntrustedSandbox();
    sandbox.runCliChecked('deploy', '--trust');
    expect(listWithheld(sandbox)).toEqual([]);
    expect(sandbox.readJson(LOCAL_SETTINGS_PATH).permissions.allow).toEqual(['Bash']);
    expect(listWithheld(addWorktree(sandbox))).toEqual([]);
  });

  test.each([
    ['a submodule', ['-c', 'protocol.file.allow=always', 'submodule', 'add', '-q']],
    ['a clone with a separate git directory', ['clone', '-q', '--separate-git-dir', '../clone.git']],
  ])('covers the worktrees of %s until it is revoked', (_, gitArguments) => {
    const sandbox = createUntrustedSandbox();
    sandbox.runGit(...gitArguments, sandbox.root, 'clone');
    const clone = sandbox.inDirectory('clone');
    const worktree = addWorktree(clone);
    sandbox.runCliChecked('deploy', '--trust');
    expect(listWithheld(worktree, '--dry-run')).toEqual(WITHHELD);
    clone.runCliChecked('deploy', '--trust');
    expect(listWithheld(worktree, '--dry-run')).toEqual([]);
    sandbox.remove('../home/.local/state/hatrack/trusted');
    expect(listWithheld(worktree, '--dry-run')).toEqual(WITHHELD);
    sandbox.write({
      [CLIENT_STATE_PATH]: { projects: { [`${sandbox.root}/clone`]: { hasTrustDialogAccepted: true } } },
    });
    expect(listWithheld(worktree, '--dry-run')).toEqual([]);
  });

  test('is not recorded by a dry run', () => {
    const sandbox = createUntrustedSandbox();
    expect(listWithheld(sandbox, '--trust', '--dry-run')).toEqual([]);
    expect(listWithheld(sandbox)).toEqual(WITHHELD);
  });

  test("from the client's dialog is read only once", () => {
    const sandbox = createUntrustedSandbox();
    writeOnboardedClientState(sandbox);
    expect(listWithheld(sandbox)).toEqual([]);
    sandbox.remove(CLIENT_STATE_PATH);
    expect(listWithheld(sandbox)).toEqual([]);
  });

  test("does not come from the client's dialog for a parent directory", () => {
    const sandbox = createUntrustedSandbox();
    const projects = {
      [sandbox.scratch]: { hasTrustDialogAccepted: true },
      [sandbox.root]: { hasTrustDialogAccepted: false },
    };
    sandbox.write({ [CLIENT_STATE_PATH]: { projects } });
    expect(listWithheld(sandbox)).toEqual(WITHHELD);
  });

  test('does not extend to a directory whose .git file points into the trusted repository', () => {
    const sandbox = createUntrustedSandbox();
    sandbox.runCliChecked('deploy', '--trust');
    const worktree = addWorktree(sandbox);
    sandbox.write({ '../download/.git': worktree.read('.git'), [`../download/${SOURCE_PATH}`]: SOURCE });
    expect(listWithheld(sandbox.inDirectory('../download'), '--dry-run')).toEqual(WITHHELD);
  });

  test('does not extend to a copy of the directory', () => {
    const sandbox = createUntrustedSandbox(SOURCE, {}, { git: false });
    sandbox.runCliChecked('deploy', '--trust');
    sandbox.exec('cp', ['-R', '.', '../copy']);
    expect(listWithheld(sandbox.inDirectory('../copy'))).toEqual(WITHHELD);
  });

  test.each(['init', 'import'])('comes from an %s that creates the source', (command) => {
    const sandbox = createSandbox({ 'CLAUDE.md': 'Ours.\n' }, { trusted: false });
    sandbox.runCliChecked(command);
    sandbox.append(SOURCE_PATH, `\n${SOURCE}`);
    expect(listWithheld(sandbox)).toEqual([]);
  });

  test.each([[['init', '--local']], [['import']]])('does not come from %j beside an existing source', (args) => {
    const sandbox = createUntrustedSandbox(SOURCE, { 'CLAUDE.md': 'Ours.\n' });
    sandbox.runCliChecked(...args);
    expect(listWithheld(sandbox)).toEqual(WITHHELD);
  });

  test("comes from the library's `trust` option", () => {
    const sandbox = createUntrustedSandbox();
    const script = `const { load, plan, apply } = require(${JSON.stringify(`${PROJECT_ROOT}/dist/index.cjs`)});
    console.log(JSON.stringify(plan(load(), { profile: 'work' }).withheld));
    apply(plan(load(), { trust: true }));`;
    expect(JSON.parse(sandbox.exec('node', ['-e', script]).stdout)).toEqual(WITHHELD);
    expect(listWithheld(sandbox)).toEqual([]);
  });

  terminalTest('comes from one question on a terminal, which lists the grants', async () => {
    const sandbox = createUntrustedSandbox();
    const terminal = openTerminal(sandbox);
    await terminal.enter('hatrack deploy work');
    await terminal.shows(/permissions.allow Bash\s+server db: db-server --rw.*Trust /s);
    terminal.press('n');
    await terminal.shows(/Withheld.*\$ *\n/s);
    expect(sandbox.has('.mcp.json')).toBe(false);

    await terminal.enter('clear; hatrack deploy');
    await terminal.shows(/^\s*This project's profiles grant.*Trust /s);
    terminal.press('y');
    await terminal.shows(/Deployed work/);
    expect(sandbox.readJson(LOCAL_SETTINGS_PATH).permissions.allow).toEqual(['Bash']);
  });
});

describe('local settings under commit = all', () => {
  const settings = {
    permissions: { allow: ['Bash'], deny: ['WebFetch'], additionalDirectories: ['../lib'] },
    sandbox: { enabled: true, excludedCommands: ['docker'] },
    env: { POLICY: 'strict', OTHER: '1' },
    hooks: { PreToolUse: [buildHook('check "$POLICY"')], PostToolUse: [buildHook('format')] },
  };
  const source = `[options]\ncommit = all\n\n[settings]\n${JSON.stringify(settings)}\n`;

  test("contain only the team's guards, and the variables that those name", () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: source });
    sandbox.runCliChecked('deploy');
    expect(sandbox.readJson(TEAM_SETTINGS_PATH)).toEqual(settings);
    expect(sandbox.readJson(LOCAL_SETTINGS_PATH)).toEqual({
      permissions: { deny: ['WebFetch'] },
      sandbox: { enabled: true },
      env: { POLICY: 'strict' },
      hooks: { PreToolUse: settings.hooks.PreToolUse },
    });
  });

  test('contain an allow rule that the user source also has', () => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: source,
      [`${USER_DIRECTORY}/${SOURCE_PATH}`]: '[settings]\npermissions: {allow: [Bash]}\n',
    });
    sandbox.runCliChecked('deploy');
    expect(sandbox.readJson(LOCAL_SETTINGS_PATH).permissions.allow).toEqual(['Bash']);
  });
});
