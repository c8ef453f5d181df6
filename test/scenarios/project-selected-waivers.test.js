import { describe, expect, test } from 'vitest';
import { installFakeClient } from '../support/fake-client.js';
import { LOCAL_SETTINGS_PATH } from '../support/fixtures.js';
import { USER_DIRECTORY } from '../support/includes.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const USER_SOURCE_PATH = `${USER_DIRECTORY}/${SOURCE_PATH}`;
const HOOK_GROUP = { hooks: [{ type: 'command', command: 'guard' }] };
const USER_SETTINGS = { disableSkillShellExecution: true, sandbox: { enabled: true } };
const USER_BASE = `[hook:PreToolUse]\n${JSON.stringify(HOOK_GROUP)}\n[settings]\n${JSON.stringify(USER_SETTINGS)}\n`;
const WAIVERS = [
  '[profile:lax]\nexclude = hook:PreToolUse\n',
  '[settings:lax]\nsandbox: {enabled: false}\n',
  '[settings:lax]\ndisableSkillShellExecution: false\n',
];

describe("a profile of the user's that waives a guard", () => {
  test("waives nothing through a project's extends, unless the user's own extends adds it too", () => {
    const userSource = `${USER_BASE}${WAIVERS.join('')}model: opus\n`;
    const sandbox = createSandbox({ [SOURCE_PATH]: '[profile:work]\nextends = lax\n', [USER_SOURCE_PATH]: userSource });
    const output = sandbox.runCliChecked('deploy', 'work').output.replace(/\s+/g, ' ');
    expect(output).toContain('Repeat that extends in your own source');
    expect(output).not.toMatch(/Only your own sources|set the same value/);
    expect(sandbox.readJson(LOCAL_SETTINGS_PATH)).toEqual({
      ...USER_SETTINGS,
      model: 'opus',
      hooks: { PreToolUse: [HOOK_GROUP] },
    });
    sandbox.append(USER_SOURCE_PATH, '[profile:work]\nextends = lax\n');
    sandbox.runCliChecked('deploy', 'work');
    expect(sandbox.readJson(LOCAL_SETTINGS_PATH)).toEqual({
      disableSkillShellExecution: false,
      sandbox: { enabled: false },
      model: 'opus',
    });
  });

  test("does not disable a guard plugin through a project's extends", () => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: '[profile:work]\nextends = lax\n',
      [USER_SOURCE_PATH]: '[include]\nkit\n[profile:lax]\nexclude = plugin:kit\n',
      [`${USER_DIRECTORY}/kit/.claude-plugin/plugin.json`]: { name: 'kit' },
      [`${USER_DIRECTORY}/kit/hooks/hooks.json`]: { hooks: { PreToolUse: [HOOK_GROUP] } },
    });
    sandbox.runCliChecked('deploy', 'work');
    expect(Object.values(sandbox.readJson(LOCAL_SETTINGS_PATH).enabledPlugins)).toEqual([true]);
  });

  test.each(WAIVERS)("lets the claude function start after an error in the project's source, with %j", (waiver) => {
    const sandbox = createSandbox({ [SOURCE_PATH]: '[work]\nText.\n', [USER_SOURCE_PATH]: USER_BASE + waiver });
    sandbox.runCliChecked('deploy', 'lax');
    sandbox.append(SOURCE_PATH, '[hook:Bad]\n');
    expect(installFakeClient(sandbox).runCli('launch').code).toBe(0);
  });

  test.each(WAIVERS)("is not selected by a project's default, with %j", (waiver) => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: '[options]\ndefault = lax\n[lax]\nText.\n',
      [USER_SOURCE_PATH]: USER_BASE + waiver,
    });
    expect(sandbox.runCliJson('deploy').profile).toBe('base');
  });
});

describe("a project's default", () => {
  test('selects a profile that the user has changed without a waiver', () => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: '[options]\ndefault = work\n[command:ship]\nShip.\n[work]\nText.\n',
      [USER_SOURCE_PATH]: `${USER_BASE}[profile:work]\nexclude = command:ship\n[settings:work]\nmodel: opus\n`,
    });
    expect(sandbox.runCliJson('deploy').profile).toBe('work');
  });
});
