// Patches and packages together with other features.
import { describe, expect, test } from 'vitest';
import { captureLaunch, installFakeClient } from '../support/fake-client.js';
import { findDeployedPluginPath, POLICY_FILES, TEAM_SOURCE } from '../support/includes.js';
import { unwrapOutput } from '../support/instrumentation.js';
import {
  absorbEdit,
  commitUpstreamEdit,
  createIncludingProject,
  DEPLOYED_SKILL_PATH,
  GUARD_PLUGIN_FILES,
  SKILL_TEXT,
  UPSTREAM_SKILL_PATH,
} from '../support/patches.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

describe("an edit of the user's item, which the team's source then defines too,", () => {
  test("is absorbed into the team's patch only by its path", () => {
    const { sandbox, address } = createIncludingProject({ flags: ['--user'] });
    sandbox.replace(DEPLOYED_SKILL_PATH, 'One.', 'Private.');
    sandbox.runCliChecked('add', address);
    expect(unwrapOutput(sandbox.runCli('absorb'))).toContain('came from your own source');
    expect(sandbox.has('.hatrack/.patches')).toBe(false);
    sandbox.runCliChecked('absorb', DEPLOYED_SKILL_PATH);
    expect(sandbox.has('.hatrack/.patches')).toBe(true);
  });

  test("stays out of the team's source after a deploy, unlike an edit that is made after the deploy", () => {
    const commands = '[command:ship]\nShip it.\n[command:plan]\nPlan it.\n';
    const sandbox = createSandbox({ [SOURCE_PATH]: '' });
    sandbox.write({ '.context.local.aictx': commands });
    sandbox.runCliChecked('deploy');
    sandbox.replace('.claude/commands/ship.md', 'Ship it.', 'Private.');
    sandbox.write({ [SOURCE_PATH]: commands, '.context.local.aictx': '' });
    sandbox.runCliChecked('deploy');
    sandbox.replace('.claude/commands/plan.md', 'Plan it.', 'Shared.');
    expect(sandbox.runCli('absorb').code).toBe(1);
    expect(sandbox.read(SOURCE_PATH)).toBe(commands.replace('Plan it.', 'Shared.'));
  });
});

describe('a patch', () => {
  test('keeps the CRLF line endings and the byte order mark of an added file', () => {
    const { sandbox, remote } = createIncludingProject();
    const scriptPath = '.claude/skills/ui/run.ps1';
    sandbox.write({ [scriptPath]: '\uFEFFecho one\r\necho two\r\n' });
    sandbox.runCliChecked('absorb', scriptPath);
    const patchPath = absorbEdit(sandbox, 'two', 'three', scriptPath);
    commitUpstreamEdit(remote, 'One.', 'First.');
    sandbox.runCliChecked('update');
    sandbox.remove(scriptPath);
    sandbox.runCliChecked('deploy');
    expect(sandbox.read(scriptPath)).toBe('\uFEFFecho one\r\necho three\r\n');
    expect(sandbox.read(patchPath)).not.toContain('\r');
  });

  test("of a committed file goes to the team's line, although the personal source patches the same include", () => {
    const { sandbox, address } = createIncludingProject({ flags: ['--local'] });
    absorbEdit(sandbox, 'One.', 'Mine.');
    sandbox.runCliChecked('add', address);
    sandbox.runCliChecked('deploy');
    sandbox.commit();
    const patchPath = absorbEdit(sandbox, 'Two.', 'Ours.');
    expect(patchPath).toMatch(/^\.hatrack\/\.patches\//);
    expect(sandbox.read(patchPath)).not.toContain('Mine.');
  });

  test("of the team does not duplicate the unchanged text of the user's include", () => {
    const { sandbox, address } = createIncludingProject({ files: POLICY_FILES });
    sandbox.runCliChecked('add', address, '--user');
    absorbEdit(sandbox, 'Body.', 'Ours.');
    sandbox.runCliChecked('deploy');
    expect(sandbox.read('CLAUDE.md')).toContain('Policy one.');
    expect(sandbox.has('CLAUDE.local.md') ? sandbox.read('CLAUDE.local.md') : '').not.toContain('Policy one.');
    expect(sandbox.read(DEPLOYED_SKILL_PATH)).toContain('Ours.');
    expect(unwrapOutput(sandbox.runCli('explain', 'CLAUDE.md'))).toContain('Another line includes the same text');
  });

  test("of the team does not remove the user's plugin from a run with --setting-sources user", () => {
    const { sandbox, address } = createIncludingProject({ files: GUARD_PLUGIN_FILES });
    const unpatchedDirectory = findDeployedPluginPath(sandbox);
    absorbEdit(sandbox, 'One.', 'Ours.', findDeployedPluginPath(sandbox, UPSTREAM_SKILL_PATH));
    sandbox.runCliChecked('add', address, '--user');
    const { stdout } = installFakeClient(sandbox).runCliChecked('run', 'base', '--setting-sources', 'user');
    expect(stdout).toContain(`--plugin-dir\n${unpatchedDirectory}\n`);
  });

  test("of the team does not remove the user's text from a run with --setting-sources user", () => {
    const { sandbox, address } = createIncludingProject({ files: POLICY_FILES, flags: ['-p', 'docs'] });
    sandbox.runCliChecked('deploy', 'docs');
    absorbEdit(sandbox, 'Body.', 'Ours.');
    sandbox.runCliChecked('deploy', 'base');
    sandbox.runCliChecked('add', address, '--user', '-p', 'docs');
    const { directory } = captureLaunch(installFakeClient(sandbox), 'docs', '--setting-sources', 'user');
    expect(JSON.stringify(sandbox.readTree(directory))).toContain('Policy one.');
  });

  test("of the user's plugin is absorbed although the team patches the same include", () => {
    const { sandbox, address } = createIncludingProject({ files: GUARD_PLUGIN_FILES });
    absorbEdit(sandbox, 'One.', 'Ours.', findDeployedPluginPath(sandbox, UPSTREAM_SKILL_PATH));
    sandbox.runCliChecked('add', address, '--user');
    sandbox.runCliChecked('deploy');
    const patchPath = absorbEdit(sandbox, 'Two.', 'Mine.', findDeployedPluginPath(sandbox, UPSTREAM_SKILL_PATH));
    expect(patchPath).toContain('.config/hatrack/.hatrack/.patches/');
    expect(JSON.stringify(sandbox.readTree('.hatrack'))).not.toContain('Mine.');
  });

  test('is named by check --require only if it changes the guard', () => {
    const { sandbox, address } = createIncludingProject({ files: GUARD_PLUGIN_FILES });
    absorbEdit(sandbox, 'One.', 'Ours.', findDeployedPluginPath(sandbox, UPSTREAM_SKILL_PATH));
    const patchPath = absorbEdit(sandbox, 'exit 2', 'exit 0', findDeployedPluginPath(sandbox, 'guard.sh'));
    expect(sandbox.runCliJson('check', '--require', address).problems).toMatchObject([
      { hint: expect.stringContaining(`Check the patches ${patchPath}. `) },
    ]);
  });
});

describe('the output', () => {
  test('of update does not report the unchanged items of a package as added', () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: TEAM_SOURCE, '.gitignore': 'node_modules\n' });
    const packageDirectory = sandbox.inDirectory('node_modules/kit');
    packageDirectory.write({ 'package.json': { name: 'kit', version: '1.0.0' }, [UPSTREAM_SKILL_PATH]: SKILL_TEXT });
    sandbox.runCliChecked('add', 'npm:kit');
    packageDirectory.write({ 'package.json': { name: 'kit', version: '2.0.0' } });
    const { stdout } = sandbox.runCliChecked('update', 'npm:kit');
    expect(stdout).toMatch(/skill +ui\n/);
    expect(stdout).not.toContain('added');
  });

  test('names a user settings file that is a directory', () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: TEAM_SOURCE, '../home/.claude/settings.json/file': '' });
    expect(unwrapOutput(sandbox.runCli('deploy'))).toContain('settings.json: it is a directory');
  });
});
