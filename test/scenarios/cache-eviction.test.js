import { expect, test } from 'vitest';
import { commitAndTag, POLICY_FILES } from '../support/includes.js';
import { createRemote } from '../support/remote.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

test('dry runs of update leave a bounded number of commits in the cache, and the pinned one stays', () => {
  const sandbox = createSandbox({ [SOURCE_PATH]: '[base]\nOurs.\n' });
  const remote = createRemote(sandbox, POLICY_FILES);
  sandbox.runCliChecked('add', remote.address, '--local');
  const listCachedCommits = () => sandbox.list('../home/.cache/hatrack/git-1');
  const [pinnedCommit] = listCachedCommits();
  for (let version = 1; version <= 5; version++) {
    commitAndTag(remote, { [SOURCE_PATH]: `[base]\nPolicy ${version}.\n` });
    sandbox.runCliChecked('update', '--dry-run');
  }
  expect(listCachedCommits()).toHaveLength(4);
  expect(listCachedCommits()).toContain(pinnedCommit);
});
