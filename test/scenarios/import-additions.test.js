import { describe, expect, test } from 'vitest';
import { LOCAL_SETTINGS_PATH, listLocalServers } from '../support/fixtures.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const PERSONAL_SOURCE_PATH = '.context.local.aictx';
const USER_SOURCE_PATH = `../home/.config/hatrack/${SOURCE_PATH}`;
const CLIENT_STATE_PATH = '../home/.claude.json';
const SOURCE_TEXT = '[debug]\nD\n[docs]\nE\n';
const TOKEN = `ghp_${'a8f3k2l9q7w1'.repeat(3)}`;
const ADDITION_ARGUMENTS = ['.claude/commands/new.md', '.claude/skills/flame', 'mcp:logs', 'mcp:wiki', 'settings'];

/** Deploys `debug`, then adds an unmanaged command, a skill, two servers and an allow rule. */
function createSandboxWithAdditions(source, options) {
  const sandbox = createSandbox(source === SOURCE_PATH ? { [SOURCE_PATH]: SOURCE_TEXT } : {}, options);
  sandbox.write({
    [source]: SOURCE_TEXT,
    [LOCAL_SETTINGS_PATH]: { permissions: { allow: ['Read'], deny: ['Read(.env)'] } },
  });
  sandbox.runCliChecked('deploy', 'debug');
  sandbox.write({
    '.claude/commands/new.md': 'NEW\n',
    '.claude/skills/flame/SKILL.md': 'FLAME\n',
    '.claude/skills/flame/run.sh': 'exit 0\n',
    '.mcp.json': { mcpServers: { wiki: { command: 'wiki' } } },
    [CLIENT_STATE_PATH]: { projects: { [sandbox.root]: { mcpServers: { logs: { command: 'logs' } } } } },
  });
  sandbox.replace(LOCAL_SETTINGS_PATH, '"Read"', '"Read", "Bash(gdb *)"');
  return sandbox;
}

const readDeployedConfig = (sandbox) => ({
  items: Object.keys(sandbox.readTree('.claude')).filter((path) => path.includes('/')),
  servers: [
    ...Object.keys(sandbox.has('.mcp.json') ? sandbox.readJson('.mcp.json').mcpServers : {}),
    ...listLocalServers(sandbox),
  ].sort(),
  permissions: sandbox.readJson(LOCAL_SETTINGS_PATH).permissions,
});

const GUARD_SCRIPT_PATH = '.claude/hooks/guard.sh';
const buildHookSettings = (path, event = 'PreToolUse') => ({
  hooks: { [event]: [{ matcher: 'Bash', hooks: [{ type: 'command', command: `"$CLAUDE_PROJECT_DIR"/${path}` }] }] },
});
const buildItemWithHook = (path) =>
  `---\nname: a\ndescription: A.\nhooks: ${JSON.stringify(buildHookSettings(path).hooks)}\n---\nA\n`;

function createDocsSandbox(files, source = '') {
  const sandbox = createSandbox({ [SOURCE_PATH]: SOURCE_TEXT + source });
  sandbox.runCliChecked('deploy', 'docs');
  sandbox.write(files);
  return sandbox;
}

describe('target source', () => {
  test.each([
    [SOURCE_PATH, []],
    [SOURCE_PATH, ['--local']],
    [SOURCE_PATH, ['--user']],
    [PERSONAL_SOURCE_PATH, []],
    [USER_SOURCE_PATH, []],
    [USER_SOURCE_PATH, ['--user']],
  ])('with %s, the result of import %j is deployed only with its profile', (source, flags) => {
    const sandbox = createSandboxWithAdditions(source);
    const initialConfig = readDeployedConfig(sandbox);
    const initialStatus = sandbox.getGitStatus();
    const initialProjectFiles = sandbox.readTree();
    const initialUserFiles = sandbox.readTree('../home/.config');
    sandbox.runCliChecked('import', ...ADDITION_ARGUMENTS, '-p', 'debug', ...flags);
    sandbox.runCliChecked('undo');
    expect(readDeployedConfig(sandbox)).toEqual(initialConfig);
    expect(sandbox.getGitStatus()).toBe(initialStatus);
    expect(sandbox.readTree()).toEqual(initialProjectFiles);
    expect(sandbox.readTree('../home/.config')).toEqual(initialUserFiles);

    expect(sandbox.runCliJson('import', ...ADDITION_ARGUMENTS, '-p', 'debug', ...flags).ok).toBe(true);
    expect(readDeployedConfig(sandbox)).toEqual(initialConfig);
    expect(sandbox.runCliJson('deploy')).toMatchObject({ created: [], updated: [], removed: [] });
    if (source === SOURCE_PATH && flags.length === 0) {
      expect(sandbox.read(SOURCE_PATH)).toContain('wiki');
      expect(sandbox.read(SOURCE_PATH)).not.toMatch(/logs|gdb/);
      expect(sandbox.getGitStatus()).toContain('.hatrack/debug/commands/new.md');
    } else expect(sandbox.getGitStatus()).toBe('');
    sandbox.runCliChecked('deploy', 'docs');
    expect(readDeployedConfig(sandbox)).toEqual({
      items: [],
      servers: [],
      permissions: { allow: ['Read'], deny: ['Read(.env)'] },
    });
    sandbox.runCliChecked('deploy', 'debug');
    expect(readDeployedConfig(sandbox)).toEqual(initialConfig);
  });

  test('undo reverts an import into a new user source outside git', () => {
    const sandbox = createSandboxWithAdditions(SOURCE_PATH, { git: false });
    sandbox.runCliChecked('import', ...ADDITION_ARGUMENTS, '-p', 'debug', '--user');
    sandbox.runCliChecked('undo');
    expect(sandbox.list('../home/.config/hatrack')).toEqual([]);
  });

  test('imports git-ignored content and secrets into the personal source, and secrets into no other', () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: SOURCE_TEXT, '.gitignore': 'mine.md\n' });
    sandbox.write({
      '.claude/commands/mine.md': 'MINE\n',
      '.claude/commands/key.md': TOKEN,
      '.mcp.json': { mcpServers: { api: { command: 'api', env: { API_TOKEN: TOKEN } } } },
      [LOCAL_SETTINGS_PATH]: { env: { API_TOKEN: TOKEN } },
    });
    const secretArguments = ['command:key', 'mcp:api', 'settings', '-p', 'debug'];
    for (const flag of ['--team', '--user'])
      expect(sandbox.runCliJson('import', ...secretArguments, flag).adopted).toEqual([]);

    expect(sandbox.runCliJson('import', 'command:mine', ...secretArguments)).toMatchObject({
      left: [],
      sources: [PERSONAL_SOURCE_PATH],
    });
    sandbox.runCliChecked('deploy', 'debug');
    expect(sandbox.read('.claude/commands/mine.md')).toBe('MINE\n');
    expect(sandbox.getGitStatus()).toBe('');
  });

  test('changes no committed file without a team source', () => {
    const sandbox = createSandbox({
      'CLAUDE.md': 'Ours.\n',
      '.claude/commands/a.md': 'A\n',
      '.mcp.json': { mcpServers: { db: { command: 'db' } } },
    });
    sandbox.write({ [USER_SOURCE_PATH]: SOURCE_TEXT });
    for (const args of [[], ['.'], ['mcp:db'], ['.', '--user']]) {
      expect(sandbox.runCliJson('import', ...args, '-p', 'debug').error).toBeUndefined();
      expect(sandbox.getGitStatus()).toBe('');
    }
    sandbox.runCliChecked('deploy', 'debug');
  });

  test('copies a user-scope skill and server without modifying the originals', () => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: SOURCE_TEXT,
      '../dotfiles/pdf/SKILL.md': 'PDF\n',
      [CLIENT_STATE_PATH]: { mcpServers: { db: { command: 'db' } } },
    });
    sandbox.link('../home/.claude/skills/pdf', '../../../dotfiles/pdf');
    const args = ['import', `${sandbox.config}/skills/pdf`, 'mcp:db', '-p', 'docs'];
    expect(sandbox.runCliChecked(...args).stdout).toContain('hatrack deploy docs uses them');
    sandbox.runCliChecked('deploy', 'docs');
    expect(sandbox.read('.claude/skills/pdf/SKILL.md')).toBe('PDF\n');
    expect(sandbox.readJson('.mcp.json').mcpServers).toEqual({ db: { command: 'db' } });
    expect(sandbox.read(`${sandbox.config}/skills/pdf/SKILL.md`)).toBe('PDF\n');
    expect(sandbox.readJson(CLIENT_STATE_PATH)).toEqual({ mcpServers: { db: { command: 'db' } } });
    expect(sandbox.getGitStatus()).toBe('');
  });
});

describe('hooks and guards', () => {
  test('does not move a guard into a profile', () => {
    const sandbox = createSandboxWithAdditions(SOURCE_PATH);
    sandbox.runCliChecked('import', LOCAL_SETTINGS_PATH, '-p', 'debug');
    sandbox.runCliChecked('deploy', 'docs');
    expect(sandbox.readJson(LOCAL_SETTINGS_PATH)).toEqual({ permissions: { deny: ['Read(.env)'] } });
  });

  test.each([
    ['the personal settings', GUARD_SCRIPT_PATH, { [LOCAL_SETTINGS_PATH]: buildHookSettings(GUARD_SCRIPT_PATH) }],
    ["the team's settings", GUARD_SCRIPT_PATH, { '.claude/settings.json': buildHookSettings(GUARD_SCRIPT_PATH) }],
    [
      "the user's settings",
      GUARD_SCRIPT_PATH,
      { '../home/.claude/settings.json': buildHookSettings(GUARD_SCRIPT_PATH) },
    ],
    ['an agent', GUARD_SCRIPT_PATH, { '.claude/agents/a.md': buildItemWithHook(GUARD_SCRIPT_PATH) }],
    [
      'another profile',
      GUARD_SCRIPT_PATH,
      {},
      `[settings:debug]\n${JSON.stringify(buildHookSettings(GUARD_SCRIPT_PATH))}\n`,
    ],
    [
      'the settings, through a script,',
      '.claude/hooks/lib.sh',
      {
        [LOCAL_SETTINGS_PATH]: buildHookSettings(GUARD_SCRIPT_PATH),
        [GUARD_SCRIPT_PATH]: '. "$(dirname "$0")/lib.sh"\n',
      },
    ],
    [
      'the settings, in a skill,',
      '.claude/skills/s',
      {
        [LOCAL_SETTINGS_PATH]: buildHookSettings('.claude/skills/s/g.sh'),
        '.claude/skills/s/SKILL.md': 'S\n',
        '.claude/skills/s/g.sh': 'exit 2\n',
      },
    ],
    [
      'the settings, as a server,',
      'mcp:judge',
      {
        [LOCAL_SETTINGS_PATH]: {
          hooks: { PreToolUse: [{ hooks: [{ type: 'mcp_tool', server: 'judge', tool: 'ask' }] }] },
        },
        '.mcp.json': { mcpServers: { judge: { command: 'judge' } } },
      },
    ],
  ])('a dependency of a hook in %s moves only into base', (_, argument, files, source) => {
    const sandbox = createDocsSandbox(
      { ...(argument.endsWith('.sh') && { [argument]: 'exit 2\n' }), ...files },
      source,
    );
    expect(sandbox.runCliChecked('status').stdout).not.toContain(argument);
    for (const flags of [[], ['--user']]) {
      const { adopted, left } = sandbox.runCliJson('import', argument, '-p', 'docs', ...flags);
      expect(adopted).toEqual([]);
      expect(left).toMatchObject([{ reason: expect.stringContaining('only into base') }]);
    }
    expect(sandbox.runCliJson('import', argument, '-p', 'base').left).toEqual([]);
    if (argument.startsWith('mcp:')) return;
    expect(sandbox.runCliJson('import', argument, '-p', 'docs').adopted).toEqual([]);
    sandbox.runCliChecked('deploy', 'debug');
    expect(sandbox.has(argument)).toBe(true);
  });

  test.each([
    [
      'a setting',
      ['settings', GUARD_SCRIPT_PATH],
      { [LOCAL_SETTINGS_PATH]: buildHookSettings(GUARD_SCRIPT_PATH, 'PostToolUse') },
    ],
    ['an agent', ['agent:a', GUARD_SCRIPT_PATH], { '.claude/agents/a.md': buildItemWithHook(GUARD_SCRIPT_PATH) }],
    [
      'the skill itself',
      ['skill:a', GUARD_SCRIPT_PATH],
      { '.claude/skills/a/SKILL.md': buildItemWithHook('.claude/skills/a/g.sh') },
    ],
    [
      'that profile',
      [GUARD_SCRIPT_PATH],
      {},
      `[settings:docs]\n${JSON.stringify(buildHookSettings(GUARD_SCRIPT_PATH))}\n`,
    ],
  ])('a script moves into a profile together with the hook of %s', (_, args, files, source) => {
    const sandbox = createDocsSandbox({ [GUARD_SCRIPT_PATH]: 'exit 2\n', ...files }, source);
    expect(sandbox.runCliJson('import', ...args, '-p', 'docs').left).toEqual([]);
    sandbox.runCliChecked('deploy', 'debug');
    expect(sandbox.readTree('.claude')).toEqual({});
  });

  test.each([
    ['unmanaged', GUARD_SCRIPT_PATH, 'settings'],
    ['committed', GUARD_SCRIPT_PATH, 'settings'],
    ["in the team's source", '.hatrack/base/hooks/guard.sh', 'settings'],
    ["an agent's", GUARD_SCRIPT_PATH, 'agent:a'],
  ])('imports a hook into the user source together with its script, which is %s', (scriptState, path, argument) => {
    const sandbox = createDocsSandbox({ [path]: '. lib.sh\n', [path.replace('guard', 'lib')]: 'exit 2\n' });
    sandbox.runCliChecked('deploy');
    if (scriptState === 'committed' || path !== GUARD_SCRIPT_PATH) sandbox.commit();
    sandbox.write(
      argument === 'settings'
        ? { [LOCAL_SETTINGS_PATH]: buildHookSettings(GUARD_SCRIPT_PATH) }
        : { '.claude/agents/a.md': buildItemWithHook(GUARD_SCRIPT_PATH) },
    );
    expect(sandbox.runCliJson('import', argument, '--user').left).toEqual([]);
    const other = sandbox.inDirectory('../other');
    other.write({ README: '' });
    for (const project of [sandbox, other]) {
      project.runCliChecked('deploy');
      expect(project.readTree('.claude/hooks')).toEqual({ 'guard.sh': '. lib.sh\n', 'lib.sh': 'exit 2\n' });
    }
    expect(sandbox.getGitStatus()).toBe('');
  });

  test('skips a hook whose script cannot be imported into the user source', () => {
    const sandbox = createDocsSandbox({
      [GUARD_SCRIPT_PATH]: `echo ${TOKEN}\n`,
      [LOCAL_SETTINGS_PATH]: buildHookSettings(GUARD_SCRIPT_PATH),
    });
    const { adopted, left } = sandbox.runCliJson('import', 'settings', '--user');
    expect(adopted).toEqual([]);
    expect(left).toMatchObject([{ reason: expect.stringMatching(/guard\.sh.*literal secret/) }]);
  });
});

describe('unmanaged additions in status', () => {
  test("lists a profile's additions across a switch, and prints commands that import them", () => {
    const sandbox = createSandboxWithAdditions(SOURCE_PATH);
    const listAdditions = () => sandbox.runCliJson('status').appeared.map(({ name, profile }) => `${profile} ${name}`);
    const added = [...ADDITION_ARGUMENTS.slice(0, 2), 'wiki', 'logs', 'Bash(gdb *)'].map((name) => `debug ${name}`);
    expect(listAdditions()).toEqual(added);
    sandbox.runCliChecked('deploy', 'docs');
    expect(listAdditions()).toEqual(added);

    const commands = sandbox.runCliChecked('status').stdout.match(/^ +hatrack import .*/gm);
    expect(sandbox.exec('sh', ['-ec', commands.join('\n')])).toMatchObject({ code: 0 });
    expect(listAdditions()).toEqual([]);
    expect(readDeployedConfig(sandbox)).toEqual({
      items: [],
      servers: [],
      permissions: { allow: ['Read'], deny: ['Read(.env)'] },
    });
  });

  test('omits committed files and servers', () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: SOURCE_TEXT });
    sandbox.runCliChecked('deploy', 'debug');
    sandbox.write({ '.claude/commands/a.md': 'A\n', '.mcp.json': { mcpServers: { db: { command: 'db' } } } });
    sandbox.commit();
    sandbox.replace('.mcp.json', '"db":', '"mine": {"command": "x"}, "db":');
    expect(sandbox.runCliJson('status').appeared.map(({ name }) => name)).toEqual(['mine']);
  });

  test.each([
    ["the team's", '.hatrack/docs', 'docs', ''],
    ["the team's", '.hatrack/base', 'base', ''],
    ['the user', '../home/.config/hatrack/.hatrack/docs', 'docs', ' --user'],
  ])('lists the files added to a skill of %s source in %s, across a switch', (_, itemDirectory, profile, flag) => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: SOURCE_TEXT,
      [USER_SOURCE_PATH]: '',
      [`${itemDirectory}/skills/s/SKILL.md`]: 'S\n',
    });
    const added = ['.claude/skills/s/more/b.md', '.claude/skills/s/ref.md'];
    sandbox.runCliChecked('deploy', 'docs');
    sandbox.write(Object.fromEntries([...added, '.claude/skills/s/.DS_Store'].map((path) => [path, 'X\n'])));
    for (const nextProfile of ['docs', 'debug']) {
      sandbox.runCliChecked('deploy', nextProfile);
      expect(sandbox.runCliJson('status').appeared).toMatchObject(added.map((name) => ({ name, profile })));
    }
    const commands = sandbox.runCliChecked('status').stdout.match(/hatrack import .*/g);
    expect(commands).toEqual([`hatrack import ${added[0]} --profile ${profile}${flag}`]);
    expect(sandbox.exec('sh', ['-ec', commands[0]])).toMatchObject({ code: 0 });
    expect(sandbox.runCliJson('status').appeared).toEqual([]);
    expect(sandbox.has(added[1])).toBe(profile === 'base');
    expect(sandbox.has(`${itemDirectory}/skills/s/ref.md`)).toBe(true);
    sandbox.runCliChecked('deploy', 'docs');
    expect(sandbox.read(added[1])).toBe('X\n');
  });
});

describe('exit code', () => {
  test('is 1 if every explicitly selected entry is skipped', () => {
    const db = { command: 'db', env: { API_TOKEN: `ghp_${'a1B2'.repeat(9)}` } };
    expect(
      createSandbox({ [CLIENT_STATE_PATH]: { mcpServers: { db } } }).runCli('import', 'mcp:db', '--user').code,
    ).toBe(1);
    expect(createSandbox({ '.mcp.json': { mcpServers: { db } } }).runCli('import', '.mcp.json').code).toBe(1);
  });
});
