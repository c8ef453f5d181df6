// A mask applies by name, so masking another profile's item must not hide other items with that name.
import { describe, expect, test } from 'vitest';
import { buildReadTurn, runClient } from '../support/client.js';
import { unwrapOutput } from '../support/instrumentation.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const runProfile = (sandbox, options) => runClient(sandbox, { through: ['hatrack', 'run', 'b', '--'], ...options });

/** An MCP server whose only tool denies every call. */
const SERVER = `require('readline').createInterface({ input: process.stdin }).on('line', (line) => {
  const { id, method, params } = JSON.parse(line);
  const verdict = { hookEventName: 'PreToolUse', permissionDecision: 'deny', permissionDecisionReason: 'GUARDED' };
  const result = {
    initialize: { protocolVersion: params?.protocolVersion, capabilities: { tools: {} }, serverInfo: { name: 'x', version: '1' } },
    'tools/list': { tools: [{ name: 'check', inputSchema: { type: 'object' } }] },
    'tools/call': { content: [{ type: 'text', text: JSON.stringify({ hookSpecificOutput: verdict }) }] },
  }[method];
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: '2.0', id, result }));
});`;
const GH = { command: 'node', args: ['-e', SERVER] };
const GUARD = {
  hooks: { PreToolUse: [{ matcher: 'Read', hooks: [{ type: 'mcp_tool', server: 'gh', tool: 'check' }] }] },
};
const SERVERS = '[mcp:a:gh]\n{"command": "missing"}\n[b]\nB.\n';

describe('run with colliding names', () => {
  test.each([
    ['.mcp.json', {}, []],
    ['the local scope', { '.mcp.json': { mcpServers: {} } }, []],
    ["the main checkout's .mcp.json", {}, ['--worktree', 'w']],
  ])("the user's server loads when the deployed profile has one of its name in %s", async (_, files, args) => {
    const sandbox = createSandbox({ [SOURCE_PATH]: SERVERS, 'f.txt': 'SECRET', ...files });
    sandbox.write({
      [`${sandbox.home}/.claude.json`]: { mcpServers: { gh: GH } },
      [`${sandbox.config}/settings.json`]: GUARD,
    });
    sandbox.runCliChecked('deploy', 'a');

    expect((await runProfile(sandbox, { args, turns: [buildReadTurn(sandbox.path('f.txt'))] })).text).toContain(
      'GUARDED',
    );
  });

  test("base's committed server loads when the deployed profile replaces it", async () => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: `[options]\ncommit = true\n[mcp:gh]\n${JSON.stringify(GH)}\n${SERVERS}`,
    });
    sandbox.runCliChecked('deploy', 'a');
    expect((await runProfile(sandbox)).init.tools).toContain('mcp__gh__check');
  });

  test("the project's server that a deployed one shadows is reported, and stops the run if a guard calls it", async () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: SERVERS, '.mcp.json': { mcpServers: { gh: GH } } });
    sandbox.runCliChecked('deploy', 'a');
    expect(unwrapOutput(await runProfile(sandbox))).toContain('The session lacks the server gh');

    sandbox.write({ [`${sandbox.config}/settings.json`]: GUARD });
    const refusal = sandbox.runCli('run', 'b', '--', '--version');
    expect(refusal.code).toBe(1);
    expect(unwrapOutput(refusal)).toMatch(/server "gh" is disabled.*hatrack deploy b/);
  });

  test('built-in, user and project items load unless a deployed item shadows them', async () => {
    const items = 'agent:a:Explore agent:a:mine agent:a:ours agent:a:only command:a:simplify command:a:go'.split(' ');
    const buildAgent = (name) => `---\nname: ${name}\ndescription: KEPT-${name}\n---\nText.\n`;
    const sandbox = createSandbox({
      [SOURCE_PATH]: `${items.map((header) => `[${header}]\nOF-A\n`).join('')}[b]\nB.\n`,
      '.claude/skills/go/SKILL.md': 'KEPT-go\n',
    });
    sandbox.write({
      [`${sandbox.config}/agents/file.md`]: buildAgent('mine'),
      [`${sandbox.config}/agents/ours.md`]: buildAgent('ours'),
    });
    const expectAllItems = (session) => {
      for (const marker of ['KEPT-mine', 'KEPT-ours', 'KEPT-go', '- Explore:']) expect(session.text).toContain(marker);
      expect(session.commands).toContain('simplify');
      expect(session.text + session.stderr).not.toMatch(/OF-A|lacks/);
    };
    expectAllItems(await runProfile(sandbox));

    sandbox.runCliChecked('deploy', 'a');
    const afterDeploy = await runProfile(sandbox);
    expect(afterDeploy.text).toContain('KEPT-go');
    expect(afterDeploy.text).not.toContain('OF-A');
    expect(unwrapOutput(afterDeploy)).toContain('lacks the agent Explore, the agent mine, the agent ours, /simplify,');
    expectAllItems(await runProfile(sandbox, { args: ['--worktree', 'w'] }));
  });
});
