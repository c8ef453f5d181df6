import { describe, expect, test } from 'vitest';
import { startStub } from '../../src/claude/probe/stub-api.ts';
import { runClient } from '../support/client.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';
import { openTerminal, terminalTest, writeOnboardedClientState } from '../support/terminal.js';

const SOURCE = '[docs]\nDocs.\n[profile:lean]\nexclude = command:*\n';

describe('/profile', () => {
  terminalTest('switches in a terminal session with no request, and survives the switch', async () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: SOURCE });
    writeOnboardedClientState(sandbox);
    sandbox.runCliChecked('enable');
    sandbox.runCliChecked('deploy', 'lean');
    const stub = await startStub();
    const terminal = openTerminal(sandbox, stub.env);
    await terminal.enter('claude');
    await terminal.shows(/❯/);
    await terminal.enter('/profile docs');
    await terminal.shows('Switched from lean to docs');
    await terminal.enter('/profile dosc');
    await terminal.shows('There is no profile "dosc"');
    stub.close();
    expect(stub.requests).toEqual([]);
    expect(sandbox.read('CLAUDE.local.md')).toContain('Docs.');
    expect(sandbox.getGitStatus()).toBe('');
  });

  test("of enable --user is not hidden as one of the user's commands, and disable removes it", async () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: SOURCE });
    sandbox.runCliChecked('enable', '--user');
    sandbox.runCliChecked('deploy', 'lean');
    const { requests } = await runClient(sandbox, { prompt: '/profile docs' });
    expect(requests).toEqual([]);
    expect(sandbox.runCliJson('status').profile).toBe('docs');
    sandbox.runCliChecked('disable', '--user');
    expect(sandbox.has('../home/.claude/commands')).toBe(false);
  });

  test("leaves the project's command of that name in effect", async () => {
    const sandbox = createSandbox({ [SOURCE_PATH]: SOURCE, '.claude/commands/profile.md': 'Measure the hot path.\n' });
    sandbox.runCliChecked('enable');
    expect((await runClient(sandbox, { prompt: '/profile docs' })).text).toContain('Measure the hot path.');
  });
});
