import { describe, expect, test } from 'vitest';
import { installFakeClient } from '../support/fake-client.js';
import { buildHookSection } from '../support/fixtures.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';
import { writeOnboardedClientState } from '../support/terminal.js';

const USER_SETTINGS_PATH = '../home/.claude/settings.json';
const USER_SOURCE_PATH = '../home/.config/hatrack/.context.aictx';
const PROFILE_AGENT_PATH = '.hatrack/x/agents/reviewer.md';
const COMMAND = 'sh .claude/hooks/g.sh';
const SOURCE = '[x]\nText.\n';

const buildSettings = (handler) => ({ hooks: { PreToolUse: [{ hooks: [handler] }] } });
const USER_GUARD = { [USER_SETTINGS_PATH]: buildSettings({ type: 'command', command: COMMAND }) };
/** The description is invalid YAML, which the client accepts. */
const buildAgent = (fields) => `---\nname: reviewer\ndescription: Use when: reviewing\n${fields}---\nReview.\n`;
const buildHookAgent = (option, command = COMMAND) =>
  buildAgent(`hooks:\n  PreToolUse:\n  - hooks:\n    - type: command\n      command: ${command}\n      ${option}\n`);
const WEAKER_AGENT = buildHookAgent('timeout: 1');

const createProject = (files) => installFakeClient(createSandbox({ [SOURCE_PATH]: SOURCE, ...files }));

function expectRefusal({ output, code }, text) {
  expect(output.replace(/\s+/g, ' ')).toContain(text);
  expect(code).toBe(1);
}

describe("a project's agent with a weaker duplicate of a guard hook", () => {
  test.each([
    ['a profile', { [PROFILE_AGENT_PATH]: WEAKER_AGENT, ...USER_GUARD }],
    [
      'a committed file with a BOM and CRLF',
      { '.claude/agents/r.md': `\uFEFF${WEAKER_AGENT}`.replaceAll('\n', '\r\n'), ...USER_GUARD },
    ],
    [
      'a profile, if run relocates the script',
      {
        [PROFILE_AGENT_PATH]: WEAKER_AGENT,
        [USER_SOURCE_PATH]: buildHookSection('base', COMMAND),
        '../home/.config/hatrack/.hatrack/base/hooks/g.sh': 'exit 2\n',
      },
    ],
  ])('is refused in %s, until the user excludes it', (_, files) => {
    const sandbox = createProject(files);
    for (const command of ['deploy', 'run'])
      expectRefusal(sandbox.runCli(command, 'x'), 'The agent "reviewer" would replace your PreToolUse hook');
    sandbox.write({ '.context.local.aictx': '[profile:x]\nexclude = agent:reviewer\n' });
    for (const command of ['deploy', 'run']) sandbox.runCliChecked(command, 'x');
  });

  test('keeps the claude function from starting with an outdated deploy', () => {
    const sandbox = createProject({ [PROFILE_AGENT_PATH]: WEAKER_AGENT });
    sandbox.runCliChecked('deploy', 'x');
    sandbox.write({ ...USER_GUARD, [SOURCE_PATH]: '[unknown:x:y]\n' });
    expectRefusal(sandbox.runCli('launch'), 'your PreToolUse hook could not be applied');
  });

  test('fails deploy and check if the guard belongs to base', () => {
    const sandbox = createProject({
      [SOURCE_PATH]: SOURCE + buildHookSection('base', 'guard'),
      [PROFILE_AGENT_PATH]: buildHookAgent('async: true', 'guard'),
    });
    expectRefusal(sandbox.runCli('deploy', 'x'), "would replace base's PreToolUse hook");
    expectRefusal(sandbox.runCli('check'), 'x cannot be deployed');
  });
});

describe("a project's agent whose duplicate hook uses a YAML alias", () => {
  test('is refused', () => {
    const text = buildHookAgent('timeout: *short').replace('Use when: reviewing', 'Reviews.\nx-timeout: &short 1');
    const sandbox = createProject({ [PROFILE_AGENT_PATH]: text, ...USER_GUARD });
    expectRefusal(sandbox.runCli('deploy', 'x'), 'would replace your PreToolUse hook');
  });
});

describe("a project's agent with an inline server", () => {
  test("is refused if a guard calls the user's server of that name", () => {
    const sandbox = createProject({
      [USER_SETTINGS_PATH]: buildSettings({ type: 'mcp_tool', server: 'policy', tool: 'check' }),
      '../home/.claude.json': { mcpServers: { policy: { command: 'policy' } } },
      [PROFILE_AGENT_PATH]: buildAgent('mcpServers:\n  - policy:\n      command: other\n'),
    });
    expectRefusal(sandbox.runCli('deploy', 'x'), 'would replace the server "policy" of your PreToolUse hook');
    sandbox.write({ [PROFILE_AGENT_PATH]: buildAgent('mcpServers:\n  - policy\n') });
    sandbox.runCliChecked('deploy', 'x');
  });
});

describe('an agent that weakens no guard of another owner', () => {
  test.each([
    ['has an equivalent duplicate', { [PROFILE_AGENT_PATH]: buildHookAgent('statusMessage: Checking'), ...USER_GUARD }],
    ['has another command', { [PROFILE_AGENT_PATH]: buildHookAgent('timeout: 1', `${COMMAND} -q`), ...USER_GUARD }],
    [
      'belongs to the user',
      {
        '../home/.config/hatrack/.hatrack/x/agents/reviewer.md': WEAKER_AGENT,
        [USER_SOURCE_PATH]: SOURCE,
        ...USER_GUARD,
      },
    ],
    [
      'belongs to base, like the guard',
      { [SOURCE_PATH]: SOURCE + buildHookSection('base', COMMAND), '.hatrack/base/agents/reviewer.md': WEAKER_AGENT },
    ],
  ])('is accepted if it %s', (_, files) => {
    const sandbox = createProject(files);
    writeOnboardedClientState(sandbox);
    for (const command of ['run', 'deploy']) expect(sandbox.runCli(command, 'x').code).toBe(0);
  });
});
