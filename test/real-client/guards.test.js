// Guards remain active under every exclude pattern and from every start directory.
import { describe, expect, test } from 'vitest';
import { buildReadTurn, runClient } from '../support/client.js';
import { DENYING_SERVER } from '../support/denying-server.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const readMarkers = async (checkout, ...paths) =>
  [
    ...new Set((await runClient(checkout, { turns: paths.map(buildReadTurn) })).text.match(/THE-[A-Z]+|BLOCKED/g)),
  ].sort();

describe('guard hooks', () => {
  test('lean does not mask the server that a guard calls', async () => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: '[include]\nbuiltin:lean\n',
      'key.txt': 'THE-KEY',
      'policy.cjs': DENYING_SERVER,
    });
    const hooks = [{ type: 'mcp_tool', server: 'policy', tool: 'check' }];
    sandbox.write({
      [`${sandbox.config}/settings.json`]: { hooks: { PreToolUse: [{ matcher: 'Read', hooks }] } },
      '../home/.claude.json': { mcpServers: { policy: { command: 'node', args: [sandbox.path('policy.cjs')] } } },
    });
    sandbox.runCliChecked('deploy', 'lean');
    expect(await readMarkers(sandbox, sandbox.path('key.txt'))).toEqual(['BLOCKED']);
  });

  test("a guard's script runs once from the project root, a subdirectory or a worktree", async () => {
    const buildCommandHook = (command, args) => ({ type: 'command', command, args });
    const hooks = [
      buildCommandHook('bash "$CLAUDE_PROJECT_DIR"/.claude/hooks/guard.sh a'),
      buildCommandHook('bash .claude/hooks/guard.sh b'),
      buildCommandHook('bash', ['${CLAUDE_PROJECT_DIR}/.claude/hooks/guard.sh', 'c']),
      buildCommandHook('bash "$(git rev-parse --show-toplevel)/.claude/hooks/my guard.sh" d'),
    ];
    const script = 'printf $1 >> "$HOME/ran"; echo BLOCKED >&2; exit 2\n';
    const files = {
      [SOURCE_PATH]: `[hook:dev:PreToolUse]\n${JSON.stringify({ matcher: 'Read', hooks })}\n`,
      '.hatrack/dev/hooks/guard.sh': script,
      '.hatrack/dev/hooks/my guard.sh': script,
      'api/key.txt': 'THE-KEY',
    };
    const sandbox = createSandbox(files, { name: "it's a $repo" });
    sandbox.runCliChecked('deploy', 'dev');
    sandbox.runGit('worktree', 'add', '-q', '../tree');
    for (const checkout of [sandbox, sandbox.inDirectory('api'), sandbox.inDirectory('../tree')]) {
      sandbox.remove('../home/ran');
      expect(await readMarkers(checkout, checkout.path(checkout.has('api') ? 'api/key.txt' : 'key.txt'))).toEqual([
        'BLOCKED',
      ]);
      expect([...sandbox.read('../home/ran')].sort()).toEqual(['a', 'b', 'c', 'd']);
    }
  });

  test("a plugin's guard runs a script from the directory of an excluded skill", async () => {
    const hooks = [{ type: 'command', command: 'sh "${CLAUDE_PLUGIN_ROOT}"/skills/safe/guard.sh' }];
    const sandbox = createSandbox({
      [SOURCE_PATH]: '[include]\nkit\n\n[profile:x]\nexclude = skill:*\n',
      'kit/hooks/hooks.json': { hooks: { PreToolUse: [{ matcher: 'Read', hooks }] } },
      'kit/skills/safe/SKILL.md': '---\ndescription: Safe.\n---\n',
      'kit/skills/safe/guard.sh': 'echo BLOCKED >&2; exit 2\n',
      'key.txt': 'THE-KEY',
    });
    sandbox.write({ '../home/.claude.json': { projects: { [sandbox.root]: { hasTrustDialogAccepted: true } } } });
    sandbox.runCliChecked('deploy', 'x');
    expect((await runClient(sandbox)).commands).not.toContain('kit:safe');
    expect(await readMarkers(sandbox, sandbox.path('key.txt'))).toEqual(['BLOCKED']);
  });
});

describe('deny rules', () => {
  test('a relative rule applies from a subdirectory, and does not deny a whole worktree', async () => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: '[settings]\npermissions: {deny: [Read(./.env), Read(api/keys/**), Read(.claude/**)]}\n',
      '.env': 'THE-SECRET',
      'api/keys/key.txt': 'THE-KEY',
      'api/main.js': 'THE-CODE',
    });
    sandbox.runCliChecked('deploy');
    sandbox.runGit('worktree', 'add', '-q', '.claude/worktrees/w');
    for (const checkout of [sandbox, sandbox.inDirectory('.claude/worktrees/w')]) {
      const paths = ['.env', 'api/keys/key.txt', 'api/main.js'].map((path) => checkout.path(path));
      const { text } = await runClient(checkout.inDirectory('api'), {
        turns: paths.map(buildReadTurn),
        args: ['--allowedTools', 'Read'],
      });
      expect(...new Set(text.match(/THE-[A-Z]+/g))).toBe('THE-CODE');
    }
  });

  test.each([
    ['/.claude/**', []],
    ['/.claude/worktrees/**', ['THE-COMMAND']],
  ])('a rule for %s does not block a session inside a client worktree', async (path, expectedFromSubdirectory) => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: `[settings:x]\npermissions: {allow: [Read], deny: ["Read(${path})"]}\n`,
      '.claude/commands/notes.txt': 'THE-COMMAND',
      'api/key.txt': 'THE-KEY',
    });
    sandbox.runCliChecked('deploy', 'x');
    sandbox.runGit('worktree', 'add', '-q', '.claude/worktrees/w');
    const worktree = sandbox.inDirectory('.claude/worktrees/w');

    expect(await readMarkers(worktree, worktree.path('api/key.txt'))).toEqual(['THE-KEY']);
    expect(await readMarkers(sandbox.inDirectory('api'), sandbox.path('.claude/commands/notes.txt'))).toEqual(
      expectedFromSubdirectory,
    );
    expect(await readMarkers(sandbox, worktree.path('api/key.txt'))).toEqual([]);
  });
});
