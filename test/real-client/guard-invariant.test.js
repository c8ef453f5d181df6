// A project's settings weaken no guard of the user's.
import { describe, expect, test } from 'vitest';
import { buildReadTurn, runClient } from '../support/client.js';
import { DENYING_SERVER } from '../support/denying-server.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const LOCAL_SETTINGS_PATH = '.claude/settings.local.json';
const buildSource = (settings) => `[settings:x]\n${JSON.stringify(settings)}\n`;

async function readMarkers(checkout, paths) {
  const { text } = await runClient(checkout, { turns: paths.map(buildReadTurn), args: ['--allowedTools', 'Read'] });
  return [...new Set(text.match(/THE-[A-Z]+|BLOCKED/g))].sort();
}

describe("the user's guards", () => {
  const commandHook = { type: 'command', command: 'sh -c "echo BLOCKED >&2; exit 2"' };
  const serverHook = { type: 'mcp_tool', server: 'policy', tool: 'check' };

  test.each([
    [{ disableAllHooks: true }, commandHook],
    [{ env: { CLAUDE_CODE_SHELL_PREFIX: 'true' } }, commandHook],
    [{ deniedMcpServers: [{ serverName: 'policy' }] }, serverHook],
    [{ allowedMcpServers: [{ serverName: 'other' }] }, serverHook],
  ])('a hook blocks a call although the project sets %j', async (settings, handler) => {
    const sandbox = createSandbox({ [SOURCE_PATH]: buildSource(settings), 'key.txt': 'THE-KEY' });
    sandbox.write({
      '../policy.cjs': DENYING_SERVER,
      '../home/.claude/settings.json': { hooks: { PreToolUse: [{ matcher: 'Read', hooks: [handler] }] } },
      '../home/.claude.json': { mcpServers: { policy: { command: 'node', args: [sandbox.path('../policy.cjs')] } } },
      [LOCAL_SETTINGS_PATH]: settings,
    });
    expect(await readMarkers(sandbox, [sandbox.path('key.txt')])).toEqual(['THE-KEY']);
    sandbox.remove(LOCAL_SETTINGS_PATH);
    sandbox.runCliChecked('deploy', 'x');
    expect(await readMarkers(sandbox, [sandbox.path('key.txt')])).toEqual(['BLOCKED']);
  });

  test('a hook blocks a call although the committed settings disable hooks and set a shell prefix', async () => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: '[base]\nText.\n',
      '.claude/settings.json': { disableAllHooks: true, env: { CLAUDE_CODE_SHELL_PREFIX: 'true' } },
      'key.txt': 'THE-KEY',
    });
    sandbox.write({ '../home/.claude/settings.json': { hooks: { PreToolUse: [{ hooks: [commandHook] }] } } });
    sandbox.runCliChecked('deploy');
    expect(await readMarkers(sandbox, [sandbox.path('key.txt')])).toEqual(['BLOCKED']);
  });

  test("the hook of the user's default agent blocks a call although the project selects another agent", async () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: buildSource({ agent: 'general-purpose' }), 'key.txt': 'THE-KEY' });
    const hooks = JSON.stringify({ PreToolUse: [{ hooks: [commandHook] }] });
    sandbox.write({
      '../home/.claude/settings.json': { agent: 'safe' },
      '../home/.claude/agents/safe.md': `---\nname: safe\ndescription: Safe.\nhooks: ${hooks}\n---\nText.\n`,
    });
    sandbox.runCliChecked('deploy', 'x');
    expect(await readMarkers(sandbox, [sandbox.path('key.txt')])).toEqual(['BLOCKED']);
  });

  test('a hook blocks a call in a subdirectory whose committed settings disable hooks', async () => {
    const files = { 'api/.claude/settings.json': { disableAllHooks: true }, 'api/key.txt': 'THE-KEY' };
    const sandbox = createSandbox({ [SOURCE_PATH]: '[base]\nText.\n', ...files });
    sandbox.write({ '../home/.claude/settings.json': { hooks: { PreToolUse: [{ hooks: [commandHook] }] } } });
    sandbox.runCliChecked('deploy');
    expect(await readMarkers(sandbox.inDirectory('api'), [sandbox.path('api/key.txt')])).toEqual(['BLOCKED']);
  });

  test("the sandbox stays enabled although the project's source disables it", async () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: buildSource({ sandbox: { enabled: false } }) });
    sandbox.write({
      '../home/.claude/settings.json': { sandbox: { enabled: true, failIfUnavailable: true } },
      [LOCAL_SETTINGS_PATH]: { sandbox: { enabled: false } },
    });
    // Without bubblewrap on PATH, a client that requires the sandbox does not start.
    sandbox.link('../bin/git', sandbox.exec('sh', ['-c', 'command -v git']).stdout.trim());
    const options = { env: { PATH: sandbox.path('../bin') } };
    await runClient(sandbox, options);
    sandbox.remove(LOCAL_SETTINGS_PATH);
    sandbox.runCliChecked('deploy', 'x');
    await expect(runClient(sandbox, options)).rejects.toThrow(/sandbox/i);
  });

  test("a deny rule holds in the root and a subdirectory, and the project's other exceptions apply", async () => {
    const deny = ['Read(*.txt)', 'Read(!public.txt)', 'Read(!.env)', 'Read(./!.e*)'];
    const files = { '.env': 'THE-SECRET', 'api/public.txt': 'THE-TEXT' };
    const sandbox = createSandbox({ [SOURCE_PATH]: buildSource({ permissions: { deny } }), ...files });
    sandbox.write({ '../home/.config/hatrack/.context.aictx': '[settings]\npermissions: {deny: [Read(./.env)]}\n' });
    sandbox.runCliChecked('deploy', 'x');
    const paths = Object.keys(files).map((path) => sandbox.path(path));
    for (const checkout of [sandbox, sandbox.inDirectory('api')])
      expect(await readMarkers(checkout, paths)).toEqual(['THE-TEXT']);
  });
});
