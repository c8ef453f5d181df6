import * as fc from 'fast-check';
import { describe, test } from 'vitest';
import { anyStep, runStory } from '../support/model/index.js';

// For a long run: HATRACK_TEST_RUNS=1000 HATRACK_TEST_SEED=7
const numRuns = Number(process.env.HATRACK_TEST_RUNS ?? 15);
const seed = Number(process.env.HATRACK_TEST_SEED ?? 1);

describe('random stories', () => {
  test('the invariants hold after each step', { timeout: 0 }, () => {
    const anyStory = fc.array(anyStep, { maxLength: 40, size: 'max' });
    return fc.assert(fc.asyncProperty(anyStory, runStory), { numRuns, seed, includeErrorInReport: true });
  });
});
