import { describe, expect, test } from 'vitest';
import { checkHookEntries, checkHookEvent, findHookEvent } from '../../src/claude/schema/hooks.ts';
import { checkLanguageServer } from '../../src/claude/schema/language-servers.ts';
import { checkServer } from '../../src/claude/schema/servers.ts';
import { checkSettings } from '../../src/claude/schema/settings.ts';

const IGNORES_FILE = 'ignore the whole settings file';
const COMMAND_HOOK = { type: 'command', command: 'x' };

function expectSingleIssue(issues, expectedPath, expectedText, isWarning) {
  expect(issues).toHaveLength(1);
  expect(issues[0].path.join('.')).toBe(expectedPath);
  expect(issues[0].isWarning).toBe(isWarning);
  expect(`${issues[0].message} ${issues[0].hint}`).toContain(expectedText);
}

describe('servers', () => {
  test.each([
    { command: 'x', env: { TOKEN: '${TOKEN}' }, description: 'extra keys are fine' },
    { type: 'http', url: '${BASE:-https://example.test}/mcp', headers: { Authorization: 'Bearer ${TOKEN}' } },
  ])('%j is valid', (server) => expect(checkServer(server)).toEqual([]));

  test.each([
    [[], '', 'must be an object, not a list'],
    [{}, '', '"command" is missing'],
    [{ url: 'https://example.test/sse' }, 'url', 'Add "type": "sse"'],
    [{ type: 'htpp', url: 'https://example.test' }, 'type', 'Did you mean "http"?'],
    [{ command: 'x', args: '-v' }, 'args', '["-v"]'],
    [{ command: 'x', env: { PORT: 80 } }, 'env.PORT', 'Write "80", in quotes'],
    [{ mcpServers: { a: { command: 'x' } } }, 'mcpServers', 'Write the entry alone'],
    [{ command: 'x', arg: [] }, 'arg', 'Did you mean "args"?', true],
    [{ command: 'x', disabled: true }, 'disabled', 'would start this server', true],
    [{ type: 'http', url: 'example.test' }, 'url', 'fail to connect', true],
  ])('%j has an issue at "%s"', (server, path, expectedText, isWarning) =>
    expectSingleIssue(checkServer(server), path, expectedText, isWarning),
  );

  test.each([
    [{ command: 'gopls serve' }, 'command', 'arguments in args'],
    [{ extensionToLanguage: { go: 'go' } }, 'extensionToLanguage.go', 'with its dot'],
    [{ extensionToLanguage: {} }, 'extensionToLanguage', 'is empty'],
    [{ arg: [] }, 'arg', 'Did you mean "args"?'],
  ])('a language server with %j has an issue at "%s"', (overrides, path, expectedText) => {
    const server = { command: 'gopls', extensionToLanguage: { '.go': 'go' } };
    expect(checkLanguageServer(server)).toEqual([]);
    expectSingleIssue(checkLanguageServer({ ...server, ...overrides }), path, expectedText);
  });
});

describe('hooks', () => {
  test('a misspelled event is an error, and an unknown event is a warning', () => {
    expect(findHookEvent('pretooluse')).toBe('PreToolUse');
    expect(findHookEvent('PreTool')).toBeUndefined();
    expect(checkHookEvent('Stop')).toEqual([]);
    expectSingleIssue(checkHookEvent('PreTolUse'), '', 'Did you mean "PreToolUse"?');
    expectSingleIssue(checkHookEvent('BeforeLunch'), '', 'SessionStart', true);
  });

  test('the hint for a flat entry shows its nested form', () => {
    const nestedEntry = '{"matcher": "Bash", "hooks": [{"type": "command", "command": "a,\\tb", "timeout": 5}]}';
    expectSingleIssue(
      checkHookEntries('PreToolUse', [{ matcher: 'Bash', command: 'a,\tb', timeout: 5 }]),
      '0',
      nestedEntry,
    );
    expect(checkHookEntries('PreToolUse', [JSON.parse(nestedEntry)])).toEqual([]);
  });

  test('the message states the effect of an invalid entry for its event', () => {
    expectSingleIssue(checkHookEntries('PermissionRequest', [{}]), '0', IGNORES_FILE);
    expectSingleIssue(checkHookEntries('Stop', [{}]), '0', 'skip this hook');
  });

  test.each([
    [{ hooks: [{ command: 'x' }] }, '0.hooks.0', '"type" is missing'],
    [{ hooks: [{ ...COMMAND_HOOK, type: 'comand' }] }, '0.hooks.0.type', 'Did you mean "command"?'],
    [{ hooks: [{ ...COMMAND_HOOK, type: 'constructor' }] }, '0.hooks.0.type', 'must be "command"'],
    [{ hooks: [COMMAND_HOOK, { ...COMMAND_HOOK, timeout: '5' }] }, '0.hooks.1.timeout', 'Write 5, without quotes'],
    [{ matcher: ['Bash'], hooks: [COMMAND_HOOK] }, '0.matcher', 'must be a string'],
    [{ matcher: '*.ts', hooks: [COMMAND_HOOK] }, '0.matcher', 'regular expression', true],
    [{ matchers: 'Bash', hooks: [{ ...COMMAND_HOOK, comment: 'why' }] }, '0.matchers', 'Did you mean "matcher"?', true],
  ])('%j has an issue at "%s"', (entry, path, expectedText, isWarning) => {
    expectSingleIssue(checkHookEntries('Stop', [entry]), path, expectedText, isWarning);
  });
});

describe('settings', () => {
  test('unknown keys and non-string variables are valid', () => {
    expect(checkSettings({ somethingNew: [1], constructor: 1, env: { A: 1, B: true } })).toEqual([]);
  });

  test('all issues are reported together', () => {
    expect(checkSettings({ model: 1, verbose: 1, permissions: { allow: 1, deny: ['bash'] } })).toHaveLength(4);
  });

  test.each([
    [[], '', 'must be an object'],
    [
      { permissions: { allow: 'Bash' } },
      'permissions.allow',
      `${IGNORES_FILE}, including its hooks and possibly its deny rules. Write a list`,
    ],
    [{ permissions: { defaultMode: 'acceptedits' } }, 'permissions.defaultMode', 'Did you mean "acceptEdits"?'],
    [{ permissions: { deny: ['Edit', 'bash(rm *)'] } }, 'permissions.deny.1', 'Did you mean "Bash(rm *)"?'],
    [{ model: null }, 'model', 'leave it out'],
    [{ sandbox: { enabled: 'true' } }, 'sandbox.enabled', 'Write true, without quotes'],
    [{ statusLine: { command: 'x' } }, 'statusLine', 'Add "type": "command"'],
    [{ effortLevel: 'hihg' }, 'effortLevel', 'ignore this setting. Did you mean "high"?'],
    [{ worktree: { location: 1 } }, 'worktree.location', 'ignore this setting'],
    [{ mcpServers: {} }, 'mcpServers', '[mcp:'],
    [{ hooks: { PreToolUse: { hooks: [COMMAND_HOOK] } } }, 'hooks.PreToolUse', IGNORES_FILE],
    [{ hooks: { stop: [] } }, 'hooks.stop', 'Did you mean "Stop"?'],
    [{ hooks: { hooks: { PreToolUse: [{ hooks: [COMMAND_HOOK] }] } } }, 'hooks.hooks.PreToolUse', IGNORES_FILE],
    [{ Stop: [{ hooks: [COMMAND_HOOK] }] }, 'Stop', 'directly under "hooks"'],
    [{ guards: [{ hooks: [COMMAND_HOOK] }] }, 'guards', IGNORES_FILE],
    [{ a: { hooks: { PreToolUse: [{ hooks: [COMMAND_HOOK] }] } } }, 'a.hooks.PreToolUse', IGNORES_FILE],
    [{ permisions: {} }, 'permisions', 'Did you mean "permissions"?', true],
    [{ permissions: { denny: [] } }, 'permissions.denny', 'Did you mean "deny"?', true],
  ])('%j has an issue at "%s"', (value, path, expectedText, isWarning) =>
    expectSingleIssue(checkSettings(value), path, expectedText, isWarning),
  );
});
