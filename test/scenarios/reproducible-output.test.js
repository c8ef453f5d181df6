// Team files depend only on committed input.
import { describe, expect, test } from 'vitest';
import { COMMIT_OPTION, createProfilesSandbox, createTeamSandbox, TRACE_COMMAND_PATH } from '../support/fixtures.js';
import { createSandbox } from '../support/sandbox.js';

describe('team files', () => {
  test.each([[['enable']], [['enable', 'disable']], [['deploy debug', 'clean']], [['deploy debug', 'undo']]])(
    '%j preserves the order of included and local blocks',
    (commands) => {
      const sandbox = createTeamSandbox('[include]\norg/p.aictx\n', {
        'org/p.aictx': '[base]\nOf the organisation.\n',
      });
      for (const command of commands) {
        sandbox.runCliChecked(...command.split(' '));
        expect(sandbox.getGitStatus(), command).toBe('');
      }
      sandbox.runCliChecked('check');
    },
  );

  test('do not depend on an ignored symlink from CLAUDE.md to AGENTS.md', () => {
    const sandbox = createProfilesSandbox(COMMIT_OPTION, {
      'AGENTS.md': 'For every agent.\n',
      '.gitignore': '/CLAUDE.md\n',
    });
    const teammate = sandbox.clone('mate');
    sandbox.link('CLAUDE.md', 'AGENTS.md');
    const [authorTree, teammateTree] = [sandbox, teammate].map((checkout) => {
      checkout.runCliChecked('deploy');
      checkout.commit();
      checkout.runCliChecked('check');
      return checkout.runGit('ls-tree', '-r', 'HEAD');
    });
    expect(authorTree).toBe(teammateTree);
  });
});

describe('stored files', () => {
  test('reformatting an output and its stored file identically is not a manual edit', () => {
    const [storedPath, output] = ['.hatrack/debug/commands/list.md', '.claude/commands/list.md'];
    const sandbox = createTeamSandbox('', { [storedPath]: '* one\n' });
    sandbox.runCliChecked('deploy', 'debug');
    sandbox.write({ [storedPath]: '- one\n', [output]: '- one\n' });
    sandbox.runCliChecked('deploy', 'docs');
    expect(sandbox.has(output)).toBe(false);
    expect(sandbox.read(storedPath)).toBe('- one\n');
  });

  test.each(['commands/merged.md', 'skills/flame/notes.txt'])(
    'conflict markers in the stored %s are an error',
    (path) => {
      const file = `.hatrack/debug/${path}`;
      const sandbox = createTeamSandbox();
      sandbox.write({ [file]: 'Above.\n<<<<<<< HEAD\nOurs.\n=======\nTheirs.\n>>>>>>> topic\n' });
      for (const args of [['deploy', 'debug'], ['check']]) {
        const { code, output } = sandbox.runCli(...args);
        expect(code).toBe(2);
        expect(output).toContain(`${file}:2`);
      }
      expect(sandbox.has(TRACE_COMMAND_PATH)).toBe(false);
    },
  );
});

describe('eject', () => {
  test('restores the bytes of an imported CLAUDE.md next to AGENTS.md', () => {
    const files = { 'CLAUDE.md': '# Ours\n\nBuild with make.\n', 'AGENTS.md': 'For every agent.\n' };
    const sandbox = createSandbox(files);
    sandbox.runCliChecked('import');
    sandbox.runCliChecked('clean', '--eject');
    expect(sandbox.readTree()).toMatchObject(files);
  });
});
