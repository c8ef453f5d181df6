import { describe, expect, test } from 'vitest';
import { captureLaunch, installFakeClient } from '../support/fake-client.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const LOCAL_SETTINGS_PATH = '.claude/settings.local.json';
const TEAM_SETTINGS_PATH = '.claude/settings.json';
const USER_SETTINGS_PATH = '../home/.claude/settings.json';
const USER_SOURCE_PATH = '../home/.config/hatrack/.context.aictx';
const COMMIT_ALL = '[options]\ncommit = all\n';
const SANDBOX = { sandbox: { enabled: true } };
const EXCEPTIONS = { sandbox: { excludedCommands: ['docker *'], filesystem: { allowWrite: ['./out'] } } };
const GUARD_HOOK = { hooks: { PreToolUse: [{ hooks: [{ type: 'command', command: 'guard' }] }] } };

const buildSection = (profile, settings) => `[settings:${profile}]\n${JSON.stringify(settings)}\n`;
const inUserSettings = (settings) => ({ [USER_SETTINGS_PATH]: settings });
const inUserSource = (settings) => ({ [USER_SOURCE_PATH]: buildSection('base', settings) });
const USER_LOCATIONS = [
  ['the user settings', inUserSettings],
  ['the user source', inUserSource],
];

function expectRefusal(sandbox, args, pattern) {
  const filesBefore = sandbox.readTree();
  const { output, code } = sandbox.runCli(...args);
  expect(output.replace(/\s+/g, ' ')).toMatch(pattern);
  expect(code).toBe(1);
  expect(sandbox.readTree()).toEqual(filesBefore);
}

describe("an exception to the user's sandbox in the team's settings", () => {
  const source = COMMIT_ALL + buildSection('base', EXCEPTIONS);

  test.each(USER_LOCATIONS)('is not written if %s enable the sandbox, until the user accepts it', (_, locate) => {
    const sandbox = createSandbox({ [SOURCE_PATH]: source, ...locate(SANDBOX) });
    expectRefusal(sandbox, ['deploy'], /sandbox.excludedCommands in .claude\/settings.json would weaken your setting/);
    sandbox.write({ '.context.local.aictx': buildSection('base', EXCEPTIONS) });
    sandbox.runCliChecked('deploy');
    expect(sandbox.readJson(TEAM_SETTINGS_PATH)).toEqual(EXCEPTIONS);
  });

  test('is not written for a workspace, until the user accepts it', () => {
    const settings = { sandbox: { ...EXCEPTIONS.sandbox, enabled: false } };
    const sandbox = createSandbox({
      [SOURCE_PATH]: `${COMMIT_ALL}workspaces = api\n${buildSection('base', settings)}`,
      'api/index.js': '',
      ...inUserSettings(SANDBOX),
    });
    expectRefusal(sandbox, ['deploy'], /in api\/.claude\/settings.json would weaken/);
    sandbox.write({ '.context.local.aictx': buildSection('base', EXCEPTIONS) });
    sandbox.runCliChecked('deploy');
    expect(sandbox.readJson(LOCAL_SETTINGS_PATH).sandbox.enabled).toBe(true);
  });

  test('is not passed by run', () => {
    const sandbox = installFakeClient(createSandbox({ [SOURCE_PATH]: source, ...inUserSettings(SANDBOX) }));
    expect(captureLaunch(sandbox, 'base').settings.sandbox).toBeUndefined();
  });

  test("is named by run, unless the team's file already has it", () => {
    const sandbox = installFakeClient(createSandbox({ [SOURCE_PATH]: source, ...inUserSettings(SANDBOX) }));
    expect(sandbox.runCliChecked('run', 'base').output).toMatch(
      /Ignored in .context.aictx:3: sandbox.excludedCommands/,
    );
    sandbox.write({ [TEAM_SETTINGS_PATH]: EXCEPTIONS });
    expect(sandbox.runCliChecked('run', 'base').output).not.toContain('Ignored');
  });

  test('does not block a deploy that leaves it as it is, and is not restored by undo', () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: source });
    sandbox.runCliChecked('deploy');
    sandbox.write(inUserSettings(SANDBOX));
    sandbox.runCliChecked('deploy');
    sandbox.write({ [SOURCE_PATH]: COMMIT_ALL });
    sandbox.runCliChecked('deploy');
    expectRefusal(sandbox, ['undo'], /sandbox.excludedCommands in .claude\/settings.json would weaken/);
  });
});

describe("a guard hook in the user's source", () => {
  test.each([[['deploy']], [['run', 'base']]])('makes %j refuse a committed PATH', (args) => {
    const files = { [TEAM_SETTINGS_PATH]: { env: { PATH: '/none' } }, ...inUserSource(GUARD_HOOK) };
    const sandbox = installFakeClient(createSandbox({ [SOURCE_PATH]: '[base]\nText.\n', ...files }));
    expectRefusal(sandbox, args, /env.PATH in .claude\/settings.json would weaken your PreToolUse hook/);
  });

  test("runs although an untrusted project's source commits disableAllHooks", () => {
    const source = COMMIT_ALL + buildSection('base', { disableAllHooks: true });
    const sandbox = createSandbox({ [SOURCE_PATH]: source, ...inUserSource(GUARD_HOOK) }, { trusted: false });
    sandbox.runCliChecked('deploy');
    expect(sandbox.readJson(LOCAL_SETTINGS_PATH).disableAllHooks).toBe(false);
  });
});

describe("a restriction of the user's", () => {
  const restrictions = {
    disableSkillShellExecution: true,
    disableAllHooks: true,
    disableAutoMode: 'disable',
    enableAllProjectMcpServers: false,
    crossSessionInbound: 'hold',
    worktree: { bgIsolation: 'worktree' },
    allowedMcpServers: [{ serverName: 'docs' }],
  };
  const permissiveSettings = {
    disableSkillShellExecution: false,
    disableAllHooks: false,
    disableAutoMode: null,
    enableAllProjectMcpServers: true,
    crossSessionInbound: 'accept',
    worktree: { bgIsolation: 'none' },
    allowedMcpServers: [{ serverName: 'other' }],
  };
  const source = buildSection('x', { ...permissiveSettings, model: 'opus' });

  test.each([
    ['the user settings', inUserSettings, {}],
    ['the user source', inUserSource, restrictions],
  ])("in %s is not overridden by the project's source", (_, locate, expectedSettings) => {
    const sandbox = installFakeClient(createSandbox({ [SOURCE_PATH]: source, ...locate(restrictions) }));
    expect(captureLaunch(sandbox, 'x').settings).toMatchObject({ ...expectedSettings, model: 'opus' });
    expect(sandbox.runCliChecked('deploy', 'x').output).toMatch(/Ignored in .context.aictx:1/);
    expect(sandbox.readJson(LOCAL_SETTINGS_PATH)).toEqual({ ...expectedSettings, model: 'opus' });
  });

  test('can be tightened by the project', () => {
    const settings = { crossSessionInbound: 'refuse' };
    const sandbox = createSandbox({ [SOURCE_PATH]: buildSection('x', settings), ...inUserSettings(restrictions) });
    sandbox.runCliChecked('deploy', 'x');
    expect(sandbox.readJson(LOCAL_SETTINGS_PATH)).toEqual(settings);
  });

  test("is restored in the personal settings if the team's settings override it", () => {
    const files = { [TEAM_SETTINGS_PATH]: { disableSkillShellExecution: false }, ...inUserSettings(restrictions) };
    const sandbox = createSandbox({ [SOURCE_PATH]: '[base]\nText.\n', ...files });
    sandbox.runCliChecked('deploy');
    expect(sandbox.readJson(LOCAL_SETTINGS_PATH)).toEqual({ disableSkillShellExecution: true });
  });

  test('is not overridden by undo', () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: source });
    sandbox.runCliChecked('deploy', 'x');
    sandbox.runCliChecked('deploy', 'base');
    sandbox.write(inUserSettings({ disableSkillShellExecution: true }));
    expectRefusal(sandbox, ['undo'], /disableSkillShellExecution in .claude\/settings.local.json would weaken/);
  });

  test("in base does not bind the project's other profiles", () => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: buildSection('base', { disableSkillShellExecution: true }) + source,
    });
    sandbox.runCliChecked('deploy', 'x');
    expect(sandbox.readJson(LOCAL_SETTINGS_PATH).disableSkillShellExecution).toBe(false);
  });
});
