import { renameSync } from 'node:fs';
import { describe, expect, test, vi } from 'vitest';
import { CLI_PATH, createSandbox, readExampleFiles, SOURCE_PATH } from '../support/sandbox.js';

const waitUntil = (assertion) => vi.waitFor(assertion, { timeout: 30_000, interval: 50 });

async function startWatcher(sandbox, ...args) {
  const watcher = sandbox.start(process.execPath, [CLI_PATH, 'deploy', ...args, '--watch']);
  await waitUntil(() => expect(watcher.seen.stderr).toContain('Watching'));
  // `watcher` is a promise, so returning it unwrapped would wait for the process to exit.
  return { watcher };
}

describe('deploy --watch', () => {
  test('handles a save by rename, an invalid source and a new scope, and exits on SIGINT', async () => {
    const sandbox = createSandbox(readExampleFiles());
    const { watcher } = await startWatcher(sandbox, 'debug');
    const original = sandbox.read(SOURCE_PATH);
    const saveByRename = (text) => {
      sandbox.write({ 'swap~': text });
      renameSync(sandbox.path('swap~'), sandbox.path(SOURCE_PATH));
    };

    saveByRename(`${original}[command:debug:first]\nOne.\n`);
    await waitUntil(() => expect(sandbox.has('.claude/commands/first.md')).toBe(true));
    saveByRename(`${original}[comand:debug:second]\nTwo.\n`);
    await waitUntil(() => expect(watcher.seen.stderr).toContain('Did you mean [command:debug:second]?'));
    expect(sandbox.has('.claude/commands/first.md')).toBe(true);
    saveByRename(`${original}[command:debug:second]\nTwo.\n`);
    await waitUntil(() =>
      expect(sandbox.list('.claude/commands')).toEqual(['health.md', 'investigate.md', 'second.md', 'trace.md']),
    );
    sandbox.write({ [`web/app/${SOURCE_PATH}`]: '[debug]\nNEW-SCOPE\n' });
    await waitUntil(() => expect(sandbox.read('.claude/rules/web-app.md')).toContain('NEW-SCOPE'));
    sandbox.write({ '.hatrack/debug/agents/helper.md': 'STORED' });
    await waitUntil(() => expect(sandbox.read('.claude/agents/helper.md')).toBe('STORED'));

    watcher.child.kill('SIGINT');
    expect((await watcher).code).toBe(0);
  });

  test('detects included files, follows a switch by another process, and applies --force only once', async () => {
    const sandbox = createSandbox({
      [SOURCE_PATH]: '[include]\nmore.txt\n[debug]\nD\n[docs]\nE\n',
      'more.txt': '[command:a]\nOld.\n[command:b]\nB.\n',
    });
    await startWatcher(sandbox, 'debug', '--force');
    sandbox.runCliChecked('deploy', 'docs');
    sandbox.append('.claude/commands/b.md', 'Mine.\n');

    sandbox.replace('more.txt', 'Old', 'New');

    await waitUntil(() => expect(sandbox.read('.claude/commands/a.md')).toBe('New.\n'));
    expect(sandbox.read('.claude/commands/b.md')).toContain('Mine.');
    expect(sandbox.runCliChecked('status', '--short').stdout).toBe('docs\n');
  });

  test('detects a new item of the user source, and a source that is deleted and recreated', async () => {
    const userDirectory = '../home/.config/hatrack';
    const sandbox = createSandbox({
      [`${userDirectory}/${SOURCE_PATH}`]: '[include]\n~/more.txt\n[w]\nW\n',
      '../home/more.txt': '[w]\nOld.\n',
    });
    const { watcher } = await startWatcher(sandbox, 'w');

    sandbox.write({ [`${userDirectory}/.hatrack/w/commands/new.md`]: 'New.\n' });
    await waitUntil(() => expect(sandbox.has('.claude/commands/new.md')).toBe(true));
    sandbox.remove('../home/more.txt');
    await waitUntil(() => expect(watcher.seen.stderr).toContain('more.txt'));
    sandbox.write({ '../home/more.txt': '[w]\nBack.\n' });
    await waitUntil(() => expect(sandbox.read('CLAUDE.local.md')).toContain('Back.'));
    sandbox.remove(`${userDirectory}/${SOURCE_PATH}`);
    await waitUntil(() => expect(sandbox.read('CLAUDE.local.md')).not.toContain('Back.'));
    sandbox.write({ [`${userDirectory}/${SOURCE_PATH}`]: '[w]\nAgain.\n' });
    await waitUntil(() => expect(sandbox.read('CLAUDE.local.md')).toContain('Again.'));
  });

  test.each(['.', '../second'])('in %s deploys a new personal item of the main checkout', async (directory) => {
    const mainCheckout = createSandbox({ [SOURCE_PATH]: '[debug]\nD\n' });
    mainCheckout.runGit('worktree', 'add', '-q', '../second');
    mainCheckout.write({ '.hatrack.local/debug/commands/first.md': 'First.\n' });
    const sandbox = mainCheckout.inDirectory(directory);
    await startWatcher(sandbox, 'debug');
    mainCheckout.write({ '.hatrack.local/debug/agents/second.md': 'Second.\n' });
    await waitUntil(() => expect(sandbox.read('.claude/agents/second.md')).toBe('Second.\n'));
  });
});
