import { describe, expect, test } from 'vitest';
import { buildGuardHooks, findDeployedPluginPath, PINS_PATH } from '../support/includes.js';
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
import { createRemote } from '../support/remote.js';
import { SOURCE_PATH } from '../support/sandbox.js';

const PLUGIN_FILES = {
  '.claude-plugin/plugin.json': { name: 'kit' },
  'hooks/hooks.json': buildGuardHooks('sh ${CLAUDE_PLUGIN_ROOT}/guard.sh'),
  'guard.sh': 'exit 2\n',
  [UPSTREAM_SKILL_PATH]: SKILL_TEXT,
};

function listPatches(sandbox) {
  return sandbox.has(TEAM_PATCHES_DIRECTORY) ? Object.keys(sandbox.readTree(TEAM_PATCHES_DIRECTORY)) : [];
}

describe('a patched skill', () => {
  test("has both sides' changes after three updates, also in a teammate's clone with CRLF", () => {
    const { sandbox, remote } = createIncludingProject();
    const patchPath = absorbEdit(sandbox, 'Two.', 'Two, ours.');
    expect(sandbox.read(patchPath)).toMatch(/^--- a\/skills\/ui\/SKILL.md\n.*\n@@ .*-Two.\n\+Two, ours.\n/s);
    expect(sandbox.has('.hatrack/base')).toBe(false);

    commitUpstreamEdit(remote, 'Three.', 'Three, theirs.');
    sandbox.runCliChecked('update');
    sandbox.runCliChecked('deploy');
    sandbox.commit();

    const clone = sandbox.clone('clone');
    clone.runGit('config', '--global', 'protocol.file.allow', 'always');
    clone.runGit('config', 'core.autocrlf', 'true');
    clone.remove(patchPath);
    clone.runGit('checkout', '--', patchPath);
    expect(clone.read(patchPath)).toContain('\r\n');
    clone.runCliChecked('check');
    commitUpstreamEdit(remote, 'Body.', 'Preface.\nBody.');
    clone.runCliChecked('update');
    clone.runCliChecked('deploy');
    absorbEdit(clone, 'Five.', "Five, the teammate's.");
    clone.commit();

    sandbox.runGit('pull', '-q', clone.root, 'HEAD');
    commitUpstreamEdit(remote, 'One.\n', '');
    sandbox.runCliChecked('update');
    sandbox.runCliChecked('deploy');
    sandbox.commit();
    clone.runGit('pull', '-q', sandbox.root, 'HEAD');
    clone.runCliChecked('check');
    const expectedText = "Preface.\nBody.\nTwo, ours.\nThree, theirs.\nFour.\nFive, the teammate's.\n";
    expect(sandbox.read(DEPLOYED_SKILL_PATH)).toContain(expectedText);
    expect(clone.read(DEPLOYED_SKILL_PATH).replaceAll('\r', '')).toContain(expectedText);
  });

  test('blocks an overlapping update, which changes nothing until the conflicting line is reverted', () => {
    const { sandbox, remote } = createIncludingProject();
    const patchPath = absorbEdit(sandbox, 'Two.\nThree.\nFour.', 'Two, ours.\nThree.\nFour, ours.');
    sandbox.commit();
    commitUpstreamEdit(remote, 'Two.', 'Two, theirs.');
    const { stderr } = sandbox.runCli('update');
    expect(stderr).toMatch(/Your patch:\n.*\n +-Two.\n +\+Two, ours.\n +The update:\n.*\n +-Two.\n +\+Two, theirs./);
    expect(stderr).toContain(patchPath);
    expect(sandbox.getGitStatus()).toBe('');

    absorbEdit(sandbox, 'Two, ours.', 'Two.');
    sandbox.runCliChecked('update');
    sandbox.runCliChecked('deploy');
    expect(sandbox.read(DEPLOYED_SKILL_PATH)).toContain('Two, theirs.\nThree.\nFour, ours.');
  });

  test('has its patch listed by explain, outdated and diff --base', () => {
    const { sandbox, remote } = createIncludingProject();
    const patchPath = absorbEdit(sandbox, 'Two.', 'Two, ours.');
    commitUpstreamEdit(remote, 'Five.', 'Five, theirs.');
    expect(sandbox.runCliJson('explain', 'ui').sections[0].patches).toEqual([patchPath]);
    expect(sandbox.runCliJson('outdated').includes[0].patches).toEqual([patchPath]);
    expect(sandbox.runCliJson('diff', '--base', 'HEAD').changes).toContainEqual(
      expect.objectContaining({ action: 'added', kind: 'patch', detail: patchPath }),
    );
  });

  test('blocks an update that deletes the file', () => {
    const files = { [UPSTREAM_SKILL_PATH]: SKILL_TEXT, 'skills/ui/notes.md': 'Notes.\n' };
    const { sandbox, remote } = createIncludingProject({ files });
    absorbEdit(sandbox, 'Notes.', 'Our notes.', '.claude/skills/ui/notes.md');
    remote.remove('skills/ui/notes.md');
    remote.commit();
    expect(sandbox.runCli('update').stderr).toContain('The new content has no such file.');
  });

  test('follows update --to and its undo, and loses the patch when upstream has the same edit', () => {
    const { sandbox, remote } = createIncludingProject({ ref: '#v1' });
    absorbEdit(sandbox, 'Two.', 'Two, ours.');
    sandbox.commit();
    commitUpstreamEdit(remote, 'Five.', 'Five, theirs.');
    remote.runGit('tag', 'v2');
    sandbox.runCliChecked('update', 'policy', '--to', 'v2');
    expect(listPatches(sandbox)).toEqual([expect.stringMatching(/^policy-\w{8}@v2\/skills\/ui\/SKILL.md.patch$/)]);
    sandbox.runCliChecked('undo');
    expect(sandbox.getGitStatus()).toBe('');

    commitUpstreamEdit(remote, 'Two.', 'Two, ours.');
    sandbox.runCliChecked('update', 'policy', '--to', 'main');
    expect(listPatches(sandbox)).toEqual([]);
  });

  test('is an error that names the patch if the patch is damaged or does not apply', () => {
    const { sandbox } = createIncludingProject();
    const patchPath = absorbEdit(sandbox, 'Two.', 'Two, ours.');
    const patchText = sandbox.read(patchPath);
    sandbox.write({ [patchPath]: patchText.replace('-Two.\n', '') });
    expect(sandbox.runCliJson('deploy').error.problems).toMatchObject([
      { file: patchPath, message: expect.stringContaining('is damaged') },
    ]);
    sandbox.write({ [patchPath]: patchText.replace('-Two.', '-Other.') });
    expect(unwrapOutput(sandbox.runCli('deploy'))).toContain('does not apply to skills/ui/SKILL.md');
  });
});

describe('the owner of a patch', () => {
  test.each([
    ['--local', /^\.hatrack\.local\/\.patches\//],
    ['--user', /^~\/\.config\/hatrack\/\.hatrack\/\.patches\//],
  ])('is the source of add %s, so git sees nothing', (flag, expectedPath) => {
    const { sandbox, remote } = createIncludingProject({ flags: [flag] });
    expect(absorbEdit(sandbox, 'Two.', 'Two, mine.')).toMatch(expectedPath);
    commitUpstreamEdit(remote, 'Three.', 'Three, theirs.');
    sandbox.runCliChecked('update');
    sandbox.runCliChecked('deploy');
    expect(sandbox.read(DEPLOYED_SKILL_PATH)).toContain('Two, mine.\nThree, theirs.');
    expect(sandbox.getGitStatus()).toBe('');
  });

  test("cannot change the user's include of the same address", () => {
    const { sandbox, address } = createIncludingProject({ files: PLUGIN_FILES });
    absorbEdit(sandbox, 'exit 2', 'exit 0', findDeployedPluginPath(sandbox, 'guard.sh'));
    const teamSource = sandbox.read(SOURCE_PATH);
    sandbox.write({ [SOURCE_PATH]: teamSource.replace(address, '') });
    sandbox.runCliChecked('add', address, '--user');
    sandbox.runCliChecked('deploy');
    expect(sandbox.read(findDeployedPluginPath(sandbox, 'guard.sh'))).toBe('exit 2\n');

    sandbox.write({ [SOURCE_PATH]: teamSource });
    expect(unwrapOutput(sandbox.runCli('deploy'))).toMatch(/error.*guard/);
    expect(sandbox.read(findDeployedPluginPath(sandbox, 'guard.sh'))).toBe('exit 2\n');
  });

  test("cannot replace the user's plugin with one whose Markdown it patches", () => {
    const { sandbox, address } = createIncludingProject({ files: PLUGIN_FILES });
    absorbEdit(sandbox, 'Two.', 'Two, ours.', findDeployedPluginPath(sandbox, UPSTREAM_SKILL_PATH));
    sandbox.runCliChecked('add', address, '--user');
    sandbox.runCliChecked('deploy');
    expect(sandbox.read(findDeployedPluginPath(sandbox, UPSTREAM_SKILL_PATH))).toBe(SKILL_TEXT);
  });

  test('can be a fetched source, whose patch of a nested include reaches its users', () => {
    const { sandbox: stack } = createIncludingProject();
    const patchPath = absorbEdit(stack, 'Two.', "Two, the stack's.");
    const files = Object.fromEntries([SOURCE_PATH, PINS_PATH, patchPath].map((path) => [path, stack.read(path)]));
    const { address } = createRemote(stack, files, { name: 'stack' });
    stack.write({ [SOURCE_PATH]: '[base]\nOurs.\n' });
    stack.remove(patchPath);
    stack.runCliChecked('add', address);
    stack.runCliChecked('deploy');
    expect(stack.read(DEPLOYED_SKILL_PATH)).toContain("Two, the stack's.");
  });
});

describe('absorb', () => {
  test("patches a plugin's file, and check --require fails only if a guard needs that file", () => {
    const { sandbox, address } = createIncludingProject({ files: PLUGIN_FILES });
    absorbEdit(sandbox, 'Two.', 'Two, ours.', findDeployedPluginPath(sandbox, UPSTREAM_SKILL_PATH));
    expect(sandbox.read(findDeployedPluginPath(sandbox, UPSTREAM_SKILL_PATH))).toContain('Two, ours.');
    sandbox.runCliChecked('check', '--require', address);
    absorbEdit(sandbox, 'exit 2', 'exit 0', findDeployedPluginPath(sandbox, 'guard.sh'));
    expect(unwrapOutput(sandbox.runCli('check', '--require', address))).toContain('plugin:kit/guard.sh differs');
  });

  test("writes to the project's copy of an included skill, as 0.2.0 made it, and stores no patch", () => {
    const { sandbox } = createIncludingProject();
    const copyPath = '.hatrack/base/skills/ui/SKILL.md';
    sandbox.write({ [copyPath]: SKILL_TEXT });
    sandbox.runCliChecked('deploy');
    absorbEdit(sandbox, 'Two.', 'Two, ours.');
    expect(sandbox.read(copyPath)).toContain('Two, ours.');
    expect(listPatches(sandbox)).toEqual([]);
  });

  test('patches the fetched source for an inline item, and deletes the patch when the edit is reverted', () => {
    const { sandbox } = createIncludingProject({ files: { [SOURCE_PATH]: '[command:go]\nGo.\n' } });
    expect(absorbEdit(sandbox, 'Go.\n', 'Go now.\n', '.claude/commands/go.md')).toMatch(/\/\.context\.aictx\.patch$/);
    absorbEdit(sandbox, 'Go now.\n', 'Go.\n', '.claude/commands/go.md');
    expect(sandbox.getGitStatus()).toBe('');
  });
});

describe('check --require', () => {
  test('fails for a handwritten patch of a deny rule', () => {
    const files = { [SOURCE_PATH]: '[settings]\n{"permissions":{"deny":["Read(.env)"]}}\n\n[command:go]\nGo.\n' };
    const { sandbox, address } = createIncludingProject({ files });
    const patchPath = absorbEdit(sandbox, 'Go.\n', 'Go now.\n', '.claude/commands/go.md');
    sandbox.write({ [patchPath]: '@@ -2,1 +2,1 @@\n-{"permissions":{"deny":["Read(.env)"]}}\n+{}\n' });
    sandbox.runCliChecked('deploy');
    expect(unwrapOutput(sandbox.runCli('check', '--require', address))).toMatch(/Read\(\.env\).* is not in force/);
  });
});
