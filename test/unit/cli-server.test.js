import { describe, expect, test } from 'vitest';
import { canRunOnServer } from '../support/cli-client.js';
import { createProfilesSandbox } from '../support/fixtures.js';
import { CLI_PATH } from '../support/sandbox.js';

describe('the CLI server of the tests', () => {
  test('gives the exit code and output that a new process gives', () => {
    const sandbox = createProfilesSandbox();
    for (const args of [['deploy', 'missing'], ['list'], ['--unknown'], ['list', '--json']])
      expect(sandbox.runCli(...args)).toEqual(sandbox.exec(process.execPath, [CLI_PATH, ...args]));
  });

  test('passes no variable or module state from one command to the next', () => {
    expect(createProfilesSandbox('', {}, { env: { FORCE_COLOR: '1' } }).runCli('list').stdout).toContain('\x1b[');
    expect(createProfilesSandbox().runCli('list').stdout).not.toContain('\x1b[');
  });

  test('is not used for a command that needs its own process', () => {
    expect(canRunOnServer(['deploy', 'debug'], { HOME: '/home' })).toBe(true);
    expect(canRunOnServer(['run', 'debug'], {})).toBe(false);
    expect(canRunOnServer(['status', '--short'], {})).toBe(false);
    expect(canRunOnServer(['deploy'], { LC_ALL: 'tr_TR.UTF-8' })).toBe(false);
  });
});
