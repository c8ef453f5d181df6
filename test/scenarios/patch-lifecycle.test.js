import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { buildGuardHooks, findDeployedPluginPath, PINS_PATH } from '../support/includes.js';
import {
  absorbEdit,
  commitUpstreamEdit,
  createIncludingProject,
  DEPLOYED_SKILL_PATH,
  SKILL_TEXT,
  TEAM_PATCHES_DIRECTORY,
  UPSTREAM_SKILL_PATH,
} from '../support/patches.js';
import { createRemote } from '../support/remote.js';
import { SOURCE_PATH } from '../support/sandbox.js';

const GUARD_PLUGIN_FILES = {
  'hooks/hooks.json': buildGuardHooks('sh ${CLAUDE_PLUGIN_ROOT}/guard.sh'),
  '.claude-plugin/plugin.json': { name: 'kit' },
  'guard.sh': 'exit 2\n',
};

describe('a patch that a git merge leaves under the previous ref', () => {
  /** One branch patches `#v1`. The other updates to `#v2`, and applies `mainEdit` if it is defined. */
  function createMergedProject(mainEdit) {
    const { sandbox, remote } = createIncludingProject({ ref: '#v1' });
    sandbox.runGit('switch', '-qc', 'topic');
    const patchPath = absorbEdit(sandbox, 'One.', 'One, topic.');
    sandbox.commit();
    sandbox.runGit('switch', '-q', 'main');
    commitUpstreamEdit(remote, 'Five.', 'Five, upstream.');
    remote.runGit('tag', 'v2');
    sandbox.runCliChecked('update', 'policy', '--to', 'v2');
    sandbox.runCliChecked('deploy');
    if (mainEdit) absorbEdit(sandbox, ...mainEdit);
    sandbox.commit();
    sandbox.runGit('merge', '-q', '--no-edit', '-Xours', 'topic');
    return { sandbox, patchPath };
  }

  test('fails check until update merges it', () => {
    const { sandbox, patchPath } = createMergedProject();
    expect(sandbox.runCli('check')).toMatchObject({ code: 2, output: expect.stringContaining(patchPath) });
    expect(sandbox.runCliChecked('update', 'policy').stdout).toContain('Next: hatrack deploy');
    sandbox.runCliChecked('deploy');
    expect(sandbox.read(DEPLOYED_SKILL_PATH)).toMatch(/One, topic\..*Five, upstream\./s);
  });

  test('is merged with the patch that the same file has under the current ref', () => {
    const { sandbox, patchPath } = createMergedProject(['Three.', 'Three, main.']);
    sandbox.runCliChecked('update');
    sandbox.runCliChecked('deploy');
    expect(sandbox.read(DEPLOYED_SKILL_PATH)).toMatch(/One, topic\..*Three, main\..*Five, upstream\./s);
    expect(sandbox.has(patchPath)).toBe(false);
  });

  test('blocks the update if both patches change the same line', () => {
    const { sandbox, patchPath } = createMergedProject(['One.', 'One, main.']);
    expect(sandbox.runCli('update')).toMatchObject({ code: 1, output: expect.stringContaining(patchPath) });
    expect(sandbox.getGitStatus()).toBe('');
  });

  test('is deleted by remove', () => {
    const { sandbox, patchPath } = createMergedProject();
    expect(sandbox.runCliJson('remove', 'policy').patches).toEqual([patchPath]);
  });
});

describe('the patches of a line that was deleted manually', () => {
  test.each([
    [SOURCE_PATH, []],
    ['.context.local.aictx', ['--local']],
  ])('cause a warning for %s until they are deleted', (sourcePath, flags) => {
    const { sandbox, address } = createIncludingProject({ flags });
    const patchPath = absorbEdit(sandbox, 'Two.', 'Two, ours.');
    sandbox.replace(sourcePath, address, '');
    expect(sandbox.runCliJson('deploy').problems).toMatchObject([
      { severity: 'warning', file: patchPath, message: 'No [include] line uses the patches of this include.' },
    ]);
    sandbox.remove(patchPath);
    expect(sandbox.runCliJson('deploy').problems).toEqual([]);
  });
});

describe('a patch of a nested include', () => {
  test("of the team's does not apply to the user's include of the same source", () => {
    const { sandbox, address } = createIncludingProject({ files: GUARD_PLUGIN_FILES });
    const stack = createRemote(sandbox, { [SOURCE_PATH]: '[base]\nStack.\n' }, { name: 'stack' });
    stack.runCliChecked('add', address);
    stack.commit();
    sandbox.runCliChecked('remove', address);
    sandbox.runCliChecked('add', stack.address);
    sandbox.runCliChecked('deploy');
    const patchPath = absorbEdit(sandbox, 'exit 2', 'exit 0', findDeployedPluginPath(sandbox, 'guard.sh'));
    sandbox.runCliChecked('add', stack.address, '--user');
    expect(sandbox.runCli('deploy')).toMatchObject({ code: 2, stderr: expect.stringContaining(patchPath) });
    sandbox.remove(patchPath);
    expect(sandbox.runCliJson('deploy').problems).toEqual([]);
  });

  test.each([
    ['a path', (sandbox) => join(sandbox.root, 'node_modules/stack'), '--user'],
    ['a package', () => 'npm:stack', '--local'],
  ])("of the team's does not apply to another owner's include of %s", (_, getOwnLine, flag) => {
    const { sandbox, address } = createIncludingProject({ files: GUARD_PLUGIN_FILES });
    sandbox.runCliChecked('remove', address);
    sandbox.write({
      'node_modules/stack/package.json': { name: 'stack' },
      [`node_modules/stack/${SOURCE_PATH}`]: `[include]\n${address}\n`,
    });
    sandbox.commit();
    sandbox.runCliChecked('add', 'npm:stack');
    sandbox.runCliChecked('deploy');
    const patchPath = absorbEdit(sandbox, 'exit 2', 'exit 0', findDeployedPluginPath(sandbox, 'guard.sh'));
    sandbox.runCliChecked('add', getOwnLine(sandbox), flag);
    sandbox.runCliChecked('update');
    expect(sandbox.runCli('deploy')).toMatchObject({ code: 2, stderr: expect.stringContaining(patchPath) });
    sandbox.remove(patchPath);
    expect(sandbox.runCliJson('deploy').problems).toEqual([]);
  });

  test('blocks an update that drops the nested include', () => {
    const { sandbox, remote, address } = createIncludingProject();
    const stack = createRemote(sandbox, { [SOURCE_PATH]: '[base]\nStack.\n' }, { name: 'stack' });
    stack.runCliChecked('add', remote.address);
    stack.commit();
    sandbox.runCliChecked('remove', address);
    sandbox.runCliChecked('add', stack.address);
    sandbox.runCliChecked('deploy');
    const patchPath = absorbEdit(sandbox, 'Two.', 'Two, ours.');
    stack.runCliChecked('remove', address);
    stack.commit();
    expect(sandbox.runCli('update')).toMatchObject({ code: 1, stderr: expect.stringContaining(patchPath) });
    sandbox.remove(patchPath);
    sandbox.runCliChecked('update');
  });
});

describe('hatrack profile delete', () => {
  test("deletes the pin and patches of the profile's include, and undo restores them", () => {
    const { sandbox } = createIncludingProject({ flags: ['-p', 'docs'] });
    sandbox.runCliChecked('deploy', 'docs');
    absorbEdit(sandbox, 'Two.', 'Two, ours.');
    sandbox.commit();
    sandbox.runCliChecked('profile', 'delete', 'docs');
    expect([PINS_PATH, TEAM_PATCHES_DIRECTORY].filter((path) => sandbox.has(path))).toEqual([]);
    sandbox.runCliChecked('undo');
    expect(sandbox.getGitStatus()).toBe('');
  });

  test('retains the pin and patches that another profile needs', () => {
    const { sandbox, address } = createIncludingProject();
    absorbEdit(sandbox, 'Two.', 'Two, ours.');
    sandbox.append(SOURCE_PATH, `\n[include:docs]\n${address}\n`);
    sandbox.runCliChecked('profile', 'delete', 'docs');
    sandbox.runCliChecked('deploy');
    expect(sandbox.read(DEPLOYED_SKILL_PATH)).toContain('Two, ours.');
  });
});

describe('an edit of a plugin that two repositories have deployed', () => {
  test('is absorbed only if its path is named', () => {
    const files = { '.claude-plugin/plugin.json': { name: 'kit' }, [UPSTREAM_SKILL_PATH]: SKILL_TEXT };
    const { sandbox } = createIncludingProject({ files });
    sandbox.runGit('clone', '-q', '.', '../second');
    const secondProject = sandbox.inDirectory('../second');
    secondProject.runCliChecked('deploy');
    const skillPath = findDeployedPluginPath(sandbox, UPSTREAM_SKILL_PATH);
    sandbox.append(skillPath, 'Private.\n');

    expect(secondProject.runCli('absorb')).toMatchObject({ code: 1, stderr: expect.stringContaining(sandbox.root) });
    expect(secondProject.getGitStatus()).toBe('');
    sandbox.runCliChecked('absorb', skillPath);
    expect(sandbox.read(findDeployedPluginPath(sandbox, UPSTREAM_SKILL_PATH))).toContain('Private.');
    expect(secondProject.read(skillPath)).toBe(SKILL_TEXT);
  });
});
