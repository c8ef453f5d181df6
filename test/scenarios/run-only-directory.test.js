import { describe, expect, test } from 'vitest';
import { captureLaunch, installFakeClient } from '../support/fake-client.js';
import { USER_DIRECTORY } from '../support/includes.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const USER_SOURCE_PATH = `${USER_DIRECTORY}/${SOURCE_PATH}`;

function createRunOnlyDirectory() {
  const sandbox = installFakeClient(createSandbox({ 'child/file.txt': '' }, { git: false }));
  sandbox.write({ [USER_SOURCE_PATH]: '[work]\nWork.\n' });
  const { directory } = captureLaunch(sandbox, 'work');
  sandbox.write({ [sandbox.getClientProjectPath('memory--work/note.md')]: 'Note.\n' });
  return { sandbox, sessionDirectory: directory };
}

describe('a directory outside git', () => {
  test('is the root of its subdirectories only while a profile is deployed', () => {
    const { sandbox } = createRunOnlyDirectory();
    const getChildMemoryPath = () => sandbox.inDirectory('child').runCliJson('memory', 'list').folder;
    const ownPath = getChildMemoryPath();
    sandbox.runCliChecked('memory', 'forget', 'work');
    expect(getChildMemoryPath()).toBe(ownPath);
    sandbox.runCliChecked('deploy', 'work');
    expect(getChildMemoryPath()).toBe(sandbox.runCliJson('memory', 'list').folder);
    sandbox.runCliChecked('clean');
    expect(getChildMemoryPath()).toBe(ownPath);
  });

  test('is the target of undo in a subdirectory, after clean there', () => {
    const { sandbox } = createRunOnlyDirectory();
    sandbox.runCliChecked('deploy', 'work');
    const child = sandbox.inDirectory('child');
    child.runCliChecked('clean');
    expect(child.runCliJson('undo')).toMatchObject({ undone: 'clean', profile: 'work' });
  });

  test('loses its session directories in clean --all, and gets no state', () => {
    const { sandbox, sessionDirectory } = createRunOnlyDirectory();
    const home = sandbox.inDirectory('../home');
    expect(home.runCliJson('clean', '--all').checkouts).toMatchObject([{ root: sandbox.root, ok: true }]);
    expect(sandbox.has(sessionDirectory)).toBe(false);
    expect(sandbox.has('.hatrack')).toBe(false);
    expect(home.runCliJson('clean', '--all').checkouts).toEqual([]);
  });
});
