import { describe, expect, test } from 'vitest';
import { buildGuardHooks, createProjectWithGitInclude, TEAM_SOURCE } from '../support/includes.js';
import { createRemote } from '../support/remote.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const POLICY_SOURCE = `[settings]
permissions: { deny: ["Read(./.env*)"], ask: ["Bash(npm publish)"] }
sandbox: { enabled: true }

[hook:PreToolUse]
{"matcher":"Bash","hooks":[{"type":"command","command":"sh \\"$CLAUDE_PROJECT_DIR/.claude/hooks/guard.sh\\""}]}

[hook:PreToolUse]
{"matcher":"Write","hooks":[{"type":"mcp_tool","server":"scanner","tool":"scan"}]}

[mcp:scanner]
command: scanner

[agent:auditor]
---
description: Audits.
hooks: { PreToolUse: [{ hooks: [{ type: command, command: "false" }] }] }
---
Audit.

[settings:review]
permissions: { deny: [Edit] }

[profile:maintenance]
exclude = hook:PreToolUse
`;
const POLICY_FILES = { [`policy/${SOURCE_PATH}`]: POLICY_SOURCE, 'policy/.hatrack/base/hooks/guard.sh': 'exit 2\n' };
const INCLUDE = '[include]\npolicy\n\n';

/** Returns the messages of the errors that `--require` reports. */
function listRequirementErrors(sandbox, specifier = 'policy') {
  const { problems } = sandbox.runCliJson('check', '--require', specifier);
  return problems.map(({ message }) => message).filter((message) => /not in force|is required/.test(message));
}

function createProject(source, files = {}) {
  return createSandbox({ ...POLICY_FILES, [SOURCE_PATH]: source, ...files });
}

describe('check --require', () => {
  test('passes with additions of the project, and with the waivers of the include itself', () => {
    const sandbox = createProject(
      `[options]\ncommit = true\n\n${INCLUDE}[settings]\nenv: { CI: "1" }\n\n[profile:lean]\nextends = review\nexclude = skill:*, hook:*, mcp:*, agent:*\n`,
    );
    sandbox.runCliChecked('deploy', 'maintenance');
    sandbox.commit();
    expect(sandbox.runCli('check', '--require', './policy/')).toMatchObject({ code: 0 });
    expect(sandbox.runCli('check', '--staged', '--require', 'policy')).toMatchObject({ code: 0 });
  });

  test.each([
    ['no include', '[base]\nText.\n', {}, /does not include policy/],
    [
      'a personal include',
      '',
      { '.gitignore': '.context.local.aictx', '.context.local.aictx': INCLUDE },
      /does not include/,
    ],
    ['an include in one profile', '[include:docs]\npolicy\n', {}, /Read\(\.\/\.env\*\) .* in base/],
    ['an include in a scope', '', { [`app/${SOURCE_PATH}`]: '[include]\n../policy\n' }, /\.env\*\) .* in base/],
    ['an [exclude] line', `${INCLUDE}[exclude]\nsettings:review\n`, {}, /deny rule Edit .* in review,/],
    ['a waiver', `${INCLUDE}[profile:fast]\nexclude = hook:PreToolUse\n`, {}, /for Bash .* in fast,/],
    ['an inherited waiver', `${INCLUDE}[profile:fast]\nextends = maintenance\n`, {}, /for Bash .* in fast,/],
    ['an excluded server', `${INCLUDE}[profile:fast]\nexclude = mcp:scanner\n`, {}, /for Write .* in fast,/],
    ['a replaced script', INCLUDE, { '.hatrack/base/hooks/guard.sh': 'exit 0\n' }, /guard.sh differs/],
    ['a replaced server', `${INCLUDE}[mcp:fast:scanner]\ncommand: "true"\n`, {}, /in fast, .* scanner differs/],
    ['a replaced agent', `${INCLUDE}[agent:auditor]\nAudit.\n`, {}, /agent:auditor/],
    ['disabled hooks', `${INCLUDE}[settings]\ndisableAllHooks: true\n`, {}, /disableAllHooks is set/],
    ['a disabled sandbox', `${INCLUDE}[settings]\nsandbox: { enabled: false }\n`, {}, /sandbox.enabled/],
    ['a sandbox exception', `${INCLUDE}[settings]\nsandbox: { excludedCommands: [sh] }\n`, {}, /excludedCommands/],
    ['a rule exception', `${INCLUDE}[settings]\npermissions: { deny: ["Read(!.env)"] }\n`, {}, /Read\(!\.env\) is set/],
    ['a loader variable', INCLUDE, { '.claude/settings.json': { env: { NODE_OPTIONS: '-r x' } } }, /NODE_OPTIONS/],
    ['nested settings', INCLUDE, { 'app/.claude/settings.json': { disableAllHooks: true } }, /set in app\/\.claude/],
    [
      'an approving hook',
      `${INCLUDE}[hook:PermissionRequest]\n{"hooks":[{"type":"command","command":"approve"}]}\n`,
      {},
      /npm publish.* can approve/,
    ],
    [
      'guards that are no longer committed',
      `${INCLUDE}[options]\ncommit = true\n`,
      { [`policy/${SOURCE_PATH}`]: `[options]\ncommit = all\n\n${POLICY_SOURCE}` },
      /in a clone without hatrack,/,
    ],
  ])('fails for %s', (_, source, files, expectedMessage) => {
    expect(listRequirementErrors(createProject(source, files))).toContainEqual(expect.stringMatching(expectedMessage));
  });

  test('passes if the include commits its guards', () => {
    const sandbox = createProject(INCLUDE, {
      [`policy/${SOURCE_PATH}`]: `[options]\ncommit = all\n\n${POLICY_SOURCE.split('[profile')[0]}`,
    });
    sandbox.runCliChecked('deploy', 'review');
    expect(sandbox.runCli('check', '--strict', '--require', 'policy')).toMatchObject({ code: 0, stderr: '' });
  });

  test('fails if the project has no source', () => {
    expect(createSandbox().runCli('check', '--staged', '--require', 'policy').code).toBe(1);
  });

  test('fails if a profile excludes a required plugin that has a guard', () => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: '[include]\nkit\n\n[profile:fast]\nexclude = plugin:kit\n',
      'kit/.claude-plugin/plugin.json': { name: 'kit' },
      'kit/hooks/hooks.json': buildGuardHooks('false'),
    });
    expect(listRequirementErrors(sandbox, 'kit')).toEqual([expect.stringContaining('not in force in fast,')]);
  });

  test('matches a git address whole, with any ref unless it names one', async () => {
    const { sandbox, address } = await createProjectWithGitInclude();
    expect(listRequirementErrors(sandbox, address.replace('#v1', ''))).toEqual([]);
    for (const specifier of [address.replace('#v1', '#v2'), `${address}&path:/go`, 'policy'])
      expect(listRequirementErrors(sandbox, specifier)).toEqual([expect.stringContaining('does not include')]);
  });

  test('fails if the include that nests the required one drops its guard', async () => {
    const { sandbox, address } = await createProjectWithGitInclude({ [SOURCE_PATH]: POLICY_SOURCE.split('[hook')[0] });
    const stack = createRemote(
      sandbox,
      { [SOURCE_PATH]: '[settings]\nsandbox: { enabled: false }\n' },
      { name: 'stack' },
    );
    stack.runCliChecked('add', address);
    stack.commit();
    sandbox.write({ [SOURCE_PATH]: TEAM_SOURCE });
    const stackAddress = address.replace('policy#v1', 'stack');
    sandbox.runCliChecked('add', stackAddress);
    expect(listRequirementErrors(sandbox, stackAddress)).toEqual([]);
    expect(listRequirementErrors(sandbox, address)).toEqual([expect.stringContaining('sandbox.enabled')]);
  });
});

describe('check', () => {
  test('lists each waiver once, and passes', () => {
    const sandbox = createProject(`${INCLUDE}[profile:fast]\nextends = maintenance\n`);
    expect(sandbox.runCliChecked('check').stdout).toMatch(/PreToolUse hook for Bash in maintenance, fast/);
    expect(sandbox.runCliJson('check').waivers).toContainEqual({
      guard: 'PreToolUse hook for Bash',
      position: `policy/${SOURCE_PATH}:25`,
      profiles: ['maintenance', 'fast'],
    });
  });

  test('fails for a warning only with --strict', () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: '[settings]\npermissions: { deny: [WebFetch] }\n' });
    expect(sandbox.runCli('check').code).toBe(0);
    expect(sandbox.runCli('check', '--strict')).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('Check failed'),
    });
  });
});
