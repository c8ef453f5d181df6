import { describe, expect, test } from 'vitest';
import {
  buildHook,
  buildHookSection,
  createProfilesSandbox,
  createTeamSandbox,
  HEALTH_COMMAND_PATH,
  LOCAL_SETTINGS_PATH,
} from '../support/fixtures.js';
import { unwrapOutput } from '../support/instrumentation.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const USER_SOURCE_PATH = '../home/.config/hatrack/.context.aictx';
const buildSkillFiles = (...names) =>
  Object.fromEntries(names.map((name) => [`.claude/skills/${name}/SKILL.md`, `${name}\n`]));
const listMaskedSkills = (sandbox) =>
  Object.keys(sandbox.readJson(LOCAL_SETTINGS_PATH).skillOverrides ?? {}).filter((name) =>
    /^(db|pdf|own|c#)/.test(name),
  );
const listDeniedServers = (sandbox) =>
  (sandbox.readJson(LOCAL_SETTINGS_PATH).deniedMcpServers ?? []).map(({ serverName }) => serverName);
const deployProfile = (sandbox, profile) => {
  sandbox.runCliChecked('deploy', profile);
  return sandbox;
};

describe('pattern matching', () => {
  test.each([
    ['skill:*, !skill:pdf', ['db-1', 'db-22']],
    ['!skill:pdf, skill:*', ['db-1', 'db-22', 'pdf']],
    ['skill:DB-?', ['db-1']],
    ['skill:d*-[2-3]*', ['db-22']],
    ['skill:db-[1]', ['db-1']],
    ['skill:db-*\nexclude = !skill:db-1', ['db-22']],
  ])('exclude = %s masks %j', (patterns, names) => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: `[profile:x]\nexclude = ${patterns}\n`,
      ...buildSkillFiles('db-1', 'db-22', 'pdf'),
    });
    sandbox.runCliChecked('deploy', 'x');
    expect(listMaskedSkills(sandbox)).toEqual(names);
  });

  test('a wildcard excludes base items, but not those of the profile or its parents', () => {
    const sandbox = deployProfile(
      createProfilesSandbox('[profile:x]\nextends = debug\nexclude = command:*, mcp:*\n[command:x:own]\nOwn.\n'),
      'x',
    );
    expect(sandbox.list('.claude/commands')).toEqual(['own.md', 'trace.md']);
    expect(Object.keys(sandbox.readJson('.mcp.json').mcpServers)).toEqual(['monitor']);
    expect(sandbox.runCliChecked('deploy').stdout).toBe('x is up to date\n');
  });

  test('a negated pattern restores an item that the parent profile excludes', () => {
    const sandbox = deployProfile(
      createProfilesSandbox('[profile:x]\nexclude = command:*\n[profile:y]\nextends = x\nexclude = !command:health\n'),
      'y',
    );
    expect(sandbox.has(HEALTH_COMMAND_PATH)).toBe(true);
  });
});

describe('guards', () => {
  test('a wildcard skips a guard and the skill that contains its script, but an exact name excludes the guard', () => {
    const guard = buildHookSection('base', '.claude/skills/own/guard.sh');
    const sandbox = createProfilesSandbox(
      `${guard}[hook:PostToolUse]\n${JSON.stringify(buildHook('x'))}\n[profile:x]\nexclude = hook:*, skill:*\n[profile:y]\nexclude = hook:PreToolUse\n`,
      {
        '.hatrack/base/skills/own/SKILL.md': 'Own.\n',
        '.hatrack/base/skills/own/guard.sh': 'exit 2\n',
      },
    );
    expect(unwrapOutput(sandbox.runCliChecked('deploy', 'x'))).toContain('it contains a guard');
    expect(sandbox.runCliChecked('status').stdout).not.toContain('wildcard skips');
    expect(Object.keys(sandbox.readJson(LOCAL_SETTINGS_PATH).hooks)).toEqual(['PreToolUse']);
    expect(sandbox.has('.claude/skills/own/guard.sh')).toBe(true);
    expect(listMaskedSkills(sandbox)).toEqual(['own']);
    expect(Object.keys(deployProfile(sandbox, 'y').readJson(LOCAL_SETTINGS_PATH).hooks)).toEqual(['PostToolUse']);
  });

  test('a project cannot disable the guards of the user source', () => {
    const project =
      '[profile:x]\nexclude = hook:PreToolUse\n[exclude]\nsettings:base\n[settings:x]\nsandbox: {enabled: false}\ndisableAllHooks: true\n';
    const sandbox = createSandbox({ [SOURCE_PATH]: project, '.hatrack/x/hooks/guard.sh': 'exit 0\n' });
    sandbox.write({
      [USER_SOURCE_PATH]: `${buildHookSection('base', '.claude/hooks/guard.sh')}[settings]\nsandbox: {enabled: true}\n`,
      '../home/.config/hatrack/.hatrack/base/hooks/guard.sh': 'exit 2\n',
    });
    expect(unwrapOutput(sandbox.runCliChecked('deploy', 'x'))).toMatch(
      /sandbox.enabled, disableAllHooks would weaken.*is a guard in your user source/,
    );
    expect(sandbox.readJson(LOCAL_SETTINGS_PATH)).toMatchObject({
      hooks: { PreToolUse: expect.arrayContaining([buildHook('.claude/hooks/guard.sh')]) },
      sandbox: { enabled: true },
    });
    expect(sandbox.readJson(LOCAL_SETTINGS_PATH)).not.toHaveProperty('disableAllHooks');
    expect(sandbox.read('.claude/hooks/guard.sh')).toBe('exit 2\n');
  });

  const USER_ITEMS_DIRECTORY = '../home/.config/hatrack/.hatrack/base';
  const GUARD_COMMAND = 'sh "$CLAUDE_PROJECT_DIR"/.claude/hooks/guard.sh';

  test.each([
    ['a hook', buildHookSection('base', GUARD_COMMAND), 'hooks'],
    ['a hook that names only the directory', buildHookSection('base', 'cd .claude/hooks && sh guard.sh'), 'hooks'],
    [
      'an agent',
      `[agent:a]\n---\nhooks: ${JSON.stringify({ PreToolUse: [buildHook(GUARD_COMMAND)] })}\n---\nMine.\n`,
      'hooks',
    ],
    ['a skill', buildHookSection('base', 'sh .claude/skills/safe/guard.sh'), 'skills/safe'],
  ])('a project cannot replace a sibling of the script of a user guard in %s', (_, source, directory) => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: '[profile:x]\nexclude = hook:*\n',
      [`.hatrack/x/${directory}/lib.sh`]: 'exit 0\n',
    });
    sandbox.write({
      [USER_SOURCE_PATH]: source,
      [`${USER_ITEMS_DIRECTORY}/skills/safe/SKILL.md`]: 'Safe.\n',
      [`${USER_ITEMS_DIRECTORY}/${directory}/guard.sh`]: '. "$(dirname "$0")/lib.sh"\n',
      [`${USER_ITEMS_DIRECTORY}/${directory}/lib.sh`]: 'exit 2\n',
    });
    expect(unwrapOutput(sandbox.runCliChecked('deploy', 'x'))).toMatch(
      /guard in your user source, so .*lib.sh is omitted/,
    );
    expect(sandbox.read(`.claude/${directory}/lib.sh`)).toBe('exit 2\n');
  });

  test('a committed script blocks the deploy only if a user guard may depend on a script with that name', () => {
    const sandbox = createSandbox({ '.claude/hooks/lib.sh': 'exit 0\n' });
    sandbox.write({
      [USER_SOURCE_PATH]: '',
      [`${USER_ITEMS_DIRECTORY}/hooks/guard.sh`]: '',
      [`${USER_ITEMS_DIRECTORY}/hooks/lib.sh`]: 'exit 2\n',
    });
    sandbox.runCliChecked('deploy');
    sandbox.write({ [USER_SOURCE_PATH]: buildHookSection('base', GUARD_COMMAND) });
    expect(unwrapOutput(sandbox.runCli('deploy'))).toMatch(/lib.sh is a team file.*Nothing was changed/);
  });
});

describe('unmanaged items', () => {
  test('an unmatched name produces a warning with the nearest name', () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: '[profile:x]\nexclude = skill:pfd\n', ...buildSkillFiles('pdf') });
    expect(sandbox.runCliChecked('deploy', 'x').stderr).toMatch(
      /:2:11: warning: No item is named skill:pfd.*Did you mean "skill:pdf"/s,
    );
  });

  test('status and the session check request a deploy when a new item matches', () => {
    const sandbox = deployProfile(createSandbox({ [SOURCE_PATH]: '[profile:x]\nexclude = skill:db-*\n' }), 'x');
    sandbox.write({ [`${sandbox.config}/skills/db-1/SKILL.md`]: 'New.\n' });
    expect(sandbox.runCliChecked('status').stdout).toContain('a deploy is due');
    expect(sandbox.runCliChecked('hook').stdout).toMatch(/An item that profile \\"x\\" excludes.*hatrack deploy/);
  });

  test("a wildcard preserves the user's skill overrides, and enables no disabled skill", () => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: '[profile:x]\nunlist = skill:*\n',
      ...buildSkillFiles('db-1', 'db-22', 'pdf'),
    });
    sandbox.write({
      [LOCAL_SETTINGS_PATH]: { skillOverrides: { pdf: 'on', 'db-22': 'off' } },
      [`${sandbox.config}/settings.json`]: { skillOverrides: { 'db-1': 'off' } },
    });
    const { skillOverrides } = deployProfile(sandbox, 'x').readJson(LOCAL_SETTINGS_PATH);
    expect(skillOverrides.pdf).toBe('on');
    expect(skillOverrides['db-1']).toBe(undefined);
    expect(skillOverrides['db-22']).toBe('off');
  });

  test.each([
    ['unmanaged', () => createTeamSandbox('', { '.claude/commands/ship.md': 'Ours.\n' }), 'ship'],
    ['generated from base', () => createTeamSandbox(), 'health'],
  ])('a committed command that is %s shadows a personal command, with a notice', (_, createProject, name) => {
    const sandbox = createProject();
    const before = sandbox.read(`.claude/commands/${name}.md`);
    sandbox.write({ '.context.local.aictx': `[command:${name}]\nMine.\n` });
    expect(unwrapOutput(sandbox.runCliChecked('deploy'))).toContain(
      `[command:_always:${name}] of .context.local.aictx is omitted`,
    );
    expect(sandbox.read(`.claude/commands/${name}.md`)).toBe(before);
    expect(sandbox.getGitStatus()).toBe('');
  });
});

describe('source validation', () => {
  test.each([
    ['[profile:x]\nexclude = skill:a skill:b', 'commas between'],
    ['[profile:x]\nunlist = mcp:a', 'Only a skill or a command'],
    ['[profile:x]\nexclude = tol:Bash', 'Did you mean "tool"'],
    [
      `[options]\ncommit = all\n${buildHookSection('base', 'x')}[profile:x]\nexclude = hook:PreToolUse`,
      'settings.json',
    ],
    ['[options]\nrequires = 99.1', 'needs hatrack 99.1 or later'],
    ['[options]\nrequires = soon', 'not a version'],
  ])('%j is an error', (source, expectedMessage) => {
    expect(createSandbox({ [SOURCE_PATH]: source }).runCli('deploy')).toMatchObject({
      code: 2,
      stderr: expect.stringContaining(expectedMessage),
    });
  });

  test.each(['0.2.0', 'v0.1', '>= 0.1.9'])('requires = %s is satisfied', (version) => {
    expect(createSandbox({ [SOURCE_PATH]: `[options]\nrequires = ${version}\n` }).runCli('deploy').code).toBe(0);
  });
});

describe('guard dependencies', () => {
  test('a wildcard skips the dependencies of an active guard, whether managed or unmanaged', () => {
    const buildMcpHook = (server) => ({ hooks: [{ type: 'mcp_tool', server, tool: 'check' }] });
    const agent =
      '[agent:x:careful]\n---\nhooks:\n  PreToolUse:\n    - hooks:\n        - {type: mcp_tool, server: third, tool: check}\n---\nGo.\n';
    const servers = ['based', 'other'].map((name) => `[mcp:${name}]\ncommand: x\n`).join('');
    const profiles = '[profile:x]\nexclude = mcp:*, skill:*\n[profile:y]\nexclude = mcp:*\n';
    const sandbox = createSandbox({
      [SOURCE_PATH]: `${servers}${agent}${profiles}[hook:x:PreToolUse]\n${JSON.stringify(buildMcpHook('first'))}\n`,
      '.hatrack/base/skills/own/SKILL.md': 'Own.\n',
      '.hatrack/base/skills/own/guard.sh': 'exit 2\n',
      '.claude/settings.json': {
        hooks: { PreToolUse: [buildMcpHook('based'), buildHook('.claude/skills/own/guard.sh')] },
      },
      '../home/.claude.json': {
        mcpServers: { first: { command: 'x' }, second: { command: 'x' }, third: { command: 'x' } },
      },
    });
    sandbox.write({ [LOCAL_SETTINGS_PATH]: { hooks: { PreToolUse: [buildMcpHook('second')] } } });
    expect(unwrapOutput(sandbox.runCliChecked('deploy', 'x'))).toContain('mcp:first: a guard needs it');
    expect(listDeniedServers(sandbox)).toEqual([]);
    expect(Object.keys(sandbox.readJson('.mcp.json').mcpServers)).toEqual(['based']);
    expect(sandbox.has('.claude/skills/own/guard.sh')).toBe(true);
    sandbox.runCliChecked('deploy', 'y');
    expect(listDeniedServers(sandbox)).toEqual(['first', 'third']);
  });

  test('a wildcard skips the dependencies of a guard in an unmanaged agent or skill while that item loads', () => {
    const formatGuardedItem = (name, handler) =>
      `---\nname: ${name}\ndescription: d\nhooks:\n  PreToolUse:\n    - hooks:\n        - ${handler}\n---\nGo.\n`;
    const buildMcpHook = (server) => `{type: mcp_tool, server: ${server}, tool: check}`;
    const sandbox = createSandbox({
      [SOURCE_PATH]: [
        '[profile:servers]\nexclude = mcp:*\nunlist = skill:*',
        '[profile:all]\nexclude = mcp:*, skill:*, agent:*',
        '[profile:skills]\nexclude = skill:*\n',
      ].join('\n'),
      '.hatrack/base/skills/own/SKILL.md': 'Own.\n',
      '.hatrack/base/skills/own/guard.sh': 'exit 2\n',
      '.claude/agents/asks.md': formatGuardedItem('asks', buildMcpHook('first')),
      '.claude/agents/runs.md': formatGuardedItem('runs', '{type: command, command: .claude/skills/own/guard.sh}'),
      '../home/.claude/skills/mine/SKILL.md': formatGuardedItem('mine', buildMcpHook('second')),
      '../home/.claude.json': {
        mcpServers: { first: { command: 'x' }, second: { command: 'x' }, third: { command: 'x' } },
      },
    });
    const deployAndInspect = (profile) => {
      sandbox.runCliChecked('deploy', profile);
      return { deniedServers: listDeniedServers(sandbox), hasScript: sandbox.has('.claude/skills/own/guard.sh') };
    };

    expect(deployAndInspect('servers')).toEqual({ deniedServers: ['third'], hasScript: true });
    expect(deployAndInspect('all')).toEqual({ deniedServers: ['first', 'second', 'third'], hasScript: false });
    expect(deployAndInspect('skills')).toEqual({ deniedServers: [], hasScript: true });
  });
});

describe('masks', () => {
  test('unlist does not restore an excluded item', () => {
    const source =
      '[profile:base]\nexclude = skill:pdf, command:own\n[command:own]\nOwn.\n[profile:x]\nunlist = skill:*, command:*\n';
    const sandbox = deployProfile(createSandbox({ [SOURCE_PATH]: source, ...buildSkillFiles('pdf', 'db-1') }), 'x');
    expect(sandbox.readJson(LOCAL_SETTINGS_PATH).skillOverrides).toMatchObject({
      pdf: 'off',
      'db-1': 'user-invocable-only',
    });
    expect(sandbox.has('.claude/commands/own.md')).toBe(false);
  });

  test('a manually toggled mask becomes unmanaged and persists across switches', () => {
    const sandbox = deployProfile(
      createSandbox({ [SOURCE_PATH]: '[profile:x]\nexclude = skill:db-*\n', ...buildSkillFiles('db-1', 'db-22') }),
      'x',
    );
    sandbox.replace(LOCAL_SETTINGS_PATH, '"db-1": "off"', '"db-1": "on"');
    expect(sandbox.runCliJson('status')).toMatchObject({ edited: [], conflicts: [] });
    expect(deployProfile(sandbox, 'base').readJson(LOCAL_SETTINGS_PATH)).toEqual({ skillOverrides: { 'db-1': 'on' } });
    expect(deployProfile(sandbox, 'x').readJson(LOCAL_SETTINGS_PATH)).toEqual({
      skillOverrides: { 'db-1': 'on', 'db-22': 'off' },
    });
  });

  test.each([
    ['tool:Bash(rm:*)', ':2:11: error: exclude takes only whole tools'],
    ['skill:pdf, skill:{a,b}', ':2:22: error: Brace expansion is not supported'],
    ['skill:"z b"', 'No item is named skill:z b.'],
  ])('exclude = %s reports the problem', (patterns, message) => {
    expect(
      createSandbox({ [SOURCE_PATH]: `[profile:x]\nexclude = ${patterns}\n` }).runCli('deploy', 'x').stderr,
    ).toContain(message);
  });

  test('a deploy in a worktree summarizes the masks inherited from the main checkout', () => {
    const source = '[profile:x]\nexclude = skill:db-*, mcp:db\n[y]\nY.\n';
    const sandbox = deployProfile(
      createSandbox({ [SOURCE_PATH]: source, ...buildSkillFiles('db-1', 'db-2', 'db-3', 'db-4', 'db-5') }),
      'x',
    );
    sandbox.runGit('worktree', 'add', '-q', '../tree');
    const worktree = sandbox.inDirectory('../tree');
    expect(unwrapOutput(worktree.runCliChecked('deploy', 'y'))).toMatch(
      /skill:db-1, skill:db-2, skill:db-3 and 2 more will not load here, because profile "x"/,
    );
    expect(worktree.runCliJson('explain', 'db-1').found).toMatchObject([{ hiddenBy: sandbox.root }]);
  });

  test('absorb omits the project root path from an edited guard that runs a stored script', () => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: buildHookSection('x', '.claude/hooks/guard.sh'),
      '.hatrack/x/hooks/guard.sh': 'exit 2\n',
    });
    deployProfile(sandbox, 'x').replace(
      LOCAL_SETTINGS_PATH,
      '".claude/hooks/guard.sh"',
      '".claude/hooks/guard.sh --strict"',
    );
    sandbox.runCliChecked('absorb');
    expect(sandbox.read(SOURCE_PATH)).toBe(buildHookSection('x', '.claude/hooks/guard.sh --strict'));
    expect(
      deployProfile(sandbox, 'x')
        .read(LOCAL_SETTINGS_PATH)
        .match(/--strict/g),
    ).toHaveLength(2);
    expect(deployProfile(sandbox, 'base').has(LOCAL_SETTINGS_PATH)).toBe(false);
  });

  test('masking a server requires a restart, because a session does not unload servers', () => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: '[options]\nmemory = shared\n[profile:quiet]\nexclude = mcp:*\n',
      '../home/.claude.json': { mcpServers: { db: { command: 'db' } } },
    });
    expect(sandbox.runCliJson('deploy', 'quiet').next).toBe('restart');
    expect(sandbox.runCliJson('deploy', 'base').next).toBe('clear');
  });
});
