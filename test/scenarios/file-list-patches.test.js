// Patches that add or delete a file.
import { chmodSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { describe, expect, test } from 'vitest';
import { buildGuardHooks, buildSkill, findDeployedPluginPath } from '../support/includes.js';
import { unwrapOutput } from '../support/instrumentation.js';
import {
  absorbEdit,
  commitUpstreamEdit,
  createIncludingProject,
  DEPLOYED_SKILL_PATH,
  SKILL_TEXT,
  TEAM_PATCHES_DIRECTORY,
  UPSTREAM_SKILL_PATH,
} from '../support/patches.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const NOTES_PATH = 'skills/ui/docs/notes.md';
const SCRIPT_PATH = 'skills/ui/bin/run.sh';
const DEPLOYED_NOTES_PATH = `.claude/${NOTES_PATH}`;
const DEPLOYED_SCRIPT_PATH = `.claude/${SCRIPT_PATH}`;
const SKILL_FILES = { [UPSTREAM_SKILL_PATH]: SKILL_TEXT, [NOTES_PATH]: 'Notes.\n' };
const PLUGIN_FILES = {
  ...SKILL_FILES,
  '.claude-plugin/plugin.json': { name: 'kit' },
  'hooks/hooks.json': buildGuardHooks('python3 ${CLAUDE_PLUGIN_ROOT}/hooks/guard.py'),
  'hooks/guard.py': 'import json\n',
};

/** Returns the path of the patch. */
function absorbNewFile(sandbox, path, content = 'true\n') {
  sandbox.write({ [path]: content });
  chmodSync(resolve(sandbox.root, path), 0o755);
  return JSON.parse(sandbox.runCliChecked('absorb', path, '--json').stdout).absorbed[0].patch;
}

/** Returns the path of the patch. */
function absorbDeletion(sandbox, path) {
  sandbox.remove(path);
  return JSON.parse(sandbox.runCliChecked('absorb', path, '--json').stdout).absorbed[0].patch;
}

describe('a file that is added to or deleted from an included skill', () => {
  test('is absorbed only by its path', () => {
    const { sandbox } = createIncludingProject({ files: SKILL_FILES });
    sandbox.write({ [DEPLOYED_SCRIPT_PATH]: 'true\n' });
    expect(sandbox.runCliJson('absorb').notices).toEqual([expect.stringContaining(`absorb ${DEPLOYED_SCRIPT_PATH}`)]);
    sandbox.remove(DEPLOYED_NOTES_PATH);
    expect(unwrapOutput(sandbox.runCli('absorb', '.claude/skills/ui'))).toContain(`absorb ${DEPLOYED_NOTES_PATH}`);
    expect(sandbox.has(TEAM_PATCHES_DIRECTORY)).toBe(false);
  });

  test('reaches a clone through an update --to, and is listed by explain, outdated, diff --base and remove', () => {
    const { sandbox, remote } = createIncludingProject({ files: SKILL_FILES, ref: '#v1' });
    const patchPaths = [
      absorbNewFile(sandbox, DEPLOYED_SCRIPT_PATH),
      absorbDeletion(sandbox, '.claude/skills/ui/docs'),
    ];
    absorbEdit(sandbox, 'true', 'false', DEPLOYED_SCRIPT_PATH);
    sandbox.runCliChecked('check');
    commitUpstreamEdit(remote, 'Five.', 'Five, theirs.');
    remote.runGit('tag', 'v2');
    expect(sandbox.runCliJson('explain', 'ui').sections[0].patches).toEqual(patchPaths);
    expect(sandbox.runCliJson('outdated').includes[0].patches).toEqual(patchPaths);
    expect(sandbox.runCliJson('remove', 'policy', '--dry-run').patches).toEqual(patchPaths);
    const patchChanges = sandbox.runCliJson('diff', '--base', 'HEAD').changes.filter(({ kind }) => kind === 'patch');
    expect(patchChanges.map(({ detail }) => detail)).toEqual(patchPaths);

    sandbox.runCliChecked('update', 'policy', '--to', 'v2');
    sandbox.commit();
    const clone = sandbox.clone('clone');
    clone.runGit('config', '--global', 'protocol.file.allow', 'always');
    clone.remove('.claude');
    clone.runCliChecked('deploy');
    expect(clone.readTree('.claude/skills/ui')).toEqual({
      'SKILL.md': expect.stringContaining('Five, theirs.'),
      'bin/run.sh': 'false\n',
    });
    expect(statSync(join(clone.root, DEPLOYED_SCRIPT_PATH)).mode & 0o100).toBe(0o100);
  });

  test.each([[[]], [['--local']]])('keeps its state after undo, with add %j', (flags) => {
    const { sandbox } = createIncludingProject({ files: SKILL_FILES, flags });
    const patchPaths = [absorbNewFile(sandbox, DEPLOYED_SCRIPT_PATH), absorbDeletion(sandbox, DEPLOYED_NOTES_PATH)];
    if (flags.length > 0) expect(sandbox.getGitStatus()).toBe('');
    sandbox.runCliChecked('undo');
    sandbox.runCliChecked('undo');
    expect(patchPaths.filter((path) => sandbox.has(path))).toEqual([]);
    sandbox.runCliChecked('deploy');
    expect(sandbox.readTree('.claude/skills/ui')).toMatchObject({
      'bin/run.sh': 'true\n',
      'docs/notes.md': 'Notes.\n',
    });
  });

  test('blocks an update that changes it differently, and loses its patch in an update with the same change', () => {
    const { sandbox, remote } = createIncludingProject({ files: SKILL_FILES });
    absorbNewFile(sandbox, DEPLOYED_SCRIPT_PATH);
    absorbDeletion(sandbox, DEPLOYED_NOTES_PATH);
    remote.write({ [SCRIPT_PATH]: 'false\n', [NOTES_PATH]: 'Their notes.\n' });
    remote.commit();
    expect(sandbox.runCli('update').stderr).toMatch(/Your patch adds the file.*Your patch deletes the file/s);
    remote.write({ [SCRIPT_PATH]: 'true\n' });
    remote.remove(NOTES_PATH);
    remote.commit();
    sandbox.runCliChecked('update');
    expect(sandbox.has(TEAM_PATCHES_DIRECTORY)).toBe(false);
  });

  test('blocks an update that changes a deleted binary file, and no other update', () => {
    const logoPath = 'skills/ui/logo.png';
    const { sandbox, remote } = createIncludingProject({ files: { ...SKILL_FILES, [logoPath]: '\0one' } });
    absorbDeletion(sandbox, `.claude/${logoPath}`);
    commitUpstreamEdit(remote, 'Five.', 'Five, theirs.');
    sandbox.runCliChecked('update');
    commitUpstreamEdit(remote, 'one', 'two', logoPath);
    expect(sandbox.runCli('update').stderr).toContain('Your patch deletes the file, and the new content changes it.');
  });

  test('blocks an update that renames the skill of the added file', () => {
    const { sandbox, remote } = createIncludingProject();
    const patchPath = absorbNewFile(sandbox, DEPLOYED_SCRIPT_PATH);
    remote.runGit('mv', 'skills/ui', 'skills/ux');
    remote.commit();
    expect(sandbox.runCliJson('update').error.problems).toMatchObject([{ file: patchPath }]);
  });

  test('is refused if it is binary, has a secret or has a name that is not portable', () => {
    const { sandbox } = createIncludingProject();
    for (const [name, content, expectedMessage] of [
      ['logo.png', '\0', 'binary'],
      ['token.txt', `ghp_${'a1B2c3'.repeat(6)}\n`, 'would gain a secret'],
      ['a?.md', 'A.\n', 'contains "?"'],
      ['CLAUDE.md', 'A.\n', 'is in no skill or plugin'],
    ]) {
      sandbox.write({ [`.claude/skills/ui/${name}`]: content });
      expect(unwrapOutput(sandbox.runCli('absorb', `.claude/skills/ui/${name}`))).toContain(expectedMessage);
    }
    expect(sandbox.has(TEAM_PATCHES_DIRECTORY)).toBe(false);
  });

  test('is refused if a guard runs the deleted file', () => {
    const { sandbox } = createIncludingProject({
      files: {
        [SOURCE_PATH]: `[settings]\n${JSON.stringify(buildGuardHooks(`sh "$CLAUDE_PROJECT_DIR"/${DEPLOYED_SCRIPT_PATH}`))}\n`,
        [`.hatrack/base/${UPSTREAM_SKILL_PATH}`]: SKILL_TEXT,
        [`.hatrack/base/${SCRIPT_PATH}`]: 'exit 2\n',
      },
    });
    sandbox.remove(DEPLOYED_SCRIPT_PATH);
    expect(unwrapOutput(sandbox.runCli('absorb', DEPLOYED_SCRIPT_PATH))).toContain('a guard runs this file');
    expect(sandbox.has(TEAM_PATCHES_DIRECTORY)).toBe(false);
  });

  test('is patched in an include of one skill directory', () => {
    const { sandbox } = createIncludingProject({ files: SKILL_FILES, ref: '#path:/skills/ui' });
    expect(absorbNewFile(sandbox, DEPLOYED_SCRIPT_PATH)).toMatch(/\/ui-\w{8}\/bin\/run\.sh\.patch$/);
    expect(absorbDeletion(sandbox, DEPLOYED_NOTES_PATH)).toMatch(/\/ui-\w{8}\/docs\/notes\.md\.patch$/);
  });

  test('is patched in a package too', () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: '[base]\nOurs.\n', '.gitignore': 'node_modules\n' });
    sandbox.inDirectory('node_modules/kit').write({ 'package.json': { name: 'kit' }, ...SKILL_FILES });
    sandbox.runCliChecked('add', 'npm:kit');
    sandbox.runCliChecked('deploy');
    absorbNewFile(sandbox, DEPLOYED_SCRIPT_PATH);
    absorbDeletion(sandbox, DEPLOYED_NOTES_PATH);
    sandbox.runCliChecked('update');
    sandbox.remove('.claude');
    sandbox.runCliChecked('deploy');
    expect(sandbox.readTree('.claude/skills/ui')).toEqual({ 'SKILL.md': SKILL_TEXT, 'bin/run.sh': 'true\n' });
  });
});

describe('a file that is added to or deleted from a plugin', () => {
  test('moves into a new installation, and fails check --require if a guard may run it', () => {
    const { sandbox, address } = createIncludingProject({ files: PLUGIN_FILES });
    const originalDirectory = findDeployedPluginPath(sandbox);
    const originalFiles = sandbox.readTree(originalDirectory);
    sandbox.remove(`${originalDirectory}/hooks/guard.py`);
    expect(unwrapOutput(sandbox.runCli('absorb', `${originalDirectory}/hooks/guard.py`))).toContain('a guard runs');
    sandbox.runCliChecked('deploy');
    absorbDeletion(sandbox, findDeployedPluginPath(sandbox, NOTES_PATH));
    sandbox.runCliChecked('check', '--require', address);
    absorbNewFile(sandbox, findDeployedPluginPath(sandbox, 'hooks/json.py'), 'exit(0)\n');
    const { [NOTES_PATH]: _, ...remainingFiles } = originalFiles;
    expect(sandbox.readTree(findDeployedPluginPath(sandbox))).toEqual({
      ...remainingFiles,
      'hooks/json.py': 'exit(0)\n',
    });
    expect(sandbox.readTree(originalDirectory)).toEqual(originalFiles);
    expect(unwrapOutput(sandbox.runCli('check', '--require', address))).toContain('plugin:kit/hooks/json.py differs');
  });

  test("is not deleted from the user's include of that plugin", () => {
    const { sandbox, address } = createIncludingProject({ files: PLUGIN_FILES });
    absorbDeletion(sandbox, findDeployedPluginPath(sandbox, UPSTREAM_SKILL_PATH));
    sandbox.runCliChecked('add', address, '--user');
    sandbox.runCliChecked('deploy');
    expect(sandbox.read(findDeployedPluginPath(sandbox, UPSTREAM_SKILL_PATH))).toBe(SKILL_TEXT);
  });
});

describe('the message', () => {
  test('of absorb names both lines if the team and the personal source include one address', () => {
    const { sandbox, address } = createIncludingProject({ flags: ['-p', 'docs'] });
    sandbox.runCliChecked('add', address, '--local', '-p', 'docs');
    sandbox.runCliChecked('deploy', 'docs');
    sandbox.replace(DEPLOYED_SKILL_PATH, 'Two.', 'Two, ours.');
    expect(unwrapOutput(sandbox.runCli('absorb'))).toMatch(/both \.context\.aictx:\d+ and \.context\.local\.aictx:\d+/);
  });

  test('of check --require names the patch that changes a frontmatter guard', () => {
    const hooks = 'hooks:\n  PreToolUse:\n    - hooks:\n        - { type: command, command: exit 2 }\n';
    const { sandbox, address } = createIncludingProject({ files: { [UPSTREAM_SKILL_PATH]: buildSkill('ui', hooks) } });
    const patchPath = absorbEdit(sandbox, 'exit 2', 'exit 0');
    expect(sandbox.runCliJson('check', '--require', address).problems).toMatchObject([
      {
        message: expect.stringContaining('the frontmatter of the skill "ui"'),
        hint: expect.stringContaining(patchPath),
      },
    ]);
  });
});
