import { describe, expect, test } from 'vitest';
import { buildHook } from '../support/fixtures.js';
import { unwrapOutput } from '../support/instrumentation.js';
import { createRemote } from '../support/remote.js';
import { CLI_PATH, createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const SHARED_MEMORY = '[options]\nmemory = shared\n';
const USER_SKILLS = Object.fromEntries(
  [...'abcdef'].map((name) => [
    `../home/.claude/skills/${name}/SKILL.md`,
    `---\ndescription: ${'x'.repeat(800)}\n---\n`,
  ]),
);
const PLUGIN_DIRECTORY = '../home/.claude/skills/kit';
const USER_PLUGIN = { [`${PLUGIN_DIRECTORY}/.claude-plugin/plugin.json`]: { name: 'kit' } };
const getLastLine = ({ stdout }) => stdout.trimEnd().split('\n').at(-1);

describe('masks', () => {
  test('a dry run and the deploy report the same items and token counts, and undo reports the reverse', () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: '[profile:x]\nonly =\n', ...USER_SKILLS, ...USER_PLUGIN });
    const dryRun = unwrapOutput(sandbox.runCliChecked('deploy', 'x', '--dry-run'));
    const [summary, before, after] = /hides 6 skills; plugin kit tokens about ([\d.]+)k → ([\d.]+)k/.exec(dryRun);
    expect(before - after).toBeGreaterThan(1);
    const deployed = unwrapOutput(sandbox.runCliChecked('deploy', 'x'));
    expect(deployed).toContain(summary);
    expect(deployed).not.toContain('settings.local.json');
    expect(unwrapOutput(sandbox.runCliChecked('undo'))).toContain(
      `unhides 6 skills; plugin kit tokens about ${after}k → ${before}k`,
    );
  });

  test('a large profile gets no token estimate', () => {
    const commands = Array.from({ length: 200 }, (_, index) => `[command:x:c${index}]\nDo.\n`).join('');
    const sandbox = createSandbox({ [SOURCE_PATH]: `[profile:x]\nunlist = user:skill:*\n${commands}`, ...USER_SKILLS });
    expect(unwrapOutput(sandbox.runCliChecked('deploy', 'x'))).toContain('200 commands unlists 6 skills started');
  });
});

describe('hooks, servers and grants', () => {
  test('each is shown once', () => {
    const hooks = { PreToolUse: [buildHook('audit-call', 'Bash'), buildHook('audit-call', 'Edit')] };
    const settings = JSON.stringify({ hooks, permissions: { allow: ['Bash(make:*)'] } });
    const sandbox = createSandbox({ [SOURCE_PATH]: `[settings:x]\n${settings}\n[mcp:x:db]\ncommand: db-server\n` });
    const { stdout } = sandbox.runCliChecked('deploy', 'x');
    for (const text of ['audit-call', 'server db', 'Bash(make:*)']) expect(stdout.split(text), text).toHaveLength(2);
  });

  test("an included plugin's hook is shown", () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: '[x]\nText.\n' });
    const { address } = createRemote(sandbox, {
      '.claude-plugin/plugin.json': { name: 'pg' },
      'hooks/hooks.json': { hooks: { PostToolUse: [buildHook('format-code')] } },
    });
    sandbox.runGit('config', '--global', 'protocol.file.allow', 'always');
    sandbox.runCliChecked('add', address, '-p', 'x');
    expect(sandbox.runCliChecked('deploy', 'x').stdout).toContain('hook of pg: format-code');
  });
});

describe('the next step', () => {
  test.each([
    ['a model', '[settings:x]\nmodel: opus', {}, /^Next: restart/],
    ['an output style', '[output-style:x:terse]\nBe terse.', {}, /^Next: restart/],
    ['a hidden plugin', '[profile:x]\nonly =', USER_PLUGIN, /^Next: type \/reload-plugins/],
    [
      'a hidden plugin with a server',
      '[profile:x]\nonly =',
      { ...USER_PLUGIN, [`${PLUGIN_DIRECTORY}/.mcp.json`]: { db: { command: 'db' } } },
      /^Next: restart/,
    ],
  ])('after %s', (_, source, files, expectedLine) => {
    const sandbox = createSandbox({ [SOURCE_PATH]: `${SHARED_MEMORY}${source}\n`, ...files });
    expect(getLastLine(sandbox.runCliChecked('deploy', 'x'))).toMatch(expectedLine);
  });

  test('a removed variable needs a restart, and a new one does not', () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: `${SHARED_MEMORY}[settings:x]\nenv: {STAGE: test}\n` });
    expect(sandbox.runCliJson('deploy', 'x').next).toBe('clear');
    expect(sandbox.runCliJson('deploy', 'base').next).toBe('restart');
  });

  test('inside hatrack run, says that the session keeps its profile, and how to resume it', () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: '[a]\nA.\n[b]\nB.\n' });
    const env = { HATRACK_RUN_PROFILE: 'a', HATRACK_RUN_ROOT: sandbox.root, CLAUDE_CODE_SESSION_ID: 'id-1' };
    const text = unwrapOutput(sandbox.exec(process.execPath, [CLI_PATH, 'deploy', 'b'], { env }));
    expect(text).toMatch(/This session stays a,.*hatrack run b -- --resume id-1/);
    expect(text).not.toContain('/clear');
  });
});
