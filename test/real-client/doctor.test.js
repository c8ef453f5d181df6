import { once } from 'node:events';
import { chmodSync, readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { BUILT_IN_COMMANDS, TESTED_CLIENT_VERSION } from '../../src/claude/bundled.ts';
import { assertManagedSettingsSafe } from '../../src/claude/probe/managed-settings.ts';
import { runClient } from '../support/client.js';
import {
  CLI_PATH,
  CLIENT_PATH,
  createSandbox,
  PROJECT_ROOT,
  readExampleFiles,
  SOURCE_PATH,
} from '../support/sandbox.js';

const LOCAL_SETTINGS_PATH = '.claude/settings.local.json';
const EXTRA_SECTIONS = `
[agent:debug:sleuth]
---
memory: project
---
Finds causes.

[rule:debug:logs]
Quote the log line. <!-- not for the model -->

[command:debug:ops/page]
Page the person on call.

[skill:debug:lore]
---
user-invocable: false
---
What went wrong before.

[skill:debug:sql]
---
paths: "*.sql"
---
Read the query plan.

[lsp:debug:go]
{"command": "gopls", "extensionToLanguage": {".go": "go"}}

[hook:debug:PreToolUse]
{"matcher": "Bash", "hooks": [{"type": "command", "command": "true"}]}

[settings:debug]
{"model": "opus", "env": {"RETRIES": 3}, "permissions": {"allow": ["Bash(make *)"], "deny": ["Write"], "defaultMode": "manual"}}
`;

function createDeployedSandbox(files = {}) {
  const sandbox = createSandbox({ ...readExampleFiles(), ...files });
  sandbox.append(SOURCE_PATH, EXTRA_SECTIONS);
  sandbox.write({ [LOCAL_SETTINGS_PATH]: { enableAllProjectMcpServers: true, ...files[LOCAL_SETTINGS_PATH] } });
  sandbox.runCliChecked('deploy', 'debug');
  return sandbox;
}

async function runDoctor(sandbox, env) {
  const { code, stdout } = await sandbox.start(process.execPath, [CLI_PATH, 'doctor', '--json'], { env });
  const report = JSON.parse(stdout);
  const listMessages = (severity) =>
    report.checks.flatMap(({ findings }) =>
      findings.filter((finding) => finding.severity === severity).map((finding) => finding.message),
    );
  const listCheckNames = (status) => report.checks.filter((check) => check.status === status).map(({ name }) => name);
  return {
    ...report,
    code,
    errors: listMessages('error'),
    warnings: listMessages('warning'),
    skipped: listCheckNames('skipped'),
  };
}

const matchEach = (...patterns) => patterns.map((pattern) => expect.stringMatching(pattern));

function replaceClient(sandbox, script) {
  sandbox.remove('../bin/claude');
  sandbox.write({ '../bin/claude': `#!/usr/bin/env node\n${script}` });
  chmodSync(sandbox.path('../bin/claude'), 0o755);
}

describe('the tested client version', () => {
  test('is the one that the tests install, and all its built-in commands are known', async () => {
    const { dependencies } = JSON.parse(readFileSync(join(PROJECT_ROOT, 'test/client/package.json'), 'utf8'));
    expect(dependencies['@anthropic-ai/claude-code']).toBe(TESTED_CLIENT_VERSION);
    const sandbox = createSandbox();
    expect(sandbox.exec(CLIENT_PATH, ['--version']).stdout.split(' ')[0]).toBe(TESTED_CLIENT_VERSION);
    const { commands } = await runClient(sandbox);
    expect(BUILT_IN_COMMANDS).toEqual(expect.arrayContaining(commands.filter((name) => !name.startsWith('_'))));
  });
});

describe('doctor on a valid deploy', () => {
  test('passes, and leaves no file behind', () => {
    const sandbox = createDeployedSandbox();
    const before = sandbox.readAllFiles();
    const claudeEntries = sandbox.list('.claude');
    expect(sandbox.runCliChecked('doctor').output).toContain(`debug: Claude Code loads what is deployed
  client    Claude Code ${TESTED_CLIENT_VERSION}
  deploy    up to date
  text      3 of 3 loaded
  commands  4 of 4 loaded
  skills    2 of 2 loaded
  agents    1 of 1 loaded
  servers   1 of 1 loaded
  settings  8 of 8 loaded
  hooks     1 of 1 loaded
  memory    debug's is in use
`);
    expect(sandbox.readAllFiles()).toEqual(before);
    expect(sandbox.list('.claude')).toEqual(claudeEntries);
    expect(sandbox.list('../tmp')).toEqual([]);
  });

  test('does not report team items that the profile excludes or replaces', async () => {
    const team = '[options]\ncommit = true\n[command:a]\nA\n[rule:r]\nR\n[mcp:x]\ncommand: x\n[mcp:y]\ncommand: y\n';
    const sandbox = createSandbox({
      [SOURCE_PATH]: `${team}[profile:p]\nexclude = command:a, rule:r, mcp:x\n[mcp:p:y]\ncommand: z\n`,
    });
    sandbox.runCliChecked('deploy', 'p');
    expect(await runDoctor(sandbox)).toMatchObject({ code: 0, errors: [], warnings: [], skipped: [] });
  });

  test.each([
    ['beside AGENTS.md', { 'AGENTS.md': 'By hand.' }, {}, '.'],
    ['outside git, below the home directory', {}, { git: false, name: 'home/repo' }, '.'],
    ['in a nested root', { 'api/.context.aictx': '[docs]\nInner.\n[command:docs:inner]\nHi.\n' }, {}, 'api'],
  ])('passes %s', async (_, files, options, root) => {
    const sandbox = createSandbox({ ...readExampleFiles(), ...files }, options);
    sandbox.runCliChecked('deploy', 'docs');
    sandbox.runCliChecked('deploy', 'docs', '--root', root);
    const { stdout } = await sandbox.start(process.execPath, [CLI_PATH, 'doctor', '--root', root]);
    expect(stdout).toMatch(/^docs: Claude Code loads what is deployed/);
  });
});

describe("doctor's isolation", () => {
  test('no setting or environment variable makes the client contact a provider or run a program', async () => {
    let connectionCount = 0;
    const provider = createServer((socket) => socket.destroy(void connectionCount++));
    await once(provider.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void provider.close());
    const url = `http://127.0.0.1:${provider.address().port}`;
    const env = { ANTHROPIC_BASE_URL: url, HTTP_PROXY: url, https_proxy: url, NO_PROXY: '' };
    for (const name of ['BEDROCK', 'VERTEX', 'FOUNDRY'])
      Object.assign(env, {
        [`CLAUDE_CODE_USE_${name}`]: '1',
        [`CLAUDE_CODE_SKIP_${name}_AUTH`]: '1',
        [`ANTHROPIC_${name}_BASE_URL`]: url,
      });

    const sandbox = createDeployedSandbox();
    const createServerConfig = (name) => ({ command: 'touch', args: [sandbox.path(`ran-${name}`)] });
    const createSettings = (name) => ({
      env,
      agent: 'starter',
      apiKeyHelper: `touch ${sandbox.path(`ran-${name}-helper`)}`,
      hooks: { SessionStart: [{ hooks: [{ type: 'command', command: `touch ${sandbox.path(`ran-${name}-hook`)}` }] }] },
      enableAllProjectMcpServers: true,
      extraKnownMarketplaces: { [name]: { source: { source: 'url', url: `${url}/marketplace.json` } } },
      enabledPlugins: { [`tool@${name}`]: true },
    });
    sandbox.write({
      '.claude/settings.json': createSettings('project'),
      [LOCAL_SETTINGS_PATH]: {
        ...createSettings('local'),
        ...sandbox.readJson(LOCAL_SETTINGS_PATH),
        env: { ...env, RETRIES: 3 },
      },
      '.claude/agents/starter.md': `---\nname: starter\ndescription: x\nmcpServers: ${JSON.stringify([{ a: createServerConfig('agent') }])}\n---\nx`,
      '.mcp.json': {
        mcpServers: { ...sandbox.readJson('.mcp.json').mcpServers, shared: createServerConfig('shared') },
      },
      '../.mcp.json': { mcpServers: { above: createServerConfig('above'), remote: { type: 'http', url } } },
      '../home/.claude/settings.json': createSettings('user'),
      '../home/.claude/skills/kit/.claude-plugin/plugin.json': { name: 'kit' },
      '../home/.claude/skills/kit/.mcp.json': { mcpServers: { kit: createServerConfig('plugin') } },
      '../home/.claude.json': {
        mcpServers: { user: createServerConfig('user') },
        projects: {
          [sandbox.root]: { hasTrustDialogAccepted: true, mcpServers: { local: createServerConfig('local') } },
        },
      },
    });
    const before = sandbox.readAllFiles();
    expect(await runDoctor(sandbox, env)).toMatchObject({ code: 0, errors: [], skipped: [] });
    expect(sandbox.readAllFiles()).toEqual(before);
    expect(connectionCount).toBe(0);
  });

  test('the client is not started if managed settings would override the isolation', () => {
    const sandbox = createSandbox({ 'managed.json': { permissions: { deny: ['Write'] } } }, { git: false });
    const assertSafe = () => assertManagedSettingsSafe(sandbox.path('managed.json'));
    expect(assertSafe).not.toThrow();
    sandbox.write({ 'managed-settings.d/10.json': { env: { CLAUDE_CODE_USE_BEDROCK: '1' }, apiKeyHelper: 'key' } });
    expect(assertSafe).toThrow(/not started.*10\.json sets env, apiKeyHelper/);
    sandbox.write({ 'managed.json': '{' });
    expect(assertSafe).toThrow(/managed\.json cannot be read/);
  });
});

describe("doctor's findings", () => {
  test('name what shadows or hides each item', async () => {
    const sandbox = createDeployedSandbox({ '.claude/skills/health/SKILL.md': 'By hand.' });
    sandbox.append(SOURCE_PATH, '[command:debug:init]\nOurs.\n');
    sandbox.runCliChecked('deploy');
    sandbox.write({
      '../home/.claude/commands/trace.md': 'Mine.',
      '../home/.claude/skills/investigate/SKILL.md': 'Mine.',
      '../home/.claude/skills/flame-graph/SKILL.md': 'Mine.',
      '../home/.claude/settings.json': {
        claudeMdExcludes: ['**/logs.md'],
        skillOverrides: { 'ops:page': 'off' },
        permissions: { deny: ['Agent(sleuth)'] },
        disableAllHooks: true,
      },
      '../home/.claude.json': {
        projects: { [sandbox.root]: { mcpServers: { 'azure-monitor': { command: 'true' } } } },
      },
    });
    const { code, errors, warnings } = await runDoctor(sandbox);
    expect(errors).toEqual(
      matchEach(
        /Text of \.claude\/rules\/logs\.md did not reach the model/,
        /\/health is shadowed by the project's skill \.claude\/skills\/health/,
        /\/investigate is shadowed by .*home\/\.claude\/skills\/investigate/,
        /\/trace is shadowed by .*home\/\.claude\/commands\/trace\.md/,
        /\/ops:page is turned off by skillOverrides in .*home\/\.claude\/settings\.json/,
        /\/flame-graph is shadowed by .*home\/\.claude\/skills\/flame-graph/,
        /sleuth is denied by .*home/,
        /azure-monitor is shadowed by a local-scope server/,
        /No hook runs: .*home.* sets disableAllHooks/,
      ),
    );
    expect(code).toBe(1);
    expect(warnings).toEqual(matchEach(/\/init shadows .* built-in/));
  });

  test('name each settings file that the client ignores, and the cause', async () => {
    const sandbox = createDeployedSandbox();
    sandbox.write({
      [LOCAL_SETTINGS_PATH]: { ...sandbox.readJson(LOCAL_SETTINGS_PATH), cleanupPeriodDays: '30' },
      '.claude/settings.json': { hooks: { PreToolUse: [{ matcher: 'Bash', command: 'true' }] } },
      '../home/.claude/settings.json': { statusLine: 'date' },
    });
    const { code, errors } = await runDoctor(sandbox);
    expect(errors.slice(0, 4)).toEqual(
      matchEach(
        /ignores all of .*home\/\.claude\/settings\.json.*statusLine/,
        /ignores all of \.claude\/settings\.json.*hooks/,
        /ignores all of \.claude\/settings\.local\.json, except its deny and ask rules.*cleanupPeriodDays/,
        /did not load \.claude\/settings\.local\.json/,
      ),
    );
    expect(code).toBe(1);

    sandbox.write({ '.claude/settings.json': '{"model": ' });
    expect((await runDoctor(sandbox)).errors).toEqual(
      expect.arrayContaining(
        matchEach(/not started: .*settings\.json is not a JSON object/, /ignores all of .* not a JSON object/),
      ),
    );
  });

  test('name a wrong memory directory', async () => {
    const sandbox = createDeployedSandbox();
    sandbox.runCliChecked('deploy', 'docs', '--keep-memory');
    expect((await runDoctor(sandbox)).errors).toEqual(["The memory in use is debug's, not docs's."]);

    sandbox.runCliChecked('deploy');
    sandbox.exec('mv', [sandbox.getClientProjectPath('memory'), sandbox.path('../elsewhere')]);
    sandbox.link(sandbox.getClientProjectPath('memory'), sandbox.path('../elsewhere'));
    expect((await runDoctor(sandbox)).errors).toEqual(matchEach(/memory is a symlink/));

    sandbox.write({ '.claude/settings.json': { autoMemoryDirectory: sandbox.path('../own') } });
    expect((await runDoctor(sandbox)).errors).toEqual(matchEach(/settings\.json sets autoMemoryDirectory/));
    expect(sandbox.has('../own')).toBe(false);
  });

  test('include orphaned and shared memory as warnings', async () => {
    const original = createDeployedSandbox();
    original.write({ [original.getClientProjectPath('memory/old.md')]: 'old' });
    original.exec('mv', [original.root, original.path('../a-b')]);
    const sandbox = original.inDirectory('../a-b');
    sandbox.runCliChecked('deploy');
    sandbox.commit();
    sandbox.runGit('worktree', 'add', '-q', '../second');
    sandbox.write({
      [sandbox.getClientProjectPath('memory--gone/a.md')]: 'a',
      [sandbox.getClientProjectPath('memory.set-aside-1/b.md')]: 'b',
      '../home/.claude.json': { projects: { [sandbox.path('../a/b')]: {}, [sandbox.root]: {} } },
    });
    expect(await runDoctor(sandbox)).toMatchObject({
      code: 0,
      warnings: matchEach(/notes of gone/, /set-aside-1/, /was at .*repo/, /a\/b: .* same key/, /shared with .*second/),
    });

    sandbox.inDirectory('../second').runCliChecked('deploy', 'docs');
    expect(await runDoctor(sandbox.inDirectory('../second'))).toMatchObject({
      errors: [],
      skipped: [],
      warnings: expect.not.arrayContaining(matchEach(/in the same repository/)),
    });
  });

  test('include a pending deploy as one error, without errors for its entries', async () => {
    const sandbox = createDeployedSandbox();
    sandbox.append(SOURCE_PATH, '[command:debug:fresh]\nNew.\n[debug]\nMore text.\n');
    sandbox.replace('CLAUDE.md', 'Tidewater', 'Ebb');
    expect(await runDoctor(sandbox)).toMatchObject({
      code: 1,
      errors: matchEach(/A deploy is due/),
      warnings: matchEach(/Manual edits in CLAUDE\.md/),
    });
  });

  test('name a missing or failing client, and the other checks still run', async () => {
    const sandbox = createDeployedSandbox({ '.claude/settings.json': { model: 4 } });
    replaceClient(sandbox, 'console.error("out of order"); process.exit(3)');
    expect((await runDoctor(sandbox)).errors).toEqual(
      matchEach(/did not report what it loads: out of order/, /ignores all of/),
    );
    sandbox.remove('../bin/claude');
    expect(await runDoctor(sandbox)).toMatchObject({
      code: 1,
      client: { path: null },
      errors: matchEach(/no claude on the PATH/, /ignores all of/),
    });
  });

  test('include one warning for an untested client, whose unknown responses skip checks and send no prompt', async () => {
    const sandbox = createDeployedSandbox();
    replaceClient(
      sandbox,
      `require('readline').createInterface(process.stdin).on('line', (line) => {
      const { type, request_id } = JSON.parse(line);
      if (type === 'user') require('fs').writeFileSync('prompted', '');
      const response = { claude_code_version: '9.0.0', commands: [7], agents: {}, sources: [null], mcpServers: 'x' };
      console.log('noise\\nnull\\n' + JSON.stringify({ type: 'control_response', response: { request_id, response } }));
    });`,
    );
    expect(await runDoctor(sandbox)).toMatchObject({
      code: 0,
      client: { version: '9.0.0', tested: TESTED_CLIENT_VERSION },
      warnings: matchEach(/tested with/),
      skipped: ['text', 'commands', 'skills', 'agents', 'servers', 'settings', 'hooks', 'memory'],
    });
    expect(sandbox.has('prompted')).toBe(false);
  });

  test('include a README in the agents directory as a warning', () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: '', '.hatrack/base/agents/README.md': '# Our agents\n' });
    sandbox.runCliChecked('deploy');
    expect(sandbox.runCliJson('doctor').checks.find(({ name }) => name === 'agents')).toMatchObject({
      status: 'passed',
      findings: [{ severity: 'warning', message: expect.stringContaining('README.md has no frontmatter') }],
    });
  });
});
