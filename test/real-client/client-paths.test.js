import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { runClient } from '../support/client.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const DIRECTORY_NAME_VARIABLE = 'CLAUDE_CODE_PROJECT_DIR_NAME';
const buildConfigOverrideFiles = (configDirectory) => ({
  '.claude/settings.json': { env: { CLAUDE_CONFIG_DIR: configDirectory } },
});

describe('client path overrides', () => {
  test.each([
    [
      'a project directory name',
      (configDirectory) => [{ CLAUDE_CONFIG_DIR: configDirectory, [DIRECTORY_NAME_VARIABLE]: 'work' }],
    ],
    ['a project directory name but no config directory', () => [{ [DIRECTORY_NAME_VARIABLE]: 'work' }]],
    [
      'an invalid project directory name',
      (configDirectory) => [{ CLAUDE_CONFIG_DIR: configDirectory, [DIRECTORY_NAME_VARIABLE]: 'a.b' }],
    ],
    ['the legacy state file', () => [{}, { '.claude/.config.json': {} }]],
    [
      "a config directory in the user's settings",
      (configDirectory) => [{ [DIRECTORY_NAME_VARIABLE]: 'work' }, buildConfigOverrideFiles(configDirectory)],
    ],
  ])('with %s, memory and servers are written to the paths that the client reads', async (_, buildSetup) => {
    // The tracked .mcp.json makes hatrack deploy the server in local scope.
    const sandbox = createSandbox({
      [SOURCE_PATH]: '[mcp:debug:logs]\ncommand: "true"\n',
      '.mcp.json': { mcpServers: {} },
    });
    const [env, files = {}] = buildSetup(join(sandbox.scratch, 'config'));
    Object.assign(sandbox.env, env);
    sandbox.inDirectory(sandbox.home).write(files);
    const memoryPath = join((await runClient(sandbox)).init.memory_paths.auto, 'MEMORY.md');
    sandbox.runCliChecked('deploy', 'debug');
    sandbox.write({ [memoryPath]: 'A note of debug.' });
    expect(await runClient(sandbox)).toMatchObject({
      servers: ['logs'],
      text: expect.stringContaining('A note of debug.'),
    });
    expect(sandbox.runCli('doctor').output).not.toContain('hatrack moves');
    sandbox.runCliChecked('deploy', 'base');
    expect(await runClient(sandbox)).toMatchObject({
      servers: [],
      text: expect.not.stringContaining('A note of debug.'),
    });
  });

  test("a deploy from a session's hook finds the state file that the session was started with", async () => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: '[mcp:debug:logs]\ncommand: "true"\n',
      '.mcp.json': { mcpServers: {} },
    });
    const hooks = { SessionStart: [{ hooks: [{ type: 'command', command: 'hatrack deploy debug --force' }] }] };
    sandbox.inDirectory(sandbox.home).write(buildConfigOverrideFiles(join(sandbox.scratch, 'config')));
    await runClient(sandbox, { args: ['--settings', JSON.stringify({ hooks })] });
    expect((await runClient(sandbox)).servers).toEqual(['logs']);
  });
});
