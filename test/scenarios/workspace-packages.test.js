import { rmSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const POLICY_PATH = `packages/policy/${SOURCE_PATH}`;
const REFERENCE_PATH = 'packages/skills/pdf/reference.txt';

/** `policy` finds `nested` in its own `node_modules`, as under pnpm. */
function createMonorepo() {
  const sandbox = createSandbox({
    [SOURCE_PATH]: '[options]\ncommit = all\n[include]\nnpm:policy\nnpm:skills/pdf\n',
    '.gitignore': 'node_modules\n',
    'packages/policy/package.json': { name: 'policy' },
    [POLICY_PATH]: '[include]\nnpm:nested\n[base]\nOld text.\n[settings]\npermissions: { deny: [WebFetch] }\n',
    'packages/nested/package.json': { name: 'nested' },
    [`packages/nested/${SOURCE_PATH}`]: '[command:ship]\nShip it.\n',
    'packages/skills/package.json': { name: 'skills' },
    'packages/skills/pdf/SKILL.md': 'Read it.\n',
    [REFERENCE_PATH]: 'Old text.\n',
  });
  sandbox.link('node_modules/policy', '../packages/policy');
  sandbox.link('node_modules/skills', '../packages/skills');
  sandbox.link('packages/policy/node_modules/nested', '../../nested');
  sandbox.runCliChecked('deploy');
  sandbox.commit();
  return sandbox;
}

describe('a workspace package', () => {
  test.each([POLICY_PATH, REFERENCE_PATH])('is read from the index by check --staged: %s', (path) => {
    const sandbox = createMonorepo();
    sandbox.replace(path, 'Old', 'New');
    expect(sandbox.runCli('check', '--staged')).toMatchObject({ code: 0, stderr: '' });
    sandbox.runCliChecked('deploy');
    sandbox.runGit('add', '-A', ':!packages');
    const { code, stderr } = sandbox.runCli('check', '--staged');
    expect(code).toBe(1);
    expect(stderr.replace(/\s+/g, ' ')).toContain(`git add ${path}`);
  });

  test('finds its own dependencies in the revision of diff --base', () => {
    expect(createMonorepo().runCliChecked('diff', '--base', 'HEAD').stdout).not.toContain('nested');
  });

  test("is read from a worktree whose node_modules links to the main checkout's", () => {
    const main = createMonorepo();
    main.runGit('worktree', 'add', '-q', '../second');
    const worktree = main.inDirectory('../second');
    for (const path of ['node_modules', 'packages/policy/node_modules']) worktree.link(path, main.path(path));
    rmSync(main.path(REFERENCE_PATH));
    expect(worktree.runCli('check')).toMatchObject({ code: 0, stderr: '' });
  });

  test('is read from a worktree that is inside the main checkout and has no node_modules', () => {
    const main = createMonorepo();
    main.runGit('worktree', 'add', '-q', '.claude/worktrees/fix');
    const worktree = main.inDirectory('.claude/worktrees/fix');
    worktree.link('packages/policy/node_modules', main.path('packages/policy/node_modules'));
    main.replace(POLICY_PATH, 'WebFetch', '');
    worktree.replace(POLICY_PATH, 'Old text', 'Branch text');
    worktree.runCliChecked('deploy');
    expect(worktree.read('CLAUDE.md')).toContain('Branch text');
    expect(worktree.read('.claude/settings.json')).toContain('WebFetch');
    expect(worktree.runCliChecked('diff', '--base', 'HEAD').stdout).toMatch(/^other +changed instructions CLAUDE.md/);
  });
});
