import { describe, expect, test } from 'vitest';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const USER_DIRECTORY = '../home/.config/hatrack';

function createUserSandbox(projectFiles, userFiles) {
  const sandbox = createSandbox(projectFiles);
  sandbox.write(
    Object.fromEntries(Object.entries(userFiles).map(([path, text]) => [`${USER_DIRECTORY}/${path}`, text])),
  );
  return sandbox;
}

function formatGuardHook(script) {
  const hook = { type: 'command', command: `sh "$CLAUDE_PROJECT_DIR/.claude/hooks/${script}"` };
  return `[hook:PreToolUse]\n${JSON.stringify({ hooks: [hook] })}\n`;
}

describe("a project's item whose name differs only in case from the user's", () => {
  test('does not block base when the user includes builtin:docs', () => {
    const sandbox = createUserSandbox(
      { [SOURCE_PATH]: '[command:ADR]\nProject.\n' },
      { [SOURCE_PATH]: '[include]\nbuiltin:docs\n' },
    );
    sandbox.runCliChecked('deploy');
    expect(sandbox.readTree('.claude/commands')).toEqual({ 'ADR.md': 'Project.\n' });
  });

  test.each([
    ['command', 'commands', 'ADR.md'],
    ['agent', 'agents', 'ADR.md'],
    ['rule', 'rules', 'ADR.md'],
    ['output-style', 'output-styles', 'ADR.md'],
    ['skill', 'skills', 'ADR/SKILL.md'],
  ])('takes precedence for the kind %s', (kind, directory, expectedPath) => {
    const sandbox = createUserSandbox(
      { [SOURCE_PATH]: `[${kind}:ADR]\nProject.\n` },
      { [SOURCE_PATH]: `[${kind}:adr]\nUser.\n` },
    );
    sandbox.runCliChecked('deploy');
    expect(sandbox.readTree(`.claude/${directory}`)).toEqual({ [expectedPath]: expect.stringContaining('Project.') });
  });

  test('takes precedence as a server', () => {
    const sandbox = createUserSandbox(
      { [SOURCE_PATH]: '[mcp:DB]\ncommand: project\n' },
      { [SOURCE_PATH]: '[mcp:db]\ncommand: user\n' },
    );
    sandbox.runCliChecked('deploy');
    expect(Object.keys(sandbox.readJson('.mcp.json').mcpServers)).toEqual(['DB']);
  });

  test('takes precedence as a language server', () => {
    const formatSource = (name) => `[lsp:${name}]\ncommand: gopls\nextensionToLanguage: {".go": go}\n`;
    const sandbox = createUserSandbox({ [SOURCE_PATH]: formatSource('Go') }, { [SOURCE_PATH]: formatSource('go') });
    sandbox.runCliChecked('deploy');
    const [, servers] = Object.entries(sandbox.readTree('.claude')).find(([path]) => path.endsWith('.lsp.json'));
    expect(Object.keys(JSON.parse(servers))).toEqual(['Go']);
  });

  test('takes precedence as a script', () => {
    const sandbox = createUserSandbox(
      { [SOURCE_PATH]: '', '.hatrack/base/hooks/Format.sh': 'project' },
      { [SOURCE_PATH]: '', '.hatrack/base/hooks/format.sh': 'user' },
    );
    sandbox.runCliChecked('deploy');
    expect(sandbox.readTree('.claude/hooks')).toEqual({ 'Format.sh': 'project' });
  });

  test("adds a companion file to the user's skill", () => {
    const sandbox = createUserSandbox(
      { [SOURCE_PATH]: '', '.hatrack/review/skills/PDF/notes.txt': 'project' },
      { [SOURCE_PATH]: '[skill:pdf]\nUser.\n', '.hatrack/base/skills/pdf/notes.txt': 'user' },
    );
    sandbox.runCliChecked('deploy', 'review');
    expect(sandbox.readTree('.claude/skills')).toEqual({
      'pdf/SKILL.md': expect.stringContaining('User.'),
      'pdf/notes.txt': 'project',
    });
  });

  test.each([
    ['committed from its source', { [SOURCE_PATH]: '[options]\ncommit = true\n\n[command:ADR]\nProject.\n' }],
    ['a tracked file', { [SOURCE_PATH]: '', '.claude/commands/ADR.md': 'Project.\n' }],
  ])("takes precedence over the user's profile when it is %s", (_, projectFiles) => {
    const sandbox = createUserSandbox(projectFiles, { [SOURCE_PATH]: '[command:docs:adr]\nUser.\n' });
    expect(sandbox.runCliChecked('deploy', 'docs').output).toContain('the project has an item with the same name');
    expect(sandbox.readTree('.claude/commands')).toEqual({ 'ADR.md': expect.stringMatching(/Project\.\n$/) });
  });
});

describe('a guard that needs an item whose name differs only in case from another', () => {
  test("deploys the user's script", () => {
    const sandbox = createUserSandbox(
      { [SOURCE_PATH]: '', '.hatrack/base/hooks/Guard.sh': 'exit 0' },
      { [SOURCE_PATH]: formatGuardHook('guard.sh'), '.hatrack/base/hooks/guard.sh': 'exit 2' },
    );
    sandbox.runCliChecked('deploy');
    expect(sandbox.readTree('.claude/hooks')).toEqual({ 'guard.sh': 'exit 2' });
  });

  test("deploys the user's server", () => {
    const userSource =
      '[mcp:gate]\ncommand: user\n\n[hook:PreToolUse]\nhooks: [{type: mcp_tool, server: gate, tool: check}]\n';
    const sandbox = createUserSandbox(
      { [SOURCE_PATH]: '[mcp:Gate]\ncommand: project\n' },
      { [SOURCE_PATH]: userSource },
    );
    sandbox.runCliChecked('deploy');
    expect(Object.keys(sandbox.readJson('../home/.claude.json').projects[sandbox.root].mcpServers)).toEqual(['gate']);
    expect(sandbox.readJson('.mcp.json').mcpServers).toEqual(
      sandbox.readJson('../home/.claude.json').projects[sandbox.root].mcpServers,
    );
  });

  test("deploys the user's agent that has the guard in its frontmatter", () => {
    const hooks = 'hooks:\n  PreToolUse:\n    - hooks: [{type: command, command: exit 2}]';
    const sandbox = createUserSandbox(
      { [SOURCE_PATH]: '[agent:Critic]\nProject.\n' },
      { [SOURCE_PATH]: `[agent:critic]\n---\n${hooks}\n---\nUser.\n` },
    );
    sandbox.runCliChecked('deploy');
    expect(sandbox.readTree('.claude/agents')).toEqual({ 'critic.md': expect.stringContaining('exit 2') });
  });

  test("deploys the project's script, although the user's is in a later layer", () => {
    const sandbox = createUserSandbox(
      { [SOURCE_PATH]: formatGuardHook('Guard.sh'), '.hatrack/base/hooks/Guard.sh': 'exit 2' },
      { [SOURCE_PATH]: '', '.hatrack/review/hooks/guard.sh': 'exit 0' },
    );
    sandbox.runCliChecked('deploy', 'review');
    expect(sandbox.readTree('.claude/hooks')).toEqual({ 'Guard.sh': 'exit 2' });
  });
});
