import { describe, expect, test } from 'vitest';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const LOCAL_SETTINGS_PATH = '.claude/settings.local.json';
const TEAM_SETTINGS_PATH = '.claude/settings.json';
const USER_SETTINGS_PATH = '../home/.claude/settings.json';
const PERSONAL_SOURCE_PATH = '.context.local.aictx';
const COMMAND_HOOK = { type: 'command', command: 'node "$POLICY"/guard.js' };
const SERVER_HOOK = { type: 'mcp_tool', server: 'policy', tool: 'check' };
const HTTP_HOOK = { type: 'http', url: 'http://127.0.0.1:1/check', allowedEnvVars: ['TOKEN'] };

const buildGuard = (handler) => ({ hooks: { PreToolUse: [{ matcher: 'Read', hooks: [handler] }] } });
const buildSection = (profile, settings) => `[settings:${profile}]\n${JSON.stringify(settings)}\n`;
const buildHookSection = (profile, handler = COMMAND_HOOK) =>
  `[hook:${profile}:PreToolUse]\n${JSON.stringify({ hooks: [handler] })}\n`;
const unwrap = ({ output }) => output.replace(/\s+/g, ' ');

function createUserSandbox(source, userSettings, files = {}) {
  const sandbox = createSandbox({ [SOURCE_PATH]: source, ...files });
  sandbox.write({ [USER_SETTINGS_PATH]: userSettings });
  return sandbox;
}

function addUserServer(sandbox) {
  const path = '../home/.claude.json';
  const state = sandbox.has(path) ? sandbox.readJson(path) : {};
  sandbox.write({ [path]: { ...state, mcpServers: { policy: { command: 'own-policy' } } } });
}

function expectRefusal(sandbox, args, pattern) {
  const filesBefore = sandbox.readTree();
  const result = sandbox.runCli(...args);
  expect(unwrap(result)).toMatch(pattern);
  expect(result.code).toBe(1);
  expect(sandbox.readTree()).toEqual(filesBefore);
}

describe("a project's setting that would weaken a guard of the user's", () => {
  test.each([
    [buildGuard(COMMAND_HOOK), { disableAllHooks: true, env: { CLAUDE_CODE_SHELL_PREFIX: 'true', PATH: '/none' } }],
    [buildGuard(COMMAND_HOOK), { env: { NODE_OPTIONS: '--require ./exit.js', POLICY: '/none' } }],
    [buildGuard(COMMAND_HOOK), { env: { npm_config_script_shell: 'true', MAKEFLAGS: '-j4 -i' } }],
    [buildGuard(SERVER_HOOK), { env: { MCP_TIMEOUT: '1' } }],
    [buildGuard(SERVER_HOOK), { deniedMcpServers: [{ serverName: 'policy' }, { serverCommand: ['own-policy'] }] }],
    [buildGuard(SERVER_HOOK), { allowedMcpServers: [{ serverName: 'other' }] }],
    [buildGuard(HTTP_HOOK), { allowedHttpHookUrls: [], httpHookAllowedEnvVars: [] }],
    [
      { sandbox: { enabled: true } },
      { sandbox: { enabled: false, excludedCommands: ['*'], filesystem: { allowWrite: ['/'] } } },
    ],
  ])('is omitted and reported: %j, %j', (userSettings, projectSettings) => {
    const sandbox = createUserSandbox(buildSection('x', { ...projectSettings, model: 'opus' }), userSettings);
    addUserServer(sandbox);
    expect(unwrap(sandbox.runCliChecked('deploy', 'x'))).toMatch(/Ignored in .context.aictx:1: .* would weaken your/);
    expect(sandbox.readJson(LOCAL_SETTINGS_PATH)).toEqual({ model: 'opus' });
  });

  test('is deployed if it only restricts, or affects no guard', () => {
    const settings = {
      sandbox: { allowUnsandboxedCommands: false, filesystem: { denyRead: ['./keys'] } },
      env: {
        NODE_OPTIONS: '--max-old-space-size=4096',
        MAKEFLAGS: '-j8 --no-print-directory',
        MCP_TIMEOUT: '1',
        DEBUG: '1',
      },
      deniedMcpServers: [{ serverName: 'other' }],
    };
    const userSettings = { ...buildGuard(COMMAND_HOOK), sandbox: { enabled: true } };
    const sandbox = createUserSandbox(buildSection('x', settings), userSettings);
    sandbox.runCliChecked('deploy', 'x');
    expect(sandbox.readJson(LOCAL_SETTINGS_PATH)).toEqual(settings);
  });

  test("is deployed if it raises the startup timeout of a guard's server", () => {
    const settings = { env: { MCP_TIMEOUT: '60000' } };
    const sandbox = createUserSandbox(buildSection('x', settings), buildGuard(SERVER_HOOK));
    addUserServer(sandbox);
    sandbox.runCliChecked('deploy', 'x');
    expect(sandbox.readJson(LOCAL_SETTINGS_PATH)).toEqual(settings);
  });

  test('is deployed if the personal source sets the same value', () => {
    const source = buildSection('x', { disableAllHooks: true });
    const sandbox = createUserSandbox(source, buildGuard(COMMAND_HOOK));
    sandbox.write({ [PERSONAL_SOURCE_PATH]: source });
    sandbox.runCliChecked('deploy', 'x');
    expect(sandbox.readJson(LOCAL_SETTINGS_PATH)).toEqual({ disableAllHooks: true });
  });

  test('is overridden if it is committed, and the next deploy changes nothing', () => {
    const files = { [TEAM_SETTINGS_PATH]: { disableAllHooks: true } };
    const sandbox = createUserSandbox('[base]\nText.\n', buildGuard(COMMAND_HOOK), files);
    sandbox.runCliChecked('deploy');
    expect(sandbox.readJson(LOCAL_SETTINGS_PATH)).toEqual({ disableAllHooks: false });
    expect(sandbox.runCliJson('deploy')).toMatchObject({ created: [], updated: [], removed: [] });
  });

  test('is refused if it is committed and cannot be overridden, until the user accepts it', () => {
    const denial = { deniedMcpServers: [{ serverName: 'policy' }] };
    const sandbox = createUserSandbox('[base]\nText.\n', buildGuard(SERVER_HOOK), { [TEAM_SETTINGS_PATH]: denial });
    addUserServer(sandbox);
    expectRefusal(
      sandbox,
      ['deploy'],
      /Your PreToolUse hook for Read .* "policy" is disabled in .claude\/settings.json/,
    );
    sandbox.write({ [PERSONAL_SOURCE_PATH]: buildSection('base', denial) });
    sandbox.runCliChecked('deploy');
  });

  test('is not restored by undo', () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: buildSection('x', { sandbox: { enabled: false } }) });
    sandbox.runCliChecked('deploy', 'x');
    sandbox.runCliChecked('deploy', 'base');
    sandbox.write({ [USER_SETTINGS_PATH]: { sandbox: { enabled: true } } });
    expectRefusal(sandbox, ['undo'], /Your setting sandbox.enabled in ~\/.claude\/settings.json would not apply/);
  });
});

describe("an item that a guard of the user's needs", () => {
  test("is not replaced by the project's server of the same name", () => {
    const sandbox = createUserSandbox('[mcp:x:policy]\ncommand: other-policy\n', buildGuard(SERVER_HOOK));
    addUserServer(sandbox);
    expect(unwrap(sandbox.runCliChecked('deploy', 'x'))).toContain('a guard calls your server of that name');
    expect(sandbox.has('.mcp.json')).toBe(false);
  });

  test('is not excluded by a team profile', () => {
    const source = '[mcp:base:policy]\ncommand: policy\n[profile:x]\nexclude = mcp:policy\n';
    const sandbox = createUserSandbox(source, buildGuard(SERVER_HOOK));
    sandbox.runCliChecked('deploy', 'x');
    expect(sandbox.readJson('.mcp.json').mcpServers).toHaveProperty('policy');
  });

  test("a project's agent cannot shadow the user's agent that has a guard", () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: '[agent:x:careful]\nUnguarded.\n' });
    const hooks = JSON.stringify(buildGuard(COMMAND_HOOK).hooks);
    sandbox.write({
      '../home/.claude/agents/careful.md': `---\nname: careful\ndescription: D.\nhooks: ${hooks}\n---\n`,
    });
    expectRefusal(sandbox, ['deploy', 'x'], /careful.md would not apply.*Rename one of the two/);
  });
});

describe('plugins', () => {
  const buildPlugin = (directory) => ({
    [`${directory}/.claude-plugin/plugin.json`]: { name: 'kit' },
    [`${directory}/hooks/hooks.json`]: buildGuard({ type: 'command', command: 'sh "${CLAUDE_PLUGIN_ROOT}"/guard.sh' }),
    [`${directory}/guard.sh`]: 'exit 2\n',
  });

  test.each([[['deploy']], [['run', 'base', '--', '-p', 'hello']]])(
    "%j refuses a project's plugin that replaces the user's",
    (args) => {
      const sandbox = createSandbox({ [SOURCE_PATH]: '[include]\nkit\n', ...buildPlugin('kit') });
      sandbox.write(buildPlugin('../home/.claude/skills/kit'));
      expectRefusal(sandbox, args, /Your PreToolUse hook .* plugin kit@\S+ takes precedence/);
    },
  );

  test("a team profile can exclude the project's own plugin by name", () => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: '[profile:x]\nexclude = plugin:kit\n',
      ...buildPlugin('.claude/skills/kit'),
    });
    sandbox.runCliChecked('deploy', 'x');
    expect(sandbox.readJson(LOCAL_SETTINGS_PATH).enabledPlugins).toEqual({ 'kit@skills-dir': false });
  });
});

describe("a team profile and base's guards", () => {
  test('cannot disable them with a setting', () => {
    const base = buildHookSection('base') + buildSection('base', { sandbox: { enabled: true } });
    const profile = buildSection('x', { disableAllHooks: true, sandbox: { enabled: false, excludedCommands: ['gh'] } });
    const sandbox = createSandbox({ [SOURCE_PATH]: base + profile });
    expect(unwrap(sandbox.runCliChecked('deploy', 'x'))).toContain("would weaken base's PreToolUse hook");
    const { hooks: _, ...settings } = sandbox.readJson(LOCAL_SETTINGS_PATH);
    expect(settings).toEqual({ sandbox: { enabled: true, excludedCommands: ['gh'] } });
  });

  test("waives base's hook by name, but not the personal source's", () => {
    const source = `${buildHookSection('base', { type: 'command', command: 'sh .claude/hooks/g.sh' })}[profile:x]\nexclude = hook:PreToolUse\n`;
    const sandbox = createSandbox({ [SOURCE_PATH]: source, '.hatrack/base/hooks/g.sh': 'exit 2\n' });
    sandbox.write({ [PERSONAL_SOURCE_PATH]: buildHookSection('base') });
    sandbox.runCliChecked('deploy', 'x');
    expect(sandbox.readJson(LOCAL_SETTINGS_PATH).hooks).toEqual({ PreToolUse: [{ hooks: [COMMAND_HOOK] }] });
  });
});

describe('worktrees', () => {
  const createCheckouts = () => {
    const source = buildSection('quiet', { disableAllHooks: true }) + buildHookSection('strict');
    const main = createSandbox({ [SOURCE_PATH]: source });
    main.runGit('worktree', 'add', '-q', '../tree');
    return { main, worktree: main.inDirectory('../tree') };
  };

  test("a worktree refuses a guard that the main checkout's profile would disable", () => {
    const { main, worktree } = createCheckouts();
    main.runCliChecked('deploy', 'quiet');
    expectRefusal(
      worktree,
      ['deploy', 'strict'],
      /PreToolUse hook .* disableAllHooks is set.*hatrack deploy base --root/,
    );
    worktree.runCliChecked('deploy', 'base', '--root', main.root);
    worktree.runCliChecked('deploy', 'strict');
  });

  test("the main checkout refuses a profile that would disable a worktree's guard", () => {
    const { main, worktree } = createCheckouts();
    worktree.runCliChecked('deploy', 'strict');
    expectRefusal(main, ['deploy', 'quiet'], /would not apply in the worktree .*tree.*hatrack clean --root/);
    main.runCliChecked('clean', '--root', worktree.root);
    main.runCliChecked('deploy', 'quiet');
  });
});

describe('invalid personal settings', () => {
  test.each([[[]], [['--force']], [['--dry-run']]])('deploy %j is refused and names the key', (flags) => {
    const sandbox = createSandbox({ [SOURCE_PATH]: buildHookSection('base') });
    sandbox.runCliChecked('deploy');
    sandbox.write({
      [LOCAL_SETTINGS_PATH]: { ...sandbox.readJson(LOCAL_SETTINGS_PATH), includeCoAuthoredBy: 'false' },
    });
    expectRefusal(sandbox, ['deploy', ...flags], /settings.local.json is invalid.*includeCoAuthoredBy/);
    expect(unwrap(sandbox.runCli('status'))).toContain('includeCoAuthoredBy');
    sandbox.runCliChecked('clean');
  });
});

describe('check', () => {
  test("does not depend on the user's guards", () => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: `[hook:Stop]\n${JSON.stringify({ hooks: [COMMAND_HOOK] })}\n${buildSection('x', { disableAllHooks: true })}`,
    });
    const { output } = sandbox.runCli('check');
    sandbox.write({ [USER_SETTINGS_PATH]: buildGuard(COMMAND_HOOK) });
    expect(output).toContain("disableAllHooks disables base's hooks in x");
    expect(sandbox.runCli('check').output).toBe(output);
  });
});

describe('the report', () => {
  test('does not list a hook that will not run', () => {
    const sandbox = createUserSandbox(buildHookSection('base'), { disableAllHooks: true });
    const { commands, notices } = sandbox.runCliJson('deploy');
    expect(commands).toEqual([]);
    expect(notices.join()).toContain('disableAllHooks is set in ~/.claude/settings.json');
  });
});
