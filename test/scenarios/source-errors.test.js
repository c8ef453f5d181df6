import { describe, expect, test } from 'vitest';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const repeatLines = (count, line) => Array.from({ length: count }, (_, index) => line(index)).join('');
const formatProblem = ({ file, line, column, message, hint }) => `${file}:${line}:${column} ${message} ${hint}`;

function getDeployErrors(source) {
  const { code, stdout } = createSandbox({ [SOURCE_PATH]: source }, { git: false }).runCli('deploy', '--json');
  expect(code).toBe(2);
  return JSON.parse(stdout).error.problems.map(formatProblem);
}

describe('error reports', () => {
  test('list all errors, each with its position, excerpt and hint, and no file changes', () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: '[debug]\nDig.\n', 'api/.context.aictx': '[base]\nFine.\n' });
    sandbox.runCliChecked('deploy', 'debug');
    sandbox.write({
      [SOURCE_PATH]: '[debug]\nDig.\n  [comand:debug:x]\nGo.\n[mcp:x]\n{"command" 1}\n',
      'api/.context.aictx': 'Hi',
    });
    const before = sandbox.readAllFiles();
    const { code, stdout, stderr } = sandbox.runCli('deploy');
    expect(code).toBe(2);
    expect(stdout).toBe('');
    expect(stderr).toContain(`.context.aictx:3:3: error: Unknown kind of section "comand".
  3 |   [comand:debug:x]
    |   ^
  Did you mean [command:debug:x]?
.context.aictx:6:12: error:`);
    expect(stderr).toMatch(/^api\/\.context\.aictx:1:1: error:.*3 errors/ms);
    expect(sandbox.readAllFiles()).toEqual(before);
  });

  test('point at the column of an error in a long line', () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: `[mcp:a]\n{"command": "${'x'.repeat(300)}", "args": oops}\n` });
    const [, excerpt, pointer] = sandbox.runCli('deploy').stderr.split('\n');
    expect(excerpt.slice(pointer.indexOf('^'))).toBe('oops}');
  });
});

describe('validation', () => {
  test.each([
    ['text above the first header', '# ok\n  Hello\n[base]\n', /:2:3 .*above the first header/],
    ['a misspelt directive', '[optons]\n', /:1:1 .*Did you mean \[options\]/],
    ['an item without a name', '[skill:debug:]\nx', /:1:1 .*no name/],
    ['too many parts', '[command:debug:git:push]\nx', /:1:1 .*Nest a name with "\/"/],
    ['an empty item', '[command:a]\n\n[base]\n', /:1:1 .*is empty/],
    ['a conflict marker', '[base]\n<<<<<<< HEAD\na\n', /:2:1 .*conflict marker/],
    ['bytes that are not UTF-8', Buffer.from('[base]\ncafé\n', 'latin1'), /:2:4 .*not UTF-8/],
    ['an unclosed fence', '[base]\n```\ncode\n[debug]\nDig.\n', /:2:1 .*header on line 4/],
    ['a fence closed by a later one', '[base]\n```sh\na\n[debug]\n```sh\nb\n```\n', /:2:1 .*header on line 4/],
    ['a duplicate item', '[command:a,b:x]\n1\n[command:b:x]\n2\n', /:3:1 .*twice.*\.context\.aictx:1/],
    ['names that differ in case', '[skill:a:pdf]\n1\n[skill:b:PDF]\n2\n', /:3:1 .*letter case.*aictx:1/],
    ['directories that differ in case', '[command:git/a]\n1\n[command:Git/b]\n2\n', /:3:1 .*letter case.*aictx:1/],
    ['a reserved name', '[rule:hatrack]\nx', /:1:1 .*reserved for hatrack/],
    ['an unknown option', '[options]\ncomit = true\n', /:2:1 .*Did you mean "commit"/],
    ['an invalid boolean', '[options]\ncommit = ture\n', /:2:1 .*Did you mean "true"/],
    ['an invalid memory mode', '[options]\nmemory = none\n', /:2:1 .*copy, empty, shared/],
    ['an invalid budget', '[profile:a]\nbudget = 1.5\n', /:2:1 .*whole number/],
    ['an unknown default', '[debug]\n[options]\ndefault = debgu\n', /:3:1 .*Did you mean "debug"/],
    ['an unknown parent', '[debug]\n[profile:a]\nextends = debgu\n', /:3:1 .*Did you mean "debug"/],
    ['an unknown kind to inherit', '[inherit]\nrecursive: skils\n', /:2:1 .*Did you mean "skill"/],
    ['an exclusion without a name', '[profile:a]\nexclude = mcp\n', /:2:11 .*kind:name/],
    ['a cycle of extends', '[profile:a]\nextends = b\n[profile:b]\nextends = a\n', /:4:1 .*a → b → a/],
    ['a cycle of memory', '[profile:a]\nmemory = b\n[profile:b]\nmemory = a\n', /:4:1 .*a → b → a/],
    ['a base that extends', '[a]\n[profile:base]\nextends = a\n', /:3:1 .*base cannot extend/],
    ['invalid JSON', '[mcp:a]\n\n{"command": "a"\n "args": []}', /:4:2 .*comma expected/],
    ['invalid YAML', '[mcp:a]\ncommand: a\nargs: [b\n', /:3:\d+ .*not valid YAML/],
    ['a body in a fence', '[mcp:a]\n```json\n{"command": "a"}\n```\n', /:2:1 .*Remove the two fence lines/],
    ['a YAML value that JSON lacks', '[settings]\na: !!binary aGk=\n', /:2:4 .*tag/],
    ['a duplicate YAML key', '[mcp:a]\ncommand: a\ncommand: b\n', /:3:1 .*twice/],
    ['a duplicate JSON key', '[settings]\n{"env": {"A": "1"},\n "env": {}}', /:3:2 .*twice/],
    ['a server with a url and no type', '[mcp:a]\nurl: https://a.test\n', /:2:\d+ .*type/],
    ['args that are not a list', '[mcp:a]\ncommand: a\nargs: -v\n', /:3:7 .*list/],
    ['a language server without languages', '[lsp:a]\ncommand: a\n', /:2:1 .*extensionToLanguage/],
    ['a flat hook', '[hook:debug:PreToolUse]\n{"matcher": "Bash", "command": "x"}', /:2:\d+ .*"hooks": ?\[/s],
    ['a misspelt event', '[hook:PreTolUse]\nhooks: [{type: command, command: x}]', /:1:1 .*PreToolUse/],
    [
      'a setting that invalidates the settings file',
      '[settings:review]\npermissions: {allow: Bash}',
      /:2:22 .*whole settings file/,
    ],
    ['a marker that ends its own block', '[base]\n<!-- hatrack:end .context.aictx [base] -->\n', /:1:1 .*marker/],
    ['a source larger than 16 MiB', `[base]\n${'x'.repeat(16 * 2 ** 20)}`, /:1:1 .*limit of 16 MiB/],
    ['JSON deeper than 64 levels', `[settings]\n${'{"a":'.repeat(65)}1${'}'.repeat(65)}`, /:2:\d+ .*limit of 64/],
    [
      'YAML deeper than 64 levels',
      `[settings]\n${repeatLines(65, (depth) => `${' '.repeat(depth)}a:\n`)}`,
      /limit of 64/,
    ],
    ['a recursive YAML alias', '[settings]\na: &a [*a]\n', /:2:1 .*limit of 64/],
    [
      'extends deeper than 32 levels',
      `${repeatLines(33, (index) => `[profile:p${index}]\nextends = p${index + 1}\n`)}[p33]`,
      /limit of 32/,
    ],
    [
      'a huge extends chain, before the rest is parsed,',
      `${repeatLines(5000, (index) => `[profile:p${index}]\nextends = p${index + 1}\n`)}[comand:x]`,
      /:66:1 .*limit of 32/,
    ],
  ])('%s is an error', (_, source, error) => {
    expect(getDeployErrors(source)).toEqual([expect.stringMatching(error)]);
  });

  test('rejects names that are not portable file names', () => {
    const names = ['../../x', '/etc/x', 'a//b', 'a\\b', 'what?', 'NUL', 'com1.x', 'dot.', '.git/x', 'x'.repeat(300)];
    const headers = [...names.map((name) => `command:debug:${name}`), 'skill:a/b', 'agent:..', 'command:../p:x'];
    const errors = getDeployErrors(headers.map((header) => `[${header}]\nx\n`).join(''));
    expect(errors).toEqual(headers.map((_, index) => expect.stringMatching(`:${2 * index + 1}:1 The (profile )?name`)));
  });

  test('accepts input exactly at each limit', () => {
    const chain = `${repeatLines(32, (index) => `[profile:p${index}]\nextends = p${index + 1}\n`)}[command:p32:deep]\nx\n`;
    const yaml = `[settings]\n${repeatLines(64, (depth) => `${' '.repeat(depth)}y:\n`)}`;
    const sandbox = createSandbox({
      [SOURCE_PATH]: `${chain}${yaml}[settings]\n${'{"j":'.repeat(64)}1${'}'.repeat(64)}`,
    });
    sandbox.runCliChecked('deploy', 'p0');
    expect(sandbox.list('.claude/commands')).toEqual(['deep.md']);
    expect(Object.keys(sandbox.readJson('.claude/settings.local.json'))).toEqual(['y', 'j']);
  });

  test('reports suspicious input as warnings, and the deploy succeeds', () => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: `[command:trace]\nGo.\n[hook:SomethingQuiteNew]\nhooks: [{type: command, command: x}]
[exclude]\ncommand:base:trcae\n[base]\n[skill:debug:pdf] # new\n\t[command:debug:x]\n[rule:x](url)\n`,
    });
    const { stderr } = sandbox.runCliChecked('deploy');
    expect(stderr.match(/(?<=aictx:)\d+(?=:\d+: warning)/g)).toEqual(['3', '6', '8', '9']);
    expect(stderr).toContain('Did you mean "command:base:trace"?');
    expect(sandbox.read('CLAUDE.md')).toContain('[skill:debug:pdf] # new');
  });

  test('rejects a personal source that sets commit or is tracked by git', () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: '' });
    sandbox.write({ '.context.local.aictx': '[options]\ncommit = true\n' });
    expect(sandbox.runCli('deploy').stderr).toMatch(/local\.aictx:2:1: error: Only the team's source/);
    sandbox.commit();
    expect(sandbox.runCli('deploy')).toMatchObject({ code: 2, stderr: expect.stringContaining('git rm --cached') });
  });

  test.each([
    ['autoMode: {hard_deny: [a]}', '~/.claude/settings.json'],
    ['permissions: {defaultMode: auto}', '~/.claude/settings.json'],
    ['env: {CLAUDE_CONFIG_DIR: a}', '~/.claude/settings.json'],
    ['sandbox: {network: {allowManagedDomainsOnly: true}}', 'managed settings'],
    ['diffTool: terminal', '/config'],
  ])('rejects the setting %s in a project, and names its valid location', (setting, validLocation) => {
    expect(getDeployErrors(`[settings:x]\n${setting}\n`)).toEqual([expect.stringContaining(validLocation)]);
  });

  test('accepts a required key from another section only if that is in a lower layer of every profile', () => {
    const completeSetting = 'statusLine: {type: command, command: a}\n';
    const partialSetting = 'statusLine: {type: command}\n';
    for (const source of [
      `[settings]\n${partialSetting}[settings:a]\n${completeSetting}`,
      `[settings:a]\n${completeSetting}[settings:a,b]\n${partialSetting}`,
    ])
      expect(getDeployErrors(source)).toEqual([expect.stringContaining('"statusLine.command" is missing')]);
  });
});
