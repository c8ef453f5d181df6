import { chmodSync, rmSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { createTeamSandbox, HEALTH_COMMAND_PATH } from '../support/fixtures.js';
import { createRemote } from '../support/remote.js';
import { SOURCE_PATH } from '../support/sandbox.js';

const GIT_IDENTITY_OPTIONS = ['-c', 'user.name=test', '-c', 'user.email=test@example.invalid'];

describe('check --staged', () => {
  test('checks the index instead of the work tree, and writes nothing', () => {
    const sandbox = createTeamSandbox();
    sandbox.replace(SOURCE_PATH, 'the tests', 'all tests');
    sandbox.runCliChecked('check', '--staged');
    sandbox.runCliChecked('deploy');
    sandbox.runGit('add', SOURCE_PATH);
    const filesBefore = sandbox.readAllFiles();
    const indexBefore = sandbox.read('.git/index');
    expect(sandbox.inDirectory('.claude').runCli('check', '--staged')).toMatchObject({
      code: 1,
      stderr: expect.stringContaining(HEALTH_COMMAND_PATH),
    });
    expect(sandbox.readAllFiles()).toEqual(filesBefore);
    expect(sandbox.read('.git/index')).toEqual(indexBefore);
    sandbox.runGit('add', '-A');
    sandbox.append(SOURCE_PATH, '[comand:x]\n');
    expect(sandbox.runCliChecked('check', '--staged').stderr).toBe('');
  });

  test('as a pre-commit hook, checks the content of a partial commit or commit -a, also in a worktree', () => {
    const main = createTeamSandbox();
    main.write({ '.git/hooks/pre-commit': '#!/bin/sh\nexec hatrack check --staged\n' });
    chmodSync(main.path('.git/hooks/pre-commit'), 0o755);
    main.runGit('worktree', 'add', '-q', '../second');
    for (const sandbox of [main, main.inDirectory('../second')]) {
      const runCommit = (...args) => sandbox.exec('git', [...GIT_IDENTITY_OPTIONS, 'commit', '-m', 'work', ...args]);
      sandbox.replace(SOURCE_PATH, 'the tests', 'all tests');
      expect(runCommit('-a')).toMatchObject({ code: 1, stderr: expect.stringContaining(HEALTH_COMMAND_PATH) });
      sandbox.runCliChecked('deploy');
      expect(runCommit(SOURCE_PATH)).toMatchObject({ code: 1, stderr: expect.stringContaining(HEALTH_COMMAND_PATH) });
      expect(runCommit('-a')).toMatchObject({ code: 0, stderr: expect.stringContaining('not staged') });
    }
  });

  test('resolves includes, packages, symlinks and imports as a clone would', () => {
    const sandbox = createTeamSandbox('[include]\norg/policy.txt\nnpm:hats\n[base]\nSee @docs/a.md and @Makefile\n', {
      'org/policy.txt': '[command:policy]\nPolicy.\n',
      'package-lock.json': { packages: { 'node_modules/hats': { version: '1.0.0' } } },
      'node_modules/hats/package.json': { name: 'hats', version: '1.0.0' },
      'node_modules/hats/.context.aictx': '[command:hat]\nHat.\n',
      'api/.context.aictx': '[base]\nSee @Makefile\n',
      'api/Makefile': '',
      'docs/a.md': 'A.\n',
      'common/linked.md': 'Linked.\n',
      '.gitignore': 'node_modules\n',
    });
    sandbox.link('.hatrack/base/commands', '../../common');
    sandbox.runCliChecked('deploy');
    sandbox.runGit('add', '-A');
    expect(sandbox.runCliJson('check', '--staged')).toEqual({ ...sandbox.runCliJson('check'), problems: [] });
  });

  test('reads included skills and plugins from the index, also if the work tree no longer has or includes them', () => {
    const sandbox = createTeamSandbox('[include]\n./skills/pdf\n[profile:docs]\n[include:docs]\n./tools/lint\n', {
      'skills/pdf/SKILL.md': 'Read it.\n',
      'skills/pdf/notes/reference.txt': 'Reference.\n',
      'tools/lint/.claude-plugin/plugin.json': { name: 'lint' },
      'tools/lint/commands/fix.md': 'Fix it.\n',
    });
    const expectPass = () => expect(sandbox.runCliJson('check', '--staged').problems).toEqual([]);
    expectPass();
    rmSync(sandbox.path('skills/pdf/notes/reference.txt'));
    expectPass();
    sandbox.replace(SOURCE_PATH, './skills/pdf\n', '');
    expectPass();
  });

  test('suggests git add for an error that is fixed in the work tree', () => {
    const sandbox = createTeamSandbox();
    sandbox.runGit('config', '--global', 'protocol.file.allow', 'always');
    const listErrorHints = (checkout) => {
      const { error, problems = error.problems } = checkout.runCliJson('check', '--staged');
      return problems.filter(({ severity }) => severity === 'error').map(({ hint }) => hint);
    };
    sandbox.runCliChecked('add', createRemote(sandbox, { 'skills/pdf/SKILL.md': 'PDF\n' }).address, '-p', 'docs');
    sandbox.runGit('add', SOURCE_PATH);
    expect(listErrorHints(sandbox)).toEqual([expect.stringMatching(/ git add \.hatrack\/pins\.json$/)]);
    expect(listErrorHints(sandbox.inDirectory('.claude'))).toEqual([
      expect.stringMatching(/ git add \.\.\/\.hatrack\/pins\.json$/),
    ]);
    sandbox.commit();

    sandbox.replace(SOURCE_PATH, 'the tests', 'all tests');
    sandbox.runGit('add', SOURCE_PATH);
    expect(listErrorHints(sandbox).join()).not.toContain('git add');
    sandbox.runCliChecked('deploy');
    for (const hint of listErrorHints(sandbox)) sandbox.exec('sh', ['-c', /git add .*/.exec(hint)[0]]);
    sandbox.runCliChecked('check', '--staged');
  });
});
