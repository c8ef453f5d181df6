import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { CLI_PATH, createSandbox, PROJECT_ROOT, SOURCE_PATH } from '../support/sandbox.js';

function deployWithoutChmod(sandbox, errorCode) {
  const preload = join(PROJECT_ROOT, 'test/support/failing-chmod.cjs');
  return sandbox.exec(process.execPath, ['--require', preload, CLI_PATH, 'deploy'], { env: { CHMOD_CODE: errorCode } });
}

describe('when chmod fails', () => {
  test.each(['EPERM', 'ENOTSUP', 'ENOSYS'])('a deploy updates a file despite %s', (errorCode) => {
    const sandbox = createSandbox({ [SOURCE_PATH]: '[command:ship]\nOld.\n' });
    sandbox.runCliChecked('deploy');
    sandbox.replace(SOURCE_PATH, 'Old.', 'New.');
    expect(deployWithoutChmod(sandbox, errorCode)).toMatchObject({ code: 0, stderr: '' });
    expect(sandbox.read('.claude/commands/ship.md')).toBe('New.\n');
  });

  test('a deploy fails on an I/O error', () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: '[command:ship]\nOld.\n' });
    expect(deployWithoutChmod(sandbox, 'EIO').stderr).toContain('EIO');
    expect(sandbox.has('.claude/commands/ship.md')).toBe(false);
  });
});
