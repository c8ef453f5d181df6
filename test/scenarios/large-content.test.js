import { randomBytes } from 'node:crypto';
import { statSync, truncateSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { buildHook, buildHookSection, createProfilesSandbox, LOCAL_SETTINGS_PATH } from '../support/fixtures.js';
import { runInstrumented } from '../support/instrumentation.js';

const MiB = 2 ** 20;
const STORED_SKILL_PATH = '.hatrack/debug/skills/flame';
const DEPLOYED_SKILL_PATH = '.claude/skills/flame';
const createRange = (count) => [...Array(count).keys()];

/** Creates a skill with `count` distinct sparse files of `byteCount` each. They are not committed, which would be slow. */
function createSandboxWithLargeSkill(count, byteCount) {
  const sandbox = createProfilesSandbox();
  for (const index of createRange(count)) {
    sandbox.write({ [`${STORED_SKILL_PATH}/${index}.bin`]: `${index}` });
    truncateSync(sandbox.path(`${STORED_SKILL_PATH}/${index}.bin`), byteCount);
  }
  return sandbox;
}

describe('large content', () => {
  test('a skill of 100 MiB is deployed, removed and restored without being read into memory', () => {
    const sandbox = createSandboxWithLargeSkill(400, MiB / 4);
    for (const [command, expectedFileCount] of Object.entries({
      'deploy debug': 401,
      'deploy docs': 0,
      undo: 401,
      clean: 0,
    })) {
      expect.soft(runInstrumented(sandbox, ...command.split(' ')).peakMiB, command).toBeLessThan(150);
      expect(sandbox.list(DEPLOYED_SKILL_PATH)).toHaveLength(expectedFileCount);
    }
  });

  test('a stored file of 100 MiB is not read into memory', () => {
    const sandbox = createSandboxWithLargeSkill(1, 100 * MiB);
    for (const command of ['deploy debug', 'hook', 'status'])
      expect.soft(runInstrumented(sandbox, ...command.split(' ')).peakMiB, command).toBeLessThan(130);
    expect(statSync(sandbox.path(`${DEPLOYED_SKILL_PATH}/0.bin`)).size).toBe(100 * MiB);
  });

  test('a stored file larger than 1 GiB is rejected', () => {
    const sandbox = createSandboxWithLargeSkill(1, 3 * 1024 * MiB);
    for (const byteCount of [3 * 1024 * MiB, 1024 * MiB + 1]) {
      truncateSync(sandbox.path(`${STORED_SKILL_PATH}/0.bin`), byteCount);
      const { code, stderr } = sandbox.runCli('deploy', 'debug');
      expect(code).toBe(2);
      expect(stderr).toMatch(/0\.bin.*1\sGiB/s);
      expect(sandbox.has('.claude')).toBe(false);
    }
  });

  test('repeated switches store each content once', () => {
    const sandbox = createProfilesSandbox();
    for (const index of createRange(32))
      sandbox.write({ [`${STORED_SKILL_PATH}/${index}.txt`]: randomBytes(MiB / 64).toString('hex') });
    for (const step of createRange(8)) sandbox.runCliChecked('deploy', step % 2 ? 'docs' : 'debug');
    const state = [sandbox.readTree('.git/hatrack'), sandbox.readTree(sandbox.home)].flatMap(Object.values);
    expect(state.join('').length).toBeLessThan(1.5 * MiB);
  });

  test('hundreds of hooks are added and removed without affecting an unmanaged hook', () => {
    const guards = createRange(300).map((index) => `guard ${index}`);
    const sandbox = createProfilesSandbox(guards.map((guard) => buildHookSection('debug', guard)).join(''));
    sandbox.write({ [LOCAL_SETTINGS_PATH]: { hooks: { PreToolUse: [buildHook('mine')] } } });
    sandbox.runCliChecked('deploy', 'debug');
    expect(sandbox.readJson(LOCAL_SETTINGS_PATH).hooks.PreToolUse).toEqual(
      ['mine', ...guards].map((command) => buildHook(command)),
    );
    expect(sandbox.runCliJson('status')).toMatchObject({ edited: [], conflicts: [] });
    sandbox.runCliChecked('deploy', 'docs');
    expect(sandbox.readJson(LOCAL_SETTINGS_PATH).hooks.PreToolUse).toEqual([buildHook('mine')]);
  });
});
