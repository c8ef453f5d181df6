import { spawnSync } from 'node:child_process';
import { setImmediate } from 'node:timers/promises';

function computeMedian(values) {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[Math.floor((sorted.length - 1) / 2)] + sorted[Math.floor(sorted.length / 2)]) / 2;
}

/** The benchmark is almost entirely synchronous, so signal handlers run only when it yields. */
export const yieldToEventLoop = () => setImmediate();

/** A run on ten times the large source takes seconds, and three runs distinguish linear from quadratic growth. */
export const limitScaledRunCount = (size, runCount) => (size === 'large' ? Math.min(runCount, 3) : runCount);

/**
 * Maps `{ name: () => ms }` to `{ name: median }`. The cases are interleaved, and their order rotates each round, so
 * that background load affects them equally. An additional first round warms the caches and is discarded.
 */
export async function measureInterleaved(cases, runCount) {
  // Flushes the setup's files, whose writeback would otherwise slow the first rounds.
  spawnSync('sync');
  const names = Object.keys(cases);
  const samples = Object.fromEntries(names.map((name) => [name, []]));
  for (let round = 0; round <= runCount; round++) {
    for (let offset = 0; offset < names.length; offset++) {
      const name = names[(round + offset) % names.length];
      const ms = await cases[name]();
      if (round > 0) samples[name].push(ms);
      await yieldToEventLoop();
    }
  }
  return Object.fromEntries(names.map((name) => [name, computeMedian(samples[name])]));
}
