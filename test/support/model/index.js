// To add an operation, export `{ weight, parameters, run }` from a module in `operations/`. `weight` is its relative
// frequency, `parameters` has an arbitrary for each argument, and `run(story, ...args)` calls `story.runAction` or
// `story.runCommand` for each change.
import { setImmediate } from 'node:timers/promises';
import * as fc from 'fast-check';
import * as deploy from './operations/deploy.js';
import * as edits from './operations/edits.js';
import * as git from './operations/git.js';
import * as launch from './operations/launch.js';
import * as memory from './operations/memory.js';
import * as profiles from './operations/profiles.js';
import * as relocations from './operations/relocations.js';
import * as sources from './operations/sources.js';
import { Story } from './story.js';

const OPERATIONS = { ...deploy, ...edits, ...git, ...launch, ...memory, ...profiles, ...relocations, ...sources };

/** A step is `[operationName, ...args]`, so a counterexample can be pasted into a regression test. */
export const anyStep = fc.oneof(
  ...Object.keys(OPERATIONS)
    .sort()
    .map((name) => {
      const { weight, parameters = [] } = OPERATIONS[name];
      return { weight, arbitrary: fc.tuple(fc.constant(name), ...parameters) };
    }),
);

export async function runStory(steps) {
  // Yields to the event loop, or Vitest treats the worker as unresponsive during a long run.
  await setImmediate();
  const story = await Story.start();
  for (const [name, ...args] of steps) await OPERATIONS[name].run(story, ...args);
  story.fixture.main.remove(story.fixture.main.scratch);
}
