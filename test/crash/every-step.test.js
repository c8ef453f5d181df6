import { describe, expect, test } from 'vitest';
import { SOURCE_PATH } from '../support/sandbox.js';
import { captureSandbox, createCrashFixture, findMissingHookScripts, INTERRUPTIBLE, PROFILES } from './stage.js';

// HATRACK_TEST_THOROUGH=1 tries every profile after every step of every change.
const isThorough = !!process.env.HATRACK_TEST_THOROUGH;

/** Interrupts the command with `fault` at every `stride`th step until it succeeds. Returns the step number of that run. */
async function interruptAtEachStep({ sandbox, reset, expectRepair }, args, fault, stride, checkResult) {
  for (let step = 1; ; step += isThorough ? 1 : stride) {
    reset();
    const env = { INTERRUPT_AT: String(step), INTERRUPT_WITH: fault };
    const result = await sandbox.start(process.execPath, [...INTERRUPTIBLE, ...args], { env });
    if (result.code === 0) return step;
    checkResult(result, `step ${step}`);
    expect(findMissingHookScripts(sandbox), `step ${step}`).toEqual([]);
    const restoreCrashState = isThorough ? captureSandbox(sandbox) : () => {};
    for (const profile of isThorough ? PROFILES : [PROFILES[step % PROFILES.length]]) {
      restoreCrashState();
      expectRepair(profile, `step ${step}`);
    }
  }
}

const expectKilled = ({ code, output }) => expect(code, output).toBe('SIGKILL');

describe('the next deploy repairs', () => {
  test('a switch that is killed at any write or rename, which never changes git status', async () => {
    const fixture = createCrashFixture();
    const stepCount = await interruptAtEachStep(fixture, ['deploy', 'docs'], 'SIGKILL', 2, (result, label) => {
      expectKilled(result);
      expect(fixture.sandbox.getGitStatus(), label).toBe('');
    });
    expect(stepCount).toBeGreaterThan(40);
  });

  test('a switch that fails with ENOSPC at any write, which reports the full disk', async () => {
    const fixture = createCrashFixture();
    const stepCount = await interruptAtEachStep(fixture, ['deploy', 'docs'], 'ENOSPC', 5, ({ code, stderr }, label) => {
      expect(code, label).toBe(1);
      expect(stderr.replace(/\s+/g, ' '), label).toContain('the disk is full');
      expect(fixture.sandbox.getGitStatus(), label).toBe('');
    });
    expect(stepCount).toBeGreaterThan(30);
  });

  test('a deploy that is killed while it changes team files and the lock', async () => {
    const fixture = createCrashFixture((sandbox) => {
      sandbox.replace(SOURCE_PATH, 'Build with make.', 'Build with ninja.');
      sandbox.replace(SOURCE_PATH, '[command:health]', '[command:checkup]');
      sandbox.replace(SOURCE_PATH, 'tracker-mcp', 'other-mcp');
    });
    expect(await interruptAtEachStep(fixture, ['deploy'], 'SIGKILL', 4, expectKilled)).toBeGreaterThan(15);
  });

  test('a killed first deploy', async () => {
    const fixture = createCrashFixture((sandbox) => {
      sandbox.runCliChecked('clean');
      sandbox.remove('.git/hatrack');
    });
    expect(await interruptAtEachStep(fixture, ['deploy', 'debug'], 'SIGKILL', 7, expectKilled)).toBeGreaterThan(30);
  });

  test.each(['undo', 'clean'])('a killed %s', async (command) => {
    expect(await interruptAtEachStep(createCrashFixture(), [command], 'SIGKILL', 7, expectKilled)).toBeGreaterThan(20);
  });
});
