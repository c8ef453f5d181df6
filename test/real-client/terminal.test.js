import { describe, expect, onTestFinished, vi } from 'vitest';
import { startStub } from '../../src/claude/probe/stub-api.ts';
import { createSandbox, readExampleFiles } from '../support/sandbox.js';
import { openTerminal, terminalTest, writeOnboardedClientState } from '../support/terminal.js';

async function createTerminalSession() {
  const sandbox = createSandbox(readExampleFiles());
  sandbox.runCliChecked('deploy', 'docs');
  sandbox.write({ [sandbox.getClientProjectPath('memory/MEMORY.md')]: 'NOTE-docs' });
  sandbox.runCliChecked('deploy', 'debug');
  sandbox.write({ [sandbox.getClientProjectPath('memory/MEMORY.md')]: 'NOTE-debug' });
  writeOnboardedClientState(sandbox, { enabledMcpjsonServers: ['azure-monitor', 'azure-devops'] });
  const stub = await startStub();
  onTestFinished(stub.close);
  const screen = openTerminal(sandbox, stub.env);
  const sendPrompt = async (prompt) => {
    await screen.enter(prompt);
    const findRequest = () =>
      stub.requests.findLast((request) => request.tools?.length && JSON.stringify(request).includes(prompt));
    return JSON.stringify(await vi.waitUntil(findRequest, { timeout: 30_000 }));
  };
  const quitClient = () => {
    const sendInterrupt = () => {
      screen.press('C-c');
      expect(screen.screen()).toContain('ended with 0');
    };
    return vi.waitFor(sendInterrupt, { timeout: 30_000, interval: 300 });
  };
  return { sandbox, screen, sendPrompt, quitClient };
}

const READY_PATTERN = /for shortcuts|shift\+tab/;

describe('in a terminal', () => {
  terminalTest(
    'run is interactive, shows no additional trust prompt, and forwards Ctrl-C and the exit code',
    async () => {
      const { sandbox, screen, sendPrompt, quitClient } = await createTerminalSession();
      await screen.enter('hatrack run docs; echo "ended with $?"');
      await screen.shows(READY_PATTERN);

      const request = await sendPrompt('first-question');
      expect(request).toContain('NOTE-docs');
      expect(request).not.toContain('Reproduce before');
      expect(sandbox.runCliJson('status').sessions).toMatchObject([{ run: 'docs', folder: 'memory--docs' }]);

      await quitClient();
      expect(sandbox.runCliJson('status').sessions).toEqual([]);
    },
  );

  terminalTest(
    '"! hatrack deploy docs" and /clear switch the profile inside a session, which blocks a deploy from outside',
    async () => {
      const { sandbox, screen, sendPrompt, quitClient } = await createTerminalSession();
      await screen.enter('claude; echo "ended with $?"');
      await screen.shows(READY_PATTERN);
      expect(await sendPrompt('first-question')).toContain('NOTE-debug');
      expect(sandbox.runCli('deploy', 'docs').code).toBe(1);

      screen.press('!');
      await screen.shows(/shell mode|bash mode/);
      await screen.enter('hatrack deploy docs');
      await screen.shows('Switched from debug to docs');
      await screen.enter('/clear');
      await vi.waitFor(() => expect(screen.screen()).not.toContain('first-question'), { timeout: 30_000 });

      const request = await sendPrompt('second-question');
      expect(request).toMatch(/Write for a new teammate.*NOTE-docs/);
      expect(request).not.toMatch(/Reproduce before|NOTE-debug/);
      await quitClient();
    },
  );
});
