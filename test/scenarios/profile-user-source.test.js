import { describe, expect, test } from 'vitest';
import { installFakeClient } from '../support/fake-client.js';
import { writeNote } from '../support/fixtures.js';
import { USER_DIRECTORY } from '../support/includes.js';
import { expectRefusal } from '../support/refusal.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';
import { openTerminal, terminalTest } from '../support/terminal.js';

const USER_SOURCE_PATH = `${USER_DIRECTORY}/${SOURCE_PATH}`;

describe('profile new', () => {
  test("offers the base items of the user's sources, which only hides too", () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: '[command:base:team]\nTeam.\n' });
    sandbox.write({
      [USER_SOURCE_PATH]:
        '[command:base:hello]\nHello.\n[mcp:base:wiki]\n{"command": "true"}\n[agent:base:file]\n---\nname: critic\ndescription: Reviews\n---\nReview.\n',
    });
    expect(sandbox.runCli('profile', 'new', 'x', '--only', 'team').code).toBe(2);
    const { only } = sandbox.runCliJson('profile', 'new', 'x', '--only', 'hello,wiki,file');
    expect(only).toEqual(['command:hello', 'mcp:wiki', 'agent:file']);
    sandbox.runCliChecked('deploy', 'x');
    expect(sandbox.list('.claude/commands')).toEqual(['hello.md', 'team.md']);
    expect(sandbox.list('.claude/agents')).toEqual(['file.md']);
  });

  terminalTest('does not offer to hide a server that a guard needs', async () => {
    const sandbox = createSandbox();
    const hook = { hooks: [{ type: 'mcp_tool', server: 'audit', tool: 'check' }] };
    sandbox.write({
      '../home/.claude.json': { mcpServers: { audit: { command: 'true' }, wiki: { command: 'true' } } },
      '../home/.claude/settings.json': { hooks: { PreToolUse: [hook] } },
    });
    const terminal = openTerminal(sandbox);
    await terminal.enter('hatrack profile new focus');
    await terminal.shows(/selected.*mcp:wiki/s);
    expect(terminal.screen()).toMatch(/a guard needs: mcp:audit\n.*0 of 1 selected/);
    terminal.press('Enter');
    await terminal.shows('default profile');
    terminal.press('Enter');
    await terminal.shows(/loads +mcp:audit\n/);
  });
});

describe("a renamed user profile's former name", () => {
  function createRenamedProfile() {
    const sandbox = createSandbox();
    sandbox.write({ [USER_SOURCE_PATH]: '[first]\nFirst.\n[other]\nOther.\n' });
    sandbox.runCliChecked('deploy', 'first');
    writeNote(sandbox, 'note.md');
    const home = sandbox.inDirectory('../home');
    home.runCliChecked('profile', 'rename', 'first', 'second');
    return { sandbox, home };
  }

  test.each(['new first', 'rename other first'])('does not give the notes to profile %s', (command) => {
    const { sandbox, home } = createRenamedProfile();
    home.runCliChecked('profile', ...command.split(' '));
    expect(sandbox.runCliJson('deploy').profile).toBe('second');
    expect(sandbox.list(sandbox.getClientProjectPath('memory')).join()).toContain('note.md');
  });

  test('is not renamed again after it was reused and deleted', () => {
    const { sandbox, home } = createRenamedProfile();
    home.runCliChecked('profile', 'new', 'first');
    sandbox.runCliChecked('deploy', 'first');
    home.runCliChecked('profile', 'delete', 'first');
    expect(sandbox.runCliJson('status').profile).toBe('first');
  });
});

describe('profile rename in the user source', () => {
  function createRunOnlyDirectory() {
    const sandbox = installFakeClient(createSandbox({}, { git: false }));
    sandbox.write({ [USER_SOURCE_PATH]: '[first]\nFirst.\n[other]\nOther.\n' });
    sandbox.runCliChecked('run', 'first');
    sandbox.write({ [sandbox.getClientProjectPath('memory--first/note.md')]: 'Note.\n' });
    return { sandbox, home: sandbox.inDirectory('../home') };
  }

  test('moves the notes of a directory that has had no deploy before the former name is reused', () => {
    const { sandbox, home } = createRunOnlyDirectory();
    home.runCliChecked('profile', 'rename', 'first', 'second');
    home.runCliChecked('profile', 'rename', 'other', 'first');
    expect(sandbox.list(sandbox.getClientProjectPath('memory--second'))).toContain('note.md');
  });

  test('retains the notes of each profile after the undo of renames that reuse a name', () => {
    const { sandbox, home } = createRunOnlyDirectory();
    sandbox.write({ [sandbox.getClientProjectPath('memory--other/other.md')]: 'Other.\n' });
    home.runCliChecked('profile', 'rename', 'first', 'second');
    home.runCliChecked('profile', 'rename', 'other', 'first');
    sandbox.runCliChecked('memory', 'list');
    home.runCliChecked('undo');
    home.runCliChecked('undo');
    expect(sandbox.runCliJson('memory', 'show', 'first').notes).toMatchObject([{ name: 'note.md' }]);
    expect(sandbox.runCliJson('memory', 'show', 'other').notes).toMatchObject([{ name: 'other.md' }]);
  });

  test('is not repeated on the notes of a new profile with the former name, after the undo of profile new', () => {
    const { sandbox, home } = createRunOnlyDirectory();
    home.runCliChecked('profile', 'rename', 'other', 'second');
    home.runCliChecked('profile', 'new', 'other');
    sandbox.write({ [sandbox.getClientProjectPath('memory--other/new.md')]: 'New.\n' });
    home.runCliChecked('undo');
    expect(sandbox.runCliJson('memory', 'show', 'other').notes).toMatchObject([{ name: 'new.md' }]);
  });

  test("refuses a name under which another directory has a deleted profile's notes", () => {
    const { sandbox, home } = createRunOnlyDirectory();
    sandbox.write({ [sandbox.getClientProjectPath('memory--deleted/old.md')]: 'Old.\n' });
    expectRefusal(home, 'profile', 'rename', 'first', 'deleted').follow('memory forget');
    home.runCliChecked('profile', 'rename', 'first', 'deleted');
    expect(sandbox.runCliJson('memory', 'show', 'deleted').notes).toMatchObject([{ name: 'note.md' }]);
  });

  test('reports the notes that cannot follow the rename', () => {
    const { sandbox, home } = createRunOnlyDirectory();
    sandbox.runCliChecked('deploy', 'first');
    home.runCliChecked('profile', 'rename', 'first', 'second');
    sandbox.write({ [sandbox.getClientProjectPath('memory--second/other.md')]: 'Other.\n' });
    expect(sandbox.runCliChecked('deploy').stderr).toContain('hatrack memory show first');
  });
});

describe('a renamed profile of the personal source', () => {
  test.each(['repo', 'second'])('is renamed in the other checkout too, after a rename or undo in %s', (name) => {
    const sandbox = createSandbox();
    sandbox.write({ '.context.local.aictx': '[first]\nFirst.\n' });
    sandbox.runGit('worktree', 'add', '-q', '../second');
    const checkouts = [sandbox, sandbox.inDirectory('../second')];
    for (const checkout of checkouts) checkout.runCliChecked('deploy', 'first');
    writeNote(sandbox, 'note.md');
    const [current, other] = name === 'repo' ? checkouts : checkouts.toReversed();
    current.runCliChecked('profile', 'rename', 'first', 'renamed');
    expect(other.runCliJson('deploy').profile).toBe('renamed');
    current.runCliChecked('undo');
    expect(other.runCliJson('deploy').profile).toBe('first');
    expect(sandbox.runCliJson('memory', 'list').memories).toContainEqual(
      expect.objectContaining({ profile: 'first', notes: ['note.md'] }),
    );
    expect(sandbox.getGitStatus()).toBe('');
  });
});
