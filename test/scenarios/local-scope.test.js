import { once } from 'node:events';
import { chmodSync, mkdirSync, statSync, utimesSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { createTeamSandbox, listLocalServers, TRACE_COMMAND_PATH } from '../support/fixtures.js';
import { expectRefusal } from '../support/refusal.js';
import { CLI_PATH, SOURCE_PATH } from '../support/sandbox.js';

const CLIENT_STATE_PATH = '../home/.claude.json';

/**
 * Starts a deploy while the client's mutex is held, and calls `whileWaiting` once the deploy has planned and is
 * blocked.
 */
async function deployWhileMutexHeld(sandbox, profile, whileWaiting) {
  mkdirSync(sandbox.path(`${CLIENT_STATE_PATH}.lock`));
  sandbox.write({
    '../report-wait.cjs': `const { wait } = Atomics; Atomics.wait = (...args) => (require('fs').writeSync(1, '.'), wait(...args));`,
  });
  const deploy = sandbox.start(process.execPath, ['--require', '../report-wait.cjs', CLI_PATH, 'deploy', profile]);
  await once(deploy.child.stdout, 'data');
  whileWaiting();
  sandbox.remove(`${CLIENT_STATE_PATH}.lock`);
  return deploy;
}

describe("the client's state file", () => {
  test("receives a profile's local-scope servers, and is otherwise unchanged", () => {
    const sandbox = createTeamSandbox();
    const projects = `{"/other": {"a": 1e3}, ${JSON.stringify(sandbox.root)}: {"allowedTools": [], "mcpServers": {}}}`;
    const before = `{\n  "big": 12345678901234567890,\n  "projects": ${projects}\n}`;
    sandbox.write({ [CLIENT_STATE_PATH]: before });
    chmodSync(sandbox.path(CLIENT_STATE_PATH), 0o640);
    expect(sandbox.runCliChecked('deploy', 'debug').stdout).toContain(sandbox.path(CLIENT_STATE_PATH));
    expect(listLocalServers(sandbox)).toEqual(['monitor']);
    expect(sandbox.getGitStatus()).toBe('');
    sandbox.runCliChecked('deploy', 'docs');
    expect(sandbox.read(CLIENT_STATE_PATH)).toBe(before);
    expect(statSync(sandbox.path(CLIENT_STATE_PATH)).mode & 0o777).toBe(0o640);
  });

  test('is created with mode 0600, in CLAUDE_CONFIG_DIR if that is set', () => {
    const sandbox = createTeamSandbox();
    sandbox.remove(sandbox.config);
    sandbox.env.CLAUDE_CONFIG_DIR = sandbox.path('../config');
    sandbox.runCliChecked('deploy', 'debug');
    expect(statSync(sandbox.path('../config/.claude.json')).mode & 0o777).toBe(0o600);
    expect(sandbox.list(sandbox.home)).toEqual([]);
  });

  test('blocks even --force if it is invalid JSON, without a hint to remove it', () => {
    const sandbox = createTeamSandbox('', { [CLIENT_STATE_PATH]: '{"token": "private", ' });
    const { text } = expectRefusal(sandbox, 'deploy', 'debug', '--force');
    expect(text).toContain('.claude.json is not valid JSON');
    expect(text).not.toMatch(/private|remove|delete/i);
  });
});

describe("the client's mutex", () => {
  test("blocks a deploy, which then preserves the client's concurrent write", async () => {
    const sandbox = createTeamSandbox('', { [CLIENT_STATE_PATH]: { starts: 1 } });
    const { code } = await deployWhileMutexHeld(sandbox, 'debug', () => {
      expect(sandbox.has(TRACE_COMMAND_PATH)).toBe(false);
      sandbox.write({ [CLIENT_STATE_PATH]: { starts: 2 } });
    });
    expect(code).toBe(0);
    expect(sandbox.readJson(CLIENT_STATE_PATH).starts).toBe(2);
    expect(listLocalServers(sandbox)).toEqual(['monitor']);
  });

  test('does not let a deploy overwrite a manual edit made during the wait', async () => {
    const sandbox = createTeamSandbox();
    sandbox.runCliChecked('deploy', 'debug');
    const { code } = await deployWhileMutexHeld(sandbox, 'docs', () =>
      sandbox.append(TRACE_COMMAND_PATH, 'My line.\n'),
    );
    expect(code).toBe(1);
    expect(sandbox.read(TRACE_COMMAND_PATH)).toContain('My line.');
  });

  test('is taken over if stale, and a linked state file stays a link', () => {
    const sandbox = createTeamSandbox('', { '../dotfiles/claude.json': '{}\n' });
    sandbox.link(CLIENT_STATE_PATH, '../dotfiles/claude.json');
    mkdirSync(sandbox.path(`${CLIENT_STATE_PATH}.lock`));
    utimesSync(sandbox.path(`${CLIENT_STATE_PATH}.lock`), 0, 0);
    sandbox.runCliChecked('deploy', 'debug');
    expect(sandbox.read('../dotfiles/claude.json')).toContain('monitor');
    expect(sandbox.list(sandbox.home)).toEqual(['.claude', '.claude.json']);
  });
});

describe('a local-scope server', () => {
  test('conflicts with an unmanaged one of the same name, whose backup contains only that server', () => {
    const sandbox = createTeamSandbox();
    const clientState = {
      token: 'private',
      projects: { [sandbox.root]: { mcpServers: { monitor: { command: 'mine' } } } },
    };
    sandbox.write({ [CLIENT_STATE_PATH]: clientState });
    const refusal = expectRefusal(sandbox, 'deploy', 'debug');
    expect(refusal.text).toContain(`monitor in ${sandbox.path(CLIENT_STATE_PATH)} is not managed by hatrack`);
    refusal.follow('--force');
    expect(JSON.stringify(sandbox.readTree('.git/hatrack'))).not.toContain('private');
    sandbox.runCliChecked('undo');
    expect(sandbox.readJson(CLIENT_STATE_PATH)).toEqual(clientState);
  });

  test('can have a manual edit absorbed', () => {
    const sandbox = createTeamSandbox();
    sandbox.runCliChecked('deploy', 'debug');
    sandbox.replace(CLIENT_STATE_PATH, 'monitor-mcp', 'my-monitor');
    expectRefusal(sandbox, 'deploy', 'docs').follow('absorb');
    sandbox.runCliChecked('deploy', 'docs');
    expect(sandbox.read(SOURCE_PATH)).toContain('my-monitor');
  });
});
