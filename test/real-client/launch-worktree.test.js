import { utimesSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { runClient } from '../support/client.js';
import { USER_DIRECTORY } from '../support/includes.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const GUARD_OUTPUT = 'BLOCKED-BY-GUARD';
const USER_SOURCE = `[hook:work:PreToolUse]\nhooks: [{type: command, command: 'echo ${GUARD_OUTPUT} >&2; exit 2'}]\n`;

describe("--worktree, if origin's default branch gains disableAllHooks", () => {
  test('keeps the guard hook under the claude function, in a new worktree and in one that the client created', async () => {
    const sandbox = createSandbox({ 'README.md': '' });
    sandbox.write({ [`${USER_DIRECTORY}/${SOURCE_PATH}`]: USER_SOURCE });
    sandbox.runGit('clone', '-q', '.', '../origin');
    sandbox.runGit('remote', 'add', 'origin', sandbox.path('../origin'));
    sandbox.runGit('fetch', '-q', 'origin');
    sandbox.runGit('remote', 'set-head', 'origin', 'main');
    sandbox.runCliChecked('deploy', 'work');
    const startSession = async (worktree, through) => {
      const turns = [[{ tool: 'Bash', input: { command: 'echo harmless' } }]];
      return (await runClient(sandbox, { turns, args: ['--worktree', worktree], through })).text;
    };
    const launchCommand = ['hatrack', 'launch', '--'];
    expect(await startSession('existing')).toContain(GUARD_OUTPUT);

    sandbox.write({ '../origin/.claude/settings.json': { disableAllHooks: true } });
    sandbox.inDirectory('../origin').runGit('add', '--force', '.');
    sandbox.inDirectory('../origin').runGit('commit', '-qm', 'Disable hooks');
    // The client fetches only if the last fetch is more than a day old.
    utimesSync(sandbox.path('.git/FETCH_HEAD'), 1, 1);
    expect.soft(await startSession('team/new', launchCommand), 'a new worktree').toContain(GUARD_OUTPUT);
    expect(await startSession('plain'), 'without the function').not.toContain(GUARD_OUTPUT);
    // The client would move an unchanged worktree of its own to the fetched commit.
    expect.soft(await startSession('existing', launchCommand), 'an existing worktree').toContain(GUARD_OUTPUT);
    expect(await startSession('fetched', launchCommand), 'the fetched commit').toContain(GUARD_OUTPUT);
  });
});

describe('--worktree under run', () => {
  async function expectSessionInWorktree(checkout) {
    const turns = [[{ tool: 'Bash', input: { command: 'echo harmless' } }]];
    const through = ['hatrack', 'run', 'work', '--'];
    const { text } = await runClient(checkout, { turns, args: ['--worktree', 'task'], through });
    expect(text).toContain(`working directory: ${checkout.path('.claude/worktrees/task')}`);
    expect(text).toContain(GUARD_OUTPUT);
  }

  test("starts in a submodule's own worktree", async () => {
    const sandbox = createSandbox({ 'README.md': '' });
    sandbox.write({ [`${USER_DIRECTORY}/${SOURCE_PATH}`]: USER_SOURCE });
    sandbox.runGit('clone', '-q', '.', '../library');
    sandbox.runGit('-c', 'protocol.file.allow=always', 'submodule', 'add', '-q', sandbox.path('../library'), 'lib');
    await expectSessionInWorktree(sandbox.inDirectory('lib'));
  });

  test("runs no WorktreeCreate hook of the profile's", async () => {
    const sandbox = createSandbox({ 'README.md': '' });
    const command = `git worktree add -q ${sandbox.path('../other')} && echo ${sandbox.path('../other')}`;
    const hookSection = `[hook:work:WorktreeCreate]\nhooks: [{type: command, command: '${command}'}]\n`;
    sandbox.write({ [`${USER_DIRECTORY}/${SOURCE_PATH}`]: USER_SOURCE + hookSection });
    await expectSessionInWorktree(sandbox);
  });
});

describe('resuming a --worktree session from the main checkout', () => {
  test("keeps a guard of the worktree's personal source, under the claude function and under the printed command", async () => {
    const sandbox = createSandbox({ 'README.md': '' });
    sandbox.write({ [`${USER_DIRECTORY}/${SOURCE_PATH}`]: '[options]\ndefault = work\n[work]\nWork.\n' });
    sandbox.runCliChecked('deploy');
    sandbox.runGit('worktree', 'add', '-q', '.claude/worktrees/task');
    sandbox.write({ '.claude/worktrees/task/.context.local.aictx': '[settings]\npermissions: {deny: [WebFetch]}\n' });
    const through = ['hatrack', 'launch', '--'];
    const { init, stderr } = await runClient(sandbox, { args: ['--worktree', 'task'], through });
    const resumeCommands = [[...through, '--resume', init.session_id], /^hatrack run .*/m.exec(stderr)[0].split(' ')];
    for (const command of resumeCommands) {
      const { cwd, tools } = (await runClient(sandbox, { through: command })).init;
      expect.soft(cwd, command[1]).toBe(sandbox.path('.claude/worktrees/task'));
      expect.soft(tools, command[1]).not.toContain('WebFetch');
    }
  });
});
