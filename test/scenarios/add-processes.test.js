import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { POLICY_FILES, TEAM_SOURCE } from '../support/includes.js';
import { createRemote } from '../support/remote.js';
import { CLI_PATH, createSandbox, SOURCE_PATH } from '../support/sandbox.js';

describe('hatrack add', () => {
  test('plans once, and reads the fetched commit with two git processes', () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: TEAM_SOURCE });
    sandbox.runGit('config', '--global', 'protocol.file.allow', 'always');
    const { address } = createRemote(sandbox, POLICY_FILES);
    const tracePath = join(sandbox.scratch, 'git-trace');
    const result = sandbox.exec(process.execPath, [CLI_PATH, 'add', address], { env: { GIT_TRACE: tracePath } });
    expect(result).toMatchObject({ code: 0 });
    const gitCommands = sandbox.read(tracePath).match(/(?<=built-in: git )(ls-files|ls-tree|cat-file)/g);
    expect(gitCommands).toEqual(['ls-tree', 'cat-file', 'ls-files']);
  });
});
