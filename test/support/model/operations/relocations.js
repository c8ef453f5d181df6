// Changes to the location of the repository, a worktree, the home directory or a profile's items.
import { cpSync, renameSync } from 'node:fs';
import * as fc from 'fast-check';
import { anyProfile } from './parameters.js';

/** A linked worktree refers to the main checkout by path, so it needs `git worktree repair`. */
export const moveRepository = {
  weight: 2,
  async run(story) {
    const { fixture, model } = story;
    const { main, linked } = fixture.checkouts;
    if (!model.hasRecordsInGit) return;
    await story.runAction(() => {
      fixture.checkouts.main = fixture.allocateDirectory('moved');
      renameSync(main.root, fixture.main.root);
      if (linked) fixture.main.runGit('worktree', 'repair', linked.root);
      fixture.formerMains.push(main);
      model.relocate(main.root);
    });
  },
};

/** Continues in a copy of the main checkout. The linked worktree stays with the original. */
export const copyRepository = {
  weight: 1,
  async run(story) {
    const { fixture, model } = story;
    const { main } = fixture;
    if (!model.hasRecordsInGit) return;
    await story.runAction(() => {
      fixture.originals.push(...Object.values(fixture.checkouts));
      Object.assign(fixture, { checkouts: { main: fixture.allocateDirectory('copy') }, currentName: 'main' });
      cpSync(main.root, fixture.main.root, { recursive: true, verbatimSymlinks: true });
      fixture.formerMains.push(main);
      model.relocate(main.root);
    });
  },
};

/** After `mv`, git works in the worktree, but the main checkout still records its old path. */
export const moveWorktree = {
  weight: 3,
  parameters: [fc.constantFrom('mv', 'git')],
  async run(story, tool) {
    const { fixture } = story;
    const { main, linked } = fixture.checkouts;
    if (!linked) return;
    const destination = fixture.allocateDirectory('worktree');
    await story.runAction(() => {
      if (tool === 'mv') renameSync(linked.root, destination.root);
      else {
        main.runGit('worktree', 'repair', linked.root);
        main.runGit('worktree', 'move', linked.root, destination.root);
      }
      fixture.checkouts.linked = destination;
    });
  },
};

/** Starts with an empty home directory at the same path, as in a rebuilt container. */
export const replaceHome = {
  weight: 1,
  async run(story) {
    const { fixture, model } = story;
    if (!model.hasRecordsInGit) return;
    await story.runAction(() => {
      fixture.main.remove(fixture.main.home);
      fixture.initHome();
      model.clearNotes();
    });
  },
};

/** Renames the directory of the team's items of profile `from`, and that of the personal ones if `includesPersonal`. */
export const renameProfileDirectory = {
  weight: 2,
  parameters: [anyProfile, fc.constantFrom('debug', 'docs', 'triage'), fc.boolean()],
  run(story, from, to, includesPersonal) {
    const { current } = story.fixture;
    return story.runAction(() => {
      for (const parent of includesPersonal ? ['.hatrack', '.hatrack.local'] : ['.hatrack']) {
        const [source, destination] = [`${parent}/${from}`, `${parent}/${to}`];
        if (current.has(source) && !current.has(destination))
          renameSync(current.path(source), current.path(destination));
      }
    });
  },
};
