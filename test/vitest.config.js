import { readFileSync, statfsSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { defineConfig } from 'vitest/config';
import { SMALL_HEAP_FLAGS } from './support/cli-client.js';

const MIN_FREE_BYTES = 4 * 2 ** 30;

/** Containers often mount a /dev/shm that is small or `noexec`, and tests execute scripts in their scratch directories. */
function isSharedMemoryUsable() {
  if (process.platform !== 'linux') return false;
  const mount = readFileSync('/proc/mounts', 'utf8')
    .match(/ \/dev\/shm tmpfs \S+/g)
    ?.at(-1);
  if (!mount || mount.includes('noexec')) return false;
  const { bavail, bsize } = statfsSync('/dev/shm');
  return bavail * bsize >= MIN_FREE_BYTES;
}

// On a disk, each fsync blocks and each file operation costs more.
if (isSharedMemoryUsable()) process.env.TMPDIR ??= '/dev/shm';

export default defineConfig({
  test: {
    root: join(import.meta.dirname, '..'),
    include: ['test/**/*.test.js'],
    setupFiles: ['test/support/isolate.js'],
    // A worker keeps its modules and its CLI server from one file to the next.
    isolate: false,
    unstubEnvs: true,
    // A worker often waits for a child process.
    maxWorkers: availableParallelism() + 1,
    execArgv: SMALL_HEAP_FLAGS,
    testTimeout: 180_000,
    hookTimeout: 180_000,
  },
});
