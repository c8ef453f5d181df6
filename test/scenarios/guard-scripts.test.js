import { chmodSync, statSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const SCRIPT = '#!/bin/sh\nexit 2\n';
const CRLF_SCRIPT = SCRIPT.replaceAll('\n', '\r\n');
const STORED_PATH = '.hatrack/base/hooks/g.sh';
const DEPLOYED_PATH = '.claude/hooks/g.sh';
const USER_ATTRIBUTES = '# Ours\r\n* text eol=crlf\r\n*.png binary';
const buildHookGroup = (command) => ({ hooks: [{ type: 'command', command }] });
const buildGuardSection = (command, profile = 'base') =>
  `[hook:${profile}:PreToolUse]\n${JSON.stringify(buildHookGroup(command))}\n`;
const isExecutable = (sandbox, path) => (statSync(sandbox.path(path)).mode & 0o100) !== 0;

function createTeamSandbox(files) {
  const source = `[options]\ncommit = all\n${buildGuardSection(DEPLOYED_PATH)}[x]\nX.\n`;
  const sandbox = createSandbox({ [SOURCE_PATH]: source, [STORED_PATH]: SCRIPT, ...files });
  sandbox.runCliChecked('deploy');
  sandbox.commit();
  return sandbox;
}

describe('the executable bit', () => {
  test("is set on a committed skill's script that only a profile's guard runs, under every profile", () => {
    const sandbox = createTeamSandbox({
      [SOURCE_PATH]: `[options]\ncommit = all\n[skill:s]\nS.\n${buildGuardSection('.claude/skills/s/g.sh', 'x')}`,
      '.hatrack/base/skills/s/g.sh': 'exit 2\n',
      '.hatrack/base/skills/s/data.txt': 'Data.\n',
    });
    expect(isExecutable(sandbox, '.claude/skills/s/g.sh')).toBe(true);
    expect(isExecutable(sandbox, '.claude/skills/s/data.txt')).toBe(false);
    sandbox.runCliChecked('deploy', 'x');
    expect(sandbox.getGitStatus()).toBe('');
  });
});

describe('.gitattributes', () => {
  test("gains a block that overrides the user's lines, and has its original bytes once no script is left", () => {
    const sandbox = createTeamSandbox({ '.gitattributes': USER_ATTRIBUTES });
    expect(sandbox.read('.gitattributes').startsWith(USER_ATTRIBUTES)).toBe(true);
    expect(sandbox.exec('git', ['check-attr', 'eol', DEPLOYED_PATH]).output).toBe(`${DEPLOYED_PATH}: eol: lf\n`);
    expect(sandbox.clone('ci').runCliChecked('check').stderr).toBe('');
    sandbox.runCliChecked('check', '--staged');

    sandbox.remove(STORED_PATH);
    sandbox.write({ [SOURCE_PATH]: '[options]\ncommit = all\n' });
    sandbox.runCliChecked('deploy');
    expect(sandbox.read('.gitattributes')).toBe(USER_ATTRIBUTES);
  });

  test('keeps its lines without markers after an eject', () => {
    const sandbox = createTeamSandbox();
    sandbox.runCliChecked('clean', '--eject');
    expect(sandbox.read('.gitattributes')).toMatch(/^\/\.claude\/hooks\/\*\* text=auto eol=lf$/m);
    expect(sandbox.read('.gitattributes')).not.toContain('hatrack:');
  });

  test('is not created if nothing is committed', () => {
    const sandbox = createTeamSandbox({ [SOURCE_PATH]: buildGuardSection(DEPLOYED_PATH) });
    expect(sandbox.has('.gitattributes')).toBe(false);
  });

  test('a deploy converts a team script that git checked out with CRLF before the block existed', () => {
    const sandbox = createTeamSandbox();
    sandbox.write({ [DEPLOYED_PATH]: CRLF_SCRIPT });
    sandbox.runCliChecked('deploy');
    expect(sandbox.read(DEPLOYED_PATH)).toBe(SCRIPT);
  });
});

describe('check', () => {
  const guardSettings = { hooks: { PreToolUse: [buildHookGroup('"$CLAUDE_PROJECT_DIR"/bin/g.sh')] } };
  const agent = `---\nname: a\ndescription: A.\nhooks:\n  PreToolUse:\n    - hooks:\n        - type: command\n          command: ./bin/g.sh\n---\n`;
  const createGuardedSandbox = (files, mode) => {
    const sandbox = createSandbox({ [SOURCE_PATH]: buildGuardSection('bin/g.sh', 'x'), ...files });
    if (mode) chmodSync(sandbox.path('bin/g.sh'), mode);
    sandbox.commit();
    return sandbox;
  };

  test.each([
    ['a profile', {}],
    ['the committed settings', { [SOURCE_PATH]: '[x]\nX.\n', '.claude/settings.json': guardSettings }],
    ['a stored agent', { [SOURCE_PATH]: '[x]\nX.\n', '.hatrack/x/agents/a.md': agent }],
    ['a committed agent', { [SOURCE_PATH]: '[x]\nX.\n', '.claude/agents/a.md': agent }],
  ])('fails if a guard in %s runs a script without an executable bit', (_, files) => {
    const sandbox = createGuardedSandbox({ ...files, 'bin/g.sh': SCRIPT });
    const expected = { code: 1, stderr: expect.stringMatching(/bin\/g\.sh.*not\s+executable.*--chmod=\+x/s) };
    expect(sandbox.runCli('check')).toMatchObject(expected);
    expect(sandbox.runCli('check', '--staged')).toMatchObject(expected);
  });

  test("fails if a guard's script has CRLF", () => {
    const { code, stderr } = createGuardedSandbox({ 'bin/g.sh': CRLF_SCRIPT }, 0o755).runCli('check');
    expect(stderr).toMatch(/bin\/g\.sh.*CRLF/s);
    expect(code).toBe(1);
  });

  test("fails if a guard's script is missing, unless git ignores it as a build output", () => {
    const sandbox = createGuardedSandbox({});
    expect(sandbox.runCli('check')).toMatchObject({ code: 1, stderr: expect.stringMatching(/bin\/g\.sh.*missing/s) });
    sandbox.write({ '.gitignore': 'bin/\n' });
    sandbox.runCliChecked('check');
  });

  test('fails if git ignores file modes and has a deployed script without its executable bit', () => {
    const sandbox = createTeamSandbox();
    sandbox.runGit('config', 'core.fileMode', 'false');
    sandbox.runGit('update-index', '--chmod=-x', DEPLOYED_PATH);
    expect(sandbox.runCli('check')).toMatchObject({ code: 1, stderr: expect.stringContaining('--chmod=+x') });
  });

  test("warns if core.autocrlf would convert a guard's script", () => {
    const sandbox = createGuardedSandbox({ 'bin/g.sh': SCRIPT }, 0o755);
    expect(sandbox.runCliChecked('check').stderr).toMatch(/core\.autocrlf/);
    sandbox.write({ '.gitattributes': '*.sh eol=lf\n' });
    expect(sandbox.runCliChecked('check').stderr).toBe('');
  });
});
