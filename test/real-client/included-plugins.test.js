import { describe, expect, test } from 'vitest';
import { runClient } from '../support/client.js';
import { buildSkill } from '../support/includes.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const buildProjectFiles = (hookOutput) => ({
  [SOURCE_PATH]: '[include:kit]\nvendor/kit\n\n[profile:less]\nextends = kit\nexclude = skill:kit:b\n',
  'vendor/kit/.claude-plugin/plugin.json': { name: 'kit' },
  'vendor/kit/hooks/hooks.json': {
    hooks: { SessionStart: [{ hooks: [{ type: 'command', command: `echo ${hookOutput}` }] }] },
  },
  'vendor/kit/skills/a/SKILL.md': buildSkill('a'),
  'vendor/kit/skills/b/SKILL.md': buildSkill('b'),
});
const trustProjects = (sandbox, ...otherProjects) =>
  sandbox.write({
    [`${sandbox.home}/.claude.json`]: {
      projects: Object.fromEntries(
        [sandbox, ...otherProjects].map(({ root }) => [root, { hasTrustDialogAccepted: true }]),
      ),
    },
  });
const listPluginCommands = ({ commands }) => commands.filter((name) => name.startsWith('kit:')).sort();

describe('an included plugin', () => {
  test('loads only under its profile, from the project root, a subdirectory and a worktree', async () => {
    const sandbox = createSandbox(buildProjectFiles('FIRST-HOOK'));
    trustProjects(sandbox);
    sandbox.runGit('worktree', 'add', '-q', '../tree');
    const worktree = sandbox.inDirectory('../tree');
    sandbox.runCliChecked('deploy', 'kit');
    const session = await runClient(sandbox);
    expect(listPluginCommands(session)).toEqual(['kit:a', 'kit:b']);
    expect(session.text).toContain('FIRST-HOOK');

    sandbox.runCliChecked('deploy', 'less');
    for (const directory of [sandbox.inDirectory('vendor'), worktree])
      expect(listPluginCommands(await runClient(directory))).toEqual(['kit:a']);
    expect(sandbox.getGitStatus()).toBe('');

    worktree.runCliChecked('deploy', 'kit');
    expect(listPluginCommands(await runClient(worktree))).toEqual(['kit:a', 'kit:b']);
    sandbox.runCliChecked('deploy', 'base');
    expect(listPluginCommands(await runClient(worktree))).toEqual(['kit:a', 'kit:b']);
    expect(listPluginCommands(await runClient(sandbox))).toEqual([]);
  });

  test("never runs the hooks of another project's plugin of the same name", async () => {
    const sandbox = createSandbox(buildProjectFiles('FIRST-HOOK'));
    const secondProject = sandbox.inDirectory('../second');
    secondProject.write(buildProjectFiles('SECOND-HOOK'));
    trustProjects(sandbox, secondProject);
    for (const directory of [sandbox, secondProject]) directory.runCliChecked('deploy', 'kit');
    const listHookOutputs = async (directory) => [...new Set((await runClient(directory)).text.match(/\w+-HOOK/g))];
    expect(await listHookOutputs(sandbox)).toEqual(['FIRST-HOOK']);
    expect(await listHookOutputs(secondProject)).toEqual(['SECOND-HOOK']);
    expect(await listHookOutputs(sandbox)).toEqual(['FIRST-HOOK']);
  });
});
