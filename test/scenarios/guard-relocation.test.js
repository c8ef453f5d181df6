import { renameSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { buildHook, buildHookSection } from '../support/fixtures.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const SETTINGS_PATH = '.claude/settings.local.json';
const USER_DIRECTORY = '../home/.config/hatrack';
const GUARD_COMMAND = 'sh "$CLAUDE_PROJECT_DIR"/.claude/hooks/g.sh';
const SERVER_GUARD = 'matcher: Bash\nhooks: [{type: mcp_tool, server: db, tool: check}]\n';

const unwrap = ({ output }) => output.replace(/\s+/g, ' ');
const listHandlers = (sandbox) => sandbox.readJson(SETTINGS_PATH).hooks.PreToolUse.flatMap(({ hooks }) => hooks);
const listExitCodes = (checkout, handlers) =>
  handlers.map(
    ({ command }) => checkout.exec('sh', ['-c', command], { env: { CLAUDE_PROJECT_DIR: checkout.root } }).code,
  );

describe('a guard hook outside the root', () => {
  test.each([GUARD_COMMAND, 'cd .claude/hooks && sh g.sh'])(
    "runs the root's script for %s if the start directory has another script of that name",
    (command) => {
      const sandbox = createSandbox({
        [SOURCE_PATH]: buildHookSection('base', command),
        '.hatrack/base/hooks/g.sh': 'exit 42\n',
        'api/.claude/hooks/g.sh': 'exit 0\n',
        'web/.claude/hooks/g.sh': 'exit 42\n',
      });
      sandbox.runCliChecked('deploy');
      const handlers = listHandlers(sandbox);
      expect(listExitCodes(sandbox.inDirectory('api'), handlers)).toEqual([0, 42]);
      expect(listExitCodes(sandbox.inDirectory('web'), handlers)).toEqual([42, 0]);
    },
  );

  test('runs once in a project that has moved', () => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: buildHookSection('base', GUARD_COMMAND),
      '.hatrack/base/hooks/g.sh': 'exit 42\n',
    });
    sandbox.runCliChecked('deploy');
    const handlers = listHandlers(sandbox);
    renameSync(sandbox.root, sandbox.path('../moved'));
    expect(listExitCodes(sandbox.inDirectory('../moved'), handlers)).toEqual([42, 0]);
  });

  test('runs in a start directory that has only the first of its scripts', () => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: buildHookSection('base', 'sh .claude/hooks/log.sh && sh .claude/hooks/g.sh'),
      '.hatrack/base/hooks/log.sh': 'exit 0\n',
      '.hatrack/base/hooks/g.sh': 'exit 42\n',
      'api/.claude/hooks/log.sh': 'exit 0\n',
    });
    sandbox.runCliChecked('deploy');
    expect(listExitCodes(sandbox.inDirectory('api'), listHandlers(sandbox))).toContain(42);
  });

  test('has an absolute form of its `if`, which runs only in a subdirectory', () => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: `[hook:PreToolUse]\nhooks: [{type: command, if: "Edit(/api/db/**)", command: "sh .claude/hooks/g.sh"}]\n`,
      '.hatrack/base/hooks/g.sh': 'exit 42\n',
      'api/index.js': '',
    });
    sandbox.runGit('worktree', 'add', '-q', '../tree');
    sandbox.runCliChecked('deploy');
    const handlers = listHandlers(sandbox).filter((handler) => handler.if === `Edit(/${sandbox.root}/api/db/**)`);
    expect(listExitCodes(sandbox.inDirectory('api'), handlers)).toEqual([42]);
    expect(listExitCodes(sandbox, handlers)).toEqual([0]);
    expect(listExitCodes(sandbox.inDirectory('../tree'), handlers)).toEqual([0]);
  });

  test('is reported as changed if a deploy replaces its entry', () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: buildHookSection('base', 'exit 2') });
    sandbox.runCliChecked('deploy');
    sandbox.replace(SOURCE_PATH, 'exit 2', 'false');
    const output = unwrap(sandbox.runCli('deploy'));
    expect(output).toContain('changes hook PreToolUse');
    expect(output).not.toContain('removes');
  });

  test('has its server in the local scope for worktrees, and in .mcp.json for a project that moves', () => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: `[mcp:db]\ncommand: db\n[mcp:logs]\ncommand: logs\n[hook:PreToolUse]\n${SERVER_GUARD}`,
    });
    sandbox.runCliChecked('deploy');
    expect(sandbox.readJson('../home/.claude.json').projects[sandbox.root].mcpServers).toEqual({
      db: { command: 'db' },
    });
    expect(sandbox.readJson('.mcp.json').mcpServers).toEqual({ db: { command: 'db' }, logs: { command: 'logs' } });
  });

  test.each([
    [true, 'an absolute copy'],
    [false, 'no copy'],
  ])('has, if trust is %s, %s of a committed server with relative paths', (trusted) => {
    const server = '[mcp:db]\ncommand: node\nargs: [./tools/db.js, --rules=rules.json, a/b]\n';
    const files = { 'tools/db.js': '', 'rules.json': '', '../home/.claude.json': { projects: {} } };
    const source = `[options]\ncommit = all\n${server}[hook:PreToolUse]\n${SERVER_GUARD}`;
    const sandbox = createSandbox({ ...files, [SOURCE_PATH]: source }, { trusted });
    sandbox.runCliChecked('deploy');
    expect(sandbox.readJson('../home/.claude.json').projects[sandbox.root]?.mcpServers.db.args).toEqual(
      trusted ? [sandbox.path('tools/db.js'), `--rules=${sandbox.path('rules.json')}`, 'a/b'] : undefined,
    );
  });

  test('finds the project files that it, its script or its interpreter reads', () => {
    const commands = [
      '"$CLAUDE_PROJECT_DIR"/.claude/hooks/data.sh',
      '"$CLAUDE_PROJECT_DIR"/.claude/hooks/include.sh',
      'grep -qs deny "$CLAUDE_PROJECT_DIR"/policy/rules && exit 42',
      'grep -qs deny policy/rules && exit 42',
      'sh scripts/g.sh',
      'sh -c \'"$CLAUDE_PROJECT_DIR"/.claude/hooks/g.sh\'',
    ];
    const sandbox = createSandbox({
      [SOURCE_PATH]: commands.map((command) => buildHookSection('base', command)).join(''),
      '.hatrack/base/hooks/data.sh': '#!/bin/sh\ngrep -qs deny "$CLAUDE_PROJECT_DIR"/policy/rules && exit 42\n',
      '.hatrack/base/hooks/include.sh': '#!/bin/sh\nsh "$CLAUDE_PROJECT_DIR"/.claude/hooks/g.sh\n',
      '.hatrack/base/hooks/g.sh': '#!/bin/sh\nexit 42\n',
      'policy/rules': 'deny\n',
      'scripts/g.sh': 'exit 42\n',
      'api/scripts/g.sh': 'exit 0\n',
    });
    sandbox.runGit('worktree', 'add', '-q', '../tree');
    sandbox.runCliChecked('deploy');
    for (const directory of ['.', 'api', '../tree', '../tree/api']) {
      const exitCodes = listExitCodes(sandbox.inDirectory(directory), listHandlers(sandbox));
      expect
        .soft(
          exitCodes.filter((code) => code === 42),
          directory,
        )
        .toHaveLength(commands.length);
    }
  });

  test("gets the top level of its worktree as the project directory, and runs the root's script", () => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: buildHookSection('base', GUARD_COMMAND),
      '.hatrack/base/hooks/g.sh': 'printf %s "$CLAUDE_PROJECT_DIR"\n',
      'api/index.js': '',
    });
    sandbox.runGit('worktree', 'add', '-q', '../tree');
    sandbox.runCliChecked('deploy');
    const checkout = sandbox.inDirectory('../tree/api');
    const options = { env: { CLAUDE_PROJECT_DIR: checkout.root } };
    expect(checkout.exec('sh', ['-c', listHandlers(sandbox)[1].command], options).stdout).toBe(sandbox.path('../tree'));
  });
});

describe("a guard hook in an agent's frontmatter", () => {
  test("runs the root's script in a subdirectory, with the hook's input and only for that agent", () => {
    const sandbox = createSandbox({
      '.hatrack/base/agents/file-name.md': `---\nname: reader\nhooks:\n  PreToolUse:\n    - ${JSON.stringify(buildHook(GUARD_COMMAND))}\n---\nText.\n`,
      '.hatrack/base/hooks/g.sh': 'grep -q DROP && exit 42\n',
      [SOURCE_PATH]: '',
      'api/index.js': '',
    });
    sandbox.runCliChecked('deploy');
    const [{ command }] = listHandlers(sandbox);
    const getExitCode = (checkout, agentType) =>
      checkout.exec('sh', ['-c', command], {
        env: { CLAUDE_PROJECT_DIR: checkout.root },
        input: JSON.stringify({ agent_type: agentType, tool_input: { command: 'DROP' } }),
      }).code;
    expect(getExitCode(sandbox.inDirectory('api'), 'reader')).toBe(42);
    expect(getExitCode(sandbox.inDirectory('api'), 'writer')).toBe(0);
    expect(getExitCode(sandbox, 'reader')).toBe(0);
  });
});

describe("a project's script that a guard hook of the user's runs", () => {
  const files = { [SOURCE_PATH]: '[x]\nText.\n[y]\nText.\n', '.hatrack/x/hooks/g.sh': 'exit 2\n' };

  test.each([
    [SETTINGS_PATH, { hooks: { PreToolUse: [buildHook(GUARD_COMMAND)] } }],
    [`${USER_DIRECTORY}/${SOURCE_PATH}`, buildHookSection('base', GUARD_COMMAND)],
  ])('is not removed by a switch if the hook is in %s', (path, content) => {
    const sandbox = createSandbox({ ...files, [path]: content });
    sandbox.runCliChecked('deploy', 'x');
    expect(unwrap(sandbox.runCli('deploy', 'y'))).toContain('runs .claude/hooks/g.sh, which this change removes');
    expect(sandbox.has('.claude/hooks/g.sh')).toBe(true);
    sandbox.write({ '.hatrack.local/base/hooks/g.sh': 'exit 2\n' });
    sandbox.runCliChecked('deploy', 'y');
    sandbox.runCliChecked('clean');
  });

  test('is removed if the hook tests whether it exists', () => {
    const hook = buildHook('[ ! -e .claude/hooks/g.sh ] || sh .claude/hooks/g.sh');
    const sandbox = createSandbox({ ...files, [SETTINGS_PATH]: { hooks: { PreToolUse: [hook] } } });
    sandbox.runCliChecked('deploy', 'x');
    sandbox.runCliChecked('deploy', 'y');
    expect(sandbox.has('.claude/hooks/g.sh')).toBe(false);
  });
});

describe('a relative path in the sandbox settings', () => {
  test('names the same credential file in a workspace as in the root', () => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: `[options]\ncommit = all\nworkspaces = api\n[settings]\nsandbox: {credentials: {files: [{path: ./key, mode: deny}]}}\n`,
      'api/index.js': '',
    });
    sandbox.runCliChecked('deploy');
    expect(sandbox.readJson('api/.claude/settings.json').sandbox.credentials.files).toEqual([
      { path: '../key', mode: 'deny' },
    ]);
  });
});

describe('the claude function in a subdirectory of a worktree without a deploy', () => {
  test.each([
    ['permissions: {deny: ["Read(./.env)"]}', 'run', 'start'],
    ['sandbox: {filesystem: {denyRead: [secrets]}}', 'run', 'run'],
    ['permissions: {deny: [WebFetch]}', 'start', 'start'],
  ])('with %s chooses %s beside the checkout and %s under .claude/worktrees', (settings, ...expectedActions) => {
    const sandbox = createSandbox({ [SOURCE_PATH]: `[settings:x]\n${settings}\n`, 'api/index.js': '' });
    sandbox.runCliChecked('deploy', 'x');
    const getAction = (path) => sandbox.inDirectory(path).runCliJson('launch', '--dry-run').action;
    for (const [index, path] of ['../tree', '.claude/worktrees/task'].entries()) {
      sandbox.runGit('worktree', 'add', '-q', path);
      expect(getAction(`${path}/api`), path).toBe(expectedActions[index]);
      expect(getAction(path), path).toBe('start');
    }
  });
});

describe("the local-scope copy of a guard's server", () => {
  function createCheckouts() {
    const source = `[mcp:x:db]\ncommand: x\n[hook:x:PreToolUse]\n${SERVER_GUARD}[mcp:y:db]\ncommand: y\n`;
    const sandbox = createSandbox({ [SOURCE_PATH]: source });
    sandbox.runGit('worktree', 'add', '-q', '../tree');
    return [sandbox, sandbox.inDirectory('../tree')];
  }

  test("refuses the later deploy if it would replace another server in a worktree's profile", () => {
    const [main, worktree] = createCheckouts();
    worktree.runCliChecked('deploy', 'y');
    expect(unwrap(main.runCli('deploy', 'x'))).toContain('would replace the server db');
    worktree.runCliChecked('deploy', 'x');
    main.runCliChecked('deploy', 'x');
    expect(unwrap(worktree.runCli('deploy', 'y'))).toContain('would replace the server db');
  });

  test('can be edited while both checkouts have it', () => {
    const checkouts = createCheckouts();
    for (const checkout of checkouts) checkout.runCliChecked('deploy', 'x');
    for (const checkout of checkouts) {
      checkout.replace(SOURCE_PATH, 'command: x', 'command: edited');
      expect(checkout.runCli('deploy', 'x').code).toBe(0);
    }
  });
});

describe('the trust hint', () => {
  test('repeats --root', () => {
    const sandbox = createSandbox({ [`sub/${SOURCE_PATH}`]: '[mcp:db]\ncommand: db\n' }, { trusted: false });
    expect(sandbox.runCli('deploy', '--root', 'sub').output).toContain('hatrack deploy --auto --trust --root sub\n');
  });
});

describe('plugin build', () => {
  test("uses the plugin's names for its servers and their tools", () => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: [
        '[mcp:ops:db]\ncommand: db',
        `[hook:ops:PreToolUse]\n${SERVER_GUARD}`,
        '[hook:ops:PreToolUse]\nmatcher: mcp__db__drop|mcp__db2__drop|mcp__db.*',
        'hooks: [{type: mcp_tool, server: other, tool: check}]',
        '[agent:ops:dba]\n---\ndisallowedTools: mcp__db\n---\nText.',
        '[skill:ops:migrate]\n---\nhooks:\n  PreToolUse:\n    - hooks:\n        - type: mcp_tool\n          server: db',
        '          tool: check\n---\nserver: db\n',
      ].join('\n'),
      '.hatrack/ops/hooks/g.sh': 'grep -q mcp__db__drop && exit 2\n',
    });
    sandbox.runCliChecked('plugin', 'build', 'ops', '--out', '../plugin');
    expect(sandbox.readJson('../plugin/hooks/hooks.json').hooks.PreToolUse).toMatchObject([
      { hooks: [{ server: 'plugin:ops:db' }] },
      { matcher: 'mcp__plugin_ops_db__drop|mcp__db2__drop|mcp__plugin_ops_db.*', hooks: [{ server: 'other' }] },
    ]);
    expect(sandbox.read('../plugin/agents/dba.md')).toContain('disallowedTools: mcp__plugin_ops_db\n');
    expect(sandbox.read('../plugin/skills/migrate/SKILL.md')).toMatch(/ server: plugin:ops:db\n.*\nserver: db\n/s);
    expect(sandbox.read('../plugin/hooks/g.sh')).toContain('mcp__plugin_ops_db__drop');
  });

  test("refuses a guard whose matcher has a server's name in a group", () => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: `[mcp:ops:db]\ncommand: db\n[hook:ops:PreToolUse]\nmatcher: mcp__(db|cache)__.*\nhooks: [{type: command, command: exit 2}]\n`,
    });
    expect(unwrap(sandbox.runCli('plugin', 'build', 'ops'))).toContain('would not match the tools of the server db');
  });

  test('refuses a guard whose wrapper runs a script of the plugin', () => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: buildHookSection('ops', 'sh wrapper.sh'),
      'wrapper.sh': `${GUARD_COMMAND}\n`,
      '.hatrack/ops/hooks/g.sh': 'exit 2\n',
    });
    expect(unwrap(sandbox.runCli('plugin', 'build', 'ops'))).toContain('would not find .claude/hooks/g.sh');
  });
});
