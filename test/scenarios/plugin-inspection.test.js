import { describe, expect, test } from 'vitest';
import { buildSkill, findDeployedPluginPath } from '../support/includes.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

function createPluginSandbox() {
  const sandbox = createSandbox({
    [SOURCE_PATH]: '[include:kit]\n./kit\n',
    'kit/.claude-plugin/plugin.json': { name: 'kit' },
    'kit/skills/a/SKILL.md': buildSkill('a'),
  });
  sandbox.runCliChecked('deploy', 'kit');
  return sandbox;
}

describe('an included plugin', () => {
  test('is listed as loaded by profile show, before the trust dialog of Claude Code was accepted', () => {
    const { items } = createPluginSandbox().runCliJson('profile', 'show', 'kit');
    expect(items.filter(({ kind }) => kind === 'plugin')).toMatchObject([{ name: 'kit', loads: true }]);
  });

  test('has its directory named by explain for each of its items', () => {
    const sandbox = createPluginSandbox();
    const { stdout } = sandbox.runCliChecked('explain', 'kit:a');
    expect(stdout).toContain(sandbox.path(findDeployedPluginPath(sandbox)).split('/plugins/').at(-1));
    expect(stdout).not.toContain('Not deployed');
  });
});
