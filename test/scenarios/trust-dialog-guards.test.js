import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { installFakeClient } from '../support/fake-client.js';
import { buildGuardHooks, buildSkill, USER_DIRECTORY } from '../support/includes.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';
import { openTerminal, terminalTest } from '../support/terminal.js';

const AGENT = `[agent:ops:reader]
---
hooks:
  PreToolUse: [{ hooks: [{ type: command, command: "exit 2" }] }]
---
Read only.
`;

function acceptTrustDialog(sandbox, directory) {
  sandbox.write({ '../home/.claude.json': { projects: { [directory]: { hasTrustDialogAccepted: true } } } });
}

describe('run with a guarded agent', () => {
  test('refuses in a worktree of a bare repository, whose session directory is in no checkout', () => {
    const sandbox = installFakeClient(createSandbox({ [SOURCE_PATH]: AGENT }));
    sandbox.runGit('clone', '-q', '--bare', '.', '../bare.git');
    sandbox.runGit('-C', '../bare.git', 'worktree', 'add', '-q', '../second');
    acceptTrustDialog(sandbox, join(sandbox.scratch, 'bare.git'));
    expect(sandbox.inDirectory('../second').runCli('run', 'ops')).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('hatrack deploy ops'),
    });
  });

  terminalTest('refuses on a terminal outside git if a trusted parent suppresses the trust dialog', async () => {
    const sandbox = installFakeClient(createSandbox({ [SOURCE_PATH]: AGENT }, { git: false }));
    sandbox.runCliChecked('deploy', 'ops');
    acceptTrustDialog(sandbox, sandbox.scratch);
    const terminal = openTerminal(sandbox);
    await terminal.enter('hatrack run ops');
    await terminal.shows(/would not run.*hasTrustDialogAccepted/s);
    expect(terminal.screen()).not.toContain('accept the dialog');
  });
});

describe("the claude function with a guarded agent of the user's", () => {
  function createProject(options) {
    const sandbox = installFakeClient(createSandbox({}, options));
    sandbox.write({ '../home/.config/hatrack/.context.aictx': `[options]\ndefault = ops\n${AGENT}` });
    return sandbox;
  }

  test("refuses -p until the client's trust dialog is accepted", () => {
    const sandbox = createProject();
    expect(sandbox.runCli('launch', '--', '-p')).toMatchObject({
      code: 1,
      stdout: '',
      stderr: expect.stringMatching(/was not started.*hasTrustDialogAccepted/s),
    });
    acceptTrustDialog(sandbox, sandbox.root);
    expect(sandbox.runCli('launch', '--', '-p')).toMatchObject({ code: 0, stdout: '-p\n' });
  });

  test('starts outside git without the agent, and names the deploy that adds it', () => {
    expect(createProject({ git: false }).runCli('launch', '--', '-p')).toMatchObject({
      stdout: '-p\n',
      stderr: expect.stringContaining('hatrack deploy ops'),
    });
  });

  terminalTest('starts on a terminal, where the client shows its trust dialog', async () => {
    const terminal = openTerminal(createProject());
    await terminal.enter('hatrack launch; echo "exit $?"');
    await terminal.shows(/exit \d/);
    expect(terminal.screen()).toContain('exit 0');
  });
});

describe("the claude function with a guard in a project's included plugin", () => {
  test("passes the plugin by flag until the client's trust dialog is accepted", () => {
    const sandbox = installFakeClient(
      createSandbox({
        [SOURCE_PATH]: '[include]\nkit\n',
        'kit/.claude-plugin/plugin.json': { name: 'kit' },
        'kit/hooks/hooks.json': buildGuardHooks('exit 2'),
      }),
    );
    sandbox.runCliChecked('deploy', '--trust');
    expect(sandbox.runCliChecked('launch', '--', '-p').stdout).toContain('--plugin-dir');
    acceptTrustDialog(sandbox, sandbox.root);
    expect(sandbox.runCliChecked('launch', '--', '-p').stdout).toBe('-p\n');
  });
});

describe('a guard in a skill that is a plugin', () => {
  const buildFiles = (directory, source) => ({
    [`${directory}/${SOURCE_PATH}`]: source,
    [`${directory}/.hatrack/base/skills/kit/SKILL.md`]: buildSkill('kit'),
    [`${directory}/.hatrack/base/skills/kit/.claude-plugin/plugin.json`]: { name: 'kit' },
    [`${directory}/.hatrack/base/skills/kit/hooks/hooks.json`]: buildGuardHooks('exit 2'),
  });

  test("is loaded by flag in the claude function, which refuses to start without it if it is the user's", () => {
    const sandbox = installFakeClient(createSandbox());
    sandbox.write(buildFiles(USER_DIRECTORY, '[options]\ndefault = ops\n[ops]\nOps.\n'));
    expect(sandbox.runCliChecked('launch', '--', '-p').stdout).toContain('--plugin-dir');
    sandbox.write({ [SOURCE_PATH]: '[broken:x]\n' });
    expect(sandbox.runCli('launch', '--', '-p')).toMatchObject({ code: 1, stdout: '' });
  });

  test("is loaded by flag under run until the client's trust dialog is accepted if the skill is committed", () => {
    const sandbox = installFakeClient(createSandbox(buildFiles('.', '[options]\ncommit = true\n'), { trusted: false }));
    sandbox.runCliChecked('deploy');
    expect(sandbox.runCli('run', '--', '-p').stderr).toContain('A guard needs plugin kit');
    expect(sandbox.runCliChecked('run', '--trust', '--', '-p').stdout).toContain('--plugin-dir');
    acceptTrustDialog(sandbox, sandbox.root);
    expect(sandbox.runCliChecked('run', '--', '-p').stdout).not.toContain('--plugin-dir');
  });
});

describe('the guards that a plain claude -p misses before the trust dialog', () => {
  const FILES = {
    [SOURCE_PATH]: `[include:kit]\nkit\n${AGENT}[profile:plain]\n[profile:lean]\nextends = ops\nexclude = agent:reader\n`,
    'kit/.claude-plugin/plugin.json': { name: 'kit' },
    'kit/hooks/hooks.json': buildGuardHooks('exit 2'),
    '.hatrack/lint/skills/lint/SKILL.md': buildSkill('lint'),
    '.hatrack/lint/skills/lint/.claude-plugin/plugin.json': { name: 'lint' },
    '.hatrack/lint/skills/lint/hooks/hooks.json': buildGuardHooks('exit 2'),
  };
  const getNotices = (sandbox, ...args) =>
    sandbox
      .runCliJson('deploy', ...args)
      .notices.filter((notice) => notice.includes('trust dialog'))
      .join('\n');
  const findGuardCheck = (sandbox) => sandbox.runCliJson('doctor').checks.find(({ name }) => name === 'guards');

  test('are named once by deploy, and by doctor until the dialog is accepted', () => {
    const sandbox = installFakeClient(createSandbox(FILES, { trusted: false }), 'exit 1');
    expect(getNotices(sandbox, 'lean', '--trust')).toBe('');
    expect(findGuardCheck(sandbox)).toBeUndefined();
    expect(getNotices(sandbox, 'kit,ops')).toMatch(
      /of the plugin kit, PreToolUse hook of the agent reader.*hatrack run/,
    );
    expect(getNotices(sandbox, 'lint')).toBe('');
    expect(findGuardCheck(sandbox).status).toBe('failed');
    expect(JSON.stringify(findGuardCheck(sandbox))).toMatch(/of the plugin lint.*hasTrustDialogAccepted/);
    acceptTrustDialog(sandbox, sandbox.root);
    expect(findGuardCheck(sandbox)).toBeUndefined();
  });

  test('are not named by deploy after the dialog is accepted', () => {
    const sandbox = createSandbox(FILES);
    acceptTrustDialog(sandbox, sandbox.root);
    expect(getNotices(sandbox, 'kit,ops,lint')).toBe('');
  });
});

describe('run with a guarded team agent that the profile excludes', () => {
  test("starts -p before the client's trust dialog is accepted", () => {
    const source = `[options]\ncommit = true\n${AGENT.replace('ops:', 'base:')}[profile:lean]\nexclude = agent:reader\n`;
    const sandbox = installFakeClient(createSandbox({ [SOURCE_PATH]: source }));
    sandbox.runCliChecked('deploy');
    expect(sandbox.runCli('run', 'lean', '--', '-p')).toMatchObject({ code: 0 });
    expect(sandbox.runCli('run', 'base', '--', '-p').stderr).toContain('hasTrustDialogAccepted');
  });
});
