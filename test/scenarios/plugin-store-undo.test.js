import { describe, expect, test } from 'vitest';
import { findDeployedPluginPath } from '../support/includes.js';
import { GUARD_PATH, GUARD_SCRIPT, PROJECT_FILES, SKILL_PATH, WEAKENED_SCRIPT } from '../support/plugin-store.js';
import { createSandbox } from '../support/sandbox.js';

function createEditedInstallation(options) {
  const sandbox = createSandbox(PROJECT_FILES, options);
  sandbox.runCliChecked('deploy', 'kit');
  const [skillPath, guardPath] = [SKILL_PATH, GUARD_PATH].map((path) => findDeployedPluginPath(sandbox, path));
  sandbox.append(skillPath, 'Mine.\n');
  return { sandbox, skillPath, guardPath };
}

function readQuarantinedFiles(sandbox) {
  const notices = sandbox.runCliJson('status').notices.join('\n');
  return [...notices.matchAll(/absorb (\/.*\.quarantine.*)$/gm)].map(([, path]) => sandbox.read(path));
}

describe('the undo of a deploy that only repairs the plugin store', () => {
  test.for([
    ['one repository', false],
    ['two repositories', true],
  ])('restores an edit, and quarantines that of a guard, in an installation of %s', ([, isShared]) => {
    const { sandbox, skillPath, guardPath } = createEditedInstallation();
    if (isShared) {
      const secondProject = sandbox.inDirectory('../second');
      secondProject.write(PROJECT_FILES);
      secondProject.runCliChecked('deploy', 'kit');
    }
    sandbox.write({ [guardPath]: WEAKENED_SCRIPT });
    sandbox.runCliChecked('deploy', 'kit', '--force');
    sandbox.runCliChecked('undo');
    expect(findDeployedPluginPath(sandbox, SKILL_PATH)).toBe(skillPath);
    expect(sandbox.read(skillPath)).toContain('Mine.');
    expect(sandbox.read(guardPath)).toBe(GUARD_SCRIPT);
    expect(readQuarantinedFiles(sandbox)).toEqual([WEAKENED_SCRIPT]);
  });

  test('keeps the profile and the restored guard file', () => {
    const { sandbox, guardPath } = createEditedInstallation();
    sandbox.remove(guardPath);
    sandbox.runCliChecked('deploy', 'kit');
    sandbox.runCliChecked('undo');
    expect(findDeployedPluginPath(sandbox, GUARD_PATH)).toBe(guardPath);
    expect(sandbox.read(guardPath)).toBe(GUARD_SCRIPT);
  });

  test('keeps the profile outside git, where the edit stays in the backups', () => {
    const { sandbox, skillPath } = createEditedInstallation({ git: false });
    sandbox.runCliChecked('deploy', 'kit', '--force');
    sandbox.runCliChecked('undo');
    expect(findDeployedPluginPath(sandbox, SKILL_PATH)).toBe(skillPath);
    expect(sandbox.runCli('recover').stdout).toContain('SKILL.md');
  });
});
