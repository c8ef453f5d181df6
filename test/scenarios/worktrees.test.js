import { describe, expect, test } from 'vitest';
import {
  COMMIT_OPTION,
  createProfilesSandbox,
  createTeamSandbox,
  LOCAL_SETTINGS_PATH,
  TRACE_COMMAND_PATH,
  writeNote,
} from '../support/fixtures.js';
import { expectRefusal } from '../support/refusal.js';
import { SOURCE_PATH } from '../support/sandbox.js';

function addWorktree(sandbox = createTeamSandbox()) {
  sandbox.runGit('worktree', 'add', '-q', '../second');
  return [sandbox, sandbox.inDirectory('../second')];
}

describe('linked worktrees', () => {
  test('a deploy in one changes neither the files, memory nor git status of the main checkout', () => {
    const [sandbox, worktree] = addWorktree();
    sandbox.runCliChecked('deploy', 'docs');
    writeNote(sandbox, 'docs.md');
    const filesBefore = sandbox.readTree();
    const memoryBefore = sandbox.readTree(sandbox.getClientProjectPath('memory'));
    expect(worktree.runCliJson('deploy', 'debug').notices.join()).toMatch(/Omitted.*monitor/);
    expect(worktree.has(TRACE_COMMAND_PATH)).toBe(true);
    expect(sandbox.readTree()).toEqual(filesBefore);
    expect(sandbox.readTree(sandbox.getClientProjectPath('memory'))).toEqual(memoryBefore);
    expect(sandbox.getGitStatus()).toBe('');
    expect(worktree.getGitStatus()).toBe('');
    expect(sandbox.runCliJson('status', '--short').profile).toBe('docs');
    expect(worktree.runCliJson('status', '--short').profile).toBe('debug');
  });

  test("a path stays git-excluded while any worktree has it, and a removed worktree's patterns are deleted", () => {
    const [sandbox, worktree] = addWorktree();
    for (const checkout of [sandbox, worktree]) checkout.runCliChecked('deploy', 'debug');
    sandbox.runCliChecked('clean');
    expect(worktree.getGitStatus()).toBe('');
    sandbox.runGit('worktree', 'remove', worktree.root);
    sandbox.runCliChecked('deploy', 'docs');
    expect(sandbox.read('.git/info/exclude')).not.toContain('trace');
  });

  test.each(['git ', 'mv '])(
    "a deploy does not git-exclude another worktree's untracked file at the same path (hint: %s)",
    (hint) => {
      const [sandbox, worktree] = addWorktree();
      sandbox.write({ [TRACE_COMMAND_PATH]: 'Mine, not yet added.\n' });
      const refusal = expectRefusal(worktree, 'deploy', 'debug');
      expect(refusal.text).toContain(sandbox.path(TRACE_COMMAND_PATH));
      refusal.follow(hint);
      worktree.runCliChecked('deploy', 'debug');
      expect(sandbox.getGitStatus()).toContain('.claude/commands/trace');
      expect(worktree.getGitStatus()).toBe('');
    },
  );

  test("deploy reports another worktree's exclude patterns that match team files", () => {
    const [sandbox, worktree] = addWorktree(createProfilesSandbox());
    for (const checkout of [sandbox, worktree]) checkout.runCliChecked('deploy');
    sandbox.append(SOURCE_PATH, COMMIT_OPTION);
    expect(sandbox.runCliJson('deploy').notices).toEqual([expect.stringMatching(/Git ignores .*info\/exclude/)]);
  });

  test.each([
    ['nothing', ''],
    ['an edit', 'Mine.\n'],
  ])("a worktree still inherits the main checkout's profile after it absorbs %s", (_, edit) => {
    const sandbox = createProfilesSandbox();
    sandbox.runCliChecked('deploy', 'debug');
    sandbox.runGit('worktree', 'add', '-q', '.claude/worktrees/w');
    const worktree = sandbox.inDirectory('.claude/worktrees/w');
    worktree.write({ [TRACE_COMMAND_PATH]: sandbox.read(TRACE_COMMAND_PATH) + edit });

    expect(worktree.runCliJson('absorb').absorbed).toHaveLength(edit ? 1 : 0);
    sandbox.runCliChecked('deploy', 'docs');

    expect(worktree.runCliChecked('status', '--short').stdout).toBe('docs\n');
    worktree.runCliChecked('deploy', 'docs');
    expect(worktree.has(TRACE_COMMAND_PATH)).toBe(false);
  });
});

describe('project roots', () => {
  test('the outermost source is the default root, and a nested root changes only its own files', () => {
    const sandbox = createTeamSandbox('', {
      'app/[id]/.context.aictx': '[review]\nReview it.\n[command:review:judge]\nJudge.\n',
    });
    const nested = sandbox.inDirectory('app/[id]');
    nested.runCliChecked('deploy', 'debug');
    writeNote(sandbox, 'debug.md');
    const before = sandbox.readTree(sandbox.home);

    expect(nested.runCliJson('deploy', 'review', '--root', '.').notices.join()).toContain('nested root');
    expect(nested.list('.claude/commands')).toEqual(['judge.md']);
    expect(nested.readJson(LOCAL_SETTINGS_PATH).claudeMdExcludes).toContain(sandbox.path('CLAUDE.local.md'));
    expect(sandbox.readTree(sandbox.home)).toEqual(before);
    expect(sandbox.has(TRACE_COMMAND_PATH)).toBe(true);
    sandbox.runCliChecked('clean');
    expect(sandbox.getGitStatus()).toBe('');
  });

  test('conflict hints work from another directory with --root', () => {
    const sandbox = createProfilesSandbox(
      '',
      { '.gitignore': '.claude\n', [TRACE_COMMAND_PATH]: 'Mine.\n' },
      { name: "it's here" },
    );
    const outside = sandbox.inDirectory('..');
    expectRefusal(outside, 'deploy', 'debug', '--root', "it's here").follow('mv');
    outside.runCliChecked('deploy', 'debug', '--root', "it's here");
    sandbox.append(TRACE_COMMAND_PATH, 'My line.\n');
    expectRefusal(outside, 'deploy', 'docs', '--root', "it's here").follow('absorb');
    expect(sandbox.read(SOURCE_PATH)).toContain('My line.');
  });
});
