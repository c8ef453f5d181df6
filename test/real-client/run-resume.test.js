import { describe, expect, test } from 'vitest';
import { runClient } from '../support/client.js';
import { captureLaunch, installFakeClient } from '../support/fake-client.js';
import { unwrapOutput } from '../support/instrumentation.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';

const runProfile = (sandbox, profile, args) =>
  runClient(sandbox, { through: ['hatrack', 'run', ...profile, '--'], args });

function createProject() {
  const sandbox = createSandbox({ [SOURCE_PATH]: '[a]\nTEXT-a\n[b]\nTEXT-b\n' });
  sandbox.runCliChecked('deploy', 'a');
  return sandbox;
}

describe('resuming a session', () => {
  test.each([
    ['--worktree w', '--continue --worktree w'],
    ['--name foo', '--resume foo'],
    ['--name Foo --worktree w', '--resume foo'],
    ['--name foo', '-pc'],
  ])('a session started with %s resumes in its profile with %s', async (start, resume) => {
    const sandbox = createProject();
    const first = await runProfile(sandbox, ['b'], start.split(' '));

    const { init, text } = await runProfile(sandbox, [], resume.split(' '));

    expect(init).toMatchObject({
      session_id: first.init.session_id,
      memory_paths: { auto: sandbox.getClientProjectPath('memory--b/') },
    });
    expect(text).not.toContain('TEXT-a');
  });

  test('run names the profile if the session is unknown and no profile was given', async () => {
    const sandbox = createProject();
    for (const profile of ['a', 'b']) await runProfile(sandbox, [profile], ['--name', 'twice']);
    installFakeClient(sandbox);
    for (const args of [['--resume'], ['--resume', 'unknown'], ['--resume', 'twice'], ['--from-pr', '1']])
      expect(captureLaunch(sandbox, '--', ...args).said, String(args)).toContain('so it resumes in "a"');
    for (const args of [['b', '--', '--resume'], ['--', '--continue'], []])
      expect(captureLaunch(sandbox, ...args).said, String(args)).not.toContain('resumes in');
  });

  test('a session whose profile was removed from the source is offered another', async () => {
    const sandbox = createProject();
    const id = (await runProfile(sandbox, ['b'], [])).init.session_id;
    sandbox.write({ [SOURCE_PATH]: '[a]\nTEXT-a\n[c]\nTEXT-b\n' });

    const output = unwrapOutput(sandbox.runCli('run', '--', '--resume', id));

    expect(output).toContain('This session started in profile "b", which is no longer in the source.');
    expect(output).toContain(`hatrack run <profile> -- --resume ${id}`);
    expect((await runProfile(sandbox, ['c'], ['--resume', id])).init.session_id).toBe(id);
  });
});
