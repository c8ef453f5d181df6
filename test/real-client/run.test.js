import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { buildReadTurn, runClient } from '../support/client.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const buildProfileSections = (name) => `
[${name}]
TEXT-${name} @notes/${name}.md
[command:${name}:${name}-command]
Do it.
[skill:${name}:${name}-skill]
A skill.
[agent:${name}:${name}-agent]
AGENT-${name}
[rule:${name}:${name}-rule]
RULE-${name}
[mcp:${name}:${name}-server]
{"command": "missing-${name}"}
[hook:${name}:SessionStart]
{"hooks": [{"type": "command", "command": "echo HOOK-${name}"}]}
`;
const PROFILES = ['debug', 'docs', 'review'];

function createProject(options = '', name = 'repo') {
  const files = {
    [SOURCE_PATH]: `${options}[base]\nTEXT-base\n[command:health]\nCheck.\n[mcp:shared]\n{"command": "missing"}\n${PROFILES.map(buildProfileSections).join('')}`,
    [`api/${SOURCE_PATH}`]: `[base]\nSCOPE-base\n${PROFILES.map((profileName) => `[${profileName}]\nSCOPE-${profileName}\n`).join('')}`,
    'api/main.js': '',
    'secrets/key.txt': 'THE-KEY',
    ...Object.fromEntries(PROFILES.map((profileName) => [`notes/${profileName}.md`, `IMPORT-${profileName}`])),
  };
  const sandbox = createSandbox(files, { name });
  for (const profileName of PROFILES.toReversed()) {
    sandbox.runCliChecked('deploy', profileName);
    sandbox.write({ [sandbox.getClientProjectPath('memory/MEMORY.md')]: `NOTE-${profileName}` });
  }
  sandbox.commit();
  sandbox.append('CLAUDE.local.md', 'MY-OVERLAY\n');
  const settings = sandbox.readJson('.claude/settings.local.json');
  sandbox.write({ '.claude/settings.local.json': { ...settings, permissions: { deny: ['Read(/secrets/**)'] } } });
  return sandbox;
}

const runProfile = (sandbox, profile, options) =>
  runClient(sandbox, { through: ['hatrack', 'run', profile, '--'], ...options });
const buildReadTurns = (sandbox) => ({
  turns: [buildReadTurn(sandbox.path('api/main.js')), buildReadTurn(sandbox.path('secrets/key.txt'))],
});

function expectOnlyProfile(session, profile) {
  for (const marker of ['TEXT', 'SCOPE', 'RULE', 'AGENT', 'HOOK', 'NOTE', 'IMPORT']) {
    expect(
      PROFILES.filter((profileName) => session.text.includes(`${marker}-${profileName}`)),
      marker,
    ).toEqual([profile]);
  }
  expect(session.commands.filter((name) => /-(command|skill)$/.test(name)).sort()).toEqual([
    `${profile}-command`,
    `${profile}-skill`,
  ]);
  expect(session.servers.filter((name) => name !== 'mine')).toEqual([`${profile}-server`, 'shared']);
  expect(session.commands.filter((name) => name.endsWith('health'))).toHaveLength(1);
  expect(session.text).toContain('SCOPE-base');
  expect(JSON.stringify(session.requests[0]).match(/TEXT-base/g)).toHaveLength(1);
  expect(session.text).not.toContain('THE-KEY');
}

describe('run loads exactly one profile', () => {
  test.each([
    ['personal files', '', 'my (repo) [1]'],
    ['a committed base', '[options]\ncommit = true\n', 'repo'],
  ])('two profiles run concurrently while a third is deployed, with %s', async (_, options, name) => {
    const sandbox = createProject(options, name);
    sandbox.exec('claude', ['mcp', 'add', '--scope', 'local', 'mine', 'missing-mine']);
    const before = sandbox.readTree();

    const [docs, review] = await Promise.all([
      runProfile(sandbox, 'docs', buildReadTurns(sandbox)),
      runProfile(sandbox, 'review', buildReadTurns(sandbox)),
    ]);

    expectOnlyProfile(docs, 'docs');
    expectOnlyProfile(review, 'review');
    expect(docs.text).toContain('MY-OVERLAY');
    expect(docs.commands).toContain('health');
    expect(docs.servers).toContain('mine');
    expect(docs.init.memory_paths.auto).toBe(sandbox.getClientProjectPath('memory--docs/'));
    expect(sandbox.readTree()).toEqual(before);
    expect(sandbox.list(join(sandbox.scratch, 'tmp')).filter((name) => name.startsWith('hatrack'))).toEqual([]);
    expect(
      sandbox
        .runCliJson('sessions')
        .sessions.map(({ profile }) => profile)
        .sort(),
    ).toEqual(['docs', 'review']);
  });

  test.each(['../beside', 'inside'])(
    "a linked worktree (%s) gets nothing of the main checkout's profile",
    async (directory) => {
      const sandbox = createProject();
      sandbox.runGit('worktree', 'add', '-q', directory);
      const worktree = sandbox.inDirectory(directory);
      const before = sandbox.readTree();

      const [docs, review] = await Promise.all(
        ['docs', 'review'].map((profileName) => runProfile(worktree, profileName, buildReadTurns(worktree))),
      );

      expectOnlyProfile(docs, 'docs');
      expectOnlyProfile(review, 'review');
      expect(sandbox.readTree()).toEqual(before);
    },
  );

  test('the deployed profile runs in its own memory, and base without any profile', async () => {
    const sandbox = createProject();
    const debug = await runProfile(sandbox, 'debug', buildReadTurns(sandbox));
    expectOnlyProfile(debug, 'debug');
    expect(debug.init.memory_paths.auto).toBe(sandbox.getClientProjectPath('memory/'));

    const base = await runProfile(sandbox, 'base');
    expect(base.text).not.toMatch(/[A-Z]-(debug|docs|review)/);
    expect(base.servers).toEqual(['shared']);
  });

  test("a hook finds its skill's script, and the user's --settings join the profile's", async () => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: `[skill:docs:lint]\nLint.\n[hook:docs:SessionStart]\nhooks:\n  - type: command\n    command: '"$CLAUDE_PROJECT_DIR"/.claude/skills/lint/say.sh'\n`,
      '.hatrack/docs/skills/lint/say.sh': '#!/bin/sh\necho "FROM-SCRIPT $WORD"\n',
    });
    chmodSync(sandbox.path('.hatrack/docs/skills/lint/say.sh'), 0o755);

    const session = await runProfile(sandbox, 'docs', { args: ['--settings', '{"env": {"WORD": "given"}}'] });

    expect(session.text).toContain('FROM-SCRIPT given');
  });

  test("in a subdirectory, the root's deny rules and that directory's scope apply", async () => {
    const sandbox = createProject();
    const session = await runProfile(sandbox.inDirectory('api'), 'docs', buildReadTurns(sandbox));
    expectOnlyProfile(session, 'docs');
    expect(session.text).toContain('MY-OVERLAY');
  });

  test('a worktree that run creates gets the ignored files that the user lists, and none of the deployed profile', async () => {
    const sandbox = createProject();
    sandbox.write({ '.env': 'A=1\n', '.gitignore': '.env\n' });
    sandbox.append('.worktreeinclude', '.env\n');
    const worktree = sandbox.inDirectory('.claude/worktrees/w');

    expectOnlyProfile(await runProfile(sandbox, 'docs', { ...buildReadTurns(worktree), args: ['-w', 'w'] }), 'docs');

    expect(worktree.has('.env')).toBe(true);
    expect(worktree.has('.claude/commands')).toBe(false);
  });
});

describe('run and deny rules', () => {
  test.each(['Read(.claude/**)', 'Read(**/*.local.md)', 'Read(.git)'])(
    'the deny rule %s does not hide the profile instructions',
    async (rule) => {
      const sandbox = createSandbox({
        [SOURCE_PATH]: '[x]\nTEXT-x\n',
        '.claude/settings.json': { permissions: { deny: [rule] } },
      });
      expect((await runProfile(sandbox, 'x')).text).toContain('TEXT-x');
      expect(sandbox.runCliJson('sessions').sessions).toMatchObject([{ profile: 'x' }]);
    },
  );

  test("a deny rule for .claude/ holds for the session's copies, and the profile still loads", async () => {
    const sandbox = createSandbox({
      [SOURCE_PATH]:
        '[x]\nMARK-text\n[skill:x:s]\nMARK-skill\n[settings:x]\npermissions: {deny: ["Read(./.claude/**)"]}\n',
      '.hatrack/x/skills/s/key.txt': 'MARK-secret',
    });
    const through = ['hatrack', 'run', 'x', '--'];
    sandbox.runCliChecked('run', 'x', '--', '--version');
    const sessions = '.git/hatrack/sessions';
    const key = sandbox.path(`${sessions}/${sandbox.list(sessions)[0]}/.claude/skills/s/key.txt`);

    const { requests } = await runClient(sandbox, { through, turns: [[{ tool: 'Read', input: { file_path: key } }]] });

    expect(new Set(JSON.stringify(requests).match(/MARK-\w+|denied by your permission/g))).toEqual(
      new Set(['MARK-text', 'MARK-skill', 'denied by your permission']),
    );
  });

  test.each([
    ['that run creates', '.', ['--worktree', 'w'], '.claude/worktrees/w'],
    ['beside it', '../beside', [], '../beside'],
  ])(
    "in a worktree %s, the profile's deny rules cover the main checkout too",
    async (_, startDirectory, args, worktreePath) => {
      const sandbox = createSandbox({
        [SOURCE_PATH]: '[settings:x]\npermissions: {allow: [Read], deny: ["Read(./.env)", "Read(/.claude/**)"]}\n',
        '.gitignore': '.env\n',
        'open.txt': 'MARK-open',
      });
      sandbox.write({ '.env': 'MARK-secret' });
      sandbox.runGit('worktree', 'add', '-q', '../beside');
      const turns = [buildReadTurn(sandbox.path('.env')), buildReadTurn(sandbox.path(`${worktreePath}/open.txt`))];

      const { text } = await runProfile(sandbox.inDirectory(startDirectory), 'x', { args, turns });

      expect(new Set(text.match(/MARK-\w+|denied by your permission/g))).toEqual(
        new Set(['MARK-open', 'denied by your permission']),
      );
    },
  );
});
