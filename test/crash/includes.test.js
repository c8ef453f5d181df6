// `add`, `update` and `undo`, killed at each write, for each of the three sources.
import { describe, expect, test } from 'vitest';
import { createRemote } from '../support/remote.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';
import { captureSandbox, INTERRUPTIBLE } from './stage.js';

/** Every write renames this temporary file, so each call on it separates two states of the disk. */
const TEMPORARY_FILE_NAME = '.hatrack-tmp';

function expectDeployAfterEachKill(sandbox, args, interruptedPath = TEMPORARY_FILE_NAME) {
  const restore = captureSandbox(sandbox);
  for (let callNumber = 1; ; callNumber++) {
    const env = { INTERRUPT_AT: String(callNumber), INTERRUPT_WITH: 'SIGKILL', INTERRUPT_PATH: interruptedPath };
    const { code } = sandbox.exec(process.execPath, [...INTERRUPTIBLE, ...args], { env });
    const deployed = sandbox.runCli('deploy');
    expect(deployed, `killed at call ${callNumber}`).toMatchObject({ code: 0 });
    if (args[0] !== 'undo') expect(deployed.output, `killed at call ${callNumber}`).not.toContain('is missing');
    if (code !== 'SIGKILL') {
      expect(code).toBe(0);
      expect(callNumber).toBeGreaterThan(1);
      return;
    }
    restore();
  }
}

describe.each(['team', 'local', 'user'])('the %s source', (owner) => {
  function createProject() {
    const sandbox = createSandbox({ [SOURCE_PATH]: '[a]\nA.\n' });
    sandbox.runGit('config', '--global', 'protocol.file.allow', 'always');
    const policy = createRemote(sandbox, { [SOURCE_PATH]: '[command:go]\nGo.\n' });
    return { sandbox, policy, addArguments: ['add', policy.address, ...(owner === 'team' ? [] : [`--${owner}`])] };
  }

  test('deploys after add is killed', () => {
    const { sandbox, addArguments } = createProject();
    sandbox.runCliChecked(...addArguments, '--dry-run');
    expectDeployAfterEachKill(sandbox, addArguments);
  });

  test('deploys after the undo of an add is killed', () => {
    const { sandbox, addArguments } = createProject();
    sandbox.runCliChecked(...addArguments);
    expectDeployAfterEachKill(sandbox, ['undo'], '.aictx');
  });

  test('deploys after update is killed', () => {
    const { sandbox, policy, addArguments } = createProject();
    sandbox.runCliChecked(...addArguments);
    policy.append(SOURCE_PATH, 'Again.\n');
    policy.commit();
    sandbox.runCliChecked('update', '--dry-run');
    expectDeployAfterEachKill(sandbox, ['update']);
  });
});
