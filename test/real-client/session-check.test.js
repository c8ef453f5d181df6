import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { runClient } from '../support/client.js';
import { createSandbox, readExampleFiles, SOURCE_PATH } from '../support/sandbox.js';

const LOCAL_SETTINGS_PATH = '.claude/settings.local.json';
const listSystemMessages = (session) =>
  session.events
    .filter(({ subtype, output }) => subtype === 'hook_response' && output)
    .map(({ output }) => JSON.parse(output).systemMessage);
const runHook = (sandbox, session_id, env) =>
  sandbox.exec('hatrack', ['hook', '--event', 'SessionStart', '--source', 'root.claude-user'], {
    input: JSON.stringify({ session_id, cwd: sandbox.root, source: 'startup' }),
    env,
  });

describe('the session check', () => {
  test('reports a pending deploy once with both hooks enabled, and deploys nothing', async () => {
    const sandbox = createSandbox(readExampleFiles());
    sandbox.runCliChecked('deploy', 'debug');
    sandbox.runCliChecked('enable');
    sandbox.runCliChecked('enable', '--user');
    expect(listSystemMessages(await runClient(sandbox))).toEqual([]);

    sandbox.append(SOURCE_PATH, '[command:debug:new]\nNew.\n');
    const before = sandbox.readTree();
    const session = await runClient(sandbox);

    expect(listSystemMessages(session)).toEqual([expect.stringContaining('source is ahead')]);
    expect(session.text).not.toContain('source is ahead');
    expect(sandbox.readTree()).toEqual(before);
  });

  test('always exits with 0, and prints nothing in a project that does not use hatrack', () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: '[comand:x]\ny\n' });
    expect(runHook(sandbox, 'a')).toMatchObject({ code: 0, stdout: expect.stringContaining('.context.aictx:1:1') });
    sandbox.remove(SOURCE_PATH);
    expect(runHook(sandbox, 'b')).toMatchObject({ code: 0, output: '' });
    expect(sandbox.exec('hatrack', ['hook', '--event', 'Stop'], { input: 'not JSON' })).toMatchObject({
      code: 0,
      output: '',
    });
  });

  test('reports an untested client version once, from the variable that the real client sets', async () => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: '[hook:SessionStart]\n{"hooks": [{"type": "command", "command": "echo agent=$AI_AGENT"}]}\n',
    });
    sandbox.runCliChecked('deploy');
    const actualAgent = /agent=([\w-]+)/.exec((await runClient(sandbox)).text)[1];

    expect(runHook(sandbox, 'a', { AI_AGENT: actualAgent }).stdout).toBe('');
    const newerEnv = { AI_AGENT: actualAgent.replace(/\d+-\d+-\d+/, '9-0-1') };
    expect(runHook(sandbox, 'b', newerEnv).stdout).toContain('Claude Code 9.0.1');
    expect(runHook(sandbox, 'c', newerEnv).stdout).toBe('');
  });
});

describe('enable and disable', () => {
  test('add one hook that is hidden from git and survives switches, and remove it completely', () => {
    const sandbox = createSandbox(readExampleFiles(), { name: 'my repo;$(x)' });
    sandbox.append(SOURCE_PATH, '[hook:debug:SessionStart]\n{"hooks": [{"type": "command", "command": "true"}]}\n');
    sandbox.commit();
    sandbox.runCliChecked('enable');
    sandbox.runCliChecked('enable');
    const enabledSettings = sandbox.read(LOCAL_SETTINGS_PATH);
    expect(JSON.parse(enabledSettings).hooks.SessionStart).toMatchObject([
      {
        hooks: [{ type: 'command', command: 'hatrack hook --event SessionStart --source my-repo---x-.claude-project' }],
      },
    ]);
    expect(sandbox.getGitStatus()).toBe('');

    sandbox.runCliChecked('deploy', 'debug');
    sandbox.runCliChecked('deploy', 'docs');
    expect(sandbox.read(LOCAL_SETTINGS_PATH)).toBe(enabledSettings);
    sandbox.runCliChecked('disable');
    expect(sandbox.has(LOCAL_SETTINGS_PATH)).toBe(false);

    sandbox.runCliChecked('enable');
    sandbox.runCliChecked('clean');
    expect(sandbox.has(LOCAL_SETTINGS_PATH)).toBe(false);
  });

  test('with --user preserve the other settings byte for byte, and reject invalid JSON', () => {
    const sandbox = createSandbox();
    const path = join(sandbox.config, 'settings.json');
    const original =
      '{\n\t"model": "opus",\n\t"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "mine"}]}]}\n}';
    sandbox.write({ [path]: original });
    sandbox.runCliChecked('enable', '--user');
    expect(sandbox.readJson(path).hooks.SessionStart[1].hooks[0].command).toContain('--source root.claude-user');
    sandbox.runCliChecked('disable', '--user');
    expect(sandbox.read(path)).toBe(original);

    sandbox.write({ [path]: '{"model": ' });
    expect(sandbox.runCli('enable', '--user').code).toBe(1);
    expect(sandbox.read(path)).toBe('{"model": ');
  });
});
