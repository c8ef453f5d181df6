import { describe, expect, test } from 'vitest';
import { buildHook, LOCAL_SETTINGS_PATH } from '../support/fixtures.js';
import { unwrapOutput } from '../support/instrumentation.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const CONFIG = '../home/.claude';
const SERVER = { command: 'true' };
const buildAgent = (name) => `---\nname: ${name}\ndescription: An agent\n---\n`;
const buildPlugin = (name) => ({
  [`${CONFIG}/skills/${name}/.claude-plugin/plugin.json`]: { name },
  [`${CONFIG}/skills/${name}/skills/part/SKILL.md`]: 'A part\n',
  [`${CONFIG}/skills/${name}/agents/helper.md`]: buildAgent('helper'),
});

function createClutteredSandbox(source, files = {}) {
  return createSandbox({
    [SOURCE_PATH]: source,
    [`${CONFIG}/skills/pdf/SKILL.md`]: 'PDF\n',
    [`${CONFIG}/skills/xls/SKILL.md`]: 'XLS\n',
    [`${CONFIG}/commands/ship.md`]: 'Ship\n',
    [`${CONFIG}/agents/critic.md`]: buildAgent('critic'),
    '../home/.claude.json': { mcpServers: { wiki: SERVER, chat: SERVER } },
    ...buildPlugin('kit'),
    '.claude/skills/build/SKILL.md': 'Build\n',
    '.mcp.json': { mcpServers: { db: SERVER } },
    ...files,
  });
}

function listMasks(sandbox, profile) {
  sandbox.runCliChecked('deploy', profile);
  const settings = sandbox.has(LOCAL_SETTINGS_PATH) ? sandbox.readJson(LOCAL_SETTINGS_PATH) : {};
  return [
    ...Object.keys(settings.skillOverrides ?? {}),
    ...(settings.permissions?.deny ?? []),
    ...(settings.deniedMcpServers ?? []).map(({ serverName }) => serverName),
    ...Object.keys(settings.enabledPlugins ?? {}),
  ].sort();
}

describe('only', () => {
  test.each([
    ['only =', ['Agent(critic)', 'chat', 'kit@skills-dir', 'pdf', 'ship', 'wiki', 'xls']],
    ['only = skill:pdf, mcp:wiki, plugin:kit', ['Agent(critic)', 'chat', 'ship', 'xls']],
    ['exclude = skill:xls\nonly = skill:*, mcp:*, plugin:*, agent:*', ['ship', 'xls']],
  ])('%j masks %j', (lines, masks) => {
    expect(listMasks(createClutteredSandbox(`[profile:x]\n${lines}\n`), 'x')).toEqual(masks);
  });

  test.each(['a,b', 'b,a', 'child'])('the lists of %s add up', (profile) => {
    const sandbox = createClutteredSandbox(
      '[profile:a]\nonly = skill:pdf, plugin:kit\n[profile:b,child]\nonly = mcp:*\n[profile:child]\nextends = a\n',
    );
    expect(listMasks(sandbox, profile)).toEqual(['Agent(critic)', 'ship', 'xls']);
  });

  test('re-includes an item that a parent excludes', () => {
    const sandbox = createClutteredSandbox('[profile:a]\nexclude = mcp:*\n[profile:x]\nextends = a\nonly = mcp:wiki\n');
    const masks = listMasks(sandbox, 'x');
    expect(masks).toContain('db');
    expect(masks).not.toContain('wiki');
  });

  test('keeps the whole of a plugin with a guard', () => {
    const sandbox = createClutteredSandbox('[profile:x]\nonly =\n', {
      [`${CONFIG}/skills/kit/hooks/hooks.json`]: { hooks: { PreToolUse: [buildHook('exit 2')] } },
    });
    expect(unwrapOutput(sandbox.runCliChecked('deploy', 'x'))).toContain(
      '"only" does not hide plugin:kit@skills-dir: it contains a guard',
    );
    expect(listMasks(sandbox, 'x').join()).not.toContain('kit');
  });

  test("does not mask a name that the project's item has too", () => {
    const sandbox = createClutteredSandbox('[profile:x]\nonly =\n', {
      '.claude/agents/critic.md': buildAgent('critic'),
      '.claude/skills/pdf/SKILL.md': 'The PDF of the project\n',
      '.mcp.json': { mcpServers: { wiki: SERVER } },
    });
    expect(listMasks(sandbox, 'x')).toEqual(['chat', 'kit@skills-dir', 'ship', 'xls']);
  });

  test("keeps a plugin of the user's that the project enables", () => {
    const sandbox = createClutteredSandbox('[profile:x]\nonly =\n', {
      '../home/team/.claude-plugin/plugin.json': { name: 'team' },
      '.claude/settings.json': { enabledPlugins: { 'team@market': true } },
    });
    const record = { scope: 'user', installPath: sandbox.path('../home/team') };
    sandbox.write({ [`${CONFIG}/plugins/installed_plugins.json`]: { plugins: { 'team@market': [record] } } });
    expect(listMasks(sandbox, 'x')).not.toContain('team@market');
  });

  test('warns of a listed skill whose plugin is hidden', () => {
    const { output } = createClutteredSandbox('[profile:x]\nonly = skill:kit:part\n').runCliChecked('deploy', 'x');
    expect(output).toContain('skill:kit:part does not load, because its plugin kit is hidden.');
  });

  test('a skill that is installed later makes a deploy due', () => {
    const sandbox = createClutteredSandbox('[profile:x]\nonly = skill:pdf\n');
    sandbox.runCliChecked('deploy', 'x');
    sandbox.write({ [`${CONFIG}/skills/late/SKILL.md`]: 'Late\n' });
    expect(sandbox.runCliChecked('hook').stdout).toContain('is not hidden yet');
    expect(listMasks(sandbox, 'x')).toContain('late');
  });
});

describe('origins', () => {
  test.each([
    ['exclude = user:mcp:*', ['chat', 'wiki']],
    ['exclude = project:mcp:*, project:skill:*', ['build', 'db']],
    ['exclude = mcp:*, !user:mcp:*', ['db']],
    ['exclude = user:skill:build', []],
    ['unlist = bundled:skill:*o*p', ['loop']],
  ])('%s masks %j', (line, masks) => {
    expect(listMasks(createClutteredSandbox(`[profile:x]\n${line}\n`), 'x')).toEqual(masks);
  });
});
