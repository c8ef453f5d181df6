import { describe, expect, test } from 'vitest';
import { runClient } from '../support/client.js';
import { createSandbox, SOURCE_PATH } from '../support/sandbox.js';
import { writeOnboardedClientState } from '../support/terminal.js';

const FILES = {
  [SOURCE_PATH]: `[agent:ops:reader]
---
hooks:
  PreToolUse: [{ hooks: [{ type: command, command: "echo Blocked by the guard >&2; exit 2" }] }]
---
Read only.
`,
};

async function expectGuardedSession(sandbox) {
  const { text } = await runClient(sandbox, {
    through: ['hatrack', 'run', 'ops', '--'],
    args: ['--agent', 'reader'],
    turns: [[{ tool: 'Bash', input: { command: 'echo call' } }]],
  });
  expect(text).toContain('Blocked by the guard');
}

describe("run with a guard hook in an agent's frontmatter", () => {
  test("refuses -p until the client's trust dialog is accepted", async () => {
    const sandbox = createSandbox(FILES);
    expect(sandbox.runCli('run', 'ops', '--trust', '--', '-p')).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('hasTrustDialogAccepted'),
    });

    writeOnboardedClientState(sandbox);
    await expectGuardedSession(sandbox);
  });

  test('refuses outside git until the agent is deployed', async () => {
    const sandbox = createSandbox(FILES, { git: false });
    writeOnboardedClientState(sandbox);
    expect(sandbox.runCli('run', 'ops', '--', '-p')).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('hatrack deploy ops'),
    });

    sandbox.runCliChecked('deploy', 'ops');
    await expectGuardedSession(sandbox);
  });
});
