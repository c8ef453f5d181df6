// An input that cannot be read must not be treated as empty.
import { renameSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { createProfilesSandbox } from '../support/fixtures.js';
import { expectRefusal } from '../support/refusal.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const SETTINGS_PATH = '.claude/settings.json';
const CONFLICTED_JSON = '{\n<<<<<<< HEAD\n"a": 1\n=======\n"a": 2\n>>>>>>> topic\n}\n';

describe('diff --base', () => {
  test.each([
    [SETTINGS_PATH, CONFLICTED_JSON, 'has an unresolved merge conflict on line 2'],
    ['.mcp.json', CONFLICTED_JSON, 'has an unresolved merge conflict on line 2'],
    [SETTINGS_PATH, '{,', 'is not valid JSON on line 1'],
  ])('refuses a malformed %s, and accepts one in the revision (%#)', (path, content, reason) => {
    const sandbox = createSandbox({ [SOURCE_PATH]: '[options]\ncommit = all\n', [path]: content });
    sandbox.commit();
    expect(expectRefusal(sandbox, 'diff', '--base', 'HEAD').text).toContain(`${path} ${reason}.`);
    sandbox.write({ [path]: '{}' });
    expect(sandbox.runCli('diff', '--base', 'HEAD').code).toBe(0);
  });
});

describe('a broken symlink above the memory directory', () => {
  test.each(['.claude', '.claude/projects'])('at ~/%s refuses each change before it writes', (name) => {
    const sandbox = createProfilesSandbox();
    sandbox.runCliChecked('deploy', 'debug');
    sandbox.runCliChecked('deploy', 'docs');
    renameSync(sandbox.path(`../home/${name}`), sandbox.path('../home/moved'));
    sandbox.link(`../home/${name}`, sandbox.path('../home/target'));
    for (const args of [['undo'], ['clean'], ['deploy', 'debug']])
      expect(expectRefusal(sandbox, ...args).text).toContain(`${name} is a broken symlink`);
    renameSync(sandbox.path('../home/moved'), sandbox.path('../home/target'));
    expect(sandbox.runCli('undo').code).toBe(0);
  });
});
