import { describe, expect, test } from 'vitest';
import { runClient } from '../support/client.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const buildSkill = (name) => `---\ndescription: ABOUT-${name}\n---\nBody.\n`;
const buildWorkflow = (name) =>
  `export const meta = {\n  name: '${name}',\n  description: 'ABOUT-${name}',\n};\nreturn 1;\n`;
const listDescribedItems = ({ text }) => [...new Set(text.match(/(?<=ABOUT-)\w+/g))].sort();
/** A stdio server with the tools `merge` and `view`. */
const SERVER_SCRIPT = `require('readline').createInterface({ input: process.stdin }).on('line', (line) => {
  const { id, method, params } = JSON.parse(line);
  const tools = ['merge', 'view'].map((name) => ({ name, inputSchema: { type: 'object' } }));
  const serverInfo = { name: 'github', version: '1' };
  const result = method === 'initialize' ? { ...params, capabilities: { tools: {} }, serverInfo } : { tools };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: '2.0', id, result }));
});`;

function createClutteredSandbox(source) {
  const server = { command: 'node', args: ['-e', SERVER_SCRIPT] };
  return createSandbox({
    [SOURCE_PATH]: source,
    '../home/.claude/skills/pdf/SKILL.md': buildSkill('pdf'),
    '../home/.claude/skills/xls/SKILL.md': buildSkill('xls'),
    '../home/.claude/workflows/sweep.js': buildWorkflow('sweep'),
    '../home/.claude.json': { mcpServers: { github: server, chat: server } },
    '.claude/skills/build/SKILL.md': buildSkill('build'),
    '.claude/workflows/other-name.js': buildWorkflow('tidy'),
  });
}

describe('masks on the client', () => {
  test("only keeps the listed, the project's and the bundled items, and exclude removes one tool of a server", async () => {
    const sandbox = createClutteredSandbox(
      '[profile:x]\nonly = skill:pdf, mcp:github\nexclude = tool:mcp__github__merge\n',
    );
    sandbox.runCliChecked('deploy', 'x');
    const client = await runClient(sandbox);
    expect(listDescribedItems(client)).toEqual(['build', 'pdf', 'tidy']);
    expect(client.commands).toContain('init');
    expect(client.init.tools.filter((name) => name.startsWith('mcp__'))).toEqual(['mcp__github__view']);
  });

  test('lean unlists a saved workflow', async () => {
    const sandbox = createClutteredSandbox('[include]\nbuiltin:lean\n');
    sandbox.runCliChecked('deploy', 'lean');
    expect(listDescribedItems(await runClient(sandbox))).toEqual([]);
  });
});
