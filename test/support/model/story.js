// Runs the steps of a story, and checks the invariants after each.
import { runInProcess } from '../in-process.js';
import { Fixture } from './fixture.js';
import * as invariants from './invariants.js';
import { ReferenceModel } from './reference-model.js';
import { readBackups, takeSnapshot } from './snapshot.js';
import { findTokens, USER_TOKEN } from './tokens.js';

export class Story {
  fixture = new Fixture();
  model = new ReferenceModel();
  /** The state after the last step. Every change goes through `runAction` or `runCommand`, which update it. */
  snapshot;

  static async start() {
    const story = new Story();
    story.snapshot = await takeSnapshot(story.fixture);
    story.#recordUserExposures(() => true);
    return story;
  }

  /**
   * Runs `action`, a change that the user makes without hatrack. `canExpose(exposure)` selects the private text that
   * the action itself makes visible to git.
   */
  async runAction(action, { canExpose = () => false } = {}) {
    const { model, snapshot: before } = this;
    action();
    this.snapshot = await takeSnapshot(this.fixture);
    this.#recordUserExposures(canExpose);
    // Git can restore an exposure of the user's from a stash or a commit.
    const isAllowed = ({ id, token }) => model.userExposureIds.has(id) || model.releasedTokens.has(token);
    invariants.assertNoNewExposure(before, this.snapshot, isAllowed);
    invariants.assertMemoryOwners(this.snapshot, model);
  }

  /**
   * Runs hatrack with `args`. Returns `{ before, after, data }`, or undefined if the command was refused.
   * `execute` replaces `runInProcess`.
   * `updateModel` receives that result, applies the command's effect to the model, and may return more `options`:
   * - `canMoveToBackup`: the command may remove user text after a backup.
   * - `canRevealReleased`: it may make released tokens visible to git.
   * - `canChangeFormerMemories`: it may change the memory at an earlier path of the repository.
   * - `canChangeOriginals`: it may change the checkouts from which the repository was copied.
   * - `skipsCheckout`: it made no change in the current checkout, and therefore no backup.
   * - `hasUnpredictedNotes`: it may add or remove notes, each under a profile that has had it.
   */
  async runCommand(args, { updateModel, execute = runInProcess, ...initialOptions } = {}) {
    const { fixture, model, snapshot: before } = this;
    const { data, refusal } = await execute(fixture.current, ...args);
    const after = await takeSnapshot(fixture);
    this.snapshot = after;
    if (refusal) {
      invariants.assertUnchangedByRefusal(before, after, refusal);
      invariants.assertNoNewExposure(before, after, () => false);
      return undefined;
    }

    const result = { before, after, data };
    const options = { canMoveToBackup: args.includes('--force'), ...initialOptions, ...updateModel?.(result) };
    const backups = readBackups(fixture.main);
    model.adoptedTokens = model.adoptedTokens.union(findTokens(after.sources, USER_TOKEN));
    if (options.hasUnpredictedNotes) {
      invariants.assertNotesValid(after, model);
      model.setNotes(after.notes);
    }
    const isAllowed = ({ token, isInSource }) =>
      model.releasedTokens.has(token) && (isInSource || options.canRevealReleased);
    invariants.assertNoNewExposure(before, after, isAllowed);
    invariants.assertNoUserTextLost(before, after, model, { ...options, backups });
    invariants.assertMemoryOwners(after, model);
    invariants.assertNoNoteLost(before, after, backups);
    invariants.assertOtherProjectsUnchanged(before, after, options);
    return result;
  }

  #recordUserExposures(predicate) {
    for (const { id } of this.snapshot.exposures.filter(predicate)) this.model.userExposureIds.add(id);
  }
}
