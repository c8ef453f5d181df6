import { describe, expect, test } from 'vitest';
import { captureLaunch, installFakeClient } from '../support/fake-client.js';
import { buildHook, buildHookSection, LOCAL_SETTINGS_PATH } from '../support/fixtures.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const GUARD_COMMAND = '"$CLAUDE_PROJECT_DIR"/.claude/hooks/g.sh';
const FILES = { '.hatrack/base/hooks/g.sh': '#!/bin/sh\necho "$CLAUDE_PROJECT_DIR"\n', 'api/index.js': '' };

const buildSkill = (group) => `---\nhooks:\n  PreToolUse:\n    - ${JSON.stringify(group)}\n---\nText.\n`;

describe('the list of commands', () => {
  test('has each command of the source once and no derived hook, in deploy, undo and run', () => {
    const lookalikeCommand = 'export hatrack_root=.; true';
    const sandbox = createSandbox({
      ...FILES,
      [SOURCE_PATH]: [
        '[options]\ncommit = all\nworkspaces = api\n',
        buildHookSection('base', GUARD_COMMAND),
        buildHookSection('x', `${GUARD_COMMAND} x`),
        buildHookSection('y', lookalikeCommand),
      ].join(''),
      '.hatrack/x/skills/audit/SKILL.md': buildSkill(buildHook(GUARD_COMMAND)),
    });
    const listCommands = (...args) => sandbox.runCliJson(...args).commands.map(({ command }) => command);
    const { stderr } = installFakeClient(sandbox).runCliChecked('run', 'x');
    expect(stderr.match(/(?<= hook: ).*/g)).toEqual([GUARD_COMMAND, `${GUARD_COMMAND} x`]);
    expect(listCommands('deploy', 'x')).toEqual([GUARD_COMMAND, `${GUARD_COMMAND} x`]);
    expect(listCommands('deploy', 'y')).toEqual([lookalikeCommand]);
    expect(sandbox.runCliChecked('undo', '--dry-run').stdout).not.toMatch(/hook (PostToolUse|UserPromptExpansion)/);
    expect(listCommands('undo')).toEqual([`${GUARD_COMMAND} x`]);
  });
});

describe('a guard script that uses CLAUDE_PROJECT_DIR', () => {
  test.each([
    ['repo', { command: GUARD_COMMAND }],
    ['my repo', { command: 'sh', args: ['${CLAUDE_PROJECT_DIR}/.claude/hooks/g.sh'] }],
  ])('runs once under run in a subdirectory of %s, for the root', (name, fields) => {
    const group = JSON.stringify({ hooks: [{ type: 'command', ...fields }] });
    const source = `[hook:PreToolUse]\n${group}\n[hook:PostToolUse]\n${group}\n`;
    const sandbox = installFakeClient(createSandbox({ ...FILES, [SOURCE_PATH]: source }, { name }));
    const subdirectory = sandbox.inDirectory('api');
    const { hooks } = captureLaunch(subdirectory, 'base').settings;
    const getOutput = (groups) =>
      groups
        .flatMap((element) => element.hooks)
        .map(({ command, args }) => {
          const expandedArgs = args?.map((value) => value.replace('${CLAUDE_PROJECT_DIR}', subdirectory.root));
          const env = { CLAUDE_PROJECT_DIR: subdirectory.root };
          return subdirectory.exec(args ? command : 'sh', expandedArgs ?? ['-c', command], { env }).stdout;
        })
        .join('');
    expect(getOutput(hooks.PreToolUse)).toBe(`${sandbox.root}\n`);
    expect(getOutput(hooks.PostToolUse)).toBe(`${subdirectory.root}\n`);
  });
});

describe('the fallback of a script that a subdirectory lacks', () => {
  test('adds nothing to the message of the script', () => {
    // The script exceeds the pipe buffer, so that `cmp` always exits before it has been written.
    const script = `#!/bin/sh\necho Denied. >&2; exit 2\n${'#\n'.repeat(50_000)}`;
    const source = buildHookSection('base', GUARD_COMMAND);
    const sandbox = createSandbox({ ...FILES, [SOURCE_PATH]: source, '.hatrack/base/hooks/g.sh': script });
    sandbox.runCliChecked('deploy');
    const { command } = sandbox.readJson(LOCAL_SETTINGS_PATH).hooks.PreToolUse[1].hooks[0];
    const env = { CLAUDE_PROJECT_DIR: sandbox.path('api') };
    expect(sandbox.exec('sh', ['-c', command], { env })).toMatchObject({ code: 2, stderr: 'Denied.\n' });
  });
});

describe("the fallback of a hook in an item's frontmatter", () => {
  test.each(['async', 'asyncRewake'])('keeps the option %s, so that it blocks no call', (option) => {
    const skill = buildSkill({ hooks: [{ type: 'command', command: GUARD_COMMAND, [option]: true }] });
    const sandbox = createSandbox({ ...FILES, [SOURCE_PATH]: '', '.hatrack/base/skills/audit/SKILL.md': skill });
    sandbox.runCliChecked('deploy');
    expect(sandbox.readJson(LOCAL_SETTINGS_PATH).hooks.PreToolUse).toMatchObject([{ hooks: [{ [option]: true }] }]);
  });
});

describe("the local-scope copy of a guard's server", () => {
  test('keeps the paths that a container resolves, and anchors those that name the project directory', () => {
    const args = ['run', '-i', '--env-file', '${PWD}/.env', 'policy', 'node', 'tools/policy.js'];
    const sandbox = createSandbox({
      [SOURCE_PATH]: `[mcp:db]\n${JSON.stringify({ command: 'docker', args })}\n[hook:PreToolUse]\nhooks: [{type: mcp_tool, server: db, tool: check}]\n`,
      'tools/policy.js': '',
      '.env': '',
    });
    sandbox.runCliChecked('deploy');
    expect(sandbox.readJson('../home/.claude.json').projects[sandbox.root].mcpServers.db.args).toEqual(
      args.with(3, sandbox.path('.env')),
    );
  });
});
