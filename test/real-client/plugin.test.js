import { describe, expect, test } from 'vitest';
import { runClient } from '../support/client.js';
import { createSandbox, readExampleFiles, SOURCE_PATH } from '../support/sandbox.js';

describe('plugin build', () => {
  test('produces a plugin that the client validates and loads, with all text and nothing personal', async () => {
    const sandbox = createSandbox(readExampleFiles());
    const longText = Array.from({ length: 600 }, (_, line) => `Standing instruction number ${line}.`).join('\n');
    sandbox.append(
      SOURCE_PATH,
      `[memory:debug]\n${longText}\n[agent:debug:tracer]\nTraces.\n[settings:debug]\nmodel: haiku\n`,
    );
    sandbox.append(SOURCE_PATH, '[lsp:debug:go]\n{"command": "gopls", "extensionToLanguage": {".go": "go"}}\n');
    sandbox.append(SOURCE_PATH, '[command:debug:bare]\nHas no frontmatter.\n');
    sandbox.write({
      '.context.local.aictx': '[debug]\nPERSONAL\n[command:debug:mine]\nMine.\n',
      '../elsewhere/file': '',
    });

    const plugin = sandbox.runCliJson('plugin', 'build', 'debug', '--out', '../plugin', '--leave-out');

    expect(plugin).toMatchObject({ ok: true, name: 'debug', leftOut: ['model'] });
    expect(sandbox.exec('claude', ['plugin', 'validate', plugin.path])).toMatchObject({ code: 0 });
    const session = await runClient(sandbox.inDirectory('../elsewhere'), { args: ['--plugin-dir', plugin.path] });
    expect(session.commands.filter((name) => name.startsWith('debug:')).sort()).toEqual([
      'debug:bare',
      'debug:flame-graph',
      'debug:health',
      'debug:investigate',
      'debug:trace',
    ]);
    expect(session.init.agents).toContain('debug:tracer');
    expect(session.servers).toEqual(['plugin:debug:azure-monitor']);
    for (const text of [
      'Reproduce before',
      'Tidewater',
      'hot partition',
      'number 300.',
      'debug:bare: Has no frontmatter.',
      'number 599.',
    ])
      expect(session.text).toContain(text);
    expect(session.text).not.toContain('PERSONAL');
  });

  test('removes stale files, and never overwrites a manual edit or an unrelated directory', () => {
    const sandbox = createSandbox(readExampleFiles());
    sandbox.runCliChecked('plugin', 'build', 'debug', '--out', '../plugin');
    sandbox.write({ '../plugin/README.md': 'mine' });
    sandbox.runCliChecked('plugin', 'build', 'docs', '--out', '../plugin');
    expect(sandbox.list('../plugin/commands')).toEqual(['gen-adr.md', 'gen-diagram.md', 'health.md']);
    expect(sandbox.list('../plugin/skills')).toEqual(['diagramming']);
    expect(sandbox.read('../plugin/README.md')).toBe('mine');

    sandbox.append('../plugin/commands/gen-adr.md', 'Edited.\n');
    const before = sandbox.readAllFiles();
    expect(sandbox.runCli('plugin', 'build', 'debug', '--out', '../plugin').code).toBe(1);
    expect(sandbox.runCli('plugin', 'build', 'debug', '--out', 'services').code).toBe(1);
    expect(sandbox.readAllFiles()).toEqual(before);
  });

  test('rejects unsupported features unless --leave-out is given', () => {
    const agent = '---\nhooks:\n  Stop: []\n---\nGuarded.';
    const sandbox = createSandbox({
      [SOURCE_PATH]: `[agent:x:safe]\n${agent}\n[skill:x:残高]\nS.\n[skill:x:ok]\nRun .claude/skills/ok/go.py\n[settings:x]\npermissions: {deny: [Edit]}\n`,
      '.hatrack/x/skills/ok/go.py': '',
    });
    const { error } = sandbox.runCliJson('plugin', 'build', 'x', '--out', '../plugin');
    for (const name of ['permissions', 'hooks of agent:safe', 'skill:残高']) expect(error.message).toContain(name);
    expect(sandbox.has('../plugin')).toBe(false);

    expect(sandbox.runCliJson('plugin', 'build', 'x', '--out', '../plugin', '--leave-out').leftOut).toHaveLength(3);
    expect(sandbox.list('../plugin/skills')).toEqual(['ok']);
    expect(sandbox.read('../plugin/skills/ok/SKILL.md')).toMatch(/Run \$\{CLAUDE_PLUGIN_ROOT\}\/skills\/ok\/go\.py\n$/);
  });
});
