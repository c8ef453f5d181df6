import { describe, expect, test } from 'vitest';
import { buildReadTurn, runClient } from '../support/client.js';
import { createTeamSandbox, LOCAL_SETTINGS_PATH, TRACE_COMMAND_PATH } from '../support/fixtures.js';
import { unwrapOutput } from '../support/instrumentation.js';
import { expectRefusal } from '../support/refusal.js';
import { SOURCE_PATH } from '../support/sandbox.js';

const EXTRA_SOURCE = '[rule:debug:logs]\nDEBUG-RULE\n[rule:style]\nBASE-RULE\n[profile:debug]\nexclude = rule:style\n';
const FILES = { [`api/${SOURCE_PATH}`]: '[debug]\nSCOPE-TEXT\n', 'api/a.c': '', '.gitignore': '.claude/worktrees\n' };

async function createClientWorktree() {
  const sandbox = createTeamSandbox(EXTRA_SOURCE, FILES);
  sandbox.runCliChecked('deploy', 'debug');
  const worktree = sandbox.inDirectory('.claude/worktrees/w');
  const session = await runClient(sandbox, {
    args: ['--worktree', 'w'],
    turns: [buildReadTurn(worktree.path('api/a.c'))],
  });
  return { sandbox, worktree, session };
}

describe('a worktree that the client creates', () => {
  test('loads each part of the deployed profile exactly once', async () => {
    const { sandbox, worktree, session } = await createClientWorktree();
    const lastRequest = JSON.stringify(session.requests.at(-1));
    const countOccurrences = (text) => lastRequest.split(text).length - 1;
    expect(countOccurrences('Reproduce first.')).toBe(1);
    expect(countOccurrences('DEBUG-RULE')).toBe(1);
    expect(countOccurrences('SCOPE-TEXT')).toBe(1);
    expect(countOccurrences('BASE-RULE')).toBe(0);
    expect(session.commands).toEqual(expect.arrayContaining(['health', 'trace', 'flame']));
    expect(sandbox.getGitStatus()).toBe('');
    expect(worktree.getGitStatus()).toBe('');
    expect(worktree.runCliChecked('hook').stdout).toBe('');
    worktree.runCliChecked('doctor');
    expect(worktree.runCliJson('status', '--short').profile).toBe('debug');
    expect(unwrapOutput(worktree.runCliChecked('status'))).toMatch(/^debug: follows the main checkout/);
  });

  test('is reported as stale after a switch, until the suggested deploy updates it', async () => {
    const { sandbox, worktree } = await createClientWorktree();
    sandbox.runCliChecked('deploy', 'docs');
    expect(worktree.getGitStatus()).toBe('');
    for (const result of [
      sandbox.runCliChecked('status'),
      worktree.runCliChecked('status'),
      worktree.runCliChecked('hook'),
    ])
      expect(result.stdout).toContain('is stale');
    worktree.runCliChecked('deploy', 'docs');
    expect(worktree.list('.claude/commands')).toEqual(['diagram.md', 'health.md']);
    expect(worktree.list('.claude/rules')).toEqual(['style.md']);
    expect(sandbox.runCliChecked('status').stdout).not.toContain('stale');
  });

  test('refuses a deploy that would overwrite a manual edit to a copied file', async () => {
    const { sandbox, worktree } = await createClientWorktree();
    worktree.append(TRACE_COMMAND_PATH, 'Mine.\n');
    sandbox.runCliChecked('deploy', 'docs');
    expect(expectRefusal(worktree, 'deploy', 'docs').text).toContain('was edited manually');
  });
});

describe('a worktree with its own profile', () => {
  test("masks the main checkout's items, and reports the settings that it inherits", async () => {
    const sandbox = createTeamSandbox('[agent:debug:hunter]\nHunt.\n[settings:debug]\npermissions: {deny: [Write]}\n');
    sandbox.runCliChecked('deploy', 'debug');
    sandbox.runGit('worktree', 'add', '-q', '../second');
    const worktree = sandbox.inDirectory('../second');
    expect(unwrapOutput(worktree.runCliChecked('deploy', 'docs'))).toContain(
      'inherits from the main checkout: permissions.deny Write.',
    );
    const { text, servers } = await runClient(worktree);
    expect(text).not.toMatch(/flame graph|hunter/);
    expect(servers).toEqual(['tracker']);
    expect(worktree.runCliChecked('deploy').stdout).toContain('up to date');
    expect(sandbox.readJson(LOCAL_SETTINGS_PATH).skillOverrides).toBeUndefined();
  });
});

describe('a tracked .worktreeinclude', () => {
  test('is not modified, and a notice lists the missing patterns', () => {
    const sandbox = createTeamSandbox('', { '.worktreeinclude': '.env\n' });
    expect(sandbox.runCliChecked('deploy', 'debug').stdout).toContain('/.claude/commands/');
    expect(sandbox.getGitStatus()).toBe('');
  });
});
