import { describe, expect, test } from 'vitest';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const SETTINGS_PATH = '.claude/settings.local.json';
const createHook = (command) => ({ hooks: [{ type: 'command', command }] });
const extractLabels = (text) => text.match(/MARK-\S+/g).map((match) => match.slice(5));

describe('layers', () => {
  test('apply in the order base, parents, listed profiles; and within each: includes, source, personal source', () => {
    const createLayers = (origin) =>
      ['b', 'a', 'parent', 'base'].map((name) => `[memory:${name}]\nMARK-${name}/${origin}\n`).join('');
    const sandbox = createSandbox({
      [SOURCE_PATH]: `${createLayers('source')}[include]\nmore.aictx\n[profile:a,b]\nextends = parent\n`,
      'more.aictx': createLayers('include'),
    });
    sandbox.write({ '.context.local.aictx': createLayers('personal') });
    sandbox.runCliChecked('deploy', '--profile', 'a,b');
    expect(sandbox.read('CLAUDE.local.md')).toContain('# Active profile: a,b');
    expect(extractLabels(sandbox.read('CLAUDE.local.md'))).toEqual(
      ['base', 'parent', 'a', 'b'].flatMap((name) =>
        ['include', 'source', 'personal'].map((origin) => `${name}/${origin}`),
      ),
    );
  });

  test('append text and hooks, merge settings, and replace items and scalar values', () => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: `[command:x]\nBase.\n[command:a:x]\nA.\n[command:b:x]\nB.
[mcp:s]\n{"command": "base", "args": ["-v"]}\n[mcp:a:s]\ncommand: a
[a]\nMARK-1\n[a,b]\nMARK-2\n[a]\nMARK-3
[hook:Stop]\n${JSON.stringify(createHook('base'))}\n[hook:a:Stop]\n${JSON.stringify(createHook('a'))}
[settings]\n{"model": "opus", "env": {"A": "1"}, "permissions": {"allow": ["Read", "Grep"]}}
[settings:a]\n{"model": "haiku", "env": {"B": "2"}, "permissions": {"allow": ["Grep", "Edit"]}}\n`,
    });
    sandbox.runCliChecked('deploy', 'a,b');
    expect(sandbox.read('.claude/commands/x.md')).toBe('B.\n');
    expect(sandbox.readJson('.mcp.json').mcpServers).toEqual({ s: { command: 'a' } });
    expect(extractLabels(sandbox.read('CLAUDE.local.md'))).toEqual(['1', '2', '3']);
    expect(sandbox.readJson(SETTINGS_PATH)).toEqual({
      hooks: { Stop: [createHook('base'), createHook('a')] },
      model: 'haiku',
      env: { A: '1', B: '2' },
      permissions: { allow: ['Read', 'Grep', 'Edit'] },
    });
    sandbox.runCliChecked('deploy', 'b,a');
    expect(sandbox.read('.claude/commands/x.md')).toBe('A.\n');
  });

  test('let a profile define part of a setting that base completes', () => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: '[settings]\nstatusLine: {type: command, command: x}\n[settings:a]\nstatusLine: {padding: 1}\n',
    });
    sandbox.runCliChecked('deploy', 'a');
    expect(sandbox.readJson(SETTINGS_PATH).statusLine).toEqual({ type: 'command', command: 'x', padding: 1 });

    sandbox.append(SOURCE_PATH, '[profile:a]\nextends = a\n');
    expect(sandbox.runCliJson('deploy').error.problems).toMatchObject([{ line: 6 }]);
  });

  test('share memory through the memory option, and a profile list uses the memory of its first profile', () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: '[a]\n[c]\n[profile:b]\nmemory = a\n' });
    sandbox.runCliChecked('deploy', 'a');
    sandbox.write({ [sandbox.getClientProjectPath('memory/note.md')]: 'Of a.\n' });
    const hasNoteAfterDeploy = (profile) => {
      sandbox.runCliChecked('deploy', profile);
      return sandbox.has(sandbox.getClientProjectPath('memory/note.md'));
    };
    expect(hasNoteAfterDeploy('b')).toBe(true);
    expect(hasNoteAfterDeploy('c,a')).toBe(false);
    expect(hasNoteAfterDeploy('b,c')).toBe(true);
  });
});

describe('exclusions', () => {
  test('are inherited by an extending profile, which may redefine the item', () => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: `[command:x]\nX\n[command:y]\nY\n[command:z]\nZ\n[command:child:y]\nAgain
[profile:lean]\nexclude = command:x, commands:Y\n[profile:child]\nextends = lean\n`,
    });
    sandbox.runCliChecked('deploy', 'child');
    expect(sandbox.readTree('.claude')).toEqual({ 'commands/y.md': 'Again\n', 'commands/z.md': 'Z\n' });
  });

  test('under [exclude] remove a section only from the named profile', () => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: `[command:x]\nBase.\n[command:a,b:x]\nOwn.\n[settings:a]\nmodel: opus\n[mcp:s]\ncommand: s
[exclude]\ncommand:a:x\nsettings:a\nmcp:_always:s\n`,
    });
    sandbox.runCliChecked('deploy', 'a');
    expect(Object.keys(sandbox.readTree())).toEqual([
      '.claude/commands/x.md',
      SOURCE_PATH,
      '.worktreeinclude',
      'CLAUDE.local.md',
    ]);
    expect(sandbox.read('.claude/commands/x.md')).toBe('Base.\n');
    sandbox.runCliChecked('deploy', 'b');
    expect(sandbox.read('.claude/commands/x.md')).toBe('Own.\n');
  });
});

describe('items of a scope', () => {
  test('are dormant unless [inherit] in the root or in the scope names their kind', () => {
    const createItems = (name) => `[command:${name}]\nGo.\n[skill:${name}]\nDo.\n[mcp:${name}]\ncommand: x\n`;
    const sandbox = createSandbox({
      [SOURCE_PATH]: '[inherit]\nrecursive: skills\n',
      'a/.context.aictx': createItems('a'),
      'b/c/.context.aictx': `${createItems('c')}[inherit]\nparent: mcp\n`,
    });
    sandbox.runCliChecked('deploy');
    expect(sandbox.list('.claude')).toEqual(['skills']);
    expect(sandbox.list('.claude/skills')).toEqual(['a', 'c']);
    expect(Object.keys(sandbox.readJson('.mcp.json').mcpServers)).toEqual(['c']);
  });

  test('replace root items of the same name when inherited', () => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: '[inherit]\nrecursive: commands\n[command:x]\nRoot.\n',
      'a/.context.aictx': '[command:x]\nScope.\n',
    });
    sandbox.runCliChecked('deploy');
    expect(sandbox.read('.claude/commands/x.md')).toBe('Scope.\n');
  });
});

describe('the personal source', () => {
  test('adds nothing to git, even in base with commit = true', () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: '[options]\ncommit = true\n[base]\nTeam.\n[command:team]\nGo.\n' });
    sandbox.runCliChecked('deploy');
    sandbox.commit();
    sandbox.write({
      '.context.local.aictx': '[base]\nPersonal.\n[command:personal]\nGo.\n[mcp:personal]\ncommand: x\n',
    });
    sandbox.runCliChecked('deploy');
    expect(sandbox.read('CLAUDE.local.md')).toContain('Personal.');
    expect(sandbox.list('.claude/commands')).toEqual(['personal.md', 'team.md']);
    expect(sandbox.getGitStatus()).toBe('');
  });
});
