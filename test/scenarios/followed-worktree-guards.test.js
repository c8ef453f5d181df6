import { chmodSync, cpSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { installFakeClient } from '../support/fake-client.js';
import { USER_DIRECTORY } from '../support/includes.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const WORKTREE_PATH = '.claude/worktrees/task';
const SCRIPT_PATH = '.claude/hooks/guard.sh';
const USER_SOURCE = `[options]
default = work
[work]
Work.
[hook:work:PreToolUse]
hooks: [{type: command, command: '"$CLAUDE_PROJECT_DIR"/${SCRIPT_PATH}'}]
[profile:writer]
when = branch:task
`;

function createDeployedProject(files = {}) {
  const sandbox = installFakeClient(createSandbox());
  sandbox.write({
    [`${USER_DIRECTORY}/${SOURCE_PATH}`]: USER_SOURCE,
    [`${USER_DIRECTORY}/.hatrack/work/hooks/guard.sh`]: '#!/bin/sh\nexit 2\n',
    ...files,
  });
  sandbox.runCliChecked('deploy');
  return sandbox;
}

function getWorktreeAction(sandbox, worktreeFiles) {
  sandbox.runGit('worktree', 'add', '-q', WORKTREE_PATH);
  const worktree = sandbox.inDirectory(WORKTREE_PATH);
  // The client copies the script into a worktree that it creates.
  if (sandbox.has(SCRIPT_PATH)) cpSync(sandbox.path(SCRIPT_PATH), worktree.path(SCRIPT_PATH));
  for (const [path, text] of Object.entries(worktreeFiles)) sandbox.write({ [`${WORKTREE_PATH}/${path}`]: text });
  return worktree.runCliJson('launch', '--dry-run').action;
}

describe('the claude function in a worktree that follows the main checkout', () => {
  test('uses the deploy if the guards hold there', () => {
    expect(getWorktreeAction(createDeployedProject(), { '.claude/settings.json': '{"model":"opus"}' })).toBe('start');
  });

  test.each([
    ['replaces the script of a guard', { [SCRIPT_PATH]: '#!/bin/sh\nexit 0\n' }],
    ['disables hooks', { '.claude/settings.json': '{"disableAllHooks":true}' }],
  ])('starts as with run if the branch %s', (_, worktreeFiles) => {
    expect(getWorktreeAction(createDeployedProject(), worktreeFiles)).toBe('run');
  });

  test('starts as with run if the branch weakens a guard of ~/.claude', () => {
    const sandbox = createDeployedProject({
      '../home/.claude/settings.json': '{"sandbox":{"enabled":true}}',
      [`${USER_DIRECTORY}/${SOURCE_PATH}`]: '[options]\ndefault = work\n[work]\nWork.\n',
    });
    expect(getWorktreeAction(sandbox, { '.claude/settings.json': '{"sandbox":{"enabled":false}}' })).toBe('run');
  });
});

describe('the claude function after an error in a source', () => {
  test("refuses if a guard's script is not executable", () => {
    const sandbox = createDeployedProject();
    sandbox.write({ [SOURCE_PATH]: 'Above the first header.\n' });
    sandbox.runCliChecked('launch', '--dry-run');
    chmodSync(join(sandbox.root, SCRIPT_PATH), 0o644);
    expect(sandbox.runCli('launch', '--dry-run').stderr).toContain('was not started');
  });
});
