import { describe, expect, test } from 'vitest';
import {
  buildGuardHooks,
  buildSkill,
  commitAndTag,
  createProjectWithGitInclude,
  findDeployedPluginPath,
  USER_DIRECTORY,
} from '../support/includes.js';
import { unwrapOutput } from '../support/instrumentation.js';
import { createRemote, startGitServer } from '../support/remote.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

function buildPlugin(guardCommand, extraFiles) {
  return {
    '.claude-plugin/plugin.json': { name: 'kit' },
    'hooks/hooks.json': guardCommand ? buildGuardHooks(guardCommand) : {},
    ...extraFiles,
  };
}

/** The team source includes `teamFiles` into base, and the user source includes `userFiles` into `userProfile`. */
function createProjectWithTwoIncludes(teamFiles, userFiles, userProfile = 'base') {
  const sandbox = createSandbox({ [SOURCE_PATH]: '[include]\nteams\n\n[x]\nX.\n' });
  sandbox.inDirectory('teams').write(teamFiles);
  sandbox.runCliChecked('deploy');
  sandbox.inDirectory(`${USER_DIRECTORY}/users`).write(userFiles);
  sandbox.write({ [`${USER_DIRECTORY}/${SOURCE_PATH}`]: `[include:${userProfile}]\nusers\n` });
  return sandbox;
}

function deployAndListWarnings(sandbox, ...args) {
  return sandbox.runCliJson('deploy', ...args).problems.map(({ message }) => message);
}

describe('a name collision within the team source', () => {
  test('gets a warning, whether between two includes or between an include and the source', () => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: '[include]\na\nb\nc.aictx\n\n[rule:style]\nOurs.\n',
      'a/ui/SKILL.md': buildSkill('ui'),
      'b/ui/SKILL.md': buildSkill('ui'),
      'c.aictx': '[rule:style]\nTheirs.\n',
    });
    expect(deployAndListWarnings(sandbox)).toEqual([
      'Two includes provide the skill "ui": b/ui/SKILL.md replaces a/ui/SKILL.md.',
      'This replaces the rule "style" of c.aictx.',
    ]);
  });
});

describe('a team plugin and a user plugin with the same name', () => {
  test.each([
    ['base', buildPlugin('team'), buildPlugin('user')],
    ['x', buildPlugin('team'), buildPlugin('user')],
    ['x', buildPlugin('sh g.sh', { 'g.sh': 'team\n' }), buildPlugin('sh g.sh', { 'g.sh': 'user\n' })],
  ])('block a deploy of %s if their guards differ', (profile, teamFiles, userFiles) => {
    const sandbox = createProjectWithTwoIncludes(teamFiles, userFiles, profile);
    const filesBefore = sandbox.readTree();
    for (const command of ['deploy', 'run']) {
      const result = sandbox.runCli(command, 'x');
      expect(result.code).toBe(2);
      expect(sandbox.readTree()).toEqual(filesBefore);
      expect(unwrapOutput(result)).toMatch(/"kit".*different guards.*Remove .*aictx:2 or .*aictx:2/);
    }
    sandbox.runCliChecked('list');
    expect(sandbox.runCli('deploy', 'base').code).toBe(profile === 'base' ? 2 : 0);
    sandbox.runCliChecked('clean');
    sandbox.write({ [SOURCE_PATH]: '[x]\nX.\n' });
    sandbox.runCliChecked('deploy', 'x');
  });

  test.each([
    ['base', buildPlugin(), buildPlugin('user'), 'users'],
    ['x', buildPlugin('team'), buildPlugin(), 'teams'],
    ['base', buildPlugin('same'), buildPlugin('same', { 'commands/go.md': 'Go.\n' }), 'users'],
  ])(
    'resolve in %s to one that has the guard, which a warning names',
    (profile, teamFiles, userFiles, expectedDirectory) => {
      const sandbox = createProjectWithTwoIncludes(teamFiles, userFiles, profile);
      const expectedFiles = expectedDirectory === 'teams' ? teamFiles : userFiles;
      expect(deployAndListWarnings(sandbox, 'x')).toEqual([
        expect.stringMatching(new RegExp(`"kit": \\S*${expectedDirectory}/\\S+ replaces`)),
      ]);
      expect(sandbox.readJson(findDeployedPluginPath(sandbox, 'hooks/hooks.json'))).toEqual(
        expectedFiles['hooks/hooks.json'],
      );
    },
  );

  test('from two pins of one address are reconciled by update, as add and deploy suggest', async () => {
    const { sandbox, remote, address } = await createProjectWithGitInclude(buildPlugin('old'));
    commitAndTag(remote, buildPlugin('new'));
    expect(unwrapOutput(sandbox.runCliChecked('add', address, '--user'))).toContain('Run hatrack update');
    expect(unwrapOutput(sandbox.runCli('deploy'))).toMatch(/Run hatrack update.*Nothing was changed/);
    sandbox.runCliChecked('update');
    expect(deployAndListWarnings(sandbox, 'base')).toEqual([]);
    expect(sandbox.readJson(findDeployedPluginPath(sandbox, 'hooks/hooks.json'))).toEqual(buildGuardHooks('new'));
  });
});

describe('a team skill and a user skill with the same name', () => {
  test('resolve to the user skill if it has a guard', () => {
    const sandbox = createProjectWithTwoIncludes(
      { 'ui/SKILL.md': buildSkill('ui') },
      { 'ui/SKILL.md': buildSkill('ui', 'hooks: {PreToolUse: []}\n') },
    );
    expect(deployAndListWarnings(sandbox, 'x')).toEqual([expect.stringMatching(/users\/ui\/SKILL.md replaces teams/)]);
  });

  test('are not reported as a replacement if the team skill is committed', () => {
    const sandbox = createProjectWithTwoIncludes(
      { 'ui/SKILL.md': buildSkill('ui') },
      { 'ui/SKILL.md': buildSkill('mine') },
      'x',
    );
    sandbox.append(SOURCE_PATH, '\n[options]\ncommit = true\n');
    expect(unwrapOutput(sandbox.runCliChecked('deploy', 'x'))).toMatch(
      /^(?!.*replaces).*users\/ui\/SKILL.md is omitted/,
    );
  });

  test('get a warning that names both include lines, unless their content is equal', async () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: '[x]\nX.\n' });
    const remote = createRemote(sandbox, { 'ui/SKILL.md': buildSkill('ui'), 'db/SKILL.md': buildSkill('db') });
    const address = `git://${(await startGitServer(sandbox, 'git')).host}/policy`;
    sandbox.runCliChecked('add', `${address}#v1`, '-p', 'x');
    sandbox.runCliChecked('add', `${address}#v1`, '--user');
    expect(deployAndListWarnings(sandbox, 'x')).toEqual([]);
    commitAndTag(remote, { 'ui/SKILL.md': buildSkill('ui', 'model: opus\n') }, 'v2');
    sandbox.replace(`${USER_DIRECTORY}/${SOURCE_PATH}`, '#v1', '#v2');
    sandbox.runCliChecked('update');
    expect(deployAndListWarnings(sandbox, 'x')).toEqual([
      `Two includes provide the skill "ui": ${address}#v1 at ${SOURCE_PATH}:5 replaces ${address}#v2 at ~/.config/hatrack/${SOURCE_PATH}:2.`,
    ]);
  });
});
