import { describe, expect, test } from 'vitest';
import { runClient } from '../support/client.js';
import { createTeamSandbox } from '../support/fixtures.js';

describe('a linked worktree', () => {
  test("inside the main checkout loads its own profile's instructions and memory", async () => {
    const sandbox = createTeamSandbox('', { '.gitignore': '.claude/worktrees\n' });
    sandbox.runGit('worktree', 'add', '-q', '.claude/worktrees/second');
    const worktree = sandbox.inDirectory('.claude/worktrees/second');
    sandbox.runCliChecked('deploy', 'debug');
    worktree.runCliChecked('deploy', 'docs');

    const worktreeSession = await runClient(worktree);
    expect(worktreeSession.text).toContain('Write for a newcomer.');
    expect(worktreeSession.text).not.toContain('Reproduce first.');
    expect(worktreeSession.commands).toContain('diagram');
    expect(worktreeSession.init.memory_paths.auto).toBe(sandbox.getClientProjectPath('memory--docs/'));

    const mainSession = await runClient(sandbox);
    expect(mainSession.text).toContain('Reproduce first.');
    expect(mainSession.text).not.toContain('Write for a newcomer.');
  });

  test("inside the main checkout does not load the rules of the main checkout's profile", async () => {
    const sandbox = createTeamSandbox('[rule:debug:logs]\nRead the logs.\n', { '.gitignore': '.claude/worktrees\n' });
    sandbox.runGit('worktree', 'add', '-q', '.claude/worktrees/second');
    const worktree = sandbox.inDirectory('.claude/worktrees/second');
    sandbox.runCliChecked('deploy', 'debug');
    worktree.runCliChecked('deploy', 'docs');
    expect(worktree.has('.claude/rules')).toBe(false);
    expect((await runClient(worktree)).text).not.toContain('Read the logs.');
    expect((await runClient(sandbox)).text).toContain('Read the logs.');
  });

  test("uses its profile's memory while the main checkout switches to and from that profile", async () => {
    const sandbox = createTeamSandbox();
    sandbox.runGit('worktree', 'add', '-q', '../second');
    const worktree = sandbox.inDirectory('../second');
    worktree.runCliChecked('deploy', 'docs');
    sandbox.write({ [sandbox.getClientProjectPath('memory--docs/MEMORY.md')]: 'DOCS-NOTE\n' });
    for (const [profile, expectedDirectory] of [
      ['docs', 'memory/'],
      ['debug', 'memory--docs/'],
    ]) {
      sandbox.runCliChecked('deploy', profile);
      const { init, text } = await runClient(worktree);
      expect(init.memory_paths.auto).toBe(sandbox.getClientProjectPath(expectedDirectory));
      expect(text).toContain('DOCS-NOTE');
    }
  });
});

describe('a nested root', () => {
  test("loads its own profile's instructions instead of the outer root's", async () => {
    const sandbox = createTeamSandbox('', {
      'app/.context.aictx': '[debug]\nDebug the app.\n[review]\nReview the app.\n',
    });
    sandbox.runCliChecked('deploy', 'debug');
    sandbox.runCliChecked('deploy', 'review', '--root', 'app');
    sandbox.write({ 'app/main.c': 'int main;\n' });

    const turns = [[{ tool: 'Read', input: { file_path: sandbox.path('app/main.c') } }]];
    const { text } = await runClient(sandbox.inDirectory('app'), { turns });
    expect(text).toMatch(/Build with make\..*Review the app\..*int main/);
    expect(text).not.toMatch(/Reproduce first|Debug the app/);
  });
});
