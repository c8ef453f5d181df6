// Each expectation is what the real client did in a case of real-client/differential.test.js.
import { homedir } from 'node:os';
import { join, relative } from 'node:path';
import { describe, expect, test } from 'vitest';
import { getProjectEntryName } from '../../src/claude/user-paths.ts';
import { resolveSession } from '../../src/session/resolve-session.ts';
import { createMemoryTree } from '../support/memory-tree.js';

const toPath = (path) => join(homedir(), path);
const ROOT = toPath('repo');
const ADDED = { addDirectories: [toPath('added')] };
const AGENT = '---\nname: alpha\ndescription: An agent\n---\n';
const GUARD_HOOKS = { hooks: { PreToolUse: [{ hooks: [{ type: 'command', command: 'true' }] }] } };
const SERVERS = { mcpServers: { alpha: { command: 'true' } } };

/** The paths of `files` are relative to the home directory. */
function createSession(files, launch = {}) {
  const checkout = { worktreeRoot: ROOT, clientProjectPath: ROOT };
  const tree = createMemoryTree(homedir(), { 'repo/.git/HEAD': '', ...files });
  return resolveSession(tree, { cwd: ROOT, checkout, isTrusted: true, ...launch });
}

const formatPath = (file) => relative(homedir(), file).replaceAll('\\', '/');

function listLoadedFiles(session, ...kinds) {
  const items = session.listItems(kinds).filter(({ status, file }) => status === 'loaded' && file);
  return items.map(({ file }) => formatPath(file));
}

function listActiveGuardFiles(session) {
  return session.pluginGuards.filter(({ isActive }) => isActive).map(({ origin }) => formatPath(origin.file));
}

/** Returns the files of a plugin named `kit` in `directory`. */
function buildPlugin(directory, files = {}) {
  const entries = Object.entries({ '.claude-plugin/plugin.json': { name: 'kit' }, ...files });
  return Object.fromEntries(entries.map(([path, content]) => [`${directory}/${path}`, content]));
}

function buildMarketplace(name, pluginFiles) {
  return {
    [`${name}/.claude-plugin/marketplace.json`]: { name, plugins: [{ name: 'kit', source: './kit' }] },
    ...buildPlugin(`${name}/kit`, pluginFiles),
  };
}

function buildPluginSettings(enabledPlugins, marketplaces = ['shop', 'depot']) {
  const entries = marketplaces.map((name) => [name, { source: { source: 'directory', path: toPath(name) } }]);
  return { enabledPlugins, extraKnownMarketplaces: Object.fromEntries(entries) };
}

describe("a plugin's skill", () => {
  const pluginFiles = buildPlugin('.claude/skills/kit', { 'skills/alpha/SKILL.md': '' });

  test.for(['.claude/skills/kit/commands/alpha.md', 'repo/.claude/commands/kit/alpha.md'])('loses to %s', (path) => {
    expect(listLoadedFiles(createSession({ ...pluginFiles, [path]: '' }), 'skill', 'command')).toEqual([path]);
  });
});

describe('plugins with one name', () => {
  const buildTwoMarketplaces = (firstFiles, secondFiles = firstFiles) => ({
    ...buildMarketplace('shop', firstFiles),
    ...buildMarketplace('depot', secondFiles),
    '.claude/settings.json': buildPluginSettings({ 'kit@shop': true, 'kit@depot': true }),
  });

  test('--plugin-dir replaces an installed plugin and its guards', () => {
    const files = { ...buildTwoMarketplaces({ 'hooks/hooks.json': GUARD_HOOKS }), ...buildPlugin('inline') };
    const session = createSession(files, { pluginDirectories: [toPath('inline')] });
    expect(listLoadedFiles(session, 'plugin')).toEqual(['inline']);
    expect(listActiveGuardFiles(session)).toEqual([]);
  });

  test.for([true, false])("a marketplace's plugin set to %s replaces one in a skills directory", (isEnabled) => {
    const session = createSession({
      ...buildMarketplace('shop'),
      ...buildPlugin('.claude/skills/kit', { 'hooks/hooks.json': GUARD_HOOKS }),
      '.claude/settings.json': buildPluginSettings({ 'kit@shop': isEnabled }),
    });
    expect(session.pluginGuards).toMatchObject([{ isActive: false, cause: { type: 'shadowed' } }]);
  });

  test("the user's skills directory replaces the project's", () => {
    const session = createSession({
      ...buildPlugin('.claude/skills/kit'),
      ...buildPlugin('repo/.claude/skills/kit', { 'agents/alpha.md': AGENT }),
    });
    expect(listLoadedFiles(session, 'plugin', 'agent')).toEqual(['.claude/skills/kit']);
  });

  test('the last plugin provides an agent or server, and the first a command', () => {
    const files = buildTwoMarketplaces({ 'commands/alpha.md': '', 'agents/alpha.md': AGENT, '.mcp.json': SERVERS });
    expect(listLoadedFiles(createSession(files), 'command', 'agent', 'mcp')).toEqual([
      'shop/kit/commands/alpha.md',
      'depot/kit/agents/alpha.md',
      'depot/kit/.mcp.json',
    ]);
  });

  test.for([
    ['shop', GUARD_HOOKS],
    ['depot', { hooks: {} }],
  ])('only the first plugin with hooks runs them: %s', ([marketplace, firstHooks]) => {
    const files = buildTwoMarketplaces({ 'hooks/hooks.json': firstHooks }, { 'hooks/hooks.json': GUARD_HOOKS });
    expect(listActiveGuardFiles(createSession(files))).toEqual([`${marketplace}/kit/hooks/hooks.json`]);
  });
});

describe('an untrusted project', () => {
  test.for([
    ['its skills directory', buildPlugin('repo/.claude/skills/kit')],
    ...['settings.json', 'settings.local.json'].map((name) => [
      `a marketplace in its ${name}`,
      { ...buildMarketplace('shop'), [`repo/.claude/${name}`]: buildPluginSettings({ 'kit@shop': true }) },
    ]),
  ])('loads no plugin from %s', ([, files]) => {
    expect(createSession(files).listItems(['plugin'])).toMatchObject([{ status: 'loaded' }]);
    expect(createSession(files, { isTrusted: false }).listItems(['plugin'])).toMatchObject([
      { status: 'masked', cause: { type: 'untrusted' } },
    ]);
  });
});

describe('an added directory', () => {
  const addedAgent = { 'added/.claude/agents/alpha.md': AGENT };

  test("keeps a skill beside the project's", () => {
    const files = { 'repo/.claude/skills/alpha/SKILL.md': '', 'added/.claude/skills/alpha/SKILL.md': '' };
    expect(listLoadedFiles(createSession(files, ADDED), 'skill')).toEqual(Object.keys(files));
  });

  test.for([
    [true, '.claude/agents/alpha.md'],
    [false, 'added/.claude/agents/alpha.md'],
  ])('in a project with isTrusted %s, the agent in %s loads', ([isTrusted, expectedPath]) => {
    const session = createSession({ ...addedAgent, '.claude/agents/alpha.md': AGENT }, { ...ADDED, isTrusted });
    expect(listLoadedFiles(session, 'agent')).toEqual([expectedPath]);
  });

  test.for([
    ['agent', 'agents/alpha.md', 'agents/alpha.md'],
    ['command', 'commands/kit/alpha.md', 'commands/alpha.md'],
  ])("cannot take the name of a plugin's %s", ([kind, addedPath, pluginPath]) => {
    const files = {
      [`added/.claude/${addedPath}`]: AGENT,
      ...buildPlugin('.claude/skills/kit', { [pluginPath]: AGENT }),
    };
    expect(listLoadedFiles(createSession(files, ADDED), kind)).toEqual([`.claude/skills/kit/${pluginPath}`]);
  });

  test("cannot take the name of a plugin's agent that is denied", () => {
    const files = {
      ...addedAgent,
      ...buildPlugin('.claude/skills/kit', { 'agents/alpha.md': AGENT }),
      '.claude/settings.json': { permissions: { deny: ['Agent(kit:alpha)'] } },
    };
    expect(listLoadedFiles(createSession(files, ADDED), 'agent')).toEqual([]);
  });

  test('enables a plugin in its settings, if that scope is enabled', () => {
    const files = {
      ...buildMarketplace('shop'),
      '.claude/settings.json': buildPluginSettings({}),
      'added/.claude/settings.json': { enabledPlugins: { 'kit@shop': true } },
    };
    expect(listLoadedFiles(createSession(files, ADDED), 'plugin')).toEqual(['shop/kit']);
    expect(listLoadedFiles(createSession(files, { ...ADDED, settingSources: ['user'] }), 'plugin')).toEqual([]);
  });

  test('loads its rules without the project scope', () => {
    const launch = { ...ADDED, hasAddedInstructions: true, settingSources: ['user'] };
    const session = createSession({ 'added/.claude/rules/alpha.md': '' }, launch);
    expect(listLoadedFiles(session, 'rule')).toEqual(['added/.claude/rules/alpha.md']);
  });
});

describe('a nested worktree without a rules directory', () => {
  test.for([
    ['settings.json', {}, ['repo/.claude/rules/alpha.md']],
    ['settings.json', { claudeMdExcludes: ['**/alpha.md'] }, []],
    ['settings.json', '{', []],
    ['settings.local.json', { model: 5 }, []],
  ])("where the main checkout's %s is %j, loads the rules %j", ([name, settings, expectedPaths]) => {
    const worktreeRoot = join(ROOT, '.claude/worktrees/inside');
    const files = { 'repo/.claude/rules/alpha.md': 'Text', [`repo/.claude/${name}`]: settings };
    const session = createSession(files, { cwd: worktreeRoot, checkout: { worktreeRoot, clientProjectPath: ROOT } });
    expect(listLoadedFiles(session, 'rule')).toEqual(expectedPaths);
  });
});

describe('launch flags', () => {
  test("--project-config-root keeps the start directory's instructions and rules", () => {
    const files = { 'repo/api/CLAUDE.md': 'Text', 'repo/api/.claude/rules/alpha.md': 'Text' };
    const session = createSession(files, { cwd: join(ROOT, 'api'), configRoot: ROOT });
    expect(listLoadedFiles(session, 'instructions', 'rule')).toEqual(Object.keys(files));
  });

  test('--setting-sources without local loads neither CLAUDE.local.md nor the AGENTS.md that it replaces', () => {
    const files = { 'repo/AGENTS.md': 'Text', 'repo/CLAUDE.local.md': 'Text' };
    expect(listLoadedFiles(createSession(files, { settingSources: ['project'] }), 'instructions')).toEqual([]);
  });

  test('--strict-mcp-config keeps a server off that the user disabled', () => {
    const files = { '.claude.json': { projects: { [getProjectEntryName(ROOT)]: { disabledMcpServers: ['alpha'] } } } };
    const session = createSession(files, { mcpConfig: [{ values: SERVERS }], isStrictMcpConfig: true });
    expect(session.listItems(['mcp'])).toMatchObject([{ name: 'alpha', status: 'masked' }]);
  });
});
