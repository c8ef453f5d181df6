import { mkdirSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { installFakeClient } from '../support/fake-client.js';
import { buildSkill, findDeployedPluginPath, PLUGIN_STORE_DIRECTORY } from '../support/includes.js';
import { GUARD_PATH, GUARD_SCRIPT, PROJECT_FILES, SKILL_PATH, WEAKENED_SCRIPT } from '../support/plugin-store.js';
import STORED_BY_0_3_0 from '../support/plugin-store-0.3.0.json' with { type: 'json' };
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

function createDeployedProject(files = PROJECT_FILES) {
  const sandbox = createSandbox(files);
  sandbox.runCliChecked('deploy', 'kit');
  const pluginDirectory = findDeployedPluginPath(sandbox);
  return { sandbox, getInstalledPath: (path) => `${pluginDirectory}/${path}` };
}

function createSecondProject(sandbox) {
  const secondProject = sandbox.inDirectory('../second');
  secondProject.write(PROJECT_FILES);
  return secondProject;
}

function findQuarantinePath({ notices }) {
  return / (\/.*\.quarantine.*)$/m.exec(notices.join('\n'))?.[1];
}

describe('an edited guard in the plugin store', () => {
  test('is restored by a switch in any project, and can still be absorbed', () => {
    const { sandbox, getInstalledPath } = createDeployedProject();
    const secondProject = createSecondProject(sandbox);
    secondProject.runCliChecked('deploy', 'base');
    sandbox.write({ [getInstalledPath(GUARD_PATH)]: WEAKENED_SCRIPT });
    expect(sandbox.runCli('status').stdout).toContain('a deploy is due');
    secondProject.runCliChecked('deploy', 'kit');
    expect(sandbox.read(getInstalledPath(GUARD_PATH))).toBe(GUARD_SCRIPT);
    expect(secondProject.runCli('recover').stdout).toContain('overwritten edit');

    sandbox.runCliChecked('absorb', findQuarantinePath(sandbox.runCliJson('status')));
    expect(sandbox.read(findDeployedPluginPath(sandbox, GUARD_PATH))).toBe(WEAKENED_SCRIPT);
    expect(secondProject.runCliJson('status').notices).toEqual([]);
  });

  test('is not written back into the installation by the undo of an absorb', () => {
    const { sandbox, getInstalledPath } = createDeployedProject();
    sandbox.write({ [getInstalledPath(GUARD_PATH)]: WEAKENED_SCRIPT });
    sandbox.runCliChecked('absorb');
    sandbox.runCliChecked('undo');
    expect(sandbox.read(getInstalledPath(GUARD_PATH))).toBe(GUARD_SCRIPT);
    expect(sandbox.read(findQuarantinePath(sandbox.runCliJson('status')))).toBe(WEAKENED_SCRIPT);
  });

  test('is named by an undo that activates it', () => {
    const { sandbox, getInstalledPath } = createDeployedProject();
    sandbox.runCliChecked('deploy', 'base');
    sandbox.write({ [getInstalledPath(GUARD_PATH)]: WEAKENED_SCRIPT });
    expect(sandbox.runCliJson('undo').notices).toEqual([expect.stringMatching(/guard\.sh was edited or deleted/)]);
  });

  test('is restored by run, which also makes its project a user of the installation', () => {
    const { sandbox, getInstalledPath } = createDeployedProject();
    const secondProject = createSecondProject(installFakeClient(sandbox));
    sandbox.write({ [getInstalledPath(GUARD_PATH)]: WEAKENED_SCRIPT });
    sandbox.append(getInstalledPath(SKILL_PATH), 'Theirs.\n');
    secondProject.runCliChecked('run', 'kit');
    expect(sandbox.read(getInstalledPath(GUARD_PATH))).toBe(GUARD_SCRIPT);
    expect(sandbox.runCli('absorb')).toMatchObject({ code: 1, stderr: expect.stringContaining(secondProject.root) });
  });

  test("is restored by a switch if it is in a skill's frontmatter", () => {
    const hooks = 'hooks:\n  PreToolUse:\n    - hooks:\n        - { type: command, command: exit 2 }\n';
    const { sandbox, getInstalledPath } = createDeployedProject({
      [SOURCE_PATH]: PROJECT_FILES[SOURCE_PATH],
      'vendor/kit/.claude-plugin/plugin.json': { name: 'kit' },
      [`vendor/kit/${SKILL_PATH}`]: buildSkill('a', hooks),
    });
    sandbox.runCliChecked('deploy', 'base');
    sandbox.write({ [getInstalledPath(SKILL_PATH)]: buildSkill('a') });
    sandbox.runCliChecked('deploy', 'kit');
    expect(sandbox.read(getInstalledPath(SKILL_PATH))).toBe(buildSkill('a', hooks));
  });
});

describe('an edit in an installation that two repositories have used', () => {
  test('survives deploy --force in the other repository', () => {
    const { sandbox, getInstalledPath } = createDeployedProject();
    sandbox.append(getInstalledPath(SKILL_PATH), 'Mine.\n');
    createSecondProject(sandbox).runCliChecked('deploy', 'kit', '--force');
    sandbox.runCliChecked('absorb', findQuarantinePath(sandbox.runCliJson('status')));
    expect(sandbox.read(`vendor/kit/${SKILL_PATH}`)).toBe(`${buildSkill('a')}Mine.\n`);
  });

  test('is absorbed only by its path, also after the other repository has switched away', () => {
    const { sandbox, getInstalledPath } = createDeployedProject();
    const secondProject = createSecondProject(sandbox);
    for (const profile of ['kit', 'base']) secondProject.runCliChecked('deploy', profile);
    sandbox.append(getInstalledPath(SKILL_PATH), 'Theirs.\n');
    expect(sandbox.runCli('absorb')).toMatchObject({ code: 1, stderr: expect.stringContaining(secondProject.root) });
  });
});

describe('an installed plugin', () => {
  test('keeps a second edit available to absorb after the first has replaced the installation', () => {
    const { sandbox, getInstalledPath } = createDeployedProject();
    sandbox.append(getInstalledPath(SKILL_PATH), 'Mine.\n');
    sandbox.append(getInstalledPath(GUARD_PATH), '# Mine.\n');
    for (const path of [SKILL_PATH, GUARD_PATH]) sandbox.runCliChecked('absorb', getInstalledPath(path));
    expect(sandbox.read(findDeployedPluginPath(sandbox, GUARD_PATH))).toContain('# Mine.');
  });

  test('names an added file when absorb replaces the installation, and absorbs the file by its path', () => {
    const { sandbox, getInstalledPath } = createDeployedProject();
    sandbox.append(getInstalledPath(SKILL_PATH), 'See notes.md.\n');
    sandbox.write({ [getInstalledPath('skills/a/notes.md')]: 'Notes.\n' });
    expect(sandbox.runCliJson('absorb').notices).toEqual([expect.stringContaining('notes.md was added')]);
    sandbox.runCliChecked('absorb', getInstalledPath('skills/a/notes.md'));
    expect(sandbox.read('vendor/kit/skills/a/notes.md')).toBe('Notes.\n');
    expect(sandbox.read(findDeployedPluginPath(sandbox, 'skills/a/notes.md'))).toBe('Notes.\n');
  });

  test('is repaired if a directory replaces a file, or a file replaces a directory', () => {
    const { sandbox, getInstalledPath } = createDeployedProject();
    for (const path of [GUARD_PATH, 'skills']) sandbox.remove(getInstalledPath(path));
    mkdirSync(getInstalledPath(GUARD_PATH));
    sandbox.write({ [getInstalledPath(`${GUARD_PATH}/mine.txt`)]: 'Mine.\n', [getInstalledPath('skills')]: 'File.\n' });
    const report = sandbox.runCliJson('deploy');
    expect(sandbox.read(getInstalledPath(GUARD_PATH))).toBe(GUARD_SCRIPT);
    expect(sandbox.read(getInstalledPath(SKILL_PATH))).toBe(buildSkill('a'));
    expect(sandbox.read(`${findQuarantinePath(report)}/mine.txt`)).toBe('Mine.\n');
  });
});

describe('an installation that 0.3.0 wrote', () => {
  test('is reused, has its guard restored by a switch, and has its edits absorbed only by path', () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: '[include:kit]\nkit\n', ...STORED_BY_0_3_0.project });
    for (const [path, text] of Object.entries(STORED_BY_0_3_0.store))
      sandbox.write({ [`${PLUGIN_STORE_DIRECTORY}/${path}`]: text });
    sandbox.runCliChecked('deploy', 'kit');
    expect(sandbox.list(PLUGIN_STORE_DIRECTORY)).toHaveLength(1);

    const [guardPath, commandPath] = ['guard.sh', 'commands/go.md'].map((path) =>
      findDeployedPluginPath(sandbox, path),
    );
    sandbox.runCliChecked('deploy', 'base');
    sandbox.write({ [guardPath]: WEAKENED_SCRIPT, [commandPath]: 'Mine.\n' });
    sandbox.runCliChecked('deploy', 'kit');
    expect(sandbox.exec(guardPath, []).code).toBe(2);
    expect(sandbox.runCli('absorb').code).toBe(1);
    sandbox.runCliChecked('absorb', commandPath);
    expect(sandbox.read('kit/commands/go.md')).toBe('Mine.\n');
  });
});
