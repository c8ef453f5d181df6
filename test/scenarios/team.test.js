import { describe, expect, test } from 'vitest';
import { stripSourceComment } from '../../src/documents/source-comment.ts';
import {
  buildHookSection,
  COMMIT_OPTION,
  createProfilesSandbox,
  createTeamSandbox,
  HEALTH_COMMAND_PATH,
  LOCAL_SETTINGS_PATH,
  LOCK_PATH,
  MANIFEST_PATH,
} from '../support/fixtures.js';
import { createInProcessCommands } from '../support/in-process.js';
import { removeStampLines } from '../support/locks.js';
import { expectRefusal } from '../support/refusal.js';
import { SOURCE_PATH } from '../support/sandbox.js';

/** Applies the `[from, to]` source edits `ours` and `theirs` on two branches, deploys each, and runs `git merge`. */
function mergeBranches(sandbox, ours, theirs) {
  for (const [branch, [from, to]] of Object.entries({ theirs, ours })) {
    sandbox.runGit('checkout', '-q', '-b', branch, 'main');
    sandbox.replace(SOURCE_PATH, from, to);
    createInProcessCommands(sandbox).deploy();
    sandbox.commit();
  }
  return sandbox.exec('git', ['-c', 'user.name=test', '-c', 'user.email=test@example.invalid', 'merge', 'theirs']);
}

const ADJACENT_SECTIONS =
  '[command:a]\nFirst.\n\n[command:b]\nSecond.\n\n[mcp:c]\ncommand: third\n\n[mcp:d]\ncommand: fourth\n';

describe('lock', () => {
  test('depends only on the team source, and exists only if there are team entries', () => {
    const sandbox = createProfilesSandbox(COMMIT_OPTION);
    const teammate = sandbox.clone('teammate');
    teammate.write({ '.context.local.aictx': '[base]\nMine.\n[command:mine]\nMine.\n[mcp:mine]\ncommand: x\n' });
    sandbox.runCliChecked('deploy');
    teammate.runCliChecked('deploy', 'debug');
    for (const checkout of [sandbox, teammate]) checkout.commit();
    expect(teammate.runGit('ls-tree', '-r', 'HEAD')).toBe(sandbox.runGit('ls-tree', '-r', 'HEAD'));
    expect(removeStampLines(sandbox.runGit('ls-files')).split('\n')).toEqual([
      HEALTH_COMMAND_PATH,
      SOURCE_PATH,
      LOCK_PATH,
      '.mcp.json',
      'CLAUDE.md',
      '',
    ]);

    sandbox.write({ [SOURCE_PATH]: `${COMMIT_OPTION}[debug]\nReproduce first.\n` });
    sandbox.runCliChecked('deploy');
    expect(sandbox.list('.')).toEqual([SOURCE_PATH, '.git']);
  });
});

describe('team files', () => {
  test('a CRLF checkout has no drift, and a source change produces a minimal diff', () => {
    const teammate = createTeamSandbox('', { 'api/.context.aictx': '[base]\nThe API.\n' }).clone(
      'teammate',
      '-c',
      'core.autocrlf=true',
    );
    expect(teammate.read('CLAUDE.md')).toContain('\r\n');
    teammate.runCliChecked('check');
    expect(teammate.runCliJson('deploy')).toMatchObject({ created: [], updated: [], edited: [] });
    teammate.replace(SOURCE_PATH, 'make', 'ninja');
    teammate.runCliChecked('deploy');
    expect(removeStampLines(teammate.runGit('diff', '--numstat'))).toBe(`1\t1\t${SOURCE_PATH}\n1\t1\tCLAUDE.md\n`);
  });

  test('a committed manual edit in a block survives switches, and fails check until it is absorbed', () => {
    const sandbox = createTeamSandbox();
    sandbox.replace('CLAUDE.md', 'Build with make.', 'Build with make -j.');
    sandbox.commit();
    sandbox.runCliChecked('deploy', 'debug');
    sandbox.runCliChecked('deploy', 'docs');
    expect(sandbox.getGitStatus()).toBe('');
    expect(expectRefusal(sandbox, 'check').text).toMatch(/CLAUDE\.md.*edited manually.*hatrack absorb/);
    sandbox.runCliChecked('absorb');
    sandbox.runCliChecked('check');
  });

  test("a profile's scope text is written to a personal rule next to the team rule", () => {
    const sandbox = createTeamSandbox('', { 'api/.context.aictx': '[base]\nThe API.\n[debug]\nAPI logs.\n' });
    sandbox.runCliChecked('deploy', 'debug');
    expect(sandbox.read('.claude/rules/api.local.md')).toContain('API logs.');
    expect(sandbox.getGitStatus()).toBe('');
  });

  test('a profile masks an excluded team item, and cannot replace one', () => {
    const sandbox = createTeamSandbox('[profile:docs]\nexclude = command:health\n[command:debug:health]\nOther.\n');
    sandbox.runCliChecked('deploy', 'docs');
    expect(sandbox.readJson(LOCAL_SETTINGS_PATH)).toEqual({ skillOverrides: { health: 'off' } });
    expect(sandbox.getGitStatus()).toBe('');
    expect(expectRefusal(sandbox, 'deploy', 'debug', '--force').text).toMatch(/health\.md is a team file.*Rename/);
  });

  test('enabling commit exposes base to git, but no profile content', () => {
    const sandbox = createProfilesSandbox('', { 'api/.context.aictx': '[base]\nThe API.\n[debug]\nAPI logs.\n' });
    sandbox.runCliChecked('deploy', 'debug');
    sandbox.append(SOURCE_PATH, COMMIT_OPTION);
    expect(sandbox.runCliJson('deploy').notices.join()).not.toContain('ignores');
    sandbox.commit();
    expect(sandbox.runGit('grep', '-lE', 'API logs|monitor|Reproduce|Follow')).toBe(
      `${SOURCE_PATH}\napi/${SOURCE_PATH}\n`,
    );
    sandbox.clone('teammate').runCliChecked('check');
  });
});

describe('git merges', () => {
  test.each([
    ['change adjacent commands', ['First.', 'One.'], ['Second.', 'Two.']],
    ['change adjacent servers', ['third', 'three'], ['fourth', 'four']],
    [
      'add commands',
      ['[command:a]', '[command:x]\nX.\n\n[command:a]'],
      ['[command:b]', '[command:y]\nY.\n\n[command:b]'],
    ],
    ['add one command and change the next', ['[command:b]', '[command:x]\nX.\n\n[command:b]'], ['Second.', 'Two.']],
    ['remove one command and change the next', ['[command:a]\nFirst.\n\n', ''], ['Second.', 'Two.']],
  ])('two branches that %s merge without conflict', (_, ours, theirs) => {
    const sandbox = createTeamSandbox(ADJACENT_SECTIONS);
    expect(mergeBranches(sandbox, ours, theirs)).toMatchObject({ code: 0 });
    sandbox.runCliChecked('check');
  });

  test.each(['--ours', '--theirs'])('during a merge, the outputs of %s are recognized as managed', (side) => {
    const sandbox = createTeamSandbox();
    mergeBranches(sandbox, ['the tests', 'our tests'], ['the tests', 'their tests']);
    expect(sandbox.runGit('diff', '--name-only', '--diff-filter=U')).toBe(`${HEALTH_COMMAND_PATH}\n${SOURCE_PATH}\n`);
    sandbox.runGit('checkout', side, SOURCE_PATH, HEALTH_COMMAND_PATH);
    sandbox.write({ [SOURCE_PATH]: sandbox.read(SOURCE_PATH).replace(/\w+ tests/, 'all tests') });
    sandbox.runCliChecked('deploy');
    expect(stripSourceComment(sandbox.read(HEALTH_COMMAND_PATH))).toBe('Run all tests.\n');
    sandbox.runCliChecked('check');
  });
});

describe('notices', () => {
  test("deploy reports once that base's hooks are not committed", () => {
    const sandbox = createProfilesSandbox(COMMIT_OPTION + buildHookSection('base', 'guard'));
    expect(sandbox.runCliJson('deploy').notices).toEqual([expect.stringContaining('never committed')]);
    expect(sandbox.runCliJson('deploy', 'debug').notices.join()).not.toContain('never committed');
  });

  test('deploy reports git-ignored team files until they are added', () => {
    const sandbox = createProfilesSandbox(COMMIT_OPTION, { '.gitignore': '.claude/\n' });
    expect(sandbox.runCliJson('deploy').notices).toEqual([expect.stringMatching(/ignores .*health\.md.*\.gitignore/)]);
    sandbox.runGit('add', '--force', HEALTH_COMMAND_PATH);
    expect(sandbox.runCliJson('deploy').notices).toEqual([]);
  });
});

describe('stored format versions', () => {
  test.each([
    ['lock', () => LOCK_PATH, 'deploy'],
    ['manifest', () => MANIFEST_PATH, 'deploy'],
    // A history entry can be stored in an older version than the current one, which is 3.
    ['history', () => '.git/hatrack/state/history/2.json', 'undo', 4],
    ['memory record', (sandbox) => sandbox.getClientProjectPath('memory/.hatrack-profile'), 'deploy'],
  ])('a %s of a newer version is refused', (_, getPath, command, newerVersion) => {
    const sandbox = createTeamSandbox();
    createInProcessCommands(sandbox).deploy('debug');
    const path = getPath(sandbox);
    const stored = sandbox.readJson(path);
    sandbox.write({ [path]: { ...stored, version: newerVersion ?? stored.version + 1 } });
    expect(expectRefusal(sandbox, command, '--force').text).toContain('newer hatrack');
  });
});
