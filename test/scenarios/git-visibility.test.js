import { statSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import {
  buildHookSection,
  COMMIT_OPTION,
  createProfilesSandbox,
  createTeamSandbox,
  LOCAL_SETTINGS_PATH,
  LOCK_PATH,
  listLocalServers,
  TRACE_COMMAND_PATH,
} from '../support/fixtures.js';
import { removeStampLines } from '../support/locks.js';
import { expectRefusal } from '../support/refusal.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const EXCLUDE_PATH = '.git/info/exclude';

describe('the exclude list', () => {
  test('preserves unmanaged lines and hides only exact paths', () => {
    const sandbox = createTeamSandbox();
    sandbox.write({ [EXCLUDE_PATH]: '*.log\nsecret', secret: '', 'docs/CLAUDE.md': '', 'docs/CLAUDE.local.md': '' });
    const initialStatus = sandbox.getGitStatus();
    sandbox.runCliChecked('deploy', 'debug');
    expect(initialStatus).toBe('?? docs/CLAUDE.local.md\n?? docs/CLAUDE.md\n');
    expect(sandbox.getGitStatus()).toBe(initialStatus);
    sandbox.runCliChecked('clean');
    expect(sandbox.read(EXCLUDE_PATH)).toBe('*.log\nsecret');
  });

  test('escapes pattern characters in file names', () => {
    const skillDirectory = '.hatrack/debug/skills/odd';
    const sandbox = createTeamSandbox('', {
      [`${skillDirectory}/SKILL.md`]: 'Odd.\n',
      [`${skillDirectory}/[ab].txt`]: '',
      [`${skillDirectory}/#é !.txt`]: '',
    });
    sandbox.runCliChecked('deploy', 'debug');
    sandbox.write({ '.claude/skills/odd/a.txt': 'Mine.\n' });
    expect(sandbox.getGitStatus()).toBe('?? .claude/skills/odd/a.txt\n');
  });

  test('hides an unmanaged CLAUDE.local.md once a deploy has written to it', () => {
    const sandbox = createTeamSandbox();
    sandbox.write({ 'CLAUDE.local.md': 'My overlay.\n' });
    sandbox.runCliChecked('deploy', 'debug');
    expect(sandbox.read('CLAUDE.local.md')).toMatch(/# Active profile: debug.*Reproduce first.*My overlay\.\n$/s);
    sandbox.runCliChecked('deploy', 'base');
    expect(sandbox.read('CLAUDE.local.md')).toBe('My overlay.\n');
    expect(sandbox.getGitStatus()).toBe('');
  });

  test('does not block a deploy if it has a malformed marker', () => {
    const sandbox = createTeamSandbox();
    sandbox.write({ [EXCLUDE_PATH]: '# hatrack:begin worktrees/100% /\n/old\n# hatrack:end\n' });
    sandbox.runCliChecked('deploy', 'debug');
    expect(sandbox.getGitStatus()).toBe('');
  });
});

describe('a "!" pattern that exposes a personal file', () => {
  test('is a conflict that names the ignore file and line', () => {
    const sandbox = createProfilesSandbox('', { '.gitignore': 'dist\n!.claude/commands/**\n' });
    expect(expectRefusal(sandbox, 'deploy', 'debug', '--force').text).toMatch(/trace\.md.*\.gitignore:2/);
  });

  test('blocks the next deploy if it is added later', () => {
    const sandbox = createTeamSandbox();
    sandbox.runCliChecked('deploy', 'debug');
    sandbox.write({ '.claude/.gitignore': '!trace.md\n' });
    expect(expectRefusal(sandbox, 'deploy').text).toContain('.claude/.gitignore:1');
    sandbox.runCliChecked('deploy', 'docs');
    expect(sandbox.has(TRACE_COMMAND_PATH)).toBe(false);
  });
});

describe('a team file', () => {
  test.each(['Theirs.\n', 'Follow the request.\n'])(
    'that is pulled at the path of a personal file is preserved: %j',
    (text) => {
      const sandbox = createTeamSandbox();
      const teammate = sandbox.clone('teammate');
      teammate.runCliChecked('deploy', 'debug');
      sandbox.write({ [TRACE_COMMAND_PATH]: text });
      sandbox.commit();
      teammate.runGit('pull', '-q');
      teammate.runCliChecked('deploy', 'docs');
      teammate.runCliChecked('clean');
      expect(teammate.read(TRACE_COMMAND_PATH)).toBe(text);
      expect(teammate.getGitStatus()).toBe('');
    },
  );

  test.each([
    ['CLAUDE.local.md', 'Ours.\n', 'git rm'],
    [LOCAL_SETTINGS_PATH, '{"env": {"A": "1"}}\n', 'git rm'],
    [TRACE_COMMAND_PATH, 'Ours.\n', 'git mv'],
  ])('at %s receives no personal content, even with --force, until the hint is followed', (path, text, hintCommand) => {
    const sandbox = createProfilesSandbox('[settings:debug]\nmodel: opus\n', { [path]: text });
    const conflict = expectRefusal(sandbox, 'deploy', 'debug', '--force');
    expect(conflict.text).toContain(`${path} is a team file`);
    conflict.follow(hintCommand);
    sandbox.runCliChecked('deploy', 'debug');
    sandbox.commit();
    expect(sandbox.runGit('grep', '-lE', 'Reproduce|opus|Follow')).toBe(`${SOURCE_PATH}\n`);
  });

  test('that was hidden and has unmanaged content is a conflict until it is staged', () => {
    const sandbox = createProfilesSandbox();
    sandbox.runCliChecked('deploy');
    sandbox.replace('.mcp.json', '"tracker"', '"private": {"command": "x"}, "tracker"');
    sandbox.append(SOURCE_PATH, COMMIT_OPTION);
    const conflict = expectRefusal(sandbox, 'deploy');
    expect(conflict.text).toContain('.mcp.json would become a team file');
    conflict.follow('git add');
    sandbox.runCliChecked('deploy');
  });

  test('causes one conflict regardless of the number of personal entries', () => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: '[debug]\nD\n[settings:debug]\nmodel: opus\npermissions: {allow: [Read, Grep]}\n',
      'CLAUDE.local.md': 'Mine.\n',
      '.claude/settings.local.json': {},
    });
    const { conflicts } = sandbox.runCliJson('deploy', 'debug').error;
    expect(conflicts.map(({ path }) => path)).toEqual(['CLAUDE.local.md', '.claude/settings.local.json']);
  });
});

describe('the path of a hidden-file copy', () => {
  test('is reported by the next command after git clean -fdx', () => {
    const sandbox = createTeamSandbox('[settings:debug]\nmodel: opus\n');
    const personalFiles = {
      'CLAUDE.local.md': 'My overlay.\n',
      '.context.local.aictx': '[base]\nMine.\n',
      [LOCAL_SETTINGS_PATH]: '{"a":1}',
    };
    sandbox.write(personalFiles);
    sandbox.runCliChecked('deploy', 'debug');
    expect(sandbox.getGitStatus()).toBe('');
    sandbox.runGit('clean', '-fdxq');
    const { stderr } = sandbox.runCliChecked('deploy');
    const copies = [...stderr.matchAll(/warning: (\S+) is missing.* stored at (.*)/g)];
    expect(Object.fromEntries(copies.map(([, name, copy]) => [name, sandbox.read(copy)]))).toEqual(personalFiles);
    expect(sandbox.has(TRACE_COMMAND_PATH)).toBe(true);
  });

  test('is reported by the next deploy after a pull overwrites the file', () => {
    const sandbox = createTeamSandbox();
    const teammate = sandbox.clone('teammate');
    teammate.write({ 'CLAUDE.local.md': 'My overlay.\n' });
    teammate.runCliChecked('deploy', 'debug');
    sandbox.write({ 'CLAUDE.local.md': 'Theirs.\n' });
    sandbox.commit();
    teammate.runGit('pull', '-q');
    const [, copy] = /CLAUDE\.local\.md was replaced.* stored at (\S+)/.exec(
      teammate.runCliJson('deploy', 'base').notices.join(' '),
    );
    expect(teammate.read(copy)).toBe('My overlay.\n');
  });
});

describe('the state directory', () => {
  test('is accessible only to its owner', () => {
    const sandbox = createProfilesSandbox();
    sandbox.write({ 'CLAUDE.local.md': 'My overlay.\n' });
    sandbox.runCliChecked('deploy', 'debug');
    const paths = ['', ...Object.keys(sandbox.readTree('.git/hatrack'))];
    expect(paths.length).toBeGreaterThan(3);
    expect(paths.filter((path) => statSync(sandbox.path(`.git/hatrack/${path}`)).mode & 0o077)).toEqual([]);
  });

  test('from before git init is hidden from git and moves into the git directory with its history', () => {
    const sandbox = createProfilesSandbox('', {}, { git: false });
    sandbox.runCliChecked('deploy', 'debug');
    sandbox.runGit('init', '-q');
    expect(sandbox.getGitStatus()).not.toContain('.state');
    sandbox.runCliChecked('deploy', 'docs');
    expect(removeStampLines(sandbox.getGitStatus())).toBe(`?? ${SOURCE_PATH}\n?? ${LOCK_PATH}\n?? CLAUDE.md\n`);
    expect(sandbox.list('.hatrack')).toEqual(['.lock', 'lock.json']);
    sandbox.runCliChecked('undo');
    expect(sandbox.has(TRACE_COMMAND_PATH)).toBe(true);
    expect(removeStampLines(sandbox.getGitStatus())).toBe(`?? ${SOURCE_PATH}\n?? ${LOCK_PATH}\n?? CLAUDE.md\n`);
  });
});

describe('after the manifest is lost', () => {
  test.each([['deploy', 'docs'], ['clean']])('%s removes the previous profile', (...args) => {
    const sandbox = createTeamSandbox(buildHookSection('debug', 'guard'));
    sandbox.runCliChecked('deploy', 'debug');
    sandbox.remove('.git/hatrack');
    sandbox.runCliChecked(...args);
    expect([TRACE_COMMAND_PATH, LOCAL_SETTINGS_PATH, '.claude/skills'].filter((path) => sandbox.has(path))).toEqual([]);
    expect(listLocalServers(sandbox)).toEqual([]);
    expect(sandbox.getGitStatus()).toBe('');
  });

  test('a switch removes the previous profile even if another command has created a new manifest', () => {
    const sandbox = createTeamSandbox();
    sandbox.runCliChecked('deploy', 'debug');
    sandbox.remove('.git/hatrack');
    sandbox.runCliChecked('enable');
    sandbox.runCliChecked('deploy', 'docs');
    expect(sandbox.has(TRACE_COMMAND_PATH)).toBe(false);
  });
});
