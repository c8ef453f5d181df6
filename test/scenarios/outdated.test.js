import { describe, expect, test } from 'vitest';
import { commitAndTag, createProjectWithGitInclude, PINS_PATH, TEAM_SOURCE } from '../support/includes.js';
import { createRemote } from '../support/remote.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const SECOND_VERSION = { [SOURCE_PATH]: '[base]\nPolicy two.\n' };

describe('outdated', () => {
  test('exits 0 until a newer tag exists, and then prints a command that applies it', async () => {
    const { sandbox, remote, address } = await createProjectWithGitInclude();
    expect(sandbox.runCli('outdated')).toMatchObject({ code: 0, stdout: 'The git includes are up to date\n' });

    commitAndTag(remote, SECOND_VERSION, 'v2');
    const { code, stdout } = sandbox.runCli('outdated');
    expect(code).toBe(1);
    expect(sandbox.getGitStatus()).toBe('');
    expect(sandbox.exec('bash', ['-ec', /Run: (.*)/.exec(stdout)[1]]).code).toBe(0);
    expect(sandbox.readJson(PINS_PATH).git).toEqual({
      [address.replace('#v1', '#v2')]: { commit: remote.head(), hash: expect.any(String) },
    });
    expect(sandbox.runCli('outdated').code).toBe(0);
  });

  test('reports a ref that was edited in both the source and the pins file', async () => {
    const { sandbox, remote, address } = await createProjectWithGitInclude();
    const pinnedCommit = remote.head();
    commitAndTag(remote, SECOND_VERSION, 'v2');
    for (const path of [SOURCE_PATH, PINS_PATH]) sandbox.replace(path, '#v1', '#v2');
    expect(sandbox.runCliJson('outdated').includes).toEqual([
      {
        include: address.replace('#v1', '#v2'),
        file: SOURCE_PATH,
        line: 8,
        status: 'mismatch',
        pinnedCommit,
        remoteCommit: remote.head(),
        newerTag: null,
        patches: [],
        error: null,
      },
    ]);
  });

  test('reports a moved branch, and restricts the transports of the team source', () => {
    const sandbox = createSandbox();
    const remote = createRemote(sandbox, SECOND_VERSION);
    sandbox.runCliChecked('add', remote.address, '--local');
    remote.commit();
    sandbox.write({ [SOURCE_PATH]: `[include]\n${remote.address}\n` });
    expect(sandbox.runCliJson('outdated').includes).toMatchObject([
      { file: SOURCE_PATH, status: 'unreachable', error: expect.stringContaining('protocol.file.allow') },
      { file: '.context.local.aictx', status: 'moved', remoteCommit: remote.head() },
    ]);
  });

  test('fails for an invalid address', () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: '[include]\ngithub:policy\n' });
    expect(sandbox.runCli('outdated')).toMatchObject({
      stdout: '',
      stderr: expect.stringContaining('not the address'),
    });
  });
});

describe('update --to', () => {
  test('changes only the ref in the source, and undo reverts it', () => {
    const sandbox = createSandbox();
    sandbox.runGit('config', '--global', 'protocol.file.allow', 'always');
    const remote = createRemote(sandbox, { [`go/${SOURCE_PATH}`]: '[base]\nPolicy one.\n' });
    const buildSource = (fragment) =>
      `\uFEFF[include]\r\n# Comment\r\n  "${remote.address}#${fragment}"\r\n[base]\r\nOurs.`;
    sandbox.write({ [SOURCE_PATH]: buildSource('v1&path:go') });
    sandbox.runCliChecked('update');
    sandbox.commit();
    commitAndTag(remote, { [`go/${SOURCE_PATH}`]: '[base]\nPolicy two.\n' }, 'v2');

    expect(sandbox.runCliJson('update', 'policy', '--to', 'v2', '--dry-run').includes).toMatchObject([
      { to: remote.head(), changes: [{ action: 'changed', kind: 'text' }] },
    ]);
    expect(sandbox.getGitStatus()).toBe('');
    sandbox.runCliChecked('update', 'policy', '--to', 'v2');
    expect(sandbox.read(SOURCE_PATH)).toBe(buildSource('v2&path:go'));
    sandbox.runCliChecked('undo');
    expect(sandbox.getGitStatus()).toBe('');
  });

  test('changes nothing for an invalid request', () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: TEAM_SOURCE });
    sandbox.runGit('config', '--global', 'protocol.file.allow', 'always');
    sandbox.runCliChecked('add', createRemote(sandbox, SECOND_VERSION).address);
    sandbox.commit();
    for (const [args, expectedMessage] of [
      [['--to', 'v1'], '--to needs the include'],
      [['policy', '--to', 'v9'], 'no branch, tag or commit'],
      [['policy', '--to', 'v1&path:/go'], 'not a valid branch'],
      [['policy', '--to', 'v1\n[base]'], 'not a valid branch'],
    ])
      expect(JSON.stringify(sandbox.runCliJson('update', ...args))).toContain(expectedMessage);
    expect(sandbox.getGitStatus()).toBe('');
  });
});
