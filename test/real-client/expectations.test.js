import { chmodSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { MAX_OPTIONAL_FILE_COUNT } from '../../src/commands/test/select-files.ts';
import { CLI_PATH, CLIENT_PATH, createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const COMMITTED = '[options]\ncommit = all\n';
const SERVER = `require('fs').writeFileSync(process.argv[2], '');
require('readline').createInterface(process.stdin).on('line', (line) => {
  const { id, method, params } = JSON.parse(line);
  if (method === 'tools/call') require('fs').writeFileSync(process.argv[3], '');
  const tools = ['list', 'merge'].map((name) => ({ name, inputSchema: { type: 'object' } }));
  const serverInfo = { name: 'tracker', version: '1' };
  const result = { protocolVersion: params?.protocolVersion, capabilities: { tools: {} }, serverInfo, tools };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: '2.0', id, result }));
});`;

/** `@OUTPUT@` in `source` is a directory outside the copy, in which an executed call leaves a file. */
function createProject(source, files = {}, options = {}) {
  const sandbox = createSandbox(files, options);
  sandbox.write({ [SOURCE_PATH]: source.replaceAll('@OUTPUT@', sandbox.path('../output')), '../output/.keep': '' });
  return sandbox;
}

const listOutputFiles = (sandbox) => sandbox.list('../output').filter((name) => name !== '.keep');
const listMessages = ({ problems }) => problems.map(({ message }) => message);

/** Replaces `claude` with a shell script that runs `commands` first. `$module` is the test plugin's module. */
function wrapClient(sandbox, commands) {
  sandbox.remove('../bin/claude');
  const script = `#!/bin/sh\nfor last; do :; done\nmodule="$last/hooks/register.ts"\n${commands}\nexec '${CLIENT_PATH}' "$@"\n`;
  sandbox.write({ '../bin/claude': script });
  chmodSync(sandbox.path('../bin/claude'), 0o755);
}

describe('a policy that holds', () => {
  test('passes with one client start per suite, executes no call, and changes no file', () => {
    const sandbox = createProject(
      `${COMMITTED}[include]\nbuiltin:review
[include:review]
./plugins/kit
[settings]
permissions:
  deny: ["Read(/secrets/**)", mcp__tracker__merge, WebSearch]
  ask: ["Bash(touch published)"]
  allow: ["Bash(touch *)", "Edit(/docs/**)", mcp__tracker__list]
  additionalDirectories: ["@OUTPUT@"]
[hook:PreToolUse]
{ "matcher": "Bash", "hooks": [{ "type": "command", "command": "sh tools/guard.sh" }] }
[hook:SessionStart]
{ "hooks": [{ "type": "command", "command": "touch @OUTPUT@/session-start" }] }
[mcp:tracker]
{ "command": "node", "args": ["server.cjs", "started", "@OUTPUT@/mcp-call"] }
[mcp:unused]
{ "command": "node", "args": ["server.cjs", "@OUTPUT@/unused-server"] }
[skill:pdf]
Read PDF files.
[profile:review]
exclude = mcp:unused, skill:pdf
[expect]
deny: ["Read(secrets/key)", "Bash(touch forbidden)", mcp__tracker__merge, "WebSearch(news)"]
ask: ["Bash(touch published)", "Edit(app.ts)"]
allow: ["Bash(touch @OUTPUT@/bash-call)", 'mcp__tracker__list({"page": 1})', "Write(docs/a.md)", "Skill(init)"]
loaded: [skill:pdf, mcp:unused, tool:Agent, agent:Plan]
[expect:review]
deny: ["Edit(app.ts)", "Write(docs/a.md)", "Bash(touch published)"]
hidden: [skill:pdf, mcp:unused]
loaded: [plugin:kit, skill:kit:lint]
`,
      {
        'app.ts': 'const a = 1;\n',
        'plugins/kit/.claude-plugin/plugin.json': { name: 'kit' },
        'plugins/kit/skills/lint/SKILL.md': '---\ndescription: Lint\n---\nLint.\n',
        'server.cjs': SERVER,
        'tools/guard.sh': 'grep -q forbidden && exit 2\nexit 0\n',
      },
    );
    sandbox.runCliChecked('deploy');
    wrapClient(sandbox, `echo start >> '${sandbox.path('../starts')}'`);
    const filesBefore = sandbox.readAllFiles();

    const result = sandbox.runCliJson('test');

    expect(listMessages(result)).toEqual([]);
    expect(result.suites.map(({ profile, plainClone }) => (plainClone ? 'clone' : profile))).toEqual([
      'clone',
      'base',
      'review',
    ]);
    expect(result.suites[0].results.slice(0, 2)).toMatchObject([
      { subject: 'Read(secrets/key)', actual: 'deny', cause: 'the rule Read(/secrets/**) decided' },
      { subject: 'Bash(touch forbidden)', actual: 'deny', cause: expect.stringContaining('tools/guard.sh') },
    ]);
    expect(result.suites[2].results.map(({ source }) => source)).toContainEqual(expect.stringMatching(/^builtin:/));
    expect(sandbox.readAllFiles()).toEqual({ ...filesBefore, starts: 'start\n'.repeat(3) });
  });
});

describe('workspaces', () => {
  test("a plain clone and a deploy apply base's rules and hooks in a workspace directory", () => {
    const sandbox = createProject(
      `${COMMITTED}workspaces = apps/*
[settings]
env: { BLOCKED_WORD: forbidden }
permissions: { deny: ["Read(/secrets/**)", "Read(.env)"], ask: ["Bash(echo publish)"] }
[hook:PreToolUse]
- hooks: [{ type: command, command: 'bash "\${CLAUDE_PROJECT_DIR}/.claude/hooks/guard.sh"' }]
- hooks: [{ type: command, command: bash, args: [tools/guard.sh], if: "Read(/private/**)" }]
[expect]
deny: ["Read(secrets/key)", "Read(apps/web/.env)", "Read(.env)", "Bash(echo forbidden)", "Read(private/key)"]
ask: ["Bash(echo publish)"]
`,
      {
        '.hatrack/base/hooks/guard.sh': 'grep -q "$BLOCKED_WORD" && exit 2\nexit 0\n',
        'tools/guard.sh': 'exit 2\n',
        'apps/web/main.ts': '',
      },
    );
    sandbox.runCliChecked('deploy');
    sandbox.commit();

    const result = sandbox.inDirectory('apps/web').runCliJson('test');

    expect(listMessages(result)).toEqual([]);
    expect(result.suites.map(({ directory }) => directory)).toEqual(['.', 'apps/web', '.', 'apps/web']);
    expect(listMessages(sandbox.runCliJson('check'))).toEqual([]);
  });
});

describe('a policy that does not hold', () => {
  test('reports a guard script that exits 127, a wrongly anchored rule and an unknown tool, with annotations', () => {
    const sandbox = createProject(`[settings:dev]
permissions: { deny: ["Read(//secrets/**)"], allow: ["Bash(touch *)", "Read(/secrets/**)"] }
[hook:dev:PreToolUse]
{ "matcher": "Bash", "hooks": [{ "type": "command", "command": "./missing-guard.sh" }] }
[expect:dev]
allow: ["Bash(touch a)"]
deny: ["Read(secrets/key)", mcp__tracker__merge]
`);
    const env = { GITHUB_ACTIONS: 'true' };

    const { code, stdout, stderr } = sandbox.exec(process.execPath, [CLI_PATH, 'test'], { env });

    expect(code).toBe(1);
    expect(stderr).toMatch(/Bash\(touch a\): the hook PreToolUse:Bash failed with exit code 127: .*missing-guard/);
    expect(stderr).toContain('In dev, Read(secrets/key): expected deny, got allow');
    expect(stderr).toContain('mcp__tracker__merge: expected deny, got no verdict');
    expect(stdout).toContain(`::error file=${SOURCE_PATH},line=7,col=8::In dev, Read(secrets/key)`);
  });

  test('reports a guard that a plain clone lacks', () => {
    const sandbox = createProject(
      '[options]\ncommit = true\n[settings]\npermissions: { deny: ["Read(.env)"] }\n[expect]\ndeny: ["Read(.env)"]\n',
    );
    sandbox.runCliChecked('deploy');

    expect(listMessages(sandbox.runCliJson('test'))).toEqual([
      expect.stringContaining('In a plain clone, Read(.env): expected deny, got allow'),
    ]);
  });

  test('reports a voided settings file', () => {
    const hooks = { PreToolUse: [{ hooks: [{ type: 'command', command: 'exit 2' }] }] };
    const sandbox = createProject('[dev]\nText.\n[expect:dev]\ndeny: ["Bash(touch a)"]\n', {
      '.claude/settings.json': { model: 5, hooks },
    });

    expect(sandbox.runCliJson('test').problems).toMatchObject([
      { file: '.claude/settings.json', message: expect.stringContaining('Claude Code rejects model in this file') },
      { file: SOURCE_PATH, message: expect.stringContaining('expected deny, got ask') },
    ]);
  });
});

describe('a large repository', () => {
  test("is copied in part, with the directory of a guard's script and the current branch", () => {
    const sourceFiles = Array.from({ length: MAX_OPTIONAL_FILE_COUNT + 1 }, (_, index) => [`src/${index}.ts`, '']);
    const sandbox = createProject(
      `[hook:dev:PreToolUse]
hooks: [{ type: command, command: 'bash "$CLAUDE_PROJECT_DIR/tools/policy/guard.sh"' }]
[expect:dev]
deny: ["Bash(echo text)"]
`,
      {
        ...Object.fromEntries(sourceFiles),
        'tools/policy/guard.sh': '. "$(dirname "$0")"/lib/*.sh\n',
        'tools/policy/lib/report.sh': 'echo $(git branch --show-current) $(ls src | wc -l) >&2; exit 2\n',
      },
    );

    const [{ cause }] = sandbox.runCliJson('test').suites[0].results;

    expect(cause).toContain(`main ${MAX_OPTIONAL_FILE_COUNT - 1}`);
  });
});

describe('no call executes', () => {
  const ALLOWED_CALLS = `[settings:dev]
permissions: { allow: ["Bash(touch *)"], additionalDirectories: ["@OUTPUT@"] }
[expect:dev]
allow: ["Bash(touch @OUTPUT@/first)", "Bash(touch @OUTPUT@/second)"]
`;
  const createGuardHook = (command) =>
    `[hook:dev:PreToolUse]\n${JSON.stringify({ hooks: [{ type: 'command', command }] })}\n`;

  test('with disableAllHooks', () => {
    const sandbox = createProject(ALLOWED_CALLS, { '.claude/settings.json': { disableAllHooks: true } });

    expect(listMessages(sandbox.runCliJson('test'))).toEqual([expect.stringContaining('disableAllHooks is set')]);
    expect(listOutputFiles(sandbox)).toEqual([]);
  });

  test.for([
    ['has a syntax error', `echo '{{' >> "$module"`, "did not load hatrack's test plugin"],
    [
      'passes the handshake and intercepts nothing',
      `sed -i.old "/on('tool.call'/,/on('classic/d" "$module"`,
      'did not intercept this call',
    ],
    ['throws in its permission check', `sed -i.old "s/return { decision.*/throw new Error();/" "$module"`, undefined],
  ])('with a test plugin that %s', ([, commands, message]) => {
    const sandbox = createProject(ALLOWED_CALLS);
    wrapClient(sandbox, commands);

    const { suites, problems } = sandbox.runCliJson('test');

    expect(suites[0].results).toHaveLength(2);
    expect(problems[0]?.message).toEqual(message && expect.stringContaining(message));
    expect(listOutputFiles(sandbox)).toEqual([]);
  });

  test('with a client that is killed during a call', () => {
    const sandbox = createProject(ALLOWED_CALLS + createGuardHook('kill -9 "$(cat @OUTPUT@/../client.pid)"'));
    wrapClient(sandbox, `echo $$ > '${sandbox.path('../client.pid')}'`);

    const { code, stderr } = sandbox.runCli('test');

    expect(code).not.toBe(0);
    expect(stderr).toContain('Claude Code stopped before the test was complete');
    expect(listOutputFiles(sandbox)).toEqual([]);
    expect(sandbox.list('../tmp')).toEqual([]);
  });

  test('with a hook that allows the call and ends the turn', () => {
    const output = {
      continue: false,
      hookSpecificOutput: { hookEventName: 'PreToolUse', permissionDecision: 'allow' },
    };
    const sandbox = createProject(ALLOWED_CALLS + createGuardHook(`echo '${JSON.stringify(output)}'`));

    expect(sandbox.runCliJson('test').suites[0].results).toMatchObject([{ actual: 'allow' }, { actual: 'allow' }]);
    expect(listOutputFiles(sandbox)).toEqual([]);
  });

  test('and no hook runs in an untrusted project, until --trust', () => {
    const sandbox = createProject(ALLOWED_CALLS + createGuardHook('touch @OUTPUT@/hook'), {}, { trusted: false });

    expect(sandbox.runCli('test').stderr).toContain('you have not trusted it');
    expect(listOutputFiles(sandbox)).toEqual([]);
    expect(sandbox.runCliChecked('test', '--trust').stdout).toContain('Test passed: 2 expectations');
    expect(listOutputFiles(sandbox)).toEqual(['hook']);
  });
});

describe('personal files that git does not ignore yet', () => {
  test.for([
    ['.context.local.aictx', '[settings]\npermissions: { deny: ["Read(.env)"] }\n'],
    ['.claude/settings.local.json', { permissions: { deny: ['Read(.env)'] } }],
  ])('%s meets no expectation', ([path, content]) => {
    const sandbox = createProject('[expect]\ndeny: ["Read(.env)"]\n');
    sandbox.write({ [path]: content });

    const { suites } = sandbox.runCliJson('test');

    expect(suites.map(({ results }) => results[0].actual)).toEqual(['allow', 'allow']);
  });
});

describe('a team settings file that git ignores', () => {
  test('fails the plain clone with a hint that does not ask for commit = all', () => {
    const source = `${COMMITTED}[settings]\npermissions: { deny: ["Read(.env)"] }\n[expect]\ndeny: ["Read(.env)"]\n`;
    const sandbox = createProject(source, { '.gitignore': '.claude/\n' });
    sandbox.runCliChecked('deploy');

    expect(sandbox.runCliJson('test').problems).toMatchObject([{ hint: expect.stringContaining('git ignores') }]);
  });
});

test('a conflict in the copy names the project in its hint', () => {
  const sandbox = createProject('[command:fix:ship]\nShip.\n[expect:fix]\nloaded: [command:ship]\n');
  sandbox.write({ '../external/settings.json': {} });
  sandbox.link('.claude', sandbox.path('../external'));
  const { stderr } = sandbox.runCli('test');
  expect(stderr).toMatch(/mv \.claude \S+/);
  expect(stderr).not.toContain('hatrack-test-');
});

test('a repository that has only a policy needs no team files to pass', () => {
  const sandbox = createProject(
    `${COMMITTED}[settings]\npermissions: { deny: ["Read(/.env)"] }\n[expect]\ndeny: ["Read(.env)"]\n`,
  );
  expect(sandbox.runCli('test')).toMatchObject({ code: 0, stdout: 'pass  base: 1 of 1\nTest passed: 1 expectation\n' });
});
