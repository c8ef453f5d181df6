import { describe, expect, test } from 'vitest';
import { buildHook, buildHookSection, createTeamSandbox, HEALTH_COMMAND_PATH } from '../support/fixtures.js';
import { expectRefusal } from '../support/refusal.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

function listMessages(sandbox, severity) {
  return sandbox
    .runCliJson('check')
    .problems.filter((problem) => problem.severity === severity)
    .map(({ message }) => message);
}

describe('checked sources', () => {
  test('passes in a clone and under any profile, and writes nothing', () => {
    const teammate = createTeamSandbox(buildHookSection('debug', 'guard')).clone('teammate');
    const before = teammate.readAllFiles();
    teammate.runCliChecked('check');
    expect(teammate.readAllFiles()).toEqual(before);
    teammate.write({ '.context.local.aictx': '[base]\nMine.\n' });
    teammate.runCliChecked('deploy', 'debug');
    expect(teammate.runCliJson('check')).toMatchObject({ problems: [], skipped: ['personal'] });
    expect(teammate.runCliChecked('check').stdout).toContain('Skipped the personal source');
  });

  test('without a team source, reports only errors in the personal source', () => {
    const sandbox = createSandbox();
    sandbox.write({ '.context.local.aictx': '[base]\nMine.\n' });
    expect(sandbox.runCliChecked('check').stdout).toMatch(/^Nothing to check/);
    sandbox.append('.context.local.aictx', '[comand:x]\nX.\n');
    expect(sandbox.runCli('check')).toMatchObject({ code: 2, stdout: '' });
  });
});

describe('drift', () => {
  test.each([
    ['Run the tests.', 'Run all tests.', HEALTH_COMMAND_PATH, 'is behind the source'],
    ['[command:health]', '[command:docs:health]', HEALTH_COMMAND_PATH, 'is no longer in the source'],
    ['[docs]', '[command:new]\nNew.\n[docs]', '.claude/commands/new.md', 'is missing'],
    ['tracker-mcp', 'other-mcp', '.mcp.json', 'is behind the source'],
  ])('fails if %j is replaced with %j without a deploy', (from, to, file, description) => {
    const sandbox = createTeamSandbox();
    sandbox.replace(SOURCE_PATH, from, to);
    expect(expectRefusal(sandbox, 'check').text).toContain(`${file}:1:1: error: This file ${description}`);
    sandbox.runCliChecked('deploy');
    sandbox.commit();
    sandbox.runCliChecked('check');
  });

  test('reports the source line that corresponds to a manual edit', () => {
    const sandbox = createTeamSandbox(
      '[skill:ship]\nOne.\n\nTwo.\n\nThree.\n[mcp:wiki]\ncommand: wiki\nenv:\n  LEVEL: low\n',
    );
    sandbox.replace('.claude/skills/ship/SKILL.md', 'Two.', 'Second.');
    sandbox.replace('.mcp.json', 'low', 'high');
    const lineIndexes = listMessages(sandbox, 'error').map((message) => /\.aictx:(\d+)/.exec(message)[1] - 1);
    expect(lineIndexes.map((index) => sandbox.read(SOURCE_PATH).split('\n')[index])).toEqual(['  LEVEL: low', 'Two.']);
    sandbox.write({
      [SOURCE_PATH]: sandbox.read(SOURCE_PATH).replace('Two.', 'Second.').replace('LEVEL: low', 'LEVEL: high'),
    });
    sandbox.runCliChecked('check');
  });

  test('fails for a git-ignored team file', () => {
    const sandbox = createTeamSandbox('[skill:ship]\nShip.\n', { '.gitignore': '.claude/skills/\n' });
    expect(expectRefusal(sandbox, 'check').text).toMatch(/ship\/SKILL\.md.*Git ignores/);
    sandbox.runGit('add', '--force', '.claude/skills');
    sandbox.runCliChecked('check');
  });

  test('does not suggest staging a git-excluded file that contains personal servers', () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: '[options]\ncommit = false\n[mcp:logs]\ncommand: logs\n' });
    sandbox.write({ '.context.local.aictx': '[mcp:mine]\ncommand: mine\n' });
    sandbox.runCliChecked('deploy');
    sandbox.replace(SOURCE_PATH, 'false', 'true');

    const { text } = expectRefusal(sandbox, 'check');

    expect(text).toContain('Run hatrack deploy');
    expect(text).not.toContain('--force');
    sandbox.runCliChecked('deploy');
    expect(Object.keys(sandbox.readJson('.mcp.json').mcpServers)).toEqual(['logs']);
    sandbox.runCliChecked('check');
  });
});

describe('source errors', () => {
  test('fails for a profile that exceeds its token budget', () => {
    const sandbox = createTeamSandbox(`budget = 5000\n[profile:docs]\nbudget = 3\n`);
    const { problems } = sandbox.runCliJson('check');
    expect(problems.map(({ message }) => message)).toEqual([expect.stringMatching(/^docs adds .* budget of 3/)]);
  });

  test('reports a literal secret in the team source without printing it, and ignores the personal source', () => {
    const secret = `ghp_${'a1B2c3D4e5F6'.repeat(3)}`;
    const server = `[mcp:docs:github]\n{"command": "x", "env": {"GITHUB_TOKEN": "${secret}"}}\n`;
    const sandbox = createTeamSandbox();
    sandbox.write({ '.context.local.aictx': server });
    sandbox.runCliChecked('check');
    sandbox.append(SOURCE_PATH, server);
    const { code, output } = sandbox.exec('hatrack', ['check'], { env: { GITHUB_ACTIONS: 'true' } });
    expect(code).toBe(1);
    expect(output).toContain('literal secret');
    expect(output).not.toContain(secret);
  });

  test('fails for a profile that would modify a team file', () => {
    const sandbox = createTeamSandbox('[command:debug:health]\nOther.\n');
    expect(expectRefusal(sandbox, 'check').text).toContain('debug cannot be deployed');
  });
});

describe('GitHub Actions', () => {
  test('prints drift and source errors as annotations', () => {
    const sandbox = createTeamSandbox();
    const runCheck = () => sandbox.exec('hatrack', ['check'], { env: { GITHUB_ACTIONS: 'true' } });
    sandbox.remove(HEALTH_COMMAND_PATH);
    expect(runCheck()).toMatchObject({
      code: 1,
      stdout: expect.stringContaining(`::error file=${HEALTH_COMMAND_PATH},line=1,`),
    });
    sandbox.write({ [SOURCE_PATH]: '[base]\nText.\n[comand:debug:x]\nText.\n' });
    expect(runCheck()).toMatchObject({
      code: 2,
      stdout: expect.stringContaining(`::error file=${SOURCE_PATH},line=3,`),
    });
  });
});

describe('references and guards', () => {
  test('fails for a missing hook script, but not for a file that a hook only writes or tests for', () => {
    const sandbox = createTeamSandbox(
      [
        buildHookSection('base', '"$CLAUDE_PROJECT_DIR"/.claude/hooks/guard.sh >> .claude/logs/guard.log'),
        buildHookSection('debug', 'cat | python3 -u .claude/hooks/gone.py'),
        buildHookSection('docs', '[ -x .claude/maybe.sh ] && .claude/maybe.sh; ~/.claude/mine.sh; sh .claude/ours.sh'),
      ].join(''),
      { '.hatrack/debug/hooks/guard.sh': 'true\n', '.claude/ours.sh': 'true\n' },
    );
    sandbox.runCliChecked('deploy', 'debug');
    expect(listMessages(sandbox, 'error')).toEqual([
      'This hook runs .claude/hooks/guard.sh, which is missing in base, docs.',
      'This hook runs .claude/hooks/gone.py, which is missing in debug.',
    ]);
  });

  test('warns about dangling references, disabled hooks and uncommitted guards', () => {
    const sandbox = createTeamSandbox(
      `[base]\nSee @docs/gone.md or @docs/here.md or .claude/skills/flame/, .claude/skills/<name>/ and ~/.claude/x.md.
${buildHookSection('base', 'guard')}[settings]\npermissions: {deny: [Read(./.env), Read(./own)], allow: [Read]}
[settings:docs]\ndisableAllHooks: true\n`,
      { 'docs/here.md': 'Here.\n', '.claude/settings.json': { permissions: { deny: ['Read(./own)'] } } },
    );
    const expectedWarnings = [
      '.claude/skills/flame does not exist in base, docs.',
      'The import docs/gone.md does not exist.',
      "disableAllHooks is ignored, because it would weaken base's PreToolUse hook for Bash.",
    ];
    const guardWarnings = ['PreToolUse hook', 'deny rule Read(./.env)'].map(
      (guard) => `A clone without hatrack, or a cloud session, lacks base's ${guard}.`,
    );
    expect(listMessages(sandbox, 'warning')).toEqual(expect.arrayContaining([...expectedWarnings, ...guardWarnings]));
    expect(listMessages(sandbox, 'warning').filter((message) => /does not exist|clone/.test(message))).toHaveLength(4);
    sandbox.replace(SOURCE_PATH, 'commit = true', 'commit = all');
    sandbox.runCliChecked('deploy');
    sandbox.runCliChecked('check');
    expect(listMessages(sandbox, 'warning').join()).not.toContain('clone');
  });

  test('fails if only some profiles deploy the script of an unmanaged team hook', () => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: '[options]\ncommit = all\n[debug]\nD\n',
      '.hatrack/debug/hooks/guard.sh': 'exit 2\n',
      '.claude/settings.json': { hooks: { PreToolUse: [buildHook('sh .claude/hooks/guard.sh')] } },
    });

    expect(expectRefusal(sandbox, 'check').text).toContain('runs .claude/hooks/guard.sh, which is missing in base');
  });
});
