import { chmodSync, lstatSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import {
  createProfilesSandbox,
  createTeamSandbox,
  LOCAL_SETTINGS_PATH,
  TRACE_COMMAND_PATH,
  writeNote,
} from '../support/fixtures.js';
import { findFilesContaining, readBackups, unwrapOutput } from '../support/instrumentation.js';
import { expectRefusal } from '../support/refusal.js';
import { createRemote } from '../support/remote.js';
import { PROJECT_ROOT } from '../support/sandbox.js';

const PERSONAL_SOURCE_PATH = '.context.local.aictx';
const FIRST_VERSION = '# FIRST-SECRET\n';
const SECOND_VERSION = '# SECOND-SECRET, too\n';

/** Deploys two versions of a personal source, and deletes each with `git clean`. */
function createAndDeletePersonalSource(sandbox = createTeamSandbox()) {
  for (const text of [FIRST_VERSION, SECOND_VERSION]) {
    sandbox.write({ [PERSONAL_SOURCE_PATH]: text });
    sandbox.runCliChecked('deploy', 'debug');
    sandbox.runGit('clean', '-fdxq');
  }
  return sandbox;
}

describe('recover', () => {
  test('lists and restores nothing if hidden files have no unmanaged content', () => {
    const sandbox = createTeamSandbox();
    for (const profile of ['debug', 'docs']) sandbox.runCliChecked('deploy', profile);
    expect(sandbox.runCliJson('recover')).toMatchObject({ ok: true, kept: [] });
    expect(expectRefusal(sandbox, 'recover', 'absent.md').text).toContain('absent.md');
  });

  test('lists every version, newest first, each as a regular file in the store', () => {
    const sandbox = createAndDeletePersonalSource();
    expect(readBackups(sandbox.inDirectory('.claude'), PERSONAL_SOURCE_PATH)).toEqual([SECOND_VERSION, FIRST_VERSION]);
    const [newest, older] = sandbox.runCliJson('recover').kept;
    expect(newest).toMatchObject({
      path: PERSONAL_SOURCE_PATH,
      bytes: Buffer.byteLength(SECOND_VERSION),
      reason: expect.any(String),
    });
    expect(new Date(newest.keptAt).getTime()).toBeGreaterThanOrEqual(new Date(older.keptAt).getTime());
    expect(newest.copy).toContain(sandbox.path('.git/hatrack/store/'));
    expect(lstatSync(newest.copy).isFile()).toBe(true);
    expect(lstatSync(newest.copy).mode & 0o077).toBe(0);
    expect(sandbox.runCliChecked('recover').stdout).toContain(PERSONAL_SOURCE_PATH);
  });

  test('does not list the session check or replaced pins', () => {
    const sandbox = createProfilesSandbox();
    const policy = createRemote(sandbox, { '.context.aictx': '[base]\nOne.\n' });
    sandbox.runGit('config', '--global', 'protocol.file.allow', 'always');
    sandbox.runCliChecked('enable');
    sandbox.runCliChecked('add', policy.address);
    policy.append('.context.aictx', 'Two.\n');
    policy.commit();
    expect(sandbox.runCliChecked('update').stdout).toMatch(/text +changed: base/);
    expect(sandbox.runCliJson('recover').kept.map(({ path }) => path)).toEqual(['.context.aictx']);
  });
});

describe('recover <path>', () => {
  test('restores the newest copy, hidden from git, and ends the warning', () => {
    const sandbox = createAndDeletePersonalSource();
    expect(unwrapOutput(sandbox.runCli('status'))).toContain(`warning: ${PERSONAL_SOURCE_PATH} is missing.`);
    sandbox.runCliChecked('recover', PERSONAL_SOURCE_PATH);
    expect(sandbox.read(PERSONAL_SOURCE_PATH)).toBe(SECOND_VERSION);
    expect(sandbox.getGitStatus()).toBe('');
    expect(unwrapOutput(sandbox.runCli('status'))).not.toContain(`${PERSONAL_SOURCE_PATH} is missing`);
  });

  test('restores unmanaged content into a fully managed file, and retains its entries', () => {
    const sandbox = createTeamSandbox('[settings:debug,docs]\npermissions: {allow: ["Bash(vale:*)"]}\n');
    sandbox.write({
      'CLAUDE.local.md': 'Call me Sam.\n',
      [LOCAL_SETTINGS_PATH]: { permissions: { allow: ['Bash(mine)'] } },
    });
    sandbox.runCliChecked('deploy', 'debug');
    sandbox.runGit('clean', '-fdxq');
    sandbox.runCliChecked('deploy', 'docs');
    for (const path of ['CLAUDE.local.md', LOCAL_SETTINGS_PATH]) sandbox.runCliChecked('recover', path);
    expect(
      sandbox
        .read('CLAUDE.local.md')
        .match(/Sam|newcomer|Reproduce/g)
        .sort(),
    ).toEqual(['Sam', 'newcomer']);
    expect(sandbox.readJson(LOCAL_SETTINGS_PATH).permissions.allow.sort()).toEqual(['Bash(mine)', 'Bash(vale:*)']);
    sandbox.runCliChecked('clean');
    expect(sandbox.read('CLAUDE.local.md')).toBe('Call me Sam.\n');
    expect(sandbox.readJson(LOCAL_SETTINGS_PATH)).toEqual({ permissions: { allow: ['Bash(mine)'] } });
  });

  test('refuses to overwrite unmanaged content, at the original path or with --to', () => {
    const sandbox = createAndDeletePersonalSource();
    sandbox.write({ [PERSONAL_SOURCE_PATH]: '# Written since\n', 'taken.txt': 'Taken.\n' });
    expect(expectRefusal(sandbox, 'recover', PERSONAL_SOURCE_PATH).text).toContain(
      `hatrack recover ${PERSONAL_SOURCE_PATH} --to `,
    );
    expectRefusal(sandbox, 'recover', PERSONAL_SOURCE_PATH, '--to', 'taken.txt');
    sandbox.runCliChecked('recover', PERSONAL_SOURCE_PATH, '--to', 'old.txt');
    expect(sandbox.readTree()).toMatchObject({
      [PERSONAL_SOURCE_PATH]: '# Written since\n',
      'old.txt': SECOND_VERSION,
    });
  });

  test('restores a manual edit that --force reset', () => {
    const sandbox = createTeamSandbox();
    sandbox.runCliChecked('deploy', 'debug');
    sandbox.append(TRACE_COMMAND_PATH, 'MY-TEXT\n');
    sandbox.runCliChecked('deploy', 'docs', '--force');
    sandbox.runCliChecked('recover', TRACE_COMMAND_PATH);
    expect(sandbox.read(TRACE_COMMAND_PATH)).toBe('Follow the request.\nMY-TEXT\n');
  });

  test('restores a forgotten note by its absolute path', () => {
    const sandbox = createTeamSandbox();
    sandbox.runCliChecked('deploy', 'debug');
    writeNote(sandbox, 'flaky.md');
    sandbox.runCliChecked('memory', 'forget', 'debug');
    const note = sandbox.getClientProjectPath('memory/flaky.md');
    expect(readBackups(sandbox, note)).toEqual(['flaky.md\n']);
    sandbox.runCliChecked('recover', note);
    expect(sandbox.read(note)).toBe('flaky.md\n');
  });

  test('--copy selects any listed version, including one from a removed worktree', () => {
    const sandbox = createTeamSandbox();
    sandbox.runGit('worktree', 'add', '-q', '../second');
    createAndDeletePersonalSource(sandbox.inDirectory('../second'));
    sandbox.runGit('worktree', 'remove', '--force', '../second');
    sandbox.write({ [PERSONAL_SOURCE_PATH]: '# Main\n' });
    sandbox.runCliChecked('status');
    expect(sandbox.runCliChecked('recover').stdout).toMatch(/ 3 .*\(in second\)/);
    sandbox.runCliChecked('recover', PERSONAL_SOURCE_PATH, '--copy', '3', '--to', 'old.txt');
    expect(sandbox.read('old.txt')).toBe(FIRST_VERSION);
    expectRefusal(sandbox, 'recover', PERSONAL_SOURCE_PATH, '--copy', '4', '--to', 'none.txt');
    expect(sandbox.runCli('recover', PERSONAL_SOURCE_PATH, '--copy', 'x').code).toBe(2);
  });

  test('accepts a path through a symlink, and does not warn about the missing file', () => {
    const sandbox = createAndDeletePersonalSource();
    sandbox.link('../linked', sandbox.root);
    expect(sandbox.runCliChecked('recover', sandbox.path(`../linked/${PERSONAL_SOURCE_PATH}`)).stderr).toBe('');
    expect(sandbox.read(PERSONAL_SOURCE_PATH)).toBe(SECOND_VERSION);
  });

  test('restores a directory, and skips only the files that it would overwrite', () => {
    const sandbox = createAndDeletePersonalSource();
    sandbox.runCliChecked('deploy', 'debug');
    sandbox.append(TRACE_COMMAND_PATH, 'MY-TEXT\n');
    sandbox.runCliChecked('deploy', 'docs', '--force');
    sandbox.write({ [PERSONAL_SOURCE_PATH]: '# Written since\n', 'plain.txt': '' });
    expectRefusal(sandbox, 'recover', TRACE_COMMAND_PATH, '--to', 'plain.txt/below');
    expect(sandbox.runCliChecked('recover', '.').stdout).toContain(`hatrack recover ${PERSONAL_SOURCE_PATH} --to `);
    expect(sandbox.read(TRACE_COMMAND_PATH)).toBe('Follow the request.\nMY-TEXT\n');
    expect(sandbox.read(PERSONAL_SOURCE_PATH)).toBe('# Written since\n');
    sandbox.runCliChecked('recover', '.claude', '--to', 'one');
    sandbox.runCliChecked('recover', TRACE_COMMAND_PATH, '--to', 'two/');
    for (const path of ['one/commands/trace.md', 'two/trace.md'])
      expect(sandbox.read(path)).toBe(sandbox.read(TRACE_COMMAND_PATH));
  });

  test('never writes backed-up entries as the whole client state file', () => {
    const sandbox = createProfilesSandbox('[mcp:debug:s]\n{"command": "as-written"}', {
      '.mcp.json': { mcpServers: {} },
    });
    const file = `${sandbox.home}/.claude.json`;
    sandbox.runCliChecked('deploy', 'debug');
    sandbox.write({ [file]: sandbox.read(file).replace('as-written', 'edited') });
    sandbox.runCliChecked('deploy', 'docs', '--force');
    sandbox.remove(file);
    expect(expectRefusal(sandbox, 'recover', file).text).toContain('--to');
  });
});

describe('recover --forget', () => {
  test('deletes every version, including the history, and retains the copies of other paths', () => {
    const sandbox = createAndDeletePersonalSource();
    sandbox.runCliChecked('deploy', 'debug');
    sandbox.append(TRACE_COMMAND_PATH, 'EDITED-SECRET\n');
    sandbox.runCliChecked('deploy', 'docs', '--force');
    sandbox.runCliChecked('recover', '--forget', PERSONAL_SOURCE_PATH);
    expect(findFilesContaining(sandbox, 'FIRST-SECRET')).toEqual([]);
    expect(findFilesContaining(sandbox, 'SECOND-SECRET')).toEqual([]);
    expect(readBackups(sandbox, PERSONAL_SOURCE_PATH)).toEqual([]);
    expect(readBackups(sandbox, TRACE_COMMAND_PATH)).toHaveLength(1);
    sandbox.runCliChecked('recover', '--forget', TRACE_COMMAND_PATH);
    expect(findFilesContaining(sandbox, 'EDITED-SECRET')).toEqual([]);
    expect(sandbox.runCliChecked('status').output).not.toContain('stored at');
    expect(sandbox.runCli('undo').output).not.toContain('bug in hatrack');
  });

  test('removes the text of a source from all state', () => {
    const sandbox = createProfilesSandbox();
    sandbox.write({ '.context.local.aictx': '[base]\nA-TOKEN\n' });
    sandbox.runCliChecked('deploy', 'debug');
    sandbox.write({ '.context.local.aictx': '[base]\nGone.\n' });
    sandbox.runCliChecked('deploy');
    sandbox.runCliChecked('recover', '--forget', '.context.local.aictx');
    expect(Object.values(sandbox.readAllFiles()).join()).not.toContain('A-TOKEN');
  });

  test('deletes derived data: session directories, history and baselines', () => {
    const sandbox = createProfilesSandbox();
    const source = '[base]\nA-TOKEN\n[mcp:debug:s]\n{"command": "A-TOKEN"}\n';
    const userSourcePath = `${sandbox.home}/.config/hatrack/.context.aictx`;
    sandbox.write({ [userSourcePath]: source });
    sandbox.runCliChecked('deploy', 'docs');
    sandbox.write({ '../client/claude': '#!/bin/sh\n' });
    chmodSync(sandbox.path('../client/claude'), 0o755);
    const PATH = `${sandbox.path('../client')}:${sandbox.exec('sh', ['-c', 'printf %s "$PATH"']).stdout}`;
    sandbox.exec('hatrack', ['run', 'debug'], { env: { PATH } });
    expect(findFilesContaining(sandbox, 'A-TOKEN').join()).toContain('sessions');
    sandbox.write({ [userSourcePath]: '[base]\nGone.\n' });
    sandbox.runCliChecked('deploy');
    sandbox.runCliChecked('recover', '--forget', userSourcePath);
    expect(findFilesContaining(sandbox, 'A-TOKEN')).toEqual([]);
    expectRefusal(sandbox, 'recover', '--forget', 'mistyped.md');
  });

  test('reports other backups with the same text, and rejects an empty path', () => {
    const sandbox = createProfilesSandbox();
    sandbox.write({
      'CLAUDE.local.md': 'Use k3y0123456789abcdef.\n',
      [PERSONAL_SOURCE_PATH]: '[base]\nKey: k3y0123456789abcdef\n',
    });
    sandbox.runCliChecked('deploy', 'debug');
    expect(sandbox.runCli('recover', '--forget', '').code).toBe(2);
    expect(sandbox.runCliChecked('recover', '--forget', 'CLAUDE.local.md').stdout).toContain(
      `recover --forget ${PERSONAL_SOURCE_PATH}`,
    );
    expect(readBackups(sandbox, PERSONAL_SOURCE_PATH)).toHaveLength(1);
  });
});

describe('hidden-file copies', () => {
  test('remain after their worktree is removed', () => {
    const sandbox = createTeamSandbox();
    sandbox.runGit('worktree', 'add', '-q', '../second');
    createAndDeletePersonalSource(sandbox.inDirectory('../second'));
    sandbox.runGit('worktree', 'remove', '--force', '../second');
    expect(Object.values(sandbox.readTree('.git/hatrack'))).toEqual(
      expect.arrayContaining([FIRST_VERSION, SECOND_VERSION]),
    );
    expect(sandbox.runCliJson('recover').kept.map(({ copy }) => sandbox.read(copy))).toEqual([
      SECOND_VERSION,
      FIRST_VERSION,
    ]);
  });

  test('are not made by read-only commands, which write nothing', () => {
    const sandbox = createTeamSandbox();
    sandbox.runCliChecked('deploy', 'debug');
    sandbox.append(TRACE_COMMAND_PATH, 'MY-TEXT\n');
    sandbox.write({ [PERSONAL_SOURCE_PATH]: FIRST_VERSION });
    const before = sandbox.readAllFiles();
    const dryRuns = ['deploy', 'undo --force', 'clean --force', 'absorb'].map((command) => `${command} --dry-run`);
    for (const command of ['check', 'diff', 'status --short', 'completion bash', ...dryRuns]) {
      sandbox.runCliChecked(...command.split(' '));
      expect(sandbox.readAllFiles(), command).toEqual(before);
    }
    const completionScript =
      'eval "$(hatrack completion bash)"; COMP_WORDS=(hatrack deploy d); COMP_CWORD=2; COMP_LINE="hatrack deploy d"; COMP_POINT=16; $(complete -p hatrack | sed "s/.*-F \\([^ ]*\\).*/\\1/") hatrack d deploy; echo "${COMPREPLY[@]}"';
    expect(sandbox.exec('bash', ['-c', completionScript]).stdout).toContain('docs');
    const planScript = 'const { load, plan } = await import("hatrack"); plan(load({ root: process.argv[1] }));';
    sandbox.link('../node_modules/hatrack', PROJECT_ROOT);
    const planResult = sandbox.exec(process.execPath, ['--input-type=module', '-e', planScript, sandbox.root]);
    sandbox.remove('../node_modules');
    expect(planResult.code, planResult.output).toBe(0);
    expect(sandbox.readAllFiles()).toEqual(before);
  });

  test('contain the whole file if its JSON is invalid', () => {
    const sandbox = createProfilesSandbox('[settings:debug]\n{"model": "opus"}');
    sandbox.runCliChecked('deploy', 'debug');
    sandbox.write({ [LOCAL_SETTINGS_PATH]: '{"half": "typed' });
    sandbox.runCli('status');
    sandbox.runGit('clean', '-fdXq');
    sandbox.runCliChecked('recover', LOCAL_SETTINGS_PATH, '--to', 'back.json');
    expect(sandbox.read('back.json')).toBe('{"half": "typed');
  });

  test("include an unmanaged file that only another worktree's exclude patterns hide", () => {
    const sandbox = createProfilesSandbox();
    sandbox.runGit('worktree', 'add', '-q', '../second');
    sandbox.inDirectory('../second').runCliChecked('deploy', 'debug');
    sandbox.write({ [TRACE_COMMAND_PATH]: 'Mine.\n' });
    sandbox.runCliChecked('status');
    sandbox.runGit('clean', '-fdXq');
    sandbox.runCliChecked('recover', TRACE_COMMAND_PATH);
    expect(sandbox.read(TRACE_COMMAND_PATH)).toBe('Mine.\n');
  });

  test.each([
    ['a "!" line', ['.gitignore']],
    ['very many files', Array.from({ length: 1000 }, (_, index) => `${index}.txt`)],
  ])('include a file added to a skill with %s, whose whole directory is hidden', (_, names) => {
    const sandbox = createProfilesSandbox(
      '',
      Object.fromEntries(['SKILL.md', ...names].map((name) => [`.hatrack/debug/skills/s/${name}`, '!*.md\n'])),
    );
    sandbox.runCliChecked('deploy', 'debug');
    expect(sandbox.read('.git/info/exclude')).toContain('/.claude/skills/s\n');
    sandbox.write({ '.claude/skills/s/more/mine.md': 'Mine.\n', '.claude/skills/s/node_modules/a.js': '' });
    sandbox.runCliChecked('status');
    expect(sandbox.runCliJson('recover').kept.map(({ path }) => path)).toEqual(['.claude/skills/s/more/mine.md']);
    sandbox.runCliChecked('deploy', 'docs');
    expect(sandbox.getGitStatus()).toContain('more/mine.md');
  });
});
