import { describe, expect, test } from 'vitest';
import { installFakeClient } from '../support/fake-client.js';
import { USER_DIRECTORY } from '../support/includes.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const NOTICE = 'subdirectory';
const SOURCE = `[settings]
permissions: {deny: [WebSearch]}
[hook:base:PreToolUse]
hooks: [{type: command, command: '"$CLAUDE_PROJECT_DIR"/guard.sh'}]
[settings:strict]
permissions: {deny: [WebFetch]}
disableSkillShellExecution: true
[settings:secret]
permissions: {deny: ['Read(./.env)']}
`;
const FILES = { [SOURCE_PATH]: SOURCE, 'guard.sh': 'exit 2\n', 'src/index.js': '' };

const getNotices = (sandbox, ...args) =>
  sandbox
    .runCliJson(...args)
    .notices.filter((notice) => notice.includes(NOTICE))
    .join('\n');

function createWorktree(path, mainProfile = 'base') {
  const sandbox = installFakeClient(createSandbox(FILES), 'exit 1');
  expect(getNotices(sandbox, 'deploy', mainProfile)).toBe('');
  sandbox.runGit('worktree', 'add', '-q', path);
  return { sandbox, root: sandbox.inDirectory(path), subdirectory: sandbox.inDirectory(`${path}/src`) };
}

describe('the guards that a plain claude misses in a subdirectory', () => {
  test('are named once by deploy, and by status and doctor there, without those that the main checkout supplies', () => {
    const { sandbox, root, subdirectory } = createWorktree('../linked');
    expect(getNotices(root, 'deploy', 'base')).toBe('');
    expect(getNotices(subdirectory, 'status')).toBe('');
    const guardNames = 'misses deny rule WebFetch, setting disableSkillShellExecution,';
    expect(getNotices(root, 'deploy', 'strict')).toContain(guardNames);
    expect(getNotices(root, 'deploy', 'strict')).toBe('');
    expect(getNotices(root, 'status')).toBe('');
    expect(getNotices(sandbox.inDirectory('src'), 'status')).toBe('');
    expect(getNotices(subdirectory, 'status')).toMatch(new RegExp(`${guardNames}.*hatrack run`));
    const findCheck = (directory) =>
      JSON.parse(directory.runCli('doctor', '--json').stdout).checks.find(({ name }) => name === 'guards');
    expect(findCheck(subdirectory).status).toBe('failed');
    expect(JSON.stringify(findCheck(subdirectory))).toContain(guardNames);
    expect(findCheck(root)).toBeUndefined();
  });

  test("include a rule for a path in the root, unless the main checkout's rules cover that worktree", () => {
    const { sandbox, root } = createWorktree('../linked', 'secret');
    expect(getNotices(root, 'deploy', 'secret')).toContain(`misses deny rule Read(/${root.root}/**/.env),`);
    sandbox.runGit('worktree', 'add', '-q', '.claude/worktrees/task');
    expect(getNotices(sandbox.inDirectory('.claude/worktrees/task'), 'deploy', 'secret')).toBe('');
  });

  test('are named in a project outside git', () => {
    const sandbox = createSandbox(FILES, { git: false });
    expect(getNotices(sandbox, 'deploy')).toContain('misses deny rule WebSearch, PreToolUse hook,');
    expect(getNotices(sandbox.inDirectory('src'), 'status')).toContain('misses deny rule WebSearch');
  });

  test('include the guard of a plugin, in a nested root', () => {
    const sandbox = createSandbox({ [`app/${SOURCE_PATH}`]: '[x]\nText.\n' });
    sandbox.write({
      [`${USER_DIRECTORY}/${SOURCE_PATH}`]: '[include]\nkit\n',
      [`${USER_DIRECTORY}/kit/.claude-plugin/plugin.json`]: { name: 'kit' },
      [`${USER_DIRECTORY}/kit/hooks/hooks.json`]: {
        hooks: { PreToolUse: [{ hooks: [{ type: 'command', command: 'guard' }] }] },
      },
    });
    expect(getNotices(sandbox.inDirectory('app'), 'deploy')).toContain('misses PreToolUse hook,');
  });
});
