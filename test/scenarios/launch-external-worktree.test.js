import { describe, expect, test } from 'vitest';
import { installFakeClient } from '../support/fake-client.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const SOURCE = '[ops]\nOps.\n[settings:ops]\npermissions: { deny: ["Bash(git push *)"] }\n[docs]\nDocs.\n';

function createWorktree(root) {
  const sandbox = installFakeClient(createSandbox({ [`${root}/${SOURCE_PATH}`]: SOURCE }));
  sandbox.runGit('worktree', 'add', '-q', '../linked');
  return { main: sandbox.inDirectory(root), worktree: sandbox.inDirectory(`../linked/${root}`) };
}

describe('the claude function, in a worktree outside .claude/worktrees that has no deploy', () => {
  test("starts plainly if the session inherits the main checkout's guards", () => {
    const { main, worktree } = createWorktree('.');
    main.runCliChecked('deploy', 'ops');
    expect(worktree.runCliChecked('launch').stdout).not.toContain('--settings');
  });

  test("uses run in a nested root only if the main checkout's profile has a guard", () => {
    const { main, worktree } = createWorktree('api');
    main.runCliChecked('deploy', 'ops');
    expect(worktree.runCliChecked('launch').stdout).toMatch(/sessions.ops-.*--settings/s);
    main.runCliChecked('deploy', 'docs');
    expect(worktree.runCliChecked('launch').stdout).not.toContain('--settings');
  });
});
