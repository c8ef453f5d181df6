import { describe, expect, test } from 'vitest';
import { installFakeClient } from '../support/fake-client.js';
import { buildGuardHooks, buildSkill } from '../support/includes.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const SKILL_DIRECTORY = '.hatrack/ops/skills/kit';
const FILES = {
  [SOURCE_PATH]: '[include:ops]\nvendor/policy\n',
  'vendor/policy/.claude-plugin/plugin.json': { name: 'policy' },
  'vendor/policy/hooks/hooks.json': buildGuardHooks('check-policy'),
  [`${SKILL_DIRECTORY}/SKILL.md`]: buildSkill('kit'),
  [`${SKILL_DIRECTORY}/.claude-plugin/plugin.json`]: { name: 'kit', mcpServers: { db: { command: 'serve-db' } } },
  [`${SKILL_DIRECTORY}/hooks/hooks.json`]: buildGuardHooks('check-call'),
};

describe('the commands of an included plugin and of a skill that is a plugin', () => {
  test.each(['deploy', 'run'])('are printed by %s', (command) => {
    const { output } = installFakeClient(createSandbox(FILES)).runCliChecked(command, 'ops');
    expect(output).toContain('hook of policy: check-policy');
    expect(output).toContain('hook of kit: check-call');
    expect(output).toMatch(/server \S*db: serve-db/);
  });

  test('are printed by a later deploy only if they have changed', () => {
    const sandbox = createSandbox(FILES);
    sandbox.runCliChecked('deploy', 'ops');
    sandbox.write({ [`${SKILL_DIRECTORY}/hooks/hooks.json`]: buildGuardHooks('check-again') });
    const { stdout } = sandbox.runCliChecked('deploy');
    expect(stdout).toContain('hook of kit: check-again');
    expect(stdout).not.toMatch(/check-policy|serve-db/);
  });
});

describe('plugin build', () => {
  test('refuses a skill that is a plugin, whose hooks the client would not load', () => {
    const { stderr } = createSandbox({ ...FILES, [SOURCE_PATH]: '' }).runCli('plugin', 'build', 'ops');
    expect(stderr).toMatch(/nothing was built:\s+plugin:kit/);
  });
});
