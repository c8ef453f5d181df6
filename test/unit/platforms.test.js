// Windows and macOS behaviour, tested by passing the platform and its paths as arguments.
import { spawnSync } from 'node:child_process';
import { statSync } from 'node:fs';
import { win32 } from 'node:path';
import { describe, expect, test } from 'vitest';
import { listClientCandidates } from '../../src/claude/executable.ts';
import { anchorSettings } from '../../src/claude/flag-settings.ts';
import { getProjectEntryName, getProjectKey, listProjectEntryNames } from '../../src/claude/user-paths.ts';
import { buildFileMask } from '../../src/compile/masks.ts';
import { getProcessStartTime, isProcessRunning } from '../../src/system/processes.ts';
import { isInside, toRelativePath } from '../../src/util/paths.ts';
import { CLI_PATH, createSandbox, SOURCE_PATH } from '../support/sandbox.js';

/** Runs the CLI with `process.platform` set to `platform`. */
function runCliOnPlatform(platform, sandbox, ...args) {
  sandbox.write({ '../platform.cjs': `Object.defineProperty(process, 'platform', { value: '${platform}' });` });
  return sandbox.exec(process.execPath, ['--require', sandbox.path('../platform.cjs'), CLI_PATH, ...args]);
}

describe('paths', () => {
  test('Windows paths are converted to the project keys, entry names and globs that the client uses', () => {
    const path = 'C:\\Users\\me\\my app (2)';
    expect(getProjectKey(path)).toBe('C--Users-me-my-app--2-');
    expect(getProjectEntryName(path, 'win32')).toBe('C:/Users/me/my app (2)');
    expect(buildFileMask([`${path}\\CLAUDE.local.md`], 'win32')).toEqual({
      claudeMdExcludes: ['C:/Users/me/my app [(]2[)]/CLAUDE.local.md'],
    });
    expect(anchorSettings('C:\\repo', { permissions: { deny: ['Read(/keys/**)'] } }, 'win32').permissions.deny).toEqual(
      ['Read(//c/repo/keys/**)'],
    );
  });

  test('Windows path comparison handles separators, letter case and different drives', () => {
    expect(toRelativePath('C:\\repo', 'C:\\repo\\services\\api', win32)).toBe('services/api');
    expect(isInside('C:\\repo', 'c:\\REPO\\a', win32)).toBe(true);
    expect(isInside('C:\\repo', 'C:\\repo-2', win32)).toBe(false);
    expect(isInside('C:\\repo', 'D:\\repo\\a', win32)).toBe(false);
  });

  test('macOS project keys use the NFC form of the path', () => {
    const path = '/Users/me/cafe\u0301';
    expect(getProjectKey(path, 'darwin')).toBe('-Users-me-caf-');
    expect(getProjectKey(path, 'linux')).toBe('-Users-me-cafe-');
    expect(listProjectEntryNames(path, 'darwin')).toEqual(['/Users/me/caf\u00e9']);
    expect(listProjectEntryNames(path, 'linux')).toEqual([path]);
  });

  test('Windows entry names include both cases of the drive letter', () => {
    expect(listProjectEntryNames('C:\\App', 'win32')).toEqual(['C:/App', 'c:/App']);
    expect(listProjectEntryNames('c:\\App', 'win32')).toEqual(['c:/App', 'C:/App']);
    expect(listProjectEntryNames('\\\\host\\App', 'win32')).toEqual(['//host/App']);
  });
});

describe('executables and processes', () => {
  test('client candidates include claude.cmd and exclude relative PATH entries', () => {
    const env = { PATH: '.;"C:\\Program Files\\npm"', PATHEXT: '.EXE;.CMD' };
    expect(listClientCandidates(env, 'win32')).toEqual([
      'C:\\Program Files\\npm\\claude.exe',
      'C:\\Program Files\\npm\\claude.cmd',
    ]);
    expect(listClientCandidates({ PATH: ':bin:/usr/bin' }, 'darwin')).toEqual(['/usr/bin/claude']);
  });

  test('without procfs, a running process is distinguished from one that has exited', () => {
    const exitedPid = spawnSync(process.execPath, ['-e', '0']).pid;
    expect(getProcessStartTime(process.pid, '/no-proc')).toBeUndefined();
    expect(isProcessRunning(process.pid, '123', '/no-proc')).toBe(true);
    expect(isProcessRunning(exitedPid, '123', '/no-proc')).toBe(false);
  });

  test('on Windows, the executable bit of a script is neither set nor reported as a change', () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: '[skill:s]\nS\n', '.hatrack/base/skills/s/run.sh': 'x' });
    sandbox.exec('chmod', ['+x', '.hatrack/base/skills/s/run.sh']);
    expect(runCliOnPlatform('win32', sandbox, 'deploy').code).toBe(0);
    expect(statSync(sandbox.path('.claude/skills/s/run.sh')).mode & 0o100).toBe(0);
    expect(runCliOnPlatform('win32', sandbox, 'deploy').stdout).toContain('up to date');
  });
});
