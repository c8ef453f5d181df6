import { describe, expect, test } from 'vitest';
import { buildGuardHooks, findDeployedPluginPath, TEAM_SOURCE } from '../support/includes.js';
import { unwrapOutput } from '../support/instrumentation.js';
import { absorbEdit, DEPLOYED_SKILL_PATH, SKILL_TEXT, UPSTREAM_SKILL_PATH } from '../support/patches.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const PLUGIN_FILES = {
  '.claude-plugin/plugin.json': { name: 'kit' },
  'hooks/hooks.json': buildGuardHooks('sh ${CLAUDE_PLUGIN_ROOT}/guard.sh'),
  'guard.sh': 'exit 2\n',
};

/** Writes the package `name` and its version in package-lock.json, as `npm install` does. */
function installPackage(sandbox, version, files, name = 'kit') {
  sandbox.inDirectory(`node_modules/${name}`).write({ 'package.json': { name, version }, ...files });
  sandbox.write({ 'package-lock.json': { packages: { [`node_modules/${name}`]: { version } } } });
}

/** Creates a deployed project that includes the package `kit`, without a pin. */
function createPackageProject(files = { [UPSTREAM_SKILL_PATH]: SKILL_TEXT }) {
  const sandbox = createSandbox({
    [SOURCE_PATH]: `${TEAM_SOURCE}[include]\nnpm:kit\n`,
    '.gitignore': 'node_modules\n',
  });
  installPackage(sandbox, '1.0.0', files);
  sandbox.runCliChecked('deploy', '--trust');
  sandbox.commit();
  return sandbox;
}

describe('a patch of a package', () => {
  test('stops a deploy of a version that changes its file, until update merges it', () => {
    const sandbox = createPackageProject();
    const patchPath = absorbEdit(sandbox, 'One.', 'One, ours.');
    installPackage(sandbox, '2.0.0', { [UPSTREAM_SKILL_PATH]: `${SKILL_TEXT}Six.\n` });
    expect(sandbox.runCliJson('deploy').error.problems).toMatchObject([
      { file: patchPath, hint: expect.stringContaining('hatrack update npm:kit') },
    ]);
    expect(sandbox.read(DEPLOYED_SKILL_PATH)).toContain('One, ours.');
    sandbox.runCliChecked('update', 'npm:kit');

    installPackage(sandbox, '3.0.0', { [UPSTREAM_SKILL_PATH]: SKILL_TEXT.replace('Two.', 'Two, theirs.') });
    sandbox.runCliChecked('update', 'npm:kit');
    sandbox.runCliChecked('deploy');
    expect(sandbox.read(DEPLOYED_SKILL_PATH)).toContain('One, ours.\nTwo, theirs.');
    expect(sandbox.runCliJson('explain', 'ui').sections[0].patches).toEqual([patchPath]);
    expect(sandbox.runCliJson('remove', 'kit').patches).toEqual([patchPath]);
  });

  test('blocks an overlapping update, and is not merged by the update of another package', () => {
    const sandbox = createPackageProject();
    const patchPath = absorbEdit(sandbox, 'Two.', 'Two, ours.');
    const patchText = sandbox.read(patchPath);
    installPackage(sandbox, '2.0.0', { [UPSTREAM_SKILL_PATH]: SKILL_TEXT.replace('Two.', 'Two, theirs.') });
    expect(sandbox.runCli('update').stderr).toMatch(/\+Two, ours\..*\+Two, theirs\..*install the previous version/s);

    installPackage(sandbox, '0.9.0', { [UPSTREAM_SKILL_PATH]: SKILL_TEXT.replace('Two.', 'Two, ours.') });
    installPackage(sandbox, '1.0.0', { [SOURCE_PATH]: '[base]\nOther.\n' }, 'other');
    sandbox.runCliChecked('add', 'npm:other');
    sandbox.runCliChecked('update', 'npm:other');
    expect(sandbox.read(patchPath)).toBe(patchText);
  });

  test('is deleted with its pin by remove, after the package was uninstalled', () => {
    const sandbox = createPackageProject();
    sandbox.runCliChecked('update', 'npm:kit');
    const patchPath = absorbEdit(sandbox, 'One.', 'One, ours.');
    sandbox.remove('node_modules');
    expect(sandbox.runCliJson('remove', 'kit')).toMatchObject({ pins: ['kit'], patches: [patchPath], problems: [] });
  });

  test("is checked and compared in a worktree that uses the main checkout's node_modules", () => {
    const main = createPackageProject();
    main.runCliChecked('update', 'npm:kit');
    absorbEdit(main, 'One.', 'One, ours.');
    main.commit();
    main.runGit('worktree', 'add', '-q', '.claude/worktrees/fix');
    const worktree = main.inDirectory('.claude/worktrees/fix');
    worktree.write({ 'node_modules/.cache/entry': '' });
    expect(worktree.runCli('check', '--staged')).toMatchObject({ code: 0, stderr: '' });
    expect(worktree.runCliJson('diff', '--base', 'HEAD').changes).toEqual([]);
  });

  test("fails check --require if it changes a guard, and never applies to the user's include", () => {
    const sandbox = createPackageProject(PLUGIN_FILES);
    absorbEdit(sandbox, 'exit 2', 'exit 0', findDeployedPluginPath(sandbox, 'guard.sh'));
    expect(sandbox.read(findDeployedPluginPath(sandbox, 'guard.sh'))).toBe('exit 0\n');
    expect(sandbox.read('node_modules/kit/guard.sh')).toBe('exit 2\n');
    expect(unwrapOutput(sandbox.runCli('check', '--require', 'npm:kit'))).toContain('guard.sh differs');

    sandbox.write({ '.context.local.aictx': '[include]\nnpm:kit\n' });
    expect(unwrapOutput(sandbox.runCli('deploy'))).toContain('with different guards');
  });
});
