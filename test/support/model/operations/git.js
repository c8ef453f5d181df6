// Git commands that the user runs.
import { basename } from 'node:path';
import * as fc from 'fast-check';
import { getMirrorPath } from '../../../../src/project/manifest.ts';
import { PERSONAL_PINS, PERSONAL_SOURCE, SCOPE_SOURCE } from '../fixture.js';
import { filterByPath, isSourcePath, readMemorySetting } from '../snapshot.js';
import { anyOutputPath } from './parameters.js';

/** A committed output is the team's from then on. */
export const commitAll = {
  weight: 2,
  run(story) {
    const { current } = story.fixture;
    const { visible } = story.snapshot;
    const exclusions = [PERSONAL_SOURCE, PERSONAL_PINS].filter((path) => path in visible).map((path) => `:!${path}`);
    story.model.releaseTokens(filterByPath(visible, (path) => !isSourcePath(path)));
    return story.runAction(() => {
      current.runGit('add', '-A', '.', ...exclusions);
      current.runGit('commit', '-q', '--allow-empty', '-m', 'work');
    });
  },
};

export const switchBranch = {
  weight: 2,
  async run(story) {
    const { main, current } = story.fixture;
    if (current !== main) return;
    await commitAll.run(story);
    await story.runAction(() =>
      main.runGit('checkout', '-q', main.read('.git/HEAD').includes('main') ? 'other' : 'main'),
    );
  },
};

/** The message records the checkout and its memory owner, for `popStash`. */
export const pushStash = {
  weight: 2,
  run(story) {
    const { current, currentName } = story.fixture;
    const message = `${currentName} ${story.model.memoryOwners[currentName]}`;
    return story.runAction(() => current.runGit('stash', 'push', '-aqm', message));
  },
};

/** Pops only a stash of this checkout that applies cleanly. Resolving a conflict would be an ordinary edit. */
export const popStash = {
  weight: 3,
  async run(story) {
    const { current, currentName } = story.fixture;
    const [checkoutName, memoryOwner] = current.runGit('stash', 'list', '-1').trim().split(' ').slice(-2);
    if (checkoutName !== currentName || !canPopStash(current)) return;
    const previousSetting = readMemorySetting(current);
    await story.runAction(() => {
      current.runGit('stash', 'pop', '-q');
      if (readMemorySetting(current) === previousSetting) return;
      story.model.memoryOwners[currentName] = memoryOwner;
      // The session check runs before a session can write a note.
      current.runCliChecked('hook');
    });
  },
};

function canPopStash(checkout) {
  const paths = checkout.runGit('stash', 'show', '-u', '--name-only').split('\n').filter(Boolean);
  const isTrackedInStash = (path) => checkout.exec('git', ['cat-file', '-e', `stash:${path}`]).code === 0;
  return (
    paths.every((path) => !checkout.has(path) || isTrackedInStash(path)) &&
    checkout.runGit('rev-parse', 'HEAD') === checkout.runGit('rev-parse', 'stash^') &&
    checkout.runGit('status', '--porcelain', '-uno') === ''
  );
}

export const runGitClean = {
  weight: 2,
  parameters: [fc.constantFrom('-x', '-X')],
  run: (story, flag) => story.runAction(() => story.fixture.current.runGit('clean', '-fdq', flag)),
};

/** A teammate's commit adds `path`. Git overwrites an ignored file there without asking. */
export const mergeTeamFile = {
  weight: 1,
  parameters: [anyOutputPath],
  async run(story, path) {
    const { current } = story.fixture;
    if (path in story.snapshot.visible) return;
    await story.runAction(() => {
      current.write({ [path]: path.endsWith('.json') ? '{}\n' : 'From a teammate.\n' });
      current.runGit('add', '-f', path);
      current.runGit('commit', '-q', '--allow-empty', '-m', 'theirs', '--', path);
    });
  },
};

/** Continues in the other checkout, and adds the linked worktree if there is none. */
export const switchCheckout = {
  weight: 4,
  run(story) {
    const { fixture, model } = story;
    return story.runAction(() => {
      if (!fixture.checkouts.linked) {
        fixture.checkouts.linked = fixture.allocateDirectory('worktree');
        fixture.main.runGit('worktree', 'add', '-q', '--detach', fixture.checkouts.linked.root);
        model.memoryOwners.linked = 'base';
      }
      fixture.currentName = fixture.currentName === 'main' ? 'linked' : 'main';
    });
  },
};

/** Deletes `.git` and the linked worktree. That deletes `info/exclude`, which personal items must not depend on. */
export const reinitializeGit = {
  weight: 1,
  async run(story) {
    const { fixture, model } = story;
    const { main, linked } = fixture.checkouts;
    const isBase = model.memoryOwners.main === 'base';
    if (!isBase && !main.has(main.getClientProjectPath('memory/.hatrack-profile'))) return;
    Object.assign(model, { hasRecordsInGit: false, canOwnerDifferFromProfile: true });
    const action = () => {
      main.remove('.git', ...(linked ? [linked.root] : []));
      Object.assign(fixture, { checkouts: { main }, currentName: 'main' });
      if (!main.has(SCOPE_SOURCE)) main.write({ [SCOPE_SOURCE]: '' });
      fixture.initRepository();
    };
    await story.runAction(action, { canExpose: ({ path }) => !path.startsWith('.hatrack') });
    // Without the manifest's mirror too, nothing distinguishes an output that git sees from a file of the user's.
    const mirrorName = basename(getMirrorPath({ clientProjectPath: main.root, root: main.root }));
    if (!main.has(main.getClientProjectPath(`.hatrack-records/${mirrorName}`)))
      model.releaseTokens(filterByPath(story.snapshot.visible, (path) => !isSourcePath(path)));
  },
};
