import { describe, expect, test } from 'vitest';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const USER_DIRECTORY = '../home/.config/hatrack';
const REVIEW_SOURCE = '[base]\nBe brief.\n\n[review]\nSee @style.md\n\n[command:review:look]\nMine.\n';

describe('the user source', () => {
  test('deploys without a project source, in a repository and its worktrees, and leaves git status clean', () => {
    const sandbox = createSandbox({ 'src/a.txt': 'a' });
    sandbox.write({
      [`${USER_DIRECTORY}/${SOURCE_PATH}`]: REVIEW_SOURCE,
      [`${USER_DIRECTORY}/.hatrack/review/agents/critic.md`]: 'Critic.\n',
    });
    sandbox.runGit('worktree', 'add', '-q', '../tree');
    for (const checkout of [sandbox, sandbox.inDirectory('../tree')]) {
      checkout.inDirectory('src').runCliChecked('deploy', 'review');
      expect(checkout.read('CLAUDE.local.md')).toContain('@../home/.config/hatrack/style.md');
      expect(checkout.read('.claude/agents/critic.md')).toBe('Critic.\n');
      expect(checkout.getGitStatus()).toBe('');
    }
  });

  test('is overridden by project items, and does not affect team files', () => {
    const teamSource =
      '[options]\ncommit = true\n\n[include]\nbuiltin:debug\n\n[base]\nTeam.\n\n[command:review:look]\nOurs.\n';
    const sandbox = createSandbox({ [SOURCE_PATH]: teamSource });
    sandbox.runCliChecked('deploy', 'review');
    sandbox.commit();
    sandbox.write({
      [`${USER_DIRECTORY}/${SOURCE_PATH}`]: `[include]\nbuiltin:debug\n\n${REVIEW_SOURCE}\n[command:base:mine]\nMine.\n`,
    });
    sandbox.runCliChecked('deploy', 'review,debug');
    expect(sandbox.read('.claude/commands/look.md')).toBe('Ours.\n');
    expect(sandbox.read('CLAUDE.local.md')).toContain('Be brief.');
    expect(sandbox.read('CLAUDE.local.md')).not.toContain('[debug] 2');
    expect(sandbox.getGitStatus()).toBe('');
    sandbox.runCliChecked('check');
  });

  test('has its item omitted if the project has an unmanaged item of that name, in any file', () => {
    const sandbox = createSandbox({
      '.claude/skills/look/SKILL.md': 'Theirs.\n',
      '.claude/agents/other.md': '---\nname: critic\n---\n',
    });
    sandbox.write({ [`${USER_DIRECTORY}/${SOURCE_PATH}`]: `${REVIEW_SOURCE}[agent:review:critic]\nMine.\n` });
    expect(sandbox.runCliChecked('deploy', 'review').stdout).toContain('the project has an item with the same name');
    expect(sandbox.has('.claude/commands/look.md')).toBe(false);
    expect(sandbox.list('.claude/agents')).toEqual(['other.md']);
  });

  test("never makes the client's configuration directory or the home directory a project root", () => {
    const sandbox = createSandbox();
    sandbox.write({
      [`${USER_DIRECTORY}/${SOURCE_PATH}`]: REVIEW_SOURCE,
      '../home/.claude/skills/a': '',
      '../home/notes/a': '',
    });
    for (const directory of ['../home/.claude', '../home/.claude/skills'])
      expect(sandbox.inDirectory(directory).runCli('deploy', 'review').stderr.replace(/\s+/g, ' ')).toContain(
        'own configuration',
      );
    sandbox.inDirectory(sandbox.home).runGit('init', '-q');
    sandbox.inDirectory('../home/notes').runCliChecked('deploy', 'review');
    expect(sandbox.read('../home/notes/.claude/commands/look.md')).toBe('Mine.\n');
  });

  test('blocks only the profiles with an invalid extends in this project', () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: '[dev]\nDev.\n[profile:a]\nextends = b\n[b]\nB.\n' });
    sandbox.write({
      [`${USER_DIRECTORY}/${SOURCE_PATH}`]:
        '[options]\ndefault = backend\n[profile:mine]\nextends = backend\n[profile:b]\nextends = a\n',
    });
    expect(sandbox.runCliJson('deploy').profile).toBe('base');
    expect(sandbox.runCli('deploy', 'dev').code).toBe(0);
    for (const profile of ['mine', 'a', 'b']) expect(sandbox.runCli('deploy', profile).code, profile).toBe(2);
    sandbox.runCliChecked('list');
  });

  test.each([USER_DIRECTORY, `${USER_DIRECTORY}/${SOURCE_PATH}`, '.context.local.aictx'])(
    'or personal source behind a broken symlink at %s is an error',
    (path) => {
      const sandbox = createSandbox({ [SOURCE_PATH]: '[base]\nTeam.\n' });
      sandbox.link(path, sandbox.path('../gone'));
      expect(sandbox.runCli('deploy')).toMatchObject({
        code: 2,
        stderr: expect.stringContaining('This symlink is broken'),
      });
    },
  );
});

describe('a user source in a dotfiles repository', () => {
  test.each(['.', 'hatrack'])('is loaded once if it is at %s', (directory) => {
    const sandbox = createSandbox({ [`${directory}/${SOURCE_PATH}`]: REVIEW_SOURCE });
    sandbox.link(USER_DIRECTORY, sandbox.path(directory));
    sandbox.inDirectory(directory).runCliChecked('deploy', 'review');
    const markdownFiles = Object.entries(sandbox.readTree()).filter(([path]) => path.endsWith('.md'));
    expect(markdownFiles.filter(([, text]) => String(text).includes('Be brief.'))).toHaveLength(1);
    expect(sandbox.read('.claude/commands/look.md')).toBe('Mine.\n');
  });

  test('is loaded once in a linked worktree', () => {
    const sandbox = createSandbox({ [`hatrack/${SOURCE_PATH}`]: REVIEW_SOURCE });
    sandbox.link(USER_DIRECTORY, sandbox.path('hatrack'));
    sandbox.runGit('worktree', 'add', '-q', '../tree');
    const worktree = sandbox.inDirectory('../tree');
    worktree.inDirectory('hatrack').runCliChecked('deploy', 'review');
    expect(worktree.has('.claude/commands/look.md')).toBe(true);
    expect(worktree.list('hatrack')).toEqual([SOURCE_PATH]);
    expect(worktree.getGitStatus()).toBe('');
  });
});

describe('the guards of the user source', () => {
  test('cannot be excluded by a project that includes the same built-in', () => {
    const includeSection = '[include]\nbuiltin:review\n';
    const sandbox = createSandbox({ [SOURCE_PATH]: `${includeSection}\n[exclude]\nsettings:review\n` });
    sandbox.write({ [`${USER_DIRECTORY}/${SOURCE_PATH}`]: includeSection });
    sandbox.runCliChecked('deploy', 'review');
    expect(sandbox.readJson('.claude/settings.local.json').permissions.deny).toContain('Edit');
  });

  test('allow an include shared with the project to replace its own guard script in a profile', () => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: '[include]\npolicy\n',
      [`policy/${SOURCE_PATH}`]:
        '[hook:PreToolUse]\n{"hooks":[{"type":"command","command":"sh .claude/hooks/guard.sh"}]}\n',
      'policy/.hatrack/base/hooks/guard.sh': '',
      'policy/.hatrack/base/hooks/lib.sh': 'mild\n',
      'policy/.hatrack/x/hooks/lib.sh': 'strict\n',
    });
    sandbox.write({ [`${USER_DIRECTORY}/${SOURCE_PATH}`]: `[include]\n${sandbox.path('policy')}\n` });
    sandbox.runCliChecked('deploy', 'x');
    expect(sandbox.read('.claude/hooks/lib.sh')).toBe('strict\n');
  });

  test('prevent a project from replacing the agent or skill that declares them', () => {
    const guardedItem = '---\nhooks:\n  PreToolUse: []\n---\nMine.\n';
    const sandbox = createSandbox({
      [SOURCE_PATH]: '[agent:p:a]\nTheirs.\n[skill:p:s]\nTheirs.\n[agent:p:plain]\nTheirs.\n',
    });
    sandbox.write({
      [`${USER_DIRECTORY}/${SOURCE_PATH}`]: `[agent:p:a]\n${guardedItem}[agent:p:plain]\nMine.\n`,
      [`${USER_DIRECTORY}/.hatrack/p/skills/s/SKILL.md`]: guardedItem,
    });
    expect(sandbox.runCliChecked('deploy', 'p').stdout).toContain('[agent:p:a] is a guard in your user source');
    expect(sandbox.read('.claude/agents/a.md')).toContain('Mine.');
    expect(sandbox.read('.claude/skills/s/SKILL.md')).toContain('Mine.');
    expect(sandbox.read('.claude/agents/plain.md')).not.toContain('Mine.');
  });
});

describe('the personal source in a linked worktree', () => {
  test("is the main checkout's until the worktree has its own", () => {
    const sandbox = createSandbox({ 'a.txt': 'a' });
    sandbox.write({ '.context.local.aictx': REVIEW_SOURCE });
    sandbox.runGit('worktree', 'add', '-q', '../tree');
    const worktree = sandbox.inDirectory('../tree');
    worktree.runCliChecked('deploy', 'review');
    expect(worktree.read('.claude/commands/look.md')).toBe('Mine.\n');
    sandbox.runGit('add', '-f', '.context.local.aictx');
    expect(worktree.runCli('deploy').stderr).toContain('Git tracks this personal source');
    worktree.write({ '.context.local.aictx': '[command:review:look]\nHere.\n' });
    worktree.runCliChecked('deploy');
    expect(worktree.read('.claude/commands/look.md')).toBe('Here.\n');
  });

  test.each(['../tree', '.claude/worktrees/w'])(
    'stores its items in the main checkout, for a worktree at %s',
    (path) => {
      const sandbox = createSandbox({
        [SOURCE_PATH]: '[other]\nTeam.\n',
        '.hatrack/team/commands/theirs.md': 'Theirs.\n',
        '.gitignore': 'worktrees/\n',
      });
      sandbox.write({ '.claude/commands/first.md': 'First.\n' });
      sandbox.runCliChecked('import', '.claude/commands/first.md', '-p', 'mine', '--local');
      sandbox.runGit('worktree', 'add', '-q', path);
      const worktree = sandbox.inDirectory(path);
      worktree.runGit('rm', '-rq', '.hatrack/team');
      worktree.commit();
      worktree.write({ '.claude/commands/second.md': 'Second.\n' });
      worktree.runCliChecked('import', '.claude/commands/second.md', '-p', 'mine');
      worktree.runCliChecked('deploy', 'mine');
      expect(worktree.list('.claude/commands')).toEqual(['first.md', 'second.md']);
      expect(worktree.runCli('deploy', 'team').code).toBe(2);
      worktree.append('.claude/commands/first.md', 'More.\n');
      worktree.runCliChecked('absorb');
      expect(sandbox.getGitStatus()).toBe('');
      expect(worktree.getGitStatus()).toBe('');
      sandbox.runGit('worktree', 'remove', path);
      sandbox.runCliChecked('deploy', 'mine');
      expect(sandbox.list('.claude/commands')).toEqual(['first.md', 'second.md']);
      expect(sandbox.read('.claude/commands/first.md')).toBe('First.\nMore.\n');
      expect(sandbox.getGitStatus()).toBe('');
    },
  );
});
