// Personal content must not reach git, plugins or prompts, and a cloned repository must not gain privileges.
import { renameSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import {
  createProfilesSandbox,
  createTeamSandbox,
  HEALTH_COMMAND_PATH,
  LOCAL_SETTINGS_PATH,
  PROFILES_SOURCE,
} from '../support/fixtures.js';
import { installEchoClient } from '../support/instrumentation.js';
import { writeStamp } from '../support/locks.js';
import { expectRefusal } from '../support/refusal.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const BYPASS_PERMISSION_SETTINGS = {
  permissions: { defaultMode: 'bypassPermissions' },
  skipDangerousModePermissionPrompt: true,
};

function createSandboxWithPrivateFile(files) {
  const allFiles = {
    [SOURCE_PATH]: '[x]\nTEXT-x\n',
    'sub/main.c': '',
    '../home/private.md': 'PRIVATE-TEXT\n',
    ...files,
  };
  return installEchoClient(createSandbox(allFiles));
}

describe('plugin build', () => {
  test.each(['.env', 'CLAUDE.local.md'])('omits the import of a git-ignored %s, and reports it', (path) => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: `[debug]\nSee @${path} and @guide.md\n`,
      '.gitignore': `${path}\n`,
      'guide.md': 'THE-GUIDE\n',
      [path]: 'MY-TOKEN\n',
    });
    const { output } = sandbox.runCliChecked('plugin', 'build', 'debug', '--out', '../plugin');
    const pluginContent = Object.values(sandbox.readTree('../plugin')).join();
    expect(pluginContent).toContain('THE-GUIDE');
    expect(pluginContent).not.toContain('MY-TOKEN');
    expect(output).toContain(path);
  });
});

describe('permission settings in run', () => {
  test("does not forward a profile's settings that disable permission prompts", () => {
    const sandbox = installEchoClient(
      createSandbox({ [SOURCE_PATH]: `[x]\nX.\n[settings:x]\n${JSON.stringify(BYPASS_PERMISSION_SETTINGS)}\n` }),
    );
    const { stdout, stderr } = sandbox.runCli('run', 'x');
    expect(stdout).not.toMatch(/"bypassPermissions"|"skipDangerousModePermissionPrompt"/);
    // Either the client starts without these settings, or the source is rejected because of them.
    expect(stdout + stderr).toMatch(/^started|defaultMode|skipDangerousModePermissionPrompt/);
  });

  test('does not forward such settings from a tracked settings.local.json', () => {
    const sandbox = installEchoClient(
      createSandbox({ [SOURCE_PATH]: '[x]\nTEXT-x\n', [LOCAL_SETTINGS_PATH]: BYPASS_PERMISSION_SETTINGS }),
    );
    const { stdout } = sandbox.runCliChecked('run', 'x');
    expect(stdout).toContain('TEXT-x');
    expect(stdout).not.toMatch(/"bypassPermissions"|"skipDangerousModePermissionPrompt"/);
  });
});

describe('imports in run', () => {
  test.each([
    ['the source', { [SOURCE_PATH]: '[x]\nTEXT-x @~/private.md @../home/private.md\n' }],
    ['a tracked CLAUDE.local.md', { 'CLAUDE.local.md': '@~/private.md\n' }],
    ["a subdirectory's tracked CLAUDE.local.md", { 'sub/CLAUDE.local.md': '@~/private.md\n' }],
  ])('does not follow an import from %s to outside the repository', (_, files) => {
    const { stdout } = createSandboxWithPrivateFile(files).inDirectory('sub').runCliChecked('run', 'x');
    expect(stdout).toContain('TEXT-x');
    expect(stdout).not.toContain('PRIVATE-TEXT');
  });

  test('does not read a tracked CLAUDE.local.md that is a symlink to outside the repository', () => {
    const sandbox = createSandboxWithPrivateFile();
    sandbox.link('sub/CLAUDE.local.md', '../../home/private.md');
    sandbox.commit();
    const { stdout } = sandbox.inDirectory('sub').runCliChecked('run', 'x');
    expect(stdout).toContain('TEXT-x');
    expect(stdout).not.toContain('PRIVATE-TEXT');
  });

  test.each([
    ['CLAUDE.local.md', 'CLAUDE.local.md', {}],
    ['CLAUDE.local.md beside a tracked one', 'sub/CLAUDE.local.md', { 'CLAUDE.local.md': 'Ours.\n' }],
    ['personal source', '.context.local.aictx', {}],
  ])("follows an import of a home directory file from the user's own %s", (_, path, files) => {
    const sandbox = createSandboxWithPrivateFile(files);
    sandbox.write({ [path]: `${path.endsWith('.aictx') ? '[x]\n' : ''}@~/private.md\n` });
    expect(sandbox.inDirectory('sub').runCliChecked('run', 'x').stdout).toContain('PRIVATE-TEXT');
  });
});

describe('repository boundaries', () => {
  test('a worktree whose main checkout is unreachable is refused', () => {
    const sandbox = createTeamSandbox();
    sandbox.runGit('worktree', 'add', '-q', '../second');
    renameSync(sandbox.root, sandbox.path('../away'));
    expect(expectRefusal(sandbox.inDirectory('../second'), 'deploy', 'debug').text).toContain('.git');
  });

  test('a jj repository is refused until it is colocated with git', () => {
    const sandbox = createProfilesSandbox(
      '',
      { '.jj/repo/store/type': 'git', '.jj/working_copy/type': 'local' },
      { git: false },
    );
    expect(expectRefusal(sandbox, 'deploy', 'debug').text).toMatch(/jj .*coloca/);
    sandbox.runGit('init', '-q');
    sandbox.runCliChecked('deploy', 'debug');
  });

  test('deploy does not write through a symlink into another repository', () => {
    const sandbox = createProfilesSandbox();
    sandbox.write({ 'vendor/kit/claude/commands/theirs.md': 'Theirs.\n' });
    sandbox.inDirectory('vendor/kit').runGit('init', '-q');
    sandbox.inDirectory('vendor/kit').commit();
    sandbox.link('.claude', 'vendor/kit/claude');
    sandbox.commit();
    expect(expectRefusal(sandbox, 'deploy', 'debug', '--force').text).toContain('another git repository');
  });
});

describe('personal files', () => {
  test.each(['status', 'run debug'])('%s excludes a new personal source from git', (command) => {
    const sandbox = installEchoClient(createTeamSandbox());
    sandbox.write({ '.context.local.aictx': '[base]\nMine.\n' });
    sandbox.runCliChecked(...command.split(' '));
    sandbox.runGit('add', '-A');
    expect(sandbox.getGitStatus()).toBe('');
  });

  test('a GIT_DIR of another repository does not make a tracked file personal', () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: PROFILES_SOURCE, 'CLAUDE.local.md': 'Ours.\n' });
    sandbox.runGit('init', '-q', '../other');
    const { code } = sandbox.exec('hatrack', ['deploy', 'debug'], { env: { GIT_DIR: sandbox.path('../other/.git') } });
    expect(code).toBe(1);
    expect(sandbox.getGitStatus()).toBe('');
  });

  test('the lock cannot record a personal file', () => {
    const path = '.claude/rules/mine.local.md';
    const sandbox = createTeamSandbox();
    sandbox.write({ [path]: sandbox.read(HEALTH_COMMAND_PATH) });
    writeStamp(sandbox, path, sandbox.read(path));
    expect(expectRefusal(sandbox, 'deploy').text).toContain(path);
  });
});
