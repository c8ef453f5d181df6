// Includes whose version differs between two owners, two branches or two installations.
import { describe, expect, test } from 'vitest';
import { findDeployedPluginPath, TEAM_SOURCE } from '../support/includes.js';
import { unwrapOutput } from '../support/instrumentation.js';
import {
  absorbEdit,
  commitUpstreamEdit,
  createIncludingProject,
  DEPLOYED_SKILL_PATH,
  GUARD_PLUGIN_FILES,
  UPSTREAM_SKILL_PATH,
} from '../support/patches.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

describe('a package with a guard plugin that the team and the user include', () => {
  test('may differ in the version in package.json, but in no other field', () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: TEAM_SOURCE, '.gitignore': 'node_modules\n' });
    const userPackage = sandbox.inDirectory('../home/.config/hatrack/node_modules/kit');
    sandbox
      .inDirectory('node_modules/kit')
      .write({ ...GUARD_PLUGIN_FILES, 'package.json': { name: 'kit', version: '2.0.0' } });
    userPackage.write({ ...GUARD_PLUGIN_FILES, 'package.json': { name: 'kit', version: '1.0.0' } });
    sandbox.runCliChecked('add', 'npm:kit');
    sandbox.runCliChecked('add', 'npm:kit', '--user');
    expect(sandbox.runCli('deploy')).toMatchObject({ code: 0 });
    userPackage.write({ 'package.json': { name: 'kit', version: '1.0.1', type: 'module' } });
    sandbox.runCliChecked('update', 'npm:kit');
    expect(unwrapOutput(sandbox.runCli('deploy'))).toContain('with different guards');
  });
});

describe('a patch that is rebased onto an update of its context lines', () => {
  test('is merged by the steps that deploy and update name', () => {
    const { sandbox, remote } = createIncludingProject();
    sandbox.runGit('branch', 'start');
    sandbox.runGit('switch', '--create', 'updated');
    commitUpstreamEdit(remote, 'Three.', 'Third.');
    sandbox.runCliChecked('update');
    sandbox.runCliChecked('deploy');
    sandbox.commit();
    sandbox.runGit('switch', '--create', 'patched', 'start');
    absorbEdit(sandbox, 'One.', 'Ours.');
    sandbox.commit();
    sandbox.runGit('rebase', 'updated');
    const hint = 'restore the pin that the patch was made for';
    expect(unwrapOutput(sandbox.runCli('deploy'))).toContain(hint);
    commitUpstreamEdit(remote, 'Five.', 'Fifth.');
    const updateOutput = unwrapOutput(sandbox.runCli('update'));
    expect(updateOutput).toContain(hint);
    expect(updateOutput).not.toContain('hatrack absorb');
    sandbox.runGit('restore', '--source', 'start', '.hatrack/pins.json');
    sandbox.runCliChecked('update');
    // No commit's source compiles to the output that git has merged.
    expect(unwrapOutput(sandbox.runCli('deploy'))).toContain('hatrack deploy --force');
    sandbox.runCliChecked('deploy', '--force');
    expect(sandbox.read(DEPLOYED_SKILL_PATH)).toContain('Ours.\nTwo.\nThird.\nFour.\nFifth.\n');
  });
});

describe('absorb outside git', () => {
  test("does not report the absorbed edit as missing from the plugin's new content", () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: '[include]\nkit\n' }, { git: false });
    sandbox.inDirectory('kit').write(GUARD_PLUGIN_FILES);
    sandbox.runCliChecked('deploy');
    sandbox.append(findDeployedPluginPath(sandbox, UPSTREAM_SKILL_PATH), 'Mine.\n');
    expect(unwrapOutput(sandbox.runCliChecked('absorb'))).not.toContain('does not apply');
    expect(sandbox.read(findDeployedPluginPath(sandbox, UPSTREAM_SKILL_PATH))).toContain('Mine.');
  });
});
