import { describe, expect, test } from 'vitest';
import {
  buildHookSection,
  createProfilesSandbox,
  createTeamSandbox,
  LOCK_PATH,
  PROFILES_SOURCE,
} from '../support/fixtures.js';
import { writeStamp } from '../support/locks.js';
import { expectRefusal } from '../support/refusal.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

function addLockRecord(sandbox, path) {
  writeStamp(sandbox, path, 'Run the tests.\n');
}

describe('an untrusted lock', () => {
  test.each(['src/main.ts', '.claude/commands/../../src/main.ts', '../outside.md', '.claude/settings.json'])(
    'is rejected if it lists %s',
    (path) => {
      const sandbox = createTeamSandbox('', { [path]: 'Run the tests.\n' });
      addLockRecord(sandbox, path);
      expect(expectRefusal(sandbox, 'deploy', '--force').text).toContain(path);
    },
  );

  test.each(['skills/app/main.ts', 'commands/main.ts'])(
    'cannot remove .claude/%s through a directory symlink',
    (path) => {
      const [kindDirectory, ...itemSegments] = path.split('/');
      const sandbox = createTeamSandbox('', { [`src/${itemSegments.join('/')}`]: 'Run the tests.\n' });
      sandbox.remove(`.claude/${kindDirectory}`);
      sandbox.link(`.claude/${kindDirectory}`, '../src');
      addLockRecord(sandbox, `.claude/${path}`);
      sandbox.runCliChecked('deploy', '--force');
      expect(sandbox.read(`src/${itemSegments.join('/')}`)).toBe('Run the tests.\n');
    },
  );

  test('that is damaged is fixed by the command in the hint', () => {
    const sandbox = createTeamSandbox();
    sandbox.write({ [LOCK_PATH]: '{' });
    expectRefusal(sandbox, 'deploy').follow('git ');
    sandbox.runCliChecked('deploy');
  });
});

describe('an untrusted symlink', () => {
  test('cannot redirect a destination to another type of file', () => {
    const sandbox = createProfilesSandbox('', { 'package.json': '{}\n', 'run.sh': 'true\n' });
    sandbox.link('.mcp.json', 'package.json');
    sandbox.link('CLAUDE.md', 'run.sh');
    expect(expectRefusal(sandbox, 'deploy', '--force').text).toMatch(
      /resolves through a link to run\.sh.*resolves through a link to package\.json/,
    );
  });

  test('at the temporary file name is not followed', () => {
    const sandbox = createProfilesSandbox('', { '../outside.md': 'Elsewhere.\n' });
    sandbox.link('.hatrack-tmp', '../outside.md');
    sandbox.runCliChecked('deploy');
    expect(sandbox.read('../outside.md')).toBe('Elsewhere.\n');
  });
});

describe('untrusted state', () => {
  test('is ignored if it came with a clone', () => {
    const sandbox = createProfilesSandbox('', {}, { git: false });
    sandbox.runCliChecked('deploy', 'debug');
    sandbox.runGit('init', '-q');
    sandbox.runGit('add', '--force', '.hatrack', SOURCE_PATH);
    sandbox.runGit('commit', '-qm', 'state');
    expect(expectRefusal(sandbox.clone('teammate'), 'undo').text).toContain('nothing to undo');
  });

  test('is rejected outside git if its history names a file outside the project', () => {
    const sandbox = createProfilesSandbox('', {}, { git: false });
    sandbox.runCliChecked('deploy');
    const historyPath = '.hatrack/.state/history/1.json';
    sandbox.write({
      [historyPath]: {
        version: 1,
        order: [],
        units: [],
        renames: [],
        hid: [],
        files: [{ path: '../outside.md', body: 'New.', after: null }],
      },
    });
    expect(expectRefusal(sandbox, 'undo', '--force').text).toContain('outside this project');
  });
});

describe('an untrusted source', () => {
  test('has each new command printed, and none run, by deploy', () => {
    const sandbox = createProfilesSandbox(buildHookSection('debug', 'touch ran'));
    const { stdout } = sandbox.runCliChecked('deploy', 'debug');
    for (const command of ['touch ran', 'monitor-mcp', 'tracker-mcp']) expect(stdout).toContain(command);
    expect(sandbox.has('ran')).toBe(false);
    expect(sandbox.runCliJson('deploy').commands).toEqual([]);
  });

  test("is rejected in the home directory, whose .claude is the user's configuration", () => {
    const sandbox = createSandbox();
    const home = sandbox.inDirectory(sandbox.home);
    home.write({ [SOURCE_PATH]: PROFILES_SOURCE });
    expect(expectRefusal(home, 'deploy').text).toContain("Claude Code's own configuration");
  });
});
