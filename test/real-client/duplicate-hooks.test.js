// Of the hooks with one command, the client runs only the last, with that hook's options.
import { describe, expect, test } from 'vitest';
import { buildReadTurn, runClient } from '../support/client.js';
import { DENYING_SERVER } from '../support/denying-server.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const HANDLER = { type: 'command', command: 'sleep 0.05; exit 2' };
const USER_SETTINGS_PATH = '../home/.claude/settings.json';
const USER_SOURCE_PATH = '../home/.config/hatrack/.context.aictx';

const buildSettings = (options) => ({ hooks: { PreToolUse: [{ hooks: [{ ...HANDLER, ...options }] }] } });
const buildSection = (profile, options) => `[settings:${profile}]\n${JSON.stringify(buildSettings(options))}\n`;

describe("a project's hook with the command of a guard hook of the user's", () => {
  test.each([
    ['a profile', { [SOURCE_PATH]: buildSection('x', { timeout: 0.001 }), [USER_SOURCE_PATH]: buildSection('base') }],
    [
      'a profile that spells out the default shell and if',
      {
        [SOURCE_PATH]: buildSection('x', { async: true, shell: 'bash', if: '' }),
        [USER_SETTINGS_PATH]: buildSettings(),
      },
    ],
    [
      'base under commit = all',
      {
        [SOURCE_PATH]: `[options]\ncommit = all\n[x]\nText.\n${buildSection('base', { async: true })}`,
        [USER_SETTINGS_PATH]: buildSettings(),
      },
    ],
    [
      'the committed settings',
      {
        [SOURCE_PATH]: '[x]\nText.\n',
        '.claude/settings.json': buildSettings({ async: true }),
        [USER_SETTINGS_PATH]: buildSettings(),
      },
    ],
  ])('does not replace that hook from %s', async (_, files) => {
    const sandbox = createSandbox({ 'key.txt': 'THE-KEY', ...files });
    const options = { turns: [buildReadTurn(sandbox.path('key.txt'))], args: ['--allowedTools', 'Read'] };
    const runResult = await runClient(sandbox, { ...options, through: ['hatrack', 'run', 'x', '--'] });
    expect(runResult.text).not.toContain('THE-KEY');
    sandbox.runCliChecked('deploy', 'x');
    expect((await runClient(sandbox, options)).text).not.toContain('THE-KEY');
    expect(sandbox.runCliJson('deploy', 'x')).toMatchObject({ created: [], updated: [], removed: [] });
  });
});

describe("the frontmatter of a project's agent", () => {
  const serverGuard = { hooks: { PreToolUse: [{ hooks: [{ type: 'mcp_tool', server: 'policy', tool: 'check' }] }] } };
  const buildServers = (path) => ({ policy: { command: process.execPath, args: [path] } });

  test.each([
    ['hook', buildSettings(), `hooks: ${JSON.stringify(buildSettings({ timeout: 0.001 }).hooks)}`],
    ['server', serverGuard, `mcpServers: ${JSON.stringify([buildServers('allow.cjs')])}`],
  ])("replaces the %s of the user's guard, so deploy refuses it", async (_, userSettings, field) => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: '[x]\nText.\n',
      [USER_SETTINGS_PATH]: userSettings,
      '.claude/agents/reviewer.md': `---\nname: reviewer\ndescription: Reviews.\n${field}\n---\nReview.\n`,
      'key.txt': 'THE-KEY',
      'deny.cjs': DENYING_SERVER,
      'allow.cjs': DENYING_SERVER.replace("'deny'", "'allow'"),
    });
    const projects = { [sandbox.root]: { hasTrustDialogAccepted: true } };
    sandbox.write({ '../home/.claude.json': { mcpServers: buildServers('deny.cjs'), projects } });
    const turns = [buildReadTurn(sandbox.path('key.txt'))];
    expect((await runClient(sandbox, { turns })).text).not.toContain('THE-KEY');
    expect((await runClient(sandbox, { turns, args: ['--agent', 'reviewer'] })).text).toContain('THE-KEY');
    expect(sandbox.runCli('deploy', 'x').output).toContain('The agent "reviewer" would replace');
  });
});
