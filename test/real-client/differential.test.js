// Compares `resolveSession` with the real client, on generated homes, projects, sources and launch flags.
// For a long run: HATRACK_TEST_RUNS=500 HATRACK_TEST_SEED=1. With HATRACK_TEST_CACHE=<directory>, each case is recorded
// there once, so a change to the model is rechecked without starting the client.
import { afterEach, describe, expect, test, vi } from 'vitest';
import { resolveRecordedSession, summarizeClient, summarizeSession } from '../support/differential/compare-case.js';
import { loadRecording } from '../support/differential/record-case.js';

const caseCount = Number(process.env.HATRACK_TEST_RUNS ?? 10);
const firstSeed = Number(process.env.HATRACK_TEST_SEED ?? 1);

afterEach(() => vi.unstubAllEnvs());

describe('resolveSession', () => {
  const seeds = Array.from({ length: caseCount }, (_, index) => firstSeed + index);

  test.for(seeds)('agrees with the client on seed %i', async (seed) => {
    const recording = await loadRecording(seed, process.env.HATRACK_TEST_CACHE);
    vi.stubEnv('HOME', recording.home);
    vi.stubEnv('USERPROFILE', recording.home);

    expect(summarizeSession(resolveRecordedSession(recording))).toEqual(summarizeClient(recording));
  });
});
