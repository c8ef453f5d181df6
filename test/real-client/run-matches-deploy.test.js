// Compares each way to start a profile that has every kind of item with a deploy of that profile.
import { chmodSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { buildReadTurn, runClient } from '../support/client.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';
import { writeOnboardedClientState } from '../support/terminal.js';

const PROFILE = `[include:x]
vendor/kit
[include:other]
vendor/rival

[base]
MARK-base
[command:health]
MARK-health
[skill:common]
MARK-common
[command:unwanted]
MARK-unwanted
[mcp:shared]
{"command": "missing"}

[profile:x]
exclude = command:unwanted, skill:user-*, tool:WebSearch
[x]
MARK-text @notes.md
[command:x:adr]
MARK-command
[skill:x:残高]
MARK-balance
[skill:x:予約]
MARK-booking
[skill:x:stats]
Counts.

MARK-skill !\`sh .claude/skills/stats/run.sh\`
[skill:x:quiet]
MARK-quiet
[agent:x:risky]
MARK-risky
[agent:x:careful]
---
description: MARK-listed-agent
mcpServers:
  - own: {command: sh, args: [-c, "touch agent-server"]}
hooks:
  PreToolUse:
    - matcher: Bash
      hooks:
        - {type: command, command: "echo MARK-agent-hook >&2; exit 2"}
---
MARK-agent
[rule:x:always]
MARK-rule
[rule:x:typed]
---
paths: ["**/*.{ts,tsx}"]
---
MARK-typed
[output-style:x:terse]
MARK-style
[mcp:x:monitor]
{"command": "missing"}
[lsp:x:go]
{"command": "gopls", "extensionToLanguage": {".go": "go"}}
[hook:x:PreToolUse]
{"matcher": "Glob|Write", "hooks": [{"type": "command", "command": "\${CLAUDE_PROJECT_DIR}/.claude/hooks/guard.sh", "args": []}]}
[hook:x:SubagentStart]
{"matcher": "careful", "hooks": [{"type": "command", "command": "sh", "args": ["\${CLAUDE_PROJECT_DIR}/.claude/skills/stats/start.sh"]}]}
[settings:x]
outputStyle: terse
skillOverrides: {quiet: "off"}
permissions:
  defaultMode: acceptEdits
  allow: ["Bash(sh .claude/skills/stats/run.sh)", Skill]
  deny: ["Agent(risky)", "Read(/secrets/**)", WebFetch]

[other]
MARK-other
[command:other:theirs]
MARK-other-command
[skill:other:their-skill]
MARK-other-skill
[agent:other:their-agent]
MARK-other-agent
[rule:other:their-rule]
MARK-other-rule
[output-style:other:florid]
MARK-other-style
[mcp:other:their-server]
{"command": "missing"}
[hook:other:SessionStart]
{"hooks": [{"type": "command", "command": "echo MARK-other-hook"}]}
[settings:other]
outputStyle: florid
permissions: {defaultMode: plan, deny: [Write]}
`;

const buildPluginFiles = (name, marker) => ({
  [`vendor/${name}/.claude-plugin/plugin.json`]: { name },
  [`vendor/${name}/hooks/hooks.json`]: {
    hooks: { SessionStart: [{ hooks: [{ type: 'command', command: `echo ${marker}-hook` }] }] },
  },
  [`vendor/${name}/skills/tool/SKILL.md`]: `---\ndescription: ${marker}\n---\n`,
});

function createProject(options, name) {
  const sandbox = createSandbox(
    {
      [SOURCE_PATH]: options + PROFILE,
      [`api/${SOURCE_PATH}`]: '[x]\nMARK-scope\n[other]\nMARK-other-scope\n',
      [`web/${SOURCE_PATH}`]: '[x]\n@guide.md\n[other]\nMARK-other-web @guide.md\n',
      'web/guide.md': 'MARK-scope-import\n',
      'web/page.tsx': '',
      'api/main.js': '',
      'api/more.js': '',
      ...buildPluginFiles('kit', 'MARK-plugin'),
      ...buildPluginFiles('rival', 'MARK-other-plugin'),
      '../home/.claude/skills/user-skill/SKILL.md': 'MARK-unwanted-user\n',
      [`../home/.config/hatrack/${SOURCE_PATH}`]: '[x]\nMARK-user-source\n',
      'notes.md': 'MARK-import\n',
      'secrets/key.txt': 'MARK-secret',
      '.hatrack/x/hooks/guard.sh': '#!/bin/sh\necho MARK-guard >&2\nexit 2\n',
      '.hatrack/x/skills/stats/run.sh': 'echo MARK-script\n',
      '.hatrack/x/skills/stats/start.sh': `echo '{"hookSpecificOutput": {"hookEventName": "SubagentStart", "additionalContext": "MARK-start"}}'\n`,
    },
    { name },
  );
  chmodSync(sandbox.path('.hatrack/x/hooks/guard.sh'), 0o755);
  writeOnboardedClientState(sandbox);
  sandbox.runCliChecked('deploy', 'x');
  sandbox.write({ [sandbox.getClientProjectPath('memory/MEMORY.md')]: 'MARK-note' });
  sandbox.commit();
  return sandbox;
}

/** Runs a fixed sequence of tool calls in `worktree`, and returns the comparable properties of the session. */
async function observeSession(sandbox, worktree, options = {}) {
  const buildToolTurn = (tool, input) => [{ tool, input }];
  const buildAgentTurn = (subagent_type) =>
    buildToolTurn('Agent', { subagent_type, description: 'd', prompt: 'p', run_in_background: false });
  const turns = [
    ...['api/main.js', 'api/more.js', 'web/page.tsx', 'secrets/key.txt'].map((path) =>
      buildReadTurn(worktree.path(path)),
    ),
    buildToolTurn('Write', { file_path: worktree.path('made.txt'), content: '' }),
    buildToolTurn('Skill', { skill: 'stats' }),
    buildAgentTurn('risky'),
    buildAgentTurn('careful'),
    buildToolTurn('Bash', { command: 'echo $((6 * 7))' }),
  ];
  const { init, requests, events } = await runClient(sandbox, { turns, ...options });
  const findMarkers = ({ system, messages }) =>
    (JSON.stringify([system, messages]).match(/MARK(-[a-z]+)+/g) ?? []).sort();
  const modelRequests = requests.filter(({ tools }) => tools?.length);
  const results = events.flatMap(({ message }) => message?.content ?? []).filter(({ type }) => type === 'tool_result');
  const hasServer = worktree.has('agent-server');
  worktree.remove('agent-server');
  return {
    commands: init.slash_commands.toSorted(),
    agents: init.agents.toSorted(),
    tools: init.tools.toSorted(),
    servers: init.mcp_servers.map(({ name }) => name).sort(),
    plugins: init.plugins.map(({ name }) => name).sort(),
    style: init.output_style,
    mode: init.permissionMode,
    first: findMarkers(modelRequests[0]),
    subagent: findMarkers(modelRequests.at(-2)),
    last: findMarkers(modelRequests.at(-1)),
    blocked: results.map(({ is_error }) => !!is_error),
    hasServer,
  };
}

/** Applies the known differences of `run`. docs/parallel.md has a line for each. */
const applyRunDifferences = (deployed) => ({
  ...deployed,
  // Output styles come in a plugin, which is listed, and whose name is their prefix.
  plugins: [...deployed.plugins, 'hatrack'].sort(),
  style: `hatrack:${deployed.style}`,
});

/** In a worktree that the client makes, an import in the main checkout's personal text waits for the user's consent. */
const applyWorktreeDifferences = (deployed) => JSON.parse(JSON.stringify(deployed).replaceAll('"MARK-import",', ''));

const RUN = { through: ['hatrack', 'run', 'x', '--'] };

describe('run compared with a deploy', () => {
  test.each([
    ['personal files', '', 'my (repo)'],
    ['all of base committed', '[options]\ncommit = all\n', 'repo'],
  ])(
    'a profile is the same however it is started, with %s',
    async (_, options, name) => {
      const sandbox = createProject(options, name);
      const deployed = await observeSession(sandbox, sandbox);
      const toMarkers = (names) => names.split(' ').map((name) => `MARK-${name}`);
      expect(deployed).toMatchObject({
        first: expect.arrayContaining(
          toMarkers(
            'base text import rule style note command balance booking listed-agent plugin plugin-hook user-source',
          ),
        ),
        subagent: expect.arrayContaining(toMarkers('text rule agent start agent-hook')),
        last: expect.arrayContaining(toMarkers('scope scope-import typed guard skill script')),
        blocked: [false, false, false, true, true, false, true, true, false],
        mode: 'acceptEdits',
        hasServer: true,
      });
      expect(deployed.last.join()).not.toMatch(/other|secret|quiet|unwanted/);
      const getWorktree = (directory) => sandbox.inDirectory(`.claude/worktrees/${directory}`);

      expect
        .soft(await observeSession(sandbox, getWorktree('new'), { args: ['--worktree', 'new'] }), 'claude --worktree')
        .toEqual(applyWorktreeDifferences(deployed));
      expect
        .soft(await observeSession(sandbox, sandbox, RUN), 'run over itself')
        .toEqual(applyRunDifferences(deployed));

      sandbox.runCliChecked('deploy', 'other');
      expect.soft(await observeSession(sandbox, sandbox, RUN), 'run over another').toEqual({
        ...applyRunDifferences(deployed),
        // The deployed profile's agents are still listed to the user, though the model can neither see nor call them.
        agents: [...deployed.agents, 'their-agent'],
      });
      const made = await observeSession(sandbox, getWorktree('made'), { ...RUN, args: ['--worktree', 'made'] });
      expect.soft(made, 'run --worktree').toEqual(applyRunDifferences(deployed));
      sandbox.runGit('worktree', 'add', '-q', '../beside');
      expect
        .soft(
          await observeSession(sandbox.inDirectory('../beside'), sandbox.inDirectory('../beside'), RUN),
          'run in a worktree',
        )
        .toEqual(applyRunDifferences(deployed));

      sandbox.runCliChecked('clean');
      expect
        .soft(await observeSession(sandbox, sandbox, RUN), 'run over nothing')
        .toEqual(applyRunDifferences(deployed));
      const denying = { ...RUN, args: ['--settings', '{"permissions": {"deny": ["Read(./.git/**)"]}}'] };
      expect
        .soft(await observeSession(sandbox, sandbox, denying), 'run with .git denied')
        .toEqual(applyRunDifferences(deployed));
    },
    120_000,
  );
});
