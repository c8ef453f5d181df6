import { describe, expect, test } from 'vitest';
import { PINS_PATH, TEAM_SOURCE } from '../support/includes.js';
import { absorbEdit, createIncludingProject, DEPLOYED_SKILL_PATH, TEAM_PATCHES_DIRECTORY } from '../support/patches.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

describe('hatrack remove', () => {
  test('deletes the line, its pin and its patches, except in a dry run, and undo restores them', () => {
    const { sandbox, address } = createIncludingProject();
    const patchPath = absorbEdit(sandbox, 'Two.', 'Two, ours.');
    sandbox.commit();
    expect(sandbox.runCliJson('remove', 'policy', '--dry-run')).toMatchObject({
      pins: [address],
      patches: [patchPath],
    });
    expect(sandbox.getGitStatus()).toBe('');

    sandbox.runCliChecked('remove', 'policy');
    expect(sandbox.read(SOURCE_PATH)).toBe(TEAM_SOURCE);
    expect([PINS_PATH, TEAM_PATCHES_DIRECTORY].filter((path) => sandbox.has(path))).toEqual([]);
    sandbox.runCliChecked('undo');
    expect(sandbox.getGitStatus()).toBe('');
  });

  test('retains the pin and patches that a line of another profile needs', () => {
    const { sandbox, address } = createIncludingProject();
    absorbEdit(sandbox, 'Two.', 'Two, ours.');
    sandbox.runCliChecked('add', address, '-p', 'docs');
    expect(sandbox.runCliJson('remove', address, '-p', 'docs')).toMatchObject({ pins: [], patches: [] });
    sandbox.runCliChecked('deploy');
    expect(sandbox.read(DEPLOYED_SKILL_PATH)).toContain('Two, ours.');
  });

  test('needs neither the remote nor the cache', () => {
    const { sandbox, remote } = createIncludingProject({ flags: ['--local'] });
    absorbEdit(sandbox, 'Two.', 'Two, mine.');
    remote.remove('.git');
    sandbox.remove('../home/.cache/hatrack/git-1');
    sandbox.runCliChecked('remove', 'policy');
    sandbox.runCliChecked('deploy');
    expect([DEPLOYED_SKILL_PATH, '.hatrack.local'].filter((path) => sandbox.has(path))).toEqual([]);
  });

  test('lists the candidates of an ambiguous argument, and preserves every other byte of the source', () => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: '\uFEFF[include]\r\n# Ours\r\n./a.aictx\r\nb.aictx\r\n',
      'a.aictx': '[base]\nA.\n',
      'b.aictx': '[base]\nB.\n',
    });
    sandbox.write({ '.context.local.aictx': '[include]\na.aictx\n' });
    expect(sandbox.runCliJson('remove', 'a.aictx').error.ways).toEqual([
      'hatrack remove a.aictx --team',
      'hatrack remove a.aictx --local',
    ]);
    sandbox.runCliChecked('remove', 'a.aictx', '--team');
    expect(sandbox.read(SOURCE_PATH)).toBe('\uFEFF[include]\r\n# Ours\r\nb.aictx\r\n');
  });

  test('refuses to leave an invalid source', () => {
    const sourceText = '[include]\nbuiltin:review\n\n[profile:mine]\nextends = review\n';
    const sandbox = createSandbox({ [SOURCE_PATH]: sourceText });
    expect(sandbox.runCliJson('remove', 'builtin:review').error.kind).toBe('source');
    expect(sandbox.read(SOURCE_PATH)).toBe(sourceText);
  });
});
