import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { createSandbox, PROJECT_ROOT, readExampleFiles } from '../support/sandbox.js';

const NOBODY_UID = 65534;
const INSTALL_DIRECTORY = '../home/.nvm/hatrack/dist';
const isCacheFile = (name) => name.includes('.cache');

/** Installs hatrack without a code cache in the home directory, as a version manager does. */
function installInHome() {
  const sandbox = createSandbox(readExampleFiles());
  cpSync(join(PROJECT_ROOT, 'dist'), sandbox.path(INSTALL_DIRECTORY), {
    recursive: true,
    filter: (path) => !/(\.cache.*|bin|types)$/.test(path.slice(PROJECT_ROOT.length)),
  });
  const runInstalled = (args, user) =>
    sandbox.exec(process.execPath, [sandbox.path(`${INSTALL_DIRECTORY}/hatrack.cjs`), ...args], user);
  return { sandbox, runInstalled };
}

describe('the code cache', () => {
  test('is not written by read-only commands, and is written for this platform by a deploy', () => {
    const { sandbox, runInstalled } = installInHome();
    sandbox.runCliChecked('deploy', 'base');
    sandbox.commit();
    const before = sandbox.readAllFiles();
    for (const command of ['check', 'status --short', 'deploy debug --dry-run', 'diff debug'])
      expect(runInstalled(command.split(' ')).stderr).toBe('');
    expect(Object.keys(sandbox.readAllFiles())).toEqual(Object.keys(before));

    runInstalled(['deploy', 'debug']);
    expect(sandbox.list(INSTALL_DIRECTORY).filter(isCacheFile)).toEqual([
      expect.stringContaining(`${process.platform}-${process.arch}`),
    ]);
  });

  test('is one file for the commands that switch, and one that each other command extends', () => {
    const { sandbox, runInstalled } = installInHome();
    for (const command of ['deploy debug', 'list', 'undo']) expect(runInstalled(command.split(' ')).code).toBe(0);

    const headers = sandbox
      .list(INSTALL_DIRECTORY)
      .filter(isCacheFile)
      .map((name) => sandbox.read(`${INSTALL_DIRECTORY}/${name}`).split('\n', 1)[0]);
    expect(headers.sort()).toEqual(['deploy', 'list undo']);
  });

  test('is extended again by a deploy that is the first to load a plugin', () => {
    const { sandbox, runInstalled } = installInHome();
    for (const profile of ['debug', 'base', 'debug']) runInstalled(['deploy', profile]);
    sandbox.write({ '.context.local.aictx': '[include]\nkit\n', 'kit/commands/go.md': 'Go.\n' });
    runInstalled(['deploy', 'base']);
    const [name] = sandbox.list(INSTALL_DIRECTORY).filter(isCacheFile);
    expect(sandbox.read(`${INSTALL_DIRECTORY}/${name}`).split('\n', 1)[0]).toBe('deploy deploy deploy+plugin');
  });

  test('is ignored if it is corrupt or unreadable, and replaced if it is corrupt', () => {
    const { sandbox, runInstalled } = installInHome();
    const expected = runInstalled(['list']);
    const path = `${INSTALL_DIRECTORY}/${sandbox.list(INSTALL_DIRECTORY).find(isCacheFile)}`;
    const validCache = readFileSync(sandbox.path(path));
    const corruptCaches = [
      Buffer.from(validCache).fill(0xff, 4096, 8192),
      validCache.map((byte, index) => (index > 200 && index % 64 === 0 ? byte ^ 1 : byte)),
      Buffer.alloc(validCache.length),
      validCache.subarray(0, validCache.length >> 1),
      Buffer.alloc(0),
    ];
    for (const bytes of corruptCaches) {
      sandbox.write({ [path]: bytes });
      expect(runInstalled(['list'])).toEqual(expected);
      expect(readFileSync(sandbox.path(path)).equals(bytes)).toBe(false);
    }

    sandbox.remove(path);
    sandbox.write({ [`${path}/file`]: '' });
    expect(runInstalled(['list'])).toEqual(expected);
  });

  test("is stored in the user's cache directory if the install directory is read-only", () => {
    const { sandbox, runInstalled } = installInHome();
    sandbox.write({ '../home/.cache/hatrack/cli-older-v20.0.0-linux-x64.cache': '' });
    // Root ignores file permissions, so under root the command runs as another user.
    const user = process.getuid() === 0 ? { uid: NOBODY_UID, gid: NOBODY_UID } : {};
    if (user.uid) sandbox.exec('chown', ['-hR', `${NOBODY_UID}`, sandbox.scratch]);
    sandbox.exec('chmod', ['a-w', INSTALL_DIRECTORY]);
    const headersAfterEachRun = [1, 2, 3].map(() => {
      expect(runInstalled(['deploy', 'debug'], user).code).toBe(0);
      return Object.values(sandbox.readTree('../home/.cache/hatrack')).map((cache) =>
        cache.slice(0, cache.indexOf('\n')),
      );
    });
    sandbox.exec('chmod', ['u+w', INSTALL_DIRECTORY]);

    expect(headersAfterEachRun).toEqual([['deploy'], ['deploy deploy'], ['deploy deploy']]);
  });
});
