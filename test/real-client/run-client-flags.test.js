import { describe, expect, test } from 'vitest';
import { runClient } from '../support/client.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const buildSections = (profile, owner, deniedTool) => `
[${profile}]
MARK_text_${owner}
[skill:${profile}:mark-skill-${owner}]
A skill.
[rule:${profile}:${owner}]
MARK_rule_${owner}
[mcp:${profile}:mark-server-${owner}]
{"command": "missing"}
[hook:${profile}:SessionStart]
{"hooks": [{"type": "command", "command": "echo MARK_hook_${owner}"}]}
[settings:${profile}]
{"permissions": {"deny": ["${deniedTool}"]}}
`;
const runProfile = (sandbox, options) => runClient(sandbox, { through: ['hatrack', 'run', 'docs', '--'], ...options });
const listMarkers = ({ text }) => [...new Set(text.match(/MARK_\w+/g))].sort();
const summarizeSession = (session) => ({
  markers: listMarkers(session),
  skills: session.commands.filter((name) => name.startsWith('mark-')),
  servers: session.servers,
  tools: session.init.tools,
});

describe("run with a flag that narrows the client's configuration", () => {
  test.each([
    { args: ['--setting-sources', 'user'] },
    { args: ['--setting-sources', 'user,project'] },
    { args: ['--setting-sources=local'] },
    { args: ['--restricted'] },
    { args: ['--bare'] },
    { args: ['--safe-mode'] },
    { args: ['--strict-mcp-config'] },
    { args: [], env: { CLAUDE_CODE_SIMPLE: '1' } },
  ])('%j loads what plain claude loads after a deploy', async (options) => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: `[base]\nMARK_base\n${buildSections('docs', 'team', 'WebSearch')}`,
    });
    sandbox.runCliChecked('deploy', 'base');
    const actual = summarizeSession(await runProfile(sandbox, options));
    sandbox.runCliChecked('deploy', 'docs');
    expect(actual).toEqual(summarizeSession(await runClient(sandbox, options)));
  });

  test('--setting-sources user keeps the user source', async () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: buildSections('docs', 'team', 'WebSearch') });
    sandbox.write({
      [`${sandbox.home}/.config/hatrack/${SOURCE_PATH}`]: buildSections('base', 'user', 'NotebookEdit'),
    });
    const { markers, servers, tools } = summarizeSession(
      await runProfile(sandbox, { args: ['--setting-sources', 'user'] }),
    );
    expect(markers).toEqual(['MARK_hook_user', 'MARK_rule_user', 'MARK_text_user']);
    expect(servers).toEqual(['mark-server-user']);
    expect(tools).not.toContain('NotebookEdit');
    expect(tools).toContain('WebSearch');
  });
});

describe('inlined imports', () => {
  const IMPORTED_NAMES = ['user', 'local', 'profile', 'flag', 'asked', 'anchor', 'keep.secret', 'drop.secret'];

  function createProject() {
    const imports = [...IMPORTED_NAMES, 'link-to-denied', 'denied-link'].map((name) => `@${name}.md`).join(' ');
    const deny = ['Read(/profile.md)', 'Read(*.secret.md)', 'Read(!keep.secret.md)', 'Read(denied-link.md)'];
    const sandbox = createSandbox({
      [SOURCE_PATH]: `[docs]\n${imports}\n[settings:docs]\n${JSON.stringify({ permissions: { deny } })}\n`,
      'target.md': 'MARK_target',
      ...Object.fromEntries(IMPORTED_NAMES.map((name) => [`${name}.md`, `MARK_${name}`])),
    });
    sandbox.link('link-to-denied.md', 'user.md');
    sandbox.link('denied-link.md', 'target.md');
    sandbox.write({
      [`${sandbox.config}/settings.json`]: {
        permissions: { deny: ['Read(./user.md)', 'Read(/anchor.md)'], ask: ['Read(./asked.md)'] },
      },
      '.claude/settings.local.json': { permissions: { deny: ['Read(/local.md)'] } },
    });
    return sandbox;
  }

  test("under run, they obey the same deny rules as the client's own imports", async () => {
    const sandbox = createProject();
    const options = { args: ['--disallowedTools', 'Read', 'Read(./flag.md)'] };
    const session = await runProfile(sandbox, options);
    sandbox.runCliChecked('deploy', 'docs');
    expect(listMarkers(await runClient(sandbox, options))).toEqual(['MARK_anchor', 'MARK_asked', 'MARK_keep']);
    expect(listMarkers(session)).toEqual(['MARK_anchor', 'MARK_asked', 'MARK_keep']);
    expect(session.stderr).toContain('@user.md');
  });

  test('a built plugin has no file that a deny rule covers', () => {
    const sandbox = createProject();
    sandbox.runCliChecked('plugin', 'build', 'docs', '--out', '../plugin', '--leave-out');
    const text = sandbox.read('../plugin/instructions/1.md');
    expect(listMarkers({ text })).toEqual(['MARK_anchor', 'MARK_asked', 'MARK_flag', 'MARK_keep']);
  });
});

describe('a server that the user turned off', () => {
  test.each([[[]], [['--setting-sources', 'user,project']]])('does not start under run %j', async (args) => {
    const names = ['approved', 'declined-in-state', 'declined-by-user', 'declined-locally', 'disabled'];
    const servers = names.map((name) => `[mcp:docs:${name}]\n{"command": "touch", "args": ["${name}.started"]}\n`);
    const sandbox = createSandbox({ [SOURCE_PATH]: servers.join('') });
    const project = {
      hasTrustDialogAccepted: true,
      disabledMcpjsonServers: ['declined-in-state'],
      disabledMcpServers: ['disabled'],
    };
    sandbox.write({
      [`${sandbox.home}/.claude.json`]: { projects: { [sandbox.root]: project } },
      [`${sandbox.config}/settings.json`]: { disabledMcpjsonServers: ['declined-by-user'] },
      '.claude/settings.local.json': { disabledMcpjsonServers: ['declined-locally'] },
    });
    await runProfile(sandbox, { args });
    expect(sandbox.list('.').filter((name) => name.endsWith('.started'))).toEqual(['approved.started']);
  });
});
