// Guards together with automatic selection, the claude function, `only`, worktrees and `diff --base`.
import { describe, expect, test } from 'vitest';
import { captureLaunch, installFakeClient } from '../support/fake-client.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const LOCAL_SETTINGS_PATH = '.claude/settings.local.json';
const USER_SETTINGS_PATH = '../home/.claude/settings.json';
const USER_SOURCE_PATH = '../home/.config/hatrack/.context.aictx';
const GUARD_HOOK = { hooks: { PreToolUse: [{ hooks: [{ type: 'command', command: 'guard' }] }] } };
const INVALID_SECTION = '[settings:broken]\n{\n';

const buildSection = (profile, settings) => `[settings:${profile}]\n${JSON.stringify(settings)}\n`;

function expectRefusal(checkout, args, pattern) {
  const { output, code } = checkout.runCli(...args);
  expect(output.replace(/\s+/g, ' ')).toMatch(pattern);
  expect(code).toBe(1);
}

describe('a plugin that a plugin with a guard depends on', () => {
  const buildPlugins = (directory, dependency = 'lib') => ({
    [`${directory}/kit/.claude-plugin/plugin.json`]: { name: 'kit', dependencies: [dependency] },
    [`${directory}/kit/hooks/hooks.json`]: GUARD_HOOK,
    [`${directory}/lib/.claude-plugin/plugin.json`]: { name: 'lib', dependencies: ['core'] },
    [`${directory}/core/.claude-plugin/plugin.json`]: { name: 'core' },
    [`${directory}/other/.claude-plugin/plugin.json`]: { name: 'other' },
  });
  const names = ['kit', 'lib', 'core', 'other'];

  function createMarketplaceSandbox(source, installedNames = names, files = {}) {
    const plugins = names.map((name) => ({ name, source: `./${name}` }));
    const sandbox = createSandbox({ [SOURCE_PATH]: source, ...files });
    sandbox.write({
      ...buildPlugins('../market'),
      '../market/.claude-plugin/marketplace.json': { name: 'market', owner: { name: 'owner' }, plugins },
      [USER_SETTINGS_PATH]: {
        extraKnownMarketplaces: { market: { source: { source: 'directory', path: sandbox.path('../market') } } },
        enabledPlugins: Object.fromEntries(installedNames.map((name) => [`${name}@market`, true])),
      },
    });
    return installFakeClient(sandbox);
  }

  test.each([
    '[profile:x]\nonly =\n',
    '[profile:x]\nexclude = plugin:core, plugin:other\n',
    buildSection('x', { enabledPlugins: { 'core@market': false, 'other@market': false } }),
  ])('stays enabled under %j', (source) => {
    const sandbox = createMarketplaceSandbox(source);
    expect(Object.keys(captureLaunch(sandbox, 'x').settings.enabledPlugins)).not.toContain('core@market');
    sandbox.runCliChecked('deploy', 'x');
    expect(sandbox.readJson(LOCAL_SETTINGS_PATH).enabledPlugins).toEqual({ 'other@market': false });
  });

  test("is disabled if the user's own source names it", () => {
    const sandbox = createMarketplaceSandbox('[x]\nText.\n');
    sandbox.write({ [USER_SOURCE_PATH]: '[profile:x]\nexclude = plugin:core\n' });
    sandbox.runCliChecked('deploy', 'x');
    expect(sandbox.readJson(LOCAL_SETTINGS_PATH).enabledPlugins).toEqual({ 'core@market': false });
  });

  test('stays enabled if the plugin with the guard is included', () => {
    const source = '[include]\nvendor/kit\n[profile:x]\nonly =\n';
    const sandbox = createMarketplaceSandbox(source, names.slice(1), buildPlugins('vendor', 'lib@market'));
    sandbox.runCliChecked('deploy', 'x');
    const toggles = Object.entries(sandbox.readJson(LOCAL_SETTINGS_PATH).enabledPlugins);
    expect(toggles.filter(([, isEnabled]) => !isEnabled)).toEqual([['other@market', false]]);
  });

  test('is exempt from a wildcard if both are included', () => {
    const source = `[include]\n${names.map((name) => `vendor/${name}\n`).join('')}[profile:x]\nexclude = plugin:*\n`;
    const sandbox = createSandbox({ [SOURCE_PATH]: source, ...buildPlugins('vendor') });
    sandbox.runCliChecked('deploy', 'x');
    const ids = Object.keys(sandbox.readJson(LOCAL_SETTINGS_PATH).enabledPlugins);
    expect(ids.map((id) => id.split('@')[0]).sort()).toEqual(['core', 'kit', 'lib']);
  });
});

describe("the project's default profile", () => {
  test("does not replace the user's default that has a guard", () => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: '[options]\ndefault = open\n[open]\nText.\n',
      [USER_SOURCE_PATH]: `[options]\ndefault = safe\n${buildSection('safe', GUARD_HOOK)}`,
    });
    expect(sandbox.runCliJson('deploy').profile).toBe('safe');
  });
});

describe('the claude function, after an error in the source of the project', () => {
  const launchArguments = ['launch', '--', '-p', 'hello'];

  function createDeployedSandbox(source, files) {
    const sandbox = installFakeClient(createSandbox({ [SOURCE_PATH]: source, 'api/index.js': '', ...files }));
    sandbox.runCliChecked('deploy', 'x');
    sandbox.append(SOURCE_PATH, INVALID_SECTION);
    return sandbox;
  }

  test("does not start if the deployed profile disables a hook of the user's, unless the user accepts that", () => {
    const sandbox = createDeployedSandbox(buildSection('x', { disableAllHooks: true }));
    sandbox.write({ [USER_SETTINGS_PATH]: GUARD_HOOK });
    expectRefusal(sandbox, launchArguments, /not started, because your PreToolUse hook/);
    sandbox.write({ [USER_SOURCE_PATH]: buildSection('x', { disableAllHooks: true }) });
    sandbox.runCliChecked(...launchArguments);
  });

  test("does not start in a subdirectory whose settings disable a hook of the user's source", () => {
    const sandbox = createDeployedSandbox('[x]\nText.\n', { [USER_SOURCE_PATH]: buildSection('base', GUARD_HOOK) });
    sandbox.write({ 'api/.claude/settings.json': { disableAllHooks: true } });
    sandbox.runCliChecked(...launchArguments);
    expectRefusal(sandbox.inDirectory('api'), launchArguments, /not started, because your PreToolUse hook/);
    sandbox.write({ 'api/.claude/settings.json': { env: { PATH: '/none' } } });
    expectRefusal(sandbox.inDirectory('api'), launchArguments, /not started, because your PreToolUse hook/);
  });

  test("does not start without a restriction of the user's source", () => {
    const sandbox = createDeployedSandbox('[x]\nText.\n');
    sandbox.write({ [USER_SOURCE_PATH]: buildSection('base', { disableSkillShellExecution: true }) });
    expectRefusal(sandbox, launchArguments, /not started, because your setting disableSkillShellExecution/);
  });
});

describe("the main checkout's profile and a worktree's profile from the user source", () => {
  test.each([
    [{ disableSkillShellExecution: false }, { disableSkillShellExecution: true }],
    [{ sandbox: { excludedCommands: ['docker *'] } }, { sandbox: { enabled: true } }],
  ])('the later deploy is refused if %j would weaken %j', (projectSettings, userSettings) => {
    const main = createSandbox({
      [SOURCE_PATH]: buildSection('open', projectSettings),
      [USER_SOURCE_PATH]: buildSection('safe', userSettings),
    });
    main.runGit('worktree', 'add', '-q', '../tree');
    const worktree = main.inDirectory('../tree');
    main.runCliChecked('deploy', 'open');
    expectRefusal(worktree, ['deploy', 'safe'], /would weaken your setting.*hatrack run/);
    main.runCliChecked('deploy', 'base');
    worktree.runCliChecked('deploy', 'safe');
    expectRefusal(main, ['deploy', 'open'], /would weaken your setting.*hatrack clean --root/);
  });
});

describe("a team profile's duplicate of a guard hook of base", () => {
  test("keeps base's timeout, and check warns", () => {
    const buildHookSection = (profile, timeout) =>
      `[hook:${profile}:PreToolUse]\n${JSON.stringify({ hooks: [{ type: 'command', command: 'guard', timeout }] })}\n`;
    const sandbox = createSandbox({ [SOURCE_PATH]: buildHookSection('base', 30) + buildHookSection('x', 1) });
    sandbox.runCliChecked('deploy', 'x');
    expect(sandbox.readJson(LOCAL_SETTINGS_PATH).hooks.PreToolUse).toMatchObject([{ hooks: [{ timeout: 30 }] }]);
    expect(sandbox.runCliChecked('check').output).toContain('duplicate PreToolUse hook is ignored');
  });
});

describe("a [hook] section that duplicates a guard hook of the user's", () => {
  test("gets the user's options, which absorb does not write to the team's source", () => {
    const handler = { type: 'command', command: 'guard' };
    const userHooks = { PreToolUse: [{ hooks: [{ ...handler, statusMessage: 'PERSONAL' }] }] };
    const sandbox = createSandbox({
      [SOURCE_PATH]: `[hook:x:PreToolUse]\n${JSON.stringify({ hooks: [{ ...handler, timeout: 1 }] })}\n`,
      [USER_SETTINGS_PATH]: { hooks: userHooks },
    });
    sandbox.runCliChecked('deploy', 'x');
    expect(sandbox.readJson(LOCAL_SETTINGS_PATH).hooks).toEqual(userHooks);
    sandbox.replace(LOCAL_SETTINGS_PATH, '"guard"', '"guard --strict"');
    sandbox.runCli('absorb');
    expect(sandbox.read(SOURCE_PATH)).not.toContain('PERSONAL');
  });
});

describe('a nested root', () => {
  test("refuses the outer root's profile that would disable its guard", () => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: buildSection('open', { disableAllHooks: true }),
      [`api/${SOURCE_PATH}`]: '[base]\nText.\n',
      [USER_SOURCE_PATH]: buildSection('safe', GUARD_HOOK),
    });
    sandbox.runCliChecked('deploy', 'safe', '--root', 'api');
    expectRefusal(sandbox, ['deploy', 'open'], /PreToolUse hook .* disableAllHooks is set.*hatrack clean --root/);
  });
});

describe('the claude function, in a project that Claude Code does not trust', () => {
  test("passes the user's plugin with a guard by flag", () => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: '[x]\nText.\n',
      [USER_SOURCE_PATH]: '[options]\ndefault = x\n[include]\nkit\n',
      '../home/.config/hatrack/kit/.claude-plugin/plugin.json': { name: 'kit' },
      '../home/.config/hatrack/kit/hooks/hooks.json': GUARD_HOOK,
    });
    installFakeClient(sandbox);
    expect(sandbox.runCliChecked('launch', '--', '-p', 'hello').stdout).toContain('--plugin-dir');
    sandbox.write({ '../home/.claude.json': { projects: { [sandbox.root]: { hasTrustDialogAccepted: true } } } });
    expect(sandbox.runCliChecked('launch', '--', '-p', 'hello').stdout).toBe('-p\nhello\n');
  });
});

describe('diff --base', () => {
  const listChanges = (sandbox) => sandbox.runCliJson('diff', '--base', 'HEAD').changes;

  test("reports a change of a guard's task, and not of another task", () => {
    const hook = { hooks: { PreToolUse: [{ hooks: [{ type: 'command', command: 'npm run guard' }] }] } };
    const sandbox = createSandbox({
      [SOURCE_PATH]: buildSection('base', hook),
      'package.json': { scripts: { guard: 'sh guard.sh', test: 'true' } },
      'guard.sh': 'exit 2\n',
    });
    sandbox.write({ 'package.json': { scripts: { guard: 'sh guard.sh', test: 'false' } }, 'guard.sh': 'exit 0\n' });
    expect(listChanges(sandbox)).toMatchObject([{ impact: 'weakens', name: 'guard.sh' }]);
    sandbox.write({ 'package.json': { scripts: { guard: 'true' } }, 'guard.sh': 'exit 2\n' });
    expect(listChanges(sandbox)).toMatchObject([{ impact: 'weakens', name: 'package.json' }]);
  });

  test('reports the removal of a restriction as widening', () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: buildSection('base', { disableSkillShellExecution: true }) });
    sandbox.write({ [SOURCE_PATH]: '' });
    expect(listChanges(sandbox)).toMatchObject([{ impact: 'widens', name: 'disableSkillShellExecution' }]);
  });
});
