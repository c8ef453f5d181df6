import { chmodSync, readlinkSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { LOCAL_SETTINGS_PATH, writeNote } from '../support/fixtures.js';
import { CLI_PATH, createSandbox, SOURCE_PATH } from '../support/sandbox.js';
import { openTerminal, terminalTest } from '../support/terminal.js';

const USER_SOURCE_PATH = '../home/.config/hatrack/.context.aictx';
const formatSkill = (name) => `---\nname: ${name}\ndescription: ${`Works with ${name}. `.repeat(20)}\n---\nBody\n`;

/** A sandbox whose user has three skills, an agent and two servers. */
function createInstalledSandbox(files = {}) {
  const sandbox = createSandbox(files);
  for (const name of ['pdf', 'slides', 'xlsx'])
    sandbox.write({ [join(sandbox.config, `skills/${name}/SKILL.md`)]: formatSkill(name) });
  sandbox.write({
    [join(sandbox.config, 'agents/planner.md')]: formatSkill('planner'),
    '../home/.claude.json': { mcpServers: { 'team.wiki': { command: 'wiki' }, logs: { command: 'logs' } } },
  });
  return sandbox;
}

function createToolUse(id, name, input) {
  return { type: 'assistant', message: { content: [{ type: 'tool_use', id, name, input }] } };
}

function writeTranscript(sandbox, name, records, cwd = sandbox.root) {
  const lines = records.map((record) => JSON.stringify({ cwd, timestamp: new Date().toISOString(), ...record }));
  sandbox.write({ [sandbox.getClientProjectPath(`${name}.jsonl`)]: `${lines.join('\n')}\n` });
}

/** Returns the notes of each profile that has any. */
function getNotesByProfile(sandbox) {
  const memories = sandbox.runCliJson('memory', 'list').memories.filter(({ notes }) => notes.length > 0);
  return Object.fromEntries(memories.map(({ profile, notes }) => [profile, notes]));
}

describe('profile new', () => {
  test('the first user profile becomes the default, and a second one does not', () => {
    const sandbox = createInstalledSandbox();
    sandbox.runCliChecked('profile', 'new', 'focus', '--only', 'pdf,mcp:logs');
    sandbox.runCliChecked('profile', 'new', 'bare', '--only', '');
    expect(sandbox.read(USER_SOURCE_PATH)).toBe(
      '[options]\ndefault = focus\n\n[profile:focus]\nonly = skill:pdf, mcp:logs\n\n[profile:bare]\nonly =\n',
    );
    expect(sandbox.runCliJson('deploy').profile).toBe('focus');
    expect(sandbox.readJson(LOCAL_SETTINGS_PATH).skillOverrides).toEqual({ slides: 'off', xlsx: 'off' });
    expect(sandbox.getGitStatus()).toBe('');
  });

  test('--default replaces the value and keeps its comment and line endings', () => {
    const sandbox = createSandbox({ [USER_SOURCE_PATH]: '[options]\r\ndefault = a ; mine\r\n[a]\r\nText\r\n' });
    sandbox.runCliChecked('profile', 'new', 'b', '--default');
    expect(sandbox.read(USER_SOURCE_PATH)).toBe(
      '[options]\r\ndefault = b ; mine\r\n[a]\r\nText\r\n\r\n[profile:b]\r\n',
    );
  });

  test('in a project with a source, the list stays out of git', () => {
    const sandbox = createInstalledSandbox({ [SOURCE_PATH]: '[base]\nText\n' });
    expect(sandbox.runCliJson('profile', 'new', 'focus', '--only', 'pdf').source).toBe('.context.local.aictx');
    expect(sandbox.getGitStatus()).toBe('');
  });

  test.each([
    [['options'], 'is reserved'],
    [['a', '--only', 'pfd'], 'Did you mean "pdf"?'],
    [['a', '--only', 'skill:pdf\nextends = b'], 'is not a pattern'],
    [['a', '--from-usage'], 'No transcript of this project shows a use'],
    [['a', '--only', 'pdf', '--dry-run'], 'Would create a'],
  ])('%j writes nothing', (args, message) => {
    const sandbox = createInstalledSandbox();
    expect(sandbox.runCli('profile', 'new', ...args).output).toContain(message);
    expect(sandbox.has('../home/.config')).toBe(false);
  });

  test('--from-usage selects the uses of this project and its subagents', () => {
    const sandbox = createInstalledSandbox();
    writeTranscript(sandbox, 'one', [
      { type: 'user', message: { content: '<command-name>/pdf</command-name>' } },
      createToolUse('a', 'Agent', { subagent_type: 'planner' }),
    ]);
    writeTranscript(sandbox, 'one/subagents/agent-1', [
      { ...createToolUse('b', 'mcp__team_wiki__find', {}), isSidechain: true },
    ]);
    writeTranscript(sandbox, 'other', [createToolUse('c', 'Skill', { skill: 'xlsx' })], `${sandbox.root}-other`);
    const { only, saves } = sandbox.runCliJson('profile', 'new', 'focus', '--from-usage');
    expect(only).toEqual(['agent:planner', 'mcp:team.wiki', 'skill:pdf']);
    expect(saves).toBeGreaterThan(100);
  });

  terminalTest('the checklist searches, preselects recent uses and updates its total', async () => {
    const sandbox = createInstalledSandbox();
    writeTranscript(sandbox, 'one', [
      createToolUse('a', 'Skill', { skill: 'pdf' }),
      { ...createToolUse('b', 'Skill', { skill: 'slides' }), timestamp: '2020-01-01T00:00:00Z' },
    ]);
    const terminal = openTerminal(sandbox);
    await terminal.enter('hatrack profile new focus');
    await terminal.shows(
      /1 of 6 selected[\s\S]*skill:pdf +\d+ tokens {2}1 use[\s\S]*skill:slides +\d+ tokens {2}unused/,
    );
    terminal.press('-l', 'xls');
    await terminal.shows('1 match');
    terminal.press('Tab');
    await terminal.shows('2 of 6 selected');
    terminal.press('Enter');
    await terminal.shows('your default profile');
    terminal.press('Enter');
    await terminal.shows('Created focus');
    expect(sandbox.read(USER_SOURCE_PATH)).toBe(
      '[options]\ndefault = focus\n\n[profile:focus]\nonly = skill:pdf, skill:xlsx\n',
    );
  });
});

describe('outside a project', () => {
  test.each(['../home', '../tmp'])('profile, list, check and undo use the user source in %s', (directory) => {
    const sandbox = createInstalledSandbox();
    const outside = sandbox.inDirectory(directory);
    outside.runCliChecked('profile', 'new', 'focus', '--only', 'pdf');
    expect(outside.runCliJson('list').profiles.map(({ name }) => name)).toEqual(['base', 'focus']);
    expect(outside.runCliChecked('check').stdout).toBe('Check passed: 2 profiles in the user source\n');
    outside.runCliChecked('undo');
    expect(sandbox.has(USER_SOURCE_PATH)).toBe(false);
    expect(outside.has('.hatrack')).toBe(false);
  });

  test('check applies budgets to the user source, and no rule for team files', () => {
    const sandbox = createSandbox({
      [USER_SOURCE_PATH]: '[base]\nText\n[a]\nMore than one token\n[profile:a]\nbudget = 1\n',
    });
    const { problems } = sandbox.runCliJson('check', '--user');
    expect(problems.map(({ message }) => message)).toEqual([expect.stringContaining('over its budget of 1')]);
  });

  test('hatrack new points to profile new', () => {
    expect(createSandbox({}, { git: false }).runCli('new', 'focus').stderr).toContain('hatrack profile new');
  });
});

describe('profile show', () => {
  test('lists what loads and what is hidden by origin, with the model and the guards', () => {
    const sandbox = createInstalledSandbox({
      '.claude/skills/release/SKILL.md': formatSkill('release'),
      [SOURCE_PATH]:
        '[profile:a]\nonly = skill:pdf\n[command:a:trace]\nTrace\n[settings:a]\nmodel: opus\npermissions: {deny: [WebFetch(domain:example.com)]}\n',
    });
    const [summary, loads, hidden, guards] = sandbox.runCliChecked('profile', 'show', 'a').stdout.split(/^[A-Z]\w+\n/m);
    expect(summary).toMatch(/model +opus\n.*fewer than base/);
    expect(loads).toMatch(/source +command: trace\n[\s\S]*project +skill: release\n +user +skill: pdf\n/);
    expect(hidden).toMatch(/user +skill: slides, xlsx\n/);
    expect(guards).toContain('deny rule WebFetch(domain:example.com)');
  });

  test('lists an item that another item of the same name replaces as shadowed, not as hidden', () => {
    const sandbox = createInstalledSandbox({
      '.claude/skills/pdf/SKILL.md': formatSkill('pdf'),
      [SOURCE_PATH]: '[a]\n',
    });
    expect(sandbox.runCliChecked('profile', 'show', 'a').stdout).toMatch(
      /^Hidden\n {2}none\nShadowed by an item of the same name\n +project +skill: pdf\n/m,
    );
  });
});

describe('profile edit', () => {
  test('opens the editor at the section, and reports an error in the result', () => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: '[a]\nText\n[profile:a]\n',
      '../editor.sh': 'echo "opened at $1"; echo "budgte = 1" >> "$2"\n',
    });
    const env = { EDITOR: `sh ${sandbox.path('../editor.sh')}` };
    const { code, output } = sandbox.exec(process.execPath, [CLI_PATH, 'profile', 'edit', 'a'], { env });
    expect(output).toMatch(/opened at \+3[\s\S]*Unknown option "budgte"/);
    expect(code).toBe(2);
  });

  terminalTest('opens vi without an editor variable, and does not suggest naming an automatic profile', async () => {
    const sandbox = createSandbox({
      [`../home/.config/hatrack/${SOURCE_PATH}`]: '[options]\ndefault = a\n[profile:a]\n',
      '../bin/vi': '#!/bin/sh\necho "opened at $1"\n',
    });
    chmodSync(sandbox.path('../bin/vi'), 0o755);
    const terminal = openTerminal(sandbox.inDirectory('../home'));
    await terminal.enter('hatrack profile edit; echo "exited $?"');
    await terminal.shows(/exited \d/);
    expect(terminal.screen()).toMatch(/opened at \+3.*Next, in any project: hatrack deploy\n/s);
  });
});

describe('profile rename', () => {
  test('moves stored items with their modes and links, the deployed profile and its notes, and can be undone', () => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: '[debug]\nText\n',
      'api/.context.aictx': '[debug]\nScoped\n',
      '.hatrack/debug/hooks/run.sh': '#!/bin/sh\n',
      'common/SKILL.md': formatSkill('shared'),
    });
    chmodSync(sandbox.path('.hatrack/debug/hooks/run.sh'), 0o755);
    sandbox.link('.hatrack/debug/skills/shared', '../../../common');
    sandbox.write({ '.hatrack.local/debug/commands/mine.md': 'Mine\n' });
    sandbox.runCliChecked('deploy', 'debug');
    writeNote(sandbox, 'flaky');
    const notes = getNotesByProfile(sandbox).debug;
    const treeBefore = sandbox.readTree();

    sandbox.runCliChecked('profile', 'rename', 'debug', 'triage');
    expect(sandbox.runCliChecked('status').stdout).toMatch(/^triage: up to date/);
    expect(sandbox.runCliJson('list').profiles.map(({ name }) => name)).toEqual(['base', 'triage']);
    expect(statSync(sandbox.path('.hatrack/triage/hooks/run.sh')).mode & 0o777).toBe(0o755);
    expect(readlinkSync(sandbox.path('.hatrack/triage/skills/shared'))).toBe('../../../common');
    expect(getNotesByProfile(sandbox)).toEqual({ triage: notes });
    expect(sandbox.getGitStatus()).not.toContain('mine.md');

    sandbox.runCliChecked('undo');
    expect(sandbox.readTree()).toEqual(treeBefore);
    expect(sandbox.has('.hatrack/triage')).toBe(false);
    expect(getNotesByProfile(sandbox)).toEqual({ debug: notes });
  });

  test.each(['debug', 'base'])('a repository in %s follows a user profile, and follows the undo too', (deployed) => {
    const sandbox = createSandbox({ [USER_SOURCE_PATH]: '[debug]\nText\n' });
    const home = sandbox.inDirectory('../home');
    sandbox.runCliChecked('deploy', 'debug');
    writeNote(sandbox, 'flaky');
    const notes = getNotesByProfile(sandbox).debug;
    sandbox.runCliChecked('deploy', deployed);

    home.runCliChecked('profile', 'rename', 'debug', 'triage');
    expect(sandbox.runCliJson('deploy').profile).toBe(deployed.replace('debug', 'triage'));
    expect(getNotesByProfile(sandbox)).toEqual({ triage: notes });

    home.runCliChecked('undo');
    expect(getNotesByProfile(sandbox)).toEqual({ debug: notes });
  });

  test('the claude wrapper follows a renamed user profile before it deploys', () => {
    const sandbox = createSandbox({ [USER_SOURCE_PATH]: '[options]\ndefault = debug\n[debug]\nText\n' });
    sandbox.remove('../bin/claude');
    sandbox.write({ '../bin/claude': '#!/bin/sh\n' });
    chmodSync(sandbox.path('../bin/claude'), 0o755);
    sandbox.runCliChecked('deploy');
    writeNote(sandbox, 'flaky');
    const notes = getNotesByProfile(sandbox).debug;
    sandbox.inDirectory('../home').runCliChecked('profile', 'rename', 'debug', 'triage');
    sandbox.runCliChecked('launch');
    expect(sandbox.list(sandbox.getClientProjectPath('memory'))).toEqual(expect.arrayContaining(notes));
    expect(sandbox.read('CLAUDE.local.md')).toContain('Active profile: triage');
  });

  test.each([
    ['a built-in profile', { [SOURCE_PATH]: '[include]\nbuiltin:debug\n' }, 'cannot edit'],
    ['a name in use', { [SOURCE_PATH]: '[debug]\nA\n[triage]\nB\n' }, 'already'],
    [
      'to show an ignored file to git',
      {
        [SOURCE_PATH]: '',
        '.gitignore': '.hatrack/debug/commands/secret.md\n',
        '.hatrack/debug/commands/secret.md': 'S\n',
      },
      'would not ignore it',
    ],
  ])('refuses %s', (_, files, message) => {
    const sandbox = createSandbox(files);
    expect(sandbox.runCli('profile', 'rename', 'debug', 'triage').stderr).toContain(message);
    expect(sandbox.getGitStatus()).toBe('');
  });

  test('after a rename by hand, status says that the profile is gone and offers to move its notes', () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: '[debug]\nText\n' });
    sandbox.runCliChecked('deploy', 'debug');
    writeNote(sandbox, 'flaky');
    sandbox.replace(SOURCE_PATH, 'debug', 'triage');
    const { stdout } = sandbox.runCliChecked('status');
    expect(stdout).toMatch(/^debug: not in the source any more/);
    expect(stdout).toContain('hatrack memory rename debug triage');
  });
});

describe('profile delete', () => {
  test('removes sections, stored items and outputs, keeps the notes, and can be undone', () => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: '[options]\ndefault = debug\n[debug]\nText\n[command:debug,docs:trace]\nTrace\n',
      '.hatrack/debug/commands/logs.md': 'Logs\n',
    });
    sandbox.runCliChecked('deploy', 'debug');
    writeNote(sandbox, 'flaky');
    const treeBefore = sandbox.readTree();
    expect(sandbox.runCliChecked('profile', 'delete', 'debug').stdout).toContain('hatrack memory forget debug');
    expect(sandbox.readTree()).toEqual({ [SOURCE_PATH]: '[options]\n[command:docs:trace]\nTrace\n' });
    sandbox.runCliChecked('undo');
    expect(sandbox.readTree()).toEqual(treeBefore);
  });

  test('refuses a profile that another extends', () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: '[a]\nText\n[profile:b]\nextends = a\n' });
    expect(sandbox.runCli('profile', 'delete', 'a').stderr).toContain('"b" refers to "a"');
  });

  test('needs a flag if the user source and the project share the name', () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: '[a]\nTeam\n', [USER_SOURCE_PATH]: '[a]\nUser\n' });
    expect(sandbox.runCli('profile', 'delete', 'a').code).toBe(2);
    sandbox.runCliChecked('profile', 'delete', 'a', '--team');
    expect(sandbox.read(SOURCE_PATH)).toBe('');
    expect(sandbox.read(USER_SOURCE_PATH)).toBe('[a]\nUser\n');
  });
});
