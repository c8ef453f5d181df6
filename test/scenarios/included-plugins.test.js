import { chmodSync, statSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { buildGuardHooks, buildSkill, findDeployedPluginPath, TEAM_SOURCE } from '../support/includes.js';
import { createRemote } from '../support/remote.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const PLUGIN_FILES = {
  '.claude-plugin/plugin.json': { name: 'kit', agents: ['./team/critic.md', './team/coach.md'] },
  '.mcp.json': { db: { command: 'db-server', args: ['--ro'] } },
  'hooks/hooks.json': { hooks: { SessionStart: [{ hooks: [{ type: 'command', command: 'start.sh' }] }] } },
  'hooks/start.sh': 'echo\n',
  'skills/a/SKILL.md': buildSkill('a', 'allowed-tools: Bash(rm:*)\n'),
  'skills/b/SKILL.md': buildSkill('b'),
  'skills/b/notes.md': 'Notes.\n',
  'team/critic.md': buildSkill('critic'),
  'team/coach.md': buildSkill('coach'),
  'CLAUDE.md': 'For contributors.\n',
};

describe('an included plugin', () => {
  test('is deployed only under its profile, without the excluded items', () => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: `${TEAM_SOURCE}\n[kit]\nKit.\n\n[profile:less]\nextends = kit\nexclude = skill:kit:b, agent:kit:coach\n`,
    });
    const remote = createRemote(sandbox, PLUGIN_FILES);
    chmodSync(remote.path('hooks/start.sh'), 0o755);
    remote.commit();
    const { stdout } = sandbox.runCliChecked('add', remote.address, '-p', 'kit', '--local');
    expect(stdout).toContain('SessionStart: start.sh');
    expect(stdout).toContain('db: db-server --ro');
    expect(stdout).toContain('kit:a: allowed-tools Bash(rm:*)');
    expect(stdout).toContain('kit/hooks/start.sh');
    sandbox.runCliChecked('deploy');
    sandbox.commit();

    const listDeployedPaths = () => Object.keys(sandbox.readTree(findDeployedPluginPath(sandbox)));
    const expectedPaths = Object.keys(PLUGIN_FILES)
      .filter((path) => path !== 'CLAUDE.md')
      .sort();
    sandbox.runCliChecked('deploy', 'kit');
    expect(listDeployedPaths()).toEqual(expectedPaths);
    expect(sandbox.getGitStatus()).toBe('');
    expect(statSync(sandbox.path(findDeployedPluginPath(sandbox, 'hooks/start.sh'))).mode & 0o100).toBe(0o100);
    const tokenTotals = Object.fromEntries(sandbox.runCliJson('list').profiles.map(({ name, total }) => [name, total]));
    expect(tokenTotals.kit).toBeGreaterThan(tokenTotals.less);

    expect(sandbox.runCliChecked('deploy', 'less').stdout).toMatch(/changes .*plugin kit/);
    expect(listDeployedPaths()).toEqual(expectedPaths.filter((path) => !/b\/SKILL|coach/.test(path)));
    expect(sandbox.readJson(findDeployedPluginPath(sandbox, '.claude-plugin/plugin.json')).agents).toEqual([
      './team/critic.md',
    ]);
    sandbox.runCliChecked('deploy', 'base');
    expect(sandbox.has('.claude')).toBe(false);
  });

  test.each(['skill:*', 'skill:kit:safe'])('retains the script that its guard runs under exclude = %s', (pattern) => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: `[include]\nkit\n\n[profile:x]\nexclude = ${pattern}\n`,
      'kit/.claude-plugin/plugin.json': { name: 'kit', skills: ['./more/safe'] },
      'kit/hooks/hooks.json': buildGuardHooks('sh ${CLAUDE_PLUGIN_ROOT}/more/safe/guard.sh'),
      'kit/more/safe/SKILL.md': buildSkill('safe'),
      'kit/more/safe/inner/SKILL.md': buildSkill('inner'),
      'kit/more/safe/guard.sh': 'exit 2\n',
    });
    sandbox.runCliChecked('deploy', 'x');
    expect(Object.keys(sandbox.readTree(findDeployedPluginPath(sandbox, 'more')))).toEqual(['safe/guard.sh']);
    expect(sandbox.readJson(findDeployedPluginPath(sandbox, '.claude-plugin/plugin.json')).skills).toEqual([]);
  });

  test('in the project receives manual edits of its deployed copy from absorb', () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: '[include]\nkit\n', 'kit/commands/go.md': 'Go.\n' });
    sandbox.runCliChecked('deploy');
    sandbox.append(findDeployedPluginPath(sandbox, 'commands/go.md'), 'Now.\n');
    sandbox.runCliChecked('absorb');
    expect(sandbox.read('kit/commands/go.md')).toBe('Go.\nNow.\n');
  });
});
