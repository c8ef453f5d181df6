import { describe, expect, test, vi } from 'vitest';
import { runClient } from '../support/client.js';
import { createProfilesSandbox } from '../support/fixtures.js';

describe('memory with the real client', () => {
  test.each([
    ['punctuation and non-ASCII characters', 'my_repo.v2 größe 日本 🎩', undefined],
    ['a long path and CLAUDE_CONFIG_DIR', `${'long-'.repeat(25)}/${'path-'.repeat(25)}`, '../config'],
  ])(
    'with %s in the path, a switch moves the memory directory that the client reads',
    async (_, name, configDirectory) => {
      const sandbox = createProfilesSandbox('[options]\nmemory = empty', {}, { name });
      if (configDirectory) sandbox.env.CLAUDE_CONFIG_DIR = sandbox.path(configDirectory);
      const indexPath = `${(await runClient(sandbox)).init.memory_paths.auto}/MEMORY.md`;
      sandbox.write({ [indexPath]: 'A note of base.\n' });

      sandbox.runCliChecked('deploy', 'debug');
      expect(sandbox.has(indexPath)).toBe(false);
      sandbox.write({ [indexPath]: 'A note of debug.\n' });
      sandbox.runCliChecked('deploy', 'base');
      sandbox.runCliChecked('deploy', 'debug');
      const { text } = await runClient(sandbox);
      expect(text).toContain('A note of debug.');
      expect(text).not.toContain('A note of base.');
    },
  );

  test('a running client blocks an external switch, but can run one itself', async () => {
    const sandbox = createProfilesSandbox();
    const command = 'touch ../started; until [ -e ../go ]; do sleep 0.05; done; hatrack deploy docs';
    const session = runClient(sandbox, {
      turns: [[{ tool: 'Bash', input: { command } }]],
      args: ['--allowedTools', 'Bash'],
    });
    await vi.waitUntil(() => sandbox.has('../started'), { timeout: 120_000 });

    const externalDeploy = sandbox.runCli('deploy', 'debug');
    sandbox.write({ '../go': '' });
    expect((await session).text).toContain('Deployed docs');
    expect(externalDeploy).toMatchObject({ code: 1, stderr: expect.stringContaining('Claude Code is running') });
    sandbox.runCliChecked('deploy', 'debug');
  });

  test('a client in a removed worktree blocks a switch in its repository only', async () => {
    const sandbox = createProfilesSandbox();
    sandbox.runGit('clone', '-q', '.', '../clone');
    sandbox.runGit('worktree', 'add', '-q', '../second');
    const command = `touch ../started; until [ -e '${sandbox.path('../go')}' ]; do sleep 0.05; done`;
    const session = runClient(sandbox.inDirectory('../second'), {
      turns: [[{ tool: 'Bash', input: { command } }]],
      args: ['--allowedTools', 'Bash'],
    });
    const hasSnapshot = () =>
      Object.values(sandbox.readTree(`${sandbox.config}/projects`))
        .join()
        .includes('prompt_snapshot');
    await vi.waitUntil(() => sandbox.has('../started') && hasSnapshot(), { timeout: 120_000 });
    sandbox.runGit('worktree', 'remove', '--force', '../second');

    const repositoryDeploy = sandbox.runCli('deploy', 'debug');
    const cloneDeploy = sandbox.inDirectory('../clone').runCli('deploy', 'debug', '--trust');
    sandbox.write({ '../go': '' });
    await session;
    expect(repositoryDeploy).toMatchObject({ code: 1, stderr: expect.stringContaining('Claude Code is running') });
    expect(cloneDeploy).toMatchObject({ code: 0 });
  });
});
