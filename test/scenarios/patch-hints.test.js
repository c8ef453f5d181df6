// What commands report and restore for patches, and for edits that cannot become one.
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { findDeployedPluginPath, TEAM_SOURCE } from '../support/includes.js';
import { unwrapOutput } from '../support/instrumentation.js';
import {
  absorbEdit,
  commitUpstreamEdit,
  createIncludingProject,
  DEPLOYED_SKILL_PATH,
  GUARD_PLUGIN_FILES,
  TEAM_PATCHES_DIRECTORY,
  UPSTREAM_SKILL_PATH,
} from '../support/patches.js';
import { createRemote } from '../support/remote.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

describe('absorb keeps an edit of a personal include out of the patches of the team', () => {
  test('if the path argument is a directory', () => {
    const { sandbox, address } = createIncludingProject({ flags: ['--local'] });
    sandbox.replace(DEPLOYED_SKILL_PATH, 'One.', 'Private.');
    sandbox.runCliChecked('add', address);
    expect(unwrapOutput(sandbox.runCli('absorb', '.'))).toContain('came from your own source');
    expect(sandbox.has(TEAM_PATCHES_DIRECTORY)).toBe(false);
  });

  test('if the include is a plugin, unless the path argument is the file', () => {
    const { sandbox, address } = createIncludingProject({ files: GUARD_PLUGIN_FILES, flags: ['--local'] });
    const path = findDeployedPluginPath(sandbox, UPSTREAM_SKILL_PATH);
    sandbox.replace(path, 'One.', 'Private.');
    sandbox.runCliChecked('remove', address);
    sandbox.runCliChecked('add', address);
    sandbox.runCliChecked('deploy', '--trust');
    expect(unwrapOutput(sandbox.runCli('absorb'))).toContain('came from your own source');
    expect(sandbox.has(TEAM_PATCHES_DIRECTORY)).toBe(false);
    sandbox.runCliChecked('absorb', path);
    expect(sandbox.has(TEAM_PATCHES_DIRECTORY)).toBe(true);
  });
});

describe('no hint suggests absorb', () => {
  test('for a file of an old plugin installation that the update changes', () => {
    const { sandbox, remote } = createIncludingProject({ files: GUARD_PLUGIN_FILES });
    sandbox.replace(findDeployedPluginPath(sandbox, UPSTREAM_SKILL_PATH), 'One.', 'Ours.');
    commitUpstreamEdit(remote, 'Five.', 'Theirs.');
    sandbox.runCliChecked('update');
    const output = unwrapOutput(sandbox.runCliChecked('deploy'));
    expect(output).toContain('SKILL.md has a manual edit');
    expect(output).not.toContain('hatrack absorb');
  });

  test("for an include's block in CLAUDE.md", () => {
    const { sandbox } = createIncludingProject({ files: { [SOURCE_PATH]: '[base]\nPolicy.\n' } });
    sandbox.replace('CLAUDE.md', 'Policy.', 'Ours.');
    expect(sandbox.runCli('status').stdout).not.toContain('hatrack absorb');

    sandbox.remove('.hatrack/.lock');
    sandbox.runGit('checkout', '-q', '--orphan', 'without-baseline');
    sandbox.commit();
    sandbox.remove('.git/hatrack');
    const output = unwrapOutput(sandbox.runCliChecked('deploy'));
    expect(output).toContain('hatrack deploy --force');
    expect(output).not.toContain('hatrack absorb');
  });
});

describe('a personal patch that update --to has moved', () => {
  test.each(['.', '.claude/worktrees/fix'])('in %s is missing and recovered only under its new ref', (directory) => {
    const { sandbox, remote, address } = createIncludingProject({ flags: ['--local'] });
    const oldPath = absorbEdit(sandbox, 'One.', 'Mine.');
    commitUpstreamEdit(remote, 'Five.', 'Theirs.');
    remote.runGit('tag', 'v2');
    sandbox.runGit('worktree', 'add', '-q', '.claude/worktrees/fix');
    sandbox.inDirectory(directory).runCliChecked('update', address, '--to', 'v2');
    expect(sandbox.runCli('list').stderr).toBe('');

    sandbox.remove('.hatrack.local');
    sandbox.runCliChecked('recover', '.hatrack.local');
    expect(sandbox.has(oldPath)).toBe(false);
    sandbox.runCliChecked('deploy');
    expect(sandbox.read(DEPLOYED_SKILL_PATH)).toMatch(/Mine\..*Theirs\./s);

    // A deploy accepts the removal, after which only the line's ref identifies the current patch.
    sandbox.remove('.hatrack.local');
    sandbox.runCliChecked('deploy');
    sandbox.runCliChecked('recover', '.hatrack.local');
    expect(sandbox.has(oldPath)).toBe(false);
    sandbox.runCliChecked('recover', oldPath);
    expect(sandbox.has(oldPath)).toBe(true);
  });
});

describe('add of a nested include that the outer source and the project patch', () => {
  test('names the second line as the cause', () => {
    const { sandbox, address } = createIncludingProject();
    const stack = createRemote(sandbox, { [SOURCE_PATH]: '[base]\nStack.\n' }, { name: 'stack' });
    stack.runCliChecked('add', address);
    stack.runCliChecked('deploy');
    absorbEdit(stack, 'One.', 'Stack.');
    stack.commit();
    sandbox.runCliChecked('remove', address);
    sandbox.runCliChecked('add', stack.address);
    sandbox.runCliChecked('deploy');
    absorbEdit(sandbox, 'Two.', 'Ours.');
    const output = unwrapOutput(sandbox.runCli('add', address));
    expect(output).toContain('is included twice');
    expect(output).not.toContain('restore the pin');
  });
});

describe("a package's @import in a team file", () => {
  test("is unchanged in a worktree that uses the main checkout's node_modules", () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: TEAM_SOURCE, '.gitignore': 'node_modules\n' });
    sandbox.inDirectory('node_modules/kit').write({
      'package.json': { name: 'kit', version: '1.0.0' },
      [SOURCE_PATH]: '[base]\nSee @style.md\n',
      'style.md': 'Style.\n',
    });
    sandbox.runCliChecked('add', 'npm:kit');
    expect(unwrapOutput(sandbox.runCliChecked('deploy'))).not.toContain('npm install');
    sandbox.commit();
    expect(sandbox.runCli('check').stderr).toBe('');

    sandbox.runGit('worktree', 'add', '-q', '.claude/worktrees/fix');
    const worktree = sandbox.inDirectory(join('.claude', 'worktrees', 'fix'));
    expect(worktree.runCli('check')).toMatchObject({ code: 0, stderr: '' });
    expect(unwrapOutput(worktree.runCliChecked('deploy'))).toContain('npm install');
    expect(worktree.getGitStatus()).toBe('');
  });
});
