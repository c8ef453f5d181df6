// Which line a patch belongs to after an update, and conflicts in a patch after a git merge.
import { describe, expect, test } from 'vitest';
import { unwrapOutput } from '../support/instrumentation.js';
import { absorbEdit, commitUpstreamEdit, createIncludingProject, DEPLOYED_SKILL_PATH } from '../support/patches.js';
import { SOURCE_PATH } from '../support/sandbox.js';

function expectUnprovenEdit(sandbox) {
  for (const command of ['deploy', 'status']) {
    const { stdout } = sandbox.runCliChecked(command);
    expect(stdout).toContain(`hatrack absorb ${DEPLOYED_SKILL_PATH}`);
    expect(stdout).not.toMatch(/hatrack\s+absorb\s+writes/);
  }
  expect(sandbox.runCli('absorb')).toMatchObject({ code: 1, output: expect.stringContaining('no baseline shows') });
}

describe('a patch of one of two lines that differ only in their ref', () => {
  /** The profile `stable` includes `#v1`. The profile `next` includes `#v2`, and has the patch. */
  function createTwoRefProject() {
    const { sandbox, remote } = createIncludingProject({ ref: '#v1', flags: ['-p', 'stable'] });
    for (const tag of ['v2', 'v3']) {
      commitUpstreamEdit(remote, 'Five.', `${tag} Five.`);
      remote.runGit('tag', tag);
    }
    sandbox.runCliChecked('add', `${remote.address}#v2`, '-p', 'next');
    sandbox.runCliChecked('deploy', 'next');
    const patchPath = absorbEdit(sandbox, 'One.', 'One, next.');
    return { sandbox, remote, patchPath };
  }

  function expectEditOnlyInNext(sandbox) {
    sandbox.runCliChecked('deploy', 'next');
    expect(sandbox.read(DEPLOYED_SKILL_PATH)).toMatch(/One, next\..*v2 v3 Five\./s);
    sandbox.runCliChecked('deploy', 'stable');
    expect(sandbox.read(DEPLOYED_SKILL_PATH)).not.toContain('One, next.');
  }

  test('follows only its line through update --to', () => {
    const { sandbox, remote } = createTwoRefProject();
    sandbox.runCliChecked('update', `${remote.address}#v2`, '--to', 'v3');
    expectEditOnlyInNext(sandbox);
  });

  test('follows only its line after a manual edit of the ref', () => {
    const { sandbox, remote } = createTwoRefProject();
    sandbox.replace(SOURCE_PATH, '#v2', '#v3');
    const { stdout } = sandbox.runCliChecked('update');
    expect(stdout).toContain(remote.runGit('rev-parse', 'v2').slice(0, 12));
    expectEditOnlyInNext(sandbox);
  });

  test('blocks the update if a git merge leaves it under a third ref, until it is moved', () => {
    const { sandbox, remote, patchPath } = createTwoRefProject();
    const patchText = sandbox.read(patchPath);
    sandbox.remove(patchPath);
    sandbox.runCliChecked('update', `${remote.address}#v2`, '--to', 'v3');
    sandbox.write({ [patchPath]: patchText });
    expect(sandbox.runCli('update')).toMatchObject({ code: 1, output: expect.stringContaining('Move the patch') });
    sandbox.remove(patchPath);
    sandbox.write({ [patchPath.replace('@v2', '@v3')]: patchText });
    sandbox.runCliChecked('update');
    expectEditOnlyInNext(sandbox);
  });
});

describe('absorb after a git conflict in a patch', () => {
  const BOTH_EDITS = /\+One, topic\..*\+Five, main\./s;

  /** Merges two branches that patch one file, and resolves the conflict with `git checkout <side>`. */
  function createResolvedMerge(side) {
    const { sandbox } = createIncludingProject();
    sandbox.runGit('switch', '-qc', 'topic');
    const patchPath = absorbEdit(sandbox, 'One.', 'One, topic.');
    sandbox.commit();
    sandbox.runGit('switch', '-q', 'main');
    absorbEdit(sandbox, 'Five.', 'Five, main.');
    sandbox.commit();
    expect(() => sandbox.runGit('merge', 'topic')).toThrow();
    sandbox.runGit('checkout', side, patchPath);
    return { sandbox, patchPath };
  }

  test.each([
    ['is staged', ['add', '--all']],
    ['is not staged', ['reset', '-q']],
  ])('keeps both edits if the incoming patch was kept and the merge %s', (_, gitArguments) => {
    const { sandbox, patchPath } = createResolvedMerge('--theirs');
    sandbox.runGit(...gitArguments);
    expectUnprovenEdit(sandbox);
    sandbox.runCliChecked('absorb', DEPLOYED_SKILL_PATH);
    expect(sandbox.read(patchPath)).toMatch(BOTH_EDITS);
  });

  test.each(['--ours', '--theirs'])('keeps both edits after the merge was committed with %s', (side) => {
    const { sandbox, patchPath } = createResolvedMerge(side);
    sandbox.commit();
    sandbox.runCliChecked('absorb', DEPLOYED_SKILL_PATH);
    expect(sandbox.read(patchPath)).toMatch(BOTH_EDITS);
  });

  test('keeps both edits if the stashed patch was kept', () => {
    const { sandbox } = createIncludingProject();
    const patchPath = absorbEdit(sandbox, 'Three.', 'Three, base.');
    sandbox.commit();
    // The edits add different numbers of lines, so the hunk headers conflict.
    absorbEdit(sandbox, 'One.', 'One, topic.\nSix.');
    sandbox.runGit('stash', '-u');
    absorbEdit(sandbox, 'Five.', 'Five, main.\nSeven.\nEight.');
    sandbox.commit();
    expect(() => sandbox.runGit('stash', 'pop')).toThrow();
    sandbox.runGit('checkout', '--theirs', patchPath);
    sandbox.runCliChecked('absorb', DEPLOYED_SKILL_PATH);
    expect(sandbox.read(patchPath)).toMatch(BOTH_EDITS);
  });
});

describe('absorb with an untracked stamp that no merge added', () => {
  test('keeps the change of the source and the staged edit of the output', () => {
    const { sandbox } = createIncludingProject();
    const patchPath = absorbEdit(sandbox, 'One.', 'One, source.');
    sandbox.runGit('checkout', '.');
    sandbox.replace(DEPLOYED_SKILL_PATH, 'Five.', 'Five, output.');
    sandbox.runGit('add', DEPLOYED_SKILL_PATH);
    expectUnprovenEdit(sandbox);
    expect(sandbox.read(patchPath)).toContain('+One, source.');
    expect(sandbox.read(DEPLOYED_SKILL_PATH)).toContain('Five, output.');
  });
});

describe('check --require', () => {
  test('accepts an include without a guard that is only in a profile', () => {
    const { sandbox, address } = createIncludingProject({ flags: ['-p', 'docs'] });
    expect(sandbox.runCli('check', '--require', address)).toMatchObject({ code: 0 });
  });

  test('says that a value without a scheme is a path from the root', () => {
    const { sandbox } = createIncludingProject();
    expect(unwrapOutput(sandbox.runCli('check', '--require', 'acme/policy'))).toContain(
      'as a path from the root. For a repository, pass its whole address',
    );
  });
});

describe('absorb after an uncommitted deploy', () => {
  test('keeps a revert of the source', () => {
    const { sandbox } = createIncludingProject();
    const patchPath = absorbEdit(sandbox, 'One.', 'One, dropped.');
    sandbox.remove(patchPath);
    sandbox.replace(DEPLOYED_SKILL_PATH, 'Five.', 'Five, output.');
    sandbox.runCliChecked('absorb');
    expect(sandbox.read(patchPath)).toContain('+Five, output.');
    expect(sandbox.read(patchPath)).not.toContain('One, dropped.');
  });
});

describe('update --to a ref that another line has', () => {
  function updateTwoLines(...addFlags) {
    const { sandbox, remote } = createIncludingProject({ ref: '#v1' });
    absorbEdit(sandbox, 'One.', 'One, patched.');
    commitUpstreamEdit(remote, 'Five.', 'v2 Five.');
    remote.runGit('tag', 'v2');
    sandbox.runCliChecked('add', `${remote.address}#v2`, ...addFlags);
    sandbox.runCliChecked('update', `${remote.address}#v1`, '--to', 'v2');
    sandbox.runCliChecked('deploy');
    expect(sandbox.read(DEPLOYED_SKILL_PATH)).toMatch(/One, patched\..*v2 Five\./s);
    return sandbox.read(SOURCE_PATH).match(/#v\d/g);
  }

  test('leaves one line in a section', () => {
    expect(updateTwoLines()).toEqual(['#v2']);
  });

  test('keeps the line of another section', () => {
    expect(updateTwoLines('-p', 'next')).toEqual(['#v2', '#v2']);
  });
});
