import { describe, expect, test } from 'vitest';
import { runClient } from '../support/client.js';
import { buildGuardHooks, buildSkill, USER_DIRECTORY } from '../support/includes.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';
import { writeOnboardedClientState } from '../support/terminal.js';

const BLOCK_MESSAGE = 'Blocked by the guard';

/** `directory` contains the source that has the skill. */
function createProject(source, directory) {
  const sandbox = createSandbox({ [SOURCE_PATH]: source });
  const skillDirectory = `${directory}/.hatrack/base/skills/kit`;
  sandbox.write({
    [`${USER_DIRECTORY}/${SOURCE_PATH}`]: '[profile:mine]\nexclude = skill:kit\n',
    [`${skillDirectory}/SKILL.md`]: buildSkill('kit'),
    [`${skillDirectory}/.claude-plugin/plugin.json`]: { name: 'kit' },
    [`${skillDirectory}/hooks/hooks.json`]: buildGuardHooks(`echo ${BLOCK_MESSAGE} >&2; exit 2`),
  });
  writeOnboardedClientState(sandbox);
  sandbox.runCliChecked('deploy');
  return sandbox;
}

async function callTool(sandbox, through) {
  return (await runClient(sandbox, { through, turns: [[{ tool: 'Bash', input: { command: 'echo call' } }]] })).text;
}

describe("the guard of the user's skill that is a plugin", () => {
  test.each([
    ['excludes the skill', '[profile:team]\nexclude = skill:kit\n'],
    ['excludes the plugin', '[profile:team]\nexclude = plugin:kit\n'],
    ['has a skill of the same name', '[skill:team:kit]\nAnother.\n'],
  ])('holds if a project %s', async (_, source) => {
    const sandbox = createProject(source, USER_DIRECTORY);
    expect(await callTool(sandbox, ['hatrack', 'run', 'team', '--'])).toContain(BLOCK_MESSAGE);
    sandbox.runCliChecked('deploy', 'team');
    expect(await callTool(sandbox)).toContain(BLOCK_MESSAGE);
  });

  test("is waived by the user's own exclusion", async () => {
    const sandbox = createProject('', USER_DIRECTORY);
    sandbox.runCliChecked('deploy', 'mine');
    expect(await callTool(sandbox)).not.toContain(BLOCK_MESSAGE);
  });
});

describe("the guard of base's skill that is a plugin", () => {
  test("is waived by a profile's skill of the same name, which check reports", () => {
    const sandbox = createProject('[skill:team:kit]\nAnother.\n', '.');
    expect(sandbox.runCliChecked('check').stdout).toMatch(/waived +guards of plugin:kit in team/);
  });

  test('is not waived by a wildcard', async () => {
    const sandbox = createProject('[profile:lean]\nexclude = skill:*, plugin:*\n', '.');
    expect(await callTool(sandbox, ['hatrack', 'run', 'lean', '--'])).toContain(BLOCK_MESSAGE);
  });
});
