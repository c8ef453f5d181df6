import { join } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import * as bundled from '../../src/claude/bundled.ts';
import { filterLoadedItems } from '../../src/claude/precedence.ts';
import { openProject } from '../../src/project/open-project.ts';
import { createDiskTree } from '../../src/session/file-tree.ts';
import { addItemCosts } from '../../src/session/item-costs.ts';
import { createDefaultLaunch } from '../../src/session/launch-options.ts';
import { estimateRequestBytes } from '../../src/session/request-size.ts';
import { resolveSession } from '../../src/session/resolve-session.ts';
import { runClient } from '../support/client.js';
import { createSandbox } from '../support/sandbox.js';

const LOCAL_SETTINGS_PATH = '.claude/settings.local.json';
const buildWords = (count) => 'word '.repeat(count).trim();
const buildItem = (fields = '', length = 40) =>
  `---\n${fields && `${fields}\n`}description: ${buildWords(length)}\n---\nBody\n`;
const prefixPaths = (directory, files) =>
  Object.fromEntries(Object.entries(files).map(([path, text]) => [join(directory, path), text]));
const mapKeysToValue = (paths, content = buildItem()) => Object.fromEntries(paths.map((path) => [path, content]));
const buildServers = (...names) => Object.fromEntries(names.map((name) => [name, { command: 'true', args: [name] }]));
const buildHooks = (event) => ({ [event]: [{ matcher: 'Bash', hooks: [{ type: 'command', command: 'true' }] }] });
const buildDenySettings = (...rules) => ({ permissions: { deny: rules } });
const measureJsonBytes = (value) => Buffer.byteLength(JSON.stringify(value));
const getFirstRequest = ({ requests }) => requests.find(({ tools }) => tools?.length);
const getMessageText = ({ messages }) =>
  messages
    .flatMap(({ content }) => (typeof content === 'string' ? content : content.map(({ text }) => text)))
    .join('\n\n');

function readCostedInventory(sandbox, ...kinds) {
  for (const name of ['HOME', 'CLAUDE_CONFIG_DIR']) vi.stubEnv(name, sandbox.env[name]);
  try {
    const files = createDiskTree();
    const session = resolveSession(files, createDefaultLaunch(openProject(sandbox.root)));
    return addItemCosts(files, session.listInventory(...kinds));
  } finally {
    vi.unstubAllEnvs();
  }
}

/** Returns the size of each entry in the listing that follows `heading`, by name. */
function parseListing(request, heading) {
  const lines = getMessageText(request)
    .split(heading)[1]
    .trim()
    .split('\n\n')[0]
    .split(/\n(?=- \S+: )/);
  return Object.fromEntries(lines.map((line) => [/^- (\S+):/.exec(line)[1], measureJsonBytes(line)]));
}

function createPopulatedSandbox() {
  const sandbox = createSandbox({
    'CLAUDE.md': `${buildWords(200)} @docs/more.md\n<!--\n${buildWords(400)}\n-->\n`,
    'docs/more.md': buildWords(300),
    'AGENTS.md': buildWords(90),
    '.claude/rules/deep/style.md': buildWords(200),
    '.claude/rules/scoped.md': buildItem('paths: api/**'),
    '.claude/agents/file.md': buildItem('name: reviewer\ntools: Read, Grep'),
    ...mapKeysToValue(['.claude/skills/team/SKILL.md', '.claude/skills/shared/SKILL.md', '.claude/commands/debug.md']),
    '.claude/settings.json': { hooks: buildHooks('PreToolUse') },
    '.mcp.json': { mcpServers: { ...buildServers('team'), untyped: { url: 'http://127.0.0.1:1' } } },
  });
  sandbox.env.CLAUDE_CONFIG_DIR = join(sandbox.home, 'config');
  const marketplaceDirectory = join(sandbox.home, 'market');
  const cacheDirectory = join(sandbox.config, 'plugins/cache/far');
  const installed = ['paths', 'plain', 'off', 'unnamed', 'single', 'broken'];
  const origin = { source: 'git', url: `file://${sandbox.scratch}/nowhere.git` };
  sandbox.write({
    'CLAUDE.local.md': buildWords(50),
    [sandbox.getClientProjectPath('memory/MEMORY.md')]: `${buildWords(20)}\n`.repeat(30),
    ...prefixPaths('..', {
      ...mapKeysToValue([
        '.claude/rules/above.md',
        '.claude/commands/above.md',
        'dotfiles/skill/SKILL.md',
        'dotfiles/one.md',
      ]),
      '.mcp.json': { mcpServers: buildServers('above') },
    }),
    ...prefixPaths(sandbox.config, {
      'CLAUDE.md': buildWords(500),
      ...mapKeysToValue([
        'rules/personal.md',
        'commands/git/push.md',
        'commands/kit/SKILL.md',
        'commands/kit/notes.md',
      ]),
      ...mapKeysToValue([
        'skills/shared/SKILL.md',
        'skills/muted/SKILL.md',
        'skills/not/deep/SKILL.md',
        'agents/nameless.md',
      ]),
      'skills/long/SKILL.md': buildItem('name: renamed', 900),
      'skills/bare/SKILL.md': `# ${buildWords(60)}`,
      'skills/typed/SKILL.md': buildItem('disable-model-invocation: true'),
      'agents/team/saved.md': `\uFEFF${buildItem('name: planner').replaceAll('\n', '\r\n')}`,
      'output-styles/short.md': `${buildItem('name: Terse')}${buildWords(300)}`,
      'skills/kit-plugin/.claude-plugin/plugin.json': { name: 'handy', hooks: buildHooks('PermissionRequest') },
      ...mapKeysToValue(['skills/kit-plugin/SKILL.md', 'skills/kit-plugin/commands/go.md']),
      '.claude.json': {
        mcpServers: buildServers('personal', 'paused'),
        projects: { [sandbox.root]: { mcpServers: buildServers('local'), disabledMcpServers: ['paused'] } },
      },
      'settings.json': {
        skillOverrides: { muted: 'off' },
        extraKnownMarketplaces: { near: { source: { source: 'directory', path: marketplaceDirectory } } },
        enabledPlugins: {
          ...mapKeysToValue(['paths@far', 'plain@far', 'single@far', 'broken@far', 'picked@near', 'guard@near'], true),
          'off@far': false,
        },
      },
      'plugins/known_marketplaces.json': {
        far: {
          source: origin,
          installLocation: join(sandbox.config, 'plugins/marketplaces/far'),
          lastUpdated: '2026-01-01',
        },
      },
      'plugins/marketplaces/far/.claude-plugin/marketplace.json': {
        name: 'far',
        owner: { name: 'test' },
        plugins: installed.map((name) => ({ name, source: { ...origin, source: 'url' } })),
      },
      'plugins/installed_plugins.json': {
        version: 2,
        plugins: Object.fromEntries(
          installed.map((name) => [
            `${name}@far`,
            [{ scope: 'user', installPath: join(cacheDirectory, name), version: '1' }],
          ]),
        ),
      },
    }),
    ...prefixPaths(cacheDirectory, {
      'paths/.claude-plugin/plugin.json': {
        name: 'other',
        commands: ['./x/one.md', './y'],
        agents: ['./z/agent.md'],
        skills: ['./more', './lone', './skills/usual'],
        mcpServers: './servers.json',
      },
      ...prefixPaths(
        'paths',
        mapKeysToValue(['x/one.md', 'y/in/two.md', 'commands/unused.md', 'z/agent.md', 'agents/unused.md']),
      ),
      ...prefixPaths(
        'paths',
        mapKeysToValue(['more/extra/SKILL.md', 'lone/SKILL.md', 'skills/usual/SKILL.md'], buildItem('name: own')),
      ),
      'paths/servers.json': buildServers('unwrapped'),
      'paths/.mcp.json': { mcpServers: buildServers('usual') },
      ...mapKeysToValue(
        ['plain/skills/残 a.b/SKILL.md', 'plain/agents/in/file.md', 'plain/commands/in/go.md'],
        buildItem('name: own'),
      ),
      'plain/skills/silent/SKILL.md': buildWords(50),
      'plain/hooks/hooks.json': { hooks: buildHooks('PostToolUse') },
      ...mapKeysToValue(['off/commands/go.md', 'unnamed/commands/go.md', 'broken/commands/go.md']),
      'broken/.claude-plugin/plugin.json': '{',
      'single/.claude-plugin/plugin.json': { name: 'single', commands: { inline: { content: 'x', description: 'y' } } },
      'single/SKILL.md': buildItem('name: whole'),
    }),
    ...prefixPaths(marketplaceDirectory, {
      '.claude-plugin/marketplace.json': {
        name: 'near',
        owner: { name: 'test' },
        plugins: [
          { name: 'picked', source: './', strict: false, skills: ['./skills/a'] },
          { name: 'guard', source: './guard' },
        ],
      },
      ...mapKeysToValue(['skills/a/SKILL.md', 'skills/b/SKILL.md', 'guard/commands/go.md']),
      'guard/hooks/hooks.json': { hooks: buildHooks('PreToolUse') },
    }),
  });
  sandbox.link(join(sandbox.config, 'skills/linked'), sandbox.path('../dotfiles/skill'));
  sandbox.link(join(sandbox.config, 'commands/linked-file.md'), sandbox.path('../dotfiles/one.md'));
  sandbox.link(join(sandbox.config, 'commands/git/circle'), '..');
  sandbox.link(join(sandbox.config, 'commands/dangling.md'), 'nowhere');
  return sandbox;
}

async function expectSameNames(sandbox, local = {}) {
  const session = await runClient(sandbox);
  const { init } = session;
  const items = filterLoadedItems(readCostedInventory(sandbox), local);
  const listNames = (...kinds) =>
    items
      .filter(({ kind }) => kinds.includes(kind))
      .map(({ name }) => name)
      .sort();
  const builtIn = (await getBareSession()).commands.filter((name) => !(name in bundled.BUNDLED_SKILLS));
  const invocableNames = [
    ...new Set([...session.commands.filter((name) => !builtIn.includes(name)), 'keybindings-help']),
  ];
  const enabledServers = init.mcp_servers.filter(({ status }) => status !== 'disabled');
  const files = [...getMessageText(getFirstRequest(session)).matchAll(/^Contents of (.*?) \(/gm)].map(
    (match) => match[1],
  );
  const texts = items.flatMap((item) => item.parts ?? (item.kind === 'memory' ? item : []));
  expect
    .soft(
      {
        skills: listNames('skill', 'command'),
        agents: listNames('agent'),
        servers: listNames('mcp'),
        plugins: listNames('plugin'),
        files: texts
          .filter(({ bytes }) => bytes)
          .map(({ file }) => file)
          .sort(),
      },
      sandbox.root,
    )
    .toEqual({
      skills: invocableNames.sort(),
      agents: Object.keys(parseListing(getFirstRequest(session), 'for the Agent tool:')).sort(),
      servers: enabledServers.map(({ name }) => name).sort(),
      plugins: init.plugins
        .map(({ source }) => source)
        .filter((id) => !id.endsWith('@builtin'))
        .sort(),
      files: files.sort(),
    });
}

let bareSession;
const getBareSession = () => (bareSession ??= runClient(createSandbox()));

describe('inventory', () => {
  test('the tables of bundled items match the pinned client', async () => {
    const session = await getBareSession();
    const request = getFirstRequest(session);
    const measureToolSchemas = ({ tools }) =>
      Object.fromEntries(
        tools
          .filter(({ name }) => name !== 'DeferredToolPlaceholder')
          .map((tool) => [tool.name, measureJsonBytes(tool) + 1]),
      );
    // Sizes are approximate, because some descriptions contain the date or a path.
    const approximateSizes = (sizes) =>
      Object.fromEntries(Object.entries(sizes).map(([name, size]) => [name, expect.closeTo(size, -2)]));

    expect(measureJsonBytes(request)).toBeCloseTo(bundled.BARE_REQUEST_BYTES, -3);
    expect({ ...mapKeysToValue(session.init.skills, 0), ...parseListing(request, 'with the Skill tool:') }).toEqual(
      bundled.BUNDLED_SKILLS,
    );
    expect(parseListing(request, 'for the Agent tool:')).toEqual(bundled.BUILT_IN_AGENTS);
    expect(measureToolSchemas(request)).toEqual(approximateSizes(bundled.BUILT_IN_TOOLS));
    const { ToolSearch: _, ...others } = bundled.BUILT_IN_TOOLS;
    const undeferred = measureToolSchemas(
      getFirstRequest(await runClient(createSandbox({ [LOCAL_SETTINGS_PATH]: buildDenySettings('ToolSearch') }))),
    );
    expect(undeferred).toEqual(approximateSizes({ ...others, ...bundled.DEFERRED_TOOLS }));
    const interactiveSession = await runClient(createSandbox({ [LOCAL_SETTINGS_PATH]: buildDenySettings('Bash') }), {
      args: ['--permission-prompt-tool', 'stdio'],
    });
    expect(interactiveSession.init.tools.filter((name) => !session.init.tools.includes(name)).sort()).toEqual(
      bundled.CONDITIONAL_TOOLS,
    );
  });

  test('lists the items that the client loads, with their scopes and guards', async () => {
    const sandbox = createPopulatedSandbox();
    await expectSameNames(sandbox);
    const items = readCostedInventory(sandbox);
    const getStates = (name) =>
      items.filter((item) => item.name === name).map(({ owner, enabled }) => ({ owner, enabled }));
    expect(getStates('shared')).toEqual([
      { owner: 'user', enabled: true },
      { owner: 'project', enabled: true },
    ]);
    expect(getStates('debug')).toEqual([
      { owner: 'project', enabled: true },
      { owner: 'bundled', enabled: true },
    ]);
    expect(getStates('muted')).toEqual([{ owner: 'user', enabled: false }]);
    expect(getStates('local')).toEqual([{ owner: 'local', enabled: true }]);
    expect(getStates('off:go')).toEqual([{ owner: 'plugin', enabled: false }]);
    const filteredItems = readCostedInventory(sandbox, ['skill', 'agent'], ['agent']);
    expect(filteredItems).toEqual(expect.arrayContaining(items.filter(({ kind }) => kind === 'agent')));
    expect([...new Set(filteredItems.filter(({ plugin }) => plugin).map(({ kind }) => kind))]).toEqual(['agent']);
    const guards = readCostedInventory(sandbox, ['plugin']).filter(({ guard }) => guard);
    expect(guards.map(({ name }) => name).sort()).toEqual(['guard@near', 'handy@skills-dir']);

    const local = {
      enabledPlugins: { 'off@far': true, 'plain@far': false },
      skillOverrides: { muted: 'on', shared: 'off', 'guard:go': 'off' },
      claudeMdExcludes: ['**/rules/{personal,above}.md', `${sandbox.root}/CLAUDE*.md`],
      deniedMcpServers: [{ serverName: 'plugin:other:usual' }],
      disabledMcpjsonServers: ['team', 'personal'],
      ...buildDenySettings('Agent(planner)', 'Agent(Plan)'),
    };
    sandbox.write({ [LOCAL_SETTINGS_PATH]: local });
    await expectSameNames(sandbox, local);
  });

  test('lists the items inherited by a subdirectory, a worktree and a directory outside git', async () => {
    const buildProjectFiles = (name) => ({
      ...mapKeysToValue([
        `.claude/skills/${name}-skill/SKILL.md`,
        `.claude/commands/${name}.md`,
        '.claude/rules/rule.md',
      ]),
      ...mapKeysToValue(['CLAUDE.md', '.claude/CLAUDE.md', 'CLAUDE.local.md'], 'Text'),
      '.claude/agents/agent.md': buildItem(`name: ${name}`),
      '.mcp.json': { mcpServers: buildServers(name) },
    });
    const sandbox = createSandbox(mapKeysToValue(['.claude/commands/committed.md', 'AGENTS.md']), {
      name: 'home/code/repo',
    });
    sandbox.write(prefixPaths(sandbox.home, buildProjectFiles('user')));
    sandbox.runGit('worktree', 'add', '-q', '../beside');
    sandbox.runGit('worktree', 'add', '-q', '.claude/worktrees/inside');
    sandbox.write({
      ...buildProjectFiles('main'),
      ...prefixPaths('sub', buildProjectFiles('sub')),
      ...prefixPaths('../loose', buildProjectFiles('loose')),
    });
    sandbox.write({ '../loose/below/AGENTS.md': 'Text' });
    for (const path of ['sub', '../beside', '.claude/worktrees/inside', '../loose/below'])
      await expectSameNames(sandbox.inDirectory(path));
  });

  test("omits the main checkout's rules in a nested worktree that has its own rules directory", async () => {
    const sandbox = createSandbox({ '.claude/rules/committed.md': 'Text' });
    sandbox.runGit('worktree', 'add', '-q', '.claude/worktrees/inside');
    sandbox.write({ '.claude/rules/untracked.md': 'Text' });
    await expectSameNames(sandbox.inDirectory('.claude/worktrees/inside'));
  });
});

async function expectEstimates(sandbox, variants) {
  const inventory = readCostedInventory(sandbox);
  const measureRequest = async (settings) =>
    measureJsonBytes(getFirstRequest(await runClient(sandbox, { args: ['--settings', JSON.stringify(settings)] })));
  const baseBytes = await measureRequest({});
  expect(Math.abs(estimateRequestBytes(inventory) / baseBytes - 1)).toBeLessThan(0.03);
  for (const settings of variants) {
    const measured = (await measureRequest(settings)) - baseBytes;
    const estimated = estimateRequestBytes(inventory, settings) - estimateRequestBytes(inventory);
    expect
      .soft(Math.abs(estimated / measured - 1), `${estimated} for ${measured}: ${JSON.stringify(settings)}`)
      .toBeLessThan(0.1);
  }
}

describe('request size', () => {
  test('the effect of settings is estimated within 10%', async () => {
    const sandbox = createPopulatedSandbox();
    // The client's report of servers that failed to start differs from one session to the next.
    sandbox.remove('.mcp.json', '../.mcp.json', join(sandbox.config, '.claude.json'));
    sandbox.remove(
      ...['servers.json', '.mcp.json'].map((name) => join(sandbox.config, 'plugins/cache/far/paths', name)),
    );
    await expectEstimates(sandbox, [
      { skillOverrides: { long: 'name-only', bare: 'off', shared: 'user-invocable-only', typed: 'off' } },
      { claudeMdExcludes: [`${sandbox.config}/**`, '**/docs/more.md'] },
      { enabledPlugins: { 'plain@far': false, 'single@far': false, 'picked@near': false } },
      { disableBundledSkills: true },
      { disableBundledSkills: true, disableWorkflows: true, autoMemoryEnabled: false, includeGitInstructions: false },
      { outputStyle: 'Terse' },
      buildDenySettings('Agent(reviewer)', 'Agent(Explore)', 'Bash'),
      buildDenySettings('ToolSearch', 'Agent', 'SendMessage'),
      buildDenySettings('Skill', 'Workflow', 'ScheduleWakeup', 'ReportFindings', 'ListAgents'),
    ]);
  });

  test('the estimate accounts for the skill listing budget', async () => {
    const names = Array.from({ length: 200 }, (_, index) => `skill-${index}`);
    const sandbox = createSandbox(mapKeysToValue(names.map((name) => `.claude/skills/${name}/SKILL.md`)));
    await expectEstimates(sandbox, [
      { skillOverrides: mapKeysToValue(names.slice(0, 130), 'off') },
      { skillListingBudgetFraction: 0.02 },
    ]);
  });

  test('without Skill and the four large tools, Edit, Bash, Agent and user-invoked skills still work', async () => {
    const sandbox = createSandbox({
      'note.txt': 'old',
      '.claude/skills/personal/SKILL.md': 'Invoked by the user',
      [LOCAL_SETTINGS_PATH]: buildDenySettings('Skill', 'Workflow', 'ScheduleWakeup', 'ReportFindings', 'ListAgents'),
    });
    const file_path = sandbox.path('note.txt');
    const calls = [
      { tool: 'Read', input: { file_path } },
      { tool: 'Edit', input: { file_path, old_string: 'old', new_string: 'new' } },
      { tool: 'Bash', input: { command: 'cp note.txt copy.txt' } },
      { tool: 'Agent', input: { description: 'Help', prompt: 'Delegated', subagent_type: 'general-purpose' } },
    ];
    const args = ['--allowedTools', 'Edit,Bash'];
    const session = await runClient(sandbox, { prompt: '/personal', turns: calls.map((call) => [call]), args });
    expect(getMessageText(getFirstRequest(session))).toContain('Invoked by the user');
    expect(sandbox.read('copy.txt')).toBe('new');
    expect(session.requests.some(({ messages }) => JSON.stringify(messages[0]).includes('Delegated'))).toBe(true);
    expect(measureJsonBytes(getFirstRequest(session))).toBeLessThan(bundled.BARE_REQUEST_BYTES * 0.55);
  });
});
