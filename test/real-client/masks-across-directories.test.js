import { describe, expect, test } from 'vitest';
import { buildReadTurn, runClient } from '../support/client.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const LOCAL_SETTINGS_PATH = '.claude/settings.local.json';
const buildItem = (name) => `---\nname: ${name}\ndescription: About ${name}\n---\nBody\n`;
const unwrap = ({ output }) => output.replace(/\s+/g, ' ');

describe("a wildcard and a subdirectory's own configuration", () => {
  const createProject = (files = {}, options = {}) =>
    createSandbox(
      {
        [SOURCE_PATH]: '[profile:bare]\nexclude = skill:*, command:*, agent:*, rule:*, mcp:*\n',
        'api/main.js': '',
        'api/.claude/skills/nested-skill/SKILL.md': buildItem('nested-skill'),
        'api/.claude/commands/nested-command.md': buildItem('nested-command'),
        'api/.claude/agents/agent.md': buildItem('nested-agent'),
        'api/.claude/rules/style.md': 'nested-rule\n',
        'api/.mcp.json': { mcpServers: { database: { command: 'true' } } },
        ...files,
      },
      options,
    );

  test('masks its items in a session that starts there, until base is deployed', async () => {
    const sandbox = createProject();
    sandbox.runCliChecked('deploy', 'bare');
    const masked = await runClient(sandbox.inDirectory('api'));
    expect(masked.text).not.toContain('nested-');
    expect(masked.servers).toEqual([]);
    sandbox.runCliChecked('deploy', 'base');
    const restored = await runClient(sandbox.inDirectory('api'));
    for (const kind of ['skill', 'command', 'agent', 'rule']) expect(restored.text).toContain(`nested-${kind}`);
    expect(restored.servers).toEqual(['database']);
  });

  test('masks its skills and rules in a session that reads a file there', async () => {
    const sandbox = createProject();
    const turns = [buildReadTurn(sandbox.path('api/main.js'))];
    const { text } = await runClient(sandbox, { turns, through: ['hatrack', 'run', 'bare', '--'] });
    expect(text).not.toContain('nested-');
  });

  test.for([
    ['in git', true],
    ['outside git', false],
  ])('masks an item that is added later, %s', ([, git]) => {
    const sandbox = createProject({}, { git });
    sandbox.runCliChecked('deploy', 'bare');
    sandbox.write({ 'web/app/.claude/skills/added/SKILL.md': buildItem('added') });
    expect(sandbox.runCliChecked('status').stdout).toContain('a deploy is due');
    sandbox.runCliChecked('deploy');
    expect(sandbox.readJson(LOCAL_SETTINGS_PATH).skillOverrides.added).toBe('off');
  });

  test("skips a server that the subdirectory's guard calls", () => {
    const hooks = { PreToolUse: [{ hooks: [{ type: 'mcp_tool', server: 'database', tool: 'check' }] }] };
    const sandbox = createProject({ 'api/.claude/settings.json': { hooks } });
    expect(unwrap(sandbox.runCliChecked('deploy', 'bare'))).toContain('A wildcard skips mcp:database');
    expect(sandbox.readJson(LOCAL_SETTINGS_PATH).deniedMcpServers).toBeUndefined();
  });
});

describe("a skill that the main checkout's profile masks and a worktree's profile keeps", () => {
  function createCheckouts(mainProfile) {
    const main = createSandbox({
      [SOURCE_PATH]: '[profile:writer]\nexclude = skill:css\n\n[profile:ui]\ndescription = UI\n',
      '.claude/skills/css/SKILL.md': buildItem('css'),
    });
    main.runCliChecked('deploy', mainProfile);
    main.runGit('worktree', 'add', '-q', '../second');
    return { main, worktree: main.inDirectory('../second') };
  }

  test('is named by deploy, status and explain, and fails doctor', async () => {
    const { main, worktree } = createCheckouts('writer');
    const message = `skill:css will not load here, because profile "writer" in ${main.root} hides it.`;
    expect(unwrap(worktree.runCliChecked('deploy', 'ui'))).toContain(message);
    expect(unwrap(worktree.runCliChecked('status'))).toContain(message);
    expect(worktree.runCliJson('explain', 'css').found).toMatchObject([{ hiddenBy: main.root }]);
    const doctor = worktree.runCli('doctor');
    expect(unwrap(doctor)).toContain(message);
    expect(doctor.code).toBe(1);
    expect((await runClient(worktree)).commands).not.toContain('css');
  });

  test('loads under the command that doctor suggests', async () => {
    const { worktree } = createCheckouts('writer');
    worktree.runCliChecked('deploy', 'ui');
    const { commands } = await runClient(worktree, { through: ['hatrack', 'run', 'ui', '--'] });
    expect(commands).toContain('css');
  });

  test('is named when the main checkout switches', () => {
    const { main, worktree } = createCheckouts('ui');
    worktree.runCliChecked('deploy', 'ui');
    expect(unwrap(main.runCliChecked('deploy', 'writer'))).toContain(
      `skill:css will not load under profile "ui" in the worktree ${worktree.root}`,
    );
  });

  test("is not reported if the worktree's profile excludes it too", () => {
    const { worktree } = createCheckouts('writer');
    expect(unwrap(worktree.runCliChecked('deploy', 'writer'))).not.toContain('will not load');
  });
});
