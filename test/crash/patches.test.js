// `absorb`, `update` and `remove` of a patched include, killed before each write of a patch, a pin or a source.
import { describe, expect, test } from 'vitest';
import { PINS_PATH } from '../support/includes.js';
import {
  absorbEdit,
  commitUpstreamEdit,
  createIncludingProject,
  DEPLOYED_SKILL_PATH,
  TEAM_PATCHES_DIRECTORY,
} from '../support/patches.js';
import { SOURCE_PATH } from '../support/sandbox.js';
import { captureSandbox, INTERRUPTIBLE } from './stage.js';

const PATCH_FILE_NAME = 'SKILL.md.patch';

/** Kills `args` at each call that changes one of `fileNames`, and calls `verify` after each kill. */
function verifyAfterEachKill(sandbox, args, fileNames, verify) {
  const restore = captureSandbox(sandbox);
  for (const fileName of fileNames) {
    for (let callNumber = 1; ; callNumber++) {
      restore();
      const env = { INTERRUPT_AT: String(callNumber), INTERRUPT_WITH: 'SIGKILL', INTERRUPT_PATH: fileName };
      const { code } = sandbox.exec(process.execPath, [...INTERRUPTIBLE, ...args], { env });
      if (code !== 'SIGKILL') {
        expect(code).toBe(0);
        expect(callNumber, fileName).toBeGreaterThan(1);
        break;
      }
      verify(`killed at call ${callNumber} on ${fileName}`);
    }
  }
}

function listPatches(sandbox) {
  const paths = sandbox.has(TEAM_PATCHES_DIRECTORY) ? Object.keys(sandbox.readTree(TEAM_PATCHES_DIRECTORY)) : [];
  return paths.filter((path) => path.endsWith('.patch'));
}

describe('a patch', () => {
  test('has the edit after absorb is killed', () => {
    const { sandbox } = createIncludingProject();
    sandbox.replace(DEPLOYED_SKILL_PATH, 'Two.', 'Two, ours.');
    verifyAfterEachKill(sandbox, ['absorb'], [PATCH_FILE_NAME, 'manifest'], (label) => {
      expect(sandbox.runCli('deploy'), label).toMatchObject({ code: 0 });
      expect(sandbox.runCli('absorb'), label).toMatchObject({ code: 0 });
      expect(sandbox.read(DEPLOYED_SKILL_PATH), label).toContain('Two, ours.');
      expect(listPatches(sandbox), label).toHaveLength(1);
    });
  });

  test.each([
    ['update --to', '#v1', ['update', 'policy', '--to', 'v2']],
    ['update', '', ['update']],
  ])('is merged once after %s is killed', (_, ref, args) => {
    const { sandbox, remote } = createIncludingProject({ ref });
    absorbEdit(sandbox, 'Two.\n', 'Two.\nOurs.\n');
    commitUpstreamEdit(remote, 'Four.', 'Four, theirs.');
    remote.runGit('tag', 'v2');
    sandbox.runCliChecked(...args, '--dry-run');
    verifyAfterEachKill(sandbox, args, [PATCH_FILE_NAME, PINS_PATH, ...(ref ? [SOURCE_PATH] : [])], (label) => {
      const deployed = sandbox.runCli('deploy');
      if (deployed.code !== 0) expect(deployed.output, label).toMatch(/hatrack\s+update/);
      expect(sandbox.read(DEPLOYED_SKILL_PATH), label).toContain('Ours.');
      expect(sandbox.runCli(...args), label).toMatchObject({ code: 0 });
      expect(sandbox.runCli('deploy'), label).toMatchObject({ code: 0 });
      expect(sandbox.read(DEPLOYED_SKILL_PATH), label).toContain('One.\nTwo.\nOurs.\nThree.\nFour, theirs.');
      expect(listPatches(sandbox), label).toHaveLength(1);
    });
  });

  test('applies or is reported after remove is killed', () => {
    const { sandbox } = createIncludingProject();
    const patchPath = absorbEdit(sandbox, 'Two.', 'Two, ours.');
    verifyAfterEachKill(sandbox, ['remove', 'policy'], [SOURCE_PATH, PINS_PATH, PATCH_FILE_NAME], (label) => {
      const { ok, problems } = sandbox.runCliJson('deploy');
      expect(ok, label).toBe(true);
      if (sandbox.has(DEPLOYED_SKILL_PATH)) expect(sandbox.read(DEPLOYED_SKILL_PATH), label).toContain('Two, ours.');
      else
        expect(
          problems.map(({ file }) => file),
          label,
        ).toEqual(sandbox.has(patchPath) ? [patchPath] : []);
    });
  });
});
