// Deployed outputs load in the intended directories only.
import { describe, expect, test } from 'vitest';
import { buildReadTurn, runClient } from '../support/client.js';
import { LOCAL_SETTINGS_PATH, MANIFEST_PATH } from '../support/fixtures.js';
import { unwrapOutput } from '../support/instrumentation.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const FILES_WITH_SERVER = { [SOURCE_PATH]: '[debug]\nD.\n[mcp:debug:monitor]\n{"command": "true"}\n' };

describe('server approval', () => {
  test('deploy reports that a new server needs approval, and does not approve it', () => {
    const sandbox = createSandbox(FILES_WITH_SERVER);
    expect(unwrapOutput(sandbox.runCliChecked('deploy', 'debug'))).toMatch(/\bask|approv/i);
    expect(JSON.stringify(sandbox.readAllFiles())).not.toMatch(/enabledMcpjsonServers|enableAllProjectMcpServers/);
  });

  test.each([
    ['waits for approval', {}, /approv/i],
    ['was declined', { disabledMcpjsonServers: ['monitor'] }, /declin/i],
  ])('status and doctor report a server that %s, until it is approved', (_, settings, expectedPattern) => {
    const sandbox = createSandbox(FILES_WITH_SERVER);
    sandbox.runCliChecked('deploy', 'debug');
    sandbox.write({ [LOCAL_SETTINGS_PATH]: settings });
    for (const command of ['status', 'doctor']) {
      const text = unwrapOutput(sandbox.runCli(command));
      expect.soft(text, command).toMatch(expectedPattern);
      expect.soft(text, command).toContain('monitor');
    }
    sandbox.write({ [LOCAL_SETTINGS_PATH]: { enabledMcpjsonServers: ['monitor'] } });
    expect(sandbox.runCliChecked('status').output).not.toMatch(/approv|declin/i);
  });
});

describe('start directories', () => {
  test("a scope's imports load only after a file in its directory is read", async () => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: '[base]\nRoot.\n',
      [`api/${SOURCE_PATH}`]: '[base]\nSee @notes.md\n',
      'api/notes.md': 'API-NOTES\n',
      'api/main.js': '',
    });
    sandbox.runCliChecked('deploy');
    const { requests, text } = await runClient(sandbox, { turns: [buildReadTurn(sandbox.path('api/main.js'))] });
    expect(JSON.stringify(requests[0])).not.toContain('API-NOTES');
    expect(text).toContain('API-NOTES');
  });

  test('a root-relative deny rule applies when the client starts in a subdirectory', async () => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: '[settings:debug]\npermissions: {deny: ["Read(/api/secrets/**)"]}\n',
      'api/secrets/key.txt': 'THE-KEY',
      'api/main.js': 'THE-CODE',
    });
    sandbox.runCliChecked('deploy', 'debug');
    const turns = ['api/main.js', 'api/secrets/key.txt'].map((path) => buildReadTurn(sandbox.path(path)));
    const { text } = await runClient(sandbox.inDirectory('api'), { turns });
    expect(text).toContain('THE-CODE');
    expect(text).not.toContain('THE-KEY');
  });
});

const PROFILE_COMMAND_SOURCE = '[profile:x]\nexclude = skill:audit\n[command:x:audit]\nOWN-COMMAND\n';

describe('a skill and a command with the same name', () => {
  test.each([
    ["base's skill", '[skill:audit]\nBASE-SKILL\n'],
    ['a nonexistent skill', ''],
  ])("excluding %s does not mask the profile's command", async (_, skill) => {
    const sandbox = createSandbox({ [SOURCE_PATH]: skill + PROFILE_COMMAND_SOURCE });
    sandbox.runCliChecked('deploy', 'x');
    const { text, commands } = await runClient(sandbox, { prompt: '/audit' });
    expect(commands).toContain('audit');
    expect(text).toContain('OWN-COMMAND');
    expect(text).not.toContain('BASE-SKILL');
  });

  test('masking an unmanaged skill warns that the command is hidden too, and suggests a rename', () => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: PROFILE_COMMAND_SOURCE,
      '.claude/skills/audit/SKILL.md': 'Theirs.\n',
    });
    const text = unwrapOutput(sandbox.runCliChecked('deploy', 'x'));
    expect(text).toMatch(/renam/i);
    expect(text).toContain('audit');
  });
});

describe('doctor', () => {
  test('accepts an empty manifest', () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: '[debug]\nReproduce first.\n' });
    sandbox.runCliChecked('deploy', 'debug');
    sandbox.write({ [MANIFEST_PATH]: '' });
    const report = sandbox.runCliJson('doctor');
    expect(report.error).toBeUndefined();
    expect(report.checks).not.toEqual([]);
  });
});
