import { describe, expect, test } from 'vitest';
import { USER_DIRECTORY } from '../support/includes.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const COMMAND_PATH = '.claude/commands/mine.md';

describe('clean --eject in a linked worktree', () => {
  test("leaves files that are not treated as copies of the main checkout's outputs", () => {
    const sandbox = createSandbox({ 'README.md': '' });
    sandbox.write({ [`${USER_DIRECTORY}/${SOURCE_PATH}`]: '[base]\nMine.\n[command:base:mine]\nRun.\n' });
    sandbox.runCliChecked('deploy', 'base');
    sandbox.runGit('worktree', 'add', '-q', '../second');
    const worktree = sandbox.inDirectory('../second');
    worktree.runCliChecked('deploy', 'base');
    worktree.runCliChecked('clean', '--eject');

    expect(worktree.runCliJson('status').profile).toBeNull();
    expect(sandbox.runCliChecked('status').output).not.toContain(worktree.root);
    worktree.runCliChecked('clean');
    expect(worktree.has(COMMAND_PATH)).toBe(true);
  });
});
