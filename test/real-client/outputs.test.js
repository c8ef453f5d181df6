import { describe, expect, test } from 'vitest';
import { buildReadTurn, runClient } from '../support/client.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const extractMarkers = (text) => [...new Set(text.match(/MARK-[\w-]+/g))].sort();
const trustProject = (sandbox) =>
  sandbox.write({
    [`${sandbox.home}/.claude.json`]: { projects: { [sandbox.root]: { hasTrustDialogAccepted: true } } },
  });

describe('profile outputs in the client', () => {
  test('hooks and settings apply until the next switch', async () => {
    const sandbox = createSandbox({
      'secret.txt': 'MARK-secret',
      [SOURCE_PATH]: `[hook:review:SessionStart]
hooks: [{type: command, command: 'echo "MARK-hook-$MOOD"'}]
[settings:review]
env: {MOOD: stern}
permissions: {deny: ["Read(./secret.txt)"]}
`,
    });
    const turns = [buildReadTurn(sandbox.path('secret.txt'))];
    sandbox.runCliChecked('deploy', 'review');
    expect(extractMarkers((await runClient(sandbox, { turns })).text)).toEqual(['MARK-hook-stern']);
    sandbox.runCliChecked('deploy', 'base');
    expect(extractMarkers((await runClient(sandbox, { turns })).text)).toEqual(['MARK-secret']);
  });

  test('a language server starts for its file extensions', async () => {
    const sandbox = createSandbox({
      'src/main.zig': 'const a = 1;\n',
      [SOURCE_PATH]: `[lsp:debug:zig]
command: node
args: [-e, "require('fs').writeFileSync(process.env.HOME + '/started', '')"]
extensionToLanguage: {.zig: zig}
startupTimeout: 3000
`,
    });
    trustProject(sandbox);
    sandbox.runCliChecked('deploy', 'debug');
    const input = { operation: 'hover', filePath: sandbox.path('src/main.zig'), line: 1, character: 7 };
    const { init } = await runClient(sandbox.inDirectory('src'), { turns: [[{ tool: 'LSP', input }]] });
    expect(init.plugins.map(({ name }) => name)).toContain('hatrack-lsp');
    expect(sandbox.has(`${sandbox.home}/started`)).toBe(true);
  });

  test('excluded team items and unmanaged items do not load, and their files remain', async () => {
    const formatPatterns = (name) =>
      `command:git/${name}, skill:${name}-skill, agent:${name}-agent, rule:${name}, mcp:${name}`;
    const sandbox = createSandbox(
      {
        '.claude/commands/git/hand.md': 'Push.\n',
        '.claude/skills/hand-skill/SKILL.md': 'Read PDFs.\n',
        '.claude/agents/in-another-file.md': '---\nname: hand-agent\ndescription: MARK-hand-agent\n---\nGo.\n',
        '.claude/rules/hand.md': 'MARK-hand-rule\n',
        '.mcp.json': { mcpServers: { hand: { command: 'true' } } },
        [SOURCE_PATH]: `[options]\ncommit = true
[command:git/team]\nPull.\n[skill:team-skill]\nDraw.\n[agent:team-agent]\nMARK-team-agent
[rule:team]\nMARK-team-rule\n[mcp:team]\ncommand: "true"
[profile:lean]\nexclude = ${formatPatterns('team')}, ${formatPatterns('hand')}\n`,
      },
      { name: 'my [repo] (v2) +{a,b}!' },
    );
    const listLoadedItems = async () => {
      const { text, commands, servers } = await runClient(sandbox);
      return [
        ...extractMarkers(text),
        ...[...commands, ...servers].filter((name) => /^(git:)?(team|hand)(-skill)?$/.test(name)),
      ];
    };
    sandbox.runCliChecked('deploy');
    sandbox.commit();
    expect(await listLoadedItems()).toHaveLength(10);
    sandbox.runCliChecked('deploy', 'lean');
    expect(await listLoadedItems()).toEqual([]);
    expect(sandbox.getGitStatus()).toBe('');
  });
});

describe('instructions in the client', () => {
  test("a scope's rule loads only for its directory, including names with special characters", async () => {
    const scopes = [
      'api',
      'app/[id]',
      'a/b',
      'a-b',
      '(shop)/x y',
      '#1',
      '!x',
      '.github',
      'p,q',
      '{r}',
      'né',
      'u---v',
      ' v',
    ];
    const unscopedDirectories = ['vendor/api', 'app/i', 'apiary', 'r', 'p'];
    const sandbox = createSandbox({
      [SOURCE_PATH]: '',
      ...Object.fromEntries(scopes.map((scope, index) => [`${scope}/${SOURCE_PATH}`, `[base]\nMARK-${index}\n`])),
      ...Object.fromEntries([...scopes, ...unscopedDirectories].map((directory) => [`${directory}/deep/a.txt`, 'a'])),
    });
    sandbox.runCliChecked('deploy');
    const turns = [...unscopedDirectories, ...scopes].map((directory) =>
      buildReadTurn(sandbox.path(`${directory}/deep/a.txt`)),
    );
    const { requests } = await runClient(sandbox, { turns });
    const requestsAfterReads = requests.filter(({ tools }) => tools?.length).slice(1);
    expect(requestsAfterReads.map(({ messages }) => extractMarkers(JSON.stringify(messages)))).toEqual([
      ...unscopedDirectories.map(() => []),
      ...scopes.map((_, lastIndex) => Array.from({ length: lastIndex + 1 }, (_, index) => `MARK-${index}`).sort()),
    ]);
  });

  test("imports resolve relative to the source's directory, regardless of the output path", async () => {
    const sandbox = createSandbox({
      '.claude/CLAUDE.md': 'Ours.\n',
      [SOURCE_PATH]: '[include]\nshared/more.aictx\n[base]\nSee **@docs/style.md**\n[debug]\n@docs/with\\ space.md\n',
      'shared/more.aictx': '[debug]\n@./notes.md#top and @Makefile\n',
      'api/.context.aictx': '[base]\n- @README.md\n',
      'docs/style.md': 'MARK-style',
      'docs/with space.md': 'MARK-space',
      'shared/notes.md': 'MARK-notes',
      'shared/Makefile': 'MARK-make',
      'api/README.md': 'MARK-api',
      'api/a.txt': 'a',
    });
    sandbox.runCliChecked('deploy', 'debug');
    const { text } = await runClient(sandbox, { turns: [buildReadTurn(sandbox.path('api/a.txt'))] });
    expect(extractMarkers(text)).toEqual(['MARK-api', 'MARK-make', 'MARK-notes', 'MARK-space', 'MARK-style']);
  });

  test('root and nested AGENTS.md files still load', async () => {
    const sandbox = createSandbox({
      'AGENTS.md': 'MARK-top',
      'api/AGENTS.md': 'MARK-nested',
      'api/a.txt': 'a',
      [SOURCE_PATH]: '[base]\nMARK-base\n[debug]\nMARK-debug\n',
    });
    sandbox.runCliChecked('deploy', 'debug');
    const { text } = await runClient(sandbox, { turns: [buildReadTurn(sandbox.path('api/a.txt'))] });
    expect(extractMarkers(text)).toEqual(['MARK-base', 'MARK-debug', 'MARK-nested', 'MARK-top']);
  });
});

describe('descriptions in the client', () => {
  test('YAML special characters and a byte order mark do not corrupt a description', async () => {
    const lines = [
      'Fix: this # now',
      '"Quoted" \\ back',
      '- a list',
      '*star* & {x}',
      'a --- b',
      'true',
      '12',
      '@me é 🎩',
    ];
    const sections = lines.map(
      (line, index) => `[skill:s${index}]\n${line}\nMore.\n[agent:${index}]\n${line}\nMore.\n`,
    );
    const sandbox = createSandbox({
      [SOURCE_PATH]: `\uFEFF[command:first]\n---\ndescription: From the source\nargument-hint: [env] | --fast\n---\nGo.
[agent:loose]\n---\nargument-hint: [env] | --fast\n---\nLoose: "yes"
[agent:blank]\n---\ndescription:\nmodel: haiku\n---\nFilled in\n${sections.join('')}`,
      '.hatrack/base/agents/stored.md': '\uFEFF---\r\nname: stored\r\ndescription: From the folder\r\n---\r\nGo.\r\n',
    });
    sandbox.runCliChecked('deploy');
    const { text } = await runClient(sandbox);
    const expected = [
      ...lines.flatMap((line, index) => [`- s${index}: ${line}`, `- ${index}: ${line} (`]),
      ...['- first: From the source', '- stored: From the folder', '- loose: Loose: "yes" (', '- blank: Filled in'],
    ];
    expect(expected.filter((line) => !text.includes(JSON.stringify(line).slice(1, -1)))).toEqual([]);
  });
});
