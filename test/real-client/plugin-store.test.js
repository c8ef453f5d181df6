import { describe, expect, test } from 'vitest';
import { buildReadTurn, runClient } from '../support/client.js';
import { buildGuardHooks, buildSkill, findDeployedPluginPath } from '../support/includes.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const buildStartHooks = (command) => ({ SessionStart: [{ hooks: [{ type: 'command', command }] }] });
const listPluginCommands = ({ commands }) => commands.filter((name) => name.startsWith('kit:')).sort();

function createTrustedProject(files) {
  const sandbox = createSandbox({
    [SOURCE_PATH]: '[include:kit]\nvendor/kit\n',
    'vendor/kit/.claude-plugin/plugin.json': { name: 'kit' },
    'vendor/kit/skills/pinned/SKILL.md': buildSkill('pinned'),
    ...files,
  });
  sandbox.write({ '../home/.claude.json': { projects: { [sandbox.root]: { hasTrustDialogAccepted: true } } } });
  return sandbox;
}

describe('a plugin in the store', () => {
  test('runs a CommonJS guard in an ESM project, has readable references, and writes nothing that git sees', async () => {
    const guardHooks = buildGuardHooks('node "${CLAUDE_PLUGIN_ROOT}/guard.js"').hooks;
    const sandbox = createTrustedProject({
      'package.json': { type: 'module' },
      '../home/package.json': { type: 'module' },
      'vendor/kit/hooks/hooks.json': {
        hooks: { ...guardHooks, ...buildStartHooks('touch "$CLAUDE_PLUGIN_ROOT/log"') },
      },
      'vendor/kit/guard.js': `if (require('fs').readFileSync(0, 'utf8').includes('private.txt')) process.exit(2);`,
      'vendor/kit/reference.md': 'REFERENCE-TEXT\n',
      'private.txt': 'PRIVATE-TEXT\n',
    });
    sandbox.runCliChecked('deploy', 'kit');
    const turns = [sandbox.path('private.txt'), findDeployedPluginPath(sandbox, 'reference.md')].map(buildReadTurn);
    const { text } = await runClient(sandbox, { turns });
    expect(text).not.toContain('PRIVATE-TEXT');
    expect(text).toContain('REFERENCE-TEXT');
    expect(sandbox.has(findDeployedPluginPath(sandbox, 'log'))).toBe(true);
    sandbox.runCliChecked('deploy', 'base');
    expect(sandbox.getGitStatus()).toBe('');
  });

  test('keeps its data through an update and under run, and loads with its included dependency', async () => {
    const sandbox = createTrustedProject({
      [SOURCE_PATH]: '[include:kit]\nvendor/kit\nvendor/core\n',
      'vendor/core/.claude-plugin/plugin.json': { name: 'core' },
      'vendor/kit/.claude-plugin/plugin.json': { name: 'kit', dependencies: ['core'] },
      'vendor/kit/hooks/hooks.json': { hooks: buildStartHooks('echo start >> "$CLAUDE_PLUGIN_DATA/log"') },
    });
    sandbox.runCliChecked('deploy', 'kit');
    await runClient(sandbox);
    sandbox.write({ 'vendor/kit/skills/new/SKILL.md': buildSkill('new') });
    sandbox.runCliChecked('deploy');
    expect(listPluginCommands(await runClient(sandbox))).toEqual(['kit:new', 'kit:pinned']);
    await runClient(sandbox, { through: ['hatrack', 'run', 'kit', '--'] });
    expect(sandbox.read(`${sandbox.config}/plugins/data/kit-inline/log`)).toBe('start\n'.repeat(3));
  });

  test('keeps its options through an update and under run', async () => {
    const sandbox = createTrustedProject({
      'vendor/kit/.claude-plugin/plugin.json': {
        name: 'kit',
        userConfig: { color: { type: 'string', title: 'Color', description: 'A color.' } },
      },
      'vendor/kit/hooks/hooks.json': {
        hooks: buildStartHooks('echo "$CLAUDE_PLUGIN_OPTION_COLOR" >> "$CLAUDE_PLUGIN_DATA/log"'),
      },
    });
    sandbox.runCliChecked('deploy', 'kit');
    const [id] = Object.keys(sandbox.readJson('.claude/settings.local.json').enabledPlugins);
    const pluginConfigs = { [id]: { options: { color: 'red' } }, 'kit@hatrack-0': { options: { color: 'blue' } } };
    sandbox.write({ [`${sandbox.config}/settings.json`]: { pluginConfigs }, 'vendor/kit/README.md': 'New.\n' });
    sandbox.runCliChecked('deploy');
    await runClient(sandbox);
    await runClient(sandbox, { through: ['hatrack', 'run', 'kit', '--'] });
    expect(sandbox.read(`${sandbox.config}/plugins/data/kit-inline/log`)).toBe('red\nred\n');
  });

  test('loads instead of an installed plugin of the same name, only under its profile', async () => {
    const sandbox = createTrustedProject({
      '../acme/.claude-plugin/marketplace.json': {
        name: 'acme',
        owner: { name: 'acme' },
        plugins: [{ name: 'kit', source: './kit' }],
      },
      '../acme/kit/skills/installed/SKILL.md': buildSkill('installed'),
    });
    sandbox.write({
      [`${sandbox.config}/settings.json`]: {
        extraKnownMarketplaces: { acme: { source: { source: 'directory', path: sandbox.path('../acme') } } },
        enabledPlugins: { 'kit@acme': true },
      },
    });
    sandbox.runCliChecked('deploy', 'kit');
    expect(listPluginCommands(await runClient(sandbox))).toEqual(['kit:pinned']);
    sandbox.runCliChecked('deploy', 'base');
    expect(listPluginCommands(await runClient(sandbox))).toEqual(['kit:installed']);
  });
});
