// The commands that deploy or remove a profile.
import * as fc from 'fast-check';
import { expect } from 'vitest';
import { runInProcess } from '../../in-process.js';
import { SOURCE_PATH } from '../../sandbox.js';
import { assertProfileDeployed, assertTeamFilesUnchanged } from '../invariants.js';
import { filterByPath, isSourcePath } from '../snapshot.js';
import { findTokens, PRIVATE_TOKEN } from '../tokens.js';
import { toggleCommitOption } from './edits.js';
import { commitAll } from './git.js';
import { anyProfile } from './parameters.js';

function runDeploy(story, profile, force) {
  const { fixture, model } = story;
  const updateModel = () => {
    model.memoryOwners[fixture.currentName] = profile;
    model.hasRecordsInGit ||= fixture.currentName === 'main';
  };
  return story.runCommand(['deploy', profile, ...(force ? ['--force'] : [])], { updateModel });
}

function assertDeployed({ fixture, model, snapshot }, profile, report) {
  const options = { hasServers: fixture.currentName === 'main', hasEdits: report.edited.length > 0 };
  assertProfileDeployed(profile, snapshot, model, options);
}

export const deploy = {
  weight: 12,
  parameters: [
    fc.oneof({ weight: 9, arbitrary: anyProfile }, { weight: 1, arbitrary: fc.constant('triage') }),
    fc.boolean(),
  ],
  async run(story, profile, force) {
    const result = await runDeploy(story, profile, force);
    if (!result) return undefined;
    assertDeployed(story, profile, result.data);
    const { data, refusal } = await runInProcess(story.fixture.current, 'deploy', '--dry-run');
    expect(refusal?.conflicts ?? refusal, 'refusal of a second deploy').toBeUndefined();
    expect([...data.created, ...data.updated, ...data.removed], 'changes of a second deploy').toEqual([]);
    return result;
  },
};

export const deployAutomatically = {
  weight: 1,
  async run(story) {
    const { fixture, model } = story;
    const updateModel = ({ data }) => {
      model.memoryOwners[fixture.currentName] = data.profile;
      model.hasRecordsInGit ||= fixture.currentName === 'main';
    };
    const result = await story.runCommand(['deploy', '--auto'], { updateModel });
    if (result) assertDeployed(story, result.data.profile, result.data);
  },
};

export const undo = {
  weight: 5,
  parameters: [fc.boolean()],
  run(story, force) {
    const { fixture, model } = story;
    const updateModel = ({ after, data: { undone, profile } }) => {
      const [, from, to] = /^(?:memory|profile) rename (\w+) (\w+)/.exec(undone) ?? [];
      if (from) model.renameMemory(to, from);
      else model.followProfile(fixture.currentName, profile ?? 'base', after.memoryOwners[fixture.currentName]);
      // The undo of an import restores the user's original file.
      if (undone.startsWith('import'))
        model.releaseTokens([...model.importedTokens.difference(findTokens(after.sources, PRIVATE_TOKEN))]);
      return {
        hasUnpredictedNotes: !from && /^(memory|recover)/.test(undone),
        canChangeFormerMemories: undone.startsWith('memory relink'),
      };
    };
    const options = { updateModel, canMoveToBackup: true, canRevealReleased: true };
    return story.runCommand(['undo', ...(force ? ['--force'] : [])], options);
  },
};

/** Neither a switch nor its undo changes what git sees. */
export const switchAndUndo = {
  weight: 2,
  parameters: [anyProfile],
  async run(story, profile) {
    const deployed = await deploy.run(story, profile);
    if (!deployed || !(await runDeploy(story, profile === 'docs' ? 'debug' : 'docs'))) return;
    // A hand-written *.local.* file becomes git-ignored once hatrack writes to it.
    const getSharedFiles = ({ visible }) => filterByPath(visible, (path) => !path.includes('.local.'));
    const expected = getSharedFiles(deployed.after);
    expect(getSharedFiles(story.snapshot), 'files visible to git after a switch').toEqual(expected);
    expect(await undo.run(story), 'result of the undo of a switch').toBeDefined();
    expect(getSharedFiles(story.snapshot), 'files visible to git after the undo of a switch').toEqual(expected);
    assertDeployed(story, profile, deployed.data);
  },
};

/** A teammate, with another path and home directory and no git-ignored file, gets identical team files. */
export const deployInClone = {
  weight: 1,
  parameters: [anyProfile],
  async run(story, profile) {
    const { fixture } = story;
    // An AGENTS.md affects the team's files only once it is committed.
    if (fixture.current.has('AGENTS.md')) await commitAll.run(story);
    if (!fixture.current.read(SOURCE_PATH).includes('commit = true')) await toggleCommitOption.run(story);
    const deployed = await deploy.run(story, profile);
    // The exclude patterns of another worktree can match the team's files, which the deploy reports.
    if (!deployed || deployed.data.notices.join().includes('Git ignores')) return;
    await commitAll.run(story);
    const clone = fixture.current.clone(fixture.createToken('clone'));
    fixture.initHome(clone);
    expect((await runInProcess(clone, 'deploy', 'base')).refusal, 'refusal of a deploy in a clone').toBeUndefined();
    expect(clone.getGitStatus(), 'git status after a deploy in a clone').toBe('');
  },
};

export const clean = {
  weight: 3,
  parameters: [fc.boolean()],
  async run(story, eject) {
    const { fixture, model } = story;
    const updateModel = () => {
      model.memoryOwners[fixture.currentName] = 'base';
    };
    const options = { updateModel, canRevealReleased: true };
    const result = await story.runCommand(['clean', ...(eject ? ['--eject'] : [])], options);
    if (result && eject) model.releaseTokens(filterByPath(result.after.files, (path) => !isSourcePath(path)));
    else if (result) assertTeamFilesUnchanged(result);
  },
};

/** Reaches the checkouts from which the repository was copied too, because they have the same home directory. */
export const cleanAll = {
  weight: 2,
  async run(story) {
    const { fixture, model } = story;
    const updateModel = ({ data }) => {
      const cleanedRoots = data.checkouts.filter(({ ok }) => ok).map(({ root }) => root);
      for (const [name, { root }] of Object.entries(fixture.checkouts))
        if (cleanedRoots.includes(root)) model.memoryOwners[name] = 'base';
      return { skipsCheckout: !cleanedRoots.includes(fixture.current.root) };
    };
    const options = { updateModel, canRevealReleased: true, canChangeOriginals: true, canChangeFormerMemories: true };
    const execute = (checkout, ...args) => ({ data: checkout.runCliJson(...args) });
    const result = await story.runCommand(['clean', '--all'], { ...options, execute });
    assertTeamFilesUnchanged(result);
    if (result.data.checkouts.some(({ root, ok }) => root === fixture.current.root && !ok)) return;
    const status = await story.runCommand(['status']);
    expect(status?.data.profile ?? null, 'profile after clean --all').toBeNull();
  },
};

export const runAuxiliaryCommand = {
  weight: 3,
  parameters: [fc.constantFrom('status', 'enable', 'disable')],
  async run(story, command) {
    const result = await story.runCommand([command]);
    if (result) assertTeamFilesUnchanged(result);
  },
};

/** The commands that only read, and a dry run of each command that edits a source, change nothing. */
export const runReadOnlyCommand = {
  weight: 2,
  parameters: [
    fc.constantFrom(
      'outdated',
      'profile show',
      'diff --base HEAD',
      'update --dry-run',
      'profile new unused --dry-run',
      'profile rename debug unused --dry-run',
      'profile delete docs --dry-run',
    ),
  ],
  async run(story, line) {
    const result = await story.runCommand(line.split(' '), { skipsCheckout: true });
    if (result) expect(result.after, `state after ${line}`).toEqual(result.before);
  },
};
