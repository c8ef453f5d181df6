// A profile controls every item that the client loads, including unmanaged items.
import { describe, expect, test } from 'vitest';
import { buildReadTurn, runClient } from '../support/client.js';
import { buildHook, LOCAL_SETTINGS_PATH } from '../support/fixtures.js';
import { unwrapOutput } from '../support/instrumentation.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const formatItem = (marker) =>
  `---\ndescription: ${marker} ${'Use this for one particular kind of task. '.repeat(6)}\n---\nBODY-${marker}\n`;
const formatAgent = (name, marker) => formatItem(marker).replace('---\n', `---\nname: ${name}\n`);
const buildFiles = (length, buildEntry) => Object.fromEntries(Array.from({ length }, (_, index) => buildEntry(index)));
const SERVER = { command: 'true' };

/**
 * Creates a home directory with 20 skills, 5 agents, 3 servers and 2 plugins, and a project with 10 committed skills.
 */
function createPopulatedSandbox(source) {
  const sandbox = createSandbox({
    [SOURCE_PATH]: `[options]\ncommit = true\n[base]\nTEAM-TEXT\n[skill:based]\n${formatItem('BASE-SKILL')}[agent:basic]\n${formatItem('BASE-AGENT')}[rule:basal]\nBASE-RULE\n${source}`,
    ...buildFiles(10, (index) => [`.claude/skills/p${index}/SKILL.md`, formatItem(`PROJECT-SKILL${index}`)]),
    '.claude/commands/git/push.md': formatItem('PROJECT-COMMAND'),
    '.claude/agents/file.md': formatAgent('other-name', 'PROJECT-AGENT'),
    '.claude/rules/style.md': 'PROJECT-RULE\n',
    '.claude/settings.json': {
      permissions: { deny: ['Read(./.env)'] },
      hooks: { SessionStart: [buildHook('echo TEAM-HOOK', '')] },
    },
    '.mcp.json': { mcpServers: { shared: SERVER } },
    '.env': 'THE-SECRET\n',
  });
  const marketplacePath = sandbox.path('../market');
  const buildPluginFiles = (name, files) =>
    Object.entries({ '.claude-plugin/plugin.json': { name }, ...files }).map(([path, text]) => [
      `${marketplacePath}/${name}/${path}`,
      text,
    ]);
  const userFiles = {
    ...buildFiles(20, (index) => [`skills/u${index}/SKILL.md`, formatItem(`USER-SKILL${index}`)]),
    ...buildFiles(5, (index) => [`agents/a${index}.md`, formatAgent(`a${index}`, `USER-AGENT${index}`)]),
    'commands/mine.md': formatItem('USER-COMMAND'),
    'CLAUDE.md': 'USER-TEXT\n',
    'settings.json': {
      extraKnownMarketplaces: { m: { source: { source: 'directory', path: marketplacePath } } },
      enabledPlugins: { 'kit@m': true, 'fence@m': true },
    },
  };
  sandbox.write({
    ...Object.fromEntries(Object.entries(userFiles).map(([path, text]) => [`${sandbox.config}/${path}`, text])),
    '../dotfiles/taste.md': 'USER-RULE\n',
    '../home/.claude.json': {
      mcpServers: { one: SERVER, two: SERVER },
      projects: { [sandbox.root]: { mcpServers: { three: SERVER } } },
    },
    [`${marketplacePath}/.claude-plugin/marketplace.json`]: {
      name: 'm',
      owner: { name: 'm' },
      plugins: ['kit', 'fence'].map((name) => ({ name, source: `./${name}` })),
    },
    ...Object.fromEntries([
      ...buildPluginFiles('kit', {
        'skills/tool/SKILL.md': formatItem('PLUGIN-SKILL'),
        'agents/aide.md': formatAgent('aide', 'PLUGIN-AGENT'),
        '.mcp.json': { db: { command: 'false' } },
      }),
      ...buildPluginFiles('fence', { 'hooks/hooks.json': { hooks: { PreToolUse: [buildHook('true')] } } }),
    ]),
  });
  sandbox.link(`${sandbox.config}/rules/taste.md`, sandbox.path('../dotfiles/taste.md'));
  sandbox.runCliChecked('deploy');
  sandbox.commit();
  return sandbox;
}

const serializeFirstRequest = ({ requests }) => JSON.stringify(requests.find(({ tools }) => tools?.length));
const measureFirstRequest = (session) => Buffer.byteLength(serializeFirstRequest(session));
const createLoadedTest = (session) => (marker) =>
  marker.startsWith('server ')
    ? session.servers.includes(marker.slice(7))
    : serializeFirstRequest(session).includes(marker);

const MARKERS_BY_PATTERN = {
  'skill:based': 'BASE-SKILL',
  'agent:basic': 'BASE-AGENT',
  'rule:basal': 'BASE-RULE',
  'skill:p1': 'PROJECT-SKILL1',
  'command:git/push': 'PROJECT-COMMAND',
  'agent:file': 'PROJECT-AGENT',
  'rule:style': 'PROJECT-RULE',
  'mcp:shared': 'server shared',
  'mcp:three': 'server three',
  'skill:u7': 'USER-SKILL7',
  'command:mine': 'USER-COMMAND',
  'agent:a1': 'USER-AGENT1',
  'rule:taste': 'USER-RULE',
  'instructions:user': 'USER-TEXT',
  'mcp:one': 'server one',
  'agent:kit:aide': 'PLUGIN-AGENT',
  'mcp:kit:db': 'server plugin:kit:db',
  'skill:dataviz': '- dataviz:',
  'agent:Plan': '- Plan:',
  'tool:ScheduleWakeup': '"name":"ScheduleWakeup"',
};

describe('exclusions in the client', () => {
  test('an item that explain reports as hidden does not load, for every kind and origin', async () => {
    const sandbox = createPopulatedSandbox(
      `[profile:x]\nexclude = ${Object.keys(MARKERS_BY_PATTERN).join(', ')}\n[profile:y]\nexclude = plugin:kit\n`,
    );
    const markers = Object.values(MARKERS_BY_PATTERN);
    expect(markers.filter(createLoadedTest(await runClient(sandbox)))).toEqual(markers);
    expect(sandbox.runCliChecked('deploy', 'x').stderr).toBe('');
    for (const name of Object.keys(MARKERS_BY_PATTERN))
      expect(unwrapOutput(sandbox.runCliChecked('explain', name)), name).toMatch(/excluded|hidden/);
    const session = await runClient(sandbox);
    expect(markers.filter(createLoadedTest(session))).toEqual([]);
    expect(
      ['PROJECT-SKILL2', 'USER-SKILL8', 'PLUGIN-SKILL', 'server two'].filter(createLoadedTest(session)),
    ).toHaveLength(4);
    expect(sandbox.runCliJson('doctor').checks.filter(({ status }) => status !== 'passed')).toEqual([]);
    sandbox.runCliChecked('deploy', 'y');
    expect(
      ['PLUGIN-SKILL', 'PLUGIN-AGENT', 'server plugin:kit:db'].filter(createLoadedTest(await runClient(sandbox))),
    ).toEqual([]);
    expect(sandbox.getGitStatus()).toBe('');
  });

  test('lean shrinks the request as list estimates, while guards remain active and skills remain invocable', async () => {
    const sandbox = createPopulatedSandbox(
      '[include]\nbuiltin:lean\n[profile:mine]\nextends = lean\nexclude = !skill:u3, !mcp:two, !plugin:kit\n',
    );
    await runClient(sandbox);
    const base = await runClient(sandbox);
    const withClientFlags = await runClient(sandbox, {
      args: ['--setting-sources', 'project,local', '--strict-mcp-config'],
    });
    const estimate = sandbox.runCliJson('list').profiles.find(({ name }) => name === 'lean');
    expect(unwrapOutput(sandbox.runCliChecked('deploy', 'lean'))).toContain(
      'skips plugin:fence@m: it contains a guard',
    );

    const lean = await runClient(sandbox, { turns: [buildReadTurn(sandbox.path('.env'))] });
    const savedBytes = measureFirstRequest(base) - measureFirstRequest(lean);
    expect(savedBytes / measureFirstRequest(base)).toBeGreaterThan(0.4);
    expect(savedBytes).toBeGreaterThan(3 * (measureFirstRequest(base) - measureFirstRequest(withClientFlags)));
    expect(Math.abs((4 * estimate.saves) / savedBytes - 1)).toBeLessThan(0.25);
    expect(Math.abs((4 * estimate.total) / measureFirstRequest(lean) - 1)).toBeLessThan(0.25);
    for (const marker of ['TEAM-TEXT', 'TEAM-HOOK', 'USER-TEXT']) expect(lean.text).toContain(marker);
    expect(lean.text).not.toContain('THE-SECRET');
    expect(lean.init.tools).toEqual(expect.arrayContaining(['Read', 'Edit', 'Bash', 'Task']));
    expect((await runClient(sandbox, { prompt: '/u5' })).text).toContain('BODY-USER-SKILL5');

    sandbox.runCliChecked('deploy', 'mine');
    const markers = ['USER-SKILL3', 'USER-SKILL4', 'server one', 'server two', 'PLUGIN-AGENT', 'USER-AGENT1'];
    expect(markers.filter(createLoadedTest(await runClient(sandbox)))).toEqual([
      'USER-SKILL3',
      'server two',
      'PLUGIN-AGENT',
    ]);
    sandbox.runCliChecked('deploy', 'base');
    expect(Math.abs(measureFirstRequest(await runClient(sandbox)) - measureFirstRequest(base))).toBeLessThan(100);
    expect(sandbox.has(LOCAL_SETTINGS_PATH)).toBe(false);
  });

  test('skill:* shrinks the request, although the client substitutes text for one bundled skill', async () => {
    const sandbox = createPopulatedSandbox('[profile:x]\nexclude = skill:*, !skill:p1\n');
    const base = await runClient(sandbox);
    sandbox.runCliChecked('deploy', 'x');
    const session = await runClient(sandbox);
    expect(measureFirstRequest(session)).toBeLessThan(measureFirstRequest(base) - 10_000);
    expect(session.init.skills.filter((name) => !name.startsWith('kit:'))).toEqual(['p1']);
  });

  test('doctor lists the largest costs with their patterns, and fails on items that cannot be masked', () => {
    const sandbox = createPopulatedSandbox('[profile:x]\nexclude = hook:SessionStart, skill:kit:tool\n');
    const { stderr } = sandbox.runCliChecked('deploy', 'x');
    expect(stderr).toMatch(/cannot hide one skill of a plugin.*plugin:kit.*cannot hide one hook/s);
    expect(unwrapOutput(sandbox.runCliChecked('explain', 'kit:tool'))).toContain('still loads');
    const { ok, checks, costs, total } = sandbox.runCliJson('doctor');
    expect(ok).toBe(false);
    expect(checks.find(({ name }) => name === 'excluded').findings).toHaveLength(2);
    expect(total).toBeGreaterThan(10_000);
    expect(costs.map(({ tokens }) => tokens)).toEqual(costs.map(({ tokens }) => tokens).sort((a, b) => b - a));
    const expectedPatterns = [
      'tool:Workflow',
      'skill:u1',
      'command:git:push',
      'agent:other-name',
      'rule:taste',
      'instructions:user',
      'plugin:kit',
      'mcp:one',
    ];
    expect(costs.map(({ exclude }) => exclude)).toEqual(expect.arrayContaining(expectedPatterns));
    expect(costs.find(({ name }) => name === 'Bash')).toMatchObject({ exclude: null });
  });
});
