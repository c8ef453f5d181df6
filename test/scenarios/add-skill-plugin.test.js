import { describe, expect, test } from 'vitest';
import { buildGuardHooks, buildSkill } from '../support/includes.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

describe('add of a source with a skill that is a plugin', () => {
  test("shows the commands of the plugin's hooks and servers", () => {
    const directory = 'policy/.hatrack/base/skills/kit';
    const { stdout } = createSandbox({
      [SOURCE_PATH]: '',
      [`policy/${SOURCE_PATH}`]: '[ops]\nOps.\n',
      [`${directory}/SKILL.md`]: buildSkill('kit'),
      [`${directory}/.claude-plugin/plugin.json`]: { name: 'kit', mcpServers: { db: { command: 'serve-db' } } },
      [`${directory}/hooks/hooks.json`]: buildGuardHooks('check-call'),
    }).runCliChecked('add', './policy');
    expect(stdout).toMatch(/hook +PreToolUse.*check-call/);
    expect(stdout).toMatch(/server +db: serve-db/);
  });
});
