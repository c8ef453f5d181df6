import { chmodSync, statSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { createRemote } from '../support/remote.js';
import { createSandbox, readExampleFiles, SOURCE_PATH } from '../support/sandbox.js';

const TRACE_COMMAND_PATH = '.claude/commands/trace.md';
const LOCAL_SETTINGS_PATH = '.claude/settings.local.json';

function createDeployedSandbox(files, profile = 'debug') {
  const sandbox = createSandbox(files);
  sandbox.runCliChecked('deploy', profile);
  return sandbox;
}

/** Runs `absorb`, and asserts that a subsequent `deploy --force` changes no file. */
function absorbAndVerify(sandbox) {
  sandbox.runCliChecked('absorb');
  const files = sandbox.readTree();
  sandbox.runCliChecked('deploy', '--force');
  expect(sandbox.readTree()).toEqual(files);
}

function expectAbsorbRefusal(sandbox, reason) {
  const before = sandbox.readAllFiles();
  const { code, stderr } = sandbox.runCli('absorb');
  expect(stderr.replace(/\s+/g, ' ')).toMatch(reason);
  expect(code).toBe(1);
  expect(sandbox.readAllFiles()).toEqual(before);
}

const PDF_SKILL_PATH = '.claude/skills/pdf/SKILL.md';

function createSandboxWithRemote() {
  const sandbox = createSandbox({ [SOURCE_PATH]: '[docs]\nD\n[plan]\nP\n' });
  sandbox.runGit('config', '--global', 'protocol.file.allow', 'always');
  const { address } = createRemote(sandbox, { 'skills/pdf/SKILL.md': 'PDF\n', 'skills/pdf/ref.md': 'Ref.\n' });
  return { sandbox, address };
}

describe('absorbing manual edits', () => {
  test('unblocks a switch, and the edit survives switching back', () => {
    const sandbox = createDeployedSandbox(readExampleFiles());
    sandbox.append(TRACE_COMMAND_PATH, 'Name the slowest hop.\n');
    expect(sandbox.runCli('deploy', 'docs')).toMatchObject({ code: 1, stderr: expect.stringContaining('absorb') });
    expect(sandbox.runCliChecked('absorb').stdout).toContain('[command:debug:trace] at .context.aictx:');
    expect(sandbox.read(SOURCE_PATH)).toBe(
      readExampleFiles()[SOURCE_PATH].replace('time goes.\n', '$&Name the slowest hop.\n'),
    );
    sandbox.runCliChecked('deploy', 'docs');
    sandbox.runCliChecked('deploy', 'debug');
    expect(sandbox.read(TRACE_COMMAND_PATH)).toMatch(/\nName the slowest hop\.\n$/);
  });

  test("preserves the source's byte order mark, line endings and missing final newline, and escapes a header", () => {
    const sandbox = createDeployedSandbox({
      [SOURCE_PATH]: '\uFEFF[ Debug ]\r\n\r\nDig.\r\n \r\n[command:trace]\r\nGo.',
    });
    sandbox.replace('CLAUDE.local.md', 'Dig.', 'Dig.\n[docs]\n```\n[docs]\n```');
    sandbox.append(TRACE_COMMAND_PATH, 'On.\n');
    absorbAndVerify(sandbox);
    expect(sandbox.read(SOURCE_PATH)).toBe(
      '\uFEFF[ Debug ]\r\n\r\nDig.\r\n\\[docs]\r\n```\r\n[docs]\r\n```\r\n \r\n[command:trace]\r\nGo.\r\nOn.',
    );
  });

  test('writes each edit to its own source file, without generated content', () => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: '[include]\nmore.aictx\n',
      'more.aictx': '[skill:debug:s]\nDraw.\n',
      'api/.context.aictx': '[base]\nSee @./a.md\n',
      '.hatrack/debug/skills/s/run.sh': 'true\n',
      '.hatrack/debug/agents/a.md': '\uFEFFAct.\r\n',
    });
    sandbox.write({ '.context.local.aictx': '[base]\nMine.\n' });
    chmodSync(sandbox.path('.hatrack/debug/skills/s/run.sh'), 0o755);
    sandbox.runCliChecked('deploy', 'debug');
    for (const path of ['skills/s/SKILL.md', 'skills/s/run.sh', 'agents/a.md'])
      sandbox.append(`.claude/${path}`, 'more\n');
    sandbox.replace('api/.claude/rules/hatrack-scope.md', 'a.md', 'a.md and @../../../docs/b.md');
    sandbox.replace('CLAUDE.local.md', 'Mine.', 'All mine.');
    absorbAndVerify(sandbox);
    expect(sandbox.read('more.aictx')).toBe('[skill:debug:s]\nDraw.\nmore\n');
    expect(sandbox.read('api/.context.aictx')).toBe('[base]\nSee @./a.md and @../docs/b.md\n');
    expect(sandbox.read('.context.local.aictx')).toBe('[base]\nAll mine.\n');
    expect(sandbox.read('.hatrack/debug/agents/a.md')).toBe('\uFEFFAct.\r\nmore\n');
    expect(sandbox.read('.hatrack/debug/skills/s/run.sh')).toBe('true\nmore\n');
    expect(statSync(sandbox.path('.hatrack/debug/skills/s/run.sh')).mode & 0o100).toBe(0o100);
  });

  test('preserves the notation, layout and comments of servers, hooks and settings', () => {
    const source = `[mcp:debug:json]\n# Ours\n{ "command":"old-a",\n     "args": [ "-v" ] }
[mcp:debug:yaml]\ncommand:   old-b   # pinned\nenv:\n    A: '1'
[hook:debug:PostToolUse]\n# First\n- hooks:\n  - type: command # kind\n    command: old-c\n# Second\n- matcher: x\n  hooks: [ {type: command, command: old-d} ]
[settings:debug]\nenv: { A: old-e }\n`;
    const sandbox = createDeployedSandbox({ [SOURCE_PATH]: source });
    for (const path of ['.mcp.json', LOCAL_SETTINGS_PATH])
      sandbox.write({ [path]: sandbox.read(path).replaceAll('old-', 'new-') });
    absorbAndVerify(sandbox);
    expect(sandbox.read(SOURCE_PATH)).toBe(source.replaceAll('old-', 'new-'));
  });

  test('absorbs edits to a team file and a local-scope server, and updates the lock', () => {
    const sandbox = createDeployedSandbox({
      [SOURCE_PATH]:
        '[options]\ncommit = true\n[command:trace]\nGo.\n[mcp:ours]\ncommand: a\n[mcp:debug:mine]\ncommand: old\n',
    });
    sandbox.commit();
    sandbox.append(TRACE_COMMAND_PATH, 'On.\n');
    sandbox.replace(`${sandbox.home}/.claude.json`, '"old"', '"new"');
    absorbAndVerify(sandbox);
    expect(sandbox.read(SOURCE_PATH)).toMatch(/Go\.\nOn\.\n.*command: new\n$/s);
    sandbox.commit();
    expect(sandbox.clone('teammate').runCli('check').code).toBe(0);
  });

  test('absorbs only the selected path, and writes nothing in a dry run', () => {
    const sandbox = createDeployedSandbox({ [SOURCE_PATH]: '[debug]\nDig.\n[command:trace]\nGo.\n' });
    sandbox.append(TRACE_COMMAND_PATH, 'On.\n');
    sandbox.replace('CLAUDE.local.md', 'Dig.', 'Dig deep.');
    const before = sandbox.readAllFiles();
    expect(sandbox.runCliJson('absorb', '--dry-run').absorbed).toHaveLength(2);
    expect(sandbox.readAllFiles()).toEqual(before);
    sandbox.inDirectory('.claude').runCliChecked('absorb', 'commands/trace.md');
    expect(sandbox.read(SOURCE_PATH)).toBe('[debug]\nDig.\n[command:trace]\nGo.\nOn.\n');
    expect(sandbox.read('CLAUDE.local.md')).toContain('Dig deep.');
    expect(sandbox.runCli('absorb', SOURCE_PATH).code).toBe(2);
  });

  test('does not deploy an unrelated source change', () => {
    const sandbox = createDeployedSandbox({ [SOURCE_PATH]: '[debug]\nDig.\n[command:trace]\nGo.\n' });
    sandbox.append(TRACE_COMMAND_PATH, 'On.\n');
    sandbox.replace(SOURCE_PATH, 'Dig.', 'Dig.\nDeeper.');
    sandbox.runCliChecked('absorb');
    expect(sandbox.read('CLAUDE.local.md')).not.toContain('Deeper.');
    sandbox.runCliChecked('deploy');
    expect(sandbox.read('CLAUDE.local.md')).toContain('Deeper.');
    expect(sandbox.read(SOURCE_PATH)).toBe('[debug]\nDig.\nDeeper.\n[command:trace]\nGo.\nOn.\n');
  });

  test('merges an edit with a source change in text, a server and a hook, and can be undone', () => {
    const buildSource = (first, second) => `[debug]\n${first}\n${second}\n[command:debug:trace]\n${first}\n${second}
[mcp:debug:a]\ncommand: ${first}\nargs: [${second}]\n[hook:debug:Stop]\nhooks: [{type: command, command: ${first}, statusMessage: ${second}}]\n`;
    const sandbox = createSandbox();
    sandbox.write({ '.context.local.aictx': buildSource('alpha', 'beta') });
    sandbox.runCliChecked('deploy', 'debug');
    for (const path of ['CLAUDE.local.md', TRACE_COMMAND_PATH, '.mcp.json', LOCAL_SETTINGS_PATH])
      sandbox.replace(path, 'alpha', 'edited');
    sandbox.write({ '.context.local.aictx': buildSource('alpha', 'changed') });
    const before = sandbox.readTree();
    expect(sandbox.runCli('deploy').stderr).toContain(`hatrack absorb ${TRACE_COMMAND_PATH}`);
    sandbox.runCliChecked('absorb');
    sandbox.runCliChecked('undo');
    expect(sandbox.readTree()).toEqual(before);
    absorbAndVerify(sandbox);
    expect(sandbox.read('.context.local.aictx')).toBe(buildSource('edited', 'changed'));
    expect(sandbox.read(TRACE_COMMAND_PATH)).toBe('edited\nchanged\n');
  });

  test.each(['.claude/settings.json', LOCAL_SETTINGS_PATH])(
    'with commit = all, applies an edit of a guard in %s to both settings files',
    (path) => {
      const source = '[options]\ncommit = all\n[hook:PreToolUse]\nhooks: [{type: command, command: old-a}]\n';
      const unmanagedHook = { hooks: [{ type: 'command', command: 'own' }] };
      const sandbox = createDeployedSandbox(
        { [SOURCE_PATH]: source, '.claude/settings.json': { hooks: { PreToolUse: [unmanagedHook] } } },
        'base',
      );
      sandbox.commit();
      sandbox.write({ [path]: sandbox.read(path).replaceAll('old-', 'new-') });
      absorbAndVerify(sandbox);
      expect(sandbox.read(SOURCE_PATH)).toBe(source.replaceAll('old-', 'new-'));
      expect(sandbox.readJson('.claude/settings.json').hooks.PreToolUse).toEqual([
        unmanagedHook,
        ...sandbox.readJson(LOCAL_SETTINGS_PATH).hooks.PreToolUse,
      ]);
      sandbox.runCliChecked('check');
    },
  );
});

describe('rejected edits', () => {
  test.each([
    [
      'a token that replaces its variable',
      (sandbox) => sandbox.replace('.mcp.json', '${AZURE_TOKEN}', 'hunter2'),
      /secret/,
    ],
    ['a token in prose', (sandbox) => sandbox.append(TRACE_COMMAND_PATH, `ghp_${'a1B2c3'.repeat(6)}\n`), /secret/],
    [
      'a server that the client would drop',
      (sandbox) => sandbox.replace('.mcp.json', '"command"', '"url"'),
      /break the source/,
    ],
    ['an unclosed code fence', (sandbox) => sandbox.append(TRACE_COMMAND_PATH, '```\n'), /fence/],
    ['the generated title', (sandbox) => sandbox.replace('CLAUDE.local.md', 'profile: debug', 'x'), /generates/],
    ['a removed file', (sandbox) => sandbox.remove(TRACE_COMMAND_PATH), /\[command:debug:trace\] .* was removed/],
    ['bytes that are not text', (sandbox) => sandbox.append(TRACE_COMMAND_PATH, Buffer.from([0xff])), /not UTF-8/],
    [
      'an edit to a line that changed in the source too',
      (sandbox) => {
        sandbox.replace(TRACE_COMMAND_PATH, 'time goes.', 'time flies.');
        sandbox.replace(SOURCE_PATH, 'time goes.', 'time went.');
      },
      /changed too/,
    ],
  ])('rejects %s, and still absorbs other edits', (_, applyEdit, reason) => {
    const sandbox = createDeployedSandbox(readExampleFiles());
    sandbox.append('.claude/commands/health.md', 'Fine by itself.\n');
    applyEdit(sandbox);
    expect(sandbox.runCliJson('absorb')).toMatchObject({
      absorbed: [{ path: '.claude/commands/health.md' }],
      left: [expect.stringMatching(reason)],
    });
    expect(sandbox.read(SOURCE_PATH)).toContain('Fine by itself.');
    expectAbsorbRefusal(sandbox, reason);
  });

  test('rejects an edit to a hook that two sections define', () => {
    const body = 'hooks: [{type: command, command: old}]\n';
    const sandbox = createDeployedSandbox({ [SOURCE_PATH]: `[hook:Stop]\n${body}[hook:debug:Stop]\n${body}` });
    sandbox.replace(LOCAL_SETTINGS_PATH, 'old', 'new');
    expectAbsorbRefusal(sandbox, /exactly this edit/);
  });

  test('rejects an edit that would remove a YAML anchor', () => {
    const sandbox = createDeployedSandbox({ [SOURCE_PATH]: '[mcp:debug:a]\nenv: {A: &name x}\ncommand: *name\n' });
    sandbox.write({ '.mcp.json': { mcpServers: { a: { command: 'x' } } } });
    expectAbsorbRefusal(sandbox, /anchors/);
  });
});

describe('included items', () => {
  test('patches an edited item of a package, without modifying the package', () => {
    const sandbox = createDeployedSandbox({
      [SOURCE_PATH]: '[include]\nnpm:hats\n',
      'package-lock.json': { packages: { 'node_modules/hats': { version: '1.0.0' } } },
      'node_modules/hats/package.json': { name: 'hats', version: '1.0.0' },
      'node_modules/hats/.context.aictx': '[debug]\nDig.\n[command:debug:trace]\nGo.\n',
      'node_modules/hats/.hatrack/debug/skills/s/SKILL.md': 'Draw.\n',
      'node_modules/hats/.hatrack/debug/skills/s/run.sh': 'true\n',
      '.gitignore': 'node_modules\n',
    });
    const installed = sandbox.readTree('node_modules');
    for (const path of [TRACE_COMMAND_PATH, '.claude/skills/s/run.sh']) sandbox.append(path, 'On.\n');
    absorbAndVerify(sandbox);
    expect(Object.keys(sandbox.readTree('.hatrack/.patches'))).toEqual([
      expect.stringMatching(/^npm-hats-\w{8}\/\.context\.aictx\.patch$/),
      expect.stringMatching(/\/\.hatrack\/debug\/skills\/s\/run\.sh\.patch$/),
    ]);
    expect(sandbox.readTree('node_modules')).toEqual(installed);
    sandbox.replace('CLAUDE.local.md', 'Dig.', 'Dig deep.');
    expectAbsorbRefusal(sandbox, /comes from npm:hats/);
  });

  test.each(['.context.local.aictx', '../home/.config/hatrack/.context.aictx'])(
    'writes edits to the items of %s and of its built-in include to that source',
    (path) => {
      const sandbox = createSandbox();
      sandbox.write({ [path]: '[include]\nbuiltin:review\n[command:review:mine]\nMine.\n' });
      sandbox.runCliChecked('deploy', 'review');
      const builtIn = sandbox.list('.claude/commands').find((name) => name !== 'mine.md');
      sandbox.append(`.claude/commands/${builtIn}`, 'Theirs, changed.\n');
      sandbox.append('.claude/commands/mine.md', 'Changed.\n');
      absorbAndVerify(sandbox);
      expect(sandbox.read(path)).toMatch(/Mine\.\nChanged\.\n\n\[command:review:.*Theirs, changed\.\n$/s);
      expect(sandbox.getGitStatus()).toBe('');
    },
  );

  test.each(['.', '../second'])('in %s, an edited skill of a personal include gets a personal patch', (directory) => {
    const { sandbox: main, address } = createSandboxWithRemote();
    main.runGit('worktree', 'add', '-q', '../second');
    main.runCliChecked('add', address, '-p', 'docs', '--local');
    const sandbox = main.inDirectory(directory);
    sandbox.runCliChecked('deploy', 'docs');
    sandbox.append(PDF_SKILL_PATH, 'MINE\n');
    absorbAndVerify(sandbox);
    expect(Object.values(main.readTree('.hatrack.local/.patches'))).toEqual([expect.stringContaining(' PDF\n+MINE\n')]);
    sandbox.runCliChecked('deploy', 'plan');
    sandbox.runCliChecked('deploy', 'docs');
    expect(sandbox.read(PDF_SKILL_PATH)).toBe('PDF\nMINE\n');
    expect(sandbox.getGitStatus()).toBe('');
    expect(main.getGitStatus()).toBe('');
  });

  test('writes the edit to the source whose copy of a skill is deployed', () => {
    const { sandbox, address } = createSandboxWithRemote();
    sandbox.runCliChecked('add', address, '-p', 'mine', '--user');
    sandbox.runCliChecked('add', address, '-p', 'docs');
    sandbox.commit();
    for (const [profile, itemDirectory] of [
      ['mine', '../home/.config/hatrack/.hatrack'],
      ['docs', '.hatrack'],
    ]) {
      sandbox.runCliChecked('deploy', profile);
      sandbox.append(PDF_SKILL_PATH, `${profile}\n`);
      absorbAndVerify(sandbox);
      expect(Object.values(sandbox.readTree(`${itemDirectory}/.patches`))).toEqual([
        expect.stringContaining(`@@ -1,1 +1,2 @@\n PDF\n+${profile}\n`),
      ]);
    }
  });

  test('applies the edit to both profiles that include a skill', () => {
    const sandbox = createDeployedSandbox({
      [SOURCE_PATH]: '[include:docs,debug]\nnpm:hats\n',
      'package-lock.json': { packages: { 'node_modules/hats': { version: '1.0.0' } } },
      'node_modules/hats/package.json': { name: 'hats', version: '1.0.0' },
      'node_modules/hats/skills/pdf/SKILL.md': 'PDF\n',
      '.gitignore': 'node_modules\n',
    });
    sandbox.append(PDF_SKILL_PATH, 'MINE\n');
    absorbAndVerify(sandbox);
    sandbox.runCliChecked('deploy', 'docs');
    expect(sandbox.read(PDF_SKILL_PATH)).toBe('PDF\nMINE\n');
  });
});
