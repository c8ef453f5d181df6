import { describe, expect, test } from 'vitest';
import { installFakeClient } from '../support/fake-client.js';
import { USER_DIRECTORY } from '../support/includes.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const USER_SOURCE_PATH = `${USER_DIRECTORY}/${SOURCE_PATH}`;
const USER_SOURCE = '[options]\ndefault = work\n[work]\nWork.\n';

describe('a user source in a dotfiles repository', () => {
  test('can be changed from the home directory if .hatrack is a symlink', () => {
    const sandbox = createSandbox({
      [`hatrack/${SOURCE_PATH}`]: USER_SOURCE,
      'hatrack/.hatrack/work/commands/a.md': 'A.\n',
    });
    sandbox.link(USER_SOURCE_PATH, sandbox.path(`hatrack/${SOURCE_PATH}`));
    sandbox.link(`${USER_DIRECTORY}/.hatrack`, sandbox.path('hatrack/.hatrack'));
    const home = sandbox.inDirectory('../home');
    home.runCliChecked('profile', 'rename', 'work', 'job');
    expect(sandbox.has('hatrack/.hatrack/job/commands/a.md')).toBe(true);
    expect(sandbox.runGit('status', '--short', '--untracked-files=all')).not.toContain('.state');
    home.runCliChecked('undo');
    expect(sandbox.read(`hatrack/${SOURCE_PATH}`)).toBe(USER_SOURCE);
    expect(sandbox.has('hatrack/.hatrack/work/commands/a.md')).toBe(true);
  });

  test('gives a profile the notes of its latest name, after git has temporarily reverted an earlier rename', () => {
    const sandbox = installFakeClient(createSandbox());
    const recordPath = `${USER_DIRECTORY}/.hatrack/.renames.json`;
    const writeNoteAfterLaunch = (name) => {
      sandbox.runCliChecked('launch');
      sandbox.write({ [sandbox.getClientProjectPath(`memory/${name}`)]: 'Note.\n' });
    };
    sandbox.write({ [USER_SOURCE_PATH]: USER_SOURCE });
    writeNoteAfterLaunch('main.md');
    sandbox.runCliChecked('profile', 'rename', 'work', 'job');
    const renamedFiles = { [USER_SOURCE_PATH]: sandbox.read(USER_SOURCE_PATH), [recordPath]: sandbox.read(recordPath) };
    sandbox.write({ [USER_SOURCE_PATH]: USER_SOURCE, [recordPath]: '{}' });
    writeNoteAfterLaunch('stray.md');
    sandbox.write(renamedFiles);
    sandbox.runCliChecked('launch');
    sandbox.inDirectory('../home').runCliChecked('profile', 'rename', 'job', 'task');
    sandbox.runCliChecked('launch');
    expect(sandbox.runCliChecked('memory', 'show', 'task').stdout).toContain('main.md');
    expect(sandbox.runCliChecked('memory', 'show', 'work').stdout).toContain('stray.md');
  });
});
