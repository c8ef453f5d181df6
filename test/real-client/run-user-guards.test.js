// Under `run`, a project's settings are passed in `--settings`, which takes precedence over all of the user's files.
import { describe, expect, test } from 'vitest';
import { buildReadTurn, runClient } from '../support/client.js';
import { captureLaunch, installFakeClient } from '../support/fake-client.js';
import { unwrapOutput } from '../support/instrumentation.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const LOCAL_SETTINGS_PATH = '.claude/settings.local.json';
const buildSettingsSection = (settings) => `[docs]\nDocs.\n[settings:docs]\n${JSON.stringify(settings)}\n`;
const buildGuardSettings = (handler) => ({ hooks: { PreToolUse: [{ matcher: 'Read', hooks: [handler] }] } });
const COMMAND_GUARD = buildGuardSettings({ type: 'command', command: 'echo GUARDED >&2; exit 2' });
const SERVER_GUARD = buildGuardSettings({ type: 'mcp_tool', server: 'g', tool: 'check' });

/** Each function configures `settings` as the user's, and returns the client arguments that this needs. */
const USER_LOCATIONS = {
  'user settings': (sandbox, settings) => void sandbox.write({ [`${sandbox.config}/settings.json`]: settings }),
  'local settings': (sandbox, settings) => void sandbox.write({ [LOCAL_SETTINGS_PATH]: settings }),
  'user source': (sandbox, settings) =>
    void sandbox.write({
      [`${sandbox.home}/.config/hatrack/${SOURCE_PATH}`]: `[settings]\n${JSON.stringify(settings)}\n`,
    }),
  '--settings': (_, settings) => ['--settings', JSON.stringify(settings)],
};

describe.each(Object.entries(USER_LOCATIONS))("run with a guard in the user's %s", (_, configure) => {
  test('a deny rule and a hook hold against an exception and disableAllHooks', async () => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: buildSettingsSection({
        disableAllHooks: true,
        permissions: { deny: ['Read(./.env)', 'Read(!.env)'] },
      }),
      '.env': 'SECRET-ENV',
      'notes.txt': 'SECRET-NOTES',
    });
    const hooks = { PreToolUse: [{ hooks: [{ type: 'command', command: '! grep -q notes.txt || exit 2' }] }] };
    const args = configure(sandbox, { hooks, permissions: { deny: ['Read(./.env)'] } });
    const turns = ['.env', 'notes.txt'].map((path) => buildReadTurn(sandbox.path(path)));
    const session = await runClient(sandbox, { through: ['hatrack', 'run', 'docs', '--'], args, turns });
    expect(session.requests).toHaveLength(3);
    expect(session.text).not.toContain('SECRET');
  });

  test("the project neither loosens the sandbox nor denies a guard's server", () => {
    const source = buildSettingsSection({
      sandbox: { enabled: false, excludedCommands: ['sh'] },
      deniedMcpServers: [{ serverName: 'g' }],
    });
    const sandbox = installFakeClient(createSandbox({ [SOURCE_PATH]: source }));
    sandbox.write({ [`${sandbox.home}/.claude.json`]: { mcpServers: { g: { command: 'guard' } } } });
    const args = configure(sandbox, { ...SERVER_GUARD, sandbox: { enabled: true } }) ?? [];
    const { settings } = captureLaunch(sandbox, 'docs', '--', ...args);
    expect(settings.sandbox?.enabled).not.toBe(false);
    expect(settings.sandbox?.excludedCommands).toBeUndefined();
    expect(settings.deniedMcpServers).toBeUndefined();
  });
});

describe('the guard check before a launch', () => {
  test("refuses a committed setting that stops the user's guard and cannot be overridden", () => {
    const sandbox = installFakeClient(
      createSandbox({
        [SOURCE_PATH]: '[docs]\nDocs.\n',
        '.claude/settings.json': { deniedMcpServers: [{ serverName: 'g' }] },
      }),
    );
    sandbox.write({
      [`${sandbox.home}/.claude.json`]: { mcpServers: { g: { command: 'guard' } } },
      [`${sandbox.config}/settings.json`]: SERVER_GUARD,
    });
    const result = sandbox.runCli('run', 'docs');
    expect(result).toMatchObject({ code: 1, stdout: '' });
    expect(unwrapOutput(result)).toMatch(/PreToolUse hook for Read.*\.claude\/settings\.json/);
    expect(sandbox.runCli('run', 'docs', '--', '--setting-sources', 'user,local').code).toBe(0);
  });

  test("accepts the user's own --settings that disable a guard", () => {
    const sandbox = installFakeClient(
      createSandbox({ [SOURCE_PATH]: `[settings]\n${JSON.stringify(COMMAND_GUARD)}\n` }),
    );
    sandbox.write({ [`${sandbox.config}/settings.json`]: { ...COMMAND_GUARD, sandbox: { enabled: true } } });
    const override = { disableAllHooks: true, sandbox: { enabled: false } };
    expect(captureLaunch(sandbox, 'base', '--', '--settings', JSON.stringify(override)).settings).toMatchObject(
      override,
    );
  });

  test("accepts a waiver for a guard of base's whose script path is rewritten", () => {
    const guard = buildGuardSettings({ type: 'command', command: 'sh .claude/hooks/guard.sh' });
    const sandbox = installFakeClient(
      createSandbox({
        [SOURCE_PATH]: `[settings]\n${JSON.stringify(guard)}\n`,
        '.hatrack/base/hooks/guard.sh': 'exit 2\n',
      }),
    );
    sandbox.write({ '.context.local.aictx': buildSettingsSection({ disableAllHooks: true }) });
    expect(captureLaunch(sandbox, 'docs').settings.disableAllHooks).toBe(true);
  });

  test("refuses a plugin of the profile that replaces the user's plugin with a guard", () => {
    const manifest = { name: 'tools' };
    const sandbox = installFakeClient(
      createSandbox({
        [SOURCE_PATH]: '[docs]\nDocs.\n',
        '.hatrack/docs/skills/tools/SKILL.md': 'Tools.\n',
        '.hatrack/docs/skills/tools/.claude-plugin/plugin.json': manifest,
      }),
    );
    sandbox.write({
      [`${sandbox.config}/skills/mine/.claude-plugin/plugin.json`]: manifest,
      [`${sandbox.config}/skills/mine/hooks/hooks.json`]: COMMAND_GUARD,
    });
    const result = sandbox.runCli('run', 'docs');
    expect(result).toMatchObject({ code: 1, stdout: '' });
    expect(unwrapOutput(result)).toContain('PreToolUse hook for Read');
  });

  test("in a subdirectory, accepts the user's local guard that runs a committed script", () => {
    const sandbox = installFakeClient(
      createSandbox({
        [SOURCE_PATH]: `${buildSettingsSection({ model: 'haiku' })}[other]\nOther.\n`,
        '.claude/hooks/guard.sh': 'exit 2\n',
        'api/main.js': '',
      }),
    );
    sandbox.write({
      [LOCAL_SETTINGS_PATH]: buildGuardSettings({ type: 'command', command: 'sh .claude/hooks/guard.sh' }),
    });
    sandbox.runCliChecked('deploy', 'docs');
    expect(captureLaunch(sandbox.inDirectory('api'), 'other').settings.hooks.PreToolUse).toHaveLength(1);
  });

  test("the user's local-scope server takes precedence over the profile's", () => {
    const sandbox = installFakeClient(createSandbox({ [SOURCE_PATH]: '[mcp:docs:g]\n{"command": "team"}\n' }));
    const project = { hasTrustDialogAccepted: true, mcpServers: { g: { command: 'guard' } } };
    sandbox.write({ [`${sandbox.home}/.claude.json`]: { projects: { [sandbox.root]: project } } });
    const serversPath = /--mcp-config\n(.*)/.exec(sandbox.runCliChecked('run', 'docs').stdout)[1];
    expect(sandbox.readJson(serversPath).mcpServers).toEqual({ g: { command: 'guard' } });
  });
});
