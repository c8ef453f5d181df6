// A guard names files by their project path, but a session has them in its own directory.
import { describe, expect, test } from 'vitest';
import { captureLaunch, installFakeClient } from '../support/fake-client.js';
import { buildHookSection } from '../support/fixtures.js';
import { unwrapOutput } from '../support/instrumentation.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';
import { writeOnboardedClientState } from '../support/terminal.js';

const createProject = (files, options) => installFakeClient(createSandbox(files, options));
const buildCommandHook = (command) => ({ hooks: [{ type: 'command', command }] });
const listHookCommands = (hooks) => hooks.flatMap((entry) => entry.hooks.map(({ command }) => command));
const getExitCode = (sandbox, command, env) =>
  sandbox.exec('sh', ['-c', command], { env: { CLAUDE_PROJECT_DIR: sandbox.root, ...env } }).code;

describe('guards in a session directory or plugin', () => {
  test.each(['repo', 'my [1] repo'])(
    'a hook finds its script however it names the project directory, in %s',
    (name) => {
      const commands = [
        'sh "$(git rev-parse --show-toplevel)/.claude/hooks/g.sh"',
        'sh "$PWD"/.claude/hooks/g.sh',
        'sh "$(pwd)/.claude/hooks/g.sh"',
        `sh "\${CLAUDE_PROJECT_DIR:-$PWD}/.claude/hooks/g.sh"`,
        'sh "$CLAUDE_PROJECT_DIR/.claude/hooks/my guard.sh"',
        'sh .claude/hooks/my\\ guard.sh',
      ];
      const files = { '.hatrack/a/hooks/g.sh': 'exit 42\n', '.hatrack/a/hooks/my guard.sh': 'exit 42\n' };
      const sandbox = createProject(
        { [SOURCE_PATH]: commands.map((command) => buildHookSection('a', command)).join(''), ...files },
        { name },
      );
      const rewritten = listHookCommands(captureLaunch(sandbox, 'a').settings.hooks.PreToolUse).filter((command) =>
        command.startsWith('sh '),
      );
      expect(new Set(rewritten.map((command) => getExitCode(sandbox, command)))).toEqual(new Set([42]));
    },
  );

  test('a guard whose script path cannot be rewritten stops a run and a build', () => {
    const sandbox = createProject({
      [SOURCE_PATH]: buildHookSection('a', 'cd .claude/hooks && sh g.sh'),
      '.hatrack/a/hooks/g.sh': '',
    });
    for (const result of [sandbox.runCli('run', 'a'), sandbox.runCli('plugin', 'build', 'a')]) {
      expect(result.code).toBe(1);
      expect(unwrapOutput(result)).toContain('.claude/hooks/g.sh');
    }
  });

  test("deny and ask rules from any settings scope cover the session's copy of a file", () => {
    const sandbox = createProject({
      [SOURCE_PATH]: '[a]\nText.\n[settings:a]\npermissions: {deny: ["Edit(/.claude/hooks/**)"]}\n',
      '.hatrack/a/skills/s/SKILL.md': 'Run .claude/skills/s/drop.sh\n',
      '.hatrack/a/skills/s/drop.sh': '',
      '.claude/settings.json': {
        permissions: { ask: ['Bash(.claude/skills/s/drop.sh:*)'], deny: ['Read(./.claude/**)'] },
      },
    });
    const { directory, settings } = captureLaunch(sandbox, 'a');
    expect(settings.permissions.deny).toContain(`Edit(/${directory}/.claude/hooks/**)`);
    expect(settings.permissions.deny).toContain(`Read(/${directory}/.claude/**)`);
    expect(settings.permissions.ask).toContain(`Bash(${directory}/.claude/skills/s/drop.sh:*)`);
    expect(sandbox.read(`${directory}/CLAUDE.md`)).toContain('Text.');
  });

  test("the team's guard runs the script of the session's profile", () => {
    const sandbox = createProject({
      [SOURCE_PATH]: '[a]\nA.\n',
      '.hatrack/a/hooks/policy.sh': 'exit 42\n',
      '.claude/settings.json': {
        hooks: { PreToolUse: [buildCommandHook('sh .claude/hooks/policy.sh'), buildCommandHook('true')] },
      },
    });
    const commands = listHookCommands(captureLaunch(sandbox, 'a').settings.hooks.PreToolUse ?? []);
    expect(commands.map((command) => getExitCode(sandbox, command))).toEqual([42]);
  });

  test.each(['', '[options]\ncommit = true\n'])(
    "a project item never runs another profile's hook script %#",
    (options) => {
      const agent =
        '---\nhooks:\n  PreToolUse: [{hooks: [{type: command, command: sh .claude/hooks/g.sh}]}]\n---\nAide.';
      const sandbox = createProject({
        [SOURCE_PATH]: `${options}[agent:aide]\n${agent}\n`,
        '.hatrack/lax/hooks/g.sh': 'exit 0\n',
        '.hatrack/strict/hooks/g.sh': 'exit 2\n',
      });
      writeOnboardedClientState(sandbox);
      sandbox.runCliChecked('deploy', 'lax');
      expect(captureLaunch(sandbox, 'lax').said).not.toContain('Claude Code loads');
      const result = sandbox.runCli('run', 'strict');
      expect(result.code).toBe(1);
      expect(unwrapOutput(result)).toContain('.claude/hooks/g.sh');
    },
  );

  test('a deployed skill that differs only in a script is reported', () => {
    const skill = (profile) => ({
      [`.hatrack/${profile}/skills/s/SKILL.md`]: 'Run go.sh\n',
      [`.hatrack/${profile}/skills/s/go.sh`]: profile,
    });
    const sandbox = createProject({ [SOURCE_PATH]: '[base]\nB.\n', ...skill('a'), ...skill('b') });
    sandbox.runCliChecked('deploy', 'a');
    expect(captureLaunch(sandbox, 'b').said).toContain('.claude/skills/s/go.sh');
  });

  test("in a plugin, a hook's script finds its helper, and the instructions say where a script is", () => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: `[a]\nRun .claude/hooks/lib.sh\n${buildHookSection('a', 'sh .claude/hooks/g.sh')}`,
      '.hatrack/a/hooks/g.sh': '# .claude/hooks/g.sh\n. "$CLAUDE_PROJECT_DIR/.claude/hooks/lib.sh"\n',
      '.hatrack/a/hooks/lib.sh': 'exit 42\n',
    });
    const env = { CLAUDE_PLUGIN_ROOT: sandbox.runCliJson('plugin', 'build', 'a', '--out', '../my plugin').path };
    const { hooks } = sandbox.readJson('../my plugin/hooks/hooks.json');
    expect(getExitCode(sandbox, listHookCommands(hooks.PreToolUse)[0], env)).toBe(42);
    const printed = listHookCommands(hooks.SessionStart).map(
      (command) => sandbox.exec('sh', ['-c', command], { env }).stdout,
    );
    expect(printed.join('')).toContain(`<plugin a> is the folder ${env.CLAUDE_PLUGIN_ROOT}`);
    expect(printed.join('')).toContain('Run <plugin a>/hooks/lib.sh');

    sandbox.write({ '.hatrack/a/hooks/g.py': 'open(".claude/hooks/lib.sh")\n' });
    expect(sandbox.runCliJson('plugin', 'build', 'a', '--out', '../my plugin').error.message).toContain('hooks/g.py');
  });

  test("the user's deny rules apply when their file is a link, and a malformed file stops the run", () => {
    const sandbox = createProject({
      [SOURCE_PATH]: '[a]\nA.\n',
      '../mine.json': { permissions: { deny: ['Edit(/.claude/**)'] } },
    });
    sandbox.link('.claude/settings.local.json', sandbox.path('../mine.json'));
    const { directory, settings } = captureLaunch(sandbox, 'a');
    expect(settings.permissions.deny).toContain(`Edit(/${directory}/.claude/**)`);
    sandbox.write({ '../mine.json': '{"permissions":' });
    expect(sandbox.runCli('run', 'a')).toMatchObject({ code: 1, stdout: '' });
  });
});
