import { describe, expect, test } from 'vitest';
import {
  CONDITION_EVENTS,
  EVENTS_WITHOUT_MATCHER,
  findIneffectiveHooks,
  findIneffectiveSettings,
  UNSUPPORTED_HOOK_TYPES,
} from '../../src/claude/schema/ineffective-settings.ts';
import { KNOWN_TOOLS } from '../../src/claude/schema/tool-names.ts';
import { buildReadTurn, runClient } from '../support/client.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const SETTINGS_PATH = '.claude/settings.local.json';
const isRejectedRule = (rule) => findIneffectiveSettings({ permissions: { deny: [rule] } }).length > 0;
const buildTouchHook = (name, fields) => ({ type: 'command', command: `touch ran-${name}`, ...fields });

async function readDebugLog(settings, { args = [], turns } = {}) {
  const sandbox = createSandbox({ [SETTINGS_PATH]: settings });
  await runClient(sandbox, { turns, args: ['--debug-file', sandbox.path('../debug.log'), ...args] });
  return sandbox.read('../debug.log');
}

describe('the forms that hatrack rejects have no effect in the client', () => {
  test('rules for which the client logs a warning', async () => {
    const rules = [
      ...KNOWN_TOOLS,
      ...['Write(./p/**)', 'MultiEdit(p)', 'NotebookEdit(p)', 'NotebookRead(p)', 'Glob(p)', 'LS(p)', 'Edit(p)'],
      ...['Bash(git:* push)', 'Bash(git * x:*)', 'Bash(command:rm *)', 'Read(file_path:a)', 'Write(content:a)'],
      ...['Edit(file_path:a)', 'NotebookEdit(notebook_path:a)', 'Glob(path:a)', 'Grep(path:a)', 'Write(*)'],
      ...['Bsh', 'MultiEdit', 'WebSearch(a)', 'Bash (rm *)', ' Bash', 'Bash, Edit', 'mcp__a__b', 'Task(x)'],
    ];
    const log = await readDebugLog({ permissions: { deny: rules } });
    const hasWarning = (rule) => log.includes(`deny rule "${rule}" `) || log.includes(`.json): ${rule} `);
    expect(rules.filter(isRejectedRule)).toEqual(rules.filter(hasWarning));
  });

  test('path rules that do not keep a file from being searched', async () => {
    const rules = ['Grep(./d0/**)', 'Read(./d1/**)', 'Read($PWD/d2/**)'];
    const files = Object.fromEntries(rules.map((_, index) => [`d${index}/a.txt`, `MARK-${index}`]));
    const sandbox = createSandbox({ ...files, [SETTINGS_PATH]: { permissions: { deny: ['Bash', ...rules] } } });
    const turns = rules.map((_, index) => [
      { tool: 'Grep', input: { pattern: 'MARK', path: sandbox.path(`d${index}`), output_mode: 'content' } },
    ]);
    const { text } = await runClient(sandbox, { turns });
    expect(rules.filter(isRejectedRule)).toEqual(rules.filter((_, index) => text.includes(`MARK-${index}`)));
  });

  test('matchers and conditions', async () => {
    const conditions = ['Read(p/**)', 'Read', '', 'read', 'Read|Edit', 'Read(p/**)|Edit(p/**)', 'Read(p/**', '*'];
    const matchers = ['Read', 'Read, Edit', 'Read|MultiEdit', 'R.*', 'Read(p/**)', 'Read(p/a)', 'read', 'Read Edit'];
    const cases = [
      ...conditions.map((condition) => ['PreToolUse', undefined, condition]),
      ...['Skill', 'Skill(ship)', 'Agent', 'Agent(Explore)'].map((condition) => ['PreToolUse', undefined, condition]),
      ...matchers.map((matcher) => ['PreToolUse', matcher]),
      ...['SessionStart', 'Stop', 'PostToolBatch', 'PostToolUse'].map((event) => [event, undefined, 'Read']),
    ].map(([event, matcher, condition], index) => ({
      event,
      index,
      entry: { matcher, hooks: [buildTouchHook(index, { if: condition })] },
    }));
    const hooks = Object.fromEntries(
      EVENTS_WITHOUT_MATCHER.map((event) => [event, [{ matcher: 'Absent', hooks: [buildTouchHook(event)] }]]),
    );
    for (const { event, entry } of cases) hooks[event] = [...(hooks[event] ?? []), entry];
    const sandbox = createSandbox({ 'p/a': 'a', '.claude/skills/ship/SKILL.md': 'Ship.', [SETTINGS_PATH]: { hooks } });
    const namedCalls = [
      { tool: 'Skill', input: { skill: 'ship' } },
      { tool: 'Agent', input: { subagent_type: 'Explore', description: 'Search', prompt: 'Search.' } },
    ];
    await runClient(sandbox, { turns: [buildReadTurn(sandbox.path('p/a')), namedCalls] });
    expect(cases.filter(({ event, entry }) => findIneffectiveHooks(event, [entry]).length === 0)).toEqual(
      cases.filter(({ index }) => sandbox.has(`ran-${index}`)),
    );
    expect(EVENTS_WITHOUT_MATCHER.filter((event) => sandbox.has(`ran-${event}`))).toEqual(EVENTS_WITHOUT_MATCHER);
  });

  test('a condition on an event that the schema does not list for it', async () => {
    const { text } = await runClient(createSandbox(), { prompt: '/update-config nothing' });
    expect(/Use this field on (.*?)\./.exec(text)[1].split(/, (?:or )?/)).toEqual(CONDITION_EVENTS);
  });

  test('hook types that an event does not support', async () => {
    const fields = { prompt: 'Check.', url: 'http://127.0.0.1:1/', server: 'absent', tool: 'absent' };
    const unsupportedTypes = [...UNSUPPORTED_HOOK_TYPES].filter(([event]) => event !== 'SessionEnd');
    const hooks = Object.fromEntries(
      unsupportedTypes.map(([event, types]) => [event, [{ hooks: types.map((type) => ({ type, ...fields })) }]]),
    );
    const turns = [[{ tool: 'Bash', input: { command: 'touch a' } }]];
    const log = await readDebugLog({ hooks }, { turns, args: ['--init'] });
    for (const [event, types] of unsupportedTypes)
      for (const type of types)
        expect.soft(log).toMatch(new RegExp(`${type}(-type)? hooks are not \\w+ for (the ')?${event}`, 'i'));
  });
});

describe('an ineffective form', () => {
  const settings = { permissions: { deny: ['Write(./p/**)', 'WebFetch'] } };
  const settingsSection = `[settings:base]\n${JSON.stringify(settings)}\n`;
  const hookEntry = { hooks: [buildTouchHook('a', { if: 'Bash' })] };

  test.each([
    [settingsSection, 'Write "Edit(./p/**)"'],
    [`[hook:base:SessionStart]\n${JSON.stringify(hookEntry)}\n`, 'Remove "if"'],
  ])('in a source is an error with the form that works: %s', (source, hint) => {
    const result = createSandbox({ [SOURCE_PATH]: source }).runCli('deploy');
    expect(result).toMatchObject({ code: 2, stderr: expect.stringContaining(hint) });
  });

  test('in a package, a plugin or unmanaged settings does not block deploy or run', () => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: '[include]\nnpm:policy\n./kit\n[debug]\nDebug.\n',
      'node_modules/policy/package.json': { name: 'policy' },
      [`node_modules/policy/${SOURCE_PATH}`]: settingsSection,
      'kit/.claude-plugin/plugin.json': { name: 'kit' },
      'kit/hooks/hooks.json': { hooks: { SessionStart: [hookEntry] } },
    });
    sandbox.write({ [SETTINGS_PATH]: { permissions: { deny: ['Glob(a)'] } } });
    expect(sandbox.runCliChecked('deploy').stderr).toContain('Write "Edit(./p/**)"');
    sandbox.runCliChecked('run', 'debug', '--', '--version');
  });

  test('in unmanaged settings stays there on import', () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: '[base]\nBase.\n' });
    sandbox.write({ [SETTINGS_PATH]: settings });
    sandbox.runCli('import', SETTINGS_PATH);
    expect(sandbox.read('.context.local.aictx')).toContain('WebFetch');
    expect(sandbox.read('.context.local.aictx')).not.toContain('Write(');
    expect(sandbox.readJson(SETTINGS_PATH).permissions.deny).toContain('Write(./p/**)');
  });
});
