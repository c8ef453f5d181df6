import { describe, expect, test } from 'vitest';
import { runClient } from '../support/client.js';
import { buildGuardHooks, buildSkill, USER_DIRECTORY } from '../support/includes.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';
import { writeOnboardedClientState } from '../support/terminal.js';

const BLOCK_MESSAGE = 'Blocked by the guard';

const buildFiles = (directory, source) => ({
  [`${directory}/${SOURCE_PATH}`]: source,
  [`${directory}/.hatrack/base/skills/kit/SKILL.md`]: buildSkill('kit'),
  [`${directory}/.hatrack/base/skills/kit/.claude-plugin/plugin.json`]: { name: 'kit', hooks: './guard.json' },
  [`${directory}/.hatrack/base/skills/kit/guard.json`]: buildGuardHooks(`echo ${BLOCK_MESSAGE} >&2; exit 2`),
});

function createProject(source, options) {
  return createSandbox({ ...buildFiles('.', source), 'src/index.js': '' }, options);
}

async function callTool(sandbox, ...command) {
  const turns = [[{ tool: 'Bash', input: { command: 'echo call' } }]];
  return (await runClient(sandbox, { through: ['hatrack', ...command, '--'], turns })).text;
}

describe('the guard of a skill that is a plugin', () => {
  test('holds in a subdirectory under run and the claude function, unless the profile excludes the plugin', async () => {
    const sandbox = createProject('[options]\ncommit = true\n[profile:open]\nexclude = plugin:kit\n');
    writeOnboardedClientState(sandbox);
    sandbox.runCliChecked('deploy');
    const subdirectory = sandbox.inDirectory('src');
    expect(await callTool(subdirectory, 'run')).toContain(BLOCK_MESSAGE);
    expect(await callTool(subdirectory, 'launch')).toContain(BLOCK_MESSAGE);
    expect(await callTool(subdirectory, 'run', 'open')).not.toContain(BLOCK_MESSAGE);
  });

  test('holds under the claude function in a worktree outside .claude/worktrees that has no deploy', async () => {
    const sandbox = createProject('');
    writeOnboardedClientState(sandbox);
    sandbox.runCliChecked('deploy');
    sandbox.runGit('worktree', 'add', '-q', '../linked');
    expect(await callTool(sandbox.inDirectory('../linked'), 'launch')).toContain(BLOCK_MESSAGE);
  });

  test('is named by deploy, and by doctor only in a subdirectory', () => {
    const sandbox = createProject('');
    writeOnboardedClientState(sandbox);
    const message = /subdirectory misses PreToolUse hook.* of the plugin kit/;
    expect(sandbox.runCliJson('deploy').notices.join('\n')).toMatch(message);
    expect(sandbox.runCli('doctor')).toMatchObject({ code: 0 });
    expect(JSON.stringify(sandbox.inDirectory('src').runCliJson('doctor').checks)).toMatch(message);
  });

  test('makes deploy refuse an untrusted project', () => {
    expect(createProject('', { trusted: false }).runCli('deploy').stderr).toContain('A guard needs plugin kit');
  });

  test("makes the claude function refuse if it is the user's, and can be neither deployed nor passed by flag", () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: '[broken:x]\n' });
    sandbox.write(buildFiles(USER_DIRECTORY, '[options]\ndefault = ops\n[ops]\nOps.\n'));
    expect(sandbox.runCli('launch', '--', '--print').stderr).toContain('Claude Code was not started');
  });
});

describe('run with a deployed skill that is a plugin', () => {
  test('lists the skill once, and omits the plugin if the profile excludes it', async () => {
    const sandbox = createProject('[profile:open]\nexclude = plugin:kit\n');
    writeOnboardedClientState(sandbox);
    sandbox.runCliChecked('deploy');
    const { commands } = await runClient(sandbox, { through: ['hatrack', 'run', '--'] });
    expect(commands.filter((name) => name.includes('kit'))).toEqual(['kit']);
    expect(await callTool(sandbox, 'run', 'open')).not.toContain(BLOCK_MESSAGE);
  });
});
