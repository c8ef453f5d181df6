import { describe, expect, test } from 'vitest';
import { commitAndTag, PINS_PATH } from '../support/includes.js';
import { createLayeredPolicy, publishPolicy } from '../support/layered-policy.js';
import { createRemote } from '../support/remote.js';
import { SOURCE_PATH } from '../support/sandbox.js';

const getErrors = (sandbox, ...args) => JSON.stringify(sandbox.runCliJson(...args));

describe('a fetched source that includes from git', () => {
  test('loads that include at the pin that it commits, also with an empty cache', async () => {
    const { sandbox, organisation, getAddress } = await createLayeredPolicy();
    commitAndTag(organisation, { [SOURCE_PATH]: '[base]\nMoved.\n' });
    sandbox.remove('../home/.cache');
    sandbox.runCliChecked('add', `${getAddress('stack')}#v1`);
    sandbox.runCliChecked('deploy');
    sandbox.commit();

    expect(sandbox.read('CLAUDE.md')).toMatch(/Organisation one.*Stack.*Ours/s);
    expect(Object.keys(sandbox.readJson(PINS_PATH).git)).toEqual([`${getAddress('stack')}#v1`]);
    expect(sandbox.clone('teammate').runCli('check').code).toBe(0);
  });

  test('can be updated after the remote of its previous include is deleted', async () => {
    const { sandbox, organisation, stack, getAddress } = await createLayeredPolicy();
    sandbox.runCliChecked('add', `${getAddress('stack')}#v1`);
    publishPolicy(stack, '[base]\nStandalone.\n', 'v1');
    sandbox.remove(organisation.root, '../home/.cache');
    expect(sandbox.runCliJson('update').includes).toMatchObject([{ to: stack.head() }]);
  });

  test('cannot name a repository on this machine, even if git allows the file transport', async () => {
    const { sandbox, organisation, stack, getAddress } = await createLayeredPolicy();
    sandbox.runGit('config', '--global', 'protocol.file.allow', 'always');
    publishPolicy(stack, `[include]\n${organisation.address}#v1\n`, 'v1');
    expect(getErrors(sandbox, 'add', getAddress('stack'), '--local')).toContain(
      'cannot include a repository on this machine',
    );
    expect(sandbox.runCli('add', stack.address).code).toBe(0);
  });

  test.each([
    ['a package', { [SOURCE_PATH]: '[include]\nnpm:policy\n' }, 'cannot include from npm'],
    ['a path in the home directory', { [SOURCE_PATH]: '[include]\n~/own.aictx\n' }, 'outside the fetched directory'],
    ['a damaged pins file', { [PINS_PATH]: '{' }, 'is damaged: it is not JSON'],
  ])('is rejected with %s', async (_, files, expectedMessage) => {
    const { sandbox, stack, getAddress } = await createLayeredPolicy();
    sandbox.write({ '../home/own.aictx': '[base]\nPrivate.\n' });
    commitAndTag(stack, files);
    expect(getErrors(sandbox, 'add', getAddress('stack'), '--local')).toContain(expectedMessage);
  });

  test('is a cycle if it includes an earlier version of itself', async () => {
    const { sandbox, organisation, getAddress } = await createLayeredPolicy();
    sandbox.runCliChecked('add', `${getAddress('stack')}#v1`);
    commitAndTag(organisation, {
      [SOURCE_PATH]: `[include]\n${getAddress('stack')}#v1\n`,
      [PINS_PATH]: sandbox.read(PINS_PATH),
    });
    sandbox.runCliChecked('undo');
    expect(getErrors(sandbox, 'add', getAddress('organisation'))).toContain('[include] makes a cycle');
  });
});

describe('the limits of a git include', () => {
  test('count the nested includes of the whole tree', async () => {
    const { sandbox, stack, getAddress } = await createLayeredPolicy();
    commitAndTag(stack, { [SOURCE_PATH]: `[include]\n${`${getAddress('organisation')}#v1\n`.repeat(65)}` });
    expect(getErrors(sandbox, 'add', getAddress('stack'))).toContain('exceed the limit of 64 nested git includes');
  });

  test('count the bytes of the whole tree', async () => {
    const { sandbox, stack, getAddress } = await createLayeredPolicy();
    const data = Buffer.alloc(1024 * 1024);
    const files = Object.fromEntries(Array.from({ length: 65 }, (_, index) => [`data/${index}`, data]));
    createRemote(sandbox, { ...files, [SOURCE_PATH]: '[base]\nLarge.\n' }, { name: 'large' });
    stack.write(files);
    publishPolicy(stack, `[include]\n${getAddress('large')}\n`, 'v1');
    expect(getErrors(sandbox, 'add', getAddress('stack'))).toContain('its includes exceed the limit of 128 MiB');
  });
});
